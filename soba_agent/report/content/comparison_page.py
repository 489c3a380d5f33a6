"""What a comparison says, and in what order."""

from collections.abc import Iterator

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.paths import estimates
from soba_agent.records import View
from soba_agent.report.content import (
    about,
    baselines,
    cells,
    gate,
    ranking,
    sweeps,
    views,
    warnings,
    words,
)
from soba_agent.report.content.page import Page, Row, Section, Table, side_columns


def comparison_page(comparison: ComparisonReport) -> Page:
    experiment, baseline = comparison.experiment, comparison.baseline
    protocols = {name for side in comparison.sides for name in side.protocols}
    return Page(
        title=about.title(side.settings for side in comparison.sides),
        simulated=comparison.simulated,
        subtitle=f"A comparison on the {experiment.name} experiment, with {baseline} as the "
        "baseline.",
        summary=[
            *warnings.alarms(comparison.warnings, name_variants=True),
            *gate.verdicts(comparison),
            *ranking.summary(comparison),
        ],
        findings=[
            words.pairing(p, baseline, estimates(p, experiment, *p.labels), experiment.errors)
            for p in comparison.differences
        ],
        main_figures=ranking.blocks(comparison),
        settings=about.settings({s.label: s.settings for s in comparison.sides}, experiment),
        warnings=warnings.warnings(
            comparison.warnings, name_variants=True, name_protocols=len(protocols) > 1
        ),
        figures_first=True,
        sections=list(_sections(comparison, len(protocols) > 1)),
    )


def _sections(comparison: ComparisonReport, name_protocols: bool) -> Iterator[Section]:
    experiment, sides = comparison.experiment, side_columns(comparison)
    compared = (tuple(name for name, metric in experiment.by_name.items() if metric.compared),)
    if comparison.gate:
        yield gate.section(comparison.gate, experiment)
    yield views.section(View(title="Scores", tables=compared), sides, experiment)
    yield from (Section(v.title, chart=v.plot.name) for v in experiment.views if v.plot)
    yield from sweeps.sections(comparison)
    pairs = {p.label + f", {p.protocol}" * name_protocols: p for p in comparison.differences}
    title = f"Differences from {comparison.baseline}"
    changes = views.section(View(title=title, tables=compared), pairs, experiment)
    yield Section(title, changes.blocks, chart="differences")
    yield from baselines.section({name: its.baselines for name, its in sides.items()}, experiment)
    usage = [Row(s.label, cells.usage(s.total_usage, s.settings.plugin)) for s in comparison.sides]
    yield Section("Cost", [Table("As if run alone", cells.USAGE, usage)], chart="cost")
