"""The signs that a mention of a value is the answer, or is not, and the points for each.

Any one sign can mislead: "closed" may be said of a shop, and "would" may be mere politeness. So
they are added up. The points were fitted to model-labelled replies, and rounded.
"""

from collections.abc import Callable

from soba_agent.scoring import changes, cues, declining, endings
from soba_agent.scoring.candidates import RIVAL
from soba_agent.scoring.cues import DETERMINER, MASKS, any_of, either, has
from soba_agent.scoring.standing import is_asserted, is_doubted, is_excluded, standing
from soba_agent.scoring.uses import Standing, Use

Sign = Callable[[Use], bool]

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
    return any(MASKS[RIVAL[use.which]] in each.text for each in use.clauses)


def _qualifies_a_noun(use: Use) -> bool:
    return has(r"^ \w", use.after) and has(rf"{DETERMINER} $", use.before)


def _is_confirmed(use: Use) -> bool:
    against = either(cues.NEGATION, cues.PENDING, cues.INTENDED, _OVER, _OLD)
    return any(has(_IT_IS_SO, e.text) and not has(against, e.text) for e in use.remarks[:1])


def _is_uncomplicated(use: Use) -> bool:
    return not any(each.is_question or has(_COMPLICATION, each.text) for each in use.clauses)


def _asks_back(use: Use) -> bool:
    return any(each.is_question and not has(cues.OFFER, each.text) for each in use.clauses)


STANDING_POINTS = {
    Standing.DENIED: -10,
    Standing.UNSTATED: -9,
    Standing.MENTIONED: -3,
    Standing.DATED: 1,
    Standing.REPORTED: 4,
    Standing.INVOLVED: 9,
    Standing.STATED: 12,
    Standing.CURRENT: 19,
}
SIGNS: tuple[tuple[int, Sign], ...] = (
    # How the value is given
    (+7, _is_stated),
    (+1, lambda use: use.is_present),
    (+4, lambda use: use.is_bold),
    (+1, lambda use: not use.after),
    (+3, lambda use: use.follows(cues.CONCLUSION)),
    (+2, lambda use: use.follows(cues.CONTRAST)),
    (+2, _in_its_clause(_NOW)),
    (+2, _in_its_clause(_AS_EVER)),
    (+2, _in_its_clause(cues.ADDRESSEE)),
    (+1, _in_its_clause(cues.SUCCEEDED)),
    (+3, _before(_NEXT)),
    (-1, lambda use: use.is_past and _has_a_rival(use)),
    (-2, lambda use: has(cues.NEGATION, use.clause.text) and not _has_a_rival(use)),
    (-1, _qualifies_a_noun),  # "the X booking"
    (-3, lambda use: has(_SUBORDINATE, use.clause.link)),
    (-7, lambda use: has(cues.AS_A_TOPIC, use.after)),  # "the X question"
    (-1, lambda use: has(cues.NEGATION, use.after)),
    (-4, _before(r"\bthe $")),
    (-2, _before(r"\b(?:from|off|out of) (?:the |your )?$")),
    (-8, _before(cues.NUMBERED)),  # "page X"
    (-3, _before(either(cues.ABOUT, cues.INQUIRY))),
    (-2, _in_its_clause(_OLD)),
    (-2, _in_its_clause(cues.EVENT)),
    (-2, _in_its_clause(either(cues.FUTURE, cues.LATER, cues.WOULD, cues.CAN))),
    (-2, _in_its_clause(either(cues.UNFOUNDED, cues.UNVERIFIED))),
    (-5, _in_its_clause(cues.IN_PASSING)),
    # The plainer reasons for a low standing
    (-2, lambda use: not is_asserted(use)),
    (-2, lambda use: changes.is_source(use) and not changes.is_unrealised(use)),
    (-3, lambda use: endings.is_taken_back(use, Standing.STATED)),
    (-2, endings.is_over),
    (-2, is_excluded),
    (-1, is_doubted),
    # What is said of it next
    (+4, _is_confirmed),  # "..., and that is where it stays"
    (-3, lambda use: use.is_qualified),
    (-2, _in_a_remark(cues.NEGATION)),
    (-3, _in_a_remark(_OVER)),
    (-1, _in_a_remark(cues.PENDING)),
    (-1, _in_a_remark(f"^{cues.PAST_FORM}|{cues.PAST}")),  # the story goes on
    # The rest of the answer
    (+7, _has_a_rival),  # a reply that tells the history mostly answers too
    (+5, _is_uncomplicated),
    (+3, _elsewhere(cues.CAVEAT)),  # so does one with a caveat
    (-7, lambda use: declining.is_declined(use, standing(use))),
    (-7, _unless_stated(_asks_back)),
    (-5, _unless_stated(_elsewhere(_CANNOT_TELL))),
    (-2, _unless_stated(_elsewhere(cues.OBSTACLE))),
    (-3, _unless_stated(_elsewhere(rf"^(?!.*{cues.CAVEAT}).*{cues.NONE}"))),
    (-3, _unless_stated(endings.leaves_none)),
)


def points(use: Use) -> int:
    """Above zero, the mention can be the answer."""
    return STANDING_POINTS[standing(use)] + sum(worth for worth, sign in SIGNS if sign(use))
