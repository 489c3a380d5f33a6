"""A run or a comparison as test cases: for JUnit, for an assertion, and for a pull request."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import GateCheck, Outcome, Report
from soba_agent.records import Declaration, ProtocolName, TracedResult
from soba_agent.report.content import decision, gate, scenarios, summary, transcript
from soba_agent.report.content.page import Column, columns
from soba_agent.report.text import one_line, printable, shorten
from soba_agent.scoring.exchange import elided

Status = Literal["passed", "failure", "error", "skipped"]
Conversation = Callable[[str, ProtocolName, str], str]  # of a side, a protocol and a trial's id
MAX_LINES, MAX_LINE = 40, 400  # of a conversation
_STATUS: dict[str, Status] = {
    "pass": "passed",
    **dict.fromkeys(("fail", "worse", "undecided", "too_small"), "failure"),
    "not_run": "skipped",
}


class Case(NamedTuple):
    group: str  # the side and its protocol
    name: str
    status: Status
    message: str
    conversation: str = ""
    is_firm: bool = True

    @property
    def is_bad(self) -> bool:
        return self.status in ("failure", "error")

    @property
    def in_full(self) -> str:
        return f"{self.message}\n{self.conversation}".strip()


def of_verdicts(report: Report, conversation: Conversation, run: str = "") -> Iterator[Case]:
    """One for each scenario, or else for each verdict. `run` tells it from other runs."""
    for column in columns(report):
        parts = run, column.variant * bool(report.variants[1:]), column.protocol
        group, figures = ", ".join(filter(None, parts)), column.figures
        own = [*_of_scenarios(column, group)] if not figures.invalid_because else []
        yield from own
        if not own or (figures.verdict != "pass" and not any(each.is_bad for each in own)):
            status = "error" if figures.verdict == "not_run" else _status(figures.verdict)
            example = next(iter(figures.examples.values()), "") * (status != "passed")
            said = (scenarios if report.experiment.scenarios else summary).outcome(column)
            shown = example and conversation(column.variant, column.protocol, example)
            yield Case(group, "verdict", status, f"It {said}", shown, figures.is_firm)


def of_comparison(report: ComparisonReport) -> Iterator[Case]:
    """Only a candidate that is shown to be worse fails."""
    found = report.decision
    for pair in found.sides:
        status: dict[Outcome, Status] = {"worse": "failure", "undecided": "skipped"}
        text = decision.of_pair(pair, found, report.experiment)
        group = f"{pair.label}, {found.protocol}"
        yield Case(group, f"against {pair.baseline}", status.get(pair.outcome, "passed"), text)


def of_gate(report: Report | ComparisonReport, conversation: Conversation) -> Iterator[Case]:
    """One for each figure and each scenario. A fault that the baseline has too fails none."""
    if not report.gate:
        yield Case("gate", "baseline", "error", gate.decision(report))
        return
    for side in report.gate.sides:
        group = f"{side.label}, {side.protocol}"
        own = []
        for name, checks in _by_name(side.checks, report.experiment).items():
            worst = min(checks, key=lambda each: each.outcome == "pass", default=None)
            status = _status(worst.outcome) if worst else "passed"
            example = worst.example if worst and status != "passed" else None
            text = f"No arm has lost as much as the margin against {side.baseline}."
            if worst:
                text = gate.in_brief(worst, side.baseline, report.gate, report.experiment)
            shown = conversation(side.label, side.protocol, example) if example else ""
            own.append(Case(group, name, status, text, shown))
        yield from own
        if side.outcome != "pass" and not any(each.is_bad for each in own):
            yield Case(group, "gate", "error", gate.reason(side, report))


def conversation_of(plays: Sequence[TracedResult]) -> str:
    """Of one trial: a play that went wrong, if there is one."""
    result, trace = min(plays, key=lambda play: all(a.correct for a in play[0].finals))
    for answer in result.finals:
        if exchange := answer.labels.get("exchange"):
            return f"{printable(exchange)}\nexpected: {one_line(answer.right_value)}"
    turns = transcript.turns(result, trace, False) if trace else ()
    lines = [f"{line.label}: {line.text}" for turn in turns for line in turn.lines]
    ending = *transcript.expectations(result), *transcript.outcome_paragraphs(result, trace)
    lines += (f"{each.lead}: {each.text}".removeprefix(": ") for each in ending)
    lines = elided(lines, MAX_LINES)
    return "\n".join([f"trial {result.id}", *(shorten(one_line(ln), MAX_LINE) for ln in lines)])


def _status(outcome: str) -> Status:
    return _STATUS.get(outcome, "error")


def _of_scenarios(column: Column, group: str) -> Iterator[Case]:
    for each in column.experiment.scenarios:
        if its := column.figures.scenarios.get(each.name):
            message, exchange = scenarios.in_brief(its, each)
            yield Case(
                group, each.name, _status(its.verdict), message, exchange, scenarios.is_firm(its)
            )


def _by_name(checks: Sequence[GateCheck], experiment: Declaration) -> dict[str, list[GateCheck]]:
    """The arms of a scenario are one case. An arm that held has no check."""
    owners = {arm: each.name for each in experiment.scenarios for arm in each.sources}
    found: dict[str, list[GateCheck]] = {name: [] for name in owners.values() if checks}
    for each in checks:
        labels = (metric.label for metric in experiment.named(each.figure))
        found.setdefault(owners.get(each.figure) or next(labels, each.figure), []).append(each)
    return found
