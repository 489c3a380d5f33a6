"""Calls between the driver and one worker, in both directions, through two of Dask's queues."""

import asyncio
import itertools
import pickle
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

from distributed import Queue

from soba_agent.errors import InputError, RunStopped

BEAT = 5.0  # seconds between signs of life
SILENCE = 120.0  # seconds without one, after which the other end is given up
Handler = Callable[..., Awaitable[Any]]


class LinkLost(Exception):
    """The other end has gone, and will not answer."""


class Link:
    """Whatever is sent while a message is under way travels together in the next one."""

    def __init__(self, handlers: Mapping[str, Handler], redact: Callable[[str], str]) -> None:
        self.redact = redact
        self._handlers = handlers
        self._numbers = itertools.count()
        self._answers: dict[int, asyncio.Future[Any]] = {}
        self._outgoing: list[tuple[int | None, str | None, Any]] = []
        self._to_send = asyncio.Event()
        self._serving: set[asyncio.Task[None]] = set()
        self._lost = False

    async def ask(self, name: str, *args: Any) -> Any:
        """What the other end's handler returns or raises."""
        if self._lost:
            raise LinkLost
        number = next(self._numbers)
        self._answers[number] = asyncio.get_running_loop().create_future()
        self._post(number, name, args)
        try:
            return await self._answers[number]
        finally:
            del self._answers[number]

    def tell(self, name: str, *args: Any) -> None:
        self._post(None, name, args)

    async def run(self, client: Any, inbox: str, outbox: str) -> None:
        """Carry messages until either end hangs up. To hang up, cancel this."""
        queues: list[Any] = []
        carriers: list[asyncio.Task[None]] = []
        try:
            queues += [await Queue(name, client) for name in (inbox, outbox)]
            carriers += map(asyncio.create_task, [self._receive(queues[0]), self._send(queues[1])])
            await asyncio.wait(carriers, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._lost = True
            for answer in self._answers.values():
                if not answer.done():
                    answer.set_exception(LinkLost())
            for task in (tasks := [*carriers, *self._serving]):
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            with suppress(Exception):  # the scheduler may be gone
                async with asyncio.timeout(BEAT):
                    for queue in queues:
                        await queue.put(None)  # in ours too: the scheduler still waits on it for us
                        queue.close()

    def _post(self, number: int | None, name: str | None, content: Any) -> None:
        self._outgoing.append((number, name, content))
        self._to_send.set()

    async def _send(self, queue: Any) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT):
                    await self._to_send.wait()
            self._to_send.clear()
            batch, self._outgoing = self._outgoing, []
            await queue.put(pickle.dumps(batch))

    async def _receive(self, queue: Any) -> None:
        while True:
            async with asyncio.timeout(SILENCE):
                batch = await queue.get()
            if batch is None:
                return
            for number, name, content in pickle.loads(batch):
                if name:
                    task = asyncio.create_task(self._serve(number, name, content))
                    self._serving.add(task)
                    task.add_done_callback(self._serving.discard)
                elif (answer := self._answers.get(number)) and not answer.done():
                    failed = isinstance(content, Exception)
                    (answer.set_exception if failed else answer.set_result)(content)

    async def _serve(self, number: int | None, name: str, args: Any) -> None:
        try:
            answer = await self._handlers[name](*args)
        except (InputError, RunStopped) as error:
            answer = error
        except Exception as error:  # it may hold a key, or not survive pickling
            answer = RunStopped(self.redact(f"{type(error).__name__}: {error}"))
        if number is not None:
            self._post(number, None, answer)
