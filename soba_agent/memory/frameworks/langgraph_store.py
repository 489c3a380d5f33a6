"""LangGraph's own long-term store, searched by embedding. It keeps what it is given."""

import uuid
from collections.abc import Sequence
from typing import Any, Self

from langchain_core.messages import BaseMessage
from langgraph.store.memory import InMemoryStore

from soba_agent.memory.frameworks import dimensions
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

NAMESPACE = ("memories",)


class Options(Input):
    """It has none."""


class LangGraphStore:
    """A store of its own for each trial, with notes in the form that LangMem gives them."""

    def __init__(self, context: Context, dimensions: int) -> None:
        self._context, self._dimensions = context, dimensions
        self.store = InMemoryStore(
            index={"embed": context.embeddings, "dims": dimensions, "fields": ["content.content"]}
        )
        self.notes: dict[str, dict[str, Any]] = {}  # by key, oldest first

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        texts = [str(message.text) for message in messages]
        for text in texts:  # one by one, since a batch that holds two equal texts is refused
            await self._put(uuid.uuid4().hex, {"content": {"content": text}})
        return texts

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if self._context._k is None:
            items = await self.store.asearch(NAMESPACE, query=query)
        else:
            found = {i.key: i for i in await self.store.asearch(NAMESPACE, query=query, limit=k)}
            items = [found[key] for key in self.notes if key in found]
        return [Recalled(text=item.value["content"]["content"], score=item.score) for item in items]

    def memories(self) -> list[str]:
        return [note["content"]["content"] for note in self.notes.values()]

    async def delete(self, text: str) -> None:
        key = [*self.notes][self.memories().index(text)]
        await self.store.adelete(NAMESPACE, key)
        del self.notes[key]

    async def copy(self) -> Self:
        other = type(self)(self._context, self._dimensions)
        for key, note in self.notes.items():
            await other._put(key, note)
        return other

    async def _put(self, key: str, note: dict[str, Any]) -> None:
        await self.store.aput(NAMESPACE, key, note)
        self.notes[key] = note


def make(context: Context) -> LangGraphStore:
    return LangGraphStore(context, dimensions(context))
