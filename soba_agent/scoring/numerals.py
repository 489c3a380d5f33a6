"""The numbers in a folded text, in digits or in English or Spanish words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from text_to_num import alpha2digit, find_numbers

from soba_agent.records import Language

FILL = "\0"  # pads the digits that stand for a number word, so that positions stay the same
MAX_DIGITS = 28  # what a Decimal holds exactly. A longer run is a code, and is compared as text

_DIGITS = re.compile(
    r"((?:[1-9]\d{0,2}(?:[ ']\d{3}(?!\d))++|\d++|(?<![\w.])\.\d++)(?:[.,]\d++)*+)(st|nd|rd|th)?"
)
_GROUPED = {
    ",": re.compile(r"([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?"),
    ".": re.compile(r"([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?"),
}
_DECIMAL = re.compile(r"(\d*)(?:[.,](\d+))?")
_SCALES = {
    spelling: scale
    for spellings, scale in {
        "dozen|docenas": 12,
        "hundred": 100,
        "thousand|grand|mil|k": 10**3,
        "lakh|lakhs": 10**5,
        "crore|crores": 10**7,
        "million|millon|millones|mn|m": 10**6,
        "billion|mil millones|bn|b": 10**9,
        "trillion": 10**12,
    }.items()
    for spelling in spellings.split("|")
}
SCALE_WORD = "|".join(sorted((each for each in _SCALES if each[1:]), key=len, reverse=True))
_SCALE = re.compile(
    rf"(?: ?({SCALE_WORD})|([kmb])|(?: ?[x×·] ?10\^|e\+|e(?=-)|(?<=\.\d)e)(-?\d\d?))\b"
)
_PAIR = re.compile(r"\ba (?:pair|couple) of\b")
_POWER = re.compile(r"(?<![\d.x×·])(?<![x×·] )10\^(-?\d\d?)\b")
_NUMERATORS = {"two": 2, "dos": 2, "three": 3, "tres": 3, "four": 4}
_DENOMINATORS = {
    **dict.fromkeys(("half", "medio", "media", "mitad"), 2),
    "third": 3,
    "tercio": 3,
    "quarter": 4,
    "cuarto": 4,
    "fifth": 5,
    "eighth": 8,
    "tenth": 10,
}
_PART = (
    rf"(?:(?P<count>an?|one|una?|la|{'|'.join(_NUMERATORS)}) "
    r"|(?=half|medi|quarter (?:of a|hour|mil)))"
    rf"(?P<part>{'|'.join(_DENOMINATORS)})s?\b|(?P<over>[1-7])[/⁄](?P<under>[2-8])\b(?!/)"
)
FRACTION = re.compile(rf"(?: and | y |[ ^](?=\d))(?:{_PART})")  # after a whole number or a unit
_FRACTION_ALONE = re.compile(
    r"(?<![\w/^])(?<!\d )(?<!and a )(?<!the )(?<!first )(?<!second )(?<!once )"
    rf"(?:{_PART})(?! past| to \w| \d)(?:(?: of)? an?\b| of one\b| de(?= hora| millon))?"
)
# "A" is a number only where it is counted on with: "a dozen", "it lasts a year", not "$5 a year".
_ARTICLE = re.compile(
    rf"\ban?(?= (?:{SCALE_WORD})\b| [a-z]+ and (?:a half|a quarter|\w+ [a-z]+s\b))"
    r"|(?:^|\b(?:is|it's|for|of|to|after|within|ha(?:s|ve)|(?:last|take|get)s?|exactly|just) )"
    r"(an?(?: full| whole| single)?)(?= (?:minute|hour|day|week|fortnight|month|year|decade)\b)"
    r"|\b(?:(?:a|one) (?:full|whole|single)|every(?= fortnight)"
    r"|a(?= fortnight| decade| \w+(?:byte|bit)))\b"
)
_ACCENTED = {"veintiun": "veintiuno", "veintidos": "veintidós", "veintitres": "veintitrés"}
_ORDINAL_ADJECTIVE = re.compile(r"a (?:third|\w+th) (?!of\b)\w")  # "a third party"
_JOINING = {"and", "point", "y", "coma"}
_WORD = re.compile(r"\b[a-z]{2,}\b|\by\b")


class Numeral(NamedTuple):
    start: int
    end: int
    digits: str  # one spelling of it. Zeros count, as in version 1.10, and "3rd" is "3th"
    amount: Decimal | None  # None: an ordinal, or digits that are no number, such as 1.2.3
    is_fraction: bool = False  # "a quarter", which is also 25%


@dataclass(frozen=True)
class _Token:
    """A word, as text2num takes it."""

    match: re.Match[str]

    def text(self) -> str:
        return _ACCENTED.get(self.match[0], self.match[0])

    def nt_separated(self, previous: "_Token") -> bool:
        end = previous.match.end()
        return end + 1 != self.match.start() or self.match.string[end] != " "

    def not_a_number_part(self) -> bool:
        return False


@lru_cache(maxsize=256)
def numerals(folded: str, language: Language) -> tuple[Numeral, ...]:
    """In the order of the text. "5m" is there twice, as 5 and as 5,000,000."""
    plain = [*(_in_digits(each, language) for each in _DIGITS.finditer(folded)), *_spelled(folded)]
    for article in _ARTICLE.finditer(folded):
        plain.append(_of(*article.span(article.lastindex or 0), Decimal(1)))
    for pair in _PAIR.finditer(folded):
        plain.append(_of(*pair.span(), Decimal(2)))
    for power in _POWER.finditer(folded):
        plain.append(_of(*power.span(), Decimal(10) ** int(power[1])))
    for each in _FRACTION_ALONE.finditer(folded):
        if fraction(each) < 1 and not _ORDINAL_ADJECTIVE.match(folded, each.start()):
            plain.append(_of(*each.span(), fraction(each))._replace(is_fraction=True))
    found: list[Numeral] = []
    for numeral in sorted(plain, key=lambda each: (each.start, -each.end)):
        if found and numeral.start < found[-1].end:
            if numeral.end > found[-1].end:  # "a hundred and five"
                found[-1] = numeral._replace(start=found[-1].start)
            continue
        if found and (joined := _read_in_pairs(folded, found[-1], numeral)):
            found[-1:] = joined
            continue
        if numeral.amount is not None and (part := FRACTION.match(folded, numeral.end)):
            numeral = _of(numeral.start, part.end(), numeral.amount + fraction(part))
        found.append(numeral)
        if numeral.amount is not None and (scale := _SCALE.match(folded, numeral.end)):
            factor = Decimal(10) ** int(scale[3]) if scale[3] else _SCALES[scale[1] or scale[2]]
            found.append(_of(numeral.start, scale.end(), numeral.amount * factor))
    return tuple(found)


def fraction(part: re.Match[str]) -> Decimal:
    """The amount of a match of FRACTION."""
    if part["over"]:
        return Decimal(part["over"]) / int(part["under"])
    return Decimal(_NUMERATORS.get(part["count"], 1)) / _DENOMINATORS[part["part"]]


@lru_cache(maxsize=256)
def with_digits(folded: str) -> str:
    """The text with its number words in digits, and everything else in its place."""
    pieces, position = [], 0
    for start, end, digits, *_ in _spelled(folded):
        if start >= position and len(digits) <= end - start:
            pieces += [folded[position:start], digits.ljust(end - start, FILL)]
            position = end
    return "".join([*pieces, folded[position:]])


def _of(start: int, end: int, amount: Decimal) -> Numeral:
    return Numeral(start, end, f"{amount.normalize():f}", amount)


def _read_in_pairs(folded: str, first: Numeral, second: Numeral) -> list[Numeral]:
    """As in "nineteen eighty four", which is 1984 or the price 19.84."""
    is_spoken = re.fullmatch(r"[a-z ]+ [a-z]", folded[first.start : second.start + 1])
    digits = f"{first.digits}.{second.digits}"
    if is_spoken and first.end + 1 == second.start and re.fullmatch(r"\d\d?\.\d\d", digits):
        return [_of(first.start, second.end, Decimal(digits) * scale) for scale in (1, 100)]
    return []


def _in_digits(match: re.Match[str], language: Language) -> Numeral:
    digits = match[1].replace(" ", "").replace("'", "")
    if match[2]:
        return Numeral(*match.span(), f"{digits}th", None)
    own, foreign = ".," if language == "es" else ",."
    for pattern in (_GROUPED[own], _DECIMAL, _GROUPED[foreign]):
        if len(digits) <= MAX_DIGITS and (parts := pattern.fullmatch(digits)):
            whole, decimals = parts.groups("")
            whole = whole.replace(",", "").replace(".", "") or "0"
            digits = f"{whole}.{decimals}" if decimals.strip("0") else whole
            return Numeral(*match.span(), digits, Decimal(digits))
    return Numeral(*match.span(), digits, None)


@lru_cache(maxsize=256)
def _spelled(folded: str) -> tuple[Numeral, ...]:
    """Both languages always apply, since models do not keep to the one asked for."""
    return tuple(sorted(each for language in ("en", "es") for each in _words(folded, language)))


def _words(folded: str, language: str) -> Iterator[Numeral]:
    wanted = {word for word in set(_WORD.findall(folded)) if _is_number_word(word, language)}
    if not wanted:
        return
    wanted |= _JOINING
    tokens = [_Token(match) for match in _WORD.finditer(folded) if match[0] in wanted]
    for found in find_numbers(tokens, language, 0):
        start, end = tokens[found.start].match.start(), tokens[found.end - 1].match.end()
        if found.is_ordinal:
            yield Numeral(start, end, f"{found.value:.0f}th", None)
        else:
            yield _of(start, end, Decimal(str(found.value)))


@lru_cache(maxsize=65536)
def _is_number_word(word: str, language: str) -> bool:
    return word in _ACCENTED or alpha2digit(word, language, 0) != word
