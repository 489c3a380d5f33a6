"""Calls a variant's intervention between two periods, and collects the changes that it asks for."""

from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import cast

from soba_agent.errors import InputError
from soba_agent.plugins.interfaces import FactWithTruth
from soba_agent.protocols.state import TrialState
from soba_agent.records import Step

MAX_CHANGES = 1000  # at one time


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
            raise InputError(f"An intervention may make {MAX_CHANGES:,} changes at one time.")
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
    first: Step, state: TrialState, notes: list[str] | str
) -> list[Edit | Step]:
    """What the intervention asks for before the period that begins with this step."""
    if not state.intervention or (period := first.period or 1) == 1:
        return []
    facts = [FactWithTruth.of(state.scenario, step) for step in state.scenario.finals]
    await state.intervention(period, draft := Draft(facts, notes[:]))
    state.seen["intervened"] |= bool(draft.changes)
    place = {"conversation": first.conversation, "period": period, "about": None}
    return [
        change if isinstance(change, Edit) else Step(kind="message", message=change, **place)
        for change in draft.changes
    ]


async def with_messages(state: TrialState, why_no_notes: str) -> AsyncIterator[Step]:
    """The steps of a trial that has no notes to edit, with those that the intervention sends."""
    for steps in state.periods():
        messages = cast(list[Step], await changes_before(steps[0], state, why_no_notes))
        later: Sequence[Step] = (*messages, *state.asked(steps))
        while later:
            yield later[0]
            later = state.next_steps(later[1:])
