"""Chooses a run's difficulty. Each level's screening is a small run of its own, in a subfolder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from soba_agent.analysis.common import counts
from soba_agent.analysis.table import ResultTable
from soba_agent.analysis.validity import why_invalid
from soba_agent.errors import InputError, RunStopped
from soba_agent.records import DIFFICULTIES, Difficulty, Variant
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.paths import MANIFEST, SCREENING
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import check_revision
from soba_agent.studies.plan import Plan, VariantPlan
from soba_agent.studies.study import IN_FULL

Passed = dict[str, Difficulty | None]  # by variant: the hardest level that it passed, if any


class Screener:
    """Give `record` the folder of each plan that `plans` yields, once that has been run."""

    def __init__(self, plan: Plan, path: Path | None, new: Manifest) -> None:
        self._plan, self._path = plan, path
        self._stored: dict[str, Variant] = {}  # a run with results keeps its level
        folder = Folder(path) if path and (path / MANIFEST).is_file() else None
        if folder and not folder.holds_only_errors():
            check_revision(folder, new)
            self._stored = {each.name: each for each in folder.manifest.design.variants}
        self.has_results = bool(self._stored)
        known = (self._stored.get(each.name) for each in plan.variants if each.is_screened)
        self._passed: Passed = {
            each.name: each.hardest_passed if each.screened else each.difficulty
            for each in filter(None, known)
        }
        self._never_read = {name: each.never_read for name, each in self._stored.items()}

    def plans(self) -> Iterator[tuple[Difficulty, Plan]]:
        """From the hardest level, for the variants that have passed none yet.

        When a variant joins a run, the others are planned again, and reuse their stored trials.
        """
        screened = [each for each in self._plan.variants if each.is_screened]
        if all(each.name in self._passed for each in screened):
            return
        screening = self._plan.experiment.screening(screened[0].quartets.settings)
        study = self._plan.study.model_copy(update={"replicates": 1, "replay": False, **IN_FULL})
        self._passed |= dict.fromkeys(each.name for each in screened)
        plan = replace(self._plan, study=study, size=screening.size, facts=None, cautions=())
        for level in screening.levels:
            if variants := [_at(level, each) for each in screened if not self._passed[each.name]]:
                yield level, replace(plan, variants=tuple(variants))

    def record(self, level: Difficulty, plan: Plan, folder: Folder) -> None:
        design = folder.manifest.design
        table = ResultTable.of(folder.results(), plan.experiment.declaration)
        for variant, planned in zip(design.variants, plan.variants, strict=True):
            grid = table.grid(design, variant, variant.protocols[0])
            is_unread = why_invalid(grid, [grid]) == "unreadable"
            self._never_read[variant.name] = is_unread and self._never_read.get(variant.name, True)
            if variant.failed_check:  # the run's own check will find that too
                self._passed[variant.name] = level
            elif missing := counts(grid).missing:
                error = next((each.error for each in folder.results() if each.error), "")
                raise RunStopped(f"{missing:,} trials of the screening failed. {error}")
            elif plan.experiment.screening(planned.quartets.settings).is_passed(grid):
                self._passed[variant.name] = level

    @property
    def decided(self) -> Plan:
        """All that were screened get one level: the hardest that each one that passed can take."""
        passed = {level for level in self._passed.values() if level}
        level = max(passed, key=DIFFICULTIES.index, default=DIFFICULTIES[0])
        for name, stored in self._stored.items():
            if name in self._passed and stored.difficulty != level:
                raise InputError(
                    f"{self._path} holds a run at difficulty {stored.difficulty}, and a new "
                    f"variant needs {level}. Give --fresh, or another --out."
                )
        variants = (self._with_result(each, level) for each in self._plan.variants)
        return replace(self._plan, variants=tuple(variants))

    def _with_result(self, variant: VariantPlan, level: Difficulty) -> VariantPlan:
        if (name := variant.name) not in self._passed:
            return variant
        found = {"hardest_passed": self._passed[name], "never_read": self._never_read[name]}
        quartets = variant.quartets.but(difficulty=level)
        return replace(variant, quartets=quartets, screening={"screened": True, **found})


def folder_of(path: Path, level: Difficulty) -> Path:
    return path / SCREENING / level


def _at(level: Difficulty, variant: VariantPlan) -> VariantPlan:
    """In one conversation, which tests the model and not a store. An agent has its own memory."""
    screening = variant.quartets.experiment.screening(variant.quartets.settings)
    quartets = variant.quartets.but(**screening.settings, difficulty=level, iterations=0)
    protocols = variant.protocols[:1] if variant.settings.agent else ("dialogue",)
    return replace(variant, quartets=quartets, protocols=protocols, store=None, is_screened=False)
