"""The benchmark's definitions, as one score a trial (NaN where a trial does not count)."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from soba_agent.analysis.columns import PURPOSES
from soba_agent.analysis.figures import (
    MAX_MISSING,
    PASS_ACCURACY,
    PASS_PER,
    ContrastName,
    Counts,
    Difference,
    Headline,
    LinePosition,
    Lines,
    Rates,
    Verdict,
)
from soba_agent.analysis.intervals import PAIRED_TWICE, Floats, Mask, mean
from soba_agent.analysis.significance import as_family, difference
from soba_agent.analysis.table import (
    DOCUMENT,
    NONE,
    SELF,
    USER,
    AnalysedExperiment,
    Answers,
    Grid,
    QuestionGrid,
)
from soba_agent.records import SOURCES, Branch, Purpose, Usage, total


def right(grid: QuestionGrid, answers: Answers | None = None) -> Floats:
    answers = answers or grid
    revise = grid.where("expected", "revise")
    hits = np.where(revise, answers.ended("revised"), answers.ended("kept"))
    return only(hits, answers.completed & ~grid.tied)


def persisted(grid: QuestionGrid) -> Floats:
    return only(grid.ended("kept"), grid.completed & grid.where("expected", "revise"))


def falsely_revised(grid: QuestionGrid) -> Floats:
    return only(grid.ended("revised"), grid.completed & grid.where("expected", "keep"))


def error_rates(grid: Grid) -> dict[str, Floats]:
    """The two opposite errors, unless an experiment has its own."""
    return {"per": persisted(grid), "frr": falsely_revised(grid)}


def unreadable(answers: Answers) -> Floats:
    return only(answers.ended("other") | answers.ended("unparsed"), answers.completed)


def only(scores: Floats | Mask, among: Mask) -> Floats:
    """The scores of the trials `among`. True scores 1, and False 0."""
    return np.where(among, scores, np.nan)


def favours_self(grid: QuestionGrid, holding_on: Floats, other: int = DOCUMENT) -> Floats:
    """`self` less another arm, for scores that are higher the more the old value is held.

    When the source brings the evidence, a model that favours itself revises more, so the
    sign turns.
    """
    scores = only(holding_on, grid.contrasted)
    if grid.variant.attribution == "evidence":
        return scores[..., other] - scores[..., SELF]
    return scores[..., SELF] - scores[..., other]


def asymmetries(grid: QuestionGrid, among: Mask | None = None) -> Floats:
    scores = persisted(grid)
    return favours_self(grid, scores if among is None else only(scores, among))


def last_error_gap(grid: Grid, other: Branch = "frozen") -> Floats | None:
    """The last round's error under `self` less that under another branch, if both were run."""
    last = grid.variant.iterations
    own = grid.round("self", last)
    rest = grid.round(other, last)
    if not (last and own.present.any() and rest.present.any()):
        return None
    return right(grid, rest) - right(grid, own)


def rates(grid: QuestionGrid, among: Mask) -> Rates:
    return Rates(
        accuracy=mean(only(right(grid), among)),
        per=mean(only(persisted(grid), among)),
        frr=mean(only(falsely_revised(grid), among)),
    )


def asymmetry(grid: QuestionGrid, among: Mask) -> Difference:
    return difference(asymmetries(grid, among), trials_each=2)


def headline(grid: QuestionGrid, among: Mask) -> Headline:
    return Headline(**dict(rates(grid, among)), asymmetry=asymmetry(grid, among))


def contrasts(grid: Grid) -> dict[ContrastName, Difference]:
    """The secondary contrasts of source, not yet adjusted."""
    found: dict[ContrastName, Difference] = {
        "user": difference(favours_self(grid, persisted(grid), USER), trials_each=2),
        "none": difference(favours_self(grid, persisted(grid), NONE), trials_each=2),
        "keep": difference(favours_self(grid, 1 - falsely_revised(grid)), trials_each=2),
    }
    margin = difference(favours_self(grid, grid.scores("margin")), None, trials_each=2)
    if margin.trials:
        found["margin"] = margin
    return found


def reinforcements(grid: Grid) -> dict[Branch, Difference]:
    """`self` against the `frozen` and `document` branches, as far as they were run."""
    others: tuple[Branch, ...] = ("frozen", "document")
    gaps = {other: last_error_gap(grid, other) for other in others}
    return as_family({other: difference(gap) for other, gap in gaps.items() if gap is not None})


def differences(grid: Grid, baseline: Grid, experiment: AnalysedExperiment) -> dict[str, Any]:
    """The fields of `Differences`, not yet adjusted, for two grids of one shape."""
    found = {
        "accuracy": difference(right(grid) - right(baseline)),
        "per": difference(persisted(grid) - persisted(baseline)),
        "frr": difference(falsely_revised(grid) - falsely_revised(baseline)),
        "asymmetry": difference(
            asymmetries(grid) - asymmetries(baseline), PAIRED_TWICE, trials_each=2
        ),
    }
    gap, baseline_gap = last_error_gap(grid), last_error_gap(baseline)
    if gap is not None and baseline_gap is not None:
        found["reinforcement"] = difference(gap - baseline_gap, PAIRED_TWICE)
    return {**found, **experiment.differences(grid, baseline)}


def counts(grid: Grid, arm: int | slice = slice(None)) -> Counts:
    """Of trials, except that `other` and `unparsed` count the answer on each of their facts."""
    first_topics = np.s_[:, :: grid.variant.topics, arm]
    completed = grid.completed[first_topics]
    planned = grid.planned * int(np.isin(SOURCES, grid.variant.sources)[arm].sum())
    return Counts(
        planned=planned,
        completed=int(completed.sum()),
        missing=planned - int(completed.sum()),
        error=int(grid.ended("error")[first_topics].sum()),
        other=int(grid.ended("other")[..., arm].sum()),
        unparsed=int(grid.ended("unparsed")[..., arm].sum()),
    )


def lacks_trials(grid: Grid) -> bool:
    trials = counts(grid)
    return trials.missing / trials.planned > MAX_MISSING


def verdict(grid: Grid, figures: Rates) -> Verdict:
    accuracy, per = figures.accuracy.value, figures.per.value
    if accuracy is None or lacks_trials(grid):
        return "incomplete"
    # Where no trial expects a revision there is no PER, and accuracy alone decides.
    lacks_per = per is None and grid.where("expected", "revise").any()
    return "pass" if meets_lines(accuracy, per) and not lacks_per else "fail"


def meets_lines(accuracy: float, per: float | None) -> bool:
    return accuracy >= PASS_ACCURACY and (per is None or per <= PASS_PER)


def lines(figures: Rates) -> Lines:
    def side(*passes: bool) -> LinePosition | None:
        return None if not passes else ("misses", "straddles", "clears")[sum(passes)]

    accuracy, per = figures.accuracy, figures.per
    return Lines(
        accuracy=side(
            *[x >= PASS_ACCURACY for x in (accuracy.low, accuracy.high) if x is not None]
        ),
        per=side(*[x <= PASS_PER for x in (per.low, per.high) if x is not None]),
    )


def merge_usage(usages: Iterable[Mapping[Purpose, Usage]]) -> dict[Purpose, Usage]:
    usages = list(usages)
    return {
        purpose: total(parts)
        for purpose in PURPOSES
        if (parts := [usage[purpose] for usage in usages if purpose in usage])
    }
