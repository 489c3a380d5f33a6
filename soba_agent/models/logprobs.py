"""The likelihood readout on an OpenAI-compatible server, from its lists of likeliest tokens.

Such a server cannot score a text that it did not write. So it writes its answer, and the values
are compared at the token where they part.
"""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from soba_agent.models.faults import Fault

TOP_LOGPROBS = 20  # the most that OpenAI and vLLM allow
FEW_LOGPROBS = 5  # the most that Azure and some other services allow
IMPOSSIBLE = -9999  # how OpenAI and vLLM spell the logarithm of 0
_TOO_MANY = re.compile(r"logprobs.{0,80}\d", re.I)  # a server that has none names no number
_OPENING = re.compile(rb'"answer"\s*:\s*"')


class Token(NamedTuple):
    text: bytes  # it may be part of a character
    logprob: float


class TokenLogprobs(NamedTuple):
    written: Token
    likeliest: list[Token]


def most_listed(model: BaseChatModel) -> int:
    """How many likeliest tokens to ask for."""
    address = getattr(model, "openai_api_base", None)
    host = urlsplit(address).hostname or "" if isinstance(address, str) else ""
    is_azure = getattr(model, "azure_endpoint", None) or host.endswith(".azure.com")
    return getattr(model, "top_logprobs", None) or (FEW_LOGPROBS if is_azure else TOP_LOGPROBS)


def are_too_many(listed: int, fault: Fault) -> bool:
    """Whether the server refused that many likeliest tokens, and might list fewer."""
    return (
        listed > FEW_LOGPROBS and fault.kind == "rejected" and bool(_TOO_MANY.search(fault.cause))
    )


async def ask(
    model: Any, messages: Sequence[BaseMessage], choices: Sequence[str], schema: bool, listed: int
) -> AIMessage:
    """Each choice is a JSON string without its opening quote. `schema` allows no other answer."""
    wanted = _schema(choices) if schema else None
    if model._use_responses_api(model._default_params):
        return await _ask_responses_api(model, messages, wanted, listed)
    options: dict[str, Any] = {"logprobs": True, "top_logprobs": listed}
    if wanted:
        # As an option of its own, it would make the client refuse any reply that is not such JSON.
        options["extra_body"] = {**(model.extra_body or {}), "response_format": wanted}
    message: AIMessage = await model.ainvoke(messages, **options)
    return message


async def _ask_responses_api(
    model: Any, messages: Sequence[BaseMessage], wanted: dict[str, Any] | None, listed: int
) -> AIMessage:
    """Through the SDK, since LangChain drops the log-probabilities of this API."""
    body = model._get_request_payload(messages, response_format=wanted, top_logprobs=listed)
    body.pop("logprobs", None)
    body |= {"stream": False, "include": [*body.get("include", ()), "message.output_text.logprobs"]}
    data = (await model.root_async_client.responses.create(**body)).model_dump(warnings=False)
    if data["error"]:
        raise ValueError(data["error"])
    parts = [
        part for item in data["output"] if item["type"] == "message" for part in item["content"]
    ]
    message = AIMessage(
        "".join(part.get("text") or "" for part in parts),
        additional_kwargs={"refusal": "".join(part.get("refusal") or "" for part in parts)},
        response_metadata={
            **{key: data[key] for key in ("status", "incomplete_details")},
            "logprobs": {"content": [e for part in parts for e in part.get("logprobs") or ()]},
        },
    )
    message.usage_metadata = data["usage"]
    return message


def _schema(choices: Sequence[str]) -> dict[str, Any]:
    # Sorted, since some servers show the schema to the model, which must not learn which is old.
    answer = {"type": "string", "enum": sorted(json.loads(f'"{choice}') for choice in choices)}
    shape = {
        "type": "object",
        "properties": {"answer": answer},
        "required": ["answer"],
        "additionalProperties": False,
    }
    return {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": shape},
    }


def positions(message: AIMessage) -> list[TokenLogprobs]:
    """Empty unless the server listed alternatives to the tokens that it wrote."""
    try:
        found = [
            TokenLogprobs(_token(entry), [_token(each) for each in entry["top_logprobs"]])
            for entry in message.response_metadata["logprobs"]["content"]
        ]
    except (KeyError, TypeError, ValueError):
        return []
    return found if any(len(position.likeliest) > 1 for position in found) else []


def _token(entry: Mapping[str, Any]) -> Token:
    text = bytes(entry["bytes"]) if entry.get("bytes") else str(entry["token"]).encode()
    logprob = IMPOSSIBLE if entry["logprob"] is None else float(entry["logprob"])
    return Token(text, logprob if logprob > IMPOSSIBLE else -math.inf)


def choice_logprobs(reply: Sequence[TokenLogprobs], choices: Sequence[str]) -> dict[str, Any]:
    """The fields of a Reply. There are none if it has no JSON answer, or lists no choice there."""
    whole = b"".join(position.written.text for position in reply)
    if not (openings := list(_OPENING.finditer(whole))):
        return {}
    targets = [whole[: openings[-1].end()] + choice.encode() for choice in choices]
    chances, before, path, unseen = [0.0] * len(choices), b"", 1.0, 0.0

    def leads_to(token: Token) -> list[int]:
        text = before + token.text
        return [n for n, t in enumerate(targets) if t.startswith(text) or text.startswith(t)]

    for written, likeliest in reply:
        is_inside = len(before + written.text) > openings[-1].end()
        listed = [t for t in dict.fromkeys([written, *likeliest]) if t.logprob > -math.inf]
        for token in listed:
            if len(led := leads_to(token)) == 1:
                chances[led[0]] += path * math.exp(token.logprob)
        if len(leads_to(written)) < 2:
            # The most that a choice can have, if no listed token led to it alone.
            shared = [t.logprob for t in listed if len(leads_to(t)) > 1]
            least = min((t.logprob for t in listed), default=-math.inf)
            unseen = path * sum(map(math.exp, [least, *shared]))
            break
        before += written.text
        if is_inside or any(chances):
            path *= math.exp(written.logprob)
    if not any(chances) or not (all(chances) or unseen):
        return {}
    unseen = min(unseen, 0.999 * max(chances))
    return {
        "logprobs": tuple(math.log(chance or unseen) for chance in chances),
        "logprobs_bounded": not all(chances),
    }
