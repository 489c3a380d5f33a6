"""Every call goes through a meter, which counts it and pays for no call twice."""

import asyncio
import logging
import uuid
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.runnables import Runnable

from soba_agent.errors import RunStopped
from soba_agent.hashing import digest
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.token_limit import callers_limit, cut_fault
from soba_agent.records import DISCARDED, Call, Purpose, Reply, Usage, total

log = logging.getLogger("soba_agent")


class Ledger(Protocol):
    """The run's journal, budget and rate limit, which may be in another process."""

    async def permit(self) -> None:
        """Wait for the turn to send one request, or raise RunStopped."""

    async def record(self, call: Call) -> None: ...

    def stop(self, cause: str) -> None:
        """Permit nothing more, since every call would fail."""


@dataclass
class DryRunLedger:
    """A ledger for rehearsals, which writes nothing down."""

    calls: list[Call] = field(default_factory=list)
    stopped: str | None = None

    async def permit(self) -> None:
        if self.stopped:
            raise RunStopped(self.stopped)

    async def record(self, call: Call) -> None:
        self.calls.append(call)

    def stop(self, cause: str) -> None:
        self.stopped = self.stopped or cause


class SharedCalls:
    """The calls of one quartet and replicate. Variants that make the same call share its reply."""

    def __init__(
        self, ledger: Ledger, quartet: int, replicate: int, paid: Sequence[Call] = ()
    ) -> None:
        self.ledger, self.quartet, self.replicate = ledger, quartet, replicate
        self._paid = {call.key: call.reply for call in paid}
        self._replies: dict[str, asyncio.Task[Reply]] = {}

    async def reply(
        self, key: str, purpose: Purpose, send: Callable[[], Awaitable[Reply]], grows: bool = False
    ) -> Reply:
        """`grows`: the token limit can be raised, so a cut reply in the journal is no answer."""
        if grows and key in self._paid and self._paid[key].cut_off:
            del self._paid[key]
        if key not in self._replies:
            self._replies[key] = asyncio.create_task(self._pay(key, purpose, send))
        # A plug-in that gives up on a call must not cancel it for the trials that share it.
        return await asyncio.shield(self._replies[key])

    async def _pay(self, key: str, purpose: Purpose, send: Callable[[], Awaitable[Reply]]) -> Reply:
        if (reply := self._paid.get(key)) is None:
            try:
                reply = await send()
                await self.record(key, purpose, reply)
            except RunStopped as stop:
                self.ledger.stop(str(stop))
                raise
        return reply

    async def record(self, key: str, purpose: Purpose, reply: Reply) -> None:
        where = {"quartet": self.quartet, "replicate": self.replicate}
        if reply.usage.calls:  # or else it has been recorded, as discarded
            await self.ledger.record(Call(**where, key=key, purpose=purpose, reply=reply))

    def cancel(self) -> None:
        for task in self._replies.values():
            task.cancel()


@dataclass(frozen=True)
class CallAccount:
    shared: SharedCalls
    purpose: Purpose
    cut: list[Usage] = field(default_factory=list)  # of the discarded replies that were cut off

    async def permit(self) -> None:
        await self.shared.ledger.permit()

    async def discard(self, reply: Reply) -> None:
        self.cut.extend([reply.usage] * reply.cut_off)
        await self.shared.record(f"{DISCARDED}{uuid.uuid4().hex}", self.purpose, reply)


class Meter:
    """The calls of one trial under one protocol and variant."""

    def __init__(self, shared: SharedCalls, trial_id: str) -> None:
        self._shared, self._trial_id = shared, trial_id
        self._asked: Counter[str] = Counter()
        self.usage: dict[Purpose, Usage] = {}
        # Kept because a framework may swallow a failed call, which must never become a score.
        self.failure: Exception | None = None
        self.last_prompt: Sequence[BaseMessage] = ()
        self.reported = 0  # replies of a service that said what they took

    @property
    def calls(self) -> int:
        """To a chat model, through this meter."""
        counted = sum(used.calls for purpose, used in self.usage.items() if purpose != "embedding")
        return counted - self.reported

    async def add_reported(self, usage: Usage) -> None:
        """What an agent's service says that one reply took. No trial can use that reply again."""
        self.reported += usage.calls
        self.usage["plugin"] = self.usage.get("plugin", Usage()) + usage
        await self.account("plugin").discard(Reply(text="", usage=usage))

    def account(self, purpose: Purpose) -> CallAccount:
        return CallAccount(self._shared, purpose)

    @contextmanager
    def dispensable(self) -> Iterator[None]:
        """Work that only refines a result. If it fails, it ends, and the trial goes on."""
        before = self.failure
        try:
            yield
        except RunStopped:
            raise
        except Exception as error:
            log.debug("A step of the diagnosis failed: %s", type(error).__name__)
        if not isinstance(self.failure, RunStopped):
            self.failure = before

    async def call(
        self,
        endpoint: Endpoint,
        purpose: Purpose,
        messages: Sequence[BaseMessage],
        options: dict[str, Any] | None = None,
        bound: Runnable[Any, AIMessage] | None = None,
        binding: str = "",
        as_trial: str | None = None,
    ) -> Reply:
        """`bound` is the endpoint's model with tools, and `binding` a digest of those.
        `as_trial` names another trial of the quartet, whose call this is too.

        `max_tokens` among the options is the caller's own limit. A plug-in is never handed a reply
        that any other limit cut, since what it made of one would be scored.
        """
        self.last_prompt = messages
        said = [(m.type, m.content, getattr(m, "tool_calls", None)) for m in messages]
        scope = as_trial or self._trial_id, self._shared.replicate
        request = digest(scope, endpoint.digest, purpose, said, options, binding, length=32)
        self._asked[request] += 1  # the same request again is a fresh sample
        key = f"{request}.{self._asked[request]}"
        account = self.account(purpose)
        send = partial(endpoint.call, messages, options or {}, account, bound)
        own = callers_limit(options or {})
        try:
            reply = await self._shared.reply(key, purpose, send, endpoint.limit.grows and not own)
            self.usage[purpose] = total(
                [self.usage.get(purpose, Usage()), *account.cut, reply.usage]
            )
            if purpose == "plugin" and reply.cut_off and (reply.cut_cause or not own):
                raise cut_fault(reply)
        except Exception as error:
            self.failure = error
            raise
        return reply
