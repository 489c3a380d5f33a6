"""Where a chart's series are named beside their points, so that it needs no legend."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from soba_agent.report.content.shapes import Chart
from soba_agent.report.text import one_line

# In pixels, on the smallest panel that is drawn. Labels that fit there fit on any larger one.
WIDTH, HEIGHT, LETTER, LINE, GAP, MARKER = 270, 170, 6.2, 13, 9, 5
MAX_SERIES = 12
MAX_AT_LINE_END = 16  # letters


class SeriesLabel(NamedTuple):
    """It starts GAP pixels from its place, which is in percent of the panel from the lower left."""

    text: str
    style: int
    x: float
    y: float
    leftwards: bool = False


class _BoundingBox(NamedTuple):
    left: float
    right: float
    bottom: float
    top: float

    def overlaps(self, other: "_BoundingBox") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top


def placed(chart: Chart) -> list[list[SeriesLabel]]:
    """For each panel. Empty if any name has no room, and then the chart has a legend."""
    found = []
    for panel in chart.panels:
        series = [each for each in panel.series if each.name and each.points]
        if panel.y.rows or len(series) > MAX_SERIES:
            return []
        wanted = [
            SeriesLabel(one_line(name), style, panel.x.share(last.x.at), panel.y.share(last.y.at))
            for name, style, (*_, last) in series
        ]
        labels = _at_line_ends(wanted) if chart.shape == "lines" else _beside_points(wanted)
        if len(labels) < len(wanted):
            return []
        found.append(labels)
    return found if any(found) else []


def _at_line_ends(wanted: Sequence[SeriesLabel]) -> list[SeriesLabel]:
    """In the right margin, pushed apart as little as it takes."""
    if any(len(each.text) > MAX_AT_LINE_END for each in wanted):
        return []
    step = 100 * LINE / HEIGHT
    labels: list[SeriesLabel] = []
    for below, each in enumerate(sorted(wanted, key=lambda label: label.y)):
        highest = 100 - step * (len(wanted) - below - 1)
        lowest = labels[-1].y + step if labels else 0
        labels.append(each._replace(x=100, y=min(max(each.y, lowest), highest)))
    return labels


def _beside_points(wanted: Sequence[SeriesLabel]) -> list[SeriesLabel]:
    places = [(each.x * WIDTH / 100, each.y * HEIGHT / 100) for each in wanted]
    taken = [_BoundingBox(x - MARKER, x + MARKER, y - MARKER, y + MARKER) for x, y in places]
    labels = []
    for each in wanted:
        for label, box in _candidates(each):
            is_inside = box.left >= 0 and box.right <= WIDTH + GAP and 0 <= label.y <= 104
            if is_inside and not any(map(box.overlaps, taken)):
                labels.append(label)
                taken.append(box)
                break
    return labels


def _candidates(label: SeriesLabel) -> Iterator[tuple[SeriesLabel, _BoundingBox]]:
    """The nearest first. None is level with the point, where its interval is drawn."""
    x, length = label.x * WIDTH / 100, LETTER * len(label.text)
    for lines, leftwards in product((0.6, -0.6, 1.6, -1.6, 2.6, -2.6, 3.6, -3.6), (False, True)):
        y = label.y * HEIGHT / 100 + lines * (LINE + 0.1)
        left = x - GAP - length if leftwards else x + GAP
        box = _BoundingBox(left, left + length, y - LINE / 2, y + LINE / 2)
        yield label._replace(y=100 * y / HEIGHT, leftwards=leftwards), box
