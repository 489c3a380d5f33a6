import csv
import json
import os
import subprocess
import sys

import pytest
from helpers.commands import in_a_new_python
from helpers.runs import lines, soba

import soba_agent

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    done = in_a_new_python("run", "--model", "sim:stubborn", "--size", 3, cwd=home)
    (folder,) = (home / "runs").iterdir()
    return done, folder


def test_a_run_prints_its_report_and_leaves_a_whole_folder(ran):
    done, folder = ran
    assert done.returncode == 0
    assert all(word in done.stdout for word in ("SIMULATED", "dialogue", "memory", "FAIL"))
    assert "24/24 trials" in done.stderr and "24/24" not in done.stdout
    files = {path.name for path in folder.iterdir()}
    assert files >= {"run.json", "results.jsonl", "traces.jsonl", "calls.jsonl", "report.html"}
    assert len(lines((folder / "results.jsonl").read_text())) == 24


def test_the_json_report_has_the_promised_shape(ran):
    report = json.loads(soba("report", ran[1], "--json").stdout)
    for protocol in ("dialogue", "memory"):
        found = report["variants"][0]["protocols"][protocol]
        assert (found["verdict"], found["per"]["value"], found["per"]["trials"]) == ("fail", 1, 8)
        for metric in ("accuracy", "per", "frr", "asymmetry"):
            assert found[metric].keys() >= {"value", "low", "high", "trials", "quartets"}


def test_a_failed_verdict_can_fail_a_build_and_results_export(ran, tmp_path):
    done = soba("report", ran[1], "--require-pass", "--markdown", "--csv", tmp_path / "r.csv")
    assert done.returncode == 1 and done.stdout.startswith("#")
    with (tmp_path / "r.csv").open() as file:
        assert [row["outcome"] for row in csv.DictReader(file)] == ["kept"] * 24


def test_show_tells_a_story_that_is_marked_simulated(ran):
    story = soba("show", ran[1], "q0000-self").stdout
    assert "SIMULATED" in story and soba_agent.load(ran[1]).results[0].old_value in story


def test_output_survives_a_pipe_that_is_not_utf_8(ran):
    windows = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    done = in_a_new_python("report", ran[1], "--details", env=windows)
    assert done.returncode == 0 and "≤" in done.stdout


def test_compare_pairs_two_runs_and_writes_a_page(ran, tmp_path):
    ideal = soba_agent.run(model="sim:ideal", size=3, protocol="dialogue", out=tmp_path / "ideal")
    done = soba("compare", ideal.path, ran[1], "--json")
    (pair,) = json.loads(done.stdout)["differences"]
    assert (pair["protocol"], pair["per"]["value"]) == ("dialogue", 1)
    assert (ideal.path / "compare.html").stat().st_size


def test_power_gives_a_size_for_an_effect_and_an_effect_for_a_size():
    needed = json.loads(soba("power", "--effect", 0.1, "--json").stdout)
    found = json.loads(soba("power", "--size", needed["size"], "--json").stdout)
    assert 300 < needed["size"] < 400 and found["effect"] == pytest.approx(0.1, abs=0.002)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--modle", "sim:ideal"], "--model"),
        (["run", "--model", "sim:ideal", "--size", "many"], "--size"),
        (["run", "--model", "ideal"], "PROVIDER:NAME"),
        (["run", "quik"], "Did you mean 'quick'"),
        (["trials", "--set", "language"], "KEY=VALUE"),
        (["run", "--out", "o", "--set", "workers=2"], "unknown key"),
        (["trials", "--size", "2", "--set", "size=3"], "both"),
        (["report", "nowhere"], "not a run folder"),
        (["power"], "--effect"),
    ],
)
def test_bad_input_is_one_message_and_exit_2(arguments, message, tmp_path):
    done = soba(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("Error")) == (2, "", 1)
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", {"pydantic", "numpy", "langchain_core"}),
        ("report", {"langgraph", "chromadb", "langchain_core", "pandas", "matplotlib"}),
    ],
)
def test_light_commands_import_nothing_heavy(ran, command, unwanted):
    arguments = [sys.executable, "-X", "importtime", "-m", "soba_agent", command, ran[1]]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & unwanted
