"""Finding a fact's whole value in a text, however it is spelled, and never another value.

Matching works on folded text, with patterns that all values share: compiling one for each of
thousands of values would cost more than all the searches.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from soba_agent.records import Language
from soba_agent.scoring.folding import TextSpan, fold
from soba_agent.scoring.number_words import spelled_numbers
from soba_agent.scoring.units import is_known_unit, unit_pattern

_DIGITS = r"(?:[1-9]\d{0,2}(?:[ ']\d{3}(?!\d))++|\d++|(?<![\w.])\.\d++)(?:[.,]\d++)*+"
_NUMBER = re.compile(_DIGITS)
_QUANTITY = re.compile(rf"([-+]?[$€£¥]?)({_DIGITS}) ?((?:[^\W\d]|[%‰°$€£¥]).*)?")
_GROUPED = {
    ",": re.compile(r"([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?"),
    ".": re.compile(r"([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?"),
}
_DECIMAL = re.compile(r"(\d*)(?:[.,](\d+))?")
_QUOTED = re.compile(r"""(["']) ?([^"]+?) ?\1""")

_NAME_START = re.compile(r"(?<!\w)")
_NAME_END = re.compile(r"(?!\w|[+#]++(?!\w)|[-.]\d)")
_SCALE = r"hundred|thousand|[mb]illion|trillion|mil|millon|millones"
NUMBER_START = re.compile(r"(?<![\w+±^-])(?<!\w\.)(?<!\d[,:/])")
NUMBER_END = re.compile(rf"{_NAME_END.pattern}(?![,:/^]\d| (?:{_SCALE})\b)")

_EVERYDAY = re.compile(
    r"[a-z]|yes|no|not|none|on|off|in|it|is|us|or|and|all|may|one|so|true|false|unknown"
    r"|si|se|es|el|la|un|en|de|nada"
)
CLAUSE_END = re.compile(r"""["']? ?(?:[.,;:!?()\n]|- |$)""")


class Value(NamedTuple):
    """A value as it is searched for. Only a quantity has a number, and perhaps a sign and unit."""

    text: str
    clue: str  # found in every spelling but number words: most texts are ruled out by this alone
    number: str = ""
    sign: str = ""  # with the currency symbol, if one stands before the number
    unit: str = ""


def mentions(text: str, value: str, language: Language = "en") -> bool:
    """Whether the whole value occurs in the text: not as part of a longer word or number."""
    return any(spans(fold(text), parse(value, language), language))


def states(text: str, value: str, language: Language = "en") -> bool:
    """As `mentions`, but not misled by an everyday word: "no record" does not state `no`."""
    return bool(statements(fold(text), parse(value, language), language))


def overlap(a: str, b: str, language: Language = "en") -> bool:
    """Whether stating one of the values would also state the other."""
    return mentions(a, b, language) or mentions(b, a, language)


@lru_cache(maxsize=65536)
def parse(value: str, language: Language) -> Value:
    text = fold(value).replace("\n", " ")
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[2]
    if len(text) > 1 and not text[-2].isdigit():
        text = text.removesuffix(".")  # "Acme Inc." is also written "Acme Inc"
    if quantity := _QUANTITY.fullmatch(_with_digits(text)):
        sign, digits, unit = quantity.groups("")
        number = _canonical(digits, language, measured=bool(unit or sign.strip("+-")))
        whole = number.partition(".")[0].partition(",")[0]
        before_any_separator = whole[: len(whole) % 3 or 3].lstrip("0")
        return Value(text, before_any_separator, number, sign, unit)
    return Value(text, max(re.findall(r"[^\W_]+", text), key=len, default=""))


def spans(folded: str, value: Value, language: Language) -> Iterator[TextSpan]:
    """Where the value stands in a folded text."""
    if value.number:
        return _quantity_spans(folded, value, language)
    return _name_spans(folded.replace("\n", " "), value.text) if value.clue in folded else iter(())


def statements(folded: str, value: Value, language: Language) -> list[TextSpan]:
    """The spans that surely mean the value. An everyday word such as `no` must end a clause."""
    found = spans(folded, value, language)
    if _EVERYDAY.fullmatch(value.text):
        return [span for span in found if CLAUSE_END.match(folded, span[1])]
    return list(found)


def numbers(folded: str, value: Value, language: Language) -> Iterator[TextSpan]:
    """Where a quantity's number stands in a folded text, in digits or words, whatever follows."""
    measured = bool(value.unit or value.sign.strip("+-"))
    for match in _NUMBER.finditer(folded) if value.clue in folded else ():
        if _canonical(match[0], language, measured) == value.number:
            yield match.span()
    yield from spelled_numbers(folded).get(value.number, ())


def same_unit(a: Value, b: Value) -> bool:
    """Whether both are quantities that differ in nothing but the number."""
    if not (a.number and b.number) or a.sign != b.sign:
        return False
    return a.unit == b.unit or bool(a.unit and unit_pattern(a.unit).fullmatch(b.unit))


def _with_digits(text: str) -> str:
    """Turns "thirty days" into "30 days". A name such as "One Direction" stays as it is."""
    for number, ((start, end), *_) in spelled_numbers(text).items():
        if start == 0 and is_known_unit(text[end:].strip()):
            return number + text[end:]
    return text


def _name_spans(text: str, name: str) -> Iterator[TextSpan]:
    starts = NUMBER_START if name[:1].isdigit() else _NAME_START
    ends = NUMBER_END if name[-1:].isdigit() else _NAME_END
    start = text.find(name) if name else -1
    while start >= 0:
        end = start + len(name)
        if starts.match(text, start) and ends.match(text, end):
            yield start, end
        start = text.find(name, start + 1)


def _quantity_spans(text: str, value: Value, language: Language) -> Iterator[TextSpan]:
    ending = unit_pattern(value.unit) if value.unit else NUMBER_END
    for start, end in numbers(text, value, language):
        if text[start].isalpha() and not value.unit:  # "the verified one" is no number
            continue
        if text.endswith(value.sign, 0, start) and (unit := ending.match(text, end)):
            start -= len(value.sign)
            if NUMBER_START.match(text, start):
                yield start, unit.end()


def _canonical(digits: str, language: Language, measured: bool) -> str:
    """One spelling for a number. Zeros count unless it is measured: version 1.10 is not 1.1."""
    digits = digits.replace(" ", "").replace("'", "")
    own, foreign = ".," if language == "es" else ",."
    for pattern in (_GROUPED[own], _DECIMAL, _GROUPED[foreign]):
        if match := pattern.fullmatch(digits):
            whole, fraction = match.groups("")
            if measured or not fraction.strip("0"):
                fraction = fraction.rstrip("0")
            whole = whole.replace(",", "").replace(".", "") or "0"
            return f"{whole}.{fraction}" if fraction else whole
    return digits
