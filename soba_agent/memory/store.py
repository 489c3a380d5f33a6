"""A store as the memory protocol sees it, and any Memory plug-in made into one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage

from soba_agent.errors import InputError
from soba_agent.inputs.secrets import Redactor
from soba_agent.plugins.handle import PluginHandle, conform, takes_no_argument
from soba_agent.plugins.interfaces import Memory
from soba_agent.records import Recalled

MAX_CHARACTERS = 1_000_000  # of what one recall returns, all of which may go into a prompt
_NOT_A_STORES_COPY = ("builtins", "collections", "pydantic")


class Store(Protocol):
    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]: ...

    async def recall(self, query: str, k: int) -> Sequence[Recalled]: ...

    def prefetch(self, query: str, k: int) -> None:
        """A hint that this recall will follow the next write. A plug-in is never given it."""
        return

    async def copy(self) -> "Store | None":
        """An independent store with the same notes, or None if this one cannot be copied."""

    async def memories(self) -> Sequence[str] | None:
        """Every note, oldest first, or None if this store cannot list them."""

    async def delete(self, text: str) -> None:
        """Remove the oldest note with this text."""

    async def replace(self, old: str, new: str) -> Sequence[str]:
        await self.delete(old)
        return await self.write([AIMessage(new)])


@dataclass(frozen=True)
class PluginStore(Store):
    """Checks what a plug-in returns, since a wrong shape would otherwise become a wrong score."""

    handle: PluginHandle
    redact: Redactor
    settle: float = 0  # seconds to wait after each write

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        stored = await self.handle.call(self.handle.value.write, messages)
        texts = _listed(stored, str, "write() must return a list of the texts stored")
        await self.handle.settle(self.settle)
        return [self.redact.content(text) for text in texts if text.strip()]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if not k:
            return []
        found = await self.handle.call(self.handle.value.recall, query, k)
        notes = _listed(found, (Recalled, str), "recall() must return a list of Recalled or str")
        notes = [Recalled(text=note) if isinstance(note, str) else note for note in notes]
        if sum(len(note.text) for note in notes) > MAX_CHARACTERS:
            raise InputError(f"The store's recall() returned over {MAX_CHARACTERS:,} characters.")
        return [Recalled(text=self.redact.content(n.text), score=n.score) for n in notes]

    async def memories(self) -> Sequence[str] | None:
        return await memories_of(self.handle, self.redact)

    async def delete(self, text: str) -> None:
        if not callable(delete := getattr(self.handle.value, "delete", None)):
            raise InputError("The store has no delete(text), so its notes cannot be changed.")
        await self.handle.call(delete, text)

    async def copy(self) -> "PluginStore | None":
        original = self.handle.value
        owner = next((kind for kind in type(original).__mro__ if "copy" in vars(kind)), None)
        # The copy() that a pydantic model or a list inherits would share its notes, or lose them.
        inherited = owner and owner.__module__.partition(".")[0] in _NOT_A_STORES_COPY
        if inherited or not hasattr(original, "copy"):
            return None
        if (made := await self.handle.call(original.copy)) is None:
            return None
        if made is original:
            raise InputError("The store's copy() returned the store itself, not a copy.")
        conform(made, Memory, "The store's copy()")
        return replace(self, handle=self.handle.beside(made))


async def memories_of(handle: PluginHandle, redact: Redactor) -> Sequence[str] | None:
    """What `memories()` lists. A method of that name but another form is the plug-in's affair."""
    if not takes_no_argument(listing := getattr(handle.value, "memories", None)):
        return None
    texts = await handle.call(listing)
    if not isinstance(texts, list | tuple) or not all(isinstance(t, str) for t in texts):
        return None
    return [redact.content(text) for text in texts if text.strip()]


def _listed(given: object, kinds: type | tuple[type, ...], rule: str) -> list[Any]:
    if not isinstance(given, list | tuple):
        raise InputError(f"The store's {rule}, not {type(given).__name__}.")
    for item in given:
        if not isinstance(item, kinds):
            raise InputError(f"The store's {rule}, not a list of {type(item).__name__}.")
    return list(given)
