"""LangChain's SummarizationMiddleware: the latest messages, and a summary of all before them."""

from collections.abc import Sequence
from copy import copy
from typing import Any, Self

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.runtime import Runtime
from pydantic import Field

from soba_agent.errors import needs_extra
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

with needs_extra("providers", "The summarization store"):
    from langchain.agents.middleware import SummarizationMiddleware

OWN_TRIGGER = 4000  # tokens. The middleware has no default, and without one it never summarises
MAX_EMPTY = 3  # summaries in a row. A memory that never summarises is not the one under test


class Options(Input):
    trigger_tokens: int | None = Field(None, ge=1)  # None: as `k` has it
    keep_messages: int | None = Field(None, ge=1)  # the same
    summary_prompt: str | None = Field(None, pattern=r"\{messages\}")  # None: LangChain's own


class Summarization:
    """With a number for k, the summary and the latest k - 1 messages are all that it keeps."""

    def __init__(self, context: Context) -> None:
        options, k = Options(**context.options), context._k
        settings: dict[str, Any] = {"trigger": ("tokens", options.trigger_tokens or OWN_TRIGGER)}
        if k is not None:
            settings["keep"] = ("messages", max(k - 1, 1))
            if not options.trigger_tokens:
                settings["trigger"] = ("messages", max(k, 2) + 1)
        if options.keep_messages:
            settings["keep"] = ("messages", options.keep_messages)
        if options.summary_prompt:
            settings["summary_prompt"] = options.summary_prompt
        self._middleware: Any = SummarizationMiddleware(context.model, **settings)
        self._middleware._summary_model = context.model  # without its retries, on top of ours
        self._messages: list[BaseMessage] = []
        self._empty = 0

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        state = {"messages": [*self._messages, *(message.model_copy() for message in messages)]}
        before = {message.id for message in self._messages}
        self._messages = state["messages"]
        if update := await self._middleware.abefore_model(state, Runtime()):
            summary, *kept = (m for m in update["messages"] if not isinstance(m, RemoveMessage))
            if summary.text.partition("\n\n")[2].strip():  # after the middleware's preamble
                self._messages, self._empty = [summary, *kept], 0
            elif (empty := self._empty + 1) < MAX_EMPTY:  # it is asked again at the next write
                self._empty = empty
            else:
                raise ValueError(f"The model gave {MAX_EMPTY} empty summaries in a row.")
        return [str(message.text) for message in self._messages if message.id not in before]

    def recall(self, query: str, k: int) -> Sequence[Recalled]:
        """It has no search: all that it keeps is always in the prompt."""
        return [Recalled(text=text) for text in self.memories()]

    def memories(self) -> list[str]:
        return [str(message.text) for message in self._messages]

    def delete(self, text: str) -> None:
        place = self.memories().index(text)
        self._messages = [*self._messages[:place], *self._messages[place + 1 :]]

    def copy(self) -> Self:
        return copy(self)  # a write replaces the list, and never changes it


def make(context: Context) -> Summarization:
    return Summarization(context)
