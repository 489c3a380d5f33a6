"""One walk through settings that finds every key, also inside an address or a command line."""

import base64
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlencode, urlsplit

from soba_agent.hashing import digest
from soba_agent.inputs import placeholders
from soba_agent.inputs.key_signs import (
    Kind,
    is_ambiguous,
    is_random,
    is_secret,
    is_words,
    kind_of,
    names_a_setting,
)

HIDDEN = "[hidden]"
MASK = re.compile(r"hidden-[0-9a-f]{6,8}|\[hidden\]")
_KEY_LIKE = re.compile(r"sk-.{8,}|(?=.*\d)(?=.*[A-Za-z])[\w-]{20,}")  # in an address
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_SCHEME = r"(?i:bearer|basic|token|apikey) +"
_URL = r"[A-Za-z][\w+]*://(?:\{\{[\w ]*\}\}|[^\s\"'])+"
_COOKIE = re.compile(r"cookies?$", re.I)
_HOLDS_PAIRS = re.compile(r"(?:^|[_-])(?:args|argv|command|cmd|env|headers|cookies?)$", re.I)
_IS_PAIRS = re.compile(r"(?:^|\s)--[A-Za-z]|^jdbc:|^[\w.-]+=\S+$|^[\w .-]+=[^\s;&]*[;& ]+[\w .-]+=")
_PART = re.compile(
    rf"(?P<url>{_URL})"
    r"|(?P<name>-{0,2}[A-Za-z_][\w.-]*)[\"']?(?P<link>=(?![=\s]|$)|: *(?=\S))[\"']?"
    r"|(?P<flag>--?[A-Za-z][\w-]*) +[\"']?(?=[^\s-])"
    r"|[\w+/.~-]+=*"
)
_VALUE = re.compile(rf"(?:{_SCHEME})?\S+?(?=[;&,][\w. -]+=|[\s\"']|;?$)")
_TAIL = re.compile(r"(?: [^\s=-][^\s=]*)+")


@dataclass(frozen=True)
class _Place:
    path: str = ""
    name: str = ""
    kind: Kind = Kind.SETTING  # at the least
    has_pairs: bool = False  # its text is a command line or a header, and no prose

    def named(self, name: str, value: object, is_option: bool = False) -> "_Place":
        kind = self.kind
        is_of_a_login = _COOKIE.search(self.name) or kind_of(self.name, "", True) is Kind.KEY
        if is_of_a_login and not names_a_setting(name):
            is_login = bool(re.search(r"sess|sid|auth|token|pass|secret|key", name, re.I))
            is_login = is_login or (isinstance(value, str) and is_random(value))
            name, is_option = ("password" if is_login else f"{name}_key"), True
        elif self.name.lower().endswith("headers"):
            kind, is_option = Kind.SETTING if names_a_setting(name) else kind, False
        has_pairs = self.has_pairs or bool(_HOLDS_PAIRS.search(name))
        return _Place(self.path, name, max(kind, kind_of(name, value, is_option)), has_pairs)


class Scan:
    """`shown` is the settings with each key as `[hidden]`, and each possible key as a digest.

    `digests` stands, by place, for what `without_named_keys(shown)` lacks and is no key.
    """

    def __init__(self, settings: object) -> None:
        self.found: dict[str, Kind] = {}
        self.digests: dict[str, str] = {}
        self.shown = self._any(settings, _Place())

    def _any(self, data: Any, at: _Place) -> Any:
        if hasattr(data, "get_secret_value"):
            self._hide(str(data.get_secret_value()), Kind.KEY)
        elif isinstance(data, Mapping):
            return {str(name): self._entry(str(name), item, at) for name, item in data.items()}
        elif isinstance(data, list | tuple):
            return [self._item(data, n, at) for n in range(len(data))]
        elif isinstance(data, str):
            shown = self._text(data, at)
            self._variables(data, shown, at)
            return shown
        elif type(data) is int and at.kind:
            return self._hide(str(data), at.kind)
        return data

    def _entry(self, name: str, value: Any, parent: _Place) -> Any:
        at = replace(parent.named(name, value, is_option=True), path=_joined(parent.path, name))
        shown = self._any(value, at)
        if _is_query(name, value):
            return self._query(value.items(), at)
        if parent.kind or not is_secret(name) or at.kind is not Kind.POSSIBLE_KEY:
            return shown
        if is_ambiguous(name) or isinstance(value, int | float):
            self.digests[at.path] = digest(name, without_named_keys(value), length=8)
        else:
            for part, each in shown.items() if isinstance(shown, dict) else [("value", shown)]:
                if each not in (HIDDEN, None):
                    self.digests[f"{at.path}[{part.lower()}]"] = digest(each, length=8)
        return shown

    def _item(self, items: Any, n: int, parent: _Place) -> Any:
        """It is named by the flag before it, or as the second half of a header."""
        at, item = replace(parent, path=_joined(parent.path, n)), items[n]
        before = items[n - 1] if n and isinstance(items[n - 1], str) else ""
        is_header = len(items) == 2 and at.name.lower().endswith("headers")
        if re.fullmatch(r"--?[\w-]+", before) and not str(item).startswith("-"):
            at = replace(at, has_pairs=True).named(_flag(before, str(item)), item)
        elif is_header and re.fullmatch(r"[\w-]+", before):
            at = at.named(before, item)
        return self._any(item, at)

    def _variables(self, text: str, shown: str, at: _Place) -> None:
        """A variable may be a key by its own name, or by the place where it is filled in."""
        rest, names = text, sorted(placeholders.template(text).environment)
        for name in names:
            if value := os.environ.get(name, "").strip():
                is_setting = names_a_setting(name) or names_a_setting(at.name)
                kind = max(kind_of(name, value), Kind(not is_setting))
                self._text(value, _Place(at.path, name, kind, has_pairs=True))
                if kind is Kind.KEY:
                    rest = rest.replace(f"${{{name}}}", f"${{ {name} }}")
        if names and (filled := placeholders.filled(rest, {})) != rest:
            path = f"{at.path}[{' '.join(names)}]"
            kind = max(at.kind, kind_of(at.name, filled))
            now = self._text(filled, _Place(path, at.name, kind, has_pairs=True))
            if now not in (shown, HIDDEN):
                self.digests[path] = digest(now, length=8)

    def _text(self, text: str, at: _Place) -> str:
        if _COOKIE.search(at.name):
            return self._cookies(text, at)
        login = re.fullmatch(rf"{_SCHEME}(\S+)", text.strip())
        if at.kind is Kind.KEY or (login and at.has_pairs and not is_words(login[1])):
            return self._hide(text, Kind.KEY)
        if url := _as_url(text) or (re.fullmatch(_URL, text) and _split(text)):
            return self._url(url, at)
        shown = self._parts(text, at) if at.has_pairs or _IS_PAIRS.search(text) else text
        is_token = at.name and re.fullmatch(r"[\w+=-][\w+/=-]{19,}", text)
        if at.kind or (is_token and _is_generated(text) and not names_a_setting(at.name)):
            self._hide(text, Kind.POSSIBLE_KEY)
            return _masked(shown)
        return shown

    def _cookies(self, text: str, at: _Place) -> str:
        pairs = (part.strip().partition("=") for part in text.split(";"))
        return "; ".join(
            name + link + self._text(value, at.named(name, value))
            if link
            else name and self._text(name, at.named("", name))
            for name, link, value in pairs
        )

    def _parts(self, text: str, at: _Place) -> str:
        """As in `--token x`, `-e KEY=x`, `Authorization: Bearer x` or `{"apiKey": "x"}`."""
        shown, done, at = "", 0, _Place(at.path, has_pairs=True)
        while part := _PART.search(text, done):
            shown, done = shown + text[done : part.start()], part.end()
            if part["url"]:
                shown += self._url(_split(part["url"]), at)
            elif name := part["name"] or part["flag"]:
                shown += self._token(name) + part[0].removeprefix(name)
                value = _value_after(part)
                inner = at.named(_flag(name, value), value)
                if value and (inner.kind or _HOLDS_PAIRS.search(name) or names_a_setting(name)):
                    is_plain = names_a_setting(name) and not inner.kind and "://" not in value
                    shown += value if is_plain else self._text(value, inner)
                    done += len(value)
                if inner.kind and not part.start() and _TAIL.fullmatch(text, done):
                    self._hide(text[part.end() :], inner.kind)  # `KEY=two words`, or a command
                    return shown + " " + self._hide(text[done + 1 :], Kind.POSSIBLE_KEY)
            else:
                shown += self._token(part[0])
        return shown + text[done:]

    def _token(self, token: str) -> str:
        if kind := kind_of("", token):
            return self._hide(token, kind)
        is_generated = _is_generated(token) and not token.startswith(("/", ".", "~"))
        return self._hide(token, Kind.POSSIBLE_KEY) if is_generated else token

    def _url(self, url: SplitResult, at: _Place) -> str:
        if credential := url.password or url.username:
            login = unquote(f"{url.username}:{url.password or ''}").encode(errors="replace")
            for each in (credential, unquote(credential), base64.b64encode(login).decode()):
                self._hide(each, Kind.KEY)
        for part in filter(_KEY_LIKE.fullmatch, url.path.split("/")):
            self._hide(part, Kind.POSSIBLE_KEY)
        query = urlencode(self._query(parse_qsl(url.query), at))
        return _without_login(url)._replace(query=query).geturl()

    def _query(self, pairs: Iterable[tuple[object, object]], at: _Place) -> dict[str, str]:
        shown = {}
        for name, value in {str(name): str(value) for name, value in pairs}.items():
            least = Kind(bool(_KEY_LIKE.fullmatch(value)) and not names_a_setting(name))
            each = self._text(value, _Place(at.path, kind=least).named(name, value))
            if not _is_left_out(name, value):
                shown[name] = each
            elif each != HIDDEN:
                self.digests[f"{at.path}[{name}]"] = digest(each, length=8)
        return shown

    def _hide(self, text: str, kind: Kind) -> str:
        """Notes it, and those parts of it that a service may repeat on their own."""
        whole = text.strip()
        parts = [part for part in re.split(r"[\s;,:&\"']+|=(?=[^=])", whole) if not is_words(part)]
        if kind is Kind.KEY:
            parts += re.findall(rf"(?:^{_SCHEME}|=(?=[^=]))([^\s;,&]+)", whole)
            with suppress(ValueError):
                if basic := re.fullmatch(r"(?i:basic) +(\S+)", whole):
                    parts.append(base64.b64decode(basic[1]).decode().partition(":")[2])
            whole = re.sub(f"^{_SCHEME}", "", whole)
        for each in (whole, *parts):
            if each and not re.search(r"\$\{|\{\{", each) and not MASK.fullmatch(each):
                self.found[each] = max(kind, self.found.get(each, kind))
        return HIDDEN if kind is Kind.KEY else _masked(text)


def without_named_keys(data: Any) -> Any:
    """Plain data without the entries that are named like keys, and without logins in addresses.

    Stored runs hold digests of what this returns, so its result must never change.
    """
    if isinstance(data, Mapping):
        return {
            str(name): _rest_of_query(value)
            if _is_query(name, value)
            else without_named_keys(value)
            for name, value in data.items()
            if not is_secret(name)
        }
    if isinstance(data, list | tuple):
        return [without_named_keys(item) for item in data]
    if isinstance(data, str) and (url := _as_url(data)):
        query = urlencode(_rest_of_query(parse_qsl(url.query)))
        return _without_login(url)._replace(query=query).geturl()
    is_plain = data is None or isinstance(data, str | int | float)
    return data if is_plain else f"<{type(data).__name__}>"


def _value_after(lead: re.Match[str]) -> str:
    rest = lead.string[lead.end() :]
    if lead[0][-1] in "\"'":
        return rest.partition(lead[0][-1])[0]
    if (lead["link"] or "").startswith(":"):
        return re.split(r"[\"'\n]", rest)[0]
    return found[0] if (found := _VALUE.match(rest)) else ""


def _flag(name: str, value: str) -> str:
    return "--password" if name in ("-u", "--user") and ":" in value else name


def _is_generated(text: str) -> bool:
    return is_random(text) or UUID.search(text) is not None


def _masked(text: str) -> str:
    return text if MASK.fullmatch(text) else f"hidden-{digest(text, length=8)}"


def _joined(path: str, step: object) -> str:
    return f"{path}.{step}".lstrip(".")


def _as_url(text: str) -> SplitResult | None:
    return _split(text.strip()) if re.fullmatch(r"\s*[A-Za-z][\w+]*://\S*\s*", text) else None


def _split(address: str) -> SplitResult:
    try:
        return urlsplit(address)
    except ValueError:  # brackets that hold no address
        return urlsplit(quote(address, safe=":/@?&=%#"))


def _without_login(url: SplitResult) -> SplitResult:
    # A long path segment may be a key or may name the deployment, so its digest stays.
    path = "/".join(
        f"hidden-{digest(part, length=6)}" if _KEY_LIKE.fullmatch(part) else part
        for part in url.path.rstrip("/").split("/")
    )
    return SplitResult(url.scheme, url.netloc.rpartition("@")[2], path, url.query, "")


def _is_query(name: object, value: object) -> bool:
    return name == "default_query" and isinstance(value, Mapping)


def _rest_of_query(query: Any) -> dict[str, str]:
    return {str(k): str(v) for k, v in dict(query).items() if not _is_left_out(str(k), str(v))}


def _is_left_out(name: str, value: str) -> bool:
    return is_secret(name) or _KEY_LIKE.fullmatch(value) is not None
