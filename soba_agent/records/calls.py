"""Calls to a model: what they gave, and what they took."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

from pydantic import Field

from soba_agent.records.base import Input, Purpose, Record


class Message(Record):
    role: Literal["system", "user", "assistant"]
    text: str


class Usage(Record):
    """What calls took. None means unknown, and one unknown part makes a total unknown."""

    calls: int = 0
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    cost: float | None = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return total((self, other))

    def __mul__(self, times: float) -> "Usage":
        counts = {name: n and math.ceil(n * times) for name, n in self if name != "cost"}
        return Usage(**counts, cost=self.cost and self.cost * times)


def total(usages: Iterable[Usage]) -> Usage:
    parts = [(each.calls, each.input_tokens, each.output_tokens, each.cost) for each in usages]
    calls, read, written, cost = zip((0, 0, 0, 0.0), *parts, strict=True)
    return Usage(
        calls=sum(calls),
        input_tokens=None if None in read else sum(read),
        output_tokens=None if None in written else sum(written),
        cost=None if None in cost else round(math.fsum(cost), 12),  # so that order does not matter
    )


def merge_usage(usages: Iterable[Mapping[Purpose, Usage]]) -> dict[Purpose, Usage]:
    usages = list(usages)
    return {
        purpose: total(parts)
        for purpose in get_args(Purpose)
        if (parts := [usage[purpose] for usage in usages if purpose in usage])
    }


class Price(Input):
    """Per million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)

    def of(self, input_tokens: float, output_tokens: float) -> float:
        return round((self.input * input_tokens + self.output * output_tokens) / 1e6, 12)


class Reply(Record):
    """What one call to a model gave."""

    text: str
    cut_off: bool = False  # at the token limit
    cut_cause: str | None = None  # why it got no more tokens, unless that limit was chosen for it
    endless: bool = False  # it was cut off because it repeats itself
    refused: bool = False  # the provider itself marked it as a refusal
    logprobs: tuple[float, ...] | None = None  # of the choices, under the likelihood readout
    logprobs_bounded: bool = False  # the lowest is only an upper bound
    message: dict[str, Any] | None = None  # the whole AIMessage, if it calls tools
    usage: Usage


DISCARDED = "discarded-"
"""Begins the key of a call whose reply no trial uses: a probe, or one broken off or cut off."""


class Call(Record):
    """One line of the journal: a call that has been paid for."""

    quartet: int
    replicate: int
    key: str
    purpose: Purpose
    reply: Reply
