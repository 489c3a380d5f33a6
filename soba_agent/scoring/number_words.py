"""Numbers that are written out in English or Spanish, such as "forty five" or "ciento doce"."""

import re
from functools import lru_cache

from soba_agent.scoring.folding import TextSpan


def _counted(words: str, first: int, step: int = 1) -> dict[str, int]:
    places = enumerate(words.split())
    return {word: first + step * n for n, spellings in places for word in spellings.split("|")}


_ONES = _counted(
    "one|un|uno|una two|dos three|tres four|cuatro five|cinco six|seis seven|siete eight|ocho "
    "nine|nueve",
    1,
)
_WHOLE = _counted("zero|cero", 0) | _counted(
    "ten|diez eleven|once twelve|doce thirteen|trece fourteen|catorce fifteen|quince "
    "sixteen|dieciseis seventeen|diecisiete eighteen|dieciocho nineteen|diecinueve veinte "
    "veintiun|veintiuno|veintiuna veintidos veintitres veinticuatro veinticinco veintiseis "
    "veintisiete veintiocho veintinueve",
    10,
)
_TENS = _counted(
    "twenty thirty|treinta forty|cuarenta fifty|cincuenta sixty|sesenta seventy|setenta "
    "eighty|ochenta ninety|noventa",
    20,
    10,
)
_HUNDREDS = _counted(
    "cien|ciento doscientos trescientos cuatrocientos quinientos seiscientos setecientos "
    "ochocientos novecientos",
    100,
    100,
)
_VALUES = _ONES | _WHOLE | _TENS | _HUNDREDS
_WORDS = {*_VALUES, "hundred", "thousand", "mil"}


def _any(words: dict[str, int]) -> str:
    return rf"(?:{'|'.join(words)})\b"


_TO_99 = rf"(?:{_any(_TENS)}(?: (?:y )?{_any(_ONES)})?|{_any(_WHOLE)}|{_any(_ONES)})"
_TO_999 = rf"(?:(?:(?:a|{_TO_99}) hundred\b|{_any(_HUNDREDS)})(?: (?:and )?{_TO_99})?|{_TO_99})"
_NUMBER = re.compile(
    rf"\b(?:(?:(?:a|{_TO_999}) thousand|(?:{_TO_999} )?mil)\b(?: (?:and )?{_TO_999})?|{_TO_999})"
    rf"(?P<fraction> (?:point|coma)(?: zero| cero| {_any(_ONES)})+)?"
)


@lru_cache(maxsize=256)
def spelled_numbers(folded: str) -> dict[str, list[TextSpan]]:
    """Each number, in digits, and where it is written out."""
    found: dict[str, list[TextSpan]] = {}
    if _WORDS.isdisjoint(re.findall("[a-z]+", folded)):
        return found  # much quicker than the search below
    for match in _NUMBER.finditer(folded):
        fraction = match["fraction"] or ""
        decimals = "".join(str(_VALUES[word]) for word in fraction.split()[1:])
        number = f"{_whole(match[0].removesuffix(fraction))}.{decimals}".rstrip("0").rstrip(".")
        found.setdefault(number, []).append(match.span())
    return found


def _whole(words: str) -> int:
    thousands = rest = 0
    for word in words.split():
        if word in ("thousand", "mil"):
            thousands, rest = rest or 1, 0
        elif word == "hundred":
            rest = 100 * (rest or 1)
        else:
            rest += _VALUES.get(word, 0)
    return 1000 * thousands + rest
