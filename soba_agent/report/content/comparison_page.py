"""What a comparison says, and in what order."""

from collections.abc import Iterator
from dataclasses import replace

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.paths import estimates
from soba_agent.records import View
from soba_agent.report.content import (
    about,
    baselines,
    cost,
    decision,
    gate,
    ranking,
    scenarios,
    sweeps,
    tables,
    views,
    warnings,
    words,
)
from soba_agent.report.content.page import Page, Section, sides


def comparison_page(comparison: ComparisonReport) -> Page:
    experiment, baseline = comparison.experiment, comparison.baseline
    protocols = {name for side in comparison.sides for name in side.protocols}
    grid = scenarios.table(sides(comparison), experiment) if experiment.scenarios else []
    return Page(
        title=about.title(side.settings for side in comparison.sides),
        simulated=comparison.simulated,
        subtitle=f"A comparison on the {experiment.name} experiment, with {baseline} as the "
        "baseline." + f" {words.SEQUENTIAL}" * comparison.sequential,
        summary=[
            *warnings.alarms(comparison.warnings, name_variants=True),
            *ranking.summary(comparison),
            about.differences(comparison.sides),
        ],
        findings=[
            words.pairing(
                p,
                baseline,
                estimates(p, experiment, *p.labels),
                experiment.errors,
                comparison.sequential,
            )
            for p in comparison.differences
        ],
        main_figures=[*grid, *ranking.blocks(comparison)],
        settings=about.settings({s.label: s.settings for s in comparison.sides}, experiment),
        warnings=warnings.warnings(
            comparison.warnings, name_variants=True, name_protocols=len(protocols) > 1
        ),
        decision=decision.blocks(comparison),
        decision_first=True,
        figures_first=True,
        sections=list(_sections(comparison, len(protocols) > 1)),
    )


def _sections(comparison: ComparisonReport, name_protocols: bool) -> Iterator[Section]:
    experiment, all_ = comparison.experiment, sides(comparison)
    named = {side.name: side.figures for side in all_}
    yield from gate.section(comparison)
    scored = tuple(each.name for each in tables.scored(experiment, [*experiment.arms]))
    for view in (View(title="Scores", tables=(scored,)), *views.views(experiment)):
        yield views.section(view, named, experiment)
    yield from sweeps.sections(comparison)
    pairs = {p.label + f", {p.protocol}" * name_protocols: p for p in comparison.differences}
    view = View(title=f"Differences from {comparison.baseline}", tables=((*experiment.by_name,),))
    yield replace(views.section(view, pairs, experiment, define=False), chart="differences")
    yield from baselines.section({name: its.baselines for name, its in named.items()}, experiment)
    yield Section("Cost", [cost.table(comparison)], chart="cost")
