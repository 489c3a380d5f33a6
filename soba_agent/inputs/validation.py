"""Pydantic's findings, as one message that a person can act on."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar, get_args, get_origin
from urllib.parse import urlsplit

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from soba_agent.errors import InputError, suggest
from soba_agent.inputs.text import read_text
from soba_agent.inputs.yaml_file import Place, parse_yaml

M = TypeVar("M", bound=BaseModel)

_SECRET_PLACE = re.compile(r"options|key|url|secret|password|token\b|header|auth|args|env", re.I)
_HARMLESS = re.compile(r"[\w .,%+-]{0,24}")  # too short and too plain to be a key or a URL
_EXPECTED = {
    "model_type": "should be a mapping of keys to values",
    "dict_type": "should be a mapping of keys to values",
    "list_type": "should be a list",
    "tuple_type": "should be a list",
    "string_type": "should be text",
    "path_type": "should be a path",
    "int_parsing": "should be a whole number",
    "int_from_float": "should be a whole number",
    "float_parsing": "should be a number",
    "bool_parsing": "should be true or false",
}


def validated(model: type[M], data: object, where: str) -> M:
    """`data` as a `model`, or an InputError about its first fault. `where` names its origin."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        errors = failure.errors(include_url=False)
    # Raised out here so that pydantic's error, which quotes the input, is not even its context.
    # A misspelt key comes first, since it explains a missing one.
    error = min(errors, key=lambda e: (e["type"] != "extra_forbidden", -len(_place(e, data))))
    place = _place(error, data)
    raise refusal(where, place, _cause(error, model, place))


def refusal(where: str, place: Place, cause: str) -> InputError:
    """With the line, if `where` is a YAML file."""
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    path = path.removeprefix(".") if path.isprintable() else repr(path.removeprefix("."))
    return InputError(": ".join(filter(None, (where, path, cause + _line(where, place)))))


def is_address(text: str) -> bool:
    """Whether it is that of an HTTP server."""
    with suppress(ValueError):
        url = urlsplit(text)
        return bool(url.scheme in ("http", "https") and url.hostname and url.port != 0)
    return False


def _place(error: ErrorDetails, data: object) -> Place:
    """The error's location without the labels that pydantic adds for the members of a union."""
    place: list[str | int] = []
    for step in error["loc"]:
        if isinstance(data, list | tuple):
            data = dict(enumerate(data))
        if isinstance(data, Mapping) and step in data:
            data = data[step]
            place.append(step)
    if error["type"] == "missing":
        place.append(error["loc"][-1])
    return tuple(place)


def _cause(error: ErrorDetails, model: type[BaseModel], place: Place) -> str:
    kind, value = error["type"], error["input"]
    if kind == "missing":
        return "missing, and required."
    if kind == "extra_forbidden":
        keys = list(dict.fromkeys(_keys_at(model, place[:-1])))
        return f"unknown key. {suggest(str(place[-1]), keys)}" if keys else "unknown key."
    secret = any(_SECRET_PLACE.search(str(step)) for step in place)
    message = _EXPECTED.get(kind) or error["msg"].removeprefix("Input ")
    if kind in ("value_error", "assertion_error"):
        message = message.partition(", ")[2]
        if secret and isinstance(value, str) and value:
            message = message.replace(value, "***")
        return message if message.endswith((".", "?")) else f"{message}."
    if value is None:
        return f"{message}, but is empty."
    if secret or not isinstance(value, str | int | float) or not _HARMLESS.fullmatch(str(value)):
        return f"{message}."
    if kind == "literal_error" and (choices := re.findall(r"'([^']*)'", message)):
        return f"unknown value {value!r}. {suggest(str(value), choices)}"
    return f"{message}, not {value!r}." + (" Put it in quotes." if kind == "string_type" else "")


def _keys_at(annotation: object, place: Place) -> Iterator[str]:
    """The keys that the models at a place accept."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
        if not place:
            yield from fields
        elif field := fields.get(str(place[0])):
            yield from _keys_at(field.annotation, place[1:])
        return
    container = isinstance(origin, type) and issubclass(origin, Iterable)
    if place or not container:
        for argument in arguments:
            yield from _keys_at(argument, place[1:] if container else place)


def _line(where: str, place: Place) -> str:
    if where.lower().endswith((".yaml", ".yml")):
        with suppress(InputError):
            lines = parse_yaml(read_text(Path(where)), where)[1]
            # What is missing, or comes from an alias, has the line of what holds it.
            for end in range(len(place), 0, -1):
                if place[:end] in lines:
                    return f" (line {lines[place[:end]]})"
    return ""
