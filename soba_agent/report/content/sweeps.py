"""A figure against a setting that a sweep has varied."""

import re
from collections.abc import Sequence

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.errors import InputError, suggest
from soba_agent.records import Estimate, Level, Metric
from soba_agent.report.content import cells, views
from soba_agent.report.content.page import Section, Side, sides
from soba_agent.report.content.shapes import Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.text import one_line, shorten

MAX_TICK = 14  # characters


def swept(figures: Report | ComparisonReport) -> list[str]:
    return list(dict.fromkeys(key for side in sides(figures) for key in side.settings.varied))


def sections(figures: Report | ComparisonReport) -> list[Section]:
    return [Section(f"By {key}", chart=f"sweep_{key}") for key in swept(figures)]


def sweep_chart(figures: Report | ComparisonReport, name: str | None, setting: str) -> Chart:
    """By default of the primary metric, unless it is a contrast. The first error has the others."""
    if setting not in (settings := swept(figures)):
        hint = suggest(setting, settings) if settings else "Give the study a sweep."
        raise InputError(f"No sweep varied {setting!r}. {hint}")
    metrics = figures.experiment.by_name.values()
    known = {each.name: each for each in metrics if each.compared and not (each.by or each.parts)}
    primary, errors = figures.experiment.primary, figures.experiment.errors
    is_contrast = primary == figures.experiment.contrast and errors
    if (name := name or (errors[0] if is_contrast else primary.name)) not in known:
        raise InputError(f"There is no figure {name!r} to plot. {suggest(name, known)}")
    figure = known[name]
    shown = figures.experiment.named(*errors) if name in errors[:1] else [figure]
    varied = [side for side in sides(figures) if setting in side.settings.varied]
    levels = list(dict.fromkeys(side.settings.varied[setting] for side in varied))
    levels.sort(key=lambda level: (0, level) if isinstance(level, int | float) else (1, 0))
    protocols = dict.fromkeys(side.protocol for side in varied)
    lines = list(dict.fromkeys(_line_of(side, setting) for side in varied))
    panels = [
        _panel([s for s in varied if s.protocol == protocol], each, setting, levels, lines)
        for protocol in protocols
        for each in shown
    ]
    caption = "Upright lines are 95% intervals. The values of the setting are evenly spaced."
    if any(point.hollow for panel in panels for line in panel.series for point in line.points):
        caption += " A hollow marker is only a bound."
    return Chart(f"{figure.title} against {setting}", caption, "lines", panels)


def _panel(
    varied: Sequence[Side], figure: Metric, setting: str, levels: list[Level], lines: list[str]
) -> Panel:
    series = [Series(line, style, []) for style, line in enumerate(lines)]
    for side in sorted(varied, key=lambda side: levels.index(side.settings.varied[setting])):
        estimate: Estimate | None = getattr(side.figures, figure.name, None)
        if interval := Interval.of(estimate, 1 if figure.unit == "number" else 100):
            line, cell = lines.index(_line_of(side, setting)), cells.of(figure, estimate)
            shift = (line - (len(lines) - 1) / 2) * min(0.06, 0.4 / len(lines))
            at = Interval.exact(levels.index(side.settings.varied[setting]) + shift)
            is_bound = bool(getattr(estimate, "bound", None))
            point = Point(at, interval, f"{side.variant}: {cell.text} {cell.aside}", is_bound)
            series[line] = series[line]._replace(points=[*series[line].points, point])
    ticks = [(at, shorten(one_line(str(level)), MAX_TICK)) for at, level in enumerate(levels)]
    y = Axis.around(
        views.heading(figure),
        (point.y for line in series for point in line.points),
        "%" * (figure.unit == "rate"),
        None if figure.unit == "rate" else 0,
    )
    return Panel(varied[0].protocol, Axis(setting, -0.4, len(levels) - 0.6, ticks), y, series)


def _line_of(side: Side, setting: str) -> str:
    """What is left of a variant's name without this setting. Those that share it are one line."""
    own = re.escape(f"{setting}={side.settings.varied[setting]}")
    return re.sub(rf"(^|(?<=/)){own}(, |$)|, {own}(?=, |$)", "", side.variant, count=1).rstrip("/")
