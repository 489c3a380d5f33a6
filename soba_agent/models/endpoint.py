"""One model, called with a timeout and bounded retries. No other layer retries."""

import asyncio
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
_CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
_REFUSED = {"refusal", "content_filter", "safety"}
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
        if model.cache or get_llm_cache():  # a cache would hand one replicate another's answer
            model = model.model_copy(update={"cache": False})
        self.model, self.price, self.redact = model, price, redact
        self.identity, self.digest = dict(identity), digest(identity)
        package = type(model).__module__.partition(".")[0]
        self._served = package.startswith("langchain_") and package != "langchain_core"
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

        async def attempt() -> AIMessage:
            await permit()
            try:
                async with asyncio.timeout(self._timeout) as limit:
                    return await (bound or self.model).ainvoke(self.as_sent(messages), **options)
            except Exception as error:
                if limit.expired():
                    raise Fault("passing", f"No reply within {self._timeout:g} seconds") from None
                raise diagnose(error, self._served) from error

        retrying = AsyncRetrying(
            retry=retry_if_exception(_worth_retrying), stop=self._enough, wait=_wait, reraise=True
        )
        try:
            message: AIMessage = await retrying(attempt)
        except Fault as fault:
            self._failures += fault.kind != "overlong"
            if fault.kind in ("fatal", "unreachable"):
                raise RunStopped(self.redact(fault.cause)) from None
            if self._failures >= FAILURES_IN_A_ROW:
                cause = f"{FAILURES_IN_A_ROW} calls in a row failed. The last: {fault}"
                raise RunStopped(self.redact(cause)) from None
            raise
        self._failures = 0
        return self._read(message)

    def _enough(self, state: RetryCallState) -> bool:
        if _fault(state).kind == "unreachable" and state.attempt_number >= CONNECT_ATTEMPTS:
            return True
        return state.attempt_number > self._retries

    def _read(self, message: AIMessage) -> Reply:
        meta = message.response_metadata
        details = meta.get("incomplete_details") or {}
        reasons = [meta.get(k) for k in ("finish_reason", "stop_reason", "done_reason")]
        ended = {str(reason).lower() for reason in (*reasons, details.get("reason"))}
        refusal = message.additional_kwargs.get("refusal")
        tokens = message.usage_metadata
        usage = Usage(calls=1, input_tokens=None, output_tokens=None, cost=None)
        if tokens and tokens["input_tokens"]:  # some clients report a missing count as 0
            used, made = tokens["input_tokens"], tokens["output_tokens"]
            cost = self.price.of(used, made) if self.price else None
            usage = Usage(calls=1, input_tokens=used, output_tokens=made, cost=cost)
        whole = None
        if message.tool_calls or message.invalid_tool_calls:
            fields = {"content", "tool_calls", "invalid_tool_calls", "additional_kwargs"}
            whole = message.model_dump(mode="json", include=fields, fallback=str)
        return Reply(
            text=self.redact.content(str(message.text or refusal or "")),
            cut_off=bool(ended & _CUT_OFF),
            refused=bool(refusal or ended & _REFUSED),
            logprobs=meta.get("choice_logprobs"),
            message=whole,
            usage=usage,
        )


def _worth_retrying(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.kind in ("passing", "unreachable")


def _fault(state: RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


def _wait(state: RetryCallState) -> float:
    return max(_fault(state).retry_after, _backoff(state))
