"""Reports as one self-contained HTML file, and as fragments for a notebook."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from markupsafe import Markup

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.analysis.fix import FixReport
from soba_agent.analysis.search import SearchReport
from soba_agent.records import TracedResult
from soba_agent.report.content.charts import charts, main_chart
from soba_agent.report.content.outline import AnyReport, page_of
from soba_agent.report.content.page import Page, Paragraph
from soba_agent.report.html.browser import browser_html
from soba_agent.report.html.templates import asset, render

MAX_BYTES = 9_500_000  # of the whole file
MAX_FIGURE_BYTES = 4_000_000  # of all but the transcripts
_TRANSCRIPTS = "<!-- transcripts -->"
_AROUND_TRANSCRIPTS = 30_000  # bytes kept for the browser's own markup and script


def report_html(
    report: Report, quartets: Iterable[Sequence[TracedResult]], total_quartets: int
) -> str:
    """`quartets` yields the results of one quartet at a time, and is read as far as fits."""
    page = figures_html(report)
    budget = MAX_BYTES - _AROUND_TRANSCRIPTS - len(page.encode())
    return page.replace(_TRANSCRIPTS, browser_html(report, quartets, total_quartets, budget))


def report_fragment(figures: AnyReport) -> str:
    return render("fragment.html", page=page_of(figures))


def search_html(report: SearchReport | FixReport) -> str:
    return _html(page_of(report), charts={}, main_chart=None, transcripts=None)


def figures_html(figures: Report | ComparisonReport) -> str:
    """The figures of as many variants as fit: all of them, short of many dozens."""
    shown = count = len(figures.variants if isinstance(figures, Report) else figures.sides)
    while True:
        part = _first(figures, shown)
        page = page_of(part)
        if shown < count:
            text = (
                f"To keep this file small, it shows the figures of the first {shown:,} of "
                f"{count:,} variants. The JSON output has them all."
            )
            page = replace(page, warnings=[Paragraph(text, tone="warn"), *page.warnings])
        transcripts = Markup(_TRANSCRIPTS) if isinstance(part, Report) else None
        html = _html(
            page, charts=charts(part), main_chart=main_chart(part), transcripts=transcripts
        )
        size = len(html.encode())
        if size <= MAX_FIGURE_BYTES or shown == 1:
            return html
        shown = max(1, int(0.95 * shown * MAX_FIGURE_BYTES / size))


def _html(page: Page, **values: object) -> str:
    """It may run only the script that has this digest."""
    script = base64.b64encode(hashlib.sha256(asset("browser.js").encode()).digest()).decode()
    return render("page.html", page=page, script=script, **values)


def _first(figures: Report | ComparisonReport, count: int) -> Report | ComparisonReport:
    if isinstance(figures, Report):
        return figures.model_copy(update={"variants": figures.variants[:count]})
    labels = {side.label for side in figures.sides[:count]}
    differences = tuple(pair for pair in figures.differences if pair.label in labels)
    ranking = tuple(each for each in figures.ranking if each.label in labels)
    return figures.model_copy(
        update={"sides": figures.sides[:count], "differences": differences, "ranking": ranking}
    )
