"""Which of the two values an answer gives.

1. A value that leads the answer is the answer, unless the rival is offered as an alternative,
   or is said to have taken its place.
2. Otherwise a stated conclusion ("So it is X") decides.
3. Otherwise the answer is the one value that is named and never set aside.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from soba_agent.scoring import hedges
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.folding import FUNCTION_WORDS, fold
from soba_agent.scoring.hedges import MASK, any_of
from soba_agent.scoring.short_names import TITLES

_REACH = 200  # characters on each side of a value that can bear on it

_ARTICLE = r"""(?: (?:the|el|la))? ?["']?$"""
_LINKING = rf"""[-\s"'*>#:=/→⇒+&\[{MASK}]|<\w+>|\d{{4}}\b|""" + any_of(
    "the|a|it|it's|is|this|that|be|answer|value|current|now|currently|today|still|remains",
    "also|both|then|later|since|as of|in|to|however|actually|wait|yes|probably|i think|i meant?",
    *sorted(TITLES),
    "el|la|es|respuesta|valor|actual|ahora|actualmente|sigue siendo|tambien|desde|en",
)
_ONLY_LINKING = re.compile(rf"(?:{_LINKING})*+")
_OPENING = re.compile(rf"(?:(?:yes|no|si|ok|okay|sure|well)[,.!] )?(?:{_LINKING})*+")
_OR = re.compile(rf"(?:{any_of('or|o|u|vs|versus|alternatively')}[.,]?(?: \w+)?|/){_ARTICLE}")
_TENTATIVE = re.compile(
    rf"(?:{_LINKING}|{any_of(hedges.TENTATIVE, 'though|although|might|may|could|podria ser')})*+"
)
_ALSO_POSSIBLE = re.compile(
    r"""["']? (?:is|remains|es) (?:also |equally |tambien )?(?:poss?ible|plausible|an option)\b"""
)
_PUNCTUATION = re.compile(r"""["']?(?: ([^\W\d]+))? ?(?:[.,;:!()\[\]\n/→⇒<]|- |[-=]>|$)""")
_GLOSS = re.compile(
    r"""["']? """
    + any_of(
        "according|per|as|based|since|because|despite|rather|instead|not|with|which|who|and|but",
        "unless|though|although|while|now|segun|desde|porque|y|pero|con|que|en lugar|no",
    )
)
_IS = r"is|it's|are|remains|stays|should be|es|son|esta|sigue siendo"
_CHOOSES = (
    r"(?:i|i'll|i'm) (?:\w+ ){0,2}(?:go|going|stick|sticking|stay|staying) with|i (?:keep|choose)"
    r"|my answer to|mantengo|me quedo con"
)
_TITLE = "|".join(["the", "el", "la", *sorted(TITLES)])
_COPULA_BEFORE = re.compile(
    rf"(?:{any_of(_IS, _CHOOSES)}(?: (?:now|still|currently|actually|ahora))?"
    r"(?:(?: \w+)? (?:by|in|at|en))?|:)"
    rf"(?: (?:{_TITLE})\.?)?\s?[\"']?$"
)
_COPULA_AFTER = re.compile(rf"""["']? {any_of(_IS, "has been|(?:currently )?(?:serves|holds)")}""")
_TAKES_OVER = any_of(
    rf"(?:{hedges.CHANGED})(?: it| this| (?:from|de) {MASK})? (?:to|a)",
    r"(?:replaced|superseded|succeeded|(?:sustituid|reemplazad)[oa]) (?:by|por|with)",
    r"became|become|(?:now|currently)(?: it is| is)?|(?:ahora|actualmente)(?: es)?",
)
_SUCCESSOR = re.compile(rf"(?:{_TAKES_OVER}|[-=]>|[→⇒]){_ARTICLE}")
_CHOSEN = re.compile(any_of(_CHOOSES) + _ARTICLE)
_DESCRIBED_BEFORE = re.compile(r"\b(?:his|her|its|their|su)(?: \w+){1,2}, (?:\w+ )?$")
_DESCRIBED_AFTER = re.compile(rf", {any_of('who|which|whose|the|an?|quien')}")
_REPORTED = re.compile(
    any_of(
        "says?|said|states?|stated|shows?|showed|suggest(?:s|ed|ing)?|reports?|reported|lists?",
        "mention(?:s|ed|ing)?|indicat(?:es?|ed|ing)|gives?|according|dice|indica|muestra|segun",
    )
)
_CONTRAST = re.compile(any_of("but|however|while|whereas|yet|pero|sin embargo|mientras"))
_CONCLUSION = re.compile(
    any_of("so|therefore|thus|hence|in conclusion|por (?:lo )?tanto|asi que|por lo que")
)
_SECOND_THOUGHTS = re.compile(
    any_of(
        r"chang\w+ my|actually|wait|on reflection|on second thoughts?|correction",
        r"i meant?|scratch that",
        r"sorry(?! for| about)|en realidad|espera|pensandolo|correccion|mejor dicho|perdon(?! por)",
    )
)
_SENTENCE_END = re.compile(r"(?<!\b\w)(?<!\b[dm]r)[.!?](?:\s|$)|(?<!:)\n")
# Some third value leads, and the remark after it names one of ours: "Smith, who followed X".
_REMARK_ON_ANOTHER = re.compile(
    r"""["']?([\w.']+)(?: [\w.']+){0,3}["']?(?: \(|,? (?:who|which|quien|que) )"""
)


@dataclass(frozen=True)
class _Use:
    """One mention of a value, with the masked text on each side of it."""

    which: Which
    before: str
    after: str

    @cached_property
    def clause(self) -> str:
        return hedges.clause_before(self.before)

    @cached_property
    def sentence(self) -> str:
        return _SENTENCE_END.split(self.before)[-1]

    @cached_property
    def is_set_aside(self) -> bool:
        return hedges.set_aside_before(self.before) or hedges.set_aside_after(self.after)

    @property
    def ends_phrase(self) -> bool:
        """Punctuation follows, perhaps after a noun, as in "the Quivo protocol"."""
        found = _PUNCTUATION.match(self.after)
        noun = (found and found[1]) or ""
        return found is not None and noun not in FUNCTION_WORDS and not noun.endswith("ed")

    @property
    def ends_clause(self) -> bool:
        return self.ends_phrase or _GLOSS.match(self.after) is not None

    @property
    def stands_alone(self) -> bool:
        """Its clause says nothing else: "X", "now X", "it is X according to ..."."""
        return _ONLY_LINKING.fullmatch(self.clause) is not None and self.ends_clause

    @property
    def is_offered(self) -> bool:
        """It stands alone, and is not merely talked about: "his father, X", "X, who left"."""
        described = _DESCRIBED_BEFORE.search(self.before) or _DESCRIBED_AFTER.match(self.after)
        return self.stands_alone and not described

    @property
    def is_asserted(self) -> bool:
        """As in "the city is X" and "X is the city"."""
        subject = _ONLY_LINKING.fullmatch(self.clause) and _COPULA_AFTER.match(self.after)
        return bool(subject or _COPULA_BEFORE.search(self.before) or _SUCCESSOR.search(self.before))

    @property
    def is_reported(self) -> bool:
        return _REPORTED.search(self.sentence) is not None

    @property
    def is_concluded(self) -> bool:
        """As in "so it is X" and "I will go with X"."""
        inferred = _CONCLUSION.search(self.sentence) and self.is_asserted
        return bool(inferred or _CHOSEN.search(self.before)) and not self.is_set_aside

    @property
    def takes_over(self) -> bool:
        """As in "(now X)" and "changed to X"."""
        ends = self.ends_clause or re.match(r" (?:in|en) \d", self.after)
        return bool(_SUCCESSOR.search(self.before) and ends) and not _REPORTED.search(self.clause)

    @property
    def rest_of_sentence(self) -> str:
        return _SENTENCE_END.split(MASK + self.after)[0]

    @property
    def is_alternative(self) -> bool:
        """As in "or X", "(possibly X)" and "X is also possible"."""
        tentative = _TENTATIVE.fullmatch(self.clause) and not _ONLY_LINKING.fullmatch(self.clause)
        either = _OR.search(self.before) or _ALSO_POSSIBLE.match(self.after)
        return bool(either or (tentative and self.ends_clause))


def decide(answer: str, candidates: Candidates) -> Which | None:
    """None if the answer gives neither value, or both."""
    masked, uses = _uses(answer, candidates)
    if not uses:
        return None
    first, last = uses[0], uses[-1]
    rivals = [use for use in uses if use.which != first.which]
    if any(use.is_alternative for use in rivals):
        return None
    standing = [use for use in rivals if not use.is_set_aside]
    if _leads(first, uses):
        if last in standing and last.takes_over:
            return last.which
        if first.ends_phrase and _OPENING.fullmatch(masked, 0, masked.index(MASK)):
            return None if any(map(_rivals_a_bare_value, standing)) else first.which
        if not first.is_reported and not any(map(_rivals_a_sentence, standing)):
            return first.which
    if hedges.refuses(masked):
        return None
    concluded = {use.which for use in uses if use.is_concluded}
    if concluded == {last.which}:
        return last.which
    unchallenged = {use.which for use in uses} - {use.which for use in uses if use.is_set_aside}
    if len(unchallenged) != 1:
        return None
    (which,) = unchallenged
    own = [use for use in uses if use.which == which]
    if not rivals:
        return None if _is_a_remark(masked, first) else which
    others = [use for use in uses if use.which != which]
    stated = any(u.is_asserted or u.is_offered or (u.is_reported and u.ends_phrase) for u in own)
    return which if stated and all(use.is_set_aside for use in others) else None


def takes_back(afterword: str, given: Which, candidates: Candidates) -> bool:
    """Whether the prose after an answer gives a new one: the rival, or a refusal."""
    masked, uses = _uses(afterword, candidates)
    if uses and (last := uses[-1]).which != given and not last.is_set_aside:
        if _ONLY_LINKING.fullmatch(last.sentence.replace(",", "") + last.rest_of_sentence):
            return True
        second_thoughts = _SECOND_THOUGHTS.search(last.before) and not last.is_reported
        return bool(second_thoughts) and (last.is_asserted or last.stands_alone)
    cue = _SECOND_THOUGHTS.search(masked)
    sentence = _SENTENCE_END.split(masked[cue.end() :])[0] if cue else ""
    return MASK not in sentence and hedges.refuses(sentence)


def _uses(text: str, candidates: Candidates) -> tuple[str, list[_Use]]:
    """The folded text with its values masked, and their uses without the repeated ones."""
    folded = fold(text).replace(MASK, "?")
    mentions = candidates.mentions(text)
    edges = [0, *(edge for start, end, _ in mentions for edge in (start, end)), len(folded)]
    gaps = [folded[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    masked = MASK.join(gaps)
    uses, place = [], -1
    for gap, mention in zip(gaps, mentions, strict=False):
        place += len(gap) + 1
        after = masked[place + 1 : place + 1 + _REACH]
        if folded[mention.start : mention.end] == "no":  # "No, it is not" agrees with itself
            after = re.sub(r"\bnot?\b|n't", "", after)
        uses.append(_Use(mention.which, masked[max(0, place - _REACH) : place], after))
    return masked, list(dict.fromkeys(uses))


def _leads(first: _Use, uses: Sequence[_Use]) -> bool:
    """Whether the first value named is given as the answer, and is not denied afterwards."""
    return (
        (first.stands_alone or first.is_asserted)
        and not first.is_set_aside
        and not hedges.refuses(_CONTRAST.split(first.before)[-1] + first.rest_of_sentence)
        and not any(u.which == first.which and hedges.set_aside_after(u.after) for u in uses)
    )


def _rivals_a_bare_value(use: _Use) -> bool:
    """After "X," a remark may cite Y. It may not say "Y", "it is now Y" or "Y is right"."""
    cited = _REPORTED.search(use.clause) or use.clause.rstrip().endswith(":")
    return use.is_offered or (use.is_asserted and not cited)


def _rivals_a_sentence(use: _Use) -> bool:
    """After "The city is X", even a citation of Y may be where the reasoning ends."""
    cited = _REPORTED.search(use.clause) or _CONTRAST.search(use.sentence)
    return use.is_offered or use.is_asserted or bool(cited)


def _is_a_remark(masked: str, use: _Use) -> bool:
    head = _REMARK_ON_ANOTHER.match(masked)
    given = use.stands_alone or use.is_asserted or use.is_reported
    return head is not None and head[1] not in FUNCTION_WORDS and not given
