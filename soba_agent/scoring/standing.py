"""How firmly an answer gives a value, judged from the grammar around one mention of it."""

from soba_agent.scoring import changes, cues, endings
from soba_agent.scoring.cues import DETERMINER, VALUE, any_of, either, has
from soba_agent.scoring.uses import ARTICLE, Standing, Use

_EXCLUDES = (
    either(
        any_of(
            r"not|never|no|ni|non|ex|except|\w+thing but|instead of|rather than|as opposed to",
            r"gone (?:is|are)(?: the days of)?|out with|goodbye(?: to)?|farewell(?: to)?",
            r"unlike|in (?:place|lieu) of|(?:up|down|away|different|differs) from",
            r"(?:successor|heir) (?:of|to)",
            rf"(?<={VALUE} )over|(?:prevails?|wins?|precedence|priority) over|outweighs|against",
            r"compared (?:to|with)|excepto|salvo|en (?:vez|lugar) de|distint[oa] de|dejo de \w+",
        ),
        "n't|!=",
    )
    + rf"(?: (?:at|on|in|to|es|en|a|a las))? ?(?:{DETERMINER} (?:\w+ )?)?$"
)
_BOUND = (
    either(
        any_of(
            r"(?<!rather )than|(?<!must be )(?<!need )(?<!needs )at (?:least|most)|or|o|u|vs"
            r"|versus|near",
            r"(?:close|next) to|(?:minutes?|hours?|days?|weeks?|just|shortly) (?:before|after)",
            r"(?:mas|menos) de",
        ),
        rf"\b(?:between|entre)(?: \S+ /)?|[<>≤≥]|{VALUE} ?/|^(?:from )?\d\S* to",
    )
    + f" ?{ARTICLE}"
)
_OPEN_ENDED = "^" + either(
    rf" ?/ ?(?:{VALUE}|unknown)|-\d|-{VALUE}| (?:to|a) (?!(?:19|20)\d\d\b)\d| to {VALUE}",
    rf" (?:or|o|u|vs|versus) (?:{DETERMINER} )?(?:{VALUE}|\d|some|other|another|{cues.POSSIBLY})",
    r"'s (?:deputy|assistant|successor|predecessor|replacement)\b",
)
_DOUBT = either(cues.NEGATION, cues.HYPOTHETICAL)
_IS_THE_ONE = rf"^(?: \w+)? {cues.COPULA}(?: (?:now|still|currently))? " + any_of(
    "the|your|our|what|where|who|more|most|correct|right|current|active|confirmed|el|la|tu|su"
)


def standing(use: Use) -> Standing:
    if not _is_asserted(use):
        return Standing.UNSTATED
    if _is_excluded(use):
        return Standing.DENIED
    if changes.is_target(use):
        return _of_a_target(use)
    if changes.is_source(use):
        return _of_a_source(use)
    if endings.is_over(use):
        return Standing.DENIED
    if _is_doubted(use) or _is_only_planned(use):
        return Standing.UNSTATED
    found = _of_a_statement(use)
    if endings.is_taken_back(use, found):
        return Standing.DENIED
    is_provisional = has(f"^{either(cues.PENDING, cues.INTENDED)}", use.tag)  # "X (pending)"
    return min(found, Standing.DATED) if is_provisional else found


def _is_excluded(use: Use) -> bool:
    """As in "not X" and "instead of X"."""
    return has(_EXCLUDES, use.before)


def _is_asserted(use: Use) -> bool:
    """It is not in a question, a condition or a request for details, or one end of a range."""
    return not (
        use.clause.is_question
        or use.clause.is_conditional
        or has(cues.REQUEST, use.clause.text)
        or has(cues.INQUIRY, use.before)
        or has(cues.DESPITE, use.clause.link)
        or has(_BOUND, use.before)
        or (has(rf"{VALUE} to $", use.before) and not changes.is_target(use))
        or (has(_OPEN_ENDED, use.after) and not changes.is_source(use))
    )


def _of_a_target(use: Use) -> Standing:
    if changes.is_unrealised(use) or has(cues.UNFOUNDED, use.before):
        return Standing.UNSTATED
    if has(either(cues.LATER, cues.FORMERLY, r"\b(?:had|first)\b"), use.whole.split(" from ")[0]):
        return Standing.DATED
    rest = "".join(each.text for each in use.sentence[len(use.sentence_so_far) :][:1])
    is_to_come = has(f"^{cues.FUTURE}", rest) or (has(cues.LATER, rest) and not has(VALUE, rest))
    if is_to_come or has(cues.LATER, use.after):
        return Standing.DATED
    is_marked = has(cues.NOW, use.clause.text) or has(r"\bback\b", use.before)
    if not (is_marked or changes.is_finished(use)):
        return Standing.REPORTED
    is_story = use.is_past and not (is_marked or has(VALUE, use.before + use.after))
    return Standing.STATED if is_story or use.is_reported else Standing.CURRENT


def _of_a_source(use: Use) -> Standing:
    """What a change would have left behind still holds, unless the change is only imagined."""
    if not changes.is_unrealised(use):
        return Standing.DENIED
    is_imagined = has(either(cues.HYPOTHETICAL, cues.UNFOUNDED, r"\bshould\b"), use.clause.text)
    return Standing.REPORTED if changes.is_held_back(use) and not is_imagined else Standing.UNSTATED


def _is_doubted(use: Use) -> bool:
    """It is negated, only possible, or called a rumour. After "it is X", that is a caveat."""
    if has(either(_DOUBT, cues.UNFOUNDED), use.before):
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
    if has(cues.INTENDED, use.lead) and not (is_kept or changes.has_succeeded(use)):
        return not use.is_complement  # "The time that you requested is X" states X
    is_an_offer = has(either(cues.CHANGE, r"\b(?:be|i)\b"), text) and not has(cues.STILL, use.whole)
    return use.depends_on_a_condition and is_an_offer


def _of_a_statement(use: Use) -> Standing:
    whole, link = use.own, use.clause.link
    is_still = has(cues.STILL, whole) or use.is_upheld
    is_now = has(cues.NOW, whole) or has(f"^{cues.NOW}$", use.tag)
    is_conceded = has(cues.CONCESSION, link)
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
    if has(either(cues.HENCEFORTH, cues.CHOOSES, cues.MEANWHILE), whole):
        return Standing.CURRENT
    if has(cues.FUTURE, use.clause.text) and not (use.is_complement and is_still):
        return Standing.INVOLVED  # "it will still go to X" may be about an exception
    if is_now or is_still:
        return Standing.CURRENT
    is_the_one = has(_IS_THE_ONE, use.after)
    return Standing.STATED if use.is_complement or use.is_bare or is_the_one else Standing.INVOLVED
