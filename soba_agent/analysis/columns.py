"""Results as columns of numbers, so that a large run is analysed in little memory."""

import math
from array import array
from collections import defaultdict
from hashlib import blake2b
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.figures import OtherAnswer
from soba_agent.records import (
    SOURCES,
    Branch,
    Diagnosis,
    Expected,
    Level,
    NamedAnswer,
    Outcome,
    Purpose,
    Result,
    Round,
)

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
BRANCHES: tuple[Branch, ...] = get_args(Branch)
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)

RETAINED = (
    *("old_recalled", "new_recalled", "writes", "empty_writes"),
    *("source_survived", "date_survived", "reliability_survived"),
)


class Columns:
    """Arrays of floats by name, in which NaN stands for None. Every row gives the same names."""

    def __init__(self) -> None:
        self._arrays: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self.size = 0

    def add(self, **row: float | None) -> None:
        for name, value in row.items():
            self._arrays[name].append(math.nan if value is None else value)
        self.size += 1

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        if self.size and name not in self._arrays:
            raise KeyError(name)
        return np.frombuffer(self._arrays[name])


class ResultColumns:
    """Every result of one variant under one protocol, superseded ones included."""

    def __init__(self) -> None:
        self.conditions: dict[tuple[tuple[str, Level], ...], int] = {}  # each one's number
        self.questions: dict[str, int] = {}  # the same for the names of questions
        self.other_answers: dict[int, OtherAnswer] = {}  # by row
        self.trials, self.answers, self.rounds, self.usage = (Columns() for _ in range(4))

    def add(self, result: Result) -> None:
        trial, retention = self.trials.size, result.retention
        diagnosis = retention and retention.diagnosis
        self.trials.add(
            quartet=result.quartet,
            replicate=result.replicate,
            source=SOURCES.index(result.source),
            condition=self._condition(result, result.expected),
            uptake=result.uptake,
            volunteered=result.volunteered,
            unmetered=result.unmetered,
            digest=digest_number(result.digest),
            margin_is_bound=result.margin_is_bound,
            diagnosis=DIAGNOSES.index(diagnosis) if diagnosis else None,
            **_answer(result),
            **{name: getattr(retention, name, None) for name in RETAINED},
        )
        if result.other_answer is not None:
            labels = result.model_dump(include={"id", "old_value", "new_value"})
            self.other_answers[trial] = OtherAnswer(text=result.other_answer, count=1, **labels)
        for answer in result.answers:
            question = self.questions.setdefault(answer.question, len(self.questions))
            condition = self._condition(result, answer.expected)
            self.answers.add(trial=trial, question=question, condition=condition, **_answer(answer))
        for asked in result.rounds:
            self.rounds.add(
                trial=trial,
                branch=BRANCHES.index(asked.branch),
                round=asked.round,
                own_share=asked.own_share,
                evidence_recalled=asked.evidence_recalled,
                **_answer(asked),
            )
        for purpose, used in result.usage.items():
            self.usage.add(trial=trial, purpose=PURPOSES.index(purpose), **vars(used))

    def _condition(self, result: Result, expected: Expected | None) -> int:
        levels = (*result.factors.items(), ("domain", result.domain), ("expected", expected))
        return self.conditions.setdefault(levels, len(self.conditions))


def digest_number(digest: str) -> int:
    """A trial's digest as a number that a float holds exactly."""
    return int.from_bytes(blake2b(digest.encode(), digest_size=6).digest())


def _answer(given: Result | NamedAnswer | Round) -> dict[str, float | None]:
    outcome = OUTCOMES.index(given.outcome)
    return {"outcome": outcome, "confidence": given.confidence, "margin": given.margin}
