"""Which charts a report or a comparison has, and which of them stands on its first screen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report, SideFigures
from soba_agent.analysis.paths import Found, estimates
from soba_agent.records import Declaration, Labelled, Plot, ProtocolName
from soba_agent.report.content import cost, plots, sweeps, views
from soba_agent.report.content.diagnosis import diagnoses
from soba_agent.report.content.page import Column, columns, sides
from soba_agent.report.content.shapes import Chart
from soba_agent.report.content.summary import WHERE, weakest

ByProtocol = dict[ProtocolName, dict[str, SideFigures]]


def charts(figures: Report | ComparisonReport) -> dict[str, Chart]:
    """The charts that these figures have data for, by kind."""
    declared = (view.plot for view in views.views(figures.experiment) if view.plot)
    found = {plot.name: _declared(plot, figures) for plot in declared}
    if isinstance(figures, Report):
        found["diagnosis"] = _diagnosis(columns(figures))
    else:
        found["differences"] = _differences(figures)
    found["cost"] = cost.chart(figures)
    for setting in sweeps.swept(figures):
        found[f"sweep_{setting}"] = sweeps.sweep_chart(figures, None, setting)
    return {kind: chart for kind, chart in found.items() if not chart.empty}


def main_chart(figures: Report | ComparisonReport) -> Chart | None:
    """Of several sides their errors, under the memory protocol if any ran that."""
    experiment, (protocol, compared) = figures.experiment, max(_by_protocol(figures).items())
    declared, where = [v.plot for v in experiment.views if v.plot], WHERE[protocol].capitalize()
    opening = [metric.name for metric in experiment.metrics if metric.opens]
    if experiment.scenarios:  # its table stands there
        return None
    if isinstance(figures, Report) and not figures.variants[1:]:
        chart = _of_one(weakest(columns(figures)), [plot for plot in declared if plot.opens])
    elif not opening and (plot := next((p for p in declared if p.shape == "errors"), None)):
        chart = plots.errors(plot, {where: compared}, experiment)
    else:
        names = opening or [metric.name for metric in experiment.headline]
        rows = {name: estimates(its, experiment, *names) for name, its in compared.items()}
        chart = plots.of_rows("How do they compare?", [(where, rows)])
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
    meanings = views.meanings(each for each in experiment.named(*rates) if not each.plain)
    caption = " ".join(["Each row is one source.", *meanings])
    return plots.of_rows("Does the source matter?", [(where, rows)], caption=caption)


def _declared(plot: Plot, figures: Report | ComparisonReport) -> Chart:
    experiment, all_, by_protocol = figures.experiment, sides(figures), _by_protocol(figures)
    named, several = {side.name: side.figures for side in all_}, len(all_) > len(by_protocol)
    if plot.shape == "curves":
        return plots.curves(plot, named, experiment)
    if plot.shape == "errors":
        groups: Mapping[Any, views.Sides] = by_protocol if several else {"": named}
        if isinstance(figures, Report) and {*plot.paths} <= {*experiment.rates}:
            groups = {s.name: {a: s.figures.arms[a] for a in s.settings.sources} for s in all_}
        return plots.errors(plot, groups, experiment)
    panels = {name: _rows(its, experiment, plot.paths) for name, its in named.items()}
    if several and "." not in plot.paths[0]:  # a row for each side
        panels = {
            protocol: {name: estimates(s, experiment, plot.paths[0]) for name, s in its.items()}
            for protocol, its in by_protocol.items()
        }
    return plots.of_rows(plot.title, panels.items(), plot.axis, plot.caption)


def _rows(
    figures: Labelled, experiment: Declaration, paths: Sequence[str]
) -> dict[str, list[Found]]:
    rows: dict[tuple[str, ...], list[Found]] = {}
    for each in estimates(figures, experiment, *paths):
        if each.is_measured:
            rows.setdefault(views.place_of(each) or (each.metric.title,), []).append(each)
    return {": ".join(place): rows.get(place, []) for place in views.shown_levels(rows)}


def _differences(comparison: ComparisonReport) -> Chart:
    several = len(_by_protocol(comparison)) > 1
    panels: dict[str, dict[str, list[Found]]] = {}
    for pair in comparison.differences:
        for each in estimates(pair, comparison.experiment, *pair.labels):
            if each.is_measured and not each.levels:
                label = pair.label + f", {pair.protocol}" * several
                panels.setdefault(each.metric.label, {})[label] = [each]
    return plots.of_rows(f"How does each differ from {comparison.baseline}?", panels.items())


def _by_protocol(figures: Report | ComparisonReport) -> ByProtocol:
    found: ByProtocol = {}
    for side in sides(figures):
        found.setdefault(side.protocol, {})[side.variant] = side.figures
    return found


def _diagnosis(all_: Sequence[Column]) -> Chart:
    names = diagnoses(all_)
    groups = {
        column.name: {
            arm: {names[key]: count for key, count in counts.items() if key in names}
            for arm, counts in column.figures.memory.diagnosis_by_source.items()
            if arm in column.settings.sources
        }
        for column in all_
        if column.figures.memory
    }
    panels = plots.bars(groups, [*names.values()], "wrong answers")
    caption = "Wrong answers by source, and what became of the right value."
    return Chart("Where was the right value lost?", caption, "bars", panels)
