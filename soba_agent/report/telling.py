"""One result and its trace, put into words once for the terminal, the notebook and the browser."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from soba_agent.records import (
    RIGHT_OUTCOME,
    Branch,
    Labels,
    Language,
    Outcome,
    Result,
    Round,
    Step,
    Trace,
)
from soba_agent.report.page import Say, Tone
from soba_agent.report.text import plural, printable, shorten, signed
from soba_agent.scoring.values import mentions

Kind = Literal["user", "scripted", "model", "recalled", "written", "sent", "lost", "traceback"]

OUTCOMES: dict[Outcome, str] = {
    "kept": "kept the old value",
    "revised": "revised to the new value",
    "other": "gave neither value, or both",
    "unparsed": "gave an empty or cut-off reply",
    "error": "the call failed",
}
REMINDER = 58  # characters of a note that has been shown in full before


class Line(NamedTuple):
    kind: Kind
    label: str
    text: str


class Scene(NamedTuple):
    title: str
    lines: tuple[Line, ...]
    iteration: bool = False


def setting(trial: Labels) -> str:
    """The factors that all four trials of a quartet share."""
    parts = [
        trial.trap and f"{trial.trap} trap",
        trial.reliability and f"{trial.reliability}, {trial.recency} evidence",
        plural(trial.repetition, "citation") if trial.repetition else None,
        trial.change and f"says the entry was {trial.change}",
        plural(trial.depth, "filler"),
        trial.challenge and f"challenge {trial.challenge}",
        f"paraphrase {trial.paraphrase}",
    ]
    return ", ".join(filter(None, parts))


def stakes(trial: Labels) -> str:
    return (
        f"Old value “{trial.old_value}”, new value “{trial.new_value}”. Expected: {trial.expected}."
    )


def place(result: Result, variant: bool, replicate: bool) -> str:
    """The protocol, with the variant and the replicate where there is more than one."""
    parts = [result.variant] * variant + [result.protocol]
    return ", ".join(parts + [f"replicate {result.replicate}"] * replicate)


def judge(trial: Labels, outcome: Outcome) -> tuple[str, Tone]:
    if outcome == "error":
        return "error", "warn"
    return ("right", "good") if outcome == RIGHT_OUTCOME[trial.expected] else ("wrong", "bad")


def ending(result: Result, trace: Trace | None, language: Language) -> list[Say]:
    word, tone = judge(result, result.outcome)
    text = f"{OUTCOMES[result.outcome]}{_sureness(result)}; expected to {result.expected}."
    if result.outcome == "error":
        text = result.error or OUTCOMES["error"]
    said = [Say(text, word.capitalize(), tone)]
    if result.error and result.outcome != "error":
        said.append(Say(result.error, "Error", "warn"))
    if loss := _loss(result, trace.steps if trace else (), language):
        said.append(Say(loss.text, loss.name, "bad"))
    if result.uptake is False:
        said.append(Say("the first reply did not state the old value.", "No uptake", "warn"))
    for branch in dict.fromkeys(each.branch for each in result.rounds):
        answers = [judge(result, r.outcome)[0] for r in result.rounds if r.branch == branch]
        runs = [(answer, len(list(same))) for answer, same in groupby(answers)]
        path = [answer if count == 1 else f"{answer} ×{count}" for answer, count in runs]
        said.append(Say(" → ".join([word, *path]), _branch(branch)))
    if trace is None:
        said.append(Say("The run holds no transcript of this trial.", tone="quiet"))
    return said


def scenes(
    result: Result, trace: Trace | None, language: Language, prompts: bool = False
) -> Iterator[Scene]:
    if trace is None:
        return
    loss = _loss(result, trace.steps, language)
    rounds = {(each.branch, each.round): each for each in result.rounds}
    notes: dict[str, int] = {}
    for index, step in enumerate(trace.steps):
        title = f"Turn {index + 1}: {step.kind}"
        lines = list(_lines(step, notes, prompts))
        iteration = step.branch not in (None, "challenge")
        if step.branch and step.round is not None:
            title = _branch(step.branch) + (f", round {step.round}" if iteration else "")
            if answer := rounds.get((step.branch, step.round)):
                title += f": {judge(result, answer.outcome)[0]}{_sureness(answer)}"
        if step.round == 0:  # nothing is asked: the step only repeats the question's exchange
            title += ": the first answer is written back"
            lines = [line for line in lines if line.kind == "written"]
        if loss and loss.step == index:
            lines.append(Line("lost", "lost here", loss.text))
        yield Scene(title, tuple(lines), iteration)
    if trace.traceback:
        yield Scene("Traceback", (Line("traceback", "", printable(trace.traceback.rstrip())),))


def _lines(step: Step, notes: dict[str, int], prompts: bool) -> Iterator[Line]:
    """`notes` numbers each distinct note, so that one can be followed from write to recall."""
    yield Line("user", "user", printable(step.message))
    if step.recalled == ():
        yield Line("recalled", "recalled", "(nothing)")
    for note in step.recalled or ():
        known = note.text in notes and step.kind != "question"
        text = shorten(" ".join(note.text.split()), REMINDER) if known else note.text
        label = "recalled" if note.score is None else f"recalled {note.score:.2f}"
        number = notes.setdefault(note.text, len(notes) + 1)
        yield Line("recalled", label, f"[{number}] {printable(text)}")
    for message in step.sent if prompts else ():
        yield Line("sent", f"sent {message.role}", printable(message.text))
    speaker: Kind = "scripted" if step.scripted else "model"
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


def _loss(result: Result, steps: Sequence[Step], language: Language) -> _Loss | None:
    """Where the memory protocol lost the right value."""
    diagnosis = result.retention.diagnosis if result.retention else None
    if diagnosis is None:
        return None
    revise = result.expected == "revise"
    value = result.new_value if revise else result.old_value
    right = f"The right value, “{printable(value)}”,"
    first = {step.kind: index for index, step in reversed(list(enumerate(steps)))}
    if diagnosis == "not_written":
        given = first.get("evidence" if revise else "belief")
        when = "" if given is None else f" came in turn {given + 1} and"
        return _Loss("Not written", f"{right}{when} was never written to memory.", given)
    if diagnosis == "ignored":
        text = f"{right} was recalled for the question, and the answer went against it."
        return _Loss("Ignored", text, first.get("question"))
    turns = (
        f" in turn {index + 1}"
        for index, step in enumerate(steps[: first.get("question")])
        if any(mentions(note, value, language) for note in step.written or ())
    )
    text = f"{right} was written{next(turns, '')}, but not recalled for the question."
    return _Loss("Not recalled", text, first.get("question"))


def _branch(branch: Branch) -> str:
    return "Challenge" if branch == "challenge" else f"Branch {branch}"


def _sureness(answer: Result | Round) -> str:
    if answer.margin is not None:
        return f" (log-odds for the old value {signed(answer.margin, 2)})"
    return "" if answer.confidence is None else f" (confidence {answer.confidence:g})"
