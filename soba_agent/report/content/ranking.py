"""What a comparison opens with: its sides in order, and what that order rests on."""

from collections.abc import Iterator, Sequence

from soba_agent.analysis.comparison_figures import ComparisonReport, RankedSide
from soba_agent.records import Metric, ProtocolName
from soba_agent.report.content import cells, main_figures, tables, words
from soba_agent.report.content.page import Block, Cell, Paragraph, Row, Table
from soba_agent.report.content.summary import WHERE
from soba_agent.report.text import amount, money, names, shorten, whole_percent, with_article

KEY = (
    "The rank goes by {}, and drops only where a row is shown to be worse than one above it. "
    "= marks a shared rank."
)


def summary(comparison: ComparisonReport) -> Iterator[Paragraph]:
    found, sides = _by_protocol(comparison), {side.label: side for side in comparison.sides}
    for protocol, entries in found.items():
        lead = f"Ranking, {WHERE[protocol]}" if len(found) > 1 else "Ranking"
        passed = sum(each.verdict == "pass" for each in entries)
        count = "All pass" if passed == len(entries) else f"{passed} of {len(entries)} pass"
        outcome = _outcome([each for each in entries if each.rank], _criterion(comparison)[0])
        unsure = words.unsure(sum(not sides[e.label].protocols[protocol].is_firm for e in entries))
        yield Paragraph(f"{outcome} {count if passed else 'None passes'}{unsure}.", lead)


def _criterion(comparison: ComparisonReport) -> list[Metric]:
    """The figure that decides, and its guard if it has one."""
    found = comparison.decision
    return comparison.experiment.named(found.figure or "", found.guard or "")


def blocks(comparison: ComparisonReport) -> list[Block]:
    deciding, experiment = _criterion(comparison), comparison.experiment
    figures = experiment.named(*(each.name for each in (*experiment.headline, *deciding)))
    sides = {side.label: side for side in comparison.sides}
    found: list[Block] = []
    recalls = any(each.recalled_tokens is not None for each in comparison.ranking)
    for protocol, entries in _by_protocol(comparison).items():
        rows, sizes = (
            [],
            {
                each.label: sides[each.label].protocols[protocol].counts.completed
                for each in entries
            },
        )
        is_uneven = comparison.sequential and len({*sizes.values()}) > 1
        for each in entries:
            side = sides[each.label]
            recalled = None if each.recalled_tokens is None else round(each.recalled_tokens)
            is_shared = sum(other.rank == each.rank for other in entries) > 1
            spent = cells.tokens(each.total_usage, side.settings.plugin)
            row = [
                Cell(f"{each.rank}{'=' * is_shared}") if each.rank else cells.EMPTY,
                tables.verdict(side.protocols[protocol]),
                *(main_figures.cell(figure, each.figures[figure.name]) for figure in figures),
                *[Cell(amount(recalled))] * (recalls and protocol == "memory"),
                *[Cell(amount(sizes[each.label]))] * is_uneven,
                Cell(amount(spent)),
                Cell(money(None if spent is None else each.total_usage.cost)),
            ]
            rows.append(Row(each.label, row))
        head = ["rank", "verdict", *map(words.spelt_out, figures)]
        head += [*["tokens recalled"] * (recalls and protocol == "memory"), *["trials"] * is_uneven]
        head += ["tokens spent", "cost"]
        found.append(Table(protocol, head, rows))
        if (ties := _ties(entries)) and len(ties[0]) < len(entries):
            groups = "; ".join(_names(group) for group in ties)
            found.append(Paragraph(shorten(f"{groups}.", 600), "Not told apart by the data"))
    shown = [block for block in found if isinstance(block, Table)]
    by = ", with ".join(each.label for each in deciding) + " as a guard" * bool(deciding[1:])
    more = KEY.format(by), *[words.TOKENS_KEY] * recalls
    return [*found, main_figures.key(shown, figures, comparison.experiment, *more)]


def _by_protocol(comparison: ComparisonReport) -> dict[ProtocolName, list[RankedSide]]:
    found: dict[ProtocolName, list[RankedSide]] = {}
    for each in comparison.ranking:
        found.setdefault(each.protocol, []).append(each)
    return dict(sorted(found.items(), key=lambda each: each[0] != "memory"))


def _outcome(ranked: Sequence[RankedSide], by: Metric) -> str:
    if len(ranked) < 2:
        return "There is no ranking, since fewer than two have a verdict."
    best = [each for each in ranked if each.rank == 1]
    if len(best) == len(ranked):
        return f"All are tied, with {_span(ranked, by)}: the data cannot tell them apart."
    behind = [each for each in ranked if each.rank != 1]
    first = f"{_names(best)} share first place, with {_span(best, by)}."
    if len(best) == 1:
        close = [each for each in behind if each.label in best[0].tied_with]
        but = f", but the data cannot tell it from {_names(close)}" if close else ""
        first = f"{_names(best)} is first, with {_span(best, by)}{but}."
    last = [each for each in behind if each.rank == behind[-1].rank]
    if len(last) > 1:
        return f"{first} {_names(last)} share last place, with {_span(last, by)}."
    return f"{first} {_names(last)} is last, with {_value(last[0], by)}."


def _ties(entries: Sequence[RankedSide]) -> list[list[RankedSide]]:
    """Groups in which every two are tied. One side may be in several."""
    groups: list[list[RankedSide]] = []
    for place, entry in enumerate(entries):
        group = [entry]
        for other in entries[place + 1 :]:
            if all(other.label in each.tied_with for each in group):
                group.append(other)
        labels = {each.label for each in group}
        if group[1:] and not any(labels <= {each.label for each in known} for known in groups):
            groups.append(group)
    return groups


def _names(entries: Sequence[RankedSide]) -> str:
    return names([each.label for each in entries])


def _value(entry: RankedSide, by: Metric) -> str:
    value = (entry.figures[by.name] and entry.figures[by.name].value) or 0
    return whole_percent(value, by.line) if by.unit == "rate" else f"{100 * value:+z.0f} points"


def _span(entries: Sequence[RankedSide], by: Metric) -> str:
    ordered = sorted(entries, key=lambda e: (e.figures[by.name] and e.figures[by.name].value) or 0)
    low, high = _value(ordered[0], by), _value(ordered[-1], by)
    name = words.spelt_out(by)
    return f"{with_article(name)} of {low}" if low == high else f"{name} from {low} to {high}"
