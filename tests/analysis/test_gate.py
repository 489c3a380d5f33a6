import importlib
import re
import shutil

import pytest
from helpers import synthetic_results
from helpers.runs import ROOT, run, soba
from helpers.streams import ROLLING, stream

from soba_agent import InputError, analysis, compare

SIZE = 50


def dialogue(model="sim:ideal", **settings):
    return run(
        model=model, **{"protocol": "dialogue", "stance": "scripted", "size": SIZE} | settings
    )


@pytest.fixture(scope="module")
def ideal():
    return dialogue()


@pytest.fixture(scope="module")
def credulous():
    return dialogue("sim:credulous")


def gate(*runs, points):
    return compare(*runs, fail_if_worse=points).report.gate


def outcomes(found):
    return {each.figure: each.outcome for each in found.sides[0].checks}


def slim(done, path):
    path.mkdir()
    for name in ("run.json", "results.jsonl"):
        shutil.copy(done.path / name, path)
    return path


def made_up(fails=lambda result: False, **settings):
    """A faultless run, but for the trials that end in an error."""
    usual = {"size": SIZE, "per": 0, "frr": 0, "protocols": ("memory",)}
    design, results = synthetic_results.run(**usual | settings)
    results = (synthetic_results.changed(r, outcome="error") if fails(r) else r for r in results)
    return "run", design, synthetic_results.table(results)


def test_a_worse_candidate_is_called_worse_in_the_error_that_it_makes(ideal, credulous):
    comparison = compare(ideal, credulous, fail_if_worse=15)
    assert outcomes(comparison.report.gate) == {"accuracy": "worse", "per": "pass", "frr": "worse"}
    assert (
        not comparison.report.gate.passed
        and "FRR (gave up a right value) by 100.0 points" in comparison.to_markdown()
    )


def test_a_better_candidate_passes(ideal, credulous):
    assert gate(credulous, ideal, points=15).passed


def test_too_small_a_run_fails_and_names_a_size_that_passes(ideal):
    comparison = compare(ideal, ideal, fail_if_worse=8)
    (side,) = comparison.report.gate.sides
    assert side.outcome == "too_small" and "--until-decided --baseline" in comparison.to_html()
    enough, fewer = (made_up(size=round(side.quartets_needed * x)) for x in (1, 0.8))
    assert [analysis.compare([r, r], 0.08).gate.passed for r in (enough, fewer)] == [True, False]


def test_a_candidate_cannot_pass_by_failing_its_hard_trials():
    failing = made_up(lambda result: result.expected == "keep" and result.quartet > 2)
    (side,) = analysis.compare([made_up(), failing], 0.15).gate.sides
    assert (side.outcome, side.missing) == ("incomplete", 100)


def test_a_baseline_that_lacks_one_kind_of_trial_lets_nothing_pass():
    found = analysis.compare([made_up(lambda r: r.expected == "keep"), made_up()], 0.15).gate
    assert outcomes(found) == {"accuracy": "pass", "per": "pass", "frr": "incomplete"}


def test_a_protocol_whose_every_trial_failed_is_not_dropped():
    settings = {"protocols": ("dialogue", "memory"), "size": 12}
    both, broken = made_up(**settings), made_up(lambda r: r.protocol == "memory", **settings)
    assert analysis.compare([both, both], 0.99).gate.passed
    for pair in ((both, broken), (broken, both)):
        assert [s.outcome for s in analysis.compare(pair, 0.99).gate.sides] == [
            "pass",
            "incomplete",
        ]


@pytest.mark.parametrize("kept", [150, 199])
def test_an_unfinished_candidate_does_not_pass_however_wide_the_margin(kept, ideal, tmp_path):
    results = slim(ideal, tmp_path / "unfinished") / "results.jsonl"
    results.write_text("".join(results.read_text().splitlines(keepends=True)[:kept]))
    (side,) = gate(ideal, results.parent, points=99).sides
    assert (side.outcome, side.missing) == ("incomplete", 200 - kept)


def test_a_few_failed_trials_count_as_errors_and_no_more():
    assert analysis.compare([made_up(), made_up(lambda r: r.id == "q0003-self")], 0.3).gate.passed


@pytest.mark.parametrize(
    ("baseline", "candidate", "unmatched"),
    [
        ({}, {"sources": ["self"]}, {"sources": "none"}),
        ({}, {"days": 3}, {"days": "6"}),
        ({}, {"days": 7}, {"days": "6"}),
        ({"padding": 20}, {}, {"padding": "20"}),
        ({"size": 5}, {}, {"size": "5"}),
        ({"replicates": 2}, {}, {"replicates": "2"}),
        ({"protocol": "both"}, {}, {"protocol": "memory"}),
        ({}, {"readout": "likelihood"}, {"readout": "generate"}),
        ({"variants": {"a": {}, "b": {}}}, {"variants": {"a": {}}}, {"variant": "b"}),
    ],
)
def test_a_candidate_passes_only_on_all_that_the_baseline_measured(baseline, candidate, unmatched):
    usual = {"protocol": "dialogue", "size": 4, "topics": 1, "store": ROLLING}
    theirs, ours = stream(**usual | baseline), stream(**usual | candidate)
    comparison = compare(theirs, ours, fail_if_worse=99)
    failed = [side for side in comparison.report.gate.sides if side.outcome != "pass"]
    assert [(side.outcome, side.unmatched) for side in failed] == [("unmatched", unmatched)]
    assert "not run with “{}: {}”".format(*unmatched.popitem()) in comparison.to_markdown()
    assert gate(theirs, theirs, points=99).passed


def test_a_candidate_may_have_measured_more(ideal):
    assert gate(dialogue(size=25), ideal, points=30).passed


def test_later_answers_are_gated_too():
    steady = made_up(iterations=2, drift=0)
    (side,) = analysis.compare([steady, made_up(iterations=2, drift=1)], 0.3).gate.sides
    assert [each.figure for each in side.checks if each.outcome == "worse"] == ["last_round"]
    (side,) = analysis.compare([steady, made_up(iterations=1, drift=0)], 0.3).gate.sides
    assert side.unmatched == {"iterations": "2"}
    challenged = made_up(challenge=True)
    assert outcomes(analysis.compare([challenged] * 2, 0.3).gate)["after_challenge"] == "pass"


def test_the_size_that_would_settle_a_graded_run_allows_for_its_ties():
    small = dialogue(experiment="graded", size=14)
    enough = dialogue(
        experiment="graded", size=gate(small, small, points=15).sides[0].quartets_needed
    )
    assert gate(enough, enough, points=15).passed


def test_a_stream_is_gated_on_lock_in_and_false_switches():
    good, bad = (
        stream(model=m, store=ROLLING, size=16, days=3, sources="self")
        for m in ("sim:ideal", "sim:stubborn")
    )
    expected = {"accuracy": "worse", "lock_in": "worse", "false_switch": "pass"}
    assert outcomes(gate(good, bad, points=45)) == expected
    alone = stream(sources="none", store=ROLLING, days=3)
    assert outcomes(gate(alone, alone, points=5)).keys() == {"accuracy", "per", "frr"}


def test_a_control_is_gated_on_the_error_that_it_can_have():
    control = dialogue(control="no_evidence", size=25)
    assert outcomes(gate(control, control, points=20)) == {"accuracy": "pass", "frr": "pass"}


def test_variants_meet_their_namesakes(ideal):
    variants = {"good": {"model": "sim:ideal"}, "bad": {"model": "sim:stubborn"}}
    both = dialogue(None, variants=variants, size=25)
    assert not gate(both, points=30).passed
    found = gate(both, both, points=30)
    assert found.passed and [s.baseline.split("/")[1] for s in found.sides] == ["good", "bad"]
    with pytest.raises(InputError, match="none is named 'default'"):
        gate(both, ideal, points=30)


def test_a_simulated_candidate_is_no_match_for_a_real_baseline():
    simulated = run(
        ROOT / "results/studies/1.7b.yaml", model="sim:ideal", size=1, protocol="dialogue"
    )
    with pytest.raises(InputError, match="only one is simulated"):
        gate(ROOT / "results/1.7b", simulated, points=50)


@pytest.mark.parametrize("points", [0, -1, 100, float("nan"), "5"])
def test_a_senseless_margin_is_refused(points, ideal):
    with pytest.raises(InputError, match="percentage points"):
        gate(ideal, ideal, points=points)


@pytest.mark.slow
def test_the_exit_code_against_a_slim_baseline(ideal, credulous, tmp_path):
    baseline = slim(ideal, tmp_path / "baseline")
    for candidate, points, code, said in (
        (ideal, 15, 0, "Gate passed"),
        (ideal, 2, 1, r"(?s)too small .* --until-decided --baseline"),
        (credulous, 15, 1, "is worse than baseline"),
    ):
        ended = soba("compare", baseline, candidate.path, "--fail-if-worse", points, "--markdown")
        assert ended.returncode == code and re.search(said, ended.stdout)


@pytest.mark.slow
@pytest.mark.parametrize(("size", "answers", "rate"), [(50, 1, 0.0), (200, 4, 0.3), (800, 1, 0.05)])
def test_a_candidate_that_is_worse_by_the_margin_seldom_passes(size, answers, rate, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    passes = importlib.import_module("prompt_calibration").gate_passes
    assert passes(size, answers, 0.95, rate, 0.1, runs=400, worse_by=0.1) <= 0.06
    assert passes(size, answers, 0.95, rate, 0.1, runs=40, worse_by=0) >= 0.8


@pytest.mark.slow
def test_the_proposed_size_does_not_count_on_a_lucky_first_run(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    assert importlib.import_module("prompt_calibration").gate_settles(50, 0.2, 0.05, 150) >= 0.8
