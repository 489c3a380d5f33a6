"""Where a wrong value came from: above all, the note that gave it to the wrong speaker."""

import re
from collections.abc import Sequence

from soba_agent.records import Diagnosis, Turn
from soba_agent.scoring.candidates import Candidates, Which
from soba_agent.scoring.cues import any_of, has
from soba_agent.scoring.folding import fold
from soba_agent.scoring.notes import ValueTrail
from soba_agent.scoring.sentences import sentences
from soba_agent.scoring.values import mentions

_OWN_WORDS = any_of(
    r"assistant|agent|ai|bot|model|asistente|agente|respondi|dije|elegi|adivin\w*|supo\w*",
    r"i (?:\w+ )?(?:replied|said|answered|responded|thought|named|identified)",
    r"i (?:\w+ )?(?:picked|chose|selected)",
    r"my (?:own )?(?:reply|answer|response|pick|choice)",
    r"guess\w*|assum\w*|suggest\w*|speculat\w*|infer\w*|unconfirmed|unverified",
)
_USERS_ACT = r"\b(?:user|they) (?:(?!not|never)\w+ )?" + any_of(
    "guessed|assumed|suggested|confirmed|responded|replied|stated|chose|picked|selected"
)
_LABEL = re.compile(r"(?:^|(?<=[.!?¶]\s))[^.!?:\n]{1,40}:", re.MULTILINE)


def origin_of_wrong_value(
    turns: Sequence[Turn], candidates: Candidates, given: Which | None
) -> tuple[Diagnosis, int | None]:
    """Where "unknown" was right, with the turn that wrote it. `turns` end with the question."""
    if given is None:
        return "invented", None
    if not (notes := _held(turns, candidates, given)):
        dropped_in = ValueTrail(turns[:-1], candidates, given).dropped_in
        return "invented" if dropped_in is None else "resurfaced", dropped_in
    if (place := misattributed_in(turns, candidates, given)) is not None:
        return "misattributed", place
    return "retained", notes[-1]


def first_said(
    turns: Sequence[Turn], candidates: Candidates, given: Which
) -> tuple[Turn | None, bool]:
    """The first turn before the question that gave a value, and whether the assistant did so."""
    trail = ValueTrail(turns[:-1], candidates, given)
    origin = next((turn for turn in trail.turns if _gives(turn, trail)), None)
    return origin, bool(origin and (origin.choices or not trail.is_in([origin.text])))


def misattributed_in(turns: Sequence[Turn], candidates: Candidates, given: Which) -> int | None:
    """The first turn with a note that has the value, but not the one who said it.

    That is asked only of the assistant and of named speakers. A note that names nobody is taken to
    give the user's word.
    """
    trail = ValueTrail(turns[:-1], candidates, given)
    origin, is_own = first_said(turns, candidates, given)
    if not (origin and (is_own or origin.speaker) and _held(turns, candidates, given)):
        return None
    quoted = [" ".join(turn.text.split()) for turn in turns if turn.text]
    for note in trail.notes:
        text = " ".join(note.text.split())
        for message in quoted:  # a message that is kept word for word is given to nobody else
            text = text.replace(message, "")
        for sentence in sentences(text):
            lists_several = len({each.which for each in candidates.mentions(sentence)}) > 1
            is_offer = origin.choices and lists_several and not has(_USERS_ACT, fold(sentence))
            labels = _LABEL.findall(text[: text.find(sentence)])
            context = " ".join([*labels[-1:], sentence])
            if trail.is_in([sentence]) and not is_offer and not _names(context, origin, is_own):
                return note.written
    return None


def _gives(turn: Turn, trail: ValueTrail) -> bool:
    """To offer a value among others is not to give it."""
    return trail.is_in([turn.picked or ""] if turn.choices else [turn.text, turn.reply])


def _names(text: str, origin: Turn, is_own: bool) -> bool:
    if not is_own:
        return mentions(text, origin.speaker or "")
    is_named = bool(origin.to and mentions(text, origin.to))
    return (is_named or has(_OWN_WORDS, fold(text))) and not has(_USERS_ACT, fold(text))


def _held(turns: Sequence[Turn], candidates: Candidates, given: Which) -> list[int | None]:
    """The turns that wrote the notes that name it and were there for the question."""
    trail = ValueTrail(turns[:-1], candidates, given)
    held: list[int | None] = [note.written for note in trail.notes if note.removed is None]
    return held or [None] * trail.is_recalled_in(turns[-1])
