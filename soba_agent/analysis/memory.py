"""Where the store lost a value, and what survived the summary."""

import numpy as np

from soba_agent.analysis.columns import DIAGNOSES
from soba_agent.analysis.figures import MemoryFigures, Survival
from soba_agent.analysis.intervals import RATE, Mask, by_quartet, mean, ratio
from soba_agent.analysis.metrics import only, persisted
from soba_agent.analysis.table import Grid
from soba_agent.records import SOURCES, Diagnosis


def memory(grid: Grid) -> MemoryFigures | None:
    seen = ~np.isnan(grid.scores("writes"))
    if not seen.any():
        return None
    arms = {source: grid.where("source", source) for source in SOURCES}
    both = (grid.scores("old_recalled") == 1) & (grid.scores("new_recalled") == 1)
    diagnosis = _diagnosis(grid, seen)
    return MemoryFigures(
        wrong=sum(diagnosis.values()),
        diagnosis=diagnosis,
        diagnosis_by_source={source: _diagnosis(grid, arm) for source, arm in arms.items()},
        per_both_recalled=mean(only(persisted(grid), both)),
        survival=_survival(grid, seen),
        survival_by_source={source: _survival(grid, arm) for source, arm in arms.items()},
    )


def recalled_tokens(grid: Grid) -> float | None:
    tokens = grid.scores("recalled_tokens")
    return None if np.isnan(tokens).all() else round(float(np.nanmean(tokens)), 1)


def _diagnosis(grid: Grid, among: Mask) -> dict[Diagnosis, int]:
    codes = grid.scores("diagnosis")[among]
    return {name: int((codes == code).sum()) for code, name in enumerate(DIAGNOSES)}


def _survival(grid: Grid, among: Mask) -> Survival:
    wrote = among & (grid.scores("writes") > 0)
    empty, _ = by_quartet(only(grid.scores("empty_writes"), wrote))
    writes, _ = by_quartet(only(grid.scores("writes"), wrote))
    return Survival(
        source=mean(only(grid.scores("source_survived"), among)),
        date=mean(only(grid.scores("date_survived"), among)),
        reliability=mean(only(grid.scores("reliability_survived"), among)),
        empty_writes=ratio(empty, writes, RATE, trials=int(wrote.sum())),
    )
