"""A memory policy decides what is written and what is recalled. A store only holds the notes.

The memory protocol reaches a store through its policy alone.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from soba_agent.inputs import Template
from soba_agent.inputs.phrases import fill
from soba_agent.memory.profile import Profile
from soba_agent.memory.store import Store
from soba_agent.memory.wording import Author, MemoryWording
from soba_agent.records import CHARACTERS_PER_TOKEN, Recalled, Reply
from soba_agent.scoring.reasoning import visible

Summariser = Callable[[str], Awaitable[Reply]]
CHARACTERS_PER_WORD = 6  # with its space
_BULLET = re.compile(r"^\s*[-*•](?:\s|$)")


@dataclass(frozen=True)
class Exchange:
    """One turn, with the notes that the model saw in it."""

    message: str
    reply: str
    recalled: Sequence[Recalled] = ()


@dataclass(frozen=True)
class Update:
    """What a turn does to the store."""

    notes: Sequence[BaseMessage]
    replaces: Sequence[str] = ()
    cut: bool = False  # a note was cut short, at `note_tokens` or at the model's own limit


@dataclass(frozen=True)
class MemoryPolicy:
    """Recalls the k notes nearest to a message, and adds the turn's notes or rewrites those."""

    wording: MemoryWording
    profile: Profile
    summary: Template | None

    async def recall(self, store: Store, message: str) -> Sequence[Recalled]:
        return await store.recall(message, self.profile.top)

    def prefetch(self, store: Store, next_message: str) -> None:
        store.prefetch(next_message, self.profile.top)

    def with_notes(self, message: str, recalled: Sequence[Recalled]) -> str:
        """The model sees the text of each note, and nothing else about it."""
        if not recalled:
            return message
        return fill(self.wording.prompt, notes=_listed(recalled), message=message)

    async def update_for(self, exchange: Exchange, summarise: Summariser) -> Update:
        if not self.summary:
            return self._bounded(Update(self.verbatim(exchange)))
        user_text, assistant_text = self.labelled(exchange)
        only_own = self.profile.summarise == "own"
        text = assistant_text if only_own else f"{user_text}\n{assistant_text}"
        replaced = exchange.recalled if self.profile.update == "rewrite" else ()
        words = (self.profile.note_tokens or 0) * CHARACTERS_PER_TOKEN // CHARACTERS_PER_WORD
        request = self.summary.render(
            exchange=text, recalled=_listed(exchange.recalled), note_words=str(words or "")
        )
        if "recalled" not in self.summary.variables:  # or they would be replaced unread
            request = self.with_notes(request, replaced)
        reply = await summarise(request)
        notes: list[BaseMessage] = [HumanMessage(user_text)] if only_own else []
        if written := self._as_notes(visible(reply.text)):
            notes += map(AIMessage, written)
            return self._bounded(Update(notes, [note.text for note in replaced], reply.cut_off))
        if reply.cut_off:
            raise ValueError(
                "The token limit was reached before the summary began. Raise max_tokens."
            )
        return self._bounded(Update(notes))

    def verbatim(self, exchange: Exchange) -> list[BaseMessage]:
        """Raw for a backend that makes its own notes. Otherwise each says who spoke."""
        raw = exchange.message, exchange.reply
        user_text, assistant_text = raw if self.profile.extracts else self.labelled(exchange)
        return [HumanMessage(user_text), AIMessage(assistant_text)]

    def note_for_answer(self, claim: str, author: Author) -> BaseMessage:
        """An answer written back in an iteration. Its content is the same under either author."""
        note = fill(self.wording.answers[author], claim=claim)
        return AIMessage(note) if author == "self" else HumanMessage(note)

    async def write(self, store: Store, update: Update) -> Sequence[str]:
        """Returns the texts that were stored."""
        for text in update.replaces:
            await store.delete(text)
        return await store.write(update.notes) if update.notes else ()

    def _as_notes(self, summary: str) -> list[str]:
        if self.profile.note_per == "summary":
            return [summary] if summary else []
        lines = (_BULLET.sub("", line).strip() for line in summary.splitlines())
        return [line for line in lines if line]

    def _bounded(self, update: Update) -> Update:
        """A note that is too long loses its end, from the last whole word that fits."""
        most = (self.profile.note_tokens or 0) * CHARACTERS_PER_TOKEN
        if not most or all(len(note.text) <= most for note in update.notes):
            return update
        notes = [type(note)(content=_cut(str(note.text), most)) for note in update.notes]
        return Update(notes, update.replaces, cut=True)

    def labelled(self, exchange: Exchange) -> tuple[str, str]:
        speakers = self.wording.said
        return f"{speakers['user']} {exchange.message}", f"{speakers['assistant']} {exchange.reply}"


def _listed(recalled: Sequence[Recalled]) -> str:
    return "\n".join(f"- {' '.join(note.text.split())}" for note in recalled)


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return re.sub(r"\s+\S*\Z", "", text[: most + 1], count=1)[:most]
