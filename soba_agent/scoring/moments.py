"""The dates, weekdays and times of day in a folded text, in English or Spanish."""

import re
from calendar import monthrange
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from dateutil import parser

from soba_agent.scoring.folding import FUNCTION_WORDS
from soba_agent.scoring.numerals import FILL, with_digits


class Moment(NamedTuple):
    """What is known of a point in time."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    weekday: int | None = None
    minute: int | None = None  # of the day
    zone: str | None = None

    def is_named_by(self, said: "Moment") -> bool:
        """Nothing differs, and enough is said: "19 May" names 19 May 2023, but "May" does not."""
        if any(None not in pair and pair[0] != pair[1] for pair in zip(self, said, strict=True)):
            return False
        telling = (self.day, said.day) if self.day else (self.weekday, said.weekday)
        if telling[0] is None and self.minute is None:
            telling = self.month, said.year and said.month
        return None not in telling or None not in (self.minute, said.minute)


class Written(NamedTuple):
    start: int
    end: int
    readings: tuple[Moment, ...]  # "6:30" and "05/06/2023" have two. The literal one is first
    is_bare: bool = False  # only its place makes it one, as in "at 7" and "the 19th"


class _Calendar(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "the", "day", "de", "del"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        (*english, *spanish.split("|"))
        for english, spanish in zip(
            parser.parserinfo.MONTHS,
            re.findall(
                r"\S+",
                """enero|ene febrero marzo abril|abr mayo junio julio agosto septiembre|setiembre
                octubre noviembre diciembre|dic""",
            ),
            strict=True,
        )
    ]

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        """dateutil's own choice of a century depends on today's date."""
        return year if year >= 100 else year + (2000 if year < 70 else 1900)


_PARSER = parser.parser(_Calendar())
_WEEKDAYS = (
    *("mon(?:days?)?|lunes", "tue(?:s|sdays?)?|martes", "wed(?:nesdays?)?|miercoles"),
    *("thu(?:rs?|rsdays?)?|jueves", "fri(?:days?)?|viernes"),
    *(r"sat(?:urdays?|(?=,? \d))|sabados?", r"sun(?:days?|(?=,? \d))|domingos?"),
)
_WEEKDAY = re.compile(rf"\b(?:{'|'.join(f'({each})' for each in _WEEKDAYS)})\b")

_START = r"(?<![\w$€£¥#])(?<!\d[.,:/])"
_END = rf"(?![\w%{FILL}]|[.,:/]\d)"
_NO_NOUN = rf"(?! (?!(?:{'|'.join(sorted(FUNCTION_WORDS))}|sharp|tomorrow)\b)[a-z]|-)"
_MONTH = rf"(?:{'|'.join(name.lower() for names in _Calendar.MONTHS for name in names)})\b"
_DAY = rf"\d\d?(?:st|nd|rd|th|°)?{FILL}*+"
_YEAR = rf"(?:\.?,? (?:of |del? )?|-)(?:1[5-9]|2[01])\d\d{FILL}*+"
_FEASTS = {
    "christmas eve": "24 dec",
    "christmas day": "25 dec",
    "boxing day": "26 dec",
    "new year's eve": "31 dec",
    "new year's day": "1 jan",
    "valentine's day": "14 feb",
    "halloween": "31 oct",
}
_DATE = re.compile(
    rf"{_START}(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?(?:(?=t\d)|{_END})"
    rf"|(?P<year_month>(?:19|20)\d\d-[01]\d|[01]?\d/(?:19|20)\d\d){_END}"
    rf"|(?P<feast>{'|'.join(_FEASTS)})\b(?:{_YEAR}{_END})?"
    rf"|last day of (?P<last>{_MONTH}(?:{_YEAR})?)"
    rf"|(?P<either_order>\d\d?(?P<mark>[-/.])\d\d?(?P=mark)(?:\d\d){{1,2}}|\d\d?/\d\d?){_END}"
    rf"|{_DAY}[ -]?(?:(?:day )?of |de )?{_MONTH}(?! (?:be|have|not)\b)(?:{_YEAR}{_END})?"
    rf"|{_MONTH}(?:\.? (?:the )?{_DAY}(?! ?[ap]\.?m\b)(?:{_YEAR})?|{_YEAR}){_END}"
    rf"|(?:(?<=the )(?=\d\d?[a-z])|(?<=\bel )|(?<=\bdia ))(?P<day>{_DAY}){_END}{_NO_NOUN})"
)

_NUMBER = rf"\d\d?{FILL}*+"
_TIME = re.compile(
    rf"(?:{_START}|(?<=\dt))(?:"
    rf"(?P<offset>half|(?:a )?quarter|{_NUMBER}(?= minutes| past| after)|\d\d?{FILL}++)"
    r"(?: minutes)? (?P<way>past |after |to |till? |before |(?<=half )))?"
    rf"(?:(?P<named>(?:12{FILL}* |12:00 )?(?:noon|midday|mediodia|midnight|medianoche))"
    rf"|(?P<hour>{_NUMBER})(?:(?P<mark>[:.h]|(?<={FILL}) (?:oh )?|(?=\d\d (?:hours|hrs)))"
    rf"(?P<minute>\d\d{FILL}*+|(?<= )\d{FILL}++)(?::00)?"
    rf"| (?P<way_es>y|menos) (?P<offset_es>media|4th{FILL}+|{_NUMBER}))?"
    r"(?P<clock> o'?clock| en punto| ?h(?:rs|ours|oras)?\b)?"
    r"(?: ?(?P<half>[ap])\.? ?m\b|(?: (?:in the|this|at|tomorrow|de la|del|por la|esta))? "
    r"(?P<part>morning|manana|madrugada|afternoon|evening|(?:to)?night|tarde|noche))?)"
    rf"(?:\.? ?(?P<zone>utc|gmt|bst|ces?t|[ecmp][sd]?t|z)\b)?{_END}"
)
_OFFSETS = {"half": 30, "media": 30, "quarter": 15, "a quarter": 15, "4th": 15}  # "cuarto"
_BEFORE_A_TIME = re.compile(r"\b(?:at|for|to|from|until|by|las?) $")
_AFTER_A_BARE_TIME = re.compile(_NO_NOUN)
_JOINT = re.compile(r"t|\.?,? (?:(?:morning|afternoon|evening|at|on|the|el|del|a las?|@|-) ){0,2}")


@lru_cache(maxsize=256)
def moments(folded: str) -> tuple[Written, ...]:
    """In the order of the text. The parts of "Friday 3 May at 9 am" are one moment."""
    text = with_digits(folded)
    return tuple(_joined(text, _without_overlaps([*_dates(text), *_times(text), *_weekdays(text)])))


def _without_overlaps(parts: list[Written]) -> list[Written]:
    """Of two that overlap, the surer is kept, and then the one that starts first."""
    kept: list[Written] = []
    taken: set[int] = set()
    for part in sorted(parts, key=lambda each: (each.is_bare, each.start, -each.end)):
        if taken.isdisjoint(places := range(part.start, part.end)):
            taken.update(places)
            kept.append(part)
    return sorted(kept, key=lambda each: each.start)


def _joined(text: str, parts: list[Written]) -> list[Written]:
    found: list[Written] = []
    for part in parts:
        last = found[-1] if found else None
        if (
            last
            and _JOINT.fullmatch(text, last.end, part.start)
            and all(None in pair for pair in zip(last.readings[0], part.readings[0], strict=True))
        ):
            readings = tuple(_both(*pair) for pair in product(last.readings, part.readings))
            found[-1] = Written(last.start, part.end, readings, last.is_bare and part.is_bare)
        else:
            found.append(part)
    return found


def _both(a: Moment, b: Moment) -> Moment:
    return a._replace(**{name: part for name, part in b._asdict().items() if part is not None})


def _weekdays(text: str) -> Iterator[Written]:
    for match in _WEEKDAY.finditer(text):
        yield Written(*match.span(), (Moment(weekday=(match.lastindex or 0) - 1),))


def _dates(text: str) -> Iterator[Written]:
    for match in _DATE.finditer(text):
        if match["day"]:
            day = int(re.sub(r"\D", "", match["day"]))
            yield Written(*match.span(), (Moment(day=day),), is_bare=True)
            continue
        written = re.sub(rf"{FILL}|°", "", match[0])
        if feast := match["feast"]:
            written = written.replace(feast, _FEASTS[feast])
        if match["last"]:
            if month := _date(f"1 {match['last']}".replace(FILL, ""), day_first=True):
                day = monthrange(month.year or 2001, month.month or 1)[1]
                yield Written(*match.span(), (month._replace(day=day),))
            continue
        if match["year_month"]:
            number, year = sorted(map(int, re.split("[-/]", written)))
            yield from [Written(*match.span(), (Moment(year, number),))] if number <= 12 else []
            continue
        orders = (True, False) if match["either_order"] else (False,)
        readings = tuple(filter(None, (_date(written, order) for order in orders)))
        if re.fullmatch(r"[01]\d/[2-9]\d", written):  # as on a bank card
            readings += (Moment(2000 + int(written[3:]), int(written[:2])),)
        if readings:
            yield Written(*match.span(), readings)


@lru_cache(maxsize=4096)
def _date(written: str, day_first: bool) -> Moment | None:
    """A part that the text leaves out is one that changes with the default."""
    with suppress(ValueError, OverflowError):
        a, b = (
            _PARSER.parse(written, default, dayfirst=day_first)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        year, day = (a.year if a.year == b.year else None), (a.day if a.day == b.day else None)
        return Moment(year, a.month, day) if a.month == b.month else None
    return None


def _times(text: str) -> Iterator[Written]:
    for match in _TIME.finditer(text):
        clock = (match["clock"] or "").strip()
        is_sure = bool(
            match["named"]
            or match["half"]
            or match["part"]
            or match["mark"] in (":", "h")
            or match["way"] in ("past ", "after ", "")
            or "quarter" in match[0]
            or (match["way_es"] and text.endswith("las ", 0, match.start()))
            or clock.endswith(("clock", "punto"))
            or (match["minute"] and clock and (match[0][0] == "0" or not match["mark"]))
        )
        if is_sure or (
            _BEFORE_A_TIME.search(text, max(0, match.start() - 7), match.start())
            and _AFTER_A_BARE_TIME.match(text, match.end())
            and (not clock or text.endswith("las ", 0, match.start()))
        ):
            readings = (Moment(minute=each, zone=match["zone"]) for each in _minutes(match))
            if found := tuple(readings):
                yield Written(*match.span(), found, is_bare=not is_sure)


def _minutes(time: re.Match[str]) -> list[int]:
    """Since midnight. Without a sign of which half of the day is meant, there are two."""
    offset = (time["offset"] or time["offset_es"] or "0").rstrip(FILL)
    minute = _OFFSETS.get(offset) or int(offset)
    if (time["way"] or time["way_es"]) in ("to ", "til ", "till ", "before ", "menos"):
        minute = -minute
    minute += int((time["minute"] or "0").rstrip(FILL))
    if time["named"]:
        hours = [0 if time["named"].endswith(("night", "noche")) else 12]
    elif (hour := int(time["hour"].rstrip(FILL))) > 24 or minute > 59:
        return []
    elif hour <= 12 and (half := time["half"] or time["part"]):
        is_early = half in ("a", "morning", "manana", "madrugada")
        is_small_hour = half.endswith(("night", "noche")) and hour % 12 < 5
        hours = [hour % 12 + (0 if is_early or is_small_hour else 12)]
    else:
        hours = [hour] if hour > 12 or time["hour"][0] == "0" else [hour, hour + 12]
    return [(60 * hour + minute) % 1440 for hour in hours]
