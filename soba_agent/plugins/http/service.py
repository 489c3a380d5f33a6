"""Requests to an agent's service, with a model's retries. No message is ever processed twice."""

import asyncio
import logging
import re
import uuid
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs import placeholders
from soba_agent.inputs.dotted_path import NotThere, only_page, texts_at
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.circuit_breaker import CircuitBreaker
from soba_agent.models.endpoint import PROBE
from soba_agent.models.faults import MAX_MESSAGE, Fault
from soba_agent.models.meter import Meter
from soba_agent.models.responses import call_usage
from soba_agent.models.retries import retried
from soba_agent.plugins.http import reading
from soba_agent.plugins.http.agent_file import ONLY_AGENT, AgentFile, Status, prefix
from soba_agent.plugins.http.stream import Event, flaws
from soba_agent.plugins.http.transport import RequestFault, Response, send
from soba_agent.records import Price, Usage

Permit = Callable[[], Awaitable[None]]
Values = Mapping[str, Any]
CLOSING = 5.0  # seconds for a clean-up once the run has stopped
_CHANGES_STATE = ("setup", "thread", "message")
_LIKE_A_STREAM = re.compile(r"(?:\w*:.*\n\s*+)*?data:(?:.*\n\r?\n| ?\{)|\{.*\}\r?\n\{")
log = logging.getLogger("soba_agent")


class StartOver(Exception):
    """The agent may have processed a message whose reply was lost. Its user is of no more use."""


@dataclass
class Losses:
    """The replies that one trial has lost over all its starts, by the number of the message."""

    in_a_row: Counter[int] = field(default_factory=Counter)  # since that message last got through
    total: int = 0

    def attempt(self, place: int) -> int:
        """Counts one more. Each message has the study's `retries`, as each call to a model has.

        A trial too long ever to get through a flaky line ends once it has lost that many for
        each message that it has reached.
        """
        self.in_a_row[place] += 1
        self.total += 1
        return max(self.in_a_row[place], self.total // (1 + max(self.in_a_row)))


@dataclass(frozen=True)
class Client:
    """One user of the service, and the trial that pays for its requests."""

    permit: Permit
    meter: Meter
    lost: Losses
    cookies: CookieJar = field(default_factory=CookieJar)


@dataclass
class Service:
    """One agent file. The trials of a run share it."""

    path: Path
    file: AgentFile
    timeout: float
    retries: int
    redact: Redactor
    price: Price | None
    _breakers: dict[str, CircuitBreaker] = field(
        default_factory=lambda: defaultdict(partial(CircuitBreaker, "the agent"))
    )
    _understood: set[str] = field(default_factory=set)  # kinds whose path has fitted a response
    _warned: bool = False

    def requests_for(self, messages: int) -> int:
        """What a trial takes if none fails, and each message opens a thread."""
        kinds = self.file.requests.keys() - {"tool"}
        return len(kinds & {"setup", "cleanup"}) + messages * len(kinds - {"setup", "cleanup"})

    async def request(self, kind: str, values: Values, client: Client, place: int = 0) -> Any:
        """Raises Fault if this request is given up, and RunStopped if all would be."""
        breaker, lost, ends_user = self._breakers[kind], client.lost, False

        async def once() -> Any:
            with breaker.awaiting_reply(self.timeout):
                return await self._once(kind, values, client)

        def counted(fault: Any, attempt: int) -> int:
            nonlocal ends_user
            ends_user = kind in _CHANGES_STATE and not fault.was_not_processed
            return lost.attempt(place) if ends_user else attempt

        async def turn() -> None:
            if ends_user:
                raise StartOver
            await client.permit()

        probe = partial(self._probe, kind, client)
        found = await retried(once, self.retries, breaker, turn, probe, counted)
        if kind in _CHANGES_STATE:
            lost.in_a_row[place] = 0
        return found

    async def clean_up(self, values: Values, client: Client) -> None:
        """It is tried even when the run has stopped, and its failure is no trial's."""
        request = self.file.cleanup
        if not request or placeholders.variables(request.model_dump()) - values.keys():
            return
        once = partial(self._once, "cleanup", values, client)
        try:
            await retried(once, self.retries, self._breakers["cleanup"], client.permit)
        except RunStopped:
            with suppress(Fault, TimeoutError):
                await asyncio.wait_for(once(), CLOSING)
        except RequestFault as fault:
            is_gone = fault.status == 404 and "cleanup" in self._understood
            if not (self._warned or is_gone):
                self._warned = True
                log.warning("The agent may keep the data of some trials. %s", fault)

    async def _probe(self, kind: str, payer: Client) -> None:
        """A tiny trial, under a user of its own, as far as a request of this kind."""
        system, message = (str(each.text) for each in PROBE)
        values = {"user": str(uuid.uuid4()), "system": system}
        said = [{"role": "system", "content": system}, {"role": "user", "content": message}]
        own = {"message": message, "thread": str(uuid.uuid4()), "messages": said}
        own |= {"message_id": str(uuid.uuid4()), "agent_name": ONLY_AGENT}
        own |= {"tool": "probe", "returns": message}
        client, kinds = replace(payer, cookies=CookieJar()), [*_CHANGES_STATE, kind]
        try:
            for each in filter(self.file.requests.__contains__, kinds[: kinds.index(kind) + 1]):
                await client.permit()
                found = await self._once(each, own | values, client)
                values |= found if each in ("setup", "thread") else {}
        finally:
            await replace(self, retries=0, _warned=True).clean_up(values, client)

    async def _once(self, kind: str, values: Values, client: Client) -> Any:
        request = self.file.requests[kind]
        headers, cookies = self.file.headers_for(request), [*client.cookies]

        def redactor() -> Redactor:
            """What a response saved or set may be a key of this trial's own."""
            saved = {
                n: values[n] for k in _CHANGES_STATE for n in self.file.saves(k) if n in values
            }
            keys = [{"password": (c.value or "").strip('"')} for c in (*cookies, *client.cookies)]
            if not (saved or keys):
                return self.redact
            filled = {"headers": placeholders.filled(headers, saved)}
            return self.redact.including(saved, keys, filled)

        try:
            response = await send(
                request, headers, values, client.cookies, self.timeout, lambda t: redactor()(t)
            )
            self._check_complete(kind, response, redact := redactor())
            found = self._read(kind, response, values, redact)
            if kind == "message" and self.file.usage:
                await client.meter.add_reported(self._usage(response.events))
        except RequestFault as fault:
            raise replace(fault, cause=f"{self.path.name}, {kind}: {fault.cause}") from None
        except reading.Unfinished as error:
            raise RequestFault("transient", f"{self.path.name}, {kind}: {error}") from None
        except NotThere as error:
            cause = redactor()(f"{prefix(kind)}{error}.")
            if kind not in self._understood:
                raise InputError(f"{self.path}: {cause}") from None
            raise RequestFault("transient", f"{self.path.name}, {cause}") from None
        if found != []:  # an empty list fits any path
            self._understood.add(kind)
        return found

    def _check_complete(self, kind: str, response: Response, redact: Redactor) -> None:
        if kind == "message" and response.status_code == 202:
            raise RequestFault(
                "transient" if kind in self._understood else "fatal",
                "HTTP 202: the service only accepted the message, so its response is no reply",
                advice="Give the `url` of an endpoint that waits for the agent's reply.",
            )
        if not (paths := self.file.paths(kind)):
            return
        must_be_json = all(path.strip(".") for path in paths)
        if response.stream is not None:
            end = self.file.stream.end if kind == "message" else None
            for flaw in flaws(response.stream, end, must_be_json):
                raise RequestFault("transient", " ".join(redact(flaw).split())[:MAX_MESSAGE])
        elif _LIKE_A_STREAM.match(response.text):  # or `reply: .` would score its raw events
            raise RequestFault(
                "fatal",
                f"The response is streamed, but its content type is {response.content_type!r}",
                advice="Have the service send text/event-stream or application/x-ndjson.",
            )
        elif response.is_cut_off(must_be_json):
            raise RequestFault("transient", "The response broke off before the end of its JSON")

    def _read(self, kind: str, response: Response, values: Values, redact: Redactor) -> Any:
        file, events = self.file, response.events
        if kind == "message":
            stream = None if response.stream is None else file.stream
            with reading.key("reply"):
                text = reading.reply(events, file.paths(kind), stream)
            return redact.content(text), self._saved(kind, events, values)
        if kind in _CHANGES_STATE:
            return self._saved(kind, events, values)
        if kind == "memories" and file.memories:
            with reading.key("texts"):
                pages = [only_page(e.data) for e in reading.having(events, file.memories.texts)]
                texts = [text for page in pages for text in texts_at(page, file.memories.texts)]
            return [*map(redact.content, texts)]
        if kind == "settle" and isinstance(status := file.settle, Status) and status.until:
            with reading.key("until"):
                return bool(reading.last_value(events, status.until) == status.equals)
        return True

    def _saved(self, kind: str, events: list[Event], before: Values) -> dict[str, Any]:
        """Some services give a thread's id only in its first reply."""
        saved = {}
        for name, path in self.file.saves(kind).items():
            with suppress(*[NotThere] * (name in before)), reading.key("save"):
                if (value := reading.last_value(events, path)) in (None, "") and kind != "setup":
                    raise NotThere(f"{path} is empty, so it names no thread")
                saved[name] = value
        return saved

    def _usage(self, events: list[Event]) -> Usage:
        """Once the paths have fitted a reply, a count that is missing is an unknown one."""
        counts = {}
        for name, path in self.file.usage or ():
            is_known = "message" in self._understood
            with suppress(*[NotThere] * is_known), reading.key(f"usage.{name}"):
                counts[name] = reading.count(events, path)
        return call_usage(counts.get("input"), counts.get("output"), None, self.price)
