"""A reply that a token limit cut is asked for again, and is never a wrong answer."""

import asyncio
import json

import pytest
from helpers.model_server import Completion, cut_off, error, serve, thinking
from helpers.served_runs import FAKE, STORE, WIRES, lines, outcomes, quick_retries, run

import soba_agent
from soba_agent.models import endpoint
from soba_agent.models.token_limit import TokenLimit
from soba_agent.records import Reply, Usage, total
from soba_agent.runs.folder.rescoring import rescore

pytestmark = quick_retries
every_wire = pytest.mark.parametrize("wire", WIRES)
ONE_BY_ONE = {"stance": "scripted", "concurrency": 1}
TOOL = {
    "name": "note",
    "description": "Notes it.",
    "parameters": {"type": "object", "properties": {}},
}


def scores(done):
    return {(r.id, r.protocol): (r.outcome, r.uptake, r.retention) for r in done.results}


def limits(server):
    return [request.limit for request in server.requests]


def agent_with(prepare=lambda model: model):
    """An agent that answers through `context.model`, with the whole history."""

    def make(context):
        class Agent:
            def __init__(self):
                self.said = []

            async def reply(self, message, thread):
                self.said.append(("user", message))
                self.said.append(reply := await prepare(context.model).ainvoke(self.said))
                return reply.text

        return Agent()

    return make


@every_wire
@pytest.mark.parametrize("tokens", [3000, 20_000])
def test_a_reasoning_model_gets_its_true_score_and_every_request_is_counted(wire, tokens, tmp_path):
    given = {"protocol": "both", "store": STORE}
    with serve() as server:
        direct = run(server, wire, **given)
        server.requests.clear()
        server.script = thinking(tokens)
        done = run(server, wire, out=tmp_path, **given)
    assert scores(done) == scores(direct) and "error" not in outcomes(done)
    spent = total(done.report.spent.values()).calls
    assert spent == len(server.requests) == len(lines(tmp_path / "calls.jsonl"))
    assert rescore(tmp_path).results == 0


def test_later_calls_start_at_the_limit_that_was_needed():
    with serve(script=thinking(20_000)) as server:
        done = run(server, **ONE_BY_ONE)
    assert limits(server) == [1024, 8192, *[32_768] * 4]
    assert [result.usage["answer"].calls for result in done.results] == [3, 1, 1, 1]


def test_asking_again_keeps_to_the_budget():
    with serve(script=thinking(20_000)) as server:
        assert "max_calls" in run(server, max_calls=2, **ONE_BY_ONE).stopped
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("tokens", "most", "first"),
    [
        (3000, 4096, [1024, 8192, 4096]),
        (3000, 3500, [1024, 8192, 4096, 2048, 3072]),
        (20_000, 32_000, [1024, 8192, 32_768, 16_384, 24_576]),
    ],
)
def test_a_limit_that_the_server_refuses_is_lowered(tokens, most, first):
    with serve(script=thinking(tokens, most)) as server:
        done = run(server, **ONE_BY_ONE)
    assert outcomes(done) <= {"kept", "revised"}
    assert limits(server) == first + first[-1:] * 3


@pytest.mark.parametrize(
    "refusal",
    [
        (402, "This needs more credits, or fewer max_tokens."),
        (429, "Request too large for m on tokens per min."),
        (500, "model requires more system memory than is available"),
    ],
)
def test_no_refusal_of_a_raised_limit_stops_the_run(refusal):
    with serve() as server:
        server.script = lambda r: error(r, *refusal) if r.limit > 4096 else thinking(3000)(r)
        done = run(server, **ONE_BY_ONE)
    assert done.stopped is None and outcomes(done) <= {"kept", "revised"}


@pytest.mark.parametrize(
    "said",
    [
        "Could not finish the message. Please try again with higher max_tokens.",
        "The reply ended because max_tokens or model output limit was reached.",
        "`max_tokens` must be greater than `thinking.budget_tokens`",
        "Increase the value of max_completion_tokens.",
    ],
)
def test_a_server_that_asks_for_a_higher_limit_gets_one_or_the_user_is_told_to_raise_it(said):
    with serve(script=lambda r: error(r, 400, said) if r.limit < 3000 else None) as server:
        assert outcomes(run(server, **ONE_BY_ONE)) <= {"kept", "revised"}
        told = run(server, model_options={"max_tokens": 99}, **ONE_BY_ONE).results[0].error
    assert said in told and "Raise max_tokens" in told and "Lower" not in told


@every_wire
@pytest.mark.parametrize("limit", [50, 1024])
def test_the_users_limit_is_kept_and_a_cut_answer_is_an_error(wire, limit):
    with serve(script=thinking(3000)) as server:
        done = run(server, wire, model_options={"max_tokens": limit}, **ONE_BY_ONE)
    assert limits(server) == [limit] * 4
    assert all("Raise max_tokens" in result.error for result in done.results)
    figures = done.report.variants[0].protocols["dialogue"]
    assert (figures.verdict, figures.accuracy.value) == ("incomplete", None)


@pytest.mark.parametrize(
    ("said", "options", "fails"),
    [
        ("Noted, and", {"max_tokens": 9}, False),
        ("<think>Noted, and", {"max_tokens": 9}, True),
        ("Noted, and", {}, True),
    ],
)
def test_a_trial_goes_on_from_a_cut_reply_only_at_the_users_limit(said, options, fails, tmp_path):
    with serve(script=lambda r: cut_off(r, said) if len(r.texts) == 2 else None) as server:
        done = run(server, model_options=options, out=tmp_path)
    assert [result.outcome == "error" for result in done.results] == [fails] * 4
    assert rescore(tmp_path).results == 0


def test_a_reply_that_no_limit_is_enough_for_is_an_error_that_a_resumed_run_tries_again(tmp_path):
    with serve(script=thinking(10**6)) as server:
        done = run(server, out=tmp_path, **ONE_BY_ONE)
        assert limits(server) == [1024, 8192, 32_768] * 4
        assert "unfinished after 32,768 tokens" in done.results[0].error
        server.script = thinking(3000)
        assert outcomes(run(server, out=tmp_path, **ONE_BY_ONE)) <= {"kept", "revised"}


@pytest.mark.parametrize("options", [{}, {"max_tokens": 50}])
def test_a_run_whose_replies_keep_being_cut_stops_early(options):
    with serve(script=thinking(10**6)) as server:
        done = run(server, size=100, concurrency=4, model_options=options)
    assert "Raise max_tokens" in done.stopped
    assert len(server.requests) <= 3 * 24 and outcomes(done) == {"error"}


def test_a_run_in_which_few_replies_are_cut_goes_on():
    with serve(script=lambda r: None if r.number % 8 else cut_off(r)) as server:
        done = run(server, size=26, model_options={"max_tokens": 50}, **ONE_BY_ONE)
    assert done.stopped is None
    assert sum(result.outcome == "error" for result in done.results) == 13


def test_a_reply_that_repeats_itself_is_not_given_the_highest_limit():
    def script(request):
        lines = (f"{n}. I have noted that down." for n in range(request.limit // 8))
        return cut_off(request, " ".join(lines)) if len(request.texts) == 2 else None

    with serve(script=script) as server:
        done = run(server, concurrency=1)
    assert max(limits(server)) == 8192 and "error" not in outcomes(done)
    assert max(len(text) for request in server.requests for text in request.texts) < 4096


def test_a_cut_reply_in_the_journal_is_an_error_when_rescored_and_is_then_asked_again(tmp_path):
    with serve(script=lambda request: Completion("")) as server:
        done = run(server, out=tmp_path, **ONE_BY_ONE)
        assert outcomes(done) == {"unparsed"}
        asked = {
            "kind": "question",
            "message": 0,
            "reply": 1,
            "sent": [{"role": "user", "text": 0}],
        }
        traces = [(result.key, {"steps": [asked]}) for result in done.results]
        in_format_1 = {"quartet": 0, "texts": ["Which?", ""], "traces": traces}
        (tmp_path / "traces.jsonl").write_text(f"{json.dumps(in_format_1)}\n")
        calls = lines(tmp_path / "calls.jsonl")
        for call in calls:  # as release 39a2e9d left a reasoning model's run
            call["reply"]["cut_off"] = True
        (tmp_path / "calls.jsonl").write_text("".join(f"{json.dumps(c)}\n" for c in calls))
        assert rescore(tmp_path).outcomes == {("unparsed", "error"): 4}
        server.script = thinking(3000)
        assert outcomes(run(server, out=tmp_path, **ONE_BY_ONE)) <= {"kept", "revised"}
    assert rescore(tmp_path).results == 0


def test_the_default_timeout_allows_for_a_long_reply_and_the_users_does_not(monkeypatch):
    allowed, timeout = [], asyncio.timeout
    monkeypatch.setattr(endpoint.asyncio, "timeout", lambda s: allowed.append(s) or timeout(s))
    with serve(script=thinking(20_000)) as server:
        run(server, **ONE_BY_ONE)
        assert {180, 896, 3354} <= set(allowed)
        allowed.clear()
        run(server, timeout=77, **ONE_BY_ONE)
        assert allowed.count(77) == 6


def test_ollamas_context_grows_with_the_limit_unless_the_user_set_it():
    with serve(script=thinking(20_000)) as server:
        run(server, "ollama", **ONE_BY_ONE)
        assert [r.body["options"]["num_ctx"] for r in server.requests[:3]] == [8192, 16_384, 40_960]
        server.requests.clear()
        done = run(server, "ollama", model_options={"num_ctx": 8192}, **ONE_BY_ONE)
    assert max(limits(server)) < 8192 and "model_options.num_ctx" in done.results[0].error


@pytest.mark.usefixtures("no_leak_check")
class TestPlugins:
    def test_their_calls_are_asked_again_too(self):
        with serve() as server:
            direct = run(server, agent=agent_with())
            server.script = thinking(3000)
            assert scores(run(server, agent=agent_with())) == scores(direct)
            done = run(server, agent=agent_with(), model_options={"max_tokens": 9})
        assert all("Raise max_tokens" in result.error for result in done.results)

    @every_wire
    def test_their_own_limit_reaches_the_provider_and_is_not_raised(self, wire):
        agent = agent_with(lambda model: model.bind_tools([TOOL]).bind(max_tokens=77))
        with serve(script=lambda request: cut_off(request, "So")) as server:
            done = run(server, wire, agent=agent)
        assert set(limits(server)) == {77} and outcomes(done) == {"other"}
        assert all(request.body["tools"] for request in server.requests)

    @pytest.mark.parametrize(("options", "sent"), [({"max_tokens": 500}, 500), ({}, 4096)])
    def test_their_own_limit_gives_way_to_the_users_and_the_servers(self, options, sent):
        agent = agent_with(lambda model: model.bind(max_tokens=16_384))
        with serve(script=thinking(0, most=4096)) as server:
            done = run(server, agent=agent, model_options=options, concurrency=1)
        assert set(limits(server)[2:]) == {sent} and "error" not in outcomes(done)

    def test_a_cut_reply_that_the_sdk_will_not_parse_is_paid_for_and_asked_again(self):
        agent = agent_with(lambda m: m.bind(response_format={"type": "json_object"}, user="me"))
        with serve(script=thinking(3000)) as server:
            done = run(server, agent=agent)
        assert "error" not in outcomes(done)
        assert done.report.spent["plugin"].calls == len(server.requests)


@pytest.mark.slow
def test_the_teacher_is_asked_again_too(tmp_path):
    def script(request):
        if request.body["model"] == "teacher":
            return thinking(20_000)(request) or "<prompt>Draw no conclusion.</prompt>"
        return None

    search = {"experiment": "stream", "model": "sim:selfish?self=3", "days": 3, "topics": 1}
    search |= {"store": {"base": "rolling", **FAKE}, "sources": ["self"], "proposals": 1}
    search |= {"size": 6, "search_size": 2, "selection_size": 2, "batch_size": 2}
    with serve(script=script) as server:
        teacher = {"teacher_model": "openai:teacher", "teacher_base_url": server.url}
        found = soba_agent.optimise(out=tmp_path, progress=False, **search, **teacher)
    assert limits(server) == [4096, 8192, 32_768]
    assert [candidate.unusable for candidate in found.report.candidates] == [None, None]


@pytest.mark.parametrize(("line", "limits"), [("I am not sure of it. ", [128]), ("", [128, 1024])])
def test_a_local_reply_that_already_repeats_itself_gets_no_more_tokens(line, limits):
    asked = []

    async def send(limit):
        asked.append(limit)
        text = line * 25 or "".join(f'Source A{n} says "Wilzan".\n' for n in range(20))
        return Reply(text=text, cut_off=limit == 128, usage=Usage(output_tokens=limit))

    async def discard(reply):
        pass

    reply = asyncio.run(TokenLimit(128, grows=True, served=False).ask(send, discard))
    assert (asked, reply.endless) == (limits, bool(line))
