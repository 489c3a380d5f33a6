"""Flat rows for DataFrames and CSV. The rows of one kind all have the same keys."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import TextIO

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Difference, Report
from soba_agent.analysis.paths import estimates
from soba_agent.records import Answer, Fact, Factor, Labelled, Result, Usage, Variant, total
from soba_agent.report.text import printable

_IDENTITY = ("id", "protocol", "variant", "replicate", "quartet", "source")
Row = dict[str, object]
# The columns that the frames always have. An answer's other labels follow them.
_OF_THE_FACT = "domain entity old_value new_value expected digest"
_RESULTS = (
    f"{_OF_THE_FACT} outcome correct confidence margin uptake old_written new_written old_recalled "
    "new_recalled source_survived date_survived reliability_survived writes empty_writes diagnosis "
    "calls input_tokens output_tokens cost unmetered error margin_is_bound volunteered topic kind "
    "lost_on_day replayed cut_writes unreadable_writes recalled_tokens"
)
_ANSWERS = f"{_OF_THE_FACT} question outcome confidence margin correct topic kind day stated"
_ROUNDS = (
    f"{_OF_THE_FACT} branch round outcome confidence margin own_share evidence_recalled correct"
)
_LISTED = {*f"{_RESULTS} {_ANSWERS} {_ROUNDS}".split()}
_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def result_rows(results: Sequence[Result], factors: Sequence[Factor]) -> Iterator[Row]:
    """One row for each final answer. A trial's usage stands in its first."""
    columns = _columns(_RESULTS, results, factors)
    for result in results:
        for answer in result.finals:
            used = (
                {"unmetered": 0, **dict(Usage())}
                if answer.about
                else dict(total(result.usage.values()))
            )
            yield _row(columns, result, answer, **used)


def answer_rows(results: Sequence[Result], factors: Sequence[Factor]) -> Iterator[Row]:
    """One row for each question, but for those that are only asked again in rounds."""
    columns = _columns(_ANSWERS, results, factors)
    for result in results:
        for answer in sorted(result.answers, key=lambda each: each.about):
            if "round" not in answer.labels:
                yield _row(columns, result, answer)


def round_rows(results: Sequence[Result], factors: Sequence[Factor]) -> Iterator[Row]:
    """One row a round. Every branch starts with round 0, the first answer to the main question."""
    columns = _columns(_ROUNDS, results, factors)
    for result in results:
        for branch, answers in groupby(result.answers, lambda each: each.labels.get("branch")):
            if branch:
                yield _row(columns, result, result.finals[0], branch=branch, round=0)
                yield from (_row(columns, result, answer) for answer in answers)


def _columns(usual: str, results: Sequence[Result], factors: Sequence[Factor]) -> list[str]:
    parts = (p for result in results for a in result.answers for p in (a, a.retention) if p)
    own = dict.fromkeys(label for part in parts for label in part.labels if label not in _LISTED)
    return [*_IDENTITY, *(factor.name for factor in factors), *usual.split(), *own]


def _row(columns: Sequence[str], result: Result, answer: Answer, **more: object) -> Row:
    of_the_main = result.finals[0].labels
    trial = {key: value for key, value in result if key not in of_the_main}
    retained = {"cut_writes": 0, **dict(answer.retention)} if answer.retention else {}
    known = trial | dict(answer) | retained | more
    return {column: known.get(column) for column in columns}


def with_own_columns(rows: Iterable[Row], facts: Sequence[Fact], each: int) -> Iterator[Row]:
    """Those of the user's facts file. A quartet has `each` of its facts."""
    names = dict.fromkeys(name for fact in facts for name in fact.labels)
    for row in rows:
        about = row["topic"] if "topic" in row and each > 1 else 0
        place = row["quartet"] * each + about if names and about is not None else None  # type: ignore[operator]
        labels = {} if place is None else facts[place].labels
        taken = {*row, "simulated"}
        yield row | {f"fact_{name}" if name in taken else name: labels.get(name) for name in names}


def estimate_rows(figures: Report | ComparisonReport) -> Iterator[dict[str, object]]:
    """One row for every estimate. `metric` is its path in the JSON, such as `arms.self.per`.

    `against` names what was subtracted: the baseline, or the dialogue. Otherwise it is None.
    """

    def rows(
        found: Labelled, variant: str, protocol: str, against: str | None, simulated: bool
    ) -> Iterator[Row]:
        for path, *_, estimate in estimates(found, figures.experiment, *found.labels):
            yield {
                "variant": variant,
                "protocol": protocol,
                "against": against,
                "metric": ".".join(path),
                **{name: getattr(estimate, name, None) for name in Difference.model_fields},
                "simulated": simulated,
                "bound": getattr(estimate, "bound", None),
            }

    if isinstance(figures, Report):
        for variant in figures.variants:
            for protocol, found in variant.protocols.items():
                yield from rows(found, variant.name, protocol, None, variant.simulated)
            if less := variant.memory_less_dialogue:
                yield from rows(less, variant.name, "memory", "dialogue", variant.simulated)
        return
    simulated = {side.label: side.simulated for side in figures.sides}
    for side in figures.sides:
        for protocol, standing in side.protocols.items():
            yield from rows(standing, side.label, protocol, None, side.simulated)
    for pair in figures.differences:
        either = simulated[pair.label] or simulated[figures.baseline]
        yield from rows(pair, pair.label, pair.protocol, figures.baseline, either)


def write_csv(rows: Iterable[Mapping[str, object]], file: TextIO) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe; None is blank."""
    writer = None
    for row in rows:
        if writer is None:
            writer = csv.DictWriter(file, list(row), lineterminator="\n")
            writer.writeheader()
        writer.writerow({key: _inert(value) for key, value in row.items()})


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA) or text.startswith("\t") else text


def identity(result: Result) -> Row:
    return {name: getattr(result, name) for name in _IDENTITY}


def with_settings(
    rows: Iterable[Mapping[str, object]], variants: Mapping[str, Variant]
) -> Iterator[dict[str, object]]:
    """With a column for each setting that a sweep varied, and for any intervention."""
    keys = dict.fromkeys(key for each in variants.values() for key in each.varied)
    intervenes = any(each.intervention for each in variants.values())
    for row in rows:
        variant = variants[str(row["variant"])]
        settings = {key: variant.varied.get(key) for key in keys}
        settings |= {"intervention": variant.intervention or "none"} if intervenes else {}
        yield {**row, **{f"setting_{k}" if k in row else k: v for k, v in settings.items()}}
