"""A memory policy decides what is written and what is recalled. A store only holds the notes.

The memory protocol reaches a store through its policy alone.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from soba_agent.inputs.phrases import fill
from soba_agent.memory.profile import Profile
from soba_agent.memory.store import Store
from soba_agent.memory.summary.json_notes import json_notes
from soba_agent.memory.summary.prompt import RECALLED, PromptValues, SummaryPrompt
from soba_agent.memory.wording import Author, MemoryWording
from soba_agent.records import CHARACTERS_PER_TOKEN, Message, Recalled, Reply
from soba_agent.scoring.reasoning import visible

Summariser = Callable[..., Awaitable[Reply]]  # takes the messages, and options for the model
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
    unreadable: str | None = None  # a summary that should have been JSON, and was not


@dataclass(frozen=True)
class MemoryPolicy:
    """Recalls the k notes nearest to a message, and adds the turn's notes or rewrites those."""

    wording: MemoryWording
    profile: Profile
    summary: SummaryPrompt | None
    simulated: bool = False  # a simulated reader writes the summaries

    async def recall(self, store: Store, message: str) -> Sequence[Recalled]:
        return await store.recall(message, self.profile.top)

    def is_over_k(self, recalled: Sequence[Recalled]) -> bool:
        """All are shown even so, since only the store knows which it could best spare."""
        return self.profile.k != "own" and len(recalled) > self.profile.top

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
        reply = await summarise(self.summary_request(exchange), **self._for_simulated(exchange))
        text, key = visible(reply.text), self.summary.notes_key
        if reply.cut_off and not text:
            raise ValueError(
                "The token limit was reached before the summary began. Raise max_tokens."
            )
        only_own = self.profile.summarise == "own"
        notes: list[BaseMessage] = [HumanMessage(self.labelled(exchange)[0])] if only_own else []
        if (written := json_notes(text, key) if key else self._as_notes(text)) is None:
            return self._bounded(Update(notes, cut=reply.cut_off, unreadable=text))
        replaced = [note.text for note in self._replaced(exchange)] if written else []
        return self._bounded(Update([*notes, *map(AIMessage, written)], replaced, reply.cut_off))

    def summary_request(self, exchange: Exchange) -> list[Message]:
        """Notes that a rewrite would replace unread are put before the exchange."""
        assert self.summary
        unread = () if self.summary.uses(RECALLED) else self._replaced(exchange)
        with_notes = partial(self.with_notes, recalled=unread)
        return self.summary.messages(self._values(exchange), with_notes)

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

    def _replaced(self, exchange: Exchange) -> Sequence[Recalled]:
        return exchange.recalled if self.profile.update == "rewrite" else ()

    def _values(self, exchange: Exchange) -> PromptValues:
        first = int(self.profile.summarise == "own")
        said = (
            Message(role="user", text=exchange.message),
            Message(role="assistant", text=exchange.reply),
        )
        words = (self.profile.note_tokens or 0) * CHARACTERS_PER_TOKEN // CHARACTERS_PER_WORD
        text = "\n".join(self.labelled(exchange)[first:])
        return PromptValues(text, said[first:], _listed(exchange.recalled), str(words or ""))

    def _for_simulated(self, exchange: Exchange) -> dict[str, Any]:
        """A simulated reader understands one layout, so it gets any other in that one as well."""
        if not (self.simulated and self.summary) or self.summary.is_one_message:
            return {}
        instructions = self.summary.messages(PromptValues("", ()))
        words = " ".join(word for message in instructions for word in message.text.split())
        notes = exchange.recalled if self.summary.uses(RECALLED) else self._replaced(exchange)
        request = self.with_notes(f"{self._values(exchange).exchange}\n\n({words})", notes)
        return {"as_one_message": request, "notes_key": self.summary.notes_key}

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
        return replace(update, notes=notes, cut=True)

    def labelled(self, exchange: Exchange) -> tuple[str, str]:
        speakers = self.wording.said
        return f"{speakers['user']} {exchange.message}", f"{speakers['assistant']} {exchange.reply}"


def _listed(recalled: Sequence[Recalled]) -> str:
    return "\n".join(f"- {' '.join(note.text.split())}" for note in recalled)


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    return re.sub(r"\s+\S*\Z", "", text[: most + 1], count=1)[:most]
