"""Answers laid out by their place in the design and not by when they came."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, get_args

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.columns import Column, Columns, has_level
from soba_agent.analysis.intervals import Floats, Mask
from soba_agent.analysis.sequential import ALPHA, alpha_at
from soba_agent.records import (
    ERROR,
    SWAPPED,
    Candidate,
    Declaration,
    DeclaredScenario,
    Design,
    Filter,
    ProtocolName,
    Purpose,
    Result,
    Usage,
    Variant,
)

Places = NDArray[np.intp]  # [cluster, replicate and subject, arm] -> row, or -1


class TrialFeatures(NamedTuple):
    """All that a trivial rule sees of one final question."""

    quartet: int
    arm: str
    about: int
    digest: str
    candidates: Sequence[Candidate]
    choices: Mapping[str, int]  # by rule: the place of the candidate that it gives
    words: frozenset[tuple[str, str]]  # each with the kind of step that holds it


class Extent(NamedTuple):
    quartets: int
    replicates: int
    subjects: int


def only(scores: Floats | Mask, among: Mask) -> Floats:
    """The scores of the answers `among`. True scores 1, and False 0."""
    return np.where(among, scores, np.nan)


@dataclass(frozen=True)
class Grid:
    """One answer on each subject of each trial, of one variant under one protocol.

    These are the final answers, unless `at` has chosen those to another question. A cluster, the
    unit that was sampled, is a quartet, or one distinct draw of one scenario.
    """

    experiment: Declaration
    variant: Variant
    rows: Columns
    draws: Mapping[str, int]  # by arm, including those beyond the grid, which have not begun
    plays: int  # of each draw
    horizon: int | None  # as the run's Design has it
    subjects: int  # in each trial
    finals: Places
    places: Places
    asking: Filter = field(default_factory=dict)  # what `at` was given
    level: str | None = None  # the last one that `by` chose
    given: Mapping[str, Column] = field(default_factory=dict)  # in place of the stored columns

    def column(self, label: str) -> Column:
        """None: there is no such answer, or it lacks the label."""
        if label in self.given:
            return self.given[label]
        return self.rows[label][self.finals if label in self.rows.trial_labels else self.places]

    def scores(self, label: str) -> Floats:
        """A numeric label of the completed answers. NaN: there is no usable value."""
        values = self.column(label).astype(float)
        return only(values, self.completed & np.isfinite(values))

    def where(self, wanted: Filter) -> Mask:
        passes = (has_level(self.column(label), level) for label, level in wanted.items())
        found: Mask = np.all([self.present, *passes], axis=0)
        return found

    def share(self, wanted: Filter) -> Floats:
        """Whether each answer passes a filter. One that has no right answer does not count."""
        return only(self.where(wanted), self.scored)

    def among(self, chosen: Mask) -> Self:
        finals, places = (np.where(chosen, each, -1) for each in (self.finals, self.places))
        return replace(self, finals=finals, places=places)

    def at(self, asking: Filter) -> Self:
        """The answers to the question that has these labels. With none, the final ones."""
        if not asking:
            return replace(self, places=self.finals, asking={})
        rows, by_final = self.rows.matching(asking), np.full(self.rows.size + 1, -1)
        by_final[self.rows["of"][rows].astype(int)] = rows
        return replace(self, places=by_final[self.finals], asking=asking)

    def by(self, label: str, levels: Sequence[object] = ()) -> dict[str, Self]:
        """A grid for each level. By default for those that occur, in a fixed order."""
        column = self.column(label)
        if not levels:
            found = {*column[self.present].tolist()} - {None}
            levels = sorted(found, key=lambda level: (isinstance(level, str), level))
            if label == "source":
                levels = [arm for arm in self.experiment.arms if arm in found]
        return {str(at): replace(self.among(column == at), level=str(at)) for at in levels}

    def by_period(self, label: str) -> Column:
        """Of the completed trials, with a last axis for the periods."""
        rows = np.flatnonzero(self.rows["period"].astype(bool))
        final, period = (self.rows[key][rows].astype(int) for key in ("of", "period"))
        table = np.full((self.rows.size + 1, period.max(initial=self.variant.periods)), None)
        table[final, period - 1] = self.rows[label][rows]
        found: Column = table[np.where(self.completed, self.finals, -1)]
        return found

    def arm(self, name: str) -> int:
        """Its place on the last axis."""
        return _arm_places(self.experiment)[name][1]

    def of_scenario(self, scenario: DeclaredScenario) -> Self:
        """Only its clusters."""
        every = self.experiment.scenarios
        own = np.s_[every.index(scenario) :: len(every)]
        given = {label: column[own] for label, column in self.given.items()}
        return replace(self, finals=self.finals[own], places=self.places[own], given=given)

    @property
    def planned(self) -> dict[str, int]:
        """Trials, by arm."""
        return {arm: draws * self.plays for arm, draws in self.draws.items()}

    @cached_property
    def size(self) -> int:
        """The draws that all of its sampled arms have."""
        fixed = self.variant.most_draws
        arms = {*self.column("source")[self.present]} if self.experiment.scenarios else self.draws
        return min((self.draws[arm] for arm in arms if arm not in fixed), default=0)

    @property
    def balanced(self) -> Self:
        """If its scenarios stopped at different sizes, only the draws that all of them have.

        Those that fail stop first, so a mean over all the trials would flatter.
        """
        if len({*self.draws.values()}) < 2 or not self.size:
            return self
        is_fixed = self.where({"source": tuple(self.variant.most_draws) or None})
        return self.among(is_fixed | (self.column("quartet").astype(float) < self.size))

    @cached_property
    def present(self) -> Mask:
        return self.places >= 0

    @cached_property
    def completed(self) -> Mask:
        return self.present & ~self.where({"outcome": (ERROR, None)})

    @cached_property
    def scored(self) -> Mask:
        """The completed answers that have a right answer."""
        return self.completed & ~self.where({"expected": None})

    @cached_property
    def contrasted(self) -> Mask:
        """The answers that count when one arm is set against another."""
        factors = (each for each in self.experiment.factors if each.not_contrasted)
        left_out = [self.where({each.name: each.not_contrasted}) for each in factors]
        contrasted: Mask = self.present & ~np.any(left_out, axis=0)
        return contrasted

    def count(self, label: str) -> int:
        """The sum of a label over the main answers, which hold those of the whole trial."""
        return int(np.nansum(self.scores(label)[:, :: self.subjects]))

    def usage(self) -> dict[Purpose, Usage]:
        found = {}
        for purpose in get_args(Purpose):
            cells = [self.column(f"{purpose} {key}").flat for key in Usage.model_fields]
            if (used := [[v for v in each if v is not None] for each in cells])[0]:
                calls, read, written, cost = map(math.fsum, used)
                found[purpose] = Usage(
                    calls=int(calls),
                    input_tokens=None if math.isnan(read) else int(read),
                    output_tokens=None if math.isnan(written) else int(written),
                    cost=None if math.isnan(cost) else round(cost, 12),
                )
        return found


def alpha_of(*grids: Grid) -> float:
    """The level of the look at the draws that they share."""
    if not (horizons := [grid.horizon for grid in grids if grid.horizon]):
        return ALPHA
    return min(alpha_at(min(grid.size for grid in grids), each) for each in horizons)


@dataclass(frozen=True)
class ResultTable:
    """All that an analysis needs of a run's results."""

    experiment: Declaration
    _columns: Mapping[tuple[str, ProtocolName], Columns]
    features: Callable[[Variant], Iterable[TrialFeatures]]

    @classmethod
    def of(
        cls,
        results: Iterable[Result],
        experiment: Declaration,
        features: Callable[[Variant], Iterable[TrialFeatures]] = lambda variant: (),
    ) -> Self:
        """Read the results once, keeping none of them. The last one for a key wins."""
        by_protocol: dict[tuple[str, ProtocolName], Columns] = defaultdict(Columns)
        for result in results:
            by_protocol[result.variant, result.protocol].add(result)
        return cls(experiment, dict(by_protocol), features)

    def extent(self, design: Design) -> Extent:
        """What has begun. A vast design may have few results."""
        finals = [(rows, rows.matching({"final": True})) for rows in self._columns.values()]
        size, replicates, subjects = (
            1 + max((rows[axis][chosen].max() for rows, chosen in finals), default=0)
            for axis in ("quartet", "replicate", "about")
        )
        return Extent(min(size, design.size), min(replicates, design.replicates), subjects)

    def grid(
        self, design: Design, variant: Variant, protocol: ProtocolName, extent: Extent | None = None
    ) -> Grid:
        """Results that the design did not plan are left out."""
        extent, arms = extent or self.extent(design), _arm_places(self.experiment)
        rows = self._columns.get((variant.name, protocol)) or Columns()
        sizes = {arm: variant.draws(arm, design.size) for arm in variant.sources}
        finals = rows.matching({"final": True, "source": tuple(arms.keys() & sizes) or None})
        place = np.array([rows[axis][finals] for axis in ("quartet", "replicate", "about")], int)
        inside = (extent > place.T).all(axis=1)
        inside &= place[0] < np.array([sizes[arm] for arm in rows["source"][finals]], int)
        (quartet, replicate, about), finals = place[:, inside], finals[inside]
        scenario, arm = (
            np.array([arms[name] for name in rows["source"][finals]], int).reshape(-1, 2).T
        )
        # A draw that repeats an earlier one is a further replicate of that.
        every = self.experiment.scenarios
        draws = np.minimum([each.draws for each in every] or [extent.quartets], extent.quartets)
        lap, draw = np.divmod(quartet, draws[scenario])
        repeated = (e for e in every if e.is_sampled or e.sources[0] not in variant.most_draws)
        laps = max((-(-extent.quartets // each.draws) for each in repeated), default=1)
        if variant.swaps:  # and so is a fact's play with its values swapped
            lap, laps = rows[SWAPPED][finals].astype(int), 2
        width = 1 + max(slot for _, slot in arms.values())
        places = np.full((draws.max(), len(draws), laps, *extent[1:], width), -1)
        np.maximum.at(places, (draw, scenario, lap, replicate, about, arm), finals)
        flat = places.reshape(draws.max() * len(draws), -1, width)
        plays = design.replicates * (1 + variant.swaps)
        return Grid(
            self.experiment,
            variant,
            rows,
            sizes,
            plays,
            design.horizon,
            extent.subjects,
            flat,
            flat,
        )


def _arm_places(experiment: Declaration) -> dict[str, tuple[int, int]]:
    """Each arm's scenario, and its place among the arms of that."""
    groups = [each.sources for each in experiment.scenarios] or [tuple(experiment.arms)]
    return {arm: (n, place) for n, arms in enumerate(groups) for place, arm in enumerate(arms)}
