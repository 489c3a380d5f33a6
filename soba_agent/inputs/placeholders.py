"""Nested data, such as a request, in which every string but the keys is a Template."""

import os
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from soba_agent.errors import InputError
from soba_agent.inputs.template import Template

template = partial(Template, syntax="request")


def templates(data: object) -> Iterator[Template]:
    if isinstance(data, str):
        yield template(data)
    elif isinstance(data, Mapping | list | tuple):
        for item in data.values() if isinstance(data, Mapping) else data:
            yield from templates(item)


def variables(data: object) -> set[str]:
    return {name for each in templates(data) for name in each.names}


def check_variables(data: object, allowed: Collection[str], where: str) -> None:
    for each in templates(data):
        template(each.text, where, allowed)


def check_environment(data: object, where: str) -> None:
    for name in sorted(name for each in templates(data) for name in each.environment):
        if not os.environ.get(name, "").strip():
            raise InputError(f"{where}: the environment variable {name} is not set.")


def filled(data: Any, values: Mapping[str, Any]) -> Any:
    """A string that is nothing but one variable becomes its value, which may be a list."""
    if isinstance(data, Mapping):
        return {key: filled(item, values) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return [filled(item, values) for item in data]
    if not isinstance(data, str):
        return data
    name = (text := template(data)).lone_name
    return values[name] if name and name in values else text.render(**values)
