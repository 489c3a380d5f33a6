"""Searching for a better summary prompt from Python."""

import difflib
import logging
import shutil
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from soba_agent.analysis.figures import ReportWarning
from soba_agent.analysis.search import Candidate, SearchReport, is_improvement, winner
from soba_agent.api.running import StudyLike, absolute
from soba_agent.api.views import Optimisation, Run
from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import RunStopped, needs_extra
from soba_agent.optimiser import folder
from soba_agent.optimiser.backend import LiveBackend
from soba_agent.optimiser.forecast import search_forecast
from soba_agent.optimiser.objective import tested
from soba_agent.optimiser.plan import plan_search
from soba_agent.optimiser.search import Search
from soba_agent.optimiser.teacher import like
from soba_agent.optimiser.teacher_model import build_teacher
from soba_agent.records import merge_usage
from soba_agent.report.content.search import progress_line
from soba_agent.report.content.summary import INVALID
from soba_agent.report.text import one_line, plural
from soba_agent.runs.budget import Budget
from soba_agent.runs.driver import Driver
from soba_agent.runs.folder.lines import replace_file, writing_to
from soba_agent.runs.folder.paths import BEST_DIFF, BEST_TEXT, REPORT, RESULT, locked
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import describe
from soba_agent.runs.forecast import Forecast
from soba_agent.runs.setups import Setups

log = logging.getLogger("soba_agent")
_OF_THE_TEST = (
    *("waited", "unchecked", "missing", "unreadable"),
    *("empty_writes", "unreadable_summaries", "cut_notes"),
)


def optimise(
    study: StudyLike = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    **settings: Any,
) -> Optimisation:
    """Search for a better prompt than `summary`, and test the winner on facts it has never seen.

    The study is `stream` unless one is given, and `settings` are study keys that override it.
    With `out`, the same call again resumes the search. If it ends early, `.stopped` says why.
    """
    with needs_extra("optimise", "The search for a better prompt"):
        import gepa  # noqa: F401
    path = absolute(out)
    optimiser = _Optimiser(study, settings, progress)
    for caution in optimiser.setups.design.cautions:
        log.warning("%s", caution)
    path = path or Path(tempfile.mkdtemp(prefix="soba-"))
    try:
        with locked(path):
            done = optimiser.run(path)
    finally:
        wait_for(optimiser.setups.close())
    if done.stopped:
        log.warning("The search stopped early. %s", done.stopped)
    if out is None:
        weakref.finalize(done.test or done, shutil.rmtree, path, ignore_errors=True)
    return done


optimize = optimise


def dry_run(study: StudyLike = None, **settings: Any) -> Forecast:
    optimiser = _Optimiser(study, settings, progress=False, keyless=True)
    return wait_for(search_forecast(optimiser.plan, optimiser.setups, optimiser.teacher))


class _Optimiser:
    """The search, then the final test, under one budget."""

    def __init__(
        self, study: StudyLike, settings: dict[str, Any], progress: bool, keyless: bool = False
    ) -> None:
        self.plan = plan_search(study, settings)
        self.setups = Setups(self.plan.searching, keyless)
        self._teacher_name, self.teacher = build_teacher(self.plan, self.setups)
        self._study, self._progress = self.plan.plan.study, progress
        self._budget = Budget.of(self._study)
        self._stopped: str | None = None

    def run(self, path: Path) -> Optimisation:
        identity = folder.identity(self.plan, self.setups, self.teacher)
        manifest = folder.opened(path, identity)
        if not (candidates := manifest.candidates):
            candidates = self._search(path, manifest)
            if not self._stopped:
                manifest.model_copy(update={"candidates": candidates}).write(path)
        best = winner(candidates)
        test = self._test(path / folder.TEST, best) if best.number and not self._stopped else None
        done = Optimisation(path, self._report(path, candidates, test), test)
        files = {RESULT: done.report.model_dump_json(indent=2), REPORT: done.to_html()}
        if not self._stopped:
            files |= {BEST_TEXT: done.best, BEST_DIFF: done.diff}
        for name, text in files.items():
            with writing_to(path / name):
                replace_file(path / name, text and f"{text}\n")
        return done

    def _search(self, path: Path, manifest: folder.SearchManifest) -> tuple[Candidate, ...]:
        live = LiveBackend(self.plan, self.setups, self.teacher, path, self._budget, manifest)
        with closing(live):
            search = Search(
                self.plan, live, lambda each: self._say(progress_line(each, self._study.proposals))
            )
            self._say(
                f"Trying the starting prompt on {plural(len(self.plan.selecting), 'quartet')}."
            )
            try:
                search.run()
            except RunStopped as stop:
                self._stopped = str(stop)
            except KeyboardInterrupt:
                self._stopped = "Interrupted."
                self._budget.stop(self._stopped)
        return tuple(search.candidates)

    def _test(self, path: Path, best: Candidate) -> Run | None:
        self._say(
            f"Testing candidate {best.number} on {plural(self.plan.plan.size, 'new quartet')}."
        )
        setups = Setups(self.plan.testing(like(self.plan.start, best.text)), sharing=self.setups)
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

    def _report(self, path: Path, candidates: Sequence[Candidate], run: Run | None) -> SearchReport:
        test = tested(self.plan, run._folder) if run and not self._stopped else None
        best, (variant,) = winner(candidates), self.setups.design.variants
        lines = self.plan.start.text.splitlines(), best.text.splitlines()
        return SearchReport(
            improved=bool(test and is_improvement(test.gain)),
            stopped=self._stopped,
            simulated=variant.simulated or self._teacher_name == "simulated",
            experiment=self.plan.plan.experiment.declaration,
            settings=variant,
            teacher=self._teacher_name,
            seed=self._study.seed,
            length_penalty=self._study.length_penalty,
            search_quartets=len(self.plan.searched),
            selection_quartets=len(self.plan.selecting),
            candidates=tuple(candidates),
            winner=best.number,
            best=best.text,
            diff="\n".join(difflib.unified_diff(*lines, "start", BEST_TEXT, lineterm="")),
            test=test,
            spent=merge_usage(Folder(each).spent() or {} for each in (path, path / folder.TEST)),
            warnings=tuple(self._warnings(path, run if test else None)),
        )

    def _warnings(self, path: Path, test: Run | None) -> Iterator[ReportWarning]:
        yield from (ReportWarning(code="input", message=m) for m in self.setups.design.cautions)
        if failed := sum(each.failed for each in folder.stored_evaluations(path)):
            message = f"{plural(failed, 'trial')} of the search failed, and counted as wrong."
            yield ReportWarning(code="missing", message=message)
        yield from (w for w in (test.report.warnings if test else ()) if w.code in _OF_THE_TEST)

    def _say(self, line: str) -> None:
        if self._progress:
            with suppress(OSError):
                print(one_line(line), file=sys.stderr)
