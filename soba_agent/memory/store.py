"""A store as the memory protocol sees it, and any Memory plug-in made into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from langchain_core.messages import BaseMessage

from soba_agent.plugins import Part
from soba_agent.records import Recalled
from soba_agent.secrets import Redactor


class Store(Protocol):
    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]: ...

    async def recall(self, query: str, k: int) -> Sequence[Recalled]: ...

    async def copy(self) -> "Store | None":
        """An independent store with the same notes, or None if this one cannot be copied."""


@dataclass(frozen=True)
class PluginStore:
    """Checks what a plug-in returns, since a wrong shape would otherwise become a wrong score."""

    part: Part
    redact: Redactor

    def __post_init__(self) -> None:
        for method in ("write", "recall"):
            if not callable(getattr(self.part.value, method, None)):
                kind = type(self.part.value).__name__
                raise TypeError(f"The store's factory returned a {kind}, which has no {method}()")

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        stored = await self.part.call(self.part.value.write, messages)
        texts = _listed(stored, str, "write() must return a list of the texts stored")
        return [self.redact.content(text) for text in texts if text.strip()]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if not k:
            return []
        found = await self.part.call(self.part.value.recall, query, k)
        notes = _listed(found, (Recalled, str), "recall() must return a list of Recalled or str")
        if len(notes) > k:
            raise ValueError(f"recall() returned {len(notes)} notes when asked for at most {k}")
        notes = [Recalled(text=note) if isinstance(note, str) else note for note in notes]
        return [Recalled(text=self.redact.content(n.text), score=n.score) for n in notes]

    async def copy(self) -> "PluginStore | None":
        if not hasattr(self.part.value, "copy"):
            return None
        return PluginStore(
            self.part.beside(await self.part.call(self.part.value.copy)), self.redact
        )


def _listed(given: object, kinds: type | tuple[type, ...], rule: str) -> list[Any]:
    if not isinstance(given, list | tuple):
        raise TypeError(f"{rule}, not {type(given).__name__}")
    for item in given:
        if not isinstance(item, kinds):
            raise TypeError(f"{rule}, not a list of {type(item).__name__}")
    return list(given)
