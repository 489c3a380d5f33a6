"""The page of a report, a comparison or a search."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.analysis.search import SearchReport
from soba_agent.report.content import words
from soba_agent.report.content.comparison_page import comparison_page
from soba_agent.report.content.page import Block, Page, Paragraph, Table
from soba_agent.report.content.report_page import report_page
from soba_agent.report.content.search import search_page
from soba_agent.report.text import DAGGER

AnyReport = Report | ComparisonReport | SearchReport


def page_of(figures: AnyReport) -> Page:
    if isinstance(figures, SearchReport):
        return search_page(figures)
    page = report_page(figures) if isinstance(figures, Report) else comparison_page(figures)
    sections = [
        replace(each, blocks=list(_explained(each.blocks)), details=list(_explained(each.details)))
        for each in page.sections
    ]
    return replace(page, main_figures=list(_explained(page.main_figures)), sections=sections)


def _explained(blocks: Iterable[Block]) -> Iterator[Block]:
    """Explains a dagger right under each table that has one."""
    for block in blocks:
        yield block
        rows = block.rows if isinstance(block, Table) else ()
        if any(cell.aside.endswith(DAGGER) for row in rows for cell in row.cells):
            yield Paragraph(f"{DAGGER} {words.DESPITE_INTERVAL}", tone="quiet")
