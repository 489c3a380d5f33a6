"""Sends one request to an agent, once, and says what a failure means."""

import asyncio
import json
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any
from urllib.parse import quote

import httpx

from soba_agent.inputs import placeholders
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.faults import Fault, diagnose
from soba_agent.plugins.http.agent_file import Request

MAX_CHARACTERS = 10_000_000  # of a response
_ADVICE = {
    401: "The key was refused.",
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
    timeout: float,
    redact: Redactor,
) -> Response:
    """Raises RequestFault for anything but success."""
    try:
        async with asyncio.timeout(timeout) as limit:
            response = await _exchange(request, headers, values)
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
    request: Request, headers: Mapping[str, str], values: Mapping[str, Any]
) -> Response:
    """On a connection of its own: one that a server has let lapse would look like a lost reply."""
    url = placeholders.filled_text(request.url, values, partial(quote, safe=""))
    sent = {name: placeholders.filled_text(text, values).strip() for name, text in headers.items()}
    body = placeholders.filled(request.body, values)
    async with (
        httpx.AsyncClient(verify=_certificates(), timeout=None) as client,
        client.stream(request.verb, url, headers=sent, json=body) as response,
    ):
        parts, size = [], 0
        async for part in response.aiter_text():
            if (size := size + len(part)) > MAX_CHARACTERS:
                raise RequestFault(
                    "overlong", f"The response is over {MAX_CHARACTERS:,} characters"
                )
            parts.append(part)
    return Response(response.status_code, response.headers, "".join(parts))


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
