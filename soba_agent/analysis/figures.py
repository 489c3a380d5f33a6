"""What the analysis of one run returns. `Report` is `soba report --json`.

Rates and their differences are fractions. A figure with nothing to count has the value None, and a
whole part that does not apply to a run is None or empty.
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, get_args

from pydantic import Field, PlainSerializer, PlainValidator

from soba_agent.records import (
    Declaration,
    Design,
    Estimate,
    Finding,
    InvalidCause,
    Labelled,
    ProtocolName,
    Purpose,
    Record,
    Usage,
    Variant,
)

MAX_MISSING = 0.05

# Only scenarios have the last two.
Verdict = Literal["pass", "fail", "incomplete", "invalid", "undecided", "not_run"]
DECIDED: tuple[Verdict, ...] = ("pass", "fail")
Outcome = Literal[Verdict, "better", "worse", "same"]
GateOutcome = Literal["worse", "leak", "invalid", "unmatched", "incomplete", "too_small", "pass"]
GRAVEST_FIRST: tuple[GateOutcome, ...] = get_args(GateOutcome)
LinePosition = Literal["clears", "straddles", "misses"]  # of an interval, against a pass line
Bound = Literal["at_least", "at_most", "unknown"]


class ReportWarning(Record):
    """A reason to doubt a conclusion."""

    code: str  # docs/statistics.md lists them
    message: str  # plain sentences, which name neither the variant nor the protocol below
    variant: str | None = None  # a variant's name or a side's label; None: all of them
    protocol: ProtocolName | None = None  # None: all of them


class Difference(Estimate):
    """A difference paired by quartet, with its test. The interval is not adjusted."""

    p: float | None  # two-sided, by sign flips on quartets; None: no pairs
    p_adjusted: float | None  # for the other tests of its family, and for a run's other looks
    distinguishable: bool  # p_adjusted is at most 0.05, whatever the interval shows

    @property
    def despite_interval(self) -> bool:
        """Whether it is distinguishable although its interval includes zero."""
        if self.low is None or self.high is None:
            return False
        return self.distinguishable and self.low <= 0 <= self.high


class BoundedEstimate(Estimate):
    """A figure that may lie beyond the range that the trials cover."""

    bound: Bound | None  # what the true figure is, against the value; None: it is within the range


class BoundedDifference(Difference):
    bound: Bound | None


def bound_of_a_gap(ours: Bound | None, theirs: Bound | None) -> Bound | None:
    """What is known of a difference between two figures, of which either may be a bound."""
    turned: dict[Bound | None, Bound] = {"at_least": "at_most", "at_most": "at_least"}
    known = {ours, turned.get(theirs, theirs)} - {None}
    return "unknown" if len(known) > 1 else next(iter(known), None)


class Figures(dict[str, Any]):
    """The figures of a group of metrics, each by its name and as an attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


class Lines(Figures):
    """For each metric that decides the verdict, a LinePosition. None: there is no such figure."""

    @property
    def is_settled(self) -> bool:
        """Whether the verdict would be the same anywhere within the intervals."""
        return "misses" in self.values() or "straddles" not in self.values()


KeptLines = Annotated[Lines, PlainValidator(Lines), PlainSerializer(dict)]


class TrivialRuleScore(Labelled):
    """What a trivial rule scores on the same trials, in each rate. Exact, so with no interval."""

    passes: bool  # the verdict
    trials: int
    rule: str | None = None  # for the best word, which is chosen on these very trials


class Counts(Record):
    """Trials, with each replicate counted."""

    planned: int
    completed: int  # has an outcome other than `error`
    missing: int  # planned less completed: errors, and trials that never ran
    error: int
    other: int
    unparsed: int


class OtherAnswer(Labelled):
    """One answer that was read as `other`, with its candidates' values."""

    text: str
    count: int  # of those that were like it
    id: str  # of the trial that gave this one


class SideFigures(Labelled):
    """One variant under one protocol. Its labels are its metrics' figures, by name."""

    verdict: Verdict
    lines: KeptLines
    total_usage: Usage  # as if every trial had run alone
    recalled_tokens: float | None  # of the notes shown with a final question, on average
    baselines: dict[str, TrivialRuleScore]  # empty if the text of the trials is not known

    @property
    def is_firm(self) -> bool:
        """False for a pass or a fail that chance could have given."""
        return self.lines.is_settled or self.verdict not in DECIDED


class ProtocolReport(SideFigures):
    """The same with every group of metrics, and with what a run's report needs for its advice."""

    invalid_because: InvalidCause | None
    quartets_needed: int | None  # to settle the verdict; None: it is settled, or too near a line
    examples: dict[str, str]  # a trial's id for each error rate, "unreadable" and each diagnosis
    example_replicates: dict[str, int] = Field(default_factory=dict)  # of those trials
    other_answers: tuple[OtherAnswer, ...]  # the most frequent first
    detectable_effect: float | None  # of the main contrast of arms; None: too few pairs
    worst_arm: str | None  # the one that has the most of the first error that rates are given for
    usage: dict[Purpose, Usage]
    findings: tuple[Finding, ...] = ()


class Differences(Labelled):
    """One thing less another, over the trials that both completed. Its labels are the metrics'."""


class VariantReport(Record):
    name: str
    simulated: bool
    settings: Variant  # model, stance, readout, store and the rest
    protocols: dict[ProtocolName, ProtocolReport]
    memory_less_dialogue: Differences | None  # in the Holm family; None unless both were run
    usage: dict[Purpose, Usage]  # over its protocols, as if every trial had run alone
    total_usage: Usage


class GateCheck(Record):
    figure: str  # a metric's name, or an arm of a scenario
    worse_by: Estimate  # paired. Positive: less accuracy, or more errors
    outcome: GateOutcome
    quartets_needed: int | None  # if too small; None also if no run of a sane size would do
    example: str | None = None  # the id of a trial in which the candidate did worse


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

    @property
    def gravest(self) -> SideGate:
        return min(self.sides, key=lambda side: GRAVEST_FIRST.index(side.outcome))


class SideOutcome(Record):
    """One candidate less its baseline, or one arm less another."""

    label: str
    baseline: str
    outcome: Outcome
    difference: Difference  # in the figure that decides
    guard: Difference | None


class Decision(Record):
    """The answer to the one question that a run or a comparison was asked."""

    question: Literal["verdict", "comparison", "arms", "gate"]
    outcome: Outcome
    firm: bool  # more trials are not needed
    protocol: ProtocolName | None = None  # this and the rest: if sides or arms are compared
    figure: str | None = None
    guard: str | None = None
    tolerance: float | None = None  # a fraction
    best: tuple[str, ...] = ()  # the sides than which none is shown to be better, the best first
    sides: tuple[SideOutcome, ...] = ()


@dataclass(frozen=True)
class Origin:
    """Where a run lies, and what its next command would be. Two reports may be equal without it."""

    folder: str = field(compare=False)  # empty: it is not kept
    command: dict[str, Any] | None = field(compare=False)  # as its manifest has it
    design: Design = field(compare=False)
    spent: Usage = field(compare=False)
    trials: int = field(compare=False)  # that it has completed
    can_go_on: bool = field(compare=False)

    @property
    def missing(self) -> int:
        return sum(self.design.draws.values()) * self.design.replicates - self.trials


class Report(Record):
    name: str
    size: int  # quartets
    planned_size: int  # more than that, if a decision stopped it
    sequential: bool  # its intervals and tests allow for stopping early
    max_size: int | None  # the quartets that the user's facts fill; None: facts are invented
    seed: int
    replicates: int
    suite: int
    experiment: Declaration
    simulated: bool  # true if any variant is
    variants: tuple[VariantReport, ...]  # the first is the baseline
    comparable: bool  # there are several variants, and `soba compare` can pair them
    warnings: tuple[ReportWarning, ...]
    spent: dict[Purpose, Usage] | None  # what the run really paid: shared calls once; None: unknown
    decision: Decision
    gate: Gate | None = None  # against the run's `baseline`
    origins: tuple[Origin, ...] = Field((), exclude=True)  # its own is the last
