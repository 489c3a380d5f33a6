"""The JSON objects in a reply, as models write them.

Strict parsers give up on single quotes, bare words or a missing comma. Repairing ones complete
what was cut off, and turn 1.10 into 1.1. This reader does neither, and takes one pass.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MAX_DEPTH = 32

_START = re.compile(r"""\{\s*+(?:["'“‘]|[^\W\d]\w*+\s*+:|//)""")
_TOKEN = re.compile(
    r"""
    (?: " (?P<double> (?:[^"\\]|\\.)*+ ) "?
      | (?<!\w) ['‘] (?P<single> (?:[^'’\\]|\\.|['’](?=\w))*+ ) ['’]?
      | “ (?P<curly> [^”"]*+ ) [”"]?
      | (?P<word> \w++ )
    ) (?P<colon> \s*+: )?
    | (?P<comment> (?<![^\s,{])//[^\n]*+ )
    | \s++ | .
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = re.compile(r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))++|\\(.)')


@dataclass
class JsonField:
    """A key and all that follows it up to the next key. The items of a list share one field."""

    key: str
    parts: list["str | list[JsonField]"] = field(default_factory=list)  # text and nested objects


@dataclass(frozen=True)
class JsonObject:
    fields: list[JsonField] | None  # None: never closed, or nested past all reason
    start: int
    end: int


def objects(text: str) -> Iterator[JsonObject]:
    """The outermost objects in a text, in order."""
    position = 0
    while start := _START.search(text, position):
        fields, position = _read_object(text, start.start() + 1)
        yield JsonObject(fields, start.start(), position)


def _read_object(text: str, position: int) -> tuple[list[JsonField] | None, int]:
    stack = [[JsonField("")]]
    key_may_follow = True
    for token in _TOKEN.finditer(text, position):
        raw, fields = token[0], stack[-1]
        quoted = token["double"] or token["single"] or token["curly"]
        if raw == "{":
            stack.append([JsonField("")])
            fields[-1].parts.append(stack[-1])
            if len(stack) > MAX_DEPTH:
                break
        elif raw == "}":
            stack.pop()
            if not stack:
                return fields, token.end()
        elif token["colon"] and (quoted or (key_may_follow and token["word"])):
            fields.append(JsonField(quoted or token["word"]))
        elif quoted:
            fields[-1].parts.append(_ESCAPES.sub(_unescape, quoted))
        elif not token["comment"] and raw not in ("[", "]", '""', "''", "null", "None"):
            fields[-1].parts.append(raw)
        key_may_follow = raw in ("{", ",") or (raw.isspace() and (key_may_follow or "\n" in raw))
    return None, len(text)


def _unescape(match: re.Match[str]) -> str:
    return match[1] or str(json.loads(f'"{match[0]}"'))
