"""JSON mode, in which a server lets the model write nothing but JSON, perhaps to a schema."""

from typing import Any

from langchain_core.language_models import BaseChatModel
from pydantic import BaseModel

JSON_MODE = {"type": "json_object"}  # as OpenAI's `response_format`
_AS_OPENAI = ("openai-chat", "azure-openai-chat", "chat-google-generative-ai")
_OLLAMA = "chat-ollama"
_WITHOUT = ("anthropic-chat", "amazon_bedrock_chat", "amazon_bedrock_converse_chat")


def is_known(model: BaseChatModel) -> bool:
    return model._llm_type in (*_AS_OPENAI, _OLLAMA, *_WITHOUT)


def json_format(shape: type[BaseModel] | None) -> dict[str, Any]:
    """Not strict, which would refuse a schema that has optional keys."""
    if shape is None:
        return JSON_MODE
    schema = {"name": shape.__name__, "schema": shape.model_json_schema()}
    return {"type": "json_schema", "json_schema": schema}


def json_mode_options(model: BaseChatModel, wanted: dict[str, Any]) -> dict[str, Any]:
    """How this client is asked for a format. One that is not known is asked as OpenAI's is."""
    if model._llm_type == _OLLAMA:
        return {"format": wanted.get("json_schema", {}).get("schema", "json")}
    if model._llm_type in _WITHOUT:  # the prompt alone asks
        return {}
    return {"response_format": wanted if is_known(model) else JSON_MODE}
