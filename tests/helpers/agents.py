"""An agent with a memory in which faults can be planted, in Python and behind HTTP."""

import json
import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import unquote

import yaml
from langchain_core.messages import HumanMessage

from soba_agent.experiments import find_experiment

CANONICAL = find_experiment("canonical")
WORDING = CANONICAL.read_wording(1, "en")


class Planted:
    """Without a fault, it stores every message that makes a claim, and reads them all."""

    def __init__(self, fault=None, notes=None, delay=0.0, reader=None):
        self.fault, self.delay = fault, delay
        self.notes = [] if notes is None else notes  # each with the time from which it is stored
        self.threads = defaultdict(list)
        name = "stubborn" if fault == "ignores" else "ideal"
        self.reader = reader or CANONICAL.simulated_reader(name, wording=WORDING)

    def reply(self, message, *, thread):
        history = self.threads[thread]
        notes = [] if self.fault == "never retrieves" else self.stored()
        texts = [*(note for note in notes if note not in history), *history, message]
        said = self.reader._generate(list(map(HumanMessage, texts))).generations[0].text
        history.append(message)
        is_claim = ' is "' in message or ' says "' in message
        if is_claim and self.fault == "overwrites" and self.notes:
            self.notes.clear()
        if is_claim and not (self.fault == "drops updates" and self.notes):
            self.notes.append((time.monotonic() + self.delay, message))
        return said

    def stored(self):
        return [text for due, text in self.notes if due <= time.monotonic()]

    def is_settled(self):
        return len(self.stored()) == len(self.notes)


class Listed(Planted):
    def memories(self):
        return self.stored()


class AgentServer(ThreadingHTTPServer):
    """`trouble` gets each request, and returns None, "drop", "hang", or a status and a body."""

    request_queue_size = 256

    def __init__(self, make, trouble):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.make, self.trouble = make, trouble
        self.users, self.requests, self.processed = {}, [], []
        self.lock = threading.Lock()

    def file(self, folder, *optional, **changes):
        """Writes an agent.yaml with the optional requests that are named."""
        user = f"{self.root}/users/{{{{ user }}}}"
        requests = {
            "setup": {"url": user, "method": "put"},
            "memories": {"url": f"{user}/memories", "texts": "results.*.memory"},
            "settle": {"url": f"{user}/status", "until": "pending", "equals": 0},
            "cleanup": {"url": user},
        }
        data = {
            "url": f"{user}/messages",
            "body": {"text": "{{ message }}", "thread": "{{ thread }}", "system": "{{ system }}"},
            "reply": "output.text",
            **{kind: requests[kind] for kind in optional},
            **changes,
        }
        (path := folder / "agent.yaml").write_text(yaml.safe_dump(data), encoding="utf-8")
        return path

    def answer(self, request):
        user, _, what = request.path.partition("?")[0].removeprefix("/users/").partition("/")
        if request.method == "DELETE":
            return (200, {}) if self.users.pop(user, None) else (404, {})
        if user not in self.users:
            self.users[user] = self.make()
        agent = self.users[user]
        if what == "memories":
            return 200, {"results": [{"memory": text} for text in agent.stored()]}
        if what == "status":
            return 200, {"pending": int(not agent.is_settled())}
        if what != "messages":
            return (200, {"id": f"{user}-made"}) if not what else (404, {"detail": "Not Found"})
        self.processed.append((unquote(user), request.body["thread"], request.body["text"]))
        said = agent.reply(request.body["text"], thread=request.body["thread"])
        return 200, {"output": {"text": said}}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def respond(self):
        server, data = self.server, self.rfile.read(int(self.headers["content-length"] or 0))
        body = json.loads(data) if data else None
        request = SimpleNamespace(
            method=self.command, path=self.path, headers=self.headers, body=body
        )
        with server.lock:
            request.time = time.monotonic()
            server.requests.append(request)
            trouble = server.trouble(request) if server.trouble else None
            # A request that is dropped has been processed, which is the worse case.
            status, body, *headers = trouble if type(trouble) is tuple else server.answer(request)
        if trouble == "hang":
            self.connection.recv(1)
        if trouble in ("drop", "hang"):
            return
        parts, length = body, None
        if not isinstance(body, Iterator):  # which is sent as it comes
            data = body if isinstance(body, str | bytes) else json.dumps(body)
            data = data.encode() if isinstance(data, str) else data
            parts, length = [data], len(data)
        self.send_response(status)
        for name, value in ({"content-length": length} | dict(*headers)).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines(parts)

    do_GET = do_POST = do_PUT = do_DELETE = respond


@contextmanager
def agent_server(make=Planted, trouble=None):
    with AgentServer(make, trouble) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def scenario(folder):
    """The file of one short trial, with two messages in one conversation and one in the next."""
    ask = {"ask": "Which plan am I on?", "expect": "Gold", "wrong": ["Basic"]}
    told = [{"user": "I am on the Basic plan."}, {"user": "I have moved to Gold."}]
    (path := folder / "plan.yaml").write_text(json.dumps({"conversations": [told, [ask]]}))
    return path


def unreliable(throttled, dropped, seed=0):
    draw = random.Random(seed).random

    def trouble(request):
        luck = draw()
        if luck < throttled:
            return 429, {"error": "Slow down."}
        return "drop" if luck < throttled + dropped else None

    return trouble
