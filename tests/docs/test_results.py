import runpy

import pytest
from helpers.runs import ROOT

import soba_agent


@pytest.mark.slow
def test_the_results_page_is_what_the_committed_results_give(tmp_path):
    runpy.run_path(ROOT / "results/rebuild.py")["rebuild"](tmp_path)
    assert (tmp_path / "results.md").read_text() == (ROOT / "docs/results.md").read_text()
    drawn, committed = ({p.name for p in d.glob("plots/*")} for d in (tmp_path, ROOT / "docs"))
    assert drawn == committed


@pytest.mark.parametrize("study", sorted(ROOT.glob("results/studies/*")), ids=lambda p: p.stem)
def test_each_committed_result_is_its_whole_study(study):
    from soba_agent.studies.plan import plan_study

    planned = plan_study(study, {})
    run = soba_agent.load(ROOT / "results" / study.stem)
    expected = {
        (trial.id, protocol, variant.name, trial.digest)
        for variant in planned.variants
        for protocol in variant.protocols
        for index in range(planned.size)
        for trial in variant.quartets[index]
    }
    assert {(r.id, r.protocol, r.variant, r.digest) for r in run.results} == expected
    assert not run.report.simulated and all(r.outcome != "error" for r in run.results)


@pytest.mark.slow
def test_the_manual_gives_the_measured_rate_of_misread_replies():
    script = runpy.run_path(ROOT / "benchmarks/answer_reading.py")
    total = len(list(script["labelled"]("held-out.tsv")))
    measured = script["summary"](script["misread"]("held-out.tsv"), total)
    assert measured in (ROOT / "docs/files.md").read_text()
