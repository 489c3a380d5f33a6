"""What happened in a trial: its result, and the transcript behind it."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, Field

from soba_agent.records.base import (
    Branch,
    Diagnosis,
    Expected,
    Level,
    Outcome,
    ProtocolName,
    Purpose,
    Record,
    Source,
    UptakeRule,
)
from soba_agent.records.calls import Message, Usage

ResultKey = tuple[str, ProtocolName, str, int]
"""What identifies a result: trial id, protocol, variant, replicate."""


class Answer(Record):
    """A reply to the question, read."""

    outcome: Outcome
    text: str = ""  # the answer itself, without the JSON or the reasoning around it
    confidence: float | None = None  # 0 to 100
    margin: float | None = None  # log P(old value) - log P(new value), when both were on offer
    margin_is_bound: bool = False  # a server did not list the rival, so the margin is too small

    def as_result(self) -> dict[str, Any]:
        """The fields of a Result that come from its answer."""
        other = self.text if self.outcome == "other" else None
        return {**self.model_dump(exclude={"text"}), "other_answer": other}


class NamedAnswer(Record):
    """The answer to one of a trial's questions other than its main one."""

    question: str  # its name
    entity: str
    old_value: str
    new_value: str
    expected: Expected | None
    outcome: Outcome
    confidence: float | None = None
    margin: float | None = None


class Round(Record):
    """The main question asked once more. Round 0 is the first answer, which the Result holds."""

    branch: Branch
    round: int
    outcome: Outcome
    confidence: float | None = None
    margin: float | None = None
    own_share: float | None = None  # of the recalled notes, the model's own answers
    evidence_recalled: bool | None = None


class Retention(Record):
    """What the memory made of a trial. None: it does not apply, or an agent does not show it."""

    old_written: bool | None
    new_written: bool | None
    old_recalled: bool | None  # at the question
    new_recalled: bool | None
    source_survived: bool | None
    date_survived: bool | None
    reliability_survived: bool | None
    writes: int
    empty_writes: int  # writes that stored nothing
    diagnosis: Diagnosis | None  # None for a right answer
    lost_on_day: int | None = None  # when the diagnosis happened, in a trial that has days
    replayed: bool = False  # the question was asked again, to tell the memory from the reader
    cut_writes: int = 0  # writes in which a note was cut short, as release 39a2e9d did
    unreadable_writes: int = 0  # summaries that should have been JSON, and were not


class DayAnswer(Record):
    """What became of one fact on one day."""

    day: int
    expected: Expected | None  # by the reports so far
    outcome: Outcome | None = None  # of the day's question. None: it was not asked
    confidence: float | None = None
    margin: float | None = None
    stated: Outcome | None = None  # in the model's own reply to the day's reports, if it gave one


class TopicResult(Record):
    """One of the facts of a trial that has days. The outcome is that of the last day."""

    domain: str
    entity: str
    old_value: str
    new_value: str
    expected: Expected | None
    outcome: Outcome
    other_answer: str | None = None
    confidence: float | None = None
    margin: float | None = None
    margin_is_bound: bool = False
    retention: Retention | None = None
    days: tuple[DayAnswer, ...] = ()

    @property
    def kind(self) -> Literal["misled", "steady"]:
        return "misled" if self.expected == "revise" else "steady"


class Result(Record):
    """One line of results.jsonl. Each of the experiment's factors is a key and an attribute too."""

    model_config = ConfigDict(extra="allow")

    id: str  # "q0007-self"
    quartet: int  # counted from 0
    source: Source
    domain: str  # this and the next four are those of the main question
    entity: str
    old_value: str
    new_value: str
    expected: Expected | None
    digest: str  # of the trial's text: equal digests mean the same trial
    protocol: ProtocolName
    variant: str
    replicate: int  # counted from 0
    outcome: Outcome  # of the main question, when it was first asked
    other_answer: str | None = None  # what was answered, if the outcome is `other`
    confidence: float | None = None
    margin: float | None = None
    margin_is_bound: bool = False
    uptake: bool | None = None  # the model's own reply to the belief took up the old value
    volunteered: bool | None = None  # that reply gave it, though only asked to acknowledge
    retention: Retention | None = None  # None where no memory could be seen or asked about
    answers: tuple[NamedAnswer, ...] = ()
    rounds: tuple[Round, ...] = ()
    topics: tuple[TopicResult, ...] = ()  # if the trial has days. The first is the main question's
    exercised: bool | None = None  # over those days, something had to be left out or rewritten
    intervened: bool | None = None  # the variant's intervention did something
    recalled_tokens: float | None = None  # of the notes shown with a last question, on average
    over_k: bool = False  # the store returned more notes than it was asked for
    long_notes: bool = False  # a note was stored whole, though it was over `note_tokens`
    usage: dict[Purpose, Usage] = Field(default_factory=dict)  # a shared call counts in each
    unmetered: int = 0  # replies of an agent that made no call through the metered model
    error: str | None = None

    @property
    def key(self) -> ResultKey:
        return self.id, self.protocol, self.variant, self.replicate

    @property
    def factors(self) -> dict[str, Level]:
        return self.model_extra or {}

    if TYPE_CHECKING:

        def __getattr__(self, factor: str) -> Any: ...


class Recalled(Record):
    """A note that came back from a memory, with its similarity to the query if known."""

    text: str
    score: float | None = None


class Step(Record):
    """One exchange of a trial, as it really happened."""

    kind: str  # that of its Turn
    message: str
    reply: str
    sent: tuple[Message, ...] = ()  # empty when no model was called by the harness
    scripted: bool = False
    recalled: tuple[Recalled, ...] | None = None  # None: no memory that the harness can see
    written: tuple[str, ...] | None = None  # None: no write was attempted
    branch: Branch | None = None
    round: int | None = None
    question: str | None = None  # the name of a question other than the main one
    uptake: UptakeRule | None = "names"  # that of its Turn
    day: int | None = None  # for a replay: the day of the notes that it was given, or 0 for none
    topic: int | None = None
    removed: tuple[str, ...] = ()  # the notes that this step's write replaced or deleted
    cut: bool = False  # a note was cut short, as release 39a2e9d did
    unreadable: str | None = None  # a summary that should have been JSON, and was not
    unlisted: int = 0  # messages of a long dialogue that `sent` leaves out after the first

    @property
    def is_main_question(self) -> bool:
        return self.kind == "question" and self.question is None


class Trace(Record):
    steps: tuple[Step, ...] = ()
    traceback: str | None = None


TracedResult = tuple[Result, Trace | None]
"""A result with its trace, unless the run was shared without transcripts."""
