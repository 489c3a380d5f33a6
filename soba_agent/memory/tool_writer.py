"""Has the model keep a memory up to date by calling that memory's tools."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage

from soba_agent.hashing import digest

MAX_REPEATS = 5  # steps that did nothing new, since a weak model may call tools without end
MAX_CALLS = 30  # to the model for one write
INSTRUCTIONS = (
    "You look after an assistant's long-term memory. You are shown its latest exchange with the "
    "user. Use your tools to save whatever it will need in later conversations, and to correct "
    "what is out of date. When you have finished, or if there is nothing to save, reply: Done."
)


@before_model(can_jump_to=["end"])
def _until_it_repeats_itself(state: Any, runtime: Any) -> dict[str, Any] | None:
    """A write that our limit would cut short is an error, and is never scored."""
    messages = state["messages"]
    steps: list[str] = []
    for place, message in enumerate(messages):
        if calls := getattr(message, "tool_calls", None):
            results = takewhile(lambda m: m.type == "tool", messages[place + 1 :])
            steps.append(digest([(c["name"], c["args"]) for c in calls], [m.text for m in results]))
    if len(steps) - len(set(steps)) >= MAX_REPEATS:
        return {"jump_to": "end"}
    if len(steps) >= MAX_CALLS:
        raise ValueError(f"The model had not finished one write after {MAX_CALLS} calls.")
    return None


class ToolWriter:
    def __init__(
        self,
        model: BaseChatModel,
        instructions: str | None,
        tools: Sequence[Any] = (),
        middleware: Sequence[Any] = (),
    ) -> None:
        self._graph: Any = create_agent(
            model,
            tools,
            system_prompt=instructions or INSTRUCTIONS,
            middleware=[*middleware, _until_it_repeats_itself],
        )

    async def write(self, messages: Sequence[BaseMessage], **state: object) -> Mapping[str, Any]:
        """Returns the agent's state at the end."""
        said = (f"{'assistant' if m.type == 'ai' else 'user'}: {m.text}" for m in messages)
        request = HumanMessage("The latest exchange:\n\n" + "\n".join(said))
        given = {**state, "messages": [request]}
        return dict(await self._graph.ainvoke(given, {"recursion_limit": 20 * MAX_CALLS}))
