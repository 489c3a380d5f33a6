"""Variants, of one run or of several, against the first of them, trial by trial."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from soba_agent.analysis import gate, metrics
from soba_agent.analysis.comparison_figures import (
    ComparedSide,
    ComparisonReport,
    Gate,
    RankedSide,
    SideDifferences,
    SideGate,
)
from soba_agent.analysis.figures import ReportWarning, SideFigures
from soba_agent.analysis.pairing import Side, paired
from soba_agent.analysis.ranking import SideAnswers, rank
from soba_agent.analysis.significance import as_family
from soba_agent.analysis.single import analyse_variant
from soba_agent.analysis.table import ResultTable
from soba_agent.errors import InputError
from soba_agent.records import Design

RunSides = tuple[str, list[Side]]  # a run's label, and its variants


def compare(
    runs: Sequence[tuple[str, Design, ResultTable]], margin: float | None = None
) -> ComparisonReport:
    """Each run is (label, design, table). The first variant of the first run is the baseline.

    With a `margin`, which is a fraction, the report has a regression gate.
    """
    by_run = list(_sides(runs))
    sides = [side for _, own in by_run for side in own]
    if len(sides) < 2:
        raise InputError("There is nothing to compare: give two runs, or one run with variants.")
    pairs = {
        (side.label, protocol): grids
        for side in sides[1:]
        for protocol, grids in paired(side, sides[0]).items()
    }
    experiment = sides[0].table.experiment
    found = as_family({pair: metrics.differences(*both) for pair, both in pairs.items()})
    described = [_describe(run, side) for run, own in by_run for side in own]
    compared = {each.label: each for each, _ in described}
    inputs = dict.fromkeys(message for side in sides for message in side.design.cautions)
    return ComparisonReport(
        baseline=sides[0].label,
        experiment=experiment,
        simulated=any(side.variant.simulated for side in sides),
        max_size=min(filter(None, (side.design.max_size for side in sides)), default=None),
        ranking=tuple(_ranking(sides, [*compared.values()])),
        sides=tuple(compared.values()),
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
        gate=None if margin is None else _gate(by_run, compared, margin),
    )


def _ranking(sides: Sequence[Side], compared: Sequence[ComparedSide]) -> Iterator[RankedSide]:
    for protocol in dict.fromkeys(name for side in sides for name in side.variant.protocols):
        scores = {
            side.label: SideAnswers.of(side.table.grid(side.design, side.variant, protocol))
            for side in sides
            if protocol in side.variant.protocols
        }
        yield from rank(compared, scores, protocol, sides[0].table.experiment)


def _gate(runs: Sequence[RunSides], compared: Mapping[str, ComparedSide], margin: float) -> Gate:
    found: list[SideGate] = []
    for run, side, baseline in _gated_pairs(runs):
        protocols = baseline.variant.protocols
        if side is None:
            absent = partial(SideGate, label=run, baseline=baseline.label, outcome="unmatched")
            found += (
                absent(protocol=p, unmatched={"variant": baseline.variant.name}) for p in protocols
            )
            continue
        if side.variant.simulated != baseline.variant.simulated:
            raise InputError(
                f"Of {side.label} and {baseline.label}, only one is simulated, so a gate between "
                "them would mean nothing."
            )
        paired(side, baseline)  # which refuses trials that differ
        for protocol in protocols:
            figures = (compared[one.label].protocols.get(protocol) for one in (side, baseline))
            verdicts = {each.verdict for each in figures if each}
            found.append(gate.side_gate(side, baseline, protocol, verdicts, margin))
    return Gate(margin=margin, passed=all(s.outcome == "pass" for s in found), sides=tuple(found))


def _gated_pairs(runs: Sequence[RunSides]) -> Iterator[tuple[str, Side | None, Side]]:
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


def _sides(runs: Sequence[tuple[str, Design, ResultTable]]) -> Iterator[RunSides]:
    """Runs have labels of their own, and so have the variants of each."""
    for run, design, table in runs:
        sides = []
        for variant in design.variants:
            name = run if len(design.variants) == 1 else f"{run}/{variant.name}"
            sides.append(Side(variant.name if len(runs) == 1 else name, design, table, variant))
        yield run, sides


def _describe(run: str, side: Side) -> tuple[ComparedSide, list[ReportWarning]]:
    report, warnings = analyse_variant(side.design, side.table, side.variant)
    single = (name for name, metric in side.table.experiment.by_name.items() if not metric.parts)
    shown = {*SideFigures.model_fields, *single, "counts", "scenarios"}
    compared = ComparedSide(
        label=side.label,
        run=run,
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


def _warnings(sides: Sequence[Side]) -> Iterator[ReportWarning]:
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
