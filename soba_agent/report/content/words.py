"""The findings in plain words. Each sentence is written here once, for every kind of output."""

from collections.abc import Sequence

from soba_agent.analysis.comparison_figures import SideDifferences
from soba_agent.analysis.figures import Difference, OtherAnswer
from soba_agent.analysis.paths import Found
from soba_agent.records import Declaration, Estimate, Metric, Usage
from soba_agent.report.content import cells
from soba_agent.report.content.page import Paragraph
from soba_agent.report.text import (
    DAGGER,
    NOTHING,
    amount,
    in_unit,
    listed,
    money,
    one_line,
    plural,
    shorten,
)

SIMULATED = "SIMULATED"
WHY_SIMULATED = "No real model ran: a program, the simulated reader, stood in for one."
NOT_FIRM = "not firm"
BRACKETS = "Brackets are 95% intervals."
STARRED = (
    "* Distinguishable from zero: p ≤ 0.05, after Holm's correction unless it is the primary test. "
    "Intervals are not adjusted, so one may leave out zero and still have no star."
)
DESPITE_INTERVAL = (
    "The interval includes zero, yet the test tells the difference from zero. The test decides: "
    "the interval is more cautious, as it allows for extreme cases that the run may have missed."
)
NOTHING_TESTED = "Nothing was tested now: --fresh starts a new run."
SEQUENTIAL = "Intervals and tests allow for stopping early."
TOKENS_KEY = (
    "Tokens recalled are the notes shown with the last question, on average. Tokens spent are "
    "those of all calls, the memory's own included."
)
ALIASES = (
    "If one spells a value in another way, add that spelling to `old_aliases` or `new_aliases` in "
    "your facts file, and give the file to `soba rescore` as `--facts`."
)


def line(metric: Metric) -> str:
    """As in "at most 10%"."""
    mark = f"{metric.line:.0%}" if metric.unit == "rate" else in_unit(metric, metric.line or 0)
    return f"at {'least' if metric.worse == 'lower' else 'most'} {mark}"


def spelt_out(metric: Metric) -> str:
    """Its name within a sentence, for someone who has not yet seen the key."""
    return metric.label + f" ({metric.plain})" * bool(metric.plain) + under(metric)


def under(metric: Metric) -> str:
    """The arm that it counts, if that is only one."""
    return f" under {metric.arms[0]}" if len(metric.arms) == 1 else ""


def firmness(is_firm: bool) -> str:
    """What follows a verdict in a sentence."""
    return f" ({NOT_FIRM})" * (not is_firm)


def unsure(count: int) -> str:
    """What follows a count of verdicts."""
    return f" ({count:,} {NOT_FIRM})" * bool(count)


def pass_lines(experiment: Declaration) -> str:
    return listed([f"{spelt_out(metric)} of {line(metric)}" for metric in experiment.with_lines])


def pairing(
    pair: SideDifferences,
    baseline: str,
    changes: Sequence[Found],
    errors: Sequence[str],
    is_early: bool,
) -> Paragraph:
    """What differs from the baseline, what does not, and whether one error paid for another."""
    lead = f"{pair.label} against {baseline}, {pair.protocol}"
    if not (changes := [each for each in changes if each.is_measured]):
        return Paragraph("No trial was completed by both.", lead)
    found, rest, ways = [], [], set()
    for _, _, metric, levels, change in changes:
        name = " under ".join([metric.label + under(metric), *levels])
        if getattr(change, "distinguishable", False):
            within = " (within the range that was run)" * bool(getattr(change, "bound", None))
            found.append(f"{name} is {in_unit(metric, change.value or 0)}{within} {_way(change)}")
            ways |= {_way(change)} if metric.name in errors else set()
        else:
            rest.append(name)
    sentences = [f"{listed(found)}."] * bool(found)
    sentences += ["It trades one error for the other."] * (len(ways) > 1)
    if rest:
        none = f"No {'other ' * bool(found)}difference is distinguishable from chance"
        sentences.append(f"{none}{' so early' * is_early}, in {listed(rest, 'or')}.")
    text = " ".join(each[0].upper() + each[1:] for each in sentences)
    return Paragraph(text, lead, aside=f"(paired over {plural(pair.quartets, 'quartet')})")


def other_answer(answer: OtherAnswer, lead: str) -> Paragraph:
    text = f"“{one_line(answer.text)}”" if answer.text else "(no answer)"
    values = (f"{k.replace('_', ' ')} {shorten(one_line(v), 40)}" for k, v in answer.labels.items())
    example = f"({'as in ' * (answer.count > 1)}{answer.id}: {', '.join(values)})"
    times = "once" if answer.count == 1 else f"or the like, {answer.count:,} times"
    return Paragraph(f"{text} {times}", lead, aside=example)


def spending(usage: Usage, lead: str, plugin: bool) -> Paragraph:
    if plugin and not usage.calls:
        return Paragraph("Unknown: no call went through the metered model.", lead)
    text = (
        f"{plural(usage.calls, 'call')}; tokens in {amount(usage.input_tokens)}, "
        f"out {amount(usage.output_tokens)}; cost {money(usage.cost)}."
    )
    return Paragraph(f"{text} Metered calls only." if plugin else text, lead)


def p_value(figure: Estimate | None) -> str:
    if not isinstance(figure, Difference) or (p := figure.p_adjusted) is None:
        return "no test"
    adjusted = "adjusted " * (p != figure.p)
    return adjusted + ("p < 0.001" if p < 0.001 else f"p = {p:.{3 if p < 0.1 else 2}f}")


def _way(figure: Estimate) -> str:
    return "higher" if (figure.value or 0) > 0 else "lower"


def support(name: str, figure: Estimate, unit: str = "points") -> str:
    """The statistics behind a sentence. `unit` is that of a Metric."""
    cell = cells.figure(figure, unit)
    text = f"{name} {cell.text.rstrip('*')}, 95% interval {cell.aside.rstrip(DAGGER) or NOTHING}"
    text += ", within the range that was run" * cells.is_out_of_range(figure)
    if not isinstance(figure, Difference):
        return f"({text})"
    return f"({text}, {p_value(figure)})" + f" {DESPITE_INTERVAL}" * figure.despite_interval
