"""What a comparison opens with: its sides in order, and what that order rests on."""

from collections.abc import Iterator, Sequence

from soba_agent.analysis.comparison_figures import ComparisonReport, RankedSide
from soba_agent.records import ACCURACY, ProtocolName
from soba_agent.report.content import cells, main_figures, words
from soba_agent.report.content.page import Block, Cell, Paragraph, Row, Table
from soba_agent.report.content.summary import TRY, WHERE
from soba_agent.report.text import amount, listed, money, shorten, whole_percent

KEY = (
    "The rank goes by accuracy, and drops only where a row is shown to be less accurate than one "
    "above it. = marks a shared rank."
)
MAX_NAMED = 4  # in one sentence


def summary(comparison: ComparisonReport) -> Iterator[Paragraph]:
    found = _by_protocol(comparison)
    for protocol, entries in found.items():
        lead = f"Ranking, {WHERE[protocol]}" if len(found) > 1 else "Ranking"
        passed = sum(each.verdict == "pass" for each in entries)
        count = "All pass." if passed == len(entries) else f"{passed} of {len(entries)} pass."
        outcome = _outcome([each for each in entries if each.rank])
        yield Paragraph(f"{outcome} {count if passed else 'None passes.'}", lead)
    files = comparison.experiment.scenarios
    sampled = sum(each.is_sampled for each in files) if files else 1  # clusters in one quartet
    if all(entries[0].tied_with for entries in found.values()) and sampled and not comparison.gate:
        size = 2 * -(-max((pair.quartets for pair in comparison.differences), default=1) // sampled)
        how = words.larger_size(size, comparison.max_size, "them")
        text = f"Choose among those that are tied by cost, or test them on more quartets. {how}"
        yield Paragraph(text, TRY, has_code=True)


def blocks(comparison: ComparisonReport) -> list[Block]:
    figures = comparison.experiment.headline
    sides = {side.label: side for side in comparison.sides}
    found: list[Block] = []
    recalls = any(each.recalled_tokens is not None for each in comparison.ranking)
    for protocol, entries in _by_protocol(comparison).items():
        rows = []
        for each in entries:
            side = sides[each.label]
            recalled = None if each.recalled_tokens is None else round(each.recalled_tokens)
            is_shared = sum(other.rank == each.rank for other in entries) > 1
            spent = cells.tokens(each.total_usage, side.settings.plugin)
            row = [
                Cell(f"{each.rank}{'=' * is_shared}") if each.rank else cells.EMPTY,
                main_figures.verdict(each.verdict, side.protocols[protocol].lines.is_settled),
                *(main_figures.cell(figure, each.figures[figure.name]) for figure in figures),
                *[Cell(amount(recalled))] * (recalls and protocol == "memory"),
                Cell(amount(spent)),
                Cell(money(None if spent is None else each.total_usage.cost)),
            ]
            rows.append(Row(each.label, row))
        head = ["rank", "verdict", *(figure.label for figure in figures)]
        head += [*["tokens recalled"] * (recalls and protocol == "memory"), "tokens spent", "cost"]
        found.append(Table(protocol, head, rows))
        if (ties := _ties(entries)) and len(ties[0]) < len(entries):
            groups = "; ".join(_names(group) for group in ties)
            found.append(Paragraph(shorten(f"{groups}.", 600), "Not told apart by the data"))
    tables = [block for block in found if isinstance(block, Table)]
    more = KEY, *[words.TOKENS_KEY] * recalls
    return [*found, main_figures.key(tables, figures, comparison.experiment, *more)]


def _by_protocol(comparison: ComparisonReport) -> dict[ProtocolName, list[RankedSide]]:
    found: dict[ProtocolName, list[RankedSide]] = {}
    for each in comparison.ranking:
        found.setdefault(each.protocol, []).append(each)
    return dict(sorted(found.items(), key=lambda each: each[0] != "memory"))


def _outcome(ranked: Sequence[RankedSide]) -> str:
    if len(ranked) < 2:
        return "There is no ranking, since fewer than two have a verdict."
    best = [each for each in ranked if each.rank == 1]
    if len(best) == len(ranked):
        return f"All are tied, with {_span(ranked)}: the data cannot tell them apart."
    behind = [each for each in ranked if each.rank != 1]
    first = f"{_names(best)} share first place, with {_span(best)}."
    if len(best) == 1:
        close = [each for each in behind if each.label in best[0].tied_with]
        but = f", but the data cannot tell it from {_names(close)}" if close else ""
        first = f"{_names(best)} is first, with an accuracy of {_accuracy(best[0])}{but}."
    last = [each for each in behind if each.rank == behind[-1].rank]
    if len(last) > 1:
        return f"{first} {_names(last)} share last place, with {_span(last)}."
    return f"{first} {_names(last)} is last, with {_accuracy(last[0])}."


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
    names = [shorten(each.label, 100) for each in entries]
    if len(names) > MAX_NAMED + 1:
        names[MAX_NAMED:] = [f"{len(names) - MAX_NAMED} others"]
    return listed([f"“{name}”" if "," in name else name for name in names])


def _accuracy(entry: RankedSide) -> str:
    figure = entry.figures["accuracy"]
    return whole_percent((figure and figure.value) or 0, ACCURACY.line)


def _span(entries: Sequence[RankedSide]) -> str:
    low, high = _accuracy(entries[-1]), _accuracy(entries[0])
    return f"an accuracy of {low}" if low == high else f"accuracies from {low} to {high}"
