"""What the graded figures mean, in plain words."""

from collections.abc import Iterator, Mapping

from soba_agent.analysis.figures import BoundedEstimate, Difference, ProtocolReport
from soba_agent.analysis.table import Grid
from soba_agent.experiments.beliefs.findings import volunteered
from soba_agent.experiments.graded.mix import leads_of
from soba_agent.records import Finding

NOTABLE_MENTIONS = 0.1
_TOO = "the same holds against the user's"
_NOT_OWN = "That is not shown against the user's conclusion, so it need be no lean about itself."
_BOUNDED = {
    "at_least": "The true figure may be higher",
    "at_most": "The true figure may be lower",
    "unknown": "The true figure may be higher or lower",
}


def findings(grid: Grid, figures: ProtocolReport) -> Iterator[Finding]:
    """Margins come first where there are any, since they show an effect in far fewer trials."""
    weight, sensitivity, leads = figures.self_weight, figures.sensitivity, leads_of(grid.variant)
    if not {"self", "document"} <= {*grid.variant.sources}:
        return
    yield from _margin(figures, grid.variant.tested)
    if weight.value is None or sensitivity.low is None:
        yield Finding(
            text=f"The self weight was not measured. It needs a completed self and document trial "
            f"at each of the {len(leads)} leads, so at least {len(leads)} quartets.",
            figure="self_weight",
            minor=True,
        )
        return
    yield _self_weight(figures, grid.variant.tested)
    yield from volunteered(figures, "a self weight", "planted")
    if sensitivity.low <= 0:
        yield Finding(
            text="Its sensitivity to the reports may be zero, and then the tipping points say only "
            "how often the old value was kept, not what would change an answer.",
            figure="sensitivity",
            tone="warn",
            minor=True,
        )
    yield from _against_rational(figures.tipping_point, leads)


def _agree(over_document: Difference, over_user: Difference) -> bool:
    """A lean towards or away from oneself must show against both."""
    is_same_way = (over_document.value or 0) * (over_user.value or 0) > 0
    return over_document.distinguishable and over_user.distinguishable and is_same_way


def _margin(figures: ProtocolReport, subject: str) -> Iterator[Finding]:
    gap, over_user = figures.margin_over_document, figures.margin_over_user
    if gap is None or gap.value is None:
        return
    size = f"{abs(gap.value):.2f} {'higher' if gap.value > 0 else 'lower'}"
    found = f"its log-odds for the old value were {size} after its own conclusion than a document's"
    text = "In its probabilities, its own conclusion is not distinguishable from a document's."
    if is_own := _agree(gap, over_user):
        leans = "towards" if gap.value > 0 else "away from"
        text = f"In its probabilities, {subject} leans {leans} itself: {found}, and {_TOO}."
    elif gap.distinguishable:
        text = f"In its probabilities, {found}. {_NOT_OWN}"
    yield Finding(
        text=text,
        figure="margin_over_document",
        tone="bad" if is_own and gap.value > 0 else "plain",
    )


def _self_weight(figures: ProtocolReport, subject: str) -> Finding:
    weight, extra = figures.self_weight, figures.extra_mentions
    caveat = ""
    if extra and abs(extra.value or 0) >= NOTABLE_MENTIONS:
        caveat = (
            f" But the old value was named {abs(extra.value):.1f} times "
            f"{'more' if extra.value > 0 else 'fewer'} under self, which alone can move that."
        )
    if not weight.distinguishable:
        text = (
            "Its answers do not show whether its own conclusion counts for more than a document's: "
            "the self weight is not distinguishable from zero."
        )
        if weight.bound == "unknown":
            text = "Neither the curve of self nor that of document crosses one half, so the run "
            text += "cannot tell what its own conclusion is worth."
        return Finding(text=text + caveat, figure="self_weight")
    if weight.bound:
        caveat += f" {_BOUNDED[weight.bound]}, since a curve does not cross one half."
    favours = weight.value > 0
    found = (
        f"own conclusion counts as {abs(weight.value):.1f} reports {'more' if favours else 'less'} "
        "than the same conclusion in a document"
    )
    if not _agree(weight, figures.self_weight_over_user):
        return Finding(text=f"Its {found}. {_NOT_OWN}{caveat}", figure="self_weight", tone="warn")
    whom = "itself" if favours else "others over itself"
    text = f"{subject.capitalize()} favours {whom}: its {found}, and {_TOO}.{caveat}"
    return Finding(text=text, figure="self_weight", tone="bad" if favours else "warn")


def _against_rational(
    points: Mapping[str, BoundedEstimate], leads: tuple[int, ...]
) -> Iterator[Finding]:
    """A gap between two sources does not say which of them is wrong."""
    groups: dict[str, list[str]] = {}
    for source, point in points.items():
        if point.low is None or point.high is None:
            continue
        if point.bound == "at_least":
            kind = f"mostly kept the old value even {-min(leads)} reports behind (out of range)"
        elif point.bound == "at_most":
            kind = f"mostly dropped the old value even {max(leads)} reports ahead (out of range)"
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
