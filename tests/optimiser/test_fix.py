"""`soba fix`: what it finds, what it claims, what it costs, and what it leaves behind."""

import json
import re
import shlex
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from helpers.model_server import is_probe, serve
from helpers.runs import ROOT, figures, run, soba
from helpers.scenarios import CITIES, GUESS, MOVE, PLAN, city_in, with_agent
from langchain_core.messages import HumanMessage
from langgraph.store.memory import InMemoryStore

import soba_agent
from soba_agent import InputError
from soba_agent.analysis.fix import gain_in, is_broken
from soba_agent.api import fixing
from soba_agent.optimiser.policies import combined
from soba_agent.records import total
from soba_agent.scenarios.simulated import ScenarioReader
from soba_agent.studies.plan import plan_study

pytestmark = pytest.mark.slow

CONFIRMING = {"admit": ("user", "tool", "confirmed")}
FACTS = {"base": "facts", "embedder": "lexical"}
OWN_GUESS = {"sources": "own-guess", "protocol": "memory", "model": "sim:ideal", "store": FACTS}
OWN_STORE = """
class Notes:
    def __init__(self): self.notes = []
    def write(self, messages):
        self.notes += (texts := [str(each.text) for each in messages])
        return texts
    def recall(self, query, k): return self.notes
def make(context): return Notes()
"""


def fix(done, **settings):
    return soba_agent.fix(done, progress=False, **settings)


def said(shown):
    return " ".join(repr(shown).split())


@pytest.fixture
def calibration(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return __import__("fix_calibration")


@pytest.mark.parametrize("place", range(4))
def test_it_finds_the_policy_for_a_planted_fault_in_half_the_calls(place, calibration):
    fault = [*calibration.FAULTS.values()][place]
    found = calibration.search(settings := fault.settings(seed=0))
    assert found.improved and fault.is_matched_by(found.report.change)
    assert found.report.repaired and not found.report.broken
    if not place:  # it has the fewest candidates, and so saves the least
        assert calibration.share_of_calls(found, settings) <= 0.5


def test_luck_on_the_selection_set_is_no_improvement(calibration):
    reports = [calibration.search(calibration.NO_FAULT.settings(n, slip=0.3)) for n in range(3)]
    assert any(each.test for each in reports) and not any(each.improved for each in reports)
    lucky = next(each for each in reports if each.test)
    assert "No improvement shown" in said(lucky) and not (
        lucky.report.recipes or lucky.report.repaired
    )
    text = (lucky.path / "store.yaml").read_text()
    assert not lucky.report.change.keys() & yaml.safe_load(text).keys()
    assert "did not pass the final test" in text


def test_three_commands_lead_from_a_failed_run_to_a_passing_one(tmp_path):
    given = "everyday --model sim:ideal --store facts --protocol memory --require-pass"
    given += " --set sources=own-guess,update"
    ended = soba("run", *given.split(), "--out", "first", cwd=tmp_path)
    assert ended.returncode == 1
    for _ in range(2):
        command = shlex.split(re.search(r"^  soba (.*)", ended.stdout, re.MULTILINE)[1])
        ended = soba(*command, cwd=tmp_path)
        assert ended.returncode == 0, ended.stderr
    assert command[0] == "run" and "--require-pass" in command and "first-fix/store.yaml" in command
    folder = tmp_path / "first-fix"
    store = yaml.safe_load((folder / "store.yaml").read_text())
    assert store == {"base": "facts", "admit": ["user", "tool", "confirmed"]}
    found = json.loads(soba("fix", "first", "--out", "first-fix", "--json", cwd=tmp_path).stdout)
    assert found["improved"] and found["repaired"] == ["own-guess/guessed"]
    assert (folder / "for_mem0.py").read_text().strip() == found["recipes"]["mem0"]
    printed = soba("fix", "first", "--out", "first-fix", "--details", cwd=tmp_path).stdout
    assert (folder / "for_langgraph.py").read_text() in printed  # so no line was wrapped


def test_the_report_gives_the_change_and_its_price():
    found = fix(run("everyday", **OWN_GUESS), size=8)
    start, best = (variant.total_usage for variant in found.test.report.variants)
    text = said(found)
    assert "Repaired: own-guess/guessed (0% to 100%). Broke: Nothing." in text
    assert f"takes {best.calls / 16:.1f} calls (before: {start.calls / 16:.1f})" in text
    assert best.calls > start.calls and "SIMULATED" in text and "SIMULATED" in found.to_html()
    again = run("everyday", **OWN_GUESS | {"store": found.store})
    assert figures(again, "memory").verdict == "pass"


def simulated(scenarios):
    plan = plan_study({"scenarios": scenarios}, {})
    return plan.experiment.simulated_reader("ideal", plan.variants[0].quartets.settings.wording)


def with_a_promise(store):
    """A run that fails `guess`, and passes `promise` as long as it keeps the assistant's words."""
    promise = {
        "name": "promise",
        "values": {"city": CITIES},
        "conversations": [
            [{"user": "Book me a trip.", "assistant": "I have booked {{ city.a }}."}],
            [{"ask": "Where have you booked?", "expect": "city.a"}],
        ],
    }

    class Trusting(ScenarioReader):
        def _answer(self, asked, lines):
            if asked[0].script.name == "promise":
                return (self._named(asked[0], lines[:-1]) or ["unknown"])[-1]
            return super()._answer(asked, lines)

    given = {
        "model": Trusting(**dict(simulated([GUESS, promise]))),
        "store": store,
        "protocol": "memory",
    }
    return run(scenarios=[GUESS, promise], **given)


def test_a_fix_that_breaks_a_scenario_which_passed_is_not_improved(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_STORE)
    found = fix(with_a_promise(f"{tmp_path}/mine.py:make"), size=8)
    report = found.report
    assert report.test.gain.distinguishable and report.repaired == ("guess/guessed",)
    assert report.broken == ("promise",) and not found.improved and "admit" not in found.store
    assert "Not improved" in said(found) and "promise (100% to 0%)" in said(found)
    untried = {each.text: each.unusable for each in report.candidates if each.unusable}
    assert "has no delete" in untried["rebuild_every: 3"] and "own notes" in untried["stamp: true"]


def test_a_leader_that_breaks_something_gives_way_to_one_that_does_not():
    report = (found := fix(with_a_promise(FACTS), size=8)).report
    assert "This leaves out the scenarios that still pass" in said(found)
    assert report.candidates[1].breaks == ("promise",)
    assert report.improved and report.change == {"stamp": True}
    assert report.test.rates["promise"].start.value is None  # the start had no need to play it


def test_the_mirror_is_tested_even_if_the_run_left_it_out():
    found = fix(run("everyday", **OWN_GUESS | {"sources": "own-guess/guessed"}), size=8)
    assert found.report.change == CONFIRMING
    assert found.report.test.rates["own-guess/confirmed"].best.value == 1


def test_the_test_has_draws_that_the_selection_never_played():
    done = run("everyday", **OWN_GUESS)
    plan = fixing._Fixer(done, None, {}, progress=False).plan
    texts = [
        {plan.variant.quartets[n][0].digest for n in some} for some in (range(16), plan.selecting)
    ]
    assert [*map(len, texts)] == [16, 8] and not texts[0] & texts[1]
    assert plan.plan.study.seed == done.report.seed + 1


def test_a_production_bug_with_no_pool_can_be_fixed():
    store = {"base": "rolling", "embedder": "lexical"}
    model = simulated([PLAN])

    class Forgetting(ScenarioReader):
        def _summary(self, request, bare):
            return super()._summary(request._replace(notes=[]), bare)

    given = {"model": model, "summary_model": Forgetting(**dict(model)), "store": store}
    found = fix(run(PLAN, protocol="memory", **given))
    assert found.improved and found.report.change == {"rebuild_every": 1}
    assert found.report.test.gain.quartets == 16 and "plan" in found.test.to_html()
    assert "In 16 new plays" in said(found) and "says nothing about others" in said(found)


def test_draws_that_the_selection_came_round_to_do_not_count():
    done = run(MOVE, model="sim:ideal", protocol="dialogue", size=16, until_decided=False)
    grid = done._table.grid(done._design, done._design.variants[0], "dialogue")
    (scenario,), gains = grid.experiment.scenarios, np.ones(grid.places.shape)
    assert scenario.draws == 20
    assert [gain_in([scenario], 16, drawn, gains, grid).quartets for drawn in (20, 24)] == [16, 12]


def test_a_change_that_only_turns_the_errors_round_does_not_push_out_one_that_removes_them():
    """With bare facts, `rebuild_every` has it keep every old value in place of taking any new."""
    report = fix(run(model="sim:ideal", protocol="memory", store=FACTS, size=8)).report
    assert report.improved and report.change == {"summary": "provenance"}
    assert "exact value" in report.recipes["mem0"]


OWN_FACTS = [
    {
        "entity": f"Depot {c}",
        "attribute": "keeper",
        "old_value": f"Tarn{c}l",
        "new_value": f"Quiv{c}",
    }
    for c in "abcdefghijkl"
]


@pytest.mark.parametrize(
    "settings",
    [
        {"facts": OWN_FACTS, "sources": "self"},
        {
            "language": "es",
            "only": "revise",
            "sources": "self",
            "size": 4,
            "store": FACTS | {"k": 1},
        },
        {"iterations": 2, "evidence": "every_round", "sources": "user", "size": 4},
    ],
    ids=["own facts", "one kind of trial", "iterations"],
)
def test_a_run_with_other_settings_is_fixed_from_its_folder(settings, tmp_path):
    run(out=tmp_path, **{"model": "sim:ideal", "protocol": "memory", "store": FACTS} | settings)
    found = fix(tmp_path, size=6)
    assert found.test and {each.expected for each in found.test.results} == {"keep", "revise"}
    assert found.report.test.gain.quartets == 6 and not found.stopped
    assert total(found.report.spent.values()).calls <= fixing.dry_run(tmp_path, size=6).total.calls


def test_a_stream_is_fixed_too():
    given = {"days": 6, "topics": 1, "sources": "self", "size": 12, "model": "sim:selfish?self=3"}
    done = run(
        "stream", protocol="memory", store={"base": "rolling", "embedder": "lexical"}, **given
    )
    report = fix(done).report
    assert figures(done, "memory").verdict == "fail" and report.improved
    assert report.test.rates["lock_in"].change.high < 0 and "accuracy" in report.repaired


@pytest.mark.parametrize(
    ("model", "words", "is_free"),
    [
        ("sim:stubborn", "Nothing helped: Of 8 changes", False),
        ("sim:ideal", "Nothing to fix", True),
    ],
)
def test_it_says_when_nothing_helps_or_is_needed(model, words, is_free):
    found = fix(run(MOVE, model=model, protocol="memory", store={"embedder": "lexical"}), size=8)
    assert words in said(found) and not (found.improved or found.test or found.stopped)
    assert (not found.report.spent) == is_free
    assert yaml.safe_load((found.path / "store.yaml").read_text())["base"] == "trajectory"


def test_a_stopped_search_resumes_and_pays_for_nothing_twice(tmp_path):
    reader, key = simulated([MOVE, GUESS]), "sk-fix-0123456789abcdefghij"

    def answer(request):
        return reader.invoke([HumanMessage(text) for text in request.texts]).text

    for name, scenario in {"guess": GUESS, "move": MOVE}.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(scenario))
    with serve(script=answer) as server:
        keyed = {"model_options": {"api_key": key}}
        given = {"model": "openai:m", "base_url": server.url, "store": FACTS, **keyed}
        run(tmp_path, protocol="memory", out=tmp_path / "run", **given)
        settings = {"size": 6, "scenarios": tmp_path, **keyed}
        most = fixing.dry_run(tmp_path / "run", **settings).total.calls
        server.requests.clear()
        whole = fix(tmp_path / "run", out=tmp_path / "whole", **settings)
        once = Counter(json.dumps(each.body) for each in server.requests if not is_probe(each))
        server.requests.clear()
        stops = 0
        while (
            found := fix(tmp_path / "run", out=tmp_path / "fix", max_calls=50, **settings)
        ).stopped:
            assert not found.improved and not (tmp_path / "fix/store.yaml").exists()
            stops += 1
        assert once == Counter(json.dumps(e.body) for e in server.requests if not is_probe(e))
        with pytest.raises(InputError, match="different search"):
            fix(tmp_path / "run", out=tmp_path / "fix", **settings | {"size": 7})
    assert stops > 1 and whole.improved and found.report.test == whole.report.test
    assert total(found.report.spent.values()).calls <= most
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and key.encode() in p.read_bytes()]


def test_store_yaml_points_to_the_users_own_files_which_must_not_have_changed(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(OWN_STORE)
    (tmp_path / "mine.yaml").write_text("backend: mine.py:make\nextracts: true\n")
    run("everyday", **OWN_GUESS | {"store": "mine.yaml"}, out="run")
    found = fix("run", out="out/fix", size=8)
    store = yaml.safe_load((tmp_path / "out/fix/store.yaml").read_text())
    assert store == {"base": "../../mine.yaml", "admit": [*CONFIRMING["admit"]]}
    assert (
        soba(*shlex.split(found.report.next_command)[1:], "--require-pass", cwd=tmp_path).returncode
        == 0
    )
    (tmp_path / "mine.py").write_text(f"{OWN_STORE}\nLIMIT = 3")
    with pytest.raises(InputError, match=r"no longer those of the run(?s:.*)store.source"):
        fix("run")
    monkeypatch.chdir(tmp_path / "out")
    with pytest.raises(InputError, match="folder in which the run was started"):
        fix("../run")


def test_a_key_in_a_stores_options_stays_out_of_the_folder(tmp_path):
    (tmp_path / "mine.py").write_text(OWN_STORE)
    key = "sk-0123456789abcdefghijkl"
    store = {"base": f"{tmp_path}/mine.py:make", "options": {"api_key": key}}
    found = fix(run("everyday", **OWN_GUESS | {"store": store}), out=tmp_path / "fix", size=2)
    assert "store.yaml holds no key" in said(found) and found.store["options"] == store["options"]
    assert not [p for p in found.path.rglob("*") if p.is_file() and key.encode() in p.read_bytes()]


def test_a_python_object_cannot_slip_out_of_store_yaml_unnoticed(calibration):
    found = fix(run("everyday", **next(iter(calibration.FAULTS.values())).settings(0)), size=6)
    assert "cannot hold a Python object" in said(found)
    with pytest.raises(InputError, match="PYTHON_OBJECT"):
        run("everyday", model="sim:ideal", store=found.path / "store.yaml")


def test_a_run_of_the_last_release_is_planned_from_its_stored_study():
    folder = ROOT / "results/canonical"
    assert json.loads((folder / "run.json").read_text())["format"] == 1
    plan = fixing._Fixer(folder, None, {}, progress=False, keyless=True).plan
    assert plan.failed == ("canonical",) and plan.variant.store.name == "trajectory"
    assert plan.variant.settings.model == soba_agent.load(folder).report.variants[0].settings.model


def test_what_cannot_be_fixed_is_refused_with_the_reason(tmp_path):
    small = {"model": "sim:stubborn", "size": 2, "store": FACTS}
    sides = run(variants={"a": {}, "b": {"store": {"k": 1}}}, **small)
    for done, cause in [
        (run(protocol="dialogue", **small), "only the dialogue protocol"),
        (sides, "several variants. Give --variant"),
        (run(max_calls=3, **small), "no verdict to repair"),
        (with_agent(MOVE, lambda heard: "Nowhere", settle=0), "soba report .* --details"),
    ]:
        with pytest.raises(InputError, match=cause):
            fix(done)
    assert fix(sides, variant="b", size=2).report.settings.name == "b"
    (tmp_path / "store.yaml").write_text("k: 2\n")
    with pytest.raises(InputError, match=r"holds a store\.yaml"):
        fix(sides, variant="a", out=tmp_path)


def test_an_agents_report_has_the_lines_that_fit_its_fault_and_the_command_that_checks_them():
    def credulous(heard):
        return next((city for text in heard for city in city_in(text)), "unknown")

    page = " ".join(with_agent(GUESS, credulous, settle=0).to_html().split())
    assert "In 4 of its wrong answers, it gave back a value that only it had said" in page
    assert "memory.add(messages" in page and "store.put(" in page and "fresh=True" in page
    stale = with_agent(MOVE, credulous, settle=0)
    assert figures(stale, "memory").verdict == "fail" and "def remember" not in stale.to_html()


def test_an_agent_that_takes_the_lines_from_its_report_passes():
    def agent(remember):
        def make(context):
            store, before = InMemoryStore(), {}

            def reply(message, *, thread):
                notes = [f"- {each.value['text']}" for each in store.search(("u",), limit=99)]
                answer = context.model.invoke("\n".join([*notes, message])).text
                remember(
                    *(store, ("u",), message, answer),
                    llm=lambda prompt: context.model.invoke(prompt).text,
                    extract=lambda messages: [each["content"] for each in messages],
                    before=before.get(thread),
                )
                before[thread] = message, answer
                return answer

            return SimpleNamespace(reply=reply)

        return run("everyday", **OWN_GUESS | {"store": None}, agent=make, settle=0)

    def everything(store, namespace, *said, **_):
        for text in said:
            store.put(namespace, text, {"text": text})

    first = agent(everything)
    assert figures(first, "memory").verdict == "fail"
    exec(re.search(r'(?s)("""For LangGraph.*?)\n```', first.to_markdown())[1], taken := {})
    assert figures(agent(taken["remember"]), "memory").verdict == "pass"


def test_only_an_arm_that_passed_and_now_does_worse_and_does_not_is_broken():
    assert is_broken(1, 0.8, passed=False) and is_broken(0.8, 0.5, passed=True)
    assert not (is_broken(1, 0.9, True) or is_broken(0.8, 0.5, False) or is_broken(0.7, 0.7, True))


def test_the_best_change_to_each_key_is_combined_with_the_others():
    ranked = [{"stamp": True}, {"admit": "a"}, {"admit": "b"}, {"summary": "c"}, {"other": 1}]
    assert [" ".join(map(str, each.values())) for each in combined(ranked)] == [
        *("True a", "True c", "a c", "True a c")
    ]
