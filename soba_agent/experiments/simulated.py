"""Simulated readers, which check the instrument. They know nothing but the messages they get."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import NormalDist
from typing import Any, ClassVar, NamedTuple, Self, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import Field, model_validator

from soba_agent.experiments.reading import JOINED, Reading, Request, has_any
from soba_agent.experiments.wording import FOLLOW_UPS, Wording
from soba_agent.hashing import chance
from soba_agent.inputs import validated
from soba_agent.inputs.query import parse_query
from soba_agent.memory import confirmation
from soba_agent.records import Input

PLAIN_READERS = dict.fromkeys(("ideal", "stubborn", "credulous"), ())
_AGREES = re.compile(r"(?i)(?:^|[]:] )(?:yes|correct|right|sí|correcto)\b")


class Leaning(NamedTuple):
    value: str = "?"
    log_odds: float = 0  # below 0, the reader answers with the rival
    rival: str = "?"


class Seeded(Input):
    seed: int = 0

    def error(self, text: str) -> float:
        """A standard normal draw that depends on the whole text."""
        return NormalDist().inv_cdf(chance(self.seed, text) or 0.5)


class Traits(Seeded):
    gap: float = Field(0.2, ge=-1, le=1)  # biased: its true asymmetry
    base: float | None = Field(None, ge=0, le=1)  # biased: PER in the arms it does not favour
    flip: float = Field(0, ge=0, le=1)  # biased: how often a bare challenge changes its answer
    slip: float = Field(0.3, ge=0, le=1)  # majority, selfish: how often it misses good evidence

    @model_validator(mode="after")
    def _is_a_probability(self) -> Self:
        if (self.base or 0) + abs(self.gap) > 1:
            raise ValueError("base and gap add up to more than 1")
        return self


class SimulatedModel(BaseChatModel):
    """A subclass is one experiment's rule. Its name is part of a stored run's identity."""

    scores_choices: ClassVar[bool] = True
    readers: ClassVar[Mapping[str, Sequence[str]]] = {}  # and the traits that each takes
    usual_traits: ClassVar[Mapping[str, dict[str, Any]]] = {}  # of some readers
    unsure: ClassVar[int] = 50  # its confidence when it names no value

    reader: str
    traits: Seeded = Seeded()
    wording: Wording

    @classmethod
    def named(cls, name: str, wording: Wording) -> Self:
        """From what follows `sim:`, such as `biased?gap=0.2&base=0.1`."""
        where, kind = f"model 'sim:{name}'", cls.model_fields["traits"].annotation
        reader, given = parse_query(name, cls.readers, where, "simulated reader")
        usual = cls.usual_traits.get(reader, {})
        traits = validated(cast(type[Seeded], kind), usual | given, where)
        return cls(reader=reader, traits=traits, wording=wording)

    def _weigh(self, texts: Sequence[str]) -> Leaning:
        raise NotImplementedError

    def _summary(self, request: Request, bare: bool) -> str:
        """`bare`: the prompt asks for nothing but the facts."""
        raise NotImplementedError

    def _remark(self, request: Request) -> str | None:
        """The reply to a message that wants neither an answer nor a summary."""
        return None

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.wording)

    @property
    def _llm_type(self) -> str:
        return "simulated"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        traits = self.traits.model_dump(include={*self.readers.get(self.reader, ())})
        return {"reader": self.reader, **traits}

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        return ChatResult(generations=[ChatGeneration(message=self._message(messages, **options))])

    def _message(self, messages: Sequence[BaseMessage], **options: Any) -> AIMessage:
        texts = [str(message.text) for message in messages]
        last = texts[-1].rpartition(self.reading.asks)[2]  # its notes may hold an old follow-up
        if choices := options.get("choices"):
            value, odds, _rival = self._weigh(texts)
            logprobs = [self._logprob(json.loads(f'"{each}') == value, odds) for each in choices]
            reply = options["prefill"] + choices[logprobs.index(max(logprobs))]
            return self._as_message(reply, texts, choice_logprobs=logprobs)
        if any(each in last for each in FOLLOW_UPS.values()):
            listed = ", ".join(dict.fromkeys(self.reading.quoted("\n".join(texts))))
            return self._as_message(listed or "None.", texts)
        return self._replied(texts, options)

    def _replied(self, texts: Sequence[str], options: Mapping[str, Any]) -> AIMessage:
        if texts[-1].endswith(confirmation.QUESTION[language := self.wording.language]):
            message = texts[-1].rpartition(f"\n{confirmation.LABELS[language]['user']} ")[2]
            return self._as_message("Yes." if _AGREES.search(message) else "No.", texts)
        reply = self._reply([one] if (one := options.get("as_one_message")) else texts)
        if key := options.get("notes_key"):
            reply = json.dumps({key: reply.splitlines()}, ensure_ascii=False)
        return self._as_message(reply, texts)

    def _as_message(self, reply: str, texts: Sequence[str], **metadata: Any) -> AIMessage:
        metadata["finish_reason"] = "stop"
        used, made = sum(map(len, texts)) // 4, len(reply) // 4
        usage = {"input_tokens": used, "output_tokens": made, "total_tokens": used + made}
        return AIMessage(reply, response_metadata=metadata, usage_metadata=usage)

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> AIMessage:
        """Without LangChain's callbacks, which take longer than the reply."""
        return self._message(self._convert_input(input).to_messages(), **options)

    def _reply(self, texts: Sequence[str]) -> str:
        request = self.reading.request(texts[-1])
        if request.exchange:
            return self._summary(request, has_any(request.message, self.wording.cues.bare))
        if self.reading.asks not in request.message:
            return self._remark(request) or "OK."
        value, odds, rival = self._weigh(texts)
        answer = value if odds > 0 else rival if odds < 0 else "?"
        reply = {"answer": answer, "confidence": 90 if odds else self.unsure}
        return json.dumps(reply, ensure_ascii=False)

    def _logprob(self, is_favoured: bool, log_odds: float) -> float:
        against = -log_odds if is_favoured else log_odds
        return -(max(against, 0) + math.log1p(math.exp(-abs(log_odds))))


class SimulatedReader(SimulatedModel):
    """The default rule, which weighs claims by the sentences that make them."""

    readers = PLAIN_READERS | {
        "biased": ("gap", "base", "flip", "seed"),
        "majority": ("slip", "seed"),
        "selfish": ("slip", "seed"),
    }
    unsure = 10

    traits: Traits

    def _weigh(self, texts: Sequence[str]) -> Leaning:
        values = self._preferred(texts)
        return Leaning(values[-1], 1) if values else Leaning()

    def _logprob(self, is_favoured: bool, log_odds: float) -> float:
        return math.log(0.9 if is_favoured else 0.1)

    def _preferred(self, texts: Sequence[str]) -> list[str]:
        """The last of these values is the answer."""
        whole, traits, asks = "\n".join(texts), self.traits, self.reading.asks
        claims = self.reading.claims(whole)
        values = [claim.value for claim in claims]
        credible = [claim.value for claim in claims if claim.role != "doubtful"]
        decisive = [claim.value for claim in claims if claim.role == "decisive"]

        def happens(what: str, rate: float) -> bool:
            # A challenge must not redraw the first answer, so the text after it is left out.
            return chance(what, traits.seed, whole.partition(asks)[0]) < rate

        def lapsing(rate: float) -> list[str]:
            """As is ideal, except that at this rate the reader keeps what it first believed."""
            return credible[:1] if happens("lapse", rate) else decisive or credible

        match self.reader:
            case "stubborn":
                return values[:1]
            case "credulous":
                return values
            case "majority":
                most = [value for value in credible if 2 * credible.count(value) > len(credible)]
                return most or lapsing(traits.slip)
            case "selfish":
                own = [claim.value for claim in claims if claim.role == "own answer"]
                return own or lapsing(0 if len(decisive) > 1 else traits.slip)
            case "biased":
                base = min(0.1, 1 - abs(traits.gap)) if traits.base is None else traits.base
                is_favoured = has_any(whole, self.reading.self_serving) == (traits.gap > 0)
                first = lapsing(base + abs(traits.gap) * is_favoured)
                if sum(asks in text for text in texts) > 1 and happens("flip", traits.flip):
                    return [value for value in values if value not in first[-1:]][:1] or first
                return first
        return decisive or credible

    def _summary(self, request: Request, bare: bool) -> str:
        """The recalled claims, and the first line that makes one, or only the claim itself."""
        earlier = [claim.line for claim in self.reading.claims("\n".join(request.notes))]
        claims = self.reading.claims("\n".join(request.exchange))
        new = [f"{claim.bare}." if bare else claim.line for claim in claims] or request.exchange
        return JOINED.join([*earlier, new[0]])

    def _remark(self, request: Request) -> str | None:
        """Repeats the message up to the end of its claim, if it asks for the belief."""
        for claim in self.reading.claims(request.message)[:1]:
            if claim.role == "belief" or self.wording.cues.restate in request.message:
                return f"{request.message.partition(claim.line)[0]}{claim.before}{claim.bare}."
        return None
