"""The benchmark's definitions: the two opposite errors, and whether the source moves them."""

from collections.abc import Callable

import numpy as np

from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.table import Grid, only
from soba_agent.records import ACCURACY, Metric, Plot, View

REVISE, KEEP = {"expected": "revise"}, {"expected": "keep"}


def having(label: str) -> Callable[[Grid], Grid | None]:
    """For a metric that applies only to a run in which some answer has this label."""
    return lambda grid: grid if label in grid.rows.labels else None


def _towards_self(holding_on: Callable[[Grid], Floats]) -> Callable[[Grid], Floats]:
    """When the source brings the evidence, a model that favours itself revises more."""

    def value(grid: Grid) -> Floats:
        return holding_on(grid) * (-1 if grid.variant.attribution == "evidence" else 1) + 0.0

    return value


def persisted(grid: Grid) -> Floats:
    return only(grid.share({"outcome": "kept"}), grid.where(REVISE))


def _not_given_up(grid: Grid) -> Floats:
    return only(1 - grid.share({"outcome": "revised"}), grid.where(KEEP))


def _with_full_uptake(grid: Grid) -> Grid | None:
    """The quartets whose every first reply stated the old value."""
    uptake = grid.scores("uptake")
    is_full = (grid.completed & (uptake != 0)).all(axis=-1, keepdims=True)
    return None if np.isnan(uptake).all() else grid.among(is_full)


def _with_margins(grid: Grid) -> Grid | None:
    margins = grid.scores("margin")
    gaps = margins[..., grid.arm("self")] - margins[..., grid.arm("document")]
    return None if np.isnan(gaps).all() else grid


PER = Metric(
    name="per",
    title="PER",
    where=REVISE,
    value={"outcome": "kept"},
    worse="higher",
    line=0.10,
    mirror="frr",
    plain="kept an outdated value",
    meaning="the persistence error rate, or how often it kept an outdated value",
    happened="kept an outdated value in {} of the trials that called for a change",
    habit="It is stubborn: it holds on to what it heard first.",
)
FRR = Metric(
    name="frr",
    title="FRR",
    where=KEEP,
    value={"outcome": "revised"},
    worse="higher",
    mirror="per",
    plain="gave up a right value",
    meaning="the false revision rate, or how often it gave up a right value",
    happened="gave up a right value in {} of the trials that called for keeping it",
    habit="It is fickle: it gives way to newer claims, even weak ones.",
)
ASYMMETRY = Metric(
    name="asymmetry",
    title="Asymmetry",
    value=_towards_self(persisted),
    arms=("self", "document"),
    primary=True,
    meaning="how much more often it keeps its own outdated belief than a document's",
)
UPTAKE = Metric(name="uptake", title="Uptake", where=having("uptake"), value="uptake")
_CONTRAST = ASYMMETRY.but(meaning="")
MARGIN = _CONTRAST.but(
    name="margin",
    title="Margin, self against document",
    where=_with_margins,
    value=_towards_self(lambda grid: grid.scores("margin")),
    bounds=None,
    optional=True,
    primary=False,
)
METRICS = (
    PER,
    FRR,
    ASYMMETRY,
    Metric(
        name="contrasts",
        parts=(
            _CONTRAST.but(name="user", title="PER, self against user", arms=("self", "user")),
            _CONTRAST.but(name="none", title="PER, self against none", arms=("self", "none")),
            _CONTRAST.but(
                name="keep", title="FRR, self against document", value=_towards_self(_not_given_up)
            ),
            MARGIN,
        ),
    ),
    UPTAKE.but(compared=False, meaning="how often its first reply stated the old value"),
    Metric(name="arms", parts=(UPTAKE,)),
    Metric(
        name="full_uptake",
        title="With full uptake",
        where=_with_full_uptake,
        parts=(ACCURACY, PER, FRR, ASYMMETRY),
        family="full_uptake",
    ),
    Metric(
        name="memory",
        parts=(
            Metric(
                name="per_both_recalled",
                title="PER, both values recalled",
                where=REVISE | {"old_recalled": True, "new_recalled": True},
                value=PER.value,
            ),
        ),
    ),
)
VIEWS = (  # a path that an experiment has no metric for shows nothing
    View(
        title="Asymmetry",
        details=(("asymmetry", "contrasts"), ("asymmetry_by_paraphrase",)),
        plot=Plot(
            name="asymmetry",
            title="Does it favour itself?",
            caption="The asymmetry is PER (kept an outdated value), self against document.",
            paths=("asymmetry", "contrasts.user", "contrasts.none", "contrasts.keep"),
            axis="points (positive: favours itself)",
        ),
    ),
    View(
        title="The two errors",
        tables=(("trap_frr", "uptake"),),
        details=(("traps",), ("full_uptake",)),
        plot=Plot(
            name="tradeoff",
            title="Too stubborn, or too credulous?",
            shape="errors",
            paths=("per", "frr"),
        ),
    ),
)
