"""The result of an MCP tool, as notes. What cannot be read is an error, and never "no notes"."""

import base64
import json
from collections.abc import Iterator
from itertools import product
from typing import Any

from mcp import MCPError

from soba_agent.inputs import placeholders
from soba_agent.inputs.dotted_path import NotThere, at, described, only_page, texts_at
from soba_agent.memory.store import MAX_CHARACTERS
from soba_agent.records import Input


class Unreadable(Exception):
    """Its message goes on from "the result"."""


class NotesAt(Input):
    texts: str = "."  # a dotted path into the result
    note: str | None = None  # if the path leads to objects: a note, made of their keys


async def texts_of(result: Any, client: Any) -> list[str]:
    """Each block of text, embedded resource and linked resource. The server reads the links."""
    texts, size = [], 0
    _check_size(len(_serialised(result.structured_content)))
    for block in result.content:
        if block.type == "resource_link":
            try:
                parts = (await client.read_resource(str(block.uri), cache_mode="bypass")).contents
            except MCPError as error:
                raise Unreadable(f"links to {block.uri}, which cannot be read ({error})") from None
        else:
            parts = [block.resource if block.type == "resource" else block]
        for text in map(_text, parts):
            _check_size(size := size + len(text))
            texts.append(text)
    return texts


def as_text(result: Any) -> str:
    """Its plain text, or else its structured content."""
    said = " ".join(block.text for block in result.content if block.type == "text")
    return said or _serialised(result.structured_content)


def notes_of(texts: list[str], structured: Any, place: NotesAt, is_listing: bool) -> list[str]:
    """The first form of the result that the path fits gives the notes."""
    forms = list(_forms(texts, structured))
    if is_listing:
        forms = [only_page(form) for form in forms]
    if not place.texts.strip(".") and place.note is None:
        return _without_a_path(texts, structured)
    missed = []
    for form in forms:
        try:
            return [] if form in ([], None) else _at_path(form, place)
        except NotThere as error:
            missed.append(error)
    raise missed[0]


def _forms(texts: list[str], structured: Any) -> Iterator[Any]:
    if structured is not None:
        yield structured
        if isinstance(structured, dict) and structured.keys() == {"result"}:
            yield _parsed(structured["result"])  # how a server wraps what is no object
    if structured is None or texts:
        yield _parsed("".join(texts) or "[]")
        yield [_parsed(text) for text in texts]  # a list comes as one block for each item


def _without_a_path(texts: list[str], structured: Any) -> list[str]:
    value = structured
    if isinstance(value, dict) and len(value) == 1 and ("result" in value or not texts):
        (value,) = value.values()
    if isinstance(value, list) and all(isinstance(item, str) for item in value) and value:
        return value
    if not texts and value not in (None, []) and not isinstance(value, str):
        raise NotThere(f"the result is {described(structured)}. Give the path to its notes")
    found = texts or ([value] if isinstance(value, str) else [])
    return [text for text in found if text.strip() not in ("", "[]")]


def _at_path(data: Any, place: NotesAt) -> list[str]:
    """A key that holds a list gives a note for each of its items."""
    if place.note is None:
        return texts_at(data, place.texts)
    found, note = at(data, place.texts), placeholders.template(place.note)
    names, notes = sorted(note.names), []
    for item in found if isinstance(found, list) else [found]:
        values = (each if isinstance(each := at(item, name), list) else [each] for name in names)
        for some in product(*values):
            notes.append(note.render(**dict(zip(names, some, strict=True))))
    return notes


def _text(part: Any) -> str:
    if isinstance(text := getattr(part, "text", None), str):
        return text
    kind = getattr(part, "mime_type", None) or "binary"
    try:
        if hasattr(part, "blob") and (kind.startswith("text/") or "json" in kind):
            return base64.b64decode(part.blob).decode("utf-8-sig")
    except ValueError:
        kind += " that is not UTF-8"
    raise Unreadable(f"holds {kind} data, and only text can be a note")


def _parsed(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return value


def _serialised(structured: Any) -> str:
    return "" if structured is None else json.dumps(structured, ensure_ascii=False)


def _check_size(size: int) -> None:
    if size > MAX_CHARACTERS:
        raise Unreadable(f"is over the limit of {MAX_CHARACTERS:,} characters")
