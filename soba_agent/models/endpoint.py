"""One model, called with a timeout and bounded retries. No other layer retries."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from langchain_core.globals import get_llm_cache
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langchain_core.runnables import Runnable
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception,
    wait_random_exponential,
)

from soba_agent.errors import RunStopped
from soba_agent.hashing import digest
from soba_agent.models.faults import Fault, diagnose
from soba_agent.records import Price, Reply, Usage
from soba_agent.secrets import Redactor

SERVED_TIMEOUT = 180.0
IN_PROCESS_TIMEOUT = 3600.0  # includes the wait in a local model's queue
CONNECT_ATTEMPTS = 4
FAILURES_IN_A_ROW = 24  # calls given up on, with no success between them, that stop the run
CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
REFUSED = {"refusal", "content_filter", "safety"}
BROKEN_OFF = {"error", "abort", "failed", "insufficient_system_resource"}
_ENDINGS = ("finish_reason", "stop_reason", "done_reason", "status")
_backoff = wait_random_exponential(multiplier=0.5, min=0.1, max=30)


class Endpoint:
    def __init__(
        self,
        model: BaseChatModel,
        identity: Mapping[str, Any],
        *,
        redact: Redactor,
        price: Price | None = None,
        timeout: float | None = None,
        retries: int = 8,
        fold_system: bool = False,
    ) -> None:
        self.model, self.price, self.redact = _bare(model), price, redact
        self.identity, self.digest = dict(identity), digest(identity)
        packages = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
        self._served = any(p.startswith("langchain_") for p in packages - {"langchain_core"})
        self._streams = "langchain_ollama" in packages or bool(
            self._served and getattr(model, "streaming", False)
        )
        self._timeout = timeout or (SERVED_TIMEOUT if self._served else IN_PROCESS_TIMEOUT)
        self._retries, self._fold_system = retries, fold_system
        self._failures = 0

    def as_sent(self, messages: Sequence[BaseMessage]) -> list[BaseMessage]:
        if self._fold_system and len(messages) > 1 and isinstance(messages[0], SystemMessage):
            return [HumanMessage(f"{messages[0].text}\n\n{messages[1].text}"), *messages[2:]]
        return list(messages)

    async def call(
        self,
        messages: Sequence[BaseMessage],
        options: Mapping[str, Any],
        permit: Callable[[], Awaitable[None]],
        bound: Runnable[Any, AIMessage] | None = None,
    ) -> Reply:
        """Raises Fault if this call is lost, and RunStopped if all would be.

        `permit` is awaited before each attempt. `bound` is the model with tools bound to it.
        """
        self._check_length(messages)

        async def attempt() -> Reply:
            await permit()
            try:
                async with asyncio.timeout(self._timeout) as limit:
                    message = await (bound or self.model).ainvoke(self.as_sent(messages), **options)
            except Exception as error:
                if limit.expired():
                    raise Fault("passing", f"No reply within {self._timeout:g} seconds") from None
                raise diagnose(error, self._served, self.redact) from None
            return self._read(message)

        retrying = AsyncRetrying(
            retry=retry_if_exception(_worth_retrying), stop=self._enough, wait=_wait, reraise=True
        )
        try:
            reply: Reply = await retrying(attempt)
        except Fault as fault:
            self._failures += fault.kind != "overlong"
            if fault.kind in ("fatal", "unreachable"):
                raise RunStopped(fault.cause) from None
            if self._failures >= FAILURES_IN_A_ROW:
                cause = f"{FAILURES_IN_A_ROW} calls in a row failed. The last: {fault}"
                raise RunStopped(cause) from None
            raise
        self._failures = 0
        return reply

    def _check_length(self, messages: Sequence[BaseMessage]) -> None:
        """Ollama drops the start of an overlong prompt, and answers as if nothing had happened."""
        window = getattr(self.model, "num_ctx", None)
        if window and sum(len(message.text) for message in messages) > 3 * window:
            cause = f"The prompt may not fit {window} tokens. Raise model_options.num_ctx."
            raise Fault("overlong", cause)

    def _enough(self, state: RetryCallState) -> bool:
        if _fault(state).kind == "unreachable" and state.attempt_number >= CONNECT_ATTEMPTS:
            return True
        return state.attempt_number > self._retries

    def _read(self, message: AIMessage) -> Reply:
        meta = message.response_metadata
        details = meta.get("incomplete_details") or {}
        reasons = *map(meta.get, _ENDINGS), details.get("reason")
        ended = {str(reason).lower() for reason in reasons if reason}
        if ended & BROKEN_OFF or (self._streams and not ended):
            raise Fault("passing", "The server broke off its reply")
        parts = [message.additional_kwargs, *(b for b in message.content if isinstance(b, dict))]
        refusal = next((part["refusal"] for part in parts if part.get("refusal")), None)
        tokens = message.usage_metadata
        usage = Usage(calls=1, input_tokens=None, output_tokens=None, cost=None)
        if tokens and tokens["input_tokens"]:  # some clients report a missing count as 0
            used, made = tokens["input_tokens"], tokens["output_tokens"]
            cost = self.price.of(used, made) if self.price else None
            usage = Usage(calls=1, input_tokens=used, output_tokens=made, cost=cost)
        whole = None
        if message.tool_calls or message.invalid_tool_calls:
            fields = {"content", "tool_calls", "invalid_tool_calls", "additional_kwargs"}
            dumped = message.model_dump(mode="json", include=fields, fallback=str)
            whole = json.loads(self.redact.content(json.dumps(dumped, ensure_ascii=False)))
        return Reply(
            text=self.redact.content(str(message.text or refusal or "")),
            cut_off=bool(ended & CUT_OFF),
            refused=bool(refusal or ended & REFUSED),
            logprobs=meta.get("choice_logprobs"),
            message=whole,
            usage=usage,
        )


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


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.kind in ("passing", "unreachable")


def _fault(state: RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


def _wait(state: RetryCallState) -> float:
    return max(_fault(state).retry_after, _backoff(state))
