"""The figures that an experiment adds to the common ones, as it has declared them."""

from collections.abc import Iterator, Mapping, Sequence

from soba_agent.analysis.figures import Difference, WithOwnFigures
from soba_agent.records import Declaration, Estimate, Figure
from soba_agent.report.content import cells, words
from soba_agent.report.content.page import Block, Column, Paragraph, Row, Table
from soba_agent.report.content.shapes import STYLES, Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.text import in_unit

Sides = Mapping[str, WithOwnFigures]  # by the name of a column or a panel
BOUNDS = (
    "≥ and ≤ mark a bound: a curve does not cross one half within the range that was run. "
    "With ? the true figure may lie on either side."
)
SIGNS = "Brackets: 95% intervals. * p ≤ 0.05, adjusted for every test but the primary one."


def rows(sides: Sequence[WithOwnFigures], figure: Figure, titled: bool = True) -> list[Row]:
    found = [side.own(figure.name) for side in sides]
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
    meanings = [
        f"{each.title}{_unit(each)}: {each.meaning}."
        for each in experiment.main_figures
        if each.meaning
    ]
    texts = (cell.text for each in tables for row in each.rows for cell in row.cells)
    bounded = any(text.startswith(tuple(cells.BOUND_SIGNS.values())) for text in texts)
    text = " ".join([*meanings, *[BOUNDS] * bounded, SIGNS])
    return [Paragraph(text, tone="quiet")] if meanings else []


def findings(column: Column) -> Iterator[Paragraph]:
    declared = {figure.name: figure for figure in column.experiment.figures}
    for finding in column.figures.findings:
        aside = ""
        if finding.figure and (estimate := column.figures.own(finding.figure).get(None)):
            figure = declared[finding.figure]
            aside = words.support(figure.title.lower(), estimate, figure.unit == "number")
        yield Paragraph(finding.text, column.name, finding.tone, aside)


def changes(pair: WithOwnFigures, experiment: Declaration) -> dict[str, tuple[Difference, str]]:
    """Each main figure's difference between two sides, with its size in words."""
    return {
        f"{figure.title.lower()}{f' under {level}' * (level is not None)}": (
            change,
            in_unit(figure, change.value or 0),
        )
        for figure in experiment.main_figures
        for level, change in pair.own(figure.name).items()
        if isinstance(change, Difference)
    }


def curves(sides: Sides, experiment: Declaration) -> dict[str, Chart]:
    """A chart for each figure that is a set of curves, with a panel for each side."""
    return {each.name: _curves(sides, each) for each in experiment.figures if each.against}


def _curves(sides: Sides, figure: Figure) -> Chart:
    found = {name: side.curves(figure.name) for name, side in sides.items()}
    places = sorted(
        {float(at) for each in found.values() for curve in each.values() for at in curve}
    )
    first, last = (places[0], places[-1]) if places else (0, 1)
    ticks = [(at, f"{at:+g}" if at else "0") for at in places]
    x = Axis(f"{figure.against}: {figure.meaning}", first - 0.3, last + 0.3, ticks)
    y = Axis(figure.title.lower(), 0, 100, [(at, f"{at}%") for at in range(0, 101, 25)], line=50)
    rational = [(at, 100 * rate) for at, rate in figure.rational]
    panels = []
    for title, by_level in found.items():
        series = []
        for index, (level, curve) in enumerate(by_level.items()):
            shift = (index - (len(by_level) - 1) / 2) * 0.09
            points = [
                Point(Interval.exact(float(at) + shift), interval, _tip(level, rate))
                for at, rate in curve.items()
                if (interval := Interval.of(rate))
            ]
            series.append(Series(level, STYLES.get(level, index), points))
        panels.append(Panel(title, x, y, series, backdrop=rational))
    caption = (
        f"One curve for each {figure.by}. The wide grey line is a rational reader: a curve above "
        "it is too stubborn, and one below it too fickle. Upright lines are 95% intervals."
    )
    return Chart("How much evidence changes its mind?", caption, "lines", panels)


def _tip(level: str, rate: Estimate) -> str:
    cell = cells.rate(rate)
    return f"{level}: {cell.text} {cell.aside}"


def _label(figure: Figure, level: str | None) -> str:
    if level is None:
        return figure.title
    factor = "" if figure.by in (None, "source") else f"{figure.by} "
    return f"{figure.title}, {factor}{level}"


def _unit(figure: Figure) -> str:
    unit = figure.counted_in or ("points" if figure.unit == "points" else "")
    return f", in {unit}" if unit else ""
