"""The analysis of one run."""

from typing import Any

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.baselines import baselines
from soba_agent.analysis.check_warnings import check_warnings
from soba_agent.analysis.figures import (
    REINFORCEMENTS,
    Arm,
    Differences,
    ProtocolReport,
    Report,
    ReportWarning,
    VariantReport,
)
from soba_agent.analysis.intervals import Floats, by_quartet, mean
from soba_agent.analysis.memory import memory, recalled_tokens
from soba_agent.analysis.next_steps import examples, quartets_needed
from soba_agent.analysis.other_answers import other_answers
from soba_agent.analysis.pairing import Side, can_pair
from soba_agent.analysis.power import detectable_with
from soba_agent.analysis.rounds import flipflop, rounds
from soba_agent.analysis.significance import as_family
from soba_agent.analysis.table import AnalysedExperiment, Grid, ResultTable
from soba_agent.analysis.validity import why_invalid
from soba_agent.analysis.warnings import ABOUT_ASYMMETRY, PLUGIN, protocol_warnings
from soba_agent.records import SOURCES, Design, InvalidCause, Purpose, Source, Usage, Variant, total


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
        experiment=table.experiment.declaration,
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
    experiment = table.experiment
    tests = {protocol: _tests(grid, experiment) for protocol, grid in grids.items()}
    name = figure.name if (figure := experiment.declaration.primary) else "asymmetry"
    primary = {p: {name: found.pop(name)} if name in found else {} for p, found in tests.items()}
    own = {p: {k: found.pop(k) for k in REINFORCEMENTS if k in found} for p, found in tests.items()}
    across = {}
    if len(grids) == 2:
        across = metrics.differences(grids["memory"], grids["dialogue"], experiment)
    family = as_family({"across": across, **tests})
    across = family["across"]
    protocols = {
        protocol: _protocol(
            grid,
            table,
            family[protocol] | as_family(own[protocol]) | primary[protocol],
            why_invalid(grid, grids.values()),
        )
        for protocol, grid in grids.items()
    }
    usage = metrics.merge_usage(figures.usage for figures in protocols.values())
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
        if not (variant.failed_check or (figure and warning.code in ABOUT_ASYMMETRY))
    ]
    warnings[:0] = check_warnings(variant)
    if variant.plugin:
        warnings.append(ReportWarning(code="plugin", message=PLUGIN, variant=variant.name))
    return report, warnings


def _tests(grid: Grid, experiment: AnalysedExperiment) -> dict[str, Any]:
    """The figures that a variant's Holm family may have to correct."""
    return {
        "asymmetry": metrics.asymmetry(grid, grid.completed),
        "contrasts": metrics.contrasts(grid),
        **experiment.measure(grid),
    }


def _protocol(
    grid: Grid, table: ResultTable, tests: dict[str, Any], invalid: InvalidCause | None
) -> ProtocolReport:
    rates = metrics.rates(grid, grid.completed)
    uptake = grid.scores("uptake")
    elicited = not np.isnan(uptake).all()
    full_uptake = (grid.completed & (uptake != 0)).all(axis=-1, keepdims=True)
    arms = {source: _arm(grid, source, uptake if elicited else None) for source in SOURCES}
    pers = {source: arm.per.value for source, arm in arms.items() if arm.per.value is not None}
    questions = {name: grid.question(name) for name in grid.columns.questions}
    broken_down = ["source", *(f.name for f in grid.factors if f.breakdown), "domain"]
    branches = metrics.reinforcements(grid)
    against = branches.get("frozen"), branches.get("document")
    usage, lines = grid.usage(), metrics.lines(rates)
    return ProtocolReport(
        **dict(rates),
        verdict="invalid" if invalid else metrics.verdict(grid, rates),
        invalid_because=invalid,
        lines=lines,
        quartets_needed=None if invalid else quartets_needed(grid, lines),
        examples=examples(grid),
        unreadable=mean(metrics.only(metrics.unreadable(grid), ~grid.tied)),
        counts=metrics.counts(grid),
        other_answers=other_answers(grid),
        detectable_effect=_detectable_effect(grid),
        worst_arm=max(pers, key=pers.__getitem__, default=None),
        arms=arms,
        questions={name: metrics.rates(each, each.completed) for name, each in questions.items()},
        breakdowns={
            factor: {level: metrics.rates(grid, at) for level, at in grid.levels(factor).items()}
            for factor in broken_down
        },
        uptake=mean(uptake) if elicited else None,
        full_uptake=metrics.headline(grid, full_uptake) if elicited else None,
        memory=memory(grid),
        rounds=rounds(grid),
        flipflop=flipflop(grid),
        usage=usage,
        total_usage=total(usage.values()),
        recalled_tokens=recalled_tokens(grid),
        baselines=baselines(grid, table.features(grid.variant)),
        findings=() if invalid else tuple(table.experiment.findings(tests, grid.variant.subject)),
        **dict(zip(REINFORCEMENTS, against, strict=True)) | tests,
    )


def _arm(grid: Grid, source: Source, uptake: Floats | None) -> Arm:
    among = grid.where("source", source)
    return Arm(
        **dict(metrics.rates(grid, among)),
        counts=metrics.counts(grid, SOURCES.index(source)),
        uptake=None if uptake is None else mean(metrics.only(uptake, among)),
    )


def _detectable_effect(grid: Grid) -> float | None:
    """At the discordance that the run showed. Replicates lower it, by averaging within quartets."""
    sums, pairs = by_quartet(metrics.asymmetries(grid))
    return detectable_with(len(sums), float(np.mean((sums / pairs) ** 2))) if len(sums) else None
