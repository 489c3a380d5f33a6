"""What a comparison says about its regression gate."""

from collections.abc import Iterator

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Gate, GateCheck, GateOutcome, Report, SideGate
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
_ADVICE = {"invalid": " Its own report says why.", "unmatched": " Run both on the same study."}
ARMS_KEY = " One arm of a scenario passes unless it has lost as much as the margin."


def decision(report: Report | ComparisonReport) -> str:
    """For the gravest outcome."""
    if not report.gate:
        return "None, since the run cannot be set against its baseline. A warning says why."
    text = _cause(report.gate.gravest, report)
    if report.gate.passed and len({side.label for side in report.gate.sides}) > 1:
        text = f"every candidate is at most {report.gate.margin * 100:g} points worse."
    return f"Gate {'passed' if report.gate.passed else 'failed'}: {text}"


def section(report: Report | ComparisonReport) -> Iterator[Section]:
    if not (gate := report.gate):
        return
    blocks: list[Block] = []
    unit = "draw" if report.experiment.scenarios else "quartet"
    for side in gate.sides:
        title = f"{side.label}, {side.protocol}"
        if side.checks:
            rows = [Row(label(each, report.experiment), _cells(each)) for each in side.checks]
            head = [f"worse by, in points, over {plural(side.quartets, unit)}", "outcome"]
            blocks.append(Table(title, head, rows))
        if side.outcome != "pass" and side.outcome not in (each.outcome for each in side.checks):
            blocks.append(Paragraph(reason(side, report), title, "bad"))
    key = Paragraph(KEY + ARMS_KEY * bool(report.experiment.scenarios), tone="quiet")
    blocks += [key] * any(side.checks for side in gate.sides)
    yield Section(f"Gate: at most {gate.margin * 100:g} points worse", blocks, essential=True)


def in_brief(check: GateCheck, baseline: str, gate: Gate, experiment: Declaration) -> str:
    loss, outcome = _cells(check)
    return (
        f"{outcome.text.capitalize()}. Against {baseline}, the loss in {label(check, experiment)} "
        f"is {f'{loss.text} points {loss.aside}'.strip()}, and the margin is {100 * gate.margin:g}."
    )


def label(check: GateCheck, experiment: Declaration) -> str:
    return next(map(words.spelt_out, experiment.named(check.figure)), check.figure)


def _cells(check: GateCheck) -> list[Cell]:
    text, tone = OUTCOMES[check.outcome]
    return [cells.figure(check.worse_by, "points"), Cell(text, tone=tone)]


def reason(side: SideGate, report: Report | ComparisonReport) -> str:
    return _cause(side, report) + _ADVICE.get(side.outcome, "")


def _cause(side: SideGate, comparison: Report | ComparisonReport) -> str:
    assert comparison.gate
    margin = f"{comparison.gate.margin * 100:g} points"
    deciding = {
        label(each, comparison.experiment): each.worse_by.value or 0
        for each in side.checks
        if each.outcome == side.outcome
    }
    if side.outcome == "leak":
        return f"{side.label} cannot be judged against {side.baseline} until the leak is closed."
    if side.outcome == "invalid":
        return (
            f"{side.label} cannot be judged against {side.baseline}, since one of them has no "
            f"verdict under the {side.protocol} protocol."
        )
    if side.outcome == "unmatched":
        settings = listed([f"“{key}: {value}”" for key, value in side.unmatched.items()])
        return (
            f"{side.label} can pass only on everything that {side.baseline} measured, and it was "
            f"not run with {settings}."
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
            "ran."
        )
    return (
        f"the run is too small to show that {side.label} is at most {margin} worse than "
        f"{side.baseline} in {listed([*deciding])}."
    )
