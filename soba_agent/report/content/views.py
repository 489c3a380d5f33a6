"""The sections that an experiment has declared, with tables of whatever metrics they name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.paths import Found, estimates
from soba_agent.records import Declaration, Labelled, Metric, Plot, View
from soba_agent.report.content import cells, words
from soba_agent.report.content.page import Block, Cell, Paragraph, Row, Section, Table
from soba_agent.report.text import p_value, thinned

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
    by_factor = Plot(
        name="factors",
        title="Which conditions bring errors?",
        paths=tuple(f"breakdowns.*.{name}" for name in experiment.rates or ("accuracy",)),
    )
    return [
        View(title=f"The {experiment.name} experiment", tables=(rest,)),
        *experiment.views,
        View(title="Further questions", tables=(("questions",),)),
        View(title="Sources and factors", details=(("arms",), ("breakdowns",)), plot=by_factor),
    ]


def section(view: View, sides: Sides, experiment: Declaration, details: bool = True) -> Section:
    def blocks(groups: Iterable[Sequence[str]], with_tests: bool) -> list[Block]:
        found = [
            {n: estimates(s, experiment, *paths) for n, s in sides.items()} for paths in groups
        ]
        made = filled(table for each in found for table in tables(each, with_tests))
        return (
            [*made, *key([e for each in found for its in each.values() for e in its])]
            if made
            else []
        )

    more = blocks(view.details, with_tests=True) if details else []
    return Section(
        view.title, blocks(view.tables, False), more, view.plot.name if view.plot else None
    )


def tables(by_side: Mapping[str, Sequence[Found]], with_tests: bool = False) -> Iterator[Table]:
    """With a column for each side; or, where every figure has levels, a table for each."""
    every = [each for found in by_side.values() for each in found]
    if not (every and all(_titles(each) and place_of(each) for each in every)):
        yield beside(by_side, with_tests)
        return
    is_one_metric = len({each.metric.name for each in every}) == 1 < len(every[0].levels)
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
        yield Table(f"{_titles(every[0])[0]}: {name}", heads, rows)


def beside(by_side: Mapping[str, Sequence[Found]], with_tests: bool = False) -> Table:
    by_path = [{each.path: each for each in found} for found in by_side.values()]
    rows = []
    for path, first in {path: each for found in by_path for path, each in found.items()}.items():
        found = [side[path].estimate if path in side else None for side in by_path]
        if all(each is None or each.value is None for each in found):
            continue
        rows.append(Row(title(first), [cells.of(first.metric, each) for each in found]))
        if with_tests and isinstance(first.estimate, Difference):
            tests = [Cell(p_value(getattr(each, "p_adjusted", None))) for each in found]
            rows.append(Row("its test", tests, minor=True))
    return Table("", list(by_side), rows)


def title(found: Found) -> str:
    group = "".join(f"{each}: " for each in _titles(found))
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


def key(found: Sequence[Found]) -> list[Paragraph]:
    shown = [each for each in found if each.estimate.value is not None]
    metrics = {each.metric.name: each.metric for each in shown if not each.groups}
    bounded = (each.metric for each in shown if getattr(each.estimate, "bound", None))
    causes = [cause for each in bounded if (cause := each.bounded_by)]
    text = [*meanings(metrics.values()), *map(BOUNDS.format, causes[:1])]
    text += [words.STARRED] * any(isinstance(each.estimate, Difference) for each in shown)
    return [Paragraph(" ".join([*text, words.BRACKETS]), tone="quiet")] if text else []


def meanings(metrics: Iterable[Metric]) -> list[str]:
    return [f"{with_unit(each)}: {each.meaning}." for each in metrics if each.meaning]


def with_unit(metric: Metric) -> str:
    unit = metric.counted_in or "points" * (metric.unit == "points")
    return (metric.title or metric.name) + f", in {unit}" * bool(unit)


def filled(found: Iterable[Table]) -> list[Table]:
    return [table for table in found if table.head and table.rows]
