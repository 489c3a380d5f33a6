"""Opens a fresh store for each trial, as a profile describes it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, cast

from langchain_core.messages import AIMessage

from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs import validated
from soba_agent.inputs.secrets import Redactor, public
from soba_agent.memory import frameworks
from soba_agent.memory.chroma.client import Note
from soba_agent.memory.chroma.collection import Collection
from soba_agent.memory.chroma.options import ChromaOptions
from soba_agent.memory.chroma.process import ChromaProcess
from soba_agent.memory.chroma.store import ChromaStore
from soba_agent.memory.embedder import Embedder, payer_of
from soba_agent.memory.embedding_budget import Payer
from soba_agent.memory.profile import FRAMEWORKS, Profile
from soba_agent.memory.store import PluginStore, Store
from soba_agent.models.meter import Meter
from soba_agent.models.metered import MeteredModel
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.handle import built
from soba_agent.plugins.interfaces import Context, Memory, RewritableMemory


class Stores:
    def __init__(
        self,
        profile: Profile,
        embedder: Embedder,
        unrelated: Sequence[str],
        redact: Redactor,
        timeout: float,
        settle: float = 0,
    ) -> None:
        self.profile, self.embedder = profile, embedder
        self.settle = 0 if profile.backend == "chroma" else settle
        self.unrelated, self._redact, self._timeout = unrelated, redact, timeout
        self._chroma: Collection | None = None
        self._common = [Note(text, {"trial": "all"}) for text in unrelated]
        self.factory: Factory | None = None
        self.identity: dict[str, Any] = {
            **profile.model_dump(include={"k", "summarise", "extracts", "unrelated"}),
            **profile.model_dump(
                include={"update", "note_per", "note_tokens", "admit", "stamp", "rebuild_every"},
                exclude_defaults=True,
            ),
            "embedder": embedder.identity,
        }
        if profile.backend == "chroma":  # where it keeps its files changes no answer
            self._options = validated(ChromaOptions, profile.options, "store: options")
            self.identity["backend"] = "chroma"
        elif profile.backend in FRAMEWORKS:
            module = import_module(f"{frameworks.__name__}.{profile.backend}")
            options = validated(module.Options, profile.options, "store: options")
            make = partial(_with_writer, module.make)
            self.factory = Factory(make, f"The {profile.backend} backend", source="")
            package = frameworks.PACKAGES[str(profile.backend)]
            self.identity |= {"backend": profile.backend, package: metadata.version(package)}
            self.identity |= getattr(options, "identity", {})
            if version := frameworks.ADAPTER_VERSIONS.get(str(profile.backend)):
                self.identity["soba_adapter_version"] = version
        else:
            self.factory = Factory.load(profile.backend)
            self.identity |= {"backend": self.factory.name, "source": self.factory.source}
        if self.factory:
            self.identity["options"] = public(profile.options)

    @property
    def interface(self) -> type:
        """What a plug-in's object must provide."""
        return RewritableMemory if self.profile.deletes else Memory

    async def start(self, folder: Path) -> None:
        if self.factory is None:
            await asyncio.to_thread(ChromaProcess.shared)
        # A user's store may have no use for our embedder.
        if not (self.profile.is_plugin or self.embedder.metered):
            await self.embedder.check(self._redact)
        if self.factory is None:
            try:
                self._chroma = await asyncio.to_thread(Collection, self._options, folder)
            except (InputError, RunStopped) as error:
                raise type(error)(self._redact(str(error))) from None

    async def check_paid_embedder(self, meter: Meter) -> None:
        """`start` cannot, since it has no budget to draw on. Only the first check is paid for."""
        if self.embedder.metered and not self.profile.is_plugin:
            await self.embedder.check(self._redact, Payer(meter))

    @asynccontextmanager
    async def open(self, context: Context, labels: dict[str, str | int]) -> AsyncIterator[Store]:
        """`labels` help people to inspect a kept Chroma store. No plug-in sees them."""
        if self._chroma:
            self._chroma.stores += 1
            labels = {**labels, "store": context.key}
            payer = payer_of(context) if self.embedder.metered else None
            yield ChromaStore(self._chroma, self.embedder, labels, list(self._common), payer)
            return
        assert self.factory is not None
        async with built(self.factory, self.interface, context, self._timeout) as handle:
            store = PluginStore(handle, self._redact, self.settle)
            if self.unrelated:
                await store.write([AIMessage(text) for text in self.unrelated])
            yield store

    def close(self) -> None:
        if self._chroma:
            self._chroma.close()


def _with_writer(make: Callable[[Context], Any], context: Context) -> Any:
    """A user's own code gets the model's replies as they came, and a bundled adapter does not."""
    model = context._model and cast(MeteredModel, context._model).as_writer()
    return make(replace(context, _model=model))
