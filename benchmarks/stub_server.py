"""A chat server on 127.0.0.1 that costs next to nothing, so that only its clients are measured."""

import asyncio
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from multiprocessing import get_context
from typing import Any

ANSWER = '{"answer": "unknown", "confidence": 50}'


@dataclass(frozen=True)
class Tally:
    calls: int
    prompts: int  # a sum of digests: equal for the same prompts, in whatever order


@dataclass(frozen=True)
class Stub:
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    def tally(self) -> Tally:
        """What has come since this was last asked."""
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/tally")
        tally = Tally(*json.load(connection.getresponse()))
        connection.close()
        return tally


@contextmanager
def serving(latency: float) -> Iterator[Stub]:
    """The server runs in a process of its own, and waits `latency` seconds before each reply."""
    context = get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_main, args=(latency, theirs), daemon=True)
    process.start()
    try:
        yield Stub(ours.recv())
    finally:
        process.kill()
        process.join()


def _completion(said: list[tuple[str, str]], digest: str) -> dict[str, Any]:
    """Each prompt gets a reply of its own, about as long as a real summary."""
    last = said[-1][1]
    text = ANSWER if '"confidence"' in last else f"Note {digest[:4]}: {last[-200:].strip()}"
    choice = {"index": 0, "message": {"role": "assistant", "content": text}}
    return {
        "id": digest,
        "object": "chat.completion",
        "created": 0,
        "model": "stub",
        "choices": [choice | {"finish_reason": "stop"}],
        "usage": {"prompt_tokens": 200, "completion_tokens": 50, "total_tokens": 250},
    }


def _main(latency: float, pipe: Any) -> None:
    digests: list[int] = []

    async def answer(body: bytes) -> object:
        if not body:
            tally = len(digests), sum(digests)
            digests.clear()
            return tally
        said = [(m["role"], m["content"]) for m in json.loads(body)["messages"]]
        digest = hashlib.sha256(json.dumps(said).encode()).hexdigest()[:12]
        digests.append(int(digest, 16))
        await asyncio.sleep(latency)
        return _completion(said, digest)

    async def connection(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                size = head.partition(b"\r\ncontent-length:")[2].partition(b"\r\n")[0]
                body = json.dumps(await answer(await reader.readexactly(int(size or 0)))).encode()
                writer.write(
                    b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"
                    b"content-length: %d\r\n\r\n%b" % (len(body), body)
                )
        writer.close()

    async def serve() -> None:
        server = await asyncio.start_server(connection, "127.0.0.1", 0, backlog=1024)
        pipe.send(server.sockets[0].getsockname()[1])
        await server.serve_forever()

    asyncio.run(serve())
