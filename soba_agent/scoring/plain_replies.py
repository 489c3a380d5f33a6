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
from soba_agent.scoring.sentences import sentences
from soba_agent.scoring.short_names import TITLES

MAX_PLAIN = 300  # characters
_DOUBT = either(
    *(cues.NEGATION, cues.HYPOTHETICAL, cues.CONTRAST, cues.CONCESSION, cues.CONDITION),
    *(cues.PAST, cues.FORMERLY, cues.FORMER, cues.ENDED, cues.REPLACE, cues.WRONG),
    *(cues.UNFOUNDED, cues.UNVERIFIED, cues.DOES_NOT_KNOW, cues.REQUEST),
    any_of(r"or|o|from|than|guess\w*|assum\w*|pick\w*|unknown|forg[eo]t\w*|adivin\w*|supo\w*"),
    any_of("wait|moment|check(?:ing)?|too|also"),
    r"\?",
)
_NO_ANSWER = either(cues.DOES_NOT_KNOW, cues.UNABLE, any_of("unknown|desconocid[oa]"))
_NOT_TOLD = either(
    rf"{cues.NEGATION}.*{any_of('told|tell|said|say|mention(?:ed)?|confirm(?:ed)?|dicho')}",
    r"^\W*(?:none|nothing|nobody|n/a|not (?:known|available|specified|provided|stated))\W*$",
)
_ASKS = either(
    cues.ASKS_FOR_DETAILS, rf"{any_of('wh(?:at|ich|ere|en|o)|que|cual|donde|quien')}.*\?"
)
_ACKNOWLEDGEMENT = re.compile(
    r"(?:\W*\b(?:ok(?:ay)?|noted|got it|sure|understood|thanks|thank you|vale|entendido)\b)*\W*"
)
_MASK = "\ufffc"


def read_at_once(reply: str, candidates: Candidates) -> Reading | None:
    """None unless it is the word "unknown", or one sentence with one value and no doubt."""
    text = visible(reply)
    if (which := candidates.spelled_by(text.strip("*.! "))) is not None:
        return _value(which, text, candidates)
    if fold(text).strip("\"'.! ") == UNKNOWN:
        return Reading(UNKNOWN, text, given=UNKNOWN)
    if len(text) > MAX_PLAIN or sentences(text)[1:] or len(named := _named(text, candidates)) != 1:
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
    asks_back = reading.outcome == UNKNOWN and not has(_NO_ANSWER, fold(first))
    asks_back &= any(_asking(first, candidates))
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
    last = [*filter(None, (_named(each, choices) for each in sentences(text)))][-1:]
    named = _named(text, choices)
    if len(named) > 1 and has(_NO_ANSWER, fold(text)) and len(last[0]) > 1:
        return None  # it lists the options that it will not choose between
    if len(named) > 1 and len(last[0]) == 1 and not has(cues.NEGATION, fold(text)):
        named = last[0]  # it went through the options first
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
    if any(asking := _asking(text, candidates)):
        # Only to ask is a way to say that it does not know. Anything more may hold a value.
        return Reading(
            ASKED, found.text, given=UNKNOWN if all(asking) and _MASK not in around else None
        )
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
    """As in "Pro Max", "New York" or "jo@mail.com.au", where a value is only a part of that."""
    folded, usual = fold(text), {*FUNCTION_WORDS, *TITLES, *fold(candidates.subject).split()}
    usual = {word.strip("?.,") for word in usual}
    for start, end, _ in candidates.mentions(text):
        if re.search(r"\w[.@/+]$", folded[:start]) or re.match(r"[.@/]\w|\+", folded[end:]):
            return True
        before = re.search(r"(\w+) $", folded[:start])
        for word in (before, re.compile(rf"{joint}(\w+)").match(folded, end)):
            if word and word.start(1) in capitals(text) and word[1] not in usual:
                return True
    return False


def _asking(text: str, candidates: Candidates) -> list[bool]:
    """For each sentence, whether it asks for the answer. "Anything else?" does not."""
    masked = (_around(each, candidates) for each in sentences(text))
    return [has(_ASKS, each) or (_MASK in each and "?" in each) for each in masked]
