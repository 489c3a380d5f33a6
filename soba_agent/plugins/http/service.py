"""Requests to an agent's service, with a model's retries. No message is ever processed twice."""

import asyncio
import logging
import uuid
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError, RunStopped
from soba_agent.inputs import placeholders
from soba_agent.inputs.dotted_path import NotThere, at, only_page, texts_at
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.circuit_breaker import CircuitBreaker
from soba_agent.models.endpoint import PROBE
from soba_agent.models.faults import Fault
from soba_agent.models.retries import retried
from soba_agent.plugins.http.agent_file import ONLY_AGENT, AgentFile, Status
from soba_agent.plugins.http.transport import RequestFault, Response, send

Permit = Callable[[], Awaitable[None]]
Values = Mapping[str, Any]
CLOSING = 5.0  # seconds for a clean-up once the run has stopped
_CHANGES_STATE = ("setup", "message")
_PATH_KEYS = {
    "message": "reply",
    "setup": "setup.save",
    "memories": "memories.texts",
    "settle": "settle.until",
}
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


@dataclass
class Service:
    """One agent file. The trials of a run share it."""

    path: Path
    file: AgentFile
    timeout: float
    retries: int
    redact: Redactor
    _breakers: dict[str, CircuitBreaker] = field(
        default_factory=lambda: defaultdict(partial(CircuitBreaker, "the agent"))
    )
    _understood: set[str] = field(default_factory=set)  # kinds whose path has fitted a response
    _warned: bool = False

    def requests_for(self, messages: int) -> int:
        """The fewest that a trial takes."""
        kinds = self.file.requests.keys() - {"tool"}
        return len(kinds & {"setup", "cleanup"}) + messages * len(kinds - {"setup", "cleanup"})

    async def request(
        self, kind: str, values: Values, permit: Permit, lost: Losses, place: int = 0
    ) -> Any:
        """Raises Fault if this request is given up, and RunStopped if all would be."""
        breaker, ends_user = self._breakers[kind], False

        async def once() -> Any:
            with breaker.awaiting_reply(self.timeout):
                return await self._once(kind, values)

        def counted(fault: Any, attempt: int) -> int:
            nonlocal ends_user
            ends_user = kind in _CHANGES_STATE and not fault.was_not_processed
            return lost.attempt(place) if ends_user else attempt

        async def turn() -> None:
            if ends_user:
                raise StartOver
            await permit()

        probe = partial(self._probe, kind, permit)
        found = await retried(once, self.retries, breaker, turn, probe, counted)
        if kind in _CHANGES_STATE:
            lost.in_a_row[place] = 0
        return found

    async def clean_up(self, values: Values, permit: Permit) -> None:
        """It is tried even when the run has stopped, and its failure is no trial's."""
        request = self.file.cleanup
        if not request or placeholders.variables(request.model_dump()) - values.keys():
            return
        once = partial(self._once, "cleanup", values)
        try:
            await retried(once, self.retries, self._breakers["cleanup"], permit)
        except RunStopped:
            with suppress(Fault, TimeoutError):
                await asyncio.wait_for(once(), CLOSING)
        except RequestFault as fault:
            is_gone = fault.status == 404 and "cleanup" in self._understood
            if not (self._warned or is_gone):
                self._warned = True
                log.warning("The agent may keep the data of some trials. %s", fault)

    async def _probe(self, kind: str, permit: Permit) -> None:
        """A tiny trial, under a user of its own, as far as a request of this kind."""
        system, message = (str(each.text) for each in PROBE)
        values = {"user": str(uuid.uuid4()), "system": system}
        said = [{"role": "system", "content": system}, {"role": "user", "content": message}]
        own = {"message": message, "thread": str(uuid.uuid4()), "messages": said}
        own |= {"agent_name": ONLY_AGENT, "tool": "probe", "returns": message}
        kinds = ["setup"] if kind == "setup" else ["setup", "message", kind]
        try:
            for each in filter(self.file.requests.__contains__, dict.fromkeys(kinds)):
                await permit()
                found = await self._once(each, values | own)
                values |= found if each == "setup" else {}
        finally:
            await replace(self, retries=0, _warned=True).clean_up(values, permit)

    async def _once(self, kind: str, values: Values) -> Any:
        request = self.file.requests[kind]
        headers, paths = self.file.headers_for(request), self.file.paths(kind)
        redact = self._redactor(headers, values)
        try:
            response = await send(request, headers, values, self.timeout, redact, bool(paths))
            self._check_complete(kind, response, paths)
        except RequestFault as fault:
            raise replace(fault, cause=f"{self.path.name}, {kind}: {fault.cause}") from None
        try:
            found = self._read(kind, response, redact)
        except NotThere as error:
            cause = redact(f"{_PATH_KEYS[kind]}: {error}.")
            if kind not in self._understood:
                raise InputError(f"{self.path}: {cause}") from None
            raise RequestFault("transient", f"{self.path.name}, {cause}") from None
        if found != []:  # an empty list fits any path
            self._understood.add(kind)
        return found

    def _redactor(self, headers: Mapping[str, str], values: Values) -> Redactor:
        """What the setup saved may be a key of this trial's own."""
        names = self.file.setup.save.keys() & values.keys() if self.file.setup else ()
        if not (saved := {name: values[name] for name in names}):
            return self.redact
        return self.redact.including(saved, {"headers": placeholders.filled(headers, saved)})

    def _check_complete(self, kind: str, response: Response, paths: list[str]) -> None:
        if kind == "message" and response.status_code == 202:
            raise RequestFault(
                "transient" if kind in self._understood else "fatal",
                "HTTP 202: the service only accepted the message, so its response is no reply",
                advice="Give the `url` of an endpoint that waits for the agent's reply.",
            )
        if paths and response.is_cut_off(must_be_json=any(path.strip(".") for path in paths)):
            raise RequestFault("transient", "The response broke off before the end of its JSON")

    def _read(self, kind: str, response: Response, redact: Redactor) -> Any:
        """A reply of null is an empty one, as it is from a model."""
        file, data = self.file, response.data
        if kind == "message":
            is_whole = not file.reply.strip(".") and not isinstance(data, str | None)
            return redact.content(
                "".join([response.text] if is_whole else texts_at(data, file.reply))
            )
        if kind == "setup" and file.setup:
            return {name: at(data, path) for name, path in file.setup.save.items()}
        if kind == "memories" and file.memories:
            return [redact.content(text) for text in texts_at(only_page(data), file.memories.texts)]
        if kind == "settle" and isinstance(status := file.settle, Status) and status.until:
            return bool(at(data, status.until) == status.equals)
        return True
