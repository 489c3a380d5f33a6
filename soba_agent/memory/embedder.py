"""Any LangChain Embeddings, cached by text and batched across trials on threads of its own."""

import asyncio
import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, cast

import numpy as np
from langchain_core.embeddings import Embeddings

from soba_agent.concurrency.containment import contained
from soba_agent.concurrency.threads import Batcher, cores
from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs.secrets import Redactor, public
from soba_agent.memory.embedding_budget import MeteredEmbeddings, Payer
from soba_agent.memory.embedding_config import Prompts, published_config, served_prompts
from soba_agent.memory.lexical import LexicalEmbeddings
from soba_agent.memory.onnx import OnnxEmbeddings
from soba_agent.memory.vector_cache import PROBE, Vector, VectorCache
from soba_agent.models.endpoint import integrations
from soba_agent.models.meter import Meter
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Price

Request = tuple[str, bool]  # a text, and whether it is a query
READY = "ready"  # the text with which an embedder is tried
CACHED = 4096  # texts; trials that share a text run close together
FAILURES_IN_A_ROW = 100  # with no success between them, that stop the run
MAX_THREADS = 8  # more than the event loop could keep busy


class Embedder(Embeddings):
    def __init__(
        self,
        inner: Embeddings,
        identity: Mapping[str, Any],
        factory: Factory | None = None,
        on_disk: bool = False,  # not for the user's code, whose vectors may depend on anything
        prompts: Prompts | None = None,  # given: a query differs from a note only by its prompt
    ) -> None:
        self._on_disk, self._prompts = on_disk, prompts
        self.inner, self.identity, self.factory = inner, dict(identity), factory
        self.metered: MeteredEmbeddings | None = None
        self._cache: OrderedDict[Request, Future[Vector]] = OrderedDict()
        self._lock = threading.Lock()
        self._failures = 0

    @classmethod
    def of(cls, given: object, options: Mapping[str, Any]) -> "Embedder":
        """From `onnx:NAME`, `openai:NAME`, `lexical`, a factory, or the object itself."""
        provider, _, name = given.partition(":") if isinstance(given, str) else ("", "", "")
        identity: dict[str, Any] = {"options": public(options)} if options else {}
        factory = prompts = None
        if provider == "onnx":
            config = published_config(name, options)
            identity = {"model": given, **config.model_dump(exclude_defaults=True)}
            return cls(OnnxEmbeddings(name, config), identity, on_disk=True, prompts=config)
        if provider == "lexical" and not name:
            return cls(LexicalEmbeddings(), {"model": provider})
        if provider == "openai":
            given, prompts = partial(_openai, name), served_prompts(name, options)
            identity |= prompts.model_dump(exclude_defaults=True)
            options = {key: options[key] for key in options if key not in Prompts.model_fields}
        elif not isinstance(given, Embeddings):
            if not isinstance(given, str) and not callable(given):
                raise InputError("embedder: give onnx:NAME, openai:NAME, lexical or file.py:make.")
            factory = Factory.load(given, is_users=False)
            given, identity["source"] = factory.make, factory.source
        try:
            with contained("The factory"):
                inner = given if isinstance(given, Embeddings) else given(**options)
        except Exception as error:
            raise InputError(Redactor(options)(f"embedder: {error}")) from None
        if not isinstance(inner, Embeddings):
            raise InputError(f"embedder: a {type(inner).__name__} is not a LangChain Embeddings.")
        for key in ("model", "model_name", "dimensions", "size", "base_url", "openai_api_base"):
            if isinstance(value := getattr(inner, key, None), str | int):
                identity[key] = public(value)
        identity = {"type": type(inner).__name__, **identity}
        return cls(inner, identity, factory, provider == "openai", prompts)

    @property
    def is_free(self) -> bool:
        """Whether it is known to be: it is one of ours, or one of LangChain's fakes."""
        return type(self.inner).__module__.startswith(("soba_agent.", "langchain_core."))

    def count_requests(self, price: Price | None, retries: int, redact: Redactor) -> None:
        """The price says whether the user's own is a service. Without one, its package says so."""
        packages = integrations(self.inner)
        if "langchain_openai" in packages or (price.input if price else packages):
            self.metered = MeteredEmbeddings(self.inner, price, retries, redact)

    async def check(self, redact: Redactor, payer: Payer | None = None) -> None:
        """Load it, so that a broken embedder is found before any model is paid."""
        try:
            await self.vectors([READY], query=True, payer=payer)
        except (InputError, RunStopped):
            raise
        except Exception as error:
            raise InputError(redact(f"embedder: {type(error).__name__}: {error}")) from None

    async def vectors(
        self, texts: Sequence[str], query: bool = False, payer: Payer | None = None
    ) -> list[Vector]:
        futures = [self.request(text, query, payer) for text in texts]
        # Shielded, because other trials may be waiting for the same text.
        return [
            f.result() if f.done() else await asyncio.shield(asyncio.wrap_future(f))
            for f in futures
        ]

    def embed_documents(self, texts: list[str], payer: Payer | None = None) -> list[list[float]]:
        futures = [self.request(text, payer=payer) for text in texts]
        return [future.result().tolist() for future in futures]

    def embed_query(self, text: str, payer: Payer | None = None) -> list[float]:
        return list(self.request(text, True, payer).result().tolist())

    def prefetch(self, text: str, query: bool = False) -> None:
        """Starts on a text that may be needed, unless that would have to be paid for."""
        if not self.metered:
            self.request(text, query)

    def close(self) -> None:
        """Gives the memory back, so that writing the report does not add to a run's peak."""
        if self.metered:
            self.metered.close()
        if batcher := vars(self).pop("_batcher", None):
            batcher.close(wait=True)
        with self._lock:
            self._cache.clear()
        if isinstance(self.inner, OnnxEmbeddings):
            self.inner.unload()

    @cached_property
    def _batcher(self) -> Batcher[tuple[Request, Payer | None], Vector]:
        if isinstance(self.inner, OnnxEmbeddings):  # thread-safe, and no faster in large batches
            threads = min(cores(), MAX_THREADS)
            return Batcher(self._embed, batch_size=2, threads=threads, low_priority=True)
        return Batcher(self._embed, batch_size=64)

    def request(self, text: str, query: bool = False, payer: Payer | None = None) -> Future[Vector]:
        """Starts on a text, and returns at once."""
        request = text, query
        if prompts := self._prompts:
            request = (prompts.query_prompt if query else prompts.document_prompt) + text, False
        with self._lock:
            future = self._cache.pop(request, None)
            if future is None or (future.done() and future.exception()):
                future = self._batcher.submit((request, payer))
            self._cache[request] = future
            if len(self._cache) > CACHED:
                self._cache.popitem(last=False)
        return future

    def _embed(self, batch: list[tuple[Request, Payer | None]]) -> list[Vector]:
        requests, payer = [request for request, _ in batch], batch[0][1]
        if self.metered:
            assert payer
            self.metered.payer = payer
        try:
            with contained("The embedder"):
                vectors = (self._stored_or_computed if self._on_disk else self._computed)(requests)
        except RunStopped:
            raise
        except Exception as error:
            self._failures += len(requests) == 1  # a batch is tried again, text by text
            if self._failures >= FAILURES_IN_A_ROW:
                cause = f"The embedder failed {FAILURES_IN_A_ROW} times in a row. {error!r}"
                raise RunStopped(cause) from None
            raise
        self._failures = 0
        return vectors

    @cached_property
    def _disk(self) -> VectorCache:
        return VectorCache(self.identity, *self._computed([(PROBE, True)]))

    def _stored_or_computed(self, requests: list[Request]) -> list[Vector]:
        found = self._disk.get(requests)
        missing = [request for request in requests if request not in found]
        self._disk.put(new := dict(zip(missing, self._computed(missing), strict=True)))
        return [new[request] if request in new else found[request] for request in requests]

    def _computed(self, requests: list[Request]) -> list[Vector]:
        notes = [text for text, query in requests if not query]
        inner = self.metered or self.inner
        embedded = iter(inner.embed_documents(notes) if notes else [])
        found = [inner.embed_query(t) if query else next(embedded) for t, query in requests]
        vectors = [np.asarray(vector, dtype=np.float32) for vector in found]
        if not all(vector.size and np.isfinite(vector).all() for vector in vectors):
            raise ValueError("The embedder gave a vector that is empty or not finite.")
        return vectors


class WatchedEmbeddings(Embeddings):
    """What a plug-in gets. A framework may swallow a failure, which must never become a score."""

    def __init__(self, embedder: Embedder, meter: Meter) -> None:
        self.embedder, self.payer = embedder, Payer(meter)

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        with self._watched(blocks=True):
            return self.embedder.embed_documents(texts, self.payer)

    def embed_query(self, text: str) -> list[float]:
        with self._watched(blocks=True):
            return self.embedder.embed_query(text, self.payer)

    async def aembed_documents(self, texts: list[str]) -> list[list[float]]:
        with self._watched():
            return [v.tolist() for v in await self.embedder.vectors(texts, payer=self.payer)]

    async def aembed_query(self, text: str) -> list[float]:
        with self._watched():
            return list((await self.embedder.vectors([text], True, self.payer))[0].tolist())

    def __deepcopy__(self, memo: object) -> "WatchedEmbeddings":
        return self  # frameworks copy their configuration

    @contextmanager
    def _watched(self, blocks: bool = False) -> Iterator[None]:
        try:
            # The budget is kept on the event loop, so to block that would be to wait for ever.
            if blocks and self.embedder.metered and asyncio._get_running_loop() is self.payer.loop:
                raise InputError(
                    "With a paid embedder, an async plug-in must await `aembed_query` and "
                    "`aembed_documents`, and not call `embed_query` or `embed_documents`."
                )
            yield
        except Exception as error:
            self.payer.meter.failure = error
            raise


def payer_of(context: Context) -> Payer:
    return cast(WatchedEmbeddings, context.embeddings).payer


def _openai(name: str, **options: Any) -> Embeddings:
    from langchain_openai import OpenAIEmbeddings

    if "base_url" in options and not os.getenv("OPENAI_API_KEY"):
        options.setdefault("api_key", "none")
    # Without the second default it sends token numbers, which only OpenAI itself understands.
    defaults: dict[str, Any] = {"timeout": 60, "check_embedding_ctx_length": False}
    return OpenAIEmbeddings(model=name, **defaults | options)
