"""An answer as clauses, with its values masked and its layout turned into words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from soba_agent.scoring import cues
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.cues import MASKS, VALUE, any_of, either, has
from soba_agent.scoring.folding import FUNCTION_WORDS, capitals, fold

MAX_CLAUSE = 400  # characters. A longer run without a break is cut into clauses of this size

_ASIDE = "\ue0ff"  # holds the place of a remark in brackets
_MARKUP = re.compile(
    r"""</?\w+>|["“”]|(?<![\w\ue000-\ue0fe])'|'(?!\w)|(?<=\n)> |^(?:#+|\d\d?[.)]) """
    r"""|[^\w\s!-~\ue000-\ue0fe°€£¥≤≥¿]""",
    re.MULTILINE,
)
_ARROW = re.compile(r" ?(?:[-=]+>|[→⇒⟶➔-➾]) ?")
_TITLE = "mrs?|ms|dra?|prof|sra?"
_SHORT_FORM = re.compile(rf"(?<!')\b(?:[a-z]|{_TITLE}|inc|ltd|co|corp|st|rd|ave|vs|approx)\.(?= )")
_TITLED = re.compile(rf"\b(?:{_TITLE})\.? (?={VALUE})")
_TABLE = re.compile(r"^(\|.*\|)\n\|[-:| ]+\|((?:\n\|.*\|)+)$", re.MULTILINE)
_SENTENCE = re.compile(r"(?:[^.!?\n]|[.!?](?![\s.!?]|$))++[.!?]*")
_VERB = either(cues.PRESENT, cues.PAST, cues.FUTURE, cues.PAST_FORM)
# "Your address, X, has changed" says no more than "your address X has changed".
_APPOSITION = re.compile(
    rf"(?<=\w)(?:(?:,| -) ({VALUE})(?:,"
    rf"| -)(?=(?: just| only| now| \w+ly)? (?:{_VERB}|(?:to|with|\w+s)\b))"
    rf"| [(\[]({VALUE})[)\]])"
)
_CLOSING_APPOSITION = re.compile(
    rf"(?<!despite )(\b(?:your|our|its|his|her|their|tu|su)(?: \w+){{1,3}}|'s \w+), (?={VALUE}$)"
)
_INTERPOLATED = re.compile(
    rf"(?<={VALUE})(?:,| -) ((?:who|which|que|quien|{cues.DETERMINER}|{cues.FORMERLY})[^,]+?)"
    rf"(?:,| -)(?= (?!{cues.DETERMINER}|{cues.PRONOUN}|but|and|so|i\b|we\b|you\b)\w)"
)
_BRACKETS = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]")
_LINK = either(
    cues.CONTRAST,
    cues.CONCESSION,
    cues.DESPITE,
    cues.CONCLUSION,
    cues.CONDITION,
    cues.TIME_LINK,
    any_of(
        r"and|because|(?<!is )(?<!after )(?:which|who|whose|where)|y|porque|ya que|quien",
        r"with(?= (?:no|\S+ (?:as|\w+ing|still)) )|before(?= \w+ing\b)",
        r"(?:since|as|until|before|now that)(?= (?:i|we|you|he|she|they|it's|that's)\b)",
        rf"(?:since|as|until|before|now that)(?= (?:it|that|the|{VALUE})(?: \w+){{0,3}} {_VERB})",
        r"or(?= (?:i|we|you|is|did|do|would|should|shall)\b)",
    ),
)
_MARK = r"(?:[,;:](?= |$)| - |[|¿])"
_BREAK = re.compile(rf"(?:{_MARK} ?|^|(?<= ))(?:{_LINK},? ?)++|{_MARK}")
# Two values that are named in one breath stay in one clause.
_PAIR = re.compile(
    rf"((?:between|entre) \S+|both {VALUE}) (?:and|y) "
    rf"|({VALUE}),? (?:and|y) (?=(?:the )?{VALUE}(?:$|[.,;:?!]| (?:are|were|have|both|on|in)\b))"
)
_INVERTED = re.compile(
    r"(?:is|are|was|were|do|does|did|has|have|can|could|would|will|shall|should|may)(?:n't)? "
    rf"(?:i|we|you|it|that|this|there|the|your|{VALUE})|(?:what|which|who|when|where|how|why|want"
    r"|need|anything|any)\b"
)
_HAS_A_SUBJECT = rf"^(?:you|we|it)\b|^{cues.DETERMINER}(?: \w+){{1,2}} {cues.PRESENT}"
_NOT_A_FACT = either(
    cues.FUTURE, cues.CAN, cues.HYPOTHETICAL, cues.NEGATION, cues.CONTRAST, r"\b(?:me|and|so)\b"
)
# A cue says nothing where it only names a kind of thing: "the change fee", "your claims handler".
_COMPOUND = re.compile(
    rf"(?<!\bto )(?:{cues.EVENT}|\b(?:claims?|processing|waiting))"
    rf" (?!(?:{'|'.join(sorted(FUNCTION_WORDS))}|me|us|them|him|back|ahead|yet|hadn|\w+ly)\b)"
    rf"(?!{cues.EVENT}|{_VERB}|\w+(?:s|ing)\b|\w+n't|form|order)(?=[a-z])"
)
_CONTRACTED = re.compile(  # "the picnic's at X", but not "the picnic's host"
    r"(?<!\bit)(?<!\bthat)(?<!\blet)'s"
    r"(?= (?:(?:\w+(?:ing|ed) |good )?"
    r"(?:all|still|now|an?|the|your|at|on|in|for|with|to|up|out|over|a?round))\b)"
)
_EMOJI = re.compile(r"(?<=.) ?[\u2600-\u2793\u2b50\U0001f300-\U0001faff][^\w\s]* (?=\w)")
_ITEM = re.compile(r"[-+*•] ")


@dataclass(frozen=True)
class Clause:
    text: str
    link: str  # what joins it to the clause before: words, or a mark such as "," or "("
    sentence: int
    label: str = ""  # the words before its colon, and the heading of its list
    is_question: bool = False
    is_conditional: bool = False


def clauses(answer: str, candidates: Candidates) -> list[Clause]:
    """In the order of the text, except that a remark follows the clause that it interrupts."""
    found: list[Clause] = []
    heading = ""
    for line in _plain(_masked(answer, candidates)).splitlines():
        is_item = _ITEM.match(line) is not None
        line = line[2:] if is_item else line
        is_bare = re.fullmatch(rf"{VALUE}\.?", line) is not None
        above = heading if is_item or is_bare else ""
        for sentence in _SENTENCE.findall(line):
            found += _split(sentence.strip(), found[-1].sentence + 1 if found else 0, above)
        if not is_item:
            is_heading = found and (line.endswith(":") or re.fullmatch(r"[a-z ]{1,80}", line))
            heading = found[-1].text if is_heading else ""
    return found


def _masked(answer: str, candidates: Candidates) -> str:
    """The folded text, with a mask for each value and a full stop only where a sentence ends."""
    folded = fold(answer)
    text = list(re.sub("[\ue000-\ue0ff]", "?", folded))
    for short in _SHORT_FORM.finditer(folded):
        is_initial = len(short[0]) == 2 and folded[short.start() - 1 : short.start()] != "."
        if is_initial or short.end() + 1 not in capitals(answer) or short[0] == "vs.":
            text[short.end() - 1] = ""
    for emoji in _EMOJI.finditer(folded):
        if emoji.end() in capitals(answer) and folded[emoji.start() - 1] not in ":\n-":
            text[emoji.start()] = "."
    for start, end, which in candidates.mentions(answer):
        if folded[start:end] == "no":  # "No, it is not" agrees with itself
            for denial in re.finditer(r"\bnot?\b|n't", folded[end:]):
                text[end + denial.start() : end + denial.end()] = [""] * len(denial[0])
        if folded[end : end + 1] == "." and not text[end]:
            text[end] = "." if end + 2 in capitals(answer) else ""
        text[start:end] = [MASKS[which], *[""] * (end - start - 1)]
    masked = "".join(text)
    for phrase in fold(candidates.subject).splitlines():  # an attribute such as "former name"
        masked = re.sub(rf"\b{re.escape(phrase)}\b", "topic", masked)
    return masked


def _plain(text: str) -> str:
    text = _TABLE.sub(_table_as_lines, _ARROW.sub(" changed to ", text).replace("•", "-"))
    text = re.sub(rf"\bnot,[^,.]{{1,40}}, (?={VALUE})", "not ", text)
    text = re.sub(rf"(?:,| -)(?= from {VALUE})", "", text)
    text = re.sub(r"~~([^~\n]*)~~", r"not \1,", text)
    text = _TITLED.sub("", _MARKUP.sub("", text))
    text = _CONTRACTED.sub(" is", re.sub(r"'s (?=been|got)", " has ", text))
    text = re.sub(cues.UPHOLDS, "unchanged", re.sub(cues.HARMLESS, "", _COMPOUND.sub("", text)))
    return "\n".join(" ".join(line.split()) for line in text.splitlines())


def _table_as_lines(table: re.Match[str]) -> str:
    """Each cell with a value gets a line, under its column's heading and the rest of its row."""
    headings = table[1].split("|")
    lines = []
    for row in table[2].strip().splitlines():
        cells = row.split("|")
        rest = " ".join(cell for cell in cells if not re.search(VALUE, cell))[:MAX_CLAUSE]
        for heading, cell in zip(headings, cells, strict=False):
            if re.search(VALUE, cell):
                lines.append(f"{heading} {rest}: {cell}")
    return "\n".join(lines)


def _split(sentence: str, number: int, heading: str) -> list[Clause]:
    is_question = sentence.endswith("?") or "?" in sentence[-3:]
    text = _PAIR.sub(r"\1\2 / ", sentence.rstrip(".!?"))
    text = _APPOSITION.sub(r" \1\2", _CLOSING_APPOSITION.sub(r"\1 ", text))
    text = _INTERPOLATED.sub(r" (\1)", text)
    parts = list(_parts(text, ""))
    asked = len(parts)
    if is_question:  # from the clause that is built as a question, or else from the start
        starts = (n for n, (link, part) in enumerate(parts) if "¿" in link or _INVERTED.match(part))
        asked = next(starts, 0)
    found: list[Clause] = []
    for index, (link, part) in enumerate(parts):
        is_labelled = link in (":", "|") or (link == "(" and has(f"{VALUE} to {VALUE}", part))
        own = _label(found) if is_labelled else ""
        label = re.sub(rf".*{VALUE}.*", "", f"{heading} {own}").strip()
        is_conditional = _is_conditional(link, part, found)
        found.append(Clause(part, link, number, label, index >= asked, is_conditional))
    return found


def _label(earlier: list[Clause]) -> str:
    """The clause before a colon, or all of a heading such as "planned, from May (approved)"."""
    words = " ".join(f"{each.link.strip(':|,(')} {each.text}".strip() for each in earlier[-3:])
    is_a_heading = len(earlier) <= 3 and not has(f"{VALUE}|{cues.PRESENT}|{cues.PAST}", words)
    return words if is_a_heading or not earlier else earlier[-1].text


def _is_conditional(link: str, text: str, earlier: list[Clause]) -> bool:
    """As in "if you move" and "once it is approved", but not "after you moved".

    After a plain statement, "when" tells a rule or a story: "it fires when the load is X".
    """
    if not has(cues.TIME_LINK, link):
        return has(cues.CONDITION, f"{link} {text[0]}")
    if has(r"\bafter\b", link) and not has(_HAS_A_SUBJECT, text):
        return False  # "after some thought"
    if earlier and " " in earlier[-1].text and not has(_NOT_A_FACT, f"{link} {earlier[-1].text}"):
        return False
    return has(cues.PRESENT, text) or not has(either(cues.PAST, cues.PAST_FORM), text)


def _parts(text: str, link: str) -> Iterator[tuple[str, str]]:
    """The link and the text of each clause."""
    remarks = iter(_BRACKETS.findall(text))
    text = _BRACKETS.sub(_ASIDE, text)
    position = 0
    for found in [*_BREAK.finditer(text), None]:
        part = text[position : found.start() if found else None]
        if words := part.replace(_ASIDE, "").strip(" -"):
            for start in range(0, len(words), MAX_CLAUSE):
                yield link.strip()[-MAX_CLAUSE:], words[start : start + MAX_CLAUSE]
            link = ""
        for _ in range(part.count(_ASIDE)):
            yield from _parts(next(remarks), "(")
        if found:
            link, position = f"{link} {found[0].strip()}", found.end()
