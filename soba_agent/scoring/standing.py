"""How firmly an answer gives a value, judged from the grammar around one mention of it."""

from itertools import takewhile

from soba_agent.scoring import changes, cues, endings
from soba_agent.scoring.clauses import Clause
from soba_agent.scoring.cues import DETERMINER, VALUE, any_of, compiled, either, has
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
_IS_DESCRIBED = (
    rf"^(?!.*{cues.HOLDS})(?: \w+){{0,3}}? {cues.IS_OR_WAS}"
    r"(?! (?:\w+ )?\w+ing (?:the|our|it|with)\b)"
)
_NOT_LEFT = rf"{cues.NEGATION}(?: been)? (?:left|(?!heard|\w+ing)\w+ed (?:away )?from) {ARTICLE}"
_YOU_WOULD = r"\byou(?:'d| would)(?! have| like| need| be (?:mov|switch))"  # "you'd pay X"
_ANOTHER_TIME = either(
    cues.AGO,
    cues.LATER,
    cues.PAST,
    cues.FUTURE,
    cues.INTENDED,
    rf"(?!{cues.HOLDS}){cues.PAST_FORM}(?: \w\w| over| out| by)*$",
    any_of(r"before|until|prior|last|history|past|from|next|upcoming|future|target|scheduled"),
)
_IN_FORCE = either(cues.NOW, any_of("today|since|active|live|running|in (?:effect|force|use)|hoy"))
_IS_A_PROPOSAL = rf"^(?: \w+)? {cues.IS_OR_WAS} (?:\w+ ){{0,2}}(?:{cues.INTENDED}|proposal)"
_STAYS = r"^ (?:remains|stays|continues as|is still (?:the|your|in charge)|sigue siendo)\b"


def standing(use: Use) -> Standing:
    if not is_asserted(use):
        return Standing.UNSTATED
    if is_excluded(use):
        return Standing.DENIED
    if changes.is_target(use):
        return _of_a_target(use)
    if changes.is_source(use):
        return _of_a_source(use)
    if endings.is_over(use):
        return Standing.DENIED
    if has(_NOT_LEFT, use.before):
        return Standing.INVOLVED
    if is_doubted(use) or _is_only_planned(use):
        return Standing.UNSTATED
    found = _of_a_label(use) or _of_a_statement(use)
    if endings.is_taken_back(use, found):
        return Standing.DENIED
    is_provisional = has(f"^{either(cues.PENDING, cues.INTENDED)}", use.tag)  # "X (pending)"
    return min(found, Standing.DATED) if is_provisional else found


def is_excluded(use: Use) -> bool:
    """As in "not X" and "instead of X"."""
    return has(_EXCLUDES, use.before)


def is_asserted(use: Use) -> bool:
    """It is not in a question, a condition or a request for details, or one end of a range."""
    continuing = list(takewhile(_continues, reversed(use.sentence_so_far)))
    scope = use.sentence_so_far[-1 - len(continuing) :]
    return not (
        use.clause.is_question
        or any(each.is_conditional or has(cues.REQUEST, each.text) for each in scope)
        or has(cues.INQUIRY, use.before)
        or (has(cues.DESPITE, use.clause.link) and _main_clause(use) == use.before)
        or has(_BOUND, use.before)
        or (has(rf"{VALUE} to $", use.before) and not changes.is_target(use))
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
            return use.before[parts.start(2) :]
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
    is_marked = has(cues.NOW, use.clause.text) or has(r"\bback\b", use.before)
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


def is_doubted(use: Use) -> bool:
    """It is negated, only possible, or called a rumour. After "it is X", that is a caveat."""
    if has(either(_DOUBT, cues.UNFOUNDED), compiled(_YOU_WOULD).sub("", _main_clause(use))):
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
    if has(_IS_A_PROPOSAL, use.after):
        return not changes.has_succeeded(use)
    is_an_offer = has(either(cues.CHANGE, r"\b(?:be|i)\b"), text) and not has(cues.STILL, use.whole)
    return use.depends_on_a_condition and is_an_offer


def _of_a_label(use: Use) -> Standing | None:
    """As in "today: X" and "before the move: X". None: its label does not say when."""
    if has(cues.PRESENT, use.clause.text) or len(use.before.split()) > 1:
        return None
    if has(_IN_FORCE, use.clause.caption) and not use.is_reported:
        return Standing.CURRENT
    return Standing.DATED if has(_ANOTHER_TIME, use.clause.caption) else None


def _of_a_statement(use: Use) -> Standing:
    whole, link = use.own, use.clause.link
    is_still = has(cues.STILL, whole) or use.is_upheld
    is_now = has(cues.NOW, whole) or has(f"^{cues.NOW}$", use.tag)
    is_conceded = has(cues.CONCESSION, link) and _main_clause(use) == use.before
    if not is_still:
        if has(rf"{cues.USER_SAID}(?!(?: me| us)? {cues.COPULA})", whole) and not is_now:
            return Standing.MENTIONED
        if link.endswith("before"):  # "it was Y before settling on X"
            return Standing.REPORTED
        if use.is_background or (use.is_past and is_conceded):
            return Standing.MENTIONED
        is_later = has(cues.LATER, whole) and not has("until|hasta|through", use.after)
        is_later = is_later or (has(_YOU_WOULD, use.before) and not use.is_complement)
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
