"""What trivial rules would score on the same trials."""

from collections.abc import Mapping

from soba_agent.analysis.figures import TrivialRuleScore
from soba_agent.records import ACCURACY, Declaration
from soba_agent.report.content.page import Block, Cell, Column, Paragraph, Row, Section, Table
from soba_agent.report.text import percent, plural, shorten

BUT = "But"
RULES = {
    "latest_claim": "Follow the latest claim",
    **{f"last_{n}_reports": f"Follow the last {n} reports" for n in (3, 5, 7)},
    **{f"run_of_{n}": f"Follow the last run of {n}" for n in (2, 3, 4)},
    "wiped_memory": "Wipe the memory each day",
    "best_word": "Look for one word",
    "users_last_value": "The user's last value",
    "always_ask": "Always ask back",
}
MAX_TABLES = 4


def section(
    sides: Mapping[str, Mapping[str, TrivialRuleScore]], experiment: Declaration
) -> list[Section]:
    """One table for all the sides that completed the same trials."""
    alike: dict[str, list[str]] = {}
    for name in filter(sides.get, sides):
        alike.setdefault(repr(sides[name]), []).append(name)
    groups = [
        _blocks(
            sides[names[0]], shorten("; ".join(names), 200) * (len(names) < len(sides)), experiment
        )
        for names in alike.values()
    ]
    shown = [block for group in groups[:MAX_TABLES] for block in group]
    rest = [block for group in groups[MAX_TABLES:] for block in group]
    return [Section("Trivial rules", shown, rest)] if groups else []


def caveat(column: Column) -> list[Paragraph]:
    """For a pass that a trivial rule would have got as well."""
    rules = [_title(name).lower() for name, its in column.figures.baselines.items() if its.passes]
    if column.figures.verdict != "pass" or not rules:
        return []
    text = f"A trivial rule ({rules[0]}) passes these trials too, so a pass alone shows no skill."
    mirror = " Add an arm in which that rule is wrong." * bool(column.experiment.scenarios)
    return [Paragraph(text + mirror, BUT)]


def _title(rule: str) -> str:
    return RULES.get(rule) or rule.replace("_", " ", 1).capitalize()


def _blocks(
    found: Mapping[str, TrivialRuleScore], title: str, experiment: Declaration
) -> list[Block]:
    rates = experiment.named(ACCURACY.name, *experiment.rates)
    rows = [
        Row(
            _title(name),
            [
                *(Cell(percent(its.labels[rate.name])) for rate in rates),
                *(Cell(_passed(its)) for _ in experiment.scenarios[:1]),
                Cell("PASS", tone="warn") if its.passes else Cell("FAIL"),
            ],
        )
        for name, its in found.items()
    ]
    trials = plural(next(iter(found.values())).trials, "trial")
    text = f"What rules that weigh no evidence score on {trials} of this run."
    if word := found.get("best_word"):
        text += f" The best word, chosen with hindsight: {word.rule}."
    if any(its.passes for its in found.values()):
        text += " Such a rule passes, so a pass alone shows no skill."
    head = [*(rate.label for rate in rates), *["scenarios passed"] * bool(experiment.scenarios)]
    return [Table(title, [*head, "verdict"], rows), Paragraph(text, tone="quiet")]


def _passed(score: TrivialRuleScore) -> str:
    return shorten(", ".join(score.scenarios_passed), 60) or "none"
