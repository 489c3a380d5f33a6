"""A failed run as a search: its own settings, what it failed, and fresh draws of all of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from soba_agent.analysis.figures import VariantReport
from soba_agent.errors import InputError
from soba_agent.inputs import validated
from soba_agent.memory.profile import Profile
from soba_agent.optimiser.plan import MIN_TESTED, scorable, shuffled_facts, testing
from soba_agent.optimiser.policies import Change, single_changes
from soba_agent.records import DeclaredScenario
from soba_agent.report.text import names
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.own_settings import RunArguments, checked_plan
from soba_agent.studies.plan import Plan, StorePlan, VariantPlan, plan_store, plan_study
from soba_agent.studies.study import IN_FULL

LEAST_SIZE = 16  # of the final test, by default
_OWN_KEYS = ("size", "selection_size", "seed")  # which mean something else in the run


@dataclass(frozen=True)
class FixPlan:
    plan: Plan  # of one variant, with all that the run covered. Its size is that of the test
    selecting: tuple[int, ...]  # the numbers of quartets. Those of the test come first, from 0
    failed: tuple[str, ...]  # the scenarios, or the experiment, that the run did not pass
    passed: frozenset[str]  # the arms, or the metrics, that it did

    @property
    def scenarios(self) -> list[DeclaredScenario]:
        """Those that failed."""
        return [each for each in self.plan.experiment.scenarios if each.name in self.failed]

    @property
    def unit(self) -> str:
        return "draw" if self.plan.experiment.scenarios else "quartet"

    @property
    def variant(self) -> VariantPlan:
        return self.plan.variants[0]

    @cached_property
    def failed_arms(self) -> tuple[str, ...]:
        """With their mirrors."""
        arms = tuple(arm for each in self.scenarios for arm in each.sources)
        return arms or self.variant.quartets.settings.sources

    @cached_property
    def other_arms(self) -> tuple[str, ...]:
        return tuple(a for a in self.variant.quartets.settings.sources if a not in self.failed_arms)

    @cached_property
    def changes(self) -> list[Change]:
        quartets = self.variant.quartets.but(sources=self.failed_arms)
        return [*single_changes(self.variant, quartets[self.selecting[0]])]

    def store_with(self, change: Change) -> StorePlan:
        """Raises InputError if the profile cannot take it."""
        start, language = self.variant.store, self.variant.quartets.settings.wording.language
        assert start
        if not change:
            return start
        profile = validated(Profile, dict(start.profile) | change, "")
        return plan_store(f"{start.name} ({', '.join(change)})", profile, language)

    @property
    def searching(self) -> Plan:
        """The rounds of `iterations` change no final answer."""
        quartets = self.variant.quartets.but(iterations=0)
        return replace(self.plan, variants=(replace(self.variant, quartets=quartets),))

    def testing(self, change: Change, doubted: Collection[str] = ()) -> Plan:
        """The winner plays everything. The start plays what failed, and the arms in `doubted`."""
        start, best = testing(self.plan, self.variant, self.store_with(change)).variants
        arms = (a for a in best.quartets.settings.sources if a in (*self.failed_arms, *doubted))
        start = replace(start, quartets=start.quartets.but(sources=tuple(arms)))
        return replace(self.plan, variants=(start, best))


def plan_fix(
    run: Manifest, found: VariantReport, arguments: RunArguments, settings: Mapping[str, Any]
) -> FixPlan:
    """`found`: the figures of the variant to be fixed. `settings` are laid over the run's own."""
    own = {key: settings.get(key) for key in _OWN_KEYS}
    arguments = arguments.but({k: v for k, v in settings.items() if k not in own})
    played = checked_plan(run, found.settings, arguments)
    seed = run.design.seed + 1 if own["seed"] is None else own["seed"]
    flags: dict[str, Any] = {**own, "seed": seed}
    if played.facts:
        flags["facts"] = shuffled_facts(played.facts, seed)
    plan = plan_study(*arguments.but(flags))  # which checks the sizes that were given
    size, selecting = _sizes(plan, own["size"], own["selection_size"], run.design.played)
    plan = plan_study(*arguments.but({**flags, "size": size + selecting}))
    variant = next(each for each in plan.variants if each.name == found.name)
    figures, declared = found.protocols["memory"], plan.experiment.declaration
    scenarios = [each for each in declared.scenarios if each.name in figures.scenarios]
    sources = tuple(arm for each in scenarios for arm in each.sources) or found.settings.sources
    variant = replace(
        variant,
        protocols=("memory",),
        settings=variant.settings.model_copy(update={"probes": False}),
        quartets=variant.quartets.but(
            sources=sources, only=None, difficulty=found.settings.difficulty
        ),
        varied={},
        is_screened=False,
        repeats_draws=True,
    )
    fixed = {"size": size, "replay": False, "length_penalty": 0, "fail_if_worse": None, **IN_FULL}
    verdicts = figures.scenarios if scenarios else {declared.name: figures}
    failed = tuple(name for name, its in verdicts.items() if its.verdict != "pass")
    few = names([each.name for each in scenarios if each.name in failed and each.draws <= size])
    cautions = {
        f"A test of fewer than {MIN_TESTED} draws can seldom show an improvement. Raise size.": (
            size < MIN_TESTED
        ),
        f"The test plays every conversation that {few} can have, and counts each play. So its "
        "result holds for those conversations, and says nothing about others.": few,
    }
    plan = replace(
        plan,
        study=plan.study.model_copy(update=fixed),
        size=size,
        variants=(variant,),
        cautions=(*plan.cautions, *(text for text, holds in cautions.items() if holds)),
    )
    lined = ((m, figures.labels[m.name].value) for m in declared.with_lines if not scenarios)
    passed = {metric.name for metric, value in lined if value is not None and metric.passes(value)}
    passed |= {arm for arm, passes in arms_in(found, plan).items() if passes}
    return FixPlan(plan, scorable(plan, range(size, size + selecting)), failed, frozenset(passed))


def arms_in(found: VariantReport, plan: Plan) -> dict[str, bool]:
    """Each arm of a scenario that it played through its memory, and whether that passed."""
    figures = found.protocols["memory"]
    return {
        each.source(arm): its.verdict == "pass"
        for each in plan.experiment.scenarios
        if each.name in figures.scenarios
        for arm, its in figures.scenarios[each.name].arms.items()
    }


def _sizes(plan: Plan, size: int | None, selecting: int | None, played: int) -> tuple[int, int]:
    """Of the test and the selection set. The test has at most two thirds of the user's facts."""
    usual, most = max(played, LEAST_SIZE), None
    if plan.facts:
        most = len(plan.facts) // plan.variants[0].quartets.settings.subjects
        usual = min(usual, max(1, 2 * most // 3))
    size = size or usual
    selecting = selecting or max(1, size // 2)
    if most is not None and size + selecting > most:
        raise InputError(
            f"The test and the selection set need {size} and {selecting} quartets, and your facts "
            f"fill {most}. Give more facts, or a smaller --size."
        )
    return size, selecting
