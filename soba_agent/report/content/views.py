"""The sections that an experiment has declared, with tables of whatever metrics they name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from soba_agent.analysis.common import all_metrics
from soba_agent.analysis.figures import Difference
from soba_agent.analysis.paths import Found, estimates
from soba_agent.records import Declaration, Labelled, Metric, Plot, View
from soba_agent.report.content import cells, words
from soba_agent.report.content.page import Block, Cell, Paragraph, Row, Section, Table
from soba_agent.report.text import DAGGER, thinned

Sides = Mapping[str, Labelled]  # figures, by the name of a column or a panel
MAX_LEVELS = 24  # a facts file may bring any number of domains
MAX_NUMBERED = 11  # such as rounds
BOUNDS = "≥ and ≤ mark a bound: {}."
OUT_OF_RANGE = "Out of range marks a difference between two bounds: {}."


def views(experiment: Declaration) -> list[View]:
    """The declared ones, one for the metrics that are in none, and those of every experiment."""
    if experiment.scenarios:  # they have tables of their own
        by_arm = "scenarios.*.accuracy"
        return [
            View(
                title="Accuracy by scenario",
                plot=Plot(
                    name="scenarios", title="How often is each scenario right?", paths=(by_arm,)
                ),
            )
        ]
    groups = [(*v.tables, *v.details, v.plot.paths if v.plot else ()) for v in experiment.views]
    shown = {path.partition(".")[0] for each in groups for paths in each for path in paths}
    shown |= {*experiment.rates} - {experiment.primary.name} | {"arms", "memory"}
    rest = tuple(metric.name for metric in experiment.metrics if metric.name not in shown)
    _, *factors = (f"breakdowns.{f.name}" for f in all_metrics(experiment)["breakdowns"].parts)
    by_factor = Plot(
        name="factors",
        title="Which conditions bring errors?",
        paths=tuple(f"breakdowns.*.{name}" for name in experiment.rates or ("accuracy",)),
    )
    return [
        View(title=f"The {experiment.name} experiment", tables=(rest,)),
        *experiment.views,
        View(title="Further questions", tables=(("questions",),)),
        View(title="Sources and factors", details=(("arms",), (*factors,)), plot=by_factor),
    ]


def section(view: View, sides: Sides, experiment: Declaration, define: bool = True) -> Section:
    """`define` is false for differences in metrics that earlier sections have explained."""

    def blocks(groups: Iterable[Sequence[str]], with_tests: bool) -> list[Block]:
        found = [{n: estimates(s, experiment, *each) for n, s in sides.items()} for each in groups]
        made = [table for each in found for table in tables(each, with_tests) if table.rows]
        shown = [each for by_side in found for each in _measured(by_side)]
        metrics = {each.metric.name: each.metric for each in shown if define and not each.groups}
        tested = [words.STARRED] * any(isinstance(each.estimate, Difference) for each in shown)
        tested += ["Differences between rates are in points."] * bool(tested and not define)
        is_plain = not (tested or meanings(metrics.values()) or _signs(made, experiment))
        return [*made] if is_plain else [*made, key(made, metrics.values(), experiment, *tested)]

    chart = view.plot.name if view.plot else None
    return Section(view.title, blocks(view.tables, False), blocks(view.details, True), chart)


def _measured(by_side: Mapping[str, Sequence[Found]]) -> list[Found]:
    return [each for its in by_side.values() for each in its if each.is_measured]


def tables(by_side: Mapping[str, Sequence[Found]], with_tests: bool) -> Iterator[Table]:
    """With a column for each side; or, where every figure has levels, a table for each."""
    if not (every := _measured(by_side)):
        return
    if not all(_titles(each) and place_of(each) for each in every):
        yield _beside(by_side, with_tests)
        return
    title = _titles(every[0])[0]
    if is_one_metric := len({each.metric.name for each in every}) == 1 < len(every[0].levels):
        title = f"{every[0].metric.title}, {title.lower()}"
    for name, found in by_side.items():
        grid: dict[tuple[tuple[str, ...], str], Found] = {}
        for each in found:
            *place, head = (*place_of(each), each.metric.label)
            if is_one_metric:
                head, *place = place
            grid[tuple(place), head] = each
        known = {at: cells.of(e.metric, e.estimate) for at, e in grid.items() if e.is_measured}
        used = {head for _, head in known}
        heads = [head for head in dict.fromkeys(head for _, head in grid) if head in used]
        places = dict.fromkeys((place for place, _ in known), cells.EMPTY)
        rows = [
            Row(": ".join(at), [known.get((at, head), places.get(at, Cell(""))) for head in heads])
            for at in shown_levels(places)
        ]
        yield Table(f"{title}: {name}", heads, rows)


def _beside(by_side: Mapping[str, Sequence[Found]], with_tests: bool) -> Table:
    by_path = [{each.path: each.estimate for each in found} for found in by_side.values()]
    shown = {each.path: each for each in _measured(by_side)}
    title, rows = _shared_title([*shown.values()]), []
    for path in dict.fromkeys(path for side in by_path for path in side if path in shown):
        each, found = shown[path], [side.get(path) for side in by_path]
        rows.append(Row(_label(each, title), [cells.of(each.metric, its) for its in found]))
        if with_tests and isinstance(each.estimate, Difference):
            rows.append(Row("its test", [Cell(words.p_value(its)) for its in found], minor=True))
    if title and any(g.where and g.title == title for g in each.groups):  # it may leave some out
        sizes = (max((its.quartets for its in side.values()), default=0) for side in by_path)
        rows.append(Row("Quartets", [*map(cells.count, sizes)]))
    return Table(title, list(by_side), rows)


def _shared_title(shown: Sequence[Found]) -> str:
    """The group, the metric or the unit that all the rows have in common."""
    for titles in (
        {": ".join(_titles(each)) for each in shown},
        {_by_title(each.metric) for each in shown},
        {f"In {each.unit}" * (each.unit not in ("rate", "number")) for each in shown},
    ):
        if len(titles) == 1 and (title := titles.pop()):
            return title
    return ""


def _by_title(metric: Metric) -> str:
    return f"{metric.title}{_unit(metric)}, by {metric.by}" if metric.by else ""


def _label(found: Found, title: str) -> str:
    """Without what the table's title says."""
    if title and title == _by_title(found.metric):
        return ", ".join(found.levels)
    groups = [each for each in _titles(found) if each != title]
    name = ": ".join([*groups, found.metric.label if groups else _name(found.metric)])
    by = f"{found.metric.by} " if found.metric.by not in (None, "source") else ""
    return ", ".join([name, *(by + level for level in found.levels)])


def place_of(found: Found) -> tuple[str, ...]:
    """Within its outermost group."""
    return *_titles(found)[1:], *found.levels


def _titles(found: Found) -> list[str]:
    return [group.title for group in found.groups if group.title]


def shown_levels(places: Iterable[tuple[str, ...]]) -> Iterator[tuple[str, ...]]:
    """Of a long series of numbers some, evenly spaced. Of many other levels, the first."""
    for group, alike in groupby(places, lambda place: place[:-1]):
        levels = list(alike)
        if all(place[-1].isdigit() for place in levels):
            yield from thinned(levels, MAX_NUMBERED)
        elif more := len(levels[MAX_LEVELS:]):
            yield from (*levels[:MAX_LEVELS], (*group, f"{more:,} more in the JSON"))
        else:
            yield from levels


def key(
    shown: Sequence[Table], metrics: Iterable[Metric], experiment: Declaration, *more: str
) -> Paragraph:
    """What these metrics mean, and the signs in these tables."""
    text = [*meanings(metrics), words.BRACKETS, *_signs(shown, experiment), *more]
    if words.STARRED not in more and any(cell.text.endswith("*") for cell in _cells(shown)):
        text.append("A star marks p ≤ 0.05.")
    return Paragraph(" ".join(text), tone="quiet")


def _signs(shown: Sequence[Table], experiment: Declaration) -> list[str]:
    causes = ", or ".join(each.bounded_by for each in experiment.metrics if each.bounded_by)
    causes = causes or "it may lie beyond the range that was run"
    found = [OUT_OF_RANGE.format(causes)] * (cells.OUT_OF_RANGE in _cells(shown))
    if any(cell.text.startswith(tuple(cells.BOUND_SIGNS.values())) for cell in _cells(shown)):
        found.append(BOUNDS.format(causes))
    if any(cell.aside.endswith(DAGGER) for cell in _cells(shown)):
        found.append(f"{DAGGER} {words.DESPITE_INTERVAL}")
    return found


def _cells(shown: Sequence[Table]) -> Iterator[Cell]:
    return (cell for table in shown for row in table.rows for cell in row.cells)


def meanings(metrics: Iterable[Metric]) -> list[str]:
    return [
        f"{each.title or each.name}{_unit(each)}: {each.meaning}."
        for each in metrics
        if each.meaning
    ]


def heading(metric: Metric) -> str:
    """For a row, an axis or a legend that has to stand alone."""
    return _name(metric) + _unit(metric)


def _name(metric: Metric) -> str:
    name = metric.title or metric.name
    name = f"{metric.plain.capitalize()} ({name})" if metric.plain else name
    return name + words.under(metric)


def _unit(metric: Metric) -> str:
    unit = metric.counted_in or "points" * (metric.unit == "points")
    return f", in {unit}" * bool(unit)
