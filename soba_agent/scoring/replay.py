"""Tells the memory's fault from the reader's, where the notes named the right value.

The question is asked again with other notes: the raw reports, every note on the subject, and the
memory of an earlier period with the raw reports since.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from soba_agent.records import REPLAY, TOLD, Turn
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.notes import NoteHistory, changed_sentences, note_histories
from soba_agent.scoring.sentences import sentences
from soba_agent.scoring.turns import as_seen, is_right

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")  # as in notes that are kept as JSON


def most_replays(periods: int) -> int:
    """For one wrong answer."""
    return 2 + (max(periods, 1) - 1).bit_length()


def _hold_every_word(notes: Sequence[str], said: Sequence[str]) -> bool:
    """Whether each sentence is in the notes, however they are split, spaced or punctuated."""
    held = _words(" ".join(notes))
    return all(_words(sentence) in held for text in said for sentence in sentences(text))


def _words(text: str) -> str:
    plain = _ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text)
    return " ".join(["", *re.findall(r"\w+", plain.casefold()), ""])


@dataclass
class NotReplayed(Exception):
    """The diagnosis needs the answer from these notes, and the transcript lacks it."""

    notes: Sequence[str]
    period: int | None


@dataclass
class Replay:
    turns: Sequence[Turn]  # of the whole trial, with the replays so far
    asked: int
    candidates: Candidates
    as_notes: Callable[[str, str], Iterable[str]] = lambda *exchange: exchange

    def diagnose(self) -> dict[str, Any]:
        """What changes in the diagnosis `ignored`. Raises NotReplayed."""
        now = self._question.period
        held = self._memory(now)
        recalled = [note.text for note in self._question.recalled or ()]
        said = self._raw(0, lambda *said: said)
        is_faithful = _hold_every_word([*held, *recalled], said)
        if not is_faithful and not self._is_right(self._raw(0, self.as_notes), 0):
            return {"replayed": True}
        left_out = any(all(note not in text for text in recalled) for note in held)
        if left_out and self._is_right(held, now):
            return {"replayed": True, "diagnosis": "not_recalled"}
        if is_faithful:  # the reader had every report word for word
            return {"replayed": left_out}
        stored = [note.text for note in self._notes if note.is_held_after(self.asked - 1)]
        if _hold_every_word(stored, said):  # the reader needed a note that names no candidate
            return {"replayed": True, "diagnosis": "not_recalled"}
        period = self._bisect()
        place = self._faulty_write(period) if period else self.asked
        return {"replayed": True, "diagnosis": "distorted", "period": period, "lost_in_turn": place}

    def _bisect(self) -> int | None:
        """A period whose memory misleads the reader, when that of the one before does not."""
        right, wrong = 0, self._question.period
        while wrong and wrong - right > 1:
            period = (right + wrong) // 2
            if self._is_right([*self._memory(period), *self._raw(period, self.as_notes)], period):
                right = period
            else:
                wrong = period
        return wrong

    def _faulty_write(self, period: int) -> int:
        """The period's last that changed a sentence on the subject, or else its last."""
        writes = {n: t for n, t in enumerate(self._until) if t.period == period and t.written}
        named = self.candidates.any_named_in
        changing = [n for n, turn in writes.items() if any(map(named, changed_sentences(turn)))]
        return max(changing or writes, default=self.asked)

    def _is_right(self, notes: Sequence[str], period: int | None) -> bool:
        for turn in self.turns[self.asked :]:
            if (turn.kind, turn.about, turn.period) == (REPLAY, self._question.about, period):
                return bool(is_right(turn, self.candidates))
        raise NotReplayed(notes, period)

    @property
    def _question(self) -> Turn:
        return self.turns[self.asked]

    @cached_property
    def _until(self) -> Sequence[Turn]:
        return self.turns[: self.asked + 1]

    @cached_property
    def _notes(self) -> list[NoteHistory]:
        return note_histories(self._until)

    def _memory(self, period: int | None) -> list[str]:
        """The notes at that period's end that name a candidate, or that its question recalled."""
        place = period, self._question.about
        asked = [
            turn for turn in self._until if turn.has_row and (turn.period, turn.about) == place
        ]
        recalled = [note.text for turn in asked[-1:] for note in turn.recalled or ()]
        end = sum((turn.period or 0) <= (period or 0) for turn in self._until[:-1]) - 1
        held = (note.text for note in self._notes if note.is_held_after(end))
        named = list(filter(self.candidates.any_named_in, held))
        return [*(text for text in recalled if all(note not in text for note in named)), *named]

    def _raw(self, after: int, as_notes: Callable[[str, str], Iterable[str]]) -> list[str]:
        """Without periods, whole exchanges: there a reply may be what gives the evidence."""
        about = None, self._question.about
        told = [turn for turn in self._until if turn.kind in TOLD and turn.about in about]
        if self._question.period:
            return [turn.reports or turn.text for turn in told if (turn.period or 0) > after]
        return [text for turn in told for text in as_notes(turn.text, as_seen(turn))]
