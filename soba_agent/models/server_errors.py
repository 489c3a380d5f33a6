"""What a server said, dug out of whichever exception its client package raised."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

_RETRY_DELAY = re.compile(r"retryDelay: ([\d.]{1,12})s\b")  # Google's, in the body
_MESSAGE_KEYS = ("", "error", "message", "Message", "detail")
_MAX_DEPTH = 8
_BROKEN = {  # base classes in Python itself, aiohttp, httpx and urllib3
    *("ConnectionResetError", "ConnectionAbortedError", "BrokenPipeError", "IncompleteRead"),
    *("ServerDisconnectedError", "ClientConnectionResetError", "ClientOSError"),
    *("ClientPayloadError", "HttpProcessingError"),
    *("RemoteProtocolError", "ReadError", "WriteError"),
}


@dataclass(frozen=True)
class ServerError:
    status: int | None
    text: str  # all that the server said, or else the exception's own message
    retry_after: float  # the seconds that it asks to be left alone
    cannot_connect: bool

    @classmethod
    def of(cls, error: BaseException) -> Self:
        chain = list(_chain(error))
        cannot_connect = any(map(_cannot_connect, chain))
        if not cannot_connect and (broken := next(filter(_is_broken, reversed(chain)), None)):
            # The errors around it may call it a timeout, or give it a status that nobody sent.
            how = f"{type(broken).__name__}: {getattr(broken, 'message', broken)}".rstrip(": ")
            return cls(None, f"The connection broke before the reply was whole. {how}", 0, False)
        status = next(filter(None, map(_status, chain)), None)
        body = next(filter(None, map(_body, chain)), None)
        if body is None:
            text = f"{type(error).__name__}: {error}".rstrip(": ")
        else:
            parts = sorted(_leaves(body), key=lambda leaf: leaf[0] not in _MESSAGE_KEYS)
            said = (value if key in _MESSAGE_KEYS else f"{key}: {value}" for key, value in parts)
            text = f"HTTP {status}: " * bool(status) + "; ".join(dict.fromkeys(said))
        wait = max(map(_retry_after, chain))
        with suppress(ValueError):
            wait = max([wait, *map(float, _RETRY_DELAY.findall(text))])
        return cls(status, text, wait, cannot_connect)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(_MAX_DEPTH):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _metadata(error: BaseException) -> Mapping[str, Any]:
    """botocore's response is a plain dict."""
    response = getattr(error, "response", None)
    return response.get("ResponseMetadata", {}) if isinstance(response, dict) else {}


def _status(error: BaseException) -> int | None:
    holders = error, getattr(error, "response", None)
    found = [getattr(holder, name, None) for holder in holders for name in ("status_code", "code")]
    found.append(_metadata(error).get("HTTPStatusCode"))
    # A gateway may answer 200, and give the real status in the body.
    found += [body.get("code") for body in error.args if isinstance(body, dict)]
    return next((s for s in found if isinstance(s, int) and 400 <= s < 600), None)


def _body(error: BaseException) -> object:
    """The message of an exception often holds only a part of this."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        return response.get("Error")
    with suppress(Exception):  # a response may have no text, or may not have been read
        text = getattr(response, "text")  # noqa: B009
        if isinstance(text, str) and text.strip():
            with suppress(ValueError, RecursionError):
                return json.loads(text)
            return text
    found = [getattr(error, "body", None), getattr(error, "details", None), *error.args]
    return next((each for each in found if isinstance(each, dict | list)), None)


def _leaves(data: object, key: str = "", depth: int = _MAX_DEPTH) -> Iterator[tuple[str, str]]:
    """Each value in a body, under the key nearest to it."""
    if isinstance(data, dict) and depth:
        for name, value in data.items():
            yield from _leaves(value, str(name), depth - 1)
    elif isinstance(data, list) and depth and any(isinstance(x, dict | list) for x in data):
        for item in data:
            yield from _leaves(item, key, depth - 1)
    elif data not in (None, "", []):
        yield key, ", ".join(map(str, data)) if isinstance(data, list) else str(data)


def _is_broken(error: BaseException) -> bool:
    names = {kind.__name__ for kind in type(error).__mro__}
    return bool(names & _BROKEN) and "ClientConnectorError" not in names


def _cannot_connect(error: BaseException) -> bool:
    name, cause = type(error).__name__, type(error.__cause__)
    if name == "ConnectTimeout" and cause.__module__.startswith("aiohttp"):
        return cause.__name__ == "ConnectionTimeoutError"  # a dropped connection is also called so
    named = name in ("ConnectError", "ConnectTimeout", "ConnectTimeoutError", "gaierror")
    return named or isinstance(error, ConnectionRefusedError)


def _retry_after(error: BaseException) -> float:
    headers = getattr(getattr(error, "response", None), "headers", None)
    headers = headers or _metadata(error).get("HTTPHeaders", {})
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers.get("retry-after", "0")
        if value[:1].isalpha():
            return parsedate_to_datetime(value).timestamp() - time.time()
        return float(value)
    except ValueError:
        return 0.0
