"""A note as sentences."""

import re

_END = re.compile(r'(?<=[.!?])\s+|(?<=[.!?]["”])\s+|\s*\n\s*')


def sentences(note: str) -> list[str]:
    """A line break ends one too, as in a list."""
    return [part for part in _END.split(note.strip()) if part]
