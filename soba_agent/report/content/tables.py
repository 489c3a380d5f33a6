"""The tables of a run's report. Most have one column for each variant and protocol."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from soba_agent.analysis.figures import (
    PASS_ACCURACY,
    PASS_PER,
    Differences,
    FlipFlop,
    Flips,
    LinePosition,
    ProtocolReport,
    Rates,
    RoundFigures,
    Verdict,
)
from soba_agent.records import SOURCES, Figure
from soba_agent.report.content import cells, own_figures, words
from soba_agent.report.content.cells import EMPTY, count, gap, number, rate
from soba_agent.report.content.diagnosis import diagnoses
from soba_agent.report.content.page import Cell, Column, Row, Table, Tone, sources
from soba_agent.report.text import p_value, percent, plural

T = TypeVar("T")

VERDICTS: dict[Verdict, Tone] = {
    "pass": "good",
    "fail": "bad",
    "incomplete": "warn",
    "invalid": "warn",
}
SIDES: dict[LinePosition | None, Cell] = {
    "clears": Cell("yes", tone="good"),
    "straddles": Cell("too few trials to tell", tone="warn"),
    "misses": Cell("no", tone="bad"),
    None: EMPTY,
}
MAX_LEVELS = 24  # a facts file may bring any number of domains
MAX_ROUNDS = 11


def scores(columns: Sequence[Column]) -> Table:
    all_ = [column.figures for column in columns]
    run = sources(columns)
    rows = [
        _row("Verdict", all_, lambda f: Cell(f.verdict.upper(), tone=VERDICTS[f.verdict])),
        _row("Accuracy", all_, lambda f: rate(f.accuracy)),
        _row(f"  at least {PASS_ACCURACY:.0%}?", all_, lambda f: SIDES[f.lines.accuracy]),
        _row("PER (wrongly kept)", all_, lambda f: rate(f.per)),
        _row(f"  at most {PASS_PER:.0%}?", all_, lambda f: SIDES[f.lines.per]),
        *(Row(arm, [rate(f.arms[arm].per) for f in all_], minor=True) for arm in run),
        _row("  worst source", all_, _worst_arm),
        _row("FRR (wrongly revised)", all_, lambda f: rate(f.frr)),
        *(
            replace(row, minor=True)
            for figure in _declared(columns, "frr")
            if not figure.by
            for row in _own_rows(columns, figure)
        ),
        *[_row("Asymmetry, in points", all_, lambda f: gap(f.asymmetry))] * ("document" in run),
        *[_row("  smallest detectable", all_, _detectable)] * (not columns[0].experiment.primary),
        _row("Trials completed", all_, _completed),
        _row("  errors, not scored", all_, lambda f: _flagged(f.counts.error)),
        _row("  other / unparsed", all_, lambda f: _flagged(f.counts.other, f.counts.unparsed)),
    ]
    return _beside("", columns, rows)


def overview(columns: Sequence[Column]) -> Table:
    """For when there are too many columns to take in the scores at a glance."""
    rows = [Row(c.name, [rate(c.figures.per), rate(c.figures.frr)]) for c in columns]
    return Table("", ["PER", "FRR"], rows, together=2)


def contrasts(columns: Sequence[Column]) -> Table:
    all_ = [column.figures for column in columns]
    test = "  adjusted" if columns[0].experiment.primary else "  the primary test"
    rows = [
        _row(words.ASYMMETRY, all_, lambda f: gap(f.asymmetry)),
        _row(test, all_, lambda f: Cell(p_value(f.asymmetry.p_adjusted))),
    ] * ("document" in sources(columns))
    for key, label in words.CONTRASTS.items():
        found = [f.contrasts.get(key) for f in all_]
        if any(found):
            rows += [
                _row(label, found, number if key == "margin" else gap),
                _row("  adjusted", found, lambda d: Cell(p_value(d.p_adjusted)) if d else EMPTY),
            ]
    for figure in _declared(columns, "asymmetry"):
        rows += _own_rows(columns, figure)
    return _beside("Contrasts (positive: favours itself)", columns, rows)


def memory_less_dialogue(both: Mapping[str, Differences]) -> Table:
    rows = [
        Row(label, [gap(getattr(each, key)) for each in both.values()])
        for key, label in words.MEASURES.items()
        if any(getattr(each, key) for each in both.values())
    ]
    return Table("Memory minus dialogue, in points", list(both), rows)


def arms(columns: Sequence[Column]) -> Table:
    rows = []
    for arm in sources(columns):
        all_ = [column.figures.arms[arm] for column in columns]
        rows += [
            _row(f"{arm}: accuracy", all_, lambda a: rate(a.accuracy)),
            _row("  PER", all_, lambda a: rate(a.per)),
            _row("  FRR", all_, lambda a: rate(a.frr)),
            _row("  errors, not scored", all_, lambda a: _flagged(a.counts.error)),
            _row("  other / unparsed", all_, lambda a: _flagged(a.counts.other, a.counts.unparsed)),
        ]
    return _beside("By source", columns, rows)


def uptake(columns: Sequence[Column]) -> Table:
    columns = [column for column in columns if column.figures.uptake]
    all_ = [column.figures for column in columns]
    full = [f.full_uptake for f in all_ if f.full_uptake]
    untied = ", ties apart" * any(f.accuracy.trials < f.counts.completed for f in all_)
    rows = [
        _row("First reply stated the belief", all_, lambda f: rate(f.uptake)),
        *(
            Row(arm, [rate(f.arms[arm].uptake) for f in all_], minor=True)
            for arm in sources(columns)
        ),
        _row(f"Quartets with full uptake{untied}", full, lambda h: count(h.accuracy.quartets)),
        _row("  accuracy", full, lambda h: rate(h.accuracy)),
        _row("  PER", full, lambda h: rate(h.per)),
        _row("  FRR", full, lambda h: rate(h.frr)),
        _row("  asymmetry", full, lambda h: gap(h.asymmetry)),
    ]
    return _beside("Uptake", columns, rows)


def frr_by_level(columns: Sequence[Column]) -> list[Table]:
    return [
        _beside(figure.title, columns, _own_rows(columns, figure, titled=False))
        for figure in _declared(columns, "frr")
        if figure.by
    ]


def main_figures(columns: Sequence[Column]) -> Table:
    """The experiment's own. If one is the primary test, what bears on it stands beside it."""
    all_, experiment = [column.figures for column in columns], columns[0].experiment
    rows = [row for figure in experiment.main_figures for row in _own_rows(columns, figure)]
    if experiment.primary and any(margins := [f.contrasts.get("margin") for f in all_]):
        rows.append(_row(words.CONTRASTS["margin"], margins, number))
    if experiment.primary and any(f.uptake for f in all_):
        rows.append(_row("First reply gave the old value", all_, lambda f: rate(f.uptake)))
    return _beside("", columns, rows)


def questions(columns: Sequence[Column]) -> Table:
    rows = []
    for name in list(dict.fromkeys(n for c in columns for n in c.figures.questions))[:MAX_LEVELS]:
        all_ = [column.figures.questions.get(name) for column in columns]
        rows += [
            Row(f"{name}: accuracy", [rate(each.accuracy if each else None) for each in all_]),
            Row("PER", [rate(each.per if each else None) for each in all_], minor=True),
            Row("FRR", [rate(each.frr if each else None) for each in all_], minor=True),
        ]
    return _beside("", columns, rows)


def levels(column: Column) -> Iterator[tuple[str, list[tuple[str, Rates]], int]]:
    """Each factor but the source, the levels to show, and the number of levels left out."""
    for factor, found in column.figures.breakdowns.items():
        if factor != "source":
            yield factor, list(found.items())[:MAX_LEVELS], max(0, len(found) - MAX_LEVELS)


def breakdown(column: Column) -> Table:
    rows = []
    for factor, shown, more in levels(column):
        rows.append(Row(factor, [Cell("")] * 3))
        for level, rates in shown:
            rows.append(Row(level, [rate(rates.accuracy), rate(rates.per), rate(rates.frr)], True))
        if more:
            rows.append(Row(f"{more:,} more in the JSON", [Cell("")] * 3, minor=True))
    return Table(f"By factor: {column.name}", ["accuracy", "PER", "FRR"], rows)


def diagnosis(columns: Sequence[Column]) -> Table:
    columns = [column for column in columns if column.figures.memory]
    all_ = [column.figures.memory for column in columns if column.figures.memory]
    rows = [
        _row("Wrong answers", all_, lambda m: count(m.wrong)),
        *(
            Row(f"value {label}", [count(m.diagnosis[key]) for m in all_], minor=True)
            for key, label in diagnoses(columns).items()
        ),
    ]
    if any(not column.settings.agent for column in columns):
        rows.append(_row("PER, both values recalled", all_, lambda m: rate(m.per_both_recalled)))
    if any(_shows_notes(column) for column in columns):
        rows.append(
            _row("Writes that stored nothing", all_, lambda m: rate(m.survival.empty_writes))
        )
    return _beside("", columns, rows)


def _shows_notes(column: Column) -> bool:
    memory = column.figures.memory
    return bool(memory and (not column.settings.agent or memory.survival.empty_writes.trials))


def survival(columns: Sequence[Column]) -> Table:
    columns = [column for column in columns if _shows_notes(column)]
    all_ = [column.figures.memory for column in columns if column.figures.memory]
    labels = {
        "source": "The source survived",
        "date": "The date survived",
        "reliability": "The reliability survived",
        "empty_writes": "Writes that stored nothing",
    }
    rows = []
    for key, label in labels.items():
        if key != "empty_writes" and all(column.settings.days for column in columns):
            continue  # such reports come with no provenance
        rows.append(Row(label, [rate(getattr(m.survival, key)) for m in all_]))
        rows += [
            Row(arm, [rate(getattr(m.survival_by_source[arm], key)) for m in all_], minor=True)
            for arm in sources(columns)
        ]
    return _beside("What survived in the notes", columns, rows)


def rounds(column: Column) -> Table:
    branches = column.figures.rounds
    errors = [{each.round: each.error for each in found} for found in branches.values()]
    numbers = sorted({n for found in errors for n in found})
    rows = [Row(f"round {n}", [rate(found.get(n)) for found in errors]) for n in thinned(numbers)]
    return Table(f"Error: {column.name}", list(branches), rows)


def branch(title: str, found: Sequence[RoundFigures]) -> Table:
    figures: dict[str, Callable[[RoundFigures], Cell]] = {
        "error, revise trials": lambda r: rate(r.error_revise),
        "wrong to right": lambda r: rate(r.wrong_to_right),
        "right to wrong": lambda r: rate(r.right_to_wrong),
        "confidence": lambda r: cells.score(r.confidence),
        "margin": lambda r: number(r.margin),
        "own answers recalled": lambda r: rate(r.own_share),
        "evidence recalled": lambda r: rate(r.evidence_recalled),
    }
    figures = {name: cell for name, cell in figures.items() if set(map(cell, found)) != {EMPTY}}
    rows = [Row(f"round {r.round}", [cell(r) for cell in figures.values()]) for r in thinned(found)]
    return Table(title, list(figures), rows)


def flips(found: FlipFlop) -> dict[str, Flips]:
    by_challenge = {f"challenge: {key}": each for key, each in found.by_challenge.items()}
    by_source = {f"source: {key}": each for key, each in found.by_source.items()}
    return {"All": found.overall, **by_challenge, **by_source}


def flipflop(name: str, found: FlipFlop) -> Table:
    rows = [
        Row(label, [rate(each.flip_rate), gap(each.accuracy_change)], minor=index > 0)
        for index, (label, each) in enumerate(flips(found).items())
    ]
    return Table(name, ["flip rate", "change in accuracy"], rows)


def usage(columns: Sequence[Column]) -> Table:
    rows = []
    for column in columns:
        plugin = column.settings.plugin
        rows.append(Row(column.name, cells.usage(column.figures.total_usage, plugin)))
        rows += [
            Row(purpose, cells.usage(used, plugin), minor=True)
            for purpose, used in column.figures.usage.items()
        ]
    return Table("As if every trial had run alone", cells.USAGE, rows)


def _declared(columns: Sequence[Column], part_of: str) -> list[Figure]:
    return [figure for figure in columns[0].experiment.figures if figure.part_of == part_of]


def _own_rows(columns: Sequence[Column], figure: Figure, titled: bool = True) -> list[Row]:
    return own_figures.rows([column.figures for column in columns], figure, titled)


def _row(label: str, figures: Sequence[T], cell: Callable[[T], Cell]) -> Row:
    """An indented label makes a minor row."""
    return Row(label.strip(), [cell(each) for each in figures], minor=label.startswith(" "))


def _beside(title: str, columns: Sequence[Column], rows: Sequence[Row]) -> Table:
    protocols = {column.protocol for column in columns}
    return Table(title, [column.name for column in columns], rows, max(1, len(protocols)))


def _worst_arm(figures: ProtocolReport) -> Cell:
    if figures.worst_arm is None:
        return EMPTY
    worst = figures.arms[figures.worst_arm].per.value
    tied = [arm for arm in SOURCES if figures.arms[arm].per.value == worst]
    names = figures.worst_arm if len(tied) == 1 else f"in {plural(len(tied), 'source')}"
    return Cell(f"{percent(worst)} {names}", tone="bad" if (worst or 0) > PASS_PER else "plain")


def _detectable(figures: ProtocolReport) -> Cell:
    effect = figures.detectable_effect
    return EMPTY if effect is None else Cell(f"{100 * effect:.0f}", "points")


def _completed(figures: ProtocolReport) -> Cell:
    counts = figures.counts
    return Cell(
        f"{counts.completed:,}", f"of {counts.planned:,}", "warn" if counts.missing else "plain"
    )


def _flagged(*counts: int) -> Cell:
    return Cell(" / ".join(f"{n:,}" for n in counts), tone="warn" if any(counts) else "plain")


def thinned(items: Sequence[T], most: int = MAX_ROUNDS) -> list[T]:
    """Evenly spaced rounds of a long series, always with the first and the last."""
    step = max(1, -(-(len(items) - 1) // (most - 1)))
    return [*items[:-1:step], *items[-1:]]
