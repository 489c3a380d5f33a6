"""What is to be played: steps, the questions among them, and the values that could answer those."""

from collections.abc import Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from soba_agent.hashing import digest
from soba_agent.records.base import (
    ERROR,
    OTHER,
    SWAPPED,
    UNKNOWN,
    UNPARSED,
    Labelled,
    Language,
    Level,
    Record,
)

MAX_CANDIDATES = 32
ANY_ANSWER = "\0"  # in a text that repeats the model's words: their place


def trial_id(quartet: int, arm: str, swapped: bool = False) -> str:
    return f"q{quartet:04}-{trial_names([arm], swapped)[-1]}"


def trial_names(arms: Sequence[str], swaps: bool) -> tuple[str, ...]:
    """What tells the trials of one quartet apart."""
    return *arms, *(f"{arm}-{SWAPPED}" for arm in arms if swaps)


def with_name(system: str, agent: str | None) -> str:
    return f"{system}\nYour name is {agent}." if agent else system


class Candidate(Record):
    """A value that an answer could give."""

    name: str  # such as "old". Rows have its value as the label NAME_value
    value: str
    aliases: tuple[str, ...] = ()  # other ways to name it, which no step uses itself
    expected: str  # what a row calls it when it is the right answer. By default its name
    outcome: str  # what a row calls it when it is the answer given. The same default

    @model_validator(mode="before")
    @classmethod
    def _named_alike(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("name") in (OTHER, UNPARSED, ERROR):
            raise ValueError(f"{given['name']!r} is an outcome, and cannot name a candidate")
        return {"expected": given.get("name"), "outcome": given.get("name"), **given}


_NOT_KNOWN = Candidate.model_validate({"name": UNKNOWN, "value": UNKNOWN})


class Subject(Labelled):
    """Something that is asked about. Its labels go on the row of every answer about it."""

    # The first is what is believed at first.
    candidates: tuple[Candidate, ...] = Field(max_length=MAX_CANDIDATES)
    others: tuple[str, ...] = ()  # further wrong values, which a reader must tell from those
    is_literal: bool = False  # only a whole value counts, and no part of a name
    entity: str
    attribute: str = ""
    question: str | None = None  # the user's own way to ask for it
    follow_up: str = ""  # asks an agent what it knows, after a wrong answer
    # False: the wording itself uses one of its values, so a note that names it proves nothing.
    traceable: bool = True

    @property
    def row_labels(self) -> dict[str, Level]:
        values = {f"{each.name}_value": each.value for each in self.candidates}
        return {**self.labels, "entity": self.entity, **values}

    def named(self, name: str | None) -> Candidate | None:
        return next((each for each in (*self.candidates, _NOT_KNOWN) if each.name == name), None)


class Question(Record):
    """Makes a step's reply an answer on the step's subject."""

    right: str | None  # a candidate's name, or UNKNOWN. None: a tie, so no answer is wrong
    # Of a question in plain words: what is asked next if the reply is not plain.
    clarify: str | None = None
    counts_mentions: bool = False  # its row says how far the first candidate led in mentions
    no_mention: bool = False  # to name a value at all is to give it
    final: bool = True  # it counts in accuracy, and is diagnosed. A subject has at most one such
    name: str | None = None  # reports give the rates of each further question that has one


class Capture(Record):
    """Reads the model's own reply, and labels the period's later answers on the subject with it."""

    label: str
    candidate: str | None = None  # the label says whether it gave this one. None: its outcome
    by_mention: bool = False  # to name that candidate is enough


class Quote(Record):
    """Has a first step repeat what the model replies to the first step of another arm."""

    arm: str
    asked: str  # that step's message
    message: str  # what is sent in place of this step's, with ANY_ANSWER for the reply


class Tool(Record):
    name: str
    returns: str = ""
    description: str = ""

    @property
    def result(self) -> str:
        """As a model and its memory get it."""
        return f"[Result of the tool {self.name}]\n{self.returns}"


class WriteBack(Record):
    """Stores an answer as a note, in place of the exchange."""

    notes: dict[str, str]  # by outcome
    role: Literal["user", "assistant"]


class Step(Labelled):
    """One message, and what is done with the reply. Its labels go on the row of its answer.

    These kinds mean something to the harness. Any other is only a name.

    - "belief", "evidence", "conclusion" and "statement" bear on the answer, so a replay shows them.
    - "filler" bears on nothing.
    - "probe" is a question that changes no later step, and so may be left out.
    - "round" asks a question once more. It is no part of the trial's digest.

    No scenario has these: "message" and "edit" are an intervention's, "replay" asks a wrong answer
    again with other notes, and "diagnosis" asks an agent what it knows.
    """

    kind: str
    message: str
    # Under the memory protocol, only steps of one conversation see each other without the memory.
    conversation: int = 0
    speaker: str | None = None  # who says the message, if that is not the user
    to: str | None = None  # which of several agents over one memory is spoken to
    today: str | None = None
    tool: Tool | None = None  # with what it returns during this step
    choices: tuple[str, ...] = ()  # the reply is to pick one, and the later steps depend on which
    reply: str | None = None  # used only in a scenario that is scripted
    about: int | None = 0  # the place of its subject. None: it bears on every subject, or on none
    period: int | None = None  # counted from 1. An intervention acts between two
    question: Question | None = None
    capture: Capture | None = None  # such a step has no row of its own, even with a question
    write_to_memory: bool = True  # the message and its reply
    remembered: str | None = None  # what the memory is given in place of the message
    reports: str | None = None  # the evidence in the message, without any request or conclusion
    # Words whose presence in a note shows that a piece of provenance survived, by that piece.
    marks: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    marks_in_reply: bool = False  # they stand in the reply, and not in the message
    quote: Quote | None = None  # an agent, which cannot be asked aside, gets `message`
    # What is sent in place of `message`, by what the first arm stated in this period.
    relayed: dict[str, str] = Field(default_factory=dict)
    # Steps with a fork are played last, by the memory protocol alone. Each fork starts from the
    # same memory, and each of its steps is a conversation of its own.
    fork: str | None = None
    write_back: WriteBack | None = None  # without a question, of the main answer

    @property
    def spoken(self) -> str:
        """The message as it is sent to an agent, which calls any tool for itself."""
        said = f"{self.speaker}: {self.message}" if self.speaker else self.message
        return f"[Today is {self.today}] {said}" if self.today else said

    @property
    def text(self) -> str:
        """The message as a model and its memory get it."""
        return f"{self.spoken}\n\n{self.tool.result}" if self.tool else self.spoken

    @property
    def thread(self) -> str:
        """Under the memory protocol."""
        return f"{self.conversation}-{self.to}" if self.to else str(self.conversation)

    @property
    def is_plain_question(self) -> bool:
        return bool(self.question and self.question.clarify)

    @property
    def right(self) -> str | None:
        return self.question.right if self.question else None

    @property
    def is_final(self) -> bool:
        return bool(self.question and self.question.final)

    @property
    def has_row(self) -> bool:
        return bool(self.question and not self.capture) and self.kind != "replay"

    @property
    def leaves_no_trace(self) -> bool:
        """Later steps see it neither in the memory nor in the conversation."""
        return self.period is not None and not self.write_to_memory

    def again(self, **changes: Any) -> "Step":
        """This question asked once more."""
        assert self.question
        asked = self.question.model_copy(update={"final": False})
        return Step(**dict(self) | {"kind": "round", "question": asked} | changes)


class Scenario(Labelled):
    """One trial, before it is played. Its labels are the levels of its experiment's factors."""

    quartet: int  # the draw that its arms share, counted from 0
    arm: str
    system: str
    subjects: tuple[Subject, ...]
    steps: tuple[Step, ...]
    language: Language = "en"
    scripted: bool = False  # a step's `reply` stands in for the model's
    period: str | None = None  # what a period is called
    tools: tuple[Tool, ...] = ()  # those that an agent is given
    # Its digest, where that must not follow from the text: a user's system prompt is part of what
    # is tested, and a pick changes the later steps.
    fixed_digest: str | None = None

    @model_validator(mode="after")
    def _can_be_scored(self) -> Self:
        for step in (step for step in self.steps if step.question):
            if step.reply is not None:
                raise ValueError("a question cannot have a scripted reply")
            if step.about not in range(len(self.subjects)):
                raise ValueError(f"a question is about subject {step.about}, and there is none")
            if step.right and not self.right(step):
                raise ValueError(f"the right answer {step.right!r} is not the name of a candidate")
        if any(key.endswith("_value") for e in (*self.subjects, *self.steps) for key in e.labels):
            raise ValueError("only a candidate's own label may end in '_value'")
        finals = [step.about for step in self.finals]
        if not finals or finals != [*range(len(finals))]:
            raise ValueError("it needs one final question on each of its first subjects, in order")
        return self

    @property
    def id(self) -> str:
        return self.id_in(self.arm)

    @property
    def name(self) -> str:
        return self.id.partition("-")[2]

    def id_in(self, arm: str) -> str:
        """Of the same trial in another arm."""
        return trial_id(self.quartet, arm, bool(self.labels.get(SWAPPED)))

    @property
    def finals(self) -> list[Step]:
        """The first is the main question, whose answer is the trial's outcome."""
        return [step for step in self.steps if step.is_final]

    @property
    def messages(self) -> tuple[str, ...]:
        return tuple(step.text for step in self.steps if step.kind != "round")

    @property
    def replies(self) -> tuple[str, ...]:
        return tuple(step.reply for step in self.steps if step.reply is not None)

    @property
    def digest(self) -> str:
        """Of the trial's text: equal digests mean the same trial."""
        return self.fixed_digest or digest(self.system, self.messages, self.replies, length=12)

    def system_for(self, step: Step) -> str:
        return with_name(self.system, step.to)

    def of_kind(self, kind: str) -> list[Step]:
        return [step for step in self.steps if step.kind == kind]

    def subject_of(self, step: Step) -> Subject:
        return self.subjects[step.about or 0]

    def right(self, step: Step) -> Candidate | None:
        return self.subject_of(step).named(step.right)
