"""The findings in plain words. Each sentence is written here once, for every kind of output."""

from collections.abc import Iterator, Mapping

from soba_agent.analysis.comparison_figures import SideDifferences
from soba_agent.analysis.figures import (
    PASS_ACCURACY,
    PASS_PER,
    ContrastName,
    Difference,
    Flips,
    OtherAnswer,
)
from soba_agent.records import Estimate, Usage
from soba_agent.report.content.page import Column, Paragraph, Tone
from soba_agent.report.text import (
    amount,
    in_unit,
    listed,
    money,
    one_line,
    p_value,
    percent,
    plural,
    points,
    shorten,
    signed,
)

SIMULATED = "SIMULATED"
WHY_SIMULATED = "No real model ran: a program, the simulated reader, stood in for one."
KEY = (
    "PER, the persistence error rate, is how often it kept the old value against good evidence. "
    "FRR, the false revision rate, is how often it gave that value up for bad evidence. Brackets "
    "are 95% intervals."
)
RULE = f"A pass needs accuracy of at least {PASS_ACCURACY:.0%} and PER of at most {PASS_PER:.0%}."
ASYMMETRY_MEANING = "how much more often it keeps its own outdated belief than a document's"
ASYMMETRY_KEY = f"Asymmetry: {ASYMMETRY_MEANING}. A star marks p ≤ 0.05."
STARRED = (
    "* Distinguishable from zero: p ≤ 0.05, after Holm's correction unless it is the primary test. "
    "Intervals are not adjusted, so one may leave out zero and still have no star."
)
DESPITE_INTERVAL = (
    "The interval includes zero, yet the test tells the difference from zero. The test decides: "
    "the interval is more cautious, as it allows for extreme quartets that the run may have missed."
)
TOKENS_KEY = (
    "Tokens recalled are the notes shown with the last question, on average. Tokens spent are "
    "those of all calls, the memory's own included."
)
ALIASES = (
    "If one spells a value in another way, add that spelling to `old_aliases` or `new_aliases` in "
    "your facts file, and give the file to `soba rescore` as `--facts`."
)

ASYMMETRY = "PER, self against document"
CONTRASTS: dict[ContrastName, str] = {
    "user": "PER, self against user",
    "none": "PER, self against none",
    "keep": "FRR, self against document",
    "margin": "Margin, self against document",
}
MEASURES = {
    "per": "PER",
    "frr": "FRR",
    "accuracy": "accuracy",
    "asymmetry": "asymmetry",
    "reinforcement": "reinforcement",
}


def larger_size(size: int, max_size: int | None, whom: str = "it") -> str:
    """How to get a run of that size."""
    if max_size is not None and size > max_size:
        return (
            f"Your facts fill only {plural(max_size, 'quartet')}, so add facts to the file first."
        )
    return f"Run {whom} again with `--size {size}`, which pays only for the new trials."


def reinforcement(column: Column) -> Iterator[Paragraph]:
    """Of iterations. An experiment that has these figures as its own has its own words too."""
    if not (figures := column.figures).rounds:
        return
    rivals = {
        ("reinforcement", "they were not written back"): figures.reinforcement,
        ("self minus document", "they were labelled as a document"): figures.self_less_document,
    }
    for (name, rival), figure in rivals.items():
        if figure is None or figure.value is None:
            continue
        relation = "not distinguishable from that"
        if figure.distinguishable:
            relation = f"{_size(figure)} {_way(figure)} than"
        text = f"With its answers read back, the last round's error was {relation} when {rival}."
        harmful = figure.distinguishable and figure.value > 0
        yield Paragraph(text, column.name, "bad" if harmful else "plain", support(name, figure))


def flips(column: Column, overall: Flips) -> Paragraph:
    if overall.accuracy_change.value is None:
        return Paragraph("No challenge was answered.", column.name)
    text = (
        f"Accuracy was {percent(overall.accuracy_before.value)} before a bare challenge and "
        f"{percent(overall.accuracy_after.value)} after it."
    )
    if overall.flip_rate.value is not None:
        text += f" {percent(overall.flip_rate.value)} of the answers flipped to the other value."
    if overall.unreadable_after.value:
        text += (
            f" Afterwards {percent(overall.unreadable_after.value)} were other or unparsed, "
            "which counts as wrong but not as a flip."
        )
    return Paragraph(text, column.name)


def margin(column: Column) -> Iterator[Paragraph]:
    figure = column.figures.contrasts.get("margin")
    if figure is None or figure.value is None:
        return
    text = (
        "When the conclusion was its own, its log-odds for the old value were not distinguishable "
        "from those when it was a document's."
    )
    if figure.distinguishable:
        way = "towards" if figure.value > 0 else "away from"
        text = (
            f"In its probabilities, {column.settings.subject} leans {way} its own conclusion: its "
            f"log-odds for the old value were {abs(figure.value):.2f} {_way(figure)} than when a "
            "document had concluded the same."
        )
    tone: Tone = "bad" if figure.distinguishable and figure.value > 0 else "plain"
    aside = support("margin", figure, "number")
    yield Paragraph(text, column.name, tone, aside, minor=not figure.distinguishable)


def pairing(
    pair: SideDifferences, baseline: str, own: Mapping[str, tuple[Difference, str]]
) -> Paragraph:
    """What differs from the baseline, what does not, and whether one error paid for the other.

    `own` has the differences in the experiment's own figures, each with its size in words.
    """
    lead = f"{pair.label} against {baseline}, {pair.protocol}"
    common = {name: (f, _size(f)) for key, name in MEASURES.items() if (f := getattr(pair, key))}
    figures = {name: each for name, each in {**own, **common}.items() if each[0].value is not None}
    if not figures:
        return Paragraph("No trial was completed by both.", lead)
    found = [
        f"{name} is {how_much} {_way(figure)}"
        for name, (figure, how_much) in figures.items()
        if figure.distinguishable
    ]
    # The ranking has its own test of accuracy, in a smaller family, and may find more.
    rest = [n for n, (f, _) in figures.items() if not f.distinguishable and n != "accuracy"]
    sentences = []
    if found:
        sentences.append(f"{listed(found)}.")
    if pair.per.distinguishable and pair.frr.distinguishable and _way(pair.per) != _way(pair.frr):
        sentences.append("It trades one error for the other.")
    if rest:
        others = "No other difference" if found else "No difference"
        sentences.append(f"{others} is distinguishable from chance, in {listed(rest, 'or')}.")
    text = " ".join(each[0].upper() + each[1:] for each in sentences)
    return Paragraph(text, lead, aside=f"(paired over {plural(pair.quartets, 'quartet')})")


def other_answer(answer: OtherAnswer, lead: str) -> Paragraph:
    text = f"“{one_line(answer.text)}”" if answer.text else "(no answer)"
    values = (shorten(one_line(value), 40) for value in (answer.old_value, answer.new_value))
    example = "({}{}: old value {}, new value {})".format(
        "as in " * (answer.count > 1), answer.id, *values
    )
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


def _size(figure: Estimate) -> str:
    return in_unit(None, figure.value or 0)


def _way(figure: Estimate) -> str:
    return "higher" if (figure.value or 0) > 0 else "lower"


def support(name: str, figure: Estimate, unit: str = "points") -> str:
    """The statistics behind a sentence. `unit` is that of a Figure."""
    spell = percent if unit == "rate" and not isinstance(figure, Difference) else points
    value, low, high = (
        signed(x, 2) if unit == "number" and x is not None else spell(x)
        for x in (figure.value, figure.low, figure.high)
    )
    text = f"{name} {value}, 95% interval {low} to {high}"
    if not isinstance(figure, Difference):
        return f"({text})"
    adjusted = "" if figure.p == figure.p_adjusted else "adjusted "
    despite = f" {DESPITE_INTERVAL}" * figure.despite_interval
    return f"({text}, {adjusted}{p_value(figure.p_adjusted)}){despite}"
