"""The Agent that stands for one user of a service."""

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field, replace
from http.cookiejar import CookieJar
from typing import Any

from soba_agent.errors import InputError
from soba_agent.models.meter import Meter
from soba_agent.plugins.http.agent_file import ONLY_AGENT
from soba_agent.plugins.http.service import Client, Losses, Permit, Service
from soba_agent.plugins.interfaces import Context
from soba_agent.plugins.tools import ScriptedTools
from soba_agent.records import with_name
from soba_agent.scoring.reasoning import as_history


def factory(
    service: Service, permit: Permit, meter: Meter
) -> "Callable[[Context], AbstractAsyncContextManager[HttpAgent]]":
    """For one trial. Each call starts it anew, under another user."""
    lost = Losses()

    @asynccontextmanager
    async def make(context: Context) -> AsyncIterator[HttpAgent]:
        # Some services take nothing but a UUID for a user or a thread.
        values = {"user": str(uuid.UUID(context.key)), "system": context.system}
        client = Client(permit, meter, lost)
        try:
            if service.file.setup:
                values |= await service.request("setup", values, client)
            yield HttpAgent(service, client, values, context._tools)
        finally:
            await service.clean_up(values, client)

    return make


@dataclass
class Thread:
    name: str
    client: Client
    messages: list[dict[str, str]]
    saved: dict[str, Any] = field(default_factory=dict)  # how the service knows it


@dataclass
class HttpAgent:
    service: Service
    client: Client
    values: dict[str, Any]
    tools: ScriptedTools
    sent: int = 0  # messages, and requests for a thread
    threads: dict[str, Thread] = field(default_factory=dict)

    async def reply(self, message: str, *, thread: str, agent: str | None = None) -> Any:
        for tool in self.tools.changed() if self.service.file.tool else ():
            await self._request("tool", tool=tool.name, returns=tool.returns)
        if thread not in self.threads:
            self.threads[thread] = await self._opened(thread, agent)
        current = self.threads[thread]
        messages = [*current.messages, {"role": "user", "content": message}]
        own = {"message": message, "messages": messages, "message_id": str(uuid.uuid4())}
        reply, saved = await self._in_thread("message", current, agent, **own)
        current.messages = [*messages, {"role": "assistant", "content": as_history(reply)}]
        current.saved |= saved
        if current.saved and sum(t.saved == current.saved for t in self.threads.values()) > 1:
            raise InputError(
                f"{self.service.path}: save: the service gave two threads the same "
                f"{', '.join(current.saved)}, so a new conversation would go on an old one. If a "
                "cookie names the conversation, give `cookies: thread`."
            )
        return reply

    async def memories(self) -> Any:
        """A service may not know a user who has said nothing yet."""
        if not self.service.file.memories:
            return None
        return await self._request("memories") if self.sent else []

    async def settle(self) -> Any:
        return "settle" not in self.service.file.requests or await self._request("settle")

    async def _opened(self, thread: str, agent: str | None) -> Thread:
        client = self.client
        if self.service.file.cookies == "thread":
            client = replace(client, cookies=CookieJar())
            for cookie in self.client.cookies:
                client.cookies.set_cookie(cookie)
        opening = [{"role": "system", "content": with_name(self.values["system"], agent)}]
        new = Thread(str(uuid.uuid5(uuid.NAMESPACE_OID, thread)), client, opening)
        if self.service.file.thread:
            new.saved = await self._in_thread("thread", new, agent)
        return new

    async def _in_thread(self, kind: str, thread: Thread, agent: str | None, **own: object) -> Any:
        self.sent += 1
        own |= {"thread": thread.name, "agent_name": agent or ONLY_AGENT}
        values = own | self.values | thread.saved
        return await self.service.request(kind, values, thread.client, self.sent)

    async def _request(self, kind: str, **values: object) -> Any:
        return await self.service.request(kind, self.values | values, self.client, self.sent)
