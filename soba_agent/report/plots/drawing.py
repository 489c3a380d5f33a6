"""Drawing a Chart with Matplotlib, without pyplot and its global state."""

import io
import math
import textwrap

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from soba_agent.report.content import labels, words
from soba_agent.report.content.shapes import Chart, Panel, Series
from soba_agent.report.text import one_line, shorten

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#444B57", "#CC79A7", "#E69F00", "#56B4E9")
MARKERS = "os^Dv"
INK, QUIET, GRID, BAND = "#1F2933", "#5B6675", "#E4E7EB", "#F6F7F9"
WIDTH = 9.0  # inches


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Jupyter knows how to show a Figure only once pyplot has been used."""
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def draw(chart: Chart, origin: str, simulated: bool) -> Figure:
    across = min(len(chart.panels), 2)
    down = math.ceil(len(chart.panels) / across)
    width = WIDTH if across > 1 or chart.panels[0].y.rows else 6.5
    tallest = max(0.9 + 0.27 * len(p.y.ticks) if p.y.rows else 3.4 for p in chart.panels)
    letters = int(width * 15)
    caption = [shorten(one_line(origin), letters), *textwrap.wrap(chart.caption, letters)]
    placed = labels.placed(chart)
    legend = {} if placed else chart.legend
    legend_columns = max(1, min(5, int(width * 11 / (max(map(len, ["", *legend])) + 7))))
    above = 0.48 + 0.15 * len(caption)
    below = 0.1 + 0.24 * math.ceil(len(legend) / legend_columns)
    height = above + down * tallest + below
    figure = _Figure((width, height), dpi=110, facecolor="white")
    figure.set_layout_engine(
        "constrained",
        rect=(0.01, below / height, 0.98, 1 - (above + below) / height),
        wspace=0.06,
        hspace=0.08,
    )
    for index, panel in enumerate(chart.panels):
        axes = figure.add_subplot(down, across, index + 1)
        _frame(axes, panel, labelled=not index % across or panel.y != chart.panels[index - 1].y)
        for series, sizes in panel.layers:
            _series(axes, series, sizes, chart.shape, faint=not panel.y.rows)
        for label in placed[index] if placed else ():
            _label(axes, label)
    title = shorten(one_line(chart.title), int(width * 7.5))
    figure.text(0.015, 1 - 0.1 / height, title, va="top", size=13, weight="bold", color=INK)
    figure.text(0.015, 1 - 0.37 / height, "\n".join(caption), va="top", size=8.5, color=QUIET)
    if simulated:
        stamp = {"boxstyle": "round,pad=0.3", "facecolor": "#FDF0C8", "edgecolor": "none"}
        top = 1 - 0.14 / height
        figure.text(0.985, top, words.SIMULATED, ha="right", va="top", size=9, bbox=stamp, c=INK)
    if legend:
        figure.legend(
            [_key(style, chart.shape) for style in legend.values()],
            list(legend),
            loc="lower center",
            ncols=legend_columns,
            frameon=False,
            fontsize=9,
            labelcolor=INK,
        )
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False)  # users' names may hold dollar signs
    return figure


def _frame(axes: Axes, panel: Panel, labelled: bool) -> None:
    title = shorten(one_line(panel.title), 40)
    axes.set_title(title, loc="left", size=10.5, weight="bold", color=INK)
    for axis, ours in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        axis.set_ticks([at for at, _ in ours.ticks], [text for _, text in ours.ticks])
        axis.set_label_text(ours.label, size=9, color=QUIET)
        axis.grid(color=GRID)
        axis.grid(not ours.rows)
    axes.set(xlim=(panel.x.start, panel.x.end), ylim=(panel.y.start, panel.y.end))
    axes.set(axisbelow=True, facecolor="white")
    axes.tick_params(length=0, pad=7, labelsize=9, labelcolor=INK)
    axes.tick_params(labelleft=labelled or not panel.y.rows)
    axes.spines[:].set_visible(False)
    if panel.x.line is not None:
        axes.axvline(panel.x.line, color=QUIET, linestyle="--", linewidth=1, clip_on=False)
    if panel.y.line is not None:
        axes.axhline(panel.y.line, color=QUIET, linestyle="--", linewidth=1, clip_on=False)
    if panel.backdrop:
        axes.plot(*zip(*panel.backdrop, strict=True), c=QUIET, lw=7, alpha=0.22, clip_on=False)
    for row in range(0, len(panel.y.ticks) * panel.y.rows, 2):
        axes.axhspan(row - 0.5, row + 0.5, color=BAND, linewidth=0, zorder=0)
    for row, note in enumerate(panel.notes):
        at = axes.get_yaxis_transform()
        axes.annotate(note, (1, row), (8, 0), at, "offset points", va="center", size=9, c=INK)


def _series(axes: Axes, series: Series, sizes: list[float], shape: str, faint: bool) -> None:
    colour = COLOURS[series.style % len(COLOURS)]
    if shape == "bars":
        for x, y, *_ in series.points:
            axes.barh(y.at, x.high - x.low, 0.66, x.low, color=colour, ec="white")
        return
    if shape == "lines":
        xs, ys = [p.x.at for p in series.points], [p.y.at for p in series.points]
        axes.plot(xs, ys, color=colour, linewidth=1.8, clip_on=False)
    for (x, y, _, hollow), size in zip(series.points, sizes, strict=True):
        for xs, ys in (([x.low, x.high], [y.at] * 2), ([x.at] * 2, [y.low, y.high])):
            axes.plot(xs, ys, color=colour, lw=1.5, alpha=0.45 if faint else 1, clip_on=False)
        axes.plot(
            x.at,
            y.at,
            marker=MARKERS[series.style % len(MARKERS)],
            markersize=6 * size,
            markeredgewidth=1.4,
            color=colour,
            markerfacecolor="white" if hollow or size > 1 else colour,
            zorder=3,
            clip_on=False,
        )


def _label(axes: Axes, label: labels.SeriesLabel) -> None:
    axes.annotate(
        label.text,
        (label.x / 100, label.y / 100),
        (0.75 * labels.GAP * (-1 if label.leftwards else 1), 0),
        "axes fraction",
        "offset points",
        ha="right" if label.leftwards else "left",
        va="center",
        size=9,
        weight="bold",
        color=COLOURS[label.style % len(COLOURS)],
        annotation_clip=False,
    )


def _key(style: int, shape: str) -> Artist:
    colour = COLOURS[style % len(COLOURS)]
    if shape == "bars":
        return Patch(facecolor=colour)
    return Line2D([], [], color=colour, marker=MARKERS[style % len(MARKERS)], linestyle="none")
