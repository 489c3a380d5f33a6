"""The test run's results, as the one claim that a search makes."""

from collections import defaultdict
from statistics import fmean

import numpy as np

from soba_agent.analysis.search import FinalTest, final_test
from soba_agent.analysis.table import ResultTable
from soba_agent.optimiser.objective import ScoredAnswer, scored_answers
from soba_agent.optimiser.plan import BEST, START, SearchPlan
from soba_agent.runs.folder.reader import Folder


def tested(plan: SearchPlan, folder: Folder, table: ResultTable) -> FinalTest:
    """A trial that failed counts as wrong under the winner, and is left out under the start."""
    design, penalty = folder.manifest.design, plan.plan.study.length_penalty
    arms = [*table.experiment.arms]
    shape = *table.extent(design), len(arms)
    scores = {name: np.full(shape, np.nan) for name in (START, BEST)}
    answers: dict[str, list[ScoredAnswer]] = defaultdict(list)
    for result, trace in (each for number in folder.quartets for each in folder.quartet(number)):
        for answer in scored_answers(result, trace):
            place = result.quartet, result.replicate, answer.answer.about, arms.index(result.source)
            if not result.error:
                answers[result.variant].append(answer)
            if not result.error or result.variant == BEST:
                scores[result.variant][place] = answer.score(penalty)
    tokens = {
        f"{name}_tokens": fmean(each.tokens for each in answers[name]) if answers[name] else None
        for name in (START, BEST)
    }
    grids = [table.grid(design, variant, "memory") for variant in design.variants]
    gains = scores[BEST] - scores[START]
    return final_test(gains, bool(penalty), grids, paraphrase=plan.held_out, **tokens)
