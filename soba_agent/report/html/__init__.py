"""Reports as HTML, with the transcript browser."""

from soba_agent.report.html.pages import (
    comparison_fragment,
    comparison_html,
    report_fragment,
    report_html,
)

__all__ = ["comparison_fragment", "comparison_html", "report_fragment", "report_html"]
