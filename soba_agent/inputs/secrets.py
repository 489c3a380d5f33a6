"""Keeps keys out of files and messages, and everything but keys in a run's identity."""

import base64
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

from soba_agent.inputs.key_scan import HIDDEN, Scan, without_named_keys
from soba_agent.inputs.key_signs import Kind, is_random, is_secret, is_words
from soba_agent.inputs.text import storable

__all__ = ["Redactor", "is_secret", "public", "slow_digest", "withheld"]

# What is given to a server that wants no key.
_PLACEHOLDER = re.compile(
    r"none|null|empty|true|false|test|dummy|local|ollama|anything|whatever|placeholder|password",
    re.I,
)
_LABEL = r"(?i:key|token|secret|pass\w*|pwd|auth\w*|sid)\\?[\"']? ?[:=] ?\\?[\"']?|Bearer |Token "
_ENTITIES = {"&": "amp", '"': "quot", "'": "apos", "<": "lt", ">": "gt"}
_SHORT = 8  # characters. A shorter key may be a word, or a part of one.


def public(data: Any) -> Any:
    """Settings as they may be stored: without keys, and without what may be one."""
    return _with_slow_digests(without_named_keys(Scan(data).shown))


def withheld(data: Any) -> dict[str, str]:
    """Digests, by place, of all that shapes a request, is no key, and is not in `public(data)`.

    A run's identity holds both. So a changed key resumes a run, and no other change does.
    """
    return {place: slow_digest(each) for place, each in Scan(data).digests.items()}


@lru_cache(maxsize=1024)
def slow_digest(text: str) -> str:
    """For what may be a weak password. Each guess is slow, and one in 17 million fits by chance."""
    return hashlib.scrypt(text.encode(), salt=b"soba-agent", n=2**14, r=8, p=1, dklen=3).hex()


def _with_slow_digests(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _with_slow_digests(value) for name, value in data.items()}
    if isinstance(data, list):
        return [_with_slow_digests(item) for item in data]
    if isinstance(data, str):
        return re.sub(r"(?<=hidden-)[0-9a-f]{8}", lambda found: slow_digest(found[0]), data)
    return data


class Redactor:
    """Hides the keys of the environment and of some settings, in whatever spelling they return.

    `script` gives the texts that a run itself says. What stands in those is no secret.
    """

    def __init__(self, *settings: object, script: Callable[[], Iterable[str]] = tuple) -> None:
        environment = {name: value for name, value in os.environ.items() if name != "PWD"}
        self._script = script
        self._keys = self._longest_first(Scan([environment, *settings]).found.items())

    def including(self, *settings: object) -> Self:
        """With what is certainly a key in these, such as the token of one trial's login."""
        found = Scan(settings).found.items()
        more = copy(self)
        more._keys = self._longest_first(each for each in found if each[1] is Kind.KEY) + self._keys
        return more

    def __call__(self, text: str) -> str:
        """For a message, such as an error."""
        for key in self._keys:
            is_long = len(key.text) >= (4 if key.kind is Kind.KEY else 6)
            text = key.hidden_in(text, anywhere=is_long)
        return storable(text)

    def content(self, text: str) -> str:
        """For a reply or a note, which is scored. An ordinary word stays, unless called a key."""
        for key in self._keys:
            hidden = key.hidden_in(text, anywhere=not key.is_ordinary)
            text = text if hidden == text or key.is_in_script else hidden
        return storable(text)

    def _longest_first(self, found: Iterable[tuple[str, Kind]]) -> list["_Key"]:
        keys = (_Key(*each, self._script) for each in found if not _PLACEHOLDER.fullmatch(each[0]))
        return sorted(keys, key=lambda key: -len(key.text))


@dataclass
class _Key:
    text: str
    kind: Kind
    script: Callable[[], Iterable[str]]

    @cached_property
    def is_ordinary(self) -> bool:
        is_word = is_words(self.text) or not any(map(str.isalnum, self.text))
        return len(self.text) < 4 or (is_word and (self.kind < Kind.KEY or len(self.text) < _SHORT))

    @cached_property
    def is_in_script(self) -> bool:
        if len(self.text) >= 2 * _SHORT and is_random(self.text):  # not worth the search
            return False
        return any(map(re.compile(self._spellings, re.I).search, self.script()))

    def hidden_in(self, text: str, anywhere: bool) -> str:
        if not any(sign in text for sign in self._signs):  # far quicker than the patterns
            return text
        if anywhere:
            return self._anywhere.sub(HIDDEN, text)
        return self._labelled.sub(rf"\1{HIDDEN}", text) if self.kind is Kind.KEY else text

    @cached_property
    def _signs(self) -> list[str]:
        return [max(re.split("[^A-Za-z0-9]", self.text), key=len), *_in_base64(self.text)]

    @cached_property
    def _anywhere(self) -> re.Pattern[str]:
        return re.compile("|".join([self._spellings, *map(re.escape, _in_base64(self.text))]))

    @cached_property
    def _labelled(self) -> re.Pattern[str]:
        return re.compile(f"({_LABEL}){self._spellings}")

    @cached_property
    def _spellings(self) -> str:
        spelt = "".join(map(_escaped, self.text))
        if len(self.text) >= _SHORT and not self.text.isalpha():
            return spelt
        return rf"(?:(?<![^\W_])|(?<=%[0-9A-Fa-f]{{2}})|(?<=\\[nrt])){spelt}(?![^\W_])"


def _escaped(character: str) -> str:
    """A pattern for it as it is, and as JSON, Python, an address or HTML would write it."""
    if character.isascii() and character.isalnum():
        return character
    code, data = ord(character), character.encode(errors="replace")
    plain = {" ": "[ +]", "\n": r"\n|\\+n"}.get(character, rf"\\{{0,3}}{re.escape(character)}")
    encoded = (
        "".join(f"%(?:25)?{byte:02x}" for byte in data),
        rf"\\+u{code:04x}|&#0*{code};|&#x0*{code:x};",
        *([f"&{_ENTITIES[character]};"] if character in _ENTITIES else []),
    )
    return f"(?:(?i:{'|'.join(encoded)})|{plain})"


def _in_base64(key: str) -> Iterable[str]:
    """Within a Basic login, whatever the length of the user's name before it."""
    with suppress(UnicodeError):
        data = key.encode()
        for shift in range(3) if len(data) >= _SHORT else ():
            encoded = base64.b64encode(bytes(shift) + data).decode()
            yield encoded[(4 * shift + 2) // 3 : 4 * (shift + len(data)) // 3]
