"""Which of the user's facts share a trial, where a trial has several."""

from collections.abc import Iterable
from itertools import islice

from soba_agent.records import Fact, Language
from soba_agent.scoring.candidates import Candidates

MAX_TRIED = 50  # of the oldest unfilled groups, and of the newest, so that the time stays linear


def in_groups(facts: Iterable[Fact], size: int, language: Language) -> tuple[Fact, ...]:
    """The facts that fill groups in which no value could be taken for another fact's.

    Each fact joins the oldest unfilled group that can take it, and a group gets its place when it
    is full. So facts that do not clash keep their order, and facts that are added at the end
    change no earlier group.
    """
    placed: list[Fact] = []
    unfilled: dict[int, list[Fact]] = {}  # by the number of the fact that began each
    for number, fact in enumerate(facts):
        tried = sorted({*islice(unfilled, MAX_TRIED), *islice(reversed(unfilled), MAX_TRIED)})
        fitting = (n for n in tried if _fits(fact, unfilled[n], language))
        group = unfilled.setdefault(key := next(fitting, number), [])
        group.append(fact)
        if len(group) == size:
            placed += unfilled.pop(key)
    return tuple(placed)


def _fits(fact: Fact, group: list[Fact], language: Language) -> bool:
    if any({*fact.values} & {*other.values} for other in group):  # the commonest clash, and quick
        return False
    return not any(confusable(fact, other, language) for other in group)


def confusable(a: Fact, b: Fact, language: Language = "en") -> bool:
    """Whether a reply or a note on one of the facts could be read as naming the other's value."""
    first, second = (
        Candidates(f.candidates, language, f"{f.entity}\n{f.attribute}") for f in (a, b)
    )
    return first.is_named_by(second) or second.is_named_by(first)
