"""Which trials of two variants, of one run or of two, are set against each other."""

from dataclasses import dataclass, replace

from soba_agent.analysis.table import Grid, ResultTable
from soba_agent.errors import InputError
from soba_agent.records import SHAPING, Design, ProtocolName, Variant


@dataclass(frozen=True)
class Side:
    label: str
    design: Design
    table: ResultTable
    variant: Variant


def grids(side: Side, baseline: Side, protocol: ProtocolName) -> tuple[Grid, Grid]:
    """The two sides' grids, in the shape of what the baseline has begun."""
    extent, experiment = baseline.table.extent(baseline.design), baseline.table.experiment
    ours, theirs = (
        replace(one.table, experiment=experiment).grid(
            baseline.design, one.variant, protocol, extent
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
                f"{quartet}. {_why(side, baseline)}"
            )
        if (ours.completed & theirs.completed).any():
            shared[protocol] = ours, theirs
    is_unplayed = (o.variant.failed_check or o.variant.is_insensitive for o in (side, baseline))
    if not (shared or any(is_unplayed)):
        raise InputError(
            f"{refusal} there is no trial that both completed under the same protocol."
        )
    return shared


def can_pair(side: Side, baseline: Side) -> bool:
    try:
        paired(side, baseline)
    except InputError:
        return False
    return True


def _why(side: Side, baseline: Side) -> str:
    ours, theirs = (dict(one.design) | dict(one.variant) for one in (side, baseline))
    keys = (key for key in ("seed", "suite", "language", *SHAPING) if ours[key] != theirs[key])
    causes = [f"{key} ({ours[key]} against {theirs[key]})" for key in keys]
    if not causes:
        return "Were they made from different facts, wording or scenario files?"
    return f"They differ in {', '.join(causes)}."
