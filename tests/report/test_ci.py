"""JUnit, the assertion for pytest, and Markdown for a pull request."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers.runs import ROOT, run, soba
from helpers.scenarios import GUESS, MOVE, PLAN, Scripted
from helpers.streams import ROLLING, stream
from junitparser import Error, Failure, JUnitXml, Skipped
from markdown_it import MarkdownIt

import soba_agent

SUITE = {"scenarios": [MOVE, GUESS, PLAN], "protocol": "dialogue"}
HOSTILE = ']]></failure><b a="1">&amp; \x1b[31m \x00 \ufffe ```\n# heading @all'


def cases(xml):
    """By name, as a CI server would read them: the kind of each result, and its message."""
    read = JUnitXml.fromstring(xml.encode())
    found = {case.name: case.result for suite in read for case in suite}
    assert read.failures == sum(isinstance(r, Failure) for s in read for c in s for r in c.result)
    return {name: (type(own[0]), own[0].message) if own else None for name, own in found.items()}


def test_each_scenario_is_a_case_and_the_assertion_reads_the_same():
    done = run(**SUITE, model="sim:credulous")
    found = cases(done.to_junit())
    kind, message = found.pop("guess")
    assert found == {"move": None, "plan": None} and kind is Failure
    assert "user: Guess where I live" in message and message.endswith("expected: unknown")
    with pytest.raises(AssertionError) as raised:
        done.assert_passed()
    assert str(raised.value).startswith(
        "The simulated reader fails the scenario guess. (SIMULATED)"
    )
    assert message in str(raised.value) and "SIMULATED" in done.to_junit()
    run(**SUITE, model="sim:ideal").assert_passed()


def test_a_verdict_is_a_case_with_its_conversation_even_in_a_slim_folder(tmp_path):
    done = run(model="sim:stubborn", protocol="dialogue", size=8)
    kind, message = cases(done.to_junit())["verdict"]
    wrong = next(each for each in done.results if not each.correct)
    assert kind is Failure and "kept an outdated value" in message and wrong.id in message
    assert message.count("\nuser: ") >= 3 and wrong.new_value in message
    for name in ("run.json", "results.jsonl"):
        shutil.copy(done.path / name, tmp_path)
    assert wrong.new_value in cases(soba_agent.load(tmp_path).to_junit())["verdict"][1]


def test_what_was_not_tested_is_never_green():
    unfinished = run(model="sim:ideal", protocol="dialogue", size=8, max_calls=20)
    kind, message = cases(unfinished.to_junit())["verdict"]
    assert kind is Error and "max_calls of 20 is reached" in message
    scripted = {
        **PLAN,
        "conversations": [[{"user": "Hi", "assistant": "Hello"}], *PLAN["conversations"]],
    }
    unplayed = run(scripted, agent=lambda context: Scripted(lambda heard: "Pro Plus"))
    assert {name: each[0] for name, each in cases(unplayed.to_junit()).items()} == {
        "plan": Skipped,
        "verdict": Error,
    }
    for each in (unfinished, unplayed):
        with pytest.raises(AssertionError):
            each.assert_passed()


def test_a_green_check_says_when_it_proves_little(tmp_path):
    first, again = (run(PLAN, model="sim:ideal", protocol="dialogue", out=tmp_path) for _ in "12")
    for text in (again.to_junit(), again.to_markdown(brief=True)):
        assert "Nothing was tested now" in text and "A trivial rule (last value) passes" in text
    assert "Nothing was tested" not in first.to_junit()


def test_under_a_gate_only_what_got_worse_fails():
    old, new = (run(**SUITE, model=each) for each in ("sim:credulous", "sim:stubborn"))
    found = cases(soba_agent.compare(old, new, fail_if_worse=10).to_junit())
    assert found["guess"] is None and found["move"][0] is found["plan"][0] is Failure
    assert "user: I have upgraded to Pro Plus." in found["plan"][1]
    assert "+100.0 points, and the margin" in found["plan"][1]  # it is no sample, so no interval
    soba_agent.compare(old, old, fail_if_worse=70).assert_passed()
    plain = cases(soba_agent.compare(new, old).to_junit())
    assert plain["against sim-stubborn"][0] is Skipped and plain["guess"][0] is Failure


def test_a_name_with_a_full_stop_stays_whole_in_the_decision():
    done = run(
        PLAN, models={"v1. old": "sim:ideal", "v2. new": "sim:stubborn"}, protocol="dialogue"
    )
    with pytest.raises(AssertionError, match=r"Gate failed: v2\. new is worse than v1\. old, in"):
        soba_agent.compare(done, fail_if_worse=10).assert_passed()


def test_a_reply_stays_text():
    done = run(PLAN, agent=lambda context: Scripted(lambda heard: HOSTILE), protocol="dialogue")
    assert ']]></failure><b a="1">&amp; \\x1b[31m' in cases(done.to_junit())["plan"][1]
    html = MarkdownIt().render(done.to_markdown(brief=True))
    assert "<b " not in html and "<h1>" not in html and "&lt;b a=" in html


@pytest.mark.slow
def test_a_pull_request_gets_at_most_25_lines_however_much_failed():
    suite = run("everyday", models=["sim:stubborn", "sim:credulous"], protocol="dialogue")
    good, bad = (
        stream(model=each, store=ROLLING, size=10, days=12, topics=3, protocol="both")
        for each in ("sim:ideal", "sim:stubborn")
    )
    gate = soba_agent.compare(good, bad, fail_if_worse=10)
    for text in (suite.to_markdown(brief=True), bad.to_markdown(brief=True), gate.to_markdown()):
        assert len(text.splitlines()) <= 25
        assert all(part in text for part in ("**Decision:**", "SIMULATED", "\nuser: ", "\nsoba"))
    assert len(gate.to_markdown(brief=False).splitlines()) > 50


@pytest.mark.slow
def test_the_three_commands_write_junit_and_spare_a_runs_files(tmp_path):
    flags = "run --model sim:stubborn --protocol dialogue --size 8 --out a"
    for command in (flags, "report a", "compare a a"):
        assert soba(*command.split(), "--junit", "new/j.xml", cwd=tmp_path).returncode == 0
        assert cases((tmp_path / "new/j.xml").read_text("utf-8"))["verdict"][0] is Failure
        shutil.rmtree(tmp_path / "new")
        assert soba(*command.split(), "--junit", "a/results.jsonl", cwd=tmp_path).returncode == 2
    other = flags.replace("--out a", "--out b").split()
    assert soba(*other, "--junit", "b/results.jsonl", cwd=tmp_path).returncode == 2
    assert not (tmp_path / "b").exists()


@pytest.mark.slow
@pytest.mark.parametrize(("prompt", "code"), [("evidence", 0), ("rolling", 1)])
def test_the_steps_of_the_example_workflow(prompt, code, tmp_path):
    study = {"model": "sim:selfish", "experiment": "stream", "protocol": "memory", "size": 24}
    study |= {"days": 6, "sources": ["self"], "probes": False, "tolerance": 30}
    study |= {"store": {"base": "rolling", "embedder": "lexical"}, "summary": "prompt.yaml"}
    for folder, name in ((tmp_path / "base", "evidence"), (tmp_path, prompt)):
        folder.mkdir(exist_ok=True)
        (folder / "study.yaml").write_text(yaml.safe_dump(study))
        (text,) = (each.read_text("utf-8") for each in ROOT.glob(f"stores/prompts/{name}.en.*"))
        (folder / "prompt.yaml").write_text(yaml.safe_dump([{"role": "user", "content": text}]))
    workflow = yaml.safe_load((ROOT / "examples/github-actions.yml").read_text("utf-8"))
    steps = [each.get("run", "") for each in workflow["jobs"]["gate"]["steps"]]
    script = "\n".join(each for each in steps if each.startswith("soba"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "GITHUB_STEP_SUMMARY": "summary.md"}
    ended = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment)
    summary = (tmp_path / "summary.md").read_text("utf-8")
    assert ended.returncode == code and f"Gate {['passed', 'failed'][code]}" in summary
    assert any(cases((tmp_path / "reports/soba.xml").read_text("utf-8")).values()) == bool(code)
