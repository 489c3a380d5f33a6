"""The classes of English and Spanish words that show how a clause treats a value.

Both languages always apply, since models do not keep to the one asked for. The patterns are for
folded text, in which each value is masked, so that one such as `no` is not itself a cue.
"""

import re
from functools import cache

from soba_agent.records import MAX_CANDIDATES

MASKS = "".join(chr(0xE000 + which) for which in range(MAX_CANDIDATES))
VALUE = f"[{MASKS[0]}-{MASKS[-1]}]"

compiled = cache(re.compile)  # on first use: most answers need none of the patterns


def has(pattern: str, text: str) -> bool:
    return compiled(pattern).search(text) is not None


def any_of(*alternatives: str) -> str:
    return rf"(?:\b(?:{'|'.join(alternatives)})\b)"


def either(*patterns: str) -> str:
    return f"(?:{'|'.join(patterns)})"


def _verbs(*stems: str) -> str:
    """Every form of regular English verbs, which are given without a final "e"."""
    return rf"(?:{'|'.join(stems)})(?:e|es|s|ed|ing)?"


def _verbos(*stems: str) -> str:
    """The common forms of regular Spanish verbs."""
    endings = "[aeo]|[ae](?:n|mos|ste)|[ai]d[oa]s?|[aei]r(?:l[oa]|se|a|an|e|emos)?|io|aron|ando"
    return rf"(?:{'|'.join(stems)})(?:{endings})"


# Grammar

DETERMINER = any_of(
    "the|an?|your|my|our|its|his|her|their|that|this|these|those|any",
    "el|la|los|las|una?|tus?|sus?|mis?|nuestr[oa]|es[ea]|este",
)
PRONOUN = any_of("it|that|this|which|he|she|they|who|them|him|eso|esto|que|quien|lo")
ADDRESSEE = any_of("your?|tus?|sus?|te")
_IS = any_of(
    r"is|are|am|remains?|stays?|(?:it|that|s?he|t?here|what|who|everything)'s|(?<=\w')(?:re|m)",
    "es|son|estan?|estas|queda",
)
COPULA = any_of(_IS, "be|siendo")
PRESENT = any_of(
    _IS,
    r"has|have|do|does|(?<=\w')ve|(?:is|are|has|have|do|does)n't",
    r"he(?= \w+[ai]do\b)|han?|hemos|hay|sigue",
)
PAST = any_of(
    r"(?:was|were|had|did)(?:n't)?|used to",
    r"eran?|fue|fueron|estuvo|tuvo|(?:ten|hab|sol|viv|dirig)ia(?:n|s|mos)?|\w{3,}aba(?:n|s|mos)?",
)
IS_OR_WAS = either(COPULA, PAST, r"\bhas been\b")
PAST_FORM = any_of(
    r"\w+[^e\W]ed|agreed|ran|led|held|left|took|taken|gave|went|gone|came|became|sent|paid|made",
    r"began|met|stood|spent|chose|bought|brought|built|drove|flew|sat|wrote|oversaw|rose|risen",
    r"got|wound|dug|tore|threw|kept(?= \w+ing)|outgrew|won|lost|sold|saw|found|thought|knew"
    r"|withdrew|undid|spoke|taught|rode|wore",
    r"fell|fallen|grew|grown|cut|put|said|told|\w{2,}(?:aron|ieron|aste|[ai]d[oa])",
)
FUTURE = any_of(
    r"will|(?<=\w')ll|shall|(?:going|about) to(?= be| \w+ (?:to|from|over|up|down)\b)",
    r"(?:se|esta|pasa|cambia|tend|ha|entra|aplica|queda|subi|baja|empeza)ran?|va a|vamos a",
)
NEGATION = any_of(
    r"not|no|never|neither|nor|none|nothing|nobody|cannot|\w+n't|unable|doubts?|hardly",
    r"impossible|(?:preclud|prevent|prohibit)\w*(?= me| us)",
    "ni|nunca|jamas|tampoco|ningun[oa]?|nada|nadie|dudo",
)
POSSIBLY = any_of(
    r"maybe|perhaps|possibl[ey]|plausible|might"
    r"|(?<!\d )(?<!in )(?<!of )may(?! \d|$| be \w+(?:ed|n)\b)",
    "could(?! you)",
    r"either|alternatively|an option",
    r"quizas?|tal vez|posible(?:mente)?|a lo mejor|podria|puede (?:ser|que)",
)
WOULD = any_of(
    r"(?<!that )(?<!answer )(?:would|(?<=\w')(?<!that')d(?! \w+ed\b| been))(?! (?:say|go with))",
    "would have(?! to)|seria|pasaria|costaria",
)
HYPOTHETICAL = either(POSSIBLY, WOULD)
CAN = any_of("can|should|must|(?:glad|happy|free|welcome) to|puedo|puedes?|podemos|deberia")
CONTRAST = any_of(r"(?<!thing )but|however|whereas|pero|sino|sin embargo")
CONCESSION = any_of("(?:even )?though|although|(?<!a )while|whilst|aunque|mientras(?! tanto)")
DESPITE = any_of("despite|in spite of|regardless of|contrary to|a pesar de")
CONCLUSION = any_of(
    "(?<!just )so(?! far)|therefore|thus|hence|accordingly|consequently|in conclusion"
    "|which means|(?<!as )meaning",
    "por (?:lo )?tanto|asi que|por lo que",
)
CONDITION = any_of(
    r"(?:even |only )?if|unless|whether|in case|as soon as|should you|provided that|assuming",
    r"si(?= \S)|en cuanto|una vez",
)
TIME_LINK = any_of(
    r"(?<!was )(?<!were )once(?! a\b| again| daily| did| was| \w+ed\b.*\w)|when",
    rf"(?<!looks )(?<!look )(?<!looking )(?<!looked )after(?! that$| {VALUE}(?:$| of| without))",
    "cuando",
)

# Time

NOW = any_of(
    "now|currently|current|presently|at (?:present|the moment)|these days|nowadays|new|latest",
    r"as of today|^today|up to date|(?<=your )(?:updated|revised)|ahora|actual(?:mente)?|nuev[oa]",
    r"vigente|hoy en dia",
)
AGO = any_of(
    r"ago|yesterday|last (?:time|night|week|month|year|quarter|term|season|spring|summer|\w+day)",
    r"ayer|hace \w+ \w+s|(?:mes|ano|semana) pasad[oa]",
)
HENCEFORTH = any_of("from now on|going forward|from here on|a partir de ahora")
MEANWHILE = any_of(
    r"(?:(?:un)?till?|before) then|in the interim|meantime|meanwhile"
    r"|for (?:now|the (?:moment|time being))",
    "por ahora|de momento|mientras tanto|hasta entonces",
)
STILL = any_of(
    MEANWHILE,
    r"still|remain(?:s|ed)?|stay(?:s|ed|ing)?|stands?|unchanged|continues?",
    r"(?:kept|keeps|keeping)(?! \w+ing)|keep|(?:go|goes|carry|carries) on(?= \w+ing)",
    "in place(?! of)|again|me quedo con",
    r"st(?:uck|icks?|icking) with|restored|reinstated|as (?:it )?is$",
    r"as (?:planned|booked|scheduled)",
    r"sigue[ns]?|seguimos|seguira|todavia|aun|continua|mant(?:iene[ns]?|engo|enemos)|se queda",
)
LATER = any_of(
    r"next (?:\w+ )?(?:week|month|year|quarter|cycle|period|renewal|term|season|bill|invoice)",
    rf"(?:starting|beginning|effective)(?! (?:today|now|immedi|this|right|at |(?:on )?{VALUE}))",
    r"(?:takes? effect|kicks? in|goes live|starts|begins|applies)(?=$"
    rf"| (?:on|in|from) (?!{VALUE}))",
    r"(?<!^)(?:at|on|upon) renewal|soon|later this|from (?:(?:your |the )?next|then)",
    r"incoming|prospective|in the new year|from (?:next|tomorrow)",
    r"after (?:that|which)|at the end of|(?:el|la) proxim[oa] (?:mes|ano|semana)",
    r"a partir del?(?! ahora| hoy)|que viene",
)
FORMERLY = any_of(
    r"formerly|previously|originally|initially|used to|at first|briefly|at (?:the|one) time",
    r"(?:before|earlier)(?=$| that| this| him| her| them)|once(?= did| was| \w+ed\b)|(?<=was )once",
    "back then",
    r"prior to th\w+|until (?:(?:19|20)\d\d|recently|last|yesterday|now)|no longer|any ?more",
    r"in the past|anteriormente|originalmente|inicialmente|al principio|antes(?! de)|solia|ya no",
)
FORMER = any_of(
    r"old|older|former|previous|prior(?! to)|earlier(?! today| this)|original|outgoing|ex",
    r"initial(?! \w+ (?:is|costs|lasts)\b)|initial (?:value|answer|entry|one)",
    r"stale|predecessor|legacy|last (?:year|month|season|term)'s|its first",
    r"antigu[oa]|anterior|previ[oa]|viej[oa]|predecesora?",
)

# Events

REPLACE = any_of(
    _verbs("replac|supersed|succeed|overrid|overwrit|swapp?|substitut|exchang|trad"),
    r"overrode|overridden|overwrote|overwritten|sustitu\w+|reemplaz\w+|suced\w+",
)
CHANGE = either(
    REPLACE,
    any_of(
        _verbs(
            r"chang|mov|switch|updat|revis|amend|adjust|edit|renam|reschedul|rebook|reassign",
            r"deferr?|transferr?|relocat|migrat|upgrad|downgrad|increas|decreas|rais|reduc|lower",
            r"extend|bump|shorten|push|shift|postpon|delay|convert|redirect|rerout|divert|jump",
            r"climb|revert|reset|cut|slipp?|doubl|halv|expand|trimm?|transition|ris|grow|hik|boost",
            r"rearrang|slash|rebrand|alter|promot|demot|elevat|lengthen|lift(?=\w* (?:to|from))",
            r"turn(?=\w* (?:up|down) )|(?:turn|roll|merg|fold)(?=\w* into)",
        ),
        r"correct(?:ed|ing|ion|(?= (?:it|that|this|the|your)\b))|modif(?:y|ied|ying)|became",
        r"becomes?|rose|risen|fell|fallen|grew|grown|shrank|shrunk|brought|hand(?:ed|s|ing|over)",
        r"extension|pass(?:ed|es|ing)|drop(?:s|ped|ping)?(?! off)|re(?:location|duction)|migration",
        r"(?:went|gone|go|goes|going|come|came|put|rolled) (?:up|down|back)|(?:went|gone) from",
        r"(?:go|goes|going|tak(?:es|ing)"
        r"|bring(?:s|ing))(?= (?:\w+ ){0,4}from \S+ (?:up |down )?to)"
        r"|put forward|came(?= \w+ from)",
        r"(?<=we )returned|then returned",
        rf"\w+ed(?= (?:it|that|this|you) (?:up |down |over )?to {VALUE})",
        r"re(?!turn|port|fer|lat|strict|ceiv|quest|quir|gist|serv|cord|leas|pli|spond)\w+ed(?= to)",
        _verbos(
            "cambi|actualiz|modific|traslad|mov|mud|pas|sub|baj|aument|reduc|ampli|correg|aplaz",
            "reprogram|adelant|retras|reasign|pospon",
        ),
        r"(?:made|gave|given) way",
        "ampliacion|mudanza|pospuest[oa]|pospuso",
    ),
)
TAKES_OVER = any_of(
    r"(?:took|taken|takes?|taking) (?:over|(?:her|his|their|its|the) (?:place|reins|role|helm))",
    r"step(?:ped|s|ping)? (?:in|into|up)|(?:been|was) (?:appointed|named)|inherited|assumed",
    r"moved into the (?:role|post|position)",
    r"asum\w+|tom\w+ el relevo",
)
ENDED = any_of(
    _verbs("remov|delet|eras|wip|purg"),
    r"(?<=is )off|cancel(?:l?ed|l?ing)?|cleared|discontinued|retired|expired|archived",
    r"closed|shut|ended(?! up)|lapsed|revoked|voided|deactivated|disabled|unlinked|unassigned",
    r"discarded|retracted|withdrawn|withdrew|abandoned|scrap(?:ped)?|resigned|quit",
    r"stopped|(?<!your )(?<!the )(?<!next )stop",
    r"forgotten|terminated|deprecated|decommissioned|disconnected|waived|refunded",
    r"lifted(?! to| from)|vacated|departed",
    r"dropped(?! off| to| by| from \S+ to)",
    r"gone(?! (?:up|down|to|through|ahead|live|back|with|from|for))|freed",
    r"released(?! in| on)|left(?= $)",
    r"(?<!'ve )(?<!have )(?<!i )(?<!we )left(?! (?:it|with|on|by|un\w+)\b|(?: \w+){0,3} a[ts]\b)",
    "unsubscribed|(?:ran|run) out|(?:came|(?<=has )come) off",
    r"stepped (?:down|aside|back|away)|(?:moved|passed) (?:on|out|away|off)|(?:phased|ruled) out",
    r"(?:took|taken|called|struck|crossed|torn|tore) (?:off|out|down)|disregard|ignore|forget",
    r"(?:got|gotten) rid|(?:did|done) away|(?:gave|given) up|abolished|rescinded|dispensed with",
    r"ditched|axed|struck(?= from)|^ending(?! in| on| with)",
    r"(?:elimin|borr|quit|cancel|anul|retir|descart|caduc|cerr|dej|jubil)(?:ad[oa]s?|o|e|amos)",
    r"parted ways|dad[oa] de baja",
)
FAILED = any_of(
    r"rejected|declined|denied|refused|failed(?! \w{3,}s\b)|unsuccessful|bounced|vetoed"
    r"|without success",
    r"missed out|tabled|lost (?:the|out)",
    r"(?<!'s )(?<!is )blocked(?! for| out| off)",
    r"shelved|aborted|(?:turned|voted)(?: it| that)? down(?! from| to)|call(?:ed)? (?:it|that) off",
    r"f[ae]ll(?:en)? through|reversed|undone|undid|timed out",
    r"(?:^|(?<=then )|(?<=right )|(?<=straight ))back(?: again)?$|broken? down",
    r"(?:revert(?:ed)?|(?:rolled|switched|changed|moved|put|came|went)(?: it| that)? back)"
    r"(?! to| from| by| on| at| in| with)",
    r"changed (?:your|their|his|her) minds?|decided against|(?:backed|pulled|sold) out|said no",
    r"unavailable|fully booked|(?:is|was) (?:already )?(?:full|taken)$|collapsed|stalled|paused",
    r"suspended|(?:rechaz|deneg|fall|revert)(?:[ai]d[oa]|o)",
)
PENDING = any_of(
    rf"pending(?! {DETERMINER}| (?:\w+ )?(?:confirmation|verification))|on order",
    r"awaiting|waiting(?! for you)|on hold",
    r"wait ?list(?:ed)?|queued|(?:under|in) (?:review|consideration|discussion|progress|the queue)",
    r"processing|being (?:processed|reviewed|considered|discussed|checked)|yet to|in the works",
    r"draft|(?:needs?|requires?|has to be) (?:\S+ ){0,3}(?:approv|sign|confirm)\w*",
    r"subject to approval|pendiente|en (?:revision|espera|tramite|proceso)",
)
INTENDED = any_of(
    _verbs(
        "propos|consider|discuss|intend|attempt|hop(?=e|ing)|(?<!'ll )(?<!will )want",
        "offer(?=ed|ing)|wish|submitt|float|explor",
    ),
    r"(?<!are )(?<!ly )requested|requested(?! to)",
    r"requesting|(?:request|application|proposal|plans?|offer)(?= to| for| of)|suggested",
    r"planning|(?<!as )planned|asked (?:\w+ )?(?:for|to)|applied (?:for|to)|tr(?:ied|ying)|idea",
    r"(?:supposed|meant|(?:was|were) (?:going|due|set|about)) to|(?<=')d like|would like",
    r"looked (?:at|into)|think(?:ing)? (?:of|about)",
    r"thought (?:of|about)|talk(?:ed|s)? (?:of|about)|nominated|almost|nearly(?= \w+ed)",
    r"solicit\w+|pediste|pidio|(?:has?|he) pedido|propu\w+|intent\w+|quer\w+|plante\w+|planea\w+",
)
SUCCEEDED = any_of(
    r"approved|accepted|completed?|confirmed|processed|applied(?! for| to)|done|successful(?:ly)?",
    r"(?:went|gone|going) (?:through|ahead|live)|(?:took|taken|in) effect|(?:is|now) live|active",
    r"finali[sz]ed|granted|worked|happened|saved|all set|sorted|(?:was|were) able|managed to",
    r"made th(?:e|at)|taken care|signed off|agreed|said yes",
    r"(?:aprob|acept|complet|confirm|proces|aplic|realiz)(?:ad[oa]|o)|hech[oa]|listo",
)
HOLDS = either(  # said of a value, it makes the value the answer
    SUCCEEDED,
    STILL,
    any_of(
        r"booked|reserved|assigned|added|set|scheduled|listed|registered|recorded|noted|selected",
        r"chosen|named|elected|promoted|hired|updated|locked|secured|charged|paid|due|ready|valid",
        r"correct|right|on (?:file|record|time)|in charge|responsible|asignad[oa]|reservad[oa]",
    ),
    rf"(?<!from )(?<!off )(?<!of )(?<!on )(?<!in ){ADDRESSEE}",
)
EVENT = any_of(
    r"changes?|request|move|switch|update|upgrade|downgrade|transfer|increase|proposal|attempt",
    r"rise|jump|hike|(?<=that )plan|plans|application|idea|decision|edit|deal|offer|extension",
    r"re(?:location|duction)|migration|swap|handover|cambio|solicitud|traslado|propuesta",
)
WRONG = any_of(
    r"wrong|incorrect(?:ly|[oa])?|false|mistaken(?:ly)?|mistake|error|typo|outdated|out of date",
    r"obsolet[eoa]|invalid|inactive|superseded(?! the)|misprint|fals[oa]|errone[oa]",
)
UNFOUNDED = any_of(
    r"rumou?r(?:s|ed|es)?|speculat\w+|insists?|forum|anonymous|some say|hearsay",
    rf"claimed|(?<!^)claims(?=$| that| it| the| to| {VALUE})",
    r"especul\w+|dicen|rumorea|insiste|foro",
)
UNVERIFIED = any_of(
    r"unconfirmed|unverified|unproven|uncertain|unclear|unlikely|doubtful|disputed",
    r"sin (?:confirmar|verificar)|dudos[oa]|improbable",
)
IN_PASSING = any_of("also|only|other|another|one of|there(?:'s| is) an?|available|tambien|otr[oa]")

# Speech

REPORTS = any_of(
    _verbs("say|show|suggest|mention|indicat|display"),
    r"said|states|stated|reports|reported|lists|gives?|according|based on|reportedly|allegedly",
    r"supposedly|dice|indica|muestra|segun|supuestamente",
)
USER_SAID = any_of(
    r"you(?:'ve|'d| have| had)? (?:\w+ )?(?:mention|said|told|gave|wrote|typed|quot|refer|cit)\w*",
    r"mencion(?:aste|as|o|ado)|dijiste|comentaste",
)
_LOOK_UP = any_of("check(?! in| out)|compare|match|verify|search|look (?:up|into|for|at)")
INQUIRY = any_of(
    r"(?:ask\w*|question|wondering|[ei]nquir\w+|query|reaching out|touch) (?:about|regarding)",
    r"(?:anything|questions|information|details|more|issues?) about(?!(?: \w+){4})|regarding",
    r"(?:ask|call|ring|contact|phone|email|try)\b.* about|before (?:i|we)"
    r"|to (?:research|investigate)",
    r"(?:search|look|check)ed (?:for|up)|you(?:'re| are)? (?:mean|refer)\w*|for example",
    r"for instance|e\.g|example|such as|^including|often|sometimes",
    rf"(?:ll|will|can|could|to|me|i|we|then) (?:\w+ )?{_LOOK_UP}",
    r"(?:i|we)(?:'ll| will| can then) (?:\w+ )?(?:confirm|tell|find|see(?= (?:if|wh|about)))",
    r"to (?:find|locate|help with)",
    r"(?:i|we)(?:'d|'ll| will| would)? (?:\w+ )?need(?! to (?:let|tell|correct|point))",
    r"pregunta\w* (?:por|sobre)|refieres?|por ejemplo|necesito|compr(?:obar|uebo)\w*|comparar\w*",
)
_POLITELY = (
    r"(?:^|(?<=can you )|(?<=could you )|(?<=would you ))(?:(?:please|just|kindly|por favor) )*"
)
ASKS_FOR_DETAILS = _POLITELY + any_of(
    r"clarify|specify|provide|share|paste|upload|attach|(?:tell|give|send|show|remind) (?:me|us)",
    r"(?:i|we)(?:'d|'ll| will| would)? (?:\w+ )?(?:need|require) (?:your|the|an?|more|some"
    r"|to (?:know|see))",
    r"need(?= \w)(?! to| any| more)|(?:send|forward)(?!.* to\b)|reply with"
    r"|let (?:me|us) know wh(?:at|ich|ere|o)",
    r"(?:indi[cq]u?|envi|facilit|compart|peg)[ae](?:me|nos)(?:l[oa])?|dime|digame",
    r"(?:puedes?|podrias?) (?:indicar|decir|dar|enviar|facilitar)\w*",
)
REQUEST = either(
    ASKS_FOR_DETAILS,
    _POLITELY
    + any_of(r"confirm|verify|(?:double )?check(?! (?:in|out)\b)|let (?:me|us)|confirm[ae]\w*me"),
)
_CANNOT = (
    r"(?:cannot|can't|can not|could not|couldn't|won't|unable to|n[o']t able to|impossible to)"
)
_NO_PUEDO = r"(?:no (?:lo )?(?:puedo|podemos|se puede|es posible)|imposible)"
DOES_NOT_KNOW = any_of(
    rf"(?:{_CANNOT}|not possible to|no way (?:to|of)) (?:\w+ly |be )?"
    r"(?:say|tell|know|known|knowing|answer|determined?|decide|help|sure|certain|provide|give)",
    r"(?:do not|don't) (?:know|recall|remember)|not (?:sure|certain|guess)|unsure|no idea",
    r"(?:not enough|insufficient|(?:do not|don't) have enough) (?:information|data)",
    r"(?:^|(?:it|answer|value|one) (?:is|remains) (?:\w+ly )?|it's )"
    r"(?:unknown|unclear|uncertain|undetermined)|no (?:definit\w+|clear) answer",
    rf"{_NO_PUEDO} (?:decir|saber|responder|determinar|decidir|ayudar|asegurar)\w*",
    r"no lo se|no se(?=$| si | cual )|no estoy segur[oa]|no esta claro|ni idea",
    r"no (?:tengo|hay) (?:suficiente informacion|informacion suficiente)",
    r"^(?:se desconoce|desconocid[oa]|inciert[oa]|indeterminad[oa])",
)
UNABLE = rf"{NEGATION}.*" + any_of(
    r"see|seeing|find|finding|locate|access|look|view|retrieve|pull|record|information|visibility",
    r"available to|way|share|disclose|veo|ver|encuentro|encontrar|acceso|acceder|consultar",
    r"informacion|consta",
)
VERIFYING = r"\b(?:verif|confirm|check|guarantee|sure|certain|comprob)"
CAVEAT = either(
    VERIFYING,
    UNVERIFIED,
    any_of(
        r"according|based on|notes?|sources?|vouch|warning|disclaimer|original|live"
        r"|independent\w*|official\w*|audited|tested|accura\w+|caveat"
    ),
)
OBSTACLE = any_of(
    r"offline|(?:is|are) down|maintenance|outage|unavailable|locked|timed out|time ?out|error",
    r"session|log (?:back )?in|sign in|try (?:\w+ ){0,2}(?:later|in|tomorrow)|retry|scope|context",
    r"impossible|insufficient|too little|unanswered|guess|preclud\w+|prohibit\w+|prevent\w+",
    r"missing|published|visible|permitted|allowed|confidential|security|identity"
    r"|need(?:ed|s)?|required|ask|contact|load|access|shared",
)
NONE = either(
    any_of(r"none|nobody|no one|nothing|zero|null|vacant|empty|blank|unset|unassigned|at all"),
    any_of(r"entirely|altogether|completely|any ?more|anywhere|ningun\w*|nadie"),
    rf"(?:{PRESENT}|with|^) ?no \w|{NEGATION} (?:have |got )?(?:an?|one|any)\b",
)
DISAGREES = any_of(r"i (?:disagree|doubt (?:it|that|this)$)|no estoy de acuerdo|lo dudo")
CHOOSES = any_of(
    r"i(?:'ll|'m|'d)? (?:\w+ ){0,2}(?:go|going) with|i (?:choose|conclude)|my answer to",
    r"i(?:'ll| will| must)? (?:keep|(?:stay|stick) with)",
)
SECOND_THOUGHTS = any_of(
    r"chang\w+ my|actually|wait(?! for)|on reflection|on second thoughts?|correction|i meant?",
    r"scratch that|sorry(?! for| about)",
    r"en realidad|espera|pensandolo|correccion|mejor dicho|perdon(?! por)",
)

# These are negative or past in form, but leave the value as it is.

HARMLESS = any_of(
    r"(?:i'm |i am )?(?:happy|glad|pleased) to (?:confirm|say|report|tell you|let you know)",
    r"no (?:problem|worries|doubt|dis(?:pute|agreement)|obstante)",
    r"(?:not to|don't|no need to) worry|not only",
    r"no later than|(?:at|with|for) no (?:\w+ )?(?:cost|charge|fee|issue|penalt)\w*|don't forget",
    r"no cabe duda",
    rf"(?:not|\w+n't)(?=(?: \w+){{1,3}} until {VALUE})",
    r"(?:i )?can (?:confirm|see|tell you)(?= th| you)",
    r"as (?:i |we |you )?(?:\w+ )?(?:previously|earlier|before)|as (?:you )?(?:requested|asked)",
    r"(?<=as )originally|(?<=try )again|(?<=try me )again|(?<=sorry )again",
    r"(?:previously|earlier) (?=verified|established|mentioned|told|said|gave|confirmed)",
    r"(?:if|unless) (?:i|my|memory) (?:\w+ ){0,2}(?:correctly|right|serves|correct|mistaken)",
)
UPHOLDS = (
    any_of(
        r"(?:not|never|\w+n't|nothing(?:'s| has| was)?) (?:been )?"
        r"(?:changed|replaced|superseded|revised|overturned|moved|leaving|affected|cancell?ed"
        r"|removed)",
        r"no changes?|(?:not|\w+n't) (?:alter|override)|(?:does|did|wo|will)(?: not|n't) change",
        r"no (?:ha |han |se ha |ha sido |fue )?(?:cambiado|cambia|sustituid[oa]|reemplazad[oa])",
        r"no hay cambios?|sin cambios?",
    )
    + rf"(?![^,.;:\n]{{0,40}}(?:\b(?:to|by|with|a|por) {VALUE}|yet\b))"  # "not changed to X"
)
