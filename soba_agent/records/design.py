"""What a run sets out to do."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from soba_agent.records.base import (
    Attribution,
    Control,
    Difficulty,
    EvidenceSchedule,
    Language,
    Level,
    ProtocolName,
    Readout,
    Record,
    Stance,
    Weights,
)
from soba_agent.records.scenario import trial_names

DEFAULT_EXPERIMENT = "canonical"
MAX_SUBJECTS = 10  # facts in one trial
TOLERANCE = 10.0  # percentage points within which two sides are the same, and a gate's margin
Part = tuple[str, ProtocolName, str]  # variant, protocol, and the trial's name in its quartet
InvalidCause = Literal["leak", "late_writes", "unreadable", "insensitive"]
"""Why a run's figures say nothing about its subject."""


class Shaping(Record):
    """Of a variant's settings, those that shape its trials."""

    stance: Stance = "elicited"
    attribution: Attribution = "belief"
    control: Control | None = None
    only: Literal["revise"] | None = None  # the quartets that expect this, and no others
    challenge: bool = False
    weights: Weights = "equal"
    difficulty: Difficulty | None = None  # None, for this and the next two: as is usual
    leads: tuple[int, ...] | None = None
    batch_sizes: tuple[int, int] | None = None
    iterations: int = 0
    evidence: EvidenceSchedule = "once"
    sources: tuple[str, ...] = Field(min_length=1)  # the arms that are run
    days: int | None = None  # None: the experiment's trials have no days
    topics: int = 1  # facts in one trial
    padding: int = 0

    @property
    def subjects(self) -> int:
        """The facts that one quartet uses up."""
        return self.topics

    @property
    def periods(self) -> int:
        return self.days or 0


SHAPING = tuple(Shaping.model_fields)


class PluginCheck(Record):
    """What became of a fact that one trial of a store or an agent was told, before the run."""

    recalled: dict[ProtocolName, bool] = Field(default_factory=dict)  # in that trial, at once
    leaked: bool = False  # it came back in another trial
    late_by: float | None = None  # it came back only after so many seconds
    wait: float = 0  # seconds that trials therefore wait after each write, on top of `settle`
    unfinished: str | None = None  # why the check did not get to its end
    over_budget: bool = False  # that was the run's budget


class Variant(Shaping):
    """What an analysis or a reader must know about how one variant was run."""

    name: str
    model: str | None  # None for an agent that brings its own
    simulated: bool
    protocols: tuple[ProtocolName, ...]
    readout: Readout = "generate"
    language: Language = "en"
    store: str | None = None
    summary: str | None = None
    agent: str | None = None
    plugin: bool = False  # users' code took part, and may have made calls that were not metered
    intervention: str | None = None
    varied: dict[str, Level] = Field(default_factory=dict)  # its place in a sweep
    settle: float = 0  # seconds waited after each write or reply
    check: PluginCheck | None = None  # None: there is no plug-in, or it has not been checked
    system: str | None = None  # the name of the user's own system prompt
    most_draws: dict[str, int] = Field(default_factory=dict)  # of arms that do not run to any size
    not_run: dict[str, str] = Field(default_factory=dict)  # scenarios that it cannot play, and why
    stopped_at: dict[str, int] = Field(default_factory=dict)  # by arm: the size that decided it
    probes: bool = True  # a trial with periods is asked its questions after each of them

    revision: int = 1  # of its experiment's design. Trials of two revisions are never paired
    swaps: bool = False  # each arm is played again with the fact's values exchanged
    screened: bool = False  # a screening chose its difficulty
    hardest_passed: Difficulty | None = None  # in that screening
    never_read: bool = False  # its replies were unreadable at every level

    def draws(self, arm: str, size: int) -> int:
        """The quartets that play this arm, from the first."""
        is_played = arm in self.sources and not self.is_insensitive
        limits = self.most_draws.get(arm, size), self.stopped_at.get(arm, size)
        return min(size, *limits) if is_played else 0

    @property
    def is_insensitive(self) -> bool:
        """It followed the evidence at no level, so none of its trials is played."""
        return self.screened and self.hardest_passed is None

    @property
    def relays(self) -> bool:
        """Whether some arm is told what the first one concluded."""
        return bool(self.days and {"user", "document"} & {*self.sources})

    @property
    def length(self) -> dict[str, Any]:
        """The setting that gives its periods."""
        return {"days": self.days}

    @property
    def stream_settings(self) -> dict[str, Any]:
        """Those that only trials with periods have."""
        keys = {"days", "topics", "padding", "intervention"}
        return self.model_dump(include=keys) if self.days else {}

    @property
    def failed_check(self) -> InvalidCause | None:
        """What the check found that undoes all of its figures."""
        if self.check and self.check.leaked:
            return "leak"
        return "late_writes" if self.check and self.check.late_by and not self.check.wait else None

    @property
    def tested(self) -> str:
        """What a sentence calls the thing that was tested."""
        if self.agent:
            return "the simulated agent" if self.simulated else "the agent"
        return "the simulated reader" if self.simulated else "the model"


class Design(Record):
    """What a run set out to do."""

    name: str
    size: int
    seed: int
    replicates: int = 1
    suite: int = 1
    experiment: str = DEFAULT_EXPERIMENT
    variants: tuple[Variant, ...]  # the first is the baseline
    cautions: tuple[str, ...] = ()  # about the input; reports repeat them
    max_size: int | None = Field(None, exclude=True)  # the quartets that the user's facts fill
    compare_on: str | None = None  # the figure that decides. None: as the experiment has it
    tolerance: float = TOLERANCE
    horizon: int | None = None  # if it stops once it is decided: the size that was first planned
    baseline: str | None = None  # the run folder that it is gated against, as seen from its own

    @property
    def parts(self) -> tuple[Part, ...]:
        """The trials that a quartet may have."""
        return tuple(self.draws)

    @property
    def draws(self) -> dict[Part, int]:
        """The quartets that have each of those, from the first."""
        return {
            (variant.name, protocol, name): variant.draws(arm, self.size)
            for variant in self.variants
            for protocol in variant.protocols
            for arm in variant.sources
            for name in trial_names([arm], variant.swaps)
        }

    def with_stops(self, stops: Mapping[tuple[str, str], int]) -> Self:
        """By variant and arm. They replace any earlier ones."""
        variants = []
        for each in self.variants:
            own = {arm: stops[each.name, arm] for arm in each.sources if (each.name, arm) in stops}
            variants.append(each.model_copy(update={"stopped_at": own}))
        return self.model_copy(update={"variants": tuple(variants)})

    @property
    def stops(self) -> dict[tuple[str, str], int]:
        return {(v.name, arm): size for v in self.variants for arm, size in v.stopped_at.items()}

    @property
    def played(self) -> int:
        """Its size, unless a decision stopped all of it before that."""
        sizes = [v.draws(arm, self.size) for v in self.variants for arm in v.sources]
        return max(sizes) if self.stops else self.size

    @property
    def subjects(self) -> int:
        return max(variant.subjects for variant in self.variants)


class Estimate(Record):
    """A figure with its 95% interval. Rates are fractions; an empty denominator gives None."""

    value: float | None
    low: float | None
    high: float | None
    trials: int
    quartets: int
