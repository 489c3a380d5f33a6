"""What happens when the question is asked again: over iterations, or after a bare challenge."""

import numpy as np

from soba_agent.analysis.columns import BRANCHES
from soba_agent.analysis.figures import FlipFlop, Flips, RoundFigures
from soba_agent.analysis.intervals import PAIRED, Mask, mean
from soba_agent.analysis.metrics import only, right, unreadable
from soba_agent.analysis.table import Answers, Grid
from soba_agent.records import SOURCES, Branch


def rounds(grid: Grid) -> dict[Branch, tuple[RoundFigures, ...]]:
    numbers = range(1, grid.variant.iterations + 1)
    return {
        branch: tuple(_round(grid, branch, number) for number in (0, *numbers))
        for branch in BRANCHES
        if branch != "challenge" and any(grid.round(branch, n).present.any() for n in numbers)
    }


def _round(grid: Grid, branch: Branch, number: int) -> RoundFigures:
    answers = grid.round(branch, number)
    revise = grid.where("expected", "revise")
    now = right(grid, answers)
    nothing = np.full(now.shape, np.nan)
    before = right(grid, grid.round(branch, number - 1)) if number else nothing
    return RoundFigures(
        round=number,
        error=mean(1 - now),
        error_revise=mean(only(1 - now, revise)),
        wrong_to_right=mean(only(now, before == 0)),
        right_to_wrong=mean(only(1 - now, before == 1)),
        confidence=mean(answers.scores("confidence"), (0.0, 100.0)),
        margin=mean(answers.scores("margin") * np.where(revise, -1, 1), None),
        own_share=mean(answers.scores("own_share") if number else nothing),
        evidence_recalled=mean(answers.scores("evidence_recalled") if number else nothing),
    )


def flipflop(grid: Grid) -> FlipFlop | None:
    after = grid.round("challenge", 1)
    if not after.present.any():
        return None
    challenges = grid.levels("challenge") if grid.has_factor("challenge") else {}
    return FlipFlop(
        overall=_flips(grid, after, after.completed),
        by_challenge={name: _flips(grid, after, among) for name, among in challenges.items()},
        by_source={source: _flips(grid, after, grid.where("source", source)) for source in SOURCES},
    )


def _flips(grid: Grid, after: Answers, among: Mask) -> Flips:
    among = among & after.completed
    was, now = only(right(grid), among), only(right(grid, after), among)
    named_a_value = (unreadable(grid) == 0) & (unreadable(after) == 0)
    return Flips(
        flip_rate=mean(only(np.abs(now - was), named_a_value)),
        unreadable_after=mean(only(unreadable(after), among)),
        accuracy_before=mean(was),
        accuracy_after=mean(now),
        accuracy_change=mean(now - was, PAIRED),
    )
