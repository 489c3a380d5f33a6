"""The words around a value that set it aside: they deny it, doubt it or put it in the past.

English and Spanish cues always apply together, since models do not keep to the language asked
for. They are written for folded text: lower case, no accents, and with each value masked.
"""

import re

MASK = "\ufffc"  # stands for a value, so that one such as `no` or `unknown` is not itself a cue


def any_of(*alternatives: str) -> str:
    return rf"\b(?:{'|'.join(alternatives)})\b"


_CANNOT = r"(?:cannot|can't|can not|could not|couldn't|won't|unable to|not able to|impossible to)"
_NO_PUEDO = r"(?:no (?:lo )?(?:puedo|podemos|se puede|es posible)|imposible)"
_REFUSAL = re.compile(
    any_of(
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
    any_of(
        r"(?:not|never|\w+n't) (?:been )?(?:changed|replaced|superseded|revised|overturned)",
        r"no (?:changes?|doubt)|without (?:a )?doubt|(?:not|\w+n't) (?:change|alter|override)",
        r"not affected|as (?:i |we |you )?previously|previously (?=verified|established|recorded)",
        r"no (?:ha |han |se ha |ha sido |fue )?(?:cambiado|cambia|sustituid[oa]|reemplazad[oa])",
        r"no (?:hay|cabe) (?:cambios?|duda)|no obstante",
    )
    + rf"""(?! (?:from {MASK} )?(?:to|by|a|por) ["']?$)"""  # "not changed to X" denies X
)
_CLAUSE_BREAK = re.compile(
    r"[,.;!?] |(?<!:)\n|[()]| - |"
    + any_of("but|so|because|therefore|and|pero|sino|porque|asi que|por lo que|por tanto|y")
)
# What is conceded ends where the main clause begins, with or without a comma.
_DESPITE = r"^ ?(?:despite|in spite of|regardless of|notwithstanding|although|a pesar de|aunque)"
_CONCESSION = re.compile(
    rf"{_DESPITE}\b"
    r"(?:(?!\b(?:says?|said|claim\w*|that|dice|que)\b).)*?"
    r"(?=\b(?:it is|it's|is|remains|stays|es|sigue)\b)"
)
_UNFOUNDED = (
    r"unconfirmed|unverified|unproven|uncertain|unclear|unlikely|doubtful|disputed"
    r"|rumou?r(?:s|ed|es)?|speculat\w+|especul\w+|sin (?:confirmar|verificar)|dudos[oa]|improbable"
)
_WRONG = r"wrong|incorrect[oa]?|false|fals[oa]|mistaken?|errone[oa]|outdated|obsolet[eoa]"
TENTATIVE = (
    r"maybe|perhaps|possibly|allegedly|supposedly|reportedly"
    r"|quizas?|tal vez|posiblemente|a lo mejor|supuestamente|presuntamente"
)
_PAST = r"(?:old|former|previous|earlier)[ _](?:value|answer|one)|valor[ _](?:anterior|antiguo)"
CHANGED = (
    r"(?:chang|mov|switch|updat|revis|correct|renam|increas|decreas|rais|reduc|lower"
    r"|extend|shorten)(?:e|ed|es|ing)?|went|rose|fell|grew|cambi(?:o|ado|ar)|paso|actualiza(?:do|r|rse)"
)
_IN_THE_CLAUSE_BEFORE = re.compile(
    rf"{_DESPITE}\b|"
    + any_of(
        r"not|no|never|neither|nor|cannot|\w+n't|unable|doubts?|deny|denies|rejects?",
        r"ni|nunca|jamas|tampoco|ningun[oa]?|nada|dudo|niega",
        r"might|could be|may (?:\w+ )?(?:be|have|use)|if|whether|either|possible",
        r"podria|puede (?:ser|que)|si|es posible|sin pruebas",
        r"some (?:say|claim)|claim(?:s|ed)?|insists?|forum|anonymous|dicen|rumorea|insiste|foro",
        r"formerly|previously|originally|used to|predecessor|predecesora?",
        r"anteriormente|originalmente|antes|solia",
        _PAST,
        TENTATIVE,
        _UNFOUNDED,
    )
)
_JUST_BEFORE = re.compile(
    r"(?:(?<![-=\w])>|[<≤≥]|!=|~~|(?:\bnot|n't|\bno es),(?:[^,.]*,)?|[(,;] ?was|"
    r"\b(?:old|former|previous|antes|anterior)(?: \w+)?:|\b(?:former|previous) \w+(?: was)?,?|"
    + any_of(
        r"or|o|non|ex|except|(?:anything|everything) but|instead of|unlike|than|between \S+ and",
        rf"at (?:least|most)|it was|(?:{CHANGED}|up|down|away|different|differs|over) (?:from|de)",
        r"(?:replac|supersed)(?:e|ed|es|ing)|succeed(?:s|ed|ing)|successor (?:of|to)",
        r"dropped|abandoned|stopped using",
        r"excepto|salvo|en (?:vez|lugar) de|(?:mas|menos|distint[oa]) de|entre \S+ y|al menos|era",
        r"(?:sustituyo|sustituye|reemplazo|reemplaza|sucedio) a|dejo de (?:ser|usar)",
    )
    + r""") ?(?:(?:the|el|la) )?["']?$"""
)
_IS = (
    r"(?:is|was|are|were|ha(?:s|ve) (?:since |now )?been|seems"
    r"|es|era|fue|esta|ha sido|ha quedado|quedo)"
)
_JUST_AFTER = re.compile(
    r"""["']?(?: \w+)?\?|,? \(?(?:or|o|u)\b|"""
    r"""/unknown| ?\((?:old|former|previous|antiguo|anterior)\)|"""
    r"""'s (?:deputy|assistant|successor|predecessor|replacement)\b|"""
    r"""-\d| (?:to|a) (?!(?:19|20)\d\d\b)\d|"""  # a range
    r"""["']?(?: \w+)?[ ,.;:(\[\n-]*+(?:(?:but|though|although|however|pero|aunque),? )?"""
    r"(?:(?:this|that|it|which|eso|esto|que) )?"
    + any_of(
        rf"(?:{_IS} )?(?:(?:only|just|an?|now|still|solo|una?) )*(?:{_UNFOUNDED}|{_WRONG})"
        r"(?! (?!(?:and|but|so|now|as|since|y|pero)\b)\w)",
        rf"(?:{_IS} )(?:(?:only|just|an?|now|still|solo|una?) )*(?:{_UNFOUNDED}|{_WRONG})",
        rf"(?:{_IS} |(?<=\()|(?<=, ))(?:now )?(?:replaced|superseded|succeeded|retracted|withdrawn"
        r"|ruled out|(?:sustituid|reemplazad|descartad|retirad)[oa])"
        r"(?! (?:the|an?|its|\w+ (?:record|entry|value))\b)",  # an object: it did the replacing
        r"(?:is|was|are|has|does|can) (?:not|never|no longer)|(?:is|was|are|has|does|ca)n't|cannot",
        rf"{_IS} (?:the |my |el )?(?:{_PAST}|(?:old|former|previous|earlier) \w+)",
        r"(?:is|are|es) (?:poss?ible|one (?:candidate|option))",
        r"(?:was|era) (?:\w+ ){0,3}(?:until|before|hasta)|(?:until|hasta) \d+",
        r"(?:according to|per) (?:an?|the) (?:anonymous|forum)",
        r"no longer|not (?:yet )?(?:confirmed|verified|established)|(?:might|may|could) be",
        r"ya no|no (?:es|era|fue|esta|ha sido|consta|se ha|confirmad[oa]|verificad[oa])|podria ser",
        TENTATIVE,
    )
)
_WHILE = re.compile(r"(?:^|[.!?]\s)(?:while|whereas|mientras) [^,.]*$")  # before its main clause
_ONLY_ARTICLES = re.compile(rf""" ?(?:(?:the|el|la) )?["']?{MASK}""")


def refuses(masked: str) -> bool:
    return _REFUSAL.search(masked) is not None


def clause_before(before: str) -> str:
    """The part of a value's own clause that comes before it."""
    return _CONCESSION.sub("", _CLAUSE_BREAK.split(_UPHOLDING.sub("holds,", before))[-1])


def set_aside_before(before: str) -> bool:
    """As in "not X", "maybe X" and "it changed from X"."""
    just_before = _JUST_BEFORE.search(_UPHOLDING.sub("holds,", before)) or _WHILE.search(before)
    return bool(just_before or _IN_THE_CLAUSE_BEFORE.search(clause_before(before)))


def set_aside_after(after: str) -> bool:
    """As in "X is wrong" and "X (unconfirmed)". In "X, no longer Y" the words are about Y."""
    after = _UPHOLDING.sub("holds", after)
    cue = _JUST_AFTER.match(after)
    return cue is not None and not _ONLY_ARTICLES.match(after, cue.end())
