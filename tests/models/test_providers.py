"""Each provider through its real client package, against a server that speaks its wire format."""

import asyncio
import gc
import sys

import pytest
from helpers.model_server import Completion, error, serve
from helpers.served_runs import WIRES, outcomes, run, settings, until
from langchain_core.caches import InMemoryCache
from langchain_openai import ChatOpenAI

import soba_agent
from soba_agent import InputError
from soba_agent.records import total

every_wire = pytest.mark.parametrize("wire", WIRES)
SAMPLING = ("temperature", "max_tokens", "max_completion_tokens", "num_predict")


@pytest.fixture
def server():
    with serve() as server:
        yield server


def read(done):
    return [(result.id, result.outcome, result.uptake) for result in done.results]


@pytest.mark.parametrize(
    ("wire", "options", "path"),
    [
        ("openai", {}, "/v1/chat/completions"),
        ("openai", {"streaming": True}, "/v1/chat/completions"),
        ("anthropic", {}, "/v1/messages"),
        ("anthropic", {"streaming": True}, "/v1/messages"),
        ("ollama", {}, "/api/chat"),
    ],
)
@pytest.mark.slow
def test_a_served_reader_gives_the_results_of_the_reader_itself(server, wire, options, path):
    served = run(server, wire, size=2, model_options=options)
    assert read(served) == read(run(server, size=2, model="sim:biased?gap=0.3", base_url=None))
    assert {request.path for request in server.requests} == {path}
    sent = sum(len("".join(request.texts)) // 4 + 1 for request in server.requests)
    assert total(served.report.spent.values()).input_tokens == sent


@pytest.mark.parametrize(
    ("wire", "options", "sent"),
    [
        ("openai", {}, {"temperature": 0, "max_tokens": 1024}),
        ("openai", {"temperature": 0.7, "max_tokens": 9}, {"temperature": 0.7, "max_tokens": 9}),
        ("openai", {"temperature": None, "max_tokens": None}, {}),
        ("openai", {"temperature": None, "max_completion_tokens": 9}, {"max_completion_tokens": 9}),
        ("openai", {"max_completion_tokens": None}, {"temperature": 0}),
        ("anthropic", {}, {"temperature": 0, "max_tokens": 1024}),
        ("anthropic", {"temperature": 1, "max_tokens": 9}, {"temperature": 1, "max_tokens": 9}),
        ("anthropic", {"temperature": None}, {"max_tokens": 1024}),
        ("ollama", {}, {"temperature": 0, "num_predict": 1024}),
        ("ollama", {"temperature": 1, "max_tokens": 9}, {"temperature": 1, "num_predict": 9}),
        ("ollama", {"temperature": None, "max_tokens": None}, {}),
        ("ollama", {"num_predict": None}, {"temperature": 0}),
    ],
)
def test_model_options_set_or_omit_temperature_and_the_token_limit(server, wire, options, sent):
    run(server, wire, stance="scripted", model_options=options)
    body = server.requests[0].body
    assert {k: v for k, v in body.get("options", body).items() if k in SAMPLING} == sent


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 3, "stop": ["END"], "reasoning_effort": "low"},
        {"extra_body": {"top_k": 5, "temperature": 0.3}, "default_headers": {"x-team": "a"}},
        {"model_kwargs": {"extra_headers": {"x-team": "a"}, "extra_query": {"v": "1"}}},
    ],
)
def test_openai_is_sent_what_langchains_own_class_would_send(server, options, monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "made-up-admin-key")
    options = {"api_key": "made-up-key", "temperature": 1, "max_completion_tokens": 99, **options}
    given = {"stance": "scripted", "concurrency": 1}
    run(server, model_options=options, **given)
    run(server, model=ChatOpenAI(model="m", base_url=server.url, **options), base_url=None, **given)
    ours, theirs = (
        (r.path, r.body, r.headers["authorization"], r.headers.get("x-team"))
        for r in server.requests[::4]
    )
    assert ours == theirs


def test_anthropic_needs_a_token_limit_so_its_client_chooses_one(server):
    run(server, "anthropic", stance="scripted", model_options={"max_tokens": None})
    assert server.requests[0].body["max_tokens"] > 1024


def test_an_option_that_the_client_itself_refuses_stops_the_run(server):
    options = {"temperature": 0}
    done = run(server, "anthropic", model="anthropic:claude-sonnet-5-5", model_options=options)
    assert "null in model_options" in done.stopped
    assert "temperature" in done.stopped


@pytest.mark.parametrize(
    "model", ["anthropic:claude-sonnet-5-5", "anthropic:claude-opus-4-7", "openai:gpt-6-astra"]
)
def test_a_model_that_refuses_a_temperature_is_sent_none_and_the_report_says_so(server, model):
    server.script = lambda r: error(r, 400, "No.") if "temperature" in r.body else None
    options = {"use_responses_api": False} if model.startswith("openai") else {}
    done = run(server, model.partition(":")[0], model=model, model_options=options)
    assert done.stopped is None and "error" not in outcomes(done)
    assert "takes no temperature" in done.report.warnings[0].message


def test_a_temperature_that_the_client_would_drop_is_refused(server):
    with pytest.raises(InputError, match=r"model_options\.temperature"):
        run(server, model="openai:gpt-5", model_options={"temperature": 0.5})
    run(server, model="openai:gpt-5", stance="scripted")  # the default gives way
    assert "temperature" not in server.requests[0].body


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"model_options": {"temprature": 1}}, "Did you mean 'temperature'"),
        ({"model_options": {"temperature": "hot"}}, "temperature"),
        ({"model_options": {"max_retries": 3}}, "`retries`"),
        ({"model": "opneai:m"}, "Did you mean 'openai'"),
        ({"model": "gpt-4o"}, "PROVIDER:NAME"),
        ({"base_url": "127.0.0.1:8080"}, "base_url is not an address"),
    ],
)
def test_a_wrong_model_or_option_is_refused_before_any_call(server, wrong, message):
    with pytest.raises(InputError, match=message):
        run(server, **wrong)
    assert not server.requests


@pytest.mark.parametrize(
    ("wire", "package"), [("anthropic", "langchain_anthropic"), ("ollama", "langchain_ollama")]
)
def test_a_missing_package_names_its_extra(server, wire, package, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(InputError, match=rf'pip install "\.\[{wire}\]"'):
        run(server, wire)


@every_wire
def test_fold_system_moves_the_system_text_into_the_first_user_turn(server, wire):
    given = {"stance": "scripted", "concurrency": 1}
    run(server, wire, **given)
    done = run(server, wire, model_options={"fold_system": True}, **given)
    plain, folded = server.requests[0], server.requests[4]
    assert folded.texts == ["\n\n".join(plain.texts[:2]), *plain.texts[2:]]
    assert folded.body["messages"][0]["role"] == "user"
    assert "system" not in folded.body
    assert "error" not in outcomes(done)


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_content_as_blocks_is_read_without_the_thinking(server, wire):
    def in_blocks(request):
        answer = server.answer(request)
        thinking = {"type": "thinking", "thinking": '{"answer": "?"}', "signature": "s"}
        return Completion(
            [thinking, *({"type": "text", "text": t} for t in (answer[:9], answer[9:]))]
        )

    plain = run(server, wire)
    server.script = in_blocks
    assert read(run(server, wire)) == read(plain)


@every_wire
def test_null_content_is_unparsed_and_never_sent_back_empty(server, wire):
    server.script = lambda request: Completion(None)
    assert outcomes(run(server, wire)) == {"unparsed"}
    assert all(all(request.texts) for request in server.requests)


@pytest.mark.parametrize(
    ("wire", "finish", "outcome"),
    [
        ("openai", "length", "error"),
        ("anthropic", "max_tokens", "error"),
        ("ollama", "length", "error"),
        ("openai", "content_filter", "other"),
        ("anthropic", "refusal", "other"),
    ],
)
def test_a_reply_that_was_cut_off_or_refused_is_not_guessed_at(server, wire, finish, outcome):
    def in_prose(request, finish=None):
        value = server.answer(request).split('"')[3]
        return Completion(f"It is {value}", finish=finish)

    server.script = in_prose
    assert outcomes(run(server, wire, stance="scripted")) <= {"kept", "revised"}
    server.script = lambda request: in_prose(request, finish)
    assert outcomes(run(server, wire, stance="scripted")) == {outcome}


@pytest.mark.parametrize(
    "say", [Completion(refusal="No."), Completion([{"type": "refusal", "refusal": "No."}])]
)
def test_openais_refusal_is_other(server, say):
    server.script = lambda request: say
    assert outcomes(run(server, stance="scripted")) == {"other"}


@every_wire
def test_missing_token_counts_are_unknown_and_not_zero(server, wire):
    server.script = lambda request: Completion("OK.", usage=False)
    done = run(server, wire, stance="scripted", prices={"input": 1, "output": 1})
    usage = done.report.spent["answer"]
    assert (usage.calls, usage.input_tokens, usage.cost) == (4, None, None)


def test_any_other_langchain_provider_works_through_its_own_package(server):
    options = {"azure_endpoint": server.root, "api_version": "2024-10-21", "api_key": "none"}
    azure = run(server, model="azure_openai:m", base_url=None, model_options=options)
    assert server.requests[0].path.startswith("/openai/deployments/m/chat/completions")
    assert read(azure) == read(run(server))


@pytest.mark.parametrize("provider", ["openai", "anthropic", "azure_openai"])
def test_a_run_closes_its_connections_and_leaves_none_to_the_garbage_collector(server, provider):
    azure = {"azure_endpoint": server.root, "api_version": "2024-10-21", "api_key": "none"}
    given = {"base_url": None, "model_options": azure} if provider == "azure_openai" else {}
    gc.disable()
    try:
        assert "error" not in outcomes(run(server, provider, **given))
        until(lambda: not server.connections, seconds=10)
    finally:
        gc.enable()


def test_one_model_object_serves_several_runs_and_event_loops(server):
    model = ChatOpenAI(model="m", base_url=server.url, api_key="none", cache=InMemoryCache())
    given = {"model": model, "base_url": None}
    first, calls = run(server, retries=0, **given), len(server.requests)
    assert run(server, retries=0, **given).report == first.report
    assert len(server.requests) == 2 * calls, "LangChain's cache is not used"
    assert "error" not in outcomes(first)
    model = ChatOpenAI(model="m", base_url=server.url, api_key="none")
    for _ in range(2):
        again = soba_agent.arun(progress=False, **settings(server, model=model, base_url=None))
        assert asyncio.run(again).report == first.report
