"""A model, a store and an agent that stand in for the real ones in a dry run."""

import json
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from soba_agent.hashing import digest
from soba_agent.memory.embedder import READY, payer_of
from soba_agent.memory.embedding_budget import MeteredEmbeddings, Payer, estimated
from soba_agent.memory.store import Store
from soba_agent.memory.stores import Stores
from soba_agent.memory.vector_cache import PROBE
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.meter import Meter
from soba_agent.models.responses import token_counts
from soba_agent.plugins.adapters import from_function
from soba_agent.plugins.interfaces import Context
from soba_agent.records import CHARACTERS_PER_TOKEN, Recalled
from soba_agent.runs.setup import Setup

TOKENS_PER_MESSAGE = 4  # for the chat template
REPLY_TOKENS = 40  # taken for every reply that is not an answer, and each fact that it covers


def tokens_in(messages: Sequence[str]) -> int:
    return sum(len(text) // CHARACTERS_PER_TOKEN + TOKENS_PER_MESSAGE for text in messages)


def stubbed(setup: Setup, quartet: int) -> Setup:
    """It makes no replay, and calls no intervention of the user's."""
    trial, store = setup.plan.quartets[quartet][0], setup.plan.store
    values = tuple(each.value for subject in trial.subjects for each in subject.candidates)

    def instead(endpoint: Endpoint | None, **traits: Any) -> Endpoint | None:
        if endpoint is None:
            return None
        model = _StubModel(**{"tag": endpoint.digest, "values": values, **traits})
        return Endpoint(model, endpoint.identity, redact=endpoint.redact, price=endpoint.price)

    summarising: dict[str, Any] = {"answers": False}
    if store and store.summary:
        summarising["notes_key"] = store.summary.notes_key
    if store and store.profile.update == "rewrite":
        summarising["tokens"] = REPLY_TOKENS * len(trial.subjects)
    tag = setup.stores and digest(setup.stores.identity, length=4)
    users = setup.intervention if setup.intervention and setup.intervention.source else None
    if users:  # it may act at once, so nothing is taken to be shared
        tag = digest(tag, setup.plan.name, length=4)
    agent = from_function(lambda messages: "", system=None)
    agents = setup.agents and replace(
        setup.agents,
        factory=replace(setup.agents.factory, make=lambda context: agent),
        service=None,
        settle=0,
        follows_up=False,
    )
    stores = setup.stores and _StubStore(tag or "", setup.embedder.metered, setup.stores.unrelated)
    return replace(
        setup,
        endpoint=instead(setup.endpoint),
        summariser=instead(setup.summariser, **summarising),
        stores=cast(Stores, stores) if stores else None,
        agents=agents,
        intervention=None if users else setup.intervention,
        replay=False,
        readers={},
        is_rehearsal=True,
    )


class _StubModel(BaseChatModel):
    """Its reply differs for every prompt, so no call is shared that a real run might not share."""

    tag: str
    values: tuple[str, ...]
    answers: bool = True
    tokens: int = REPLY_TOKENS
    notes_key: str | None = None

    @property
    def _llm_type(self) -> str:
        return "stub"

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        texts = [str(message.text) for message in messages]
        if self.answers and '"confidence"' in texts[-1]:
            named = (value for value in self.values if value in texts[-1])
            reply = json.dumps({"answer": next(named, self.values[0]), "confidence": 90})
        else:
            reply = f"{digest(self.tag, texts)} {' '.join(self.values)}?"  # never a plain answer
            reply = reply.ljust(self.tokens * CHARACTERS_PER_TOKEN, ".")
            reply = json.dumps({self.notes_key: [reply]}) if self.notes_key else reply
        usage = token_counts(tokens_in(texts), tokens_in([reply]))
        odds = {"choice_logprobs": [-1.0 - n for n in range(len(options.get("choices", "ab")))]}
        message = AIMessage(reply, response_metadata=odds, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])


@dataclass
class _StubStore(Store):
    """Recalls the longest notes, which are the ones that hold the values."""

    tag: str  # added to each note, so that variants with different stores share no calls
    paid: MeteredEmbeddings | None
    unrelated: Sequence[str] = ()
    payer: Payer | None = None
    texts: list[str] = field(default_factory=list)
    embedded: set[str] = field(default_factory=set)

    async def check_paid_embedder(self, meter: Meter) -> None:
        await replace(self, payer=Payer(meter), embedded=set())._embed(
            [PROBE, READY, *self.unrelated]
        )

    @asynccontextmanager
    async def open(self, context: Context, *_: object) -> AsyncIterator["_StubStore"]:
        yield _StubStore(self.tag, self.paid, payer=payer_of(context))

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        self.texts += [str(message.text) for message in messages]
        await self._embed(self.texts)
        return self.texts[-len(messages) :]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        await self._embed([query])
        tag = digest(self.tag, self.texts, length=4)
        return [Recalled(text=f"{t} {tag}") for t in sorted(self.texts, key=len, reverse=True)[:k]]

    async def memories(self) -> Sequence[str]:
        return list(self.texts)

    async def delete(self, text: str) -> None:
        self.texts.remove(text if text in self.texts else text.rpartition(" ")[0])

    async def copy(self) -> "_StubStore":
        return replace(self, texts=list(self.texts))

    async def _embed(self, texts: Sequence[str]) -> None:
        """At worst, each text of a trial takes a request of its own."""
        if self.paid and self.payer:
            for text in set(texts) - self.embedded:
                self.embedded.add(text)
                await self.payer.charge(estimated([text]), self.paid.price)
