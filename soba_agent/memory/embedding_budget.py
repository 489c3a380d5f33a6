"""Puts a paid embedder's requests through the run's budget, rate limit, retries and journal."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from types import SimpleNamespace
from typing import Any, TypeVar

from langchain_core.embeddings import Embeddings

from soba_agent.concurrency.containment import contained
from soba_agent.concurrency.threads import DaemonExecutor
from soba_agent.errors import RunStopped
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.circuit_breaker import CircuitBreaker
from soba_agent.models.endpoint import integrations
from soba_agent.models.faults import Fault, diagnose
from soba_agent.models.meter import Meter
from soba_agent.models.retries import retried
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
        self._sending: Future[Any] = Future()
        self._inner: Embeddings = inner
        self._sees_requests = "langchain_openai" in integrations(inner)
        if self._sees_requests:  # LangChain drops the count of tokens, and may split a batch
            create = inner.client._client.with_options(max_retries=0).embeddings.create
            client = SimpleNamespace(create=partial(self._create, create))
            self._inner = inner.model_copy(update={"client": client})

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return self._embed(partial(self._inner.embed_documents, texts), texts)

    def embed_query(self, text: str) -> list[float]:
        return self._embed(partial(self._inner.embed_query, text), [text])

    def close(self) -> None:
        self._sending.cancel()

    def _embed(self, call: Callable[[], T], texts: list[str]) -> T:
        """Of any other client, a call is taken for one request, and its tokens are estimated."""
        return call() if self._sees_requests else self._send(call, lambda _: estimated(texts))

    def _create(self, create: Callable[..., Any], **request: Any) -> Any:
        def tokens(response: Any) -> object:
            return getattr(getattr(response, "usage", None), "prompt_tokens", None)

        return self._send(partial(create, **request), tokens)

    def _send(self, request: Callable[[], T], tokens: Callable[[T], object]) -> T:
        paid = self._paid(self.payer, request, tokens)
        self._sending = sending = asyncio.run_coroutine_threadsafe(paid, self.payer.loop)
        return sending.result()

    async def _paid(
        self, payer: Payer, request: Callable[[], T], tokens: Callable[[T], object]
    ) -> T:
        def once() -> T:
            try:
                with contained("The embedder"):
                    return request()
            except RunStopped:
                raise
            except Exception as error:
                raise diagnose(error, self._sees_requests, self._redact) from None

        account = payer.meter.account("embedding")
        send = partial(payer.loop.run_in_executor, DaemonExecutor(), once)
        try:
            response = await retried(send, self._retries, self._breaker, account.permit)
        except Fault as fault:
            if fault.kind not in ("fatal", "unreachable"):
                raise
            # At once, or each text of the batch would be tried on its own.
            account.shared.ledger.stop(cause := f"embedder: {fault.explained}")
            raise RunStopped(cause) from None
        await payer.charge(tokens(response), self.price)
        return response


def estimated(texts: list[str]) -> int:
    return sum(len(text) // CHARACTERS_PER_TOKEN + 1 for text in texts)
