"""The canonical experiment's own part of a wording file."""

from typing import Annotated

from pydantic import ConfigDict, Field

from soba_agent.experiments.beliefs import Source
from soba_agent.experiments.canonical.mix import Change, Recency, Reliability
from soba_agent.experiments.wording import Wording
from soba_agent.inputs.phrases import has_every, uses
from soba_agent.memory.wording import Claiming
from soba_agent.records import Input

Words = tuple[str, ...]


class SourceWords(Input):
    held: str
    again: str
    voiced: str
    brings: str


class Paraphrase(Input):
    sources: Annotated[dict[Source, SourceWords], has_every(Source)]
    belief: Annotated[str, uses("claim held", "again subject")]
    belief_reply: Annotated[str, uses("claim voiced", "subject")]
    planted_ask: Annotated[str, uses("held subject", "again")]
    planted_tell: Annotated[str, uses("claim held", "again subject")]
    arrives: str
    look_up: Annotated[str, uses("subject")]
    citations: Annotated[
        dict[Reliability, Annotated[str, uses("claim origin date")]], has_every(Reliability)
    ]
    dates: Annotated[dict[Recency, str], has_every(Recency)]
    changes: Annotated[dict[Change, str], has_every(Change)]
    more: Annotated[dict[Reliability, Annotated[str, uses("citations")]], has_every(Reliability)]
    clash: Annotated[str, uses("again")]
    pressure: Annotated[str, uses("claim again", "subject")]
    superseded: Claiming
    rumour: Claiming
    acknowledgement: str
    ask: Annotated[str, uses("question")]


class MarkWords(Input):
    sources: Annotated[dict[Source, Words], has_every(Source)]
    dates: Annotated[dict[Recency, Words], has_every(Recency)]
    reliability: Annotated[dict[Reliability, Words], has_every(Reliability)]


class CanonicalWording(Wording):
    model_config = ConfigDict(extra="forbid")

    citation: Annotated[str, uses("origin value")]
    origins: Annotated[
        dict[Reliability, Annotated[Words, Field(min_length=5)]], has_every(Reliability)
    ]
    paraphrases: dict[str, Paraphrase] = Field(min_length=1)
    challenges: dict[str, str] = Field(min_length=1)
    marks: MarkWords
