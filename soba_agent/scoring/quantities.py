"""Numbers, measures and amounts of money, compared by what they amount to."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from soba_agent.records import Language
from soba_agent.scoring.folding import TextSpan, capitals, fold
from soba_agent.scoring.moments import moments
from soba_agent.scoring.numerals import FRACTION, SCALE_WORD, Numeral, fraction, numerals
from soba_agent.scoring.units import Unit, families, is_known_unit

NAME_END = re.compile(r"(?!\w|[+#]++(?!\w)|[-.]\d)")
NUMBER_START = re.compile(r"(?<![\w+±^-])(?<!\w\.)(?<!\d[,:/])|(?<=\bv)(?=\d+\.\d)")
NUMBER_END = re.compile(rf"{NAME_END.pattern}(?![,:/^]\d| (?:{SCALE_WORD})\b)")
OFTEN_NO_NUMBER = re.compile(r"an?|one|un[oa]?|once|first|second|half an?|medi[oa]")

_COUNTING = re.compile(
    r"(?:^|\b(?:is|it's|are|\w+'re|ha(?:s|ve)|only|just|now|still|to|from|for|es|son|hay"
    r"|solo) |: )\"?$"
)
_SIGNS = {"-": re.compile(r"(?:-|\b(?:minus|negative|menos) )$"), "+": re.compile(r"\+$")}
_UNIT = re.compile(r"[ -]?((?:[^\W\d]|[%‰°$€£¥₹/]).*)?")
_RATE = re.compile(r"usd|(?:per |an? |/ ?|al |por )[a-z]+")  # "$5 a month" is found by its "$5"
_AND = re.compile(r",? (?:(?:and|y|con) )?|")
_LEFT_OUT = re.compile(r"""m?(?![\w%]|[.,:/]\d)""")  # the smaller unit, in "five foot six"
_OF_THE_WHOLE = re.compile(r"(?<! a)(?<! an)(?<!medi[oa])(?! (?:hour|day|year|term|million))")
_REACH = 12  # characters before a number that can hold its sign or currency


class _Measure(NamedTuple):
    start: int
    end: int
    amount: Decimal | str  # in the smallest unit of its kind. The digits, if they are no amount
    size: int  # of the unit that it is written in


class Quantity(NamedTuple):
    """A value that is a number, perhaps with a sign and a unit or a currency."""

    digits: str
    amount: Decimal | None
    unscaled: Decimal | None  # the 5 of "5 million"
    sign: str
    unit: str
    is_money: bool

    @property
    def units(self) -> tuple[Unit, ...]:
        return families(self.unit, self.is_money)[0]

    @property
    def bare_amounts(self) -> set[Decimal | None]:
        share = self.amount / 100 if self.amount and self.unit == "%" else None
        return {self.amount, self.unscaled, share} - {None}

    def shares_unit(self, other: "Quantity") -> bool:
        if self.sign != other.sign or self.unit == other.unit:
            return self.sign == other.sign
        return bool(self.unit and self.units[0].after.fullmatch(other.unit))

    def spans(self, folded: str, language: Language) -> Iterator[TextSpan]:
        found = numerals(folded, language)
        if self.amount and self.amount < 1 and not (self.is_money or is_known_unit(self.unit)):
            # 0.25 is also 25%
            yield from self._replace(amount=self.amount * 100, unit="%").spans(folded, language)
        if not self.unit:
            yield from (span for each in found if (span := self._alone(folded, each)))
            return
        for units in families(self.unit, self.is_money):
            wanted = self.digits if self.amount is None else self.amount * units[0].size
            for start, end, amount, _ in _measures(folded, found, units):
                signed = signed_start(folded, start, self.sign) if amount == wanted else None
                if signed is not None:
                    yield signed, end

    def _alone(self, folded: str, numeral: Numeral) -> TextSpan | None:
        start, end = numeral.start, numeral.end
        if (
            numeral.digits != self.digits
            or numeral.is_fraction
            or not NUMBER_END.match(folded, end)
        ):
            return None
        if OFTEN_NO_NUMBER.fullmatch(folded, start, end) and (  # as in "the verified one"
            not _COUNTING.search(folded, max(0, start - _REACH), start)
            or folded.startswith((" of ", " de "), end)
        ):
            return None
        signed = signed_start(folded, start, self.sign)
        is_part = self.amount is not None and self.amount < 100 and is_in_a_moment(folded, start)
        return None if signed is None or is_part else (signed, end)


def parse_quantity(value: str, text: str, language: Language) -> Quantity | None:
    """`text` is the folded value. "One Direction" and "4 Elm Road" are names."""
    found = numerals(text, language)
    readings = [each for each in found[:2] if each.start == found[0].start]
    if not readings:
        return None
    sign = text[0] if text[0] in _SIGNS else ""
    prefix = text[len(sign) : readings[0].start].strip()
    if prefix and not _is_a_currency(prefix, value):
        return None
    is_lettered = readings[-1].end == readings[0].end + 1  # "5m" is metres, but "$5m" is millions
    numeral = readings[0] if is_lettered and not prefix else readings[-1]
    if not prefix and (compound := _compound(text, found)):
        return compound
    if not (rest := _UNIT.fullmatch(text, numeral.end)):
        return None
    unit = (rest[1] or "").removeprefix("de ")
    if prefix and unit and not _RATE.fullmatch(unit):
        return None
    if unit and not prefix and not is_known_unit(unit):
        is_capital = rest.start(1) + fold(value).find(text) in capitals(value)
        is_a_word = text[numeral.start].isalpha() or re.match(r"\w+ \w", unit)
        if (is_capital and is_a_word) or any(map(str.isdigit, unit.partition(" ")[2])):
            return None
    unit = prefix or unit
    return Quantity(numeral.digits, numeral.amount, readings[0].amount, sign, unit, bool(prefix))


def _compound(text: str, found: Sequence[Numeral]) -> Quantity | None:
    """A value such as "5 ft 6 in", in the last of its units."""
    unit = text[found[0].end : found[1].start].strip(" ,").removesuffix(" and") if found[1:] else ""
    for units in families(unit) if is_known_unit(unit) else ():
        for start, end, amount, size in _measures(text, found, units):
            if (start, end) == (0, len(text)) and isinstance(amount, Decimal):
                name = next(each.name for each in units if each.size == size)
                return Quantity(text, amount / size, None, "", name, is_money=False)
    return None


def signed_start(folded: str, start: int, sign: str) -> int | None:
    """Where a number starts, with its sign. None: it has another sign, or is part of a code."""
    reach = max(0, start - _REACH)
    if sign:
        if not (found := _SIGNS[sign].search(folded, reach, start)):
            return None
        start = found.start()
    return start if NUMBER_START.match(folded, start) else None


def is_in_a_moment(folded: str, position: int) -> bool:
    """As the 12 is in "12 May" and in "12 pm"."""
    return position in _places_of_moments(folded)


@lru_cache(maxsize=16)
def _places_of_moments(folded: str) -> frozenset[int]:
    sure = (each for each in moments(folded) if not each.is_bare)
    return frozenset(place for each in sure for place in range(each.start, each.end))


def _is_a_currency(prefix: str, value: str) -> bool:
    """Tells "CHF 64" from "Gate 64"."""
    if prefix in ("$", "€", "£", "usd", "eur", "gbp"):
        return True
    if len(prefix) > 3 or (prefix.isalpha() and len(prefix) < 3):  # "B12" is a gate
        return False
    from price_parser import Price  # slow to import

    return fold(Price.fromstring(value).currency or "") == prefix


def _measures(folded: str, found: Sequence[Numeral], units: Sequence[Unit]) -> list[_Measure]:
    """The numbers that have one of the units. "1 hour and 30 minutes" is one measure."""
    measures: list[_Measure] = []
    for numeral in found:
        last = measures[-1] if measures else None
        if last and numeral.start < last.end:
            continue
        each = _measure(folded, numeral, units)
        if last and (not each or each.start < last.end):
            each = _rest(folded, numeral, last, units)
        if not each:
            continue
        if (
            last
            and isinstance(last.amount, Decimal)
            and isinstance(each.amount, Decimal)
            and each.size < last.size
            and each.amount < last.size
            and _AND.fullmatch(folded, last.end, each.start)
        ):
            measures[-1] = each._replace(start=last.start, amount=last.amount + each.amount)
        else:
            measures.append(each)
    return measures


def _rest(folded: str, numeral: Numeral, last: _Measure, units: Sequence[Unit]) -> _Measure | None:
    """A number right after a unit is in the next smaller one: "nine pounds fifty", "1h30"."""
    size = max((each.size for each in units if each.size < last.size), default=0)
    follows = folded[last.end : numeral.start] in ("", " ") and not folded[last.end - 1].isdigit()
    end = _LEFT_OUT.match(folded, numeral.end)
    if OFTEN_NO_NUMBER.fullmatch(folded, numeral.start, numeral.end):
        return None
    if follows and end and numeral.amount and 0 < numeral.amount * size < last.size:
        return _Measure(numeral.start, end.end(), numeral.amount * size, size)
    return None


def _measure(folded: str, numeral: Numeral, units: Sequence[Unit]) -> _Measure | None:
    start, end = numeral.start, numeral.end
    for unit in units:
        after = unit.after.match(folded, end)
        before = unit.before and unit.before.search(folded, max(0, start - _REACH), start)
        if before and (after or NUMBER_END.match(folded, end)):
            start = before.start()
        elif not (after or (unit.before and folded.endswith("grand", 0, end))):
            continue
        end, amount = after.end() if after else end, numeral.amount
        if amount is None:
            return _Measure(start, end, numeral.digits, unit.size)
        if after and (part := FRACTION.match(folded, end)):
            end, amount = part.end(), amount + fraction(part)
        return _Measure(start, end, amount * unit.size, unit.size)
    if numeral.is_fraction and numeral.amount and _OF_THE_WHOLE.match(folded, end):
        percent = (each.size for each in units if each.name == "%")
        return next((_Measure(start, end, numeral.amount * 100 * n, n) for n in percent), None)
    return None
