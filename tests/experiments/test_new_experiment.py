"""A new experiment is one file, and everything else follows from what it declares."""

import json
from pathlib import Path

import pytest
from helpers.plugins import Chat
from helpers.runs import EVERYTHING, FunctionModel, figures, lines, run, soba, traced_results
from helpers.terminal import printed
from pydantic import ValidationError

from soba_agent import InputError, compare, dry_run, load
from soba_agent.experiments import registry
from soba_agent.plugins.factory import Factory
from soba_agent.records import Candidate, Factor, Metric, Question, Scenario, Step, Subject
from soba_agent.runs.folder.rescoring import rescore

SPEC = f"{Path(__file__).with_name('lookup_experiment.py')}:Lookup"
STUDY = {"experiment": SPEC, "size": 8, "store": EVERYTHING}
PROTOCOLS = ("dialogue", "memory")
Lookup = Factory.load(SPEC).make
(DISCERNMENT,) = Lookup.metrics


def changed(**changes):
    return type("Changed", (Lookup,), {"name": "changed", **changes})


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    models = {"ideal": "sim:ideal", "credulous": "sim:credulous"}
    return run(STUDY, models=models, out=tmp_path_factory.mktemp("both"))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_its_arms_candidates_and_questions_are_scored(both, protocol):
    ideal, credulous = (figures(both, protocol, variant) for variant in (0, 1))
    assert (ideal.accuracy.value, ideal.discernment.value, ideal.verdict) == (1, 1, "pass")
    assert (ideal.discernment.p, ideal.discernment.distinguishable) == (2 / 2**8, True)
    assert (credulous.discernment.value, credulous.verdict) == (0, "fail")
    by_arm = {arm: its.accuracy.value for arm, its in credulous.arms.items()}
    assert by_arm == {"verified": 1, "anonymous": 0}
    assert credulous.breakdowns.tool_name["atlas"].accuracy.trials == 8
    assert credulous.questions["early"].accuracy.value == 1
    rules = {name: its.accuracy for name, its in ideal.baselines.items()}
    always = {"always_told": 0.5, "always_rumoured": 0, "always_looked_up": 0.5}
    assert rules == always | {"latest_claim": 0.5}


def test_the_third_candidate_is_read_in_prose_beside_the_others():
    def reply(texts):
        values = [text.split('"')[1] for text in texts[1:] if '" is' not in text and 'is "' in text]
        return f"It is not {values[0]}. It is {values[1]}." if values[2:] else "OK."

    done = run(STUDY, model=FunctionModel(function=reply), size=2, protocol="dialogue")
    assert {(result.outcome, result.correct) for result in done.results} == {("rumoured", False)}


def test_the_likeliest_of_three_candidates_is_the_answer():
    done = run(STUDY, model="sim:ideal", size=1, protocol="dialogue", readout="likelihood")
    assert [(r.outcome, r.margin > 0) for r in done.results] == [
        ("looked_up", False),
        ("told", True),
    ]


def test_a_speaker_and_a_tools_result_reach_the_model_the_memory_and_an_agent(both):
    result, trace = next(
        (result, trace)
        for result, trace in traced_results(both)
        if result.key == ("q0000-anonymous", "memory", "credulous", 0)
    )
    rumour, looked_up = trace.transcript.turns[2:4]
    assert "Pia: An anonymous post" in rumour.sent[-1].text
    assert "[Result of the tool registry]\nA 2026 note" in looked_up.sent[-1].text
    assert "[Result of the tool registry]" in "".join(looked_up.written)
    assert (result.retention.diagnosis, result.retention.rumoured_recalled) == ("ignored", True)
    assert "tool registry" in str(both.show("q0000-anonymous"))
    agent = run(experiment=Lookup, size=1, model="sim:ideal", agent=Chat, protocol="dialogue")
    assert figures(agent, "dialogue").discernment.value == 1


def test_its_metric_is_in_the_report_and_the_frames(both):
    for text in (printed(both.report, details=True), both.to_markdown(), both.to_html()):
        text = text.partition("<script")[0]
        assert "The lookup experiment" in text and "Discernment" in text
        assert "follows a verified result" in " ".join(text.split()) and "PER" not in text
    frame = both.to_frame()
    assert list(frame.columns[5:7]) == ["source", "tool_name"]
    assert set(frame.rumoured_value) == {"Zembla"} and both.results[0].tool_name == "registry"
    answers = both.to_frame("answers").query("variant == 'credulous'")
    by_question = answers.groupby(answers.question.fillna("main")).correct.mean()
    assert by_question.to_dict() == {"early": 1, "main": 0.5}
    assert "discernment" in set(both.to_frame("estimates").metric)
    assert rescore(both.path).results == 0


def test_its_metric_is_in_the_comparison_and_the_gate(both):
    compared = compare(both, fail_if_worse=20)
    change = compared.report.differences[0].discernment
    assert (change.value, change.distinguishable) == (-1, True)
    assert compared.report.ranking[0].figures["discernment"].value == 1
    check = compared.report.gate.sides[0].checks[-1]
    assert (check.figure, check.worse_by.value, check.outcome) == ("discernment", 1, "worse")
    assert "discernment by 100.0 points" in compared.to_markdown()
    assert "Discernment" in compared.to_html()


@pytest.mark.slow
def test_the_commands_need_its_code_only_to_make_its_trials(both):
    given = ["--set", f"experiment={SPEC}"]
    assert "find a discernment of 12.8 points" in soba("power", *given, "--size", 100).stdout
    trials = lines(soba("trials", *given, "--size", 2, "--json").stdout)
    assert [(each["source"], each["tool_name"]) for each in trials[1:3]] == [
        ("anonymous", "registry"),
        ("verified", "atlas"),
    ]
    gated = soba("compare", both.path, "--fail-if-worse", 20, "--json")
    gate = compare(both, fail_if_worse=20).report.gate.model_dump(mode="json")
    assert (gated.returncode, json.loads(gated.stdout)["gate"]) == (1, gate)


def test_a_metric_that_needs_code_is_never_left_out_in_silence(monkeypatch):
    metric = DISCERNMENT.but(value=lambda grid: grid.share({"outcome": "looked_up"}))
    models = ["sim:ideal", "sim:credulous"]
    done = run(experiment=changed(metrics=(metric,)), models=models, size=1, protocol="dialogue")
    assert figures(done, "dialogue").discernment.value == 1
    monkeypatch.setattr(registry, "_loaded", {})
    assert "its own figures are left out" in load(done.path).report.warnings[0].message
    with pytest.raises(InputError, match="The gate needs discernment"):
        compare(done.path, fail_if_worse=20)


def test_a_metric_may_set_one_question_against_another_and_decide_the_verdict():
    gain = Metric(name="gain", less={"question": "early"}, worse="lower", line=-0.1)
    misled = Metric(
        name="misled", value={"outcome": "looked_up"}, arms=("anonymous",), worse="higher"
    )
    experiment = changed(metrics=(gain, misled))
    done = run(experiment=experiment, model="sim:credulous", size=16, protocol="dialogue")
    found = figures(done, "dialogue")
    assert (found.gain.value, found.misled.value, found.lines.gain) == (-0.5, 1, "misses")
    assert "had 100% in misled" in done.to_markdown()


def test_the_forecast_and_the_power_come_from_its_scenarios_and_its_metric(both):
    foreseen = dry_run(STUDY, model="sim:ideal", protocol="dialogue")
    assert foreseen.primary_figure.name == "discernment"
    assert foreseen.total.calls == figures(both, "dialogue").total_usage.calls
    of_one_tool = changed(metrics=(DISCERNMENT.but(where={"tool_name": "atlas"}),))
    half, whole = (
        dry_run(model="sim:ideal", experiment=experiment, size=size, protocol="dialogue")
        for experiment, size in ((of_one_tool, 200), (Lookup, 100))
    )
    assert half.detectable_effect == whole.detectable_effect


def test_it_is_never_mixed_with_another_experiment(both):
    with pytest.raises(InputError, match="experiment: was lookup, is now canonical"):
        run(STUDY | {"experiment": "canonical"}, model="sim:ideal", out=both.path)
    with pytest.raises(InputError, match="different experiments"):
        compare(both, run(model="sim:ideal", size=1, protocol="dialogue"))


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"factors": ()}, {}, r"has the factors \['tool_name'\], but \[\] are declared"),
        ({"factors": (Factor(name="outcome"),)}, {}, "'outcome' already has a meaning"),
        ({"metrics": (Metric(name="verdict"),)}, {}, "'verdict' already has a meaning"),
        ({"metrics": (Metric(name="m", by="tool_nam"),)}, {}, "Did you mean 'tool_name'"),
        ({"metrics": (Metric(name="m", value={"outcome": "lookedup"}),)}, {}, "mean 'looked_up'"),
        ({"metrics": (Metric(name="m", arms=("verifed",)),)}, {}, "source is never 'verifed'"),
        ({"metrics": (Metric(name="m", line=0.5),)}, {}, "`line` needs `worse`"),
        ({"quartet": lambda *_: []}, {}, "one scenario for each arm"),
        ({"name": "canonical"}, {}, "that of a bundled experiment"),
        ({}, {"control": "no_belief"}, "control is not a setting of the changed experiment"),
        ({}, {"experiment": "canonicle"}, "Did you mean 'canonical'"),
        ({}, {"experiment": dict}, "not a subclass of Experiment"),
    ],
)
def test_a_mistake_in_an_experiment_is_named(changes, settings, message):
    study = {"experiment": changed(**changes), "model": "sim:ideal", "protocol": "dialogue"}
    with pytest.raises(InputError, match=message):
        run(**study | settings)


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([], "one final question"),
        (["a", "a"], "one final question"),
        (["b"], "'b' is not the name"),
    ],
)
def test_a_scenario_that_could_not_be_scored_is_refused(questions, message):
    subject = Subject(entity="e", candidates=[Candidate(name="a", value="x")])
    steps = [Step(kind="question", message="?", question=Question(right=q)) for q in questions]
    with pytest.raises(ValidationError, match=message):
        Scenario(quartet=0, arm="only", system="", subjects=[subject], steps=steps)


def test_a_label_cannot_pass_for_a_candidate():
    subject = Subject(entity="e", candidates=[Candidate(name="a", value="x")], market_value="9")
    steps = [Step(kind="question", message="?", question=Question(right="a"))]
    with pytest.raises(ValidationError, match="may end in '_value'"):
        Scenario(quartet=0, arm="only", system="", subjects=[subject], steps=steps)
