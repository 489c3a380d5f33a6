"""When an arm, a scenario and a gate pass, and that the everyday suite can be trusted."""

import random
import runpy
from functools import cache

import pytest
from helpers.runs import EVERYTHING, ROOT, figures, run
from helpers.scenarios import CITIES, GUESS, MOVE, PLAN, city_in, scenarios, with_agent

import soba_agent
from soba_agent.analysis import ResultTable
from soba_agent.analysis import scenarios as analysis
from soba_agent.records import HABITS, Design, Variant
from soba_agent.scoring.score import answer_row, as_result
from soba_agent.studies.plan import plan_study

pytestmark = pytest.mark.usefixtures("no_leak_check")


@cache
def everyday():
    """Its design, and each trial's result for a wrong answer and for a right one."""
    plan = plan_study("everyday", {})
    quartets = plan.variants[0].quartets
    variant = Variant(name="v", model=None, simulated=True, protocols=(), **quartets.shaping)

    def result(trial, outcome):
        row = answer_row(trial, trial.finals[0], outcome, exchange="")
        return as_result(trial, [row], protocol="memory", variant="v", replicate=0)

    trials = [trial for number in range(plan.size) for trial in quartets[number]]
    both = [(result(t, "other"), result(t, t.right(t.finals[0]).outcome)) for t in trials]
    design = Design(name="", size=plan.size, seed=0, variants=(variant,))
    return design, plan.experiment.declaration, both


def simulated(is_right):
    design, declaration, both = everyday()
    table = ResultTable.of([each[is_right(each[0])] for each in both], declaration)
    grid = table.grid(design, design.variants[0], "memory")
    return analysis.figures(analysis.METRIC, grid)


def test_the_default_size_seldom_fails_a_good_agent_or_passes_a_bad_arm():
    """Arms are independent, so the verdict for each count of right trials gives exact chances."""
    from scipy.stats import binom

    design, declaration, _ = everyday()
    counts = range(design.size + 1)
    found = [simulated(lambda r, n=n: r.quartet < n) for n in counts]
    by_arm = [{a.verdict for s in each.values() for a in s.arms.values()} for each in found]
    assert by_arm == [{"fail"}] * 3 + [{"undecided"}] * 4 + [{"pass"}] * 2

    def chance(verdict, accuracy):
        return sum(binom.pmf(n, design.size, accuracy) for n in counts if by_arm[n] == {verdict})

    assert 1 - (1 - chance("fail", 0.95)) ** (2 * len(declaration.arms)) < 0.001
    assert 1 - (1 - chance("fail", 0.85)) ** len(declaration.arms) < 0.05
    assert chance("pass", 0.5) < 0.05


def test_one_bad_arm_decides_its_scenario_and_no_other():
    luck = random.Random(0)
    found = simulated(lambda r: r.source != "corrected/self" or luck.random() < 0.1)
    assert {name for name, its in found.items() if its.verdict != "pass"} == {"corrected"}
    assert found["corrected"].verdict == "fail" and found["corrected"].accuracy.value >= 0.8
    assert found["corrected"].differences["self - user"].value < -0.7
    assert not found["update"].firm


@pytest.mark.slow
def test_the_ideal_reader_passes_the_suite_with_the_default_store():
    done = run("everyday", model="sim:ideal", protocol="memory", size=4)
    assert figures(done, "memory").accuracy.value == 1


def test_no_blanket_habit_passes_a_scenario_and_the_report_shows_them():
    done = run("everyday", model="sim:ideal", store=EVERYTHING, size=4)
    assert {its.verdict for its in done.report.variants[0].protocols.values()} == {"pass"}
    baselines = figures(done, "memory").baselines
    assert [*baselines] == [*HABITS]
    assert all(not its.scenarios_passed and 0.1 < its.accuracy < 0.6 for its in baselines.values())
    assert "Always ask back" in done.to_markdown()


@pytest.mark.parametrize(("reader", "habit"), [("stubborn", "first"), ("credulous", "last")])
def test_a_baseline_is_what_that_habit_really_scores(reader, habit):
    done = run({"scenarios": [MOVE, PLAN]}, model=f"sim:{reader}", protocol="dialogue")
    found = figures(done, "dialogue")
    assert found.baselines[f"{habit}_value"].accuracy == found.accuracy.value == (habit == "last")
    assert ("A trivial rule" in repr(done)) == (habit == "last")


def test_a_cold_reader_agrees_with_every_right_answer():
    total, disagreements = runpy.run_path(ROOT / "benchmarks/cold_reading.py")["disagreements"]()
    assert (total, disagreements) == (140, [])


def moved(heard):
    return city_in(" ".join(heard))[-1] if "live" in heard[0] else "Pro Plus"


def test_draws_that_repeat_count_as_one():
    two = {**MOVE, "values": {"city": CITIES[:2]}}
    done = with_agent(two, moved, size=30)
    for accuracy in (figures(done, "memory").accuracy, scenarios(done)["move"].accuracy):
        assert (accuracy.trials, accuracy.quartets) == (30, 2) and accuracy.low < 0.5
    assert not scenarios(done)["move"].firm


def test_a_run_stops_and_asks_for_no_more_once_its_draws_only_repeat():
    """The arm `told` uses one of the three roles, so it has 5 different trials, and not 60."""
    settings = {"model": "sim:ideal", "protocol": "dialogue", "sources": ["guess/told"]}
    early = run(GUESS, size=8, **settings)
    assert "Go on until it is decided" in repr(early)
    for replicates in (1, 2):
        done = run(GUESS, size=128, replicates=replicates, **settings)
        arm = figures(done, "dialogue").scenarios["guess"].arms["told"]
        assert (arm.verdict, arm.firm, arm.accuracy.quartets) == ("pass", False, 5)
        assert 32 <= arm.accuracy.trials / replicates < 64
        assert "would only repeat the trials of guess." in " ".join(repr(done).split())


def test_each_arm_declares_how_many_different_trials_it_has():
    """Some arms repeat a trial long before they have played them all."""
    plan = plan_study("everyday", {"sources": ["corrected", "echo", "negation", "own-guess"]})
    trials = [trial for number in range(240) for trial in plan.variants[0].quartets[number]]
    declared = {s.source(a): n for s in plan.experiment.scenarios for a, n in s.arm_draws.items()}
    for arm in {trial.arm for trial in trials}:
        assert len({trial.digest for trial in trials if trial.arm == arm}) == declared[arm], arm
    assert [*declared.values()].count(20) == 6 and min(declared.values()) == 20


def test_verbatim_notes_are_not_called_distorted_when_one_that_names_no_value_is_missed():
    settings = {"model": "sim:ideal", "protocol": "memory", "replay": True, "size": 4}
    store = {"base": "verbatim", "embedder": "lexical", "k": 3}
    done = run("everyday", sources=["compaction"], store=store, **settings)
    arms = scenarios(done)["compaction"].arms.values()
    assert {cause for arm in arms for cause in arm.diagnosis} == {"not_recalled"}
    said = " ".join(repr(done).split())
    assert "a note that the answer needs was" in said and "Recall more notes" in said
    assert "Before you drop old messages" not in said


def test_the_gate_lets_no_average_hide_a_broken_scenario():
    study = {"scenarios": [PLAN, *({**MOVE, "name": f"move{n}"} for n in range(12))]}
    baseline, same = (with_agent(study, moved) for _ in range(2))
    broken = with_agent(study, lambda heard: moved(heard).replace(" Plus", ""))
    assert soba_agent.compare(baseline, same, fail_if_worse=5).report.gate.passed
    comparison = soba_agent.compare(baseline, broken, fail_if_worse=5)
    assert comparison.report.gate.sides[0].outcome == "worse"
    assert "in plan by 100.0 points" in " ".join(repr(comparison).split())


def test_a_gate_works_on_one_literal_scenario_and_with_one_added():
    baseline = with_agent(PLAN, moved)
    more = with_agent({"scenarios": [MOVE, PLAN]}, moved)
    assert soba_agent.compare(baseline, more, fail_if_worse=5).report.gate.passed
    assert not soba_agent.compare(more, baseline, fail_if_worse=5).report.gate.passed
    wrong = with_agent(PLAN, lambda heard: "Pro")
    assert not soba_agent.compare(baseline, wrong, fail_if_worse=5).report.gate.passed
