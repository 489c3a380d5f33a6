"""Units of measurement: the spellings of one unit, and telling a unit from any other word."""

import re
from functools import lru_cache

from soba_agent.scoring.folding import FUNCTION_WORDS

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
        "kb|kilobytes",
        "mb|megabytes",
        "gb|gigabytes",
        "tb|terabytes",
        "ms|milliseconds|milisegundos",
        "s|sec|seconds|segundos",
        "min|minutes|minutos",
        "h|hr|hrs|hours|horas",
        "d|days|dias",
        "wk|weeks|semanas",
        "mo|months|month|meses|mes",
        "yr|years|yrs|anos",
        "w|watts|vatios",
        "kw|kilowatts|kilovatios",
        "mm|millimetres|millimeters|milimetros",
        "cm|centimetres|centimeters|centimetros",
        "m|metres|meters|metros",
        "km|kilometres|kilometers|kilometros",
        "ft|feet|foot|pies",
        "mi|miles|millas",
        "g|grams|gramos",
        "kg|kilos|kilograms|kilogramos",
        "t|tonnes|metric tons|metric ton|toneladas",
        "lb|lbs|pounds|libras",
        "l|litres|liters|litros",
        "g/l|grams per litre|grams per liter|gramos por litro",
        "°c|° c|degrees celsius|grados celsius",
        "million|millones|mn|m",
        "billion|bn|b",
        "$|usd|dollars|dolares",
        "€|eur|euros",
        "£|gbp|pounds sterling",
    )
]
_OTHER_UNITS = (
    "fortnights|quarters|decades|century|centuries|inch|inches|yards|furlongs|acres|hectares|tons"
    "|ounces|gallons|pints|knots|volts|amps|amperes|joules|calories|hertz|bits|bytes|degrees"
    "|grados|kelvin|celsius|fahrenheit|cents|pence|square|cubic|dozen|times|veces"
    # A number before a month is a date.
    "|january|february|march|april|june|july|august|september|october|november|december"
    "|enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre"
)


def _either(spellings: list[str]) -> str:
    """A pattern for any of the spellings. Words may be singular or plural; symbols may not."""
    return "|".join(
        spelling.removesuffix("s") + "s?"
        if re.fullmatch(r"[a-z]{4,}(?<!bps)", spelling)
        else re.escape(spelling).replace(r"\ ", r"\s").replace("/", " ?/ ?")
        for spelling in spellings
    )


_KNOWN = re.compile(
    r"(?:nano|micro|milli|centi|kilo|mega|giga|tera|peta)?"
    rf"(?:{'|'.join(map(_either, [*_SAME_UNITS, _OTHER_UNITS.split('|')]))})"
)


@lru_cache(maxsize=1024)
def unit_pattern(unit: str) -> re.Pattern[str]:
    """What may follow the number: any spelling of the unit, and no longer unit."""
    known = (either for either in map(_either, _SAME_UNITS) if re.fullmatch(either, unit))
    longer = r"\w|[/·^][^\W\d]|\^| (?:per|por) (?:second|segundo|hour|hora)\b"
    longer += r"|[-.]\d" if unit[-1].isdigit() else ""
    return re.compile(rf"[\s-]?(?:{next(known, _either([unit]))})(?!{longer})")


def is_known_unit(word: str) -> bool:
    return _KNOWN.fullmatch(word) is not None


def looks_like_a_unit(word: str) -> bool:
    """For a word that follows a number: a known unit, a symbol or an abbreviation."""
    abbreviation = len(word) <= 3 and word not in FUNCTION_WORDS
    return abbreviation or not word.isalpha() or is_known_unit(word)
