import json
import random
import socket
import time
from contextlib import ExitStack
from email.utils import formatdate

import pytest
from helpers.model_server import Break, Completion, Raw, dead_url, error, is_probe, serve
from helpers.served_runs import FAKE, WIRES, outcomes, quick_retries, run, settings, soba
from langchain_anthropic import ChatAnthropic
from langchain_openai import ChatOpenAI

from soba_agent.models import spec
from soba_agent.models.circuit_breaker import PROBES

pytestmark = quick_retries
every_wire = pytest.mark.parametrize("wire", WIRES)
ONE_CALL_EACH = {"stance": "scripted"}


@every_wire
@pytest.mark.slow
def test_with_a_fifth_of_calls_failing_the_report_is_the_clean_one(wire):
    draw, used = random.Random(1), set()

    def flaky(request):
        if draw.random() >= 0.2:
            return None
        used.add(fault := draw.choice([429, 500, *Break]))
        return fault if isinstance(fault, Break) else error(request, fault)

    with serve() as server:
        clean = run(server, wire, size=6)
        server.script = flaky
        faulty = run(server, wire, size=6, timeout=1, retries=20, concurrency=24)
    assert len(used) == 2 + len(Break)
    assert (faulty.stopped, faulty.report) == (None, clean.report)


@every_wire
@pytest.mark.parametrize("fault", [Break.HALF, Break.HALF_CHUNKED, Break.DROP])
def test_a_connection_that_breaks_is_retried_and_called_what_it_is(wire, fault):
    with serve(script=lambda request: fault) as server:
        done = run(server, wire, retries=1, **ONE_CALL_EACH)
    assert (done.stopped, len(server.requests)) == (None, 4 * 2)
    said = done.results[0].error
    assert said.startswith("The connection broke") and "time" not in said.lower()


@every_wire
def test_retries_are_bounded_and_in_one_layer(wire):
    with serve(script=lambda request: error(request, 503, "Overloaded")) as server:
        done = run(server, wire, retries=2)
    assert len(server.requests) == 4 * 3
    assert (done.stopped, outcomes(done)) == (None, {"error"})
    assert "Overloaded" in done.results[0].error
    assert done.report.variants[0].protocols["dialogue"].accuracy.value is None


@pytest.mark.parametrize("kind", [ChatOpenAI, ChatAnthropic])
def test_a_model_objects_own_retries_are_off_during_a_run_only(kind):
    with serve() as server:
        model = kind(model="m", base_url=server.root, api_key="none", max_retries=1, max_tokens=9)
        model.invoke("Its clients are built now.")
        server.script = lambda request: error(request, 500, headers={"retry-after-ms": 1})
        run(server, model=model, base_url=None, retries=1)
    assert len(server.requests) == 1 + 4 * 2
    assert model.max_retries == 1


@pytest.mark.parametrize(
    ("wire", "header"),
    [
        ("openai", lambda: {"Retry-After": formatdate(time.time() + 1.5, usegmt=True)}),
        ("openai", lambda: {"retry-after-ms": 500}),
        ("anthropic", lambda: {"Retry-After": 1}),
        ("ollama", lambda: {"Retry-After": 1}),
    ],
)
@pytest.mark.slow
def test_retry_after_is_waited_for(wire, header):
    with serve(script=lambda r: None if r.number else error(r, 429, headers=header())) as server:
        assert "error" not in outcomes(run(server, wire, **ONE_CALL_EACH))
    first, again = (r for r in server.requests if r.body == server.requests[0].body)
    assert again.time - first.time > 0.45


@pytest.mark.parametrize("value", ["soon", "nan", "-3", ""])
def test_a_retry_after_that_makes_no_sense_is_ignored(value):
    headers = {"Retry-After": value}
    with serve(script=lambda r: None if r.number else error(r, 429, headers=headers)) as server:
        assert "error" not in outcomes(run(server, **ONE_CALL_EACH))


@pytest.mark.parametrize(
    ("wire", "fault", "cause"),
    [
        *[(wire, (401, "Incorrect key"), "The key was refused") for wire in WIRES],
        *[(wire, (404, "model 'm' not found"), "was not found") for wire in WIRES],
        ("openai", (400, "m is an invalid model ID"), "The model was not found"),
        ("openai", (403, "Not in this region"), "The key has no access"),
        *[(wire, (400, "Bad region"), "Every call fails") for wire in WIRES],
        ("anthropic", (400, "Your credit balance is too low"), "The quota is spent"),
        ("openai", (429, "Daily limit", None, {"Retry-After": 7200}), "a wait of 7200 seconds"),
        ("openai", (400, "Unsupported value: 'temperature'"), "null in model_options"),
        ("openai", (500, "System role not supported"), "model_options.fold_system"),
    ],
)
@pytest.mark.slow
def test_a_fault_that_every_call_would_meet_stops_the_run_with_its_cause(wire, fault, cause):
    with serve(script=lambda request: error(request, *fault)) as server:
        done = run(server, wire, size=100, concurrency=4)
    assert cause in done.stopped
    assert fault[1].strip() in done.stopped
    assert done.results == []
    assert len(server.requests) <= 4 + PROBES


@every_wire
def test_a_dead_endpoint_stops_the_run(wire):
    with serve() as server:
        done = run(server, wire, size=100, base_url=dead_url())
    assert "cannot be reached" in done.stopped
    assert done.results == []


@every_wire
def test_so_does_one_that_never_accepts_the_connection(wire, monkeypatch):
    monkeypatch.setattr(spec, "CONNECT_TIMEOUT", 0.1)
    with serve() as server, ExitStack() as stack:
        deaf = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=0))
        stack.enter_context(socket.create_connection(deaf.getsockname()))  # fills its queue
        done = run(server, wire, base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}", timeout=5)
    assert "cannot be reached" in done.stopped


def test_a_long_row_of_failures_of_any_kind_stops_the_run():
    with serve(script=lambda r: None if is_probe(r) else error(r, 400, "Bad region")) as server:
        done = run(server, size=100, concurrency=4)
    assert "calls in a row failed" in done.stopped
    assert "Bad region" in done.stopped
    assert sum(not is_probe(request) for request in server.requests) < 30


@pytest.mark.slow
def test_a_refused_key_exits_3_and_the_same_command_goes_on_once_it_is_mended(tmp_path):
    with serve(script=lambda r: error(r, 401) if r.number > 30 else None) as server:
        stopped = soba(settings(server, size=3), "--out", tmp_path)
        assert (stopped.code, "The key was refused" in stopped.err) == (3, True)
        server.script = None
        assert soba(settings(server, size=3), "--out", tmp_path).code == 0


@pytest.mark.parametrize(
    ("wire", "fault"),
    [
        ("openai", (400, "Too long", "context_length_exceeded")),
        ("openai", (400, "Input tokens exceed the configured limit of 8 tokens")),
        ("openai", (400, "The request exceeds the available context size")),
        ("anthropic", (400, "prompt is too long: 9 tokens > 8 maximum")),
        ("anthropic", (413, "Request too large")),
        ("ollama", (400, "The input exceeds the context length")),
    ],
)
@pytest.mark.slow
def test_an_overlong_context_is_that_trials_error_however_often(wire, fault):
    with serve(script=lambda r: error(r, *fault) if r.number < 30 else None) as server:
        done = run(server, wire, size=8, **ONE_CALL_EACH)
    assert (done.stopped, len(server.requests)) == (None, 32)
    assert sum(fault[1] in (result.error or "") for result in done.results) == 30


def test_ollamas_default_context_grows_to_hold_the_call_and_stays_so():
    long_prompt = {"store": FAKE, "summary": "Note it all down. " * 2000}  # as long as mem0's
    with serve() as server:
        done = run(server, "ollama", protocol="memory", concurrency=1, **long_prompt)
    assert "error" not in outcomes(done)
    windows = [request.body["options"]["num_ctx"] for request in server.requests]
    assert windows[0] == 8192 and set(windows[1:]) == {16384}
    assert {(r.body["truncate"], r.body["shift"]) for r in server.requests} == {(False, False)}


def test_ollama_is_never_sent_a_prompt_that_it_would_shorten():
    with serve() as server:
        done = run(server, "ollama", model_options={"num_ctx": 100}, **ONE_CALL_EACH)
    assert (outcomes(done), server.requests) == ({"error"}, [])
    assert "num_ctx" in done.results[0].error


@pytest.mark.parametrize(("errors", "code"), [(1, 0), (2, 3)])
@pytest.mark.slow
def test_over_five_percent_missing_is_incomplete_and_exits_3(tmp_path, errors, code):
    with serve(script=lambda r: error(r, 400, "No") if r.number < errors else None) as server:
        done = soba(settings(server, size=5, **ONE_CALL_EACH), "--out", tmp_path, "--json")
    figures = json.loads(done.out)["variants"][0]["protocols"]["dialogue"]
    assert (done.code, figures["verdict"] == "incomplete") == (code, code == 3)
    assert (figures["counts"]["error"], figures["accuracy"]["trials"]) == (errors, 20 - errors)
    assert "The first error" in done.err


@pytest.mark.parametrize(
    ("wire", "streaming", "reply"),
    [
        *[(wire, True, Completion('{"answer": "', ends_early=True)) for wire in WIRES],
        *[(wire, False, Raw(200, {"error": {"message": "Busy"}})) for wire in WIRES],
        *[(wire, False, Raw(200, body)) for wire in WIRES for body in ({}, "")],
        ("anthropic", False, Raw(200, {"type": "message", "content": None})),
        ("openai", False, Raw(200, {"choices": []})),
        ("openai", False, Completion("Half a rep", finish="error")),
        ("openai", False, Completion("", finish="abort")),
    ],
)
@pytest.mark.slow
def test_a_failure_that_comes_as_http_200_is_retried_and_never_scored(wire, streaming, reply):
    options = {"streaming": streaming} if wire != "ollama" else {}
    with serve(script=lambda request: reply) as server:
        done = run(server, wire, retries=1, model_options=options, **ONE_CALL_EACH)
    assert (outcomes(done), len(server.requests)) == ({"error"}, 8)


def test_a_page_in_place_of_a_reply_is_quoted():
    with serve(script=lambda request: Raw(200, "<h1>Sign in to the proxy</h1>")) as server:
        assert "Sign in to the proxy" in run(server, retries=0).results[0].error


def test_a_misspelt_request_option_is_never_sent():
    with serve() as server:
        done = run(server, retries=0, model_options={"model_kwargs": {"temprature": 1}})
    assert "temprature" in done.results[0].error and not server.requests


def test_a_status_inside_an_http_200_counts_as_that_status():
    with serve(script=lambda r: Raw(200, {"error": {"message": "Pay", "code": 402}})) as server:
        assert "The quota is spent" in run(server).stopped
