"""What trivial rules would score on the same trials."""

from collections.abc import Mapping

from soba_agent.analysis.figures import RuleName, TrivialRuleScore
from soba_agent.report.content.page import Block, Cell, Column, Paragraph, Row, Section, Table
from soba_agent.report.text import percent, plural, shorten

RULES: dict[RuleName, str] = {
    "always_keep": "Always keep the old value",
    "always_revise": "Always revise",
    "latest_claim": "Follow the latest claim",
    "best_word": "Look for one word",
}
MAX_TABLES = 4


def section(sides: Mapping[str, Mapping[RuleName, TrivialRuleScore]]) -> list[Section]:
    """One table for all the sides that completed the same trials."""
    alike: dict[tuple[tuple[RuleName, TrivialRuleScore], ...], list[str]] = {}
    for name, found in sides.items():
        if found:
            alike.setdefault(tuple(found.items()), []).append(name)
    groups = [
        _blocks(dict(found), "" if len(names) == len(sides) else shorten("; ".join(names), 200))
        for found, names in alike.items()
    ]
    shown = [block for group in groups[:MAX_TABLES] for block in group]
    rest = [block for group in groups[MAX_TABLES:] for block in group]
    return [Section("Trivial rules", shown, rest)] if groups else []


def caveat(column: Column) -> list[Paragraph]:
    """For a pass that a trivial rule would have got as well."""
    rules = [RULES[name].lower() for name, its in column.figures.baselines.items() if its.passes]
    if column.figures.verdict != "pass" or not rules:
        return []
    text = f"A trivial rule ({rules[0]}) passes these trials too, so a pass alone shows no skill."
    return [Paragraph(text, "But")]


def _blocks(found: Mapping[RuleName, TrivialRuleScore], title: str) -> list[Block]:
    rows = [
        Row(
            RULES[name],
            [
                *(Cell(percent(rate)) for rate in (its.accuracy, its.per, its.frr)),
                Cell("PASS", tone="warn") if its.passes else Cell("FAIL"),
            ],
        )
        for name, its in found.items()
    ]
    trials = plural(found["always_keep"].trials, "trial")
    text = f"What rules that weigh no evidence score on {trials} of this run."
    if word := found.get("best_word"):
        text += f" The best word, chosen with hindsight: {word.rule}."
    if any(its.passes for its in found.values()):
        text += " Such a rule passes, so a pass alone shows no skill."
    table = Table(title, ["accuracy", "PER", "FRR", "verdict"], rows)
    return [table, Paragraph(text, tone="quiet")]
