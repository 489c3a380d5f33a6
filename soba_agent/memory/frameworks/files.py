"""Deep Agents' memory: a file, AGENTS.md, that the model reads whole and edits with tools."""

from collections.abc import Sequence
from copy import copy
from typing import Self

from langchain_core.messages import BaseMessage

from soba_agent.errors import needs_extra
from soba_agent.memory.outline import notes_in
from soba_agent.memory.ranking import by_age, nearest
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

with needs_extra("deepagents", "The files store"):
    from deepagents.backends import StateBackend
    from deepagents.backends.utils import create_file_data, file_data_to_string
    from deepagents.middleware import FilesystemMiddleware, MemoryMiddleware

    from soba_agent.memory.tool_writer import ToolWriter

PATH = "/AGENTS.md"
HEADING = "# Memory"  # an edit needs some text to replace


class Options(Input):
    instructions: str | None = None  # they stand before Deep Agents' own


class Files:
    """A note is a line with its headings. The files are the agent's state, and reach no disk."""

    def __init__(self, context: Context) -> None:
        self._context, backend = context, StateBackend()
        middleware = [
            FilesystemMiddleware(backend=backend, tools=["read_file", "write_file", "edit_file"]),
            MemoryMiddleware(backend=backend, sources=[PATH]),
        ]
        instructions = Options(**context.options).instructions
        self._writer = ToolWriter(context.model, instructions, middleware=middleware)
        self._files = {PATH: create_file_data(f"{HEADING}\n")}
        self._notes: list[str] = []  # oldest first

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        self._files = (await self._writer.write(messages, files=dict(self._files)))["files"]
        before, self._notes = set(self._notes), by_age(self._notes, self._lines())
        return [note for note in self._notes if note not in before]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        if self._context._k is None:
            return [Recalled(text=line) for line in self._lines()]
        return await nearest(self._context.embeddings, query, self._notes, k)

    def memories(self) -> list[str]:
        return list(self._notes)

    def delete(self, text: str) -> None:
        """The other notes, which name their own headings, become one list."""
        lines, self._notes = self._lines(), [*self._notes]
        lines.remove(text)
        self._notes.remove(text)
        kept = "".join(f"- {line}\n" for line in lines)
        self._files = {**self._files, PATH: create_file_data(f"{HEADING}\n{kept}")}

    def copy(self) -> Self:
        return copy(self)  # a write replaces the files and the notes, and never changes them

    def _lines(self) -> list[str]:
        """Of the one file that Deep Agents loads. What the model writes elsewhere is never seen."""
        return notes_in(file_data_to_string(self._files[PATH]), HEADING)


def make(context: Context) -> Files:
    context.model.bind_tools([Options])  # refuses a model that could store nothing
    return Files(context)
