"""What a comparison returns. `ComparisonReport` is `soba compare --json`."""

from typing import Any, Literal

from pydantic import Field

from soba_agent.analysis.figures import Differences, ReportWarning, SideFigures, Verdict
from soba_agent.records import Declaration, Estimate, ProtocolName, Purpose, Record, Usage, Variant

GateOutcome = Literal["pass", "worse", "too_small", "incomplete", "unmatched", "invalid", "leak"]


class ComparedSide(Record):
    """One side of a comparison: a variant of a run."""

    label: str  # unique: the variant's name, the run's label, or "run/variant"
    run: str
    simulated: bool
    settings: Variant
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
    rank: int | None  # by accuracy, and shared in a tie; None: it has no verdict
    tied_with: tuple[str, ...]  # the sides whose accuracy the data cannot tell from this one's
    verdict: Verdict
    figures: dict[str, Any]  # of accuracy, the main errors and the primary metric
    recalled_tokens: float | None
    total_usage: Usage  # as if every trial had run alone


class GateCheck(Record):
    figure: str  # a metric's name, or an arm of a scenario
    worse_by: Estimate  # paired. Positive: less accuracy, or more errors
    outcome: GateOutcome
    quartets_needed: int | None  # if too small; None also if no run of a sane size would do


class SideGate(Record):
    """One candidate against its baseline, under one protocol."""

    label: str
    baseline: str
    protocol: ProtocolName
    outcome: GateOutcome
    unmatched: dict[str, str] = Field(default_factory=dict)  # settings that only the baseline had
    quartets: int = 0
    missing: int = 0  # trials of the baseline's size that either side lacks
    quartets_needed: int | None = None
    checks: tuple[GateCheck, ...] = ()  # none if the sides are unmatched, or one is invalid


class Gate(Record):
    margin: float  # a fraction, like the differences
    passed: bool
    sides: tuple[SideGate, ...]


class ComparisonReport(Record):
    baseline: str  # the first side's label
    experiment: Declaration
    simulated: bool  # true if any side is
    max_size: int | None  # the quartets that every side's facts fill; None: facts are invented
    ranking: tuple[RankedSide, ...]  # by protocol, then the best first
    sides: tuple[ComparedSide, ...]  # the baseline first
    differences: tuple[SideDifferences, ...]  # by side, then protocol; one Holm family
    warnings: tuple[ReportWarning, ...]  # those of the comparison, then each side's own
    gate: Gate | None = None  # with --fail-if-worse
