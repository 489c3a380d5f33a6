"""When both values share a unit, the number decides, unless another unit follows it."""

import re
from collections.abc import Iterator

from soba_agent.records import Language
from soba_agent.scoring.folding import FUNCTION_WORDS, TextSpan, capitals, fold
from soba_agent.scoring.numerals import SCALE_WORD, numerals
from soba_agent.scoring.quantities import (
    NUMBER_END,
    OFTEN_NO_NUMBER,
    Quantity,
    is_in_a_moment,
    signed_start,
)
from soba_agent.scoring.units import is_known_unit, looks_like_a_unit
from soba_agent.scoring.values import CLAUSE_END

_WORD = r"""[^\s.,;:!?()\[\]{}"'\\<>=→-]++"""
_NEXT_WORDS = re.compile(rf"[ -]?({_WORD})(?: ({_WORD}))?")
_LAST_WORD = re.compile(r"(?<!')\b(\w+) $")
_COPULA = re.compile(r"(?:^|\b(?:is|it's|are|have|has|remains|now|still|to|es|son) |: )[\"']?$")
_RANKING = re.compile(  # "you are third" and "on the third floor" give 3
    r"(?:\b(?:is|are|re|now|still|currently|ranked|placed|ranks)|\b(?:on|in|at) (?:the|your)|:) $"
)
_SCALED = re.compile(rf"(?:\d[kmb]|{SCALE_WORD})$")
_LIST_ITEM = re.compile(r"^\d{1,2}(?=[.)] )", re.MULTILINE)
_INTRODUCING = FUNCTION_WORDS | {"says", "gives", "shows", "states", "lists", "dice", "indica"}
_GLOSSING = {"according", "as", "per", "since", "now", "instead", "rather", "segun", "desde"}
_REACH = 30  # characters before a number that can bear on it


def bare_number_spans(text: str, value: Quantity, language: Language) -> Iterator[TextSpan]:
    """Where the value's number stands for the value: "45", "45 calendar days", "45 people"."""
    folded = fold(text)
    items = {item.start() for item in _LIST_ITEM.finditer(folded)}
    for numeral in numerals(folded, language):
        if not value.unit:
            before = folded[max(0, numeral.start - _REACH) : numeral.start]
            is_a_rank = numeral.digits == f"{value.digits}th" and _RANKING.search(before)
            if is_a_rank and not is_in_a_moment(folded, numeral.start):
                yield numeral.start, numeral.end
            continue
        is_equal = numeral.digits == value.digits or numeral.amount in value.bare_amounts
        if not is_equal or numeral.is_fraction:
            continue
        start, end = signed_start(folded, numeral.start, value.sign), numeral.end
        if start is None or (start in items and len(items) > 1) or is_in_a_moment(folded, start):
            continue
        before = folded[max(0, start - _REACH) : start]
        if before.endswith(tuple("$€£¥₹#")):
            continue
        if numeral.amount == value.amount and (qualified := _with_its_unit(folded, end, value)):
            yield start, qualified
        elif NUMBER_END.match(folded, end) and _needs_no_unit(text, before, (start, end)):
            yield start, end


def _with_its_unit(folded: str, end: int, value: Quantity) -> int | None:
    """The end of the value's own unit, if that follows after one other word."""
    words = _NEXT_WORDS.match(folded, end)
    if not words or words[1] in FUNCTION_WORDS or looks_like_a_unit(words[1]):
        return None
    found = value.units[0].after.match(folded, words.end(1))
    return found.end() if found else None


def _needs_no_unit(text: str, before: str, span: TextSpan) -> bool:
    folded, (start, end) = fold(text), span
    words = _NEXT_WORDS.match(folded, end)
    asserted = _COPULA.search(before) is not None
    if OFTEN_NO_NUMBER.fullmatch(folded, start, end):
        return asserted and not words
    is_scaled = _SCALED.search(folded, start, end) is not None
    if (last := _LAST_WORD.search(before)) and last[1] not in _INTRODUCING and not is_scaled:
        return False  # as in "record 45", while nothing is numbered "45k"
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
