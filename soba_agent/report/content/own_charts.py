"""The charts of the figures that an experiment has declared."""

from collections.abc import Mapping, Sequence

from soba_agent.records import RATIONAL, Declaration, Estimate, Figure
from soba_agent.report.content import cells
from soba_agent.report.content.own_figures import Sides
from soba_agent.report.content.shapes import STYLES, Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.content.tables import thinned

MAX_PLACES = 25  # on one curve
MAX_TICKS = 13
TIPPING = "How much evidence changes its mind?"
AGAINST_RATIONAL = (
    "The wide grey line is a rational reader: a curve above it is too stubborn, and one below it "
    "too fickle."
)


def charts(sides: Sides, experiment: Declaration) -> dict[str, Chart]:
    """By kind: the sets of curves, and each figure against its opposite error."""
    declared = {figure.name: figure for figure in experiment.figures}
    curves: dict[str, list[Figure]] = {}
    for figure in experiment.figures:
        if figure.against:
            curves.setdefault(figure.chart or figure.name, []).append(figure)
    return {
        **{kind: _curves(sides, figures) for kind, figures in curves.items()},
        **{f.name: _errors(sides, f, declared[f.beside]) for f in experiment.figures if f.beside},
    }


def _curves(sides: Sides, figures: Sequence[Figure]) -> Chart:
    """A panel for each side and figure. The first figure gives the words."""
    first = figures[0]
    found = {(name, f): side.curves(f.name) for name, side in sides.items() for f in figures}
    places = sorted({float(at) for its in found.values() for curve in its.values() for at in curve})
    panels = [_panel(name, figure, its, places or [0, 1]) for (name, figure), its in found.items()]
    caption = first.caption or f"One curve for each {first.by}. {AGAINST_RATIONAL}"
    caption += " Upright lines are 95% intervals."
    return Chart(first.heading or TIPPING, caption, "lines", panels)


def _panel(
    title: str, figure: Figure, curves: Mapping[str, Mapping[str, Estimate]], places: list[float]
) -> Panel:
    """A rational curve that was measured is of errors. One that was declared is of a choice."""
    is_measured = RATIONAL in curves
    sign = "+" if places[0] < 0 else ""
    ticks = [(at, f"{at:{sign}g}" if at else "0") for at in thinned(places, MAX_TICKS)]
    label = f"{figure.against}: {figure.meaning}"
    if is_measured:
        title, label = f"{title}: {figure.meaning}", str(figure.against)
    x = Axis(label, places[0] - 0.3, places[-1] + 0.3, ticks)
    percents = [(at, f"{at}%") for at in range(0, 101, 25)]
    y = Axis(figure.title.lower(), 0, 100, percents, line=None if is_measured else 50)
    measured = [(float(at), each.value) for at, each in curves.get(RATIONAL, {}).items()]
    rational = [(at, 100 * rate) for at, rate in (*figure.rational, *measured) if rate is not None]
    drawn = {level: curve for level, curve in curves.items() if level != RATIONAL}
    # The early days are where a curve turns, so they are the last to be left out.
    shown = {*places[: MAX_PLACES // 3], *thinned(places, MAX_PLACES)}
    series = []
    for index, (level, curve) in enumerate(drawn.items()):
        shift = (index - (len(drawn) - 1) / 2) * 0.09
        points = [
            Point(Interval.exact(float(at) + shift), interval, _tip(level, rate))
            for at, rate in curve.items()
            if float(at) in shown and (interval := Interval.of(rate))
        ]
        series.append(Series(level, STYLES.get(level, index), points))
    return Panel(title, x, y, series, backdrop=rational)


def _errors(sides: Sides, figure: Figure, opposite: Figure) -> Chart:
    series = []
    for style, (name, side) in enumerate(sides.items()):
        up, across = (side.own(each.name).get(None) for each in (figure, opposite))
        tip = f"{name}, {_tip(figure.title, up)}, {_tip(opposite.title, across)}"
        x, y = Interval.of(across), Interval.of(up)
        series.append(Series(name, style, [Point(x, y, tip)] if x and y else []))
    points = [point for each in series for point in each.points]
    panel = Panel(
        "",
        Axis.around(opposite.title.lower(), (point.x for point in points), "%"),
        Axis.around(figure.title.lower(), (point.y for point in points), "%"),
        series,
    )
    caption = "Lower left is better. Crosses are 95% intervals. Nested markers share a place."
    return Chart(figure.heading or figure.title, caption, "dots", [panel])


def _tip(name: str, rate: Estimate | None) -> str:
    cell = cells.rate(rate)
    return f"{name}: {cell.text} {cell.aside}"
