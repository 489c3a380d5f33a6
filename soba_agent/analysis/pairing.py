"""Which trials of two variants, of one run or of two, are set against each other."""

from dataclasses import dataclass, replace
from functools import cached_property

from soba_agent.analysis.table import Grid, ResultTable
from soba_agent.analysis.validity import VerdictWithLines, judged
from soba_agent.errors import InputError
from soba_agent.records import SHAPING, Design, ProtocolName, Variant


@dataclass(frozen=True)
class Side:
    label: str
    design: Design
    table: ResultTable
    variant: Variant

    @cached_property
    def grids(self) -> dict[ProtocolName, Grid]:
        return {p: self.table.grid(self.design, self.variant, p) for p in self.variant.protocols}

    @cached_property
    def verdicts(self) -> dict[ProtocolName, VerdictWithLines]:
        return {p: judged(grid, self.grids.values()) for p, grid in self.grids.items()}


RunSides = tuple[str, list[Side]]  # a run's label, and its variants


def sides_of(run: str, design: Design, table: ResultTable, is_alone: bool = False) -> RunSides:
    """Runs have labels of their own, and so have the variants of each."""
    sides = []
    for variant in design.variants:
        name = run if len(design.variants) == 1 else f"{run}/{variant.name}"
        sides.append(Side(variant.name if is_alone else name, design, table, variant))
    return run, sides


def grids(side: Side, baseline: Side, protocol: ProtocolName) -> tuple[Grid, Grid]:
    """The two sides' grids, in the shape of what the baseline has begun.

    An arm that a decision stopped on one side ends there on both.
    """
    extent, experiment = baseline.table.extent(baseline.design), baseline.table.experiment
    early = [one for one in (side, baseline) if one.design.horizon]
    stops = {
        arm: min(one.variant.stopped_at.get(arm, one.design.size) for one in early)
        for arm in (experiment.arms if early else ())
        if arm not in baseline.variant.most_draws
    }
    ours, theirs = (
        replace(one.table, experiment=experiment).grid(
            baseline.design.model_copy(update={"horizon": one.design.horizon}),
            one.variant.model_copy(update={"stopped_at": stops}),
            protocol,
            extent,
        )
        for one in (side, baseline)
    )
    return ours, theirs


def paired(side: Side, baseline: Side) -> dict[ProtocolName, tuple[Grid, Grid]]:
    """For each protocol with trials in common. Raises InputError if the sides do not pair.

    The variants of one study were meant to differ, and so were trials of another length: those
    pair by their facts. Between any others, a difference in the text would be a mistake. A
    side that failed its check or its screening has no trials. It is let through, so that the
    comparison says so.
    """
    refusal = check_alike(side, baseline)
    lengths = {(one.variant.periods, one.variant.padding) for one in (side, baseline)}
    same = "fact" if side.table is baseline.table or len(lengths) > 1 else "digest"
    shared = {}
    for protocol in baseline.variant.protocols:
        ours, theirs = grids(side, baseline, protocol)
        differ = ours.present & theirs.present & (ours.column(same) != theirs.column(same))
        if differ.any():
            quartet, arm = (ours.column(key)[differ][0] for key in ("quartet", "source"))
            raise InputError(
                f"{refusal} their trials differ, first in the {arm} arm of quartet "
                f"{quartet}. {why_trials_differ(side, baseline)}"
            )
        if (ours.completed & theirs.completed).any():
            shared[protocol] = ours, theirs
    is_unplayed = (o.variant.failed_check or o.variant.is_insensitive for o in (side, baseline))
    if not (shared or any(is_unplayed)):
        raise InputError(
            f"{refusal} there is no trial that both completed under the same protocol."
        )
    return shared


def check_alike(side: Side, baseline: Side) -> str:
    """What can be seen before any trial is played. Returns the words that begin a refusal."""
    refusal = f"{side.label} and {baseline.label} cannot be compared:"
    if side.design.experiment != baseline.design.experiment:
        raise InputError(
            f"{refusal} they are different experiments "
            f"({side.design.experiment} and {baseline.design.experiment})."
        )
    if side.variant.revision != baseline.variant.revision:
        raise InputError(
            f"{refusal} one has an earlier design of the {side.design.experiment} experiment. "
            "Run that one again."
        )
    if side.variant.leads != baseline.variant.leads:
        raise InputError(f"{refusal} they have different leads.")
    if side.variant.subjects != baseline.variant.subjects:
        raise InputError(
            f"{refusal} their facts do not pair, "
            f"with {side.variant.subjects} and {baseline.variant.subjects} in a trial."
        )
    return refusal


def can_pair(side: Side, baseline: Side) -> bool:
    try:
        paired(side, baseline)
    except InputError:
        return False
    return True


def why_trials_differ(side: Side, baseline: Side) -> str:
    ours, theirs = (dict(one.design) | dict(one.variant) for one in (side, baseline))
    keys = (key for key in ("seed", "suite", "language", *SHAPING) if ours[key] != theirs[key])
    causes = [f"{key} ({ours[key]} against {theirs[key]})" for key in keys]
    if not causes:
        return "Were they made from different facts, wording or scenario files?"
    return f"They differ in {', '.join(causes)}."
