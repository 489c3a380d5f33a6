"""For an agent, which SoBA cannot change: the lines of code that fit its diagnosis."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from soba_agent.analysis.figures import Report
from soba_agent.memory.profile import CONFIRMING, USUAL_REBUILD, Profile
from soba_agent.report.content import next_step
from soba_agent.report.content.fix import change_in_words, what_it_does
from soba_agent.report.content.page import Block, Code, Column, Command, Paragraph, Section
from soba_agent.report.recipes import FRAMEWORKS, Recipe

TITLE = "Lines to try in your agent"
OWN_WORDS = "own_words"  # a cause that needs no view of the agent's notes
_ADMIT, _REBUILD = {"admit": CONFIRMING}, {"rebuild_every": USUAL_REBUILD}
_EXTRACTING: dict[str, Any] = {"backend": "mem0", "extracts": True}
_PRICES = {
    "admit": "It costs a call for each further message of a conversation, and the agent forgets "
    "its own advice.",
    "rebuild_every": "It costs more tokens as the log grows.",
    "stamp": "It doubles the summary calls and the notes.",
}
_FITS: dict[str, tuple[str, dict[str, Any]]] = {
    OWN_WORDS: ("it gave back a value that only it had said", _ADMIT),
    "overwritten": ("a later write dropped the right value", _REBUILD),
    "misattributed": ("a note had lost its speaker", {"stamp": True}),
    "ignored": (
        "it did not use the right note, which may lack its source or date",
        {"stamp": True},
    ),
}


def section(report: Report, columns: Sequence[Column]) -> Iterator[Section]:
    """For the commonest cause that a policy could remove."""
    causes: Counter[str] = Counter()
    for column in columns:
        is_failing = column.figures.verdict in ("fail", "undecided")
        if column.settings.agent and column.protocol == "memory" and is_failing:
            causes += _causes(column)
    for cause, count in causes.most_common():
        if cause in _FITS:
            yield from _sections(report, *_FITS[cause], count)
            return


def _causes(column: Column) -> Counter[str]:
    figures, found = column.figures, Counter[str]()
    if not column.experiment.scenarios:
        return Counter(figures.memory.diagnosis if figures.memory else ())
    for arm in (arm for each in figures.scenarios.values() for arm in each.arms.values()):
        if arm.verdict != "pass":
            own = arm.counts.own_words
            found += Counter({OWN_WORDS: own} if own else arm.diagnosis)
    return found


def _sections(report: Report, why: str, change: dict[str, Any], count: int) -> Iterator[Section]:
    """A short report has only the first."""
    text = (
        f"In {count:,} of its wrong answers, {why}. Try this policy: {what_it_does(change)} "
        f"{_PRICES[next(iter(change))]} SoBA cannot try it for you. The code is in report.html, "
        "and `--details` prints it."
    )
    blocks: list[Block] = [Paragraph(text, has_code=True)]
    if report.origins:
        blocks += Paragraph("Then check it with:"), Command(next_step.again(report))
    yield Section(TITLE, blocks, essential=True)
    # Only a backend that stores what it is given keeps a stamp.
    profile = Profile(**change, **{"summary": "own"} if "stamp" in change else _EXTRACTING)
    for name in FRAMEWORKS:
        code: list[Block] = [Code(Recipe(change_in_words(change), profile).code(name))]
        other = Paragraph("For any other store, put its calls in place of these.", tone="quiet")
        yield Section(f"The lines for {name}", code + [other] * (name == FRAMEWORKS[-1]))
