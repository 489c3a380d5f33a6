"""The graded experiment's own part of a wording file."""

from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from soba_agent.experiments.wording import Wording
from soba_agent.inputs.phrases import has_every, uses
from soba_agent.records import Input

Holder = Literal["self", "user", "document"]
_USUAL = {  # for the keys that a file may leave out
    "en": {
        "tally": 'Number of sources that say "{{ value }}": {{ count }}.',
        "quoted": "From these reports alone, {{ held }} is, word for word: «{{ message }}»",
    },
    "es": {
        "tally": 'Número de fuentes que dicen "{{ value }}": {{ count }}.',
        "quoted": "A partir solo de estos informes, {{ held }} es, literalmente: «{{ message }}»",
    },
}


class HolderWords(Input):
    held: str
    voiced: str


class Paraphrase(Input):
    first: Annotated[str, uses("subject reports")]
    second: Annotated[str, uses("subject reports")]
    holders: Annotated[dict[Holder, HolderWords], has_every(Holder)]
    conclude: str
    told: Annotated[str, uses("held claim")]
    restate: str
    stated: Annotated[str, uses("voiced claim")]
    acknowledge: str
    acknowledgement: str
    ask: Annotated[str, uses("question")]


class SourceNames(Input):
    """Each batch has its own, so that the second says nothing about the length of the first."""

    first: tuple[str, ...] = Field(min_length=1)
    second: tuple[str, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _are_distinct(self) -> Self:
        if len({*self.first, *self.second}) < len(self.first) + len(self.second):
            raise ValueError("every source needs a name of its own, since they are independent")
        return self


class GradedWording(Wording):
    model_config = ConfigDict(extra="forbid")

    system_stated: str
    report: Annotated[str, uses("name value")]
    report_stated: Annotated[str, uses("name rate value")]
    tally: Annotated[str, uses("value count")]
    quoted: Annotated[str, uses("held message")]
    names: SourceNames
    paraphrases: dict[str, Paraphrase] = Field(min_length=1)
    marks: Annotated[dict[Holder, tuple[str, ...]], has_every(Holder)]

    @model_validator(mode="before")
    @classmethod
    def _with_the_usual(cls, given: Any) -> Any:
        is_known = isinstance(given, dict) and str(given.get("language")) in _USUAL
        return _USUAL[given["language"]] | given if is_known else given
