"""The Agent that stands for one user of a service."""

import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from soba_agent.plugins.http.agent_file import ONLY_AGENT
from soba_agent.plugins.http.service import Losses, Permit, Service
from soba_agent.plugins.interfaces import Context
from soba_agent.plugins.tools import ScriptedTools
from soba_agent.records import with_name
from soba_agent.scoring.reasoning import as_history


def factory(
    service: Service, permit: Permit
) -> "Callable[[Context], AbstractAsyncContextManager[HttpAgent]]":
    """For one trial. Each call starts it anew, under another user."""
    lost = Losses()

    @asynccontextmanager
    async def make(context: Context) -> AsyncIterator[HttpAgent]:
        # Some services take nothing but a UUID for a user or a thread.
        values = {"user": str(uuid.UUID(context.key)), "system": context.system}
        try:
            if service.file.setup:
                values |= await service.request("setup", values, permit, lost)
            yield HttpAgent(service, permit, lost, values, context._tools)
        finally:
            await service.clean_up(values, permit)

    return make


@dataclass
class HttpAgent:
    service: Service
    permit: Permit
    lost: Losses
    values: dict[str, Any]
    tools: ScriptedTools
    sent: int = 0
    threads: dict[str, list[dict[str, str]]] = field(default_factory=dict)

    async def reply(self, message: str, *, thread: str, agent: str | None = None) -> Any:
        for tool in self.tools.changed() if self.service.file.tool else ():
            await self._request("tool", tool=tool.name, returns=tool.returns)
        opening = [{"role": "system", "content": with_name(self.values["system"], agent)}]
        messages = [*self.threads.get(thread, opening), {"role": "user", "content": message}]
        name = str(uuid.uuid5(uuid.NAMESPACE_OID, thread))
        self.sent += 1
        own = {"message": message, "thread": name, "messages": messages}
        reply = await self._request("message", **own, agent_name=agent or ONLY_AGENT)
        self.threads[thread] = [*messages, {"role": "assistant", "content": as_history(reply)}]
        return reply

    async def memories(self) -> Any:
        """A service may not know a user who has said nothing yet."""
        if not self.service.file.memories:
            return None
        return await self._request("memories") if self.sent else []

    async def settle(self) -> Any:
        return "settle" not in self.service.file.requests or await self._request("settle")

    async def _request(self, kind: str, **values: object) -> Any:
        return await self.service.request(
            kind, self.values | values, self.permit, self.lost, self.sent
        )
