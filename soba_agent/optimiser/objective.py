"""What a search makes as large as it can: accuracy, less a price for long notes."""

from collections.abc import Iterator
from typing import NamedTuple

from soba_agent.records import CHARACTERS_PER_TOKEN, Result, TopicResult, Trace, is_right


class ScoredAnswer(NamedTuple):
    fact: Result | TopicResult
    topic: int | None
    is_right: bool  # not so if the trial failed
    tokens: float  # of the notes that were recalled for it

    def score(self, length_penalty: float) -> float:
        """The penalty is in points for 100 tokens."""
        return self.is_right - length_penalty / 100 * self.tokens / 100


def scored_answers(result: Result, trace: Trace | None) -> Iterator[ScoredAnswer]:
    """The last answer on each fact that has a right one. Both kinds of error count alike."""
    facts: dict[int | None, Result | TopicResult] = dict(enumerate(result.topics))
    asked = [step for step in trace.steps if step.kind == "question"] if trace else []
    for topic, fact in (facts or {None: result}).items():
        if fact.expected:
            steps = (s for s in asked if (s.topic == topic if facts else s.is_main_question))
            length = sum(len(note.text) for step in steps for note in step.recalled or ())
            right = bool(is_right(fact.outcome, fact.expected))
            yield ScoredAnswer(fact, topic, right, length / CHARACTERS_PER_TOKEN)
