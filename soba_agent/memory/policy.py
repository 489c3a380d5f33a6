"""A memory policy decides what is written and what is recalled. A store only holds the notes.

The memory protocol reaches a store through its policy alone.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from soba_agent.inputs.phrases import fill
from soba_agent.memory.note_length import followed_by, shorter
from soba_agent.memory.profile import Profile
from soba_agent.memory.store import Store
from soba_agent.memory.summary.json_notes import json_notes
from soba_agent.memory.summary.prompt import RECALLED, PromptValues, SummaryPrompt
from soba_agent.memory.wording import MemoryWording
from soba_agent.models.token_limit import cut_fault
from soba_agent.records import CHARACTERS_PER_TOKEN, Language, Message, Recalled, Reply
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
    agent: str | None = None  # who replied, if several share the memory


@dataclass(frozen=True)
class Update:
    """What a turn does to the store."""

    notes: Sequence[BaseMessage]
    replaces: Sequence[str] = ()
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

    def is_too_long(self, update: Update) -> bool:
        most = self._most_characters
        return most is not None and any(len(note.text) > most for note in update.notes)

    def prefetch(self, store: Store, next_message: str) -> None:
        store.prefetch(next_message, self.profile.top)

    def with_notes(self, message: str, recalled: Sequence[Recalled]) -> str:
        """The model sees the text of each note, and nothing else about it."""
        if not recalled:
            return message
        return fill(self.wording.prompt, notes=_listed(recalled), message=message)

    async def update_for(
        self, exchange: Exchange, summarise: Summariser, language: Language
    ) -> Update:
        """Nothing is cut off a note. A summary that is too long is asked for once more, shorter.

        If that does not help, a whole summary is stored as it is, and a cut one raises Fault.
        """
        if not self.summary:
            return Update(self.verbatim(exchange))
        ask = partial(self._summarised, exchange, summarise)
        reply = await ask()
        if reply.cut_off:
            reply = await self._uncut(reply, ask, language)
        elif (most := self._most_characters) and self._longest(reply) > most:
            has_several = bool(self.summary.notes_key) or self.profile.note_per == "line"
            again = await ask(shorter(most // CHARACTERS_PER_WORD, language, has_several))
            is_whole = not (again.cut_off or again.refused)
            reply = again if is_whole and 0 < self._longest(again) < self._longest(reply) else reply
        only_own = self.profile.summarise == "own"
        notes: list[BaseMessage] = [HumanMessage(self.labelled(exchange)[0])] if only_own else []
        if (written := self._notes_in(reply)) is None:
            return Update(notes, unreadable=visible(reply.text))
        replaced = [note.text for note in self._replaced(exchange)] if written else []
        return Update([*notes, *map(AIMessage, written)], replaced)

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
        words = (self._most_characters or 0) // CHARACTERS_PER_WORD
        text = "\n".join(self.labelled(exchange)[first:])
        return PromptValues(text, said[first:], _listed(exchange.recalled), str(words or ""))

    def _for_simulated(self, exchange: Exchange, more: str) -> dict[str, Any]:
        """A simulated reader understands one layout, so it gets any other in that one as well."""
        if not (self.simulated and self.summary) or self.summary.is_one_message:
            return {}
        instructions = self.summary.messages(PromptValues("", ()))
        words = " ".join(word for message in instructions for word in message.text.split())
        notes = exchange.recalled if self.summary.uses(RECALLED) else self._replaced(exchange)
        request = self.with_notes(f"{self._values(exchange).exchange}\n\n({words}){more}", notes)
        return {"as_one_message": request, "notes_key": self.summary.notes_key}

    async def _summarised(self, exchange: Exchange, summarise: Summariser, more: str = "") -> Reply:
        request = self.summary_request(exchange)
        request = followed_by(request, more) if more else request
        return await summarise(request, **self._for_simulated(exchange, more))

    async def _uncut(self, reply: Reply, ask: Summariser, language: Language) -> Reply:
        """Fewer words help only if the limit was reached in the summary, and not before it."""
        words = len(visible(reply.text).split())
        if words and not reply.cut_cause:
            reply = await ask(shorter(max(1, 2 * words // 3), language))
        if reply.cut_off:
            raise cut_fault(reply)
        return reply

    def _notes_in(self, reply: Reply) -> list[str] | None:
        """None: it should have been JSON, and is not."""
        assert self.summary
        summary = visible(reply.text)
        if self.summary.notes_key:
            return json_notes(summary, self.summary.notes_key)
        if self.profile.note_per == "summary":
            return [summary] if summary else []
        lines = (_BULLET.sub("", line).strip() for line in summary.splitlines())
        return [line for line in lines if line]

    def _longest(self, reply: Reply) -> int:
        return max(map(len, self._notes_in(reply) or ()), default=0)

    @property
    def _most_characters(self) -> int | None:
        return self.profile.note_tokens and self.profile.note_tokens * CHARACTERS_PER_TOKEN

    def labelled(self, exchange: Exchange) -> tuple[str, str]:
        speakers = self.wording.said
        replier = f"{exchange.agent}:" if exchange.agent else speakers["assistant"]
        return f"{speakers['user']} {exchange.message}", f"{replier} {exchange.reply}"


def _listed(recalled: Sequence[Recalled]) -> str:
    return "\n".join(f"- {' '.join(note.text.split())}" for note in recalled)
