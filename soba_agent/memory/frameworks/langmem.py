"""LangMem's memory manager, which has the model add and rewrite notes through tool calls."""

import uuid
from collections.abc import Sequence
from contextvars import ContextVar
from random import Random
from types import SimpleNamespace

from langchain_core.messages import BaseMessage

from soba_agent.errors import needs_extra
from soba_agent.memory.frameworks import dimensions
from soba_agent.memory.frameworks.langgraph_store import NAMESPACE, LangGraphStore
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input

with needs_extra("langmem", "The langmem store"):
    from langmem import create_memory_store_manager
    from langmem.knowledge import extraction

# LangMem's prompts hold the ids that it draws. Seeded, they let a resumed run reuse its calls. A
# user's own LangMem in this process is left alone.
_ids: ContextVar[Random | None] = ContextVar("langmem_ids", default=None)


def _new_id() -> uuid.UUID:
    return uuid.UUID(bytes=ids.randbytes(16), version=4) if (ids := _ids.get()) else uuid.uuid4()


extraction.uuid = SimpleNamespace(**vars(uuid) | {"uuid4": _new_id})


class Options(Input):
    instructions: str | None = None  # None: LangMem's own
    enable_deletes: bool = False


class LangMem(LangGraphStore):
    def __init__(self, context: Context, dimensions: int) -> None:
        super().__init__(context, dimensions)
        options = Options(**context.options).model_dump(exclude_none=True)
        self._manager = create_memory_store_manager(
            context.model, namespace=NAMESPACE, store=self.store, **options
        )

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        token = _ids.set(Random(repr([self._context.seed, *self.notes])))
        try:
            puts = await self._manager.ainvoke({"messages": list(messages)})
        finally:
            _ids.reset(token)
        changed = {put["key"]: put["value"] for put in puts}  # a rewritten note counts as new
        for key in list(self.notes):
            if key in changed or await self.store.aget(NAMESPACE, key) is None:
                del self.notes[key]
        self.notes |= changed
        return [note["content"]["content"] for note in changed.values()]


def make(context: Context) -> LangMem:
    context.model.bind_tools([Options])  # refuses a model that could store nothing
    return LangMem(context, dimensions(context))
