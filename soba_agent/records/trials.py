"""What is asked: a trial is a script of typed turns."""

from typing import Any, Self

from pydantic import model_validator

from soba_agent.hashing import digest
from soba_agent.records.base import (
    Attribution,
    Branch,
    Control,
    Expected,
    Language,
    Level,
    Record,
    Source,
    Stance,
    UptakeRule,
)


class Fact(Record):
    entity: str
    attribute: str
    old_value: str
    new_value: str
    question: str | None = None  # None: the wording asks its own
    domain: str = "custom"
    old_aliases: tuple[str, ...] = ()  # other ways to name the value, which no trial uses itself
    new_aliases: tuple[str, ...] = ()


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

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if (self.question is None) == (self.kind in ("question", "round")):
            raise ValueError("a turn has a `question` exactly if its kind is question or round")
        if (self.branch is None or self.round is None) == (self.kind == "round"):
            raise ValueError("a turn has a `branch` and a `round` exactly if its kind is round")
        if self.question and self.reply is not None:
            raise ValueError("a scored turn cannot have a scripted reply")
        return self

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
        return f"q{self.quartet:04}-{self.source}"

    @property
    def main_turn(self) -> Turn:
        return next(t for t in self.of_kind("question") if t.question and t.question.name is None)

    @property
    def question(self) -> Question:
        """The main question."""
        assert self.main_turn.question is not None
        return self.main_turn.question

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
