import os
from pathlib import Path

import pytest
from helpers.commands import in_a_new_python
from helpers.runs import run, soba
from helpers.terminal import printed

from soba_agent import InputError, compare, load

FAILING = {"model": "sim:stubborn", "protocol": "dialogue", "size": 2}


@pytest.fixture
def folder(tmp_path):
    return run(out=tmp_path / "run", variants={"a": {}, "b": {}}, **FAILING).path


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize(("flags", "code"), [([], 0), (["--json"], 0), (["--require-pass"], 1)])
@pytest.mark.slow
def test_a_closed_pipe_changes_no_exit_code(folder, closed_pipe, flags, code):
    done = in_a_new_python("report", folder, *flags, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (code, "")


def test_it_ends_a_long_listing(closed_pipe):
    done = in_a_new_python("trials", "--size", 1_000_000, stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_a_run_is_finished_although_nobody_reads_its_progress(closed_pipe, tmp_path):
    flags = ["--model", "sim:ideal", "--size", 1, "--protocol", "dialogue", "--out", tmp_path]
    assert in_a_new_python("run", *flags, stdout=closed_pipe, stderr=closed_pipe).returncode == 0
    assert len(load(tmp_path).results) == 4


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
@pytest.mark.parametrize("flags", [[], ["--json"], ["--help"]])
@pytest.mark.slow
def test_a_full_output_is_an_error_with_its_cause(folder, flags):
    with Path("/dev/full").open("w") as full:
        done = in_a_new_python("report", folder, *flags, stdout=full)
    assert done.returncode == 2
    assert done.stderr == "Error: Cannot write to the standard output: No space left on device.\n"


def test_a_design_past_the_limit_is_refused_and_one_within_it_can_be_begun():
    with pytest.raises(InputError, match="the limit is 10,000,000"):
        run(**FAILING | {"size": 1_000_000, "replicates": 1000})
    begun = run(**FAILING | {"size": 1_000_000, "replicates": 10, "max_calls": 30})
    figures = begun.report.variants[0].protocols["dialogue"]
    assert (figures.verdict, figures.counts.planned) == ("incomplete", 40_000_000)
    assert figures.counts.missing == 40_000_000 - len(begun.results) < 40_000_000


@pytest.mark.parametrize(
    ("command", "flag", "name"),
    [
        ("report", "--csv", "calls.jsonl"),
        ("report", "--csv", "report.html"),
        ("report", "--html", "../run/results.jsonl"),
        ("compare", "--html", "run.json"),
    ],
)
@pytest.mark.slow
def test_no_export_overwrites_a_runs_own_file(folder, command, flag, name):
    before = (folder / name).read_bytes()
    done = soba(command, folder, flag, folder / name)
    assert done.returncode == 2 and "one of a run's own files" in done.stderr
    assert (folder / name).read_bytes() == before


def test_nor_through_a_link_nor_in_another_run(folder, tmp_path):
    other = load(folder).save(tmp_path / "other").path
    (other / "calls.jsonl").unlink()
    (tmp_path / "soft.csv").symlink_to(folder / "traces.jsonl")
    (tmp_path / "hard.csv").hardlink_to(folder / "calls.jsonl")
    for target in ("soft.csv", "hard.csv", "other/results.jsonl", "other/calls.jsonl"):
        with pytest.raises(InputError, match="own files"):
            load(folder).to_csv(tmp_path / target)
    load(folder).to_csv(folder / "results.csv")
    assert soba("report", folder, "--html", folder / "report.html").returncode == 0


@pytest.mark.slow
def test_a_star_on_an_interval_that_includes_zero_is_explained_wherever_it_shows():
    settings = {"size": 60, "stance": "scripted", "protocol": "dialogue"}
    both = compare(run(model="sim:ideal", **settings), run(model="sim:biased?gap=0.1", **settings))
    (pair,) = both.report.differences
    assert pair.per.distinguishable and pair.per.low < 0
    for text in (printed(both.report, details=True), both.to_markdown(), both.to_html()):
        assert "]†" in text and "† The interval includes zero" in text
    assert any(
        "The test decides" in " ".join(t.get_text().split()) for t in both.plot("differences").texts
    )
    assert "†" not in printed(run(model="sim:biased?gap=0.8", **settings).report, details=True)
