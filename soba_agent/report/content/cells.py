"""One figure as one cell of a table."""

from soba_agent.analysis.figures import Difference
from soba_agent.records import Estimate, Metric, Usage
from soba_agent.report.content.page import Cell
from soba_agent.report.text import (
    DAGGER,
    NOTHING,
    UNKNOWN,
    amount,
    interval,
    money,
    percent,
    points,
    signed,
)

EMPTY = Cell(NOTHING, tone="quiet")
USAGE = ("calls", "tokens in", "tokens out", "cost")
BOUND_SIGNS = {"at_least": "≥", "at_most": "≤", "unknown": "?"}


def rate(estimate: Estimate | None) -> Cell:
    if estimate is None or estimate.value is None:
        return EMPTY
    return Cell(percent(estimate.value), interval(estimate, ".1f"))


def gap(estimate: Estimate | None) -> Cell:
    """A difference in points, starred when its test tells it from zero."""
    if estimate is None or estimate.value is None:
        return EMPTY
    return Cell(
        points(estimate.value) + _star(estimate), interval(estimate, "+.1f") + _dagger(estimate)
    )


def number(estimate: Estimate | None) -> Cell:
    if estimate is None or estimate.value is None:
        return EMPTY
    aside = interval(estimate, "+.2f", scale=1) + _dagger(estimate)
    bound = BOUND_SIGNS.get(getattr(estimate, "bound", None) or "", "")
    return Cell(bound + signed(estimate.value, 2) + _star(estimate), aside)


def of(metric: Metric, estimate: Estimate | None) -> Cell:
    """In the unit that an experiment has declared."""
    if metric.unit == "number":
        return number(estimate)
    return (gap if metric.unit == "points" or isinstance(estimate, Difference) else rate)(estimate)


def count(how_many: int) -> Cell:
    return Cell(amount(how_many))


def usage(used: Usage, plugin: bool) -> list[Cell]:
    """The cells under USAGE. Users' code that made no metered call did not run for free."""
    if plugin and not used.calls:
        return [Cell(UNKNOWN)] * len(USAGE)
    texts = amount(used.calls), amount(used.input_tokens), amount(used.output_tokens)
    return [Cell(text) for text in (*texts, money(used.cost))]


def tokens(used: Usage, plugin: bool) -> int | None:
    if used.input_tokens is None or used.output_tokens is None or (plugin and not used.calls):
        return None
    return used.input_tokens + used.output_tokens


def _star(estimate: Estimate) -> str:
    return "*" if isinstance(estimate, Difference) and estimate.distinguishable else ""


def _dagger(estimate: Estimate) -> str:
    return DAGGER if isinstance(estimate, Difference) and estimate.despite_interval else ""
