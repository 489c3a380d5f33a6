"""What the calls of each side took, by their purpose."""

from collections.abc import Mapping
from typing import get_args

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.records import Purpose, Usage, total
from soba_agent.report.content import cells, plots
from soba_agent.report.content.page import Cell, Row, Table, columns
from soba_agent.report.content.shapes import Chart
from soba_agent.report.text import UNKNOWN, amount, money

HEAD = ("calls", "tokens in", "tokens out", "cost")


def table(figures: Report | ComparisonReport) -> Table:
    rows = []
    for name, (usage, plugin) in _spent(figures).items():
        rows.append(Row(name, _cells(total(usage.values()), plugin)))
        rows += (Row(purpose, _cells(used, plugin), minor=True) for purpose, used in usage.items())
    return Table("As if every trial had run alone", HEAD, rows)


def chart(figures: Report | ComparisonReport) -> Chart:
    """In tokens, or in calls when some token count is unknown."""
    spent = _spent(figures)
    every = total(used for usage, _ in spent.values() for used in usage.values())
    in_tokens = cells.tokens(every, plugin=False) is not None
    rows, notes = {}, []
    for name, (usage, plugin) in spent.items():
        sizes = (cells.tokens(u, plugin=False) if in_tokens else u.calls for u in usage.values())
        rows[name] = {str(purpose): n or 0 for purpose, n in zip(usage, sizes, strict=True)}
        used = total(usage.values())
        notes.append(UNKNOWN if plugin and not used.calls else f"cost {money(used.cost)}")
    panels = plots.bars({"": rows}, get_args(Purpose), "tokens" if in_tokens else "calls", notes)
    caption = "By the purpose of the call, as if every trial had run alone."
    return Chart("What did it take?", caption, "bars", panels)


def _spent(figures: Report | ComparisonReport) -> dict[str, tuple[Mapping[Purpose, Usage], bool]]:
    """Each with whether the user's own code took part."""
    if isinstance(figures, Report):
        return {c.name: (c.figures.usage, c.settings.plugin) for c in columns(figures)}
    return {side.label: (side.usage, side.settings.plugin) for side in figures.sides}


def _cells(used: Usage, plugin: bool) -> list[Cell]:
    """Users' code that made no metered call did not run for free."""
    texts = *map(amount, (used.calls, used.input_tokens, used.output_tokens)), money(used.cost)
    return [Cell(UNKNOWN if plugin and not used.calls else text) for text in texts]
