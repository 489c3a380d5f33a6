"""LangChain's OpenAI models, less what costs most of a call's CPU time."""

import json
import os
from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatResult
from langchain_openai.chat_models.base import BaseChatOpenAI, ChatOpenAI
from openai import DefaultAioHttpClient
from pydantic import Field, model_validator

# Keys of a payload that are sent as they are. With any other, the SDK checks and converts it.
_PLAIN = frozenset({
    "model", "messages", "stream", "temperature", "top_p", "seed", "stop", "max_tokens",
    "max_completion_tokens", "reasoning_effort", "extra_body",
})  # fmt: skip


class CompatibleChat(BaseChatOpenAI):
    """For any server. It sends the token limit as max_tokens, since many ignore the newer name."""

    @model_validator(mode="before")
    @classmethod
    def _on_aiohttp(cls, options: dict[str, Any]) -> dict[str, Any]:
        # A proxy cannot be combined with a client, and aiohttp treats keys in a URL differently.
        in_url = options.get("default_query") or "@" in (options.get("base_url") or "")
        if not options.get("openai_proxy", os.getenv("OPENAI_PROXY")) and not in_url:
            options.setdefault("http_async_client", DefaultAioHttpClient())
            # They would not apply to that client, and draw a false warning about proxies.
            if "http_socket_options" in cls.model_fields:
                options.setdefault("http_socket_options", ())
        return options

    async def ainvoke(self, input: Any, config: Any = None, **options: Any) -> AIMessage:
        """Without LangChain's callback machinery, unless a setting needs it."""
        if config or options or self.callbacks or self.rate_limiter or self.streaming:
            return await super().ainvoke(input, config, **options)
        result = await self._agenerate(self._convert_input(input).to_messages())
        generation = result.generations[0]
        generation.message.response_metadata |= generation.generation_info or {}
        return cast(AIMessage, generation.message)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        """Plain JSON in and out, so that the SDK builds and walks no typed objects for it."""
        body = self._get_request_payload(messages, stop=stop, **options)
        # A format given as JSON is plain too. The SDK's parser would raise for a cut-off reply.
        is_json = isinstance(body.get("response_format"), dict)
        plain = _PLAIN | {"response_format"} if is_json else _PLAIN
        if "messages" not in body or body.get("stream") or body.keys() - plain:
            return await super()._agenerate(messages, stop, run_manager, **options)
        how = {"extra_json": body.pop("extra_body", None), "security": {"bearer_auth": True}}
        post = self.root_async_client.post
        reply = await post("/chat/completions", body=body, cast_to=bytes, options=how)
        try:
            data = json.loads(reply)
        except ValueError:
            raise ValueError(f"The reply is not JSON: {reply.decode(errors='replace')}") from None
        if not isinstance(data, dict) or not (
            data.get("choices") or isinstance(data.get("error"), dict)
        ):
            raise ValueError(data or "The reply is empty.")  # whatever the server sent in its place
        result = self._create_chat_result(data)
        for generation, choice in zip(result.generations, data["choices"], strict=True):
            # Older releases of LangChain take a refusal only from a typed reply.
            generation.message.additional_kwargs["refusal"] = choice["message"].get("refusal")
        return result


class OpenAIChat(CompatibleChat, ChatOpenAI):
    """For OpenAI and Azure, whose newer models take only max_completion_tokens."""

    max_tokens: int | None = Field(default=None, alias="max_completion_tokens")
