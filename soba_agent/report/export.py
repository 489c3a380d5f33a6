"""Flat rows for DataFrames and CSV. The rows of one kind all have the same keys."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TextIO

from pydantic import BaseModel

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Difference, Report
from soba_agent.records import (
    Estimate,
    Factor,
    NamedAnswer,
    Result,
    Retention,
    Round,
    TopicResult,
    Usage,
    Variant,
    is_right,
    total,
)
from soba_agent.report.text import printable

_OF_REWRITES = ("lost_on_day", "replayed", "cut_writes", "unreadable_writes")
_RETAINED = tuple(name for name in Retention.model_fields if name not in _OF_REWRITES)
_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def result_rows(
    results: Iterable[Result], factors: Sequence[Factor]
) -> Iterator[dict[str, object]]:
    """One row a result. `correct` is None for an error, so that a mean leaves errors out.

    A trial that has days gives a row for each of its facts, and its usage stands in the first.
    """
    for result in results:
        facts: Sequence[Result | TopicResult] = result.topics or [result]
        for number, fact in enumerate(facts):
            yield {
                **_labels(result, factors, fact),
                "outcome": fact.outcome,
                "correct": is_right(fact.outcome, fact.expected),
                **_fields(fact, ("confidence", "margin")),
                "uptake": result.uptake,
                **_fields(fact.retention, _RETAINED),
                **(Usage() if number else total(result.usage.values())).model_dump(),
                "unmetered": 0 if number else result.unmetered,
                "error": result.error,
                "margin_is_bound": fact.margin_is_bound,
                "volunteered": result.volunteered,
                "topic": number if result.topics else None,
                "kind": fact.kind if isinstance(fact, TopicResult) else None,
                **_fields(fact.retention, _OF_REWRITES),
                "recalled_tokens": result.recalled_tokens,
            }


def answer_rows(
    results: Iterable[Result], factors: Sequence[Factor]
) -> Iterator[dict[str, object]]:
    """One row for each scored question of a result. The main one's `question` is None.

    With days, one for each fact and day, where `expected` is what the reports so far call for.
    """
    keys = [key for key in NamedAnswer.model_fields if key != "question"]
    for result in results:
        answers: list[Result | NamedAnswer] = [] if result.topics else [result, *result.answers]
        for answer in answers:
            yield {
                **_labels(result, factors),
                "question": answer.question if isinstance(answer, NamedAnswer) else None,
                **_fields(answer, keys),
                "correct": is_right(answer.outcome, answer.expected),
                **dict.fromkeys(("topic", "kind", "day", "stated")),
            }
        for number, topic in enumerate(result.topics):
            for day in topic.days:
                yield {
                    **_labels(result, factors, topic),
                    "question": None,
                    **_fields(day, ("expected", "outcome", "confidence", "margin")),
                    "correct": is_right(day.outcome or "error", day.expected),
                    "topic": number,
                    "kind": topic.kind,
                    **_fields(day, ("day", "stated")),
                }


def round_rows(results: Iterable[Result], factors: Sequence[Factor]) -> Iterator[dict[str, object]]:
    """One row a round. Every branch starts with round 0, the first answer to the main question."""
    for result in results:
        labels = _labels(result, factors)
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
                    **labels,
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


def identity(result: Result) -> dict[str, object]:
    return _fields(result, ("id", "protocol", "variant", "replicate", "quartet", "source"))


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


def _labels(
    result: Result, factors: Sequence[Factor], fact: Result | TopicResult | None = None
) -> dict[str, object]:
    return {
        **identity(result),
        **{factor.name: result.factors.get(factor.name) for factor in factors},
        **_fields(fact or result, ("domain", "entity", "old_value", "new_value", "expected")),
        "digest": result.digest,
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
