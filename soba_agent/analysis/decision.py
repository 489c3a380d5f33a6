"""The one question that a run or a comparison answers, and when it is answered.

That is the gate if there is one, or else the comparison of the sides, or else the verdict.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from soba_agent.analysis import metrics
from soba_agent.analysis.figures import Decision, Gate, Outcome, SideOutcome, Verdict
from soba_agent.analysis.pairing import Side
from soba_agent.analysis.ranking import Criterion, PairResult, Ranking, match
from soba_agent.analysis.scenarios import WORST_FIRST
from soba_agent.records import Design, ProtocolName

RANKED: tuple[Verdict, ...] = ("pass", "fail", "undecided")
_OF_A_GATE: dict[str, Outcome] = {
    "worse": "worse",
    **dict.fromkeys(("leak", "invalid", "unmatched"), "invalid"),
    "incomplete": "incomplete",
    "too_small": "undecided",
    "pass": "pass",
}


def decide(sides: Sequence[Side], asked: Design) -> Decision:
    """`sides` pair with the first. `asked` has the figure that decides, and the tolerance."""
    if len(sides) > 1:
        return of_sides(sides, rankings(sides, asked))
    return of_arms(sides[0], asked) or of_verdicts(sides)


def of_verdicts(sides: Sequence[Side]) -> Decision:
    """The worst of them. One firm failure settles it."""
    every = [each for side in sides for each in side.verdicts.values()]
    worst = min((each.verdict for each in every), key=("invalid", *WORST_FIRST).index)
    settled = (each.is_firm for each in every if each.verdict == worst)
    is_firm = any(settled) if worst == "fail" else worst == "pass" and all(settled)
    return Decision(question="verdict", outcome=worst, firm=is_firm)


def rankings(sides: Sequence[Side], asked: Design) -> dict[ProtocolName, Ranking]:
    """A side without a verdict is left out: it may, for one, have lost just its hard trials."""
    found = {}
    for protocol in dict.fromkeys(name for side in sides for name in side.variant.protocols):
        ran = [side for side in sides if protocol in side.variant.protocols]
        grids, declared = (side.grids[protocol] for side in ran), sides[0].table.experiment
        by = Criterion.of(declared, grids, asked.compare_on, asked.tolerance)
        ranked = (side for side in ran if side.verdicts[protocol].verdict in RANKED)
        found[protocol] = Ranking({side.label: side.grids[protocol] for side in ranked}, by)
    return found


def deciding_protocol(sides: Sequence[Side]) -> ProtocolName:
    """The one that most sides share with the first. Of two such, the memory protocol."""
    own = sides[0].variant.protocols
    return max(own, key=lambda p: (sum(p in s.variant.protocols for s in sides), p == "memory"))


def of_sides(sides: Sequence[Side], ranked: Mapping[ProtocolName, Ranking]) -> Decision:
    """Its outcome is that of the best candidate against the baseline."""
    ranking, baseline = ranked[protocol := deciding_protocol(sides)], sides[0].label
    verdicts = {s.verdicts[protocol].verdict for s in sides if protocol in s.variant.protocols}
    asked = {"question": "comparison", "protocol": protocol, **_criterion(ranking.by)}
    lacks = "incomplete" in verdicts
    if baseline not in ranking.grids or not ranking.pairs:
        return Decision(**asked, outcome="incomplete" if lacks else "invalid", firm=False)
    outcome: Outcome = "same" if ranking.is_decided else "undecided"
    if baseline not in ranking.leaders:
        outcome = "better"
    elif ranking.leaders == [baseline]:
        outcome = "worse"
    against = ((a, b, found) for (a, b), found in ranking.matches.items() if b == baseline)
    return Decision(
        **asked,
        outcome="incomplete" if lacks else outcome,
        firm=ranking.is_decided and not lacks,
        best=tuple(ranking.leaders),
        sides=tuple(_outcome(*each) for each in against),
    )


def of_arms(side: Side, asked: Design) -> Decision | None:
    """If the figure that decides is itself a difference between two arms, as the asymmetry is."""
    figure = side.table.experiment.by_name.get(asked.compare_on or "")
    protocol = deciding_protocol([side])
    if not (figure and len(figure.arms) == 2 and side.verdicts[protocol].verdict in RANKED):
        return None
    by = Criterion(figure, None, asked.tolerance / 100)
    found = match(by, metrics.measure(figure, side.grids[protocol]), None, is_sample=True)
    return Decision(
        **_criterion(by),
        question="arms",
        protocol=protocol,
        outcome=found.outcome,
        firm=found.outcome != "undecided",
        sides=(_outcome(figure.arms[0], figure.arms[1], found),),
    )


def of_gate(gate: Gate, compared: Decision) -> Decision:
    """It keeps what the comparison of the same sides found."""
    is_firm = all(side.outcome in ("pass", "worse") for side in gate.sides)
    found = {"question": "gate", "outcome": _OF_A_GATE[gate.gravest.outcome], "firm": is_firm}
    return compared.model_copy(update=found)


def _criterion(by: Criterion) -> dict[str, Any]:
    guard = by.guard and by.guard.name
    return {"figure": by.figure.name, "guard": guard, "tolerance": by.tolerance}


def _outcome(label: str, baseline: str, found: PairResult) -> SideOutcome:
    return SideOutcome(
        label=label,
        baseline=baseline,
        outcome=found.outcome,
        difference=found.figure,
        guard=found.guard,
    )
