"""The figures that an experiment adds to the common ones, as it has declared them."""

from collections.abc import Iterator, Mapping, Sequence

from soba_agent.analysis.figures import Difference, WithOwnFigures
from soba_agent.records import Declaration, Estimate, Figure
from soba_agent.report.content import cells, words
from soba_agent.report.content.page import Block, Column, Paragraph, Row, Table
from soba_agent.report.text import in_unit

Sides = Mapping[str, WithOwnFigures]  # by the name of a column or a panel
BOUNDS = "≥ and ≤ mark a bound: {}. With ? the true figure may lie on either side."
NO_CROSSING = "a curve does not cross one half within the range that was run"
SIGNS = "Brackets: 95% intervals. * p ≤ 0.05, adjusted for every test but the primary one."


def rows(sides: Sequence[WithOwnFigures], figure: Figure, titled: bool = True) -> list[Row]:
    found = [_levels(side, figure) for side in sides]
    made = []
    for level in dict.fromkeys(level for each in found for level in each):
        label = _label(figure, level) if titled or level is None else level
        made.append(Row(label, [cells.of(figure, each.get(level)) for each in found]))
    return made


def table(title: str, sides: Sides, experiment: Declaration) -> Table:
    """The main figures, with a column for each side."""
    all_ = list(sides.values())
    return Table(title, list(sides), [r for f in experiment.main_figures for r in rows(all_, f)])


def key(tables: Sequence[Table], experiment: Declaration) -> list[Block]:
    labels = {row.label for each in tables for row in each.rows}
    meanings = [
        f"{with_unit(each)}: {each.meaning}."
        for each in experiment.main_figures
        if each.meaning and (each.by or each.title in labels)
    ]
    texts = (cell.text for each in tables for row in each.rows for cell in row.cells)
    bounded = any(text.startswith(tuple(cells.BOUND_SIGNS.values())) for text in texts)
    cause = next((f.bounded_by for f in experiment.figures if f.bounded_by), NO_CROSSING)
    text = " ".join([*meanings, *[BOUNDS.format(cause)] * bounded, SIGNS])
    return [Paragraph(text, tone="quiet")] if meanings else []


def findings(column: Column) -> Iterator[Paragraph]:
    declared = {figure.name: figure for figure in column.experiment.figures}
    primary = column.experiment.primary
    for finding in column.figures.findings:
        if finding.figure in column.experiment.errors:
            continue  # the summary has said it
        aside = ""
        if finding.figure and (estimate := column.figures.own(finding.figure).get(None)):
            figure = declared[finding.figure]
            aside = words.support(figure.title.lower(), estimate, figure.unit)
        is_main = finding.tone == "bad" or (primary and finding.figure == primary.name)
        yield Paragraph(finding.text, column.name, finding.tone, aside, minor=not is_main)


def changes(pair: WithOwnFigures, experiment: Declaration) -> dict[str, tuple[Difference, str]]:
    """Each main figure's difference between two sides, with its size in words."""
    return {
        f"{figure.title.lower()}{f' under {level}' * (level is not None)}": (
            change,
            _size(figure, change),
        )
        for figure in experiment.main_figures
        for level, change in _levels(pair, figure).items()
        if isinstance(change, Difference)
    }


def _size(figure: Figure, change: Difference) -> str:
    size = in_unit(figure, change.value or 0)
    return f"{size} (within the range that was run)" if getattr(change, "bound", None) else size


def _levels(side: WithOwnFigures, figure: Figure) -> dict[str | None, Estimate]:
    """With one source, a figure by source would only repeat the main one."""
    found = side.own(figure.name)
    return {} if figure.by == "source" and set(found) == {"self"} else found


def _label(figure: Figure, level: str | None) -> str:
    if level is None:
        return figure.title
    factor = "" if figure.by in (None, "source") else f"{figure.by} "
    return f"{figure.title}, {factor}{level}"


def with_unit(figure: Figure) -> str:
    unit = figure.counted_in or ("points" if figure.unit == "points" else "")
    return f"{figure.title}, in {unit}" if unit else figure.title
