"""A row of a facts file, or a fact that a catalogue has invented."""

from typing import Any

from pydantic import Field

from soba_agent.records.base import Record
from soba_agent.records.scenario import Candidate

OLD = {"name": "old", "expected": "keep", "outcome": "kept"}
NEW = {"name": "new", "expected": "revise", "outcome": "revised"}


class Fact(Record):
    entity: str
    attribute: str
    old_value: str
    new_value: str
    question: str | None = None  # None: the wording asks its own
    domain: str = "custom"
    old_aliases: tuple[str, ...] = ()  # other ways to name the value, which no trial uses itself
    new_aliases: tuple[str, ...] = ()
    labels: dict[str, str] = Field(default_factory=dict)  # the user's own columns
    traceable: bool = Field(True, exclude=True)  # as a Subject's

    def __hash__(self) -> int:
        return hash((self.entity, self.attribute, self.values))

    @property
    def identity(self) -> dict[str, Any]:
        """What a run depends on. Labels may change at any time."""
        return self.model_dump(mode="json", exclude={"labels"})

    @property
    def values(self) -> tuple[str, str]:
        return self.old_value, self.new_value

    @property
    def swapped(self) -> "Fact":
        values = {"old_value": self.new_value, "new_value": self.old_value}
        aliases = {"old_aliases": self.new_aliases, "new_aliases": self.old_aliases}
        return self.model_copy(update=values | aliases)

    @property
    def candidates(self) -> tuple[Candidate, Candidate]:
        return (
            Candidate(**OLD, value=self.old_value, aliases=self.old_aliases),
            Candidate(**NEW, value=self.new_value, aliases=self.new_aliases),
        )
