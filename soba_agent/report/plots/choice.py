"""The report's charts as Matplotlib figures."""

from typing import TYPE_CHECKING

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.errors import InputError, needs_extra
from soba_agent.report.content.about import title
from soba_agent.report.content.charts import charts
from soba_agent.report.content.page import sides
from soba_agent.report.content.shapes import Chart
from soba_agent.report.content.sweeps import sweep_chart
from soba_agent.report.text import plural

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(
    figures: Report | ComparisonReport, kind: str | None = None, against: str | None = None
) -> "Figure":
    """Draw one kind of chart; by default the experiment's main one, or the first with data.

    With `against`, a setting of a sweep, `kind` names the figure to draw against it.
    """
    chart = _of_kind(figures, kind) if against is None else sweep_chart(figures, kind, against)
    if chart.empty:
        raise InputError(f"There is nothing to plot: {kind or 'the figure'} was not measured.")
    with needs_extra("notebook", "Plotting"):
        from soba_agent.report.plots.drawing import draw
    return draw(chart, _origin(figures), figures.simulated)


def _of_kind(figures: Report | ComparisonReport, kind: str | None) -> Chart:
    available = charts(figures)
    if not available:
        raise InputError("There is nothing to plot: no trial was completed.")
    if chart := available.get(next(iter(available)) if kind is None else kind):
        return chart
    raise InputError(f"These results have no {kind!r} plot. Choose from: {', '.join(available)}.")


def _origin(figures: Report | ComparisonReport) -> str:
    """A plot travels alone, so it says what was measured."""
    name = "comparison"
    if isinstance(figures, Report):
        name = f"{figures.name}, {plural(figures.size, 'quartet')}"
    return f"SoBA {name}: {title(side.settings for side in sides(figures))}"
