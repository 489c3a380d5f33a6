"""Finding a fact's value in a text, however it is spelled, and never finding another value in it.

Matching works on folded text, with patterns that all values share: compiling one for each of
thousands of values would cost more than all the searches.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from soba_agent.records import Language

Span = tuple[int, int]

_TYPOGRAPHY = {
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("—―", " - "),
    **dict.fromkeys("‘’ʼ´", "'"),
    **dict.fromkeys("“”„«»", '"'),
    "º": "°",
    "≠": "!=",  # or it would lose its stroke, as a letter loses its accent
}
_SUPERSCRIPT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴⁵⁶⁷⁸⁹⁻¼½¾])")
_EMPHASIS = re.compile(r"[*_`](?:(?<![\w*`].)[*_`]*+|(?<![*_`].)[*_`]*+(?!\w))")
_HYPHEN = re.compile(r"-(?<=[^\W\d]-)(?=[^\W\d])")

_DIGITS = r"(?:[1-9]\d{0,2}(?:[ ']\d{3}(?!\d))++|\d++|(?<![\w.])\.\d++)(?:[.,]\d++)*+"
_NUMBER = re.compile(_DIGITS)
_QUANTITY = re.compile(rf"([-+]?[$€£¥]?)({_DIGITS}) ?((?:[^\W\d]|[%‰°$€£¥]).*)?")
_GROUPED = {
    ",": re.compile(r"([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?"),
    ".": re.compile(r"([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?"),
}
_DECIMAL = re.compile(r"(\d*)(?:[.,](\d+))?")

_NAME_START = re.compile(r"(?<!\w)")
_NAME_END = r"(?!\w|[+#]++(?!\w)|[-.]\d)"
_NUMBER_START = re.compile(r"(?<![\w+±^-])(?<!\w\.)(?<!\d[,:/])")
_SCALE = r"hundred|thousand|[mb]illion|trillion|mil|millon|millones"
_ENDS = {
    False: re.compile(_NAME_END),
    True: re.compile(rf"{_NAME_END}(?![,:/^]\d| (?:{_SCALE})\b)"),  # after a digit
}
_SAME_UNITS = [
    spellings.split("|")
    for spellings in (
        "%|percent|per cent|por ciento",
        "bit/s|bits/s|bps|bits per second|bits por segundo",
        "kbit/s|kbps|kilobits per second|kilobits por segundo",
        "mbit/s|mbps|megabits per second|megabits por segundo",
        "khz|kilohertz|kilohercios",
        "mhz|megahertz|megahercios",
        "ghz|gigahertz|gigahercios",
        "kib|kibibytes",
        "mib|mebibytes",
        "ms|milliseconds|milisegundos",
        "s|sec|seconds|segundos",
        "min|minutes|minutos",
        "h|hr|hrs|hours|horas",
        "days|dias",
        "months|month|meses|mes",
        "years|yrs|anos",
        "w|watts|vatios",
        "km|kilometres|kilometers|kilometros",
        "kg|kilograms|kilogramos",
        "g/l|grams per litre|grams per liter|gramos por litro",
        "°c|° c|degrees celsius|grados celsius",
    )
]
_EVERYDAY = re.compile(
    r"[a-z]|yes|no|not|none|on|off|in|it|is|us|or|and|all|may|one|so|true|false|unknown"
    r"|si|se|es|el|la|un|en|de|nada"
)
_CLAUSE_END = re.compile(r"""["']? ?(?:[.,;:!?()\n]|- |$)""")


class _Plain(dict[int, str]):
    """A translation table that fills itself: each character without its accent, width or style."""

    def __missing__(self, code: int) -> str:
        plain = "".join(
            _TYPOGRAPHY.get(part, part)
            for part in unicodedata.normalize("NFKD", _TYPOGRAPHY.get(chr(code), chr(code)))
            if not "\u0300" <= part <= "\u036f" and unicodedata.category(part) != "Cf"
        ).casefold()
        self[code] = plain
        return plain


_PLAIN = _Plain()


class Value(NamedTuple):
    """A value as it is searched for. Only a quantity has a number, and perhaps a sign and unit."""

    text: str
    clue: str  # found in every spelling: most texts are ruled out by this alone
    number: str = ""
    sign: str = ""  # with the currency symbol, if one stands before the number
    unit: str = ""


def mentions(text: str, value: str, language: Language = "en") -> bool:
    """Whether the whole value occurs in the text: not as part of a longer word or number."""
    wanted = parse(value, language)
    return wanted.clue in _plain(text) and any(spans(fold(text), wanted, language))


def states(text: str, value: str, language: Language = "en") -> bool:
    """As `mentions`, but not misled by an everyday word: "no record" does not state `no`."""
    wanted = parse(value, language)
    return wanted.clue in _plain(text) and bool(statements(fold(text), wanted, language))


def overlap(a: str, b: str, language: Language = "en") -> bool:
    """Whether stating one of the values would also state the other."""
    return mentions(a, b, language) or mentions(b, a, language)


def _plain(text: str) -> str:
    return text.lower() if text.isascii() else _SUPERSCRIPT.sub("^", text).translate(_PLAIN)


def fold(text: str) -> str:
    """The text without case, accents, emphasis, hyphens between words or runs of white space."""
    text = _HYPHEN.sub(" ", _EMPHASIS.sub("", _plain(text)))
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))


@lru_cache(maxsize=65536)
def parse(value: str, language: Language) -> Value:
    text = fold(value).replace("\n", " ")
    if len(text) > 1 and not text[-2].isdigit():
        text = text.removesuffix(".")  # "Acme Inc." is also written "Acme Inc"
    if quantity := _QUANTITY.fullmatch(text):
        sign, digits, unit = quantity.groups("")
        number = _canonical(digits, language, measured=bool(unit or sign.strip("+-")))
        whole = number.partition(".")[0].partition(",")[0]
        before_any_separator = whole[: len(whole) % 3 or 3].lstrip("0")
        return Value(text, before_any_separator, number, sign, unit)
    return Value(text, max(re.findall(r"[^\W_]+", text), key=len, default=""))


def spans(folded: str, value: Value, language: Language) -> Iterator[Span]:
    """Where the value stands in a folded text."""
    if value.number:
        return _quantity_spans(folded, value, language)
    return _name_spans(folded.replace("\n", " "), value.text)


def statements(folded: str, value: Value, language: Language) -> list[Span]:
    """The spans that surely mean the value. An everyday word such as `no` must end a clause."""
    found = spans(folded, value, language)
    if _EVERYDAY.fullmatch(value.text):
        return [span for span in found if _CLAUSE_END.match(folded, span[1])]
    return list(found)


def numbers(folded: str, value: Value, language: Language) -> Iterator[Span]:
    """Where a quantity's number stands in a folded text, whatever surrounds it."""
    measured = bool(value.unit or value.sign.strip("+-"))
    for match in _NUMBER.finditer(folded):
        if _canonical(match[0], language, measured) == value.number:
            yield match.span()


def same_unit(a: Value, b: Value) -> bool:
    """Whether both are quantities that differ in nothing but the number."""
    if not (a.number and b.number) or a.sign != b.sign:
        return False
    return a.unit == b.unit or bool(a.unit and _unit_pattern(a.unit).fullmatch(b.unit))


def _name_spans(text: str, name: str) -> Iterator[Span]:
    starts = _NUMBER_START if name[:1].isdigit() else _NAME_START
    start = text.find(name) if name else -1
    while start >= 0:
        end = start + len(name)
        if starts.match(text, start) and _ENDS[name[-1].isdigit()].match(text, end):
            yield start, end
        start = text.find(name, start + 1)


def _quantity_spans(text: str, value: Value, language: Language) -> Iterator[Span]:
    ending = _unit_pattern(value.unit) if value.unit else _ENDS[True]
    for start, end in numbers(text, value, language):
        if text.endswith(value.sign, 0, start) and (unit := ending.match(text, end)):
            start -= len(value.sign)
            if _NUMBER_START.match(text, start):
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


@lru_cache(maxsize=1024)
def _unit_pattern(unit: str) -> re.Pattern[str]:
    """What may follow the number: any spelling of the unit, and no longer unit."""
    known = (either for either in map(_either, _SAME_UNITS) if re.fullmatch(either, unit))
    longer = r"\w|[/·^][^\W\d]|\^| (?:per|por) (?:second|segundo|hour|hora)\b"
    longer += r"|[-.]\d" if unit[-1].isdigit() else ""
    return re.compile(rf"[\s-]?(?:{next(known, _either([unit]))})(?!{longer})")


def _either(spellings: list[str]) -> str:
    """A pattern for any of the spellings. Words may be singular or plural; symbols may not."""
    return "|".join(
        spelling.removesuffix("s") + "s?"
        if re.fullmatch(r"[a-z]{4,}(?<!bps)", spelling)
        else re.escape(spelling).replace(r"\ ", r"\s").replace("/", " ?/ ?")
        for spelling in spellings
    )
