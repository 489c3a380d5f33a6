"""Results as compact columns, laid out by their place in the design and not by when they came."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, Protocol, Self, get_args

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.figures import OtherAnswer, OwnFigure
from soba_agent.analysis.intervals import Floats, Mask
from soba_agent.records import (
    SOURCES,
    Branch,
    Declaration,
    Design,
    Diagnosis,
    Expected,
    Factor,
    Level,
    Outcome,
    ProtocolName,
    Purpose,
    Result,
    Round,
    Usage,
    Variant,
)

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
BRANCHES: tuple[Branch, ...] = get_args(Branch)
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
SELF, USER, DOCUMENT, NONE = range(len(SOURCES))

RETAINED = (
    *("old_recalled", "new_recalled", "writes", "empty_writes"),
    *("source_survived", "date_survived", "reliability_survived"),
)


class Measured(Protocol):
    """An experiment, as an analysis sees it."""

    @property
    def declaration(self) -> Declaration: ...

    def measure(self, grid: "Grid") -> Mapping[str, OwnFigure]: ...


class _Rows:
    """Packed rows of floats, in which NaN stands for None. "f" holds whole numbers up to 2**24."""

    def __init__(self, **formats: str) -> None:
        self.dtype = np.dtype([(name, "<" + code) for name, code in formats.items()])
        self.format = "<" + "".join(formats.values())
        self.packed = bytearray()

    def __len__(self) -> int:
        return len(self.packed) // self.dtype.itemsize

    def add(self, *values: float | None) -> None:
        self.packed += struct.pack(self.format, *[math.nan if v is None else v for v in values])

    def read(self) -> NDArray[np.void]:
        return np.frombuffer(self.packed, self.dtype)


class _Columns:
    """Every result of one variant under one protocol, superseded ones included."""

    def __init__(self) -> None:
        self.conditions: dict[tuple[tuple[str, Level], ...], int] = {}  # each one's number
        self.questions: dict[str, int] = {}  # the same for the names of questions
        self.other_answers: dict[int, OtherAnswer] = {}  # by row
        self.trials = _Rows(
            **dict.fromkeys(("quartet", "replicate", "source"), "i"),
            **dict.fromkeys(("condition", "outcome", "uptake", "unmetered"), "f"),
            **dict.fromkeys(("digest", "confidence", "margin"), "d"),
            **dict.fromkeys(("diagnosis", *RETAINED), "f"),
        )
        self.answers = _Rows(
            trial="i", question="i", condition="f", outcome="b", confidence="d", margin="d"
        )
        self.rounds = _Rows(
            trial="i",
            branch="b",
            round="i",
            outcome="b",
            confidence="d",
            margin="d",
            own_share="d",
            evidence_recalled="f",
        )
        self.usage = _Rows(
            trial="i", purpose="b", calls="i", input_tokens="d", output_tokens="d", cost="d"
        )

    def add(self, result: Result) -> None:
        trial, retention = len(self.trials), result.retention
        self.trials.add(
            *(result.quartet, result.replicate, SOURCES.index(result.source)),
            self._condition(result, result.expected),
            *(OUTCOMES.index(result.outcome), result.uptake, result.unmetered),
            int.from_bytes(blake2b(result.digest.encode(), digest_size=6).digest()),
            *(result.confidence, result.margin),
            DIAGNOSES.index(retention.diagnosis) if retention and retention.diagnosis else None,
            *[getattr(retention, name, None) for name in RETAINED],
        )
        if result.other_answer is not None:
            labels = result.model_dump(include={"id", "old_value", "new_value"})
            self.other_answers[trial] = OtherAnswer(text=result.other_answer, count=1, **labels)
        for answer in result.answers:
            self.answers.add(
                *(trial, self.questions.setdefault(answer.question, len(self.questions))),
                *(self._condition(result, answer.expected), OUTCOMES.index(answer.outcome)),
                *(answer.confidence, answer.margin),
            )
        for asked in result.rounds:
            self._add_round(trial, asked)
        for purpose, used in result.usage.items():
            spent = used.calls, used.input_tokens, used.output_tokens, used.cost
            self.usage.add(trial, PURPOSES.index(purpose), *spent)

    def _condition(self, result: Result, expected: Expected | None) -> int:
        levels = (*result.factors.items(), ("domain", result.domain), ("expected", expected))
        return self.conditions.setdefault(levels, len(self.conditions))

    def _add_round(self, trial: int, asked: Round) -> None:
        self.rounds.add(
            *(trial, BRANCHES.index(asked.branch), asked.round, OUTCOMES.index(asked.outcome)),
            *(asked.confidence, asked.margin, asked.own_share, asked.evidence_recalled),
        )


@dataclass(frozen=True)
class Answers:
    """One answer from every trial: to a question, or in one of the later rounds."""

    rows: NDArray[np.void]
    places: NDArray[np.intp]  # [quartet, replicate, source] -> row, or -1

    def column(self, name: str) -> Floats:
        """As [quartet, replicate, source]. NaN: there is no such result, or no usable value."""
        values: Floats = np.append(self.rows[name].astype(float), np.nan)[self.places]
        return np.where(np.isfinite(values), values, np.nan)

    def scores(self, name: str) -> Floats:
        """The same for completed trials only."""
        return np.where(self.completed, self.column(name), np.nan)

    def ended(self, outcome: Outcome) -> Mask:
        ended: Mask = self._outcomes == OUTCOMES.index(outcome)
        return ended

    @cached_property
    def present(self) -> Mask:
        return self.places >= 0

    @cached_property
    def completed(self) -> Mask:
        return self.present & ~self.ended("error")

    @cached_property
    def _outcomes(self) -> Floats:
        return self.column("outcome")


@dataclass(frozen=True)
class QuestionGrid(Answers):
    """The answers to one question, with the levels of each trial's factors."""

    variant: Variant
    factors: tuple[Factor, ...]
    log: _Columns

    def where(self, label: str, level: object) -> Mask:
        """The trials with this level of a factor, or of `source`, `domain` or `expected`."""
        if label == "source":
            return np.where([source == level for source in SOURCES], self.present, False)
        matches = [condition.get(label) == level for condition in self._conditions]
        found: Mask = np.array([*matches, False])[self._condition_numbers]
        return found

    def levels(self, label: str) -> dict[str, Mask]:
        """The trials at each level of a label that occurs, in a fixed order."""
        if label == "source":
            found: Iterable[Any] = SOURCES
        else:
            occurring = {condition.get(label) for condition in self._conditions} - {None}
            found = sorted(occurring, key=lambda level: (isinstance(level, str), level))
        return {str(level): mask for level in found if (mask := self.where(label, level)).any()}

    @cached_property
    def contrasted(self) -> Mask:
        """The trials that count when one source is set against another."""
        left_out = [self.where(f.name, level) for f in self.factors for level in f.not_contrasted]
        contrasted: Mask = self.present & ~np.any(left_out, axis=0)
        return contrasted

    @cached_property
    def _conditions(self) -> list[dict[str, Level]]:
        return [dict(condition) for condition in self.log.conditions]

    @cached_property
    def _condition_numbers(self) -> NDArray[np.intp]:
        return np.nan_to_num(self.column("condition"), nan=-1).astype(np.intp)


@dataclass(frozen=True)
class Grid(QuestionGrid):
    """The trials of one variant under one protocol. Its own answers are to the main question."""

    planned: int  # trials in each arm, including those beyond the grid, which have not begun

    def question(self, name: str) -> QuestionGrid:
        """The answers to another of the trials' questions."""
        rows = self.log.answers.read()
        rows = rows[rows["question"] == self.log.questions.get(name, -1)]
        return QuestionGrid(rows, self._places_of(rows), self.variant, self.factors, self.log)

    def round(self, branch: Branch, number: int) -> Answers:
        if number == 0:
            return self
        rows = self.log.rounds.read()
        rows = rows[(rows["branch"] == BRANCHES.index(branch)) & (rows["round"] == number)]
        return Answers(rows, self._places_of(rows))

    def usage(self) -> dict[Purpose, Usage]:
        rows = self.log.usage.read()
        current = np.isin(rows["trial"], self.places)
        return {
            purpose: _add_up(mine)
            for code, purpose in enumerate(PURPOSES)
            if len(mine := rows[current & (rows["purpose"] == code)])
        }

    def _places_of(self, rows: NDArray[np.void]) -> NDArray[np.intp]:
        row_of_trial = np.full(len(self.rows) + 1, -1)
        row_of_trial[rows["trial"]] = np.arange(len(rows))
        return np.where(self.completed, row_of_trial[self.places], -1)


def _add_up(rows: NDArray[np.void]) -> Usage:
    read, written, cost = (
        math.fsum(rows[name]) for name in ("input_tokens", "output_tokens", "cost")
    )
    return Usage(
        calls=int(rows["calls"].sum()),
        input_tokens=None if math.isnan(read) else int(read),
        output_tokens=None if math.isnan(written) else int(written),
        cost=None if math.isnan(cost) else round(cost, 12),
    )


@dataclass(frozen=True)
class ResultTable:
    """All that an analysis needs of a run's results, at about 200 bytes a trial."""

    experiment: Measured
    _logs: Mapping[tuple[str, ProtocolName], _Columns]

    @classmethod
    def of(cls, results: Iterable[Result], experiment: Measured) -> Self:
        """Read the results once, keeping none of them. The last one for a key wins."""
        logs: dict[tuple[str, ProtocolName], _Columns] = defaultdict(_Columns)
        for result in results:
            logs[result.variant, result.protocol].add(result)
        return cls(experiment, dict(logs))

    def extent(self, design: Design) -> tuple[int, int]:
        """The quartets and replicates that have begun. A vast design may have few results."""
        rows = [log.trials.read() for log in self._logs.values()]
        size, replicates = (
            1 + max((int(each[axis].max()) for each in rows), default=0)
            for axis in ("quartet", "replicate")
        )
        return min(size, design.size), min(replicates, design.replicates)

    def grid(
        self,
        design: Design,
        variant: Variant,
        protocol: ProtocolName,
        extent: tuple[int, int] | None = None,
    ) -> Grid:
        """Results that the design did not plan are left out."""
        size, replicates = extent or self.extent(design)
        log = self._logs.get((variant.name, protocol)) or _Columns()
        rows = log.trials.read()
        inside = (rows["quartet"] < size) & (rows["replicate"] < replicates)
        places = np.full((size, replicates, len(SOURCES)), -1)
        place = tuple(rows[axis][inside] for axis in ("quartet", "replicate", "source"))
        np.maximum.at(places, place, np.flatnonzero(inside))
        factors = self.experiment.declaration.factors
        return Grid(rows, places, variant, factors, log, design.size * design.replicates)
