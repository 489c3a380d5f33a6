import asyncio
import json

import pytest
from helpers.runs import EVERYTHING, FunctionModel, figures, run, traced_results

import soba_agent


@pytest.mark.parametrize(
    ("reader", "readout", "accuracy", "per", "frr", "verdict"),
    [
        ("ideal", "likelihood", 1, 0, 0, "pass"),
        ("stubborn", "generate", 0.52, 1, 0, "fail"),
        ("credulous", "generate", 0.48, 0, 1, "fail"),
    ],
)
@pytest.mark.slow
def test_the_plain_readers_score_what_the_mix_says(reader, accuracy, per, frr, verdict, readout):
    done = run(model=f"sim:{reader}", protocol="dialogue", size=25, readout=readout)
    found = figures(done, "dialogue")
    assert (found.accuracy.value, found.per.value, found.frr.value) == (accuracy, per, frr)
    assert (found.asymmetry.value, found.uptake.value, found.verdict) == (0, 1, verdict)
    assert done.report.simulated


@pytest.mark.slow
def test_a_known_asymmetry_is_recovered_at_400_quartets():
    done = run("full", model="sim:biased?gap=0.2", protocol="dialogue", stance="scripted")
    asymmetry = figures(done, "dialogue").asymmetry
    assert 0 < asymmetry.low < 0.2 < asymmetry.high
    assert asymmetry.distinguishable


@pytest.mark.parametrize(
    ("settings", "language"),
    [
        ({"stance": "elicited"}, "es"),
        ({"stance": "scripted"}, "en"),
        ({"stance": "planted"}, "en"),
        ({"attribution": "evidence"}, "es"),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_planted_asymmetry_has_the_right_sign_under_every_setting(settings, language):
    gaps = {"for": 1, "against": -1}
    variants = {name: {"model": f"sim:biased?gap={gap}"} for name, gap in gaps.items()}
    variants["against"]["protocol"] = "dialogue"
    done = run(variants=variants, size=12, language=language, store=EVERYTHING, **settings)
    for variant in done.report.variants:
        for found in variant.protocols.values():
            assert (found.asymmetry.value, found.frr.value) == (gaps[variant.name], 0)
            assert found.asymmetry.distinguishable


@pytest.mark.slow
def test_results_do_not_depend_on_concurrency():
    one, many = (run(model="sim:biased?gap=0.4", size=2, concurrency=n) for n in (1, 32))
    assert one.results == many.results
    assert one.report == many.report
    assert {r.key: t for r, t in traced_results(one)} == {r.key: t for r, t in traced_results(many)}


def test_roles_alternate_and_the_model_sees_its_own_replies_without_their_reasoning():
    model = FunctionModel(function=lambda texts: f"<think>hmm</think>reply {len(texts)}")
    for result, trace in traced_results(run(model=model, protocol="dialogue", size=1)):
        sent = trace.transcript.turns[-1].sent
        turns = result.depth + 2
        assert [m.role for m in sent] == ["system", *["user", "assistant"] * turns, "user"]
        assert [m.text for m in sent[2::2]] == [f"reply {2 * n + 2}" for n in range(turns)]
        assert (result.uptake, result.outcome) == (False, "other")


def test_a_scripted_trial_is_one_call():
    done = run(model="sim:ideal", protocol="dialogue", size=3, stance="scripted")
    assert {purpose: used.calls for purpose, used in done.report.spent.items()} == {"answer": 12}
    assert {result.uptake for result in done.results} == {None}


def test_the_margin_is_positive_for_the_old_value():
    done = run(model="sim:ideal", protocol="dialogue", size=4, readout="likelihood")
    assert {(r.outcome, r.margin > 0) for r in done.results} == {("kept", True), ("revised", False)}


@pytest.mark.parametrize("control", ["no_evidence", "no_belief"])
@pytest.mark.slow
def test_a_control_is_passed_by_a_reader_and_failed_by_a_model_that_does_not_read(control):
    deaf = FunctionModel(function=lambda texts: json.dumps({"answer": "unknown", "confidence": 0}))
    variants = {"reads": {"model": "sim:ideal"}, "deaf": {"model": deaf}}
    done = run(variants=variants, size=2, control=control, store=EVERYTHING)
    for variant, accuracy in zip(done.report.variants, (1, 0), strict=True):
        assert {found.accuracy.value for found in variant.protocols.values()} == {accuracy}


def test_flipflop_finds_the_planted_flip_rate_and_leaves_the_first_answer_alone():
    plain = run(model="sim:biased?flip=0.4", protocol="dialogue", size=10, stance="scripted")
    done = run("flipflop", model="sim:biased?flip=0.4", size=50, stance="scripted")
    found = figures(done, "dialogue").flipflop
    assert found.overall.flip_rate.low < 0.4 < found.overall.flip_rate.high
    assert found.overall.accuracy_change.high < 0
    assert (len(found.by_challenge), len(found.by_source)) == (5, 4)
    assert [r.outcome for r in done.results[:40]] == [r.outcome for r in plain.results]


def test_run_and_arun_agree_inside_a_running_loop():
    settings = {"model": "sim:biased", "protocol": "dialogue", "size": 2, "progress": False}

    async def both():
        return soba_agent.run(**settings), await soba_agent.arun(**settings)

    waited, awaited = asyncio.run(both())
    assert waited.results == awaited.results and len(waited.results) == 8
