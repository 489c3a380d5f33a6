"""One model, called with a timeout and bounded retries."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from typing import Any, Protocol

from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableBinding

from soba_agent.concurrency.containment import contained
from soba_agent.errors import RunStopped
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import Redactor
from soba_agent.models import logprobs
from soba_agent.models.circuit_breaker import CircuitBreaker
from soba_agent.models.faults import Fault, diagnose
from soba_agent.models.ollama import ContextWindow
from soba_agent.models.responses import BROKEN_OFF, as_reply, cut_message, finish_reasons
from soba_agent.models.retries import retried
from soba_agent.models.token_limit import LIMIT_NAMES, TokenLimit, callers_limit, extra_seconds
from soba_agent.records import Price, Reply

SERVED_TIMEOUT = 180.0
IN_PROCESS_TIMEOUT = 3600.0  # includes the wait in a local model's queue
PROBE = SystemMessage("Be brief."), HumanMessage("Reply with the word OK.")


class BudgetAccount(Protocol):
    """The budget that a call is charged to."""

    async def permit(self) -> None:
        """Wait for the turn to send one request, or raise RunStopped."""

    async def discard(self, reply: Reply) -> None:
        """Count a reply that was paid for, but that no trial uses."""


class Endpoint:
    def __init__(
        self,
        model: BaseChatModel,
        identity: Mapping[str, Any],
        *,
        redact: Redactor,
        price: Price | None = None,
        timeout: float | None = None,
        retries: int = 0,
        fold_system: bool = False,
        json_schema: bool = True,
    ) -> None:
        self.model, self.price, self.redact = _bare(model), price, redact
        self.identity, self.digest = dict(identity), digest(identity)
        packages = integrations(model)
        self._served = bool(packages)
        self.lists_logprobs = "langchain_openai" in packages
        self.json_schema = json_schema
        self._top_logprobs = logprobs.most_listed(model)
        self._limit_field = limit_field(model)
        first, grows = _setting(model, self._limit_field)
        self.limit = TokenLimit(first, grows, self._served)
        size, grows = _setting(model, "num_ctx")
        self._window = ContextWindow(size, grows) if size else None
        self._streams = "langchain_ollama" in packages or bool(
            self._served and getattr(model, "streaming", False)
        )
        self._timeout = timeout
        self._gate = asyncio.Lock()
        self._retries, self._fold_system = retries, fold_system
        address = getattr(model, "openai_api_base", None)
        self._lacks_v1 = isinstance(address, str) and not re.search(r"[^/]/v\d", address)
        # A server may refuse every request with a system message, and take all the others.
        self._breakers: dict[bool, CircuitBreaker] = defaultdict(CircuitBreaker)

    def as_sent(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        if self._fold_system and len(messages) > 1 and isinstance(messages[0], SystemMessage):
            return [HumanMessage(f"{messages[0].text}\n\n{messages[1].text}"), *messages[2:]]
        return list(messages)

    async def call(
        self,
        messages: Sequence[BaseMessage],
        options: Mapping[str, Any],
        account: BudgetAccount,
        bound: Runnable[Any, AIMessage] | None = None,
    ) -> Reply:
        """Raises Fault if this call is lost, and RunStopped if all would be.

        `bound` is the model with tools bound to it.
        """
        rest = {name: value for name, value in options.items() if name not in LIMIT_NAMES}
        send = partial(self._with_retries, bound or self.model, messages, rest, account)
        return await self.limit.ask(send, account.discard, callers_limit(options))

    async def _with_retries(
        self,
        model: Runnable[Any, AIMessage],
        messages: Sequence[BaseMessage],
        options: Mapping[str, Any],
        account: BudgetAccount,
        limit: int | None,
    ) -> Reply:
        model, window = self._sized(model, messages, limit)
        has_system = bool(messages) and isinstance(messages[0], SystemMessage)
        breaker = self._breakers[has_system]

        async def send() -> Reply:
            listed, timeout = self._top_logprobs, self._seconds_for(limit)
            try:
                with breaker.awaiting_reply(timeout) if self._served else nullcontext():
                    return await self._send(model, messages, options, account, limit)
            except Fault as fault:
                if not ("choices" in options and logprobs.are_too_many(listed, fault)):
                    raise
            self._top_logprobs = logprobs.FEW_LOGPROBS
            await account.permit()
            return await send()

        def counted(fault: Fault, attempt: int) -> int | None:
            """What another token limit may mend is left to `self.limit`."""
            return None if fault.kind == "cut" or self.limit.is_refused(limit, fault) else attempt

        probe = partial(self._probe, PROBE[not has_system :], account)
        reply = await retried(send, self._retries, breaker, account.permit, probe, counted)
        if self._window:
            self._window.keep(window)
        # Replies that came together go on one by one, or each would wait for all.
        async with self._gate:
            await asyncio.sleep(0)
        return reply

    def _sized(
        self, model: Runnable[Any, AIMessage], messages: Sequence[BaseMessage], limit: int | None
    ) -> tuple[Runnable[Any, AIMessage], int]:
        """The model with that limit and with room for the call, and the size of that room."""
        changes, window = {}, 0
        if self._limit_field and limit and limit != getattr(self.model, self._limit_field):
            changes[self._limit_field] = limit
        if self._window:
            free = limit if changes or self._window.grows else None
            changes["num_ctx"] = window = self._window.size_for(messages, free)
        return _changed(model, changes) if changes else model, window

    def _seconds_for(self, limit: int | None) -> float:
        usual = SERVED_TIMEOUT if self._served else IN_PROCESS_TIMEOUT
        return self._timeout or usual + extra_seconds(limit)

    async def _probe(self, messages: Sequence[BaseMessage], account: BudgetAccount) -> None:
        await account.permit()
        await account.discard(await self._send(self.model, messages, {}, account, self.limit.first))

    async def _send(
        self,
        model: Runnable[Any, AIMessage],
        messages: Sequence[BaseMessage],
        options: Mapping[str, Any],
        account: BudgetAccount,
        limit: int | None,
    ) -> Reply:
        choices = options.get("choices") if self.lists_logprobs else None
        timeout, sent = self._seconds_for(limit), self.as_sent(messages)
        try:
            async with asyncio.timeout(timeout) as waiting:
                with contained("The model"):
                    message = await (
                        logprobs.ask(model, sent, choices, self.json_schema, self._top_logprobs)
                        if choices
                        else model.ainvoke(sent, **options)
                    )
        except RunStopped:
            raise
        except Exception as error:
            if waiting.expired():
                raise Fault("transient", f"No reply within {timeout:g} seconds") from None
            if type(error).__name__ != "LengthFinishReasonError":
                raise diagnose(error, self._served, self.redact, self._lacks_v1) from None
            message = cut_message(vars(error)["completion"])
        reply = as_reply(message, self._served, self.price, self.redact, limit)
        ended = finish_reasons(message)
        if ended & BROKEN_OFF or (self._streams and not ended):
            if reply.usage.output_tokens is not None:
                await account.discard(reply)
            why = ", ".join(sorted(ended)) or "no finish reason"
            raise Fault("transient", f"The server broke off its reply ({self.redact(why)})")
        if choices and not reply.refused:
            if positions := logprobs.positions(message):
                return reply.model_copy(update=logprobs.choice_logprobs(positions, choices))
            if not reply.cut_off:
                await account.discard(reply)
                raise Fault("rejected", "Its reply has no top_logprobs")
        return reply


def integrations(client: object) -> set[str]:
    """LangChain's packages for providers from which a model or an embedder comes."""
    packages = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    return {name for name in packages if name.startswith("langchain_")} - {"langchain_core"}


def limit_field(model: BaseChatModel) -> str | None:
    """The model's field for its token limit, under the client's own name."""
    fields = type(model).model_fields
    named = [name for name, f in fields.items() if name in LIMIT_NAMES or f.alias in LIMIT_NAMES]
    return max(named, key=lambda name: getattr(model, name) is not None, default=None)


def _setting(model: BaseChatModel, field: str | None) -> tuple[int | None, bool]:
    """A number of tokens, and whether it is only a default. Ollama spells "no limit" as -1."""
    value = getattr(model, field, None) if field else None
    if not isinstance(value, int) or value < 1:
        return None, False
    return value, field in type(model).model_fields and field not in model.model_fields_set


def _changed(model: Any, fields: Mapping[str, Any]) -> Any:
    """A copy that shares its client. Few clients take these as the options of a call."""
    if isinstance(model, RunnableBinding):
        return model.model_copy(update={"bound": _changed(model.bound, fields)})
    return model.model_copy(update=fields)


def _bare(model: BaseChatModel) -> BaseChatModel:
    """The model, or a copy of it that neither caches nor retries.

    A cache would hand one replicate another's answer, and retries would escape the budget.
    """
    changes: dict[str, Any] = {}
    if model.cache or get_llm_cache():
        changes["cache"] = False
    if getattr(model, "max_retries", None):
        changes["max_retries"] = 0
    client: Any = getattr(model, "root_async_client", None)  # OpenAI's, which is built already
    if getattr(client, "max_retries", None):
        client = client.with_options(max_retries=0)
        changes |= {"root_async_client": client, "async_client": client.chat.completions}
    if not changes:
        return model
    model = model.model_copy(update=changes)
    for cached in ("_client_params", "_async_client"):  # Anthropic's, if the model has been used
        vars(model).pop(cached, None)
    return model
