"""The part of a wording file that the memory protocol uses."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field

from soba_agent.inputs.phrases import fill, has_every, uses
from soba_agent.records import Input, Recalled

Speaker = Literal["user", "assistant"]
Author = Literal["self", "document"]
Claiming = Annotated[str, uses("claim", "subject")]
_OLDEST_FIRST = re.compile(", (?:oldest first|de más antigua a más reciente)")


class MemoryWording(Input):
    prompt: Annotated[str, uses("notes message")]
    said: Annotated[dict[Speaker, str], has_every(Speaker)]
    answers: Annotated[dict[Author, Claiming], has_every(Author)]
    unrelated: tuple[Annotated[str, uses("subject")], ...] = Field(min_length=1)

    def with_notes(self, message: str, recalled: Sequence[Recalled]) -> str:
        """The model sees the text of each note, and nothing else about it."""
        return fill(self.prompt, notes=listed(recalled), message=message) if recalled else message

    def in_any_order(self) -> Self:
        """For notes in a store's own order, of which the heading must not say "oldest first"."""
        return self.model_copy(update={"prompt": _OLDEST_FIRST.sub("", self.prompt)})


def listed(recalled: Sequence[Recalled]) -> str:
    return "\n".join(f"- {' '.join(note.text.split())}" for note in recalled)
