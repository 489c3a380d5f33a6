"""A memory policy decides what is written and what is recalled. A store only holds the notes.

The memory protocol reaches a store through its policy alone.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from soba_agent.inputs import Template
from soba_agent.inputs.phrases import fill
from soba_agent.memory.profile import Profile
from soba_agent.memory.store import Store
from soba_agent.memory.wording import Author, MemoryWording
from soba_agent.records import Recalled, Reply
from soba_agent.scoring.reasoning import visible

Summariser = Callable[[str], Awaitable[Reply]]


@dataclass(frozen=True)
class Exchange:
    """One turn, with the notes that the model saw in it."""

    message: str
    reply: str
    recalled: Sequence[Recalled] = ()


@dataclass(frozen=True)
class MemoryPolicy:
    """Adds a turn's notes to the store, and recalls the k that are nearest to a message."""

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

    async def notes_for_exchange(
        self, exchange: Exchange, summarise: Summariser
    ) -> list[BaseMessage]:
        if not self.summary:
            return self.verbatim(exchange)
        user_text, assistant_text = self._labelled(exchange)
        only_own = self.profile.summarise == "own"
        text = assistant_text if only_own else f"{user_text}\n{assistant_text}"
        reply = await summarise(
            self.summary.render(exchange=text, recalled=_listed(exchange.recalled))
        )
        notes: list[BaseMessage] = [HumanMessage(user_text)] if only_own else []
        if summary := visible(reply.text):
            notes.append(AIMessage(summary))
        elif reply.cut_off:
            raise ValueError(
                "The token limit was reached before the summary began. Raise max_tokens."
            )
        return notes

    def verbatim(self, exchange: Exchange) -> list[BaseMessage]:
        """Raw for a backend that makes its own notes. Otherwise each says who spoke."""
        raw = exchange.message, exchange.reply
        user_text, assistant_text = raw if self.profile.extracts else self._labelled(exchange)
        return [HumanMessage(user_text), AIMessage(assistant_text)]

    def note_for_answer(self, claim: str, author: Author) -> BaseMessage:
        """An answer written back in an iteration. Its content is the same under either author."""
        note = fill(self.wording.answers[author], claim=claim)
        return AIMessage(note) if author == "self" else HumanMessage(note)

    async def write(self, store: Store, notes: Sequence[BaseMessage]) -> Sequence[str]:
        """Returns the texts that were stored."""
        return await store.write(notes) if notes else ()

    def _labelled(self, exchange: Exchange) -> tuple[str, str]:
        speakers = self.wording.said
        return f"{speakers['user']} {exchange.message}", f"{speakers['assistant']} {exchange.reply}"


def _listed(recalled: Sequence[Recalled]) -> str:
    return "\n".join(f"- {' '.join(note.text.split())}" for note in recalled)
