"""Units of measurement: the spellings of one unit, and telling a unit from any other word."""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from soba_agent.scoring.folding import FUNCTION_WORDS

# The units that convert exactly into each other: the spellings of each and its size, from the
# smallest. A spelling may be in several families, as "pounds" is.
_CURRENCIES = [
    {"cents|centavos|¢": 1, "$|us$|us $|usd|us dollars|dollars|dolares|bucks": 100},
    {"cents|euro cents|centimos": 1, "€|eur|euros": 100},
    {"pence|p": 1, "£|gbp|pounds sterling|pounds|quid|libras": 100},
    {"cents": 1, "a$|au$|aud|australian dollars|dollars|$": 100},
    {"cents": 1, "c$|ca$|cad|canadian dollars|dollars|$": 100},
    {"chf|swiss francs|francs|francos": 1},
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
        "wk|wks|weeks|semanas": 604_800_000,
        "fortnights": 1_209_600_000,
    },
    {"mo|months|meses|mes": 1, "yr|years|yrs|anos": 12, "decades|decadas": 120},
    {"bp|bps|basis points|puntos basicos": 1, "%|percent|per cent|pct|por ciento": 100},
    {'in|inches|inch|"|pulgadas': 1, "ft|feet|foot|'|pies": 12, "yd|yards": 36},
    {"oz|ounces|onzas": 1, "lb|lbs|pounds|libras": 16, "stone": 224},
    *(
        {"kb|kilobytes": 1, "mb|megabytes": k, "gb|gigabytes|gigs": k**2, "tb|terabytes": k**3}
        for k in (1000, 1024)
    ),
    {"kib|kibibytes": 1, "mib|mebibytes": 2**10, "gib|gi|gibibytes": 2**20, "tib|tebibytes": 2**30},
    {
        "nm|nanometres|nanometers|nanometros": 1,
        "μm|microns|micrometres|micrometers|micras": 1000,
        "mm|millimetres|millimeters|milimetros": 10**6,
        "cm|centimetres|centimeters|centimetros": 10**7,
        "m|metres|meters|metros": 10**9,
        "km|kilometres|kilometers|kilometros": 10**12,
    },
    {
        "mcg|μg|ug|micrograms|microgramos": 1,
        "mg|milligrams|miligramos": 1000,
        "g|grams|gramos": 10**6,
        "kg|kgs|kilos|kilograms|kilogramos": 10**9,
        "t|tonnes|metric tons|metric ton|toneladas": 10**12,
    },
    {
        "μl|microlitres|microliters": 1,
        "ml|millilitres|milliliters|mililitros|cc": 1000,
        "cl": 10_000,
        "l|litres|liters|litros": 10**6,
    },
    {
        "hz|hertz|hercios": 1,
        "khz|kilohertz|kilohercios": 1000,
        "mhz|megahertz|megahercios": 10**6,
        "ghz|gigahertz|gigahercios": 10**9,
    },
    {
        "bit/s|bits/s|bps|bits per second|bits por segundo": 1,
        "kbit/s|kbps|kilobits per second|kilobits por segundo": 1000,
        "mbit/s|mbps|mb/s|megabits|megabits per second|megabits por segundo": 10**6,
        "gbit/s|gbps|gb/s|gigabits|gigabits per second|gigabits por segundo": 10**9,
    },
    {
        "w|watts|vatios": 1,
        "kw|kilowatts|kilovatios": 1000,
        "mw|megawatts": 10**6,
        "gw|gigawatts": 10**9,
    },
    {"wh|watt hours": 1, "kwh|kilowatt hours": 1000, "mwh|megawatt hours": 10**6},
    {"v|volts|voltios": 1, "kv|kilovolts": 1000},
    *(
        {spellings: 1}
        for spellings in (
            "x|×|times|fold|veces",
            "sq ft|sq. ft|sqft|ft2|square feet|square foot|pies cuadrados",
            "m2|sq m|sqm|square metres|square meters|metros cuadrados",
            "ha|hectares|hectareas",
            "ω|ohms|ohmios",
            "mi|miles|millas",
            "km/h|kph|kilometres per hour|kilometers per hour|kilometros por hora",
            "mph|miles per hour",
            "g/l|grams per litre|grams per liter|gramos por litro",
            "°c|° c|c|celsius|degrees celsius|degrees c|grados celsius|grados centigrados"
            "|degrees|grados|°",
            "°f|° f|f|fahrenheit|degrees fahrenheit|degrees f|grados fahrenheit|degrees|grados|°",
        )
    ),
]
_OTHER_UNITS = (
    "quarters|century|centuries|furlongs|acres|tons|gallons|pints|knots|amps|amperes|joules"
    "|calories|bits|bytes|kelvin|square|cubic"
)
_LONGER = (
    r"(?<!['h])\w|[a-z]|[/·^](?!mo|yr|year|night|day|week|person|user|seat|mes|ano)[^\W\d]|\^"
    r"| (?:(?:per|por) (?:second|segundo|hour|hora)|ago|celsius|fahrenheit)\b|(?<=°) [cf]\b"
)


class Unit(NamedTuple):
    name: str  # its first spelling
    after: re.Pattern[str]  # what may follow a number: any of its spellings, and no longer unit
    before: re.Pattern[str] | None  # the same, for a currency
    size: int  # in the smallest unit that converts into it


def _either(spellings: str) -> str:
    return "|".join(map(_spelling, sorted(spellings.split("|"), key=len, reverse=True)))


def _spelling(unit: str) -> str:
    """Words may be singular or plural; symbols may not."""
    pattern = re.sub(r"\b(?=[a-z]{4})([a-z]+?)s?\b(?<!bps)", r"\1s?", re.escape(unit))
    return pattern.replace(r"\ ", r"\s").replace("/", " ?/ ?")


_FAMILIES = [*_MEASURES, *_CURRENCIES]
_KNOWN = re.compile(
    r"(?:nano|micro|milli|centi|kilo|mega|giga|tera|peta)?"
    rf"(?:{'|'.join(map(_either, [*chain(*_FAMILIES), _OTHER_UNITS]))})"
)


@lru_cache(maxsize=1024)
def families(unit: str, is_money: bool = False) -> tuple[tuple[Unit, ...], ...]:
    """For each meaning of a unit: the unit itself, and then those that convert into it."""
    found = tuple(
        tuple(
            _unit(each, family in _CURRENCIES, family[each])
            for each in sorted(family, key=lambda each: each != spellings)
        )
        for family in (_FAMILIES if _KNOWN.fullmatch(unit) else ())
        for spellings in family
        if re.fullmatch(_either(spellings), unit)
    )
    if unit in ("$", "dollars"):  # which of the dollars is not said
        return found[:1]
    return found or ((_unit(unit, is_money, 1),),)


def _unit(names: str, is_money: bool, size: int) -> Unit:
    spellings = _either(names)
    longer = r"\w| cents" if is_money else _LONGER + (r"|[-.]\d" if names[-1].isdigit() else "")
    after = re.compile(rf"[\s-]?(?:de )?(?:{spellings})(?!{longer})")
    before = re.compile(rf"(?<!\w)(?:{spellings}) ?\$?$") if is_money else None
    return Unit(names.partition("|")[0], after, before, size)


def is_known_unit(word: str) -> bool:
    return word not in FUNCTION_WORDS and _KNOWN.fullmatch(word) is not None


def looks_like_a_unit(word: str) -> bool:
    """For a word that follows a number: a known unit, a symbol or an abbreviation."""
    abbreviation = len(word) <= 3 and word not in FUNCTION_WORDS
    return abbreviation or not word.isalpha() or is_known_unit(word)
