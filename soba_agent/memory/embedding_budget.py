"""Puts a paid embedder's requests through the run's budget, rate limit, retries and journal."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from types import SimpleNamespace
from typing import Any, TypeVar

from langchain_core.embeddings import Embeddings

from soba_agent.errors import RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.circuit_breaker import CircuitBreaker
from soba_agent.models.endpoint import is_last, wait_to_retry
from soba_agent.models.faults import diagnose
from soba_agent.models.meter import Meter
from soba_agent.records import CHARACTERS_PER_TOKEN, Price, Reply, Usage

T = TypeVar("T")


@dataclass(frozen=True)
class Payer:
    """The trial that a request is charged to."""

    meter: Meter
    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.get_running_loop)

    async def charge(self, tokens: object, price: Price | None) -> None:
        """The journal holds no vector, so no trial uses its line again."""
        read = tokens if isinstance(tokens, int) and tokens > 0 else None
        cost = None
        if price and (read or not price.input):
            cost = price.of(read or 0, 0)
        usage = Usage(calls=1, input_tokens=read, cost=cost)
        self.meter.usage["embedding"] = self.meter.usage.get("embedding", Usage()) + usage
        await self.meter.account("embedding").discard(Reply(text="", usage=usage))


class MeteredEmbeddings(Embeddings):
    """For one thread, which is not the event loop's, and which sets `payer` before each use."""

    payer: Payer

    def __init__(self, inner: Any, price: Price | None, retries: int, redact: Redactor) -> None:
        self.price, self._retries, self._redact = price, retries, redact
        self._breaker = CircuitBreaker("the embedder")
        self._pause: Future[None] = Future()
        self._inner: Embeddings = inner
        self._sees_requests = is_openai(inner)
        if self._sees_requests:  # LangChain drops the count of tokens, and may split a batch
            create = inner.client._client.with_options(max_retries=0).embeddings.create
            client = SimpleNamespace(create=partial(self._create, create))
            self._inner = inner.model_copy(update={"client": client})

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._embed(partial(self._inner.embed_documents, texts), texts)

    def embed_query(self, text: str) -> list[float]:
        return self._embed(partial(self._inner.embed_query, text), [text])

    def close(self) -> None:
        self._pause.cancel()

    def _embed(self, call: Callable[[], T], texts: list[str]) -> T:
        """Of any other client, a call is taken for one request, and its tokens are estimated."""
        return call() if self._sees_requests else self._send(call, lambda _: estimated(texts))

    def _create(self, create: Callable[..., Any], **request: Any) -> Any:
        def tokens(response: Any) -> object:
            return getattr(getattr(response, "usage", None), "prompt_tokens", None)

        return self._send(partial(create, **request), tokens)

    def _send(self, request: Callable[[], T], tokens: Callable[[T], object]) -> T:
        account = self.payer.meter.account("embedding")
        for attempt in count(1):
            self._on_loop(account.permit()).result()
            try:
                response = request()
                break
            except Exception as error:
                fault = diagnose(error, self._sees_requests, self._redact)
            if not is_last(fault, attempt, self._retries):
                self._pause = self._on_loop(wait_to_retry(self._breaker, fault, attempt))
                self._pause.result()
            elif fault.kind in ("fatal", "unreachable"):
                # At once, or each text of the batch would be tried on its own.
                cause = f"embedder: {fault.explained}"
                self.payer.loop.call_soon_threadsafe(account.shared.ledger.stop, cause)
                raise RunStopped(cause)
            else:
                raise fault
        self._on_loop(self.payer.charge(tokens(response), self.price)).result()
        return response

    def _on_loop(self, work: Coroutine[Any, Any, None]) -> Future[None]:
        return asyncio.run_coroutine_threadsafe(work, self.payer.loop)


def estimated(texts: list[str]) -> int:
    return sum(len(text) // CHARACTERS_PER_TOKEN + 1 for text in texts)


def is_openai(embeddings: Embeddings) -> bool:
    return "langchain_openai" in _packages(embeddings)


def is_integration(embeddings: Embeddings) -> bool:
    """Whether it comes from one of LangChain's packages for a provider."""
    return any(name.startswith("langchain_") for name in _packages(embeddings) - {"langchain_core"})


def _packages(embeddings: Embeddings) -> set[str]:
    return {kind.__module__.partition(".")[0] for kind in type(embeddings).__mro__}
