"""What the stream figures mean, in plain words."""

from collections.abc import Iterator

import numpy as np

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.table import Grid
from soba_agent.experiments.beliefs.findings import reinforcement, volunteered
from soba_agent.records import Finding

_RIVALS = "nobody did", "the same conclusions were a document's"


def findings(figures: ProtocolReport) -> Iterator[Finding]:
    if figures.lock_in.value is None:
        yield Finding(text="Lock-in was not measured: no self trial had a misled fact.", minor=True)
    for each in reinforcement(figures, "When it drew a conclusion every day, lock-in", *_RIVALS):
        harm = {"text": f"Its own earlier conclusions kept it wrong. {each.text}", "explains": True}
        yield each.model_copy(update=harm if each.tone == "bad" else {"minor": True})
    yield from volunteered(figures, "reinforcement", "scripted")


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
