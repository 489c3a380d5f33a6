"""What is left to do. A job is a whole quartet, so that a partial run is still paired."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product

from soba_agent.protocols.state import Stated, stated_in
from soba_agent.records import Design, Part, ProtocolName, Result


@dataclass(frozen=True)
class Job:
    quartet: int
    replicate: int
    parts: tuple[Part, ...]
    # By variant and protocol: what the first arm stated, if it is stored and others are not.
    concluded: Mapping[tuple[str, ProtocolName], Stated] = field(default_factory=dict)
    waits: Mapping[str, float] = field(default_factory=dict)  # by variant: those for late writes
    replays_summaries: bool = True  # as the folder has it
    is_check: bool = False  # the leak check of its one part's variant, and no trial


class Backlog:
    def __init__(self, design: Design, results: Iterable[Result]) -> None:
        self._design = design
        self._parts, self._draws = design.parts, [*design.draws.values()]
        bits = {part: 1 << place for place, part in enumerate(self._parts)}
        self._done: dict[tuple[int, int], int] = defaultdict(int)  # one bit a part
        self._concluded: dict[tuple[int, int], dict[tuple[str, ProtocolName], Stated]] = {}
        first_arms = {variant.name: variant.sources[0] for variant in design.variants}
        for result in results:
            place = result.quartet, result.replicate
            bit = bits.get((result.variant, result.protocol, result.name), 0)
            self._done[place] &= ~bit
            if result.outcome != "error":
                self._done[place] |= bit
            if not self.is_pending(*place):
                self._concluded.pop(place, None)
            elif result.source == first_arms.get(result.variant) and (stated := stated_in(result)):
                self._concluded.setdefault(place, {})[result.variant, result.protocol] = stated
        self.planned = design.replicates * sum(self._draws)
        self.done = sum(done.bit_count() for done in self._done.values())

    def is_pending(self, quartet: int, replicate: int) -> bool:
        return self._done.get((quartet, replicate), 0).bit_count() < sum(
            quartet < draws for draws in self._draws
        )

    def __iter__(self) -> Iterator[Job]:
        return self.jobs(range(self._design.size), self._design.stops)

    def jobs(self, quartets: range, stops: Mapping[tuple[str, str], int]) -> Iterator[Job]:
        """New quartets come first, so that trials which always fail cannot hold them up."""
        sizes = [*self._design.with_stops(stops).draws.values()]
        quartets = range(quartets.start, min(quartets.stop, max(sizes)))
        for tried in (False, True):
            for place in product(quartets, range(self._design.replicates)):
                if (place in self._done) == tried:
                    done = self._done.get(place, 0)
                    due = (n for n, draws in enumerate(sizes) if place[0] < draws)
                    if parts := tuple(self._parts[n] for n in due if not done >> n & 1):
                        yield Job(*place, parts, self._concluded.get(place, {}))
