"""The analysis of one run."""

from typing import get_args

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.cautions import PLUGIN, cautions
from soba_agent.analysis.figures import (
    Arm,
    Caution,
    ContrastName,
    Difference,
    Differences,
    Factor,
    ProtocolReport,
    Report,
    VariantReport,
)
from soba_agent.analysis.intervals import PAIRED, Floats, by_quartet, mean
from soba_agent.analysis.memory import memory
from soba_agent.analysis.other_answers import other_answers
from soba_agent.analysis.power import detectable_with
from soba_agent.analysis.rounds import flipflop, rounds
from soba_agent.analysis.significance import as_family
from soba_agent.analysis.table import Grid, Table
from soba_agent.records import SOURCES, TRAPS, Design, Purpose, Source, Usage, Variant, total


def analyse(design: Design, table: Table, spent: dict[Purpose, Usage] | None = None) -> Report:
    """Every figure of a run. `spent` is what the run really paid, and is passed through."""
    analysed = [analyse_variant(design, table, variant) for variant in design.variants]
    return Report(
        name=design.name,
        size=design.size,
        seed=design.seed,
        replicates=design.replicates,
        suite=design.suite,
        simulated=any(variant.simulated for variant in design.variants),
        variants=tuple(report for report, _ in analysed),
        warnings=(
            *(Caution(code="input", message=message) for message in design.cautions),
            *(warning for _, warnings in analysed for warning in warnings),
        ),
        spent=spent,
    )


def analyse_variant(
    design: Design, table: Table, variant: Variant
) -> tuple[VariantReport, list[Caution]]:
    grids = {protocol: table.grid(design, variant, protocol) for protocol in variant.protocols}
    contrasts = {protocol: metrics.contrasts(grid) for protocol, grid in grids.items()}
    across = metrics.differences(grids["memory"], grids["dialogue"]) if len(grids) == 2 else {}
    family = as_family(
        {("across", name): one for name, one in across.items()}
        | {(part, name): one for part, found in contrasts.items() for name, one in found.items()}
    )
    protocols = {
        protocol: _protocol(grid, {name: family[protocol, name] for name in contrasts[protocol]})
        for protocol, grid in grids.items()
    }
    across = {name: family["across", name] for name in across}
    usage = metrics.merge_usage(figures.usage for figures in protocols.values())
    report = VariantReport(
        name=variant.name,
        simulated=variant.simulated,
        settings=variant,
        protocols=protocols,
        memory_less_dialogue=Differences(**{"reinforcement": None} | across) if across else None,
        usage=usage,
        total_usage=total(usage.values()),
    )
    warnings = [w for name, grid in grids.items() for w in cautions(grid, name, protocols[name])]
    if variant.plugin:
        warnings.append(Caution(code="plugin", message=PLUGIN, variant=variant.name))
    return report, warnings


def _protocol(grid: Grid, contrasts: dict[ContrastName, Difference]) -> ProtocolReport:
    headline = metrics.headline(grid, grid.completed)
    uptake = grid.scores("uptake")
    elicited = not np.isnan(uptake).all()
    full_uptake = (uptake == 1).all(axis=-1, keepdims=True)
    arms = {source: _arm(grid, source, uptake if elicited else None) for source in SOURCES}
    pers = {source: arm.per.value for source, arm in arms.items() if arm.per.value is not None}
    revised = metrics.falsely_revised(grid)
    reinforcements = metrics.reinforcements(grid)
    usage = grid.usage()
    return ProtocolReport(
        **dict(headline),
        verdict=metrics.verdict(grid, headline),
        lines=metrics.lines(headline),
        counts=metrics.counts(grid),
        other_answers=other_answers(grid),
        detectable_effect=_detectable_effect(grid),
        worst_arm=max(pers, key=pers.__getitem__, default=None),
        arms=arms,
        trap_frr=mean(metrics.only(revised, ~grid.where("trap", None))),
        traps={trap: mean(metrics.only(revised, grid.where("trap", trap))) for trap in TRAPS},
        breakdowns={
            factor: {level: metrics.rates(grid, at) for level, at in grid.levels(factor).items()}
            for factor in get_args(Factor)
        },
        contrasts=contrasts,
        asymmetry_by_paraphrase={
            name: mean(metrics.asymmetries(grid, among), PAIRED, trials_each=2)
            for name, among in grid.levels("paraphrase").items()
        },
        uptake=mean(uptake) if elicited else None,
        full_uptake=metrics.headline(grid, full_uptake) if elicited else None,
        memory=memory(grid),
        rounds=rounds(grid),
        reinforcement=reinforcements.get("frozen"),
        self_less_document=reinforcements.get("document"),
        flipflop=flipflop(grid),
        usage=usage,
        total_usage=total(usage.values()),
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
