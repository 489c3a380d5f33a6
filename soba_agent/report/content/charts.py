"""Which charts a report or a comparison has, and which of them stands on its first screen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import get_args

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report, SideFigures
from soba_agent.analysis.paths import Found, estimates
from soba_agent.records import Declaration, Labelled, Plot, ProtocolName, Purpose, Usage, total
from soba_agent.report.content import cells, plots, sweeps, views
from soba_agent.report.content.diagnosis import DIAGNOSES, diagnoses
from soba_agent.report.content.page import Column, columns, side_columns
from soba_agent.report.content.shapes import Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.content.summary import WHERE, weakest
from soba_agent.report.text import UNKNOWN, amount, money

ByProtocol = dict[ProtocolName, dict[str, SideFigures]]


def charts(figures: Report | ComparisonReport) -> dict[str, Chart]:
    """The charts that these figures have data for, by kind."""
    declared = (view.plot for view in views.views(figures.experiment) if view.plot)
    found = {plot.name: _declared(plot, figures) for plot in declared}
    if isinstance(figures, Report):
        all_ = columns(figures)
        found["diagnosis"] = _diagnosis(all_)
        found["cost"] = _cost({c.name: (c.figures.usage, c.settings.plugin) for c in all_})
    else:
        found["differences"] = _differences(figures)
        found["cost"] = _cost({s.label: (s.usage, s.settings.plugin) for s in figures.sides})
    for setting in sweeps.swept(figures):
        found[f"sweep_{setting}"] = sweeps.sweep_chart(figures, None, setting)
    return {kind: chart for kind, chart in found.items() if not chart.empty}


def main_chart(figures: Report | ComparisonReport) -> Chart | None:
    """Of several sides their errors, under the memory protocol if any ran that."""
    experiment, by_protocol = figures.experiment, _by_protocol(figures)
    declared = [view.plot for view in experiment.views if view.plot]
    protocol = max(by_protocol)
    if isinstance(figures, Report) and not figures.variants[1:]:
        chart = _of_one(weakest(columns(figures)), [plot for plot in declared if plot.opens])
    elif plot := next((plot for plot in declared if plot.shape == "errors"), None):
        chart = plots.errors(
            plot, {WHERE[protocol].capitalize(): by_protocol[protocol]}, experiment
        )
    else:
        names = [metric.name for metric in experiment.headline]
        rows = {n: estimates(its, experiment, *names) for n, its in by_protocol[protocol].items()}
        chart = plots.of_rows("How do they compare?", [(WHERE[protocol].capitalize(), rows)])
    return None if chart.empty else chart


def _of_one(column: Column, opening: Sequence[Plot]) -> Chart:
    """The experiment's curves if it has any; of several, those of the commonest error."""
    where, experiment = WHERE[column.protocol].capitalize(), column.experiment
    for plot in opening:
        if not (chart := plots.curves(plot, {where: column.figures}, experiment)).empty:
            errors = [column.figures.labels[name].value or 0 for name in experiment.errors] or [0]
            return replace(chart, panels=chart.panels[: 1 + errors.index(max(errors))][-1:])
    rates = experiment.rates or ("accuracy",)
    rows = {
        phrase: estimates(column.figures, experiment, *(f"arms.{arm}.{rate}" for rate in rates))
        for arm, phrase in experiment.arms.items()
        if arm in column.settings.sources
    }
    chart = plots.of_rows("Does the source matter?", [(where, rows)], "share of trials")
    meanings = views.meanings(experiment.named(*rates))
    return replace(chart, caption=" ".join(["Each row is one source.", *meanings, chart.caption]))


def _declared(plot: Plot, figures: Report | ComparisonReport) -> Chart:
    experiment, by_protocol = figures.experiment, _by_protocol(figures)
    is_run = isinstance(figures, Report)
    all_ = columns(figures) if isinstance(figures, Report) else []
    sides = (
        side_columns(figures)
        if not isinstance(figures, Report)
        else {c.name: c.figures for c in all_}
    )
    if plot.shape == "curves":
        return plots.curves(plot, sides, experiment)
    if plot.shape == "errors" and is_run and {*plot.paths} <= {*experiment.rates}:
        by_arm = {c.name: {a: c.figures.arms[a] for a in c.settings.sources} for c in all_}
        return plots.errors(plot, by_arm, experiment)
    if plot.shape == "errors":
        return plots.errors(plot, {"": sides}, experiment)
    if len(sides) > len(by_protocol) and "." not in plot.paths[0]:  # a row for each side
        panels = {
            str(protocol): {
                name: estimates(its, experiment, plot.paths[0]) for name, its in each.items()
            }
            for protocol, each in by_protocol.items()
        }
    else:
        panels = {name: _rows(its, experiment, plot.paths) for name, its in sides.items()}
    return plots.of_rows(plot.title, panels.items(), plot.axis)


def _rows(
    figures: Labelled, experiment: Declaration, paths: Sequence[str]
) -> dict[str, list[Found]]:
    rows: dict[tuple[str, ...], list[Found]] = {}
    for each in estimates(figures, experiment, *paths):
        rows.setdefault(views.place_of(each) or (each.metric.title,), []).append(each)
    return {": ".join(place): rows.get(place, []) for place in views.shown_levels(rows)}


def _differences(comparison: ComparisonReport) -> Chart:
    several = len(_by_protocol(comparison)) > 1
    panels: dict[str, dict[str, list[Found]]] = {}
    for pair in comparison.differences:
        for each in estimates(pair, comparison.experiment, *pair.labels):
            if each.estimate.value is not None and not each.levels:
                label = pair.label + f", {pair.protocol}" * several
                panels.setdefault(each.metric.label, {})[label] = [each]
    return plots.of_rows(f"How does each differ from {comparison.baseline}?", panels.items())


def _by_protocol(figures: Report | ComparisonReport) -> ByProtocol:
    found: ByProtocol = {}
    for side in sweeps.sides_of(figures):
        found.setdefault(side.protocol, {})[side.name] = side.figures
    return found


def _diagnosis(all_: Sequence[Column]) -> Chart:
    groups = {
        column.name: {
            arm: {DIAGNOSES[key]: count for key, count in counts.items()}
            for arm, counts in column.figures.memory.diagnosis_by_source.items()
            if arm in column.settings.sources
        }
        for column in all_
        if column.figures.memory
    }
    totals = [
        Interval.exact(sum(row.values())) for rows in groups.values() for row in rows.values()
    ]
    x = Axis.around("wrong answers", totals)
    panels = []
    for title, rows in groups.items():
        series = _stacked(list(rows.values()), list(diagnoses(all_).values()))
        notes = [amount(sum(row.values())) for row in rows.values()]
        panels.append(Panel(title, x, Axis.of_rows(list(rows)), series, notes))
    caption = "Wrong answers by source, and what became of the right value."
    return Chart("Where was the right value lost?", caption, "bars", panels)


def _cost(spent: Mapping[str, tuple[Mapping[Purpose, Usage], bool]]) -> Chart:
    """In tokens, or in calls when some token count is unknown."""
    totals = [total(usage.values()) for usage, _ in spent.values()]
    in_tokens = all(cells.tokens(used, plugin=False) is not None for used in totals)
    rows: list[dict[str, int]] = [
        {
            purpose: (cells.tokens(used, plugin=False) or 0) if in_tokens else used.calls
            for purpose, used in usage.items()
        }
        for usage, _ in spent.values()
    ]
    notes = [
        UNKNOWN if plugin and not used.calls else f"cost {money(used.cost)}"
        for used, (_, plugin) in zip(totals, spent.values(), strict=True)
    ]
    x = Axis.around(
        "tokens" if in_tokens else "calls", [Interval.exact(sum(r.values())) for r in rows]
    )
    panel = Panel("", x, Axis.of_rows(list(spent)), _stacked(rows, get_args(Purpose)), notes)
    caption = "By the purpose of the call, as if every trial had run alone."
    return Chart("What did it take?", caption, "bars", [panel])


def _stacked(rows: Sequence[Mapping[str, int]], parts: Sequence[str]) -> list[Series]:
    series = []
    for style, part in enumerate(parts):
        points = []
        for row, sizes in enumerate(rows):
            start = sum(sizes.get(before, 0) for before in parts[:style])
            if size := sizes.get(part):
                bar = Interval(start, start, start + size)
                points.append(Point(bar, Interval.exact(row), f"{part}: {size:,}"))
        series.append(Series(part, style, points))
    return series
