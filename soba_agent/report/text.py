"""How numbers are spelt, and how text from users and models is made safe to show."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

from soba_agent.records import Estimate, Metric

T = TypeVar("T")

NOTHING = "n/a"
UNKNOWN = "unknown"
DAGGER = "†"

# Control codes steer a terminal, direction overrides reorder a line, and a lone surrogate cannot
# be encoded at all.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@lru_cache(maxsize=256)  # the trials of a quartet share most of their text
def printable(text: str) -> str:
    """The text with everything that would act, rather than show, spelt out as an escape."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: list[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def names(every: Sequence[str], most: int = 4) -> str:
    """In a sentence. Past `most` they are counted, and one that has a comma is quoted."""
    shown = [f"“{name}”" if "," in name else name for name in (shorten(n, 100) for n in every)]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} others"]
    return listed(shown)


def percent(fraction: float | None) -> str:
    return NOTHING if fraction is None else f"{100 * fraction:.1f}%"


def whole_percent(fraction: float, line: float | None = None) -> str:
    """For a sentence. It keeps a decimal where rounding would reach 0%, 100% or a pass line."""
    text = f"{fraction:.0%}"
    is_marked = text in {f"{each:.0%}" for each in (0, line or 0, 1)}
    is_exact = abs(100 * fraction - round(100 * fraction)) < 1e-9
    return percent(fraction) if is_marked and not is_exact else text


def signed(number: float, digits: int = 1) -> str:
    return f"{number:+.{digits}f}" if number else f"{0:.{digits}f}"


def interval(estimate: Estimate, form: str, scale: float = 100) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f"[{scale * estimate.low:{form}}, {scale * estimate.high:{form}}]"


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def effect_size(primary: Metric, size: float | None = None) -> str:
    """As in "an asymmetry of 10.0 points", or "a self weight of 0.50 reports"."""
    name = with_article(primary.label)
    if not primary.is_difference:  # only its difference from another is tested
        name = f"a difference in {primary.label}"
    return name if size is None else f"{name} of {in_unit(primary, size)}"


def in_unit(figure: Metric | None, size: float) -> str:
    """Without its sign. Rates and their differences are in points."""
    if figure and figure.unit == "number":
        return f"{abs(size):.2f} {figure.counted_in}".rstrip()
    return f"{100 * abs(size):.1f} points"


def amount(count: int | None) -> str:
    return UNKNOWN if count is None else f"{count:,}"


def money(cost: float | None) -> str:
    """A cost in the currency of the prices given. A small one is never rounded to nothing."""
    if cost is None:
        return UNKNOWN
    if 0 < cost < 0.0001:
        return "under 0.0001"
    return f"{cost:.4f}" if 0 < cost < 1 else f"{cost:,.2f}"


def thinned(items: Sequence[T], most: int) -> list[T]:
    """Evenly spaced items of a long series, always with the first and the last."""
    step = max(1, -(-(len(items) - 1) // (most - 1)))
    return [*items[:-1:step], *items[-1:]]
