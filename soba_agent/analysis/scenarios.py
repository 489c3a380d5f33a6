"""The figures and the verdict of each scenario, and of each of its arms.

A trial is right only if all of its answers are. A scenario has the verdict of its worst arm.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from soba_agent.analysis.figures import MAX_MISSING, Figures, Lines, TrivialRuleScore, Verdict
from soba_agent.analysis.intervals import RATE, Floats, Mask, mean, ratio
from soba_agent.analysis.power import binomial
from soba_agent.analysis.sequential import at_alpha, current_alpha
from soba_agent.analysis.significance import difference
from soba_agent.analysis.table import Grid, alpha_of
from soba_agent.records import (
    ACCURACY,
    ASKED,
    HABITS,
    NO_PICK,
    UNKNOWN,
    DeclaredScenario,
    Estimate,
    Metric,
    Record,
)

WORST_FIRST: tuple[Verdict, ...] = ("fail", "incomplete", "undecided", "pass", "not_run")
LEAST_TO_EXHAUST = 32  # draws. Until then, even repeats help to show up an agent that is erratic


class ArmCounts(Record):
    """Of trials. One that is not right counts under its first answer that was not."""

    right: int
    wrong: int  # it gave another value, or a reply that could not be read
    unknown: int  # it said that it did not know
    asked: int  # it asked the user
    no_pick: int  # a reply that was to pick a value did not, so the trial is not scored
    missing: int  # errors, and trials that never ran
    tool_unused: int  # of those that were not right: the agent did not call its tool
    own_words: int  # of those too: it gave a value that it had itself been the first to say


class FailingTrial(Record):
    id: str
    replicate: int = 0
    expected: str
    outcome: str
    diagnosis: str | None
    exchange: str


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=WORST_FIRST.index, default="not_run")


def can_grow_firm(scenario: Figures) -> bool:
    """Whether a larger run would give new trials to an arm that is still in doubt."""
    in_doubt = (arm for arm in scenario.arms.values() if arm.verdict != "not_run" and not arm.firm)
    return not scenario.firm and not all(arm.exhausted for arm in in_doubt)


def trial_scores(grid: Grid, source: str) -> Floats:
    """Of one arm, by draw and repeat. NaN: there is no such trial, or it was not scored."""
    own = grid.among(grid.where({"source": source}))
    scores = own.scores("correct")[..., grid.arm(source)]
    by_trial = scores.reshape(len(scores), -1, grid.subjects)
    is_scored = (~np.isnan(by_trial)).any(axis=2)
    return np.where(is_scored, ~(by_trial == 0).any(axis=2), np.nan)


def figures(metric: Metric, grid: Grid) -> dict[str, Figures]:
    chosen = [
        each for each in grid.experiment.scenarios if {*each.sources} & {*grid.variant.sources}
    ]
    tests = sum(bool(grid.planned.get(arm)) for s in chosen if s.is_sampled for arm in s.sources)
    found = {}
    for each in chosen:
        with at_alpha(alpha_of(own := grid.of_scenario(each))):
            found[each.name] = _scenario(own, each, tests)
    return found


METRIC = Metric(
    name="scenarios",
    estimator=figures,
    parts=(ACCURACY, Metric(name="arms", parts=(ACCURACY,)), Metric(name="differences")),
    family="scenarios",
)


def _scenario(grid: Grid, scenario: DeclaredScenario, tests: int) -> Figures:
    run = [arm for arm in scenario.arms if scenario.source(arm) in grid.variant.sources]
    scores = {arm: trial_scores(grid, scenario.source(arm)) for arm in run}
    arms = {arm: _arm(grid, scenario, arm, scores[arm], tests) for arm in run}
    verdict = worst(each.verdict for each in arms.values())
    return Figures(
        accuracy=mean(np.stack([*scores.values()], axis=1)),
        verdict=verdict,
        firm=verdict == "fail" or all(each.firm for each in arms.values()),
        not_run=grid.variant.not_run.get(scenario.name),
        arms=arms,
        differences={
            f"{a} - {b}": difference(scores[a] - scores[b]) for a, b in combinations(run, 2)
        },
    )


def _arm(grid: Grid, scenario: DeclaredScenario, arm: str, scores: Floats, tests: int) -> Figures:
    """Trials with the same text count as one draw, since a model may answer them all alike."""
    source = scenario.source(arm)
    own, slot = grid.among(grid.where({"source": source})), grid.arm(source)
    is_scored = ~np.isnan(scores)
    texts = own.column("digest")[:, :: grid.subjects, slot][is_scored]
    _, cluster = np.unique(texts.astype(str), return_inverse=True)
    sums, sizes = (np.bincount(cluster, w).astype(float) for w in (scores[is_scored], None))
    accuracy = ratio(sums, sizes, RATE, trials=int(is_scored.sum()))
    failing, planned = _first_of(own, own.scores("correct") == 0), grid.planned.get(source, 0)
    completed = int(own.completed[:, :: grid.subjects].sum())
    outcomes = Counter(row["outcome"] for row in failing)
    counts = ArmCounts(
        right=int(sums.sum()),
        wrong=len(failing) - outcomes[UNKNOWN] - outcomes[ASKED],
        unknown=outcomes[UNKNOWN],
        asked=outcomes[ASKED],
        no_pick=completed - accuracy.trials,
        missing=planned - completed,
        tool_unused=sum(bool(row["tool_unused"]) for row in failing),
        own_words=sum(bool(row["own_words"]) for row in failing),
    )
    verdict = _verdict(accuracy, counts, tests if scenario.is_sampled else None)
    is_clear = not scenario.is_sampled or ACCURACY.passes(accuracy.low or 0)
    drawn, most = completed // grid.plays, scenario.arm_draws.get(arm, scenario.draws)
    has_all = accuracy.quartets >= most or drawn >= scenario.draws
    diagnoses = Counter(row["diagnosis"] for row in failing if row["diagnosis"])
    return Figures(
        accuracy=accuracy,
        verdict=verdict,
        firm=verdict == "fail" or (verdict == "pass" and is_clear),
        exhausted=has_all and drawn >= LEAST_TO_EXHAUST,
        counts=counts,
        followed_up=int(own.where({"followed_up": True}).sum()),
        diagnosis=dict(diagnoses.most_common()),
        example=_shortest(failing or _first_of(own, own.where({"outcome": NO_PICK})), diagnoses),
    )


def _verdict(accuracy: Estimate, counts: ArmCounts, tests: int | None) -> Verdict:
    """`tests`: the arms that could fail by chance. None: this one is no sample."""
    if not (planned := accuracy.trials + counts.no_pick + counts.missing):
        return "not_run"
    if accuracy.value is not None and not ACCURACY.passes(accuracy.value):
        draws, line = accuracy.quartets, ACCURACY.line or 0
        right = math.ceil(accuracy.value * draws - 1e-9)
        if tests is None or binomial(draws, line, right).sum() <= current_alpha() / tests:
            return "fail"
    if counts.missing > MAX_MISSING * planned:
        return "incomplete"
    is_scored = accuracy.trials >= counts.no_pick and accuracy.value is not None
    return "pass" if is_scored and ACCURACY.passes(accuracy.value or 0) else "undecided"


def _first_of(own: Grid, answers: Mask) -> list[dict[str, Any]]:
    """Of each trial of one arm that has any."""
    labels = "id replicate outcome diagnosis exchange tool_unused own_words right_value"
    by_trial = np.where(answers, own.places, -1).max(axis=-1).reshape(-1, own.subjects)
    rows = (row[row >= 0][0] for row in by_trial if row.max() >= 0)
    return [{label: own.rows[label][row] for label in labels.split()} for row in rows]


def _shortest(failing: list[dict[str, Any]], diagnoses: Counter[str]) -> FailingTrial | None:
    """Of those with the commonest diagnosis, so that the exchange shows what is said of it."""
    commonest = max(diagnoses, key=diagnoses.__getitem__, default=None)
    typical = [row for row in failing if row["diagnosis"] == commonest]
    if not (row := min(typical, key=lambda row: (len(row["exchange"]), row["id"]), default=None)):
        return None
    return FailingTrial(
        **row, expected="a pick" if row["outcome"] == NO_PICK else row["right_value"]
    )


def lines(scenarios: Mapping[str, Figures]) -> Lines:
    """A run's verdict is as firm as those of the scenarios that decide it."""
    played = [each for each in scenarios.values() if each.verdict != "not_run"]
    if worst(each.verdict for each in played) == "fail":
        return Lines(accuracy="misses")
    return Lines(accuracy="clears" if all(each.firm for each in played) else "straddles")


def habit_scores(grid: Grid) -> dict[str, TrivialRuleScore]:
    """What each blanket habit would score on the trials that were scored."""
    grid, found = grid.among(grid.scored).balanced, {}
    for habit in HABITS if grid.present.any() else ():
        is_right = np.vectorize(lambda text, name=habit: name in (text or "").split(), [bool])
        with_habit = replace(grid, given={"correct": is_right(grid.column("habits"))})
        passed, played = [], 0
        for scenario in grid.experiment.scenarios:
            own = with_habit.of_scenario(scenario)
            arms = [
                s for arm in scenario.sources if not np.isnan(s := trial_scores(own, arm)).all()
            ]
            played += bool(arms)
            if arms and all(ACCURACY.passes(float(np.nanmean(each))) for each in arms):
                passed.append(scenario.name)
        found[habit] = TrivialRuleScore(
            accuracy=float(np.nanmean(with_habit.scores("correct"))),
            scenarios_passed=passed,
            passes=len(passed) == played,
            trials=int(grid.present.sum()),
        )
    return found
