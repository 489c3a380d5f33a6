"""A place in a JSON response, such as `choices.0.message.content` or `results.*.memory`."""

import re
from typing import Any

MAX_KEYS_SHOWN = 12
_MORE = re.compile(r"next(_?(cursor|page|(page_?)?token))?|has_?(more|next)", re.I)


class NotThere(LookupError):
    """Its message says where the path and the data part."""


def at(data: Any, path: str) -> Any:
    """`.` is the whole. A number counts from the start of a list, or if negative from its end.

    `*` gives a list of what the rest of the path finds in each item that has it.
    """
    return _at(data, re.findall(r"[^.\[\]]+", path), "the response")


def _at(data: Any, steps: list[str], place: str) -> Any:
    if not steps:
        return data
    step, *rest = steps
    if step == "*" and isinstance(data, list):
        return _in_each(data, rest, place)
    is_index = isinstance(data, list) and re.fullmatch(r"-?[0-9]{1,9}", step)
    if is_index and -len(data) <= int(step) < len(data):
        return _at(data[int(step)], rest, f"item {step}")
    if isinstance(data, dict) and step in data:
        return _at(data[step], rest, repr(step))
    raise NotThere(f"{place} has no {step!r}. It is {described(data)}")


def _in_each(items: list[Any], steps: list[str], place: str) -> list[Any]:
    found, missed = [], []
    for item in items:
        try:
            value = _at(item, steps, f"an item of {place}")
        except NotThere as error:
            missed.append(error)
        else:
            found += value if isinstance(value, list) else [value]
    if missed and len(missed) == len(items):
        raise missed[0]
    return found


def texts_at(data: Any, path: str) -> list[str]:
    """One text or a list of them. Null is none."""
    found = at(data, path)
    items = [item for item in (found if isinstance(found, list) else [found]) if item is not None]
    for item in items:
        if not isinstance(item, str):
            raise NotThere(f"it leads to {described(item)}, and not to text")
    return items


def only_page(data: Any) -> Any:
    """A listing, unless it says that it goes on. A note on a later page would seem to be lost."""
    for key, value in data.items() if isinstance(data, dict) else ():
        if value and _MORE.fullmatch(key):
            raise NotThere(f"its {key!r} says that there are more pages. Ask for all in one")
    return data


def described(data: object) -> str:
    """Its shape, without its values."""
    if isinstance(data, dict):
        keys = ", ".join(repr(key[:40]) for key in list(data)[:MAX_KEYS_SHOWN])
        return f"an object with the keys {keys}" if data else "an empty object"
    if isinstance(data, list):
        return f"a list of {len(data)}"
    return "text" if isinstance(data, str) else "null" if data is None else "a number or a boolean"
