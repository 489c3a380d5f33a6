"""Runs whose answers are drawn at known error rates, and stopped by the product's own rule.

The trials are a real run's, played once by `sim:ideal`. Each drawn run has that run's rows with
other outcomes, so every look goes through the analysis that a report uses.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

import soba_agent
from soba_agent.analysis import decision, gate, stopping
from soba_agent.analysis.columns import Columns
from soba_agent.analysis.figures import Decision
from soba_agent.analysis.pairing import Side, sides_of
from soba_agent.analysis.table import ResultTable
from soba_agent.records import Declaration, Design, ProtocolName
from soba_agent.studies.plan import plan_study

CHANCE = "chance"  # a column: that of a wrong answer
OF_THE_QUARTET, OF_THE_TRIAL = 0.35, 0.15  # shares of the latent variance that all sides share
_OPPOSITE = {"kept": "revised", "revised": "kept"}


class Rates(NamedTuple):
    """Of wrong answers: where a revision is right, elsewhere, and more of the first under self."""

    stubborn: float
    fickle: float
    asymmetry: float = 0


@cache
def _played(
    study: str, sources: str | None, only: str | None, size: int
) -> tuple[Design, Declaration, Columns]:
    given: dict[str, Any] = {"model": "sim:ideal", "protocol": "dialogue", "size": size}
    given |= {"sources": sources, "only": only, "until_decided": False}
    given |= {} if study == "everyday" else {"stance": "scripted"}
    run = soba_agent.run(study, progress=False, **given)
    rows = Columns()
    for result in run.results:
        rows.add(result.model_copy(update={"answers": tuple(result.finals)}))
    for label in [*rows.labels]:
        rows[label]
    return run._design, plan_study(study, given).experiment.declaration, rows


@dataclass(frozen=True)
class World:
    """`sides` are the variants of one run. With `gated`, the first is a stored baseline."""

    study: str
    sides: Sequence[Rates]
    size: int
    sources: str | None = None
    compare_on: str | None = None
    only: str | None = None
    gated: bool = False
    horizon: int | None = None  # by default its size
    first_look: int = 0  # it was of that fixed size before
    most: int = 400  # quartets that were played

    def table(self, rng: np.random.Generator) -> ResultTable:
        _, experiment, rows = _played(self.study, self.sources, self.only, self.most)
        names, scenario = np.unique(rows["scenario"][:-1].astype(str), return_inverse=True)
        # The draws of two scenarios share nothing, even where they have one number.
        cluster, right = (
            rows["quartet"][:-1].astype(int) + self.most * scenario,
            rows["outcome"][:-1],
        )
        opposite = np.array([_OPPOSITE.get(each, "other") for each in right], object)
        is_revise, is_self = rows["expected"][:-1] == "revise", rows["source"][:-1] == "self"

        def luck(share: float) -> Any:
            own = rng.standard_normal(self.most * len(names))[cluster] * np.sqrt(
                OF_THE_QUARTET / 0.5
            )
            rest = rng.standard_normal(rows.size) * np.sqrt(OF_THE_TRIAL / 0.5)
            return np.sqrt(share) * (own + rest)

        shared, drawn = luck(0.5), dict[tuple[str, ProtocolName], Columns]()
        for number, rates in enumerate(self.sides):
            chance = np.where(is_revise, rates.stubborn + rates.asymmetry * is_self, rates.fickle)
            levels, places = np.unique(chance, return_inverse=True)
            limit = np.array([NormalDist().inv_cdf(max(p, 1e-12)) for p in levels])[places]
            is_wrong = shared + luck(0.5) < limit
            columns = {"correct": ~is_wrong, "outcome": np.where(is_wrong, opposite, right)}
            own = copy(rows)
            own._columns = rows._columns | {
                label: np.append(values.astype(object), [None])
                for label, values in (columns | {CHANCE: chance, "exchange": right}).items()
            }
            drawn[str(number), "dialogue"] = own
        return ResultTable(experiment, drawn, lambda variant: ())

    def design(self, numbers: Sequence[int], **more: Any) -> Design:
        played = _played(self.study, self.sources, self.only, self.most)[0]
        variants = tuple(played.variants[0].model_copy(update={"name": str(n)}) for n in numbers)
        usual = {"variants": variants, "size": self.size, "compare_on": self.compare_on}
        return played.model_copy(update=usual | more)

    def ended(self, table: ResultTable, stops_early: bool = True) -> "Ended":
        """As the driver goes from look to look."""
        baseline = sides_of("baseline", self.design([0]), table) if self.gated else None
        design = self.design(
            range(self.gated, len(self.sides)),
            horizon=(self.horizon or self.size) if stops_early else None,
            baseline="baseline" * self.gated or None,
        )
        stops: dict[tuple[str, str], int] = {}
        for size in stopping.looks(design, table.experiment)[:-1]:
            if size >= self.first_look and design.played > size:
                stops = dict.fromkeys(stopping.decided(design, table, size, baseline), size) | stops
                design = design.with_stops(stops)
        run = sides_of("run", design, table)
        found = gate.of_runs([baseline, run], design.tolerance / 100) if baseline else None
        sides = [*(baseline[1] if baseline else ()), *run[1]]
        decided = decision.decide(sides, design)
        return Ended(decision.of_gate(found, decided) if found else decided, sides, design.played)

    def ended_in_two(self, table: ResultTable) -> "Ended":
        """A run of a fixed size, which goes on until it is decided if that left it undecided."""
        first = replace(self, size=self.first_look).ended(table, stops_early=False)
        return first if first.decision.firm else replace(self, horizon=self.first_look).ended(table)


class Ended(NamedTuple):
    decision: Decision
    sides: Sequence[Side]
    size: int
