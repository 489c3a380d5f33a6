"""Keeps keys out of files and messages, wherever the user put them."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from soba_agent.hashing import digest

_SECRET_NAME = re.compile(
    r"(?:(?:^|[_-])(?:key|token|secret|password|auth|authorization|credentials?|sig|key_id)"
    r"|apikey|headers)$",
    re.IGNORECASE,
)
_KEY_LIKE = re.compile(r"sk-.{8,}|(?=.*\d)(?=.*[A-Za-z])[\w-]{20,}")
_SHORTEST = 6  # anything shorter is a placeholder, and hiding it would garble messages


def public(data: Any) -> Any:
    """Settings as they may be stored: without secret entries, and with URLs cleaned."""
    if isinstance(data, Mapping):
        return {str(k): public(v) for k, v in data.items() if not _SECRET_NAME.search(str(k))}
    if isinstance(data, list | tuple):
        return [public(item) for item in data]
    if isinstance(data, str):
        return _public_url(data) if _is_url(data) else data
    return data if data is None or isinstance(data, int | float) else f"<{type(data).__name__}>"


def _is_url(text: str) -> bool:
    return re.fullmatch(r"[a-z][a-z0-9+]*://[^\s\[\]]*(\[[\da-f:]+\])?[^\s\[\]]*", text) is not None


def _public_url(text: str) -> str:
    url = urlsplit(text)
    # A long path segment may be a key or may name the deployment, so its digest stays.
    path = "/".join(
        f"hidden-{digest(part, length=6)}" if _KEY_LIKE.fullmatch(part) else part
        for part in url.path.rstrip("/").split("/")
    )
    query = urlencode([(k, v) for k, v in parse_qsl(url.query) if not _in_query(k, v)])
    return url._replace(netloc=url.netloc.rpartition("@")[2], path=path, query=query).geturl()


def _in_query(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _KEY_LIKE.fullmatch(value))


def _secrets(data: Any, secret: bool = False) -> Iterator[str]:
    if hasattr(data, "get_secret_value"):
        yield data.get_secret_value()
    elif isinstance(data, Mapping):
        for name, value in data.items():
            yield from _secrets(value, secret or bool(_SECRET_NAME.search(str(name))))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _secrets(item, secret)
    elif isinstance(data, str) and secret:
        yield from (data, data.removeprefix("Bearer "))
    elif isinstance(data, str) and _is_url(data):
        url = urlsplit(data)
        if credential := url.password or url.username:
            yield from (credential, unquote(credential))
        yield from (part for part in url.path.split("/") if _KEY_LIKE.fullmatch(part))
        yield from (value for name, value in parse_qsl(url.query) if _in_query(name, value))


class Redactor:
    """Hides the keys of the environment and of some settings in any text, such as an error."""

    def __init__(self, *settings: object) -> None:
        found = {key for key in _secrets([os.environ, *settings]) if len(key) >= _SHORTEST}
        self._keys = sorted(found, key=len, reverse=True)

    def __call__(self, text: str, shortest: int = _SHORTEST) -> str:
        for key in self._keys:
            if len(key) >= shortest:
                text = text.replace(key, "[hidden]")
        return text.encode(errors="replace").decode()  # a lone surrogate could not be stored

    def content(self, text: str) -> str:
        """For what a model said: a placeholder key such as "ollama" is an ordinary word there."""
        return self(text, shortest=16)
