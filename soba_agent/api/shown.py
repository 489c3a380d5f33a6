"""How a run, a comparison and a search show themselves: as text, in a notebook, and to CI."""

import io
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from rich.console import Console

from soba_agent.report import ci
from soba_agent.report.content import cases
from soba_agent.report.content.outline import page_of
from soba_agent.report.content.page import Page
from soba_agent.report.html.pages import report_fragment
from soba_agent.report.markdown import report_markdown
from soba_agent.report.plots.choice import plot
from soba_agent.report.terminal.report import print_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ReportView:
    report: Any

    def to_markdown(self) -> str:
        return report_markdown(self.report)

    def __repr__(self) -> str:
        text = io.StringIO()
        console = Console(file=text, width=100, force_jupyter=False, color_system=None)
        print_report(self.report, console, more="`.to_markdown()` and `.to_html()` have more.")
        return text.getvalue()

    def _repr_html_(self) -> str:
        return report_fragment(self.report)


class DecisionView(ReportView, ABC):
    """What a run and a comparison have, and a search has not."""

    def plot(self, kind: str | None = None, *, against: str | None = None) -> "Figure":
        """One of the report's charts. With `against`, a figure against a setting of a sweep."""
        return plot(self.report, kind, against)

    def to_markdown(self, *, brief: bool | None = None) -> str:
        """`brief`: in at most 25 lines, for a pull request. That is the default for a gate."""
        if brief or (brief is None and self.report.decision.question == "gate"):
            return ci.pull_request(self._page, self._cases)
        return super().to_markdown()

    def to_junit(self) -> str:
        """JUnit XML, with a test case for each scenario or verdict, or for each check of a gate."""
        return ci.junit(self._page, self._cases)

    def assert_passed(self) -> None:
        """For pytest. It fails if any case of `to_junit` does, with the failing conversations."""
        __tracebackhide__ = True
        if message := ci.assertion(self._page, self._cases):
            raise AssertionError(message)

    @property
    def _page(self) -> Page:
        return page_of(self.report)

    @property
    @abstractmethod
    def _cases(self) -> list[cases.Case]: ...
