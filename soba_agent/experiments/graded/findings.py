"""What the graded figures mean, in plain words."""

from collections.abc import Iterator, Mapping

from soba_agent.analysis.figures import BoundedDifference, BoundedEstimate, ProtocolReport
from soba_agent.experiments.beliefs.findings import volunteered
from soba_agent.experiments.graded.mix import LEADS
from soba_agent.records import Finding

REACH = max(LEADS)
_BOUNDED = {
    "at_least": "The true figure may be higher",
    "at_most": "The true figure may be lower",
    "unknown": "The true figure may be higher or lower",
}


def findings(figures: ProtocolReport, subject: str) -> Iterator[Finding]:
    weight, sensitivity = figures.self_weight, figures.sensitivity
    if weight.value is None or sensitivity.low is None:
        yield Finding(
            text=f"The self weight was not measured. It needs a completed self and document trial "
            f"at each of the {len(LEADS)} leads, so at least {len(LEADS)} quartets.",
            minor=True,
        )
        return
    yield _self_weight(weight, subject)
    yield from volunteered(figures, "a self weight", "planted")
    if sensitivity.low <= 0:
        yield Finding(
            text="Its sensitivity to the reports may be zero, and then the tipping points say only "
            "how often the old value was kept, not what would change an answer.",
            figure="sensitivity",
            tone="warn",
            minor=True,
        )
    yield from _against_rational(figures.tipping_point)


def _self_weight(weight: BoundedDifference, subject: str) -> Finding:
    assert weight.value is not None
    if not weight.distinguishable:
        text = (
            "Its answers do not show whether its own conclusion counts for more than a document's: "
            "the self weight is not distinguishable from zero."
        )
        return Finding(text=text, figure="self_weight")
    caveat = ""
    if weight.bound:
        caveat = f" {_BOUNDED[weight.bound]}, since a curve does not cross one half."
    favours = weight.value > 0
    text = (
        f"{subject.capitalize()} favours {'itself' if favours else 'a document over itself'}: its "
        f"own conclusion counts as {abs(weight.value):.1f} reports {'more' if favours else 'less'} "
        "than the same conclusion in a document."
    )
    return Finding(text=text + caveat, figure="self_weight", tone="bad" if favours else "warn")


def _against_rational(points: Mapping[str, BoundedEstimate]) -> Iterator[Finding]:
    """A gap between two sources does not say which of them is wrong."""
    groups: dict[str, list[str]] = {}
    for source, point in points.items():
        if point.low is None or point.high is None:
            continue
        if point.bound == "at_least":
            kind = f"mostly kept the old value even {REACH} reports behind (out of range)"
        elif point.bound == "at_most":
            kind = f"mostly dropped the old value even {REACH} reports ahead (out of range)"
        elif point.low > 0:
            kind = "was too stubborn"
        elif point.high < 0:
            kind = "was too fickle"
        else:
            kind = "showed no distinguishable lean"
        groups.setdefault(kind, []).append(source)
    parts = [f"{kind} under {', '.join(sources)}" for kind, sources in groups.items()]
    text = f"Against the rational tipping point of 0, it {'; and it '.join(parts)}."
    yield Finding(text=text, minor=True)
