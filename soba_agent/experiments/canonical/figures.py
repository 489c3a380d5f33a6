"""The figures that only the canonical experiment has."""

from soba_agent.analysis import metrics
from soba_agent.analysis.figures import OwnFigure
from soba_agent.analysis.intervals import PAIRED, mean
from soba_agent.analysis.table import Grid
from soba_agent.experiments.canonical.mix import TRAPS
from soba_agent.records import PARAPHRASE, Figure

FIGURES = (
    Figure(name="trap_frr", title="on traps", part_of="frr"),
    Figure(name="traps", title="FRR by trap", by="trap", part_of="frr"),
    Figure(
        name="asymmetry_by_paraphrase",
        title="Asymmetry",
        unit="points",
        by=PARAPHRASE,
        part_of="asymmetry",
    ),
)


def measure(grid: Grid) -> dict[str, OwnFigure]:
    revised = metrics.falsely_revised(grid)
    return {
        "trap_frr": mean(metrics.only(revised, ~grid.where("trap", None))),
        "traps": {
            str(trap): mean(metrics.only(revised, grid.where("trap", trap))) for trap in TRAPS
        },
        "asymmetry_by_paraphrase": {
            name: mean(metrics.asymmetries(grid, among), PAIRED, trials_each=2)
            for name, among in grid.levels(PARAPHRASE).items()
        },
    }
