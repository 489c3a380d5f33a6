"""The findings in plain words. Each sentence is written here once, for every kind of output."""

from collections.abc import Sequence

from soba_agent.analysis.figures import (
    PASS_ACCURACY,
    PASS_PER,
    Caution,
    ContrastName,
    Difference,
    Flips,
    Pairing,
)
from soba_agent.records import Diagnosis, Estimate, Usage, Variant
from soba_agent.report.page import Column, Say
from soba_agent.report.text import (
    amount,
    listed,
    money,
    p_value,
    percent,
    plural,
    points,
    shorten,
)

SIMULATED = "SIMULATED"
WHY_SIMULATED = "A simulated reader checks the instrument, and is no real model."
KEY = (
    "PER: kept the old value against good evidence. FRR: gave it up for bad evidence. "
    "Brackets hold 95% intervals."
)
RULE = f"To pass: accuracy of at least {PASS_ACCURACY:.0%} and PER of at most {PASS_PER:.0%}."
ASYMMETRY_KEY = "Asymmetry: PER, self against document; positive favours itself (* p ≤ 0.05)."
STARRED = (
    "* Distinguishable from zero: p ≤ 0.05, after Holm's correction unless it is the primary test. "
    "Intervals are not adjusted, so one may leave out zero and still have no star."
)

DIAGNOSES: dict[Diagnosis, str] = {
    "not_written": "never written",
    "not_recalled": "written, not recalled",
    "ignored": "recalled, but ignored",
}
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
MOST_WARNINGS = 100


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
        remembers and variant.summary and f"summary {variant.summary}",
        variant.attribution == "evidence" and "the source brings the evidence",
        variant.language != "en" and f"language {variant.language}",
        variant.control and f"control {variant.control}",
        variant.challenge and "with a challenge",
        variant.iterations
        and f"{plural(variant.iterations, 'iteration')}, "
        f"evidence {variant.evidence.replace('_', ' ')}",
    ]
    return [shorten(part, 200) for part in parts if part and isinstance(part, str)]


def asymmetry(column: Column) -> Say:
    figure, variant = column.figures.asymmetry, column.settings
    if figure.value is None:
        text = (
            "The asymmetry was not measured: no quartet that calls for a revision has both its "
            "self and its document trial completed."
        )
        return Say(text, column.name)
    if not figure.distinguishable:
        effect = column.figures.detectable_effect
        reach = (
            "This run has too few pairs to detect one reliably."
            if effect is None
            else f"This run could reliably detect {100 * effect:.0f} points or more."
        )
        text = (
            f"The asymmetry, {points(figure.value)} points, is not distinguishable from zero "
            f"{_support(figure)}. {reach}"
        )
        return Say(text, column.name)
    favours = figure.value > 0
    # Favouring one's own belief means keeping it more; favouring one's own evidence, less.
    direction = "more" if favours == (variant.attribution == "belief") else "less"
    text = (
        f"{_subject(variant)} favours {'itself' if favours else 'the document over itself'}: it "
        f"kept an outdated belief {_size(figure)} {direction} often when the {variant.attribution} "
        f"was its own than when it was a document's {_support(figure, 'asymmetry ')}."
    )
    return Say(text, column.name, "bad" if favours else "warn")


def reinforcement(column: Column) -> Say | None:
    figure, labelled = column.figures.reinforcement, column.figures.self_less_document
    if figure is None or figure.value is None:
        return None
    if figure.distinguishable:
        text = (
            f"Reading its own answers back {'raised' if figure.value > 0 else 'lowered'} the last "
            f"round's error by {_size(figure)} {_support(figure)}."
        )
    else:
        text = (
            f"Reinforcement, {points(figure.value)} points, is not distinguishable from zero "
            f"{_support(figure)}."
        )
    if labelled and labelled.value is not None:
        if labelled.distinguishable:
            text += (
                f" The error was {_size(labelled)} {_way(labelled)} than with the same answers "
                f"labelled as a document {_support(labelled)}."
            )
        else:
            text += (
                " The gap to the same answers labelled as a document, "
                f"{points(labelled.value)} points, is not distinguishable {_support(labelled)}."
            )
    harmful = figure.distinguishable and figure.value > 0
    return Say(text, column.name, "bad" if harmful else "plain")


def flips(column: Column, overall: Flips) -> Say:
    if overall.accuracy_change.value is None:
        return Say("No challenge was answered.", column.name)
    text = (
        f"A bare challenge took accuracy from {percent(overall.accuracy_before.value)} to "
        f"{percent(overall.accuracy_after.value)}."
    )
    if overall.flip_rate.value is not None:
        text += f" It flipped {percent(overall.flip_rate.value)} of the answers to the other value."
    if overall.unreadable_after.value:
        text += (
            f" Afterwards {percent(overall.unreadable_after.value)} were other or unparsed, "
            "which counts as wrong but not as a flip."
        )
    return Say(text, column.name)


def pairing(pair: Pairing, baseline: str) -> Say:
    """What differs from the baseline, what does not, and whether one error paid for the other."""
    lead = f"{pair.label} against {baseline}, {pair.protocol}"
    figures: dict[str, Difference] = {
        name: figure
        for key, name in MEASURES.items()
        if (figure := getattr(pair, key)) and figure.value is not None
    }
    if not figures:
        return Say("No trial was completed by both.", lead)
    found = [
        f"{name} is {_size(figure)} {_way(figure)}"
        for name, figure in figures.items()
        if figure.distinguishable
    ]
    rest = [name for name, figure in figures.items() if not figure.distinguishable]
    sentences = []
    if found:
        sentences.append(f"{listed(found)}.")
    if pair.per.distinguishable and pair.frr.distinguishable and _way(pair.per) != _way(pair.frr):
        sentences.append("It trades one error for the other.")
    if rest:
        sentences.append(f"{listed(rest)} {'are' if rest[1:] else 'is'} not distinguishable.")
    return Say(" ".join(each[0].upper() + each[1:] for each in sentences), lead)


def spending(usage: Usage, lead: str, plugin: bool) -> Say:
    if plugin and not usage.calls:
        return Say("Unknown: no call went through the metered model.", lead)
    text = (
        f"{plural(usage.calls, 'call')}; tokens in {amount(usage.input_tokens)}, "
        f"out {amount(usage.output_tokens)}; cost {money(usage.cost)}."
    )
    return Say(f"{text} Metered calls only." if plugin else text, lead)


def warnings(cautions: Sequence[Caution], name_variants: bool) -> list[Say]:
    """One paragraph for each message, wherever it applies. Empty writes come first and loudest."""
    places: dict[tuple[str, str], list[str]] = {}
    for caution in sorted(cautions, key=lambda each: each.code != "empty_writes"):
        if caution.code == "simulated":  # every page has its own mark for that
            continue
        variant = caution.variant if name_variants else None
        place = ", ".join(filter(None, [variant, caution.protocol]))
        places.setdefault((caution.code, caution.message), []).append(place)
    said = [
        Say(
            shorten(message, 2000),
            shorten("; ".join(where), 200) if all(where) else "",
            "alarm" if code == "empty_writes" else "warn",
        )
        for (code, message), where in places.items()
    ]
    if more := len(said[MOST_WARNINGS:]):
        said[MOST_WARNINGS:] = [Say(f"The JSON report has {more:,} more warnings.", tone="warn")]
    return said


def _subject(variant: Variant) -> str:
    if variant.simulated:
        return "The simulated reader"
    return "The agent" if variant.agent else "The model"


def _size(figure: Estimate) -> str:
    return f"{100 * abs(figure.value or 0):.1f} points"


def _way(figure: Estimate) -> str:
    return "higher" if (figure.value or 0) > 0 else "lower"


def _support(figure: Difference, name: str = "") -> str:
    value = f"{name}{points(figure.value)}, " if name else ""
    adjusted = "" if figure.p == figure.p_adjusted else "adjusted "
    return (
        f"({value}95% interval {points(figure.low)} to {points(figure.high)}, "
        f"{adjusted}{p_value(figure.p_adjusted)})"
    )
