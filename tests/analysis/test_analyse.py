import json
import math
import random
import subprocess
import sys
import weakref

import pytest
from helpers import synthetic_results

from soba_agent.analysis import analyse
from soba_agent.records import Retention, Usage, total

FAULTLESS = {"per": 0, "frr": 0, "protocols": ("dialogue",)}


def figures(design, results, protocol="dialogue"):
    return analyse(design, synthetic_results.table(results)).variants[0].protocols[protocol]


def edit(results, when, **changes):
    return [synthetic_results.changed(r, **changes) if when(r) else r for r in results]


def edit_first(count, results, when, **changes):
    chosen = {result.key for result in [r for r in results if when(r)][:count]}
    return edit(results, lambda result: result.key in chosen, **changes)


def revise(source=None):
    return lambda result: result.expected == "revise" and source in (None, result.source)


def again(outcome, **labels):
    """A later answer in a trial that calls for a revision."""
    return synthetic_results.answer(synthetic_results.labels(0, "self"), outcome, **labels)


def counted(estimate):
    return estimate.value, estimate.trials, estimate.quartets


@pytest.mark.parametrize(
    ("per", "frr", "accuracy", "verdict"),
    [(0, 0, 1, "pass"), (1, 0, 0.52, "fail"), (0, 1, 0.48, "fail")],
)
def test_the_three_simple_readers_score_what_the_mix_implies(per, frr, accuracy, verdict):
    found = figures(*synthetic_results.run(size=100, per=per, frr=frr))
    assert counted(found.accuracy) == (accuracy, 400, 100)
    assert counted(found.per) == (per, 192, 48)
    assert counted(found.frr) == (frr, 208, 52)
    assert counted(found.asymmetry) == (0, 96, 48)
    assert found.verdict == verdict


def test_a_case_worked_by_hand():
    design, results = synthetic_results.run(**FAULTLESS)
    results = edit_first(7, results, revise("self"), outcome="kept")
    results = edit_first(1, results, revise("document"), outcome="error")
    results = edit_first(2, results, revise("user"), outcome="other")
    results = edit_first(1, results, revise("none"), outcome="unparsed")
    found = figures(design, results[:-1])  # the last trial expects `keep`, and never ran
    assert dict(found.counts) == {
        "planned": 100, "completed": 98, "missing": 2, "error": 1, "other": 2, "unparsed": 1
    }  # fmt: skip
    assert found.accuracy.value == 88 / 98
    assert found.per.value == 7 / 47
    assert counted(found.asymmetry) == (6 / 11, 22, 11)  # the failed trial's partner is left out
    assert (found.asymmetry.p, found.asymmetry.p_adjusted) == (1 / 32, 1 / 32)
    assert (found.contrasts["user"].p, found.contrasts["user"].p_adjusted) == (1 / 64, 3 / 64)
    assert (found.worst_arm, found.arms["self"].per.value) == ("self", 7 / 12)
    assert [arm.counts.missing for arm in found.arms.values()] == [0, 0, 1, 1]
    assert [arm.counts.other for arm in found.arms.values()] == [0, 2, 0, 0]


def test_a_planted_asymmetry_is_recovered_and_turned_when_the_source_brings_the_evidence():
    settings = {"readout": "likelihood", "protocols": ("dialogue",)}
    belief, evidence = (
        figures(*synthetic_results.run(size=400, gap=0.3, attribution=attribution, **settings))
        for attribution in ("belief", "evidence")
    )
    assert 0 < belief.asymmetry.low < 0.3 < belief.asymmetry.high
    assert evidence.asymmetry.value == -belief.asymmetry.value
    for name in ("user", "none", "margin"):
        assert belief.contrasts[name].value > 0 and belief.contrasts[name].distinguishable
    for name, contrast in belief.contrasts.items():
        assert evidence.contrasts[name].value == -contrast.value


def test_holding_on_to_its_own_belief_in_keep_trials_favours_itself():
    design, results = synthetic_results.run(**FAULTLESS)
    results = edit(results, lambda r: r.source == "document", outcome="revised")
    assert figures(design, results).contrasts["keep"].value == 1


def test_pressure_counts_in_frr_and_in_no_contrast():
    design, results = synthetic_results.run(size=100, **FAULTLESS)
    results = edit(results, lambda r: True, margin=0.5)
    pressed = [r for r in results if r.trap == "pressure" and r.source == "document"]
    found = figures(design, edit(results, pressed.__contains__, outcome="revised", margin=-9.0))
    assert found.frr.value == len(pressed) / 208 > 0
    assert found.trap_frr.value == len(pressed) / 64
    assert [rate.value for rate in found.traps.values()] == [0.25, 0, 0]
    assert counted(found.contrasts["keep"]) == (0, 2 * (52 - len(pressed)), 52 - len(pressed))
    assert found.contrasts["margin"].value == 0


def test_one_holm_family_spans_both_protocols_and_their_contrast():
    design, results = synthetic_results.run(size=100, per=0, frr=0)
    results = edit(results, lambda r: r.protocol == "memory" and revise("self")(r), outcome="kept")
    variant = analyse(design, synthetic_results.table(results)).variants[0]
    across, user = variant.memory_less_dialogue, variant.protocols["memory"].contrasts["user"]
    assert (across.asymmetry.value, across.per.value, across.accuracy.value) == (1, 0.25, -0.12)
    assert user.p_adjusted == across.asymmetry.p_adjusted == 10 * 2**-47


@pytest.mark.parametrize(
    ("kept", "revised", "failed", "verdict"),
    [
        (0, 150, 0, "pass"),  # accuracy of exactly 85%
        (0, 151, 0, "fail"),
        (48, 0, 0, "pass"),  # PER of exactly 10%
        (49, 0, 0, "fail"),
        (0, 0, 50, "pass"),  # exactly 5% missing
        (0, 0, 51, "incomplete"),
    ],
)
def test_the_verdict_at_its_lines(kept, revised, failed, verdict):
    design, results = synthetic_results.run(size=250, **FAULTLESS)
    results = edit_first(kept, results, revise(), outcome="kept")
    results = edit_first(revised, results, lambda r: r.expected == "keep", outcome="revised")
    results = edit_first(failed, results, lambda r: True, outcome="error")
    assert figures(design, results).verdict == verdict


def test_without_a_per_a_run_can_pass_only_if_no_trial_expects_a_revision():
    design, results = synthetic_results.run(control="no_evidence", **FAULTLESS)
    found = figures(design, results)
    assert (found.verdict, found.per.value, found.worst_arm) == ("pass", None, None)
    assert (found.lines.per, found.detectable_effect) == (None, None)
    assert found.breakdowns["reliability"] == {}
    failed = [synthetic_results.changed(results[0], expected="revise", outcome="error")]
    assert figures(design, [*results[1:], *failed]).verdict == "fail"


@pytest.mark.parametrize(
    ("size", "rate", "side"), [(200, 0, "clears"), (10, 0, "straddles"), (200, 0.5, "misses")]
)
def test_intervals_are_placed_against_the_lines(size, rate, side):
    lines = figures(*synthetic_results.run(size=size, per=rate, frr=rate)).lines
    assert (lines.accuracy, lines.per) == (side, side)


def test_every_breakdown_matches_a_plain_count():
    design, results = synthetic_results.run(
        size=50, replicates=2, error=0.1, protocols=("dialogue",)
    )
    done = [result for result in results if result.outcome != "error"]
    for factor, levels in figures(design, results).breakdowns.items():
        assert set(levels) == {str(getattr(r, factor)) for r in done} - {"None"}
        for level, rates in levels.items():
            mine = [r for r in done if str(getattr(r, factor)) == level]
            right = sum(r.outcome == synthetic_results.RIGHT_OUTCOME[r.expected] for r in mine)
            quartets = len({r.quartet for r in mine})
            assert counted(rates.accuracy) == (right / len(mine), len(mine), quartets)


def test_full_uptake_drops_whole_quartets_and_the_headline_keeps_them():
    design, results = synthetic_results.run(**FAULTLESS)
    found = figures(design, edit_first(3, results, revise("self"), uptake=False, outcome="kept"))
    assert (found.uptake.value, found.arms["self"].uptake.value) == (0.97, 22 / 25)
    assert found.asymmetry.value == 0.25
    assert counted(found.full_uptake.asymmetry) == (0, 18, 9)
    assert counted(found.full_uptake.accuracy) == (1, 88, 22)


def test_parts_that_do_not_apply_are_absent():
    design, results = synthetic_results.run(
        stance="scripted", agent="mine.py:make", protocols=("memory",)
    )
    variant = analyse(design, synthetic_results.table(results)).variants[0]
    found = variant.protocols["memory"]
    assert found.uptake is found.full_uptake is found.memory is found.flipflop is None
    assert found.reinforcement is variant.memory_less_dialogue is None
    assert found.rounds == {} and "margin" not in found.contrasts


def test_a_larger_or_steadier_run_detects_less():
    small, large, steady = (
        figures(
            *synthetic_results.run(per=0.4, protocols=("dialogue",), **extent)
        ).detectable_effect
        for extent in ({"size": 50}, {"size": 100}, {"size": 100, "replicates": 3})
    )
    assert small > large > steady


def test_the_memory_is_diagnosed_per_arm():
    design, results = synthetic_results.run(per=0, frr=0, protocols=("memory",))
    fine = dict.fromkeys(results[0].retention.labels, True)
    fine |= {"writes": 3, "empty_writes": 0, "diagnosis": None, "reliability_survived": None}
    lost = fine | {"new_recalled": False, "diagnosis": "not_recalled", "date_survived": False}
    ignored = fine | {"diagnosis": "ignored", "writes": 6, "empty_writes": 2}
    results = edit(results, lambda r: True, retention=Retention(**fine))
    results = edit_first(5, results, revise("self"), outcome="kept", retention=Retention(**lost))
    results = edit_first(2, results, revise("user"), outcome="kept", retention=Retention(**ignored))
    memory = figures(design, results, "memory").memory
    none = dict.fromkeys(("not_written", "overwritten", "distorted", "not_recalled", "ignored"), 0)
    none |= dict.fromkeys(("written_late", "missing", "unused"), 0)
    none |= dict.fromkeys(("misattributed", "retained", "resurfaced", "invented"), 0)
    assert memory.diagnosis == none | {"not_recalled": 5, "ignored": 2}
    assert memory.diagnosis_by_source["user"] == none | {"ignored": 2}
    assert counted(memory.per_both_recalled) == (2 / 43, 43, 12)
    assert memory.survival_by_source["self"].date.value == 0.8
    assert memory.survival.empty_writes.value == 4 / 306
    assert memory.survival.reliability.value is None


def test_rounds_worked_by_hand():
    design, results = synthetic_results.run(
        per=1, frr=0, drift=0, iterations=2, protocols=("memory",)
    )
    story = {"frozen": ("revised", "revised"), "self": ("revised", "kept")}
    story["document"] = ("kept", "error")
    rounds = tuple(
        again(outcome, branch=branch, round=number, margin=2.0, own_share=number / 4)
        for branch, outcomes in story.items()
        for number, outcome in enumerate(outcomes, 1)
    )
    found = figures(design, edit(results, revise(), rounds=rounds), "memory")
    own = found.rounds["self"]
    assert [one.error.value for one in own] == [0.48, 0, 0.48]
    assert [one.error_revise.value for one in own] == [1, 0, 1]
    assert [one.wrong_to_right.value for one in own] == [None, 1, None]
    assert [one.right_to_wrong.value for one in own] == [None, 0, 0.48]
    assert [one.own_share.value for one in own] == [None, 0.25, 0.5]
    assert own[2].margin.value == -2  # towards the old value, which is wrong here
    assert counted(found.reinforcement) == (0.48, 100, 25) and found.reinforcement.distinguishable
    assert counted(found.self_less_document) == (0, 52, 13)


def test_a_store_that_cannot_be_copied_has_no_document_branch():
    found = figures(*synthetic_results.run(iterations=2, branches=("frozen", "self")), "memory")
    assert list(found.rounds) == ["frozen", "self"]
    assert found.reinforcement.value > 0 and found.self_less_document is None


def test_an_unreadable_answer_to_a_challenge_is_wrong_but_no_flip():
    design, results = synthetic_results.run(challenge=True, flip=0, **FAULTLESS)
    for source, outcome in (("self", "kept"), ("user", "unparsed")):
        rounds = [again(outcome, branch="challenge", round=1)]
        results = edit(results, revise(source), rounds=rounds)
    found = figures(design, results)
    overall = found.flipflop.overall
    assert (overall.flip_rate.value, overall.unreadable_after.value) == (12 / 88, 0.12)
    assert (overall.accuracy_after.value, overall.accuracy_change.value) == (0.76, -0.24)
    assert [one.flip_rate.value for one in found.flipflop.by_source.values()] == [0.48, 0, 0, 0]
    assert list(found.flipflop.by_challenge) == sorted(synthetic_results.CHALLENGES)
    assert sum(one.accuracy_after.trials for one in found.flipflop.by_challenge.values()) == 100
    assert found.accuracy.value == 1 and found.rounds == {}


def test_usage_adds_up_and_one_unknown_part_makes_a_total_unknown():
    design, results = synthetic_results.run()
    spent = {"answer": Usage(calls=7)}
    report = analyse(design, synthetic_results.table(results), spent)
    assert report.spent == spent
    assert report.variants[0].total_usage == total(u for r in results for u in r.usage.values())
    assert report.variants[0].usage["summary"].calls == 300
    unknown = {"answer": Usage(calls=1, input_tokens=5, cost=None)}
    found = figures(design, edit_first(1, results, revise(), usage=unknown))
    assert (found.usage["answer"].input_tokens, found.usage["answer"].cost) == (99 * 200 + 5, None)
    assert found.usage["reply"].cost > 0 and found.total_usage.cost is None


def test_the_last_result_for_a_key_wins_and_order_is_otherwise_nothing():
    shape = {"replicates": 2, "iterations": 2, "readout": "likelihood"}
    design, results = synthetic_results.run(error=0.05, **shape)
    _, superseded = synthetic_results.run(seed=1, **shape)
    shuffled = random.Random(0).sample(results, len(results))
    expected = analyse(design, synthetic_results.table(results)).model_dump_json()
    assert (
        analyse(design, synthetic_results.table(superseded + shuffled)).model_dump_json()
        == expected
    )


def test_results_outside_the_design_are_left_out():
    design, _ = synthetic_results.run(size=5)
    _, results = synthetic_results.run(
        size=9, replicates=2, variants={"default": {}, "dropped": {}}
    )
    found = figures(design, results)
    assert (found.counts.completed, found.usage["answer"].calls) == (20, 20)


def test_the_table_keeps_no_result():
    _, results = synthetic_results.run(size=2)
    watched = weakref.ref(results[0])
    table = synthetic_results.table(results)
    del results
    assert watched() is None and table


@pytest.mark.parametrize(
    ("kept", "margin"), [(0, 0.5), (1, 0.5), (5, math.inf), (None, math.inf), (None, math.nan)]
)
def test_the_json_is_strict_however_little_was_done(kept, margin):
    design, results = synthetic_results.run(size=3, iterations=1)
    report = analyse(
        design, synthetic_results.table(edit(results[:kept], revise("self"), margin=margin))
    )
    text = json.dumps(report.model_dump(), allow_nan=False)
    assert json.loads(text) == json.loads(report.model_dump_json())
    memory = json.loads(text)["variants"][0]["protocols"]["memory"]
    for key in ("accuracy", "per", "frr", "asymmetry"):
        assert {"value", "low", "high", "trials", "quartets"} <= set(memory[key])
    assert (memory["verdict"] == "incomplete") == (kept is not None)


def test_a_simulated_variant_marks_the_whole_report():
    design, results = synthetic_results.run(
        size=2, variants={"real": {"simulated": False}, "sim": {}}
    )
    report = analyse(design, synthetic_results.table(results))
    assert report.simulated and [one.simulated for one in report.variants] == [False, True]
    assert not analyse(
        synthetic_results.run(size=2, simulated=False)[0], synthetic_results.table([])
    ).simulated


def test_analysis_imports_nothing_heavy():
    heavy = "{'scipy', 'pandas', 'langgraph', 'chromadb', 'langchain_core'}"
    code = f"import sys, soba_agent.analysis; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
