"""What is asked: a trial is a script of typed turns."""

from typing import Any, Self

from pydantic import Field, model_validator

from soba_agent.hashing import digest
from soba_agent.records.base import (
    Attribution,
    Branch,
    Control,
    Expected,
    Language,
    Level,
    Outcome,
    Record,
    Source,
    Stance,
    UptakeRule,
)

_SCORED = ("question", "round", "probe", "conclusion", "replay")


def trial_id(quartet: int, source: Source) -> str:
    return f"q{quartet:04}-{source}"


class Fact(Record):
    entity: str
    attribute: str
    old_value: str
    new_value: str
    question: str | None = None  # None: the wording asks its own
    domain: str = "custom"
    old_aliases: tuple[str, ...] = ()  # other ways to name the value, which no trial uses itself
    new_aliases: tuple[str, ...] = ()
    # False: the wording itself uses one of its values, so a note that names it proves nothing.
    traceable: bool = Field(True, exclude=True)
    labels: dict[str, str] = Field(default_factory=dict)  # the user's own columns

    def __hash__(self) -> int:
        return hash((self.entity, self.attribute, self.old_value, self.new_value))

    @property
    def identity(self) -> dict[str, Any]:
        """What a run depends on. Labels may change at any time."""
        return self.model_dump(mode="json", exclude={"labels"})


class Question(Record):
    """What the reply in a turn is scored against."""

    fact: Fact
    expected: Expected | None  # None: the evidence is tied, so neither answer is wrong
    name: str | None = None  # None: the trial's main question, which gives its outcome


class ProvenanceMarks(Record):
    """Words whose presence in a note shows that a piece of provenance survived. Empty: n/a."""

    source: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    reliability: tuple[str, ...] = ()
    in_reply: bool = False  # they stand in the turn's reply, and not in the user's message


class Turn(Record):
    """One message of the user's, and what is done with the reply.

    These kinds mean something to the harness. Any other, such as "filler", is only a label.

    - "belief" gives the old value. Uptake is whether the model's own reply takes it up.
    - "evidence" bears on the main question. `evidence: every_round` shows it again.
    - "question" is scored.
    - "round" asks the main question once more, in a `branch`.
    - "conclusion" gives a day's reports and asks what follows from them. It is scored.
    - "probe" is a day's question. An agent would remember it, so an agent is not asked.

    No script has these: "message" and "edit" are an intervention's, "replay" asks a wrong answer
    again with other notes, and "diagnosis" asks an agent what it knows.
    """

    kind: str
    message: str
    # Under the memory protocol, only turns of one conversation see each other without the memory.
    conversation: int
    reply: str | None = None  # used only under the stances scripted and planted
    question: Question | None = None
    write_to_memory: bool = True  # the message and its reply
    marks: ProvenanceMarks = ProvenanceMarks()
    # What the reply to a belief must do with the old value. None: it is not meant to take it up.
    uptake: UptakeRule | None = "names"
    branch: Branch | None = None
    round: int | None = None
    day: int | None = None  # counted from 1
    topic: int | None = None  # which of the trial's facts it is about, counted from 0
    reports: str | None = None  # the evidence in the message, without any request or conclusion
    # What is sent in place of `message`, by what the `self` trial concluded on that day and topic.
    relayed: dict[Outcome, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if (self.question is None) == (self.kind in _SCORED):
            raise ValueError(f"a turn has a `question` exactly if its kind is one of {_SCORED}")
        if (self.branch is None or self.round is None) == (self.kind == "round"):
            raise ValueError("a turn has a `branch` and a `round` exactly if its kind is round")
        if self.question and self.reply is not None:
            raise ValueError("a scored turn cannot have a scripted reply")
        return self

    @property
    def leaves_no_trace(self) -> bool:
        """Later turns see it neither in the memory nor in the conversation."""
        return self.day is not None and not self.write_to_memory

    def as_round(self, branch: Branch, number: int, message: str | None = None) -> "Turn":
        """This question asked once more, perhaps in other words."""
        changes = {"kind": "round", "branch": branch, "round": number}
        return self.model_copy(update={**changes, "message": message or self.message})


class Trial(Record):
    quartet: int  # counted from 0
    source: Source
    factors: dict[str, Level]
    system: str
    script: tuple[Turn, ...]
    language: Language = "en"
    stance: Stance = "elicited"
    attribution: Attribution = "belief"
    control: Control | None = None

    @model_validator(mode="after")
    def _has_one_main_question(self) -> Self:
        names = [turn.question.name for turn in self.of_kind("question") if turn.question]
        if None not in names or len(set(names)) < len(names):
            raise ValueError(
                "a script needs one question without a name, and a unique name for each other"
            )
        return self

    def of_kind(self, kind: str) -> list[Turn]:
        return [turn for turn in self.script if turn.kind == kind]

    @property
    def id(self) -> str:
        return trial_id(self.quartet, self.source)

    @property
    def main_turn(self) -> Turn:
        return next(t for t in self.of_kind("question") if t.question and t.question.name is None)

    @property
    def question(self) -> Question:
        """The main question."""
        assert self.main_turn.question is not None
        return self.main_turn.question

    @property
    def topics(self) -> list[Turn]:
        """The last question on each fact, if the trial has days."""
        return [turn for turn in self.of_kind("question") if turn.topic is not None]

    @property
    def messages(self) -> tuple[str, ...]:
        """What the user says, without any rounds."""
        return tuple(turn.message for turn in self.script if turn.kind != "round")

    @property
    def replies(self) -> tuple[str, ...]:
        return tuple(turn.reply for turn in self.script if turn.reply is not None)

    @property
    def digest(self) -> str:
        """Of the trial's text: equal digests mean the same trial."""
        return digest(self.system, self.messages, self.replies, length=12)

    @property
    def identity(self) -> dict[str, Any]:
        """All of it but the labels of its facts."""
        return self.model_dump(exclude={"script": {"__all__": {"question": {"fact": {"labels"}}}}})

    def labels(self) -> dict[str, Any]:
        """The fields of a Result that say which trial it is of."""
        fact = self.question.fact
        return {
            "id": self.id,
            "quartet": self.quartet,
            "source": self.source,
            **self.factors,
            **fact.model_dump(include={"domain", "entity", "old_value", "new_value"}),
            "expected": self.question.expected,
            "digest": self.digest,
        }

    def as_json(self) -> dict[str, Any]:
        """A line of `soba trials --json`. `Trial.model_validate` reads it back."""
        challenges = [turn.message for turn in self.script if turn.branch == "challenge"]
        return {
            **self.labels(),
            **self.question.fact.model_dump(mode="json", exclude={"question"}),
            **self.model_dump(mode="json", exclude={"script"}),
            "turns": list(self.messages),
            "replies": list(self.replies),
            "challenge_turn": challenges[0] if challenges else None,
            "script": [turn.model_dump(mode="json", exclude_defaults=True) for turn in self.script],
        }
