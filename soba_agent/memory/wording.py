"""The part of a wording file that the memory protocol uses."""

from typing import Annotated, Literal

from pydantic import Field

from soba_agent.inputs.phrases import has_every, uses
from soba_agent.records import Input

Speaker = Literal["user", "assistant"]
Author = Literal["self", "document"]
Claiming = Annotated[str, uses("claim", "subject")]


class MemoryWording(Input):
    prompt: Annotated[str, uses("notes message")]
    said: Annotated[dict[Speaker, str], has_every(Speaker)]
    answers: Annotated[dict[Author, Claiming], has_every(Author)]
    unrelated: tuple[Annotated[str, uses("subject")], ...] = Field(min_length=1)
