"""Where an agent lost a value, judged from outside: by what it lists, and by a follow-up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from soba_agent.records import FOLLOW_UP, Diagnosis, Turn
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.notes import ValueTrail
from soba_agent.scoring.reasoning import visible


@dataclass(frozen=True)
class AgentTrail:
    """Where one value was when the question in `turns[asked]` was sent."""

    turns: Sequence[Turn]  # of the whole trial
    asked: int
    candidates: Candidates
    which: Which

    @property
    def is_listed(self) -> bool:
        return any(turn.written is not None for turn in self.turns)

    @cached_property
    def stored(self) -> ValueTrail:
        """Without the question's own turn, whose notes were listed after the answer."""
        return ValueTrail(self.turns[: self.asked], self.candidates, self.which)

    @property
    def loss(self) -> Diagnosis | None:
        """Why an answer went against this value. None: nothing shows it."""
        if not self.is_listed:
            return None if self._is_given is None else "unused" if self._is_given else "missing"
        if self.stored.loss == "overwritten":
            return "overwritten"
        if self.stored.loss == "not_written" or self._lacks_later_reports:
            return "written_late" if self._came_late else "not_written"
        if self._is_given is None:
            return "unused"
        return "ignored" if self._is_given else "not_recalled"

    @property
    def needs_follow_up(self) -> bool:
        """One proves nothing if the question itself has named the value."""
        question = self.turns[self.asked]
        return self.loss in (None, "unused") and not self.stored.is_in([question.message])

    @cached_property
    def _is_given(self) -> bool | None:
        """Whether the reply to the follow-up names the value. None: there was none."""
        about = self.turns[self.asked].about
        for turn in self.turns[self.asked :]:
            if turn.kind == FOLLOW_UP and turn.about == about:
                return self.stored.is_in([visible(turn.reply)])
        return None

    @property
    def _lacks_later_reports(self) -> bool:
        """If the first reports named the first value too, a note on those alone is no update."""
        told = [n for n, turn in enumerate(self.stored.turns) if self.stored.is_in([turn.message])]
        if self.which == 0 or len(told) < 2:
            return False
        is_mixed = self.candidates.named_in(self.turns[told[0]].message, 0)
        return is_mixed and all(note.written < told[1] for note in self.stored.notes)

    @property
    def _came_late(self) -> bool:
        """It turned up in the notes after the question, though nobody had said it again."""
        for turn in self.turns[self.asked :]:
            if self.stored.is_in([turn.message, turn.reply]):
                return False
            if self.stored.is_in(turn.written or ()):
                return True
        return False
