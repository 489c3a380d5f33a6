"""The chat model that plug-ins get, so that budgets, retries and usage cover their calls too."""

import asyncio
from collections.abc import Sequence
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from soba_agent.hashing import digest
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.meter import Meter
from soba_agent.records import Reply


class MeteredModel(BaseChatModel):
    """Works from any thread: each call is made on the run's own event loop."""

    _meter: Meter = PrivateAttr()
    _endpoint: Endpoint = PrivateAttr()
    _loop: asyncio.AbstractEventLoop = PrivateAttr()
    _bound: Runnable[Any, AIMessage] | None = PrivateAttr(None)
    _binding: str = PrivateAttr("")

    @classmethod
    def of(cls, meter: Meter, endpoint: Endpoint) -> Self:
        model = cls(cache=False)
        model._meter, model._endpoint, model._loop = meter, endpoint, asyncio.get_running_loop()
        return model

    @property
    def _llm_type(self) -> str:
        return "metered"

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return self  # frameworks copy their configuration, but there is only one meter

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        model = self.model_copy()
        options = {name: value for name, value in options.items() if value is not None}
        model._bound = self._endpoint.model.bind_tools(tools, **options)
        model._binding = digest([convert_to_openai_tool(tool) for tool in tools], options)
        return model

    def _generate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **options: Any
    ) -> ChatResult:
        if asyncio._get_running_loop() is self._loop:
            raise RuntimeError("An async plug-in must `await model.ainvoke(...)`, not invoke it.")
        call = self._call(messages, stop, options)
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()

    async def _agenerate(
        self, messages: list[BaseMessage], stop: list[str] | None = None, *_: Any, **options: Any
    ) -> ChatResult:
        call = self._call(messages, stop, options)
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(call, self._loop))

    async def _call(
        self, messages: list[BaseMessage], stop: list[str] | None, options: dict[str, Any]
    ) -> ChatResult:
        options.pop("run_manager", None)
        if stop:
            options["stop"] = stop
        reply = await self._meter.call(
            self._endpoint, "plugin", messages, options, self._bound, self._binding
        )
        return ChatResult(generations=[ChatGeneration(message=_message(reply))])


def _message(reply: Reply) -> AIMessage:
    message = AIMessage(**(reply.message or {"content": reply.text}))
    message.response_metadata = {"finish_reason": "length" if reply.cut_off else "stop"}
    used, made = reply.usage.input_tokens, reply.usage.output_tokens
    if used is not None and made is not None:
        message.usage_metadata = {
            "input_tokens": used,
            "output_tokens": made,
            "total_tokens": used + made,
        }
    return message
