"""The findings in plain words. Each sentence is written here once, for every kind of output."""

from collections.abc import Iterator, Mapping, Sequence

from soba_agent.analysis.check_warnings import ALARMS
from soba_agent.analysis.figures import (
    PASS_ACCURACY,
    PASS_PER,
    ContrastName,
    Difference,
    Flips,
    OtherAnswer,
    ReportWarning,
    SideDifferences,
)
from soba_agent.records import SOURCES, Estimate, Usage, Variant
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

LOST_WRITES = ("empty_writes", "unreadable_summaries")
SIMULATED = "SIMULATED"
WHY_SIMULATED = "A simulated reader checks the instrument, and is no real model."
KEY = (
    "PER, the persistence error rate: kept the old value against good evidence. FRR, the false "
    "revision rate: gave it up for bad evidence. Brackets: 95% intervals."
)
RULE = f"To pass: accuracy of at least {PASS_ACCURACY:.0%} and PER of at most {PASS_PER:.0%}."
ASYMMETRY_KEY = "Asymmetry: the self-document gap in PER; positive favours itself (* p ≤ 0.05)."
STARRED = (
    "* Distinguishable from zero: p ≤ 0.05, after Holm's correction unless it is the primary test. "
    "Intervals are not adjusted, so one may leave out zero and still have no star."
)
DESPITE_INTERVAL = (
    "The interval includes zero, yet the test tells the difference from zero. The test decides: "
    "the interval is more cautious, as it allows for extreme quartets that the run may have missed."
)
TOKENS_KEY = (
    "Recalled: the tokens of notes shown with each last question, on average, at four characters "
    "a token. Spent: the tokens of all calls to a model, the memory's own included."
)
OTHER_KEY = (
    "These count as wrong. If one names a value of your own facts, add that spelling to "
    "old_aliases or new_aliases, and run soba rescore."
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
MAX_WARNINGS = 100


def settings(variant: Variant) -> list[str]:
    """How a variant was run, leaving out what is at its default and goes without saying."""
    remembers = "memory" in variant.protocols
    parts = [
        variant.agent and f"agent {variant.agent}",
        variant.model,
        variant.simulated and "simulated",
        f"{variant.stance} stance",
        f"{variant.readout} readout",
        remembers and variant.store and f"store {variant.store}",
        remembers and variant.summary not in (None, variant.store) and f"summary {variant.summary}",
        variant.attribution == "evidence" and "the source brings the evidence",
        variant.weights != "equal" and f"{variant.weights} weights",
        variant.language != "en" and f"language {variant.language}",
        variant.control and f"control {variant.control}",
        variant.days and f"{plural(variant.days, 'day')}, {plural(variant.topics, 'topic')}",
        variant.sources != SOURCES and f"sources {listed([*variant.sources])}",
        variant.padding and f"{variant.padding:,} tokens of padding a day",
        variant.intervention and f"intervention {variant.intervention}",
        variant.settle and f"{variant.settle:g} s to settle",
        variant.challenge and "with a challenge",
        variant.iterations
        and f"{plural(variant.iterations, 'iteration')}, "
        f"evidence {variant.evidence.replace('_', ' ')}",
    ]
    return [shorten(part, 200) for part in parts if part and isinstance(part, str)]


def asymmetries(columns: Sequence[Column]) -> list[Paragraph]:
    """A sentence for each; but where many show nothing, one sentence covers them."""
    unclear = [
        column
        for column in columns
        if column.figures.asymmetry.value is not None
        and column.figures.detectable_effect is not None
        and not column.figures.asymmetry.distinguishable
    ]
    names = [column.name for column in unclear]
    if len(unclear) <= 2:
        return [_asymmetry(column) for column in columns]
    rest = [_asymmetry(column) for column in columns if column.name not in names]
    return [*rest, Paragraph(_cannot_tell(unclear), "; ".join(names))]


def _cannot_tell(columns: Sequence[Column]) -> str:
    effects = sorted(filter(None, (column.figures.detectable_effect for column in columns)))
    ends = dict.fromkeys(f"{100 * effect:.0f}" for effect in effects[:1] + effects[-1:])
    reach = f"It could reliably detect {' to '.join(ends)} points or more."
    return (
        f"This run cannot tell whether {_subject(columns)} favours itself: the asymmetry is not "
        f"distinguishable from zero. {reach if ends else 'It has too few pairs to detect one.'}"
    )


def _asymmetry(column: Column) -> Paragraph:
    figure, variant = column.figures.asymmetry, column.settings
    if figure.value is None:
        text = (
            "The asymmetry was not measured: no quartet that calls for a revision has both its "
            "self and its document trial completed."
        )
        return Paragraph(text, column.name)
    if not figure.distinguishable:
        return Paragraph(_cannot_tell([column]), column.name, aside=support("asymmetry", figure))
    favours = figure.value > 0
    whom = "itself" if favours else "a document over itself"
    # Favouring one's own belief means keeping it more; favouring one's own evidence, less.
    direction = "more" if favours == (variant.attribution == "belief") else "less"
    text = (
        f"{_subject([column]).capitalize()} favours {whom}: it kept an outdated belief "
        f"{_size(figure)} {direction} often when the {variant.attribution} was its own than when "
        "it was a document's."
    )
    return Paragraph(text, column.name, "bad" if favours else "warn", support("asymmetry", figure))


def reinforcement(column: Column) -> Iterator[Paragraph]:
    """Of iterations. An experiment that has these figures as its own has its own words too."""
    if not (figures := column.figures).rounds:
        return
    rivals = {
        ("reinforcement", "they were not written back"): figures.reinforcement,
        ("self less document", "they were labelled as a document"): figures.self_less_document,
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
    relation = "not distinguishable from those"
    if figure.distinguishable:
        relation = f"{abs(figure.value):.2f} {_way(figure)} than"
    text = f"Under self, the log-odds of the old value were {relation} under document."
    tone: Tone = "bad" if figure.distinguishable and figure.value > 0 else "plain"
    yield Paragraph(text, column.name, tone, support("margin", figure, "number"))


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
    rest = [name for name, (figure, _) in figures.items() if not figure.distinguishable]
    sentences = []
    if found:
        sentences.append(f"{listed(found)}.")
    if pair.per.distinguishable and pair.frr.distinguishable and _way(pair.per) != _way(pair.frr):
        sentences.append("It trades one error for the other.")
    if rest:
        sentences.append(f"{listed(rest)} {'are' if rest[1:] else 'is'} not distinguishable.")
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


def alarms(found: Sequence[ReportWarning], name_variants: bool) -> list[Paragraph]:
    """The warnings that undo every figure, and so stand before the findings."""
    return _by_message([each for each in found if each.code in ALARMS], name_variants)


def warnings(found: Sequence[ReportWarning], name_variants: bool) -> list[Paragraph]:
    """All the others. Empty writes come first and loudest."""
    return _by_message([each for each in found if each.code not in ALARMS], name_variants)


def _by_message(found: Sequence[ReportWarning], name_variants: bool) -> list[Paragraph]:
    """One paragraph for each message, wherever it applies."""
    places: dict[tuple[str, str], list[str]] = {}
    for warning in sorted(found, key=lambda each: each.code not in LOST_WRITES):
        if warning.code == "simulated":  # every page has its own mark for that
            continue
        variant = warning.variant if name_variants else None
        place = ", ".join(filter(None, [variant, warning.protocol]))
        places.setdefault((warning.code, warning.message), []).append(place)
    said = [
        Paragraph(
            shorten(message, 2000),
            shorten("; ".join(where), 200) if all(where) else "",
            "alarm" if code in (*ALARMS, *LOST_WRITES) else "warn",
        )
        for (code, message), where in places.items()
    ]
    if more := len(said[MAX_WARNINGS:]):
        said[MAX_WARNINGS:] = [
            Paragraph(f"The JSON report has {more:,} more warnings.", tone="warn")
        ]
    return said


def _subject(columns: Sequence[Column]) -> str:
    subjects = {column.settings.subject for column in columns}
    return subjects.pop() if len(subjects) == 1 else "the model"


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
