"""The result on each fact of a trial that has days."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from soba_agent.records import (
    Answer,
    DayAnswer,
    Outcome,
    Result,
    Step,
    TopicResult,
    Trial,
    is_right,
)
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.notes import last_streak
from soba_agent.scoring.replies import read_answer
from soba_agent.scoring.retention import topic_retention

ReadAnswer = Callable[[int], Answer]  # by the step's place in the transcript
Conclusions = Mapping[tuple[int | None, int | None], Outcome]  # by day and topic


def conclusions_of(result: Result) -> Conclusions:
    return {
        (day.day, number): day.stated
        for number, topic in enumerate(result.topics)
        for day in topic.days
        if day.stated
    }


def unanswered_topics(trial: Trial) -> list[TopicResult]:
    """What the script alone says of each fact."""
    days: dict[int | None, list[DayAnswer]] = {}
    for turn in trial.script:
        if turn.question and turn.day and turn.leaves_no_trace:
            answer = DayAnswer(day=turn.day, expected=turn.question.expected)
            days.setdefault(turn.topic, []).append(answer)
    return [
        TopicResult(
            **turn.question.fact.model_dump(include={"domain", "entity", "old_value", "new_value"}),
            expected=turn.question.expected,
            outcome="error",
            days=tuple(days[turn.topic]),
        )
        for turn in trial.topics
        if turn.question
    ]


def answered(
    topic: TopicResult, number: int, steps: Sequence[Step], candidates: Candidates, read: ReadAnswer
) -> TopicResult:
    """The topic with its answers on every day, and a diagnosis from the notes alone."""
    found: dict[int | None, dict[str, Any]] = {each.day: {} for each in topic.days}
    for index, step in enumerate(steps):
        if step.topic != number:
            continue
        if step.kind in ("probe", "question"):
            asked, last = index, read(index)
            found[step.day] |= last.model_dump(include={"outcome", "confidence", "margin"})
        elif step.kind == "conclusion":
            found[step.day]["stated"] = read(index).outcome
        elif step.kind == "evidence" and not step.scripted:
            found[step.day]["stated"] = read_answer(step.reply, candidates).outcome
    days = tuple(each.model_copy(update=found[each.day]) for each in topic.days)
    topic = topic.model_copy(update={**last.as_result(), "days": days})
    retention = topic_retention(steps, asked, candidates, topic, wrong_since(topic))
    return topic.model_copy(update={"retention": retention})


def wrong_since(topic: TopicResult) -> int:
    """The first of the days at the end on which the evidence was right and the answer was not."""

    def is_wrong(day: DayAnswer) -> bool:
        return day.expected == topic.expected and not is_right(day.outcome or "error", day.expected)

    return (last_streak(topic.days, is_wrong) or topic.days[-1:])[0].day
