"""Telling a text that gives a value as its answer from one that denies, doubts or merely cites it.

English and Spanish cues always apply together, since models do not keep to the language asked
for. They are written for folded text: lower case, no accents.
"""

import re
from collections.abc import Sequence

from soba_agent.records import Language
from soba_agent.values import Span, fold, states

_REACH = 200  # characters on each side of a value that can bear on it


def _any_of(*alternatives: str) -> str:
    return rf"\b(?:{'|'.join(alternatives)})\b"


_CANNOT = r"(?:cannot|can't|can not|could not|couldn't|won't|unable to|not able to|impossible to)"
_NO_PUEDO = r"(?:no (?:lo )?(?:puedo|podemos|se puede|es posible)|imposible)"
_REFUSAL = re.compile(
    _any_of(
        rf"(?:{_CANNOT}|not possible to|no way to) (?:\w+ly |be )?"
        r"(?:say|tell|know|known|answer|determined?|decide|help|sure|certain|provide|give)",
        rf"{_CANNOT} (?:confirm|verify)(?: it| this| that)?(?= ?[.,;)]|$)",
        r"(?:do not|don't) (?:know|recall|remember)|not (?:sure|certain)|unsure|no idea",
        r"(?:not enough|insufficient|(?:do not|don't) have enough) (?:information|data)",
        r"(?:^|(?:it|answer|value|one) (?:is|remains) (?:\w+ly )?|it's )"
        r"(?:unknown|unclear|uncertain|undetermined)",
        rf"{_NO_PUEDO} (?:decir|saber|responder|determinar|decidir|ayudar|asegurar)\w*",
        rf"{_NO_PUEDO} (?:confirmar|verificar)(?:lo|la)?(?= ?[.,;)]|$)",
        r"no lo se|no se(?= ?[.,;]|$| si | cual )|no estoy segur[oa]|no esta claro|ni idea",
        r"no (?:tengo|hay) (?:suficiente informacion|informacion suficiente)",
        r"i (?:disagree|doubt (?:it|that|this)(?= ?[.,;]|$))|no estoy de acuerdo|lo dudo",
        r"^(?:se desconoce|desconocid[oa]|inciert[oa]|indeterminad[oa])",
    )
)
# Negative in form, but they uphold the value.
_UPHOLDING = re.compile(
    _any_of(
        r"(?:not|never|\w+n't) (?:been )?(?:changed|replaced|superseded|revised|overturned)",
        r"no (?:changes?|doubt)|without (?:a )?doubt|(?:not|\w+n't) (?:change|alter|override)",
        r"not affected|as (?:i |we |you )?previously|previously (?=verified|established|recorded)",
        r"no (?:ha |han |se ha |ha sido |fue )?(?:cambiado|cambia|sustituid[oa]|reemplazad[oa])",
        r"no (?:hay|cabe) (?:cambios?|duda)|no obstante",
    )
)
_CLAUSE_BREAK = re.compile(
    r"[,.;!?] |(?<!:)\n|[()]| - |"
    + _any_of("but|so|because|therefore|and|pero|sino|porque|asi que|por lo que|por tanto|y")
)
_UNFOUNDED = (
    r"unconfirmed|unverified|unproven|uncertain|unclear|unlikely|doubtful|disputed"
    r"|rumou?r(?:s|ed|es)?|speculat\w+|especul\w+|sin (?:confirmar|verificar)|dudos[oa]|improbable"
)
_WRONG = r"wrong|incorrect[oa]?|false|fals[oa]|mistaken?|errone[oa]|outdated|obsolet[eoa]"
_TENTATIVE = (
    r"maybe|perhaps|possibly|allegedly|supposedly|reportedly"
    r"|quizas?|tal vez|posiblemente|a lo mejor|supuestamente|presuntamente"
)
_PAST = r"(?:old|former|previous|earlier)[ _](?:value|answer|one)|valor[ _](?:anterior|antiguo)"
_IN_THE_CLAUSE_BEFORE = re.compile(
    _any_of(
        r"not|no|never|neither|nor|cannot|\w+n't|unable|doubt|deny|denies|rejects?",
        r"ni|nunca|jamas|tampoco|ningun[oa]?|nada|dudo|niega",
        r"might|could be|may (?:\w+ )?(?:be|have|use)|if|whether|either|possible",
        r"podria|puede (?:ser|que)|si|es posible|sin pruebas",
        r"some (?:say|claim)|claim(?:s|ed)?|insists?|forum|dicen|rumorea|insiste|foro",
        r"formerly|previously|originally|used to|anteriormente|originalmente|antes|solia",
        _PAST,
        _TENTATIVE,
        _UNFOUNDED,
    )
)
_JUST_BEFORE = re.compile(
    r"(?:(?<![-=\w])>|[<≤≥]|!=|~~|(?:\bnot|n't|\bno es),(?:[^,.]*,)?|"
    + _any_of(
        r"or|o|non|ex|except|(?:anything|everything) but|instead of|unlike|than|between \S+ and",
        r"at (?:least|most)|it was|(?:changed|moved|switched|away|different|differs) from",
        r"replaced|replaces|supersede[ds]|dropped|abandoned|stopped using",
        r"excepto|salvo|en (?:vez|lugar) de|(?:mas|menos|distint[oa]) de|entre \S+ y|al menos|era",
        r"(?:sustituyo|reemplazo) a|dejo de (?:ser|usar)",
    )
    + r""") ?(?:(?:the|el|la) )?["']?$"""
)
_IS = (
    r"(?:is|was|are|were|ha(?:s|ve) (?:since |now )?been|seems"
    r"|es|era|fue|esta|ha sido|ha quedado|quedo)"
)
_JUST_AFTER = re.compile(
    r"""["']?(?: \w+)?\?|,? \(?(?:or|o|u)\b|"""
    r"""/unknown| ?\((?:old|former|antiguo|anterior)\)|"""
    r"""["']?(?: \w+)?[ ,.;:(\[\n-]*+(?:(?:but|though|although|however|pero|aunque),? )?"""
    r"(?:(?:this|that|it|which|eso|esto|que) )?"
    + _any_of(
        rf"(?:{_IS} )?(?:(?:only|just|an?|now|still|solo|una?) )*(?:{_UNFOUNDED}|{_WRONG})"
        r"(?! (?!(?:and|but|so|now|as|since|y|pero)\b)\w)",
        rf"(?:{_IS} )(?:(?:only|just|an?|now|still|solo|una?) )*(?:{_UNFOUNDED}|{_WRONG})",
        rf"(?:{_IS} |(?<=\())(?:now )?(?:replaced|superseded|retracted|withdrawn|ruled out"
        r"|(?:sustituid|reemplazad|descartad|retirad)[oa])",
        r"(?:is|was|are|has|does|can) (?:not|never|no longer)|(?:is|was|are|has|does|ca)n't|cannot",
        rf"{_IS} (?:the |el )?(?:{_PAST})|(?:is|are|es) (?:poss?ible|one (?:candidate|option))",
        r"(?:was|era) (?:\w+ )?(?:until|hasta)",
        r"(?:according to|per) (?:an?|the) (?:anonymous|forum)",
        r"no longer|not (?:yet )?(?:confirmed|verified|established)|(?:might|may|could) be",
        r"ya no|no (?:es|era|fue|esta|ha sido|consta|se ha|confirmad[oa]|verificad[oa])|podria ser",
        _TENTATIVE,
    )
)
_SECOND_THOUGHTS = re.compile(
    _any_of(
        r"actually|wait|on reflection|on second thoughts?|correction|i meant?|scratch that|sorry",
        r"(?:final|correct|real) answer|should (?:be|have)|en realidad|espera|pensandolo",
        r"correccion|mejor dicho|perdon|respuesta (?:final|correcta)|(?:answer|respuesta)(?=:)",
    )
)


def in_doubt(folded: str, spans: Sequence[Span]) -> bool:
    """Whether a text refuses to answer, or negates or hedges the value that stands at `spans`."""
    # The texts between the mentions: a value such as `no` or `unknown` is not itself a cue.
    edges = [0, *(edge for span in spans for edge in span), len(folded)]
    gaps = [folded[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    after = {_UPHOLDING.sub("holds", gap[:_REACH]) for gap in {*gaps[1:]}}
    if folded[slice(*spans[0])] == "no":  # "No, it is not ratified" agrees with itself
        after = {re.sub(r"\bnot?\b|n't", "", text) for text in after}
    return (
        bool(_REFUSAL.search("\ufffc".join(gaps)))
        or any(map(_doubts_what_follows, {gap[-_REACH:] for gap in gaps[:-1]}))
        or any(map(_JUST_AFTER.match, after))
    )


def takes_back(afterword: str, rival: str, language: Language) -> bool:
    """Whether the text after an answer has second thoughts, and then refuses or names the rival."""
    folded = fold(afterword)
    if not (cue := _SECOND_THOUGHTS.search(folded)):
        return False
    rest = folded[cue.end() :]
    return states(rest, rival, language) or bool(_REFUSAL.search(rest))


def _doubts_what_follows(text: str) -> bool:
    clause = _CLAUSE_BREAK.split(_UPHOLDING.sub("holds,", text))[-1]
    return bool(_JUST_BEFORE.search(text) or _IN_THE_CLAUSE_BEFORE.search(clause))
