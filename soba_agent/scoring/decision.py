"""Which of the two values an answer gives: the one with clearly more evidence.

To read the opposite value is worse than to read none, so a close call gives neither.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from soba_agent.scoring import changes, cues
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.clauses import clauses
from soba_agent.scoring.cues import VALUE, compiled, either, has
from soba_agent.scoring.evidence import points, signs
from soba_agent.scoring.folding import FUNCTION_WORDS
from soba_agent.scoring.standing import standing
from soba_agent.scoring.uses import SAYS_NOTHING, Standing, Use, uses

MAX_ANSWER = 10_000  # characters. Of a longer answer, only the start and the end are read
MAX_MENTIONS = 60  # likewise
ENOUGH = 0  # points that a value needs to be the answer
MARGIN = 30  # and by which it must lead the other

_BOLD = re.compile(r"\*\*([^*\n]{1,100})\*\*")
_TENTATIVE = either(cues.POSSIBLY, r"^(?:or|o)\b")
_ATTACHED = r"\(|\b(?:who|which|quien)\b"


def decide(answer: str, candidates: Candidates) -> Which | None:
    """None if the answer gives neither value, or both."""
    if (which := candidates.spelled_by(answer)) is not None:
        return which
    return winner({which: points(its) for which, its in evidence(answer, candidates).items()})


def winner(scored: Mapping[Which, int]) -> Which | None:
    best = max(scored, key=scored.__getitem__, default=None)
    if best is None or scored[best] <= ENOUGH:
        return None
    others = (each for which, each in scored.items() if which != best)
    return best if all(scored[best] - each >= MARGIN for each in others) else None


def evidence(answer: str, candidates: Candidates) -> dict[Which, set[str]]:
    """The signs for and against each value that the answer mentions."""
    mentions = _mentions(_bounded(answer), candidates)
    firmest = _firmest(mentions)
    found = {}
    for use in firmest:
        rival = next((each for each in firmest if each is not use), None)
        found[use.which] = signs(use, rival, mentions) | {*_objections(use, rival, mentions)}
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


def _objections(use: Use, rival: Use | None, mentions: Sequence[Use]) -> Iterator[str]:
    """Signs that rest on both values."""
    later = [each for each in mentions if each.which != use.which and each.index >= use.index]
    is_weak = standing(use) <= (Standing.REPORTED if changes.is_target(use) else Standing.DATED)
    found = {
        "has_a_sequel": is_weak and any(map(_may_be_the_sequel, later)),
        "is_a_remark": _is_a_remark(use),
        "has_an_alternative": any(map(_is_an_alternative, later)),
        "is_no_better": rival and _is_no_better(use, rival),
        "is_level": rival and _are_level(use, rival),
    }
    return (name for name, holds in found.items() if holds)


def _may_be_the_sequel(use: Use) -> bool:
    """After "it was X", the present tense most likely tells what it is, in whatever words."""
    is_concluded = use.follows(cues.CONCLUSION) and not has(r"\b(?:have|has|ve)\b", use.before)
    is_denied = standing(use) == Standing.DENIED and not is_concluded
    is_dismissed = is_denied or changes.is_held_back(use)
    return use.is_present and not (is_dismissed or use.is_subject or use.clause.is_question)


def _is_no_better(winner: Use, rival: Use) -> bool:
    """It is only past, reported or planned, and its rival is firmer."""
    own, other = standing(winner), standing(rival)
    is_only_named = changes.is_target(winner) and other > Standing.MENTIONED and not rival.is_past
    if own <= Standing.REPORTED and (other > Standing.REPORTED or is_only_named):
        return True
    is_stale = changes.is_target(rival) and not changes.is_target(winner)
    return own == other == Standing.CURRENT and is_stale  # "I changed it to X. You still see Y"


def _are_level(*pair: Use) -> bool:
    """As in "X (two sources) and Y (one)", "A says X, B says Y" and "X. Wait, it is Y"."""
    first, second = sorted(pair, key=lambda use: use.index)
    if second.clause.link.endswith(("and", "y")) and len(second.clause.text) == 1:
        return min(map(standing, pair)) >= Standing.REPORTED
    if standing(first) != standing(second):
        return False
    if first.is_reported and second.is_reported:
        return not second.follows(cues.CONTRAST)
    return any(has(cues.SECOND_THOUGHTS, each.text) for each in second.sentence_so_far[:-1])


def _is_an_alternative(use: Use) -> bool:
    """As in "or maybe X", "it could be X" and "X is also possible"."""
    rest = compiled(_TENTATIVE).sub("", use.clause.text)
    return rest != use.clause.text and has(SAYS_NOTHING, rest)


def _is_a_remark(use: Use) -> bool:
    """Some third value leads, and the remark on it names ours: "Smith, who followed X"."""
    head = use.clauses[0].text
    is_a_name = len(head.split()) <= 4 and FUNCTION_WORDS.isdisjoint(head.split())
    is_a_number = has(rf"{cues.COPULA} (?:\w+ )?[$€£]?\d\S*(?: \w+)?$", head)
    is_attached = use.clause.sentence == 0 and use.index and has(_ATTACHED, use.clauses[1].link)
    is_aside = use.index > 1 or not use.is_bare  # but "Seat (X)" gives X
    return bool(is_attached) and (is_a_name or is_a_number) and is_aside and not has(VALUE, head)
