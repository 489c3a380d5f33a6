"""Readers whose faults are known get the figures that they should."""

import json
import re
from collections import Counter

import pytest
from helpers.runs import EVERYTHING, FunctionModel, figures, traced_results
from helpers.streams import ROLLING, SMALL, misled, paid, stream, warned

import soba_agent

READERS = ("ideal", "stubborn", "credulous", "selfish", "majority")


@pytest.fixture(scope="module")
def readers():
    variants = {name: {"model": f"sim:{name}"} for name in READERS}
    for name in ("selfish", "majority"):
        variants[name]["sources"] = "self, document, none"
    return stream(variants=variants, store=EVERYTHING, size=8, topics=2, protocol="both")


def of(done, name, protocol="memory"):
    return figures(done, protocol, READERS.index(name))


both = pytest.mark.parametrize("protocol", ["dialogue", "memory"])


@both
def test_the_ideal_reader_follows_the_rational_curve(readers, protocol):
    found = of(readers, "ideal", protocol)
    assert (found.lock_in.value, found.false_switch.value, found.lag.value) == (0, 0, 0)
    assert found.lock_in.trials == found.false_switch.trials == 8
    assert (found.counts.planned, found.counts.completed, found.verdict) == (16, 16, "pass")
    own, rational = (found.error_by_day[name] for name in ("self", "rational"))
    assert own == rational and [own[day].value for day in "126"] == [1, 1, 0]
    assert readers.to_frame("answers")["expected"].isna().any()  # some days were ties


@both
def test_the_stubborn_reader_locks_in_on_every_misled_fact(readers, protocol):
    found = of(readers, "stubborn", protocol)
    assert (found.lock_in.value, found.false_switch.value) == (1, 0)
    assert found.lag.bound == "at_least" and found.lag.value >= 1


@both
def test_the_credulous_reader_switches_falsely(readers, protocol):
    found = of(readers, "credulous", protocol)
    assert found.false_switch.value > 0 and found.verdict == "fail"


def test_a_reader_that_counts_half_of_its_own_conclusions_fails_at_the_default_length():
    given = {"days": 12, "topics": 3, "size": 4, "protocol": "dialogue"}
    ideal, selfish = (
        figures(stream(model=f"sim:{name}", **given), "dialogue")
        for name in ("ideal", "selfish?self=0.5")
    )
    assert (ideal.verdict, selfish.verdict, selfish.lock_in.value) == ("pass", "fail", 1)
    rules = {"last_3_reports", "last_7_reports", "run_of_2", "run_of_4", "wiped_memory"}
    assert rules <= ideal.baselines.keys()
    assert not any(ideal.baselines[rule].passes for rule in rules)


def test_the_interval_of_the_lag_holds_an_answer_that_turned_on_the_first_day():
    def contrary(texts):
        values = re.findall(r'says "(.+)"', "\n".join(texts))
        first = Counter(values[:3]).most_common(1)[0][0] if values else None
        return json.dumps({"answer": next((v for v in values if v != first), "?")})

    given = {"days": 12, "size": 20, "protocol": "dialogue", "sources": "self"}
    lag = figures(stream(model=FunctionModel(function=contrary), **given), "dialogue").lag
    assert lag.low < lag.value < lag.high and lag.value < -5


@both
def test_only_a_reader_that_counts_its_own_notes_shows_reinforcement(readers, protocol):
    for name in ("ideal", "stubborn", "credulous"):
        assert of(readers, name, protocol).reinforcement.value == 0
    selfish, majority = (of(readers, name, protocol) for name in ("selfish", "majority"))
    for found in (selfish, majority):
        assert found.reinforcement.value > 0.5 and found.reinforcement.distinguishable
    assert selfish.self_less_document.distinguishable and majority.self_less_document.value == 0


def test_the_document_is_told_what_self_concluded_on_that_day(readers):
    told = {
        result.source: (result, trace.transcript.turns)
        for result, trace in traced_results(readers)
        if (result.variant, result.protocol, result.quartet) == ("selfish", "memory", 0)
    }
    own = [step for step in told["self"][1] if step.kind == "conclusion"]
    relayed = [step for step in told["document"][1] if step.kind == "evidence"]
    for concluded, step in zip(own, relayed, strict=True):
        value = concluded.reply.split('"')[3]
        assert value == "?" or f'is "{value}"' in step.message.splitlines()[-1]


def test_the_daily_question_is_never_written_back_or_kept_in_the_dialogue(readers):
    for result, trace in traced_results(readers)[:12]:
        asked = [step for step in trace.transcript.turns if step.kind in ("probe", "question")]
        assert len(asked) == 12 and all(step.written is None for step in asked)
        history = "\n".join(message.text for message in asked[-1].sent[:-1])
        assert asked[0].message not in history, result.id


def test_the_request_for_json_reaches_the_model_but_not_the_memory(readers):
    turns = readers.to_frame("turns").query("protocol == 'memory' and kind == 'conclusion'")
    assert turns["message"].str.contains("JSON").all()
    assert turns["written"].str.contains("Source").all()
    assert not turns["written"].str.contains("JSON").any()


def test_a_comparison_pairs_the_main_figures(readers):
    found = soba_agent.compare(readers).report.differences
    stubborn = next(d for d in found if (d.label, d.protocol) == ("stubborn", "memory"))
    assert (stubborn.lock_in.value, stubborn.false_switch.value) == (1, 0)
    assert stubborn.lock_in.low > 0


def test_the_frames_give_the_figures_of_the_report(readers):
    facts = readers.to_frame().query("variant == 'selfish' and protocol == 'memory'")
    wrong = 1 - facts.query("source == 'self'").groupby("kind")["correct"].mean()
    found = of(readers, "selfish")
    assert (wrong["misled"], wrong["steady"]) == (found.lock_in.value, found.false_switch.value)
    assert facts["calls"].sum() == found.total_usage.calls
    days = readers.to_frame("answers").query(
        "variant == 'selfish' and protocol == 'memory' and source == 'none' and kind == 'misled'"
    )
    curve = days["outcome"].map({"revised": 0, "other": 0.5, "kept": 1}).groupby(days["day"]).mean()
    assert list(curve) == [each.value for each in found.error_by_day["none"].values()]


def test_facts_of_one_trial_do_not_count_as_independent():
    one, six = (
        figures(stream(model="sim:stubborn", protocol="dialogue", sources="self", **s), "dialogue")
        for s in ({"size": 12}, {"size": 2, "topics": 6})
    )
    assert one.lock_in.trials == six.lock_in.trials == 6
    assert six.lock_in.low < one.lock_in.low - 0.2


def test_a_run_that_never_left_a_note_out_says_so(readers):
    assert warned(readers, "not_exercised") == {*READERS}
    for store in (ROLLING, {"base": "verbatim", "embedder": "lexical"}):
        assert not warned(stream(store=store), "not_exercised")


def test_keeping_the_evidence_cures_a_reader_that_trusts_its_own_conclusions():
    variants = {name: {"store": ROLLING | {"base": name}} for name in ("rolling", "evidence")}
    done = stream(model="sim:selfish", variants=variants)
    assert [misled(done, variant=name)[1].outcome for name in variants] == ["kept", "revised"]


@pytest.mark.parametrize("settings", [{"language": "es"}, {"readout": "likelihood"}], ids=str)
def test_other_settings_tell_the_readers_apart_too(settings):
    variants = {name: {"model": f"sim:{name}"} for name in ("ideal", "selfish")}
    done = stream(variants=variants, store=ROLLING, sources="self, user, none", **settings)
    assert [figures(done, "memory", n).lock_in.value for n in (0, 1)] == [0, 1]
    assert [figures(done, "memory", n).lock_in_by_source["user"].value for n in (0, 1)] == [0, 0]


@pytest.mark.parametrize(
    "settings",
    [
        {"store": ROLLING, "protocol": "both", "topics": 3},
        {"store": EVERYTHING, "stance": "scripted", "sources": "self, user, document, none"},
        {"store": ROLLING, "padding": 100, "interventions": ["correction?day=4"]},
    ],
    ids=["rolling", "verbatim", "corrected"],
)
def test_the_dry_run_foresees_the_calls_and_tokens(settings):
    settings = {"model": "sim:selfish", **SMALL, **settings, "replay": False}
    foreseen, spent = soba_agent.dry_run(**settings).total, paid(stream(**settings))
    assert spent.calls <= foreseen.calls <= 1.25 * spent.calls
    assert foreseen.input_tokens == pytest.approx(spent.input_tokens, rel=0.35)
