"""What users implement, and what their factories are given."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, Self

from soba_agent.errors import InputError
from soba_agent.plugins.tools import ScriptedTools
from soba_agent.records import Fact, Recalled, Scenario, Step

if TYPE_CHECKING:
    from langchain_core.embeddings import Embeddings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import BaseMessage
    from langchain_core.tools import BaseTool


class Memory(Protocol):
    """One trial's store. Methods may be sync or async.

    Four more are optional. `copy()`, which returns an independent Memory with the same notes (or
    None if it cannot), lets all three branches of the iterations run. `memories()` returns every
    stored text, for the diagnosis. `delete(text)` removes one note, for `update: rewrite`,
    `rebuild_every` and interventions. `settle()` returns once writes in the background are done,
    or else False.
    """

    def write(self, messages: "Sequence[BaseMessage]") -> Sequence[str] | Awaitable[Sequence[str]]:
        """Store what is worth keeping of these messages, and return the texts stored."""

    def recall(self, query: str, k: int) -> Sequence[Recalled] | Awaitable[Sequence[Recalled]]:
        """About k notes, in the order in which the model should read them."""


class RewritableMemory(Memory, Protocol):
    def delete(self, text: str) -> Awaitable[None] | None: ...


class Agent(Protocol):
    """One trial's agent. The dialogue keeps one thread; the memory protocol has one a turn.

    It may also have `memories()` and `settle()`, as a Memory may. If `reply` takes `agent` too,
    that is the name of the one that is spoken to, where a scenario has several.
    """

    def reply(self, message: str, *, thread: str) -> str | Awaitable[str]: ...


class FactWithTruth(Fact):
    true_value: str  # the one that the reports favour in the end

    @classmethod
    def of(cls, scenario: Scenario, final: Step) -> Self:
        subject, right = scenario.subject_of(final), scenario.right(final)
        aliases = {f"{each.name}_aliases": each.aliases for each in subject.candidates}
        known = {**subject.model_dump(), **subject.row_labels, **aliases}
        return cls.model_validate({**known, "true_value": right and right.value})


class EditableMemory(Protocol):
    """What an intervention gets. Its changes are made in order, once it has returned."""

    @property
    def notes(self) -> list[str]:
        """The texts in the memory, oldest first, with the changes so far."""

    @property
    def facts(self) -> Sequence[FactWithTruth]:
        """Those that the trial is about."""

    def add(self, text: str) -> None: ...

    def edit(self, old: str, new: str) -> None: ...

    def remove(self, text: str) -> None: ...

    def send(self, message: str) -> None:
        """Say this as the user. The reply is remembered like any other."""


Intervention = Callable[[int, EditableMemory], Awaitable[None] | None]
"""It is called before each day but the first, with the number of that day."""


@dataclass(frozen=True)
class Context:
    """What a factory gets. It holds nothing from which the right answer could be told."""

    key: str  # never used again, in this run or any other
    system: str
    seed: int
    embeddings: "Embeddings"
    options: Mapping[str, Any] = field(default_factory=dict)  # from the store profile
    _model: "BaseChatModel | None" = None
    _k: int | None = None  # the profile's. None: the store keeps its own defaults
    _tools: ScriptedTools = field(default_factory=ScriptedTools)

    @property
    def tools(self) -> "list[BaseTool]":
        """The scenario's, as LangChain tools. Each takes a `query`, which changes nothing."""
        return self._tools.for_langchain()

    @property
    def model(self) -> "BaseChatModel":
        """The run's model, metered: budgets, retries, the journal and usage cover its calls."""
        if self._model is None:
            raise InputError("The plug-in uses context.model, but no --model was given.")
        return self._model
