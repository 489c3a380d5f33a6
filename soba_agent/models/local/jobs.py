"""The two things that the engine can be asked to do. It fills in the job, then sets its future."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(eq=False)
class Generation:
    """Continue the prompt. The reply includes the end token, if one came."""

    prefill: str
    prompt: list[int]
    max_tokens: int
    temperature: float
    reply: list[int] = field(default_factory=list)
    future: Future[None] = field(default_factory=Future)

    @property
    def size(self) -> int:
        """The most tokens that it can hold in the cache."""
        return len(self.prompt) + self.max_tokens


@dataclass(eq=False)
class Scoring:
    """Score each row: the prompt and one choice, tokenised together."""

    prefill: str
    prompt: list[int]
    choices: list[str]
    rows: list[list[int]]
    logprobs: list[float] = field(default_factory=list)
    future: Future[None] = field(default_factory=Future)

    @cached_property
    def shared(self) -> int:
        """Where scoring starts, which is the same place for every row.

        A choice may merge with the prompt's last token. Every row is then scored from before
        that token, or the sums would be conditional on different texts.
        """
        columns = zip(self.prompt, *(row[:-1] for row in self.rows), strict=False)
        agree = [len(set(column)) == 1 for column in columns]
        return [*agree, False].index(False)

    @property
    def size(self) -> int:
        """The most tokens that it can hold in the cache."""
        return self.shared + sum(len(row) - self.shared for row in self.rows)
