"""Finding a fact's whole value in a text, however it is spelled, and never another value.

A value is a date or time, a quantity or a name. Matching works on folded text, with patterns that
all values share: compiling one for each of thousands of values would cost more than all the
searches.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from soba_agent.records import Language
from soba_agent.scoring.folding import TextSpan, fold
from soba_agent.scoring.moments import Moment, Written, moments
from soba_agent.scoring.numerals import FILL, with_digits
from soba_agent.scoring.quantities import (
    NAME_END,
    NUMBER_END,
    NUMBER_START,
    Quantity,
    parse_quantity,
)

_QUOTED = re.compile(r"""(["']) ?([^"]+?) ?\1""")
_NAME_START = re.compile(r"(?<!\w)")
_DIGIT = re.compile(r"\d")
_VERSION = re.compile(r"^(?:v|version )(?=\d+\.\d)")
_RANGE = re.compile(r"\.? ?(?:-|to|until|through|and|a|a las|hasta|y)? ?")
_PHONE = re.compile(r"(?<![\w.-])\+?\(?\d(?:[-. ()]{0,2}\d){6,14}(?![-.]?\w)")
_EVERYDAY = re.compile(
    r"[a-z]|yes|no|not|none|on|off|in|it|is|us|or|and|all|may|one|so|true|false|unknown"
    r"|si|se|es|el|la|un|en|de|nada"
)
CLAUSE_END = re.compile(r"""["']? ?(?:[.,;:!?()\n]|- |$)""")


class Value(NamedTuple):
    """A value as it is searched for. One with neither moments nor a quantity is a name."""

    text: str
    moments: tuple[tuple[Moment, ...], ...] = ()  # the readings of each: a range has two
    quantity: Quantity | None = None


def mentions(text: str, value: str, language: Language = "en") -> bool:
    """Whether the whole value occurs in the text: not as part of a longer word or number."""
    return any(spans(fold(text), parse(value, language), language))


def states(text: str, value: str, language: Language = "en") -> bool:
    """As `mentions`, but not misled by an everyday word: "no record" does not state `no`."""
    return bool(statements(fold(text), parse(value, language), language))


def overlap(a: str, b: str, language: Language = "en") -> bool:
    """Whether stating one of the values would also state the other."""
    first, second = parse(a, language).moments, parse(b, language).moments
    if first and len(first) == len(second):  # by their literal readings: 9:00 is not 21:00
        pairs = [(x[0], y[0]) for x, y in zip(first, second, strict=True)]
        return all(x.is_named_by(y) or y.is_named_by(x) for x, y in pairs)
    return mentions(a, b, language) or mentions(b, a, language)


@lru_cache(maxsize=65536)
def parse(value: str, language: Language) -> Value:
    text = fold(value).replace("\n", " ")
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[2]
    if len(text) > 1 and not text[-2].isdigit():
        text = text.removesuffix(".")  # "Acme Inc." is also written "Acme Inc"
    written = moments(text)
    if 0 < len(written) <= 2 and _span(text, written) == (0, len(text)):
        # A time that starts with two digits is on the 24-hour clock, so 11:10 is not 11:10 pm.
        is_exact = re.search(r"\b1\d:", text) is not None
        return Value(text, tuple(each.readings[: 1 if is_exact else None] for each in written))
    if re.fullmatch(r"\d+(?:\.\d+){2}", text) and not re.search(r"\.\d{3}", text):
        return Value(text)  # a version
    return Value(text, quantity=parse_quantity(value, text, language))


def spans(folded: str, value: Value, language: Language, bare: bool = False) -> Iterator[TextSpan]:
    """Where the value stands in a folded text. `bare`: "at 7" may be a time, "the 3rd" a date."""
    if value.moments:
        return _moment_spans(folded, value, bare)
    if value.quantity:
        return value.quantity.spans(folded, language)
    return _name_spans(folded.replace("\n", " "), value.text)


def statements(folded: str, value: Value, language: Language, bare: bool = False) -> list[TextSpan]:
    """The spans that surely mean the value. An everyday word such as `no` must end a clause."""
    found = spans(folded, value, language, bare)
    if _EVERYDAY.fullmatch(value.text) and not value.quantity:
        return [span for span in found if CLAUSE_END.match(folded, span[1])]
    return list(found)


def _moment_spans(folded: str, value: Value, bare: bool) -> Iterator[TextSpan]:
    found = [each for each in moments(folded) if bare or not each.is_bare]
    for run in pairwise(found) if len(value.moments) == 2 else zip(found):
        if (span := _span(folded, run)) and all(
            any(own.is_named_by(said) for own in readings for said in written.readings)
            for readings, written in zip(value.moments, run, strict=True)
        ):
            yield span


def _span(folded: str, run: Sequence[Written]) -> TextSpan | None:
    """Of one moment, or of two that are written as a range."""
    if len(run) == 2 and not _RANGE.fullmatch(folded, run[0].end, run[1].start):
        return None
    return run[0].start, run[-1].end


def _name_spans(text: str, name: str) -> Iterator[TextSpan]:
    if _PHONE.fullmatch(name):
        digits = re.sub(r"\D", "", name)
        yield from (m.span() for m in _PHONE.finditer(text) if re.sub(r"\D", "", m[0]) == digits)
    starts = NUMBER_START if name[:1].isdigit() else _NAME_START
    ends = NUMBER_END if name[-1:].isdigit() else NAME_END
    respelled = _code_spans(text, name) if _DIGIT.search(name) else ()
    for start, end in sorted({*_literal(text, name), *respelled}):
        if starts.match(text, start) and ends.match(text, end):
            yield start, end


def _literal(text: str, name: str) -> Iterator[TextSpan]:
    start = text.find(name) if name else -1
    while start >= 0:
        yield start, start + len(name)
        start = text.find(name, start + 1)


def _code_spans(text: str, name: str) -> Iterator[TextSpan]:
    """A name with a number: "KB-12" is "kb 12", and "floor 3" is "floor three" or "3rd floor"."""
    parts = re.findall(r"\d+(?:[-., ]\d+)*|[^\W\d]+|[^\w #-]", _VERSION.sub("", name))
    text = with_digits(text)
    if all(part in text for part in parts):
        pattern = rf"{FILL}*+[ #-]{{0,2}}".join(map(re.escape, parts))
        if len(parts) == 2 and parts[1].isdigit() and len(parts[0]) > 3:
            pattern += rf"|{parts[1]}(?:st|nd|rd|th){FILL}* {parts[0]}"
        prefix = "v?" if "." in parts[0] else ""
        found = re.finditer(rf"{prefix}(?:{pattern}){FILL}*", text)
        yield from (each.span() for each in found if not each[0].startswith("a "))  # not "A4"
