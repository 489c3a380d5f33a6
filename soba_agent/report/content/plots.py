"""The three shapes of chart that an experiment can declare."""

from collections.abc import Iterable, Mapping, Sequence

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.paths import Found, estimates
from soba_agent.records import RATIONAL, Declaration, Estimate, Labelled, Metric, Plot
from soba_agent.report.content import cells, views, words
from soba_agent.report.content.shapes import Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.text import DAGGER, thinned

Rows = Mapping[str, Sequence[Found]]  # by label; the metrics of one row are its series
MAX_PLACES = 25  # on one curve
MAX_TICKS = 13
FILLED = "Lines are unadjusted 95% intervals. Only filled dots are distinguishable from zero."


def of_rows(title: str, panels: Iterable[tuple[str, Rows]], axis: str = "") -> Chart:
    """Figures of one unit share a scale, and each unit gets a panel."""
    split = [
        (
            name,
            unit,
            {label: [e for e in found if _unit(e) == unit] for label, found in rows.items()},
        )
        for name, rows in panels
        for unit in dict.fromkeys(_unit(each) for found in rows.values() for each in found)
    ]
    every = [each for _, _, rows in split for found in rows.values() for each in found]
    drawn = []
    for name, unit, rows in split:
        alike = [each for each in every if _unit(each) == unit]
        metrics = list({each.metric.title: each.metric for each in alike}.values())
        has_series = any(len(found) > 1 for found in rows.values())
        label = axis or (views.with_unit(metrics[0]) if len(metrics) == 1 else unit)
        line = 0 if unit != "rate" else next((100 * m.line for m in metrics if m.line), None)
        x = Axis.around(label, _intervals(alike), "%" * (unit == "rate"), line)
        series = [_series(rows, m, n, len(metrics)) for n, m in enumerate(metrics)] * has_series
        notes = [] if series else [_note(found[0]) if found else "" for found in rows.values()]
        drawn.append(Panel(name, x, Axis.of_rows(list(rows)), series or [_series(rows)], notes))
    tests = [each.estimate for each in every if isinstance(each.estimate, Difference)]
    caption = FILLED if tests else "Lines are 95% intervals."
    caption += f" {DAGGER} {words.DESPITE_INTERVAL}" * any(each.despite_interval for each in tests)
    return Chart(title, caption, "dots", drawn)


def _series(rows: Rows, metric: Metric | None = None, place: int = 0, count: int = 1) -> Series:
    shift = 0.34 * (place - (count - 1) / 2) / max(count - 1, 1)
    points = [
        Point(
            interval,
            Interval.exact(row + shift),
            _tip(label, each.metric, each.estimate),
            _is_hollow(each.estimate),
        )
        for row, (label, found) in enumerate(rows.items())
        for each in found
        if (not metric or each.metric.title == metric.title) and (interval := _interval(each))
    ]
    return Series(metric.title if metric else "", count - 1 - place, points)


def errors(plot: Plot, groups: Mapping[str, views.Sides], experiment: Declaration) -> Chart:
    """A panel for each group, with a cross for each of its members."""
    up, across = experiment.named(*plot.paths)

    def series(name: str, style: int, figures: Labelled) -> Series:
        x, y = (Interval.of(getattr(figures, each.name)) for each in (across, up))
        tips = (_tip(each.title, each, getattr(figures, each.name)) for each in (up, across))
        return Series(name, style, [Point(x, y, ", ".join([name, *tips]))] if x and y else [])

    drawn = {
        title: [
            series(name, experiment.styles.get(name, n), sides[name])
            for n, name in enumerate(sides)
        ]
        for title, sides in groups.items()
    }
    points = [point for its in drawn.values() for each in its for point in each.points]
    x = Axis.around(across.label, (point.x for point in points), "%")
    y = Axis.around(up.label, (point.y for point in points), "%", up.line and 100 * up.line)
    mark = [f"{up.title} must be {words.line(up)}, the dashed line."] if up.line else []
    caption = ["Lower left is better.", *views.meanings([up, across]), *mark]
    caption.append("Crosses are 95% intervals. Nested markers share a place.")
    return Chart(
        plot.title, " ".join(caption), "dots", [Panel(t, x, y, s) for t, s in drawn.items()]
    )


def curves(plot: Plot, sides: views.Sides, experiment: Declaration) -> Chart:
    panels = [
        _curves(name, plot, found, experiment.styles)
        for name, figures in sides.items()
        for path in plot.paths
        if (found := estimates(figures, experiment, path))
    ]
    return Chart(plot.title, f"{plot.caption} Upright lines are 95% intervals.", "lines", panels)


def _curves(title: str, plot: Plot, found: Sequence[Found], styles: Mapping[str, int]) -> Panel:
    lines: dict[str, dict[float, Found]] = {}
    for each in found:
        lines.setdefault(each.levels[0], {})[float(each.levels[-1])] = each
    places, metric = sorted({at for line in lines.values() for at in line}), found[0].metric
    sign = "+" if places[0] < 0 else ""
    ticks = [(at, f"{at:{sign}g}" if at else "0") for at in thinned(places, MAX_TICKS)]
    x = Axis(plot.axis, places[0] - 0.3, places[-1] + 0.3, ticks)
    measured = [(at, each.estimate.value) for at, each in lines.pop(RATIONAL, {}).items()]
    rational = [(at, 100 * rate) for at, rate in (*plot.rational, *measured) if rate is not None]
    y = Axis.around(metric.label, _intervals(found), "%")
    if rational:
        percents = [(at, f"{at}%") for at in range(0, 101, 25)]
        y = Axis(metric.label, 0, 100, percents, line=50 if plot.rational else None)
    # The first places are where a curve turns, so they are the last to be left out.
    shown = {*places[: MAX_PLACES // 3], *thinned(places, MAX_PLACES)}
    series = []
    for index, (level, line) in enumerate(lines.items()):
        shift = (index - (len(lines) - 1) / 2) * 0.09
        points = [
            Point(Interval.exact(at + shift), interval, _tip(level, each.metric, each.estimate))
            for at, each in line.items()
            if at in shown and (interval := _interval(each))
        ]
        series.append(Series(level, styles.get(level, index), points))
    title += f": {metric.meaning}" * (len(plot.paths) > 1)
    return Panel(title, x, y, series, backdrop=rational)


def _unit(found: Found) -> str:
    is_change = found.metric.unit == "rate" and isinstance(found.estimate, Difference)
    return found.metric.counted_in or ("points" if is_change else found.metric.unit)


def _interval(found: Found) -> Interval | None:
    return Interval.of(found.estimate, 1 if found.metric.unit == "number" else 100)


def _intervals(found: Iterable[Found]) -> list[Interval]:
    return [interval for each in found if (interval := _interval(each))]


def _is_hollow(figure: Estimate) -> bool:
    return isinstance(figure, Difference) and not figure.distinguishable


def _note(found: Found) -> str:
    cell = cells.of(found.metric, found.estimate)
    return cell.text.rstrip("*") + DAGGER * cell.aside.endswith(DAGGER)


def _tip(name: str, metric: Metric, estimate: Estimate) -> str:
    cell = cells.of(metric, estimate)
    return f"{name}: {cell.text} {cell.aside}"
