"""A study as a search: one starting prompt, and three sets of quartets that share no fact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError
from soba_agent.hashing import shuffled
from soba_agent.memory.summary.prompt import MessagePrompt
from soba_agent.records import Fact
from soba_agent.studies.plan import Plan, StorePlan, VariantPlan, plan_study
from soba_agent.studies.reading import read_study
from soba_agent.studies.study import IN_FULL, Study

DEFAULT_STUDY = {"name": "stream", "experiment": "stream"}
DEFAULT_STUDY_SIZE = 40
START, BEST = "start", "best"  # the variants of the final test
MIN_TESTED = 6  # with fewer quartets, no sign-flip test reaches p = 0.05


@dataclass(frozen=True)
class SearchPlan:
    plan: Plan  # of one variant, with every paraphrase. Its size is that of the final test
    start: MessagePrompt
    searched: tuple[int, ...]  # the numbers of quartets. Those of the test come first, from 0
    selecting: tuple[int, ...]
    held_out: str | None  # the paraphrase that only the test uses

    @property
    def searching(self) -> Plan:
        return replace(self.plan, variants=(_variant(self.plan, self.held_out, is_test=False),))

    def testing(self, best: MessagePrompt) -> Plan:
        variant = _variant(self.plan, self.held_out, is_test=True)
        return testing(self.plan, variant, self.store_with(best))

    def store_with(self, prompt: MessagePrompt) -> StorePlan:
        store = self.plan.variants[0].store
        assert store
        return store if prompt is self.start else replace(store, summary=prompt, summary_name=BEST)


def testing(plan: Plan, start: VariantPlan, best: StorePlan) -> Plan:
    """The final test of a search."""
    variants = replace(start, name=START), replace(start, name=BEST, store=best)
    return replace(plan, variants=variants)


def plan_search(
    given: str | Path | Mapping[str, Any] | None, flags: Mapping[str, Any]
) -> SearchPlan:
    usual_size = DEFAULT_STUDY_SIZE if given is None else None
    given = DEFAULT_STUDY if given is None else given
    _check(study := read_study(given, flags))
    flags = {**flags, "protocol": "memory"}
    plan = plan_study(given, {**flags, "size": 1})  # only its facts can tell the sizes
    if plan.facts:
        flags["facts"] = shuffled_facts(plan.facts, study.seed)
        plan = plan_study(given, {**flags, "size": 1})  # in this order they may fill fewer trials
    size, searched, selecting = _sizes(study, plan, usual_size or plan.experiment.size)
    plan = plan_study(given, {**flags, "size": size + searched + selecting})
    (variant,) = plan.variants
    plan = replace(plan, variants=(replace(variant, is_screened=False),))
    start = variant.store and variant.store.summary
    if start is None:
        raise InputError("There is no summary prompt to improve. Give --summary FILE.")
    if not isinstance(start, MessagePrompt):
        raise InputError(
            "summary: a function, or a template with conditions, has no one text to rewrite. Give "
            "the prompt as a text or a list of messages."
        )
    settings = variant.quartets.settings
    paraphrases = [*getattr(settings.wording, "paraphrases", ())]
    held_out = paraphrases[-1] if len(paraphrases) > 1 else None
    cautions = [
        not (held_out or plan.experiment.scenarios)
        and "The wording has no second paraphrase, so the test has only new facts.",
        size < MIN_TESTED
        and f"A test of fewer than {MIN_TESTED} quartets cannot show any improvement. Raise size.",
    ]
    study = plan.study.model_copy(update={"size": size, **IN_FULL})
    plan = replace(
        plan, study=study, size=size, cautions=(*plan.cautions, *(c for c in cautions if c))
    )
    first = size + searched
    sets = scorable(plan, range(size, first)), scorable(plan, range(first, first + selecting))
    return SearchPlan(plan, start, *sets, held_out)


def shuffled_facts(facts: Sequence[Fact], seed: int) -> list[dict[str, Any]]:
    """As a study takes them. A file is often sorted, and its sets would then differ in kind."""
    return [fact.model_dump() for fact in shuffled(facts, seed, "sets")]


def _check(study: Study) -> None:
    refusals = {
        "A search starts from one prompt, so it takes no variants, sweep or interventions.": (
            study.variants or study.sweep or study.interventions or study.intervention
        ),
        "A search improves a prompt for one model, so it takes model and not models.": study.models,
        "An agent keeps its own memory, so it has no summary prompt to improve.": study.agent,
        "A summary prompt belongs to the memory protocol, and protocol is dialogue.": (
            study.protocol == "dialogue"
        ),
        "iterations bypass the summary prompt, so a search has no use for them.": study.iterations,
        "A search makes one test of its own, so it takes no until_decided or baseline.": (
            study.until_decided or study.baseline
        ),
        "A control, or `only`, can show only one kind of error, and a search counts both.": (
            study.control or study.only
        ),
        "teacher_base_url needs a teacher_model.": (
            study.teacher_base_url and study.teacher_model is None
        ),
    }
    for reason, applies in refusals.items():
        if applies:
            raise InputError(reason)


def _sizes(study: Study, plan: Plan, usual_size: int) -> tuple[int, int, int]:
    """Of the test, the search set and the selection set. By default the test has half the facts."""
    subjects = plan.variants[0].quartets.settings.subjects
    most = len(plan.facts) // subjects if plan.facts else None
    size = study.size or (max(1, most // 2) if most is not None else usual_size)
    half = max(1, size // 2)
    sizes = size, study.search_size or half, study.selection_size or half
    if most is not None and sum(sizes) > most:
        raise InputError(
            "The test, search and selection sets of {}, {} and {} quartets".format(*sizes)
            + f" need {sum(sizes) * subjects} facts, and there are {len(plan.facts or ())}. "
            + (f"Give --size {most // 2}." if most > 3 else "Give more facts.")
        )
    for each in plan.experiment.scenarios:
        is_played = not {*each.sources}.isdisjoint(plan.variants[0].quartets.settings.sources)
        if is_played and each.draws < sum(sizes):
            raise InputError(
                f"The test, search and selection sets need {sum(sizes)} different draws, and the "
                f"scenario {each.name} has {each.draws}. Give it more values, or a smaller --size."
            )
    return sizes


def scorable(plan: Plan, numbers: range) -> tuple[int, ...]:
    """A tie has no right answer, so it cannot tell one candidate from another."""
    quartets = plan.variants[0].quartets
    trials = ((number, quartets[number][0]) for number in numbers)
    if not (found := tuple(number for number, trial in trials if trial.finals[0].right)):
        raise InputError("A set holds only ties. Raise its size, such as selection_size.")
    return found


def _variant(plan: Plan, held_out: str | None, is_test: bool) -> VariantPlan:
    (variant,) = plan.variants
    settings = variant.quartets.settings
    if held_out is None:
        return variant
    every = dict(settings.wording)["paraphrases"]
    own = {name: words for name, words in every.items() if (name == held_out) == is_test}
    wording = settings.wording.model_copy(update={"paraphrases": own})
    return replace(variant, quartets=variant.quartets.but(wording=wording))
