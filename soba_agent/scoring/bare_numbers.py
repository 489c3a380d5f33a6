"""When both values share a unit, the number decides, unless another unit follows it."""

import re
from collections.abc import Iterator

from soba_agent.records import Language
from soba_agent.scoring.folding import FUNCTION_WORDS, TextSpan, capitals, fold
from soba_agent.scoring.units import is_known_unit, looks_like_a_unit, unit_pattern
from soba_agent.scoring.values import CLAUSE_END, NUMBER_END, NUMBER_START, Value, numbers

_WORD = r"""[^\s.,;:!?()\[\]{}"'\\<>=→-]++"""
_NEXT_WORDS = re.compile(rf"[ -]?({_WORD})(?: ({_WORD}))?")
_LAST_WORD = re.compile(r"(?<!')\b(\w+) $")
_COPULA = re.compile(r"(?:^|\b(?:is|it's|remains|now|still|es|son) |: )[\"']?$")
_LIST_ITEM = re.compile(r"^\d{1,2}(?=[.)] )", re.MULTILINE)
_INTRODUCING = FUNCTION_WORDS | {"says", "gives", "shows", "states", "lists", "dice", "indica"}
_GLOSSING = {"according", "as", "per", "since", "now", "instead", "rather", "segun", "desde"}
_REACH = 30  # characters before a number that can bear on it


def bare_number_spans(text: str, value: Value, language: Language) -> Iterator[TextSpan]:
    """Where the value's number stands for the value: "45", "45 calendar days", "45 people"."""
    folded = fold(text)
    items = {item.start() for item in _LIST_ITEM.finditer(folded)}
    for start, end in numbers(folded, value, language):
        if folded.endswith(value.sign, 0, start):
            start -= len(value.sign)
        elif "-" in value.sign:
            continue
        before = folded[max(0, start - _REACH) : start]
        if (
            not NUMBER_START.match(folded, start)
            or before.endswith(tuple("$€£¥#"))
            or (start in items and len(items) > 1)
        ):
            continue
        if qualified := _with_its_unit(folded, end, value):
            yield start, qualified
        elif NUMBER_END.match(folded, end) and _needs_no_unit(text, before, (start, end)):
            yield start, end


def _with_its_unit(folded: str, end: int, value: Value) -> int | None:
    """The end of the value's own unit, if that follows after at most one other word."""
    if not (unit := value.unit or value.sign.lstrip("+-")):
        return None
    found = unit_pattern(unit).match(folded, end)
    words = _NEXT_WORDS.match(folded, end)
    if not found and words and words[1] not in FUNCTION_WORDS and not looks_like_a_unit(words[1]):
        found = unit_pattern(unit).match(folded, words.end(1))
    return found.end() if found else None


def _needs_no_unit(text: str, before: str, span: TextSpan) -> bool:
    folded, (start, end) = fold(text), span
    words = _NEXT_WORDS.match(folded, end)
    asserted = _COPULA.search(before) is not None
    if folded[start].isalpha():  # "one" and "once" are mostly not numbers
        return asserted and not words
    if (last := _LAST_WORD.search(before)) and last[1] not in _INTRODUCING:
        return False  # as in "record 45"
    if not words:
        return True
    first, second = words.groups("")
    if looks_like_a_unit(first) or words.start(1) in capitals(text):
        return False
    if first in FUNCTION_WORDS:
        return not (first in ("de", "of") and is_known_unit(second))
    # Some other noun. It may be what the value counts, but not in "45 sources agree that ...".
    ends = second in _GLOSSING or CLAUSE_END.match(folded, words.end())
    return asserted and bool(ends) and not is_known_unit(second)
