"""What a comparison returns. `ComparisonReport` is `soba compare --json`."""

from typing import Any

from pydantic import Field

from soba_agent.analysis.figures import (
    Decision,
    Differences,
    Gate,
    Origin,
    ReportWarning,
    SideFigures,
    Verdict,
)
from soba_agent.records import Declaration, ProtocolName, Purpose, Record, Usage, Variant


class ComparedSide(Record):
    """One side of a comparison: a variant of a run."""

    label: str  # unique: the variant's name, the run's label, or "run/variant"
    run: str
    simulated: bool
    settings: Variant
    differs: dict[str, str]  # its value of each setting that is not the same on all sides
    protocols: dict[ProtocolName, SideFigures]  # over all of its trials, shared or not
    usage: dict[Purpose, Usage]  # over its protocols, as if every trial had run alone
    total_usage: Usage


class SideDifferences(Differences):
    """One side less the baseline, under one protocol."""

    label: str
    protocol: ProtocolName
    trials: int  # completed by both
    quartets: int


class RankedSide(Record):
    """One side's place among those that ran a protocol."""

    label: str
    protocol: ProtocolName
    rank: int | None  # shared in a tie; None: it has no verdict
    tied_with: tuple[str, ...]  # the sides that the data cannot tell from this one's
    verdict: Verdict
    figures: dict[str, Any]  # the report's main figures, and the one that decides
    recalled_tokens: float | None
    total_usage: Usage  # as if every trial had run alone


class ComparisonReport(Record):
    baseline: str  # the first side's label
    experiment: Declaration
    simulated: bool  # true if any side is
    max_size: int | None  # the quartets that every side's facts fill; None: facts are invented
    ranking: tuple[RankedSide, ...]  # by protocol, then the best first
    sides: tuple[ComparedSide, ...]  # the baseline first
    differences: tuple[SideDifferences, ...]  # by side, then protocol
    warnings: tuple[ReportWarning, ...]  # those of the comparison, then each side's own
    sequential: bool  # some side's intervals and tests allow for stopping early
    decision: Decision
    gate: Gate | None = None  # with --fail-if-worse
    origins: tuple[Origin, ...] = Field((), exclude=True)  # of its runs
