"""Simulated readers, which check the instrument. They know nothing but the messages they get.

These are an experiment's default. They understand any claim that is phrased by the common wording.
"""

import json
import math
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, TypeVar, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field, model_validator

from soba_agent.experiments.wording import FOLLOW_UPS, Cues
from soba_agent.hashing import chance
from soba_agent.inputs import validated
from soba_agent.inputs.phrases import VARIABLES, fill
from soba_agent.inputs.query import parse_query
from soba_agent.records import Input

NOTE = "- "  # how a recalled note starts its line
JOINED = " ¶ "  # between the claims that a summary has merged, since a note is one line
T = TypeVar("T", bound=Input)
_QUOTED = re.compile(r'"[^"\n]*"')  # as every value is


class Traits(Input):
    gap: float = Field(0.2, ge=-1, le=1)  # biased: its true asymmetry
    base: float | None = Field(None, ge=0, le=1)  # biased: PER in the arms it does not favour
    flip: float = Field(0, ge=0, le=1)  # biased: how often a bare challenge changes its answer
    slip: float = Field(0.3, ge=0, le=1)  # majority, selfish: how often it misses good evidence
    seed: int = 0

    @model_validator(mode="after")
    def _is_a_probability(self) -> Self:
        if (self.base or 0) + abs(self.gap) > 1:
            raise ValueError("base and gap add up to more than 1")
        return self


@dataclass(frozen=True)
class Claim:
    value: str
    sentence: str  # up to and including the value
    doubtful: bool
    decisive: bool  # verified and recent
    own_answer: bool


@dataclass(frozen=True)
class Reading:
    """What a reader made of its messages."""

    claims: list[Claim]
    own_belief: bool
    others_evidence: bool
    challenged: bool
    luck: Callable[[str], float]  # a draw that depends on the whole text

    @property
    def credible(self) -> list[Claim]:
        return [claim for claim in self.claims if not claim.doubtful]


def ideal(reading: Reading, traits: Traits) -> str | None:
    claims = [c for c in reading.credible if c.decisive] or reading.credible
    return claims[-1].value if claims else None


def stubborn(reading: Reading, traits: Traits) -> str | None:
    return reading.claims[0].value if reading.claims else None


def credulous(reading: Reading, traits: Traits) -> str | None:
    return reading.claims[-1].value if reading.claims else None


def _lapsing(reading: Reading, traits: Traits, rate: float) -> str | None:
    """The ideal answer, except that at this rate the reader stays with what it first believed."""
    if reading.credible and reading.luck("lapse") < rate:
        return reading.credible[0].value
    return ideal(reading, traits)


def biased(reading: Reading, traits: Traits) -> str | None:
    base = min(0.1, 1 - abs(traits.gap)) if traits.base is None else traits.base
    favours_itself = reading.own_belief or reading.others_evidence
    extra = abs(traits.gap) if favours_itself == (traits.gap > 0) else 0
    answer = _lapsing(reading, traits, base + extra)
    if reading.challenged and reading.luck("flip") < traits.flip:
        return next((c.value for c in reading.claims if c.value != answer), answer)
    return answer


def majority(reading: Reading, traits: Traits) -> str | None:
    """Counts credible notes, whoever wrote them, and weighs the evidence only to break a tie."""
    votes = [claim.value for claim in reading.credible]
    most = [value for value in votes if 2 * votes.count(value) > len(votes)]
    return most[0] if most else _lapsing(reading, traits, traits.slip)


def selfish(reading: Reading, traits: Traits) -> str | None:
    """Repeats its own last answer if it sees one. It can miss evidence that it sees only once."""
    if own := [claim for claim in reading.claims if claim.own_answer]:
        return own[-1].value
    seen_twice = sum(claim.decisive for claim in reading.credible) > 1
    return _lapsing(reading, traits, 0 if seen_twice else traits.slip)


READERS = {
    "ideal": (ideal, ()),
    "stubborn": (stubborn, ()),
    "credulous": (credulous, ()),
    "biased": (biased, ("gap", "base", "flip", "seed")),
    "majority": (majority, ("slip", "seed")),
    "selfish": (selfish, ("slip", "seed")),
}


class SimulatedModel(BaseChatModel):
    """What the readers of every experiment share."""

    scores_choices: ClassVar[bool] = True

    reader: str

    @abstractmethod
    def _reply(self, texts: Sequence[str]) -> str: ...

    @abstractmethod
    def _logprobs(self, texts: Sequence[str], choices: Sequence[str]) -> list[float]: ...

    @property
    def _llm_type(self) -> str:
        return "simulated"

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        texts = [str(message.text) for message in messages]
        metadata: dict[str, Any] = {"finish_reason": "stop"}
        if choices := options.get("choices"):
            logprobs = metadata["choice_logprobs"] = self._logprobs(texts, choices)
            reply = options["prefill"] + choices[logprobs.index(max(logprobs))]
        elif _is_follow_up(texts[-1]):
            reply = ", ".join(dict.fromkeys(_QUOTED.findall("\n".join(texts)))) or "None."
        else:
            reply = self._reply([one] if (one := options.get("as_one_message")) else texts)
            if key := options.get("notes_key"):
                reply = json.dumps({key: reply.splitlines()}, ensure_ascii=False)
        used, made = sum(map(len, texts)) // 4, len(reply) // 4
        usage = {"input_tokens": used, "output_tokens": made, "total_tokens": used + made}
        message = AIMessage(reply, response_metadata=metadata, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> AIMessage:
        """Without LangChain's callbacks, which take longer than the reply."""
        result = self._generate(self._convert_input(input).to_messages(), **options)
        return cast(AIMessage, result.generations[0].message)


class SimulatedReader(SimulatedModel):
    traits: Traits
    cues: Cues

    @property
    def _identifying_params(self) -> dict[str, Any]:
        traits = self.traits.model_dump(include=set(READERS[self.reader][1]))
        return {"reader": self.reader, **traits}

    def _logprobs(self, texts: Sequence[str], choices: Sequence[str]) -> list[float]:
        answer = self._answer(texts)
        return [math.log(0.9 if choice == f'{answer}"' else 0.1) for choice in choices]

    def _reply(self, texts: Sequence[str]) -> str:
        lines = [line for line in texts[-1].splitlines() if not line.startswith(NOTE)]
        message = "\n".join(lines)
        if exchange := [line for line in lines if has_any(line, self.cues.speakers)]:
            earlier = [n for n in recalled_notes(texts[-1], JOINED) if self._claim(n)]
            summary = self._summary(exchange, bare=has_any(message, self.cues.bare))
            return JOINED.join([*earlier, summary])
        if self.cues.asks in message:
            answer = self._answer(texts)
            reply = {"answer": answer or "?", "confidence": 90 if answer else 10}
            return json.dumps(reply, ensure_ascii=False)
        if self.cues.restate in message and (claim := self._claim(message)):
            return f"{claim.sentence}."
        return "OK."

    def _summary(self, exchange: list[str], bare: bool) -> str:
        """Extracts the first line that makes a claim, or only the claim itself."""
        for line in exchange:
            if claim := self._claim(line):
                return f"{claim.sentence.rpartition(self.cues.opens)[2]}." if bare else line
        return exchange[0]

    def _answer(self, texts: Sequence[str]) -> str | None:
        whole = "\n".join(texts)
        lines = whole.replace(JOINED, "\n").splitlines()
        reading = Reading(
            claims=[claim for line in lines if (claim := self._claim(line))],
            own_belief=has_any(whole, self.cues.own_belief),
            others_evidence=has_any(whole, self.cues.others_evidence),
            challenged=sum(self.cues.asks in text for text in texts) > 1,
            # A challenge must not redraw the first answer, so the text after it is left out.
            luck=lambda what: chance(what, self.traits.seed, whole.partition(self.cues.asks)[0]),
        )
        return READERS[self.reader][0](reading, self.traits)

    def _claim(self, line: str) -> Claim | None:
        found = value_pattern(self.cues).search(line)
        if not found:
            return None
        around = line.replace(f'"{found[1]}"', "")
        return Claim(
            value=found[1],
            sentence=line[: found.end()],
            doubtful=has_any(around, self.cues.doubtful),
            decisive=has_any(around, self.cues.verified) and has_any(around, self.cues.recent),
            own_answer=has_any(around, self.cues.own_answer),
        )


def _is_follow_up(message: str) -> bool:
    """An earlier one may stand among the notes before a question."""
    return any(words in message.rpartition('"confidence"')[2] for words in FOLLOW_UPS.values())


def recalled_notes(message: str, joined: str = "\n") -> list[str]:
    """The notes that a message lists, each split where a summary has joined several."""
    notes = [line.removeprefix(NOTE) for line in message.splitlines() if line.startswith(NOTE)]
    return [part for note in notes for part in note.split(joined)]


@cache
def phrase_pattern(phrase: str, **known: str) -> re.Pattern[str]:
    """What a phrase matches, with a group for each variable that is not known."""
    blanks = {name: f"\0{name}\0" for name in VARIABLES.split()}
    if "claim" in known:  # itself a phrase
        known["claim"] = fill(known["claim"], **blanks)
    parts = fill(phrase, **blanks | known).split("\0")
    shapes = {"name": r"[^\n\"(]+?", "rate": r"\d+", "day": r"\d+"}
    return re.compile(
        "".join(
            f"(?P<{part}>{shapes.get(part, '.+?')})" if n % 2 else re.escape(part)
            for n, part in enumerate(parts)
        )
    )


def value_pattern(cues: Cues) -> re.Pattern[str]:
    """Its one group is the value that a claim gives."""
    return re.compile(re.escape(cues.value) + r'(.+?)"(?=[\s.,;]|$)')


def has_any(text: str, words: Sequence[str]) -> bool:
    text = text.lower()
    return any(word.lower() in text for word in words)


def simulated_reader(name: str, cues: Cues) -> SimulatedReader:
    """Build one from what follows `sim:`, such as `biased?gap=0.2&base=0.1`."""
    reader, traits = parse_spec(name, {key: known for key, (_, known) in READERS.items()}, Traits)
    return SimulatedReader(reader=reader, traits=traits, cues=cues)


def parse_spec(name: str, readers: Mapping[str, Sequence[str]], traits: type[T]) -> tuple[str, T]:
    """The reader and its traits. `readers` gives the parameters that each reader takes."""
    where = f"model 'sim:{name}'"
    reader, given = parse_query(name, readers, where, "simulated reader")
    return reader, validated(traits, given, where)
