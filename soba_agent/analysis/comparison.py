"""Variants, of one run or of several, against the first of them, trial by trial."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from soba_agent.analysis import decision, gate, metrics
from soba_agent.analysis.comparison_figures import (
    ComparedSide,
    ComparisonReport,
    RankedSide,
    SideDifferences,
)
from soba_agent.analysis.figures import ReportWarning, SideFigures
from soba_agent.analysis.pairing import Side, paired, sides_of
from soba_agent.analysis.ranking import Ranking
from soba_agent.analysis.settings import differing
from soba_agent.analysis.significance import as_family, corrected
from soba_agent.analysis.single import analyse_variant
from soba_agent.analysis.table import ResultTable
from soba_agent.errors import InputError
from soba_agent.records import Design, ProtocolName


def compare(
    runs: Sequence[tuple[str, Design, ResultTable]],
    margin: float | None = None,
    asked: Design | None = None,
    identities: Sequence[Mapping[str, Any]] = (),
) -> ComparisonReport:
    """Each run is (label, design, table). The first variant of the first run is the baseline.

    With a `margin`, which is a fraction, the report has a regression gate. `asked` has the figure
    that decides and the tolerance, in place of the first run's. `identities` are by side.
    """
    by_run = [sides_of(*run, is_alone=len(runs) == 1) for run in runs]
    sides = [side for _, own in by_run for side in own]
    if len(sides) < 2:
        raise InputError("There is nothing to compare: give two runs, or one run with variants.")
    found = {
        (side.label, protocol): metrics.differences(*grids)
        for side in sides[1:]
        for protocol, grids in paired(side, sides[0]).items()
    }
    rankings = decision.rankings(sides, asked or sides[0].design)
    _correct(found, rankings)
    settings = iter(differing(sides, identities))
    described = [_describe(run, side, next(settings)) for run, own in by_run for side in own]
    compared = [each for each, _ in described]
    inputs = dict.fromkeys(message for side in sides for message in side.design.cautions)
    gated = None if margin is None else gate.of_runs(by_run, margin)
    decided = decision.of_sides(sides, rankings)
    return ComparisonReport(
        baseline=sides[0].label,
        experiment=sides[0].table.experiment,
        simulated=any(side.variant.simulated for side in sides),
        max_size=min(filter(None, (side.design.max_size for side in sides)), default=None),
        ranking=tuple(e for each in rankings.items() for e in _ranked(sides, compared, *each)),
        sides=tuple(compared),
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
        sequential=any(side.design.horizon for side in sides),
        decision=decision.of_gate(gated, decided) if gated else decided,
        gate=gated,
    )


def _correct(
    found: dict[tuple[str, ProtocolName], dict[str, Any]], rankings: Mapping[ProtocolName, Ranking]
) -> None:
    """The figure that decides and its guard are tested as in the ranking. The rest are a family."""
    deciding = [
        (own, metric.name, own.pop(metric.name), len(rankings[protocol].pairs))
        for (_, protocol), own in found.items()
        for metric in rankings[protocol].by.metrics
        if own.get(metric.name)
    ]
    as_family(found)
    for own, name, difference, tests in deciding:
        own[name] = corrected(difference, max(1, tests))


def _ranked(
    sides: Sequence[Side],
    compared: Sequence[ComparedSide],
    protocol: ProtocolName,
    ranking: Ranking,
) -> list[RankedSide]:
    """The best first."""
    shown = [each.name for each in (*sides[0].table.experiment.headline, *ranking.by.metrics)]
    entries = [
        RankedSide(
            label=side.label,
            protocol=protocol,
            rank=ranking.ranks.get(side.label),
            tied_with=tuple(ranking.tied_with(side.label)) * (side.label in ranking.grids),
            verdict=its.verdict,
            figures={name: its.labels[name] for name in shown},
            recalled_tokens=its.recalled_tokens,
            total_usage=its.total_usage,
        )
        for side in compared
        if (its := side.protocols.get(protocol))
    ]
    return sorted(entries, key=lambda e: (not e.rank, e.rank, ranking.order.get(e.label, 0)))


def _describe(
    run: str, side: Side, differs: dict[str, str]
) -> tuple[ComparedSide, list[ReportWarning]]:
    report, warnings = analyse_variant(side)
    single = (name for name, metric in side.table.experiment.by_name.items() if not metric.parts)
    shown = {*SideFigures.model_fields, *single, "counts", "scenarios"}
    compared = ComparedSide(
        label=side.label,
        run=run,
        simulated=report.simulated,
        settings=side.variant,
        differs=differs,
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
    return f"{design.played:,} quartets{repeated}"
