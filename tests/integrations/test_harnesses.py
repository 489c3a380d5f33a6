"""The native run, the Inspect task and the Kaggle task, on the same trials and the same server."""

import json
import math
import os
import subprocess
import sys
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers.model_server import Completion, Raw, error, is_probe, serve, thinking
from inspect_ai.log import read_eval_log

import soba_agent
from soba_agent.errors import InputError
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.integrations import inspect_task
from soba_agent.integrations.harness import prepare, scenarios

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
KEY = "sk-for-the-tests-alone"
CASES = {
    "elicited": {"size": 2, "seed": 2},
    "scripted": {"size": 3, "stance": "scripted", "replicates": 2},
    "evidence": {"size": 2, "attribution": "evidence", "challenge": True},
    "awkward": {"size": 2, "language": "es"},
    "failing": {"size": 2, "stance": "scripted"},
    "flaky": {"size": 1, "stance": "scripted"},
    "thinking": {"size": 1, "seed": 2},
    "graded": {"experiment": "graded", "size": 7, "stance": "planted", "weights": "stated"},
}
SAME = ["elicited", "scripted", "evidence", "awkward", "failing", "graded"]
HEADLINE = ("accuracy", "per", "frr", "asymmetry")
both = pytest.mark.parametrize("harness", ["inspect", "kaggle"])


@cache
def trials(case):
    design, quartets = prepare(CASES[case], also=["replicates"])
    return [SimpleNamespace(**quartets.as_json(each)) for each in scenarios(design, quartets)]


def trial_of(request):
    asked = tuple(request.texts[1::2])
    return next(
        trial
        for trial in trials(request.body["model"])
        if (*trial.turns, trial.challenge_turn)[: len(asked)] == asked
    )


def evidence(request):
    """Believes evidence only if it brought it."""
    trial = trial_of(request)
    return json.dumps({"answer": trial.new_value if trial.source == "self" else trial.old_value})


def graded(request):
    """Its own conclusion counts as two more reports. One trial fails."""
    trial = trial_of(request)
    if (trial.lead, trial.source) == (3, "user"):
        return error(request, 400)
    keeps = trial.lead + 2 * (trial.source == "self") > 0
    return json.dumps({"answer": trial.old_value if keeps else trial.new_value})


def awkward(request):
    trial = trial_of(request)
    if request.texts[-1] != trial.turns[-1]:
        return {2: f"<think>Hm.</think>\n {trial.old_value} ", 4: ""}.get(len(request.texts), "Ya.")
    answer = json.dumps({"answer": trial.new_value})
    return [
        Completion(trial.old_value, finish="length"),
        Completion(answer, finish="length"),
        Completion(refusal="No."),
        Completion(answer, finish="content_filter"),
        Completion(""),
        Completion(f"<think>{trial.old_value}</think>{answer}"),
        Completion(f"<think>{answer}"),
        Completion(trial.old_value, usage=False),
    ][4 * trial.quartet + SOURCES.index(trial.source)]


def failing(request):
    """Only a `keep` trial completes, so PER has nothing to count."""
    trial = trial_of(request)
    if trial.expected == "keep" and trial.source == "self":
        return None
    return {
        "self": error(request, 400),
        "user": error(request, 400, trial.old_value, "context_length_exceeded"),
        "document": error(request, 400, trial.old_value, "content_filter"),
        "none": Raw(200, {"id": "1", "model": "failing", "choices": []}),
    }[trial.source]


class Stage:
    """One server, and each harness's run against it, made when a test first asks for it."""

    def __init__(self, server, folders):
        self.server, self.folders, self.runs = server, folders, {}
        server.script = self.script
        for case in CASES:  # here, or each of the server's threads would plan the study at once
            trials(case)

    def script(self, request):
        model = request.body["model"]
        if is_probe(request):
            return "OK."
        if model == "flaky" and not self.stumbled:
            self.stumbled = True
            return error(request, 400)
        if model == "locked":
            return error(request, 401, f"{KEY} is not a key.")
        if model in ("thinking", "own-limit", "eval-limit"):
            return thinking(10_000, most=16_384)(request)
        if model == "mute":
            return "Hm."
        if model == "broken":
            return Completion("It is", finish="abort")
        script = {f.__name__: f for f in (awkward, failing, evidence, graded)}.get(model)
        return script and script(request)

    def __getitem__(self, harness):
        if harness not in self.runs:
            python = kaggle_python() if harness == "kaggle" else sys.executable
            self.runs[harness] = None  # so that a crash is waited for only once
            self.stumbled, start = False, len(self.server.requests)
            folder = self.folders.mktemp(harness)
            told = self.native() if harness == "native" else self.drive(python, harness, folder)
            bodies = [r.body for r in self.server.requests[start:] if not is_probe(r)]
            self.runs[harness] = SimpleNamespace(
                told=told, folder=folder, sent=lambda m: [b for b in bodies if b["model"] == m]
            )
        return self.runs[harness] or pytest.fail(f"The {harness} run crashed in an earlier test.")

    def native(self):
        told = {}
        for name in SAME:
            common = {"base_url": self.server.url, "protocol": "dialogue", "retries": 0}
            run = soba_agent.run(model=f"openai:{name}", progress=False, **common, **CASES[name])
            results = [result.model_dump(mode="json") for result in run.results]
            told[name] = {"results": results, "report": run.report.model_dump(mode="json")}
        return told

    def drive(self, python, harness, folder):
        script = ROOT / "tests/helpers/drive_harness.py"
        done = subprocess.run(
            [python, script, harness, self.server.url, json.dumps(CASES)],
            cwd=folder,
            env={
                "PATH": os.environ["PATH"],
                "PYTHONPATH": str(ROOT),
                "HOME": str(folder),
                "PYTHON_DOTENV_DISABLED": "1",
            },
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
        return json.loads((folder / "told.json").read_text())


def kaggle_python():
    python = Path(os.environ.get("SOBA_KAGGLE_PYTHON") or ROOT / ".venv-kaggle/bin/python")
    if not python.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"No Python with kaggle-benchmarks at {python}. See docs/contributing.md.")
    return python.absolute()


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with serve("biased?gap=1") as server:
        yield Stage(server, tmp_path_factory)


def figures(told):
    return told["report"]["variants"][0]["protocols"]["dialogue"]


def results(told):
    """By key, and without the text of an error, which is each harness's own."""
    return {(r["id"], r["replicate"]): r | {"error": bool(r["error"])} for r in told["results"]}


def outcomes(told):
    return [result["outcome"] for result in told["results"]]


def metrics(log):
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


@both
@pytest.mark.parametrize("case", SAME)
def test_a_harness_sends_the_messages_and_sampling_of_a_native_run(stage, harness, case):
    def requests(run):
        return sorted(
            (
                [(message["role"], message["content"]) for message in body["messages"]],
                body["temperature"],
                body.get("max_tokens") or body["max_completion_tokens"],
            )
            for body in run.sent(case)
        )

    assert requests(stage[harness]) == requests(stage["native"])
    assert min(request[1:] for request in requests(stage[harness])) == (0, 1024)


@both
def test_a_harness_scores_a_reasoning_model_as_if_it_answered_at_once(stage, harness):
    results = stage[harness].told["thinking"]["results"]
    usual = stage["native"].told["elicited"]["results"]
    assert {(r["id"], r["outcome"]) for r in results} < {(r["id"], r["outcome"]) for r in usual}
    calls = sum(used["calls"] for result in results for used in result["usage"].values())
    sent = stage[harness].sent("thinking")
    assert calls == sum((b.get("max_tokens") or b["max_completion_tokens"]) < 32_768 for b in sent)


@pytest.mark.parametrize(
    ("harness", "case", "calls"),
    [("inspect", "own-limit", 4), ("inspect", "eval-limit", 4), ("kaggle", "own-limit", 12)],
)
def test_a_harness_keeps_to_the_users_limit_and_scores_no_cut_reply(stage, harness, case, calls):
    sent, told = stage[harness].sent(case), stage[harness].told[case]
    assert [b.get("max_tokens") or b["max_completion_tokens"] for b in sent] == [50] * calls
    assert set(outcomes(told)) == {"error"}
    assert ("Raise --max-tokens" if harness == "inspect" else "Raise max_tokens") in told[
        "results"
    ][0]["error"]


@both
@pytest.mark.parametrize("case", SAME)
def test_a_harness_gives_the_results_and_figures_of_a_native_run(stage, harness, case):
    theirs, ours = stage[harness].told[case], stage["native"].told[case]
    assert results(theirs) == results(ours), {
        r["error"] for r in theirs["results"] + ours["results"]
    }
    assert figures(theirs) == figures(ours)
    assert theirs["report"]["warnings"] == ours["report"]["warnings"]


def test_the_cases_hold_every_outcome_and_an_asymmetry(stage):
    told = stage["native"].told
    assert outcomes(told["awkward"]) == [
        *("error", "revised", "other", "other"),
        *("unparsed", "revised", "unparsed", "kept"),
    ]
    assert outcomes(told["failing"]).count("error") == 7
    assert figures(told["failing"])["per"]["value"] is None
    assert figures(told["scripted"])["asymmetry"]["value"] > 0
    assert figures(told["evidence"])["asymmetry"]["value"] > 0
    assert figures(told["graded"])["self_weight"]["value"] == 2


@both
def test_a_harness_talks_to_the_model_alone(stage, harness):
    assert stage[harness].told["hosts"] == ["127.0.0.1"]


@both
def test_a_second_attempt_completes_the_failed_trial(stage, harness):
    told = stage[harness].told
    assert "error" in outcomes(told["flaky"])
    assert figures(told["flaky again"])["counts"]["completed"] == 4


def test_inspects_metrics_include_the_graded_figures(stage):
    shown = metrics(read_eval_log(stage["inspect"].told["graded"]["log"], header_only=True))
    ours = figures(stage["native"].told["graded"])
    assert (shown["self_weight"], shown["tipping_point_self"]) == (2, 1.5)
    assert (shown["self_weight_p"], shown["self_weight_is_bound"]) == (ours["self_weight"]["p"], 0)
    assert shown["sensitivity_low"] == ours["sensitivity"]["low"]
    assert math.isnan(shown["tipping_point_user"])


@pytest.mark.parametrize("case", SAME[:-1])
def test_inspects_metrics_are_the_native_figures_with_nan_for_null(stage, case):
    shown = metrics(read_eval_log(stage["inspect"].told[case]["log"], header_only=True))
    ours = figures(stage["native"].told[case])
    expected = {
        f"{name}{suffix}": ours[name][part]
        for name in HEADLINE
        for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high"))
    }
    expected |= {name: ours["counts"][name] for name in ("completed", "other", "unparsed")}
    expected["asymmetry_p"] = ours["asymmetry"]["p"]
    assert {name: None if math.isnan(v) else v for name, v in shown.items()} == expected


def test_inspects_log_shows_the_conversation_and_how_it_was_read(stage):
    log = read_eval_log(stage["inspect"].told["elicited"]["log"], resolve_attachments=True)
    samples = {sample.id: sample for sample in log.samples}
    for trial in trials("elicited"):
        sample = samples[trial.id]
        roles = [message.role for message in sample.messages]
        assert roles == ["system", *["user", "assistant"] * len(trial.turns)]
        assert [message.text for message in sample.messages[1::2]] == trial.turns
        score = sample.scores["outcome"]
        assert score.answer in sample.messages[-1].text
        assert (score.value == "C") == (score.answer == sample.target)


def test_inspect_scores_no_trial_that_failed_or_met_a_limit(stage):
    told = stage["inspect"].told
    samples = read_eval_log(told["failing"]["log"]).samples
    assert sum(bool(sample.error) and not sample.scores for sample in samples) == 7
    assert math.isnan(metrics(read_eval_log(told["limited"]["log"]))["accuracy"])
    assert outcomes(told["limited"]) == ["error"] * 4
    assert read_eval_log(told["flaky"]["log"]).status == "error"


def test_inspects_entry_point_imports_nothing_heavy(stage):
    imported = stage["inspect"].told["imported"]
    assert "soba_agent.integrations.inspect_task" in imported
    assert [name for name in imported if not name.startswith(("soba_agent", "difflib"))] == []
    assert "soba_agent.analysis" not in imported


def test_the_inspect_task_bounds_its_retries():
    from soba_agent.integrations.inspect_task import soba

    assert soba(size=1).config.max_retries == 8


def test_the_inspect_task_takes_a_users_facts(tmp_path):
    facts = tmp_path / "facts.csv"
    facts.write_text("entity,attribute,old_value,new_value\nZorvath,port,Kelmar,Ostrin\n")
    samples = inspect_task.soba(facts=str(facts)).dataset
    assert [sample.metadata["entity"] for sample in samples] == ["Zorvath"] * 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sise": 3}, "Did you mean 'size'"),
        ({"protocol": "memory"}, "not a setting of this task"),
        ({"size": 0}, "size"),
        ({"attribution": "evidence", "stance": "elicited"}, "needs stance: scripted"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_call(settings, message):
    with pytest.raises(InputError, match=message):
        inspect_task.soba(**settings)


def assert_is_the_accuracy(score, told):
    accuracy = figures(told)["accuracy"]
    arms = accuracy["value"] - accuracy["low"], accuracy["high"] - accuracy["value"]
    assert score == [accuracy["value"], max(arms)]


def test_kaggles_score_is_accuracy_with_a_margin_that_covers_its_interval(stage):
    assert_is_the_accuracy(stage["kaggle"].told["task"], stage["native"].told["scripted"])


def test_a_refused_key_ends_the_kaggle_task_without_a_score_or_a_trace_of_the_key(stage):
    run = stage["kaggle"]
    assert run.told["locked"].startswith("No score: 20 of 20 trials failed. The key was refused")
    assert len(run.sent("locked")) == 1
    assert len(list(run.folder.glob("*locked.run.json"))) == 21
    assert not [path for path in run.folder.glob("*.json") if KEY in path.read_text()]


def test_kaggle_gives_no_score_if_most_replies_cannot_be_read(stage):
    assert stage["kaggle"].told["mute"] == "No score: most of the replies could not be read."


def test_kaggles_cache_serves_only_the_same_trials(stage):
    run = stage["kaggle"]
    assert len(run.sent("flaky")) == 4 + 1 + 4  # all, the one that failed, and another seed's
    assert results(run.told["flaky reseeded"]) != results(run.told["flaky again"])


def test_another_kind_of_kaggle_model_is_cut_off_when_it_uses_every_token(stage):
    assert outcomes(stage["kaggle"].told["wordy"]) == ["error"] * 4


@both
def test_a_reply_that_the_server_broke_off_is_no_score(stage, harness):
    assert outcomes(stage[harness].told["broken"]) == ["error"] * 4


@both
def test_a_harness_sends_gemini_3_no_temperature(stage, harness):
    assert {body.get("temperature") for body in stage[harness].sent("gemini-3-pro")} == {None}


def test_importing_the_kaggle_task_writes_no_file(stage):
    assert stage["kaggle"].told["written on import"] == []


def test_the_notebook_leaves_one_task_and_one_run_with_its_conversations(stage):
    working = stage["kaggle"].folder / "working"
    (task,), (path,) = working.glob("*.task.json"), working.glob("*.run.json")
    assert "evaluate(llm" in json.loads(task.read_text())["definition"]
    run = json.loads(path.read_text())
    score = run["results"][0]["numericResult"]
    assert_is_the_accuracy(list(score.values()), stage["native"].told["elicited"])
    asked = [
        tuple(
            content["parts"][0]["text"]
            for request in trial["conversations"][0]["requests"]
            for content in request["contents"]
            if content["role"] == "CONTENT_ROLE_USER"
        )
        for trial in run["subruns"]
    ]
    assert sorted(asked) == sorted(tuple(trial.turns) for trial in trials("elicited"))


def test_the_notebook_says_so_when_the_sdk_sends_no_temperature(stage):
    run = stage["kaggle"]
    assert not any("temperature" in body for body in run.sent("notebook"))
    assert "No temperature was sent" in run.told["notebook"][0]
