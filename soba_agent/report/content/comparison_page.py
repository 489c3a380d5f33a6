"""What a comparison says, and in what order."""

from soba_agent.analysis.comparison_figures import ComparedSide, ComparisonReport
from soba_agent.records import ProtocolName
from soba_agent.report.content import (
    about,
    baselines,
    cells,
    gate,
    own_figures,
    ranking,
    warnings,
    words,
)
from soba_agent.report.content.cells import gap, rate
from soba_agent.report.content.page import (
    Cell,
    Page,
    Paragraph,
    Row,
    Section,
    Table,
    side_columns,
)
from soba_agent.report.content.sections import STARRED, filled, own_sections, sweep_sections
from soba_agent.report.text import amount


def comparison_page(comparison: ComparisonReport) -> Page:
    protocols = list(dict.fromkeys(name for side in comparison.sides for name in side.protocols))
    errors, others = zip(*(_standings(comparison, name) for name in protocols), strict=True)
    differences = [_differences(comparison, name) for name in protocols]
    usage = [Row(s.label, cells.usage(s.total_usage, s.settings.plugin)) for s in comparison.sides]
    asymmetry_key = Paragraph(words.ASYMMETRY_KEY, tone="quiet")
    experiment, sides = comparison.experiment, side_columns(comparison)
    own = [own_figures.table("", sides, experiment)]
    for protocol in protocols:
        pairs = {pair.label: pair for pair in comparison.differences if pair.protocol == protocol}
        own.append(own_figures.table(f"Minus {comparison.baseline}, {protocol}", pairs, experiment))
    return Page(
        title=about.title(side.settings for side in comparison.sides),
        simulated=comparison.simulated,
        subtitle=f"A comparison on the {experiment.name} experiment, with {comparison.baseline} "
        "as the baseline.",
        summary=[
            *warnings.alarms(comparison.warnings, name_variants=True),
            *gate.verdicts(comparison),
            *ranking.summary(comparison),
        ],
        findings=[
            words.pairing(pair, comparison.baseline, own_figures.changes(pair, experiment))
            for pair in comparison.differences
        ],
        main_figures=ranking.blocks(comparison),
        settings=about.settings({side.label: side.settings for side in comparison.sides}),
        warnings=warnings.warnings(
            comparison.warnings, name_variants=True, name_protocols=len(protocols) > 1
        ),
        figures_first=True,
        sections=(
            [
                *([gate.section(comparison.gate, experiment)] if comparison.gate else ()),
                *own_sections(experiment, own),
                *sweep_sections(comparison),
                Section(
                    "PER and FRR", [*errors, Paragraph(words.KEY, tone="quiet")], chart="tradeoff"
                ),
                Section("Accuracy and asymmetry", [*others, asymmetry_key], chart="asymmetry"),
                Section(
                    f"Differences from {comparison.baseline}, in points",
                    [*filled(differences), STARRED],
                    chart="differences",
                ),
                *baselines.section({name: figures.baselines for name, figures in sides.items()}),
                Section("Cost", [Table("As if run alone", cells.USAGE, usage)], chart="cost"),
            ]
        ),
    )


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


def _differences(comparison: ComparisonReport, protocol: ProtocolName) -> Table:
    pairs = [pair for pair in comparison.differences if pair.protocol == protocol]
    keys = [key for key in words.MEASURES if any(getattr(pair, key) for pair in pairs)]
    rows = [Row(pair.label, [gap(getattr(pair, key)) for key in keys]) for pair in pairs]
    return Table(protocol, [words.MEASURES[key] for key in keys], rows, together=2)
