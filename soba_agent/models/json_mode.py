"""JSON mode, in which a server lets the model write nothing but a JSON object."""

from typing import Any

from langchain_core.language_models import BaseChatModel

JSON_MODE = {"type": "json_object"}  # as OpenAI's `response_format`
_AS_OPENAI = {"response_format": JSON_MODE}
_OPTIONS: dict[str, dict[str, Any]] = {  # empty: the client has none, and the prompt alone asks
    "openai-chat": _AS_OPENAI,
    "azure-openai-chat": _AS_OPENAI,
    "chat-google-generative-ai": _AS_OPENAI,
    "chat-ollama": {"format": "json"},
    "anthropic-chat": {},
    "amazon_bedrock_chat": {},
    "amazon_bedrock_converse_chat": {},
}


def is_known(model: BaseChatModel) -> bool:
    return model._llm_type in _OPTIONS


def json_mode_options(model: BaseChatModel) -> dict[str, Any]:
    """How this client is asked for it. One that is not known is asked as OpenAI's is."""
    return _OPTIONS.get(model._llm_type, _AS_OPENAI)
