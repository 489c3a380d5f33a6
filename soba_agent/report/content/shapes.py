"""A chart as data. The HTML report and Matplotlib both draw it, and neither decides anything."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from soba_agent.records import Estimate
from soba_agent.report.text import one_line

MAX_LABEL = 34


class Interval(NamedTuple):
    """A position with its interval; for a bar, its two ends."""

    at: float
    low: float
    high: float

    @classmethod
    def exact(cls, at: float) -> Self:
        return cls(at, at, at)

    @classmethod
    def of(cls, estimate: Estimate | None, scale: float = 100) -> Self | None:
        """In percent or points. A figure that was not measured has no place on a chart."""
        if estimate is None or estimate.value is None:
            return None
        low = estimate.value if estimate.low is None else estimate.low
        high = estimate.value if estimate.high is None else estimate.high
        return cls(scale * estimate.value, scale * low, scale * high)


class Point(NamedTuple):
    x: Interval
    y: Interval
    tip: str
    hollow: bool = False


class Series(NamedTuple):
    name: str  # in the legend, unless empty
    style: int  # picks a colour, and for dots a marker too
    points: Sequence[Point]


@dataclass(frozen=True)
class Axis:
    label: str
    start: float
    end: float
    ticks: Sequence[tuple[float, str]]
    line: float | None = None  # a reference to draw across the panel
    rows: bool = False  # the ticks name rows, from the top down

    @classmethod
    def of_rows(cls, labels: Sequence[str]) -> Self:
        ticks = [(row, _label(text, MAX_LABEL)) for row, text in enumerate(labels)]
        return cls("", len(labels) - 0.5, -0.5, ticks, rows=True)

    @classmethod
    def around(
        cls, label: str, intervals: Iterable[Interval], unit: str = "", line: float | None = None
    ) -> Self:
        """Round ticks that take in zero, the line and all the spans."""
        ends = [0, line or 0, *(end for interval in intervals for end in interval)]
        least, most = min(ends), max(ends)
        rough = max((most - least) / 5, 1)
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough - 1e-9)
        first = math.floor(least / step + 1e-9)
        last = max(math.ceil(most / step - 1e-9), first + 1)
        ticks = [(n * step, _short(n * step) + unit) for n in range(first, last + 1)]
        return cls(label, first * step, last * step, ticks, line)

    def share(self, position: float) -> float:
        """How far along the axis a position lies, in percent."""
        return 100 * (position - self.start) / (self.end - self.start)


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    notes: Sequence[str] = ()  # one for each row, to its right
    backdrop: Sequence[tuple[float, float]] = ()  # the corners of a line to draw behind the series

    @property
    def layers(self) -> list[tuple[Series, list[float]]]:
        """The series in the order of drawing, the first last, with the size of each marker.

        A marker that others would hide is larger than 1, so that it shows around them.
        """
        taken: Counter[tuple[int, float]] = Counter()
        layers = []
        for series in self.series:
            places = [(round(self.x.share(p.x.at)), self._level(p)) for p in series.points]
            layers.append((series, [1 + min(taken[place], 3) * 0.8 for place in places]))
            taken.update(set(places))
        return layers[::-1]

    def _level(self, point: Point) -> float:
        return point.y.at if self.y.rows else round(self.y.share(point.y.at))


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    shape: Literal["dots", "lines", "bars"]
    panels: Sequence[Panel]  # any without a point is left out

    def __post_init__(self) -> None:
        drawn = [panel for panel in self.panels if any(each.points for each in panel.series)]
        object.__setattr__(self, "panels", drawn)

    @property
    def legend(self) -> dict[str, int]:
        drawn = (each for panel in self.panels for each in panel.series if each.points)
        return {_label(each.name, 60): each.style for each in drawn if each.name}

    @property
    def empty(self) -> bool:
        return not self.panels


def _label(name: str, most: int) -> str:
    """Long names lose their middle, since those of one run often differ only at the end."""
    text, half = one_line(name), most // 2
    return text if len(text) <= most else f"{text[: half - 1]}…{text[-half:]}"


def _short(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(number) >= size:
            return f"{number / size:g}{suffix}"
    return f"{number:g}"
