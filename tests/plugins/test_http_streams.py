"""A streamed reply is read whole, or else is a lost one."""

import json
import time

import pytest
from helpers.agents import agent_server, scenario
from helpers.model_server import Completion, serve
from helpers.runs import traced_results

import soba_agent
from soba_agent import InputError
from soba_agent.plugins.http import transport

pytestmark = pytest.mark.usefixtures("no_backoff", "no_leak_check")
SSE = {"content-type": "text/event-stream; charset=utf-8"}
LINES = {"content-type": "application/x-ndjson"}
DELTA, LAST = "choices.0.delta.content", "messages.-1.content"


def events(*sent):
    """Each is its data, or its name and its data. Text is sent as it is."""
    named = (each if isinstance(each, tuple) else (None, each) for each in sent)
    blocks = (
        f"event: {name}\n" * bool(name) + f"data: {d if isinstance(d, str) else json.dumps(d)}\n\n"
        for name, d in named
    )
    return "".join(blocks)


def chunks(*pieces):
    return events(*({"choices": [{"delta": {"content": piece}}]} for piece in pieces))


def texts(*pieces):
    return events(*({"text": piece} for piece in pieces))


def states(*messages):
    growing = (("values", {"messages": messages[:n]}) for n in range(1, len(messages) + 1))
    return events(("metadata", {"run_id": "1"}), *growing)


HUMAN, AI = {"type": "human", "content": "Basic?"}, {"type": "ai", "content": "Gold"}
CALL = {"type": "ai", "content": "Let me look.", "tool_calls": [{"name": "plans"}]}
TOOL = {"type": "tool", "content": "Basic"}
DONE = events("[DONE]")


def played(folder, agent, retries=0, **settings):
    settings |= {"protocol": "memory", "size": 1, "replay": False, "retries": retries}
    done = soba_agent.run(scenario(folder), agent=agent, progress=False, **settings)
    ((result, trace),) = traced_results(done)
    return result, {turn.reply for turn in trace.transcript.turns}


def read(folder, body, path, headers=SSE, **stream):
    with agent_server(trouble=lambda request: (200, body, headers)) as server:
        return played(folder, server.file(folder, reply=path, stream=stream))


@pytest.mark.parametrize(
    ("body", "path", "reply"),
    [
        (": ping\n\n" + chunks(None, "Go", "ld") + events({"choices": []}) + DONE, DELTA, "Gold"),
        (chunks("Go", "ld") + "data: [DONE]", "choices.-1.delta.content", "Gold"),
        (chunks("Go", "ld") + events({"choices": [{"finish_reason": "stop"}]}), DELTA, "Gold"),
        (chunks("", None) + DONE, DELTA, ""),
        ("\ufeff" + texts("Go", "ld").replace("\n", "\r\n"), "text", "Gold"),
        ('id: 1\ndata: {"text":\ndata: "Gold"}\n\n: ping\n\nevent: ping\n\n', "text", "Gold"),
        (texts("1", "1"), "text", "11"),
        (texts("1", "1", "0"), "text", "110"),
        (texts("no", " no", " no"), "text", "no no no"),
        (texts("G", "Go", "Gold", "Gold"), "text", "Gold"),
        (texts("Go", "ld", "Gold"), "text", "Gold"),
        (events("{", '"plan"', ": ", "null", "}", "[DONE]"), ".", '{"plan": null}'),
        (events('"Go"', '"ld"'), ".", "Gold"),
        (states(HUMAN, CALL, TOOL, AI), LAST, "Gold"),
        (states(HUMAN, AI).replace("event: values\n", ""), "messages[-1].content", "Gold"),
        (
            states(AI | {"content": [{"text": "Go"}, {"text": "ld"}]}),
            [LAST, LAST + ".*.text"],
            "Gold",
        ),
        (states(HUMAN, AI | {"content": ""}), LAST, ""),
        (events(("values", {"plan": "Basic"}), ("values", {"plan": "Gold"})), "plan", "Gold"),
        (events(("values", {"plan": "Gold", "error": "none", "done": False})), "plan", "Gold"),
        (texts("Go", "ld") + events({"error": None}), ["other", "text"], "Gold"),
    ],
)
def test_pieces_are_joined_and_of_states_the_last_is_read(body, path, reply, tmp_path):
    result, replies = read(tmp_path, body, path)
    assert replies == {reply} and not result.error


@pytest.mark.parametrize(
    ("body", "stream", "reply"),
    [
        (
            events(("thought", {"text": "Basic?"}), ("say", {"text": "Gold"})),
            {"events": "say"},
            "Gold",
        ),
        (events(*({"type": t, "text": t} for t in "Gxold")), {"events": [*"Gold"]}, "Gold"),
        (texts("Thinking", "Gold"), {"join": False}, "Gold"),
        (texts("ha", "ha"), {"join": True}, "haha"),
        (texts("Gold") + events({"event": "message_end"}), {"end": "message_end"}, "Gold"),
        (texts("Gold") + events("<END>"), {"end": "<END>"}, "Gold"),
        (events({"text": "Gold", "done": False, "is": {"last": 1}}), {"end": "is.last"}, "Gold"),
    ],
)
def test_the_keys_of_a_stream(body, stream, reply, tmp_path):
    assert read(tmp_path, body, "text", **stream)[1] == {reply}


def test_deltas_are_joined_even_if_they_repeat_each_other(tmp_path):
    body = events(*[{"delta": {"text": "20"}}] * 2)
    assert read(tmp_path, body, "delta.text")[1] == {"2020"}


def test_a_json_line_may_hold_any_character(tmp_path):
    body = '{"text": "Ça\u2028"}\r\n\n{"text": "va\x85"}'
    assert read(tmp_path, body, "text", LINES)[1] == {"Ça\u2028va\x85"}


@pytest.mark.parametrize(
    ("body", "path", "more", "cause"),
    [
        (chunks("Gold"), DELTA, {}, "broke off before '[DONE]'"),
        (texts("Gold"), "text", {"end": "message_end"}, "broke off before 'message_end'"),
        (
            events({"type": "response.created"}, {"delta": "Gold"}),
            "delta",
            {},
            "response.completed",
        ),
        (texts("Gold", " no")[:-5], "text", {}, "in the middle of an event"),
        ('{"text": "Gold"}\n{"te', "text", {"headers": LINES}, "in the middle of an event"),
        (texts("Gold"), "text", {"headers": SSE | {"content-length": 999}}, "connection broke"),
        (events("Gold", " is wrong")[:-6], ".", {}, "in the middle of an event"),
        (texts("Gold") + "dat", "text", {}, "in the middle of an event"),
        (": ping\n\n", ".", {}, "before its first event"),
        (states(HUMAN), LAST, {}, "before the agent had replied"),
        (states(HUMAN, CALL), LAST, {}, "before the agent had replied"),
        (states(HUMAN, CALL, TOOL), LAST, {}, "before the agent had replied"),
        (chunks("Gold") + events({"error": {"message": "Busy"}}) + DONE, DELTA, {}, "Busy"),
        (states(HUMAN, AI) + events(("error", "Busy")), LAST, {}, "error: Busy"),
        (texts("Gold") + events({"event": "error", "message": "Busy"}), "text", {}, "Busy"),
        (texts("Gold") + events({"type": "RUN_ERROR"}), "text", {}, "carried an error"),
        ('{"text": "Gold"}\n{"error": "Busy"}\n', "text", {"headers": LINES}, "Busy"),
    ],
)
def test_a_stream_that_is_not_whole_is_never_scored(body, path, more, cause, tmp_path):
    result, _ = read(tmp_path, body, path, **more)
    assert result.outcome == "error" and cause in result.error


@pytest.mark.parametrize(
    ("route", "path", "read_at", "written_at"),
    [
        ("v1/chat/completions", DELTA, "usage.prompt_tokens", "usage.completion_tokens"),
        ("v1/messages", "delta.text", "message.usage.input_tokens", "usage.output_tokens"),
        ("api/chat", "message.content", "prompt_eval_count", "eval_count"),
    ],
)
def test_a_providers_stream_that_ends_early_starts_the_trial_over(
    route, path, read_at, written_at, tmp_path
):
    def script(request):
        return Completion("Basic", ends_early=True) if request.number == 2 else "Gold"

    body = {"model": "m", "stream": True, "messages": "{{ messages }}", "user": "{{ user }}"}
    keys = {"body": body, "reply": path, "usage": {"input": read_at, "output": written_at}}
    with serve(script=script) as server:
        (agent := tmp_path / "agent.yaml").write_text(
            json.dumps({"url": f"{server.root}/{route}", **keys})
        )
        result, replies = played(tmp_path, agent, retries=1)
    users = [request.body["user"] for request in server.requests]
    assert replies == {"Gold"} and users == [users[0]] * 3 + [users[3]] * 3 and users[0] != users[3]
    assert result.usage["plugin"].output_tokens == 5 * 2 and result.usage["plugin"].input_tokens


@pytest.mark.parametrize(
    ("path", "stream", "cause"),
    [
        ("messages.-1.text", {}, "item -1 has no 'text'"),
        ("text", {}, "has no 'text'. It is an object with the keys 'messages'"),
        (".", {}, "not to text"),
        (LAST, {"events": "value"}, "Its events are named 'metadata', 'values'"),
    ],
)
def test_a_path_that_fits_no_event_is_refused(path, stream, cause, tmp_path):
    with pytest.raises(InputError, match=rf"agent\.yaml: reply: .*{cause}"):
        read(tmp_path, states(HUMAN, AI), path, **stream)


@pytest.mark.parametrize(("most", "cause"), [(10**7, "within 0.3 seconds"), (50, "over 50 bytes")])
def test_the_timeout_and_the_size_limit_cover_the_whole_stream(most, cause, tmp_path, monkeypatch):
    def endless():
        while True:
            time.sleep(0.01)
            yield texts("Gold").encode()

    monkeypatch.setattr(transport, "MAX_BYTES", most)
    with agent_server(trouble=lambda request: (200, endless(), SSE)) as server:
        result, _ = played(tmp_path, server.file(tmp_path, reply="text"), timeout=0.3)
    assert cause in result.error
