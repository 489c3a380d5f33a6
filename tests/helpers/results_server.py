"""An MCP server that lists one tool on each page, and gives its notes in every form of result."""

import base64
import json

from mcp.server import MCPServer
from mcp.types import CallToolResult

NOTES = ["The port is Oslo.", "The port is Lima."]
ITEMS = [{"text": note} for note in NOTES]


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}


def embedded(**resource):
    return {"type": "resource", "resource": {"uri": "note://kept", **resource}}


def link(uri):
    return {"type": "resource_link", "name": "note", "uri": uri}


def blob(note, kind):
    return embedded(blob=base64.b64encode(note.encode()).decode(), mimeType=kind)


FORMS = {
    "structured only": ([], {"result": NOTES}),
    "structured under a name": ([], {"notes": NOTES}),
    "structured objects": ([], {"notes": ITEMS, "count": 2}),
    "one block beside the wrapper": ([text(NOTES)], {"result": NOTES}),
    "a block for each object": ([*map(text, ITEMS)], None),
    "embedded": ([embedded(text=NOTES[0]), blob(NOTES[1], "text/plain")], None),
    "links": ([link("note://0"), link("note://1")], None),
    "nothing": ([], None),
    "dead link": ([link("gone://0")], None),
    "image": ([text(NOTES[0]), {"type": "image", "data": "AAAA", "mimeType": "image/png"}], None),
    "binary": ([blob(NOTES[0], "application/pdf")], None),
    "first page": ([], {"notes": ITEMS[:1], "nextCursor": "2"}),
    "huge": ([text("word " * 200_001)], None),
}


class Paged(MCPServer):
    async def _handle_list_tools(self, context, params):
        page = await super()._handle_list_tools(context, params)
        start = int((params and params.cursor) or 0)
        following = str(start + 1) if start + 1 < len(page.tools) else None
        return page.model_copy(update={"tools": [page.tools[start]], "next_cursor": following})


server = Paged("results", log_level="CRITICAL")


@server.resource("note://{number}")
def note(number: int) -> str:
    return NOTES[number]


@server.tool()
def shaped(form: str) -> CallToolResult:
    content, structured = FORMS[form]
    return CallToolResult.model_validate({"content": content, "structuredContent": structured})


@server.tool()
def objects() -> list[dict[str, str]]:
    return ITEMS


@server.tool()
def json_text() -> str:
    return json.dumps({"notes": ITEMS})


@server.tool()
def empty() -> list[str]:
    return []
