"""A LangChain message becomes a Reply: its text, why it ended, and what it took."""

import json
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage, UsageMetadata

from soba_agent.inputs.secrets import Redactor
from soba_agent.records import Price, Reply, Usage

# Providers' own finish reasons, and those to which LangChain normalises them.
CUT_OFF = {"length", "max_tokens", "max_output_tokens", "model_context_window_exceeded"}
REFUSED = {"refusal", "content_filter", "content_filtered", "guardrail_intervened", "safety"}
BROKEN_OFF = {"error", "abort", "failed", "insufficient_system_resource"}
# LangChain calls these errors too, but they are the model's doing and not the server's.
BAD_TOOL_CALL = {"malformed_function_call", "malformed_tool_use"}
_ENDINGS = (
    *("normalized_finish_reason", "finish_reason"),
    *("stop_reason", "stopReason", "done_reason", "status"),
)


def finish_reasons(message: AIMessage) -> set[str]:
    meta = message.response_metadata
    reasons = *map(meta.get, _ENDINGS), (meta.get("incomplete_details") or {}).get("reason")
    found = {str(reason).lower() for reason in reasons if reason}
    return found - BROKEN_OFF if found & BAD_TOOL_CALL else found


def token_counts(read: int, written: int, total: int | None = None) -> UsageMetadata:
    return {"input_tokens": read, "output_tokens": written, "total_tokens": total or read + written}


def cut_message(completion: Any) -> AIMessage:
    """From a response that OpenAI's client would not parse, because it was cut off."""
    text, used = completion.choices[0].message.content or "", completion.usage
    message = AIMessage(text, response_metadata={"finish_reason": "length"})
    if used:
        counts = used.prompt_tokens, used.completion_tokens, used.total_tokens
        message.usage_metadata = token_counts(*counts)
    return message


def as_reply(
    message: AIMessage, served: bool, price: Price | None, redact: Redactor, limit: int | None
) -> Reply:
    ended = finish_reasons(message)
    parts = [message.additional_kwargs, *(b for b in message.content if isinstance(b, dict))]
    refusal = next((part["refusal"] for part in parts if part.get("refusal")), None)
    whole = None
    if message.tool_calls or message.invalid_tool_calls:
        fields = {"content", "tool_calls", "invalid_tool_calls", "additional_kwargs"}
        dumped = message.model_dump(mode="json", include=fields, fallback=str)
        whole = json.loads(redact.content(json.dumps(dumped, ensure_ascii=False)))
    tokens: Mapping[str, Any] = message.usage_metadata or {}
    read, written, total = (tokens.get(f"{part}_tokens") for part in ("input", "output", "total"))
    if served and not written and (message.text or whole):
        written = None  # some clients report a missing count as 0
    usage = call_usage(read, written, total, price)
    # A reply that ran out in its reasoning, or in a tool call, may be given another reason.
    ran_out = limit and (usage.output_tokens or 0) >= limit
    return Reply(
        text=redact.content(str(message.text or refusal or "")),
        cut_off=bool(ended & CUT_OFF or (ran_out and not (message.text or message.tool_calls))),
        refused=bool(refusal or ended & REFUSED),
        logprobs=message.response_metadata.get("choice_logprobs"),
        message=whole,
        usage=usage,
    )


def call_usage(read: object, written: object, total: object, price: Price | None = None) -> Usage:
    """From the counts that a server gave. Some count a model's reasoning only in the total."""
    read, written, total = (
        int(n) if isinstance(n, int | float) and 0 <= n < 2**53 else None
        for n in (read, written, total)
    )
    if read and total and total > read + (written or 0):
        written = total - read
    if not read or written is None:
        return Usage(calls=1, input_tokens=read or None, output_tokens=None, cost=None)
    cost = price.of(read, written) if price else None
    return Usage(calls=1, input_tokens=read, output_tokens=written, cost=cost)
