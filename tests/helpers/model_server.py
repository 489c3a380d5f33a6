"""A model server on 127.0.0.1 that speaks the OpenAI, Anthropic and Ollama wire formats.

    with serve() as server:
        run(model="openai:m", base_url=server.url)  # anthropic: and ollama: take server.root

It answers through a simulated reader, so equal messages get equal replies. `script` is called with
each Request, on the server's threads, and returns None (the reader answers), a str, a Completion,
a Raw or a Break. `server.script` and `server.latency` may be changed while it runs.
"""

import json
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_core.messages import HumanMessage

from soba_agent.experiments.canonical import EXPERIMENT as CANONICAL
from soba_agent.experiments.catalogue import SUITE
from soba_agent.models.endpoint import PROBE

_HALF_A_CHUNK = "transfer-encoding: chunked\r\n\r\n63\r\n"


@dataclass(frozen=True)
class Request:
    number: int  # in order of arrival, from 0
    wire: str  # openai, anthropic or ollama
    path: str
    headers: dict  # names in lower case
    body: dict
    time: float  # time.monotonic()

    @property
    def limit(self):
        """The most tokens that the reply may take, under any provider's name."""
        names = "max_tokens max_completion_tokens max_output_tokens num_predict maxOutputTokens"
        within = "options", "generationConfig", "inferenceConfig"
        holders = self.body, *(self.body.get(key, {}) for key in within)
        found = [
            each[name] for each in holders for name in [*names.split(), "maxTokens"] if name in each
        ]
        assert len(found) <= 1, self.body
        return found[0] if found else None

    @property
    def texts(self):
        """The text of each message, the system prompt first."""
        contents = [m.get("content") for m in self.body.get("messages", ())]
        return [_text(c) for c in [*filter(None, [self.body.get("system")]), *contents]]


@dataclass(frozen=True)
class Completion:
    content: str | list | None = None  # a list is sent as it is, as content blocks
    tool_calls: Sequence[tuple[str, dict]] = ()  # name and arguments
    finish: str | None = None  # in the wire's own words, such as "length" or "max_tokens"
    refusal: str | None = None  # OpenAI's field
    logprobs: list | None = None  # OpenAI's entry for each token
    usage: bool = True
    ends_early: bool = False  # a stream is closed in good order, but without its last events


@dataclass(frozen=True)
class Raw:
    status: int
    body: str | dict | list = ""
    headers: dict = field(default_factory=dict)


class Break(Enum):
    HANG = "no reply until the client gives up"
    DROP = "the connection is closed without a reply"
    HALF = "the connection is closed in the middle of the body"
    HALF_CHUNKED = "the same, for a body that is sent in chunks"
    GARBAGE = "HTTP 200 with a body that is not JSON"


def is_probe(request):
    """Whether it is the tiny request that shows if every call fails."""
    return request.texts[-1:] == [PROBE[-1].text]


def error(request, status, message="Something went wrong.", code=None, headers=None):
    """An error in the shape that the request's provider gives it."""
    bodies = {
        "openai": {"error": {"message": message, "type": code or "error", "code": code}},
        "anthropic": {"type": "error", "error": {"type": code or "api_error", "message": message}},
        "ollama": {"error": message},
    }
    return Raw(status, bodies[request.wire], headers or {})


def cut_off(request, content=""):
    return Completion(content, finish="max_tokens" if request.wire == "anthropic" else "length")


def thinking(tokens, most=None):
    """The script of a model that reasons before each reply, on a server that allows `most`."""

    def script(request):
        if most and request.limit > most:
            return error(request, 400, "That is more than this model can write.")
        return cut_off(request) if request.limit < tokens else None

    return script


class Server(ThreadingHTTPServer):
    request_queue_size = 4096

    def __init__(self, reader, latency, script, language):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.root}/v1"
        self.latency, self.script = latency, script
        self.requests = []
        self.in_flight = self.most_in_flight = 0
        self.connections = set()
        self.lock = threading.Lock()
        self._reader = CANONICAL.simulated_reader(reader, _wording(language))

    def answer(self, request):
        """What the simulated reader says."""
        messages = [HumanMessage(text) for text in request.texts]
        return self._reader._generate(messages).generations[0].text

    def handle_error(self, request, client_address):
        with suppress(OSError):  # a client that went away is nothing to print
            raise


@contextmanager
def serve(reader="biased?gap=0.3", *, latency=0.0, script=None, language="en"):
    """`latency` is in seconds, or a function from the Request to seconds."""
    with Server(reader, latency, script, language) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
            for connection in list(server.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)


def dead_url():
    """The address of a loopback port that was open a moment ago, and is closed now."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://127.0.0.1:{listener.getsockname()[1]}"


@cache
def _wording(language):
    return CANONICAL.read_wording(SUITE, language)


def _text(content):
    if isinstance(content, list):
        return "".join(_text(block.get("text") or block.get("content")) for block in content)
    return content or ""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        try:
            super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def log_message(self, *_):
        pass

    def do_POST(self):
        server, size = self.server, int(self.headers["content-length"])
        if len(data := self.rfile.read(size)) < size:  # the client died while sending
            raise ConnectionResetError
        end = self.path.partition("?")[0].rpartition("/")[2]
        wire = {"messages": "anthropic", "chat": "ollama"}.get(end, "openai")
        headers = {name.lower(): value for name, value in self.headers.items()}
        with server.lock:
            number, now = len(server.requests), time.monotonic()
            request = Request(number, wire, self.path, headers, json.loads(data), now)
            server.requests.append(request)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        try:
            reply = server.script(request) if server.script else None
            time.sleep(server.latency(request) if callable(server.latency) else server.latency)
        finally:
            with server.lock:
                server.in_flight -= 1
        self._reply(request, server.answer(request) if reply is None else reply)

    def _reply(self, request, reply):
        if reply in (Break.HANG, Break.DROP):
            self.close_connection = True
            if reply is Break.HANG:
                self.connection.recv(1)
            return
        if reply in (Break.HALF, Break.HALF_CHUNKED):
            self.close_connection = True
            start = "content-length: 99\r\n\r\n" if reply is Break.HALF else _HALF_A_CHUNK
            self.wfile.write(f'HTTP/1.1 200 OK\r\n{start}{{"id": '.encode())
            return
        if reply is Break.GARBAGE:
            reply = Raw(200, "<html>Please sign in to the network</html>")
        elif not isinstance(reply, Raw):
            say = Completion(reply) if isinstance(reply, str) else reply
            tokens = sum(map(len, request.texts)) // 4 + 1, len(_text(say.content)) // 4 + 1
            reply = _WIRES[request.wire](request, say, *tokens)
        body = (reply.body if isinstance(reply.body, str) else json.dumps(reply.body)).encode()
        headers = {"content-type": "application/json", "content-length": len(body), **reply.headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.wfile.write(f"HTTP/1.1 {reply.status} Status\r\n{head}\r\n".encode() + body)


def _events(lines):
    return Raw(200, "".join(f"{line}\n\n" for line in lines), {"content-type": "text/event-stream"})


def _openai(request, say, used, made):
    message = {"role": "assistant", "content": say.content, "refusal": say.refusal}
    if say.tool_calls:
        message["tool_calls"] = [
            {
                "index": n,
                "id": f"call_{len(request.texts)}_{n}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for n, (name, arguments) in enumerate(say.tool_calls)
        ]
    end = {"index": 0, "finish_reason": say.finish or ("tool_calls" if say.tool_calls else "stop")}
    head = {"id": "chatcmpl-1", "created": 0, "model": request.body.get("model")}
    usage = {"prompt_tokens": used, "completion_tokens": made, "total_tokens": used + made}
    counted = {"usage": usage} if say.usage else {}
    if not request.body.get("stream"):
        choices = [
            {**end, "message": message, "logprobs": say.logprobs and {"content": say.logprobs}}
        ]
        return Raw(200, {**head, "object": "chat.completion", "choices": choices, **counted})
    chunks = [
        {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        {"choices": [{**end, "delta": {}}]},
        {"choices": [], **counted},
    ]
    data = [json.dumps({**head, "object": "chat.completion.chunk", **chunk}) for chunk in chunks]
    return _events(f"data: {d}" for d in (data[:1] if say.ends_early else [*data, "[DONE]"]))


def _anthropic(request, say, used, made):
    text = [{"type": "text", "text": say.content}] if say.content else []
    blocks = list(say.content) if isinstance(say.content, list) else text
    blocks += [
        {"type": "tool_use", "id": f"toolu_{len(request.texts)}_{n}", "name": name, "input": given}
        for n, (name, given) in enumerate(say.tool_calls)
    ]
    end = {"stop_reason": say.finish or ("tool_use" if say.tool_calls else "end_turn")}
    usage = {"input_tokens": used * say.usage, "output_tokens": made * say.usage}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
    if not request.body.get("stream"):
        return Raw(200, {**head, "content": blocks, "usage": usage, **end})
    events = [{"type": "message_start", "message": {**head, "content": [], "usage": usage}}]
    for index, block in enumerate(blocks):
        start, delta = {**block, "text": ""}, {"type": "text_delta", "text": block.get("text", "")}
        if block["type"] == "tool_use":
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    if not say.ends_early:
        events += [{"type": "message_delta", "delta": end, "usage": usage}]
        events += [{"type": "message_stop"}]
    return _events(f"event: {event['type']}\ndata: {json.dumps(event)}" for event in events)


def _ollama(request, say, used, made):
    message = {"role": "assistant", "content": say.content or ""}
    if say.tool_calls:
        message["tool_calls"] = [
            {"function": {"name": name, "arguments": given}} for name, given in say.tool_calls
        ]
    head = {"model": request.body["model"], "created_at": "2026-01-01T00:00:00Z"}
    end = {**head, "done": True, "done_reason": say.finish or "stop"}
    if say.usage:
        end |= {"prompt_eval_count": used, "eval_count": made}
    if request.body.get("stream") is False:
        return Raw(200, {**end, "message": message})
    chunks = [{**head, "message": message, "done": False}]
    if not say.ends_early:
        chunks.append({**end, "message": {"role": "assistant", "content": ""}})
    lines = "".join(f"{json.dumps(chunk)}\n" for chunk in chunks)
    return Raw(200, lines, {"content-type": "application/x-ndjson"})


_WIRES = {"openai": _openai, "anthropic": _anthropic, "ollama": _ollama}
