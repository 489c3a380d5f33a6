"""Searching for a memory policy that repairs a run, from Python."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from soba_agent.analysis.figures import ReportWarning, VariantReport
from soba_agent.analysis.fix import FixReport, PolicyCandidate, gain_in, standings
from soba_agent.analysis.search import is_improvement
from soba_agent.api.running import absolute
from soba_agent.api.search_views import Fix
from soba_agent.api.searching import Searcher
from soba_agent.api.views import Run
from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import InputError, suggest
from soba_agent.optimiser import folder
from soba_agent.optimiser.evaluator import Evaluator
from soba_agent.optimiser.fix_plan import arms_in, plan_fix
from soba_agent.optimiser.forecast import fix_forecast
from soba_agent.optimiser.halving import SuccessiveHalving, chosen
from soba_agent.optimiser.objective import tested
from soba_agent.optimiser.policies import PROMPTS, Change
from soba_agent.optimiser.store_file import left_out, store_file, store_of
from soba_agent.plugins.interfaces import RewritableMemory
from soba_agent.report.content import next_step
from soba_agent.report.recipes import Recipe
from soba_agent.report.text import plural
from soba_agent.runs.folder.paths import MANIFEST, RECIPES, STORE
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.forecast import Forecast
from soba_agent.runs.own_settings import stored_arguments

RunLike = Run | str | PathLike[str]


def fix(
    run: RunLike,
    *,
    out: str | Path | None = None,
    variant: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Fix:
    """Look for a change to a run's store that repairs what it failed, and test it on fresh draws.

    `settings` are study keys: the `size` of the final test, its `seed`, a budget, or whatever the
    run's folder could not store. `variant` names one of several. With `out`, the same call again
    resumes the search. If it ends early, `.stopped` says why.
    """
    path = absolute(out)
    return _Fixer(run, variant, settings, progress, out).run_in(path)


def dry_run(run: RunLike, *, variant: str | None = None, **settings: Any) -> Forecast:
    fixer = _Fixer(run, variant, settings, progress=False, keyless=True)
    return wait_for(fix_forecast(fixer.plan, fixer.setups))


def _variant(run: Run, name: str | None) -> VariantReport:
    variants = {each.name: each for each in run.report.variants}
    if name is None and len(variants) == 1:
        (name,) = variants
    if name not in variants:
        cause = "has several variants" if name is None else f"has no variant {name!r}"
        raise InputError(f"{run.path} {cause}. Give --variant. {suggest(name or '', variants)}")
    found = variants[name]
    figures = found.protocols.get("memory")
    refusals = {
        "has only the dialogue protocol, in which no store takes part.": not figures,
        "tested an agent, whose memory SoBA cannot change. Its report has the lines to try in the "
        f"agent's own code: soba report {run.path} --details": found.settings.agent,
        "is a control, which has no fault to repair.": found.settings.control,
        "has no verdict to repair. Its report says why, and what to do first.": (
            figures and figures.verdict in ("invalid", "incomplete", "not_run")
        ),
    }
    for reason, applies in refusals.items():
        if applies:
            raise InputError(f"{run.path} {reason}")
    return found


class _Fixer(Searcher[Fix]):
    def __init__(
        self,
        run: RunLike,
        variant: str | None,
        settings: dict[str, Any],
        progress: bool,
        out: str | Path | None = None,
        keyless: bool = False,
    ) -> None:
        self._source = run = run if isinstance(run, Run) else Run(run)
        self._found, self._out, manifest = _variant(run, variant), out, run._folder.manifest
        arguments = run._arguments or stored_arguments(manifest)
        self.plan = plan_fix(manifest, self._found, arguments, settings)
        super().__init__(self.plan.searching, progress, keyless)

    def _run(self, path: Path) -> Fix:
        plan, test = self.plan, None
        own = {"failed": plan.failed, "changes": plan.changes}
        identity = folder.identity(self.setups, plan.selecting, **own)
        manifest = folder.opened(path, identity, (STORE, *RECIPES.values()))
        evaluator = Evaluator(self.setups, path, self._budget, manifest)
        search = SuccessiveHalving(plan, evaluator, self._check, self._say)
        with closing(evaluator), self._stoppable():
            if plan.failed:
                search.run()
        best = chosen(search.candidates or [PolicyCandidate(number=0, text="", change={})])
        if best.number and not self._stopped:
            self._say(f"Testing `{best.text}` on {plural(plan.plan.size, f'new {plan.unit}')}.")
            test = self._tested(best.change, path)
        report = self._report(path, search.candidates, best, test)
        taken, untaken = (best.change, {}) if report.improved else ({}, best.change)
        store = store_of(plan.variant.settings) | taken
        files = {STORE: store_file(store, untaken, path)}
        files |= {RECIPES[name]: code for name, code in report.recipes.items()}
        return self._write(Fix(path, report, test, store), files)

    def _tested(self, change: Change, path: Path) -> Run:
        """Where the winner does not pass, the start shows whether the change is to blame."""
        stored = Folder(path / folder.TEST)
        is_begun = (stored.path / MANIFEST).exists()
        played = stored.manifest.design.variants[0].sources if is_begun else ()
        test = self._test(self.plan.testing(change, played), path)
        start, best = test.report.variants
        doubted = {arm for arm, passes in arms_in(best, self.plan.plan).items() if not passes}
        if self._stopped or doubted <= {*start.settings.sources}:
            return test
        self._say("Playing the run's own store where the winner did not pass.")
        return self._test(self.plan.testing(change, {*played, *doubted}), path)

    def _check(self, change: Change) -> None:
        self.plan.store_with(change)
        if "rebuild_every" in change:
            (setup,) = self.setups.values()
            wait_for(self.setups.preflight(setup, RewritableMemory))

    def _report(
        self,
        path: Path,
        candidates: Sequence[PolicyCandidate],
        best: PolicyCandidate,
        run: Run | None,
    ) -> FixReport:
        plan, declared = self.plan.plan, self.plan.plan.experiment.declaration
        found: dict[str, Any] = {"improved": False}
        if run and not self._stopped:
            gain_of = partial(gain_in, self.plan.scenarios, plan.size, self.plan.selecting[-1] + 1)
            test = tested(plan, run._folder, gain_of=gain_of if declared.scenarios else None)
            found = {"test": test, **standings(test, declared, self.plan.passed)}
            found["improved"] = is_improvement(test.gain) and not found["broken"]
        if found["improved"]:
            found["next_command"] = self._next_command(best.change)
        return FixReport(
            **found,
            stopped=self._stopped,
            simulated=self._found.simulated,
            experiment=declared,
            settings=self._found.settings,
            seed=self._study.seed,
            failed=self.plan.failed,
            selection_quartets=len(self.plan.selecting),
            test_quartets=plan.size,
            candidates=tuple(candidates),
            winner=best.number,
            change=best.change,
            recipes=self._recipes(best) if found["improved"] else {},
            spent=self._spent(path),
            warnings=tuple(self._warnings(path, run)),
        )

    def _recipes(self, best: PolicyCandidate) -> dict[str, str]:
        store = self.plan.store_with(best.change)
        wording = self.plan.variant.quartets.settings.wording
        is_bundled = store.profile.summary in PROMPTS[store.profile.update]
        prompt = store.summary if is_bundled and not store.profile.summary_notes else None
        recipe = Recipe(best.text, store.profile, prompt, wording.language, wording.memory.said)
        return {name: recipe.code(name) for name in RECIPES if "user" in store.profile.admit}

    def _next_command(self, change: Change) -> str | None:
        """None: the study's own keys would override the new store."""
        origin, settings = self._source._origin, self.plan.variant.settings
        if not (self._out and origin.command) or origin.design.variants[1:]:
            return None
        if any(getattr(settings, key, None) for key in change.keys() - origin.command.keys()):
            return None
        return next_step.with_store(origin, Path(self._out, STORE))

    def _warnings(self, path: Path, test: Run | None) -> Iterator[ReportWarning]:
        yield from super()._warnings(path, test)
        cautions = [*left_out(store_of(self.plan.variant.settings))]
        if (dialogue := self._found.protocols.get("dialogue")) and dialogue.verdict != "pass":
            cautions.append("The run did not pass its dialogue either, which no store can repair.")
        yield from (ReportWarning(code="input", message=each) for each in cautions)
