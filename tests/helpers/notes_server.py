"""An MCP server that keeps notes by user. It speaks stdio, or HTTP on the port that it is given."""

import sys
from collections import defaultdict

from mcp.server import MCPServer

server = MCPServer("notes", log_level="ERROR")
notes = defaultdict(list)


@server.tool()
def add_note(user: str, text: str) -> str:
    """Keep a note."""
    notes[user].append(text)
    return "Kept."


@server.tool()
def search_notes(user: str, query: str) -> list[str]:
    """The six notes that share most words with the query, the best first."""
    return sorted(notes[user], key=lambda note: -len({*note.split()} & {*query.split()}))[:6]


@server.tool()
def list_notes(user: str) -> dict[str, list[dict[str, str]]]:
    """Every note."""
    return {"notes": [{"text": text} for text in notes[user]]}


@server.tool()
def forget(user: str) -> str:
    """Delete every note."""
    notes.pop(user, None)
    return "Forgotten."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
