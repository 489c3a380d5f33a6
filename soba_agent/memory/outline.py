"""Splits a Markdown file into notes, each of which makes sense without the lines above it."""

import re
from itertools import zip_longest

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_RULE = re.compile(r"[-=*_|: ]{3,}")  # across the page, or under a heading or a table's head
_HEADING = re.compile(r"(#{1,6})\s+")
_BULLET = re.compile(r"[-*+•]\s+|(?=\d+[.)]\s)")  # a number stays, since it may be a day
_LABEL = re.compile(r"(\*\*|__)[^*]+\1:?|.+:")
_BELOW_HEADINGS = 7


def notes_in(text: str, title: str = "") -> list[str]:
    """One for each line that has nothing under it, after the lines that it stands under.

    Those are headings, labels, the sentence before a list, outer bullets and a table's head.
    Comments are left out, and so is the line `title`.
    """
    lines = _COMMENT.sub("", text).expandtabs(4).splitlines()
    items = [
        _item(line, below.strip())
        for line, below in zip_longest(lines, lines[1:], fillvalue="")
        if line.strip() not in ("", title) and not _RULE.fullmatch(line.strip())
    ]
    notes: list[str] = []
    above: list[tuple[int, str]] = []
    for place, (depth, words) in enumerate(items, 1):
        above = [*(each for each in above if each[0] < depth), (depth, words)]
        if place == len(items) or items[place][0] <= depth:
            notes.append(": ".join([*(said.rstrip(":") for _, said in above[:-1]), words]))
    return notes


def _item(line: str, below: str) -> tuple[int, str]:
    """A line's depth in the outline, and its words."""
    words = line.strip()
    depth = _BELOW_HEADINGS + 4 * (len(line) - len(line.lstrip()))
    is_underlined = _RULE.fullmatch(below)
    if heading := _HEADING.match(words):
        return len(heading[1]), words[heading.end() :]
    if bullet := _BULLET.match(words):
        return depth + 2, words[bullet.end() :]
    if "|" in words and (words.startswith("|") or is_underlined):
        return depth + (2 if is_underlined else 3), words
    if is_underlined and set(below) in ({"="}, {"-"}):
        return 1 if "=" in below else 2, words
    return depth + (0 if _LABEL.fullmatch(words) else 1), words
