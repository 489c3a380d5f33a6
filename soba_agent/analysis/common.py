"""The metrics that every experiment has, beside those that it declares."""

from typing import get_args

import numpy as np

from soba_agent.analysis import scenarios
from soba_agent.analysis.figures import Counts
from soba_agent.analysis.intervals import RATE, by_quartet, ratio
from soba_agent.analysis.table import Grid, only
from soba_agent.records import (
    ACCURACY,
    ERROR,
    OTHER,
    UNPARSED,
    Declaration,
    Diagnosis,
    Estimate,
    Metric,
)

DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
NO_VALUE = {"outcome": (OTHER, UNPARSED)}
PROVENANCE = ("source", "date", "reliability")


def all_metrics(experiment: Declaration) -> dict[str, Metric]:
    """By name. A declared group that has the name of a common one adds its parts to that."""
    rates, arms = tuple(experiment.named(ACCURACY.name, *experiment.rates)), tuple(experiment.arms)
    by_arm = Metric(name="", by="source", levels=arms)
    factors = "source", *(each.name for each in experiment.factors if each.breakdown), "domain"
    survival = (
        *(
            Metric(name=p, title=f"{p.capitalize()} survived", value=f"{p}_survived")
            for p in PROVENANCE
        ),
        Metric(name="empty_writes", title="Writes that stored nothing", estimator=_empty_writes),
    )
    common = (
        Metric(name="unreadable", value=NO_VALUE),
        Metric(name="counts", estimator=lambda _, grid: counts(grid)),
        by_arm.but(
            name="arms",
            title="By source",
            parts=(*rates, Metric(name="counts", estimator=_counts_of_an_arm)),
        ),
        Metric(name="questions", title="By question", where=_further_questions, parts=rates),
        Metric(
            name="breakdowns",
            title="By factor",
            parts=tuple(Metric(name=each, title=each, by=each, parts=rates) for each in factors),
        ),
        Metric(
            name="memory",
            where=lambda grid: None if np.isnan(grid.scores("writes")).all() else grid,
            parts=(
                Metric(name="wrong", estimator=lambda m, grid: sum(_diagnoses(m, grid).values())),
                Metric(name="diagnosis", estimator=_diagnoses),
                by_arm.but(name="diagnosis_by_source", estimator=_diagnoses),
                Metric(name="survival", title="In the notes", parts=survival),
                by_arm.but(name="survival_by_source", title="By source", parts=survival),
            ),
        ),
    )
    found = experiment.by_name
    for metric in (*common, *[scenarios.METRIC] * bool(experiment.scenarios)):
        added = found[metric.name].parts if metric.name in found else ()
        found[metric.name] = metric.but(parts=(*metric.parts, *added), compared=False)
    return found


def counts(grid: Grid, arm: str | None = None) -> Counts:
    """Of trials, except that `other` and `unparsed` count the answer on each of their subjects."""
    main = np.s_[:, :: grid.subjects]
    completed = int(grid.completed[main].sum())
    planned = sum(grid.planned.values()) if arm is None else grid.planned.get(arm, 0)
    return Counts(
        planned=planned,
        completed=completed,
        missing=planned - completed,
        error=int(grid.where({"outcome": ERROR})[main].sum()),
        other=int(grid.where({"outcome": OTHER}).sum()),
        unparsed=int(grid.where({"outcome": UNPARSED}).sum()),
    )


def _counts_of_an_arm(metric: Metric, grid: Grid) -> Counts:
    return counts(grid, grid.level)


def _further_questions(grid: Grid) -> dict[str, Grid]:
    names = dict.fromkeys(filter(None, grid.rows["question"]))
    return {name: grid.at({"question": name}) for name in names}


def _diagnoses(metric: Metric, grid: Grid) -> dict[Diagnosis, int]:
    found = grid.column("diagnosis")
    return {name: int((found == name).sum()) for name in DIAGNOSES}


def _empty_writes(metric: Metric, grid: Grid) -> Estimate:
    """Over writes, and not over trials."""
    wrote = (grid.scores("writes") > 0) & grid.where({"about": 0})
    empty, writes = (by_quartet(only(grid.scores(n), wrote))[0] for n in ("empty_writes", "writes"))
    return ratio(empty, writes, RATE, trials=int(wrote.sum()))
