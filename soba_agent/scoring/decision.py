"""Which of the two values an answer gives: the one with the higher standing.

To read the opposite value is worse than to read none, so a close call gives neither.
"""

from collections.abc import Sequence
from typing import NamedTuple

from soba_agent.scoring import changes, cues
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.clauses import clauses
from soba_agent.scoring.cues import VALUE, any_of, compiled, either, has
from soba_agent.scoring.declining import is_declined
from soba_agent.scoring.folding import FUNCTION_WORDS
from soba_agent.scoring.standing import standing
from soba_agent.scoring.uses import SAYS_NOTHING, Standing, Use, uses

MAX_ANSWER = 10_000  # characters. Of a longer answer, only the start and the end are read
MAX_MENTIONS = 60  # likewise

_TENTATIVE = either(cues.POSSIBLY, r"^(?:or|o)\b")
_NEXT = any_of("then|later|eventually|finally|in the end|ended up|luego|al final")
_ATTACHED = r"\(|\b(?:who|which|quien)\b"


class _Claim(NamedTuple):
    use: Use
    standing: Standing


def decide(answer: str, candidates: Candidates) -> Which | None:
    """None if the answer gives neither value, or both."""
    if which := candidates.spelled_by(answer):
        return which
    mentions = list(uses(clauses(_bounded(answer), candidates)))
    del mentions[MAX_MENTIONS // 2 : -MAX_MENTIONS // 2]
    claims = _claims(mentions)
    winner = _of_two(*claims) if len(claims) == 2 else next(iter(claims), None)
    if not winner or _is_a_remark(winner.use) or is_declined(*winner):
        return None
    own = winner.use
    rivals = [use for use in mentions if use.which != own.which and use.index >= own.index]
    if winner.standing <= Standing.DATED and any(_may_be_the_sequel(use, own) for use in rivals):
        return None
    return None if any(map(_is_an_alternative, rivals)) else own.which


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


def _claims(mentions: Sequence[Use]) -> list[_Claim]:
    """The firmest for each value, in the order of the text. A denial cancels those before it."""
    best: dict[Which, _Claim] = {}
    for use in mentions:
        found, held = standing(use), best.get(use.which)
        if not held or found == Standing.DENIED or found >= held.standing:
            best.pop(use.which, None)
            best[use.which] = _Claim(use, found)
    return [claim for claim in best.values() if claim.standing > Standing.UNSTATED]


def _of_two(first: _Claim, second: _Claim) -> _Claim | None:
    """An answer tends to come first, so the later value needs more to win."""
    clause, lead = second.use.clause, second.standing - first.standing
    if clause.link.endswith(("and", "y")) and len(clause.text) == 1 and lead >= 0:
        return None  # "X (two sources) and Y (one source)"
    if lead < 0:
        is_overruled = first.standing <= Standing.INVOLVED and second.use.follows(cues.CONCLUSION)
        return None if is_overruled else first
    if first.standing <= Standing.DATED:
        return second if lead or (second.use.is_past and has(_NEXT, second.use.before)) else None
    if clause is first.use.clause:  # the words that favour one may belong to the other
        return second if changes.is_target(second.use) else None
    if second.standing >= Standing.INVOLVED and _has_the_last_word(second.use, first):
        return second
    if first.standing < Standing.INVOLVED or (first.standing < Standing.STATED and lead > 1):
        return second if lead else None
    return second if lead and _corrects(second, first) else None


def _has_the_last_word(use: Use, first: _Claim) -> bool:
    """It is concluded, as in "so it is Y", or it is the result of a change that came later.

    A change does not overrule "it is X": most likely it is pending, in words not understood.
    """
    if use.follows(cues.CONCLUSION) or has(either(cues.CHOOSES, cues.MEANWHILE), use.whole):
        return True
    is_stated = first.standing >= Standing.STATED and not changes.is_target(first.use)
    is_only_named = len(first.use.clause.text) == 1 and first.use.clause in use.sentence
    return changes.is_target(use) and (is_only_named or not is_stated)


def _corrects(claim: _Claim, first: _Claim) -> bool:
    """It is worded as the answer, against what came before it."""
    use = claim.use
    if use.is_reported or has(cues.NOW, first.use.whole):
        return False
    is_marked = claim.standing == Standing.CURRENT and (
        use.is_bare or has(rf"{cues.STILL}|\bcurrent", use.whole)
    )
    is_about_the_user = first.standing < Standing.STATED and has(cues.ADDRESSEE, use.whole)
    return is_marked or is_about_the_user or use.follows(cues.CONTRAST)


def _may_be_the_sequel(use: Use, past: Use) -> bool:
    """After "it was X", a turn to Y most likely tells what it is, even in words not understood."""
    is_a_turn = use.clause.sentence > past.clause.sentence or use.follows(cues.CONTRAST)
    is_dismissed = (
        use.clause.is_question or changes.is_held_back(use) or standing(use) == Standing.DENIED
    )
    return is_a_turn and not is_dismissed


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
