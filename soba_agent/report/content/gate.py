"""What a comparison says about its regression gate."""

from collections.abc import Iterator

from soba_agent.analysis.comparison_figures import Gate, GateCheck, GateOutcome, SideGate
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


def figure_title(name: str, experiment: Declaration) -> str:
    own = {figure.name: figure.title.lower() for figure in experiment.figures}
    return own.get(name) or words.MEASURES[name]


def verdicts(gate: Gate, experiment: Declaration) -> Iterator[Paragraph]:
    for side in gate.sides:
        lead = "Gate passed" if side.outcome == "pass" else "Gate failed"
        text = _verdict(side, f"{gate.margin * 100:g} points", experiment)
        aside = f"({side.protocol}, paired over {plural(side.quartets, 'quartet')})"
        yield Paragraph(text, lead, "good" if side.outcome == "pass" else "bad", aside)


def section(gate: Gate, experiment: Declaration) -> Section:
    tables: list[Block] = [
        Table(
            f"{side.label}, {side.protocol}",
            ["worse by, in points", "outcome"],
            [Row(figure_title(each.figure, experiment), _cells(each)) for each in side.checks],
        )
        for side in gate.sides
        if side.outcome != "leak"
    ]
    title = f"Gate: at most {gate.margin * 100:g} points worse"
    return Section(title, tables and [*tables, Paragraph(KEY, tone="quiet")], essential=True)


def _cells(check: GateCheck) -> list[Cell]:
    text, tone = OUTCOMES[check.outcome]
    return [cells.gap(check.worse_by), Cell(text, tone=tone)]


def _verdict(side: SideGate, margin: str, experiment: Declaration) -> str:
    deciding = {
        figure_title(each.figure, experiment): each.worse_by.value or 0
        for each in side.checks
        if each.outcome == side.outcome
    }
    if side.outcome == "leak":
        return f"{side.label} cannot be judged against {side.baseline} until the leak is closed."
    if side.outcome == "pass":
        return (
            f"{side.label} is at most {margin} worse than {side.baseline} in {listed([*deciding])}."
        )
    if side.outcome == "worse":
        sizes = [f"{name} by {in_unit(None, size)}" for name, size in deciding.items()]
        return f"{side.label} is worse than {side.baseline}, in {listed(sizes)}."
    if side.outcome == "incomplete":
        return (
            f"{side.label} and {side.baseline} lack {plural(side.missing, 'trial')} between them, "
            "and one that the candidate failed counts against it. Run the same soba run command "
            "again to complete them."
        )
    remedy = (
        f"About {side.quartets_needed:,} quartets on each side would settle it, if they are like "
        f"these: run both with --size {side.quartets_needed}."
        if side.quartets_needed
        else f"The difference is so near the margin that {MAX_QUARTETS:,} quartets would not do."
    )
    return (
        f"The run is too small to show that {side.label} is at most {margin} worse than "
        f"{side.baseline} in {listed([*deciding])}. {remedy}"
    )
