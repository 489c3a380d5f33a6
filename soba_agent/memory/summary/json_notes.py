"""The notes in a summary that was written as JSON."""

import json
from contextlib import suppress

from soba_agent.inputs.text import storable
from soba_agent.scoring.loose_json import objects

_TEXT_KEYS = ("text", "content", "memory", "fact", "note")


def json_notes(reply: str, key: str) -> list[str] | None:
    """The items under the key of the first object that has it. None: no valid object does.

    Words or a code fence may stand around the object.
    """
    for found in objects(reply):
        with suppress(ValueError, RecursionError):
            data = json.loads(reply[found.start : found.end], parse_float=str, strict=False)
            if key in data:
                items = data[key] if isinstance(data[key], list) else [data[key]]
                return [note for item in items if (note := _as_note(item).strip())]
    return None


def _as_note(item: object) -> str:
    if isinstance(item, dict):
        item = next((item[key] for key in _TEXT_KEYS if isinstance(item.get(key), str)), item)
    if item in (None, {}, []):
        return ""
    return storable(item if isinstance(item, str) else json.dumps(item, ensure_ascii=False))
