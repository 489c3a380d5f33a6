"""Agents made from what users already have: a compiled LangGraph graph, or a plain function."""

import asyncio
import inspect
import uuid
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    SystemMessage,
    convert_to_messages,
)

from soba_agent.errors import InputError
from soba_agent.plugins.interfaces import Agent
from soba_agent.records import with_name
from soba_agent.scoring.reasoning import as_history, has_reasoning

Messages = list[BaseMessage]
Hook = Callable[[], Any] | None


def from_function(
    function: Callable[[Messages], Any],
    *,
    system: str | None,
    memories: Hook = None,
    settle: Hook = None,
) -> Agent:
    """An agent from a function, sync or async, that gets a thread's messages and gives the reply.

    The reply may be text or a message. `system` opens each thread: pass `context.system`, which
    tells the year, or None if the function sends that itself. `memories` and `settle` become the
    agent's methods of those names.
    """
    return _Function(function, system, memories, settle)


def from_graph(
    graph: Any,
    *,
    system: str | None,
    to_input: Callable[[Messages], Any] | None = None,
    to_reply: Callable[[Any], Any] | None = None,
    memories: Hook = None,
    settle: Hook = None,
    **options: Any,
) -> Agent:
    """An agent from a compiled LangGraph graph. `options`, such as `config`, go to each call.

    `system` opens each thread: pass `context.system`, which tells the year, or None if the graph
    sends that itself. A graph whose state has no `messages` needs `to_input`, from the messages
    that it has no record of to its input, and `to_reply`, from its output to the reply.
    `memories` and `settle` become the agent's methods of those names.
    """
    if not hasattr(graph, "ainvoke"):
        raise InputError(f"from_graph() needs a compiled graph, not a {type(graph).__name__}.")
    if not (to_input and to_reply) and "messages" not in getattr(graph, "channels", ["messages"]):
        raise InputError(
            "The graph has no `messages`, so from_graph() needs to_input and to_reply."
        )
    return _Graph(graph, system, to_input, to_reply, options, memories, settle)


def _opening(system: str | None, agent: str | None) -> Messages:
    return [SystemMessage(with_name(system, agent))] if system else []


def _text(reply: Any) -> Any:
    return str(reply.text) if isinstance(reply, BaseMessage) else reply


@dataclass
class _Function:
    function: Callable[[Messages], Any]
    system: str | None
    memories: Hook
    settle: Hook
    threads: dict[str, Messages] = field(default_factory=dict)

    def reply(self, message: str, *, thread: str, agent: str | None = None) -> str | Awaitable[str]:
        """Not itself async, so that a sync function runs on the plug-in's own thread."""
        sent = [*self.threads.get(thread, _opening(self.system, agent)), HumanMessage(message)]

        def kept(reply: Any) -> Any:
            if isinstance(text := _text(reply), str):
                self.threads[thread] = [*sent, AIMessage(as_history(text))]
            return text

        async def awaited() -> Any:
            return kept(await result)

        result = self.function(list(sent))
        return awaited() if inspect.isawaitable(result) else kept(result)


@dataclass
class _Graph:
    graph: Any
    system: str | None
    to_input: Callable[[Messages], Any] | None
    to_reply: Callable[[Any], Any] | None
    options: Mapping[str, Any]
    memories: Hook
    settle: Hook
    threads: dict[str, Messages] = field(default_factory=dict)  # what no checkpointer holds

    async def reply(self, message: str, *, thread: str, agent: str | None = None) -> Any:
        asked = HumanMessage(message, id=uuid.uuid4().hex)
        sent = [*self.threads.get(thread, _opening(self.system, agent)), asked]
        state = await self._invoke(
            self.to_input(list(sent)) if self.to_input else {"messages": list(sent)}, thread
        )
        if isinstance(state, Mapping) and "__interrupt__" in state:
            raise RuntimeError("The graph was interrupted, and a trial cannot resume it.")
        if self.to_reply:
            reply = _text(self.to_reply(state))
            history = [*sent, AIMessage(as_history(str(reply)))]
        else:
            history = convert_to_messages(state["messages"])
            if not history or not isinstance(history[-1], AIMessage):
                raise RuntimeError("The graph's last message is not the assistant's.")
            reply = _text(history[-1])
            history = list(map(_without_reasoning, history))
            if all(each.id != asked.id for each in history):  # it gave only what it added
                history = [*sent, *history]
        self.threads[thread] = [] if self._saver is not None else history
        return reply

    @property
    def _saver(self) -> Any:
        saver = getattr(self.graph, "checkpointer", None)
        return None if isinstance(saver, bool) else saver

    async def _invoke(self, given: Any, thread: str) -> Any:
        config = dict(self.options.get("config") or {})
        config["configurable"] = {**config.get("configurable", {}), "thread_id": thread}
        options = {**self.options, "config": config}
        if self._saver is not None:
            try:
                await self._saver.aget_tuple({"configurable": {"thread_id": thread}})
            except NotImplementedError:  # as with SqliteSaver and PostgresSaver
                return await asyncio.to_thread(self.graph.invoke, given, **options)
        return await self.graph.ainvoke(given, **options)


def _without_reasoning(message: BaseMessage) -> BaseMessage:
    text = message.content
    if isinstance(message, AIMessage) and isinstance(text, str) and has_reasoning(text):
        return message.model_copy(update={"content": as_history(text)})
    return message
