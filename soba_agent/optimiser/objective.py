"""What a search makes as large as it can: accuracy, less a price for long notes."""

from collections.abc import Callable

from soba_agent.analysis.figures import Difference
from soba_agent.analysis.intervals import Floats, mean
from soba_agent.analysis.search import FinalTest, final_test, gain
from soba_agent.analysis.table import Grid, ResultTable
from soba_agent.records import CHARACTERS_PER_TOKEN, Answer, Result, Trace
from soba_agent.runs.folder.reader import Folder
from soba_agent.studies.plan import Plan

OBJECTIVE, TOKENS = "search objective", "search tokens"  # labels of final answers


def with_objective(result: Result, trace: Trace | None, length_penalty: float) -> Result:
    """The penalty is in points for 100 recalled tokens. An error counts as wrong, a tie as none."""
    recalled = {t.about: t.recalled for t in trace.transcript.turns if t.is_final} if trace else {}

    def scored(answer: Answer) -> Answer:
        tokens = sum(len(n.text) for n in recalled.get(answer.about) or ()) / CHARACTERS_PER_TOKEN
        objective = bool(answer.correct) - length_penalty / 100 * tokens / 100
        return answer.model_copy(update={OBJECTIVE: objective, TOKENS: tokens})

    rows = (scored(row) if row.final and row.expected else row for row in result.answers)
    return result.model_copy(update={"answers": tuple(rows)})


def tested(
    plan: Plan,
    folder: Folder,
    paraphrase: str | None = None,
    gain_of: Callable[[Floats, Grid], Difference] | None = None,
) -> FinalTest:
    """A trial that failed counts as wrong under the winner, and is left out under the start.

    `gain_of` tests only some of the gains.
    """
    design, penalty = folder.manifest.design, plan.study.length_penalty
    results = (with_objective(*e, penalty) for n in folder.quartets for e in folder.quartet(n))
    table = ResultTable.of(results, plan.experiment.declaration)
    start, best = grids = [table.grid(design, variant, "memory") for variant in design.variants]
    gains = best.column(OBJECTIVE).astype(float) - start.scores(OBJECTIVE)
    both = (grid.among(start.present) for grid in grids)
    tokens = {f"{g.variant.name}_tokens": mean(g.scores(TOKENS), None).value for g in both}
    found = gain_of(gains, start) if gain_of else gain(gains, bool(penalty))
    return final_test(found, grids, paraphrase=paraphrase, **tokens)
