"""The stream experiment's own part of a wording file."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from soba_agent.experiments.wording import Padding, Wording
from soba_agent.inputs.phrases import has_every, uses
from soba_agent.records import MAX_SUBJECTS, Input

OtherParty = Literal["user", "document"]
Tallied = Literal["reports", "self", "user", "document", "correction"]


class Paraphrase(Input):
    reports: Annotated[str, uses("day subject reports")]
    conclude: str
    holders: Annotated[dict[OtherParty, str], has_every(OtherParty)]
    told: Annotated[str, uses("held claim")]
    acknowledge: str
    acknowledgement: str
    ask: Annotated[str, uses("question")]


class SimulatedWords(Input):
    """How a simulated reader understands a summary prompt, and writes its notes."""

    wants_counts: tuple[str, ...]
    labels: Annotated[dict[Tallied, str], has_every(Tallied)]


class StreamWording(Wording):
    model_config = ConfigDict(extra="forbid")

    report: Annotated[str, uses("name value")]
    letters: tuple[str, ...] = Field(min_length=MAX_SUBJECTS)  # one for each topic's sources
    paraphrases: dict[str, Paraphrase] = Field(min_length=1)
    padding: Padding
    correction: Annotated[str, uses("claim")]
    marks: tuple[str, ...]  # of a sentence in which the agent gives its own conclusion
    simulated: SimulatedWords
