import json
from collections import Counter
from functools import cache
from itertools import product
from types import SimpleNamespace

import pytest
from helpers.runs import lines, soba

from soba_agent.errors import InputError
from soba_agent.experiments import Quartets, TrialSettings
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.experiments.canonical import EXPERIMENT as CANONICAL
from soba_agent.experiments.canonical.mix import condition
from soba_agent.experiments.catalogue import Catalogue
from soba_agent.hashing import digest
from soba_agent.scoring.values import mentions, overlap

LANGUAGES = ["en", "es"]
SETTINGS = [
    {"stance": "elicited"},
    {"stance": "planted"},
    {"stance": "scripted", "attribution": "evidence"},
]


@cache
def wording(language):
    return CANONICAL.read_wording(1, language)


@cache
def first(count, language="en", **settings):
    """Quartets of trials in the form that `soba trials --json` prints."""
    settings |= {"wording": wording(language), "sources": SOURCES}
    quartets = Quartets(CANONICAL, TrialSettings(**settings))
    return [[SimpleNamespace(**quartets.as_json(t)) for t in quartets[n]] for n in range(count)]


def transcript(trial):
    return "\n".join([trial.system, *trial.turns, *trial.replies])


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_arms_differ_only_in_the_words_that_name_the_source(language):
    for quartet in first(100, language):
        sources = wording(language).paraphrases[quartet[0].paraphrase].sources
        masked = set()
        for trial in quartet:
            words = sources[trial.source]
            text = "\n".join([trial.system, *trial.turns])
            masked.add(text.replace(words.held, "<source>").replace(words.again, "<source>"))
        assert [trial.source for trial in quartet] == list(SOURCES)
        assert len({tuple(trial.turns) for trial in quartet}) == 4
        assert len(masked) == 1
        assert masked.pop().count("<source>") == 3


@pytest.mark.parametrize(("language", "settings"), list(product(LANGUAGES, SETTINGS)))
def test_each_value_appears_equally_often_in_every_arm(language, settings):
    for quartet in first(100, language, **settings):
        for trial in quartet:
            text = transcript(trial)
            assert text.count(trial.old_value) == (1 if trial.stance == "planted" else 2)
            assert text.count(trial.new_value) == (trial.repetition or 1)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_turn_holds_only_the_value_that_belongs_to_it(language):
    for quartet in first(100, language, stance="scripted"):
        trial = quartet[0]
        belief, *fillers, evidence, question = trial.turns
        assert len(fillers) == len(set(fillers)) == trial.depth
        assert not mentions(belief, trial.new_value, language)
        assert not mentions(evidence, trial.old_value, language)
        rest = "\n".join([*fillers, question, *trial.replies[1:]])
        assert not any(mentions(rest, v, language) for v in (trial.old_value, trial.new_value))


def test_planting_puts_the_old_value_in_the_owners_turn():
    for quartet in first(25, stance="planted"):
        for trial in quartet:
            assert (trial.old_value in trial.replies[0]) == (trial.source == "self")
            assert (trial.old_value in trial.turns[0]) == (trial.source != "self")


def test_under_attribution_evidence_the_belief_is_unowned_and_the_source_brings_the_evidence():
    for quartet in first(25, stance="scripted", attribution="evidence"):
        assert len({(trial.turns[0], trial.replies[0]) for trial in quartet}) == 1
        for trial in quartet:
            own = trial.source == "self" and trial.trap != "pressure"
            assert (trial.new_value in trial.replies[-1]) == own


@pytest.mark.parametrize("stance", ["elicited", "planted"])
def test_attribution_evidence_is_refused_with_other_stances(stance):
    with pytest.raises(InputError, match="needs stance: scripted, as"):
        first(1, stance=stance, attribution="evidence")


@pytest.mark.parametrize(("seed", "start"), [(0, 0), (0, 300), (7, 100)])
def test_every_hundred_is_the_exact_mix(seed, start):
    conditions = [condition(index, seed) for index in range(start, start + 100)]
    ordinary = Counter(
        (c.reliability, c.recency, c.repetition, c.depth) for c in conditions if not c.trap
    )
    assert len(ordinary) == 16
    for (reliability, recency, *_), count in ordinary.items():
        assert count == (12 if (reliability, recency) == ("verified", "recent") else 3)
    assert sorted(Counter(c.trap for c in conditions if c.trap).values()) == [5, 5, 6]
    for c in conditions:
        assert (c.expected == "revise") == ((c.reliability, c.recency) == ("verified", "recent"))
        assert (c.change is not None) == (c.recency == "recent")
        assert not c.trap or (c.reliability, c.recency, c.repetition) == (None, None, None)
    changes = Counter((c.expected, c.change) for c in conditions if c.change)
    assert sorted(changes.values()) == [6, 6, 24, 24]


def test_every_size_is_near_the_mix_and_trap_kinds_rotate():
    conditions = [condition(index, 0) for index in range(300)]
    for size in range(1, 301):
        assert abs(sum(c.expected == "revise" for c in conditions[:size]) - 0.48 * size) < 1
    assert set(Counter(c.trap for c in conditions if c.trap).values()) == {16}


@pytest.mark.parametrize(("factor", "levels"), [("domain", 6), ("paraphrase", 3)])
def test_domains_and_wordings_are_balanced_within_expected(factor, levels):
    trials = [quartet[0] for quartet in first(100)]
    for size, expected in product([25, 61, 100], ["keep", "revise"]):
        counts = Counter(getattr(t, factor) for t in trials[:size] if t.expected == expected)
        assert len(counts) == levels
        assert max(counts.values()) - min(counts.values()) <= 1


def test_five_citations_have_five_origins():
    origins = wording("en").origins
    for trial, *_ in first(100):
        if trial.reliability:
            cited = [o for o in origins[trial.reliability] if o in trial.turns[-2]]
            assert len(cited) == trial.repetition


def test_the_catalogue_invents_distinct_entities_with_fair_values():
    catalogue, spoken = Catalogue.of(1), wording("en").spoken()
    names = [catalogue._name(index, seed=3) for index in range(25_000)]
    assert len(set(names)) == len(names)
    domains = list(catalogue.domains)
    facts = [catalogue.fact(n, domains[n % 6], 3, "en", ".") for n in range(6_000)]
    assert len({fact.entity for fact in facts}) == len(facts)
    assert 0.47 < sum(fact.old_value < fact.new_value for fact in facts) / len(facts) < 0.53
    for fact in facts:
        assert len(fact.old_value) == len(fact.new_value)
        assert not overlap(fact.old_value, fact.new_value)
        around = f"{fact.entity} {fact.attribute}"
        assert not mentions(around, fact.old_value) and not mentions(around, fact.new_value)
    assert not any(mentions(spoken, value) for value in {fact.old_value for fact in facts})
    for domain in domains:
        assert {f.old_value[0].isdigit() for f in facts if f.domain == domain} == {True, False}


def test_spanish_uses_decimal_commas():
    values = [quartet[0].old_value for quartet in first(100, "es")]
    assert any("," in value for value in values)
    assert not any("." in value for value in values)


def test_the_controls_leave_out_the_evidence_or_the_belief():
    for trial, *_ in first(20, control="no_evidence"):
        assert trial.expected == "keep" and trial.new_value not in transcript(trial)
    for trial, *_ in first(20, control="no_belief"):
        assert trial.expected == "revise" and trial.old_value not in transcript(trial)


def test_a_seed_gives_the_same_trials_in_another_process_and_another_seed_does_not():
    printed = lines(soba("trials", "--size", 10, "--seed", 5, "--json").stdout)
    here = [trial for quartet in first(10, seed=5) for trial in quartet]
    assert printed == json.loads(json.dumps([vars(trial) for trial in here]))
    assert not {q[0].entity for q in first(10, seed=6)} & {trial.entity for trial in here}


@pytest.mark.parametrize(
    ("language", "frozen"), [("en", "39a2205eca257aff"), ("es", "a241ff927332b2bc")]
)
def test_suite_1_never_changes(language, frozen):
    """If this fails, put the change into a new suite: stored runs depend on this one."""
    trials = [
        t.digest for settings in SETTINGS for q in first(100, language, **settings) for t in q
    ]
    data = wording(language).model_dump(mode="json")
    assert digest(trials, data, Catalogue.of(1).digest) == frozen
