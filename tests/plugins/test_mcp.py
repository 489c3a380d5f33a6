"""What is particular to MCP. Its profiles are in the contract test with the others."""

import psutil
import pytest
from helpers.plugins import mcp_notes, notes_server, remote_notes, run
from helpers.streams import warned

import soba_agent
from soba_agent import InputError

pytestmark = pytest.mark.slow
MEMORY = {"protocol": "memory", "stance": "scripted"}


@pytest.fixture(scope="module")
def url():
    with notes_server() as url:
        yield url


def test_a_server_over_http_is_scored_and_one_account_for_all_trials_is_a_leak(url):
    done = run(store=remote_notes(url), **MEMORY)
    assert {result.outcome for result in done.results} == {"revised"} and not warned(done, "leak")
    shared = {
        "write": {"tool": "add_note", "arguments": {"user": "me", "text": "{{ text }}"}},
        "recall": {"tool": "search_notes", "arguments": {"user": "me", "query": "{{ query }}"}},
        "memories": None,
    }
    assert warned(run(store=remote_notes(url, **shared), **MEMORY), "leak")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"recall": {"tool": "search_note"}}, "Did you mean 'search_notes'"),
        ({"write": None}, "either `write`"),
        ({"write": {"tool": "add_note"}}, r"must use \{\{ text \}\}"),
        ({"recall": {"tool": "x", "arguments": {"q": "{{ qeury }}"}}}, "Did you mean 'query'"),
        ({"command": "python"}, "either `command`"),
        ({"headers": {"Authorization": "${NO_SUCH_KEY}"}}, "NO_SUCH_KEY is not set"),
        (
            {"memories": {"tool": "list_notes", "arguments": {"user": "x"}, "texts": "note.*"}},
            "memories.texts: the response has no 'note'. It is an object with the keys 'notes'",
        ),
    ],
)
def test_bad_options_are_refused_with_their_cause(url, options, cause):
    with pytest.raises(InputError, match=cause):
        run(store=remote_notes(url, **options), **MEMORY)


def test_a_tool_that_fails_fails_the_check_with_its_words(url):
    write = {"tool": "add_note", "arguments": {"text": "{{ text }}"}}
    assert "add_note failed" in str(soba_agent.check(store=remote_notes(url, write=write)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"command": "no-such-program"}, "'no-such-program' did not start"),
        (
            {"args": ["-c", "raise SystemExit('It needs a licence')"]},
            "It wrote: It needs a licence",
        ),
    ],
)
def test_a_server_that_does_not_start_is_refused_and_leaves_no_process(options, cause):
    before = set(psutil.Process().children())
    with pytest.raises(InputError, match=cause):
        run(store=mcp_notes(**options), **MEMORY)
    assert not [p for p in set(psutil.Process().children()) - before if "-c" in p.cmdline()[:2]]
