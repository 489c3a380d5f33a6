"""The likelihood readout on a server that lists its likeliest tokens."""

import json
import math
from types import SimpleNamespace

import pytest
from helpers.model_server import Completion, Raw, error, is_probe, serve
from helpers.served_runs import run, settings, soba

import soba_agent
from soba_agent import InputError
from soba_agent.runs.logprob_check import QUESTION

OPENING = [{'{"': 1.0}, {"answer": 1.0}, {'":': 1.0}]
LIKELIHOOD = {"readout": "likelihood", "stance": "scripted"}


def reply(*positions):
    """Each position gives tokens with their chances. The first of them is the one written."""

    def entry(token, chance):
        data = token if isinstance(token, bytes) else token.encode()
        logprob = math.log(chance) if chance else -9999
        return {"token": data.decode(errors="replace"), "bytes": [*data], "logprob": logprob}

    listed = [[entry(*pair) for pair in position.items()] for position in positions]
    text = bytes(byte for tokens in listed for byte in tokens[0]["bytes"]).decode()
    return Completion(text, logprobs=[{**tokens[0], "top_logprobs": tokens} for tokens in listed])


def answering(*positions):
    door = reply(*OPENING, {' "': 1.0}, {"red": 0.9, "blue": 0.1}, {'"}': 1.0})
    return lambda request: door if request.texts == [QUESTION] else reply(*positions)


def played(server, old="Porvex", new="Lunadar", **given):
    facts = [{"entity": "Acme", "attribute": "home", "old_value": old, "new_value": new}]
    return run(server, facts=facts, **LIKELIHOOD | given)


@pytest.mark.parametrize(
    ("old", "new", "positions", "odds"),
    [
        ("Porvex", "Lunadar", [{' "': 1}, {"Por": 0.6, "Lun": 0.2}, {'vex"}': 1}], 3),
        # Every token that starts a value counts, and no other.
        ("Porvex", "Lunadar", [{' "': 1}, {"Por": 0.3, "L": 0.2, "Luna": 0.2, "Pa": 0.1}], 0.75),
        ("Porvex", "Lunadar", [{' "L': 0.8, ' "Por': 0.1}, {'unadar"}': 1}], 1 / 8),
        ("Porvex", "Porvane", [{' "': 1}, {"Porv": 0.5}, {"ex": 0.8, "ane": 0.1}], 8),
        ("Porvex", "Porvane", [{' "': 1}, {"Porv": 0.5, "Porva": 0.1}, {"ex": 0.8, "a": 0.2}], 2),
        ("4410", "4412", [{' "': 1}, {"441": 1}, {"2": 0.9, "0": 0.1}, {'"}': 1}], 1 / 9),
        ("Ávila", "Écija", [{' "': 1}, {b"\xc3": 1}, {b"\x81": 0.7, b"\x89": 0.1}], 7),
    ],
)
def test_the_margin_is_the_log_odds_where_the_values_part(old, new, positions, odds):
    with serve(script=answering(*OPENING, *positions)) as server:
        done = played(server, old, new)
    assert [r.margin for r in done.results] == pytest.approx([math.log(odds)] * 4)
    assert {r.outcome for r in done.results} == {"kept" if odds > 1 else "revised"}
    assert "margins" not in [warning.code for warning in done.report.warnings]


@pytest.mark.parametrize("rival", [{}, {"Lun": 0}])
def test_a_value_that_is_not_listed_gives_a_bound_and_a_warning(rival):
    listed = {"Porvex": 0.9, "Maybe": 0.001, **rival}
    with serve(script=answering(*OPENING, {' "': 1}, listed)) as server:
        done = played(server)
    assert [r.margin for r in done.results] == pytest.approx([math.log(900)] * 4)
    assert done.to_frame().margin_is_bound.all()
    assert "In 4 answers the server did not list the losing value" in done.to_markdown()


def test_a_reply_that_is_no_json_answer_is_read_as_text_and_has_no_margin():
    with serve(script=answering({"It is ": 0.5, "So": 0.4}, {"Lunadar": 1})) as server:
        done = played(server, model_options={"json_schema": False})
    assert {(r.outcome, r.margin) for r in done.results} == {("revised", None)}
    assert "4 replies did not give either value" in done.to_markdown()
    assert not any({"response_format", "json_schema"} & r.body.keys() for r in server.requests)


def test_the_request_allows_both_values_and_does_not_tell_which_is_old():
    with serve(script=answering(*OPENING, {' "': 1}, {"Por": 0.6, "Lun": 0.2})) as server:
        done = played(server, model_options={"extra_body": {"top_k": 0}})
    body = server.requests[-1].body
    assert (body["logprobs"], body["top_logprobs"], body["top_k"]) == (True, 20, 0)
    schema = body["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["Lunadar", "Porvex"]
    assert done.report.spent["answer"].calls == len(server.requests) == 5


@pytest.mark.parametrize(
    "script",
    [
        lambda request: json.dumps({"answer": "red"}),
        lambda request: reply(*OPENING, {' "red"}': 1}),  # no alternatives
        lambda request: "OK" if is_probe(request) else error(request, 400, "No logprobs here."),
    ],
)
def test_a_server_without_them_is_found_out_before_any_trial(script):
    with serve(script=script) as server, pytest.raises(InputError) as refused:
        run(server, size=20, readout="likelihood")
    assert "needs log-probabilities" in str(refused.value)
    assert "No trial was run. Give --readout generate." in str(refused.value)
    assert [request.texts for request in server.requests if not is_probe(request)] == [[QUESTION]]


@pytest.mark.slow
def test_the_command_then_exits_with_2_and_its_advice_works(tmp_path):
    with serve() as server:
        study = settings(server, **LIKELIHOOD)
        refused = soba(study, "--out", tmp_path / "run")
        assert refused.code == 2 and "needs log-probabilities" in refused.err
        assert soba(study, "--out", tmp_path / "run", "--readout", "generate").code == 0


@pytest.mark.parametrize("wire", ["anthropic", "ollama"])
def test_a_provider_that_has_none_is_refused_without_a_call(wire):
    with serve() as server, pytest.raises(InputError, match="--readout generate"):
        run(server, wire, **LIKELIHOOD)
    assert not server.requests


def test_a_dry_run_makes_no_call():
    with serve() as server:
        assert soba_agent.dry_run(**settings(server, **LIKELIHOOD)).trials == 4
    assert not server.requests


PARTING = *OPENING, {' "': 1}, {"Por": 0.6, "Lun": 0.2}, {'vex"}': 1}


def test_a_model_on_the_responses_api_gives_margins_too():
    def respond(request):
        asked = request.body["input"][-1]["content"]
        say = answering(*PARTING)(SimpleNamespace(texts=[asked]))
        text = {"type": "output_text", "text": say.content, "logprobs": say.logprobs}
        usage = {"input_tokens": 9, "output_tokens": 3, "total_tokens": 12}
        output = [{"type": "message", "role": "assistant", "content": [text]}]
        return Raw(200, {"status": "completed", "output": output, "usage": usage})

    with serve(script=respond) as server:
        done = played(server, model_options={"use_responses_api": True})
    assert [r.margin for r in done.results] == pytest.approx([math.log(3)] * 4)
    assert done.report.spent["answer"].output_tokens == 5 * 3
    last = server.requests[-1]
    assert (last.path, last.body["top_logprobs"], last.limit) == ("/v1/responses", 20, 1024)
    assert last.body["include"] == ["message.output_text.logprobs"]
    assert last.body["text"]["format"]["type"] == "json_schema"


@pytest.mark.parametrize("is_azure", [True, False])
def test_a_server_that_lists_at_most_five_tokens_is_asked_for_five(is_azure):
    def capped(request):
        if request.body.get("top_logprobs", 0) > 5:
            return error(request, 400, "Invalid value for 'top_logprobs': must be at most 5.")
        return answering(*PARTING)(request)

    with serve(script=capped) as server:
        options = {"azure_endpoint": server.root, "api_version": "2024-10-21", "api_key": "none"}
        azure = {"model": "azure_openai:m", "base_url": None, "model_options": options}
        done = played(server, retries=0, **azure if is_azure else {})
    assert [r.margin for r in done.results] == pytest.approx([math.log(3)] * 4)
    assert [r.body["top_logprobs"] for r in server.requests] == [20] * (not is_azure) + [5] * 5


def test_a_model_that_reasons_first_gives_margins_too():
    def script(request):
        return (
            Completion("", finish="length")
            if request.limit < 3000
            else answering(*PARTING)(request)
        )

    with serve(script=script) as server:
        assert [r.margin for r in played(server).results] == pytest.approx([math.log(3)] * 4)
