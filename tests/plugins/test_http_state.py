"""What a service hands out or counts: cookies, the ids of threads, and tokens."""

import logging
from collections import defaultdict
from itertools import count

import pytest
from helpers.agents import agent_server, scenario

import soba_agent
from soba_agent import InputError

pytestmark = pytest.mark.usefixtures("no_backoff", "no_leak_check")
SAID = {"output": {"text": "Gold"}}
TEXT = {"text": "{{ message }}"}
USAGE = {"input": "usage.in", "output": "usage.out.*"}
PRICES = {"input": 1e4, "output": 1e5}


def run(agent, study=None, **settings):
    usual = {"size": 1, "protocol": "memory", "replay": False, "progress": False}
    return soba_agent.run(study, agent=agent, **usual | settings)


def short_trial(folder, server, *optional, protocol="memory", **changes):
    return run(server.file(folder, *optional, **changes), scenario(folder), protocol=protocol)


def user_of(request):
    return request.path.split("/")[2]


def test_cookies_stay_within_their_trial(tmp_path):
    def respond(request):
        name = "login" if request.method == "PUT" else "seen"
        return 200, SAID, {"set-cookie": f"{name}={user_of(request)}; Path=/"}

    with agent_server(trouble=respond) as server:
        run(server.file(tmp_path, "setup", "cleanup"), size=2)
    sent = defaultdict(list)
    for request in server.requests:
        sent[user_of(request)].append(request.headers["cookie"])
    assert len(sent) == 8
    for user, (setup, first, *later) in sent.items():
        assert (setup, first, {*later}) == (None, f"login={user}", {f"login={user}; seen={user}"})


@pytest.mark.parametrize(("scope", "last"), [("trial", "user=1; chat=2"), ("thread", "user=1")])
def test_a_cookie_from_a_reply_may_be_kept_to_its_thread(scope, last, tmp_path):
    def respond(request):
        return (
            200,
            SAID,
            {"set-cookie": f"{'user=1' if request.body is None else 'chat=2'}; Path=/"},
        )

    with agent_server(trouble=respond) as server:
        done = short_trial(tmp_path, server, "setup", body=TEXT, cookies=scope)
    assert [r.headers["cookie"] for r in server.requests[1:]] == ["user=1", "user=1; chat=2", last]
    assert ("a new conversation begins" in done.to_markdown()) == (scope == "trial")


def test_the_scope_of_cookies_is_not_hidden_as_one(tmp_path):
    with agent_server() as server:
        checked = soba_agent.check(agent=server.file(tmp_path, cookies="thread"))
    assert checked.passed and "in a new thread" in str(checked)


def test_a_cookie_reaches_no_file_or_log(tmp_path, caplog):
    caplog.set_level(logging.DEBUG, "soba_agent")
    sent = count()

    def echo(request):
        new = f"crumb-of-a-biscuit-{next(sent)}"
        text = f"You sent {request.headers['cookie']}, and get {new}"
        status = 400 if "Which plan" in request.body["text"] else 200
        return status, {"output": {"text": text}}, {"set-cookie": f"plain={new}; Path=/"}

    with agent_server(trouble=echo) as server:
        done = run(server.file(tmp_path), scenario(tmp_path), out=tmp_path / "run")
    assert "plain=[hidden], and get [hidden]" in done.results[0].error
    files = [path.read_bytes() for path in done.path.rglob("*") if path.is_file()]
    assert "biscuit" not in caplog.text + str(done.show(done.results[0].id)) + str(files)


def test_each_message_has_an_id_which_it_keeps_when_it_is_sent_again(tmp_path):
    sent = count()
    with agent_server(trouble=lambda _: (429, {}) if next(sent) == 2 else (200, SAID)) as server:
        headers = {"Idempotency-Key": "{{ message_id }}"}
        body = TEXT | {"id": "{{ message_id }}"}
        short_trial(tmp_path, server, "setup", headers=headers, body=body)
    setup, *ids = (request.headers["idempotency-key"] for request in server.requests)
    assert setup is None and ids == [request.body["id"] for request in server.requests[1:]]
    assert len(ids) == 4 and len({*ids}) == 3 and ids[1] == ids[2]


@pytest.mark.parametrize(("protocol", "threads"), [("memory", "113"), ("dialogue", "111")])
def test_a_request_opens_each_thread(protocol, threads, tmp_path):
    sent = count(1)

    def respond(request):
        number = next(sent)
        return (200, {"id": min(number, 3)}) if request.path == "/threads" else (200, SAID)

    with agent_server(trouble=respond) as server:
        thread = {"url": f"{server.root}/threads", "save": {"id": "id"}}
        url = f"{server.root}/in/{{{{ id }}}}"
        short_trial(tmp_path, server, protocol=protocol, url=url, thread=thread)
    paths = [request.path for request in server.requests]
    assert [path for path in paths if path != "/threads"] == [f"/in/{n}" for n in threads]
    assert paths.count("/threads") == len({*threads})


@pytest.mark.parametrize(
    ("protocol", "given", "sent"),
    [
        ("memory", "abc", [None, "a", None]),
        ("dialogue", "abc", [None, "a", "b"]),
        ("dialogue", ["a", None, None], [None, "a", "a"]),
    ],
)
def test_an_id_in_a_reply_is_sent_with_the_threads_next_message(protocol, given, sent, tmp_path):
    ids = iter(given)
    with agent_server(trouble=lambda _: (200, SAID | {"id": next(ids)})) as server:
        keys = {"body": TEXT | {"after": "{{ last }}"}, "headers": {"X-After": "id {{ last }}"}}
        url = f"{server.root}/chat?after={{{{ last }}}}"
        short_trial(tmp_path, server, protocol=protocol, url=url, save={"last": "id"}, **keys)
    for request, last in zip(server.requests, sent, strict=True):
        assert request.body.get("after", "left out") == (last or "left out")
        assert request.headers["x-after"] == (last and f"id {last}")
        assert request.path == f"/chat?after={last or ''}"


@pytest.mark.parametrize(
    ("more", "cause"),
    [({"id": "a"}, "two threads the same chat"), ({"id": ""}, "id is empty"), ({}, "has no 'id'")],
)
def test_a_service_that_names_no_new_thread_is_refused(more, cause, tmp_path):
    with (
        agent_server(trouble=lambda _: (200, SAID | more)) as server,
        pytest.raises(InputError, match=rf"agent\.yaml: save: .*{cause}"),
    ):
        short_trial(tmp_path, server, body=TEXT | {"chat": "{{ chat }}"}, save={"chat": "id"})


def test_a_thread_that_is_lost_every_time_uses_up_the_retries(tmp_path):
    opened = count()

    def respond(request):
        return "drop" if request.path == "/users/new" and next(opened) % 2 else (200, SAID)

    with agent_server(trouble=respond) as server:
        agent = server.file(tmp_path, thread={"url": f"{server.root}/users/new"})
        done = run(agent, scenario(tmp_path), retries=2)
    assert "agent.yaml, thread: " in done.results[0].error and next(opened) == 6


def counted(request):
    return 200, SAID | {"usage": {"in": 100, "out": [4, 6]}}


def test_the_report_has_the_tokens_and_the_cost(tmp_path):
    with agent_server(trouble=counted) as server:
        done = run(server.file(tmp_path, usage=USAGE), scenario(tmp_path), prices=PRICES)
    spent = done.report.spent["plugin"]
    assert dict(spent) == {"calls": 3, "input_tokens": 300, "output_tokens": 30, "cost": 6}
    assert done.results[0].usage == {"plugin": spent}
    assert "unmetered" not in {warning.code for warning in done.report.warnings}


def test_max_cost_stops_the_run(tmp_path):
    with agent_server(trouble=counted) as server:
        agent = server.file(tmp_path, usage=USAGE)
        with pytest.raises(InputError, match=r"max_cost needs the prices of agent\.yaml"):
            run(agent, max_cost=100)
        done = run(agent, size=50, prices={"agent.yaml": PRICES}, max_cost=100, concurrency=1)
    assert done.stopped == "max_cost of 100 is reached." and len(server.requests) == 50


def test_max_cost_stops_at_a_reply_without_its_counts(tmp_path):
    sent = count()
    with agent_server(trouble=lambda r: (200, SAID) if next(sent) else counted(r)) as server:
        done = run(server.file(tmp_path, usage=USAGE), prices=PRICES, max_cost=100, concurrency=1)
    assert "no token counts" in done.stopped and len(server.requests) == 2


def test_a_models_price_is_not_taken_for_the_agents(tmp_path):
    with agent_server(trouble=counted) as server:
        variants = {"ours": {}, "theirs": {"agent": str(server.file(tmp_path, usage=USAGE))}}
        study = {"model": "sim:ideal", "variants": variants, "protocol": "dialogue", "size": 1}
        with pytest.raises(InputError, match="prices: "):
            soba_agent.dry_run(study, prices=PRICES)
        prices = {"sim:ideal": {"input": 0, "output": 0}, "agent.yaml": PRICES}
        done = soba_agent.run(study, prices=prices, progress=False)
    assert done.report.spent["plugin"].cost == 2 * len(server.requests) > 0
