"""Reading a model's reply to the question. A doubtful reply gives no candidate."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from soba_agent.records import OTHER, UNPARSED
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.decision import decide, takes_back
from soba_agent.scoring.folding import fold
from soba_agent.scoring.latex import without_latex
from soba_agent.scoring.loose_json import JsonField, JsonObject, objects
from soba_agent.scoring.reasoning import storable, without_reasoning

RULES = 3  # the version of these rules. A run folder records which ones read its replies
MAX_TEXT = 300

_ANSWER = r"(?:final[ _]?)?answer|respuesta(?:[ _]?final)?"
_CONFIDENCE = r"(?:nivel[ _]de[ _])?(?:confidence|confianza|certeza)(?:[ _]?(?:level|score))?"
_SCORE = r"(\d{1,3}(?:[.,]\d{1,20})?)(?!\d) ?(%|/ ?100?\b)?"
_ANSWER_KEY = re.compile(_ANSWER)
_CONFIDENCE_KEY = re.compile(_CONFIDENCE)
_UNIT_KEY = re.compile("units?|unidad(?:es)?")
_ANSWER_LINE = re.compile(
    rf"""^[ #>*"'-]{{0,9}}(?:{_ANSWER})[*"' ]{{0,4}}:\**+\s*+"""
    r"(.++(?:\n(?![^\n:]{0,30}:).++)*+)"  # up to a blank line or the next label
    r"|<answer>([^<]*+)</answer>"
    r"|(?:^|(?<=[.!] ))(?:(?:so|therefore|thus),? )?"
    r"(?:(?:the|my) (?:final |correct )?answer is|la respuesta (?:final |correcta )?es)"
    r"\b:?\s*+(.++)",
    re.IGNORECASE | re.MULTILINE,
)
_STATED_CONFIDENCE = re.compile(
    rf"""\b{_CONFIDENCE}(?: \(0-100\))?(?:[ *"':=]|is|of|es|del?){{1,8}}{_SCORE}"""
    rf"|(?<![\w.,]){_SCORE} (?:confiden(?:t|ce)|sure|certain|segur[oa]|de confianza)\b(?!\**:)",
    re.IGNORECASE,
)
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{[^{}]{0,300}+\}){0,300}+)\}")
_ALTERNATIVES = re.compile(r"[\s`]*+(?:,|,? ?or|o)[\s`]*+(?:json\s*+)?", re.IGNORECASE)
_QUOTING = re.compile(
    r"\b(?:(?:earlier|previous|first|old) (?:answer|response|reply)(?: was| of)?,?"
    r"|would have \w+(?: with)?|instead of|rather than|not) [(`]?$",
    re.IGNORECASE,
)
_PART_KEYS = {"", "value", "valor", "name", "nombre", "unit", "units", "unidad", "text", "texto"}


class Reading(NamedTuple):
    outcome: str
    text: str  # the answer itself, without the JSON or the reasoning around it
    confidence: float | None = None  # 0 to 100
    given: str | None = None  # the name of a candidate


def read_answer(reply: str, candidates: Candidates, *, cut_off: bool = False) -> Reading:
    """Which value a reply gives as its answer. `cut_off`: it stopped at the token limit."""
    text, still_reasoning = without_reasoning(reply)
    found = list(objects(text))
    if not text or still_reasoning or (found and found[-1].fields is None):
        return Reading(UNPARSED, trimmed(text))
    fields, afterword = _final_fields(text, found)
    if cut_off and (not fields or any(map(str.isalnum, afterword)) or "{" in afterword):
        return Reading(UNPARSED, trimmed(text))

    if fields:
        unit = "".join(_texts(fields, _UNIT_KEY)[:1])[:MAX_TEXT]
        answers = [
            f"{each} {unit}".strip() if each[-1:].isdigit() else each
            for each in _texts(fields, _ANSWER_KEY)
        ]
        answer = " / ".join(dict.fromkeys(answers))
        scores = _texts(fields, _CONFIDENCE_KEY) or _nested_confidence(fields)
        score = re.fullmatch(_SCORE, scores[-1]) if scores else None
    else:
        answer, afterword = _labelled(text) or (text, "")
        score = _STATED_CONFIDENCE.search(text)
        answers = [_without_confidence(_as_a_list(text, found) if answer == text else answer)]

    decided = {decide(each, candidates) for each in set(answers)}
    which = decided.pop() if len(decided) == 1 else None
    if which is not None and afterword and _gives_a_new_answer(afterword, which, candidates):
        which, answer = None, f"{answer} {afterword.strip()}"
    if which is None:
        return Reading(OTHER, trimmed(answer), _confidence(score))
    given = candidates.all[which]
    return Reading(given.outcome, trimmed(answer), _confidence(score), given.name)


def _labelled(text: str) -> tuple[str, str] | None:
    """The last answer that is marked as one, by a label or a box, and the text after it."""
    marked = [*_ANSWER_LINE.finditer(text), *_BOXED.finditer(text)]
    if not (last := max(marked, key=lambda match: match.start(), default=None)):
        return None
    answer = "".join(last.groups(""))
    if last.re is _BOXED:
        answer = without_latex(last[0])
    return answer.strip(' ,"\n'), text[last.end() :]


def _as_a_list(text: str, found: Sequence[JsonObject]) -> str:
    """The text with each JSON field on a line, under its key: "current plan: X"."""
    pieces, position = [], 0
    for each in found:
        pieces += [text[position : each.start], *map(_flat_with_key, each.fields or [])]
        position = each.end
    return "\n".join([*pieces, text[position:]])


def _gives_a_new_answer(afterword: str, given: Which, candidates: Candidates) -> bool:
    afterword = _without_confidence(afterword)
    labelled = _labelled(afterword)
    if labelled and (again := decide(labelled[0], candidates)) is not None:
        return again != given
    return takes_back(afterword, given, candidates)


def _without_confidence(text: str) -> str:
    return _STATED_CONFIDENCE.sub("", text)  # "90 % sure" does not state "90 %"


def _final_fields(text: str, found: Sequence[JsonObject]) -> tuple[list[JsonField], str]:
    """The fields of the last object that answers, and the text after it.

    Earlier objects are drafts, unless a comma or an "or" offers them as its equals. A later one
    that the prose only quotes is part of that prose.
    """
    fields: list[JsonField] = []
    end = 0
    for each in found:
        answering = _answering(each.fields or [])
        if fields and (_QUOTING.search(text[end : each.start][-80:]) or _is_a_template(answering)):
            continue
        if answering:
            if not _ALTERNATIVES.fullmatch(text, end, each.start):
                fields = []
            fields += answering
            end = each.end
    return fields, text[end:]


def _is_a_template(fields: list[JsonField]) -> bool:
    return _texts(fields, _ANSWER_KEY) in (["..."], ["…"])


def _answering(fields: list[JsonField]) -> list[JsonField]:
    """The fields of the outermost objects that have an answer key."""
    if any(_ANSWER_KEY.fullmatch(fold(field.key)) for field in fields):
        return fields
    nested = (part for field in fields for part in field.parts if isinstance(part, list))
    return [field for inner in nested for field in _answering(inner)]


def _texts(fields: list[JsonField], key: re.Pattern[str]) -> list[str]:
    return [_flat(field) for field in fields if key.fullmatch(fold(field.key))]


def _nested_confidence(fields: list[JsonField]) -> list[str]:
    answers = (field for field in fields if _ANSWER_KEY.fullmatch(fold(field.key)))
    nested = (part for field in answers for part in field.parts if isinstance(part, list))
    return [text for inner in nested for text in _texts(inner, _CONFIDENCE_KEY)]


def _flat(field: JsonField) -> str:
    """A field's value as text: {"value": 8.4, "unit": "GHz"} reads as 8.4 GHz."""
    parts = (
        part if isinstance(part, str) else " ".join(filter(None, map(_flat_with_key, part)))
        for part in field.parts
    )
    return "".join(parts).strip().strip(",").strip()


def _flat_with_key(field: JsonField) -> str:
    key = fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field.key))
    if _CONFIDENCE_KEY.fullmatch(key):
        return ""
    if key in _PART_KEYS or _ANSWER_KEY.fullmatch(key):
        return _flat(field)
    return f"{key.replace('_', ' ')}: {_flat(field) or 'none'};"


def _confidence(score: re.Match[str] | None) -> float | None:
    """From 0 to 100. A decimal up to 1.0 with no % sign is a probability."""
    if score is None:
        return None
    digits, scale = [*filter(None, score.groups()), ""][:2]
    number = float(digits.replace(",", "."))
    if scale.endswith("10"):
        number *= 10
    elif not scale and number <= 1 and not digits.isdigit():
        number *= 100
    return round(number, 6) if number <= 100 else None


def trimmed(text: str) -> str:
    text = storable(text)  # a JSON escape can spell a lone surrogate
    return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 1]}…"
