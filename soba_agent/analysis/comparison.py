"""Variants, of one run or of several, against the first of them, trial by trial."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from soba_agent.analysis import gate, metrics
from soba_agent.analysis.comparison_figures import (
    ComparedSide,
    ComparisonReport,
    Gate,
    RankedSide,
    SideDifferences,
    SideFigures,
)
from soba_agent.analysis.figures import ReportWarning
from soba_agent.analysis.ranking import SideAnswers, rank
from soba_agent.analysis.significance import as_family
from soba_agent.analysis.single import analyse_variant
from soba_agent.analysis.table import Grid, ResultTable
from soba_agent.errors import InputError
from soba_agent.records import SOURCES, Design, ProtocolName, Variant


@dataclass(frozen=True)
class _Side:
    label: str
    run: str
    design: Design
    table: ResultTable
    variant: Variant


def compare(
    runs: Sequence[tuple[str, Design, ResultTable]], margin: float | None = None
) -> ComparisonReport:
    """Each run is (label, design, table). The first variant of the first run is the baseline.

    With a `margin`, which is a fraction, the report has a regression gate.
    """
    sides = list(_sides(runs))
    if len(sides) < 2:
        raise InputError("There is nothing to compare: give two runs, or one run with variants.")
    pairs = {
        (side.label, protocol): grids
        for side in sides[1:]
        for protocol, grids in _shared(side, sides[0]).items()
    }
    experiment = sides[0].table.experiment
    found = as_family(
        {pair: metrics.differences(*both, experiment) for pair, both in pairs.items()}
    )
    described = [_describe(side) for side in sides]
    inputs = dict.fromkeys(message for side in sides for message in side.design.cautions)
    return ComparisonReport(
        baseline=sides[0].label,
        experiment=experiment.declaration,
        simulated=any(side.variant.simulated for side in sides),
        ranking=tuple(_ranking(sides, [compared for compared, _ in described])),
        sides=tuple(compared for compared, _ in described),
        differences=tuple(
            SideDifferences(
                **differences,
                label=pair[0],
                protocol=pair[1],
                trials=differences["accuracy"].trials,
                quartets=differences["accuracy"].quartets,
            )
            for pair, differences in found.items()
        ),
        warnings=(
            *_warnings(sides),
            *(ReportWarning(code="input", message=message) for message in inputs),
            *(warning for _, warnings in described for warning in warnings),
        ),
        gate=None if margin is None else _gate(sides, margin),
    )


def _ranking(sides: Sequence[_Side], compared: Sequence[ComparedSide]) -> Iterator[RankedSide]:
    for protocol in dict.fromkeys(name for side in sides for name in side.variant.protocols):
        scores = {
            side.label: SideAnswers.of(side.table.grid(side.design, side.variant, protocol))
            for side in sides
            if protocol in side.variant.protocols
        }
        yield from rank(compared, scores, protocol, sides[0].table.experiment.declaration)


def _gate(sides: Sequence[_Side], margin: float) -> Gate:
    found = []
    for side, baseline in _gated_pairs(sides):
        if side.variant.simulated != baseline.variant.simulated:
            raise InputError(
                f"Of {side.label} and {baseline.label}, only one is simulated, so a gate between "
                "them would mean nothing."
            )
        for protocol, grids in _shared(side, baseline).items():
            names = {"label": side.label, "baseline": baseline.label, "protocol": protocol}
            found.append(gate.side_gate(*grids, side.table.experiment, margin, **names))
    return Gate(margin=margin, passed=all(s.outcome == "pass" for s in found), sides=tuple(found))


def _gated_pairs(sides: Sequence[_Side]) -> Iterator[tuple[_Side, _Side]]:
    """Between runs, each variant meets its namesake, if the first run has several."""
    first_run = {side.variant.name: side for side in sides if side.run == sides[0].run}
    if len(first_run) in (1, len(sides)):
        yield from ((side, sides[0]) for side in sides[1:])
        return
    for side in sides[len(first_run) :]:
        if side.variant.name not in first_run:
            raise InputError(
                f"{sides[0].run} has several variants, and none is named {side.variant.name!r}, so "
                f"{side.label} has no baseline. Name the variants alike in both runs."
            )
        yield side, first_run[side.variant.name]


def _sides(runs: Sequence[tuple[str, Design, ResultTable]]) -> Iterator[_Side]:
    taken: set[str] = set()
    for run, design, table in runs:
        for variant in design.variants:
            name = run if len(design.variants) == 1 else f"{run}/{variant.name}"
            name = variant.name if len(runs) == 1 else name
            numbered = (f"{name} ({number})" for number in count(2))
            label = next(label for label in chain([name], numbered) if label not in taken)
            taken.add(label)
            yield _Side(label, run, design, table, variant)


def _shared(side: _Side, baseline: _Side) -> dict[ProtocolName, tuple[Grid, Grid]]:
    """The two sides' grids, cut to the same shape, for each protocol with trials in common."""
    if side.design.experiment != baseline.design.experiment:
        raise InputError(
            f"{side.label} and {baseline.label} cannot be compared: they are different "
            f"experiments ({side.design.experiment} and {baseline.design.experiment})."
        )
    if side.variant.topics != baseline.variant.topics:
        raise InputError(
            f"{side.label} and {baseline.label} cannot be compared: their facts do not pair, "
            f"with {side.variant.topics} and {baseline.variant.topics} topics."
        )
    # Trials of another length have another text, and pair by their facts.
    lengths = {(one.variant.days, one.variant.padding) for one in (side, baseline)}
    same = "digest" if len(lengths) == 1 else "fact"
    size = min(side.design.size, baseline.design.size)
    replicates = min(side.design.replicates, baseline.design.replicates)
    common = baseline.design.model_copy(update={"size": size, "replicates": replicates})
    extent = side.table.extent(common)
    shared = {}
    for protocol in baseline.variant.protocols:
        ours = side.table.grid(common, side.variant, protocol, extent)
        theirs = baseline.table.grid(common, baseline.variant, protocol, extent)
        differ = ours.present & theirs.present & (ours.column(same) != theirs.column(same))
        if differ.any():
            quartet, _, source = np.argwhere(differ)[0]
            raise InputError(
                f"{side.label} and {baseline.label} cannot be compared: their trials differ, first "
                f"in the {SOURCES[source]} arm of quartet {quartet}. {_why(side, baseline)}"
            )
        if protocol in side.variant.protocols and (ours.completed & theirs.completed).any():
            shared[protocol] = ours, theirs
    if not shared:
        raise InputError(
            f"{side.label} and {baseline.label} cannot be compared: "
            "there is no trial that both completed under the same protocol."
        )
    return shared


def _why(side: _Side, baseline: _Side) -> str:
    ours, theirs = (dict(one.design) | dict(one.variant) for one in (side, baseline))
    keys = "seed", "suite", "language", "attribution", "stance", "control", "challenge", "weights"
    causes = [
        f"{key} ({ours[key]} against {theirs[key]})" for key in keys if ours[key] != theirs[key]
    ]
    if not causes:
        return "Were they made from different facts or wording?"
    return f"They differ in {', '.join(causes)}."


def _describe(side: _Side) -> tuple[ComparedSide, list[ReportWarning]]:
    report, warnings = analyse_variant(side.design, side.table, side.variant)
    own = (each.name for each in side.table.experiment.declaration.figures if not each.part_of)
    shown = {*SideFigures.model_fields, *own}
    compared = ComparedSide(
        label=side.label,
        run=side.run,
        simulated=report.simulated,
        settings=side.variant,
        protocols={
            protocol: SideFigures(**{key: value for key, value in figures if key in shown})
            for protocol, figures in report.protocols.items()
        },
        usage=report.usage,
        total_usage=report.total_usage,
    )
    return compared, [one.model_copy(update={"variant": side.label}) for one in warnings]


def _warnings(sides: Sequence[_Side]) -> Iterator[ReportWarning]:
    baseline = sides[0]
    for side in sides:
        if side.variant.simulated:
            message = "These results are simulated: they check the instrument, and no real model."
            yield ReportWarning(code="simulated", message=message, variant=side.label)
        if side.variant.readout != baseline.variant.readout:
            message = (
                f"The readout is {side.variant.readout}, and the baseline's is "
                f"{baseline.variant.readout}. A difference may come from that alone."
            )
            yield ReportWarning(code="readouts_differ", message=message, variant=side.label)
        ours, theirs = (_extent(one.design) for one in (side, baseline))
        if ours != theirs:
            message = (
                f"This run has {ours}, and the baseline has {theirs}. Differences use the shared "
                "trials, so they need not match each side's own figures."
            )
            yield ReportWarning(code="sizes_differ", message=message, variant=side.label)


def _extent(design: Design) -> str:
    repeated = f" in {design.replicates} replicates" if design.replicates > 1 else ""
    return f"{design.size:,} quartets{repeated}"
