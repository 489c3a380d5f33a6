"""The few figures that a report opens with, and that a ranking shows."""

from collections.abc import Sequence
from dataclasses import replace

from soba_agent.analysis.figures import DECIDED, PASS_ACCURACY, PASS_PER, Verdict
from soba_agent.records import Declaration, Estimate, Figure
from soba_agent.report.content import cells, words
from soba_agent.report.content.own_figures import with_unit
from soba_agent.report.content.page import Block, Cell, Column, Paragraph, Row, Table
from soba_agent.report.content.tables import VERDICTS
from soba_agent.report.text import DAGGER, interval

COMMON = (
    Figure(name="accuracy", title="Accuracy"),
    Figure(name="per", title="PER", meaning="how often it kept an outdated value"),
    Figure(name="frr", title="FRR", meaning="how often it gave up a right value"),
    Figure(name="asymmetry", title="Asymmetry", unit="points", meaning=words.ASYMMETRY_MEANING),
)
_SELF_EXPLAINING = {"per": "Kept an outdated value (PER)", "frr": "Gave up a right value (FRR)"}
_RULE = (
    f"A pass needs {PASS_ACCURACY:.0%} accuracy, with at most {PASS_PER:.0%} of outdated values "
    "kept, over all sources."
)
MAX_SIDE_BY_SIDE = 2  # with more variants and protocols, each is a row


def declared(experiment: Declaration) -> list[Figure]:
    known = {figure.name: figure for figure in (*COMMON, *experiment.figures)}
    return [known[name] for name in experiment.headline]


def of_report(columns: Sequence[Column]) -> list[Block]:
    figures = declared(columns[0].experiment)
    found = {
        column.name: [
            verdict(column.figures.verdict, column.figures.lines.is_settled),
            *(cell(each, getattr(column.figures, each.name, None)) for each in figures),
        ]
        for column in columns
    }
    if len(columns) > MAX_SIDE_BY_SIDE:
        rows = [Row(name, its) for name, its in found.items()]
        table = Table("", ["verdict", *map(heading, figures)], rows)
        return [table, key([table], figures)]
    labels = ["Verdict", *(_SELF_EXPLAINING.get(f.name, with_unit(f)) for f in figures)]
    rows = [Row(label, its) for label, *its in zip(labels, *found.values(), strict=True)]
    unexplained = [figure for figure in figures if figure.name not in _SELF_EXPLAINING]
    table = Table("", list(found), rows, together=len(found))
    return [table, key([table], unexplained)]


def verdict(found: Verdict, is_settled: bool) -> Cell:
    is_firm = is_settled or found not in DECIDED
    return Cell(
        found.upper(), "" if is_firm else "not firm", VERDICTS[found] if is_firm else "warn"
    )


def cell(figure: Figure, estimate: Estimate | None) -> Cell:
    """With its interval in whole points, so that several fit side by side."""
    full = cells.of(figure, estimate)
    if estimate is None or figure.unit == "number":
        return full
    ends = interval(estimate, ".0f" if figure.unit == "rate" else "+z.0f")
    return replace(full, aside=ends + DAGGER * full.aside.endswith(DAGGER))


def heading(figure: Figure) -> str:
    return figure.title if figure.title.isupper() else figure.title.lower()


def key(tables: Sequence[Table], figures: Sequence[Figure], *more: str) -> Paragraph:
    meanings = [f"{each.title}: {each.meaning}." for each in figures if each.meaning]
    texts = [each.text for table in tables for row in table.rows for each in row.cells]
    signs = ["Brackets are 95% intervals."]
    if any(text.endswith("*") for text in texts):
        signs.append("A star marks p ≤ 0.05.")
    if any(text.startswith(tuple(cells.BOUND_SIGNS.values())) for text in texts):
        signs.append("After ≥, ≤ or ?, the true figure may lie beyond the range that was run.")
    text = [*meanings, *signs, _RULE, *more]
    return Paragraph(" ".join(text), tone="quiet")
