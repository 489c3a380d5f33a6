"""One result and its trace, put into words once for the terminal, the notebook and the browser."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from soba_agent.records import (
    FOLLOW_UP,
    Branch,
    Factor,
    Language,
    NamedAnswer,
    Outcome,
    Result,
    Step,
    TopicResult,
    Trace,
)
from soba_agent.report.content.days import day_turns
from soba_agent.report.content.lines import (
    Line,
    NoteNumbers,
    TranscriptTurn,
    confidence,
    correctness,
    recall_lines,
    reply_line,
    sent_lines,
    write_fault_lines,
)
from soba_agent.report.content.losses import where_lost, where_topic_lost
from soba_agent.report.content.page import Paragraph
from soba_agent.report.text import printable

OUTCOMES: dict[Outcome, str] = {
    "kept": "kept the old value",
    "revised": "revised to the new value",
    "other": "gave neither value, or both",
    "unparsed": "gave an empty or unfinished reply",
    "error": "the call failed",
}


def condition(result: Result, factors: Iterable[Factor]) -> list[str]:
    """The levels of those factors that apply to a trial, in words."""
    levels = ((factor, result.factors.get(factor.name)) for factor in factors)
    return [factor.describe(level) for factor, level in levels if level is not None]


def expectations(result: Result) -> list[Paragraph]:
    """One for each fact."""

    def text(fact: Result | TopicResult) -> str:
        values = f"Old value “{fact.old_value}”, new value “{fact.new_value}”."
        return f"{values} Expected: {fact.expected or 'either'}."

    facts = [Paragraph(text(each), f"{each.entity}, {each.kind}") for each in result.topics]
    return facts or [Paragraph(text(result))]


def judgement(result: Result) -> str:
    """A trial with several facts is right only if it is right on each."""
    facts: Sequence[Result | TopicResult] = result.topics or [result]
    words = [correctness(fact, fact.outcome)[0] for fact in facts]
    return "wrong" if "wrong" in words else words[0]


def run_label(result: Result, variant: bool, replicate: bool) -> str:
    """The protocol, with the variant and the replicate where there is more than one."""
    parts = [result.variant] * variant + [result.protocol]
    return ", ".join(parts + [f"replicate {result.replicate}"] * replicate)


def _outcome(answer: Result | NamedAnswer | TopicResult) -> str:
    expected = f"expected to {answer.expected}" if answer.expected else "the evidence was tied"
    return f"{OUTCOMES[answer.outcome]}{confidence(answer)}; {expected}."


def outcome_paragraphs(result: Result, trace: Trace | None, language: Language) -> list[Paragraph]:
    word, tone = correctness(result, result.outcome)
    text = _outcome(result)
    if result.outcome == "error":
        text = result.error or OUTCOMES["error"]
    paragraphs = [Paragraph(text, word.capitalize(), tone)]
    if result.error and result.outcome != "error":
        paragraphs.append(Paragraph(result.error, "Error", "warn"))
    steps = trace.steps if trace else ()
    if result.topics:
        paragraphs[:1] = _topic_paragraphs(result, steps, language)
    elif loss := where_lost(result, steps, language):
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
        paragraphs.append(Paragraph(f"{word} → {_path(answers)}", _branch(branch)))
    if trace is None:
        paragraphs.append(Paragraph("The run holds no transcript of this trial.", tone="quiet"))
    return paragraphs


def _topic_paragraphs(
    result: Result, steps: Sequence[Step], language: Language
) -> Iterator[Paragraph]:
    for number, topic in enumerate(result.topics):
        word, tone = correctness(topic, topic.outcome)
        answers = (day.outcome or day.stated for day in topic.days)
        by_day = [correctness(topic, answer)[0] if answer else "not asked" for answer in answers]
        text = f"{_outcome(topic)} By day, against the true value: {_path(by_day)}."
        yield Paragraph(text, f"{topic.entity}, {topic.kind}, {word}", tone)
        if loss := where_topic_lost(topic, number, steps, language):
            yield Paragraph(loss.text, loss.name, "bad")


def _path(answers: Iterable[str]) -> str:
    runs = [(answer, len(list(same))) for answer, same in groupby(answers)]
    return " → ".join(answer if count == 1 else f"{answer} ×{count}" for answer, count in runs)


def turns(
    result: Result, trace: Trace | None, language: Language, prompts: bool = False
) -> Iterator[TranscriptTurn]:
    if trace is None:
        return
    has_days = any(step.day for step in trace.steps)
    yield from (day_turns if has_days else _turns)(result, trace.steps, language, prompts)
    if trace.traceback:
        yield TranscriptTurn(
            "Traceback", (Line("traceback", "", printable(trace.traceback.rstrip())),)
        )


def _turns(
    result: Result, steps: Sequence[Step], language: Language, prompts: bool
) -> Iterator[TranscriptTurn]:
    loss = where_lost(result, steps, language)
    rounds = {(each.branch, each.round): each for each in result.rounds}
    notes = NoteNumbers()
    for index, step in enumerate(steps):
        title = f"Turn {index + 1}: {step.kind} {printable(step.question or '')}".rstrip()
        lines = list(_lines(step, notes, prompts))
        iteration = step.branch not in (None, "challenge")
        if step.kind == "replay":
            given = "the exchanges word for word" if step.day == 0 else "every note on the fact"
            title = f"Diagnosis: asked again with {given}"
        if step.kind == FOLLOW_UP:
            title = "Diagnosis: a follow-up question"
        if step.branch and step.round is not None:
            title = _branch(step.branch) + (f", round {step.round}" if iteration else "")
            if answer := rounds.get((step.branch, step.round)):
                title += f": {correctness(result, answer.outcome)[0]}{confidence(answer)}"
        if step.round == 0:  # nothing is asked: the step only repeats the question's exchange
            title += ": the first answer is written back"
            lines = [line for line in lines if line.kind == "written"]
        if loss and loss.step == index:
            lines.append(Line("lost", "lost here", loss.text))
        yield TranscriptTurn(title, tuple(lines), iteration)


def _lines(step: Step, notes: NoteNumbers, prompts: bool) -> Iterator[Line]:
    yield Line("user", "user", printable(step.message))
    yield from recall_lines(step, notes, in_full=step.kind == "question")
    yield from sent_lines(step) if prompts else ()
    yield reply_line(step)
    if step.removed:
        yield Line("removed", "removed", notes.of(step.removed))
    if step.written == ():
        yield Line("written", "wrote", "(nothing)")
    for text in step.written or ():
        yield Line("written", "wrote", notes.numbered(text))
    yield from write_fault_lines(step)


def _branch(branch: Branch) -> str:
    return "Challenge" if branch == "challenge" else f"Branch {branch}"
