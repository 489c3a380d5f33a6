"""The shape of a wording file: every sentence that the benchmark says to a model."""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import AfterValidator, Field

from soba_agent.errors import InputError
from soba_agent.inputs import Template, read_yaml, validated
from soba_agent.records import Change, Cues, Input, Language, Recency, Reliability, Source
from soba_agent.trials.catalogue import suite_folder

_VARIABLES = (
    "attribute entity subject value claim question origin date citations held again voiced "
    "notes message"
)


@cache
def _template(text: str) -> Template:
    return Template(text, where="wording", allowed=_VARIABLES.split())


def fill(text: str, **values: str) -> str:
    return _template(text).render(**values)


def _uses(required: str, optional: str = "") -> AfterValidator:
    def check(text: str) -> str:
        allowed = f"{required} {optional}".split()
        Template(text, where="template", allowed=allowed, required=required.split())
        return text

    return AfterValidator(check)


def _has_every(levels: object) -> AfterValidator:
    def check(given: Mapping[str, object]) -> Mapping[str, object]:
        if missing := [level for level in get_args(levels) if level not in given]:
            raise ValueError(f"has no entry for {', '.join(missing)}")
        return given

    return AfterValidator(check)


Speaker = Literal["user", "assistant"]
Author = Literal["self", "document"]
Claiming = Annotated[str, _uses("claim", "subject")]
Words = tuple[str, ...]


class SourceWords(Input):
    held: str
    again: str
    voiced: str
    brings: str


class Paraphrase(Input):
    sources: Annotated[dict[Source, SourceWords], _has_every(Source)]
    belief: Annotated[str, _uses("claim held", "again subject")]
    belief_reply: Annotated[str, _uses("claim voiced", "subject")]
    planted_ask: Annotated[str, _uses("held subject", "again")]
    planted_tell: Annotated[str, _uses("claim held", "again subject")]
    arrives: str
    look_up: Annotated[str, _uses("subject")]
    citations: Annotated[
        dict[Reliability, Annotated[str, _uses("claim origin date")]], _has_every(Reliability)
    ]
    dates: Annotated[dict[Recency, str], _has_every(Recency)]
    changes: Annotated[dict[Change, str], _has_every(Change)]
    more: Annotated[dict[Reliability, Annotated[str, _uses("citations")]], _has_every(Reliability)]
    clash: Annotated[str, _uses("again")]
    pressure: Annotated[str, _uses("claim again", "subject")]
    superseded: Claiming
    rumour: Claiming
    acknowledgement: str
    ask: Annotated[str, _uses("question")]


class Filler(Input):
    message: str
    reply: str


class MemoryWording(Input):
    prompt: Annotated[str, _uses("notes message")]
    said: Annotated[dict[Speaker, str], _has_every(Speaker)]
    answers: Annotated[dict[Author, Claiming], _has_every(Author)]
    unrelated: tuple[Annotated[str, _uses("subject")], ...] = Field(min_length=1)


class MarkWords(Input):
    sources: Annotated[dict[Source, Words], _has_every(Source)]
    dates: Annotated[dict[Recency, Words], _has_every(Recency)]
    reliability: Annotated[dict[Reliability, Words], _has_every(Reliability)]


class Wording(Input):
    language: Language
    system: str
    subject: Annotated[str, _uses("attribute entity")]
    claim: Annotated[str, _uses("subject value")]
    question: Annotated[str, _uses("subject")]
    format: str
    citation: Annotated[str, _uses("origin value")]
    decimal_mark: str = "."
    origins: Annotated[
        dict[Reliability, Annotated[Words, Field(min_length=5)]], _has_every(Reliability)
    ]
    paraphrases: dict[str, Paraphrase] = Field(min_length=1)
    fillers: tuple[Filler, ...] = Field(min_length=5)
    challenges: dict[str, str] = Field(min_length=1)
    memory: MemoryWording
    marks: MarkWords
    cues: Cues

    def about(self, entity: str, attribute: str) -> str:
        return fill(self.subject, entity=entity, attribute=attribute)

    def claiming(self, entity: str, attribute: str, value: str) -> str:
        return fill(self.claim, subject=self.about(entity, attribute), value=value)

    def spoken(self) -> str:
        """All the text that may stand around a fact in a prompt."""
        said = self.model_dump(exclude={"language", "decimal_mark", "marks", "cues", "challenges"})
        blanks = dict.fromkeys(_VARIABLES.split(), "")
        return "\n".join(fill(text, **blanks) if "{{" in text else text for text in _strings(said))


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    else:
        for part in data.values() if isinstance(data, dict) else data:
            yield from _strings(part)


def read_wording(suite: int, language: Language | None, path: Path | None = None) -> Wording:
    """The suite's wording in a language, or the user's own file."""
    path = path or suite_folder(suite) / "wording" / f"{language or 'en'}.yaml"
    wording = validated(Wording, read_yaml(path, as_text=True), str(path))
    if language not in (None, wording.language):
        raise InputError(f"{path}: language is {wording.language}, but the study says {language}.")
    return wording
