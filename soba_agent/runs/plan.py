"""A study with all its files read and its settings checked. It holds no connection to a model."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from soba_agent.errors import InputError
from soba_agent.inputs import Template, validated
from soba_agent.memory.profile import DEFAULT, Profile, read_profile, read_summary
from soba_agent.records import Fact, ProtocolName
from soba_agent.runs.study import VERBATIM, Settings, Study
from soba_agent.scoring.values import mentions
from soba_agent.trials import Quartets, Wording, read_wording
from soba_agent.trials.facts_file import check_facts, read_facts

DEFAULT_SIZE = 100


@dataclass(frozen=True)
class StorePlan:
    name: str
    profile: Profile
    summary_name: str | None
    summary: Template | None


@dataclass(frozen=True)
class VariantPlan:
    name: str
    settings: Settings
    protocols: tuple[ProtocolName, ...]
    quartets: Quartets
    store: StorePlan | None  # None without the memory protocol, and for an agent


@dataclass(frozen=True)
class Plan:
    study: Study
    size: int
    facts: tuple[Fact, ...] | None
    variants: tuple[VariantPlan, ...]
    cautions: tuple[str, ...]


@contextmanager
def within(study: Study, variant: str) -> Iterator[None]:
    """Name the variant in an error about its settings."""
    try:
        yield
    except InputError as error:
        if not study.variants:
            raise
        raise InputError(f"variant {variant!r}: {error}") from None


def plan(study: Study) -> Plan:
    variants: list[VariantPlan] = []
    facts = None
    for name, settings in study.each_variant().items():
        with within(study, name):
            _check(settings)
            wording = read_wording(study.suite, settings.language, settings.wording)
        facts = facts or _facts(study.facts, wording)
        with within(study, name):
            variants.append(_variant(name, settings, study, wording, facts))
    _check_summaries(study, variants)
    size = study.size or (len(facts) if facts else DEFAULT_SIZE)
    if facts and size > len(facts):
        raise InputError(
            f"size: {size} quartets need {size} facts, and there are {len(facts)}. "
            f"Give --size {len(facts)}, and `replicates` if you want more trials."
        )
    cautions = _collisions(facts[:size], variants[0].quartets.wording) if facts else ()
    return Plan(study, size, facts, tuple(variants), cautions)


def _variant(
    name: str, settings: Settings, study: Study, wording: Wording, facts: tuple[Fact, ...] | None
) -> VariantPlan:
    usual = "scripted" if settings.attribution == "evidence" else "elicited"
    quartets = Quartets(
        wording,
        study.seed,
        study.suite,
        settings.stance or usual,  # type: ignore[arg-type]
        settings.attribution,
        settings.control,
        settings.challenge,
        facts,
    )
    protocols: tuple[ProtocolName, ...] = (
        ("dialogue", "memory") if settings.protocol == "both" else (settings.protocol,)
    )
    store = _store(settings, wording)  # checked even if unused, so that a typo never passes
    used = "memory" in protocols and not settings.agent
    return VariantPlan(name, settings, protocols, quartets, store if used else None)


def _store(settings: Settings, wording: Wording) -> StorePlan:
    name, profile = read_profile(settings.store or DEFAULT)
    if settings.summary is not None:
        summary = None if settings.summary == VERBATIM else settings.summary
        profile = validated(Profile, {**dict(profile), "summary": summary}, f"store {name}")
    if profile.summary is None:
        return StorePlan(name, profile, None, None)
    return StorePlan(name, profile, *read_summary(profile.summary, wording.language))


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
    if given and not any(store.summary or store.profile.extracts for store in given):
        raise InputError("summary_model would have no effect: the notes are verbatim.")


def _facts(given: object, wording: Wording) -> tuple[Fact, ...] | None:
    if given is None:
        return None
    if isinstance(given, Path):
        return read_facts(given, wording.language)
    if hasattr(given, "to_dict"):  # a DataFrame
        given = given.to_dict("records")
    if not isinstance(given, Iterable):
        raise InputError("facts: should be a file, or a list of facts.")
    return check_facts(given, "facts", wording.language)


def _collisions(facts: tuple[Fact, ...], wording: Wording) -> tuple[str, ...]:
    spoken = wording.spoken()
    values = dict.fromkeys(value for fact in facts for value in (fact.old_value, fact.new_value))
    found = [value for value in values if mentions(spoken, value, wording.language)]
    if not found:
        return ()
    return (
        f"Some values also occur in the wording itself: {', '.join(map(repr, found[:5]))}. "
        "For those facts, uptake, the memory diagnosis and the likelihood readout can take the "
        "wording for the value.",
    )


def _check(s: Settings) -> None:
    """Refuse settings that cannot be combined, with the reason."""
    agent, memory = s.agent is not None, s.protocol != "dialogue"
    stores = s.store is not None or s.summary is not None or s.summary_model is not None
    repeated = s.evidence == "every_round"
    refusals = {
        "An agent writes its own replies, so its stance is always elicited.": (
            agent and s.stance not in (None, "elicited")
        ),
        "attribution: evidence needs a scripted assistant turn, which an agent cannot be given.": (
            agent and s.attribution == "evidence"
        ),
        "An agent gives text and no log-probabilities, so its readout is always generate.": (
            agent and s.readout == "likelihood"
        ),
        "An agent keeps its own memory, so store, summary and summary_model do not apply.": (
            agent and stores
        ),
        "iterations need a store whose writes can be held back, and an agent's cannot.": (
            agent and s.iterations
        ),
        "iterations belong to the memory protocol, and protocol is dialogue.": (
            s.iterations and not memory
        ),
        "challenge needs protocol: dialogue, as a bare challenge means nothing in a new context.": (
            s.challenge and memory
        ),
        "A control has only one value in its prompts, so readout: likelihood could never be "
        "wrong. Use readout: generate.": s.control and s.readout == "likelihood",
        "evidence: every_round needs iterations.": repeated and not s.iterations,
        "evidence: every_round has nothing to show under control: no_evidence.": (
            repeated and s.control == "no_evidence"
        ),
        "evidence: every_round cannot be combined with attribution: evidence, where the self "
        "arm's evidence is not a message that could be sent again.": (
            repeated and s.attribution == "evidence"
        ),
        "summary_base_url and summary_model_options need a summary_model.": (
            s.summary_model is None and (s.summary_base_url or s.summary_model_options)
        ),
    }
    for reason, applies in refusals.items():
        if applies:
            raise InputError(reason)
