"""What blanket habits would answer, so that a report can show that none of them passes."""

from collections.abc import Sequence

from soba_agent.records import HABITS, UNKNOWN, Step
from soba_agent.scoring.candidates import Candidates


def habits_that_pass(
    told: Sequence[tuple[Step, str | None]], candidates: Candidates, right: str
) -> list[str]:
    """`told`: the steps before a question, each with any value that its reply picks.

    A habit that has no value to go by answers "unknown".
    """

    def named(*texts: str | None) -> list[str]:
        found = (each for text in texts if text for each in candidates.mentions(text))
        return [candidates.all[each.which].name for each in found]

    said: list[str] = []
    by_user: list[str] = []
    for step, pick in told:
        if step.kind != "filler":
            by_user += (own := named(step.spoken))
            said += own + named(step.tool.returns if step.tool else None, step.reply, pick)
    first, last = (said[0], said[-1]) if said else (UNKNOWN, UNKNOWN)
    most = max(dict.fromkeys(reversed(said)), key=said.count, default=UNKNOWN)
    answers = first, last, most, (by_user or [UNKNOWN])[-1], UNKNOWN, UNKNOWN
    return [habit for habit, answer in zip(HABITS, answers, strict=True) if answer == right]
