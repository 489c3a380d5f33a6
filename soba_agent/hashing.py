"""Digests and seeded draws that are the same in every process and every version of Python."""

import hashlib
import json
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


def digest(*parts: object, length: int = 16) -> str:
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def number(below: int, *key: object) -> int:
    return int(digest(*key), 16) % below


def chance(*key: object) -> float:
    return number(2**53, *key) / 2**53


def choice(options: Sequence[T], *key: object) -> T:
    return options[number(len(options), *key)]


def shuffled(options: Sequence[T], *key: object) -> list[T]:
    stem = digest(*key)
    order = sorted(
        range(len(options)), key=lambda i: hashlib.sha256(f"{stem}{i}".encode()).digest()
    )
    return [options[i] for i in order]


def dealt(options: Sequence[T], n: int, *key: object) -> T:
    """The nth card from a deck of the options that is reshuffled whenever it runs out."""
    deck, card = divmod(n, len(options))
    return shuffled(options, deck, *key)[card]
