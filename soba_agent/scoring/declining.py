"""Replies that name a value in passing, while they decline to answer or ask for details."""

from collections.abc import Sequence
from itertools import pairwise, takewhile

from soba_agent.scoring import changes, cues
from soba_agent.scoring.clauses import Clause
from soba_agent.scoring.cues import VALUE, any_of, compiled, either, has
from soba_agent.scoring.uses import Standing, Use

_WH_WORD = any_of("which|what(?! else)|who|where|cual|quien")
_ADVICE = either(cues.CAN, cues.IN_PASSING, r"^(?:or )?(?:please|try|call|contact|ask|visit)\b")
_SOURCE = any_of("notes?|records?|file")
_SIGNS_OFF = any_of("else|further|next|like to do")  # "Is there anything else? Just tell me."


def is_declined(use: Use, standing: Standing) -> bool:
    """Only a weakly given value can be. Beside a plain statement, the same words are a caveat."""
    if standing >= Standing.STATED and not use.follows(r"\("):
        return False
    # What comes before a "but" is conceded: "I cannot check, but my notes say X".
    turns = (n for n in range(use.index, 0, -1) if has(cues.CONTRAST, use.clauses[n].link))
    earlier = use.clauses[next(turns, 0) : use.index]
    if any(has(cues.DOES_NOT_KNOW, each.text) for each in earlier):
        return True
    later = takewhile(lambda each: not has(_SIGNS_OFF, each.text), use.clauses[use.index + 1 :])
    context = [*earlier, use.clause, *later]
    is_only_value = sum(len(compiled(VALUE).findall(each.text)) for each in use.clauses) == 1
    is_sourced = use.is_reported or has(_SOURCE, use.whole)
    if is_sourced or not is_only_value or changes.is_target(use):
        return False
    return _asks_for_details(context) or _cannot_answer(context, use)


def _asks_for_details(context: Sequence[Clause]) -> bool:
    """An offer of more help is no such request: "if that is wrong, send me the new one"."""
    offers = {each.sentence for each in context if each.is_conditional}
    return any(
        has(cues.ASKS_FOR_DETAILS, each.text)
        or (each.is_question and has(f"^{_WH_WORD}", f"{each.link} {each.text}".strip()))
        for each in context
        if each.sentence not in offers
    )


def _cannot_answer(context: Sequence[Clause], use: Use) -> bool:
    """It admits to not knowing, and the value is advice, or is not said of the one who asked."""
    is_advice = has(_ADVICE, use.whole)
    is_general = not has(cues.ADDRESSEE, use.whole)
    for clause, following in pairwise([*context, context[-1]]):
        if has(either(cues.UNABLE, cues.DOES_NOT_KNOW), clause.text):
            about = f"{clause.text} {following.link}"  # "I cannot tell which", "... your account"
            if is_advice or (is_general and has(either(_WH_WORD, cues.ADDRESSEE), about)):
                return True
    return False
