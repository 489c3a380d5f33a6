"""Calls a variant's intervention between two days, and collects the changes that it asks for."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

from soba_agent.errors import InputError
from soba_agent.plugins.interfaces import FactWithTruth
from soba_agent.protocols.state import TrialState
from soba_agent.records import Trial, Turn

MAX_CHANGES = 1000  # before one day


@dataclass(frozen=True)
class Edit:
    """Without `old` it adds a note, and without `new` it removes one."""

    old: str | None
    new: str | None


@dataclass
class Draft:
    """The EditableMemory that an intervention gets. It changes nothing but itself."""

    facts: Sequence[FactWithTruth]
    _notes: list[str] | str  # or why there are none
    changes: list[Edit | str] = field(default_factory=list)  # a str is a message

    @property
    def notes(self) -> list[str]:
        return list(self._editable)

    def add(self, text: str) -> None:
        self._editable.append(_text(text, "add"))
        self._ask_for(Edit(None, text))

    def edit(self, old: str, new: str) -> None:
        self._editable[self._place(old, "edit")] = _text(new, "edit")
        if new != old:
            self._ask_for(Edit(old, new))

    def remove(self, text: str) -> None:
        del self._editable[self._place(text, "remove")]
        self._ask_for(Edit(text, None))

    def send(self, message: str) -> None:
        self._ask_for(_text(message, "send"))

    def _ask_for(self, change: Edit | str) -> None:
        if len(self.changes) >= MAX_CHANGES:
            raise InputError(f"An intervention may make {MAX_CHANGES:,} changes before one day.")
        self.changes.append(change)

    @property
    def _editable(self) -> list[str]:
        if isinstance(self._notes, str):
            raise InputError(f"The intervention uses notes, but {self._notes}. It can only send().")
        return self._notes

    def _place(self, text: str, method: str) -> int:
        if text not in self._editable:
            raise InputError(f"{method}() needs a whole text from memory.notes, not {text!r:.80}.")
        return self._editable.index(text)


def _text(given: object, method: str) -> str:
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"{method}() needs a text that is not empty, not {given!r:.80}.")
    return given


async def changes_before(
    first: Turn, state: TrialState, notes: list[str] | str
) -> list[Edit | Turn]:
    """What the intervention asks for before the day that begins with this turn."""
    if not state.intervention or (day := first.day or 1) == 1:
        return []
    await state.intervention(day, draft := Draft(_facts(state.trial), notes[:]))
    return [
        change
        if isinstance(change, Edit)
        else Turn(kind="message", message=change, conversation=first.conversation, day=day)
        for change in draft.changes
    ]


async def with_messages(state: TrialState, why_no_notes: str) -> AsyncIterator[Turn]:
    """The turns of a trial that has no notes to edit, with those that the intervention sends."""
    for turns in state.days():
        for turn in (*await changes_before(turns[0], state, why_no_notes), *turns):
            assert isinstance(turn, Turn)
            yield turn


def _facts(trial: Trial) -> list[FactWithTruth]:
    questions = (turn.question for turn in trial.topics if turn.question)
    return [
        FactWithTruth(
            **dict(each.fact),
            true_value=each.fact.old_value if each.expected == "keep" else each.fact.new_value,
        )
        for each in questions
    ]
