"""The analysis of one run."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from soba_agent.analysis import metrics, verdict
from soba_agent.analysis.baselines import baselines
from soba_agent.analysis.check_warnings import check_warnings
from soba_agent.analysis.common import all_metrics
from soba_agent.analysis.examples import examples, other_answers
from soba_agent.analysis.figures import (
    Differences,
    ProtocolReport,
    Report,
    ReportWarning,
    VariantReport,
)
from soba_agent.analysis.intervals import by_quartet
from soba_agent.analysis.pairing import Side, can_pair
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.scenarios import habit_scores
from soba_agent.analysis.significance import as_family
from soba_agent.analysis.table import Grid, ResultTable
from soba_agent.analysis.validity import why_invalid
from soba_agent.analysis.warnings import PLUGIN, protocol_warnings
from soba_agent.records import (
    Design,
    InvalidCause,
    ProtocolName,
    Purpose,
    Usage,
    Variant,
    merge_usage,
    total,
)


def analyse(
    design: Design, table: ResultTable, spent: dict[Purpose, Usage] | None = None
) -> Report:
    """Every figure of a run. `spent` is what the run really paid, and is passed through."""
    analysed = [analyse_variant(design, table, variant) for variant in design.variants]
    first, *others = (Side(each.name, design, table, each) for each in design.variants)
    return Report(
        name=design.name,
        size=design.size,
        max_size=design.max_size,
        seed=design.seed,
        replicates=design.replicates,
        suite=design.suite,
        experiment=table.experiment,
        simulated=any(variant.simulated for variant in design.variants),
        variants=tuple(report for report, _ in analysed),
        comparable=bool(others) and all(can_pair(side, first) for side in others),
        warnings=(
            *(ReportWarning(code="input", message=message) for message in design.cautions),
            *(warning for _, warnings in analysed for warning in warnings),
        ),
        spent=spent,
    )


def analyse_variant(
    design: Design, table: ResultTable, variant: Variant
) -> tuple[VariantReport, list[ReportWarning]]:
    grids = {protocol: table.grid(design, variant, protocol) for protocol in variant.protocols}
    across = metrics.differences(grids["memory"], grids["dialogue"]) if len(grids) == 2 else {}
    measured, across = _measured(grids, across)
    protocols = {
        protocol: _protocol(grid, table, measured[protocol], why_invalid(grid, grids.values()))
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
    grids: Mapping[ProtocolName, Grid], across: dict[str, Any]
) -> tuple[dict[ProtocolName, dict[str, Any]], dict[str, Any]]:
    """Every metric under each protocol, and `across` again, with each family's tests corrected."""
    families: dict[object, dict[Any, Any]] = {"variant": {"across": across}}
    for protocol, grid in grids.items():
        for name, metric in all_metrics(grid.experiment).items():
            family: object = (
                metric.family if metric.family == "variant" else (protocol, metric.family)
            )
            if name == grid.experiment.primary.name:
                family = protocol
            families.setdefault(family, {})[protocol, name] = metrics.measure(metric, grid)
    found = {key: its for family in families.values() for key, its in as_family(family).items()}
    by_protocol = {
        protocol: {name: found[protocol, name] for name in all_metrics(grid.experiment)}
        for protocol, grid in grids.items()
    }
    return by_protocol, found["across"]


def _protocol(
    grid: Grid, table: ResultTable, measured: dict[str, Any], invalid: InvalidCause | None
) -> ProtocolReport:
    usage, lines = grid.usage(), verdict.lines(grid, measured)
    tokens = grid.scores("recalled_tokens")
    figures = ProtocolReport(
        **measured,
        verdict="invalid" if invalid else verdict.verdict(grid, measured),
        invalid_because=invalid,
        lines=lines,
        quartets_needed=None if invalid else verdict.quartets_needed(grid, lines),
        examples=examples(grid),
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
    return PrimaryTest(share=1).effect(len(sums), min(float(np.mean((sums / pairs) ** 2)), 1))
