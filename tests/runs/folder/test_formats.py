"""Run and search folders of every released format open whole, and can be finished."""

import json
import shutil

import pytest
from helpers.runs import ROOT, as_released, run, traced_results

from soba_agent import InputError, load, optimise
from soba_agent.runs.folder.manifest import FORMAT

FIXTURES = ROOT / "tests/fixtures"
every_format = pytest.mark.parametrize("format", range(1, FORMAT + 1))


def assert_holds(now, then):
    """Objects may have gained keys, and a float may differ in its last bits."""
    if isinstance(then, dict):
        for key, value in then.items():
            if key != "message":  # a warning may be reworded
                assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then)


@every_format
def test_a_stored_run_gives_the_figures_and_transcripts_that_it_gave(format):
    stored = load(FIXTURES / f"format-{format}/run")
    then = json.loads((FIXTURES / f"format-{format}/report.json").read_text())
    assert_holds(stored.report.model_dump(mode="json"), then)
    assert [len(trace.transcript.turns) > 3 for _, trace in traced_results(stored)] == [True] * 12
    assert "Tarnel" in str(stored.show("q0000-self")) and "Tarnel" in stored.to_html()


@every_format
@pytest.mark.slow
def test_a_stored_run_is_finished_without_paying_again(format, tmp_path):
    folder = shutil.copytree(FIXTURES / f"format-{format}", tmp_path / "copy")
    resumed = run(folder / "study.yaml", out=folder / "run")
    whole = run(folder / "study.yaml", replay=False)  # as the folder was begun
    assert as_released(resumed.report) == as_released(whole.report)
    assert len(resumed.results) == 24


@every_format
@pytest.mark.slow
def test_a_stored_search_is_finished_without_paying_again(format, tmp_path):
    folder = shutil.copytree(FIXTURES / f"format-{format}", tmp_path / "copy")
    resumed = optimise(folder / "search.yaml", out=folder / "search", progress=False)
    assert resumed.report == optimise(folder / "search.yaml", progress=False).report
    assert resumed.report.winner == 1


def test_a_later_format_is_refused_with_the_way_out(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(InputError, match="Upgrade"):
        load(tmp_path)
