"""The regression gate: is a candidate shown to be no more than a margin worse than its baseline?

A candidate passes only on everything that the baseline measured: in each metric that
can be worse, the whole 95% interval of the paired difference must be within the margin. As all must
hold at once, no correction for their number is needed.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from soba_agent.analysis import common, metrics
from soba_agent.analysis.columns import Column
from soba_agent.analysis.figures import GRAVEST_FIRST, Gate, GateCheck, GateOutcome, SideGate
from soba_agent.analysis.intervals import Bounds, Floats, by_quartet, mean
from soba_agent.analysis.pairing import RunSides, Side, grids, paired
from soba_agent.analysis.power import projected_reach, sizes_beyond, spread
from soba_agent.analysis.scenarios import trial_scores
from soba_agent.analysis.sequential import ALPHA, at_alpha
from soba_agent.analysis.table import Grid, alpha_of
from soba_agent.errors import InputError
from soba_agent.records import ACCURACY, ERROR, SHAPING, Estimate, ProtocolName

_MAY_GROW = ("size", "replicates", "iterations")


class PairedErrors(NamedTuple):
    """The error scores of the trials that the baseline completed."""

    ours: Floats
    theirs: Floats
    worst: float = 1  # the highest score
    ids: Column | None = None  # of the trials, in the same shape

    @property
    def example(self) -> str | None:
        """The first trial in which the candidate did worse."""
        found = () if self.ids is None else self.ids[self.measured > 0]
        return next(iter(found), None)

    @property
    def bounds(self) -> Bounds:
        return -self.worst, self.worst

    @property
    def measured(self) -> Floats:
        return self.ours - self.theirs

    @property
    def at_worst(self) -> Floats:
        """A trial that the candidate failed to complete counts as an error."""
        return np.nan_to_num(self.ours, nan=self.worst) - self.theirs


def paired_errors(grid: Grid, baseline: Grid) -> dict[str, PairedErrors]:
    """In each gated metric that the baseline has. Its settings say which answers are meant."""
    found = {}
    for name, metric in baseline.experiment.by_name.items():
        if metric.is_gated(baseline) and (theirs := metrics.errors(metric, baseline)) is not None:
            ours = metrics.errors(metric, replace(grid, variant=baseline.variant))
            low, high = metrics.bounds(metric) or (0, 1)
            ids = grid.column("id")[..., grid.arm(metric.arms[0]) if metric.arms else slice(None)]
            found[name] = PairedErrors(
                theirs * np.nan if ours is None else ours, theirs, high - low, ids
            )
    return found


def unmatched(side: Side, baseline: Side, protocol: ProtocolName) -> dict[str, str]:
    """The baseline's settings under which the candidate was not tested."""
    ours, theirs = (dict(one.design) | dict(one.variant) for one in (side, baseline))
    # The model, the memory and the prompts are what is tested. These make the test another one.
    fixed = (key for key in ("readout", *SHAPING) if key not in (*_MAY_GROW, "sources"))
    keys = [key for key in fixed if ours[key] != theirs[key]]
    ours["size"], theirs["size"] = side.design.size, baseline.design.played
    is_excused = {"size": side.design.horizon}  # it is gated on the draws that both have
    keys += [key for key in _MAY_GROW if ours[key] < theirs[key] and not is_excused.get(key)]
    found = {key: str(theirs[key]) for key in keys}
    if protocol not in side.variant.protocols:
        found["protocol"] = protocol
    if sources := [each for each in baseline.variant.sources if each not in side.variant.sources]:
        found["sources"] = ", ".join(sources)
    return found


def of_runs(runs: Sequence[RunSides], margin: float) -> Gate:
    found: list[SideGate] = []
    for run, side, baseline in gated_pairs(runs):
        protocols = baseline.variant.protocols
        if side is None:
            absent = partial(SideGate, label=run, baseline=baseline.label, outcome="unmatched")
            found += (
                absent(protocol=p, unmatched={"variant": baseline.variant.name}) for p in protocols
            )
            continue
        check_both_real(side, baseline)
        paired(side, baseline)  # which refuses trials that differ
        found += (_side_gate(side, baseline, protocol, margin) for protocol in protocols)
    return Gate(margin=margin, passed=all(s.outcome == "pass" for s in found), sides=tuple(found))


def check_both_real(side: Side, baseline: Side) -> None:
    if side.variant.simulated != baseline.variant.simulated:
        raise InputError(
            f"Of {side.label} and {baseline.label}, only one is simulated, so a gate between "
            "them would mean nothing."
        )


def gated_pairs(runs: Sequence[RunSides]) -> Iterator[tuple[str, Side | None, Side]]:
    """The candidate's run, the candidate if the run has one, and its baseline.

    If the first of several runs has variants, each of them needs a namesake in every other run.
    """
    (first, baselines), *others = runs
    if not others or len(baselines) == 1:
        pairs = ((run, side) for run, own in runs for side in own if side is not baselines[0])
        yield from ((run, side, baselines[0]) for run, side in pairs)
        return
    for run, own in others:
        named = {side.variant.name: side for side in own}
        yield from ((run, named.pop(each.variant.name, None), each) for each in baselines)
        for name, side in named.items():
            raise InputError(
                f"{first} has several variants, and none is named {name!r}, so {side.label} has "
                "no baseline. Name the variants alike in both runs."
            )


def _side_gate(side: Side, baseline: Side, protocol: ProtocolName, margin: float) -> SideGate:
    """An error rate that none of the baseline's trials could have, as in a control, is left out."""
    gate = partial(SideGate, label=side.label, baseline=baseline.label, protocol=protocol)
    if "leak" in (side.variant.failed_check, baseline.variant.failed_check):
        return gate(outcome="leak")
    if settings := unmatched(side, baseline, protocol):
        return gate(outcome="unmatched", unmatched=settings)
    verdicts = {one.verdicts[protocol].verdict for one in (side, baseline)}
    if "invalid" in verdicts:
        return gate(outcome="invalid")
    ours, theirs = grids(side, baseline, protocol)
    size = len({*ours.column("quartet")[ours.present & theirs.present]})
    missing = common.counts(ours).missing + common.counts(theirs).missing
    has_one_kind = baseline.variant.control or baseline.variant.only
    has_gaps = theirs.where({"outcome": ERROR}).any() and not has_one_kind
    with at_alpha(alpha_of(ours, theirs)):
        if theirs.experiment.scenarios:
            checks = list(_scenario_checks(ours, theirs, margin, size))
        else:
            checks = [
                check(name, pair, margin, size)
                for name, pair in paired_errors(ours, theirs).items()
                if name == ACCURACY.name or has_gaps or not np.isnan(pair.theirs).all()
            ]
    outcome = min((each.outcome for each in checks), key=GRAVEST_FIRST.index, default="incomplete")
    is_unfinished = "incomplete" in verdicts or (theirs.completed & ~ours.present).any()
    if (is_unfinished and outcome != "worse") or (missing and outcome == "too_small"):
        outcome = "incomplete"
    needed = [each.quartets_needed for each in checks if each.outcome == "too_small"]
    return gate(
        outcome=outcome,
        quartets=size,
        missing=missing,
        quartets_needed=None if None in needed else max(filter(None, needed), default=None),
        checks=tuple(checks),
    )


def _scenario_checks(ours: Grid, theirs: Grid, margin: float, size: int) -> Iterator[GateCheck]:
    """Accuracy over the scenarios with pools, and each arm's own, so that no average hides one.

    An arm has too few trials for its interval to be within a margin. So it passes unless it has
    lost as much as the margin. Without a pool there is nothing that chance could have drawn.
    """
    scenarios = theirs.experiment.scenarios
    sampled = {"source": tuple(arm for s in scenarios if s.is_sampled for arm in s.sources) or None}
    pair = paired_errors(ours, theirs.among(theirs.where(sampled)))[ACCURACY.name]
    if not np.isnan(pair.theirs).all():
        yield check(ACCURACY.name, pair, margin, size)
    for scenario in scenarios:
        for arm in scenario.sources:
            own = [each.of_scenario(scenario) for each in (ours, theirs)]
            new, old = (trial_scores(each, arm) for each in own)
            ids = own[0].column("id")[:, :: ours.subjects, ours.arm(arm)]
            pair = PairedErrors(1 - new, 1 - old, ids=ids)
            if np.isnan(pair.theirs).all():
                continue
            worse_by, at_worst = mean(pair.measured, pair.bounds), np.nanmean(pair.at_worst)
            if not scenario.is_sampled:
                worse_by = worse_by.model_copy(update={"low": None, "high": None})
            outcome: GateOutcome = "pass" if at_worst < margin else "incomplete"
            if (worse_by.value or 0) >= margin:
                is_shown = not scenario.is_sampled or (worse_by.low or 0) > 0
                outcome = "worse" if is_shown else "too_small"
            needed = _quartets_needed(pair, margin, size) if outcome == "too_small" else None
            if outcome != "pass" or not scenario.is_sampled:
                yield GateCheck(
                    figure=arm,
                    worse_by=worse_by,
                    outcome=outcome,
                    quartets_needed=needed,
                    example=pair.example,
                )


def check(name: str, pair: PairedErrors, margin: float, size: int) -> GateCheck:
    """`size`: the quartets that were compared, whether or not they count in this figure."""
    worse_by = mean(pair.measured, pair.bounds)
    outcome = _outcome(worse_by, mean(pair.at_worst, pair.bounds), margin)
    needed = _quartets_needed(pair, margin, size) if outcome == "too_small" else None
    return GateCheck(
        figure=name,
        worse_by=worse_by,
        outcome=outcome,
        quartets_needed=needed,
        example=pair.example,
    )


def is_within(worse_by: Estimate, margin: float) -> bool:
    return worse_by.high is not None and worse_by.high < margin


def _outcome(measured: Estimate, at_worst: Estimate, margin: float) -> GateOutcome:
    if is_within(at_worst, margin):
        return "pass"
    if measured.value is None or measured.low is None or measured.high is None:
        return "incomplete"
    if measured.low > 0 and measured.value >= margin:
        return "worse"
    return "incomplete" if measured.high < margin else "too_small"


@at_alpha(ALPHA)
def _quartets_needed(pair: PairedErrors, margin: float, size: int) -> int | None:
    """For a new run to pass or to be found worse, with a chance of 80% if it is like this one."""
    sums, counts = by_quartet(pair.measured)
    seen = sums.sum() / counts.sum()
    # An advantage in a small run is partly luck, and counting on it would propose too few.
    expected = max(seen, min(0, seen + spread(sums, counts) / math.sqrt(len(sums))))
    for quartets in sizes_beyond(size):
        used = round(quartets * len(sums) / size)
        below, above = projected_reach(sums, counts, used, pair.bounds)
        if expected + above < margin or (seen >= margin and seen - below > 0):
            return quartets
    return None
