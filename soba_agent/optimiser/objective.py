"""What a search makes as large as it can: accuracy, less a price for long notes."""

from collections.abc import Iterator
from typing import NamedTuple

from soba_agent.records import CHARACTERS_PER_TOKEN, Answer, Result, Trace


class ScoredAnswer(NamedTuple):
    answer: Answer
    tokens: float  # of the notes that were recalled for it

    def score(self, length_penalty: float) -> float:
        """The penalty is in points for 100 tokens. A trial that failed counts as wrong."""
        return bool(self.answer.correct) - length_penalty / 100 * self.tokens / 100


def scored_answers(result: Result, trace: Trace | None) -> Iterator[ScoredAnswer]:
    """Each final answer that has a right one. Every kind of error counts alike."""
    recalled = {t.about: t.recalled for t in trace.transcript.turns if t.is_final} if trace else {}
    for answer in (answer for answer in result.finals if answer.expected):
        length = sum(len(note.text) for note in recalled.get(answer.about) or ())
        yield ScoredAnswer(answer, length / CHARACTERS_PER_TOKEN)
