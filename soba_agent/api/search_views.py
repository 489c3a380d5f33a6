"""The results of searches, as Python objects."""

from pathlib import Path
from typing import Any, Generic, TypeVar

from soba_agent.analysis.fix import FixReport
from soba_agent.analysis.search import SearchReport
from soba_agent.api.shown import ReportView
from soba_agent.api.views import Run
from soba_agent.report.html.pages import search_html

AnySearchReport = TypeVar("AnySearchReport", SearchReport, FixReport)


class SearchView(ReportView, Generic[AnySearchReport]):
    def __init__(self, path: Path, report: AnySearchReport, test: Run | None) -> None:
        self.path = path
        self.report: AnySearchReport = report
        """Every figure, in the shape of the command's `--json`."""
        self.test = test
        """The final test, as a run with the variants `start` and `best`, if one was needed."""
        self.improved: bool = report.improved
        self.stopped: str | None = report.stopped

    def to_html(self) -> str:
        return search_html(self.report)


class Optimisation(SearchView[SearchReport]):
    """A search for a better summary prompt, and the final test of its winner."""

    def __init__(self, path: Path, report: SearchReport, test: Run | None) -> None:
        super().__init__(path, report, test)
        self.best, self.diff = report.best, report.diff


class Fix(SearchView[FixReport]):
    """A search for a memory policy that repairs a run, and the final test of its winner."""

    def __init__(
        self, path: Path, report: FixReport, test: Run | None, store: dict[str, Any]
    ) -> None:
        super().__init__(path, report, test)
        self.store = store
        """As in store.yaml, for `run(store=...)`: with the change only if that is `improved`."""
