"""A study with all its files read and its settings checked. It holds no connection to a model."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import filterfalse
from pathlib import Path
from typing import Any

from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.ranking import Criterion
from soba_agent.analysis.sequential import alpha_at
from soba_agent.analysis.stopping import first_look
from soba_agent.errors import InputError, suggest
from soba_agent.experiments import (
    Experiment,
    Quartets,
    TrialSettings,
    bundled_experiments,
    find_experiment,
    register,
)
from soba_agent.experiments.fact_groups import in_groups
from soba_agent.experiments.facts_file import read_facts
from soba_agent.experiments.registry import check_declaration
from soba_agent.experiments.wording import Wording
from soba_agent.inputs import validated
from soba_agent.inputs.template import MAX_CHARACTERS
from soba_agent.inputs.text import read_text
from soba_agent.memory.profile import CONFIRMED, Profile
from soba_agent.memory.summary.prompt import SummaryPrompt
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.http.agent_file import is_agent_file
from soba_agent.records import (
    DEFAULT_EXPERIMENT,
    SHAPING,
    Design,
    Fact,
    Language,
    Level,
    Metric,
    ProtocolName,
    Variant,
)
from soba_agent.scenarios.experiment import ScenarioExperiment
from soba_agent.scenarios.files import read_scenarios
from soba_agent.scoring.values import states
from soba_agent.studies.profiles import DEFAULT_STORE, is_factory, read_profile
from soba_agent.studies.reading import read_study
from soba_agent.studies.rules import check_compare_on, check_variant
from soba_agent.studies.study import VERBATIM, Settings, Study
from soba_agent.studies.summary_prompts import check_filled, prompt_cautions, read_summary
from soba_agent.studies.variants import Expanded, each_variant


@dataclass(frozen=True)
class StorePlan:
    name: str
    profile: Profile
    summary_name: str | None
    summary: SummaryPrompt | None

    @property
    def calls_model(self) -> bool:
        return bool(self.summary or self.profile.writes_notes or CONFIRMED in self.profile.admit)


@dataclass(frozen=True)
class VariantPlan:
    name: str
    settings: Settings
    protocols: tuple[ProtocolName, ...]
    quartets: Quartets
    store: StorePlan | None  # None without the memory protocol, and for an agent
    varied: Mapping[str, Level]
    is_screened: bool = False  # a run first finds its difficulty. Until then it has the hardest
    screening: Mapping[str, Any] = field(default_factory=dict)  # what that found, for its Variant
    repeats_draws: bool = False  # even a scenario without pools is played to the run's size


@dataclass(frozen=True)
class Plan:
    study: Study
    experiment: Experiment
    experiment_source: Mapping[str, str]  # digests of its code, unless it is bundled
    size: int
    facts: tuple[Fact, ...] | None
    variants: tuple[VariantPlan, ...]
    cautions: tuple[str, ...]
    command: dict[str, Any] | None = None  # for its manifest

    def design(self, variants: Iterable[Variant], cautions: Iterable[str]) -> Design:
        study = self.study
        given = study.model_dump(include={"name", "seed", "replicates", "suite", "compare_on"})
        given |= {"variants": tuple(variants), "cautions": tuple(dict.fromkeys(cautions))}
        given |= {"tolerance": study.fail_if_worse or study.tolerance, "horizon": self.horizon}
        given["baseline"] = study.baseline and str(study.baseline)
        return Design(**given, experiment=self.experiment.name, size=self.size)

    @property
    def horizon(self) -> int | None:
        """None: it has no room for an earlier look, or is to run in full."""
        declared = self.experiment.declaration
        first = first_look(declared, bool(self.study.baseline or self.variants[1:]))
        is_early = self.study.until_decided and declared.is_sample and self.size > first
        return self.size if is_early else None

    @property
    def primary_test(self) -> tuple[Metric, PrimaryTest]:
        """Of the figure that decides, at the last look.

        A lone variant tests the experiment's primary figure. If that is no difference, it is taken
        to be compared with one more like it.
        """
        quartets, study = self.variants[0].quartets, self.study
        figure = (declared := self.experiment.declaration).primary
        if self.variants[1:] or study.compare_on or not figure.is_difference:
            grids = (each.quartets.ideal for each in self.variants[:1])
            figure = Criterion.of(declared, grids, study.compare_on, study.tolerance).figure
        alpha = alpha_at(self.size, self.horizon) / max(1, math.comb(len(self.variants), 2))
        return figure, replace(quartets.test_of(figure), alpha=alpha)


@contextmanager
def within(study: Study, variant: str) -> Iterator[None]:
    """Name the variant in an error about its settings."""
    try:
        yield
    except InputError as error:
        if not (study.variants or study.models or study.sweep or study.interventions):
            raise
        raise InputError(f"variant {variant!r}: {error}") from None


def plan_study(given: str | Path | Mapping[str, Any] | None, flags: Mapping[str, Any]) -> Plan:
    """From a file, a bundled name or a mapping, with the flags that are not None laid over it."""
    study = read_study(given, flags)
    experiment, source = (
        (_scenarios(study), {}) if study.scenarios is not None else _experiment(study.experiment)
    )
    check_compare_on(study.compare_on, experiment.declaration)
    if study.fail_if_worse and not study.baseline:
        raise InputError("fail_if_worse needs a baseline: give --baseline DIR.")
    if study.until_decided is None:
        study = study.model_copy(update={"until_decided": bool(experiment.scenarios)})
    variants: list[VariantPlan] = []
    for name, each in each_variant(study).items():
        with within(study, name):
            variants.append(_variant(name, each, study, experiment))
    if study.model is not None and all(is_agent_file(v.settings.agent) for v in variants):
        raise InputError("model would have no effect: an agent behind HTTP brings its own.")
    if source:  # it is not bundled
        check_declaration(variants[0].quartets)
    _check_summaries(study, variants)
    shapes = [variant.quartets.settings for variant in variants]
    if len({each.subjects for each in shapes}) > 1:
        raise InputError("topics must be the same in all variants, or their facts would not pair.")
    if len({(each.leads, each.batch_sizes) for each in shapes}) > 1:
        raise InputError("leads and batch_sizes must be the same in all variants.")
    size, facts, cautions = study.size or experiment.size, None, list[str]()
    if isinstance(experiment, ScenarioExperiment):
        size = experiment.checked_size(size, study.replicates)
    if study.facts is not None:
        size, facts, cautions = _own_facts(study, shapes)
        variants = [replace(v, quartets=v.quartets.but(facts=facts)) for v in variants]
    for store in (variant.store for variant in variants):
        if store and store.summary:
            check_filled(store.summary)
            cautions += prompt_cautions(store.summary_name or "", store.summary)
    return Plan(study, experiment, source, size, facts, tuple(variants), tuple(cautions))


def _own_facts(
    study: Study, shapes: list[TrialSettings[Wording]]
) -> tuple[int, tuple[Fact, ...], list[str]]:
    """The run's size, the user's facts in the order of their trials, and cautions about them."""
    subjects, language = shapes[0].subjects, shapes[0].wording.language
    given = read_facts(study.facts, language)
    facts, cautions = in_groups(given, subjects, language), []
    why = f"a trial needs {subjects} facts that share no value"
    if not facts:
        raise InputError(f"topics: {why}, and there are none such. Give --set topics=1.")
    if (unused := len(given) - len(facts)) < subjects:
        facts += (*filterfalse(set(facts).__contains__, given),)
    else:
        cautions.append(f"{unused:,} of your {len(given):,} facts are left out, since {why}.")
    if (size := study.size or len(facts) // subjects) * subjects > len(facts):
        raise InputError(
            f"size: {size} quartets need {size * subjects} facts, and there are {len(facts)}. "
            f"Give --size {len(facts) // subjects}, and `replicates` if you want more trials."
        )
    used = _marked(facts[: size * subjects], (each.wording for each in shapes))
    if untraced := [fact for fact in used if not fact.traceable]:
        cautions.append(
            f"The wording itself uses a value of {len(untraced):,} of your facts, such as "
            f"{untraced[0].values[0]!r} or {untraced[0].values[1]!r}. Those facts are scored, "
            "but have no uptake and no diagnosis."
        )
    return size, (*used, *facts[len(used) :]), cautions


def _scenarios(study: Study) -> ScenarioExperiment:
    if study.experiment != DEFAULT_EXPERIMENT or study.facts is not None:
        key = "experiment" if study.facts is None else "facts"
        raise InputError(f"{key} cannot be combined with scenarios, which hold all that is said.")
    return ScenarioExperiment(read_scenarios(study.scenarios))


def _experiment(given: object) -> tuple[Experiment, dict[str, str]]:
    if isinstance(given, str) and not is_factory(given):
        if given not in (names := bundled_experiments()) or not (found := find_experiment(given)):
            raise InputError(f"experiment: unknown value {given!r}. {suggest(given, names)}")
        return found, {}
    if not isinstance(given, str | type):
        raise InputError("experiment: should be a name, file.py:Class or a subclass of Experiment.")
    factory = Factory.load(given)
    if not (isinstance(factory.make, type) and issubclass(factory.make, Experiment)):
        raise InputError(f"experiment: {factory.name} is not a subclass of Experiment.")
    register(experiment := factory.make())
    return experiment, {"source": factory.source, **factory.depends_on}


def _variant(name: str, expanded: Expanded, study: Study, experiment: Experiment) -> VariantPlan:
    settings, varied = expanded
    check_variant(settings, experiment)
    if settings.probes is None and study.until_decided:
        settings = settings.model_copy(update={"probes": False})
    wording = experiment.read_wording(study.suite, settings.language, settings.wording)
    usual = {"stance": "scripted"} if settings.attribution == "evidence" else {}
    given = settings.model_dump(include={*SHAPING}, exclude_defaults=True)
    given |= {"wording": wording, "seed": study.seed, "suite": study.suite}
    given["system"] = _system(settings.system)
    if is_auto := settings.difficulty in (None, "auto"):
        given.pop("difficulty", None)
    shape: dict[str, Any] = {"sources": experiment.arms, **usual, **experiment.defaults, **given}
    chosen = {*shape["sources"]}
    chosen |= {arm for each in experiment.scenarios if each.name in chosen for arm in each.sources}
    shape["sources"] = tuple(arm for arm in experiment.arms if arm in chosen)
    protocols: tuple[ProtocolName, ...] = (
        ("dialogue", "memory") if settings.protocol == "both" else (settings.protocol,)
    )
    if settings.intervention and not settings.agent:
        protocols = protocols[-1:]  # of both, the one that has notes
    quartets = Quartets(experiment, TrialSettings(**shape))
    for figure in (declared := experiment.declaration).named(study.compare_on or ""):
        for each in declared.named(figure.name, figure.mirror):
            if not quartets.test_of(each).share:
                raise InputError(f"compare_on: no trial with these settings counts in {each.name}.")
    store = _store(settings, wording)  # checked even if unused, so that a typo never passes
    used = "memory" in protocols and not settings.agent
    is_screened = is_auto and bool(shape.get("difficulty")) and settings.weights == "equal"
    return VariantPlan(
        name, settings, protocols, quartets, store if used else None, varied, is_screened
    )


def _system(given: Path | str | None) -> str | None:
    if given is None:
        return None
    text = (read_text(given) if isinstance(given, Path) else given).strip()
    if not 0 < len(text) <= MAX_CHARACTERS:
        where = given if isinstance(given, Path) else "system"
        raise InputError(f"{where}: a system prompt has from 1 to {MAX_CHARACTERS:,} characters.")
    return text


def _store(settings: Settings, wording: Wording) -> StorePlan:
    name, profile = read_profile(settings.store or DEFAULT_STORE)
    own: dict[str, Any] = {
        "summary_variables": profile.summary_variables | settings.summary_variables,
        "summary_notes": settings.summary_notes or profile.summary_notes,
    }
    if settings.summary is not None:
        own["summary"] = None if settings.summary == VERBATIM else settings.summary
    profile = validated(Profile, dict(profile) | own, f"store {name}")
    return plan_store(name, profile, wording.language)


def plan_store(name: str, profile: Profile, language: Language) -> StorePlan:
    if profile.summary is None:  # known only here, since the study may give the prompt
        if profile.update == "rewrite" or profile.note_per == "line":
            key = "update: rewrite" if profile.update == "rewrite" else "note_per: line"
            raise InputError(f"store {name}: `{key}` needs a `summary` prompt, such as rolling.")
        if profile.rebuild_every and not profile.writes_notes:
            raise InputError(f"store {name}: `rebuild_every` has no effect on verbatim notes.")
        return StorePlan(name, profile, None, None)
    return StorePlan(name, profile, *read_summary(profile, language))


def _check_summaries(study: Study, variants: list[VariantPlan]) -> None:
    for name, own in study.variants.items():
        if study.summary and own.summary is None and isinstance(own.store, str | Path):
            theirs = read_profile(own.store)[1].summary
            if theirs not in (None, study.summary):
                raise InputError(
                    f"summary would replace the prompt of variant {name!r}, which would keep its "
                    "name. Give the prompt to a variant of its own."
                )
    stores = [(v.settings.summary_model, v.store) for v in variants if v.store]
    given = [store for model, store in stores if model is not None]
    if given and not any(store.calls_model for store in given):
        raise InputError("summary_model would have no effect: the notes are verbatim.")
    for key in ("summary_notes", "summary_variables"):
        given = [v.store for v in variants if v.store and getattr(v.store.profile, key)]
        if given and not any(store.summary for store in given):
            raise InputError(f"{key} would have no effect: there is no summary prompt.")


def _marked(facts: tuple[Fact, ...], wordings: Iterable[Wording]) -> tuple[Fact, ...]:
    """A value that the wording itself uses, such as its year, cannot be traced through notes."""
    spoken = {(each.spoken(), each.language) for each in wordings}
    return tuple(
        fact.model_copy(update={"traceable": False})
        if any(states(text, value, language) for text, language in spoken for value in fact.values)
        else fact
        for fact in facts
    )
