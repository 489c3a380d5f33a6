"""Digests and seeded draws that are the same in every process and every version of Python."""

import hashlib
import json
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")
_as_json = json.JSONEncoder(sort_keys=True, default=str).encode


def digest(*parts: object, length: int = 16) -> str:
    return hashlib.sha256(_as_json(parts).encode()).hexdigest()[:length]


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


def balanced_choice(options: Sequence[T], n: int, *key: object) -> T:
    """The nth of a sequence that goes through all the options again and again, shuffled anew."""
    cycle, place = divmod(n, len(options))
    return shuffled(options, cycle, *key)[place]
