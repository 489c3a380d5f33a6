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
    RIGHT_OUTCOME,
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
    TopicResult,
)

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
BRANCHES: tuple[Branch, ...] = get_args(Branch)
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)

WRITES = ("writes", "empty_writes", "cut_writes", "unreadable_writes")
RETAINED = (
    *("old_recalled", "new_recalled", *WRITES),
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
        self.trials, self.answers, self.rounds, self.usage, self.days = (
            Columns() for _ in range(5)
        )

    def add(self, result: Result) -> None:
        """A row of `trials` for each fact. The first has what belongs to the whole trial."""
        trial = self.trials.size
        for number, topic in enumerate(result.topics):
            for day in topic.days:
                rational = day.expected and RIGHT_OUTCOME[day.expected]
                codes = {"outcome": day.outcome, "stated": day.stated, "rational": rational}
                self.days.add(
                    trial=self.trials.size,
                    day=day.day,
                    **{key: OUTCOMES.index(code) if code else None for key, code in codes.items()},
                )
            self._add_fact(result, topic, number)
        if not result.topics:
            self._add_fact(result, result, 0)
        self._add_details(result, trial)

    def _add_fact(self, result: Result, fact: Result | TopicResult, number: int) -> None:
        trial, retention = self.trials.size, fact.retention
        diagnosis = retention and retention.diagnosis
        retained = {name: getattr(retention, name, None) for name in RETAINED}
        if number and retention:
            retained |= dict.fromkeys(WRITES, 0)
        self.trials.add(
            quartet=result.quartet,
            replicate=result.replicate,
            source=SOURCES.index(result.source),
            topic=number,
            condition=self._condition(result, fact.expected, fact.domain),
            uptake=result.uptake,
            volunteered=result.volunteered,
            unmetered=0 if number else result.unmetered,
            exercised=None if number else result.exercised,
            intervened=None if number else result.intervened,
            recalled_tokens=None if number else result.recalled_tokens,
            over_k=None if number else result.over_k,
            long_notes=None if number else result.long_notes,
            digest=digest_number(result.digest),
            fact=digest_number(repr((fact.entity, fact.old_value, fact.new_value, fact.expected))),
            margin_is_bound=fact.margin_is_bound,
            diagnosis=DIAGNOSES.index(diagnosis) if diagnosis else None,
            **_answer(fact),
            **retained,
        )
        if (text := fact.other_answer) is not None:
            values = fact.model_dump(include={"old_value", "new_value"})
            self.other_answers[trial] = OtherAnswer(text=text, count=1, id=result.id, **values)

    def _add_details(self, result: Result, trial: int) -> None:
        for answer in result.answers:
            question = self.questions.setdefault(answer.question, len(self.questions))
            condition = self._condition(result, answer.expected, result.domain)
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

    def _condition(self, result: Result, expected: Expected | None, domain: str) -> int:
        levels = (*result.factors.items(), ("domain", domain), ("expected", expected))
        return self.conditions.setdefault(levels, len(self.conditions))


def digest_number(digest: str) -> int:
    """A trial's digest as a number that a float holds exactly."""
    return int.from_bytes(blake2b(digest.encode(), digest_size=6).digest())


def _answer(given: Result | NamedAnswer | Round | TopicResult) -> dict[str, float | None]:
    outcome = OUTCOMES.index(given.outcome)
    return {"outcome": outcome, "confidence": given.confidence, "margin": given.margin}
