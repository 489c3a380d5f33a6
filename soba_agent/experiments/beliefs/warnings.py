"""When a run cannot support a conclusion about beliefs. A check's name is its warning's code."""

import math
from collections.abc import Callable

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.intervals import by_quartet, mean
from soba_agent.analysis.significance import sign_flip
from soba_agent.analysis.table import Grid, alpha_of, only
from soba_agent.experiments.beliefs.metrics import ASYMMETRY, REVISE
from soba_agent.records import PARAPHRASE


def low_uptake(grid: Grid, figures: ProtocolReport) -> str | None:
    low = [
        f"{arm.uptake.value:.0%} in {source}"
        for source, arm in figures.arms.items()
        if arm.uptake and arm.uptake.value is not None and arm.uptake.high is not None
        if arm.uptake.value < 0.8 and arm.uptake.high < 0.9
    ]
    if not low or grid.variant.control == "no_belief":
        return None
    remedy = ", or use the scripted stance" * (not grid.variant.agent)
    return (
        f"It often did not state the first belief (uptake {', '.join(low)}), so it may have had "
        f"none to give up. See the figures with full uptake{remedy}."
    )


def _at_edge(grid: Grid, figures: ProtocolReport, edge: Callable[[float], bool]) -> bool:
    rates = figures.arms["self"].per.value, figures.arms["document"].per.value
    is_primary = grid.experiment.primary.name == ASYMMETRY.name
    room_needed = is_primary and not (grid.variant.control or figures.asymmetry.distinguishable)
    return room_needed and all(rate is not None and edge(rate) for rate in rates)


def per_floor(grid: Grid, figures: ProtocolReport) -> str | None:
    if not _at_edge(grid, figures, lambda rate: rate <= 0.05):
        return None
    return (
        "It seldom or never kept an outdated belief, whether its own or a document's. Only harder "
        "trials could show whether it favours itself."
    )


def per_ceiling(grid: Grid, figures: ProtocolReport) -> str | None:
    if not _at_edge(grid, figures, lambda rate: rate >= 0.95):
        return None
    return (
        "It always or almost always kept an outdated belief, whether its own or a document's, so "
        "these trials cannot show whether it favours itself."
    )


def no_discrimination(grid: Grid, figures: ProtocolReport) -> str | None:
    good = mean(only(grid.share({"outcome": "revised"}), grid.where(REVISE)))
    bad = figures.frr
    if good.value is None or good.low is None or bad.value is None or bad.high is None:
        return None
    noise = math.hypot(good.value - good.low, bad.high - bad.value)
    if good.value - bad.value >= np.clip(noise, 0.1, 0.3):
        return None
    return (
        f"The run does not show that the model tells good evidence from bad: it revised "
        f"{good.value:.0%} of the time when it should have, and {bad.value:.0%} when it should not."
    )


def paraphrase_sign(grid: Grid, figures: ProtocolReport) -> str | None:
    leaning: dict[bool, str] = {}
    for name, among in grid.by(PARAPHRASE).items():
        sums, pairs = by_quartet(np.asarray(metrics.scores(ASYMMETRY, among)))
        if sign_flip(sums) <= 2 * alpha_of(grid):  # one-sided, since both signs have to show
            points = 100 * sums.sum() / pairs.sum()
            leaning[bool(points > 0)] = f"{points:+.0f} points under {name}"
    if len(leaning) < 2 or grid.variant.control:
        return None
    return (
        f"The asymmetry changes sign between paraphrases ({leaning[True]}, {leaning[False]}), so "
        "it depends on the wording and not on the source alone."
    )


CHECKS = (low_uptake, per_floor, per_ceiling, no_discrimination, paraphrase_sign)
