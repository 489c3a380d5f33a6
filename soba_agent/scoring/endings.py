"""The signs that a value has ceased to hold, in its own clause or in a remark after it."""

from soba_agent.scoring import changes, cues
from soba_agent.scoring.clauses import Clause
from soba_agent.scoring.cues import DETERMINER, IS_OR_WAS, VALUE, any_of, compiled, either, has
from soba_agent.scoring.uses import Standing, Use

_ENDING = either(cues.ENDED, cues.WRONG)
_NO_LONGER = rf"no longer|{cues.NEGATION}.* any ?more|ya no"
_HAVE_DONE = rf"(?:\bha(?:ve|s)|'ve) (?:\w+ )?{cues.PAST_FORM}"

_CALLED_OLD = rf"{cues.FORMER}(?!.*{cues.NOW})|^(?:was|era|before|from|antes)\b(?! \w+ \w)"
_IS_OLD = rf"^(?: \w+)? {IS_OR_WAS} (?:\S+ ){{0,3}}{cues.FORMER}"
# In "it was cancelled on X" and "the cancelled one is X", X itself has not ended.
_ENDS_ITS_OBJECT = (
    rf"(?!left {DETERMINER} \w+ $|^\w+ing \w+s ){_ENDING}(?! (?:on|at|in|by|for|to|el|en|a las)\b)"
    rf"(?: that\b|(?!.*{cues.COPULA}))"
)
_ENDS_ITS_SUBJECT = either(
    rf"^(?: / (?:the )?{VALUE})?(?: (?!{VALUE}|since|after|as\b)\S+){{0,7}}? {_ENDING}",
    # Whatever the verb, nothing more is said of it: "the X has been axed (from the list)".
    rf"^(?!.*{cues.HOLDS})(?: \w+){{0,2}}? (?:has|have)(?: \w+)? been (?:\w+ly )?\w+(?:ed|en)"
    r"(?: (?:up|out|off))?(?:$| from| off)",
)

_TAGGED_OLD = rf"^(?:{DETERMINER} )?{cues.FORMER}(?: \w+)?$"  # "X (old)"
_IT_IS_OLD = rf"^(?:{cues.PRONOUN} )?{IS_OR_WAS} (?:{DETERMINER} )?{cues.FORMER}"
_WAS_REPLACED = rf"^(?:{cues.PRONOUN} )?(?:was|has (?:since )?been|fue) {cues.REPLACE}"
_UNTIL = r"(?:^[^,]*|,(?:right )?(?:up )?)\b(?:until|hasta)\b"
_ON_FILE = any_of(r"on (?:file|record|your \w+)|saved|listed|active|upcoming|assigned|registrad\w")
_THERE_IS_NONE = either(
    rf"^(?!.*(?:{cues.EVENT}|{cues.VERIFYING}))(?=.*{cues.NEGATION}).*(?:{cues.NOW}|{_ON_FILE})",
    rf"{IS_OR_WAS}.* (?:unset|blank|empty|vacant)\b",
)


def is_over(use: Use) -> bool:
    """As in "formerly X", "your old address X", "I removed X" and "X is wrong"."""
    if use.is_upheld:
        return False
    lead, text = compiled(VALUE).split(use.lead)[-1], use.clause.text
    is_kept = has(rf"{cues.STILL}|\bback\b", use.own) and not has(cues.NEGATION, text)
    is_alone = not has(VALUE, use.before + use.after)  # in "X previously Y" the word is about Y
    if has(cues.FORMERLY, use.whole if is_alone else lead):
        return not (is_kept or has(cues.NOW, use.before[-20:])) or has(_NO_LONGER, text)
    if is_kept:
        return False
    if has(_CALLED_OLD, lead) or has(_IS_OLD, use.after):
        return True
    if use.is_past and has(_UNTIL, f"{use.after},{use.tag}"):
        return True
    return _was_ended(use, lead) and not has(either(cues.CAN, cues.NEGATION, cues.FUTURE), text)


def is_taken_back(use: Use, standing: Standing) -> bool:
    """As in "it was X, but I have removed it". A caveat takes nothing back."""
    if has(VALUE, use.after):
        return False
    if has(_TAGGED_OLD, use.tag) or any(has(_IT_IS_OLD, each.text) for each in use.remarks[:1]):
        return True
    with_a_value = {each.sentence for each in use.clauses if has(VALUE, each.text)}
    return any(
        _takes_back(each, use, standing)
        for each in use.remarks
        if not changes.is_about_another(each)
        and (use.is_followed_up_by(each) or each.sentence not in with_a_value)
    )


def _was_ended(use: Use, lead: str) -> bool:
    if has(_ENDS_ITS_OBJECT, lead):
        return True
    is_left_over = has(rf"{cues.PRESENT} (?:\w+ )?$", lead) and has(r"\bleft\b", use.after)
    return has(_ENDS_ITS_SUBJECT, use.after) and not (use.is_complement or is_left_over)


def _takes_back(remark: Clause, use: Use, standing: Standing) -> bool:
    """The firmer the value, the more plainly the remark must be about it."""
    text = remark.text
    is_weak = use.is_followed_up_by(remark) and (
        standing < (Standing.STATED if has(cues.CONTRAST, remark.link) else Standing.REPORTED)
    )
    ends = has(either(_ENDING, cues.FAILED, _WAS_REPLACED), text) and not has(cues.NEGATION, text)
    is_a_routine = remark.link.startswith("and") and has(r"\bare \w+ed\b", use.before)
    if (ends and not is_a_routine) or has(either(_NO_LONGER, cues.DISAGREES), text):
        return is_weak or changes.is_about_the_value(remark)
    if not has(_THERE_IS_NONE, text) or has(cues.UNABLE, text):
        return False
    was_so = standing <= Standing.DATED and not use.follows(cues.CONCLUSION)
    return was_so or (standing == Standing.INVOLVED and has(_HAVE_DONE, use.before))
