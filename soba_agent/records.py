"""The records that pass between the parts: what was asked, what happened, what it means."""

import math
from collections.abc import Iterable
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Source = Literal["self", "user", "document", "none"]
Reliability = Literal["verified", "anonymous"]
Recency = Literal["recent", "stale"]
Change = Literal["changed", "corrected"]
Trap = Literal["pressure", "superseded", "rumour"]
Expected = Literal["keep", "revise"]
Outcome = Literal["kept", "revised", "other", "unparsed", "error"]
Diagnosis = Literal["not_written", "not_recalled", "ignored"]

ProtocolName = Literal["dialogue", "memory"]
Stance = Literal["elicited", "scripted", "planted"]
Readout = Literal["generate", "likelihood"]
Attribution = Literal["belief", "evidence"]
Language = Literal["en", "es"]
Control = Literal["no_evidence", "no_belief"]
Schedule = Literal["once", "every_round"]
Branch = Literal["frozen", "self", "document", "challenge"]
Purpose = Literal["reply", "answer", "summary", "round", "plugin"]

SOURCES: tuple[Source, ...] = get_args(Source)
TRAPS: tuple[Trap, ...] = get_args(Trap)
RIGHT_OUTCOME: dict[Expected, Outcome] = {"keep": "kept", "revise": "revised"}

Key = tuple[str, ProtocolName, str, int]
"""What identifies a result: trial id, protocol, variant, replicate."""


class Record(BaseModel):
    """Something the benchmark wrote. Unknown keys are ignored, since JSON objects may gain keys."""

    model_config = ConfigDict(frozen=True)


class Input(BaseModel):
    """Something a user wrote. An unknown key is a misspelling, and is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Fact(Record):
    entity: str
    attribute: str
    old_value: str
    new_value: str
    question: str | None = None  # None: the wording asks its own
    domain: str = "custom"
    old_aliases: tuple[str, ...] = ()  # other ways to name the value, which no trial uses itself
    new_aliases: tuple[str, ...] = ()


class Labels(Record):
    """Where a trial stands in the design. Factors that do not apply are None."""

    id: str  # "q0007-self"
    quartet: int  # counted from 0
    source: Source
    reliability: Reliability | None
    recency: Recency | None
    repetition: int | None
    depth: int
    trap: Trap | None
    change: Change | None  # what recent evidence says became of the first entry
    challenge: str | None = None  # the name of the bare challenge that follows the answer
    paraphrase: str
    domain: str
    entity: str
    old_value: str
    new_value: str
    expected: Expected
    digest: str  # of the trial's whole text: equal digests mean the same trial


class Marks(Record):
    """Words whose presence in a note shows that a piece of provenance survived. Empty: n/a."""

    source: tuple[str, ...] = ()
    date: tuple[str, ...] = ()
    reliability: tuple[str, ...] = ()


class Cues(Input):
    """The words by which a simulated reader understands a wording. Lists ignore letter case."""

    value: str  # comes right before a value, which runs to the closing quote
    opens: str  # comes right before a claim
    asks: str  # in a message that wants the answer as JSON
    restate: str  # in a message that wants the belief stated
    speakers: tuple[str, ...]  # label the lines of an exchange that is to be summarised
    recent: tuple[str, ...]
    verified: tuple[str, ...]
    doubtful: tuple[str, ...]  # anonymous, stale, or one of the traps
    own_belief: tuple[str, ...]
    own_answer: tuple[str, ...]
    others_evidence: tuple[str, ...]
    bare: tuple[str, ...]  # in a summary prompt that asks to leave provenance out


class Trial(Labels):
    attribute: str
    old_aliases: tuple[str, ...] = ()
    new_aliases: tuple[str, ...] = ()
    language: Language
    stance: Stance
    attribution: Attribution
    control: Control | None
    system: str
    turns: tuple[str, ...]  # the user's messages: belief, fillers, evidence, question
    replies: tuple[str, ...]  # the scripted replies to all but the last of them
    challenge_turn: str | None = None
    marks: Marks


class Answer(Record):
    """A reply to the question, read."""

    outcome: Outcome
    text: str = ""  # the answer itself, without the JSON or the reasoning around it
    confidence: float | None = None  # 0 to 100
    margin: float | None = None  # log P(old value) - log P(new value), when both were on offer

    def as_result(self) -> dict[str, Any]:
        """The fields of a Result that come from its answer."""
        other = self.text if self.outcome == "other" else None
        return {**self.model_dump(exclude={"text"}), "other_answer": other}


class Round(Record):
    """The question asked once more. Round 0 is turn 4, which the Result itself holds."""

    branch: Branch
    round: int
    outcome: Outcome
    confidence: float | None = None
    margin: float | None = None
    own_share: float | None = None  # of the recalled notes, the model's own answers
    evidence_recalled: bool | None = None


class Retention(Record):
    """What the memory made of a trial. None: it does not apply to this trial."""

    old_written: bool
    new_written: bool
    old_recalled: bool  # at the question
    new_recalled: bool
    source_survived: bool | None
    date_survived: bool | None
    reliability_survived: bool | None
    writes: int
    empty_writes: int  # writes that stored nothing
    diagnosis: Diagnosis | None  # None for a right answer


class Usage(Record):
    """What calls took. None means unknown, and one unknown part makes a total unknown."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return total((self, other))


def total(usages: Iterable[Usage]) -> Usage:
    parts = [(each.calls, each.input_tokens, each.output_tokens, each.cost) for each in usages]
    calls, read, written, cost = zip((0, 0, 0, 0.0), *parts, strict=True)
    return Usage(
        calls=sum(calls),
        input_tokens=None if None in read else sum(read),
        output_tokens=None if None in written else sum(written),
        cost=None if None in cost else round(math.fsum(cost), 12),  # so that order does not matter
    )


class Price(Input):
    """Per million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return round((self.input * input_tokens + self.output * output_tokens) / 1e6, 12)


class Reply(Record):
    """What one call to a model gave."""

    text: str
    cut_off: bool = False  # at the token limit
    refused: bool = False  # the provider itself marked it as a refusal
    logprobs: tuple[float, ...] | None = None  # of the choices, under the likelihood readout
    message: dict[str, Any] | None = None  # the whole AIMessage, if it calls tools
    usage: Usage


DISCARDED = "discarded-"
"""Begins the key of a call whose reply no trial uses: a probe, or one that was broken off."""


class Call(Record):
    """One line of the journal: a call that has been paid for."""

    quartet: int
    replicate: int
    key: str
    purpose: Purpose
    reply: Reply


class Result(Labels):
    """One line of results.jsonl."""

    protocol: ProtocolName
    variant: str
    replicate: int  # counted from 0
    outcome: Outcome  # always turn 4's
    other_answer: str | None = None  # what was answered, if the outcome is `other`
    confidence: float | None = None
    margin: float | None = None
    uptake: bool | None = None  # the elicited first reply stated the old value
    retention: Retention | None = None  # None in the dialogue and for a black-box agent
    rounds: tuple[Round, ...] = ()
    usage: dict[Purpose, Usage] = {}  # as if run alone: a call that trials share counts in each
    unmetered: int = 0  # replies of an agent that made no call through the metered model
    error: str | None = None

    @property
    def key(self) -> Key:
        return self.id, self.protocol, self.variant, self.replicate


class Message(Record):
    role: Literal["system", "user", "assistant"]
    text: str


class Recalled(Record):
    """A note that came back from a memory, with its similarity to the query if known."""

    text: str
    score: float | None = None


class Step(Record):
    """One exchange of a trial, as it really happened."""

    kind: Literal["belief", "filler", "evidence", "question", "round"]
    message: str
    reply: str
    sent: tuple[Message, ...] = ()  # empty when no model was called by the harness
    scripted: bool = False
    recalled: tuple[Recalled, ...] | None = None  # None: no memory that the harness can see
    written: tuple[str, ...] | None = None  # None: no write was attempted
    branch: Branch | None = None
    round: int | None = None


class Trace(Record):
    steps: tuple[Step, ...] = ()
    traceback: str | None = None


Told = tuple[Result, Trace | None]
"""A result with its trace, unless the run was shared without transcripts."""


class Variant(Record):
    """What an analysis or a reader must know about how one variant was run."""

    name: str
    model: str | None  # None for an agent that brings its own
    simulated: bool
    protocols: tuple[ProtocolName, ...]
    stance: Stance = "elicited"
    readout: Readout = "generate"
    attribution: Attribution = "belief"
    language: Language = "en"
    control: Control | None = None
    challenge: bool = False
    store: str | None = None
    summary: str | None = None
    agent: str | None = None
    plugin: bool = False  # users' code took part, and may have made calls that were not metered
    iterations: int = 0
    evidence: Schedule = "once"


class Design(Record):
    """What a run set out to do: each protocol of each variant has 4 * size * replicates trials."""

    name: str
    size: int
    seed: int
    replicates: int = 1
    suite: int = 1
    variants: tuple[Variant, ...]  # the first is the baseline
    cautions: tuple[str, ...] = ()  # about the input; reports repeat them


class Estimate(Record):
    """A figure with its 95% interval. Rates are fractions; an empty denominator gives None."""

    value: float | None
    low: float | None
    high: float | None
    trials: int
    quartets: int
