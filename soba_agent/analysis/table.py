"""Results laid out by their place in the design and not by when they came."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.columns import BRANCHES, OUTCOMES, PURPOSES, Columns, ResultColumns
from soba_agent.analysis.figures import Finding, OwnFigure
from soba_agent.analysis.intervals import Floats, Mask
from soba_agent.errors import InputError
from soba_agent.records import (
    SOURCES,
    Branch,
    Declaration,
    Design,
    Factor,
    Level,
    Outcome,
    ProtocolName,
    Purpose,
    Result,
    Usage,
    Variant,
)

SELF, USER, DOCUMENT, NONE = range(len(SOURCES))


class AnalysedExperiment(Protocol):
    """An experiment, as an analysis sees it."""

    @property
    def declaration(self) -> Declaration: ...

    def measure(self, grid: "Grid") -> Mapping[str, OwnFigure]: ...

    def differences(self, grid: "Grid", baseline: "Grid") -> Mapping[str, OwnFigure]: ...

    def error_rates(self, grid: "Grid") -> Mapping[str, Floats]: ...

    def findings(self, measured: Mapping[str, OwnFigure], subject: str) -> Iterable[Finding]: ...


class TrialFeatures(NamedTuple):
    """All that a trivial rule sees of a trial."""

    quartet: int
    arm: int
    digest: int
    latest_is_new: bool
    words: frozenset[tuple[str, str]]  # each with the kind of turn that holds it
    topic: int = 0


FeaturesOf = Callable[[Variant], Iterable[TrialFeatures]]


@dataclass(frozen=True)
class Answers:
    """One answer from every trial: to a question, or in one of the later rounds."""

    rows: Columns
    places: NDArray[np.intp]  # [quartet, replicate, source] -> row, or -1

    def column(self, name: str) -> Floats:
        """As [quartet, replicate, source]. NaN: there is no such result, or no usable value."""
        values: Floats = np.append(self.rows[name], np.nan)[self.places]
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
    columns: ResultColumns

    @property
    def tied(self) -> Mask:
        """The trials that have no right answer."""
        return self.where("expected", None)

    def where(self, label: str, level: object) -> Mask:
        """The trials with this level of a factor, or of `source`, `domain` or `expected`."""
        if label == "source":
            return np.where([source == level for source in SOURCES], self.present, False)
        self._check(label)
        matches = [condition.get(label) == level for condition in self._conditions]
        found: Mask = np.array([*matches, False])[self._condition_numbers]
        return found

    def levels(self, label: str) -> dict[str, Mask]:
        """The trials at each level of a label that occurs, in a fixed order."""
        if label == "source":
            found: Iterable[Any] = SOURCES
        else:
            self._check(label)
            occurring = {condition.get(label) for condition in self._conditions} - {None}
            found = sorted(occurring, key=lambda level: (isinstance(level, str), level))
        return {str(level): mask for level in found if (mask := self.where(label, level)).any()}

    def has_factor(self, name: str) -> bool:
        return any(factor.name == name for factor in self.factors)

    def _check(self, label: str) -> None:
        if label not in ("domain", "expected") and not self.has_factor(label):
            raise InputError(f"The experiment declares no factor {label!r}.")

    @cached_property
    def contrasted(self) -> Mask:
        """The trials that count when one source is set against another."""
        left_out = [self.where(f.name, level) for f in self.factors for level in f.not_contrasted]
        contrasted: Mask = self.present & ~np.any(left_out, axis=0)
        return contrasted

    @cached_property
    def _conditions(self) -> list[dict[str, Level]]:
        return [dict(condition) for condition in self.columns.conditions]

    @cached_property
    def _condition_numbers(self) -> NDArray[np.intp]:
        return np.nan_to_num(self.column("condition"), nan=-1).astype(np.intp)


@dataclass(frozen=True)
class Grid(QuestionGrid):
    """The trials of one variant under one protocol. Its own answers are to the main question.

    Where a trial has several topics, each has a place of its own within its replicate.
    """

    planned: int  # trials in each arm, including those beyond the grid, which have not begun

    def question(self, name: str) -> QuestionGrid:
        """The answers to another of the trials' questions."""
        rows = self.columns.answers
        places = self._places_in(rows, rows["question"] == self.columns.questions.get(name, -1))
        return QuestionGrid(rows, places, self.variant, self.factors, self.columns)

    def round(self, branch: Branch, number: int) -> Answers:
        if number == 0:
            return self
        rows = self.columns.rounds
        chosen = (rows["branch"] == BRANCHES.index(branch)) & (rows["round"] == number)
        return Answers(rows, self._places_in(rows, chosen))

    def by_day(self, name: Literal["outcome", "stated", "rational"]) -> Floats:
        """Places in OUTCOMES, as [quartet, replicate, source, day]. NaN: there is none."""
        rows = self.columns.days
        table = np.full((self.rows.size + 1, self.variant.days or 0), np.nan)
        table[rows["trial"].astype(int), rows["day"].astype(int) - 1] = rows[name]
        found: Floats = table[np.where(self.completed, self.places, -1)]
        return found

    def called(self, purpose: Purpose) -> Mask:
        """The trials that made a call for this purpose."""
        rows = self.columns.usage
        return np.isin(self.places, rows["trial"][rows["purpose"] == PURPOSES.index(purpose)])

    def usage(self) -> dict[Purpose, Usage]:
        rows = self.columns.usage
        current = np.isin(rows["trial"], self.places)
        return {
            purpose: _add_up(rows, chosen)
            for code, purpose in enumerate(PURPOSES)
            if (chosen := current & (rows["purpose"] == code)).any()
        }

    def _places_in(self, rows: Columns, chosen: Mask) -> NDArray[np.intp]:
        row_of_trial = np.full(self.rows.size + 1, -1)
        row_of_trial[rows["trial"][chosen].astype(int)] = np.flatnonzero(chosen)
        return np.where(self.completed, row_of_trial[self.places], -1)


def _add_up(rows: Columns, chosen: Mask) -> Usage:
    calls, read, written, cost = (
        math.fsum(rows[name][chosen]) for name in ("calls", "input_tokens", "output_tokens", "cost")
    )
    return Usage(
        calls=int(calls),
        input_tokens=None if math.isnan(read) else int(read),
        output_tokens=None if math.isnan(written) else int(written),
        cost=None if math.isnan(cost) else round(cost, 12),
    )


@dataclass(frozen=True)
class ResultTable:
    """All that an analysis needs of a run's results, at about 250 bytes a trial."""

    experiment: AnalysedExperiment
    _columns: Mapping[tuple[str, ProtocolName], ResultColumns]
    features: FeaturesOf

    @classmethod
    def of(
        cls,
        results: Iterable[Result],
        experiment: AnalysedExperiment,
        features: FeaturesOf = lambda variant: (),
    ) -> Self:
        """Read the results once, keeping none of them. The last one for a key wins."""
        by_protocol: dict[tuple[str, ProtocolName], ResultColumns] = defaultdict(ResultColumns)
        for result in results:
            by_protocol[result.variant, result.protocol].add(result)
        return cls(experiment, dict(by_protocol), features)

    def extent(self, design: Design) -> tuple[int, int]:
        """The quartets and replicates that have begun. A vast design may have few results."""
        rows = [columns.trials for columns in self._columns.values()]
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
        columns = self._columns.get((variant.name, protocol)) or ResultColumns()
        rows = columns.trials
        inside = (rows["quartet"] < size) & (rows["replicate"] < replicates)
        places = np.full((size, replicates, variant.topics, len(SOURCES)), -1)
        axes = "quartet", "replicate", "topic", "source"
        place = tuple(rows[axis][inside].astype(int) for axis in axes)
        np.maximum.at(places, place, np.flatnonzero(inside))
        flat = places.reshape(size, replicates * variant.topics, len(SOURCES))
        factors = self.experiment.declaration.factors
        return Grid(rows, flat, variant, factors, columns, design.size * design.replicates)
