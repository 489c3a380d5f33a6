"""Sends one request to an agent, once, and says what a failure means."""

import asyncio
import json
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from http.cookiejar import CookieJar
from typing import Any
from urllib.parse import quote

import httpx

from soba_agent.inputs import placeholders
from soba_agent.models.faults import Fault, diagnose
from soba_agent.plugins.http.agent_file import Request
from soba_agent.plugins.http.stream import Event, events_in

MAX_BYTES = 10_000_000  # of a response
_ADVICE = {
    401: "The key was refused, or a login is needed, which a `setup` request can make.",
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
    def content_type(self) -> str:
        return self.headers.get("content-type", "").lower()

    @cached_property
    def stream(self) -> list[Event] | None:
        return events_in(self.text, self.content_type)

    @cached_property
    def events(self) -> list[Event]:
        return [Event(self.text)] if self.stream is None else self.stream

    def is_cut_off(self, must_be_json: bool) -> bool:
        """Where a response states no length, only its JSON shows that the end is missing."""
        is_json = must_be_json or "json" in self.content_type
        begins_as_json = self.text.lstrip()[:1] in ("{", "[", '"', "") and self.status_code != 204
        return is_json and begins_as_json and not self.events[0].is_json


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


async def send(
    request: Request,
    headers: Mapping[str, str],
    values: Mapping[str, Any],
    cookies: CookieJar,
    timeout: float,
    redact: Callable[[str], str],
) -> Response:
    """Raises RequestFault for anything but success. `cookies` gains those that are set."""
    try:
        async with asyncio.timeout(timeout) as limit:
            response = await _exchange(request, headers, values, cookies)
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
    return response


async def _exchange(
    request: Request, headers: Mapping[str, str], values: Mapping[str, Any], cookies: CookieJar
) -> Response:
    """On a connection of its own: one that a server has let lapse would look like a lost reply."""
    address = placeholders.template(request.url)
    url = address.render(**{n: quote(str(values.get(n, "")), safe="") for n in address.names})
    sent = {
        name: str(placeholders.filled(text, values)).strip()
        for name, text in headers.items()
        if placeholders.variables(text) <= values.keys()
    }
    async with (
        httpx.AsyncClient(verify=_certificates(), timeout=None, cookies=cookies) as client,
        client.stream(
            request.verb, url, headers=sent, json=_body(request.body, values)
        ) as response,
    ):
        data = bytearray()
        async for part in response.aiter_bytes():
            data += part
            if len(data) > MAX_BYTES:
                raise RequestFault("overlong", f"The response is over {MAX_BYTES:,} bytes")
    marked = json.detect_encoding(data)  # a byte order mark says more than the declared charset
    text = data.decode((response.encoding or marked) if marked == "utf-8" else marked, "replace")
    return Response(response.status_code, response.headers, text)


def _body(data: Any, values: Mapping[str, Any]) -> Any:
    """A variable that no reply has given yet is empty. A key that holds only it is left out."""
    if isinstance(data, list):
        return [_body(item, values) for item in data]
    if not isinstance(data, dict):
        return placeholders.filled(
            data, {**dict.fromkeys(placeholders.variables(data), ""), **values}
        )
    return {
        name: _body(item, values)
        for name, item in data.items()
        if not isinstance(item, str) or placeholders.template(item).lone_name in (None, *values)
    }


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
