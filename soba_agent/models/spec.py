"""From a spec such as `openai:gpt-4o-mini` to a LangChain chat model."""

import os
import re
import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from pydantic import ValidationError

from soba_agent.errors import InputError, needs_extra, suggest
from soba_agent.inputs import validated
from soba_agent.inputs.secrets import Redactor, public
from soba_agent.inputs.validation import is_address
from soba_agent.models import ollama
from soba_agent.models.endpoint import limit_field
from soba_agent.models.token_limit import DEFAULT_LIMIT, LIMIT_NAMES

DEFAULTS: dict[str, Any] = {"temperature": 0, "max_tokens": DEFAULT_LIMIT}
CONNECT_TIMEOUT = 5.0
PROVIDERS = ("local", "openai", "anthropic", "ollama", "sim")
OWN_OPTIONS = ("fold_system", "json_schema")  # of `model_options`, those that the model never sees

# Options that change how a call travels, and never what it answers.
TRANSPORT = frozenset({
    "timeout", "request_timeout", "default_request_timeout", "max_retries", "streaming",
    "stream_usage", "disable_streaming", "keep_alive", "openai_proxy", "anthropic_proxy",
    "client_kwargs", "async_client_kwargs", "sync_client_kwargs", "organization", "verbose",
    "batch_size", "cache_mb", "threads", "device", "stream", "stream_chunk_timeout", "cache",
})  # fmt: skip
# Attributes that change answers, but that not every integration lists as identifying.
_ANSWERING = (
    "model", "model_name", "model_id", "deployment_name", "base_url", "openai_api_base",
    "anthropic_api_url", "azure_endpoint", "temperature", "top_p", "top_k", "seed", "max_tokens",
    "num_predict", "num_ctx", "reasoning", "reasoning_effort", "thinking", "model_kwargs",
    "default_query", "stop", "stop_sequences", "format", "repeat_penalty", "repeat_last_n",
    "mirostat", "mirostat_eta", "mirostat_tau", "tfs_z",
)  # fmt: skip
# Google advises against any other temperature for these: below 1 they may loop.
_GEMINI_3_ON = re.compile(r"gemini-(?:[3-9]|\d\d)", re.I)


def chat_model(
    spec: str,
    options: Mapping[str, Any],
    base_url: str | None,
    simulated_reader: Callable[[str], BaseChatModel],
    keyless: bool = False,
) -> BaseChatModel:
    """Build the model without calling it. An option set to None is left out of the requests."""
    provider, _, name = spec.partition(":")
    if "://" in spec:
        raise InputError("model: an address goes in --base-url, with a model such as openai:NAME.")
    if "?" in name and provider != "sim":
        raise InputError("model: options go in model_options, and not after a '?'.")
    if not name.strip():
        raise InputError(
            f"model {spec!r} is not of the form PROVIDER:NAME, such as openai:gpt-4o-mini, "
            "local:HuggingFaceTB/SmolLM2-360M-Instruct or sim:ideal."
        )
    if (base_url := options.get("base_url") if base_url is None else base_url) is not None:
        _check_url(str(base_url), provider)
    if provider == "sim":
        return simulated_reader(name)
    if provider == "local":
        from soba_agent.models.local import LocalChatModel

        return validated(LocalChatModel, {**_given(options), "model": name}, "model_options")
    if options.get("max_retries"):
        raise InputError("model_options.max_retries: the study's `retries` sets this.")
    has_limit, chosen = bool(options.keys() & LIMIT_NAMES), options
    defaults = DEFAULTS | ({"max_tokens": None} if has_limit else {})
    if provider == "ollama":
        defaults["num_ctx"] = ollama.CONTEXT  # its own default may be too small for a trial
    temperature = options.get("temperature")
    options = _given({**defaults, **options, "base_url": base_url})
    if keyless and provider in ("openai", "anthropic"):
        options.setdefault("api_key", "none")
    builders: dict[str, Callable[..., BaseChatModel]]
    builders = {"openai": _openai, "anthropic": _anthropic, "ollama": _ollama}
    build = builders.get(provider, partial(_other, provider))
    try:
        model = build(name, options)
        if not _is_sent_temperature(model) or (
            temperature is None and _refuses_temperature(model, name)
        ):
            model.temperature = None  # type: ignore[attr-defined]
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise InputError(Redactor(options)(f"model {spec!r}: {cause}")) from None
    except Exception as error:
        raise InputError(Redactor(options)(f"model {spec!r}: {error}")) from None
    if temperature is not None and getattr(model, "temperature", temperature) is None:
        raise InputError(f"model_options.temperature: {spec} would ignore it. Leave it out.")
    # A default is marked as unset, as it is in a model that came as an object, and may then grow.
    if not has_limit:
        model.model_fields_set.discard(limit_field(model) or "")
    if "num_ctx" not in chosen:
        model.model_fields_set.discard("num_ctx")
    return model


async def close(model: BaseChatModel) -> None:
    """A client of OpenAI's or Anthropic's that is left to the garbage collector frees its socket,
    and later makes the event loop deaf to whichever connection has that socket's number by then.
    """
    for client in list(vars(model).values()):
        if any(kind.__name__ == "AsyncAPIClient" for kind in type(client).__mro__):
            await client.close()
    if hasattr(model, "aclose"):
        await model.aclose()


def default_temperature(name: str) -> float | None:
    return None if _GEMINI_3_ON.search(name) else DEFAULTS["temperature"]


def _refuses_temperature(model: BaseChatModel, name: str) -> bool:
    profile = getattr(model, "profile", None) or {}
    refuses = profile.get("temperature") is False or default_temperature(name) is None
    return refuses and "temperature" in type(model).model_fields


def _is_sent_temperature(model: Any) -> bool:
    """For some models Google's client keeps the temperature, and leaves it out of each request."""
    if model._llm_type != "chat-google-generative-ai":
        return True
    with warnings.catch_warnings(action="ignore"):
        return model._prepare_request([HumanMessage("?")])["config"].temperature is not None


def drops_default_temperature(model: BaseChatModel, options: Mapping[str, Any]) -> bool:
    """Whether a model that was built from a spec is sent none, though nobody asked for that."""
    return "temperature" not in options and getattr(model, "temperature", 0) is None


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _check_url(base_url: str, provider: str) -> None:
    if provider in ("sim", "local"):
        raise InputError(f"base_url is for served models, and means nothing to {provider}: models.")
    if not is_address(base_url) or base_url.split() != [base_url]:
        raise InputError("base_url is not an address such as http://127.0.0.1:8080/v1.")


def _build(kind: type[BaseChatModel], **options: Any) -> BaseChatModel:
    """Integrations drop or forward options that they do not know, so check the names first."""
    known = {alias for name, f in kind.model_fields.items() for alias in (name, f.alias) if alias}
    for name in options.keys() - known:
        raise InputError(f"model_options.{name}: unknown option. {suggest(name, sorted(known))}")
    return kind(**options)


def _key(options: dict[str, Any], variable: str, served_here: bool) -> None:
    key = options.get("api_key", os.getenv(variable, ""))
    if isinstance(key, str):
        key = key.strip()  # one that was read from a file may end in a line break
    if not key and not served_here:
        raise InputError(f"No key: set {variable}, or give --base-url for a server of your own.")
    options["api_key"] = key or "none"


def _openai(name: str, options: dict[str, Any]) -> BaseChatModel:
    from openai import Timeout

    from soba_agent.models.openai import CompatibleChat, OpenAIChat

    url = options.get("base_url") or os.getenv("OPENAI_API_BASE") or os.getenv("OPENAI_BASE_URL")
    _key(options, "OPENAI_API_KEY", served_here=bool(url))
    if url:
        options["base_url"], _, query = url.partition("?")
        if query:  # the client would append its path after the query
            options["default_query"] = {
                **dict(parse_qsl(query)),
                **options.get("default_query", {}),
            }
    official = not url or (urlsplit(url).hostname or "").endswith((".openai.com", ".azure.com"))
    kind = OpenAIChat if official or "max_completion_tokens" in options else CompatibleChat
    options.setdefault("timeout", Timeout(None, connect=CONNECT_TIMEOUT))
    return _build(kind, **{**options, "model": name, "max_retries": 0})


def _anthropic(name: str, options: dict[str, Any]) -> BaseChatModel:
    with needs_extra("anthropic", "An anthropic: model"):
        from anthropic import Timeout
        from langchain_anthropic import ChatAnthropic

    _key(options, "ANTHROPIC_API_KEY", served_here="base_url" in options)
    if "default_request_timeout" not in options:
        options.setdefault("timeout", Timeout(None, connect=CONNECT_TIMEOUT))
    return _build(ChatAnthropic, **{**options, "model": name, "max_retries": 0})


def _ollama(name: str, options: dict[str, Any]) -> BaseChatModel:
    with needs_extra("ollama", "An ollama: model"):
        from langchain_ollama import ChatOllama

    if "max_tokens" in options:
        options.setdefault("num_predict", options.pop("max_tokens"))
    if "@" in (options.setdefault("base_url", os.getenv("OLLAMA_HOST")) or ""):
        _check_url(options["base_url"], "ollama")  # or else its password could not be told apart
    timeouts = (CONNECT_TIMEOUT, None, None, None)
    usual = {"timeout": timeouts, "auth": ollama.without_truncation}
    options["client_kwargs"] = {**usual, **options.get("client_kwargs", {})}
    return _build(ChatOllama, **{**options, "model": name})


def _other(provider: str, name: str, options: dict[str, Any]) -> BaseChatModel:
    unknown = f"model: {provider!r} is not a built-in provider. {suggest(provider, PROVIDERS)}"
    with needs_extra("providers", f"{unknown} Any other provider"):
        from langchain.chat_models import init_chat_model

    try:
        model: BaseChatModel = init_chat_model(
            name, model_provider=provider, **{**options, "max_retries": 0}
        )
    except ValueError as error:
        if "Unsupported" not in str(error):
            raise
        raise InputError(f"{unknown} LangChain does not know it either.") from None
    return model


def identity(model: BaseChatModel, options: Mapping[str, Any]) -> dict[str, Any]:
    """Everything about a model that changes its answers, and no key."""
    found = {name: getattr(model, name, None) for name in _ANSWERING}
    found |= {**options, **model._identifying_params, "type": type(model).__name__}
    found["fold_system"] = found.get("fold_system") or None
    shown: dict[str, Any] = public({k: v for k, v in found.items() if k not in TRANSPORT})
    return {name: value for name, value in shown.items() if value not in (None, {}, [])}


def label(model: object) -> str:
    """What to call a model, whether it came as a spec or as an object."""
    if isinstance(model, str):
        return model
    name = getattr(model, "model_name", None) or getattr(model, "model", None)
    return f"{type(model).__name__}:{name}" if isinstance(name, str) else type(model).__name__


def is_simulated(model: BaseChatModel) -> bool:
    return model._llm_type == "simulated"


def scores_choices(model: BaseChatModel) -> bool:
    """Whether it takes `prefill` and `choices`, as the likelihood readout needs."""
    return getattr(model, "scores_choices", False) is True
