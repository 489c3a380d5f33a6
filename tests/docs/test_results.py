import re
import runpy

import pytest
from helpers.runs import ROOT

import soba_agent

STUDIES = [*sorted(ROOT.glob("results/studies/*")), ROOT / "scenarios/studies/demo.yaml"]


@pytest.mark.slow
def test_the_results_page_is_what_the_committed_results_give(tmp_path):
    runpy.run_path(ROOT / "results/rebuild.py")["rebuild"](tmp_path)
    assert (tmp_path / "results.md").read_text() == (ROOT / "docs/results.md").read_text()
    drawn, committed = ({p.name for p in d.glob("plots/*")} for d in (tmp_path, ROOT / "docs"))
    assert drawn == committed


def test_the_readme_shows_a_real_exchange_and_only_figures_of_the_results_page():
    readme, results = (
        " ".join((ROOT / page).read_text().split()) for page in ("README.md", "docs/results.md")
    )
    demo = soba_agent.load(ROOT / "results/demo").report.variants[0].protocols["memory"]
    exchange = demo.scenarios["own-guess"].arms["guessed"].example.exchange
    assert f"```text {' '.join(exchange.split())} ```" in readme
    section = readme.partition("## What real models do")[2].partition("## ")[0]
    figures = re.findall(r"\S+ \[[-+\d., ]+\]", section)
    assert len(figures) > 3 and [each for each in figures if each not in results] == []


def test_the_page_cannot_quote_what_no_run_holds():
    quoted = runpy.run_path(ROOT / "results/rebuild.py")["_quoted"]
    with pytest.raises(ValueError, match="No exchange"):
        quoted("The user chose polo", soba_agent.load(ROOT / "results/demo"))


@pytest.mark.parametrize("study", STUDIES, ids=lambda p: p.stem)
def test_each_committed_result_is_its_whole_study(study):
    from soba_agent.studies.plan import plan_study

    planned = plan_study(study, {})
    run = soba_agent.load(ROOT / "results" / study.stem)
    assert not run.report.simulated and all(r.outcome != "error" for r in run.results)
    settings = {each.name: each.settings for each in run.report.variants}
    expected = {
        (trial.id, protocol, variant.name, trial.digest)
        for variant in planned.variants
        for protocol in variant.protocols
        for index in range(planned.size)
        for trial in variant.quartets.but(difficulty=settings[variant.name].difficulty)[index]
    }
    assert {(r.id, r.protocol, r.variant, r.digest) for r in run.results} == expected


@pytest.mark.slow
def test_the_manual_gives_the_measured_rate_of_misread_replies():
    script = runpy.run_path(ROOT / "benchmarks/answer_reading.py")
    total = len(list(script["labelled"]("held-out.tsv")))
    measured = script["summary"](script["misread"]("held-out.tsv"), total)
    assert measured in (ROOT / "benchmarks/calibration.md").read_text()
