"""How firmly an answer gives a value, judged from the grammar around one mention of it."""

from enum import IntEnum
from itertools import takewhile

from soba_agent.scoring import changes, cues
from soba_agent.scoring.clauses import Clause
from soba_agent.scoring.cues import DETERMINER, VALUE, any_of, compiled, either, has
from soba_agent.scoring.uses import ARTICLE, Use


class Standing(IntEnum):
    DENIED = 0  # "not X", "changed from X", "X was removed"
    UNSTATED = 1  # "is it X?", "if it is X", "I cannot find X", "the move to X is pending"
    MENTIONED = 2  # "you mentioned X", "since X's retirement"
    DATED = 3  # "it was X", "it will be X next year", "X is on leave"
    REPORTED = 4  # "the record says X"
    INVOLVED = 5  # "X runs the team", "we ship to X"
    STATED = 6  # "it is X", "X"
    CURRENT = 7  # "it is now X", "it is still X", "I have changed it to X"


_EXCLUDES = (
    either(
        any_of(
            r"not|never|no|ni|non|ex|except|\w+thing but|instead of|rather than|as opposed to",
            r"unlike|in place of|(?:up|down|away|different|differs) from",
            r"(?:successor|heir) (?:of|to)",
            r"(?<!take )(?<!took )(?<!taken )over(?! (?:at|on|in|to)\b)|outweighs|against",
            r"compared (?:to|with)|excepto|salvo|en (?:vez|lugar) de|distint[oa] de|dejo de \w+",
        ),
        "n't|!=",
    )
    + rf"(?: (?:at|on|in|to|es|en|a|a las))? ?(?:{DETERMINER} (?:\w+ )?)?$"
)
_BOUND = (
    either(
        any_of(
            r"(?<!rather )than|at (?:least|most)|or|o|u|vs|versus|near",
            r"(?:close|next) to|(?:minutes?|hours?|days?|weeks?|just|shortly) (?:before|after)",
            r"(?:mas|menos) de",
        ),
        rf"\b(?:between|entre)(?: \S+ /)?|[<>≤≥]|{VALUE} ?/|^(?:from )?\d\S* to",
    )
    + f" ?{ARTICLE}"
)
_OPEN_ENDED = "^" + either(
    rf" ?/ ?(?:{VALUE}|unknown)|-\d|-{VALUE}| (?:to|a) (?!(?:19|20)\d\d\b)\d",
    rf" (?:or|o|u|vs|versus) (?:{DETERMINER} )?(?:{VALUE}|\d|some|other|another|{cues.POSSIBLY})",
    r"'s (?:deputy|assistant|successor|predecessor|replacement)\b",
)
_DOUBT = either(cues.NEGATION, cues.HYPOTHETICAL)
_ENDING = either(cues.ENDED, cues.WRONG)
_IS = either(cues.COPULA, cues.PAST, r"\bhas been\b")
_IS_THE_ONE = rf"^(?: \w+)? {cues.COPULA}(?: (?:now|still|currently))? " + any_of(
    "the|your|our|what|where|who|more|most|correct|right|current|active|confirmed|el|la|tu|su"
)
_IS_DESCRIBED = (
    rf"^(?!.*{cues.HOLDS})(?: \w+){{0,3}}? {_IS}(?! (?:\w+ )?\w+ing (?:the|our|it|with)\b)"
)
# Nothing more is said of a value that is disposed of: "the X has been axed (from the list)".
_IS_DISPOSED_OF = (
    rf"^(?!.*{cues.HOLDS})(?: \w+){{0,2}}? (?:has|have)(?: \w+)? been (?:\w+ly )?\w+(?:ed|en)"
    r"(?: (?:up|out|off))?(?:$| from| off)"
)
_TAKEN_FROM = rf"(?:\bha(?:ve|s)|'ve) (?:\w+ )?\w+(?:ed|en) {ARTICLE}"
_NOT_ENDED = (
    rf"{cues.NEGATION}(?: \w+){{0,3}} {cues.ENDED} (?:{DETERMINER} )?$"  # "I did not remove X"
)
_IS_IN_USE = (  # "we will honour the original X"
    rf"(?:{cues.FUTURE}|{cues.PRESENT}) (?!{DETERMINER}|\w+ed )(?:\w+ ){{1,2}}"
    rf"{DETERMINER} {cues.FORMER}"
)
_STAYS = r"^ (?:remains|stays|continues as|is still (?:the|your|in charge)|sigue siendo)\b"
_NO_LONGER = rf"no longer|{cues.NEGATION}.* any ?more|ya no"
_WAS_REPLACED = rf"^(?:{cues.PRONOUN} )?(?:was|has (?:since )?been|fue) {cues.REPLACE}"
_ONLY_A_PLAN = either(cues.PENDING, cues.INTENDED)
_MOVED_ON = either(
    rf"(?={cues.CHANGE}|{cues.TAKES_OVER}){cues.PAST_FORM}",
    rf"^(?:it|that)(?:'s| is) now|^now it|{cues.NOW}.* \d",
)
_ON_FILE = any_of(
    r"on (?:file|record|your \w+)|saved|listed|active|upcoming|assigned|registrad[oa]"
)
_THERE_IS_NONE = either(
    rf"^(?!.*(?:{cues.EVENT}|{cues.VERIFYING}))(?=.*{cues.NEGATION}).*(?:{cues.NOW}|{_ON_FILE})",
    rf"{_IS}.* (?:unset|blank|empty|vacant)\b",
)
_UPHOLDS = (
    rf"^(?:{cues.PRONOUN}|{cues.PRESENT}|\W)*{cues.STILL}"
    r"(?: (?:is|stands|applies|valid|correct|current|the case))*$"
)


def standing(use: Use) -> Standing:
    if not _is_asserted(use):
        return Standing.UNSTATED
    if has(_EXCLUDES, use.before):
        return Standing.DENIED
    if changes.is_target(use):
        return _of_a_target(use)
    if changes.is_source(use):
        return _of_a_source(use)
    if _is_over(use):
        return Standing.DENIED
    if has(_NOT_ENDED, use.before):
        return Standing.REPORTED
    if _is_doubted(use) or _is_only_planned(use):
        return Standing.UNSTATED
    found = _of_a_statement(use)
    is_last = not has(VALUE, use.after)
    if is_last and any(_takes_back(remark, use, found) for remark in use.remarks):
        return Standing.DENIED
    return found


def _is_asserted(use: Use) -> bool:
    """It is not in a question, a condition or a request for details, or one end of a range."""
    continuing = list(takewhile(_continues, reversed(use.sentence_so_far)))
    scope = use.sentence_so_far[-1 - len(continuing) :]
    return not (
        use.clause.is_question
        or any(each.is_conditional or has(cues.REQUEST, each.text) for each in scope)
        or has(cues.INQUIRY, use.before)
        or (has(cues.DESPITE, use.clause.link) and _main_clause(use) == use.before)
        or has(_BOUND, use.before)
        or (has(_OPEN_ENDED, use.after) and not changes.is_source(use))
    )


def _continues(clause: Clause) -> bool:
    """It lies in the scope of the clause before it, as the end of "if it is X and ..." does."""
    is_verbless = not has(either(cues.PRESENT, cues.PAST, cues.FUTURE), clause.text)
    return clause.link == "(" or (clause.link in ("and", "y", "which", "who") and is_verbless)


def _main_clause(use: Use) -> str:
    """What comes before the value, less a concession that no comma closes."""
    if has(either(cues.CONCESSION, cues.DESPITE), use.clause.link):
        parts = compiled(rf"(.*?)({cues.COPULA}.*)").fullmatch(use.before)
        if (
            parts
            and has(r"\w+ \w+ \w+", parts[1])
            and not has(rf"{cues.REPORTS}|\bque\b", parts[1])
        ):
            return parts[2]
    return use.before


def _of_a_target(use: Use) -> Standing:
    if changes.is_unrealised(use) or has(cues.UNFOUNDED, _main_clause(use)):
        return Standing.UNSTATED
    if has(either(cues.LATER, cues.FORMERLY, r"\b(?:had|first)\b"), use.whole.split(" from ")[0]):
        return Standing.DATED
    rest = "".join(each.text for each in use.sentence[len(use.sentence_so_far) :][:1])
    is_to_come = has(f"^{cues.FUTURE}", rest) and not changes.is_perfect(use)
    if is_to_come or has(cues.LATER, use.after) or (has(cues.LATER, rest) and not has(VALUE, rest)):
        return Standing.DATED
    is_marked = has(rf"{cues.NOW}|\bback\b", use.clause.text)
    if not (is_marked or changes.is_finished(use)):
        return Standing.INVOLVED if changes.has_succeeded(use) else Standing.REPORTED
    is_story = use.is_past and not (is_marked or has(VALUE, use.before + use.after))
    return Standing.STATED if is_story or use.is_reported else Standing.CURRENT


def _of_a_source(use: Use) -> Standing:
    """What a change would have left behind still holds, unless the change is only imagined."""
    if not changes.is_unrealised(use):
        return Standing.DENIED
    is_imagined = has(either(cues.HYPOTHETICAL, cues.UNFOUNDED, r"\bshould\b"), use.clause.text)
    return Standing.REPORTED if changes.is_held_back(use) and not is_imagined else Standing.UNSTATED


def _is_over(use: Use) -> bool:
    """As in "formerly X", "your old address X", "I removed X" and "X is wrong"."""
    lead, after, text = compiled(VALUE).split(use.lead)[-1], use.after, use.clause.text
    if any(has(_UPHOLDS, remark.text) for remark in use.remarks):
        return False
    is_kept = has(rf"{cues.STILL}|\bback\b", text) and not has(cues.NEGATION, text)
    # In "X, no longer Y" and "X previously Y" the word is about Y.
    is_alone = not has(VALUE, use.before + after)
    if has(cues.FORMERLY, use.whole if is_alone else lead):
        return not (is_kept or has(cues.NOW, use.before[-20:])) or has(_NO_LONGER, text)
    if is_kept:
        return False
    if has(rf"{cues.FORMER}(?!.*{cues.NOW})|^(?:was|era|before|from|antes)\b(?! \w+ \w)", lead):
        return not has(_IS_IN_USE, use.before)
    if has(rf"^(?: \w+)? {_IS} (?:\S+ ){{0,3}}{cues.FORMER}", after):
        return True
    if use.is_past and has(r"\b(?:until|hasta)\b", after):
        return True
    is_object = has(
        rf"{_ENDING}(?! (?:on|at|in|by|for|to|el|en|a las)\b)(?: that\b|(?!.*{cues.COPULA}))", lead
    )
    is_split = has(rf"{_TAKEN_FROM}|\b(?:took|struck|crossed) {ARTICLE}", lead) and has(
        rf"^(?: \w+)? (?:off|out|from {DETERMINER})\b(?! {VALUE})", after
    )
    is_left_over = has(r"\b(?:ha(?:s|ve)|are|is) (?:\w+ )?$", lead) and has(r"\bleft\b", after)
    is_subject = not (use.is_complement or is_left_over) and has(
        rf"^(?: \S+){{0,7}}? {_ENDING}|{_IS_DISPOSED_OF}", after
    )
    is_real = not has(either(cues.CAN, cues.NEGATION, cues.FUTURE), text)
    return (is_object or is_split or is_subject) and is_real


def _is_doubted(use: Use) -> bool:
    """It is negated, only possible, or called a rumour. After "it is X", that is a caveat."""
    if has(either(_DOUBT, cues.UNFOUNDED), _main_clause(use)):
        return True
    predicate = either(
        rf"^(?: \S+){{0,4}}? ?{_DOUBT}",
        cues.UNFOUNDED,
        rf"{cues.COPULA} (?:\w+ )?{cues.UNVERIFIED}",
    )
    return not use.is_complement and has(predicate, use.after)


def _is_only_planned(use: Use) -> bool:
    """As in "you asked for X", "X is awaiting approval" and "it will be X once you pay"."""
    text = use.clause.text
    is_kept = has(cues.STILL, use.before) and not has(cues.PENDING, use.before)
    if has(either(cues.PENDING, cues.FAILED), use.whole) and not is_kept:
        return True
    if has(cues.INTENDED, use.lead) and not changes.has_succeeded(use) and not is_kept:
        # "The time that you requested is X" states X, unless that request is open.
        return not use.is_complement or changes.is_open(use)
    if has(rf"^(?: \w+)? {_IS} (?:\w+ ){{0,2}}(?:{cues.INTENDED}|proposal|suggestion)", use.after):
        return not changes.has_succeeded(use)
    is_an_offer = has(either(cues.CHANGE, r"\b(?:be|i)\b"), text) and not has(cues.STILL, use.whole)
    return use.depends_on_a_condition and is_an_offer


def _of_a_statement(use: Use) -> Standing:
    whole, link = use.whole, use.clause.link
    is_still = has(cues.STILL, whole) or any(has(_UPHOLDS, each.text) for each in use.remarks)
    is_now = has(cues.NOW, whole) or any(has(f"^{cues.NOW}$", e.text) for e in use.remarks[:1])
    is_conceded = has(cues.CONCESSION, link) and _main_clause(use) == use.before
    if not is_still:
        if has(rf"{cues.USER_SAID}(?!(?: me| us)? {cues.COPULA})", whole) and not is_now:
            return Standing.MENTIONED
        if link.endswith("before"):  # "it was Y before settling on X"
            return Standing.REPORTED
        if use.is_background or (use.is_past and is_conceded):
            return Standing.MENTIONED
        is_later = has(cues.LATER, whole) and not has("until|hasta|through", use.after)
        if is_later or use.is_past or (use.is_complement and has(cues.INTENDED, use.before)):
            return Standing.DATED
    if use.is_reported:
        if is_conceded:
            return Standing.DATED
        is_stressed = (is_now or has(cues.CONTRAST, link)) and not is_still
        return Standing.STATED if is_stressed else Standing.REPORTED
    is_in_passing = has(cues.IN_PASSING, whole) and not use.is_bare
    if is_conceded or is_in_passing or (use.depends_on_a_condition and not is_still):
        return Standing.REPORTED
    if has(either(cues.HENCEFORTH, cues.CHOOSES, cues.MEANWHILE), whole) or has(_STAYS, use.after):
        return Standing.CURRENT
    # "X is now in sales" may be about anything, and "it will still go to X" about an exception.
    is_the_one = has(_IS_THE_ONE, use.after)
    is_future = has(cues.FUTURE, use.clause.text) and not (use.is_complement and is_still)
    if use.is_subject and not is_the_one and has(_IS_DESCRIBED, use.after):
        return Standing.DATED
    if (use.is_subject and not is_the_one) or is_future:
        return Standing.INVOLVED
    if is_now or is_still:
        return Standing.CURRENT
    return Standing.STATED if use.is_complement or use.is_bare or is_the_one else Standing.INVOLVED


def _takes_back(remark: Clause, use: Use, found: Standing) -> bool:
    """As in "it was X, but I have removed it". A caveat takes nothing back."""
    text = remark.text
    if remark is use.clauses[use.index + 1]:
        is_a_tag = has(rf"^(?:{DETERMINER} )?{cues.FORMER}(?: \w+)?$|^{_ONLY_A_PLAN}", text)
        if is_a_tag and remark.sentence == use.clause.sentence and not has(cues.SUCCEEDED, text):
            return True
        if has(rf"^(?:{cues.PRONOUN} )?{_IS} (?:{DETERMINER} )?{cues.FORMER}", text):
            return True
    if changes.is_about_another(remark):
        return False
    is_turn = has(cues.CONTRAST, remark.link)
    is_weak = found <= Standing.DATED or (found < Standing.STATED and is_turn)
    is_weak = is_weak and use.is_followed_up_by(remark)
    ends = has(either(_ENDING, cues.FAILED, _WAS_REPLACED), text) and not has(cues.NEGATION, text)
    if ends or has(either(_NO_LONGER, cues.DISAGREES), text):
        return is_weak or changes.is_about_the_value(remark)
    if has(_THERE_IS_NONE, text) and not has(cues.UNABLE, text):
        was_so = found <= Standing.DATED and not use.follows(cues.CONCLUSION)
        return was_so or (found == Standing.INVOLVED and changes.is_an_action(use))
    return is_weak and has(_MOVED_ON, text) and not has(either(cues.NEGATION, cues.VERIFYING), text)
