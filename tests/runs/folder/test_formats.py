"""Run and search folders of every released format open whole, and can be finished."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from helpers.runs import ROOT, as_released, lines, run, traced_results

from soba_agent import InputError, compare, fix, load, optimise
from soba_agent.runs.folder.manifest import FORMATS
from soba_agent.runs.folder.rescoring import rescore

FIXTURES = ROOT / "tests/fixtures"
RUNS = sorted(path.parent for path in FIXTURES.glob("format-*/*/report.json"))
EARLIER_DESIGNS = [FIXTURES / "format-1" / name for name in ("graded", "stream")]
WORDING = ("message", "findings", "experiment")  # which may change, unlike the figures


def each_of(fixtures):
    return pytest.mark.parametrize("fixture", fixtures, ids=lambda p: f"{p.parent.name}-{p.name}")


def assert_holds(now, then):
    """Objects may have gained keys, and a float may differ in its last bits."""
    if isinstance(then, dict):
        for key in then.keys() - WORDING:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.json*")}


def test_every_format_has_its_fixtures():
    assert {path.parent.name for path in RUNS} == {f"format-{number}" for number in FORMATS}


@each_of(RUNS)
def test_a_stored_run_gives_the_figures_and_transcripts_that_it_gave(fixture, tmp_path):
    folder = shutil.copytree(fixture / "run", tmp_path / "run")
    stored, before = load(folder), contents(folder)
    then = json.loads((fixture / "report.json").read_text())
    now = stored.report.model_dump(mode="json")
    if fixture in EARLIER_DESIGNS:
        assert "has an earlier design" in now["warnings"].pop(0)["message"]
    assert_holds(now, then)
    for result, (_, transcript) in traced_results(stored):
        assert len(transcript.turns) > 3
        for found in (row.retention for row in result.finals if row.retention):
            assert (found.lost_in_turn is None) == (found.diagnosis is None)
    first = stored.results[0]
    assert first.old_value in str(stored.show(first.id)) and first.old_value in stored.to_html()
    changes = rescore(folder)
    assert (changes.read, changes.results) == (len(stored.results), 0)
    del before[folder / "run.json"]  # which now says that today's rules have read it
    assert before.items() <= contents(folder).items()


@each_of(EARLIER_DESIGNS)
def test_a_run_of_an_earlier_design_is_neither_extended_nor_compared(fixture, tmp_path):
    folder = shutil.copytree(fixture, tmp_path / "copy")
    before = contents(folder)
    with pytest.raises(InputError, match=r"earlier design.*still opens, but cannot go on"):
        run(folder / "study.yaml", out=folder / "run")
    assert contents(folder) == before
    with pytest.raises(InputError, match="one has an earlier design"):
        compare(load(folder / "run"), run(folder / "study.yaml"))


def test_a_search_on_an_earlier_design_is_refused_and_left_as_it_is(tmp_path):
    fixture = FIXTURES / "format-1/stream-search"
    folder = shutil.copytree(fixture / "search", tmp_path / "search")
    before = contents(folder)
    with pytest.raises(InputError, match="a search on an earlier design"):
        optimise(fixture / "search.yaml", out=folder, progress=False)
    assert contents(folder) == before


@each_of([each for each in RUNS if each not in EARLIER_DESIGNS])
@pytest.mark.slow
def test_a_stored_run_is_finished_without_a_repeated_call(fixture, tmp_path):
    folder = shutil.copytree(fixture, tmp_path / "copy")
    resumed = run(folder / "study.yaml", out=folder / "run")
    assert resumed.ran and resumed.reused
    calls = lines((folder / "run/calls.jsonl").read_text())
    assert max(Counter((call["quartet"], call["key"]) for call in calls).values()) == 1
    whole = run(folder / "study.yaml", **{"replay": False} if fixture.name == "early" else {})
    assert as_released(resumed.report) == as_released(whole.report)  # what was spent included
    assert [each.digest for each in resumed.results] == [each.digest for each in whole.results]
    if any(each.protocol == "memory" and each.recall_chose is None for each in resumed.results):
        assert "recall_never_chose" not in [each.code for each in resumed.report.warnings]
    if fixture.name != "early":  # which scored every note that it recalled
        assert str(resumed.show("q0000-self")) == str(whole.show("q0000-self"))
    assert json.loads((folder / "run/run.json").read_text())["format"] == FORMATS[-1]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.slow
def test_a_stored_search_is_finished_as_its_release_would_have(format, tmp_path):
    fixtures = FIXTURES / f"format-{format}"
    folder = shutil.copytree(fixtures / "search", tmp_path / "search")
    resumed = optimise(fixtures / "search.yaml", out=folder, progress=False)
    then = json.loads((fixtures / "search-finished.json").read_text())
    assert_holds(resumed.report.model_dump(mode="json"), then)  # what was spent included
    assert resumed.report.winner == 1


@pytest.mark.slow
def test_a_stored_fix_is_finished_as_its_release_would_have(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "format-2/fix", tmp_path / "copy"))
    resumed = fix("run", out="fix", size=6, progress=False)
    then = json.loads(Path("fix-finished.json").read_text())
    assert_holds(resumed.report.model_dump(mode="json"), then)  # what was spent included
    assert resumed.improved


def test_a_stored_run_of_an_outside_experiment_keeps_its_further_questions(tmp_path):
    fixture = FIXTURES / "format-1/own-experiment"
    stored = load(folder := shutil.copytree(fixture / "run", tmp_path / "run"))
    then = json.loads((fixture / "figures.json").read_text())
    assert_holds(stored.report.model_dump(mode="json"), then)
    assert [row.question for row in stored.results[0].answers] == ["early", None]
    changes = rescore(folder)
    assert (changes.read, changes.results) == (16, 0)


@pytest.mark.slow
def test_a_stored_inspect_log_gives_the_figures_that_it_gave():
    fixture = FIXTURES / "format-1/inspect"
    code = (
        "import sys; from soba_agent.integrations.inspect_task import summarise;"
        "print(summarise(sys.argv[1]).report.model_dump_json())"
    )
    now = subprocess.check_output([sys.executable, "-c", code, fixture / "log.json"])
    assert_holds(json.loads(now), json.loads((fixture / "figures.json").read_text()))


def test_a_damaged_line_of_format_1_is_named(tmp_path):
    folder = shutil.copytree(FIXTURES / "format-1/stream/run", tmp_path / "run")
    results = folder / "results.jsonl"
    results.write_text(results.read_text().replace('"days":', '"daze":', 1))
    with pytest.raises(InputError, match=r"results.jsonl: line 1 is damaged .*lacks 'days'"):
        load(folder)


def test_a_later_format_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMATS[-1] + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path)
