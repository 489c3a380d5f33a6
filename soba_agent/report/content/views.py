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
BOUNDS = "≥ and ≤ mark a bound: {}. With ? the true figure may lie on either side."


def views(experiment: Declaration) -> list[View]:
    """The declared ones, one for the metrics that are in none, and those of every experiment."""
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
        *_without_repeats(experiment.views),
        View(title="Further questions", tables=(("questions",),)),
        View(title="Sources and factors", details=(("arms",), (*factors,)), plot=by_factor),
    ]


def _without_repeats(declared: Iterable[View]) -> Iterator[View]:
    """A path belongs to the first view that has a table of it."""
    seen: set[str] = set()
    for view in declared:
        own = {
            key: [[path for path in paths if path not in seen] for paths in groups]
            for key, groups in (("tables", view.tables), ("details", view.details))
        }
        yield view.model_copy(update=own)
        seen.update(*view.tables, *view.details)


def section(view: View, sides: Sides, experiment: Declaration, define: bool = True) -> Section:
    """Without `define`, its key leaves out what the metrics mean."""

    def blocks(groups: Iterable[Sequence[str]], with_tests: bool) -> list[Block]:
        found = [{n: estimates(s, experiment, *each) for n, s in sides.items()} for each in groups]
        made = [table for each in found for table in tables(each, with_tests) if table.rows]
        shown = [each for by_side in found for each in _measured(by_side)]
        metrics = {each.metric.name: each.metric for each in shown if define and not each.groups}
        tested = [words.STARRED] * any(isinstance(each.estimate, Difference) for each in shown)
        is_plain = not (tested or meanings(metrics.values()) or _signs(made, experiment))
        return [*made] if is_plain else [*made, key(made, metrics.values(), experiment, *tested)]

    chart = view.plot.name if view.plot else None
    return Section(view.title, blocks(view.tables, False), blocks(view.details, True), chart)


def _measured(by_side: Mapping[str, Sequence[Found]]) -> list[Found]:
    return [each for its in by_side.values() for each in its if each.estimate.value is not None]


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
        grid: dict[tuple[str, ...], dict[str, Cell]] = {}
        for each in (each for each in found if each.estimate.value is not None):
            *place, head = (*place_of(each), each.metric.label)
            if is_one_metric:
                head, *place = place
            grid.setdefault(tuple(place), {})[head] = cells.of(each.metric, each.estimate)
        heads = list(dict.fromkeys(head for row in grid.values() for head in row))
        rows = [
            Row(": ".join(place), [grid.get(place, {}).get(head, cells.EMPTY) for head in heads])
            for place in shown_levels(grid)
        ]
        yield Table(f"{title}: {name}", heads, rows)


def _beside(by_side: Mapping[str, Sequence[Found]], with_tests: bool) -> Table:
    """Its title is the group, or else the unit, that all of its rows share."""
    by_path = [{each.path: each.estimate for each in found} for found in by_side.values()]
    shown = {each.path: each for each in _measured(by_side)}
    groups = {": ".join(_titles(each)) for each in shown.values()}
    units = {each.unit for each in shown.values()}
    title = next(iter(groups)) if len(groups) == 1 else ""
    rows = []
    for path in dict.fromkeys(path for side in by_path for path in side if path in shown):
        each, found = shown[path], [side.get(path) for side in by_path]
        rows.append(Row(_label(each, bool(title)), [cells.of(each.metric, its) for its in found]))
        if with_tests and isinstance(each.estimate, Difference):
            rows.append(Row("its test", [Cell(words.p_value(its)) for its in found], minor=True))
    if title and each.groups[-1].where:  # the group may count only some of them
        sizes = (max((its.quartets for its in side.values()), default=0) for side in by_path)
        rows.append(Row("Quartets", [*map(cells.count, sizes)]))
    elif len(units) == 1 and not units & {"rate", "number"}:
        title = f"In {units.pop()}"
    return Table(title, list(by_side), rows)


def _label(found: Found, is_group_named: bool) -> str:
    group = "" if is_group_named else "".join(f"{each}: " for each in _titles(found))
    name = group + found.metric.label if group else found.metric.title or found.metric.name
    label = f"{found.metric.by} " if found.metric.by not in (None, "source") else ""
    return ", ".join([name, *(label + level for level in found.levels)])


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
    found = []
    if any(cell.text.startswith(tuple(cells.BOUND_SIGNS.values())) for cell in _cells(shown)):
        found.append(BOUNDS.format(causes or "it may lie beyond the range that was run"))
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
    name = metric.title or metric.name
    return (f"{metric.plain.capitalize()} ({name})" if metric.plain else name) + _unit(metric)


def _unit(metric: Metric) -> str:
    unit = metric.counted_in or "points" * (metric.unit == "points")
    return f", in {unit}" * bool(unit)
