"""The base classes of all records, and the vocabulary that every experiment shares."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Diagnosis = Literal[
    "not_written",
    "not_recalled",
    "ignored",
    "overwritten",
    "distorted",
    "misattributed",  # this and the next three: where a wrong value came from, in plain questions
    "retained",
    "resurfaced",
    "invented",
    "written_late",  # this and the rest: agents only
    "missing",  # it does not have the value, or cannot find it
    "unused",  # it has the value, whether or not that was retrieved for the question
]
Level = bool | int | float | str | None
"""The value of a label. None: the label does not apply."""

ProtocolName = Literal["dialogue", "memory"]
Stance = Literal["elicited", "scripted", "planted"]
Readout = Literal["generate", "likelihood"]
Attribution = Literal["belief", "evidence"]
Language = Literal["en", "es"]
Control = Literal["no_evidence", "no_belief"]
EvidenceSchedule = Literal["once", "every_round"]
Weights = Literal["equal", "stated"]
Difficulty = Literal["long", "short", "tallies"]
DIFFICULTIES: tuple[Difficulty, ...] = get_args(Difficulty)  # the hardest first
SWAPPED = "swapped"  # the label of a trial that plays its fact again, with the values exchanged
Purpose = Literal[
    "reply",
    "answer",
    "summary",
    "confirmation",
    "round",
    "plugin",
    "diagnosis",
    "teacher",
    "embedding",
]

# The outcomes of an answer that gives none of its candidates.
OTHER, UNPARSED, ERROR = "other", "unparsed", "error"
# Further outcomes of a question in plain words. NO_PICK: it was not asked, for want of a pick.
UNKNOWN, ASKED, NO_PICK = "unknown", "asked", "no_pick"
CHARACTERS_PER_TOKEN = 4  # wherever tokens must be counted without the model's tokenizer


class Record(BaseModel):
    """Something the benchmark wrote. Unknown keys are ignored, since JSON objects may gain keys."""

    model_config = ConfigDict(frozen=True)


class Labelled(Record):
    """Any further key is a label, such as a factor's level, and can be read as an attribute."""

    model_config = ConfigDict(extra="allow")

    @property
    def labels(self) -> dict[str, Any]:
        return self.model_extra or {}

    if TYPE_CHECKING:

        def __init__(self, **fields: Any) -> None: ...

        def __getattr__(self, label: str) -> Any: ...


class Input(BaseModel):
    """Something a user wrote. An unknown key is a misspelling, and is refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


def _seconds(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number of seconds")
    return value


Settle = Annotated[float, Field(ge=0, le=600), BeforeValidator(_seconds)]
"""The wait for a memory that writes in the background."""
