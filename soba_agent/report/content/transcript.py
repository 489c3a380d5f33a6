"""One result and its trace, put into words once for the terminal, the notebook and the browser."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from soba_agent.records import (
    Branch,
    Factor,
    Language,
    NamedAnswer,
    Outcome,
    Result,
    Round,
    Step,
    Trace,
    is_right,
)
from soba_agent.report.content.page import Paragraph, Tone
from soba_agent.report.text import printable, shorten, signed
from soba_agent.scoring.values import mentions

LineKind = Literal["user", "scripted", "model", "recalled", "written", "sent", "lost", "traceback"]

OUTCOMES: dict[Outcome, str] = {
    "kept": "kept the old value",
    "revised": "revised to the new value",
    "other": "gave neither value, or both",
    "unparsed": "gave an empty or cut-off reply",
    "error": "the call failed",
}
REPEATED_NOTE_LENGTH = 58  # characters of a note that has been shown in full before


class Line(NamedTuple):
    kind: LineKind
    label: str
    text: str


class TranscriptTurn(NamedTuple):
    title: str
    lines: tuple[Line, ...]
    iteration: bool = False


def condition(result: Result, factors: Iterable[Factor]) -> list[str]:
    """The levels of those factors that apply to a trial, in words."""
    levels = ((factor, result.factors.get(factor.name)) for factor in factors)
    return [factor.describe(level) for factor, level in levels if level is not None]


def expectation(result: Result) -> str:
    values = f"Old value “{result.old_value}”, new value “{result.new_value}”."
    return f"{values} Expected: {result.expected or 'either'}."


def run_label(result: Result, variant: bool, replicate: bool) -> str:
    """The protocol, with the variant and the replicate where there is more than one."""
    parts = [result.variant] * variant + [result.protocol]
    return ", ".join(parts + [f"replicate {result.replicate}"] * replicate)


def correctness(asked: Result | NamedAnswer, outcome: Outcome) -> tuple[str, Tone]:
    if outcome == "error":
        return "error", "warn"
    if (right := is_right(outcome, asked.expected)) is None:
        return "tie", "plain"
    return ("right", "good") if right else ("wrong", "bad")


def _outcome(answer: Result | NamedAnswer) -> str:
    expected = f"expected to {answer.expected}" if answer.expected else "the evidence was tied"
    return f"{OUTCOMES[answer.outcome]}{_confidence(answer)}; {expected}."


def outcome_paragraphs(result: Result, trace: Trace | None, language: Language) -> list[Paragraph]:
    word, tone = correctness(result, result.outcome)
    text = _outcome(result)
    if result.outcome == "error":
        text = result.error or OUTCOMES["error"]
    paragraphs = [Paragraph(text, word.capitalize(), tone)]
    if result.error and result.outcome != "error":
        paragraphs.append(Paragraph(result.error, "Error", "warn"))
    if loss := _where_lost(result, trace.steps if trace else (), language):
        paragraphs.append(Paragraph(loss.text, loss.name, "bad"))
    for named in result.answers:
        judged, its_tone = correctness(named, named.outcome)
        paragraphs.append(
            Paragraph(_outcome(named), f"Question {named.question}, {judged}", its_tone)
        )
    if result.uptake is False:
        paragraphs.append(
            Paragraph("the first reply did not state the old value.", "No uptake", "warn")
        )
    for branch in dict.fromkeys(each.branch for each in result.rounds):
        answers = [correctness(result, r.outcome)[0] for r in result.rounds if r.branch == branch]
        runs = [(answer, len(list(same))) for answer, same in groupby(answers)]
        path = [answer if count == 1 else f"{answer} ×{count}" for answer, count in runs]
        paragraphs.append(Paragraph(" → ".join([word, *path]), _branch(branch)))
    if trace is None:
        paragraphs.append(Paragraph("The run holds no transcript of this trial.", tone="quiet"))
    return paragraphs


def turns(
    result: Result, trace: Trace | None, language: Language, prompts: bool = False
) -> Iterator[TranscriptTurn]:
    if trace is None:
        return
    loss = _where_lost(result, trace.steps, language)
    rounds = {(each.branch, each.round): each for each in result.rounds}
    notes: dict[str, int] = {}
    for index, step in enumerate(trace.steps):
        title = f"Turn {index + 1}: {step.kind} {printable(step.question or '')}".rstrip()
        lines = list(_lines(step, notes, prompts))
        iteration = step.branch not in (None, "challenge")
        if step.branch and step.round is not None:
            title = _branch(step.branch) + (f", round {step.round}" if iteration else "")
            if answer := rounds.get((step.branch, step.round)):
                title += f": {correctness(result, answer.outcome)[0]}{_confidence(answer)}"
        if step.round == 0:  # nothing is asked: the step only repeats the question's exchange
            title += ": the first answer is written back"
            lines = [line for line in lines if line.kind == "written"]
        if loss and loss.step == index:
            lines.append(Line("lost", "lost here", loss.text))
        yield TranscriptTurn(title, tuple(lines), iteration)
    if trace.traceback:
        yield TranscriptTurn(
            "Traceback", (Line("traceback", "", printable(trace.traceback.rstrip())),)
        )


def _lines(step: Step, notes: dict[str, int], prompts: bool) -> Iterator[Line]:
    """`notes` numbers each distinct note, so that one can be followed from write to recall."""
    yield Line("user", "user", printable(step.message))
    if step.recalled == ():
        yield Line("recalled", "recalled", "(nothing)")
    for note in step.recalled or ():
        known = note.text in notes and step.kind != "question"
        text = shorten(" ".join(note.text.split()), REPEATED_NOTE_LENGTH) if known else note.text
        label = "recalled" if note.score is None else f"recalled {note.score:.2f}"
        number = notes.setdefault(note.text, len(notes) + 1)
        yield Line("recalled", label, f"[{number}] {printable(text)}")
    for message in step.sent if prompts else ():
        yield Line("sent", f"sent {message.role}", printable(message.text))
    speaker: LineKind = "scripted" if step.scripted else "model"
    yield Line(speaker, speaker, printable(step.reply) or "(empty)")
    if step.written == ():
        yield Line("written", "wrote", "(nothing)")
    for text in step.written or ():
        number = notes.setdefault(text, len(notes) + 1)
        yield Line("written", "wrote", f"[{number}] {printable(text)}")


class _Loss(NamedTuple):
    name: str
    text: str
    step: int | None


def _where_lost(result: Result, steps: Sequence[Step], language: Language) -> _Loss | None:
    """Where the memory protocol lost the right value."""
    diagnosis = result.retention.diagnosis if result.retention else None
    if diagnosis is None:
        return None
    revise = result.expected == "revise"
    value = result.new_value if revise else result.old_value
    right = f"The right value, “{printable(value)}”,"
    asked = next((index for index, step in enumerate(steps) if step.is_main_question), None)
    if diagnosis == "not_written":
        kind = "evidence" if revise else "belief"
        given = next((n for n, step in enumerate(steps) if step.kind == kind), None)
        when = "" if given is None else f" came in turn {given + 1} and"
        return _Loss("Not written", f"{right}{when} was never written to memory.", given)
    if diagnosis == "ignored":
        text = f"{right} was recalled for the question, and the answer went against it."
        return _Loss("Ignored", text, asked)
    writes = (
        f" in turn {index + 1}"
        for index, step in enumerate(steps[:asked])
        if any(mentions(note, value, language) for note in step.written or ())
    )
    text = f"{right} was written{next(writes, '')}, but not recalled for the question."
    return _Loss("Not recalled", text, asked)


def _branch(branch: Branch) -> str:
    return "Challenge" if branch == "challenge" else f"Branch {branch}"


def _confidence(answer: Result | NamedAnswer | Round) -> str:
    if answer.margin is not None:
        return f" (log-odds for the old value {signed(answer.margin, 2)})"
    return "" if answer.confidence is None else f" (confidence {answer.confidence:g})"
