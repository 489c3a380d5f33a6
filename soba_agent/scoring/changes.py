"""A value's part in a change, as its source or its target, and whether the change took place."""

from itertools import takewhile

from soba_agent.scoring import cues
from soba_agent.scoring.clauses import Clause
from soba_agent.scoring.cues import CHANGE, DETERMINER, REPLACE, VALUE, any_of, either, has
from soba_agent.scoring.uses import ARTICLE, Use

_TO = any_of("to|into|until|a|al|para")
_FROM = any_of("from|out of|desde")
_BY = any_of("with|by|for|por|con")
_NO_NOUN = either(cues.PRESENT, cues.PAST, any_of("to|from|with|by|por|not"))
_NOUN_PHRASE = rf"(?:(?!{_NO_NOUN}|{VALUE})\S+ ){{0,5}}$"  # up to the value
_AUXILIARIES = r"(?:(?: \w+){1,4} to| (?:ha(?:s|ve|d)?|will|be|is|now|just|since|then|\w+ly))*"
_ANY_ACTION = either(cues.PAST_FORM, cues.INTENDED, r"\bto\b")  # not "it ranges from X to Y"
_OBJECT = rf"(?:{DETERMINER}|{cues.PRONOUN}|you|of|in|over|away|up|down|back)(?: \w+){{0,3}}"
_ANY_CHANGE = either(CHANGE, cues.TAKES_OVER)
_PAST_CHANGE = rf"(?={_ANY_CHANGE})(?:{cues.PAST_FORM}|been|was|\w+o\b(?<!cambio))"

_BEFORE_A_TARGET = either(
    rf"\bback (?:on|at|in|with) {ARTICLE}",
    rf"(?:{CHANGE}|\bback\b).* ?{_TO} {_NOUN_PHRASE}",
    rf"{_ANY_ACTION}.* (?:{_FROM}|del?) .*{VALUE}.* {_TO} {_NOUN_PHRASE}",
    rf"{VALUE} for {ARTICLE}",
    rf"(?:{REPLACE}|\b(?:cambi|rebook|reschedul|rearrang)\w+|made way).* {_BY} {_NOUN_PHRASE}",
    r"\brenamed \w+ $",
    rf"\b(?:became|becomes?|in favou?r of|(?:successor|replacement)(?: is)?) {ARTICLE}",
    rf"{VALUE}(?: \w+){{0,2}} (?:is|are) now {ARTICLE}",
)
_AFTER_A_TARGET = rf"^{_AUXILIARIES} (?:{cues.TAKES_OVER}|{REPLACE}(?! {_BY}|$))"
_BEFORE_A_SOURCE = either(
    rf"(?<!are )(?:(?<!the )(?<!your ){_PAST_CHANGE}(?:(?!{cues.PRESENT}).)*"
    rf"|{CHANGE}(?: {_OBJECT})?) "
    rf"(?:{_FROM}|off(?! at)) {_NOUN_PHRASE}",
    rf"{cues.TAKES_OVER}.* (?:{_FROM}|for|de) {_NOUN_PHRASE}",
    rf"(?<!is )(?<!are )(?:{REPLACE}(?: a)?|corrects) (?!(?:as|at|on|in|under)\b){_NOUN_PHRASE}",
)
_AFTER_A_SOURCE = either(
    rf"^(?: \S+){{0,6}}? (?={CHANGE})(?!promoted|updated(?! to)|\S+ {_FROM} {VALUE})"
    rf"(?:{cues.PAST_FORM}|.* {VALUE}|\w+ {_TO})",
    rf"^(?:(?: \w+){{0,2}} (?:is|are) now| for) (?:{DETERMINER} )?{VALUE}",
)
_INFINITIVE = either(
    rf"(?:\b(?:to|para) (?:(?:have|get) (?:\w+ ){{1,2}})?|\bbe(?:ing)? ){_ANY_CHANGE}",
    rf"\bto \w+ (?:from )?{VALUE} (?:to|for) ",
    rf"^(?:please )?(?:change|switch|update|move) {DETERMINER}",
    rf"\b(?:started|began|initiated|opened|logged) .*{cues.EVENT}",
)
_WENT_ON_TO = rf"\b(?:had|necessary|decided|chose|opted|voted|called(?: \w+)?) to {CHANGE}"
_SCHEDULED = either(
    rf"\b(?:scheduled|booked|arranged) .*{cues.EVENT}",
    rf"{cues.EVENT}.* (?:is|was|been) (?:scheduled|set|due|booked)",
    rf"{cues.COPULA} (?:scheduled|set|due|expected) to",
)
_CALLED_OFF = either(
    rf"{cues.EVENT}.* (?:{cues.ENDED}|postponed|delayed|deferred|pushed back)(?! {_TO}| {_FROM})",
    rf"{cues.ENDED} .*{cues.EVENT}",
    cues.PENDING,
    cues.FAILED,
)
_UNFINISHED = rf"{cues.NEGATION}.*" + either(
    cues.SUCCEEDED,
    rf"been (?!{cues.FAILED}|{cues.ENDED}|{CHANGE})\w+ed$",
    any_of(r"go (?:through|ahead)|happen\w*|effect|work|save|apply|possible|available|came of"),
    any_of(
        r"yet|start\w*|beg[iu]n|eligible|qualify|submitted|finished|signed|decided|decision"
        r"|pudo|posible"
    ),
)
_HAS_ITS_OWN_TOPIC = rf"{DETERMINER} (?!(?:\w+ )?{cues.EVENT}|{cues.PRESENT}|{cues.PAST}|one\b)\w"


def is_target(use: Use) -> bool:
    """As in "changed to X", "replaced it with X" and "X took over"."""
    return has(_BEFORE_A_TARGET, use.lead) or has(_AFTER_A_TARGET, use.after)


def is_source(use: Use) -> bool:
    """As in "changed from X", "moved X to Y", "replacing X" and "X was moved"."""
    lead, after = use.lead, use.after
    if has(rf"(?:{_FROM}|\bdel?) {_NOUN_PHRASE}", lead) and has(rf"^(?: \S+){{0,3}} {_TO} ", after):
        is_told = has(_ANY_ACTION, lead) and has(VALUE, after)
        return is_told or has(CHANGE, lead + after)
    if has(rf"{CHANGE} {_NOUN_PHRASE}", lead):
        elsewhere = rf"^(?: \S+){{0,4}} (?:(?:{_TO}|{_BY}) .*{VALUE}|to (?!be |your |the ))"
        if has(elsewhere, after):
            return True
    return has(_BEFORE_A_SOURCE, lead) or (not use.is_complement and has(_AFTER_A_SOURCE, after))


def is_unrealised(use: Use) -> bool:
    """Whether its change is said not to have taken place, or is only intended."""
    if is_held_back(use):
        return True
    is_intended = has(either(cues.INTENDED, _INFINITIVE), use.whole)
    return is_intended and not (_is_perfect(use) or has_succeeded(use) or _succeeded_after_all(use))


def is_held_back(use: Use) -> bool:
    """Whether its change is denied, pending, still to come, or was undone."""
    text, whole = use.clause.text, use.whole
    if has(either(rf"{cues.NEGATION}(?! (?:longer )?{VALUE})", cues.HYPOTHETICAL), text):
        return True
    if has(_CALLED_OFF, whole) or any(map(_undoes, use.remarks)):
        return not _succeeded_after_all(use)
    if _is_perfect(use):
        return False
    if has(either(cues.CAN, cues.FUTURE, _SCHEDULED), text):
        return use.depends_on_a_condition or not has(cues.HENCEFORTH, whole)
    if has(cues.INTENDED, whole) and not has_succeeded(use):  # "you asked for X, but ..."
        return any(has(cues.CONTRAST, each.link) for each in use.remarks[:1])
    return has(cues.LATER, whole) and not is_finished(use)


def is_finished(use: Use) -> bool:
    """Whether its change is told as a thing that is done, and not only named: "the move to X"."""
    is_named = has(rf"{DETERMINER} (?:\w+ )?{CHANGE} (?:from \S+ )?to $", use.before)
    told = use.lead if is_named else f"{use.clause.label} {use.clause.text}"
    return has(rf"{_PAST_CHANGE}|\bi(?:'m| am) {CHANGE}", told)


def _is_perfect(use: Use) -> bool:
    return has(rf"(?:\bha(?:ve|s)|'ve)(?: (?:now|just|been|\w+ly))* {_PAST_CHANGE}", use.before)


def has_succeeded(use: Use) -> bool:
    """As in "you asked for X, and that is done"."""
    earlier = [each.text for each in use.sentence_so_far[:-1] if " " not in each.text]
    outcome = takewhile(lambda each: not has(cues.CONTRAST, each.link), use.remarks)
    remarks = [
        e.text for e in outcome if use.is_followed_up_by(e) and not has(cues.NEGATION, e.text)
    ]
    done = rf"{cues.SUCCEEDED}|(?:'ve|have|has been) (?:now )?{_PAST_CHANGE}"
    own = " ".join([*earlier, use.whole])
    return has(either(cues.SUCCEEDED, _WENT_ON_TO), own) or any(has(done, e) for e in remarks)


def is_about_the_value(remark: Clause) -> bool:
    """It has no subject or object of its own, as in "but it was removed"."""
    return not has(either(_HAS_ITS_OWN_TOPIC, cues.EVENT), remark.text)


def is_about_another(remark: Clause) -> bool:
    return has(rf"{cues.FORMER}|\b(?:other|else)\b", remark.text)


def _succeeded_after_all(use: Use) -> bool:
    """As in "it failed at first, but has since gone through"."""
    turns = [each.text for each in use.remarks if has(cues.CONTRAST, each.link)]
    succeeded = rf"^(?!.*{either(cues.NEGATION, cues.STILL)}).*{cues.SUCCEEDED}"
    is_done = has(rf"(?:now|since|finally) (?:been )?{cues.SUCCEEDED}", use.whole) or any(
        has(succeeded, each) for each in turns[-1:]
    )
    return is_done and not any(map(_undoes, use.remarks))


def _undoes(remark: Clause) -> bool:
    """It says that the change before it is pending, has failed or was reversed."""
    text = remark.text
    if is_about_another(remark):
        return False
    is_about_it = not has(_HAS_ITS_OWN_TOPIC, text) or has(rf"{cues.EVENT}|\b(?:it|that)$", text)
    if has(cues.NEGATION, text):
        is_relevant = is_about_it or has(cues.CONTRAST, remark.link)
        is_a_caveat = has(either(cues.VERIFYING, r"\baction\b"), text)
        return is_relevant and has(_UNFINISHED, text) and not is_a_caveat
    is_ended = has(cues.ENDED, text) and not has(r"\b(?:he|she|who)\b", f"{remark.link} {text}")
    is_pending = has(cues.PENDING, text) and not has("verif", text)
    return has(cues.FAILED, text) or (is_about_it and (is_ended or is_pending))
