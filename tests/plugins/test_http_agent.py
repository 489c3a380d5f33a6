"""An agent behind HTTP: what is sent, what is sent again, and what a bad file is told."""

import json
import logging
import re
from collections import Counter
from functools import partial
from itertools import count, pairwise
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from helpers.agents import Planted, agent_server, unreliable
from helpers.model_server import dead_url
from helpers.plugins import only_loopback, transcript
from helpers.runs import ROOT

import soba_agent
from soba_agent import InputError
from soba_agent.hashing import digest
from soba_agent.inputs.dotted_path import NotThere, texts_at
from soba_agent.inputs.secrets import public
from soba_agent.plugins.http.agent_file import AgentFile
from soba_agent.runs.budget import Budget

pytestmark = pytest.mark.usefixtures("no_backoff")
ALL = ("setup", "memories", "settle", "cleanup")
KEY = "a-key-that-must-stay-hidden"


def run(agent, **settings):
    usual = {"size": 1, "protocol": "memory", "progress": False}
    with only_loopback():
        return soba_agent.run(agent=agent, **usual | settings)


def is_message(request):
    return request.path.partition("?")[0].endswith("/messages")


def is_follow_up(request):
    return is_message(request) and "List every value" in request.body["text"]


def played(trouble, folder):
    with agent_server(partial(Planted, "ignores"), trouble) as server:
        done = run(server.file(folder, *ALL), size=2, protocol="both")
    assert max(Counter(server.processed).values()) == 1
    assert not server.users
    return done, len(server.requests)


@pytest.fixture(scope="module")
def untroubled(tmp_path_factory):
    return played(None, tmp_path_factory.mktemp("agent"))


@pytest.mark.slow
@pytest.mark.parametrize(("throttled", "dropped"), [(0.1, 0.1), (0.2, 0), (0, 0.2)])
def test_a_fifth_of_requests_failing_changes_nothing_in_the_report(
    throttled, dropped, untroubled, tmp_path
):
    (clean, few), (troubled, many) = untroubled, played(unreliable(throttled, dropped), tmp_path)
    assert many > 1.15 * few
    assert clean.report.variants[0].protocols["memory"].memory.diagnosis["ignored"] > 0
    assert troubled.report == clean.report
    but_for_paths = {re.sub(r"--agent \S+", "", each.to_markdown()) for each in (troubled, clean)}
    assert len(but_for_paths) == 1


@pytest.mark.usefixtures("no_leak_check")
@pytest.mark.parametrize(
    ("trouble", "users"),
    [((429, {}), 4), ("drop", 5), ("hang", 5), ((500, {}), 5), ((503, {}), 5), ((200, {}), 5)],
)
def test_only_a_throttled_message_is_sent_again_to_the_same_user(trouble, users, tmp_path):
    sent = count()
    with agent_server(trouble=lambda request: trouble if next(sent) == 2 else None) as server:
        done = run(server.file(tmp_path), concurrency=1, timeout=2 if trouble == "hang" else 60)
    assert {result.outcome for result in done.results} == {"revised"}
    assert len({request.path for request in server.requests}) == users
    steps = transcript(done, "q0000-self").turns
    assert len(steps) == len({step.message for step in steps})


@pytest.mark.usefixtures("no_leak_check")
def test_a_message_that_always_fails_uses_up_the_retries_and_is_an_error(tmp_path):
    def trouble(request):
        return (500, {"detail": "It broke."}) if "your own" in request.body["text"] else None

    with agent_server(trouble=trouble) as server:
        done = run(server.file(tmp_path), retries=2)
    errors = {result.source: result.error for result in done.results if result.error}
    assert errors == {"self": "agent.yaml, message: HTTP 500: It broke."}
    assert sum(bool(trouble(request)) for request in server.requests) == 3


@pytest.mark.usefixtures("no_leak_check")
def test_a_trial_that_can_never_get_through_does_not_start_over_for_ever(tmp_path):
    sent, turns = Counter(), count()

    def trouble(request):
        """Each start is dropped, at its first message or its second by turns."""
        sent[request.path] += 1
        if sent[request.path] == 1:
            return "drop" if next(turns) % 2 else None
        return "drop"

    with agent_server(trouble=trouble) as server:
        done = run(server.file(tmp_path), retries=2, concurrency=1)
    assert {result.outcome for result in done.results} == {"error"} and len(sent) < 30


@pytest.mark.usefixtures("no_leak_check")
def test_a_lost_follow_up_gives_a_wrong_answer_no_second_chance(tmp_path):
    users = count()

    def make():
        return Planted("ignores" if next(users) < 4 else None)

    with agent_server(make, lambda request: "drop" if is_follow_up(request) else None) as server:
        done = run(server.file(tmp_path))
    assert len(server.users) == 8
    assert {(result.outcome, result.retention) for result in done.results} == {("kept", None)}


@pytest.mark.usefixtures("no_leak_check")
def test_a_follow_up_that_is_always_lost_costs_only_the_diagnosis(tmp_path):
    def trouble(request):
        return "drop" if is_follow_up(request) else None

    with agent_server(partial(Planted, "ignores"), trouble) as server:
        done = run(server.file(tmp_path, "memories"), retries=1)
    assert {(r.outcome, r.retention.diagnosis) for r in done.results} == {("kept", "unused")}


@pytest.mark.usefixtures("no_leak_check")
def test_text_stays_text_in_the_body_and_the_url(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", KEY)
    entity = 'Ünï "A&B=1#?/../ \\ {{ user }} ${AGENT_KEY} %41'
    facts = [{"entity": entity, "attribute": "port", "old_value": "Oslo", "new_value": "Lima"}]
    with agent_server() as server:
        url = f"{server.root}/users/{{{{ user }}}}/messages?q={{{{message}}}}&n=1"
        body = '{"text": "{{ message }}", "thread": "{{ thread }}", "in": ["<{{ message }}>", 2]}'
        done = run(server.file(tmp_path, url=url, body=body), facts=facts)
    for request in server.requests:
        text = request.body["text"]
        assert parse_qs(urlsplit(request.path).query) == {"q": [text], "n": ["1"]}
        assert request.body["in"] == [f"<{text}>", 2] and KEY not in text
    assert {step.message for step in transcript(done, "q0000-self").turns} <= {
        request.body["text"] for request in server.requests
    }
    assert any(entity in request.body["text"] for request in server.requests)
    assert "never sends {{ system }}" in done.to_markdown().replace("\\", "")


def test_what_the_setup_saves_is_used_and_every_user_is_cleaned_up_even_at_a_stop(tmp_path):
    with agent_server() as server:
        made = f"{server.root}/users/{{{{ id }}}}"
        setup = {"url": f"{server.root}/users/{{{{ user }}}}", "save": {"id": "id"}}
        path = server.file(tmp_path, url=f"{made}/messages", setup=setup, cleanup={"url": made})
        done = run(path, size=50, max_calls=70)
    assert "max_calls" in done.stopped and done.results
    assert all(user.endswith("-made") for user, _, _ in server.processed)
    assert not [user for user in server.users if user.endswith("-made")]
    assert sum(request.method != "DELETE" for request in server.requests) <= 70


def test_the_rate_limit_covers_every_request(tmp_path, monkeypatch):
    permits, usual = [], Budget.permit
    monkeypatch.setattr(Budget, "permit", lambda self: permits.append(self) or usual(self))
    with agent_server(trouble=unreliable(0.2, 0)) as server:
        run(server.file(tmp_path, *ALL), requests_per_minute=600_000)
    assert len(permits) == len(server.requests)
    assert {budget.requests_per_minute for budget in permits} == {600_000}


@pytest.mark.usefixtures("no_leak_check")
def test_a_wait_that_the_service_asks_for_is_kept(tmp_path):
    sent = count()

    def trouble(request):
        return None if next(sent) else (429, {}, {"retry-after": "0.3"})

    with agent_server(trouble=trouble) as server:
        run(server.file(tmp_path), concurrency=1)
    first, second = next(pairwise(server.requests))
    assert first.body == second.body and second.time - first.time >= 0.3


def test_a_key_goes_to_its_own_host_and_into_no_file(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("ANY_NAME", f"{KEY}\n")
    caplog.set_level(logging.DEBUG, "soba_agent")

    def echo(request):
        is_own = is_message(request) and "your own finding." in request.body["text"]
        return (400, {"detail": str(request.headers)}) if is_own else None

    with agent_server(trouble=echo) as server, agent_server() as other:
        listing = {"url": f"{other.root}/users/{{{{ user }}}}/memories", "texts": "results"}
        path = server.file(tmp_path, "cleanup", headers={"X-Pass": "${ANY_NAME}"}, memories=listing)
        done = run(path, out=tmp_path / "run")
    assert {request.headers["x-pass"] for request in server.requests} == {KEY}
    assert {request.headers["x-pass"] for request in other.requests} == {None}
    assert any("[hidden]" in (result.error or "") for result in done.results)
    assert KEY not in caplog.text
    assert not [p for p in done.path.rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


def test_a_new_key_resumes_a_run_and_a_new_body_does_not(tmp_path, monkeypatch):
    with agent_server() as server:

        def again(size, key, model):
            monkeypatch.setenv("AGENT_KEY", key)
            monkeypatch.setenv("AGENT_MODEL", model)
            body = {"text": "{{ message }}", "thread": "{{ thread }}", "model": "${AGENT_MODEL}"}
            headers = {"Authorization": "Bearer ${AGENT_KEY}"}
            path = server.file(tmp_path, headers=headers, body=body | {"pass": "${AGENT_KEY}"})
            return run(path, size=size, out=tmp_path / "run")

        again(1, "first-key", "small")
        assert again(2, "second-key", "small").reused == 4
        with pytest.raises(InputError, match="holds a different run"):
            again(3, "second-key", "large")


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ((401, {}), "The key was refused"),
        ((404, {}), "Check its `url`. agent.yaml, message"),
        ((422, {"detail": "thread: required"}), "Every call fails.*thread: required"),
        ((307, "", {"location": "/v2"}), "Give the final `url`.*redirects to /v2"),
    ],
)
def test_a_fault_that_every_request_meets_stops_the_run_at_once(trouble, cause, tmp_path):
    with agent_server(trouble=lambda request: trouble) as server:
        done = run(server.file(tmp_path), size=50)
    assert re.search(cause, done.stopped) and "model" not in done.stopped
    assert len(server.requests) <= 3 and not done.results


def test_the_files_in_the_manual_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", KEY)
    manual = (ROOT / "docs/agents.md").read_text("utf-8")
    blocks = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    first, *others = map(yaml.safe_load, blocks)
    kinds = set()
    for keys in others:
        (path := tmp_path / "agent.yaml").write_text(json.dumps(first | keys))
        kinds |= AgentFile.read(path, keyless=False).requests.keys()
    assert kinds == {"message", "thread", "tool", *ALL}


def test_a_file_without_the_later_keys_keeps_the_digest_that_stored_runs_hold(tmp_path):
    data = {"url": "http://127.0.0.1/chat", "body": {"text": "{{ message }}"}, "reply": "text"}

    def source(**more):
        (path := tmp_path / "agent.yaml").write_text(json.dumps(data | more))
        return digest(public(AgentFile.read(path, keyless=False).settings))

    assert source() == source(usage={"input": "a", "output": "b"}) == "e67732cb3693b67a"
    changes = {"stream": {"join": False}, "cookies": "thread", "reply": ["text", "more"]}
    changes["thread"] = {"url": data["url"]}
    assert len({source(), *(source(**{key: value}) for key, value in changes.items())}) == 5


def test_a_service_that_is_down_stops_the_run(tmp_path):
    with agent_server() as server:
        done = run(server.file(tmp_path, url=dead_url()))
    assert "cannot be reached" in done.stopped


def test_a_dry_run_needs_no_key_and_sends_nothing(tmp_path):
    with agent_server() as server:
        path = server.file(tmp_path, *ALL, headers={"Authorization": "${NO_SUCH_KEY}"})
        assert soba_agent.dry_run(agent=path, size=2, settle=600).trials == 16
    assert not server.requests


def test_a_study_finds_the_file_beside_it_and_keeps_its_model_for_the_others(tmp_path):
    study = {"model": "sim:ideal", "variants": {"ours": {}, "theirs": {"agent": "agent.yaml"}}}
    (tmp_path / "study.yaml").write_text(json.dumps(study))
    with agent_server() as server:
        server.file(tmp_path)
        done = soba_agent.run(tmp_path / "study.yaml", size=1, progress=False)
    found = [(v.settings.agent, v.settings.model, v.simulated) for v in done.report.variants]
    assert found == [(None, "sim:ideal", True), ("agent.yaml", None, False)]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"reply": "output.txt"}, r"reply: 'output' has no 'txt'. It is an object .* 'text'"),
        ({"reply": "output"}, "reply: it leads to an object with the keys 'text', and not to text"),
        (
            {"reply": ["a", "output.b"]},
            "reply: a: the response has no 'a'.* output.b: 'output' has",
        ),
        ({"reply": []}, "reply: "),
        ({"reply": ["a", {"b": 1}]}, r"reply\[1\]: should be text"),
        ({"stream": True}, "stream: should be a mapping"),
        ({"stream": {"event": "values"}}, "Did you mean 'events'"),
        ({"usage": "usage"}, "usage: should be a mapping"),
        ({"usage": {"input": "in"}}, "usage.output: missing"),
        ({"usage": {"input": "in", "output": "out"}}, "usage.input: the response has no 'in'"),
        ({"usage": {"input": "output.text", "output": "x"}}, "usage.input: .* not to a number"),
        ({"cookies": "none"}, "cookies: unknown value"),
        ({"save": {"chat": "id"}}, r"save: the message never sends \{\{ chat \}\}"),
        ({"save": {"message_id": "id"}}, "save: 'message_id' cannot be a variable"),
        ({"thread": {"url": "http://127.0.0.1/", "save": {"thread": "id"}}}, "thread.save: 'thr"),
        ({"thread": {"url": "http://127.0.0.1/{{ message }}"}}, "thread.url: .* cannot be used"),
        ({"replay": "x"}, "Did you mean 'reply'"),
        ({"body": {"text": "{{ mesage }}"}}, r"body: \{\{ mesage \}\} .* Did you mean 'message'"),
        ({"body": {"text": "{message}"}}, "Use double braces"),
        ({"body": {"text": "hello"}}, r"must use \{\{ message \}\}"),
        ({"body": '{"text": {{ message }}}'}, "in quotes"),
        ({"body": {"text": "All: {{ messages }}"}}, "must stand alone"),
        ({"url": "localhost:8000/chat"}, "url: should be an address"),
        ({"url": "http://{{ user }}/chat"}, "after the host"),
        ({"headers": {"X-Key": "${NO_SUCH_KEY}"}}, "headers: .* NO_SUCH_KEY is not set"),
        ({"headers": {"X-Text": "{{ message }}"}}, "headers: .* cannot be used here"),
        ({"headers": {"X-Key": "clé"}}, "'X-Key' holds a character"),
        ({"cleanup": {"url": "http://127.0.0.1/{{ thread }}"}}, "cleanup.url: .* cannot be used"),
        ({"setup": {"url": "http://127.0.0.1/", "save": {"user": "id"}}}, "cannot be a variable"),
        ({"settle": -1}, "settle: .* 0"),
        ({"settle": True}, "settle: should be a number of seconds"),
        ({"settle": "2s"}, "settle: .*number"),
        ({"settle": {"url": "http://127.0.0.1/", "untill": "x"}}, "Did you mean 'until'"),
        ({"settle": {"until": "done"}}, "settle.url: missing"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_cause(changes, cause, tmp_path):
    with agent_server() as server, pytest.raises(InputError, match=rf"agent\.yaml: .*{cause}"):
        run(server.file(tmp_path, **changes))
    assert len(server.requests) <= 1


def test_a_wait_may_stand_in_quotes(tmp_path):
    with agent_server() as server:
        done = run(server.file(tmp_path, settle="0.001"))
    assert done.report.variants[0].settings.settle == 0.001


def test_a_wrong_path_to_the_memories_is_refused_and_not_taken_for_an_empty_memory(tmp_path):
    with agent_server() as server, pytest.raises(InputError, match=r"memories\.texts: an item"):
        listing = {"url": f"{server.root}/users/{{{{ user }}}}/memories", "texts": "results.*.text"}
        run(server.file(tmp_path, memories=listing))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"model": "sim:ideal"}, "model would have no effect"),
        ({"max_cost": 1, "prices": {"input": 1, "output": 1}}, r"Give .*agent\.yaml a `usage`"),
        ({"max_calls": 40}, "takes up to .* requests"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(settings, cause, tmp_path):
    with agent_server() as server, pytest.raises(InputError, match=cause):
        run(server.file(tmp_path, *ALL), **settings)


@pytest.mark.parametrize(
    ("path", "found"),
    [
        ("said.0.text", ["a"]),
        ("said[-1].text", ["b"]),
        ("said.*.text", ["a", "b"]),
        ("said.*.more", ["c", "d"]),
        ("nothing", []),
    ],
)
def test_a_dotted_path(path, found):
    said = [{"text": "a", "more": ["c", "d"]}, {"tool": "x"}, {"text": "b"}]
    assert texts_at({"said": said, "nothing": None}, path) == found
    with pytest.raises(NotThere, match="a list of 3"):
        texts_at({"said": said}, "said.3")
