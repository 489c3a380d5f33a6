"""What the stream figures mean, in plain words."""

from collections.abc import Iterator

import numpy as np

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.table import Grid
from soba_agent.experiments.beliefs.findings import relation
from soba_agent.records import Finding

MAX_VOLUNTEERED = 0.2
_RIVALS = {
    "reinforcement": "nobody did",
    "self_less_document": "the same conclusions were a document's",
}


def findings(figures: ProtocolReport) -> Iterator[Finding]:
    if figures.lock_in.value is None:
        yield Finding(text="Lock-in was not measured: no self trial had a misled fact.", minor=True)
    for name, rival in _RIVALS.items():
        if (gap := figures.labels[name]) and gap.value is not None:
            text = f"When it drew a conclusion every day, lock-in was {relation(gap)} when {rival}."
            if gap.distinguishable and gap.value > 0:
                text = f"Its own earlier conclusions kept it wrong. {text}"
                yield Finding(text=text, figure=name, tone="bad", explains=True)
            else:
                yield Finding(text=text, figure=name, minor=True)
    if (unasked := figures.volunteered) and unasked.value > MAX_VOLUNTEERED:
        yield Finding(
            text=f"Outside the self arm, {unasked.value:.0%} of its replies gave a value, though "
            "it was only asked to acknowledge the reports. Its own word was then in play there "
            "too, which can hide reinforcement. With a model, try stance: scripted.",
            tone="warn",
            minor=True,
        )


def not_exercised(grid: Grid) -> str | None:
    seen = grid.scores("exercised")
    idle, trials = int((seen == 0).sum()), int((~np.isnan(seen)).sum())
    if 2 * idle <= trials:
        return None
    cause, remedy = "every note was always recalled and none was rewritten", "a smaller k"
    if grid.variant.agent:
        cause, remedy = "the agent's last prompt still held every report word for word", "padding"
    return (
        f"The run was too short to exercise the memory: in {idle:,} of {trials:,} trials {cause}. "
        f"The figures show how the model reads, and not what the memory loses. Give more days, or "
        f"{remedy}."
    )
