"""The tables that every run's report has. Most have one column for each variant and protocol."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from soba_agent.analysis.figures import Counts, LinePosition, ProtocolReport, SideFigures, Verdict
from soba_agent.records import ACCURACY, Declaration, Metric
from soba_agent.report.content import cells, views, words
from soba_agent.report.content.cells import EMPTY, count
from soba_agent.report.content.diagnosis import diagnoses
from soba_agent.report.content.page import Cell, Column, Row, Section, Table, Tone, arms
from soba_agent.report.text import percent, plural

T = TypeVar("T")

VERDICTS: dict[Verdict, Tone] = {
    "pass": "good",
    "fail": "bad",
    "incomplete": "warn",
    "invalid": "warn",
    "undecided": "warn",
    "not_run": "warn",
}
SIDES: dict[LinePosition | None, Cell] = {
    "clears": Cell("yes", tone="good"),
    "straddles": Cell("too few trials to tell", tone="warn"),
    "misses": Cell("no", tone="bad"),
    None: EMPTY,
}


def verdict(figures: SideFigures) -> Cell:
    said = figures.verdict.upper().replace("_", " ")
    if figures.is_firm:
        return Cell(said, tone=VERDICTS[figures.verdict])
    return Cell(said, words.NOT_FIRM, "warn")


def is_measured(metric: Metric, column: Column) -> bool:
    return cells.of(metric, column.figures.labels[metric.name]) != EMPTY


def scored(experiment: Declaration, sources: Sequence[str]) -> list[Metric]:
    """Those in the table of scores, for a run of these arms."""
    judged = (metric.name for metric in experiment.with_lines)
    contrast = [experiment.contrast.name] if experiment.contrast else []
    found = experiment.named(ACCURACY.name, *experiment.rates, *judged, *contrast)
    return [metric for metric in found if {*metric.arms} <= {*sources}]


def scores(columns: Sequence[Column]) -> Section:
    all_, experiment = [column.figures for column in columns], columns[0].experiment
    metrics = scored(experiment, arms(columns))
    metrics = [each for each in metrics if any(is_measured(each, c) for c in columns)]
    rows = [
        _row("Verdict", all_, verdict),
        *(row for metric in metrics for row in _rows_of(metric, columns)),
        _row("Trials completed", all_, _completed),
        *_unscored("  ", [each.counts for each in all_]),
    ]
    table = _beside("", columns, rows)
    by_arm = (_unscored(f"{a}: ", [each.arms[a].counts for each in all_]) for a in arms(columns))
    flagged = [r for its in by_arm for r in its if any(c.tone == "warn" for c in r.cells)]
    details = [_beside("By source", columns, flagged)] if flagged else []
    return Section("Scores", [table, views.key([table], metrics, experiment)], details)


def _rows_of(metric: Metric, columns: Sequence[Column]) -> Iterator[Row]:
    all_, name, experiment = [c.figures for c in columns], metric.name, columns[0].experiment
    yield _row(views.heading(metric), all_, lambda f: cells.of(metric, f.labels[name]))
    if metric.line is not None:
        yield _row(f"  {words.line(metric)}?", all_, lambda f: SIDES[f.lines[name]])
    if name in experiment.rates[:1]:
        for arm in arms(columns):
            yield Row(arm, [cells.of(metric, f.arms[arm][name]) for f in all_], minor=True)
        yield _row("  worst source", all_, lambda f: _worst_arm(f, metric))
    if metric == experiment.contrast == experiment.primary:
        yield _row("  smallest detectable", all_, _detectable)


def _unscored(lead: str, all_: Sequence[Counts]) -> Iterator[Row]:
    yield _row(f"{lead}errors, not scored", all_, lambda c: _flagged(c.error))
    yield _row(f"{lead}other / unparsed", all_, lambda c: _flagged(c.other, c.unparsed))


def diagnosis(columns: Sequence[Column], more: Sequence[Row]) -> Table:
    all_ = [column.figures.memory for column in columns]
    rows = [
        _row("Wrong answers", all_, lambda m: count(m.wrong)),
        *(
            Row(f"value {label}", [count(m.diagnosis[key]) for m in all_], minor=True)
            for key, label in diagnoses(columns).items()
        ),
        *more,
    ]
    return _beside("", columns, rows)


def _row(label: str, figures: Sequence[T], cell: Callable[[T], Cell]) -> Row:
    """An indented label makes a minor row."""
    return Row(label.strip(), [cell(each) for each in figures], minor=label.startswith(" "))


def _beside(title: str, columns: Sequence[Column], rows: Sequence[Row]) -> Table:
    protocols = {column.protocol for column in columns}
    return Table(title, [column.name for column in columns], rows, max(1, len(protocols)))


def _worst_arm(figures: ProtocolReport, metric: Metric) -> Cell:
    if figures.worst_arm is None:
        return EMPTY
    rates = [arm[metric.name].value for arm in figures.arms.values()]
    worst = figures.arms[figures.worst_arm][metric.name].value
    tied = rates.count(worst)
    names = figures.worst_arm if tied == 1 else f"in {plural(tied, 'source')}"
    fails = metric.line is not None and not metric.passes(worst)
    return Cell(f"{percent(worst)} {names}", tone="bad" if fails else "plain")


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
