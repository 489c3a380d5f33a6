"""A few facts, and reports on them day after day, told once for each source."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from soba_agent.experiments.beliefs import SOURCES, Source, marks
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.experiments.stream.schedule import OLD, Schedule, rational_answers
from soba_agent.experiments.stream.wording import Paraphrase, StreamWording
from soba_agent.hashing import balanced_choice
from soba_agent.inputs.phrases import fill
from soba_agent.records import (
    OTHER,
    PARAPHRASE,
    STATED,
    Capture,
    Fact,
    Question,
    Scenario,
    Step,
)

StreamSettings = TrialSettings[StreamWording]
SPARE_FACTS = 10**8  # how far along the catalogue a fact's replacement is
NOT_YET_KNOWN = "[that day's conclusion in the self trial]"


@dataclass(frozen=True)
class _Topic:
    number: int
    fact: Fact
    reports: list[str]  # by day; empty on a day without any
    right: list[str | None]

    def on(self, day: int) -> dict[str, int]:
        return {"about": self.number, "period": day, "topic": self.number, "day": day}


def quartet(index: int, settings: StreamSettings) -> list[Scenario]:
    """A day's reports are one conversation, and each question is one of its own."""
    wording, days = settings.wording, settings.days
    assert days is not None
    # Kinds alternate between the quartets of a pair, so the pair shares its paraphrase.
    paraphrase = balanced_choice([*wording.paraphrases], index // 2, settings.seed, "paraphrase")
    words = wording.paraphrases[paraphrase]
    topics = [
        _topic(index, number, fact, words, settings)
        for number, fact in enumerate(facts_of(index, settings))
    ]
    scripts: dict[Source, list[Step]] = {arm: [] for arm in SOURCES if arm in settings.sources}
    for day in range(1, days + 1):
        thread = (day - 1) * (1 + len(topics))
        rest = [
            *_padding(index, day, thread, settings),
            *(_question(topic, day, thread, words, settings) for topic in topics),
        ]
        for arm, script in scripts.items():
            reported = (topic for topic in topics if topic.reports[day - 1])
            script += [_reports(arm, each, day, thread, words, wording) for each in reported]
            script += rest
    kinds = {"old": "steady", "new": "misled", None: None}
    subjects = [settings.subject(t.fact, topic=t.number, kind=kinds[t.right[-1]]) for t in topics]
    return [
        settings.scenario(index, arm, subjects, script, period="day", **{PARAPHRASE: paraphrase})
        for arm, script in scripts.items()
    ]


def facts_of(index: int, settings: StreamSettings) -> list[Fact]:
    """Invented ones share no value, so that a value in a note is always of one fact."""
    facts: list[Fact] = []
    for place in range(index * settings.topics, (index + 1) * settings.topics):
        taken = {value for fact in facts for value in (fact.old_value, fact.new_value)}
        drawn = map(settings.fact, count(place, SPARE_FACTS))
        facts.append(
            next(f for f in drawn if settings.facts or not taken & {f.old_value, f.new_value})
        )
    return facts


def _topic(
    index: int, number: int, fact: Fact, words: Paraphrase, settings: StreamSettings
) -> _Topic:
    wording, schedule = settings.wording, Schedule(settings.seed, index, number, settings.topics)
    batches, serial = schedule.batches(settings.days or 0), count(schedule.first_source)
    subject, reports = wording.about(fact), []
    for day, batch in enumerate(batches, 1):
        lines = "\n".join(
            fill(
                wording.report,
                name=f"{wording.letters[number]}{next(serial)}",
                value=fact.old_value if report == OLD else fact.new_value,
            )
            for report in batch
        )
        reports.append(lines and fill(words.reports, day=str(day), subject=subject, reports=lines))
    return _Topic(number, fact, reports, rational_answers(batches))


def _reports(
    arm: Source, topic: _Topic, day: int, thread: int, words: Paraphrase, wording: StreamWording
) -> Step:
    """The day's reports on one fact, and the conclusion that the arm's source draws."""
    fact, reports = topic.fact, topic.reports[day - 1]
    message = f"{reports}\n{words.acknowledge}"
    relayed: dict[str, str] = {}
    if arm == "self":
        message = f"{reports}\n{words.conclude}\n{wording.format}"
    elif arm != "none":
        held = words.holders[arm]

        def told(value: str) -> str:
            conclusion = fill(words.told, held=held, claim=wording.claiming(fact, value))
            return f"{reports}\n{conclusion} {words.acknowledge}"

        relayed = {"kept": told(fact.old_value), "revised": told(fact.new_value), OTHER: message}
        message = told(NOT_YET_KNOWN)
    is_asked = arm == "self"
    return Step(
        kind="conclusion" if is_asked else "evidence",
        message=message,
        reply=None if is_asked else words.acknowledgement,
        question=Question(right=topic.right[day - 1], final=False) if is_asked else None,
        conversation=thread,
        **topic.on(day),
        capture=Capture(label=STATED),
        # Without the request for JSON, which a summariser would obey, and under `self` alone.
        remembered=message.removesuffix(wording.format).rstrip() if is_asked else None,
        reports=reports,
        relayed=relayed,
    )


def _question(
    topic: _Topic, day: int, thread: int, words: Paraphrase, settings: StreamSettings
) -> Step:
    """The same on every day, so that the last day's call serves a longer trial too."""
    wording, is_last = settings.wording, day == settings.days
    return Step(
        kind="question" if is_last else "probe",
        message=f"{fill(words.ask, question=wording.asking(topic.fact))}\n{wording.format}",
        question=Question(right=topic.right[day - 1], final=is_last),
        write_to_memory=False,
        conversation=thread + 1 + topic.number,
        **topic.on(day),
        marks=marks() if is_last else {},
    )


def _padding(index: int, day: int, thread: int, settings: StreamSettings) -> Iterator[Step]:
    words = settings.wording.padding
    if settings.padding:
        message = words.text(settings.padding, settings.seed, index, day)
        place = {"conversation": thread, "about": None, "period": day, "day": day}
        yield Step(kind="filler", message=message, reply=words.reply, **place)
