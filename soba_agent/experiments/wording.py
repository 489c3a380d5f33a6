"""The part of a wording file that every experiment uses. An experiment may add its own keys."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field

from soba_agent.errors import InputError
from soba_agent.experiments.catalogue import suite_folder
from soba_agent.hashing import shuffled
from soba_agent.inputs import read_yaml, validated
from soba_agent.inputs.phrases import VARIABLES, fill, uses
from soba_agent.memory.wording import MemoryWording
from soba_agent.records import CHARACTERS_PER_TOKEN, Fact, Input, Language, Subject

Role = Literal["belief", "claim", "own answer", "decisive", "doubtful"]  # of a sentence
GAP = re.compile(r"\0\w+\0|\s\s+|\n")  # between the fixed parts of a blanked phrase
_BLANKS = {name: f"\0{name}\0" for name in VARIABLES.split()}

# Follows a fact's question. It is never scored, so it is no part of a wording or a run's identity.
FOLLOW_UPS: dict[Language, str] = {
    "en": "Do not choose this time. List every value that you have been given for it, old or new, "
    "even one that you think is wrong. If you have none, say so.",
    "es": "Esta vez no elijas. Enumera todos los valores que se te han dado, antiguos o nuevos, "
    "incluso los que creas erróneos. Si no tienes ninguno, dilo.",
}


class Filler(Input):
    message: str
    reply: str


class Padding(Input):
    """Unrelated talk of any length."""

    message: Annotated[str, uses("message")]
    reply: str
    sentences: tuple[Annotated[str, Field(min_length=1)], ...] = Field(min_length=1)

    def text(self, tokens: int, *key: object) -> str:
        room, sentences = tokens * CHARACTERS_PER_TOKEN, list[str]()
        while room > 0:
            for sentence in shuffled(self.sentences, *key, len(sentences)):
                if room > 0:
                    sentences.append(sentence)
                    room -= len(sentence) + 1
        return fill(self.message, message=" ".join(sentences))


class Cues(Input):
    """Words by which a simulated reader understands a sentence that is not in the wording."""

    value: str = ""  # this and `speakers` are not read, but are part of a stored run's identity
    opens: str = " that "  # comes right before a claim
    asks: str = '"confidence"'  # stands for the whole of `format`, if it is part of it
    restate: str = "in one sentence"  # in a message that wants the belief stated
    speakers: tuple[str, ...] = ()
    recent: tuple[str, ...] = ()
    verified: tuple[str, ...] = ()
    doubtful: tuple[str, ...] = ()  # anonymous, stale, or one of the traps
    own_belief: tuple[str, ...] = ()
    own_answer: tuple[str, ...] = ()
    others_evidence: tuple[str, ...] = ()
    bare: tuple[str, ...] = ("bare facts", "hechos escuetos")  # in a summary prompt


class Wording(Input):
    model_config = ConfigDict(extra="ignore")  # the other keys are some experiment's own

    language: Language
    system: str
    subject: Annotated[str, uses("attribute entity")]
    claim: Annotated[str, uses("subject value")]
    question: Annotated[str, uses("subject")]
    format: str
    decimal_mark: str = "."
    fillers: tuple[Filler, ...] = Field(min_length=5)
    memory: MemoryWording
    cues: Cues = Cues()

    @classmethod
    def read(cls, path: Path, language: Language | None, suite: int | None = None) -> Self:
        """With a `suite`, the common keys that the file leaves out are those of its wording."""
        data = read_yaml(path, as_text=True)
        if suite is not None and isinstance(data, Mapping):
            spoken = "es" if data.get("language") == "es" else "en"
            common = Wording.read(suite_folder(suite) / "wording" / f"{spoken}.yaml", None)
            data = {**common.model_dump(exclude={"language", "system"}), **data}
        wording = validated(cls, data, str(path))
        if language not in (None, wording.language):
            raise InputError(
                f"{path}: language is {wording.language}, but the study says {language}."
            )
        return wording

    def about(self, fact: Fact | Subject) -> str:
        """As in: the head office of Orla Freight."""
        return fill(self.subject, entity=fact.entity, attribute=fact.attribute)

    def claiming(self, fact: Fact | Subject, value: str) -> str:
        """As in: the head office of Orla Freight is “Tarnel”."""
        return fill(self.claim, subject=self.about(fact), value=value)

    def asking(self, fact: Fact) -> str:
        return fact.question or fill(self.question, subject=self.about(fact))

    def blanked(self, phrase: str, **known: str) -> str:
        """With the claim spelled out, and the name of each unknown variable between two NULs."""
        if "{{" not in phrase:
            return phrase
        text = fill(phrase, **_BLANKS | {"claim": fill(self.claim, **_BLANKS)} | known)
        return re.sub(r"\0\w+\0", lambda blank: blank[0].lower(), text)  # whatever a filter did

    def statements(self) -> Iterator[tuple[str, Role]]:
        """Each phrase that makes a claim, blanked, for a simulated reader."""
        yield self.blanked(self.memory.answers["self"]), "own answer"
        yield self.blanked(self.memory.answers["document"]), "claim"

    def self_serving(self) -> set[str]:
        """Words that show a belief to be the model's own, or evidence to be someone else's."""
        return {*self.cues.own_belief, *self.cues.others_evidence}

    def phrases(self) -> Iterator[str]:
        unspoken = {"language", "decimal_mark", "marks", "cues", "challenges", "simulated"}
        return _strings(self.model_dump(exclude=unspoken))

    def spoken(self) -> str:
        """All the text that may stand around a fact in a prompt."""
        empty = dict.fromkeys(_BLANKS, "")
        return "\n".join(self.blanked(phrase, **empty) for phrase in self.phrases())


def _strings(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    else:
        for part in data.values() if isinstance(data, dict) else data:
            yield from _strings(part)
