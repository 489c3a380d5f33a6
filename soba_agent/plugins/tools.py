"""The tools that a scenario gives an agent. Each returns what the current step says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from soba_agent.records import Tool

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

UNAVAILABLE = "This tool is not available right now."  # in any step that gives it no result


@dataclass
class ScriptedTools:
    all: Sequence[Tool] = ()
    was_called: bool | None = None  # in this step. None: it has no tool, or calls cannot be seen
    _current: Tool | None = None
    _told: dict[str, str] = field(default_factory=dict)  # to a service

    def offer(self, tool: Tool | None) -> None:
        """Begin a step."""
        self._current, self.was_called = tool, False if tool else None

    def changed(self) -> Iterator[Tool]:
        """For a service, which has tools of its own and must be told what they return."""
        self.was_called = None
        for tool in self.all:
            if (returns := self._returns(tool)) != self._told.get(tool.name, UNAVAILABLE):
                self._told[tool.name] = returns
                yield Tool(name=tool.name, returns=returns)

    def for_langchain(self) -> "list[BaseTool]":
        return [self._for_langchain(tool) for tool in self.all]

    def _returns(self, tool: Tool) -> str:
        is_current = self._current and self._current.name == tool.name
        return self._current.returns if self._current and is_current else UNAVAILABLE

    def _for_langchain(self, tool: Tool) -> "BaseTool":
        from langchain_core.tools import StructuredTool

        def call(query: str = "") -> str:
            if self._current and self._current.name == tool.name:
                self.was_called = True
            return self._returns(tool)

        description = tool.description or f"{tool.name.replace('_', ' ').capitalize()}."
        return StructuredTool.from_function(call, name=tool.name, description=description)
