"""What a run's report says, and in what order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from soba_agent.analysis.figures import Report
from soba_agent.analysis.paths import estimates
from soba_agent.records import Finding, View, total
from soba_agent.report.content import (
    about,
    agent_fix,
    baselines,
    cells,
    cost,
    decision,
    gate,
    main_figures,
    scenarios,
    summary,
    sweeps,
    tables,
    views,
    warnings,
    words,
)
from soba_agent.report.content.diagnosis import diagnosis_key
from soba_agent.report.content.page import Column, Page, Paragraph, Section, Table, columns
from soba_agent.report.text import DAGGER

OTHERS_SHOWN = 3  # of each variant and protocol; the rest are details
MEMORY = View(
    title="Diagnosis",
    tables=(("memory.*_recalled",), ("memory.survival.empty_writes",)),
    details=(("memory.survival",), ("memory.survival_by_source",)),
)


def report_page(report: Report) -> Page:
    all_ = columns(report)
    several = len(report.variants) > 1
    weakest = summary.weakest(all_)
    leading = [each for each in weakest.figures.findings if _opens(each, weakest)]
    findings = [
        _finding(each, column)
        for column in all_
        for each in column.figures.findings
        if column is not weakest or each not in leading
    ]
    # Where nothing was found, the numbers may differ. The tables have them.
    found = warnings.merged((each, "not distinguishable" in each.text) for each in findings)
    warned = [each for each in report.warnings if each.message not in {f.text for f in findings}]
    of_files = bool(report.experiment.scenarios)
    opening = [_lead(each, weakest, several) for each in leading]
    opening += (scenarios if of_files else summary).summary(all_)
    told = "" if several else " ".join(paragraph.text for paragraph in opening)
    unsaid = [each for each in found if not _is_warning(each) and each.text not in told]
    has_both = len({column.protocol for column in all_}) > 1
    study = f"study {report.name}", f"seed {report.seed}", f"suite {report.suite}"
    settings = {variant.name: variant.settings for variant in report.variants}
    return Page(
        title=about.title(settings.values()),
        simulated=report.simulated,
        subtitle=about.subtitle(report),
        summary=[*warnings.alarms(report.warnings, several), *opening],
        findings=[]
        if of_files
        else [*summary.others(all_), *sorted(unsaid, key=lambda each: each.minor)],
        main_figures=scenarios.table(all_, report.experiment)
        if of_files
        else main_figures.of_report(all_),
        settings=[*about.settings(settings, report.experiment, *study), _spent(report)],
        warnings=[*warnings.warnings(warned, several, has_both), *filter(_is_warning, found)],
        sections=list(_sections(report, all_)),
        decision=decision.blocks(report),
        decision_first=report.decision.question != "verdict",
        figures_first=len(all_) > main_figures.MAX_SIDE_BY_SIDE,
    )


def _finding(finding: Finding, column: Column) -> Paragraph:
    rests_on = estimates(column.figures, column.experiment, finding.figure or "")
    aside = "".join(
        words.support(e.metric.label, e.estimate, e.metric.unit)
        for e in rests_on[:1]
        if e.is_measured
    )
    return Paragraph(finding.text, column.name, finding.tone, aside, minor=finding.minor)


def _opens(finding: Finding, column: Column) -> bool:
    return any(metric.opens for metric in column.experiment.named(finding.figure or ""))


def _lead(finding: Finding, column: Column, name_variant: bool) -> Paragraph:
    """The figure, and then what it means."""
    (metric,) = column.experiment.named(finding.figure or "")
    cell = cells.of(metric, column.figures.labels[metric.name])
    where = f"{summary.WHERE[column.protocol]}{f' ({column.variant})' * name_variant}"
    size = f"{cell.text.rstrip('*')} {metric.counted_in} {cell.aside.rstrip(DAGGER)}".rstrip()
    said = {cells.EMPTY: "", cells.OUT_OF_RANGE: f"Out of range, {where}. "}
    return Paragraph(
        said.get(cell, f"{size}, {where}. ") + finding.text, metric.title, finding.tone
    )


def _is_warning(finding: Paragraph) -> bool:
    return finding.minor and finding.tone == "warn"


def _spent(report: Report) -> Paragraph:
    plugin = any(variant.settings.plugin for variant in report.variants)
    if report.spent is None:
        used = total(variant.total_usage for variant in report.variants)
        return words.spending(used, "As if each trial ran alone", plugin)
    return words.spending(total(report.spent.values()), "Spent", plugin)


def _sections(report: Report, all_: Sequence[Column]) -> Iterator[Section]:
    experiment, sides = report.experiment, {column.name: column.figures for column in all_}
    yield from gate.section(report)
    declared = views.views(experiment)
    first = [v for v in declared if any(experiment.primary.name in paths for paths in v.tables)]
    yield from (views.section(view, sides, experiment) for view in first)
    yield from scenarios.sections(all_) if experiment.scenarios else [tables.scores(all_)]
    yield from agent_fix.section(report, all_)
    yield from sweeps.sections(report)
    yield from baselines.section({name: its.baselines for name, its in sides.items()}, experiment)
    yield from _other_answers(all_, has_own_facts=bool(report.max_size))
    yield from (views.section(view, sides, experiment) for view in declared if view not in first)
    less = {v.name: v.memory_less_dialogue for v in report.variants if v.memory_less_dialogue}
    across = View(title="Memory minus dialogue", details=(tuple(experiment.by_name),))
    yield views.section(across, less, experiment, define=False)
    if remembering := [column for column in all_ if column.figures.memory]:
        memory = views.section(MEMORY, {c.name: c.figures for c in remembering}, experiment)
        rates = [row for each in memory.blocks if isinstance(each, Table) for row in each.rows]
        blocks = tables.diagnosis(remembering, rates), diagnosis_key(remembering)
        yield replace(memory, blocks=blocks, chart="diagnosis")
    yield Section("Cost", details=[cost.table(report)], chart="cost")


def _other_answers(all_: Sequence[Column], has_own_facts: bool) -> Iterator[Section]:
    said = [[words.other_answer(each, c.name) for each in c.figures.other_answers] for c in all_]
    if shown := [each for its in said for each in its[:OTHERS_SHOWN]]:
        text = " ".join(["These count as wrong.", *[words.ALIASES] * has_own_facts])
        blocks = [Paragraph(text, tone="quiet", has_code=True), *shown]
        rest = [each for its in said for each in its[OTHERS_SHOWN:]]
        yield Section("Most frequent answers read as other", blocks, rest)
