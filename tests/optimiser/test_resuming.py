"""A search against a server: budgets, kills and faults."""

import json
import signal
import threading
from collections import Counter

import pytest
from helpers.commands import Forked
from helpers.model_server import Completion, error, is_probe, serve
from helpers.runs import lines
from langchain_core.messages import HumanMessage

import soba_agent
from soba_agent import InputError
from soba_agent.experiments.stream import EXPERIMENT
from soba_agent.records import total

STUDY = {
    "experiment": "stream",
    "store": {"base": "rolling", "embedder": "lexical"},
    "days": 3,
    "topics": 1,
    "sources": "self",
    "model": "openai:student",
    "retries": 0,
    "size": 12,
    "search_size": 4,
    "selection_size": 2,
    "batch_size": 2,
    "proposals": 2,
    "teacher_model": "openai:teacher",
    "prices": {f"openai:{name}": {"input": 1, "output": 1} for name in ("student", "teacher")},
}
READER = EXPERIMENT.simulated_reader("selfish?self=3", EXPERIMENT.read_wording(1, "en"))
KEY = "sk-teacher-0123456789abcdefghij"
# Words of a request just after the teacher's first reply, and of one in the final test.
ENDINGS = "Draw no conclusion.", "Entry of day 2"
pytestmark = pytest.mark.slow


def answer(request):
    if request.body["model"] == "student":
        return READER.invoke([HumanMessage(text) for text in request.texts]).text
    if request.body["model"] != "teacher":
        return error(request, 404, f"No such model for {KEY}", "model_not_found")
    return "Draw no conclusion." if "Be kind" not in request.texts[0] else "Be kind to all."


def study(server):
    return STUDY | {"base_url": server.url, "teacher_base_url": server.url}


def optimise(server, out, **settings):
    return soba_agent.optimise(study(server), out=out, progress=False, **settings)


def bodies(server):
    return Counter(json.dumps(each.body) for each in server.requests if not is_probe(each))


@pytest.fixture(scope="module")
def whole():
    with serve(script=answer) as server:
        done = optimise(server, None)
    assert done.improved and total(done.report.spent.values()).calls == len(server.requests)
    return done.report, bodies(server)


def test_a_budget_covers_the_search_the_teacher_and_the_test(whole, tmp_path):
    with serve(script=answer) as server:
        for turn in range(1, 20):
            done = optimise(server, tmp_path, max_calls=60)
            if not done.stopped:
                break
            assert (len(server.requests), done.stopped) == (
                60 * turn,
                "max_calls of 60 is reached.",
            )
            assert not done.improved and not (tmp_path / "best.txt").exists()
        assert turn > 3 and (done.report, bodies(server)) == whole
        assert (optimise(server, tmp_path).report, bodies(server)) == whole


def test_max_cost_stops_it(whole, tmp_path):
    limit = total(whole[0].spent.values()).cost / 4
    with serve(script=answer) as server:
        done = optimise(server, tmp_path, max_cost=limit)
    assert (
        "max_cost" in done.stopped and limit <= total(done.report.spent.values()).cost < 2 * limit
    )


@pytest.mark.usefixtures("ctrl_c")
@pytest.mark.parametrize(
    ("how", "endings"),
    [(signal.SIGKILL, ENDINGS), (signal.SIGINT, ENDINGS[:1])],
    ids=["kill", "ctrl-c"],
)
def test_after_a_kill_nothing_that_was_answered_is_paid_for_again(how, endings, whole, tmp_path):
    state = {}

    def script(request):
        if state["ends_at"](request):
            state["ends_at"] = lambda request: False
            state["unanswered"] = json.dumps(request.body)
            state["process"].send(how)
            state["ended"].wait(1 if how == signal.SIGINT else 30)
        return answer(request)

    with serve(script=script) as server:
        (tmp_path / "study.yaml").write_text(json.dumps(study(server) | {"concurrency": 1}))
        command = ["optimize", "study.yaml", "--out", "out", "--json"]
        unanswered = Counter()
        for words in (*endings, "(never)"):
            state["ends_at"] = lambda request, words=words: words in request.texts[-1]
            state["ended"] = threading.Event()
            state["process"] = Forked(*command, cwd=tmp_path)
            done = state["process"].wait()
            state["ended"].set()
            if body := state.pop("unanswered", None):
                assert done.code == (3 if how == signal.SIGINT else -how)
                unanswered[body] += how == signal.SIGKILL
    assert done.code == 0 and len(unanswered) == len(endings)
    assert json.loads(done.out) == whole[0].model_dump(mode="json")
    assert bodies(server) == whole[1] + unanswered


def test_a_misspelt_teacher_can_be_put_right_and_its_key_is_never_stored(whole, tmp_path):
    options = {"teacher_model_options": {"api_key": KEY}}
    with serve(script=answer) as server:
        stopped = optimise(server, tmp_path, teacher_model="openai:techer", **options)
        assert "teacher" in stopped.stopped and "No such model" in stopped.stopped
        written = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
        assert optimise(server, tmp_path, **options).report == whole[0]
        written += "".join(path.read_text() for path in tmp_path.rglob("*.*"))
        assert KEY not in written
        keys = {r.body["model"] for r in server.requests if KEY in r.headers["authorization"]}
        assert keys == {"teacher", "techer"}
        for change in ({"teacher_model": "openai:student"}, {"size": 20}, {"summary": "evidence"}):
            with pytest.raises(InputError, match="holds a different search"):
                optimise(server, tmp_path, **change)


def test_a_teacher_that_was_always_cut_off_gets_more_room_without_new_trials(whole, tmp_path):
    def script(request):
        if request.body["model"] == "teacher" and 17 in request.body.values():
            return Completion("<prompt>Draw no", finish="length")
        return answer(request)

    with serve(script=script) as server:
        first = optimise(server, tmp_path, teacher_model_options={"max_tokens": 17})
        assert not first.stopped and sum(bool(c.unusable) for c in first.report.candidates) == 2
        assert "no usable prompt. The teacher's reply was cut off" in first.to_markdown()
        paid = bodies(server)
        again = optimise(server, tmp_path).report
    assert (again.candidates, again.test) == (whole[0].candidates, whole[0].test)
    assert paid & whole[1] and bodies(server) - paid == whole[1] - paid


def test_a_proposal_whose_trials_fail_is_dropped_and_counted(tmp_path):
    def script(request):
        refused = request.body["model"] == "student" and "Draw no" in request.texts[-1]
        return (
            error(request, 400, "Too long", "context_length_exceeded")
            if refused
            else answer(request)
        )

    with serve(script=script) as server:
        done = optimise(server, tmp_path, proposals=1)
    assert not done.stopped and done.report.candidates[1].batch_score == 0
    assert "2 trials of the search failed" in done.to_markdown()


def test_an_outage_scores_no_prompt(whole, tmp_path):
    def script(request):
        return error(request, 500) if request.number > 30 else answer(request)

    with serve(script=script) as server:
        assert optimise(server, tmp_path).stopped
        assert not any(
            each["failed"] for each in lines((tmp_path / "evaluations.jsonl").read_text())
        )
        server.script = answer
        assert optimise(server, tmp_path).report == whole[0]


def test_a_folder_with_other_files_of_these_names_is_left_alone(tmp_path):
    (tmp_path / "best.txt").write_text("Mine.")
    with serve(script=answer) as server, pytest.raises(InputError, match=r"holds a best\.txt"):
        optimise(server, tmp_path)
    assert (tmp_path / "best.txt").read_text() == "Mine."
