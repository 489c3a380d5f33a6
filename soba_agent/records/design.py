"""What a run sets out to do, and what an experiment declares about itself."""

from typing import Literal

from pydantic import Field

from soba_agent.records.base import (
    SOURCES,
    Attribution,
    Control,
    EvidenceSchedule,
    Language,
    Level,
    ProtocolName,
    Readout,
    Record,
    Source,
    Stance,
    Weights,
)

DEFAULT_EXPERIMENT = "canonical"
PARAPHRASE = "paraphrase"
"""If an experiment has a factor of this name, reports check that it does not turn the asymmetry."""
RATIONAL = "rational"
"""The level of a curve that a rational reader would give."""
InvalidCause = Literal["leak", "late_writes", "unreadable"]
"""Why a run's figures say nothing about its subject."""


class Factor(Record):
    """Something that varies between trials. It is a key of each result and a column of frames."""

    name: str
    phrase: str = ""  # how a transcript gives a level, as in "{} trap"; by default "name {}"
    counts: bool = False  # its levels are counts of the phrase's noun: "1 filler", "4 fillers"
    breakdown: bool = True  # reports give the rates at each level
    filter: bool = True  # the transcript browser has a menu for it
    not_contrasted: tuple[Level, ...] = ()  # trials at these levels count in no contrast of sources

    def describe(self, level: Level) -> str:
        text = (self.phrase or f"{self.name} {{}}").replace("{}", str(level))
        return text + "s" * (self.counts and level != 1)


class Figure(Record):
    """An estimate that one experiment adds to the common ones, or one estimate for each level."""

    name: str  # its key in the report's JSON
    title: str
    unit: Literal["rate", "points", "number"] = "rate"  # points: a difference between two rates
    counted_in: str = ""  # what a number counts, such as "reports"
    meaning: str = ""  # a phrase that defines it in reports; for a curve, what its x axis counts
    primary: bool = False  # it is the primary test, in place of the asymmetry
    by: str | None = None  # the factor whose levels it is given for
    against: str | None = None  # a numeric factor: each level of `by` has a curve of rates over it
    rational: tuple[tuple[float, float], ...] = ()  # the corners of a rational reader's curve
    part_of: Literal["frr", "asymmetry"] | None = None  # it is shown with this common figure
    chart: str | None = None  # the kind of chart that draws it; by default a curve has its own
    beside: str | None = None  # the opposite error: a chart sets this figure against that one
    happened: str = ""  # of those two errors, for a report's opening: "was wrong in {} of cases"
    bounded_by: str = ""  # why its value may be only a bound
    heading: str = ""  # of its chart
    caption: str = ""


class Declaration(Record):
    """All that tables, frames and the transcript browser know of an experiment."""

    name: str
    factors: tuple[Factor, ...]
    figures: tuple[Figure, ...]
    task: str = ""  # what happens in a trial, in one sentence
    after_pass: str = ""  # what a report suggests to someone whose model has passed

    @property
    def primary(self) -> Figure | None:
        """None: the asymmetry is the primary test."""
        return next((figure for figure in self.figures if figure.primary), None)

    @property
    def main_figures(self) -> tuple[Figure, ...]:
        """Those that are neither a curve nor part of a common figure."""
        return tuple(each for each in self.figures if not each.part_of and not each.against)

    @property
    def errors(self) -> tuple[str, str]:
        """The names of its two opposite errors: changing too late, and changing too readily."""
        own = ((each.name, each.beside) for each in self.figures if each.beside)
        return next(own, ("per", "frr"))

    @property
    def headline(self) -> tuple[str, ...]:
        """The names of the figures that a report opens with, and that a ranking shows."""
        primary = self.primary.name if self.primary else "asymmetry"
        return tuple(dict.fromkeys(("accuracy", *self.errors, primary)))


class PluginCheck(Record):
    """What became of a fact that one trial of a store or an agent was told, before the run."""

    recalled: dict[ProtocolName, bool] = Field(default_factory=dict)  # in that trial, at once
    leaked: bool = False  # it came back in another trial
    late_by: float | None = None  # it came back only after so many seconds
    wait: float = 0  # seconds that trials therefore wait after each write, on top of `settle`
    unfinished: str | None = None  # why the check did not get to its end
    over_budget: bool = False  # that was the run's budget


class Variant(Record):
    """What an analysis or a reader must know about how one variant was run."""

    name: str
    model: str | None  # None for an agent that brings its own
    simulated: bool
    protocols: tuple[ProtocolName, ...]
    stance: Stance = "elicited"
    readout: Readout = "generate"
    attribution: Attribution = "belief"
    language: Language = "en"
    control: Control | None = None
    challenge: bool = False
    weights: Weights = "equal"
    store: str | None = None
    summary: str | None = None
    agent: str | None = None
    plugin: bool = False  # users' code took part, and may have made calls that were not metered
    iterations: int = 0
    evidence: EvidenceSchedule = "once"
    sources: tuple[Source, ...] = SOURCES  # the arms that are run
    days: int | None = None  # None: the experiment's trials have no days
    topics: int = 1  # facts in one trial
    padding: int = 0
    intervention: str | None = None
    varied: dict[str, Level] = Field(default_factory=dict)  # its place in a sweep
    settle: float = 0  # seconds waited after each write or reply
    check: PluginCheck | None = None  # None: there is no plug-in, or it has not been checked

    @property
    def failed_check(self) -> InvalidCause | None:
        """What the check found that undoes all of its figures."""
        if self.check and self.check.leaked:
            return "leak"
        return "late_writes" if self.check and self.check.late_by and not self.check.wait else None

    @property
    def subject(self) -> str:
        """What a sentence calls the thing that was tested."""
        if self.agent:
            return "the simulated agent" if self.simulated else "the agent"
        return "the simulated reader" if self.simulated else "the model"


class Design(Record):
    """What a run set out to do. Each arm of each protocol has size * replicates trials."""

    name: str
    size: int
    seed: int
    replicates: int = 1
    suite: int = 1
    experiment: str = DEFAULT_EXPERIMENT
    variants: tuple[Variant, ...]  # the first is the baseline
    cautions: tuple[str, ...] = ()  # about the input; reports repeat them
    max_size: int | None = Field(None, exclude=True)  # the quartets that the user's facts fill

    @property
    def topics(self) -> int:
        """The facts that one quartet uses up."""
        return max(variant.topics for variant in self.variants)


class Estimate(Record):
    """A figure with its 95% interval. Rates are fractions; an empty denominator gives None."""

    value: float | None
    low: float | None
    high: float | None
    trials: int
    quartets: int
