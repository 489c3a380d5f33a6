"""Sends one request to an agent, once, and says what a failure means."""

import asyncio
import json
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from soba_agent.inputs import placeholders
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.faults import Fault, diagnose
from soba_agent.plugins.http.agent_file import Request

MAX_BYTES = 10_000_000  # of a response
_STREAM_TYPE = re.compile(r"event-stream|ndjson|jsonl|json-seq", re.I)
_EVENT_LINE = re.compile(r"(?:data|event|id|retry)?:")
_ADVICE = {
    403: "The key has no access.",
    404: "The address was not found. Check its `url`.",
    405: "The method is not allowed. Check its `method`.",
}


@dataclass(frozen=True)
class Response:
    status_code: int
    headers: Mapping[str, str]
    text: str

    @property
    def data(self) -> Any:
        """As JSON, or else as it is."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return self.text

    @property
    def is_stream(self) -> bool:
        """Of events or of JSON lines, whatever type the service gave it."""
        lines = [line for line in re.split(r"[\r\n]+", self.text) if line.strip()]
        has_event = re.search(r"^data:(.*\r?\n\r?\n| ?\{)", self.text, re.M)
        if has_event and all(map(_EVENT_LINE.match, lines)):
            return True
        return len(lines) > 1 and all(isinstance(replace(self, text=x).data, dict) for x in lines)

    def is_cut_off(self, must_be_json: bool) -> bool:
        """Where a response states no length, only its JSON shows that the end is missing."""
        is_json = must_be_json or "json" in self.headers.get("content-type", "")
        begins_as_json = self.text.lstrip()[:1] in ("{", "[", '"', "") and self.status_code != 204
        return is_json and begins_as_json and self.data is self.text


class HTTPError(Exception):
    def __init__(self, response: Response) -> None:
        super().__init__(f"status {response.status_code}")
        self.response = response


@dataclass(eq=False)
class RequestFault(Fault):
    status: int | None = None

    @property
    def was_not_processed(self) -> bool:
        """Any other failure may have come after the agent had read the message, even a 503."""
        return self.status == 429 or self.kind == "unreachable"


def streamed() -> RequestFault:
    advice = "Ask the service for one whole response, as with `stream: false` in the `body`."
    return RequestFault("fatal", "The response is streamed, which SoBA cannot read", advice=advice)


async def send(
    request: Request,
    headers: Mapping[str, str],
    values: Mapping[str, Any],
    timeout: float,
    redact: Redactor,
    is_read: bool,
) -> Response:
    """Raises RequestFault for anything but success. `is_read`: the caller needs the body."""
    try:
        async with asyncio.timeout(timeout) as limit:
            response = await _exchange(request, headers, values, is_read)
        if response.status_code >= 400:
            raise HTTPError(response)
    except RequestFault:
        raise
    except Exception as error:
        if limit.expired():
            raise RequestFault("transient", f"No reply within {timeout:g} seconds") from None
        status = error.response.status_code if isinstance(error, HTTPError) else None
        fault = RequestFault(**vars(diagnose(error, True, redact)), status=status)
        usual = fault.advice if fault.kind in ("fatal", "unreachable") else ""  # else a model's
        raise replace(
            fault, advice=_ADVICE.get(status or 0, usual), blames_settings=False
        ) from None
    if response.status_code >= 300:  # following it could take the headers to another host
        place = redact(response.headers.get("location", "nowhere"))
        raise RequestFault("fatal", f"It redirects to {place}", advice="Give the final `url`.")
    if is_read and response.is_stream:
        raise streamed()
    return response


async def _exchange(
    request: Request, headers: Mapping[str, str], values: Mapping[str, Any], is_read: bool
) -> Response:
    """On a connection of its own: one that a server has let lapse would look like a lost reply."""
    address = placeholders.template(request.url)
    url = address.render(**{n: quote(str(values[n]), safe="") for n in address.names & {*values}})
    sent = {name: str(placeholders.filled(text, values)).strip() for name, text in headers.items()}
    body = placeholders.filled(request.body, values)
    async with (
        httpx.AsyncClient(verify=_certificates(), timeout=None) as client,
        client.stream(request.verb, url, headers=sent, json=body) as response,
    ):
        kind, data = response.headers.get("content-type", ""), bytearray()
        if is_read and response.is_success and _STREAM_TYPE.search(kind):  # it may never end
            raise streamed()
        async for part in response.aiter_bytes():
            data += part
            if len(data) > MAX_BYTES:
                raise RequestFault("overlong", f"The response is over {MAX_BYTES:,} bytes")
    marked = json.detect_encoding(data)  # a byte order mark says more than the declared charset
    text = data.decode((response.encoding or marked) if marked == "utf-8" else marked, "replace")
    return Response(response.status_code, response.headers, text)


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
