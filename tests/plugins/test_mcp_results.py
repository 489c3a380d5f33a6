"""Every form in which an MCP tool may give its notes is read, or is an error."""

import asyncio

import pytest
from helpers.results_server import NOTES, server
from mcp import Client

from soba_agent import InputError
from soba_agent.memory.frameworks.mcp import Reading, Server


def asked(question):
    async def ask():
        async with Client(server) as client:
            return await asyncio.gather(question(Server(client, {})), return_exceptions=True)

    (answer,) = asyncio.run(ask())
    if isinstance(answer, Exception):
        raise answer
    return answer


def read(form, key="recall", **place):
    is_tool = form in ("objects", "json_text", "empty")
    call = {"tool": form} if is_tool else {"tool": "shaped", "arguments": {"form": form}}
    return asked(lambda connected: connected.read(key, Reading(**call, **place)))


def test_the_tools_of_every_page_are_found():
    assert [*asked(Server.tools)] == ["shaped", "objects", "json_text", "empty"]


@pytest.mark.parametrize(
    ("form", "place"),
    [
        ("structured only", {}),
        ("structured under a name", {}),
        ("structured objects", {"texts": "notes.*.text"}),
        ("one block beside the wrapper", {}),
        ("a block for each object", {"texts": "*.text"}),
        ("embedded", {}),
        ("links", {}),
        ("objects", {"texts": "*.text"}),
        ("objects", {"texts": "result.*.text"}),
        ("objects", {"note": "{{ text }}"}),
        ("json_text", {"texts": "notes.*.text"}),
    ],
    ids=str,
)
def test_the_notes_are_read(form, place):
    assert read(form, **place) == NOTES


@pytest.mark.parametrize("form", ["empty", "nothing"])
@pytest.mark.parametrize("path", [".", "*.text"])
def test_an_empty_result_is_no_note(form, path):
    assert read(form, texts=path) == []


@pytest.mark.parametrize(
    ("form", "path", "cause"),
    [
        ("structured objects", ".", "keys 'notes', 'count'. Give the path"),
        ("embedded", "notes.*", "has no 'notes'"),
        ("dead link", ".", "links to gone://0, which cannot be read"),
        ("image", ".", "holds image/png data"),
        ("binary", ".", "holds application/pdf data"),
        ("first page", "notes.*.text", "more pages"),
        ("huge", ".", "over the limit of 1,000,000 characters"),
    ],
)
def test_what_cannot_be_read_is_an_error(form, path, cause):
    with pytest.raises(InputError, match=cause):
        read(form, "memories", texts=path)


@pytest.mark.parametrize("form", ["structured only", "embedded", "links"])
def test_a_model_that_calls_the_tool_sees_the_notes_too(form):
    async def call(connected):
        tool = connected.as_tool((await connected.tools())["shaped"])
        return await tool.ainvoke({"form": form})

    assert NOTES[1] in asked(call)
