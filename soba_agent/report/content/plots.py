"""The three shapes of chart that an experiment can declare."""

from collections.abc import Iterable, Mapping, Sequence

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.paths import Found, estimates
from soba_agent.records import RATIONAL, Declaration, Estimate, Labelled, Metric, Plot
from soba_agent.report.content import cells, views, words
from soba_agent.report.content.shapes import Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.text import DAGGER, amount, thinned

Rows = Mapping[str, Sequence[Found]]  # by label; the metrics of one row are its series
MAX_PLACES = 25  # on one curve
MAX_TICKS = 13
FILLED = "Lines are unadjusted 95% intervals. Only filled dots are distinguishable from zero."


def of_rows(
    title: str, panels: Iterable[tuple[str, Rows]], axis: str = "", caption: str = ""
) -> Chart:
    """Figures of one unit share a scale, and each unit gets a panel. No row is empty."""
    split = [
        (name, unit, {label: own for label, its in rows.items() if (own := _drawn(its, unit))})
        for name, rows in panels
        for unit in dict.fromkeys(each.unit for found in rows.values() for each in found)
    ]
    every = [each for _, _, rows in split for found in rows.values() for each in found]
    judged = next((e.metric for e in every if e.unit == "rate" and e.metric.line), None)
    drawn = []
    for name, unit, rows in (each for each in split if each[2]):
        alike = [each for each in every if each.unit == unit]
        metrics = list({each.metric.title: each.metric for each in alike}.values())
        has_series = any(len(found) > 1 for found in rows.values())
        shared = "share of trials" if unit == "rate" else unit
        label = axis or (views.heading(metrics[0]) if len(metrics) == 1 else shared)
        line = 0 if unit != "rate" else 100 * judged.line if judged and judged.line else None
        x = Axis.around(label, _intervals(alike), "%" * (unit == "rate"), line)
        series = [_series(rows, m, n, len(metrics)) for n, m in enumerate(metrics)] * has_series
        notes = [] if series else [_note(found[0]) for found in rows.values()]
        drawn.append(Panel(name, x, Axis.of_rows(list(rows)), series or [_series(rows)], notes))
    tests = [each.estimate for each in every if isinstance(each.estimate, Difference)]
    said = [caption, _pass_line(judged), FILLED if tests else "Lines are 95% intervals."]
    said += [f"{DAGGER} {words.DESPITE_INTERVAL}"] * any(each.despite_interval for each in tests)
    return Chart(title, " ".join(filter(None, said)), "dots", drawn)


def _drawn(found: Sequence[Found], unit: str) -> list[Found]:
    return [each for each in found if each.unit == unit and _interval(each)]


def _pass_line(metric: Metric | None) -> str:
    if metric is None or not metric.line:
        return ""
    return f"The dashed line is the pass mark: {words.spelt_out(metric)} of {words.line(metric)}."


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
    return Series(metric.plain or metric.title if metric else "", count - 1 - place, points)


def errors(plot: Plot, groups: Mapping[str, views.Sides], experiment: Declaration) -> Chart:
    """A panel for each group, with a cross for each of its members."""
    up, across = experiment.named(*plot.paths)

    def series(name: str, style: int, figures: Labelled) -> Series:
        x, y = (Interval.of(getattr(figures, each.name)) for each in (across, up))
        tips = (
            _tip(words.spelt_out(each), each, getattr(figures, each.name)) for each in (up, across)
        )
        return Series(name, style, [Point(x, y, ", ".join([name, *tips]))] if x and y else [])

    names = dict.fromkeys(name for sides in groups.values() for name in sides)
    styles = {name: n for n, name in enumerate(names)} | experiment.styles
    drawn = {
        title: [series(name, styles[name], figures) for name, figures in sides.items()]
        for title, sides in groups.items()
    }
    points = [point for its in drawn.values() for each in its for point in each.points]
    x = Axis.around(views.heading(across), (point.x for point in points), "%")
    y = Axis.around(
        views.heading(up), (point.y for point in points), "%", up.line and 100 * up.line
    )
    said = ["Lower left is better.", *views.meanings(m for m in (up, across) if not m.plain)]
    said += [_pass_line(up), "Crosses are 95% intervals. Nested markers share a place."]
    panels = [Panel(title, x, y, its) for title, its in drawn.items()]
    return Chart(plot.title, " ".join(filter(None, said)), "dots", panels)


def bars(
    groups: Mapping[str, Mapping[str, Mapping[str, int]]],
    parts: Sequence[str],
    axis: str,
    notes: Sequence[str] = (),
) -> list[Panel]:
    """A panel for each group, with each row's parts end to end. Notes default to the totals."""
    totals = {title: [sum(row.values()) for row in rows.values()] for title, rows in groups.items()}
    x = Axis.around(axis, (Interval.exact(each) for its in totals.values() for each in its))
    panels = []
    for title, rows in groups.items():
        points: dict[str, list[Point]] = {part: [] for part in parts}
        for row, sizes in enumerate(rows.values()):
            start = 0
            for part in filter(sizes.get, parts):
                bar = Interval(start, start, start := start + sizes[part])
                points[part].append(Point(bar, Interval.exact(row), f"{part}: {sizes[part]:,}"))
        series = [Series(part, style, points[part]) for style, part in enumerate(parts)]
        said = notes or [*map(amount, totals[title])]
        panels.append(Panel(title, x, Axis.of_rows(list(rows)), series, said))
    return panels


def curves(plot: Plot, sides: views.Sides, experiment: Declaration) -> Chart:
    found = [(n, estimates(its, experiment, p)) for n, its in sides.items() for p in plot.paths]
    scale = _intervals(each for _, its in found for each in its)
    panels = [_curves(name, plot, its, scale, experiment.styles) for name, its in found if its]
    return Chart(plot.title, f"{plot.caption} Upright lines are 95% intervals.", "lines", panels)


def _curves(
    title: str,
    plot: Plot,
    found: Sequence[Found],
    scale: Sequence[Interval],
    styles: Mapping[str, int],
) -> Panel:
    lines: dict[str, dict[float, Found]] = {}
    for each in found:
        lines.setdefault(each.levels[0], {})[float(each.levels[-1]) * (-1) ** plot.negated] = each
    places, metric = sorted({at for line in lines.values() for at in line}), found[0].metric
    sign = "+" if places[0] < 0 else ""
    ticks = [(at, f"{at:{sign}g}" if at else "0") for at in thinned(places, MAX_TICKS)]
    x = Axis(plot.axis, places[0] - 0.3, places[-1] + 0.3, ticks)
    measured = [(at, each.estimate.value) for at, each in lines.pop(RATIONAL, {}).items()]
    rational = [(at, 100 * rate) for at, rate in (*plot.rational, *measured) if rate is not None]
    y = Axis.around(metric.label, scale, "%")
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
            for at, each in sorted(line.items())
            if at in shown and (interval := _interval(each))
        ]
        series.append(Series(level, styles.get(level, index), points))
    title += f": {metric.meaning}" * (len(plot.paths) > 1)
    return Panel(title, x, y, series, backdrop=rational)


def _interval(found: Found) -> Interval | None:
    if cells.is_out_of_range(found.estimate):
        return None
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
