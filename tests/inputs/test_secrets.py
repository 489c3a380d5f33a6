import base64
import json
import logging
from urllib.parse import quote

import pytest
from helpers.model_server import Completion, error, is_probe, serve
from helpers.served_runs import run, settings, soba
from langchain_anthropic import ChatAnthropic
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

KEY = "Zq7vXk93mWp4Tn8rLs2Hd6Yb"
ODD = f"{KEY[:12]}/+{KEY[12:]}"  # a URL carries it escaped
LOGIN = base64.b64encode(f"me:{KEY}".encode()).decode()


def echo(request):
    """Repeats all that it got: first in replies, then in errors too long to be shown whole."""
    got = f"{request.path} {request.headers}"
    if request.number < 4 or is_probe(request):
        return got
    secret = next(key for key in (KEY, ODD, quote(ODD, safe=""), LOGIN) if key in got)
    return error(request, 400 if request.number < 12 else 401, f"{secret} " * 80)


def assert_no_key(folder, *outputs):
    files = [path for path in folder.rglob("*") if path.is_file()]
    everything = "\n".join([*outputs, *map(str, files), *(path.read_text() for path in files)])
    for piece in (KEY[:8], KEY[-8:], LOGIN[4:14]):
        assert piece.lower() not in everything.lower()


PLACES = {
    "environment": lambda url: ({}, {"OPENAI_API_KEY": KEY}),
    "environment, with a line break": lambda url: ({}, {"OPENAI_API_KEY": f"{KEY}\n"}),
    "option": lambda url: ({"model_options": {"api_key": KEY}}, {}),
    "variant": lambda url: ({"variants": {"a": {"model_options": {"api_key": KEY}}}}, {}),
    "header": lambda url: ({"model_options": {"default_headers": {"x-pass": KEY}}}, {}),
    "query option": lambda url: ({"model_options": {"default_query": {"code": KEY}}}, {}),
    "camel case": lambda url: ({"model_options": {"default_query": {"accessToken": ODD}}}, {}),
    "password": lambda url: ({"base_url": url.replace("//", f"//me:{KEY}@")}, {}),
    "capitals": lambda url: ({"base_url": url.replace("http://", f"HTTP://me:{KEY}@")}, {}),
    "path": lambda url: ({"base_url": f"{url}/{KEY}"}, {}),
    "query": lambda url: ({"base_url": f"{url}?tags[]=a&key={quote(ODD, safe='')}"}, {}),
    "address in the environment": lambda url: (
        {"base_url": None},
        {"OPENAI_API_BASE": f"{url}?code={KEY}"},
    ),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.slow
def test_a_key_reaches_the_server_and_no_file_name_or_output(place, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # without --out, the folder is named after the study
    with serve(script=echo) as server:
        given, environment = PLACES[place](server.url)
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        done = soba(settings(server, size=3, stance="scripted", concurrency=1, **given))
    assert (done.code, "[hidden]" in done.err) == (3, True)
    assert "[hidden]" in next(tmp_path.glob("runs/*/report.html")).read_text()
    assert_no_key(tmp_path, done.out, done.err)


@pytest.mark.parametrize(
    "make",
    [
        lambda url: ChatOpenAI(model="m", base_url=url, api_key=KEY),
        lambda url: ChatAnthropic(model="m", base_url=url, api_key=KEY, max_tokens=9),
        lambda url: ChatOllama(model="m", base_url=url.replace("//", f"//me:{KEY}@")),
    ],
    ids=["openai", "anthropic", "ollama"],
)
def test_nor_does_a_key_inside_a_model_object(make, tmp_path, caplog):
    caplog.set_level(logging.WARNING)
    with serve(script=echo) as server:
        given = {"model": make(server.root), "base_url": None, "stance": "scripted"}
        done = run(server, size=3, concurrency=1, out=tmp_path, **given)
    assert "[hidden]" in done.stopped
    assert "[hidden]" in (tmp_path / "results.jsonl").read_text()
    assert_no_key(tmp_path, done.stopped, repr(done), done._repr_html_(), caplog.text)


def test_nor_one_in_a_tool_call_or_in_a_plugins_traceback(tmp_path):
    class Agent:
        def __init__(self, context):
            self.model = context.model

        def reply(self, message, *, thread):
            self.model.invoke(message)
            raise RuntimeError(f"Could not sign in with {KEY}")

    with serve(script=lambda request: Completion(tool_calls=[("save", {"text": KEY})])) as server:
        run(server, out=tmp_path, agent=Agent, model_options={"api_key": KEY})
    for name in ("calls.jsonl", "results.jsonl", "traces.jsonl"):
        assert "[hidden]" in (tmp_path / name).read_text()
    assert_no_key(tmp_path)


@pytest.mark.parametrize(
    "wrong",
    [
        {"model": f"openai:http://me:{KEY}@127.0.0.1/v1"},
        {"model": f"openai:m?api_key={KEY}"},
        {"base_url": f"me:{KEY}@127.0.0.1/v1"},
        {"model_options": {"apikey": KEY}},
        {"model_options": {"api_key": [KEY]}},
    ],
)
def test_nor_one_in_a_setting_that_is_refused(wrong, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serve() as server:
        refused = soba(settings(server, **wrong))
    assert (refused.code, server.requests) == (2, [])
    assert_no_key(tmp_path, refused.out, refused.err)


def test_a_placeholder_key_or_an_odd_address_in_the_environment_garbles_nothing(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    monkeypatch.setenv("SOME_ADDRESS", "http://[abc]/")
    with serve(script=lambda request: "I run on ollama.") as server:
        run(server, out=tmp_path, stance="scripted")
    call = json.loads((tmp_path / "calls.jsonl").read_text().splitlines()[0])
    assert call["reply"]["text"] == "I run on ollama."
