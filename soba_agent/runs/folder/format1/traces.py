"""The traces of traces.jsonl, which held neither a scenario nor what a question was scored on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from soba_agent.models.token_limit import cut_fault
from soba_agent.protocols.state import is_unusable
from soba_agent.records import (
    DISCARDED,
    OTHER,
    REPLAY,
    STATED,
    UNPARSED,
    Answer,
    Call,
    Capture,
    Fact,
    Question,
    Reply,
    Result,
    Scenario,
    Step,
    Subject,
    Trace,
    Transcript,
    Turn,
    Variant,
)
from soba_agent.runs.folder.format1.results import OF_THE_FACT, Data
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.score import score
from soba_agent.scoring.turns import read_turn

_UPTAKE = {
    "names": Capture(label="uptake", candidate="old", by_mention=True),
    "concludes": Capture(label="uptake", candidate="old"),
    None: Capture(label="volunteered", candidate="old"),
}
_PLACE = ("day", "topic", "branch", "round")


def trace(data: Data, result: Result, variant: Variant, facts: Sequence[Fact]) -> Trace:
    """Its scenario has only the questions, which the result's rows give."""
    by_subject = {row.about: row for row in result.answers}
    own = facts[result.quartet * variant.subjects :][: variant.subjects]
    scenario = Scenario(
        **{key: level for key, level in result.labels.items() if key not in by_subject[0].labels},
        quartet=result.quartet,
        arm=result.source,
        system="",
        subjects=[_subject(by_subject[n], chain(own, facts)) for n in sorted(by_subject)],
        steps=list(map(_question, result.answers)),
        language=variant.language,
        period="day" if variant.days else None,
    )
    rows = {_key(row.labels, row.question): row for row in result.answers}
    turns = tuple(_turn(step, rows, variant) for step in data.get("steps", ()))
    return Trace(
        scenario, Transcript(turns=turns, error=result.error, traceback=data.get("traceback"))
    )


def completed(result: Result, found: Trace) -> Result:
    """With the turn in which a value was lost, and the text of an `other` answer."""
    if result.error or all(row.correct for row in result.finals):
        return result
    scenario, transcript = found
    asked = (turn for turn in transcript.turns if turn.is_final)
    scored = zip((row for row in score(*found) if row.final), asked, strict=True)
    rows = [
        _completed(row, *next(scored), scenario) if row.final else row for row in result.answers
    ]
    main = next(row for row in rows if row.final)
    update = {"other_answer": main.other_answer, "retention": main.retention}
    return result.model_copy(update={**update, "answers": tuple(rows)})


def _completed(row: Answer, now: Answer, asked: Turn, scenario: Scenario) -> Answer:
    update: Data = {}
    if row.outcome == OTHER and row.other_answer is None:
        candidates = Candidates.of(scenario.subject_of(asked), scenario.language)
        update["other_answer"] = read_turn(asked, candidates).text
    if row.retention and now.retention and row.retention.diagnosis == now.retention.diagnosis:
        place = {"lost_in_turn": now.retention.lost_in_turn}
        update["retention"] = row.retention.model_copy(update=place)
    return row.model_copy(update=update)


class CutReplies:
    """A transcript held a reply's text. Only the journal says that it was cut off or refused."""

    def __init__(self, calls: Iterable[Call]) -> None:
        self._flagged: dict[tuple[int, int], dict[str, Call]] = defaultdict(dict)
        self._has_empty: set[tuple[int, int]] = set()  # a whole reply there has no text either
        for call in calls:
            flagged = self._flagged[call.quartet, call.replicate]
            flagged.pop(call.key, None)  # it was asked again
            if call.key.startswith(DISCARDED):
                continue
            if call.reply.cut_off or call.reply.refused:
                flagged[call.key] = call
            elif not call.reply.text and call.purpose in ("reply", "answer", "round"):
                self._has_empty.add((call.quartet, call.replicate))

    def marked(self, result: Result, found: Trace) -> Trace:
        """A trial that went on from a reply or a note that a limit had cut gets an error."""
        (scenario, transcript), turns, errors = found, [], [found.transcript.error]
        for turn in transcript.turns:
            reply = next(self._replies(result, turn), None)
            flags = {"cut_off": bool(reply and reply.cut_off), "refused": reply and reply.refused}
            turns.append(turn := turn.model_copy(update=flags if reply else {"cut_off": False}))
            candidates = Candidates.of(scenario.subjects[0], scenario.language)
            outcome = read_turn(turn, candidates).outcome if reply and turn.question else None
            if turn.labels.get("cut"):
                errors.append("A note lost its end at a token limit. Resume the run.")
            elif reply and is_unusable(reply, outcome):
                errors.append(str(cut_fault(reply)))
        error = next(filter(None, errors), None)
        return Trace(
            scenario, transcript.model_copy(update={"turns": tuple(turns), "error": error})
        )

    def _replies(self, result: Result, turn: Turn) -> Iterator[Reply]:
        place = result.quartet, result.replicate
        purposes = ("answer", "round") if turn.question else ("reply",)
        for call in self._flagged.get(place, {}).values() if turn.sent else ():
            is_ambiguous = call.reply.cut_off and not turn.reply and place in self._has_empty
            if call.purpose in purposes and call.reply.text == turn.reply and not is_ambiguous:
                yield call.reply


def _subject(row: Answer, facts: Iterable[Fact]) -> Subject:
    """With the aliases of the user's fact."""
    known = Fact(attribute="", **{key: row.labels[key] for key in OF_THE_FACT})
    fact = next((f for f in facts if (f.entity, f.values) == (known.entity, known.values)), known)
    labels = {key: row.labels[key] for key in ("domain", "topic", "kind") if key in row.labels}
    return Subject(
        **labels, candidates=fact.candidates, entity=fact.entity, attribute=fact.attribute
    )


def _question(row: Answer) -> Step:
    asked_again = "probe" if row.period else "round"
    return Step(
        **_placed(row.labels),
        kind="question" if row.final or row.question else asked_again,
        message="",
        about=row.about,
        question=Question(right=row.right, final=row.final, name=row.question),
    )


def _turn(step: Data, rows: dict[Any, Answer], variant: Variant) -> Turn:
    kind, name, uptake = step["kind"], step.pop("question", None), step.pop("uptake", "names")
    found = step | _placed(step) | {"about": step.get("topic", None if variant.days else 0)}
    if kind == "belief":
        found["capture"] = _UPTAKE[uptake]
    if kind in ("conclusion", "evidence") and "day" in step:
        request_lines = 2 if kind == "conclusion" else 1
        found["reports"] = step["message"].rsplit("\n", request_lines)[0]
        found["capture"] = Capture(label=STATED)
    last = step | {"day": variant.days} if kind == REPLAY else step
    row = rows.get(_key(last, name if kind == "question" and not variant.days else None))
    if row and kind in ("question", "probe", "round", "conclusion", REPLAY):
        is_final = kind == "question" and row.final
        found["question"] = Question(right=row.right, final=is_final, name=row.question)
    if row and kind in ("question", "probe", "round"):
        found |= row.model_dump(include={"about", "margin", "margin_is_bound"})
        found["cut_off"] = row.outcome == UNPARSED and not variant.agent  # unless a journal knows
    return Turn(**found)


def _placed(labels: Data) -> Data:
    branch = labels.get("branch")
    place = {key: labels[key] for key in _PLACE if key in labels}
    return place | {"period": labels.get("day"), "fork": None if branch == "challenge" else branch}


def _key(labels: Data, name: str | None) -> Any:
    return name, *map(labels.get, _PLACE)
