"""`{{ name }}` and `${NAME}` in the strings of a request. What is filled in is never read again."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from soba_agent.errors import InputError, suggest

_PLACEHOLDER = re.compile(r"\{\{\s*(?P<variable>[^{}]*?)\s*\}\}|\$\{(?P<environment>\w+)\}")
_SINGLE_BRACES = re.compile(r"(?<![{$])\{ *(\w+) *\}(?!\})")


def strings(data: object) -> Iterator[str]:
    """Every string in nested data, but for the keys."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, Mapping | list | tuple):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from strings(item)


def variables(data: object) -> set[str]:
    return _named(data, "variable")


def environment_variables(data: object) -> set[str]:
    return _named(data, "environment")


def _named(data: object, group: str) -> set[str]:
    found = (match[group] for text in strings(data) for match in _PLACEHOLDER.finditer(text))
    return {name for name in found if name is not None}


def check_variables(data: object, allowed: Collection[str], where: str) -> None:
    for name in sorted(variables(data) - set(allowed)):
        raise InputError(f"{where}: {{{{ {name} }}}} cannot be used here. {suggest(name, allowed)}")
    for name in (name for text in strings(data) for name in _SINGLE_BRACES.findall(text)):
        if name in allowed:
            raise InputError(
                f"{where}: {{{name}}} would not be filled in. Use double braces: {{{{ {name} }}}}."
            )


def check_environment(data: object, where: str) -> None:
    for name in sorted(environment_variables(data)):
        if not os.environ.get(name, "").strip():
            raise InputError(f"{where}: the environment variable {name} is not set.")


def filled_text(text: str, values: Mapping[str, Any], escape: Callable[[str], str] = str) -> str:
    """`escape` applies to the values, and not to the environment, which is the user's own."""

    def value(match: re.Match[str]) -> str:
        if match["environment"]:
            return os.environ.get(match["environment"], match[0]).strip()
        return escape(str(values[match["variable"]])) if match["variable"] in values else match[0]

    return _PLACEHOLDER.sub(value, text)


def filled(data: Any, values: Mapping[str, Any]) -> Any:
    """A string that is nothing but one variable becomes its value, which may be a list."""
    if isinstance(data, Mapping):
        return {key: filled(item, values) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [filled(item, values) for item in data]
    if not isinstance(data, str):
        return data
    whole = _PLACEHOLDER.fullmatch(data)
    if whole and whole["variable"] in values:
        return values[whole["variable"]]
    return filled_text(data, values)
