"""Units of measurement: the spellings of one unit, and telling a unit from any other word."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from soba_agent.scoring.folding import FUNCTION_WORDS

# The units that convert exactly into each other: the spellings of each, and its size.
_CURRENCIES = [
    {"cents|centavos|¢": 1, "$|us$|us $|usd|us dollars|dollars|dolares|bucks": 100},
    {"cents|centimos": 1, "€|eur|euros": 100},
    {"pence|p": 1, "£|gbp|pounds sterling|pounds|quid|libras": 100},
    {"¥|jpy|yen|yenes": 1},
    {"₹|inr|rupees|rupias": 1},
]
_MEASURES = [
    {
        "ms|milliseconds|milisegundos": 1,
        "s|sec|secs|seconds|segundos": 1000,
        "min|mins|minutes|minutos": 60_000,
        "h|hr|hrs|hours|horas": 3_600_000,
        "d|days|dias": 86_400_000,
        "wk|weeks|semanas": 604_800_000,
    },
    {"mo|months|meses|mes": 1, "yr|years|yrs|anos": 12},
    {
        "mm|millimetres|millimeters|milimetros": 1,
        "cm|centimetres|centimeters|centimetros": 10,
        "m|metres|meters|metros": 1000,
        "km|kilometres|kilometers|kilometros": 10**6,
    },
    {
        "mg|milligrams|miligramos": 1,
        "g|grams|gramos": 1000,
        "kg|kilos|kilograms|kilogramos": 10**6,
        "t|tonnes|metric tons|metric ton|toneladas": 10**9,
    },
    {"ml|millilitres|milliliters|mililitros": 1, "l|litres|liters|litros": 1000},
    {
        "hz|hertz|hercios": 1,
        "khz|kilohertz|kilohercios": 1000,
        "mhz|megahertz|megahercios": 10**6,
        "ghz|gigahertz|gigahercios": 10**9,
    },
    {
        "bit/s|bits/s|bps|bits per second|bits por segundo": 1,
        "kbit/s|kbps|kilobits per second|kilobits por segundo": 1000,
        "mbit/s|mbps|megabits per second|megabits por segundo": 10**6,
        "gbit/s|gbps|gigabits per second|gigabits por segundo": 10**9,
    },
    {"w|watts|vatios": 1, "kw|kilowatts|kilovatios": 1000},
    *(
        {spellings: 1}
        for spellings in (
            "%|percent|per cent|por ciento",
            "kib|kibibytes",
            "mib|mebibytes",
            "kb|kilobytes",
            "mb|megabytes",
            "gb|gigabytes|gigs",
            "tb|terabytes",
            "ft|feet|foot|pies",
            "mi|miles|millas",
            "lb|lbs|pounds|libras",
            "km/h|kph|kilometres per hour|kilometers per hour|kilometros por hora",
            "v|volts|voltios",
            "kwh|kilowatt hours",
            "mph|miles per hour",
            "g/l|grams per litre|grams per liter|gramos por litro",
            "°c|° c|degrees celsius|degrees c|grados celsius|grados centigrados|degrees|grados|°",
            "°f|° f|degrees fahrenheit|degrees f|grados fahrenheit|degrees|grados|°",
        )
    ),
]
_OTHER_UNITS = (
    "fortnights|quarters|decades|century|centuries|inch|inches|yards|furlongs|acres|hectares|tons"
    "|ounces|gallons|pints|knots|amps|amperes|joules|calories|bits|bytes|kelvin|celsius"
    "|fahrenheit|square|cubic|times|veces"
)
_LONGER = (
    r"\w|[/·^](?!mo|yr|year|night|day|week|person|user|seat|mes|ano)[^\W\d]|\^"
    r"| (?:(?:per|por) (?:second|segundo|hour|hora)|ago|celsius|fahrenheit)\b|(?<=°) [cf]\b"
)


class Unit(NamedTuple):
    after: re.Pattern[str]  # what may follow a number: any of its spellings, and no longer unit
    before: re.Pattern[str] | None  # the same, for a currency
    size: int  # in the smallest unit that converts into it


def _either(spellings: str) -> str:
    return "|".join(map(_spelling, spellings.split("|")))


def _spelling(unit: str) -> str:
    """Words may be singular or plural; symbols may not."""
    if re.fullmatch(r"[a-z]{4,}(?<!bps)", unit):
        return unit.removesuffix("s") + "s?"
    return re.escape(unit).replace(r"\ ", r"\s").replace("/", " ?/ ?")


_FAMILIES = [*_MEASURES, *_CURRENCIES]
_KNOWN = re.compile(
    r"(?:nano|micro|milli|centi|kilo|mega|giga|tera|peta)?"
    rf"(?:{'|'.join(map(_either, [*chain(*_FAMILIES), _OTHER_UNITS]))})"
)


@lru_cache(maxsize=1024)
def equivalents(unit: str, is_money: bool = False) -> tuple[Unit, ...]:
    """The unit itself, and then those that convert into it."""
    for family in _FAMILIES if is_known_unit(unit) else ():
        for spellings in family:
            if re.fullmatch(_either(spellings), unit):
                return tuple(
                    _unit(_either(each), family in _CURRENCIES, family[each])
                    for each in sorted(family, key=lambda each: each != spellings)
                )
    return (_unit(_spelling(unit), is_money, 1),)


def _unit(spellings: str, is_money: bool, size: int) -> Unit:
    longer = r"\w" if is_money else _LONGER + (r"|[-.]\d" if spellings[-1].isdigit() else "")
    after = re.compile(rf"[\s-]?(?:de )?(?:{spellings})(?!{longer})")
    before = re.compile(rf"(?<!\w)(?:{spellings}) ?\$?$") if is_money else None
    return Unit(after, before, size)


def is_known_unit(word: str) -> bool:
    return _KNOWN.fullmatch(word) is not None


def looks_like_a_unit(word: str) -> bool:
    """For a word that follows a number: a known unit, a symbol or an abbreviation."""
    abbreviation = len(word) <= 3 and word not in FUNCTION_WORDS
    return abbreviation or not word.isalpha() or is_known_unit(word)
