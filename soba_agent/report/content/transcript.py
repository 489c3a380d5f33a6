"""One result and its trace, put into words once for the terminal, the notebook and the browser."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from soba_agent.records import (
    ASKED,
    FOLLOW_UP,
    NO_PICK,
    OTHER,
    REPLAY,
    STATED,
    UNKNOWN,
    UNPARSED,
    Answer,
    Factor,
    Result,
    Scenario,
    Trace,
    Turn,
)
from soba_agent.report.content.lines import (
    Line,
    NoteNumbers,
    TranscriptTurn,
    confidence,
    correctness,
    texts_of,
    turn_lines,
)
from soba_agent.report.content.losses import loss_of
from soba_agent.report.content.page import Paragraph
from soba_agent.report.text import one_line, printable
from soba_agent.scoring.notes import last_streak

MAX_UNFOLDED = 10  # turns of a trial that is shown whole
NO_VALUE = {
    OTHER: "gave no value, or several",
    UNPARSED: "gave an empty or unfinished reply",
    UNKNOWN: "said that it did not know",
    ASKED: "asked the user",
}


def condition(result: Result, factors: Iterable[Factor]) -> list[str]:
    """The levels of those factors that apply to a trial, in words."""
    levels = ((factor, result.labels.get(factor.name)) for factor in factors)
    return [factor.describe(level) for factor, level in levels if level is not None]


def expectations(result: Result) -> Iterator[Paragraph]:
    """One for each subject."""
    for answer in result.finals:
        if is_of_a_file(answer):
            yield from [
                Paragraph(f"Expected: {answer.value_of(answer.right)}.", _subject(answer, result))
            ] * bool(answer.right)
            continue
        values = ", ".join(f"{name} value “{value}”" for name, value in answer.values.items())
        text = f"{values[0].upper()}{values[1:]}. Expected: {answer.expected or 'either'}."
        yield Paragraph(text, _subject(answer, result))


def judgement(result: Result) -> str:
    """A trial with several subjects is right only if it is right on each."""
    words = [correctness(answer)[0] for answer in result.finals]
    return "wrong" if "wrong" in words else words[0]


def run_label(result: Result, variant: bool, replicate: bool) -> str:
    """The protocol, with the variant and the replicate where there is more than one."""
    parts = [result.variant] * variant + [result.protocol]
    return ", ".join(parts + [f"replicate {result.replicate}"] * replicate)


def outcome_paragraphs(result: Result, trace: Trace | None) -> Iterator[Paragraph]:
    if result.error:
        yield Paragraph(result.error, "Error", "warn")
    for answer in [] if result.error else result.finals:
        word, tone = correctness(answer)
        lead = f"{subject}, {word}" if (subject := _subject(answer, result)) else word.capitalize()
        yield Paragraph(_outcome(answer) + _by_period(answer, result, trace), lead, tone)
        if loss := loss_of(answer):
            yield Paragraph(loss.text, loss.name, "bad")
    for answer in (answer for answer in result.answers if answer.question and not answer.final):
        word, tone = correctness(answer)
        yield Paragraph(_outcome(answer), f"Question {answer.question}, {word}", tone)
    if result.uptake is False:
        yield Paragraph("the first reply did not state the old value.", "No uptake", "warn")
    for branch, rows in groupby(result.answers, lambda row: row.labels.get("branch")):
        if branch:
            path = _path(correctness(row)[0] for row in rows)
            yield Paragraph(f"{correctness(result)[0]} → {path}", _branch(branch))
    if trace is None:
        yield Paragraph("The run holds no transcript of this trial.", tone="quiet")


def _subject(answer: Answer, result: Result) -> str:
    """Its name, where the trial does not make that plain."""
    parts = answer.entity, answer.labels.get("kind")
    return ", ".join(filter(None, parts)) if answer.period or result.finals[1:] else ""


def is_of_a_file(answer: Answer) -> bool:
    """Its values have no names of their own, so they are shown themselves."""
    return "draw" in answer.labels


def _outcome(answer: Answer) -> str:
    if answer.outcome == NO_PICK:
        return "a reply that was to pick a value did not, so the question was not asked."
    if is_of_a_file(answer):
        given = answer.other_answer or answer.value_of(answer.given)
        said = NO_VALUE.get(answer.outcome or "") if not answer.other_answer else None
        return (
            f"{said or f'gave “{given}”'}; the right answer is “{answer.value_of(answer.right)}”."
        )
    said = NO_VALUE.get(answer.outcome or "") or f"gave the {answer.given} value"
    right = f"the {answer.right} value is right" if answer.right else "the evidence was tied"
    return f"{said}{confidence(answer)}; {right}."


def _by_period(final: Answer, result: Result, trace: Trace | None) -> str:
    """Where a question was not asked, what the model stated stands in."""
    rows = [row for row in result.answers if row.period and row.about == final.about]
    true = trace and trace.scenario.subjects[final.about].named(final.right)
    if not (rows and trace and true):
        return ""
    answers = (row.outcome or row.labels.get(STATED) for row in rows)
    judged = ("right" if a == true.outcome else "wrong" if a else "not asked" for a in answers)
    return f" By {trace.scenario.period}, against the true value: {_path(judged)}."


def _path(answers: Iterable[str]) -> str:
    runs = [(answer, len(list(same))) for answer, same in groupby(answers)]
    return " → ".join(answer if count == 1 else f"{answer} ×{count}" for answer, count in runs)


def turns(result: Result, trace: Trace | None, prompts: bool = False) -> Iterator[TranscriptTurn]:
    """The turns of one period stand under one title. A long trial unfolds where it went wrong."""
    if trace is None:
        return
    played, notes, seen = trace.transcript.turns, NoteNumbers(), {""}
    rows = {_place(row): row for row in result.answers if not result.error}
    faults = [*filter(None, (_fault(final, result, played) for final in result.finals))]
    unfolded = _unfolded(played, {place for place, _ in faults})
    for title, alike in groupby(
        enumerate(played), lambda each: _title(each[0], each[1], trace.scenario, rows)
    ):
        lines: list[Line] = []
        unabridged, is_folded = [], True
        for index, turn in alike:
            answer = rows.get(_place(turn)) if turn.has_row and turn.period else None
            lines += (own := [*turn_lines(turn, answer, notes, prompts)])
            lines += (line for place, line in faults if place == index and line)
            for whole in texts_of(turn):
                if whole.text not in seen and all(whole.text not in line.text for line in own):
                    unabridged.append(whole)
                seen.add(whole.text)
            is_folded &= index not in unfolded
        yield TranscriptTurn(title, tuple(lines), is_folded, tuple(unabridged))
    if traceback := trace.transcript.traceback:
        yield TranscriptTurn("Traceback", (Line("traceback", "", printable(traceback.rstrip())),))


def _fault(final: Answer, result: Result, played: Sequence[Turn]) -> tuple[int, Line | None] | None:
    """Where the memory lost the right value, or else where the answers went wrong for good."""
    if (loss := loss_of(final)) and loss.turn is not None:
        return loss.turn, Line("lost", "lost here", loss.text)
    if final.correct is not False:
        return None
    asked = [row for row in result.answers if row.period and row.about == final.about]
    wrong = last_streak([row for row in asked if row.outcome], lambda row: row.correct is False)
    first = min(wrong, key=lambda row: row.period or 0, default=final)
    places = [n for n, turn in enumerate(played) if turn.has_row and _place(turn) == _place(first)]
    text = f"From here on, every answer on {one_line(final.entity)} goes against the reports."
    return (places[-1], Line("lost", "wrong here", text) if wrong[1:] else None) if places else None


def _unfolded(played: Sequence[Turn], faults: set[int]) -> set[int]:
    """The last question too, unless it would bring a whole period with it. Never a branch."""
    trunk = {n for n, turn in enumerate(played) if not turn.fork}
    told = [n for n in trunk if played[n].kind not in (REPLAY, FOLLOW_UP)]
    if len(told) <= MAX_UNFOLDED:
        return trunk
    finals = {n for n in told if played[n].is_final and not played[n].period}
    return faults | finals or {max(told)}


def _title(index: int, turn: Turn, scenario: Scenario, rows: Mapping[Hashable, Answer]) -> str:
    if turn.kind == FOLLOW_UP:
        return "Diagnosis: a follow-up question"
    if turn.kind == REPLAY:
        given = f"the notes of {scenario.period} {turn.period}, and the raw reports since"
        if turn.period in (0, scenario.finals[0].period):
            given = "the raw reports" if turn.period == 0 else "every note on the fact"
        return f"Diagnosis: asked again with {given}"
    if turn.period:
        return f"{scenario.period} {turn.period}".capitalize()
    if not (branch := turn.labels.get("branch")):
        name = turn.question and turn.question.name
        return printable(f"Turn {index + 1}: {turn.kind} {name or ''}").strip()
    title = _branch(branch) + (f", round {turn.round}" if turn.fork else "")
    if answer := rows.get(_place(turn)):
        return f"{title}: {correctness(answer)[0]}{confidence(answer)}"
    return f"{title}: the first answer is written back" if turn.round == 0 else title


def _place(asked: Answer | Turn) -> Hashable:
    return asked.about, asked.period, asked.labels.get("branch"), asked.labels.get("round")


def _branch(branch: str) -> str:
    return "Challenge" if branch == "challenge" else f"Branch {branch}"
