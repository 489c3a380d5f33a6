"""What is left to do. A job is a whole quartet, so that a partial run is still paired."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product

from soba_agent.records import SOURCES, Design, ProtocolName, Result, Source

JobItem = tuple[str, ProtocolName, Source]  # variant, protocol, arm


@dataclass(frozen=True)
class Job:
    quartet: int
    replicate: int
    parts: tuple[JobItem, ...]


def job_items(design: Design) -> tuple[JobItem, ...]:
    return tuple(
        (variant.name, protocol, arm)
        for variant in design.variants
        for protocol in variant.protocols
        for arm in SOURCES
    )


class Backlog:
    def __init__(self, design: Design, results: Iterable[Result]) -> None:
        self._design = design
        self._parts = job_items(design)
        bits = {part: 1 << place for place, part in enumerate(self._parts)}
        self._done: dict[tuple[int, int], int] = defaultdict(int)  # one bit a part
        for result in results:
            bit = bits.get((result.variant, result.protocol, result.source), 0)
            self._done[result.quartet, result.replicate] &= ~bit
            if result.outcome != "error":
                self._done[result.quartet, result.replicate] |= bit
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
                    yield Job(*place, tuple(parts))
