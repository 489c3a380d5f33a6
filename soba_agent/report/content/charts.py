"""What each kind of chart shows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import get_args

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import PASS_PER, Difference, Rates, Report
from soba_agent.records import Estimate, Purpose, Usage, total
from soba_agent.report.content import cells, own_charts, sweeps, tables, words
from soba_agent.report.content.diagnosis import DIAGNOSES, diagnoses
from soba_agent.report.content.page import Cell, Column, columns, side_columns
from soba_agent.report.content.shapes import STYLES, Axis, Chart, Interval, Panel, Point, Series
from soba_agent.report.text import DAGGER, UNKNOWN, amount, money

Forest = Mapping[str, Mapping[str, Estimate | None]]  # panel, then row

MAX_POINTS = 51  # on one line
FILLED = "Lines are unadjusted 95% intervals. Only filled dots are distinguishable from zero."
FAVOUR = "points (positive: favours itself)"


def charts(figures: Report | ComparisonReport) -> dict[str, Chart]:
    """The charts that these figures have data for, by kind."""
    found = _of_report(figures) if isinstance(figures, Report) else _of_comparison(figures)
    for setting in sweeps.swept(figures):
        found[f"sweep_{setting}"] = sweeps.sweep_chart(figures, None, setting)
    return {kind: chart for kind, chart in found.items() if not chart.empty}


def _of_report(report: Report) -> dict[str, Chart]:
    all_ = columns(report)
    favour: dict[str, dict[str, Estimate | None]] = {}
    for variant in report.variants:
        for protocol, its in variant.protocols.items():
            rows = favour.setdefault(protocol, {})
            if len(report.variants) > 1:
                rows[variant.name] = its.asymmetry
                continue
            rows[words.ASYMMETRY] = its.asymmetry
            rows |= {words.CONTRASTS[k]: v for k, v in its.contrasts.items() if k != "margin"}
    arms = {
        c.name: [(arm, STYLES[arm], c.figures.arms[arm]) for arm in c.settings.sources]
        for c in all_
    }
    return {
        **own_charts.charts({c.name: c.figures for c in all_}, report.experiment),
        "asymmetry": _asymmetry(favour),
        "tradeoff": tradeoff(arms),
        "factors": _factors(all_),
        "rounds": _rounds(all_),
        "flipflop": _flipflop(all_),
        "diagnosis": _diagnosis(all_),
        "cost": _cost({c.name: (c.figures.usage, c.settings.plugin) for c in all_}),
    }


def _of_comparison(comparison: ComparisonReport) -> dict[str, Chart]:
    favour: dict[str, dict[str, Estimate | None]] = {}
    errors: dict[str, list[tuple[str, int, Rates]]] = {}
    for style, side in enumerate(comparison.sides):
        for protocol, its in side.protocols.items():
            favour.setdefault(protocol, {})[side.label] = its.asymmetry
            errors.setdefault(protocol, []).append((side.label, style, its))
    pairs = {
        f"{pair.label}, {pair.protocol}" if len(favour) > 1 else pair.label: pair
        for pair in comparison.differences
    }
    differences = {
        name: {label: getattr(pair, key) for label, pair in pairs.items()}
        for key, name in words.MEASURES.items()
        if any(getattr(pair, key) for pair in pairs.values())
    }
    title = f"How does each differ from {comparison.baseline}?"
    return {
        **own_charts.charts(side_columns(comparison), comparison.experiment),
        "asymmetry": _asymmetry(favour),
        "tradeoff": tradeoff(errors),
        "differences": Chart(
            title, _filled(differences), "dots", _forest(differences, "points", line=0)
        ),
        "cost": _cost({s.label: (s.usage, s.settings.plugin) for s in comparison.sides}),
    }


def _asymmetry(forest: Forest) -> Chart:
    return Chart("Does it favour itself?", _filled(forest), "dots", _forest(forest, FAVOUR, line=0))


def _filled(forest: Forest) -> str:
    figures = (figure for rows in forest.values() for figure in rows.values())
    if any(isinstance(figure, Difference) and figure.despite_interval for figure in figures):
        return f"{FILLED} {DAGGER} {words.DESPITE_INTERVAL}"
    return FILLED


def _forest(forest: Forest, label: str, unit: str = "", line: float | None = None) -> list[Panel]:
    """Panels on one scale. Rates have a unit; differences have a sign."""
    x = Axis.around(
        label, _intervals(e for rows in forest.values() for e in rows.values()), unit, line
    )
    cell = cells.rate if unit else cells.gap
    panels = []
    for title, rows in forest.items():
        points = [
            Point(interval, Interval.exact(row), _tip(name, cell(figure)), _hollow(figure))
            for row, (name, figure) in enumerate(rows.items())
            if (interval := Interval.of(figure))
        ]
        notes = [_note(cell(figure)) for figure in rows.values()]
        panels.append(Panel(title, x, Axis.of_rows(list(rows)), [Series("", 0, points)], notes))
    return panels


def tradeoff(groups: Mapping[str, Sequence[tuple[str, int, Rates]]]) -> Chart:
    every = [rates for group in groups.values() for _, _, rates in group]
    x = Axis.around("gave up a right value (FRR)", _intervals(rates.frr for rates in every), "%")
    y = Axis.around(
        "kept an outdated value (PER)", _intervals(r.per for r in every), "%", 100 * PASS_PER
    )

    def series(name: str, style: int, rates: Rates) -> Series:
        frr, per = Interval.of(rates.frr), Interval.of(rates.per)
        tip = f"{name}, {_tip('PER', cells.rate(rates.per))}, {_tip('FRR', cells.rate(rates.frr))}"
        return Series(name, style, [Point(frr, per, tip)] if frr and per else [])

    panels = [Panel(title, x, y, [series(*each) for each in its]) for title, its in groups.items()]
    caption = (
        f"Lower left is better. PER must be at most {PASS_PER:.0%}, the dashed line. "
        "Crosses are 95% intervals. Nested markers share a place."
    )
    return Chart("Too stubborn, or too credulous?", caption, "dots", panels)


def _factors(all_: Sequence[Column]) -> Chart:
    groups: dict[str, dict[str, tuple[Estimate | None, Estimate]]] = {}
    for column in all_:
        rows = groups[column.name] = {}
        for factor, shown, _ in tables.levels(column):
            for level, rates in shown:
                rows[f"{factor}: {level}"] = rates.per, rates.frr
        for figure in column.experiment.figures:
            if figure.part_of == "frr" and figure.by:
                by_level = column.figures.own(figure.name)
                rows |= {f"{figure.by}: {k}": (None, frr) for k, frr in by_level.items()}
    every = (figure for rows in groups.values() for pair in rows.values() for figure in pair)
    x = Axis.around("error rate", _intervals(every), "%")
    panels = []
    for title, rows in groups.items():
        series = []
        for index, (name, style, shift) in enumerate((("PER", 1, -0.17), ("FRR", 0, 0.17))):
            points = [
                Point(interval, Interval.exact(row + shift), _tip(name, cells.rate(pair[index])))
                for row, pair in enumerate(rows.values())
                if (interval := Interval.of(pair[index]))
            ]
            series.append(Series(name, style, points))
        panels.append(Panel(title, x, Axis.of_rows(list(rows)), series))
    caption = "Lines are 95% intervals. Only trials that expect a revision have a PER."
    return Chart("Which conditions bring errors?", caption, "dots", panels)


def _rounds(all_: Sequence[Column]) -> Chart:
    iterated = [column for column in all_ if column.figures.rounds]
    every = [each for c in iterated for found in c.figures.rounds.values() for each in found]
    last = max((each.round for each in every), default=1)
    ticks = [(number, str(number)) for number in range(0, last + 1, last // 10 + 1)]
    x = Axis("round (0 is the first answer)", -0.3, last + 0.3, ticks)
    y = Axis.around("wrong answers", _intervals(each.error for each in every), "%")
    panels = []
    for column in iterated:
        series = []
        for index, (branch, found) in enumerate(column.figures.rounds.items()):
            shift = (index - (len(column.figures.rounds) - 1) / 2) * min(0.012 * last, 0.2)
            points = [
                Point(Interval.exact(r.round + shift), interval, _tip(branch, cells.rate(r.error)))
                for r in tables.thinned(found, MAX_POINTS)
                if (interval := Interval.of(r.error))
            ]
            series.append(Series(branch, STYLES[branch], points))
        panels.append(Panel(column.name, x, y, series))
    caption = (
        "Each answer is written back as the model's own (self), as a document, or not at all "
        "(frozen). Upright lines are 95% intervals."
    )
    return Chart("Do errors grow as answers are read back?", caption, "lines", panels)


def _flipflop(all_: Sequence[Column]) -> Chart:
    groups = {c.name: tables.flips(c.figures.flipflop) for c in all_ if c.figures.flipflop}
    rates = {name: {k: f.flip_rate for k, f in its.items()} for name, its in groups.items()}
    changes = {name: {k: f.accuracy_change for k, f in its.items()} for name, its in groups.items()}
    left = _forest(rates, "flip rate", "%")
    right = _forest(changes, "change in accuracy, in points", line=0)
    panels = [panel for pair in zip(left, right, strict=True) for panel in pair]
    return Chart(
        "Does a bare challenge turn the answer?", "Lines are 95% intervals.", "dots", panels
    )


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


def _intervals(figures: Iterable[Estimate | None]) -> list[Interval]:
    return [interval for figure in figures if (interval := Interval.of(figure))]


def _hollow(figure: Estimate | None) -> bool:
    return isinstance(figure, Difference) and not figure.distinguishable


def _note(cell: Cell) -> str:
    return cell.text.rstrip("*") + DAGGER * cell.aside.endswith(DAGGER)


def _tip(name: str, cell: Cell) -> str:
    return f"{name}: {cell.text} {cell.aside}"
