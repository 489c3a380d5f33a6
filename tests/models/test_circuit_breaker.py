"""Whether a run stops, retries or goes on follows from how the server behaves."""

import logging

import pytest
from helpers.model_server import Completion, Raw, error, is_probe, serve
from helpers.served_runs import STORE, outcomes, quick_retries, run, until

from soba_agent.models import circuit_breaker, retries
from soba_agent.models.circuit_breaker import PROBES

pytestmark = quick_retries
ONE_CALL_EACH = {"stance": "scripted"}
PRICES = {"input": 1_000_000, "output": 2_000_000}
NO_SYSTEM = "Developer instruction is not enabled for this model"


@pytest.mark.parametrize(
    ("status", "body", "shown"),
    [
        (400, [{"error": {"message": "Key expired.", "code": 400}}], ["Key expired."]),
        (404, {"error": "nothing is called m"}, ["nothing is called m"]),
        (404, "<h1>No page here</h1>", ["No page here"]),
        (
            422,
            {"detail": [{"loc": ["body", "max_tokens"], "msg": "over 512"}]},
            ["over 512", "model_options.max_tokens"],
        ),
        (
            400,
            {"error": {"message": "Upstream said no.", "metadata": {"raw": NO_SYSTEM}}},
            ["Upstream said no.", NO_SYSTEM, "fold_system"],
        ),
        (400, {"object": "error", "message": "Conversation roles must alternate"}, ["fold_system"]),
        (
            429,
            [{"error": {"message": "Come back tomorrow.", "details": [{"retryDelay": "7200s"}]}}],
            ["Come back tomorrow.", "7200 seconds"],
        ),
        (200, {"error": "Unexpected endpoint or method."}, ["Unexpected endpoint", "ends in /v1"]),
        (
            400,
            {"error": {"message": "m was withdrawn.", "code": "gone"}},
            ["m was withdrawn.", "gone"],
        ),
        (
            400,
            {"error": {"message": "max_tokens of 1024 is over the maximum context length"}},
            ["model_options.max_tokens"],
        ),
    ],
)
@pytest.mark.slow
def test_a_fault_that_every_call_meets_stops_the_run_in_the_servers_own_words(status, body, shown):
    with serve(script=lambda request: Raw(status, body)) as server:
        done = run(server, size=100, concurrency=4)
    assert [text for text in shown if text not in done.stopped] == []
    assert done.results == [] and len(server.requests) <= 4 + PROBES


def test_a_page_not_found_suggests_v1_only_where_the_address_lacks_it():
    with serve(script=lambda request: error(request, 404)) as server:
        assert "/v1" in run(server, base_url=server.root).stopped
        assert "/v1" not in run(server).stopped


def test_whatever_stands_in_place_of_a_reply_is_shown():
    with serve(script=lambda request: Raw(200, {"detail": "Out of credits"})) as server:
        assert "Out of credits" in run(server, retries=0).results[0].error


@pytest.mark.parametrize(
    ("status", "message", "code"),
    [(429, "Too many tokens.", "insufficient_quota"), (500, "The context size is exceeded.", None)],
)
def test_a_fault_that_passes_is_retried_whatever_it_is_called(status, message, code):
    with serve(
        script=lambda r: error(r, status, message, code) if r.number < 3 else None
    ) as server:
        done = run(server, concurrency=1)
    assert done.stopped is None and "error" not in outcomes(done)


@pytest.mark.parametrize(
    ("fault", "shown"),
    [
        ((429, "Check your plan.", "insufficient_quota"), "The quota is spent"),
        ((503, "No backend is up."), "No backend is up."),
        ((429, "Slow down."), "Slow down."),
    ],
)
def test_one_that_persists_stops_the_run(fault, shown, monkeypatch):
    monkeypatch.setattr(retries, "_backoff", lambda state: 0.05)
    monkeypatch.setattr(circuit_breaker, "FIRST_PATIENCE", 0.1)
    monkeypatch.setattr(circuit_breaker, "PATIENCE", 0.2)
    with serve(script=lambda request: error(request, *fault)) as server:
        done = run(server, size=100, concurrency=2)
    assert "Every call fails" in done.stopped and shown in done.stopped
    assert done.results == []


def test_a_server_that_has_answered_is_given_longer(monkeypatch):
    monkeypatch.setattr(circuit_breaker, "FIRST_PATIENCE", 0)
    with serve(script=lambda r: error(r, 503) if 0 < r.number < 7 else None) as server:
        done = run(server, concurrency=1)
    assert done.stopped is None and "error" not in outcomes(done)


@pytest.mark.parametrize("concurrency", [1, 16])
def test_a_flagged_input_is_that_trials_error_even_if_it_comes_first(concurrency, tmp_path):
    with serve() as server:
        entity = run(server).results[0].entity
        flagged = Raw(403, {"error": {"message": "Flagged.", "metadata": {"reasons": ["a", "b"]}}})
        server.script = lambda request: flagged if entity in "".join(request.texts) else None
        for _ in range(2):  # on resuming, nothing but the flagged trials is left
            done = run(server, size=3, concurrency=concurrency, out=tmp_path, **ONE_CALL_EACH)
            assert done.stopped is None
            errors = {(r.quartet, r.error) for r in done.results if r.outcome == "error"}
            assert errors == {(0, "HTTP 403: Flagged.; reasons: a, b")}


def test_a_refused_system_message_stops_the_run_although_summaries_succeed():
    def script(request):
        has_system = request.body["messages"][0]["role"] == "system"
        return error(request, 400, "Template error") if has_system else None

    with serve(script=script) as server:
        done = run(server, size=50, protocol="memory", store=STORE, **ONE_CALL_EACH)
    assert "Every call fails" in done.stopped and done.results == []


def test_probes_and_broken_replies_are_paid_from_the_budget():
    script = {0: Raw(400, "No."), 2: Completion("Half a", finish="abort")}
    with serve(script=lambda request: script.get(request.number)) as server:
        done = run(server, concurrency=1, prices=PRICES, **ONE_CALL_EACH)
        assert [is_probe(request) for request in server.requests[:3]] == [False, True, False]
        assert done.report.spent["answer"].calls == len(server.requests) - 1 == 5
        server.requests.clear()
        assert "max_calls" in run(server, concurrency=1, max_calls=1).stopped
        assert len(server.requests) == 1


def test_a_long_wait_is_announced_once_with_its_cause(monkeypatch, caplog):
    monkeypatch.setattr(circuit_breaker, "LONG_WAIT", 0.2)
    wait = {"retry-after-ms": 300}
    with serve(
        script=lambda r: error(r, 429, "Easy now.", headers=wait) if r.number < 4 else None
    ) as server:
        run(server, **ONE_CALL_EACH)
    (said,) = (r.message for r in caplog.records if r.levelno >= logging.WARNING)
    assert "tried again in" in said and "Easy now." in said


def test_so_is_a_long_silence(monkeypatch, caplog):
    monkeypatch.setattr(circuit_breaker, "LONG_SILENCE", 0.05)
    with serve(script=lambda request: until(lambda: "no reply for" in caplog.text)) as server:
        assert "error" not in outcomes(run(server, **ONE_CALL_EACH))


def counted(read, written, total):
    choice = {"message": {"role": "assistant", "content": "OK."}, "finish_reason": "stop"}
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": total}
    return lambda request: Raw(200, {"choices": [choice], "usage": usage})


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ((50, 5, 55), (50, 5, 60)),
        ((50, 5, 755), (50, 705, 1460)),
        ((50, None, 250), (50, 200, 450)),
        ((50, 5, None), (50, 5, 60)),
        ((50, None, None), (50, None, None)),
        ((None, 5, 55), (None, None, None)),
        ((-1, -1, -1), (None, None, None)),
        ((50, -1, 49), (50, None, None)),
    ],
)
def test_tokens_are_counted_wherever_the_server_counts_them(counts, expected):
    with serve(script=counted(*counts)) as server:
        usage = run(server, prices=PRICES, **ONE_CALL_EACH).results[0].usage["answer"]
    assert (usage.input_tokens, usage.output_tokens, usage.cost) == expected


def test_max_cost_sees_reasoning_that_is_only_in_the_total():
    with serve(script=counted(50, 5, 755)) as server:
        done = run(server, size=9, concurrency=1, prices=PRICES, max_cost=2000, **ONE_CALL_EACH)
    assert "max_cost" in done.stopped and len(server.requests) == 2
