"""The few figures that a report opens with, and that a ranking shows."""

from collections.abc import Sequence
from dataclasses import replace

from soba_agent.records import Declaration, Estimate, Metric
from soba_agent.report.content import cells, views, words
from soba_agent.report.content.page import Block, Cell, Column, Paragraph, Row, Table
from soba_agent.report.content.tables import is_measured, verdict
from soba_agent.report.text import DAGGER, interval

MAX_SIDE_BY_SIDE = 2  # with more variants and protocols, each is a row


def of_report(columns: Sequence[Column]) -> list[Block]:
    experiment = columns[0].experiment
    metrics = [m for m in experiment.headline if any(is_measured(m, c) for c in columns)]
    found = {
        column.name: [
            verdict(column.figures),
            *(cell(each, column.figures.labels[each.name]) for each in metrics),
        ]
        for column in columns
    }
    if len(columns) > MAX_SIDE_BY_SIDE:
        rows = [Row(name, its) for name, its in found.items()]
        table = Table("", ["verdict", *map(words.spelt_out, metrics)], rows)
    else:
        labels = ["Verdict", *map(views.heading, metrics)]
        rows = [Row(label, its) for label, *its in zip(labels, *found.values(), strict=True)]
        table = Table("", list(found), rows, together=len(found))
        metrics = [each for each in metrics if not each.plain]
    return [table, key([table], metrics, experiment)]


def cell(figure: Metric, estimate: Estimate | None) -> Cell:
    """With its interval in whole points, so that several fit side by side."""
    full = cells.of(figure, estimate)
    if estimate is None or figure.unit == "number":
        return full
    ends = interval(estimate, ".0f" if figure.unit == "rate" else "+z.0f")
    return replace(full, aside=ends + DAGGER * full.aside.endswith(DAGGER))


def key(
    tables: Sequence[Table], defined: Sequence[Metric], experiment: Declaration, *more: str
) -> Paragraph:
    scope = "in every arm of every scenario" if experiment.scenarios else "over all sources"
    needs = f"A pass needs {words.pass_lines(experiment)}, {scope}."
    return views.key(tables, defined, experiment, needs, *more)
