"""Whole searches on simulated readers, with scripted teachers."""

import importlib
import json
import re

import pytest
from helpers.runs import EVERYTHING, ROOT, FunctionModel, figures, run
from helpers.streams import ROLLING

import soba_agent
from soba_agent import InputError
from soba_agent.api.optimising import dry_run
from soba_agent.optimiser.plan import plan_search
from soba_agent.records import PluginCheck, total
from soba_agent.runs import job_runner
from soba_agent.runs.setup import Setup

SMALL = {"store": ROLLING, "days": 3, "topics": 1, "sources": "self", "size": 16}
SMALL |= {"model": "sim:selfish?self=3", "search_size": 4, "selection_size": 4, "proposals": 3}
FIX = "Count the sources. Draw no conclusion."


def optimise(study=None, **settings):
    return soba_agent.optimise(study, progress=False, **SMALL | settings)


def teacher(*replies, heard=None):
    heard = [] if heard is None else heard

    def reply(texts):
        heard.append(texts[-1])
        return replies[(len(heard) - 1) % len(replies)]

    return FunctionModel(function=reply)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    heard, out = [], tmp_path_factory.mktemp("search")
    replies = "Be <b>kind</b>. ```", "", FIX
    return optimise(teacher_model=teacher(*replies, heard=heard), out=out), heard


def test_it_finds_a_planted_fix(found):
    done, _ = found
    outcomes = [(each.selection_score, bool(each.unusable)) for each in done.report.candidates]
    assert outcomes == [(0.5, False), (None, False), (None, True), (1, False)]
    assert done.improved and FIX in done.best and done.report.test.gain.value == 0.5
    lock_in = done.report.test.rates["lock_in"]
    assert (lock_in.start.value, lock_in.best.value, lock_in.change.value) == (1, 0, -1)


def test_it_writes_a_prompt_that_runs_a_diff_and_a_page(found):
    done, _ = found
    again = run("stream", summary=done.path / "best.txt", protocol="memory", **SMALL | {"size": 2})
    assert figures(again, "memory").accuracy.value == 1
    assert f"\n+{FIX}\n" in (done.path / "best.diff").read_text()
    assert json.loads((done.path / "result.json").read_text())["improved"] is True
    page = (done.path / "report.html").read_text()
    assert "Be &lt;b&gt;kind" in page and "SIMULATED" in page and "Final test" in page
    assert all(f"+{FIX}" in text for text in (done.to_markdown(), repr(done), done._repr_html_()))
    assert soba_agent.compare(done.path / "test").report.differences[0].accuracy.value == 0.5
    assert not [path for path in done.path.rglob("*") if path.suffix in (".bin", ".pkl")]


def test_the_teacher_reads_failures_and_nothing_of_the_later_sets(found):
    done, heard = found
    assert "Diagnosis: Distorted" in heard[0] and "My own conclusions" in heard[0]
    assert "[[exchange]]" in heard[0] and "{{" not in heard[0]
    plan = plan_search(None, SMALL)
    quartets = plan.searching.variants[0].quartets
    searched, selecting = (
        {quartets[n][0].subjects[0].entity for n in some}
        for some in (plan.searched, plan.selecting)
    )
    tested = {result.entity for result in done.test.results}
    assert len(searched | selecting | tested) == 4 + 4 + 16
    assert not any(entity in "".join(heard) for entity in selecting | tested)
    seen = {quartets[n][0].paraphrase for n in range(30)}
    assert {result.paraphrase for result in done.test.results} == {"position"}
    assert seen == {"conclusion", "finding"}


def test_a_dry_run_is_an_upper_bound(found):
    spent, foreseen = found[0].report.spent, dry_run(**SMALL)
    assert all(used.calls <= foreseen.usage[purpose].calls for purpose, used in spent.items())
    assert foreseen.total.calls < 3 * total(spent.values()).calls


def test_a_winner_that_the_test_cannot_confirm_is_no_improvement():
    done = optimise(teacher_model=teacher(FIX), size=6)
    assert done.report.winner and not done.improved
    assert "not distinguishably better" in done.to_markdown()
    test = done.test
    del done  # its temporary folder lasts as long as either
    assert "Day" in str(test.show("q0000-self"))


def test_no_search_is_paid_for_on_a_store_that_leaks(monkeypatch):
    async def leak_check(*arguments):
        return PluginCheck(leaked=True)

    monkeypatch.setattr(Setup, "needs_leak_check", True)
    monkeypatch.setattr(job_runner, "leak_check", leak_check)
    done = optimise(teacher_model=teacher(FIX), proposals=1)
    assert not done.improved and not done.report.spent
    assert "leaks between trials" in done.stopped and "leaks between trials" in done.to_markdown()


def test_no_test_is_paid_for_if_the_start_wins():
    done = optimise(teacher_model=teacher("Be kind to all."))
    assert (done.improved, done.test, done.diff) == (False, None, "")
    assert done.best == plan_search(None, SMALL).start.text
    assert "It repeats candidate 1." in done.to_html()


def test_a_prompt_without_errors_costs_no_teacher_call():
    done = optimise(model="sim:ideal")
    assert "teacher" not in done.report.spent and "made no error" in done.to_markdown()
    assert done.report.spent["summary"].calls == SMALL["selection_size"] * SMALL["days"]


@pytest.mark.parametrize(("reader", "right_on"), [("stubborn", "keep"), ("credulous", "revise")])
def test_the_objective_counts_both_kinds_of_error(reader, right_on):
    settings = {"model": f"sim:{reader}", "store": EVERYTHING, "summary": "provenance"}
    settings |= {"size": 6, "proposals": 1, "batch_size": 1}
    done = soba_agent.optimise("standard", teacher_model=teacher(""), progress=False, **settings)
    plan = plan_search("standard", settings)
    trials = [plan.plan.variants[0].quartets[n][0] for n in plan.selecting]
    expected = [trial.right(trial.finals[0]).expected for trial in trials]
    assert 0 < done.report.candidates[0].selection_score == expected.count(right_on) / 3 < 1


def test_a_length_penalty_prefers_shorter_notes_of_equal_accuracy():
    done = optimise(model="sim:ideal", teacher_model=teacher(FIX), length_penalty=10, proposals=1)
    test = done.report.test
    assert done.improved and test.rates["accuracy"].change.value == 0
    assert test.gain.value == pytest.approx(0.1 * (test.start_tokens - test.best_tokens) / 100)


@pytest.mark.slow
@pytest.mark.parametrize(
    "experiment",
    ["canonical", "graded", f"{ROOT}/tests/experiments/lookup_experiment.py:Lookup"],
    ids=lambda name: name.rpartition(":")[2],
)
def test_every_experiment_with_a_chat_prompt_and_the_simulated_teacher(experiment):
    summary = [("system", "Note the bare facts, on {day}."), ("user", "{exchange}")]
    settings = {"summary": summary, "summary_variables": {"day": "Monday"}, "store": EVERYTHING}
    settings |= {"stance": "scripted", "size": 14, "search_size": 7, "selection_size": 4}
    done = soba_agent.optimize(experiment=experiment, model="sim:ideal", progress=False, **settings)
    assert not done.stopped and done.best.startswith("- role: system") and "{day}" in done.best
    if ":" in experiment:  # it has one wording
        assert "no second paraphrase" in done.to_markdown()
    else:
        assert done.improved and "bare facts" not in done.best


def test_a_users_facts_are_shared_out_among_the_sets():
    facts = [
        {"entity": f"Firm {n}x", "attribute": "seat", "old_value": "Tarnel", "new_value": "Quivo"}
        for n in range(17)
    ]
    plan = plan_search(None, {"facts": facts, "topics": 1, "size": 8})
    assert (plan.plan.size, len(plan.searched), len(plan.selecting)) == (8, 4, 4)
    assert plan_search(None, {"facts": facts, "topics": 1}).plan.size == 8
    with pytest.raises(InputError, match=r"need 20 facts, and there are 17\. Give --size 8"):
        plan_search(None, {"facts": facts, "topics": 1, "size": 10})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"store": "verbatim"}, "no summary prompt to improve"),
        ({"summary": lambda exchange: exchange}, "no one text to rewrite"),
        ({"variants": {"a": {}}}, "takes no variants"),
        ({"protocol": "dialogue"}, "protocol is dialogue"),
        ({"agent": "agent.py:make"}, "keeps its own memory"),
        ({"teacher_model": "gpt"}, "teacher_model: .*PROVIDER:NAME"),
        ({"teacher_base_url": "http://127.0.0.1:1/v1"}, "needs a teacher_model"),
        ({"proposals": 10**6}, "proposals"),
        (
            {"teacher_model": "sim:ideal", "max_cost": 1, "prices": {"input": 1, "output": 1}},
            re.escape("needs the prices of sim:ideal"),
        ),
    ],
)
def test_bad_settings_are_refused_before_any_file(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        optimise(out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_equal_prompts_seldom_give_a_claim_though_one_usually_wins(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    found = importlib.import_module("prompt_calibration").false_claims(24, 6, 0.4, searches=150)
    assert found["claims"] <= 0.06 and found["new winner"] > 0.5
