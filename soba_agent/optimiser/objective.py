"""What a search makes as large as it can: accuracy, less a price for long notes."""

from soba_agent.analysis.intervals import mean
from soba_agent.analysis.search import FinalTest, final_test
from soba_agent.analysis.table import ResultTable
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.records import CHARACTERS_PER_TOKEN, Answer, Result, Trace
from soba_agent.runs.folder.reader import Folder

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


def tested(plan: SearchPlan, folder: Folder) -> FinalTest:
    """A trial that failed counts as wrong under the winner, and is left out under the start."""
    design, penalty = folder.manifest.design, plan.plan.study.length_penalty
    results = (with_objective(*e, penalty) for n in folder.quartets for e in folder.quartet(n))
    table = ResultTable.of(results, plan.plan.experiment.declaration)
    start, best = grids = [table.grid(design, variant, "memory") for variant in design.variants]
    gains = best.column(OBJECTIVE).astype(float) - start.scores(OBJECTIVE)
    tokens = {f"{g.variant.name}_tokens": mean(g.scores(TOKENS), None).value for g in grids}
    return final_test(gains, bool(penalty), grids, paraphrase=plan.held_out, **tokens)
