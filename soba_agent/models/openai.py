"""LangChain's OpenAI models, less the two things that cost most of a call's CPU time."""

from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_openai.chat_models.base import BaseChatOpenAI, ChatOpenAI
from openai import DefaultAioHttpClient
from pydantic import Field, model_validator


class CompatibleChat(BaseChatOpenAI):
    """For any server. It sends the token limit as max_tokens, since many ignore the newer name."""

    @model_validator(mode="before")
    @classmethod
    def _on_aiohttp(cls, options: dict[str, Any]) -> dict[str, Any]:
        # A proxy cannot be combined with a client, and aiohttp treats keys in a URL differently.
        in_url = options.get("default_query") or "@" in (options.get("base_url") or "")
        if not options.get("openai_proxy") and not in_url:
            options.setdefault("http_async_client", DefaultAioHttpClient())
        return options

    def _get_request_payload(self, input_: LanguageModelInput, **options: Any) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, **options)
        if "messages" in payload:
            # The SDK walks the type hints of each message in search of something to convert.
            # These are plain JSON already, and `extra_body` is sent as it is.
            payload["extra_body"] = {
                **payload.get("extra_body", {}),
                "messages": payload["messages"],
            }
            payload["messages"] = []
        return payload

    async def aclose(self) -> None:
        await self.root_async_client.close()


class OpenAIChat(CompatibleChat, ChatOpenAI):
    """For OpenAI and Azure, whose newer models take only max_completion_tokens."""

    max_tokens: int | None = Field(default=None, alias="max_completion_tokens")
