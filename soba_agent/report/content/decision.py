"""The decision, in one sentence."""

from collections.abc import Sequence

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Decision, Difference, Outcome, Report, SideOutcome
from soba_agent.records import Declaration, Metric
from soba_agent.report.content import gate, next_step, words
from soba_agent.report.content.page import Block, Paragraph, Tone, sides
from soba_agent.report.content.summary import WHERE
from soba_agent.report.text import in_unit, interval, listed, names

LEAD = "Decision"
_TONES: dict[Outcome, Tone] = {"pass": "good", "better": "good", "fail": "bad", "worse": "bad"}
_NO_VERDICT: dict[Outcome, str] = {
    "incomplete": "None yet, since trials are missing.",
    "invalid": "None, since a verdict is lacking. The report says why.",
    "not_run": "It does not pass, since no scenario could be played.",
}


def blocks(report: Report | ComparisonReport) -> list[Block]:
    """With what to do next."""
    found = report.decision
    tone = _TONES.get(found.outcome, "plain") if found.firm else "warn"
    return [Paragraph(sentence(report), LEAD, tone), *next_step.blocks(report)]


def sentence(report: Report | ComparisonReport) -> str:
    found, experiment = report.decision, report.experiment
    if found.question == "gate":
        return gate.decision(report)
    if found.outcome in _NO_VERDICT:
        return _NO_VERDICT[found.outcome]
    if found.question == "verdict":
        return _of_verdicts(report)
    text = _of_arms(found, experiment) if found.question == "arms" else _of_sides(found, experiment)
    if found.protocol and len({side.protocol for side in sides(report)}) > 1:
        return f"{WHERE[found.protocol].capitalize()}, {text}"
    return f"T{text[1:]}" if text.startswith("the ") else text  # a name stays as it is


def of_pair(pair: SideOutcome, found: Decision, experiment: Declaration) -> str:
    figure, *guard = experiment.named(found.figure or "", found.guard or "")
    if pair.outcome == "same":
        return f"{pair.label} is the same as {pair.baseline} in {_within(found, experiment)}."
    changes = _change(figure, pair.difference, experiment)
    if pair.guard:
        is_trade = (pair.guard.value or 0) * (pair.difference.value or 0) < 0
        changes += f", {'but' if is_trade else 'and'} {_change(guard[0], pair.guard, experiment)}"
    if pair.outcome == "undecided":
        return f"the trials are too few to tell {pair.label} from {pair.baseline}: {changes}."
    return f"{pair.label} is {pair.outcome} than {pair.baseline}: {changes}."


def _of_sides(found: Decision, experiment: Declaration) -> str:
    if len(found.sides) == 1:
        return of_pair(found.sides[0], found, experiment)
    (figure,), best = experiment.named(found.figure or ""), names(found.best)
    if len(found.best) == 1:
        own = (p for p in found.sides if (p.label,) == found.best and p.outcome == "better")
        gain = "".join(
            f": against {p.baseline}, {_change(figure, p.difference, experiment)}" for p in own
        )
        return f"{best} is the best in {words.spelt_out(figure)}{gain}."
    ahead = "are ahead of the rest, and " * (len(found.best) <= len(found.sides))
    if found.firm:
        return f"{best} {ahead}are the same in {_within(found, experiment)}."
    return f"{best} {ahead}cannot be told apart in {words.spelt_out(figure)} on so few trials."


def _of_arms(found: Decision, experiment: Declaration) -> str:
    (figure,), (pair,) = experiment.named(found.figure or ""), found.sides
    size = f"{100 * (pair.difference.value or 0):+z.1f} points {interval(pair.difference, '+z.0f')}"
    said = {
        "worse": f"is shown to be above zero, at {size}",
        "better": f"is shown to be below zero, at {size}",
        "same": f"is {size}, which is within {100 * (found.tolerance or 0):g} points of zero",
    }.get(found.outcome, f"is {size}, on too few trials to tell it from zero")
    return f"the {words.spelt_out(figure)} {said}."


def _within(found: Decision, experiment: Declaration) -> str:
    figures = experiment.named(found.figure or "", found.guard or "")
    if not experiment.is_sample:
        return words.spelt_out(figures[0])
    points = 100 * (found.tolerance or 0)
    return f"{' and '.join(map(words.spelt_out, figures))}, within {points:g} points"


def _change(figure: Metric, change: Difference, experiment: Declaration) -> str:
    """Without a sample, an interval would mean nothing."""
    if change.value is None:
        return f"its {words.spelt_out(figure)} was not measured"
    way = f"{in_unit(None, change.value)} {'higher' if change.value > 0 else 'lower'}"
    ends = f" {interval(change, '+z.0f')}" * experiment.is_sample
    return f"its {words.spelt_out(figure)} is {way if change.value else 'equal'}{ends}"


def _of_verdicts(report: Report | ComparisonReport) -> str:
    found, every = report.decision, sides(report)
    subject = every[0].settings.tested.capitalize()
    if len({side.variant for side in every}) > 1:
        subject = "Every variant" if found.outcome == "pass" else "The weakest variant"
    of_files = [s.figures.scenarios for s in every if report.experiment.scenarios]
    failed: Sequence[str] = [
        *dict.fromkeys(n for s in of_files for n, its in s.items() if its.verdict == found.outcome)
    ]
    which = f"the scenario{'s' * (len(failed) > 1)} {names(failed)}"
    if found.outcome == "undecided":
        return f"{subject} does not pass yet: the draws are too few to decide {which}."
    if not found.firm:
        did = "passes" if found.outcome == "pass" else "fails"
        return f"{subject} {did} so far{words.firmness(False)}, on too few trials to be sure."
    if found.outcome == "pass" or failed:
        return f"{subject} {'passes' if found.outcome == 'pass' else f'fails {which}'}."
    missed = (
        f"{words.spelt_out(each)} of {words.line(each)}"
        for each in report.experiment.with_lines
        if any(side.figures.lines[each.name] == "misses" for side in every)
    )
    return (
        f"{subject} fails: even allowing for chance, it does not reach {listed([*missed], 'or')}."
    )
