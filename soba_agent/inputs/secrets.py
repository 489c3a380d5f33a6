"""Keeps keys out of files and messages, wherever the user put them."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from soba_agent.hashing import digest

_SECRET_NAME = re.compile(
    r"(?:(?:^|[_-])(?:key|token|secret|password|auth|authorization|credentials?|sig|key_id)"
    r"|(?-i:Key|Token|Secret|Password)|apikey|headers)$",
    re.IGNORECASE,
)
_KEY_LIKE = re.compile(r"sk-.{8,}|(?=.*\d)(?=.*[A-Za-z])[\w-]{20,}")
# Of those names, the ones that are as likely to be a setting: `sort_key`, `eos_token`.
_AMBIGUOUS_NAME = re.compile(r"(?:key|token|key_id)$", re.IGNORECASE)
_CREDENTIAL_NAME = re.compile(
    r"(?:^token|(?:api|access|secret|private|auth|bearer|session|refresh|license|subscription|hf)"
    r"[_-]?(?:key|token|key_id))$",
    re.IGNORECASE,
)
_RANDOM = re.compile(r"^sk-|(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z\d]{16}")
_SHORTEST = 6  # anything shorter is a placeholder, and hiding it would garble messages


def is_secret(name: object) -> bool:
    """Whether a setting of this name holds a key."""
    return _SECRET_NAME.search(str(name)) is not None


def public(data: Any) -> Any:
    """Settings as they may be stored: without secret entries, and with URLs cleaned."""
    if isinstance(data, Mapping):
        return {
            str(name): _public_query(value) if _is_query(name, value) else public(value)
            for name, value in data.items()
            if not is_secret(name)
        }
    if isinstance(data, list | tuple):
        return [public(item) for item in data]
    if isinstance(data, str):
        return _public_url(url) if (url := _as_url(data)) else data
    return data if data is None or isinstance(data, int | float) else f"<{type(data).__name__}>"


def withheld(data: Any, path: str = "") -> dict[str, str]:
    """Short digests, by place, of the entries that `public` leaves out but that may be settings.

    A run's identity holds these, so that changing one is noticed although it is never stored.
    """
    if isinstance(data, list | tuple):
        data = dict(enumerate(data))
    found: dict[str, str] = {}
    for name, value in data.items() if isinstance(data, Mapping) else ():
        place = f"{path}.{name}".lstrip(".")
        if not is_secret(name):
            found |= withheld(value, place)
        elif not _is_credential(str(name), value):
            found[place] = digest(name, public(value), length=8)
    return found


def _is_credential(name: str, value: object) -> bool:
    if isinstance(value, int | float):  # as in `include_headers: false`
        return "password" in name.lower()
    if value is None or _CREDENTIAL_NAME.search(name) or not _AMBIGUOUS_NAME.search(name):
        return True
    return hasattr(value, "get_secret_value") or _RANDOM.search(str(value)) is not None


def _as_url(text: str) -> SplitResult | None:
    if not re.fullmatch(r"\s*[A-Za-z][\w+]*://\S*\s*", text):
        return None
    try:
        return urlsplit(text.strip())
    except ValueError:  # brackets that hold no address
        return urlsplit(quote(text.strip(), safe=":/@?&=%#"))


def _public_url(url: SplitResult) -> str:
    # A long path segment may be a key or may name the deployment, so its digest stays.
    path = "/".join(
        f"hidden-{digest(part, length=6)}" if _KEY_LIKE.fullmatch(part) else part
        for part in url.path.rstrip("/").split("/")
    )
    host, query = url.netloc.rpartition("@")[2], urlencode(_public_query(parse_qsl(url.query)))
    return SplitResult(url.scheme, host, path, query, "").geturl()


def _is_query(name: object, value: object) -> bool:
    return name == "default_query" and isinstance(value, Mapping)


def _public_query(query: Any) -> dict[str, str]:
    return {str(k): str(v) for k, v in dict(query).items() if not _in_query(str(k), str(v))}


def _in_query(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _KEY_LIKE.fullmatch(value))


def _secrets(data: Any, secret: bool = False) -> Iterator[str]:
    if hasattr(data, "get_secret_value"):
        yield from _secrets(data.get_secret_value(), secret=True)
    elif isinstance(data, Mapping):
        for name, value in data.items():
            yield from _secrets(value, secret or is_secret(name))
            if _is_query(name, value):
                yield from (str(v) for k, v in value.items() if _in_query(str(k), str(v)))
    elif isinstance(data, list | tuple):
        for item in data:
            yield from _secrets(item, secret)
    elif isinstance(data, str) and secret:
        yield data.strip().removeprefix("Bearer ")
    elif isinstance(data, str) and (url := _as_url(data)):
        if credential := url.password or url.username:
            login = unquote(f"{url.username}:{url.password or ''}").encode(errors="replace")
            yield from (credential, unquote(credential), base64.b64encode(login).decode())
        yield from (part for part in url.path.split("/") if _KEY_LIKE.fullmatch(part))
        yield from (value for name, value in parse_qsl(url.query) if _in_query(name, value))


class Redactor:
    """Hides the keys of the environment and of some settings in any text, such as an error."""

    def __init__(self, *settings: object) -> None:
        found = {key for key in _secrets([os.environ, *settings]) if len(key) >= _SHORTEST}
        found |= {quote(key, safe="", errors="replace") for key in found}  # as a URL carries it
        self._keys = sorted(found, key=len, reverse=True)

    def __call__(self, text: str, shortest: int = _SHORTEST) -> str:
        for key in self._keys:
            if len(key) >= shortest:
                text = text.replace(key, "[hidden]")
        return text.encode(errors="replace").decode()  # a lone surrogate could not be stored

    def content(self, text: str) -> str:
        """For what a model said: a placeholder key such as "ollama" is an ordinary word there."""
        return self(text, shortest=16)
