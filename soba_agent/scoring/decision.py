"""Which value an answer gives: the one with clearly more evidence.

To read the opposite value is worse than to read none, so a close call gives none.
"""

import re
from collections.abc import Mapping, Sequence

from soba_agent.scoring import cues
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.clauses import clauses
from soba_agent.scoring.cues import has
from soba_agent.scoring.evidence import Sign, points, signs
from soba_agent.scoring.standing import standing
from soba_agent.scoring.uses import Standing, Use, uses

MAX_ANSWER = 10_000  # characters. Of a longer answer, only the start and the end are read
MAX_MENTIONS = 60  # likewise
ENOUGH = 0  # points that a value needs to be the answer
MARGIN = 35  # and by which it must lead each other one

_BOLD = re.compile(r"\*\*([^*\n]{1,100})\*\*")


def decide(answer: str, candidates: Candidates) -> Which | None:
    """None if the answer gives no value, or several."""
    if (which := candidates.spelled_by(answer)) is not None:
        return which
    return winner({which: points(its) for which, its in evidence(answer, candidates).items()})


def winner(scored: Mapping[Which, int]) -> Which | None:
    best = max(scored, key=scored.__getitem__, default=None)
    if best is None or scored[best] <= ENOUGH:
        return None
    others = (each for which, each in scored.items() if which != best)
    return best if all(scored[best] - each >= MARGIN for each in others) else None


def evidence(answer: str, candidates: Candidates) -> dict[Which, set[Sign]]:
    """The signs for and against each value that the answer mentions."""
    mentions = _mentions(_bounded(answer), candidates)
    firmest = _firmest(mentions)
    found = {}
    for use in firmest:
        rival = max((each for each in firmest if each is not use), key=standing, default=None)
        found[use.which] = signs(use, rival, mentions)
    return found


def takes_back(afterword: str, given: Which, candidates: Candidates) -> bool:
    """Whether the prose after an answer gives a new one: the rival, or a refusal."""
    found = clauses(_bounded(afterword), candidates)
    turns = (n for n, each in enumerate(found) if has(cues.SECOND_THOUGHTS, each.text))
    turn = next(turns, len(found))
    if mentions := list(uses(found)):
        last = mentions[-1]
        is_new = last.index >= turn or (last.is_bare and len(last.sentence) == 1)
        return is_new and last.which != given and standing(last) >= Standing.STATED
    second_thoughts = (each for each in found[turn:] if each.sentence == found[turn].sentence)
    return any(has(cues.DOES_NOT_KNOW, each.text) for each in second_thoughts)


def _bounded(text: str) -> str:
    half = MAX_ANSWER // 2
    return text if len(text) <= MAX_ANSWER else f"{text[:half]}\n{text[-half:]}"


def _mentions(answer: str, candidates: Candidates) -> list[Use]:
    in_bold = candidates.mentions("\n".join(_BOLD.findall(answer)))
    mentions = list(uses(clauses(answer, candidates), {each.which for each in in_bold}))
    del mentions[MAX_MENTIONS // 2 : -MAX_MENTIONS // 2]
    return mentions


def _firmest(mentions: Sequence[Use]) -> list[Use]:
    """One for each value. A denial cancels those before it."""
    best: dict[Which, tuple[Standing, Use]] = {}
    for use in mentions:
        found, held = standing(use), best.get(use.which)
        if not held or found == Standing.DENIED or found >= held[0]:
            best[use.which] = found, use
    return [use for _, use in best.values()]
