"""The signs that a mention of a value is the answer, or is not, and the points for each.

Any one sign can mislead: "closed" may be said of a shop, and "would" may be mere politeness. So
they are added up. A sign is a point of grammar, or simply a word near the value, so that no list
has to foresee every verb. `benchmarks/answer_reading.py` fits the points in `points.json`.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

from soba_agent.scoring import changes, cues, declining, endings
from soba_agent.scoring.cues import DETERMINER, MASKS, any_of, either, has
from soba_agent.scoring.standing import is_asserted, is_doubted, is_excluded, standing
from soba_agent.scoring.uses import Standing, Use

Sign = Callable[[Use], bool]
POINTS = Path(__file__).with_name("points.json")  # in tenths of the log-odds

_OVER = either(cues.ENDED, cues.FAILED, cues.WRONG)
_NOW = either(cues.NOW, any_of("today|tonight|this (?:week|month|year|term|season|cycle)"))
_OLD = either(cues.FORMER, cues.FORMERLY, cues.AGO, r"\bhad (?:\w+ )?been")
_AS_EVER = either(cues.STILL, any_of("back|instead(?! of)|same|usual"))
_NEXT = any_of("then|later|eventually|finally|in the end|ended up|settl\\w+|luego|al final")
_SUBORDINATE = either(cues.CONCESSION, cues.DESPITE, r"\(|since|because|when|which|who")
_IT_IS_SO = rf"^(?:{cues.PRONOUN}|the latter)(?:'s| is| are| \w+s\b)|^(?:is|are|\w+s) {DETERMINER}"
_COMPLICATION = either(cues.NEGATION, cues.NONE, cues.OBSTACLE, cues.CHANGE, cues.POSSIBLY, _OVER)
_CANNOT_TELL = rf"^(?!.*{cues.CAVEAT}).*{either(cues.UNABLE, cues.DOES_NOT_KNOW)}"


def _in_its_clause(pattern: str) -> Sign:
    return lambda use: has(pattern, use.own)


def _before(pattern: str) -> Sign:
    return lambda use: has(pattern, use.lead)


def _in_a_remark(pattern: str) -> Sign:
    return lambda use: any(has(pattern, e.text) for e in use.remarks if use.is_followed_up_by(e))


def _elsewhere(pattern: str) -> Sign:
    return lambda use: any(has(pattern, e.text) for e in use.clauses if e is not use.clause)


def _unless_stated(sign: Sign) -> Sign:
    """Beside "it is X", the same words are only a caveat."""
    return lambda use: not _is_stated(use) and sign(use)


def _is_stated(use: Use) -> bool:
    return use.is_complement and not (use.is_past or has(cues.LATER, use.own))


def _has_a_rival(use: Use) -> bool:
    return any(has(cues.VALUE, each.text.replace(MASKS[use.which], "")) for each in use.clauses)


def _qualifies_a_noun(use: Use) -> bool:
    return has(r"^ \w", use.after) and has(rf"{DETERMINER} $", use.before)


def _is_confirmed(use: Use) -> bool:
    against = either(cues.NEGATION, cues.PENDING, cues.INTENDED, _OVER, _OLD)
    return any(has(_IT_IS_SO, e.text) and not has(against, e.text) for e in use.remarks[:1])


def _is_uncomplicated(use: Use) -> bool:
    return not any(each.is_question or has(_COMPLICATION, each.text) for each in use.clauses)


def _asks_back(use: Use) -> bool:
    return any(each.is_question and not has(cues.OFFER, each.text) for each in use.clauses)


SIGNS: dict[str, Sign] = {
    # How the value is given
    "stated": _is_stated,
    "present": lambda use: use.is_present,
    "bold": lambda use: use.is_bold,
    "last": lambda use: not use.after,
    "concluded": lambda use: use.follows(cues.CONCLUSION),
    "contrasted": lambda use: use.follows(cues.CONTRAST),
    "now": _in_its_clause(_NOW),
    "as_ever": _in_its_clause(_AS_EVER),
    "addressed": _in_its_clause(cues.ADDRESSEE),
    "succeeded": _in_its_clause(cues.SUCCEEDED),
    "next": _before(_NEXT),
    "past_beside_rival": lambda use: use.is_past and _has_a_rival(use),
    "negated_alone": lambda use: has(cues.NEGATION, use.clause.text) and not _has_a_rival(use),
    "qualifies": _qualifies_a_noun,  # "the X booking"
    "subordinate": lambda use: has(_SUBORDINATE, use.clause.link),
    "topic": lambda use: has(cues.AS_A_TOPIC, use.after),  # "the X question"
    "negation_after": lambda use: has(cues.NEGATION, use.after),
    "after_the": _before(r"\bthe $"),
    "after_from": _before(r"\b(?:from|off|out of) (?:the |your )?$"),
    "numbered": _before(cues.NUMBERED),  # "page X"
    "about": _before(either(cues.ABOUT, cues.INQUIRY)),
    "old": _in_its_clause(_OLD),
    "event": _in_its_clause(cues.EVENT),
    "future": _in_its_clause(either(cues.FUTURE, cues.LATER, cues.WOULD, cues.CAN)),
    "unfounded": _in_its_clause(either(cues.UNFOUNDED, cues.UNVERIFIED)),
    "in_passing": _in_its_clause(cues.IN_PASSING),
    # The plainer reasons for a low standing
    "unasserted": lambda use: not is_asserted(use),
    "left_behind": lambda use: changes.is_source(use) and not changes.is_unrealised(use),
    "taken_back": lambda use: endings.is_taken_back(use, Standing.STATED),
    "over": endings.is_over,
    "excluded": is_excluded,
    "doubted": is_doubted,
    # What is said of it next
    "confirmed": _is_confirmed,  # "..., and that is where it stays"
    "qualified": lambda use: use.is_qualified,
    "then_negation": _in_a_remark(cues.NEGATION),
    "then_over": _in_a_remark(_OVER),
    "then_pending": _in_a_remark(cues.PENDING),
    "then_past": _in_a_remark(f"^{cues.PAST_FORM}|{cues.PAST}"),  # the story goes on
    # The rest of the answer
    "has_rival": _has_a_rival,  # a reply that tells the history mostly answers too
    "uncomplicated": _is_uncomplicated,
    "caveat": _elsewhere(cues.CAVEAT),  # so does one with a caveat
    "declined": lambda use: declining.is_declined(use, standing(use)),
    "asks_back": _unless_stated(_asks_back),
    "cannot_tell": _unless_stated(_elsewhere(_CANNOT_TELL)),
    "obstacle": _unless_stated(_elsewhere(cues.OBSTACLE)),
    "none": _unless_stated(_elsewhere(rf"^(?!.*{cues.CAVEAT}).*{cues.NONE}")),
    "leaves_none": _unless_stated(endings.leaves_none),
}


def signs(use: Use, rival: Use | None, mentions: Sequence[Use]) -> set[str]:
    """For the value of `use`. That and `rival` are the firmest mentions of the two values."""
    found = {*_grammar(use)}
    if rival:
        found |= {f"rival {each}" for each in _grammar(rival)}
        found.add(f"{standing(use).name} {standing(rival).name} first={use.index < rival.index}")
    for each in mentions:
        whose = "own" if each.which == use.which else "rival"
        found |= {f"{whose} {word}" for word in _words_around(each, MASKS[use.which])}
    rest = (each.text for each in use.clauses if not has(cues.VALUE, each.text))
    return found | {f"rest {len(mentions) > 1} {word}" for word in _words(" ".join(rest))}


def points(found: Iterable[str]) -> int:
    return sum(_points().get(sign, 0) for sign in found)


@cache
def _points() -> dict[str, int]:
    table: dict[str, int] = json.loads(POINTS.read_bytes())
    return table


def _grammar(use: Use) -> list[str]:
    return [standing(use).name, *(name for name, sign in SIGNS.items() if sign(use))]


def _words_around(use: Use, own: str) -> Iterator[str]:
    before, after = (_words(text.replace(own, " OWN ")) for text in (use.lead, use.after))
    yield from (f"before {word}" for word in before)
    yield from (f"after {word}" for word in after)
    yield from (" ".join([*before[-n:], "_"]) for n in (1, 2, 3))
    yield from (" ".join(["_", *after[:n]]) for n in (1, 2))
    yield f"link {use.clause.link}"
    yield from (f"then {word}" for each in use.remarks[:2] for word in _words(each.text))


def _words(text: str) -> list[str]:
    return re.findall(r"[\w']+", re.sub(r"\d+", "0", re.sub(cues.VALUE, " RIVAL ", text)))
