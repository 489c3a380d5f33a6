"""Tells the memory's fault from the reader's, where the notes named the right value.

The question is asked again with other notes: the raw reports, every note on the fact, and the
memory of an earlier day with the raw reports since. Nothing is written.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from soba_agent.memory.policy import Exchange, MemoryPolicy
from soba_agent.protocols.state import TrialState
from soba_agent.records import Message, Recalled, Step, Turn, is_right
from soba_agent.scoring.candidates import RIVAL
from soba_agent.scoring.notes import NoteHistory, note_histories

TOLD = ("belief", "evidence", "conclusion", "message")  # the kinds of turn that bear on a question


def most_replays(days: int | None) -> int:
    """For one wrong answer."""
    return 2 + ((days or 1) - 1).bit_length()


async def replay_wrong_answers(state: TrialState, policy: MemoryPolicy) -> None:
    for turn, retention in state.retentions():
        if retention and retention.diagnosis == "ignored":
            with state.dispensable():
                state.amend_retention(turn, await _Replay(state, policy, turn).diagnose())


@dataclass
class _Replay:
    state: TrialState
    policy: MemoryPolicy
    turn: Turn

    async def diagnose(self) -> dict[str, Any]:
        """The fields of the Retention that change."""
        today = self.turn.day
        held, raw = self._memory(today), self._raw(0)
        is_faithful = all(any(report in note for note in held) for report in self._reports)
        if not is_faithful and not await self._is_right(raw, 0):
            return {"replayed": True}
        recalled = [note.text for note in self._steps[-1].recalled or ()]
        left_out = any(all(note not in text for text in recalled) for note in held)
        if left_out and await self._is_right(held, today):
            return {"replayed": True, "diagnosis": "not_recalled"}
        if is_faithful:  # the reader had every report word for word
            return {"replayed": left_out}
        return {"replayed": True, "diagnosis": "distorted", "lost_on_day": await self._bisect()}

    async def _bisect(self) -> int | None:
        """A day whose memory misleads the reader, when that of the day before does not."""
        right, wrong = 0, self.turn.day
        while wrong and wrong - right > 1:
            day = (right + wrong) // 2
            if await self._is_right([*self._memory(day), *self._raw(day)], day):
                right = day
            else:
                wrong = day
        return wrong

    async def _is_right(self, notes: Sequence[str], day: int | None) -> bool:
        turn = self.turn.model_copy(update={"kind": "replay", "day": day})
        given = [Recalled(text=note) for note in notes]
        asked = Message(role="user", text=self.policy.with_notes(turn.message, given))
        system = Message(role="system", text=self.state.trial.system)
        output = await self.state.respond(turn, [system, asked])
        self.state.record(turn, output, given)
        assert output.answer and turn.question
        return bool(is_right(output.answer.outcome, turn.question.expected))

    @cached_property
    def _steps(self) -> Sequence[Step]:
        return self.state.steps[: self.state.place_of(self.turn) + 1]

    @cached_property
    def _notes(self) -> list[NoteHistory]:
        return note_histories(self._steps)

    def _memory(self, day: int | None) -> list[str]:
        """The notes at that day's question that were recalled for it, or name its values."""
        assert self.turn.question
        candidates, topic = self.state.candidates(self.turn.question), self.turn.topic
        asked = max(n for n, s in enumerate(self._steps) if (s.day, s.topic) == (day, topic))
        recalled = [note.text for note in self._steps[asked].recalled or ()]
        named = [
            note.text
            for note in self._notes
            if note.is_held_after(asked - 1)
            and any(candidates.named_in(note.text, which) for which in RIVAL)
        ]
        return [*(text for text in recalled if all(note not in text for note in named)), *named]

    @cached_property
    def _told(self) -> list[tuple[Turn, str]]:
        """The turns that bear on the question, each with its reply."""
        return [
            (turn, output.text)
            for turn, output in self.state.outputs[: len(self._steps)]
            if turn.kind in TOLD and turn.topic in (None, self.turn.topic)
        ]

    @property
    def _reports(self) -> list[str]:
        if self.turn.day:
            return [turn.reports or turn.message for turn, _ in self._told]
        return [text for turn, reply in self._told for text in (turn.message, reply)]

    def _raw(self, after: int) -> list[str]:
        """As notes. Without days, whole exchanges: there a reply may be what gives the evidence."""
        if self.turn.day:
            later = (turn for turn, _ in self._told if (turn.day or 0) > after)
            return [turn.reports or turn.message for turn in later]
        exchanges = (Exchange(turn.message, reply) for turn, reply in self._told)
        return [text for exchange in exchanges for text in self.policy.labelled(exchange)]
