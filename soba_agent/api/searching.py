"""What a search for a prompt and one for a policy share: a budget, a folder and a final test."""

import logging
import shutil
import sys
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from soba_agent.analysis.figures import ReportWarning
from soba_agent.api.search_views import SearchView
from soba_agent.api.views import Run
from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import RunStopped
from soba_agent.optimiser import folder
from soba_agent.records import Purpose, Usage, merge_usage
from soba_agent.report.content.summary import INVALID
from soba_agent.report.text import one_line, plural
from soba_agent.runs.budget import Budget
from soba_agent.runs.driver import Driver
from soba_agent.runs.folder.lines import replace_file, writing_to
from soba_agent.runs.folder.paths import REPORT, RESULT, locked
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import describe
from soba_agent.runs.setups import Setups
from soba_agent.studies.plan import Plan

log = logging.getLogger("soba_agent")
View = TypeVar("View", bound=SearchView[Any])
_OF_THE_TEST = (
    *("waited", "unchecked", "missing", "unreadable"),
    *("empty_writes", "unreadable_summaries", "cut_notes"),
)


class Searcher(ABC, Generic[View]):
    """The selection, then the final test of its winner, under one budget."""

    def __init__(self, searching: Plan, progress: bool, keyless: bool) -> None:
        self.setups = Setups(searching, keyless)
        self._study, self._progress = searching.study, progress
        self._budget = Budget.of(self._study)
        self._stopped: str | None = None

    @abstractmethod
    def _run(self, path: Path) -> View: ...

    def run_in(self, out: Path | None) -> View:
        """Without a folder, it has a temporary one, which lasts as long as the result."""
        for caution in self.setups.design.cautions:
            log.warning("%s", caution)
        path = out or Path(tempfile.mkdtemp(prefix="soba-"))
        try:
            with locked(path):
                done = self._run(path)
        finally:
            wait_for(self.setups.close())
        if done.stopped:
            log.warning("The search stopped early. %s", done.stopped)
        if out is None:
            weakref.finalize(done.test or done, shutil.rmtree, path, ignore_errors=True)
        return done

    @contextmanager
    def _stoppable(self) -> Iterator[None]:
        try:
            yield
        except RunStopped as stop:
            self._stopped = str(stop)
        except KeyboardInterrupt:
            self._stopped = "Interrupted."
            self._budget.stop(self._stopped)

    def _test(self, plan: Plan, path: Path) -> Run:
        setups, path = Setups(plan, sharing=self.setups), path / folder.TEST
        driver = Driver(setups, describe(setups), path, self._progress, budget=self._budget)
        self._stopped = driver.run()
        test = Run(path, stopped=self._stopped, ran=driver.ran, reused=driver.reused)
        test._write_report()
        figures = [variant.protocols["memory"] for variant in test.report.variants]
        if cause := next(filter(None, (each.invalid_because for each in figures)), None):
            self._stopped = self._stopped or f"The final test has no verdict: {INVALID[cause]}."
        if any(each.verdict == "incomplete" for each in figures) and not self._stopped:
            first = test._first_error()
            self._stopped = f"Too many trials of the final test failed. {first and first.error}"
        return test

    def _write(self, done: View, outcome: Mapping[str, str]) -> View:
        """The files of the outcome are written only once it is known."""
        files = {RESULT: done.report.model_dump_json(indent=2), REPORT: done.to_html()}
        for name, text in (files if self._stopped else {**files, **outcome}).items():
            with writing_to(done.path / name):
                replace_file(done.path / name, text and f"{text}\n")
        return done

    def _spent(self, path: Path) -> dict[Purpose, Usage]:
        return merge_usage(Folder(each).spent() or {} for each in (path, path / folder.TEST))

    def _warnings(self, path: Path, test: Run | None) -> Iterator[ReportWarning]:
        yield from (ReportWarning(code="input", message=m) for m in self.setups.design.cautions)
        if failed := sum(each.failed for each in folder.stored_evaluations(path)):
            message = f"{plural(failed, 'trial')} of the search failed, and counted as wrong."
            yield ReportWarning(code="missing", message=message)
        if test and not self._stopped:
            yield from (each for each in test.report.warnings if each.code in _OF_THE_TEST)

    def _say(self, line: str) -> None:
        if self._progress:
            with suppress(OSError):
                print(one_line(line), file=sys.stderr)
