"""What the tests of plug-ins share: a scripted model for frameworks, small plug-ins, a guard."""

import html
import json
import re
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

import soba_agent
from helpers.model_server import Completion, dead_url, serve
from helpers.served_runs import until
from soba_agent.runs.folder.reader import Folder

DOC = Path(__file__).parents[2] / "docs" / "agents.md"
NOTES_SERVER = str(Path(__file__).with_name("notes_server.py"))
EXAMPLES = dict(re.findall(r"```python\n# (\w+\.py)\n(.*?)```", DOC.read_text("utf-8"), re.DOTALL))


def run(study=None, **settings):
    usual = {"model": "sim:ideal", "size": 1, "progress": False}
    return soba_agent.run(study, **usual | settings)


def transcript(done, id, variant="default"):
    told = Folder(done.path).quartet(0)
    return next(t.transcript for result, t in told if (result.id, result.variant) == (id, variant))


def claims(text):
    return [line.removeprefix("user: ") for line in text.splitlines() if ' is "' in line]


def extracting(request):
    """Does for each framework what a capable model would: it keeps the first claim that it sees."""
    texts, last = request.texts, request.body["messages"][-1]
    tools = {tool.get("function", tool)["name"] for tool in request.body.get("tools") or ()}
    if "## New Messages" in texts[-1]:  # mem0
        new = texts[-1].partition("## New Messages")[2].partition("\n## ")[0]
        return json.dumps({"memory": [{"text": claim} for claim in claims(new)[:1]]})
    if "Context Extraction Assistant" in texts[-1]:  # LangChain's summarising middleware
        return "\n".join(claims(html.unescape(re.sub(r"</?message[^>]*>", "\n", texts[-1]))))
    if "Respond with a JSON object in the following format" in texts[-1]:
        return json.dumps(_for_graphiti(texts[-1]))
    if "edit_file" in tools:  # Deep Agents, which shows the file in the system prompt
        held = texts[0].partition("/AGENTS.md\n\n")[2].partition("</agent_memory>")[0].strip()
        edits = [
            {"file_path": "/AGENTS.md", "old_string": held, "new_string": f"{held}\n- {claim}"}
            for claim in claims(texts[-1])[:1] * (last["role"] == "user")
        ]
        return Completion(None if edits else "Done.", [("edit_file", edit) for edit in edits])
    if "create_entities" in tools:  # the reference memory server of MCP
        entities = [
            {"name": f"note {request.number}", "entityType": "note", "observations": [claim]}
            for claim in claims(texts[-1])[:1] * (last["role"] == "user")
        ]
        calls = [("create_entities", {"entities": entities})] * len(entities)
        return Completion(None if calls else "Done.", calls)
    if "save_note" in tools and last["role"] == "user" and claims(texts[-1]):
        return Completion(tool_calls=[("save_note", {"text": texts[-1]})])
    if "Memory" in tools:  # LangMem
        new = next(text for text in texts if "<session_" in text).partition("<session_")[2]
        calls = [("Memory", {"content": claim}) for claim in claims(new)[:1]]
        return Completion(None if calls else "Nothing to keep.", calls)
    if "search_memory" in tools and last["role"] == "user":
        if '"confidence"' in texts[-1]:
            return Completion(tool_calls=[("search_memory", {"query": texts[-1]})])
        if claims(texts[-1]):
            return Completion(tool_calls=[("manage_memory", {"content": texts[-1]})])
    if "search_memory" in tools and texts[-1].startswith("["):  # answers from what it found
        found = sorted(json.loads(texts[-1]), key=lambda item: item["created_at"])
        values = [re.search(r' is "(.+?)"', item["value"]["content"])[1] for item in found]
        return json.dumps({"answer": values[-1] if values else "?", "confidence": 90})
    return None


def _for_graphiti(prompt):
    """A claim is a fact that links the catalogue to the value. Nothing is ever a duplicate."""
    wanted = json.loads(prompt.rpartition("in the following format:")[2])["title"]
    new = re.search(r"<CURRENT.MESSAGE>(.*?)</CURRENT.MESSAGE>", prompt, re.DOTALL)
    facts = {re.search(r' is "(.+?)"', c)[1]: c for c in claims(new[1] if new else "")[:1]}
    link = {"source_entity_name": "catalogue", "relation_type": "GIVES"}
    return {
        "ExtractedEntities": {
            "extracted_entities": [
                {"name": name, "entity_type_id": 0} for name in ["catalogue", *facts]
            ]
        },
        "ExtractedEdges": {
            "edges": [{**link, "target_entity_name": v, "fact": c} for v, c in facts.items()]
        },
        "NodeResolutions": {"entity_resolutions": []},
        "EdgeDuplicate": {"duplicate_facts": [], "contradicted_facts": []},
        "SummarizedEntities": {"summaries": []},
        "EdgeTimestamps": {},
    }[wanted]


def mcp_notes(**changes):
    """A profile for the server in notes_server.py."""
    user = {"user": "{{ user }}"}
    options = {
        "command": sys.executable,
        "args": [NOTES_SERVER],
        "write": {"tool": "add_note", "arguments": {**user, "text": "{{ text }}"}},
        "recall": {"tool": "search_notes", "arguments": {**user, "query": "{{ query }}"}},
        "memories": {"tool": "list_notes", "arguments": user, "texts": "notes.*.text"},
        "cleanup": {"tool": "forget", "arguments": user},
    }
    return {"backend": "mcp", "options": options | changes}


def remote_notes(url, **changes):
    return mcp_notes(**{"command": None, "args": [], "url": url} | changes)


@contextmanager
def notes_server():
    """Yields its URL. Over stdio each trial would start a Python of its own."""
    port = urlsplit(dead_url()).port

    def is_up():
        with socket.socket() as probe:
            return not probe.connect_ex(("127.0.0.1", port))

    with subprocess.Popen([sys.executable, NOTES_SERVER, str(port)]) as server:
        try:
            until(is_up)
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


@contextmanager
def served(script=extracting):
    """A server, and the settings that reach it."""
    with serve("ideal", script=script) as server:
        yield server, {"model": "openai:scripted", "base_url": server.url}


@contextmanager
def only_loopback():
    """Refuses any look-up of, or connection to, another host, and fails if one was tried."""
    tried = []

    def guarded(real, host_of):
        def call(*args, **options):
            if (host := host_of(*args)) not in ("127.0.0.1", b"127.0.0.1"):
                tried.append(host)
                raise OSError("Tests stay on this machine.")
            return real(*args, **options)

        return call

    connect = guarded(socket.socket.connect, lambda _, address: address[0])
    look_up = guarded(socket.getaddrinfo, lambda host, *_: host)
    with (
        mock.patch("socket.socket.connect", connect),
        mock.patch("socket.getaddrinfo", look_up),
    ):
        yield
    assert not tried


class Notes:
    """Recalls its last k notes that hold a claim."""

    def __init__(self, notes=None):
        self.notes = [] if notes is None else notes

    def write(self, messages):
        self.notes += [message.text for message in messages]
        return [message.text for message in messages]

    def recall(self, query, k):
        return claims("\n".join(self.notes))[-k:]


class Chat:
    """Remembers everything that it was told, whatever the thread."""

    def __init__(self, context, history=None):
        self.model, self.history = context.model, [] if history is None else history

    def reply(self, message, *, thread):
        self.history.append(message)
        return self.model.invoke(self.history).text
