"""The analysis of one run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from soba_agent.analysis import metrics, verdict
from soba_agent.analysis.baselines import baselines
from soba_agent.analysis.check_warnings import check_warnings
from soba_agent.analysis.common import all_metrics
from soba_agent.analysis.decision import decide, of_verdicts
from soba_agent.analysis.examples import examples, other_answers
from soba_agent.analysis.figures import (
    Differences,
    ProtocolReport,
    Report,
    ReportWarning,
    VariantReport,
)
from soba_agent.analysis.intervals import by_quartet
from soba_agent.analysis.pairing import Side, can_pair, sides_of
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.scenarios import habit_scores
from soba_agent.analysis.significance import as_family
from soba_agent.analysis.table import Grid, ResultTable, alpha_of
from soba_agent.analysis.validity import VerdictWithLines
from soba_agent.analysis.warnings import PLUGIN, protocol_warnings
from soba_agent.records import (
    Design,
    ProtocolName,
    Purpose,
    Usage,
    merge_usage,
    total,
)


def analyse(
    design: Design, table: ResultTable, spent: dict[Purpose, Usage] | None = None
) -> Report:
    """Every figure of a run. `spent` is what the run really paid, and is passed through."""
    _, sides = sides_of(design.name, design, table, is_alone=True)
    analysed = [*map(analyse_variant, sides)]
    comparable = bool(sides[1:]) and all(can_pair(side, sides[0]) for side in sides[1:])
    return Report(
        name=design.name,
        size=design.played,
        planned_size=design.size,
        sequential=bool(design.horizon),
        max_size=design.max_size,
        seed=design.seed,
        replicates=design.replicates,
        suite=design.suite,
        experiment=table.experiment,
        simulated=any(variant.simulated for variant in design.variants),
        variants=tuple(report for report, _ in analysed),
        comparable=comparable,
        warnings=(
            *(ReportWarning(code="input", message=message) for message in design.cautions),
            *(warning for _, warnings in analysed for warning in warnings),
        ),
        spent=spent,
        decision=decide(sides, design) if comparable or not sides[1:] else of_verdicts(sides),
    )


def analyse_variant(side: Side) -> tuple[VariantReport, list[ReportWarning]]:
    variant, grids = side.variant, side.grids
    across = metrics.differences(grids["memory"], grids["dialogue"]) if len(grids) == 2 else {}
    measured, across = _measured(grids, across, side.design.compare_on)
    protocols = {
        protocol: _protocol(grid, side.table, measured[protocol], side.verdicts[protocol])
        for protocol, grid in grids.items()
    }
    usage = merge_usage(figures.usage for figures in protocols.values())
    report = VariantReport(
        name=variant.name,
        simulated=variant.simulated,
        settings=variant,
        protocols=protocols,
        memory_less_dialogue=Differences(**across) if across else None,
        usage=usage,
        total_usage=total(usage.values()),
    )
    warnings = [
        warning
        for protocol, grid in grids.items()
        for warning in protocol_warnings(grid, protocol, protocols[protocol])
        if not variant.failed_check
    ]
    warnings[:0] = check_warnings(variant)
    if variant.plugin:
        warnings.append(ReportWarning(code="plugin", message=PLUGIN, variant=variant.name))
    return report, warnings


def _measured(
    grids: Mapping[ProtocolName, Grid], across: dict[str, Any], deciding: str | None
) -> tuple[dict[ProtocolName, dict[str, Any]], dict[str, Any]]:
    """Every metric under each protocol, and `across` again, with each family's tests corrected."""
    families: dict[object, dict[Any, Any]] = {"variant": {"across": across}}
    for protocol, grid in grids.items():
        for name, metric in all_metrics(grid.experiment).items():
            family: object = (
                metric.family if metric.family == "variant" else (protocol, metric.family)
            )
            if name in (grid.experiment.primary.name, deciding):
                family = protocol, name, None
            families.setdefault(family, {})[protocol, name] = metrics.measure(metric, grid)
    found = {key: its for family in families.values() for key, its in as_family(family).items()}
    by_protocol = {
        protocol: {name: found[protocol, name] for name in all_metrics(grid.experiment)}
        for protocol, grid in grids.items()
    }
    return by_protocol, found["across"]


def _protocol(
    grid: Grid, table: ResultTable, measured: dict[str, Any], judged: VerdictWithLines
) -> ProtocolReport:
    usage, (_, lines, invalid) = grid.usage(), judged
    tokens, shown = grid.scores("recalled_tokens"), examples(grid)
    figures = ProtocolReport(
        **measured,
        verdict=judged.verdict,
        invalid_because=invalid,
        lines=lines,
        quartets_needed=None if invalid else verdict.quartets_needed(grid, lines),
        examples={kind: id for kind, (id, _) in shown.items()},
        example_replicates={kind: replicate for kind, (_, replicate) in shown.items()},
        other_answers=other_answers(grid),
        detectable_effect=_detectable_effect(grid),
        worst_arm=_worst_arm(grid, measured["arms"]),
        usage=usage,
        total_usage=total(usage.values()),
        recalled_tokens=None if np.isnan(tokens).all() else round(float(np.nanmean(tokens)), 1),
        baselines=habit_scores(grid)
        if grid.experiment.scenarios
        else baselines(grid, table.features(grid.variant)),
    )
    if invalid or not callable(findings := grid.experiment.findings):
        return figures
    return figures.model_copy(update={"findings": tuple(findings(grid, figures))})


def _worst_arm(grid: Grid, arms: Mapping[str, Any]) -> str | None:
    rates = {
        arm: its[name].value for arm, its in arms.items() for name in grid.experiment.rates[:1]
    }
    known = {arm: rate for arm, rate in rates.items() if rate is not None}
    return max(known, key=known.__getitem__, default=None)


def _detectable_effect(grid: Grid) -> float | None:
    """At the discordance that the run showed. Replicates lower it, by averaging within quartets."""
    contrast = grid.experiment.contrast
    if not contrast or (scores := metrics.scores(contrast, grid)) is None:
        return None
    sums, pairs = by_quartet(scores)
    if not len(sums):
        return None
    test = PrimaryTest(share=1, alpha=alpha_of(grid))
    return test.effect(len(sums), min(float(np.mean((sums / pairs) ** 2)), 1))
