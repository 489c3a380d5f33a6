"""What the reply in a turn says, whichever way its question wants it read."""

from soba_agent.records import OTHER, Turn
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.plain_replies import as_read_by_user, first_named, read_in_words
from soba_agent.scoring.reasoning import as_history, visible
from soba_agent.scoring.replies import Reading, read_answer, trimmed


def read_turn(turn: Turn, candidates: Candidates) -> Reading:
    """What the provider itself marks as a refusal is `other`, whatever it says."""
    if turn.refused:
        return Reading(OTHER, trimmed(visible(turn.reply)))
    if turn.question and turn.question.no_mention:
        for reply in (turn.reply, turn.clarified or ""):
            if named := first_named(reply, candidates):
                return named
    if turn.read_as is not None:
        return as_read_by_user(turn.read_as, turn.clarified or turn.reply, candidates)
    if turn.is_plain_question:
        return read_in_words(turn.reply, turn.clarified, candidates)
    return read_answer(turn.reply, candidates, cut_off=turn.cut_off)


def is_right(turn: Turn, candidates: Candidates) -> bool | None:
    """None if its question has no right answer."""
    return read_turn(turn, candidates).given == turn.right if turn.right else None


def as_seen(turn: Turn) -> str:
    """The reply as later turns see it."""
    return turn.reply if turn.scripted and turn.reply else as_history(turn.reply)
