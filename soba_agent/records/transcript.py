"""What happened when a scenario was played. Nothing in it has been scored."""

from soba_agent.records.base import Record
from soba_agent.records.calls import Message
from soba_agent.records.scenario import Step

REPLAY, FOLLOW_UP = "replay", "diagnosis"  # the kinds of turn that only diagnose a wrong answer
TOLD = ("belief", "evidence", "conclusion", "statement", "message")  # bear on a question


class Recalled(Record):
    """A note that came back from a memory, with its similarity to the query if known."""

    text: str
    score: float | None = None


class Turn(Step):
    """A step as it was really played. A replay's `period` is that of its notes, or 0 for none."""

    reply: str = ""
    scripted: bool = False
    clarified: str | None = None  # the reply to the question's `clarify`, if that was asked
    read_as: str | None = None  # what the user's own reader made of the answer
    picked: str | None = None  # of the choices
    called_tool: bool | None = None  # None: there is no tool, or its calls cannot be seen
    cut_off: bool = False  # the reply, at a token limit
    refused: bool = False  # the provider itself marked the reply as a refusal
    margin: float | None = None  # log-odds of the first candidate against the likeliest other
    margin_is_bound: bool = False  # a server did not list the rival, so the margin is too small
    sent: tuple[Message, ...] = ()  # empty when no model was called by the harness
    unlisted: int = 0  # messages of a long dialogue that `sent` leaves out after the first
    recalled: tuple[Recalled, ...] | None = None  # None: no memory that the harness can see
    written: tuple[str, ...] | None = None  # None: no write was attempted
    removed: tuple[str, ...] = ()  # the notes that this turn's write replaced or deleted
    unreadable: str | None = None  # a summary that should have been JSON, and was not


class Transcript(Record):
    turns: tuple[Turn, ...] = ()
    error: str | None = None  # why the trial did not get to its end
    traceback: str | None = None
