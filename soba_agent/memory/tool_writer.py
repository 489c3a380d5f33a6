"""Has the model keep a memory up to date by calling that memory's tools."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage

MAX_CALLS = 6  # to the model for one write, since a weak one may call tools without end
INSTRUCTIONS = (
    "You look after an assistant's long-term memory. You are shown its latest exchange with the "
    "user. Use your tools to save whatever it will need in later conversations, and to correct "
    "what is out of date. When you have finished, or if there is nothing to save, reply: Done."
)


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
            middleware=[*middleware, ModelCallLimitMiddleware(run_limit=MAX_CALLS)],
        )

    async def write(self, messages: Sequence[BaseMessage], **state: object) -> Mapping[str, Any]:
        """Returns the agent's state at the end."""
        said = (f"{'assistant' if m.type == 'ai' else 'user'}: {m.text}" for m in messages)
        request = HumanMessage("The latest exchange:\n\n" + "\n".join(said))
        given = {**state, "messages": [request]}
        return dict(await self._graph.ainvoke(given, {"recursion_limit": 20 * MAX_CALLS}))
