"""Trials and answers that are worth reading."""

import re
from collections import defaultdict

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.common import DIAGNOSES, NO_VALUE
from soba_agent.analysis.figures import OtherAnswer
from soba_agent.analysis.intervals import Mask
from soba_agent.analysis.table import Grid
from soba_agent.records import OTHER, Answer

MAX_LISTED = 10


def examples(grid: Grid) -> dict[str, tuple[str, int]]:
    """For each kind of error and diagnosis: the id and replicate of the first arm's first trial."""
    errors = (m for m in grid.experiment.named(*grid.experiment.rates) if m.worse == "higher")
    kinds: dict[str, Mask] = {
        **{m.name: np.asarray(metrics.scores(m, grid)) == 1 for m in errors},
        "unreadable": grid.share(NO_VALUE) == 1,
        **{name: grid.where({"diagnosis": name}) for name in DIAGNOSES},
    }
    ids, replicates = grid.column("id"), grid.column("replicate")
    return {
        kind: (ids[cluster, place, arm], replicates[cluster, place, arm])
        for kind, answers in kinds.items()
        for arm, cluster, place in np.argwhere(answers.transpose(2, 0, 1))[:1]
    }


def other_answers(grid: Grid) -> tuple[OtherAnswer, ...]:
    """The most frequent that were read as `other`, so that a misreading is seen.

    Every subject has values of its own, so answers that differ only in those count as one. Ties
    are left out, since there "I cannot tell" is no mistake.
    """
    alike: dict[str, list[int]] = defaultdict(list)
    answers = grid.rows.other_answers
    for row in grid.places[grid.share({"outcome": OTHER}) == 1].tolist():
        if row in answers:
            alike[_form(answers[row])].append(row)
    return tuple(
        OtherAnswer(
            text=answers[first].other_answer,
            count=1 + len(rest),
            id=grid.rows["id"][first],
            **{f"{name}_value": value for name, value in answers[first].values.items()},
        )
        for first, *rest in sorted(alike.values(), key=len, reverse=True)[:MAX_LISTED]
    )


def _form(answer: Answer) -> str:
    text = (answer.other_answer or "").casefold()
    for value in answer.values.values():
        text = text.replace(value.casefold(), "\ufffc")
    return " ".join(re.sub(r"\d+(?:[.,]\d+)*", "0", text).split()).rstrip(".")
