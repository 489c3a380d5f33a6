"""The page of a report, a comparison or a search."""

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.analysis.fix import FixReport
from soba_agent.analysis.search import SearchReport
from soba_agent.report.content.comparison_page import comparison_page
from soba_agent.report.content.fix import fix_page
from soba_agent.report.content.gaps import without_gaps
from soba_agent.report.content.page import Page
from soba_agent.report.content.report_page import report_page
from soba_agent.report.content.search import search_page

AnyReport = Report | ComparisonReport | SearchReport | FixReport


def page_of(figures: AnyReport) -> Page:
    if isinstance(figures, SearchReport):
        return search_page(figures)
    if isinstance(figures, FixReport):
        return fix_page(figures)
    page = report_page(figures) if isinstance(figures, Report) else comparison_page(figures)
    return without_gaps(page)
