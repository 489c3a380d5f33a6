"""The chat model that plug-ins get, so that budgets, retries and usage cover their calls too."""

import asyncio
from collections.abc import Sequence
from typing import Any, NoReturn, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.utils.function_calling import convert_to_openai_tool
from pydantic import PrivateAttr

from soba_agent.errors import InputError
from soba_agent.hashing import digest
from soba_agent.models import spec
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.json_mode import JSON_MODE, is_known, json_mode_options
from soba_agent.models.meter import Meter
from soba_agent.models.responses import token_counts
from soba_agent.records import Reply
from soba_agent.scoring.reasoning import has_reasoning, visible

_PLAIN_TEXT_ONLY = {"local": "a local: model", "simulated": "a sim: model"}


class MeteredModel(BaseChatModel):
    """Works from any thread: each call is made on the run's own event loop."""

    _meter: Meter = PrivateAttr()
    _endpoint: Endpoint = PrivateAttr()
    _loop: asyncio.AbstractEventLoop = PrivateAttr()
    _bound: Runnable[Any, AIMessage] | None = PrivateAttr(None)
    _binding: str = PrivateAttr("")
    _is_writer: bool = PrivateAttr(False)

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

    @property
    def served_name(self) -> str:
        return spec.label(self._endpoint.model).partition(":")[2]

    def as_writer(self) -> Self:
        """For a bundled memory, which would take the model's reasoning or refusal for a note."""
        model = self.model_copy()
        model._is_writer = True
        return model

    def require(self, ability: str) -> None:
        """Refuse, before any call, a model that writes nothing but plain text."""
        if kind := _PLAIN_TEXT_ONLY.get(self._endpoint.model._llm_type):
            self._refuse(ability, kind)

    def in_json_mode(self) -> Runnable[Any, AIMessage]:
        """A client that is not known might refuse the option, so it is left as it is."""
        return self.bind(response_format=JSON_MODE) if is_known(self._endpoint.model) else self

    def _refuse(self, ability: str, kind: str) -> NoReturn:
        self._meter.failure = InputError(  # kept, since a framework may swallow it
            f"This store or agent needs {ability}, which {kind} cannot give. Use openai:NAME "
            "(with --base-url for llama-server or vLLM), anthropic:NAME or ollama:NAME. "
            "A store can have a model of its own: --set summary_model=SPEC."
        )
        raise self._meter.failure

    def bind_tools(self, tools: Sequence[Any], **options: Any) -> Self:
        self.require("tool calls")
        model = self.model_copy()
        options = {name: value for name, value in options.items() if value is not None}
        try:
            model._bound = self._endpoint.model.bind_tools(tools, **options)
        except NotImplementedError:
            self._refuse("tool calls", type(self._endpoint.model).__name__)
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
        var_child_runnable_config.set(None)  # or the plug-in's callbacks would count the call twice
        options.pop("run_manager", None)
        wanted = options.get("response_format")
        if wanted == JSON_MODE or (wanted and self._is_writer):
            self.require("JSON mode")
            del options["response_format"]
            wanted = wanted if self._endpoint.json_schema else JSON_MODE
            options |= json_mode_options(self._endpoint.model, wanted)
        if stop:
            options["stop"] = stop
        reply = await self._meter.call(
            self._endpoint, "plugin", messages, options, self._bound, self._binding
        )
        message = _message(_without_reasoning(reply) if self._is_writer else reply)
        return ChatResult(generations=[ChatGeneration(message=message)])


def _without_reasoning(reply: Reply) -> Reply:
    """A provider's own blocks of reasoning stay, since it wants them back and they are no text."""
    message = reply.message
    if message:
        content = message["content"]
        if isinstance(content, str):
            content = visible(content)
        calls = [{**call, "args": _cleaned(call["args"])} for call in message["tool_calls"]]
        message = {**message, "content": content, "tool_calls": calls}
    text = "" if reply.refused else visible(reply.text)
    return reply.model_copy(update={"text": text, "message": message})


def _cleaned(value: Any) -> Any:
    """A tool's arguments. Text without reasoning is left exactly as it is, for an edit to match."""
    if isinstance(value, dict):
        return {key: _cleaned(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_cleaned, value)]
    return visible(value) if isinstance(value, str) and has_reasoning(value) else value


def _message(reply: Reply) -> AIMessage:
    message = AIMessage(**(reply.message or {"content": reply.text}))
    message.response_metadata = {"finish_reason": "length" if reply.cut_off else "stop"}
    used, made = reply.usage.input_tokens, reply.usage.output_tokens
    if used is not None and made is not None:
        message.usage_metadata = token_counts(used, made)
    return message
