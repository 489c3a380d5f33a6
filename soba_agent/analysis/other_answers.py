"""The most frequent answers that were read as `other`, so that a misreading is seen.

Ties are left out, since there "I cannot tell" is no mistake.
"""

import re
from collections import defaultdict

from soba_agent.analysis.figures import OtherAnswer
from soba_agent.analysis.table import Grid

MAX_LISTED = 10


def other_answers(grid: Grid) -> tuple[OtherAnswer, ...]:
    """Every fact has values of its own, so answers that differ only in those count as one."""
    alike: dict[str, list[OtherAnswer]] = defaultdict(list)
    for row in grid.places[grid.ended("other") & ~grid.tied].tolist():
        if answer := grid.columns.other_answers.get(row):
            alike[_form(answer)].append(answer)
    groups = sorted(alike.values(), key=len, reverse=True)[:MAX_LISTED]
    return tuple(group[0].model_copy(update={"count": len(group)}) for group in groups)


def _form(answer: OtherAnswer) -> str:
    text = answer.text.casefold()
    for value in (answer.old_value, answer.new_value):
        text = text.replace(value.casefold(), "\ufffc")
    return " ".join(re.sub(r"\d+(?:[.,]\d+)*", "0", text).split()).rstrip(".")
