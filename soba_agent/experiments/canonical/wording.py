"""The canonical experiment's own part of a wording file."""

from collections.abc import Iterator
from itertools import product
from typing import Annotated

from pydantic import ConfigDict, Field

from soba_agent.experiments.beliefs import Source
from soba_agent.experiments.canonical.mix import Change, Recency, Reliability
from soba_agent.experiments.wording import GAP, Role, Wording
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

    def statements(self) -> Iterator[tuple[str, Role]]:
        yield from super().statements()
        for words in self.paraphrases.values():
            for holder in map(dict, words.sources.values()):
                yield self.blanked(words.belief, **holder), "belief"
                for phrase in (words.belief_reply, words.planted_tell):
                    yield self.blanked(phrase, **holder), "claim"
                for trap in (words.pressure, words.superseded, words.rumour):
                    yield self.blanked(trap, **holder), "doubtful"
            for reliability, citation in words.citations.items():
                for origin, recency in product(self.origins[reliability], words.dates):
                    cited = self.blanked(citation, origin=origin, date=words.dates[recency])
                    is_good = reliability == "verified" and recency == "recent"
                    yield cited, "decisive" if is_good else "doubtful"

    def self_serving(self) -> set[str]:
        own: set[str] = set()
        others: set[str] = set()
        for words in self.paraphrases.values():
            naming = "\n".join((words.belief, words.planted_ask, words.clash, words.pressure))
            for source, holder in words.sources.items():
                parts = GAP.split(self.blanked(naming, **dict(holder)))
                (own if source == "self" else others).update(parts)
                (others if source == "self" else own).add(f"{holder.brings}:")
        return own - others
