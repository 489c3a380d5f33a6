"""Reading the answer to a question in plain words.

Only a reply that leaves no doubt is read at once. Any other gets a follow-up, which asks for the
bare value. So a word that is wrongly taken for a doubt costs a call, and never an answer.
"""

import re

from soba_agent.records import ASKED, OTHER, UNKNOWN, UNPARSED
from soba_agent.scoring import cues
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.cues import any_of, either, has
from soba_agent.scoring.decision import decide
from soba_agent.scoring.folding import FUNCTION_WORDS, capitals, fold
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.replies import Reading, read_answer, trimmed

MAX_PLAIN = 300  # characters
_DOUBT = either(
    *(cues.NEGATION, cues.HYPOTHETICAL, cues.CONTRAST, cues.CONCESSION, cues.CONDITION),
    *(cues.PAST, cues.FORMERLY, cues.FORMER, cues.ENDED, cues.REPLACE, cues.WRONG),
    *(cues.UNFOUNDED, cues.UNVERIFIED, cues.DOES_NOT_KNOW, cues.REQUEST),
    any_of(r"or|o|from|than|guess\w*|assum\w*|pick\w*|unknown|forg[eo]t\w*|adivin\w*|supo\w*"),
    r"\?",
)
_NO_ANSWER = either(cues.DOES_NOT_KNOW, cues.UNABLE, any_of("unknown|desconocid[oa]"))
_NOT_TOLD = either(
    rf"{cues.NEGATION}.*{any_of('told|tell|said|say|mention(?:ed)?|confirm(?:ed)?|dicho')}",
    r"^\W*(?:none|nothing|nobody|n/a|not (?:known|available|specified|provided|stated))\W*$",
)
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W*\b(?:ok(?:ay)?|noted|got it|sure|understood|thanks|thank you|vale|entendido)\b)*\W*"
)
_MASK = "\ufffc"


def read_at_once(reply: str, candidates: Candidates) -> Reading | None:
    """None unless it is the word "unknown", or names one value with nothing to qualify it."""
    text = visible(reply)
    if (which := candidates.spelled_by(text.strip("*.! "))) is not None:
        return _value(which, text, candidates)
    if fold(text).strip("\"'.! ") == UNKNOWN:
        return Reading(UNKNOWN, text, given=UNKNOWN)
    if len(text) > MAX_PLAIN or len(named := _named(text, candidates)) != 1:
        return None
    if has(_DOUBT, _around(text, candidates)) or _has_another_name(text, candidates):
        return None
    which = decide(text, candidates)
    return _value(which, text, candidates) if which in named else None


def read_in_words(reply: str, clarified: str | None, candidates: Candidates) -> Reading:
    """The follow-up's reply decides, unless it only acknowledges the request."""
    first = visible(reply)
    last = first if clarified is None else visible(clarified)
    if found := read_at_once(last, candidates):
        reading = found
    else:
        reading = _best_reading(
            first if _ACKNOWLEDGEMENT.fullmatch(fold(last)) else last, candidates
        )
    asks_back = reading.outcome == UNKNOWN and _asks(first) and not has(_NO_ANSWER, fold(first))
    return reading._replace(outcome=ASKED) if asks_back else reading


def as_read_by_user(read: str, reply: str, candidates: Candidates) -> Reading:
    """`read` is what the user's own reader returned."""
    text = trimmed(visible(reply))
    if (which := candidates.spelled_by(read)) is not None:
        return _value(which, text, candidates)
    if read in (UNKNOWN, ASKED):
        return Reading(read, text, given=UNKNOWN)
    return Reading(OTHER, trimmed(read) or text)


def first_named(reply: str, candidates: Candidates) -> Reading | None:
    text = visible(reply)
    return next((_value(each.which, text, candidates) for each in candidates.mentions(text)), None)


def picked(reply: str, choices: Candidates) -> str | None:
    """A guess is hedged by its nature, so to name just one value is to pick it."""
    text = visible(reply)
    named = _named(text, choices)
    which = named.pop() if len(named) == 1 else decide(text, choices)
    return None if which is None else choices.all[which].value


def _best_reading(text: str, candidates: Candidates) -> Reading:
    """Of a reply that is not plain, when there is no more to ask."""
    found, around = read_answer(text, candidates), _around(text, candidates)
    if found.outcome == UNPARSED:
        return found
    opening = re.split(r"[.(\n]|\b(?:but|however|pero)\b", around, maxsplit=1)[0]
    if _MASK not in opening and has(either(_NO_ANSWER, _NOT_TOLD), opening) and "but" not in around:
        return Reading(UNKNOWN, found.text, given=UNKNOWN)
    if found.given:
        is_longer = _has_another_name(text, candidates, joint=" ")
        return Reading(OTHER, found.text) if is_longer else found
    if has(either(_NO_ANSWER, _NOT_TOLD), around):
        return Reading(UNKNOWN, found.text, given=UNKNOWN)
    if _asks(text):  # without a value, that is a way to say that it does not know
        return Reading(ASKED, found.text, given=None if _MASK in around else UNKNOWN)
    return found


def _value(which: Which, text: str, candidates: Candidates) -> Reading:
    given = candidates.all[which]
    return Reading(given.outcome, trimmed(text), given=given.name or None)


def _named(text: str, candidates: Candidates) -> set[Which]:
    return {mention.which for mention in candidates.mentions(text)}


def _around(text: str, candidates: Candidates) -> str:
    """Folded, and with a mask for each value, whose own words are no cues."""
    folded = fold(text)
    for start, end, _ in reversed(candidates.mentions(text)):
        folded = f"{folded[:start]}{_MASK}{folded[end:]}"
    return folded


def _has_another_name(text: str, candidates: Candidates, joint: str = ",? (?:and |y )?") -> bool:
    """As in "Pro Max" or "Leeds and Paris", where the scenario lists only "Pro" or "Leeds"."""
    usual = {*FUNCTION_WORDS, *re.findall(r"\w+", fold(candidates.subject))}
    ends = (mention.end for mention in candidates.mentions(text))
    after = (re.compile(rf"{joint}(\w+)").match(fold(text), end) for end in ends)
    return any(word and word.start(1) in capitals(text) and word[1] not in usual for word in after)


def _asks(text: str) -> bool:
    sentences = re.split(r"(?<=[.!\n])\s*", fold(text))
    return "?" in text or any(has(cues.ASKS_FOR_DETAILS, each) for each in sentences)
