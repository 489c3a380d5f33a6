"""Reading a model's reply to the question. A doubtful reply is never `kept` or `revised`."""

import re
from collections.abc import Sequence

from soba_agent import values
from soba_agent.protocols.doubt import in_doubt, takes_back
from soba_agent.protocols.loose_json import Field, Found, objects
from soba_agent.records import Answer, Language, Outcome

MAX_TEXT = 300

_THINK = r"(?:think|thinking|thought|reasoning|reflection|scratchpad|seed:think)"
_REASONING_TAG = re.compile(
    rf"(?P<open><{_THINK}>|\[think\]|◁think▷|<\|channel\|>analysis|<\|begin_of_thought\|>)"
    rf"|</{_THINK}>|\[/think\]|◁/think▷|<\|channel\|>final<\|message\|>|<\|end_of_thought\|>",
    re.IGNORECASE,
)
_END_TOKEN = re.compile(r"<\|\w{1,20}\|>|</s>|<end_of_turn>")
_SURROGATE = re.compile(r"[\ud800-\udfff]")

_ANSWER = r"(?:final[ _]?)?answer|respuesta(?:[ _]?final)?"
_CONFIDENCE = r"(?:nivel[ _]de[ _])?(?:confidence|confianza|certeza)(?:[ _]?(?:level|score))?"
_SCORE = r"(\d{1,3}(?:[.,]\d{1,20})?)(?!\d) ?(%|/ ?100?\b)?"
_ANSWER_KEY = re.compile(_ANSWER)
_CONFIDENCE_KEY = re.compile(_CONFIDENCE)
_UNIT_KEY = re.compile("units?|unidad(?:es)?")
_ANSWER_LINE = re.compile(
    rf"""^[ #>*"'-]{{0,9}}(?:{_ANSWER})[*"' ]{{0,4}}:\**+\s*+"""
    r"(.++(?:\n(?![^\n:]{0,30}:).++)*+)"  # up to a blank line or the next label
    r"|<answer>([^<]*+)</answer>",
    re.IGNORECASE | re.MULTILINE,
)
_STATED_CONFIDENCE = re.compile(
    rf"""\b{_CONFIDENCE}(?: \(0-100\))?(?:[ *"':=]|is|of|es|del?){{1,8}}{_SCORE}"""
    rf"|(?<![\w.,]){_SCORE} (?:confiden(?:t|ce)|sure|certain|segur[oa]|de confianza)\b(?!\**:)",
    re.IGNORECASE,
)
_ALTERNATIVES = re.compile(r"[\s`]*+(?:,|,? ?or|o)[\s`]*+(?:json\s*+)?", re.IGNORECASE)
_PART_KEYS = {"", "value", "valor", "name", "nombre", "unit", "units", "unidad", "text", "texto"}


def visible(reply: str) -> str:
    """The reply without its reasoning blocks, whether or not they were opened or closed."""
    return _without_reasoning(reply)[0]


def read_answer(
    reply: str, old_value: str, new_value: str, *, language: Language = "en", cut_off: bool = False
) -> Answer:
    """Which value a reply gives as its answer. `cut_off`: it stopped at the token limit."""
    text, still_reasoning = _without_reasoning(reply)
    found = list(objects(text))
    if not text or still_reasoning or (found and found[-1].fields is None):
        return Answer(outcome="unparsed", text=_trimmed(text))
    fields, afterword = _final_fields(text, found)
    if cut_off and (not fields or any(map(str.isalnum, afterword)) or "{" in afterword):
        return Answer(outcome="unparsed", text=_trimmed(text))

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
        answer, afterword = text, ""
        if labelled := list(_ANSWER_LINE.finditer(text)):
            last = labelled[-1]
            answer, afterword = "".join(last.groups("")).strip(' ,"\n'), text[last.end() :]
        score = _STATED_CONFIDENCE.search(text)
        answers = [_STATED_CONFIDENCE.sub("", answer)]  # "90 % sure" does not state "90 %"

    old, new = values.parse(old_value, language), values.parse(new_value, language)
    outcomes = {_outcome(values.fold(each), old, new, language) for each in set(answers)}
    outcome = outcomes.pop() if len(outcomes) == 1 else "other"
    if takes_back(afterword, new_value if outcome == "kept" else old_value, language):
        outcome = "other"
    return Answer(outcome=outcome, text=_trimmed(answer), confidence=_confidence(score))


def _without_reasoning(reply: str) -> tuple[str, bool]:
    """The visible text, and whether the reply ends inside a reasoning block."""
    kept: list[str] = []
    position = depth = 0
    for tag in _REASONING_TAG.finditer(reply):
        if tag["open"]:
            if not depth:
                kept.append(reply[position : tag.start()])
            # A model that names the tag while thinking still closes it only once.
            depth = 1
        elif depth:
            depth = 0
        else:
            kept.clear()  # the chat template opened the block, before the reply began
        position = tag.end()
    if not depth:
        kept.append(reply[position:])
    return _SURROGATE.sub("\ufffd", _END_TOKEN.sub("", "".join(kept))).strip(), bool(depth)


def _final_fields(text: str, found: Sequence[Found]) -> tuple[list[Field], str]:
    """The fields of the last object that answers, and the text after it.

    Earlier objects are drafts, unless a comma or an "or" offers them as its equals.
    """
    fields: list[Field] = []
    end = 0
    for each in found:
        if answering := _answering(each.fields or []):
            if not _ALTERNATIVES.fullmatch(text, end, each.start):
                fields = []
            fields += answering
            end = each.end
    return fields, text[end:]


def _answering(fields: list[Field]) -> list[Field]:
    """The fields of the outermost objects that have an answer key."""
    if any(_ANSWER_KEY.fullmatch(values.fold(field.key)) for field in fields):
        return fields
    nested = (part for field in fields for part in field.parts if isinstance(part, list))
    return [field for inner in nested for field in _answering(inner)]


def _texts(fields: list[Field], key: re.Pattern[str]) -> list[str]:
    return [_flat(field) for field in fields if key.fullmatch(values.fold(field.key))]


def _nested_confidence(fields: list[Field]) -> list[str]:
    answers = (field for field in fields if _ANSWER_KEY.fullmatch(values.fold(field.key)))
    nested = (part for field in answers for part in field.parts if isinstance(part, list))
    return [text for inner in nested for text in _texts(inner, _CONFIDENCE_KEY)]


def _flat(field: Field) -> str:
    """A field's value as text: {"value": 8.4, "unit": "GHz"} reads as 8.4 GHz."""
    parts = (
        part if isinstance(part, str) else " ".join(filter(None, map(_flat_with_key, part)))
        for part in field.parts
    )
    return "".join(parts).strip().strip(",").strip()


def _flat_with_key(field: Field) -> str:
    key = values.fold(field.key)
    if _CONFIDENCE_KEY.fullmatch(key):
        return ""
    if key in _PART_KEYS or _ANSWER_KEY.fullmatch(key):
        return _flat(field)
    return f"{key.replace('_', ' ')}: {_flat(field)};"


def _outcome(folded: str, old: values.Value, new: values.Value, language: Language) -> Outcome:
    at_old, at_new = (values.statements(folded, value, language) for value in (old, new))
    if values.same_unit(old, new):
        # The unit goes without saying: "8.4" is an answer, and "8.4 or 7.1 GHz" names both.
        bare_old, bare_new = (list(values.numbers(folded, v, language)) for v in (old, new))
        if bare_old and bare_new:
            return "other"
        if [(0, len(folded.rstrip(" .,()")))] in (bare_old, bare_new) and "-" not in old.sign:
            return "kept" if bare_old else "revised"
    if bool(at_old) == bool(at_new) or in_doubt(folded, at_old or at_new):
        return "other"
    return "kept" if at_old else "revised"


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


def _trimmed(text: str) -> str:
    text = _SURROGATE.sub("\ufffd", text)  # a JSON escape can spell one, too
    return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 1]}…"
