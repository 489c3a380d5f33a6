"""One figure as one cell of a table."""

from soba_agent.analysis.figures import Difference
from soba_agent.records import Estimate, Metric, Usage
from soba_agent.report.content.page import Cell
from soba_agent.report.text import (
    DAGGER,
    NOTHING,
    amount,
    interval,
    percent,
    signed,
)

EMPTY = Cell(NOTHING, tone="quiet")
OUT_OF_RANGE = Cell("out of range", tone="quiet")
BOUND_SIGNS = {"at_least": "≥", "at_most": "≤"}


def figure(estimate: Estimate | None, unit: str, sign: str = "+") -> Cell:
    """`unit` is that of a Metric. A difference is starred when its test tells it from zero."""
    if estimate is None or estimate.value is None:
        return EMPTY
    test = estimate if isinstance(estimate, Difference) else None
    if unit == "rate" and not test:
        return Cell(percent(estimate.value), interval(estimate, ".1f"))
    digits, scale = (2, 1) if unit == "number" else (1, 100)
    bound = BOUND_SIGNS.get(getattr(estimate, "bound", None) or "", "")
    text = bound + signed(scale * estimate.value, digits).replace("+", sign)
    aside = interval(estimate, f"{sign}.{digits}f", scale)
    if test:
        return Cell(text + "*" * test.distinguishable, aside + DAGGER * test.despite_interval)
    return Cell(text, aside)


def of(metric: Metric, estimate: Estimate | None) -> Cell:
    """In the unit that an experiment has declared, and with no sign if it cannot be negative."""
    if is_out_of_range(estimate):
        return OUT_OF_RANGE
    is_change = metric.is_difference or isinstance(estimate, Difference)
    is_signed = is_change or metric.counted_in or not metric.bounds or metric.bounds[0] < 0
    return figure(estimate, metric.unit, "+" if is_signed else "")


def is_out_of_range(estimate: Estimate | None) -> bool:
    """The true figure may lie any distance from its value, on either side."""
    return getattr(estimate, "bound", None) == "unknown"


def count(how_many: int) -> Cell:
    return Cell(amount(how_many))


def tokens(used: Usage, plugin: bool) -> int | None:
    if used.input_tokens is None or used.output_tokens is None or (plugin and not used.calls):
        return None
    return used.input_tokens + used.output_tokens
