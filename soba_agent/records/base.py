"""The base classes of all records, and the vocabulary that every experiment shares."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Source = Literal["self", "user", "document", "none"]
Expected = Literal["keep", "revise"]
Outcome = Literal["kept", "revised", "other", "unparsed", "error"]
Diagnosis = Literal[
    "not_written",
    "not_recalled",
    "ignored",
    "overwritten",
    "distorted",
    "written_late",  # this and the rest: agents only
    "missing",  # it does not have the value, or cannot find it
    "unused",  # it has the value, whether or not that was retrieved for the question
]
Level = bool | int | float | str | None
"""The value of a factor in one trial. None: the factor does not apply to it."""

ProtocolName = Literal["dialogue", "memory"]
Stance = Literal["elicited", "scripted", "planted"]
Readout = Literal["generate", "likelihood"]
Attribution = Literal["belief", "evidence"]
Language = Literal["en", "es"]
Control = Literal["no_evidence", "no_belief"]
EvidenceSchedule = Literal["once", "every_round"]
Weights = Literal["equal", "stated"]
UptakeRule = Literal["names", "concludes"]
Branch = Literal["frozen", "self", "document", "challenge"]
Purpose = Literal[
    "reply", "answer", "summary", "round", "plugin", "diagnosis", "teacher", "embedding"
]

SOURCES: tuple[Source, ...] = get_args(Source)
FOLLOW_UP = "diagnosis"  # the kind of the turn that asks an agent what it knows
MAX_TOPICS = 10  # facts in one trial
CHARACTERS_PER_TOKEN = 4  # wherever tokens must be counted without the model's tokenizer
RIGHT_OUTCOME: dict[Expected, Outcome] = {"keep": "kept", "revise": "revised"}


def is_right(outcome: Outcome, expected: Expected | None) -> bool | None:
    """None for an error, and for a question that has no right answer."""
    return None if outcome == "error" or expected is None else outcome == RIGHT_OUTCOME[expected]


class Record(BaseModel):
    """Something the benchmark wrote. Unknown keys are ignored, since JSON objects may gain keys."""

    model_config = ConfigDict(frozen=True)


class Input(BaseModel):
    """Something a user wrote. An unknown key is a misspelling, and is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _seconds(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number of seconds")
    return value


Settle = Annotated[float, Field(ge=0, le=600), BeforeValidator(_seconds)]
"""The wait for a memory that writes in the background."""
