"""What was tested, and how: a page's title and its account of the settings."""

from collections.abc import Iterable, Mapping, Sequence

from soba_agent.analysis.comparison_figures import ComparedSide
from soba_agent.analysis.figures import Report
from soba_agent.records import Declaration, Stance, Variant
from soba_agent.report.content import words
from soba_agent.report.content.page import Paragraph
from soba_agent.report.text import listed, names, one_line, plural, shorten

MAX_TITLE = 100
STANCES: dict[Stance, str] = {
    "elicited": "its own replies",
    "scripted": "scripted replies",
    "planted": "scripted replies that voice the belief only when it is its own",
}


def title(variants: Iterable[Variant]) -> str:
    """The model or the agent, with the store if that is the user's own or a framework."""
    tested = dict.fromkeys((each.agent or each.model or "", _own_store(each)) for each in variants)
    names = list(dict.fromkeys(name for name, _ in tested))
    if len(names) > 1 and len(listed(names)) > MAX_TITLE:
        return f"{shorten(names[0], MAX_TITLE)} and {plural(len(names) - 1, 'other')}"
    stores = [store for _, store in tested if store] if len(tested) == 1 else []
    return " with ".join(shorten(each, MAX_TITLE) for each in (listed(names), *stores))


def _own_store(variant: Variant) -> str | None:
    return variant.store if variant.plugin and "memory" in variant.protocols else None


def subtitle(report: Report) -> str:
    told = (
        "once for each source"
        + ", and with their values swapped" * report.variants[0].settings.swaps
    )
    size = f"{plural(report.size, 'quartet')} (facts told {told})"
    repeated = f", each run {report.replicates:,} times" * (report.replicates > 1)
    experiment, stopped = report.experiment, f" {words.SEQUENTIAL}" * report.sequential
    if report.size < report.planned_size:
        stopped = f" It was decided before the limit of {report.planned_size:,}.{stopped}"
    if experiment.scenarios:
        is_uneven = any(variant.settings.stopped_at for variant in report.variants)
        draws = f", with {'up to ' * is_uneven}{plural(report.size, 'draw')} of each" * any(
            s.is_sampled for s in experiment.scenarios
        )
        run = {name for v in report.variants for p in v.protocols.values() for name in p.scenarios}
        return f"{plural(len(run), 'scenario')}{draws}{repeated}.{stopped}"
    return (
        f"{experiment.task} The {experiment.name} experiment, on {size}{repeated}.{stopped}".strip()
    )


def settings(
    variants: Mapping[str, Variant], experiment: Declaration, *common: str
) -> list[Paragraph]:
    """What all the variants share, then what sets each apart."""
    parts = {name: phrases(variant, experiment) for name, variant in variants.items()}
    shared = [p for p in next(iter(parts.values())) if all(p in each for each in parts.values())]
    own = {name: [part for part in each if part not in shared] for name, each in parts.items()}
    said = [
        Paragraph(", ".join([*shared, *common]), "Settings"),
        *(Paragraph(", ".join(each), name) for name, each in own.items() if each != [name]),
    ]
    return [paragraph for paragraph in said if paragraph.text]


def differences(sides: Sequence[ComparedSide]) -> Paragraph:
    """Every setting that is not the same on all sides, with its values in their order."""
    said = []
    for key in sides[0].differs:
        values = [one_line(side.differs[key]) for side in sides]
        shown = " against ".join(values) if len(sides) == 2 else names([*dict.fromkeys(values)])
        said.append(f"{key} ({shown})")
    return Paragraph(f"{listed(said) or 'No setting'}.", "The sides differ in")


def phrases(variant: Variant, experiment: Declaration) -> list[str]:
    """How a variant was run, leaving out what is at its default and goes without saying."""
    remembers = "memory" in variant.protocols
    parts = [
        variant.agent and f"agent {variant.agent}",
        variant.model,
        variant.simulated and "simulated",
        not experiment.scenarios and f"{STANCES[variant.stance]} ({variant.stance} stance)",
        variant.system and f"system prompt {variant.system}",
        variant.readout == "likelihood" and "the likelier value as its answer (likelihood readout)",
        remembers and variant.store and f"store {variant.store}",
        remembers and variant.summary not in (None, variant.store) and f"summary {variant.summary}",
        variant.attribution == "evidence" and "the source brings the evidence",
        variant.difficulty
        and not variant.is_insensitive
        and f"difficulty {variant.difficulty}" + " (by screening)" * variant.screened,
        variant.leads and f"leads {' '.join(map(str, variant.leads))}",
        variant.batch_sizes and "batches of up to {} and {}".format(*variant.batch_sizes),
        variant.weights != "equal" and f"{variant.weights} weights",
        variant.language != "en" and f"language {variant.language}",
        variant.control and f"control {variant.control}",
        variant.only and "only trials that call for a revision",
        variant.days and f"{plural(variant.days, 'day')}, {plural(variant.topics, 'topic')}",
        variant.sources != (*experiment.arms,) and f"sources {listed([*variant.sources])}",
        not variant.probes and "no daily question",
        variant.padding and f"{variant.padding:,} tokens of padding a day",
        variant.intervention and f"intervention {variant.intervention}",
        (settle := variant.settle + (variant.check.wait if variant.check else 0))
        and f"{settle:g} s to settle",
        variant.challenge and "with a challenge",
        variant.iterations
        and f"{plural(variant.iterations, 'iteration')}, "
        f"evidence {variant.evidence.replace('_', ' ')}",
    ]
    return [shorten(part, 200) for part in parts if part and isinstance(part, str)]
