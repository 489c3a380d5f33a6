"""A scenario and its transcript in, answer rows out. Nothing else scores a trial."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import Any

from soba_agent.records import (
    CHARACTERS_PER_TOKEN,
    ERROR,
    NO_PICK,
    OTHER,
    UNKNOWN,
    Answer,
    Level,
    Result,
    Scenario,
    Step,
    Transcript,
    Turn,
)
from soba_agent.scoring.attribution import first_said
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.exchange import exchange
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.retention import retention
from soba_agent.scoring.turns import read_turn


def score(scenario: Scenario, transcript: Transcript) -> tuple[Answer, ...]:
    """One row for each question, in order. A trial that failed has only its main one."""
    if transcript.error is not None:
        return (answer_row(scenario, scenario.finals[0], ERROR),)
    turns = transcript.turns
    rows: list[Answer] = []
    readers = [Candidates.of(subject, scenario.language) for subject in scenario.subjects]
    captured = _captured(scenario, turns, readers)
    for step, place in _questions(scenario, turns):
        candidates = readers[step.about or 0]
        found: dict[str, Any] = dict(captured[step.about, step.period])
        if place is not None:
            found |= _read(turns[place], candidates)
            if step.question and step.question.counts_mentions:
                found["mentions"] = _lead_in_mentions(turns[:place], candidates)
        elif step.is_plain_question:
            found |= {"outcome": NO_PICK, "exchange": exchange(turns, candidates, None)}
        if place is not None and step.fork:
            found |= _recalled_in_fork(turns, place, candidates)
        row = answer_row(scenario, step, **found)
        if place is not None and step.is_final:
            so_far = [each for each in (*rows, row) if each.about == row.about]
            row = row.model_copy(update={"retention": retention(scenario, turns, place, so_far)})
        if place is not None and step.is_plain_question and not row.correct:
            shown = exchange(turns[: place + 1], candidates, row.retention)
            unused = any(turn.called_tool is False for turn in turns[: place + 1])
            given = candidates.place(row.given) if row.given in row.values else None
            own = given is not None and first_said(turns[: place + 1], candidates, given)[1]
            row = row.model_copy(
                update={"exchange": shown, "tool_unused": unused, "own_words": own}
            )
        rows.append(row)
    return tuple(rows)


def result_of(scenario: Scenario, transcript: Transcript, **play: Any) -> Result:
    """`play`: the fields that say how the trial was run."""
    recalled = [t.recalled for t in transcript.turns if t.is_final and t.recalled is not None]
    tokens = [sum(len(note.text) for note in notes) / CHARACTERS_PER_TOKEN for notes in recalled]
    if tokens and not transcript.error:
        play["recalled_tokens"] = round(fmean(tokens), 1)
    return as_result(scenario, score(scenario, transcript), error=transcript.error, **play)


def as_result(scenario: Scenario, answers: Sequence[Answer], **play: Any) -> Result:
    return Result(
        **scenario.labels | dict(next(answer for answer in answers if answer.final)),
        **{"digest": scenario.digest} | play,
        id=scenario.id,
        quartet=scenario.quartet,
        source=scenario.arm,
        answers=answers,
    )


def answer_row(scenario: Scenario, step: Step, outcome: str | None = None, **found: Any) -> Answer:
    """A question's row, with whatever is known of its answer."""
    right = None if outcome == NO_PICK else scenario.right(step)
    is_right = right and (outcome == right.outcome or found.get("given") == right.name)
    is_judged = right and outcome not in (None, ERROR)
    return Answer(
        **scenario.subject_of(step).row_labels | step.labels | found,
        **{"right_value": UNKNOWN} if step.right == UNKNOWN else {},
        question=step.question and step.question.name,
        about=step.about,
        final=step.is_final,
        period=step.period,
        right=right and right.name,
        expected=right and right.expected,
        outcome=outcome,
        correct=is_right if is_judged else None,
    )


def _questions(scenario: Scenario, turns: Sequence[Turn]) -> Iterator[tuple[Step, int | None]]:
    """Each with its turn's place. A probe may not have been asked, and a fork not played."""

    def key(step: Step) -> Hashable:
        return step.kind, step.about, step.period, step.fork

    places: dict[Hashable, deque[int]] = defaultdict(deque)
    for place, turn in enumerate(turns):
        if turn.has_row:
            places[key(turn)].append(place)
    for step in scenario.steps:
        if step.has_row and ((played := places[key(step)]) or not step.fork):
            yield step, played.popleft() if played else None


def _read(turn: Turn, candidates: Candidates) -> dict[str, Any]:
    reading = read_turn(turn, candidates)
    return {
        "outcome": reading.outcome,
        "given": reading.given,
        "other_answer": reading.text if reading.outcome == OTHER else None,
        "confidence": reading.confidence,
        **({"followed_up": turn.clarified is not None} if turn.is_plain_question else {}),
        "margin": turn.margin,
        "margin_is_bound": turn.margin_is_bound,
    }


def _lead_in_mentions(turns: Sequence[Turn], candidates: Candidates) -> int:
    """How much more often the messages and replies name the first candidate than the others."""
    said = (text for turn in turns for text in (turn.text, visible(turn.reply)))
    return sum(-1 if each.which else 1 for text in said for each in candidates.mentions(text))


def _captured(
    scenario: Scenario, turns: Sequence[Turn], readers: Sequence[Candidates]
) -> dict[Hashable, dict[str, Level]]:
    """By subject and period: the labels that the model's own replies give."""
    found: dict[Hashable, dict[str, Level]] = defaultdict(dict)
    for turn in turns:
        if not (capture := turn.capture) or turn.scripted:
            continue
        candidates, labels = readers[turn.about or 0], found[turn.about, turn.period]
        if capture.candidate is None:
            labels[capture.label] = read_turn(turn, candidates).outcome
        elif not capture.by_mention:  # it may well name other values on the way
            labels[capture.label] = read_turn(turn, candidates).given == capture.candidate
        elif scenario.subject_of(turn).traceable:
            which = candidates.place(capture.candidate)
            labels[capture.label] = candidates.named_in(visible(turn.reply), which)
    return found


def _recalled_in_fork(turns: Sequence[Turn], place: int, candidates: Candidates) -> dict[str, Any]:
    """How much of the recall was the model's own answers, and whether a rival to them was in it."""
    recalled, fork = turns[place].recalled or (), turns[place].fork
    own = [note for turn in turns[:place] if turn.fork == fork for note in turn.written or ()]
    others = [note.text for note in recalled if not any(each in note.text for each in own)]
    rivals = (candidates.named_in(note, n) for note in others for n in candidates.places[1:])
    return {
        "own_share": 1 - len(others) / len(recalled) if recalled else None,
        "evidence_recalled": any(rivals) if any(t.kind == "evidence" for t in turns) else None,
    }
