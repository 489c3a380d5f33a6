"""The one panel that stands on the first screen of a report or a comparison."""

from collections.abc import Mapping
from dataclasses import replace

from soba_agent.analysis.comparison_figures import ComparisonReport, SideFigures
from soba_agent.analysis.figures import PASS_PER, ProtocolReport, Report
from soba_agent.records import Declaration, ProtocolName
from soba_agent.report.content import cells, own_charts
from soba_agent.report.content.charts import tradeoff
from soba_agent.report.content.page import Column, columns
from soba_agent.report.content.shapes import Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.content.summary import WHERE, weakest

_HOLDERS = {"self": "its own", "user": "a user's", "document": "a document's", "none": "no source"}
_ERRORS = (("per", "kept an outdated value", 1, -0.17), ("frr", "gave up a right value", 0, 0.17))


def main_chart(figures: Report | ComparisonReport) -> Chart | None:
    if isinstance(figures, ComparisonReport):
        chart = _of_several({s.label: s.protocols for s in figures.sides}, figures.experiment)
    elif figures.variants[1:]:
        chart = _of_several({v.name: v.protocols for v in figures.variants}, figures.experiment)
    else:
        chart = _of_one(weakest(columns(figures)))
    return None if chart.empty else chart


def _of_several(
    sides: Mapping[str, Mapping[ProtocolName, ProtocolReport | SideFigures]],
    experiment: Declaration,
) -> Chart:
    """One error against the other, under the memory protocol if any side ran that."""
    protocol: ProtocolName = "memory" if any("memory" in s for s in sides.values()) else "dialogue"
    found = {name: its[protocol] for name, its in sides.items() if protocol in its}
    chart = own_charts.charts(found, experiment).get(experiment.errors[0]) or tradeoff(
        {"": [(name, style, its) for style, (name, its) in enumerate(found.items())]}
    )
    return replace(chart, panels=[replace(chart.panels[0], title=WHERE[protocol].capitalize())])


def _of_one(column: Column) -> Chart:
    """The experiment's curves if it has any; of two sets, the one with the commoner error."""
    where = WHERE[column.protocol].capitalize()
    own = own_charts.charts({where: column.figures}, column.experiment).values()
    if not (chart := next((c for c in own if c.shape == "lines" and not c.empty), None)):
        return _errors_by_source(column, where)
    late, early = (getattr(column.figures, name, None) for name in column.experiment.errors)
    is_fickle = bool(late and early and (early.value or 0) > (late.value or 0))
    return replace(chart, panels=[chart.panels[-1 if is_fickle else 0]])


def _errors_by_source(column: Column, title: str) -> Chart:
    arms = [column.figures.arms[source] for source in column.settings.sources]
    series = []
    for key, name, style, shift in _ERRORS:
        points = []
        for row, arm in enumerate(arms):
            if interval := Interval.of(getattr(arm, key)):
                cell = cells.rate(getattr(arm, key))
                tip = f"{name}: {cell.text} {cell.aside}"
                points.append(Point(interval, Interval.exact(row + shift), tip))
        series.append(Series(name, style, points))
    x = Axis("share of trials", 0, 100, [(n, f"{n}%") for n in range(0, 101, 25)], 100 * PASS_PER)
    rows = Axis.of_rows([_HOLDERS[source] for source in column.settings.sources])
    caption = (
        "Each row is one source. Further left is better, and the dashed line is the pass "
        "mark for outdated values. Lines are 95% intervals."
    )
    heading = f"Does it matter whose {column.settings.attribution} it was?"
    return Chart(heading, caption, "dots", [Panel(title, x, rows, series)])
