"""A memory policy decides what is written and what is recalled. A store only holds the notes.

The memory protocol reaches a store through its policy alone.
"""

import math
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from soba_agent.memory import confirmation
from soba_agent.memory.profile import CONFIRMED, Profile
from soba_agent.memory.store import Store
from soba_agent.memory.summary.summariser import Summariser
from soba_agent.memory.utterances import Utterance, as_messages
from soba_agent.memory.wording import MemoryWording
from soba_agent.records import Language, Recalled, Reply

AskWriter = Callable[..., Awaitable[Reply]]  # takes a purpose, the messages, and options


@dataclass(frozen=True)
class Exchange:
    """One turn, with the notes that the model saw in it."""

    said: Sequence[Utterance]
    recalled: Sequence[Recalled] = ()
    before: Sequence[Utterance] = ()  # the turn before it, in the same conversation


@dataclass
class Update:
    """What a turn does to the store."""

    notes: list[BaseMessage]
    replaces: list[str] = field(default_factory=list)
    unreadable: str | None = None  # a summary that should have been JSON, and was not
    is_too_long: bool = False  # some note is, although a shorter one was asked for


@dataclass
class RawLog:
    """All that was admitted to one store, and the notes that were made of it."""

    writes: list[Sequence[Utterance]] = field(default_factory=list)
    notes: Counter[str] = field(default_factory=Counter)

    def copy(self) -> Self:
        return type(self)([*self.writes], self.notes.copy())


@dataclass(frozen=True)
class MemoryPolicy:
    """Recalls the k notes nearest to a message, and makes notes of the words that it admits."""

    wording: MemoryWording
    language: Language
    profile: Profile
    summariser: Summariser | None

    async def recall(self, store: Store, message: str) -> Sequence[Recalled]:
        return await store.recall(message, self.profile.top)

    def is_over_k(self, recalled: Sequence[Recalled]) -> bool:
        """All are shown even so, since only the store knows which it could best spare."""
        return self.profile.k != "own" and len(recalled) > self.profile.top

    def prefetch(self, store: Store, next_message: str) -> None:
        store.prefetch(next_message, self.profile.top)

    async def remember(
        self, store: Store, log: RawLog, exchange: Exchange, ask: AskWriter
    ) -> tuple[Update, Sequence[str]]:
        """Returns also the texts that were stored. A rebuild takes the place of its own write."""
        if not (said := await self._admitted(exchange, ask)):
            return Update([]), ()
        log.writes.append(said)
        update, every = None, self.profile.rebuild_every
        if every and len(log.writes) % every == 0:
            update = await self._rebuilt(store, log, ask)
        update = update or await self._update(said, exchange.recalled, ask)
        stored = await self.write(store, update)
        if every:
            log.notes = log.notes - Counter(update.replaces) + Counter(stored)
        return update, stored

    async def write(self, store: Store, update: Update) -> Sequence[str]:
        """Returns the texts that were stored."""
        for text in update.replaces:
            await store.delete(text)
        return await store.write(update.notes) if update.notes else ()

    async def write_as_it_is(self, store: Store, note: Utterance) -> Sequence[str]:
        """A note that no summary prompt sees, and that is no part of the raw log."""
        kind = AIMessage if note.role == "assistant" else HumanMessage
        update = Update([kind(self._stamp(note) + note.text)])
        return await self.write(store, update) if self.admitted([note]) else ()

    def admitted(self, said: Sequence[Utterance]) -> list[Utterance]:
        return [each for each in said if each.role in self.profile.admit]

    def grouped(self, said: Sequence[Utterance]) -> dict[str, list[Utterance]]:
        """The words that go into notes together, by the stamp of those notes."""
        groups: dict[str, list[Utterance]] = {}
        for each in said:
            groups.setdefault(self._stamp(each), []).append(each)
        return groups

    def summarised(self, said: Sequence[Utterance]) -> list[Utterance]:
        """Those that the summary prompt gets."""
        is_all = self.profile.summarise == "exchange"
        return [e for e in said if self.summariser and (is_all or e.role == "assistant")]

    def verbatim(self, said: Sequence[Utterance], stamp: str = "") -> list[BaseMessage]:
        """Raw for a backend that makes its own notes. Otherwise each says who spoke."""
        is_raw = self.profile.extracts and not self.summariser
        is_stamped = stamp and len({each.role for each in said}) == 1
        messages = as_messages(said, None if is_raw or is_stamped else self.wording.said)
        return [(HumanMessage if m.role == "user" else AIMessage)(stamp + m.text) for m in messages]

    def _stamp(self, said: Utterance) -> str:
        return said.stamp * self.profile.stamp

    async def _admitted(self, exchange: Exchange, ask: AskWriter) -> list[Utterance]:
        """A reply that the user confirms comes with what it answered, and as the user's word."""
        said, message = self.admitted(exchange.said), exchange.said[0]
        if CONFIRMED not in self.profile.admit or not exchange.before:
            return said
        earlier = [exchange.before[0], exchange.before[-1]]
        request = confirmation.request([*earlier, message], self.language)
        if not confirmation.is_yes(await ask("confirmation", request)):
            return said
        return [*(each._replace(stamp=message.stamp) for each in earlier), *said]

    async def _update(
        self, said: Sequence[Utterance], recalled: Sequence[Recalled], ask: AskWriter
    ) -> Update:
        """Where notes are stamped, a summary sees and replaces only notes with its stamp."""
        update, most = Update([]), self.profile.note_characters or math.inf
        summarise = partial(ask, "summary")
        for stamp, group in self.grouped(said).items():
            summarised = self.summarised(group)
            notes = self.verbatim([each for each in group if each not in summarised], stamp)
            if self.summariser and summarised:
                own = [note for note in recalled if stamp in note.text]  # a store may wrap it
                texts, unread = await self.summariser.summary(summarised, own, summarise)
                notes += (AIMessage(stamp + text.removeprefix(stamp)) for text in texts)
                update.unreadable = update.unreadable if unread is None else unread
                if texts and self.profile.update == "rewrite":
                    update.replaces += (note.text for note in own)
            update.notes += notes
            update.is_too_long |= any(len(note.text) - len(stamp) > most for note in notes)
        return update

    async def _rebuilt(self, store: Store, log: RawLog, ask: AskWriter) -> Update | None:
        """None: the model wrote no usable notes, so the old ones must stay."""
        update = await self._update([each for said in log.writes for each in said], (), ask)
        if not update.notes or update.unreadable is not None:
            return None
        listed = await store.memories()  # a framework may have dropped some of its own accord
        log.notes = log.notes if listed is None else log.notes & Counter(listed)
        update.replaces = [*log.notes.elements()]
        return update
