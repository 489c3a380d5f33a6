"""Flat rows for DataFrames and CSV. The rows of one kind all have the same keys."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO

from pydantic import BaseModel

from soba_agent.analysis.figures import ComparisonReport, Difference, Report
from soba_agent.records import (
    Estimate,
    Factor,
    NamedAnswer,
    Result,
    Retention,
    Round,
    is_right,
    total,
)
from soba_agent.report.text import printable

_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def result_rows(
    results: Iterable[Result], factors: Sequence[Factor]
) -> Iterator[dict[str, object]]:
    """One row a result. `correct` is None for an error, so that a mean leaves errors out."""
    for result in results:
        yield {
            **_labels(result, factors),
            "outcome": result.outcome,
            "correct": is_right(result.outcome, result.expected),
            **_fields(result, ("confidence", "margin", "uptake")),
            **_fields(result.retention, Retention.model_fields),
            **total(result.usage.values()).model_dump(),
            **_fields(result, ("unmetered", "error", "margin_is_bound", "volunteered")),
        }


def answer_rows(
    results: Iterable[Result], factors: Sequence[Factor]
) -> Iterator[dict[str, object]]:
    """One row for each scored question of a result. The main one's `question` is None."""
    keys = [key for key in NamedAnswer.model_fields if key != "question"]
    for result in results:
        answers: list[Result | NamedAnswer] = [result, *result.answers]
        for answer in answers:
            yield {
                **_labels(result, factors),
                "question": answer.question if isinstance(answer, NamedAnswer) else None,
                **_fields(answer, keys),
                "correct": is_right(answer.outcome, answer.expected),
            }


def round_rows(results: Iterable[Result], factors: Sequence[Factor]) -> Iterator[dict[str, object]]:
    """One row a round. Every branch starts with round 0, the first answer to the main question."""
    for result in results:
        identity = _labels(result, factors)
        for branch in dict.fromkeys(each.branch for each in result.rounds):
            first = Round(
                branch=branch,
                round=0,
                outcome=result.outcome,
                confidence=result.confidence,
                margin=result.margin,
            )
            for each in (first, *(each for each in result.rounds if each.branch == branch)):
                yield {
                    **identity,
                    **each.model_dump(),
                    "correct": is_right(each.outcome, result.expected),
                }


def estimate_rows(figures: Report | ComparisonReport) -> Iterator[dict[str, object]]:
    """One row for every estimate. `metric` is its path in the JSON, such as `arms.self.per`.

    `against` names what was subtracted: the baseline, or the dialogue. Otherwise it is None.
    """
    if isinstance(figures, Report):
        for variant in figures.variants:
            for protocol, found in variant.protocols.items():
                yield from _rows(found, variant.name, protocol, None, variant.simulated)
            less = variant.memory_less_dialogue
            yield from _rows(less, variant.name, "memory", "dialogue", variant.simulated)
        return
    simulated = {side.label: side.simulated for side in figures.sides}
    for side in figures.sides:
        for protocol, standing in side.protocols.items():
            yield from _rows(standing, side.label, protocol, None, side.simulated)
    for pair in figures.differences:
        either = simulated[pair.label] or simulated[figures.baseline]
        yield from _rows(pair, pair.label, pair.protocol, figures.baseline, either)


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


def _labels(result: Result, factors: Sequence[Factor]) -> dict[str, object]:
    return {
        **_fields(result, ("id", "protocol", "variant", "replicate", "quartet", "source")),
        **{factor.name: result.factors.get(factor.name) for factor in factors},
        **_fields(result, ("domain", "entity", "old_value", "new_value", "expected", "digest")),
    }


def _fields(record: BaseModel | None, names: Iterable[str]) -> dict[str, object]:
    return {name: getattr(record, name) if record else None for name in names}


def _rows(
    figures: object, variant: str, protocol: str, against: str | None, simulated: bool
) -> Iterator[dict[str, object]]:
    for path, estimate in _estimates(figures, ()):
        yield {
            "variant": variant,
            "protocol": protocol,
            "against": against,
            "metric": ".".join(path),
            **{name: getattr(estimate, name, None) for name in Difference.model_fields},
            "simulated": simulated,
            "bound": getattr(estimate, "bound", None),
        }


def _estimates(node: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Estimate]]:
    if isinstance(node, Estimate):
        yield path, node
    elif isinstance(node, BaseModel | dict | tuple):
        for key, child in enumerate(node) if isinstance(node, tuple) else dict(node).items():
            yield from _estimates(child, (*path, str(key)))
