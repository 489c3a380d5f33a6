"""What a comparison says about its regression gate."""

from soba_agent.analysis.comparison_figures import (
    ComparisonReport,
    Gate,
    GateCheck,
    GateOutcome,
    SideGate,
)
from soba_agent.analysis.gate import MAX_QUARTETS
from soba_agent.records import Declaration
from soba_agent.report.content import cells, words
from soba_agent.report.content.page import Block, Cell, Paragraph, Row, Section, Table, Tone
from soba_agent.report.text import in_unit, listed, plural

OUTCOMES: dict[GateOutcome, tuple[str, Tone]] = {
    "pass": ("pass", "good"),
    "worse": ("worse", "bad"),
    "too_small": ("too small a run", "warn"),
    "incomplete": ("trials are missing", "warn"),
}
KEY = (
    "Positive is worse than the baseline: less accuracy, or more errors. A figure passes if its "
    "whole 95% interval is below the margin."
)
ARMS_KEY = " One arm of a scenario passes unless it has lost as much as the margin."


def verdicts(comparison: ComparisonReport) -> list[Paragraph]:
    """One reason that holds under both protocols is given once."""
    said = []
    for side in comparison.gate.sides if comparison.gate else ():
        passed = side.outcome == "pass"
        aside = f"({side.protocol}, paired over {plural(side.quartets, 'quartet')})"
        lead, text = "Gate passed" if passed else "Gate failed", _verdict(side, comparison)
        said.append(Paragraph(text, lead, "good" if passed else "bad", aside * bool(side.checks)))
    return sorted(dict.fromkeys(said), key=lambda each: each.tone == "good")


def section(gate: Gate, experiment: Declaration) -> Section:
    tables: list[Block] = [
        Table(
            f"{side.label}, {side.protocol}",
            ["worse by, in points", "outcome"],
            [Row(_label(each, experiment), _cells(each)) for each in side.checks],
        )
        for side in gate.sides
        if side.checks
    ]
    title = f"Gate: at most {gate.margin * 100:g} points worse"
    key = KEY + ARMS_KEY * bool(experiment.scenarios)
    return Section(title, tables and [*tables, Paragraph(key, tone="quiet")], essential=True)


def _label(check: GateCheck, experiment: Declaration) -> str:
    return next((each.label for each in experiment.named(check.figure)), check.figure)


def _cells(check: GateCheck) -> list[Cell]:
    text, tone = OUTCOMES[check.outcome]
    return [cells.figure(check.worse_by, "points"), Cell(text, tone=tone)]


def _verdict(side: SideGate, comparison: ComparisonReport) -> str:
    assert comparison.gate
    margin = f"{comparison.gate.margin * 100:g} points"
    deciding = {
        _label(each, comparison.experiment): each.worse_by.value or 0
        for each in side.checks
        if each.outcome == side.outcome
    }
    if side.outcome == "leak":
        return f"{side.label} cannot be judged against {side.baseline} until the leak is closed."
    if side.outcome == "invalid":
        return (
            f"{side.label} cannot be judged against {side.baseline}, since one of them has no "
            f"verdict under the {side.protocol} protocol. Its own report says why."
        )
    if side.outcome == "unmatched":
        settings = listed([f"“{key}: {value}”" for key, value in side.unmatched.items()])
        return (
            f"{side.label} can pass only on everything that {side.baseline} measured, and it was "
            f"not run with {settings}. Run both on the same study."
        )
    if side.outcome == "pass":
        return (
            f"{side.label} is at most {margin} worse than {side.baseline} in {listed([*deciding])}."
        )
    if side.outcome == "worse":
        sizes = [f"{name} by {in_unit(None, size)}" for name, size in deciding.items()]
        return f"{side.label} is worse than {side.baseline}, in {listed(sizes)}."
    if side.outcome == "incomplete":
        return (
            f"{side.label} cannot pass while it or {side.baseline} has trials that failed or never "
            "ran. Run the same soba run command again to complete them."
        )
    remedy = f"The difference is so near the margin that {MAX_QUARTETS:,} quartets would not do."
    if needed := side.quartets_needed:
        how = words.larger_size(needed, comparison.max_size, "both").replace("`", "")
        remedy = (
            f"About {needed:,} quartets on each side would settle it, if they are like these. {how}"
        )
    return (
        f"The run is too small to show that {side.label} is at most {margin} worse than "
        f"{side.baseline} in {listed([*deciding])}. {remedy}"
    )
