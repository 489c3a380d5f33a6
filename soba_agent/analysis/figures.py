"""What the analysis of one run returns. `Report` is `soba report --json`.

Rates and their differences are fractions. A figure with nothing to count has the value None, and a
whole part that does not apply to a run is None or empty.
"""

from typing import Annotated, Any, Literal

from pydantic import PlainSerializer, PlainValidator

from soba_agent.records import (
    Declaration,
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
    p_adjusted: float | None  # by Holm within its family; equal to `p` for the primary test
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


class ProtocolReport(SideFigures):
    """The same with every group of metrics, and with what a run's report needs for its advice."""

    invalid_because: InvalidCause | None
    quartets_needed: int | None  # to settle the verdict; None: it is settled, or too near a line
    examples: dict[str, str]  # a trial's id for each error rate, "unreadable" and each diagnosis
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


class Report(Record):
    name: str
    size: int  # quartets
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
