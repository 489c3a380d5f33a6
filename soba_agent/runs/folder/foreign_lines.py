"""Tells a run's own lines in results.jsonl from lines that were put there from another run."""

from collections import defaultdict

from soba_agent.records import Design, ProtocolName, Result

FORMAT = 2
Stamps = dict[str, dict[ProtocolName, str]]
"""By variant and protocol: a digest of the settings with which the folder began to run them."""


def stamped(result: Result, stamps: Stamps) -> str:
    """A result as its line."""
    stamp = stamps.get(result.variant, {}).get(result.protocol)
    marks = {"format": FORMAT, "run": stamp} if stamp else {"format": FORMAT}
    return result.model_copy(update=marks).model_dump_json()


def take_stamp(result: Result) -> object:
    """Removes the stamp from a result that has just been read, where it looks like a factor."""
    result.labels.pop("format", None)
    return result.labels.pop("run", None)


class LineCheck:
    """To be shown every line, in order."""

    def __init__(self, design: Design, stamps: Stamps) -> None:
        self._design, self._stamps = design, stamps
        self._bits = {part: 1 << place for place, part in enumerate(design.parts)}
        self._completed: dict[tuple[int, int], int] = defaultdict(int)  # one bit a trial

    def why_foreign(self, result: Result, stamp: object) -> str | None:
        design, bit = self._design, self._bits.get((result.variant, result.protocol, result.name))
        if bit is None:
            return (
                f"this run has no {result.protocol} protocol of a variant {result.variant!r} "
                f"with the source {result.source}"
            )
        if not (0 <= result.quartet < design.size and 0 <= result.replicate < design.replicates):
            return f"this run has no replicate {result.replicate} of quartet {result.quartet}"
        if stamp != self._stamps.get(result.variant, {}).get(result.protocol):
            return "it was written under other settings"
        # A run plays a trial again only after an error.
        if self._completed[result.quartet, result.replicate] & bit:
            return f"an earlier line has already completed {result.id} under {result.protocol}"
        if result.outcome != "error":
            self._completed[result.quartet, result.replicate] |= bit
        return None
