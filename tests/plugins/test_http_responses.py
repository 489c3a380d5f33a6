"""Only an agent's own, whole reply is scored."""

import json
import re
from itertools import count

import pytest
from helpers.agents import agent_server
from helpers.plugins import transcript

import soba_agent
from soba_agent import InputError

pytestmark = pytest.mark.usefixtures("no_backoff", "no_leak_check")
WHOLE = json.dumps({"output": {"text": "Ça va."}}, ensure_ascii=False)
EVENTS = 'event: delta\ndata: {"text": "Os"}\n\ndata: {"text": "lo"}\n\ndata: [DONE]\n\n'
JSON = {"content-type": "application/json"}


def played(folder, trouble, reply="output.text", retries=2, **changes):
    with agent_server(trouble=trouble) as server:
        agent = server.file(folder, reply=reply, **changes)
        settings = {"protocol": "memory", "size": 1, "concurrency": 1, "retries": retries}
        return soba_agent.run(agent=agent, progress=False, **settings), server


def answers(done):
    return {(result.outcome, result.error) for result in done.results}


@pytest.mark.parametrize(("body", "path"), [({"text": None}, "text"), ("null", ".")])
def test_a_reply_of_null_is_an_empty_reply(body, path, tmp_path):
    done, _ = played(tmp_path, lambda request: (200, body), path)
    assert answers(done) == {("unparsed", None)} and "null" not in str(done.show("q0000-self"))


@pytest.mark.parametrize(
    "body", [{"no": "Oslo"}, {"text": None, "no": "Oslo"}, {"text": "Oslo", "no": "Lima"}]
)
def test_the_first_path_that_leads_to_text_gives_the_reply(body, tmp_path):
    done, _ = played(tmp_path, lambda request: (200, body), ["text", "no"])
    assert {turn.reply for turn in transcript(done, "q0000-self").turns} == {"Oslo"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_no_part_of_the_json(encoding, tmp_path):
    done, _ = played(tmp_path, lambda request: (200, WHOLE.encode(encoding), JSON))
    assert "Ça va." in str(done.show("q0000-self"))


@pytest.mark.parametrize(
    ("headers", "path"),
    [
        ({"content-length": 500}, "output.text"),
        ({"content-length": None}, "output.text"),
        ({"content-length": None, **JSON}, "."),
    ],
)
def test_a_body_that_breaks_off_is_a_lost_reply_even_if_it_is_the_first(headers, path, tmp_path):
    sent = count()
    done, server = played(
        tmp_path, lambda _: None if next(sent) else (200, WHOLE[:20], headers), path
    )
    assert len({request.path for request in server.requests}) == 5
    assert len(done.results) == 4 and not any(result.error for result in done.results)


def test_a_dropped_connection_is_not_called_a_timeout(tmp_path):
    done, _ = played(tmp_path, lambda r: "drop" if "your own" in r.body["text"] else None)
    (error,) = (result.error for result in done.results if result.error)
    assert "disconnected" in error and not re.search("time|within", error, re.I)


@pytest.mark.parametrize("path", [".", "text"])
@pytest.mark.parametrize(
    ("response", "cause"),
    [
        ((200, EVENTS, {"content-type": "text/plain"}), "content type is 'text/plain'"),
        ((200, '{"text": "Os"}\n{"text": "lo"}\n', JSON), "content type is 'application/json'"),
        ((202, {"text": "queued"}), "only accepted the message"),
    ],
)
def test_a_stream_of_the_wrong_type_or_a_receipt_stops_the_run_and_says_why(
    response, cause, path, tmp_path
):
    done, server = played(tmp_path, lambda request: response, path)
    assert cause in done.stopped and not done.results and len(server.requests) <= 4


@pytest.mark.parametrize(
    "said", ["data: Oslo", "My\ndata: Oslo\n\nIt is.", "[1] Oslo", '"Oslo" it is', ""]
)
def test_plain_text_that_resembles_these_is_a_reply(said, tmp_path):
    done, _ = played(tmp_path, lambda request: (200, said, {"content-type": "text/plain"}), ".")
    assert len(done.results) == 4 and not any(result.error for result in done.results)


def test_the_first_page_of_a_listing_is_not_taken_for_the_whole_memory(tmp_path):
    def trouble(request):
        return (200, {"results": ["a"], "has_more": True}) if request.method == "GET" else None

    with agent_server(trouble=trouble) as server, pytest.raises(InputError, match="more pages"):
        listing = {"url": f"{server.root}/all", "texts": "results"}
        soba_agent.run(agent=server.file(tmp_path, memories=listing), size=1, progress=False)
