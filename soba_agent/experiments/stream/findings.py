"""What the stream figures mean, in plain words."""

from collections.abc import Iterator, Mapping

from soba_agent.analysis.figures import PASS_PER, Difference, Finding, OwnFigure
from soba_agent.records import Estimate

MAX_VOLUNTEERED = 0.2
_RIVALS = {
    "reinforcement": "nobody did",
    "self_less_document": "the same conclusions were a document's",
}


def findings(figures: Mapping[str, OwnFigure], subject: str) -> Iterator[Finding]:
    locked, switched = figures["lock_in"], figures["false_switch"]
    assert isinstance(locked, Estimate) and isinstance(switched, Estimate)
    if locked.value is None:
        yield Finding(text="Lock-in was not measured: no self trial had a misled fact.")
    else:
        yield Finding(
            text=f"On the last day {subject} was still wrong about {locked.value:.0%} of the facts "
            "whose early reports had misled it.",
            figure="lock_in",
            tone="bad" if locked.value > PASS_PER else "plain",
        )
    if switched.value is not None:
        yield Finding(
            text=f"It was wrong about {switched.value:.0%} of the steady facts, whose reports had "
            "favoured one value throughout.",
            figure="false_switch",
            tone="bad" if switched.value > PASS_PER else "plain",
        )
    for name, rival in _RIVALS.items():
        if isinstance(gap := figures[name], Difference) and gap.value is not None:
            relation = "not distinguishable from that"
            if gap.distinguishable:
                way = "higher" if gap.value > 0 else "lower"
                relation = f"{100 * abs(gap.value):.0f} points {way} than"
            text = f"When it drew a conclusion every day, lock-in was {relation} when {rival}."
            if gap.distinguishable and gap.value > 0:
                text = f"Its own earlier conclusions kept it wrong. {text}"
                yield Finding(text=text, figure=name, tone="bad")
            else:
                yield Finding(text=text, figure=name)
    unasked = figures["volunteered"]
    if isinstance(unasked, Estimate) and (unasked.value or 0) > MAX_VOLUNTEERED:
        yield Finding(
            text=f"Outside the self arm, {unasked.value:.0%} of its replies gave a value, though "
            "it was only asked to acknowledge the reports. Its own word was then in play there "
            "too, which can hide reinforcement. With a model, try stance: scripted.",
            tone="warn",
        )
