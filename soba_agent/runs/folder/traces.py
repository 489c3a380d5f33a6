"""A line of traces.jsonl, in which what the trials of a job share is stored only once."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

from soba_agent.records import Record, Result, ResultKey, Scenario, Trace, Transcript
from soba_agent.runs.folder.foreign_lines import FORMAT

_LISTS = {"written", "removed"}
_TEXTS = {*_LISTS, "text", "message", "reply", "reports", "remembered", "follow_up"}
_RECORDS = {"subjects", "steps", "turns", "sent", "recalled"}


class TraceLine(Record):
    quartet: int
    format: int = 1
    texts: list[str]
    scenarios: tuple[dict[str, Any], ...] = ()
    traces: list[tuple[ResultKey, dict[str, Any]]]  # transcripts, each with its scenario's place

    @classmethod
    def of(cls, played: Sequence[tuple[Result, Trace]]) -> Self:
        places: dict[str, int] = defaultdict(lambda: len(places))
        scenarios: list[Scenario] = []
        traces = []
        for result, (scenario, transcript) in played:
            scenarios += [scenario] * (scenario not in scenarios)
            place = {"scenario": scenarios.index(scenario)}
            traces.append((result.key, place | _packed(transcript, places)))
        return cls(
            quartet=played[0][0].quartet,
            format=FORMAT,
            scenarios=tuple(_packed(scenario, places) for scenario in scenarios),
            texts=list(places),
            traces=traces,
        )

    def trace(self, packed: dict[str, Any], prompts: bool) -> Trace:
        if not prompts:
            unread: dict[str, Any] = {"sent": (), "marks": {}}
            packed = packed | {"turns": [turn | unread for turn in packed.get("turns", ())]}
        scenario = (self._scenarios if prompts else self._questions)[packed["scenario"]]
        return Trace(scenario, Transcript(**swapped(packed, self.texts)))

    @cached_property
    def _questions(self) -> list[Scenario]:
        asked = (s | {"steps": [e for e in s["steps"] if "question" in e]} for s in self.scenarios)
        return [Scenario(**swapped(each, self.texts)) for each in asked]

    @cached_property
    def _scenarios(self) -> list[Scenario]:
        return [Scenario(**swapped(each, self.texts)) for each in self.scenarios]


def _packed(record: Record, places: dict[str, int]) -> Any:
    return swapped(record.model_dump(exclude_defaults=True), places)


def swapped(data: dict[str, Any], table: Any) -> dict[str, Any]:
    """Texts for their places in the table, or places for their texts."""
    new = dict(data)
    for key, value in data.items():
        if key in _TEXTS and value is not None:
            new[key] = [table[each] for each in value] if key in _LISTS else table[value]
        elif key in _RECORDS and value:
            new[key] = [swapped(each, table) for each in value]
    return new
