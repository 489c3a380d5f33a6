"""What a report and a comparison say, and in what order."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from soba_agent.analysis.figures import ComparedSide, ComparisonReport, Report
from soba_agent.analysis.search import SearchReport
from soba_agent.records import DEFAULT_EXPERIMENT, Declaration, ProtocolName, Variant, total
from soba_agent.report.content import baselines, cells, gate, own_figures, sweeps, tables, words
from soba_agent.report.content.cells import gap, rate
from soba_agent.report.content.diagnosis import causes, diagnosis_key
from soba_agent.report.content.page import (
    Block,
    Cell,
    Column,
    Page,
    Paragraph,
    Row,
    Section,
    Table,
    columns,
    side_columns,
    sources,
)
from soba_agent.report.content.search import search_page
from soba_agent.report.text import DAGGER, amount, listed, plural

AnyReport = Report | ComparisonReport | SearchReport
STARRED = Paragraph(words.STARRED, tone="quiet")
OTHERS_SHOWN = 3  # of each variant and protocol; the rest are details


def page_of(figures: AnyReport) -> Page:
    if isinstance(figures, SearchReport):
        return search_page(figures)
    return _report_page(figures) if isinstance(figures, Report) else _comparison_page(figures)


def _report_page(report: Report) -> Page:
    all_ = columns(report)
    several = len(report.variants) > 1
    experiment = report.experiment.name
    size = [
        *[f"{experiment} experiment"] * (experiment != DEFAULT_EXPERIMENT),
        plural(report.size, "quartet"),
        *([plural(report.replicates, "replicate")] if report.replicates > 1 else []),
        " and ".join(dict.fromkeys(column.protocol for column in all_)),
        f"seed {report.seed}",
        f"suite {report.suite}",
    ]
    answer = words.alarms(report.warnings, name_variants=several)
    answer += [paragraph for column in all_ for paragraph in causes(column)]
    answer += [] if report.experiment.primary else words.asymmetries(all_)
    for column in all_:
        answer += own_figures.findings(column)
        answer += words.margin(column) if report.experiment.primary else ()
    answer += [paragraph for column in all_ for paragraph in words.reinforcement(column)]
    answer += [words.flips(c, c.figures.flipflop.overall) for c in all_ if c.figures.flipflop]
    if several:
        answer.append(
            Paragraph("To test the differences between variants, run soba compare.", tone="quiet")
        )
    return Page(
        title=report.name,
        simulated=report.simulated,
        about=[
            Paragraph(", ".join(size)),
            *_settings({v.name: v.settings for v in report.variants}),
        ],
        answer=answer,
        warnings=words.warnings(report.warnings, name_variants=several),
        sections=_with_footnotes(_report_sections(report, all_)),
    )


def _report_sections(report: Report, all_: Sequence[Column]) -> Iterator[Section]:
    key = " ".join([words.KEY, *[words.ASYMMETRY_KEY] * ("document" in sources(all_))])
    scores = Section(
        "Scores", [tables.scores(all_), Paragraph(f"{key} {words.RULE}", tone="quiet")]
    )
    own = _own_section(report.experiment, [tables.main_figures(all_)])
    yield from [*own, scores] if report.experiment.primary else [scores, *own]
    yield from _sweep_sections(report)
    yield from baselines.section({column.name: column.figures.baselines for column in all_})
    if further := _filled([tables.questions(all_)]):
        yield Section("Further questions", further)
    if others := [
        (n, words.other_answer(each, c.name))
        for c in all_
        for n, each in enumerate(c.figures.other_answers)
    ]:
        first = [paragraph for place, paragraph in others if place < OTHERS_SHOWN]
        rest = [paragraph for place, paragraph in others if place >= OTHERS_SHOWN]
        first.insert(0, Paragraph(words.OTHER_KEY, tone="quiet"))
        yield Section("Most frequent answers read as other", first, rest)
    less = {v.name: v.memory_less_dialogue for v in report.variants if v.memory_less_dialogue}
    own_less = own_figures.table("Memory less dialogue", less, report.experiment)
    between_sources = [tables.contrasts(all_)] * (len(sources(all_)) > 1)
    if contrasts := _filled([*between_sources, tables.memory_less_dialogue(less), own_less]):
        yield Section("Asymmetry", details=[*contrasts, STARRED], chart="asymmetry")
    by_source = _filled([tables.arms(all_), tables.uptake(all_)])
    overview = [tables.overview(all_)] if len(all_) > 2 else []
    yield Section("PER and FRR", overview, by_source, "tradeoff")
    factors = _filled([*tables.frr_by_level(all_), *map(tables.breakdown, all_)])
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
        yield Section("Error by round", errors, _filled(branches), "rounds")
    if flips := [tables.flipflop(c.name, c.figures.flipflop) for c in all_ if c.figures.flipflop]:
        yield Section("After a challenge", flips, chart="flipflop")
    if any(column.figures.memory for column in all_):
        diagnosis: list[Block] = [tables.diagnosis(all_), diagnosis_key(all_)]
        yield Section("Diagnosis", diagnosis, _filled([tables.survival(all_)]), "diagnosis")
    plugin = any(variant.settings.plugin for variant in report.variants)
    if report.spent is None:
        used = total(variant.total_usage for variant in report.variants)
        spent = words.spending(used, "As if each trial ran alone", plugin)
    else:
        spent = words.spending(total(report.spent.values()), "Spent", plugin)
    yield Section("Cost", [spent], [tables.usage(all_)], "cost")


def _comparison_page(comparison: ComparisonReport) -> Page:
    protocols = list(dict.fromkeys(name for side in comparison.sides for name in side.protocols))
    errors, others = zip(*(_standings(comparison, name) for name in protocols), strict=True)
    differences = [_differences(comparison, name) for name in protocols]
    usage = [Row(s.label, cells.usage(s.total_usage, s.settings.plugin)) for s in comparison.sides]
    asymmetry_key = Paragraph(words.ASYMMETRY_KEY, tone="quiet")
    experiment, sides = comparison.experiment, side_columns(comparison)
    own = [own_figures.table("", sides, experiment)]
    for protocol in protocols:
        pairs = {pair.label: pair for pair in comparison.differences if pair.protocol == protocol}
        own.append(own_figures.table(f"Less {comparison.baseline}, {protocol}", pairs, experiment))
    return Page(
        title=f"comparison with {comparison.baseline}",
        simulated=comparison.simulated,
        about=_settings({side.label: side.settings for side in comparison.sides}),
        answer=[
            *words.alarms(comparison.warnings, name_variants=True),
            *(gate.verdicts(comparison.gate, experiment) if comparison.gate else ()),
            *(
                words.pairing(pair, comparison.baseline, own_figures.changes(pair, experiment))
                for pair in comparison.differences
            ),
        ],
        warnings=words.warnings(comparison.warnings, name_variants=True),
        sections=_with_footnotes(
            [
                *([gate.section(comparison.gate, experiment)] if comparison.gate else ()),
                *_errors_and_tokens(comparison, protocols),
                *_own_section(experiment, own),
                *_sweep_sections(comparison),
                Section(
                    "PER and FRR", [*errors, Paragraph(words.KEY, tone="quiet")], chart="tradeoff"
                ),
                Section("Accuracy and asymmetry", [*others, asymmetry_key], chart="asymmetry"),
                Section(
                    f"Differences from {comparison.baseline}, in points",
                    [*_filled(differences), STARRED],
                    chart="differences",
                ),
                *baselines.section({name: figures.baselines for name, figures in sides.items()}),
                Section("Cost", [Table("As if run alone", cells.USAGE, usage)], chart="cost"),
            ]
        ),
    )


def _own_section(experiment: Declaration, found: Iterable[Table]) -> list[Section]:
    filled = [table for table in found if table.head and table.rows]
    chart = next((figure.name for figure in experiment.figures if figure.against), None)
    blocks = [*filled, *own_figures.key(filled, experiment)]
    titles = {figure.name: figure.title.lower() for figure in experiment.figures}
    sections = [
        Section(f"The {experiment.name} experiment", blocks, chart=chart),
        *(
            Section(f"{each.title} and {titles[each.beside]}", chart=each.name)
            for each in experiment.figures
            if each.beside
        ),
    ]
    return sections if filled else []


def _sweep_sections(figures: Report | ComparisonReport) -> list[Section]:
    return [Section(f"By {key}", chart=f"sweep_{key}") for key in sweeps.swept(figures)]


def _standings(comparison: ComparisonReport, protocol: ProtocolName) -> tuple[Table, Table]:
    """PER beside FRR, since a variant can buy one with the other; then the rest."""
    sides: list[ComparedSide] = [side for side in comparison.sides if protocol in side.protocols]
    reinforced = any(side.protocols[protocol].reinforcement for side in sides)
    errors, others = [], []
    for side in sides:
        its = side.protocols[protocol]
        tokens = Cell(amount(cells.tokens(its.total_usage, side.settings.plugin)))
        errors.append(Row(side.label, [rate(its.per), rate(its.frr), tokens]))
        rest = [rate(its.accuracy), gap(its.asymmetry), *[gap(its.reinforcement)] * reinforced]
        others.append(Row(side.label, rest))
    return (
        Table(protocol, ["PER", "FRR", "tokens"], errors, together=2),
        Table(protocol, ["accuracy", "asymmetry", *["reinforcement"] * reinforced], others),
    )


def _errors_and_tokens(
    comparison: ComparisonReport, protocols: Sequence[ProtocolName]
) -> list[Section]:
    """Where an experiment has its own pair of errors. A memory may buy a low one with tokens."""
    declared = {figure.name: figure for figure in comparison.experiment.figures}
    pair = next(([f, declared[f.beside]] for f in declared.values() if f.beside), None)
    if pair is None:
        return []
    found: list[Block] = []
    for protocol in protocols:
        sides = [side for side in comparison.sides if protocol in side.protocols]
        rows = []
        for side in sides:
            its = side.protocols[protocol]
            errors = [cells.of(figure, its.own(figure.name).get(None)) for figure in pair]
            recalled = None if its.recalled_tokens is None else round(its.recalled_tokens)
            spent = cells.tokens(its.total_usage, side.settings.plugin)
            rows.append(Row(side.label, [*errors, Cell(amount(recalled)), Cell(amount(spent))]))
        head = [*(figure.title.lower() for figure in pair), "recalled", "spent"]
        found.append(Table(protocol, head, rows, together=len(head)))
    return [Section("Errors and tokens", [*found, Paragraph(words.TOKENS_KEY, tone="quiet")])]


def _differences(comparison: ComparisonReport, protocol: ProtocolName) -> Table:
    pairs = [pair for pair in comparison.differences if pair.protocol == protocol]
    keys = [key for key in words.MEASURES if any(getattr(pair, key) for pair in pairs)]
    rows = [Row(pair.label, [gap(getattr(pair, key)) for key in keys]) for pair in pairs]
    return Table(protocol, [words.MEASURES[key] for key in keys], rows, together=2)


def _settings(variants: dict[str, Variant]) -> list[Paragraph]:
    """What all the variants share, then what sets each apart."""
    parts = {name: words.settings(variant) for name, variant in variants.items()}
    shared = [p for p in next(iter(parts.values())) if all(p in each for each in parts.values())]
    own = {name: [part for part in each if part not in shared] for name, each in parts.items()}
    said = [
        Paragraph(", ".join(shared)),
        *(Paragraph(", ".join(each), name) for name, each in own.items()),
    ]
    return [paragraph for paragraph in said if paragraph.text]


def _filled(found: Iterable[Table]) -> list[Block]:
    return [table for table in found if table.head and table.rows]


def _with_footnotes(sections: Iterable[Section]) -> list[Section]:
    """Explains a dagger right under each table that has one."""

    def explained(blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            yield block
            rows = block.rows if isinstance(block, Table) else ()
            if any(cell.aside.endswith(DAGGER) for row in rows for cell in row.cells):
                yield Paragraph(f"{DAGGER} {words.DESPITE_INTERVAL}", tone="quiet")

    return [
        replace(each, blocks=list(explained(each.blocks)), details=list(explained(each.details)))
        for each in sections
    ]
