"""YAML without its surprises.

Data is built straight from PyYAML's events. So the limits apply while a file is being read, no tag
can construct an object, and `no` or `007` never turn into something else. PyYAML's own loader,
given the same checks, takes seven times as long on a large file.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from soba_agent.errors import InputError
from soba_agent.inputs.text import MAX_BYTES, read_text

MAX_DEPTH = 32
MAX_ITEMS = 1_000_000

Place = tuple[str | int, ...]
"""The keys and indices that lead to a value."""

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS = {
    spelling: value
    for word, value in {"": None, "~": None, "null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99})")
_FLOAT = re.compile(r"[-+]?(?:(?:0|[1-9][0-9]{0,99})(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map"))}


def read_yaml(path: Path, *, as_text: bool = False) -> object:
    """The data in a YAML file. Keys are always text; with `as_text`, so is every other scalar."""
    return parse_yaml(read_text(path), str(path), as_text=as_text)[0]


def parse_yaml(text: str, where: str, *, as_text: bool = False) -> tuple[object, dict[Place, int]]:
    """The data, and the line on which each key and each item of a list stands."""
    builder = _Builder(yaml.parse(text, Loader=_LOADER), as_text)
    try:
        return builder.document(), builder.lines
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{where}{_explain(error, text)}") from None
    except yaml.YAMLError:
        raise InputError(f"{where}: holds a control character, which YAML forbids.") from None


def _explain(error: yaml.MarkedYAMLError, text: str) -> str:
    """Place and cause, without PyYAML's excerpt of the line: it may hold a key."""
    mark, start, cause = error.problem_mark, error.context_mark, error.problem or "not valid YAML"
    if mark is None:
        return f": {cause}."
    if error.context and start and start.line != mark.line:
        cause += f" ({error.context} that starts on line {start.line + 1})"
    if "\t" in "".join(text.split("\n")[mark.line : mark.line + 1])[: mark.column + 1]:
        cause += ". Indent with spaces, not tabs"
    elif "mapping values" in cause:
        cause += ". Check the indentation, and put text that holds ': ' in quotes"
    elif "escape" in cause or "hex" in cause:
        cause += ". Put text that holds backslashes in single quotes"
    return f", line {mark.line + 1}, column {mark.column + 1}: {cause}."


def _refusal(event: Any, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=event.start_mark)


def plain_scalar(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


class _Builder:
    def __init__(self, events: Iterator[Any], as_text: bool) -> None:
        self.events = events
        self.as_text = as_text
        self.lines: dict[Place, int] = {}
        self.anchors: dict[str, object] = {}
        self.items = self.characters = 0

    def document(self) -> object:
        data = None
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                if isinstance(event, yaml.ScalarEvent) and not event.value:
                    continue  # what a stray `---` leaves
                if data is not None:
                    raise _refusal(event, "a second document. Remove the '---' above it")
                data = self.value(event, ())
        return data

    def value(self, event: Any, place: Place) -> object:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _refusal(event, "unknown alias. Put text that starts with '*' in quotes")
            return self.copy(self.anchors[event.anchor], event, len(place))
        if event.tag not in _TAGS:
            raise _refusal(event, "tags are not supported. Put text that starts with '!' in quotes")
        self.count(event, len(place), getattr(event, "value", ""))
        value: object
        if isinstance(event, yaml.MappingStartEvent):
            value = self.mapping(place)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self.sequence(place)
        else:
            value = (
                event.value
                if self.as_text or event.style or event.tag
                else plain_scalar(event.value)
            )
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def sequence(self, place: Place) -> list[object]:
        items: list[object] = []
        while not isinstance(event := next(self.events), yaml.SequenceEndEvent):
            inner = (*place, len(items))
            self.lines[inner] = event.start_mark.line + 1
            items.append(self.value(event, inner))
        return items

    def mapping(self, place: Place) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        while not isinstance(event := next(self.events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise _refusal(event, "a key must be text. Put text that starts with {{ in quotes")
            key: Any = event
            inner = (*place, key.value)
            if inner in self.lines:
                raise _refusal(key, f"duplicate key {key.value!r} (see line {self.lines[inner]})")
            self.lines[inner] = key.start_mark.line + 1
            value = self.value(next(self.events), inner)
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for defaults in value if isinstance(value, list) else [value]:
                if not isinstance(defaults, dict):
                    raise _refusal(key, "'<<' can only merge mappings")
                for name, default in defaults.items():
                    merged.setdefault(name, default)
        return merged | own

    def copy(self, value: object, alias: Any, depth: int) -> object:
        """Expand an alias, so that it counts against the limits at its true size."""
        self.count(alias, depth, value if isinstance(value, str) else "")
        if isinstance(value, dict):
            self.characters += sum(map(len, value))
            return {key: self.copy(item, alias, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self.copy(item, alias, depth + 1) for item in value]
        return value

    def count(self, event: Any, depth: int, text: str) -> None:
        self.items += 1
        self.characters += len(text)
        if depth > MAX_DEPTH:
            raise _refusal(event, f"nested deeper than the limit of {MAX_DEPTH} levels")
        if self.items > MAX_ITEMS or self.characters > MAX_BYTES:
            limit = f"{MAX_ITEMS:,} values or {MAX_BYTES:,} characters"
            raise _refusal(event, f"over the limit of {limit}, with aliases expanded")
