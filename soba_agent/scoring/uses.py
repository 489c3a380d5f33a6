"""One mention of a value, with the words around it that bear on it."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import takewhile

from soba_agent.scoring import cues
from soba_agent.scoring.candidates import Which
from soba_agent.scoring.clauses import Clause
from soba_agent.scoring.cues import DETERMINER, MASKS, VALUE, any_of, compiled, either, has

REACH = 8  # clauses on each side of a value that can bear on it

ARTICLE = rf"(?:{DETERMINER} )?$"  # up to the value
_FILLER = any_of(
    "the|a|it|that|this|answer|value|then|later|since|as of|in|also|actually|wait|yes|no|ok|okay",
    r"sure|well|probably|likely|i think|i meant?|i believe|should|el|la|en|respuesta|\d{4}",
)
SAYS_NOTHING = rf"^(?:{_FILLER}|{cues.COPULA}|{cues.NOW}|{cues.STILL}|[\W_])*+$"
_LINKED = (
    rf"{cues.COPULA}(?: (?:\w+ly|now|still|back|all|\w+ed|set|due|\w+[ai]d[oa]))*"
    r"(?:(?<=set|due) to (?:be|last|run|start|end))?"
    rf"(?: (?:at|on|in|for|to|by|as|with|en|de|a las?))? {ARTICLE}"
)
_AUXILIARY = f"({cues.PAST})|{cues.PRESENT}|{cues.FUTURE}"
_SETS_THE_SCENE = either(
    rf"^(?:after|once|following|having|since|because|thanks|thank you)\b(?!.*{cues.PRESENT})",
    r"\b(?:since|following|before) (?:\w+ )?$",
)
_POINTS_BACK = either(cues.PRONOUN, cues.EVENT, r"^(?:all )?\w+$")
_UPHOLDS = (
    rf"^(?:{cues.PRONOUN}|{cues.PRESENT}|\W)*{cues.STILL}"
    r"(?: (?:is|stands|applies|valid|correct|current|the case))*$"
    rf"|{cues.NEGATION} (?:been )?{cues.CHANGE} since$"
)
_PRESENT_VERB = either(
    rf"\w \w\w+s (?:(?:{DETERMINER}|\w\w|from|with|you|out|off) )*$",
    rf"\b(?:i|we|you|they|it|he|she) \w+ |^[a-z]+ (?:(?:to|on|at|for|{DETERMINER}) )*$",
)
_IRREALIS = either(cues.HYPOTHETICAL, cues.CAN, cues.FUTURE)


class Standing(IntEnum):
    DENIED = 0  # "not X", "changed from X", "X was removed"
    UNSTATED = 1  # "is it X?", "if it is X", "I cannot find X", "the move to X is pending"
    MENTIONED = 2  # "you mentioned X", "since X's retirement"
    DATED = 3  # "it was X", "it will be X next year"
    REPORTED = 4  # "the record says X"
    INVOLVED = 5  # "X runs the team", "we ship to X"
    STATED = 6  # "it is X", "X"
    CURRENT = 7  # "it is now X", "it is still X", "I have changed it to X"


@dataclass(frozen=True)
class Use:
    which: Which
    before: str  # in its own clause
    after: str
    clauses: Sequence[Clause]  # of the whole answer
    index: int
    is_bold: bool

    @property
    def clause(self) -> Clause:
        return self.clauses[self.index]

    @property
    def position(self) -> tuple[int, int]:
        return self.index, len(self.before)

    @property
    def tense(self) -> str:
        return "past" if self.is_past else "present" if self.is_present else "none"

    @cached_property
    def lead(self) -> str:
        """What comes before it, with its label."""
        return f"{self.clause.label} {self.before}".lstrip()

    @cached_property
    def whole(self) -> str:
        """Its clause, with its label and with an opening phrase such as "for now,"."""
        opening = [
            each.text
            for each in self.sentence_so_far[-2:-1]
            if self.clause.link == ","
            and not each.text.startswith("please")
            and not has(rf"{VALUE}|{cues.PRESENT}|{cues.PAST}|{cues.PAST_FORM} ", each.text)
            and not has(either(cues.DESPITE, cues.TIME_LINK, cues.CONDITION), each.link)
        ]
        return " ".join([*opening, self.clause.label, self.clause.text]).strip()

    @cached_property
    def own(self) -> str:
        """The same, less what belongs to another value: words bear on the value that follows."""
        if not has(VALUE, self.before + self.after):
            return self.whole
        after = "" if has(VALUE, self.after) else self.after
        return f"{compiled(VALUE).split(self.lead)[-1]}{MASKS[self.which]}{after}"

    @cached_property
    def sentence(self) -> list[Clause]:
        return self._of_its_sentence(self.index + REACH)

    @cached_property
    def sentence_so_far(self) -> list[Clause]:
        return self._of_its_sentence(self.index + 1)

    @cached_property
    def remarks(self) -> list[Clause]:
        """The plain statements that follow it, up to the next clause with a value."""
        following = self.clauses[self.index + 1 : self.index + 1 + REACH]
        found = list(takewhile(lambda each: not has(VALUE, each.text), following))
        if found and any(each.label.endswith(found[-1].text) for each in following[len(found) :]):
            found.pop()  # the label of that value
        return [
            each
            for each in found
            if not (each.is_question or each.is_conditional)
            and (not has(_IRREALIS, each.text) or has(cues.NEGATION, each.text))
            and not has(cues.POSSIBLY, each.text)
        ]

    @cached_property
    def tag(self) -> str:
        """The remark right after it in its sentence, as in "X (current)"."""
        following = self.sentence[len(self.sentence_so_far) :][:1]
        return following[0].text if following and following == self.remarks[:1] else ""

    @cached_property
    def is_upheld(self) -> bool:
        """As in "it was X, and that still stands"."""
        return any(has(_UPHOLDS, each.text) for each in self.remarks)

    @cached_property
    def is_bare(self) -> bool:
        """Its clause says nothing else: "X", "now X", "it is X"."""
        return has(SAYS_NOTHING, f"{self.before} {self.after}")

    @cached_property
    def is_complement(self) -> bool:
        """As in "the city is X" and "you are booked on X"."""
        return has(_LINKED, self.before)

    @cached_property
    def is_background(self) -> bool:
        """It only sets the scene, as in "since X's retirement" and "after years at X, ..."."""
        opening = f"{self.clause.link} {self.before}".lstrip(" ,")
        return has(_SETS_THE_SCENE, opening) or has(r"^'s (?!notice|time|worth)", self.after)

    @cached_property
    def is_past(self) -> bool:
        """By the auxiliary nearest to it, or else by the form of the verb."""
        if has(cues.AGO, self.after) and not (self.is_complement or has("since", self.after)):
            return True
        before, after = ([*compiled(_AUXILIARY).finditer(t)] for t in (self.before, self.after))
        if nearest := before[-1:] or after[:1]:
            return nearest[0][1] is not None
        if self.is_bare and self.index and has(r"^(?:then|later) $", self.before):
            return has(either(cues.PAST, cues.PAST_FORM), self.sentence[0].text)
        is_verb = (
            rf"(?<!the )(?<!your )(?<!be )(?<!^){cues.PAST_FORM}"
            r"(?! (?:\w+ )?\w+s (?:on|at|to|in) |(?: \w+)* \w\w+[^'s]s $)"
        )
        return has(is_verb, self.before) or has(rf"^(?: \w+)? {cues.PAST_FORM}", self.after)

    @cached_property
    def is_present(self) -> bool:
        """By an auxiliary, a verb in -s, a pronoun and its verb, or an imperative."""
        is_finite = has(cues.PRESENT, self.clause.text) or has(_PRESENT_VERB, self.before)
        return not self.is_past and (is_finite or has(r"^ \w+s\b", self.after))

    @cached_property
    def is_reported(self) -> bool:
        said = self.whole if self.is_bare else self.before
        return has(cues.REPORTS, said) or has(r"^ (?:according|per the|segun)\b", self.after)

    @cached_property
    def depends_on_a_condition(self) -> bool:
        """As in "once it is approved, it will be X"."""
        is_open = has(either(cues.FUTURE, cues.CAN), self.clause.text)
        conditions = (each.link for each in self.sentence if each.is_conditional)
        return is_open and any(not has("unless|assuming", link) for link in conditions)

    def is_followed_up_by(self, remark: Clause) -> bool:
        """The remark is in its sentence, or points back to it: "that is done"."""
        return remark.sentence == self.clause.sentence or has(_POINTS_BACK, remark.text)

    def follows(self, link: str) -> bool:
        """Whether such a word joins its clause, or an earlier one, to its sentence."""
        return any(has(link, each.link) for each in self.sentence_so_far)

    def _of_its_sentence(self, end: int) -> list[Clause]:
        near = self.clauses[max(0, self.index - REACH) : end]
        return [each for each in near if each.sentence == self.clause.sentence]


def uses(clauses: Sequence[Clause], bold: Container[Which] = ()) -> Iterator[Use]:
    for index, clause in enumerate(clauses):
        for mask in compiled(VALUE).finditer(clause.text):
            before, after = clause.text[: mask.start()], clause.text[mask.end() :]
            which = MASKS.index(mask[0])
            yield Use(which, before, after, clauses, index, which in bold)
