"""Searching for a better summary prompt from Python."""

import difflib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from soba_agent.analysis.search import Candidate, SearchReport, is_improvement, winner
from soba_agent.api.running import StudyLike, absolute
from soba_agent.api.search_views import Optimisation
from soba_agent.api.searching import Searcher
from soba_agent.api.views import Run
from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import needs_extra
from soba_agent.optimiser import folder
from soba_agent.optimiser.backend import LiveBackend
from soba_agent.optimiser.evaluator import Evaluator
from soba_agent.optimiser.forecast import search_forecast
from soba_agent.optimiser.objective import tested
from soba_agent.optimiser.plan import plan_search
from soba_agent.optimiser.search import Search
from soba_agent.optimiser.teacher import like
from soba_agent.optimiser.teacher_model import build_teacher
from soba_agent.report.content.search import progress_line
from soba_agent.report.text import plural
from soba_agent.runs.folder.paths import BEST_DIFF, BEST_TEXT
from soba_agent.runs.forecast import Forecast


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
    return _Optimiser(study, settings, progress).run_in(path)


optimize = optimise


def dry_run(study: StudyLike = None, **settings: Any) -> Forecast:
    optimiser = _Optimiser(study, settings, progress=False, keyless=True)
    return wait_for(search_forecast(optimiser.plan, optimiser.setups, optimiser.teacher))


class _Optimiser(Searcher[Optimisation]):
    def __init__(
        self, study: StudyLike, settings: dict[str, Any], progress: bool, keyless: bool = False
    ) -> None:
        self.plan = plan_search(study, settings)
        super().__init__(self.plan.searching, progress, keyless)
        self._teacher_name, self.teacher = build_teacher(self.plan, self.setups)

    def _run(self, path: Path) -> Optimisation:
        identity = folder.prompt_identity(self.plan, self.setups, self.teacher)
        manifest = folder.opened(path, identity, (BEST_TEXT, BEST_DIFF))
        if not (candidates := manifest.candidates):
            candidates = self._search(path, manifest)
            if not self._stopped:
                manifest.model_copy(update={"candidates": candidates}).write(path)
        best, test = winner(candidates), None
        if best.number and not self._stopped:
            size = plural(self.plan.plan.size, "new quartet")
            self._say(f"Testing candidate {best.number} on {size}.")
            test = self._test(self.plan.testing(like(self.plan.start, best.text)), path)
        done = Optimisation(path, self._report(path, candidates, test), test)
        return self._write(done, {BEST_TEXT: done.best, BEST_DIFF: done.diff})

    def _search(self, path: Path, manifest: folder.SearchManifest) -> tuple[Candidate, ...]:
        evaluator = Evaluator(self.setups, path, self._budget, manifest, self.plan.searched)
        search = Search(
            self.plan,
            LiveBackend(self.plan, evaluator, self.teacher),
            lambda each: self._say(progress_line(each, self._study.proposals)),
        )
        self._say(f"Trying the starting prompt on {plural(len(self.plan.selecting), 'quartet')}.")
        with closing(evaluator), self._stoppable():
            search.run()
        return tuple(search.candidates)

    def _report(self, path: Path, candidates: Sequence[Candidate], run: Run | None) -> SearchReport:
        test = None
        if run and not self._stopped:
            test = tested(self.plan.plan, run._folder, paraphrase=self.plan.held_out)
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
            spent=self._spent(path),
            warnings=tuple(self._warnings(path, run)),
        )
