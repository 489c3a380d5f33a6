"""Any memory that is reached through MCP: a server that each trial starts, or one at a URL."""

import logging
import tempfile
import uuid
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import IO, Any, Self

from langchain_core.messages import BaseMessage
from langchain_core.tools import StructuredTool
from pydantic import Field, model_validator

from soba_agent.errors import InputError, needs_extra, suggest
from soba_agent.inputs import placeholders
from soba_agent.inputs.dotted_path import NotThere
from soba_agent.inputs.secrets import Redactor, public
from soba_agent.memory.ranking import by_age, nearest
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

with needs_extra("mcp", "The mcp store"):
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client

    from soba_agent.memory.mcp_results import NotesAt, Unreadable, as_text, notes_of, texts_of
    from soba_agent.memory.tool_writer import ToolWriter

OF_A_TRIAL = ("user", "folder")
STDERR_SHOWN = 600  # characters

# The client logs whatever it cannot parse, keys included. Without a handler Python would print it.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class Call(Input):
    tool: str
    arguments: dict[str, Any] = Field(default_factory=dict)


class Reading(Call, NotesAt):
    pass


class Options(Input):
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str] = Field(default_factory=dict)
    url: str | None = None  # in place of those three
    headers: dict[str, str] = Field(default_factory=dict)
    write: Call | None = None  # for each note
    tools: list[str] | None = Field(None, min_length=1)  # or the model writes, with these
    instructions: str | None = None  # for the model
    recall: Reading
    memories: Reading | None = None
    cleanup: Call | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either `command`, which starts a server, or the `url` of one")
        if (self.write is None) == (self.tools is None):
            raise ValueError(
                "give either `write`, which stores each note, or `tools` for the model"
            )
        if self.write and "text" not in placeholders.variables(self.write.arguments):
            raise ValueError("write.arguments must use {{ text }}")
        more = {"write": ("text", "id"), "recall": ("query", "k")}
        for key, given in self:
            if key == "instructions":
                continue
            value = given.arguments if isinstance(given, Call) else given
            placeholders.check_variables(value, (*OF_A_TRIAL, *more.get(key, ())), key)
        return self


class Server:
    def __init__(self, client: Any, values: Mapping[str, object]) -> None:
        self._client, self._values = client, values

    async def tools(self) -> dict[str, Any]:
        """By name, from every page of the listing."""
        found: dict[str, Any] = {}
        cursor, asked = None, set[str | None]()
        while cursor not in asked:
            asked.add(cursor)
            page = await self._client.list_tools(cursor=cursor)
            found |= {tool.name: tool for tool in page.tools}
            cursor = page.next_cursor
        return found

    async def call(self, call: Call, **values: object) -> Any:
        arguments = placeholders.filled(call.arguments, {**self._values, **values})
        result = await self._client.call_tool(call.tool, arguments)
        if result.is_error:
            raise RuntimeError(f"The MCP tool {call.tool} failed: {as_text(result)}")
        return result

    async def read(self, key: str, reading: Reading, **values: object) -> list[str]:
        result = await self.call(reading, **values)
        try:
            texts = await texts_of(result, self._client)
            return notes_of(texts, result.structured_content, reading, is_listing=key == "memories")
        except NotThere as error:
            raise InputError(f"store: options: {key}.texts: {error}.") from None
        except Unreadable as error:
            raise InputError(f"store: the result of the MCP tool {reading.tool} {error}.") from None

    def as_tool(self, tool: Any) -> StructuredTool:
        async def call(**arguments: Any) -> str:
            """A tool's error goes to the model, which may put its arguments right."""
            result = await self._client.call_tool(tool.name, arguments)
            try:
                return "\n".join(await texts_of(result, self._client)) or as_text(result)
            except Unreadable as error:
                raise InputError(
                    f"store: the result of the MCP tool {tool.name} {error}."
                ) from None

        return StructuredTool(
            name=tool.name,
            description=tool.description or tool.name,
            args_schema=tool.input_schema,
            coroutine=call,
        )


class McpMemory:
    def __init__(self, context: Context, server: Server, tools: Mapping[str, Any]) -> None:
        self._context, self._server, self._options = context, server, Options(**context.options)
        options = self._options
        calls = (options.write, options.recall, options.memories, options.cleanup)
        for name in (*(call.tool for call in calls if call), *(options.tools or ())):
            if name not in tools:
                raise InputError(f"store: the server has no tool {name!r}. {suggest(name, tools)}")
        self._writer = None
        if options.tools:
            if not options.memories:
                raise InputError(
                    "store: options: `tools` needs `memories`, to see what was stored."
                )
            context.model.bind_tools([Call])  # refuses a model that could store nothing
            offered = [server.as_tool(tools[name]) for name in options.tools]
            self._writer = ToolWriter(context.model, options.instructions, offered)
        self._notes: list[str] = []  # oldest first

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        before, texts = set(self._notes), [str(message.text) for message in messages]
        if self._writer:
            await self._writer.write(messages)
        elif self._options.write:
            for text in texts:
                await self._server.call(self._options.write, text=text, id=uuid.uuid4().hex)
        if (listed := await self.memories()) is None:
            self._notes += texts
            return texts
        return [note for note in listed if note not in before]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        found = await self._server.read("recall", self._options.recall, query=query, k=k)
        if self._context._k is None:
            return [Recalled(text=text) for text in found]
        return await nearest(self._context.embeddings, query, sorted(found, key=self._age), k)

    async def memories(self) -> list[str] | None:
        if not self._options.memories:
            return None
        self._notes = by_age(
            self._notes, await self._server.read("memories", self._options.memories)
        )
        return list(self._notes)

    def _age(self, text: str) -> int:
        """A server may add to a note as it recalls it. One that it has reworded comes last."""
        places = (place for place, note in enumerate(self._notes) if note in text)
        return self._notes.index(text) if text in self._notes else next(places, len(self._notes))


@asynccontextmanager
async def make(context: Context) -> AsyncIterator[McpMemory]:
    options = Options(**context.options)
    placeholders.check_environment(options.model_dump(exclude={"instructions"}), "store: options")
    failure = None
    with (
        tempfile.TemporaryDirectory(prefix="soba-mcp-") as folder,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        values, memory = {"user": context.key, "folder": folder}, None
        try:
            async with _connected(options, values, stderr) as client:
                server = Server(client, values)
                yield (memory := McpMemory(context, server, await server.tools()))
                if options.cleanup:
                    await server.call(options.cleanup)
        except Exception as error:
            failure = error
        while isinstance(failure, ExceptionGroup):  # from the client's task groups
            failure = failure.exceptions[0]
        if failure and not (memory or isinstance(failure, InputError)):
            raise _not_started(options, failure, stderr)
    if failure:
        raise failure


@asynccontextmanager
async def _connected(
    options: Options, values: Mapping[str, str], stderr: IO[str]
) -> AsyncIterator[Any]:
    given = placeholders.filled(options.model_dump(), values)
    async with AsyncExitStack() as stack:
        if options.url:
            http = await stack.enter_async_context(create_mcp_http_client(given["headers"]))
            transport = streamable_http_client(given["url"], http_client=http)
        else:
            program = {key: given[key] for key in ("command", "args", "env")}
            transport = stdio_client(StdioServerParameters(**program), stderr)
        yield await stack.enter_async_context(Client(transport))


def _not_started(options: Options, error: Exception, stderr: IO[str]) -> Exception:
    if options.url:
        return ConnectionError(f"The MCP server at {public(options.url)} did not answer: {error!r}")
    stderr.seek(0)
    # Keys are hidden first: half of one, left by the cut, would not be recognised.
    said = " ".join(Redactor(options.model_dump())(stderr.read()).split())[-STDERR_SHOWN:]
    return OSError(
        f"The MCP server {options.command!r} did not start. {error}."
        + f" It wrote: {said}" * bool(said)
    )
