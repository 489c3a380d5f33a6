"""What is left to do. A job is a whole quartet, so that a partial run is still paired."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from soba_agent.records import Design, ProtocolName, Result, Source
from soba_agent.scoring.topics import Conclusions, conclusions_of

JobItem = tuple[str, ProtocolName, Source]  # variant, protocol, arm


@dataclass(frozen=True)
class Job:
    quartet: int
    replicate: int
    parts: tuple[JobItem, ...]
    # By variant and protocol: those of a stored `self` trial, for the arms still to be told.
    concluded: Mapping[tuple[str, ProtocolName], Conclusions] = field(default_factory=dict)
    waits: Mapping[str, float] = field(default_factory=dict)  # by variant: those for late writes
    replays_summaries: bool = True  # as the folder has it
    is_check: bool = False  # the leak check of its one part's variant, and no trial


def job_items(design: Design) -> tuple[JobItem, ...]:
    return tuple(
        (variant.name, protocol, arm)
        for variant in design.variants
        for protocol in variant.protocols
        for arm in variant.sources
    )


class Backlog:
    def __init__(self, design: Design, results: Iterable[Result]) -> None:
        self._design = design
        self._parts = job_items(design)
        bits = {part: 1 << place for place, part in enumerate(self._parts)}
        self._done: dict[tuple[int, int], int] = defaultdict(int)  # one bit a part
        self._concluded: dict[tuple[int, int], dict[tuple[str, ProtocolName], Conclusions]] = {}
        for result in results:
            place = result.quartet, result.replicate
            bit = bits.get((result.variant, result.protocol, result.source), 0)
            self._done[place] &= ~bit
            if result.outcome != "error":
                self._done[place] |= bit
            if not self.is_pending(*place):
                self._concluded.pop(place, None)
            elif result.source == "self" and result.topics:
                concluded = self._concluded.setdefault(place, {})
                concluded[result.variant, result.protocol] = conclusions_of(result)
        self.planned = design.size * design.replicates * len(self._parts)
        self.done = sum(done.bit_count() for done in self._done.values())

    def is_pending(self, quartet: int, replicate: int) -> bool:
        return self._done.get((quartet, replicate), 0).bit_count() < len(self._parts)

    def __iter__(self) -> Iterator[Job]:
        """New quartets come first, so that trials which always fail cannot hold them up."""
        for tried in (False, True):
            for place in product(range(self._design.size), range(self._design.replicates)):
                if (place in self._done) == tried and self.is_pending(*place):
                    done = self._done.get(place, 0)
                    parts = (part for n, part in enumerate(self._parts) if not done >> n & 1)
                    yield Job(*place, tuple(parts), self._concluded.get(place, {}))
