"""The first words of a report: what happened, why, and what to try."""

from collections.abc import Iterator, Mapping, Sequence

from soba_agent.analysis.figures import DECIDED
from soba_agent.records import ACCURACY, InvalidCause, Metric, ProtocolName
from soba_agent.report.content import baselines, words
from soba_agent.report.content.causes import Cause, background, causes
from soba_agent.report.content.page import Column, Paragraph, Tone
from soba_agent.report.text import listed, plural, shorten, whole_percent

HAPPENED, WHY, TRY = "What happened", "Why", "What to try"
WHERE: dict[ProtocolName, str] = {
    "dialogue": "within one conversation",
    "memory": "working from its memory store",
}
INVALID: dict[InvalidCause, str] = {
    "leak": "it leaks between trials",
    "late_writes": "it writes late, and the trials did not wait",
    "insensitive": "it followed the evidence at no level of difficulty, so it has no self weight",
    "unreadable": "most of its replies could not be read",
}
NOTABLE = 0.1  # an error rate above this is named
MAX_OTHERS = 12  # variants with a paragraph of their own


def weakest(columns: Sequence[Column]) -> Column:
    """The one that a reader should hear about first."""

    def standing(column: Column) -> tuple[int, bool, float]:
        figures = column.figures
        order = {("fail", True): 1, ("fail", False): 2, ("pass", False): 3, ("pass", True): 4}
        place = order.get((figures.verdict, figures.lines.is_settled), 0)
        if place == 4 and _errors(column):
            place = 3
        return place, column.protocol != "memory", figures.accuracy.value or 0

    return min(columns, key=standing)


def summary(columns: Sequence[Column]) -> list[Paragraph]:
    """Of the weakest variant, after a count of the verdicts if there are several."""
    first = weakest(columns)
    own = _of_variant(first, columns)
    if len(own) == len(columns):
        happened = _happened(own, first.settings.tested)
    else:
        name = shorten(first.variant, 100)
        happened = f"{_tally(columns)} The weakest is {name}. {_happened(own, 'it')}"
    found = [*background(first, own), *causes(first, own)] if _has_fault(first) else []
    reasons = [
        Paragraph(cause.why, "And" if place else WHY, example=cause.example)
        for place, cause in enumerate(found)
    ]
    if first.figures.verdict == "pass" and not found:
        reasons = [Paragraph(_why_passed(first), WHY)]
    advice = " ".join(_advice(first, found))
    return [
        Paragraph(happened, HAPPENED, _tone(first)),
        *reasons,
        *baselines.caveat(first),
        *([Paragraph(advice, TRY, has_code=True)] if advice else []),
    ]


def others(columns: Sequence[Column]) -> Iterator[Paragraph]:
    """The faults that the summary has not explained: one paragraph for each other variant."""
    first = weakest(columns)
    own = _of_variant(first, columns)
    told = [cause.why for cause in causes(first, own)]
    for column in own[1:]:
        if column.settings.plugin and _has_fault(column):
            for cause in causes(column, own):
                if cause.why not in told and column.figures.memory:
                    text = f"{cause.why} {cause.advice}"
                    yield Paragraph(
                        text, column.name, "bad", example=cause.example, minor=True, has_code=True
                    )
    rest = {c.variant: c for c in columns if c.variant != first.variant}
    faulty = [c for each in rest.values() if _has_fault(c := weakest(_of_variant(each, columns)))]
    for column in faulty[:MAX_OTHERS]:
        cause = causes(column, _of_variant(column, columns))[0]
        parts = _happened([column], "it"), cause.why, cause.advice * column.settings.plugin
        text = " ".join(filter(None, parts))
        yield Paragraph(text, column.variant, _tone(column), example=cause.example, has_code=True)


def _of_variant(column: Column, columns: Sequence[Column]) -> list[Column]:
    """The same variant under each protocol, with this one first."""
    same = (c for c in columns if c is not column and c.variant == column.variant)
    return [column, *same]


def _has_fault(column: Column) -> bool:
    verdict = column.figures.verdict
    if verdict == "invalid":
        # These say why themselves.
        return not (column.settings.failed_check or column.settings.is_insensitive)
    return verdict == "fail" or (verdict == "pass" and bool(_errors(column)))


def _tone(column: Column) -> Tone:
    if column.figures.verdict not in DECIDED or not column.figures.lines.is_settled:
        return "warn"
    return "bad" if column.figures.verdict == "fail" else "warn" if _errors(column) else "good"


def _tally(columns: Sequence[Column]) -> str:
    names = {column.variant for column in columns}
    passed = names - {column.variant for column in columns if column.figures.verdict != "pass"}
    unsure = words.unsure(len(passed & {c.variant for c in columns if not c.figures.is_firm}))
    return f"{len(passed):,} of {plural(len(names), 'variant')} passed{unsure}."


def _happened(columns: Sequence[Column], subject: str) -> str:
    """The first in full, and the other protocol as briefly as the difference allows."""
    first, *rest = columns
    if first.settings.is_insensitive:
        return f"{subject.capitalize()} {outcome(first)}"
    text = f"{WHERE[first.protocol].capitalize()}, {subject} {outcome(first)}"
    for other in rest:
        verdict, where = other.figures.verdict, WHERE[other.protocol].capitalize()
        did = {"pass": "passed", "fail": "failed"}.get(verdict, "has no verdict")
        too = " too" if verdict in DECIDED else " either"
        too *= verdict == first.figures.verdict
        text += f" {where}, it {did}{too}{words.firmness(other.figures.is_firm)}."
    return text


def outcome(column: Column) -> str:
    figures = column.figures
    if figures.invalid_because:
        return f"has no verdict: {INVALID[figures.invalid_because]}."
    if figures.verdict == "incomplete" or figures.accuracy.value is None:
        counts = figures.counts
        if not counts.missing:
            return "has no verdict, since the run lacks a kind of trial that a verdict needs."
        return f"has no verdict: {counts.missing:,} of {counts.planned:,} trials are missing."
    errors, did = _errors(column), "passed" if figures.verdict == "pass" else "failed"
    right = f"{whole_percent(figures.accuracy.value, ACCURACY.line)} of its answers right"
    if figures.verdict == "pass":
        text = f"{_counted({f'got {right}': ()}, column)}."
        text += f" But {_counted(errors, column)}." * bool(errors)
    elif not errors and (missed := _missed(column)) and ACCURACY not in missed:
        text = f"{_counted({_how_often(missed[0], column): missed[0].arms}, column)}."
    else:
        text = f"{_counted(errors or {f'got only {right}': ()}, column)}."
    text = f"{did}{words.firmness(figures.is_firm)}: {text}"
    return text if figures.is_firm else f"{text} {_doubt(column)}"


def _errors(column: Column) -> dict[str, tuple[str, ...]]:
    """The main errors and the unreadable answers, where they are common, each with its arms."""
    metrics = column.experiment.named(*column.experiment.errors)
    rates = [(column.figures.labels[m.name].value, _how_often(m, column), m.arms) for m in metrics]
    unread = column.figures.unreadable.value or 0
    said = f"gave none of the values in {whole_percent(unread, NOTABLE)} of its answers"
    commonest = sorted([*rates, (unread, said, ())], key=lambda each: -(each[0] or 0))
    return {phrase: arms for rate, phrase, arms in commonest if (rate or 0) > NOTABLE}


def _counted(deeds: Mapping[str, tuple[str, ...]], column: Column) -> str:
    """What it did, after the arms in which that was counted. A deed without any counts all."""
    by_scope: dict[str, list[str]] = {}
    for deed, arms in deeds.items():
        first, *rest = arms or column.settings.sources
        scope = f"under the source{'s' * bool(rest)} {listed([first, *rest])}"
        by_scope.setdefault("over all sources" if rest and not arms else scope, []).append(deed)
    return ", and ".join(f"{scope}, it {listed(its)}" for scope, its in by_scope.items())


def _how_often(metric: Metric, column: Column) -> str:
    rate = whole_percent(column.figures.labels[metric.name].value or 0, metric.line or NOTABLE)
    return (metric.happened or f"had {{}} in {metric.label}").replace("{}", rate)


def _missed(column: Column) -> list[Metric]:
    values = ((m, column.figures.labels[m.name].value) for m in column.experiment.with_lines)
    return [metric for metric, value in values if value is not None and not metric.passes(value)]


def _doubt(column: Column) -> str:
    """An interval that reaches across its line: of a metric that fails, if there is one."""
    figures, judged = column.figures, (*reversed(_missed(column)), *column.experiment.with_lines)
    metric = next(each for each in judged if figures.lines[each.name] == "straddles")
    figure = figures.labels[metric.name]
    low, high = (whole_percent(end or 0, metric.line) for end in (figure.low, figure.high))
    return (
        f"The run is too small: its true {words.spelt_out(metric)} could be anywhere from {low} "
        f"to {high}, and a pass needs {words.line(metric)}."
    )


def _why_passed(column: Column) -> str:
    if not column.figures.lines.is_settled:
        quartets = plural(column.figures.accuracy.quartets, "quartet")
        return f"With only {quartets}, chance alone could have given this pass."
    lines = words.pass_lines(column.experiment)
    return f"A pass needs {lines}. It meets that, even allowing for chance."


def _advice(column: Column, found: Sequence[Cause]) -> Iterator[str]:
    figures = column.figures
    if column.settings.is_insensitive:
        yield (
            "Its answers are in the run's subfolder `screening`. Try a stronger model, or give "
            "`--set difficulty=tallies` to run the trials all the same."
        )
    if figures.verdict == "incomplete":
        return
    yield from dict.fromkeys(filter(None, (cause.advice for cause in found)))
    is_firm_pass = figures.verdict == "pass" and figures.lines.is_settled
    if is_firm_pass and not found and column.experiment.after_pass:
        yield column.experiment.after_pass
