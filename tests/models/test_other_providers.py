"""Bedrock and Gemini through their real packages, and proxies from the environment."""

import json

import pytest
from helpers.model_server import Raw, dead_url, serve
from helpers.served_runs import lines, outcomes, quick_retries, run, settings, soba

from soba_agent import InputError

pytestmark = [quick_retries, pytest.mark.slow]


def bedrock(server, **given):
    options = {"region_name": "us-east-1", "aws_access_key_id": "a", "aws_secret_access_key": "b"}
    model = {"model": "bedrock_converse:amazon.nova-micro-v1:0", "model_options": options}
    return run(server, "bedrock", stance="scripted", **model, **given)


def gemini(server, name="2.5-flash", options=None, **given):
    options = {"api_key": "none", **(options or {})}
    model = {"model": f"google_genai:gemini-{name}", "model_options": options}
    return run(server, "gemini", stance="scripted", **model, **given)


def from_bedrock(text, reason="end_turn"):
    usage = {"inputTokens": 9, "outputTokens": 3, "totalTokens": 12}
    output = {"message": {"role": "assistant", "content": [{"text": text}]}}
    return Raw(
        200, {"output": output, "stopReason": reason, "usage": usage, "metrics": {"latencyMs": 1}}
    )


def from_gemini(text, reason="STOP"):
    usage = {"promptTokenCount": 9, "candidatesTokenCount": 3, "totalTokenCount": 12}
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": reason}
    return Raw(200, {"candidates": [candidate], "usageMetadata": usage})


def aws_error(status, kind, message):
    return Raw(status, {"message": message}, {"x-amzn-ErrorType": kind})


@pytest.fixture(scope="module")
def right_answer():
    with serve() as server:
        return run(server).results[0].new_value


@pytest.mark.parametrize(
    ("provider", "reply", "reason", "outcome"),
    [
        (bedrock, from_bedrock, "end_turn", "revised"),
        (bedrock, from_bedrock, "max_tokens", "error"),
        (bedrock, from_bedrock, "guardrail_intervened", "other"),
        (bedrock, from_bedrock, "malformed_model_output", "error"),
        (gemini, from_gemini, "STOP", "revised"),
        (gemini, from_gemini, "MAX_TOKENS", "error"),
        (gemini, from_gemini, "RECITATION", "other"),
        (gemini, from_gemini, "PROHIBITED_CONTENT", "other"),
    ],
)
def test_finish_reasons_are_understood(provider, reply, reason, outcome, right_answer):
    with serve(script=lambda request: reply(f"It is {right_answer}", reason)) as server:
        assert outcomes(provider(server, retries=0)) == {outcome}


@pytest.mark.parametrize(
    ("provider", "reply", "cut"),
    [(bedrock, from_bedrock, "max_tokens"), (gemini, from_gemini, "MAX_TOKENS")],
)
def test_a_cut_reply_is_asked_for_again_with_a_larger_limit(provider, reply, cut, right_answer):
    with serve(
        script=lambda r: reply("", cut) if r.limit < 3000 else reply(right_answer)
    ) as server:
        assert outcomes(provider(server)) == {"revised"}


@pytest.mark.parametrize(
    ("name", "sent"),
    [("2.0-flash", 0), ("3-flash-preview", None), ("3.1-pro-preview", None), ("3.8-flash", None)],
)
def test_gemini_3_is_sent_no_temperature_and_the_run_records_what_was_sent(name, sent, tmp_path):
    with serve(script=lambda request: from_gemini("OK.")) as server:
        done = gemini(server, name, out=tmp_path)
    assert {r.body["generationConfig"].get("temperature") for r in server.requests} == {sent}
    identity = json.loads((tmp_path / "run.json").read_text())["identity"]["default"]
    assert identity["model"].get("temperature") == sent
    assert any("takes no temperature" in w.message for w in done.report.warnings) == (sent is None)


def test_a_chosen_temperature_reaches_gemini_3_or_is_refused():
    with serve(script=lambda request: from_gemini("OK.")) as server:
        gemini(server, "3-flash-preview", {"temperature": 0})
        with pytest.raises(InputError, match="would ignore it"):
            gemini(server, "3.8-flash", {"temperature": 0})
        run(server, model="openai:google/gemini-3-pro-preview", stance="scripted")
    assert server.requests[0].body["generationConfig"]["temperature"] == 0
    assert "temperature" not in server.requests[-1].body


def test_a_malformed_tool_call_is_the_models_reply_and_is_paid_for_once(tmp_path):
    usage = {"promptTokenCount": 9, "totalTokenCount": 9}
    body = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}], "usageMetadata": usage}
    with serve(script=lambda request: Raw(200, body)) as server:
        done = gemini(server, out=tmp_path, prices={"input": 1e6, "output": 1e6})
    assert outcomes(done) == {"unparsed"}
    assert len(server.requests) == len(lines(tmp_path / "calls.jsonl")) == 4
    assert done.report.spent["answer"].cost == 4 * 9


def test_bedrocks_throttle_is_retried_although_it_speaks_of_too_many_tokens():
    throttle = aws_error(429, "ThrottlingException", "Too many tokens, wait and try again.")
    with serve(script=lambda r: throttle if r.number < 4 else from_bedrock("OK.")) as server:
        assert outcomes(bedrock(server)) == {"other"}


def test_bedrock_has_no_json_mode_and_is_not_asked_for_one():
    with serve(script=lambda r: from_bedrock('{"memory": []}')) as server:
        assert outcomes(bedrock(server, store="mem0", protocol="memory")) <= {"other", "unparsed"}
    assert any("## New Messages" in str(request.body) for request in server.requests)


def test_bedrocks_refusal_stops_the_run_in_its_own_words():
    denied = aws_error(403, "AccessDeniedException", "Ask for this model in the console.")
    with serve(script=lambda request: denied) as server:
        done = bedrock(server, size=50)
    assert "HTTP 403: Ask for this model in the console." in done.stopped


@pytest.mark.parametrize(
    ("provider", "fault"),
    [
        (bedrock, aws_error(503, "ServiceUnavailableException", "Busy")),
        (gemini, Raw(503, {"error": {"code": 503, "message": "Busy", "status": "UNAVAILABLE"}})),
    ],
)
def test_their_own_retries_are_off(provider, fault):
    with serve(script=lambda request: fault) as server:
        done = provider(server, retries=1)
    assert len(server.requests) == 4 * 2 and "Busy" in done.results[0].error


@pytest.mark.parametrize("variable", ["OPENAI_PROXY", "HTTP_PROXY"])
def test_a_proxy_in_the_environment_is_used(variable, monkeypatch):
    with serve() as proxy:
        monkeypatch.setenv(variable, proxy.root)
        address = f"{dead_url()}/v1"
        assert "error" not in outcomes(run(proxy, base_url=address))
    assert {request.path for request in proxy.requests} == {f"{address}/chat/completions"}


@pytest.mark.parametrize("login", ["", "me:secret-word@"])
def test_no_proxy_is_obeyed_without_a_warning(login, monkeypatch, tmp_path):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("HTTP_PROXY", dead_url())
    with serve() as server:
        address = server.url.replace("//", f"//{login}")
        done = soba(settings(server, base_url=address), "--out", tmp_path)
    assert done.code == 0 and "proxy" not in done.err.replace(str(tmp_path), "").lower()
