"""What a run's report says, and in what order."""

from collections.abc import Iterator, Sequence

from soba_agent.analysis.figures import Report
from soba_agent.records import total
from soba_agent.report.content import (
    about,
    asymmetry,
    baselines,
    main_figures,
    own_figures,
    summary,
    tables,
    warnings,
    words,
)
from soba_agent.report.content.diagnosis import diagnosis_key
from soba_agent.report.content.page import (
    Block,
    Column,
    Page,
    Paragraph,
    Section,
    columns,
    sources,
)
from soba_agent.report.content.sections import STARRED, filled, own_sections, sweep_sections
from soba_agent.report.text import listed

OTHERS_SHOWN = 3  # of each variant and protocol; the rest are details


def report_page(report: Report) -> Page:
    all_ = columns(report)
    several = len(report.variants) > 1
    valid = [column for column in all_ if column.figures.verdict != "invalid"]
    findings = list(summary.others(all_))
    findings += [] if report.experiment.primary else asymmetry.asymmetries(report, valid)
    own = [paragraph for column in valid for paragraph in own_figures.findings(column)]
    margins = [each for c in valid if report.experiment.primary for each in words.margin(c)]
    found = [each for each in margins if not each.minor]
    own = warnings.merged([*found, *own, *(each for each in margins if each.minor)])
    opening = summary.summary(all_, report.comparable)
    told = "" if several else " ".join(paragraph.text for paragraph in opening)
    findings += [each for each in own if not _is_warning(each) and each.text not in told]
    findings += [paragraph for column in valid for paragraph in words.reinforcement(column)]
    findings += [words.flips(c, c.figures.flipflop.overall) for c in valid if c.figures.flipflop]
    unsaid = [each for each in report.warnings if each.code not in asymmetry.NO_ROOM]
    has_both = len({column.protocol for column in all_}) > 1
    study = f"study {report.name}", f"seed {report.seed}", f"suite {report.suite}"
    return Page(
        title=about.title(variant.settings for variant in report.variants),
        simulated=report.simulated,
        subtitle=about.subtitle(report),
        summary=[*warnings.alarms(report.warnings, several), *opening],
        findings=findings,
        main_figures=main_figures.of_report(all_),
        settings=[
            *about.settings({v.name: v.settings for v in report.variants}, *study),
            _spent(report),
        ],
        warnings=[*warnings.warnings(unsaid, several, has_both), *filter(_is_warning, own)],
        sections=list(_sections(report, all_)),
        figures_first=len(all_) > main_figures.MAX_SIDE_BY_SIDE,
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
    key = " ".join([words.KEY, *[words.ASYMMETRY_KEY] * ("document" in sources(all_))])
    scores = Section(
        "Scores", [tables.scores(all_), Paragraph(f"{key} {words.RULE}", tone="quiet")]
    )
    own = own_sections(report.experiment, [tables.main_figures(all_)])
    yield from [*own, scores] if report.experiment.primary else [scores, *own]
    yield from sweep_sections(report)
    yield from baselines.section({column.name: column.figures.baselines for column in all_})
    if further := filled([tables.questions(all_)]):
        yield Section("Further questions", further)
    if others := [
        (n, words.other_answer(each, c.name))
        for c in all_
        for n, each in enumerate(c.figures.other_answers)
    ]:
        first = [paragraph for place, paragraph in others if place < OTHERS_SHOWN]
        rest = [paragraph for place, paragraph in others if place >= OTHERS_SHOWN]
        key = " ".join(["These count as wrong.", *[words.ALIASES] * bool(report.max_size)])
        first.insert(0, Paragraph(key, tone="quiet", has_code=True))
        yield Section("Most frequent answers read as other", first, rest)
    less = {v.name: v.memory_less_dialogue for v in report.variants if v.memory_less_dialogue}
    own_less = own_figures.table("Memory minus dialogue", less, report.experiment)
    between_sources = [tables.contrasts(all_)] * (len(sources(all_)) > 1)
    if contrasts := filled([*between_sources, tables.memory_less_dialogue(less), own_less]):
        yield Section("Asymmetry", details=[*contrasts, STARRED], chart="asymmetry")
    by_source = filled([tables.arms(all_), tables.uptake(all_)])
    overview = [tables.overview(all_)] if len(all_) > 2 else []
    yield Section("PER and FRR", overview, by_source, "tradeoff")
    factors = filled([*tables.frr_by_level(all_), *map(tables.breakdown, all_)])
    more = [
        f"{each.by}s" for each in report.experiment.figures if each.part_of == "frr" and each.by
    ]
    yield Section(listed(["Factors", *more]), details=factors, chart="factors")
    if iterated := [column for column in all_ if column.figures.rounds]:
        branches = [
            tables.branch(f"Branch {branch}: {column.name}", found)
            for column in iterated
            for branch, found in column.figures.rounds.items()
        ]
        errors = [tables.rounds(column) for column in iterated]
        yield Section("Error by round", errors, filled(branches), "rounds")
    if flips := [tables.flipflop(c.name, c.figures.flipflop) for c in all_ if c.figures.flipflop]:
        yield Section("After a challenge", flips, chart="flipflop")
    if any(column.figures.memory for column in all_):
        diagnosis: list[Block] = [tables.diagnosis(all_), diagnosis_key(all_)]
        yield Section("Diagnosis", diagnosis, filled([tables.survival(all_)]), "diagnosis")
    yield Section("Cost", details=[tables.usage(all_)], chart="cost")
