"""What an experiment declares: its arms, factors and metrics, and how a report shows them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer

from soba_agent.records.base import Level, Record

PARAPHRASE = "paraphrase"  # the factor of which a search for a prompt holds one level out
RATIONAL = "rational"  # the level of a curve that a rational reader would give
# Blanket habits. The label `habits` of a scenario file's question lists those that get it right.
HABITS = (
    *("first_value", "last_value", "most_mentioned", "users_last_value"),
    *("always_unknown", "always_ask"),
)
CODE = "<code>"  # what a run folder stores in place of a function

Filter = Mapping[str, Level | tuple[Level, ...]]
"""The rows that have this level, or one of these levels, of each label."""
Bounds = tuple[float, float]
OfGrid = Callable[..., Any]  # a function of an analysis.table.Grid


class Declared(Record):
    @model_serializer(mode="wrap")
    def _as_data(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Only what was given, and no function."""
        code = {name: CODE for name in self.model_fields_set if callable(getattr(self, name))}
        dumped = dump(self.model_copy(update=code))
        return {name: value for name, value in dumped.items() if name in self.model_fields_set}


class Factor(Declared):
    """A label that varies between trials. It is a key of each result and a column of frames."""

    name: str
    phrase: str = ""  # how a transcript gives a level, as in "{} trap"; by default "name {}"
    counts: bool = False  # its levels are counts of the phrase's noun: "1 filler", "4 fillers"
    breakdown: bool = True  # reports give the rates at each level
    filter: bool = True  # the transcript browser has a menu for it
    not_contrasted: tuple[Level, ...] = ()  # trials at these levels count in no contrast of arms

    def describe(self, level: Level) -> str:
        if isinstance(level, bool) and not self.phrase:
            return self.name if level else f"not {self.name}"
        text = (self.phrase or f"{self.name} {{}}").replace("{}", str(level))
        return text + "s" * (self.counts and level != 1)


class Metric(Declared):
    """The mean of a value over some answers, or a paired difference of two such.

    This one is the share of wrong answers in the arm `a`, less that in the arm `b`:

        Metric(name="gap", title="Gap", value={"correct": False}, arms=("a", "b"))

    A metric that needs no function is stored with the run, so any process can compute it.
    """

    name: str  # its key in the report's JSON
    title: str = ""

    # Which answers count. A function gives a grid, grids by level, or None if it does not apply.
    where: Filter | str | OfGrid | None = None
    at: Filter | None = None  # the answers to another question than the final one
    by: str | None = None  # a label: there is one estimate for each of its levels
    levels: tuple[str, ...] = ()  # of that label. By default those that occur
    arms: tuple[str, ...] = ()  # one: only that arm. Two: the first less the second, paired
    less: Filter | None = None  # another question, whose answers are subtracted

    # A numeric label, the share of answers that pass a filter, or a function that gives scores.
    value: Filter | str | OfGrid = "correct"
    bounds: Bounds | None = (0, 1)  # of one answer's score
    estimator: str | OfGrid | None = None  # of the metric and its grids, in place of the mean
    parts: tuple["Metric", ...] = ()  # in place of a value: a group of metrics over these answers
    optional: bool = False  # where it does not apply, its group leaves it out and has no null

    primary: bool = False  # its test is not corrected, and `soba power` is about it
    opens: bool = False  # a report opens with it and its finding, before the verdict
    tested: bool = True  # if it is a difference
    family: str = "variant"  # of tests that Holm corrects together. Any other is one protocol's
    compared: bool = True  # `soba compare` tests whether it differs between sides
    worse: Literal["higher", "lower"] | None = None
    gated: bool | str | OfGrid = True  # if it has a `worse`. A function is of the baseline's grid
    line: float | None = None  # the worst value that passes
    mirror: str = ""  # the opposite error, which guards a comparison on this one

    counted_in: str = ""  # what it counts, such as "reports". By default it is a rate
    plain: str = ""  # if its title is an abbreviation, a few words for that: "answered wrongly"
    meaning: str = ""  # a phrase that defines it in reports
    happened: str = ""  # for a report's opening: "was wrong in {} of cases"
    habit: str = ""  # a sentence for when this error is far more common than the others
    bounded_by: str = ""  # why its value may be only a bound

    @property
    def is_difference(self) -> bool:
        return len(self.arms) == 2 or self.less is not None or self.bounds == (-1, 1)

    @property
    def unit(self) -> Literal["rate", "points", "number"]:
        if self.counted_in or self.bounds not in ((0, 1), (-1, 1)):
            return "number"
        return "points" if self.is_difference else "rate"

    @property
    def label(self) -> str:
        """Its title within a sentence."""
        title = self.title or self.name
        return title if title.split()[0].rstrip(",").isupper() else title[0].lower() + title[1:]

    @property
    def needs_code(self) -> bool:
        """It was read from a run folder, which holds none of its functions."""
        return CODE in dict(self).values() or any(part.needs_code for part in self.parts)

    @property
    def can_decide(self) -> bool:
        """Whether it may be `compare_on`. Of a difference between two arms, more is worse."""
        is_mean = self.unit != "number" and not (self.estimator or self.parts or self.by)
        return is_mean and bool(self.worse or len(self.arms) == 2)

    def is_gated(self, grid: Any) -> bool:
        return bool(self.worse and (self.gated(grid) if callable(self.gated) else self.gated))

    def passes(self, value: float) -> bool:
        assert self.line is not None
        return value >= self.line if self.worse == "lower" else value <= self.line

    def but(self, **changes: Any) -> "Metric":
        return self.model_copy(update=changes)


class Plot(Declared):
    """A chart of declared metrics. Paths name figures as the JSON does, such as `arms.*.per`."""

    name: str  # the `kind` of `run.plot`
    title: str
    caption: str = ""
    # rows: a dot for each figure. errors: the first path against the second. curves: a panel for
    # each path, with a line for each level that it leaves open, over the last of those.
    shape: Literal["rows", "errors", "curves"] = "rows"
    paths: tuple[str, ...]
    axis: str = ""  # what its horizontal axis counts
    negated: bool = False  # that axis counts the curves' levels with the opposite sign
    rational: tuple[tuple[float, float], ...] = ()  # the corners of a rational reader's curve
    opens: bool = False  # it may stand on the first screen


class View(Declared):
    """A section of a report. Each group of paths is a table."""

    title: str
    tables: tuple[tuple[str, ...], ...] = ()
    details: tuple[tuple[str, ...], ...] = ()  # shown on request
    plot: Plot | None = None


class Finding(Record):
    """What some figures mean, in a sentence or two."""

    text: str
    figure: str | None = None  # the path of the one that it rests on
    tone: Literal["plain", "warn", "bad"] = "plain"
    minor: bool = False  # a short report may leave it out
    explains: bool = False  # it says why answers were wrong


ACCURACY = Metric(name="accuracy", title="Accuracy", worse="lower", line=0.85)


class DeclaredScenario(Declared):
    """A scenario file, which has a verdict of its own."""

    name: str
    about: str = ""
    arms: dict[str, str]  # each with what the agent should do in it, if the file says
    advice: dict[str, str] = Field(default_factory=dict)  # by arm, for when it fails
    draws: int  # that differ. Later ones repeat them
    arm_draws: dict[str, int] = Field(default_factory=dict)  # by arm, which may use fewer values
    is_sampled: bool = True  # False: it has no pool, so its answers alone decide

    def source(self, arm: str) -> str:
        """What the run calls one of its arms."""
        return f"{self.name}/{arm}" if len(self.arms) > 1 else self.name

    @property
    def sources(self) -> tuple[str, ...]:
        return tuple(map(self.source, self.arms))


class Declaration(Declared):
    """All that analyses and reports know of an experiment."""

    name: str
    arms: dict[str, str]  # each with what a chart calls it
    scenarios: tuple[DeclaredScenario, ...] = ()  # if there are any, the arms are theirs
    factors: tuple[Factor, ...] = ()
    metrics: tuple[Metric, ...] = ()
    rates: tuple[str, ...] = ()  # the metrics that are given by arm and factor, beside accuracy
    errors: tuple[str, ...] = ()  # the error rates that a report opens with
    compare_on: str = ACCURACY.name  # the figure that decides a comparison, by default
    views: tuple[View, ...] = ()  # a metric that is in none gets a table of the experiment's name
    styles: dict[str, int] = Field(default_factory=dict)  # a colour for each level, in charts
    task: str = ""  # what happens in a trial, in one sentence
    revision: int = 1
    earlier_revisions: str = ""  # what those could not show, for the report of such a run
    after_pass: str = ""  # what a report suggests to someone whose model has passed
    # Of a grid and its figures. The second gives a message, or None, by its warning's code.
    findings: str | Callable[..., Iterable[Finding]] | None = None
    warnings: str | Callable[..., Mapping[str, str | None]] | None = None

    @property
    def by_name(self) -> dict[str, Metric]:
        return {metric.name: metric for metric in (ACCURACY, *self.metrics)}

    def named(self, *names: str) -> list[Metric]:
        known = self.by_name
        return [known[name] for name in dict.fromkeys(names) if name in known]

    @property
    def primary(self) -> Metric:
        """By default the first metric."""
        marked = [metric for metric in self.metrics if metric.primary]
        return (*marked, *self.metrics, ACCURACY)[0]

    @property
    def headline(self) -> list[Metric]:
        """The metrics that a report opens with, and that a ranking shows."""
        opening = (metric.name for metric in self.metrics if metric.opens)
        return self.named(*opening, ACCURACY.name, *self.errors, self.primary.name)

    @property
    def is_sample(self) -> bool:
        """False: it has only scenarios without pools, so no size would change what it shows."""
        return not self.scenarios or any(each.is_sampled for each in self.scenarios)

    @property
    def with_lines(self) -> list[Metric]:
        """Those that decide the verdict."""
        return [metric for metric in self.by_name.values() if metric.line is not None]

    @property
    def contrast(self) -> Metric | None:
        """The main comparison of two arms by their mean scores."""
        marked = sorted(self.metrics, key=lambda metric: not metric.primary)
        return next((m for m in marked if len(m.arms) == 2 and not m.estimator), None)
