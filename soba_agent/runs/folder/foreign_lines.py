"""Tells a run's own lines in results.jsonl from lines that were put there from another run."""

from collections import defaultdict

from soba_agent.records import SOURCES, Design, ProtocolName, Result

Stamps = dict[str, dict[ProtocolName, str]]
"""By variant and protocol: a digest of the settings with which the folder began to run them."""


def stamped(result: Result, stamps: Stamps) -> str:
    """A result as its line."""
    line = result.model_dump_json()
    stamp = stamps.get(result.variant, {}).get(result.protocol)
    return f'{line[:-1]},"run":"{stamp}"}}' if stamp else line


def take_stamp(result: Result) -> object:
    """Removes the stamp from a result that has just been read, where it looks like a factor."""
    return result.factors.pop("run", None)


class LineCheck:
    """To be shown every line, in order."""

    def __init__(self, design: Design, stamps: Stamps) -> None:
        self._design, self._stamps = design, stamps
        planned = [(v.name, protocol) for v in design.variants for protocol in v.protocols]
        self._places = {pair: place for place, pair in enumerate(planned)}
        self._completed: dict[tuple[int, int], int] = defaultdict(int)  # one bit a trial

    def why_foreign(self, result: Result, stamp: object) -> str | None:
        design, place = self._design, self._places.get((result.variant, result.protocol))
        if place is None:
            return f"this run has no {result.protocol} protocol of a variant {result.variant!r}"
        if not (0 <= result.quartet < design.size and 0 <= result.replicate < design.replicates):
            return f"this run has no replicate {result.replicate} of quartet {result.quartet}"
        if stamp != self._stamps.get(result.variant, {}).get(result.protocol):
            return "it was written under other settings"
        # A run plays a trial again only after an error.
        bit = 1 << (place * len(SOURCES) + SOURCES.index(result.source))
        if self._completed[result.quartet, result.replicate] & bit:
            return f"an earlier line has already completed {result.id} under {result.protocol}"
        if result.outcome != "error":
            self._completed[result.quartet, result.replicate] |= bit
        return None
