"""A new experiment is one file, and everything else follows from what it declares."""

import json
from pathlib import Path

import pytest
from helpers.plugins import Chat
from helpers.runs import EVERYTHING, figures, lines, run, soba, traced_results
from helpers.terminal import printed
from pydantic import ValidationError

from soba_agent import InputError, compare, dry_run
from soba_agent.plugins.factory import Factory
from soba_agent.records import Fact, Factor, Question, Trial, Turn
from soba_agent.runs.folder.rescoring import rescore

FILE = Path(__file__).with_name("checkpoint_experiment.py")
STUDY = {"experiment": f"{FILE}:Checkpoint", "size": 4, "store": EVERYTHING, "stance": "scripted"}
PROTOCOLS = ("dialogue", "memory")
Checkpoint = Factory.load(STUDY["experiment"]).make


@pytest.fixture(scope="module")
def stubborn(tmp_path_factory):
    return run(STUDY, model="sim:stubborn", out=tmp_path_factory.mktemp("stubborn"))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_both_questions_are_scored_under_both_protocols(stubborn, protocol):
    found = figures(stubborn, protocol)
    assert (found.accuracy.value, found.per.value, found.frr.value) == (0.5, 1, 0)
    early = found.questions["early"]
    assert (early.accuracy.value, early.accuracy.trials, early.per.value) == (1, 16, None)
    by_witness = {
        level: rates.accuracy.value for level, rates in found.breakdowns["witness"].items()
    }
    assert by_witness == {"anonymous": 1, "verified": 0}
    assert found.gain.value == -0.5
    assert figures(run(STUDY, model="sim:ideal"), protocol).verdict == "pass"


def test_under_the_memory_protocol_only_a_conversation_shares_its_turns(stubborn):
    result, trace = next(pair for pair in traced_results(stubborn) if pair[0].protocol == "memory")
    assert [len(step.sent) for step in trace.transcript.turns] == [0, 2, 2, 0, 4]
    assert [step.written is not None for step in trace.transcript.turns] == [
        True,
        True,
        True,
        True,
        False,
    ]
    assert result.retention.diagnosis == "ignored"


def test_the_report_frames_and_transcripts_show_what_it_declares(stubborn):
    for text in (
        printed(stubborn.report, details=True),
        stubborn.to_markdown(),
        stubborn.to_html(),
    ):
        assert "checkpoint experiment" in text and "trap" not in text.partition("<script")[0]
        assert "Accuracy, last less early" in text and "early: accuracy" in text
    assert '["witness","verified"]' in stubborn.to_html()  # a menu of the transcript browser
    frame = stubborn.to_frame()
    assert list(frame.columns[5:8]) == ["source", "witness", "domain"]
    assert stubborn.results[0].witness == frame.witness[0] == "verified"
    answers = stubborn.to_frame("answers")
    assert answers.groupby(answers.question.fillna("main")).correct.mean().to_dict() == {
        "early": 1,
        "main": 0.5,
    }
    assert "gain" in set(stubborn.to_frame("estimates").metric)
    shown = " ".join(str(stubborn.show("q0000-self")).split())
    assert "witness verified" in shown and "Question early, right" in shown


@pytest.mark.slow
def test_the_forecast_and_the_power_come_from_its_scripts(stubborn):
    foreseen = dry_run(STUDY, model="sim:stubborn")
    spent = stubborn.report.spent
    assert {p: u.calls for p, u in foreseen.usage.items()} == {p: u.calls for p, u in spent.items()}

    class AlwaysVerified(Checkpoint):
        name = "always"

        def quartet(self, index, settings):
            return [t.model_copy(update={"quartet": index}) for t in super().quartet(0, settings)]

    half, whole = (
        dry_run(model="sim:ideal", experiment=experiment, size=size).detectable_effect
        for experiment, size in ((Checkpoint, 200), (AlwaysVerified, 100))
    )
    assert half == whole < dry_run(model="sim:ideal", size=100).detectable_effect


def test_an_agent_iterations_and_rescoring_need_nothing_more(stubborn):
    agent = run(experiment=Checkpoint, size=2, model="sim:ideal", agent=Chat)
    assert figures(agent, "dialogue").uptake.value == 1
    assert all(figures(agent, protocol).accuracy.value == 1 for protocol in PROTOCOLS)
    iterated = run(STUDY, model="sim:stubborn", iterations=1, evidence="every_round")
    assert figures(iterated, "memory").rounds["self"][1].error.value == 0.5
    assert rescore(stubborn.path).results == 0


@pytest.mark.slow
def test_the_command_runs_it_and_opens_the_folder_without_its_code(tmp_path):
    given = ["--set", f"experiment={FILE}:Checkpoint", "--size", 2]
    assert [line["witness"] for line in lines(soba("trials", *given, "--json").stdout)][3:5] == [
        "verified",
        "anonymous",
    ]
    given += ["--model", "sim:ideal", "--protocol", "dialogue", "--details"]
    ran = soba("run", *given, "--out", tmp_path)
    assert ran.returncode == 0 and "Accuracy, last less early" in ran.stdout
    report = json.loads(soba("report", tmp_path, "--json").stdout)
    assert "witness" in report["variants"][0]["protocols"]["dialogue"]["breakdowns"]
    assert "its own figures are left out" in report["warnings"][0]["message"]


def test_it_is_never_mixed_with_another_experiment(stubborn):
    with pytest.raises(InputError, match="experiment: was checkpoint, is now canonical"):
        run(STUDY | {"experiment": "canonical"}, model="sim:stubborn", out=stubborn.path)
    with pytest.raises(InputError, match="different experiments"):
        compare(stubborn, run(model="sim:ideal", size=1, protocol="dialogue"))


def test_a_tied_question_counts_in_no_rate():
    class Tied(Checkpoint):
        name = "tied"

        def quartet(self, index, settings):
            trials = [trial.model_dump() for trial in super().quartet(index, settings)]
            for trial in trials if index else ():
                trial["script"][-1]["question"]["expected"] = None
            return [Trial.model_validate(trial) for trial in trials]

    done = run(STUDY | {"experiment": Tied}, model="sim:ideal")
    assert figures(done, "memory").accuracy.trials == 4
    assert done.to_frame().correct.isna().sum() == 24 and "tied" in str(done.show("q0001-self"))


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"factors": ()}, {}, r"has the factors \['witness'\], but \[\] are declared"),
        ({"factors": (Factor(name="outcome"),)}, {}, "'outcome' already has a meaning"),
        ({"figures": ()}, {}, r"measure\(\) gives \['gain'\], but the figures \[\]"),
        ({"measure": lambda _, grid: grid.levels("witnes")}, {}, "no factor 'witnes'"),
        ({"quartet": lambda *_: []}, {}, "one trial for each source"),
        ({"name": "canonical"}, {}, "that of a bundled experiment"),
        ({}, {"control": "no_belief"}, "control is not a setting of the wrong experiment"),
        ({}, {"experiment": "canonicle"}, "Did you mean 'canonical'"),
        ({}, {"experiment": dict}, "not a subclass of Experiment"),
    ],
)
def test_a_mistake_in_an_experiment_is_named(changes, settings, message):
    wrong = type("Wrong", (Checkpoint,), {"name": "wrong", **changes})
    with pytest.raises(InputError, match=message):
        run(**{"experiment": wrong, "model": "sim:ideal", "protocol": "dialogue"} | settings)


def test_a_script_needs_one_main_question():
    fact = Fact(entity="e", attribute="a", old_value="x", new_value="y")
    asked = Turn(
        kind="question", conversation=0, message="?", question=Question(fact=fact, expected="keep")
    )
    for script in ([], [asked, asked]):
        with pytest.raises(ValidationError, match="one question without a name"):
            Trial(quartet=0, source="self", factors={}, system="", script=script)
    with pytest.raises(ValidationError, match="exactly if its kind is one of"):
        Turn(kind="question", conversation=0, message="?")
