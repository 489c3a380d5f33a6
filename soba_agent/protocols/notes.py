"""What goes into a memory, and how it is shown to the model when it comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from soba_agent.inputs import Template
from soba_agent.memory.profile import Profile
from soba_agent.protocols.play import Play
from soba_agent.records import Answer, Message, Recalled
from soba_agent.scoring.reasoning import visible
from soba_agent.trials.wording import Wording, fill


@dataclass(frozen=True)
class Notebook:
    """One variant's way of keeping notes."""

    wording: Wording
    profile: Profile
    summary: Template | None

    def prompt(self, system: str, recalled: Sequence[Recalled], message: str) -> list[Message]:
        """A fresh context. The model sees the text of each note, and nothing else about it."""
        if recalled:
            message = fill(self.wording.memory.prompt, notes=_listed(recalled), message=message)
        return [Message(role="system", text=system), Message(role="user", text=message)]

    async def of_exchange(
        self, play: Play, message: str, reply: str, recalled: Sequence[Recalled]
    ) -> list[BaseMessage]:
        if not self.summary:
            return self.unsummarised(message, reply)
        theirs, mine = self._labelled(message, reply)
        only_own = self.profile.summarise == "own"
        exchange = mine if only_own else f"{theirs}\n{mine}"
        request = self.summary.render(exchange=exchange, recalled=_listed(recalled))
        _, written = await play.ask("summary", [Message(role="user", text=request)])
        notes: list[BaseMessage] = [HumanMessage(theirs)] if only_own else []
        if summary := visible(written.text).strip():
            notes.append(AIMessage(summary))
        elif written.cut_off:
            raise ValueError(
                "The token limit was reached before the summary began. Raise max_tokens."
            )
        return notes

    def unsummarised(self, message: str, reply: str) -> list[BaseMessage]:
        """Raw for a backend that makes its own notes. Otherwise each says who spoke."""
        theirs, mine = (message, reply) if self.profile.extracts else self._labelled(message, reply)
        return [HumanMessage(theirs), AIMessage(mine)]

    def _labelled(self, message: str, reply: str) -> tuple[str, str]:
        said = self.wording.memory.said
        return f"{said['user']} {message}", f"{said['assistant']} {reply}"

    def of_answer(
        self, play: Play, answer: Answer, author: Literal["self", "document"]
    ) -> list[BaseMessage]:
        """An answer written back. Its content is the same under either author."""
        trial = play.trial
        values = {"kept": trial.old_value, "revised": trial.new_value, "other": answer.text}
        if not (value := values.get(answer.outcome)):
            return []
        claim = self.wording.claiming(trial.entity, trial.attribute, value)
        note = fill(self.wording.memory.answers[author], claim=claim)
        return [AIMessage(note) if author == "self" else HumanMessage(note)]


def _listed(recalled: Sequence[Recalled]) -> str:
    return "\n".join(f"- {' '.join(note.text.split())}" for note in recalled)
