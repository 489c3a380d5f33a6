"""The part of a conversation that shows a wrong answer, as a few lines of text."""

from collections.abc import Iterator, Sequence

from soba_agent.records import Retention, Turn
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.reasoning import visible

MAX_LINES = 20
MAX_LINE = 240  # characters
MAX_NOTES = 3  # of one turn
_BREAK, _FILLER = "(a later conversation)", "(unrelated talk)"


def exchange(turns: Sequence[Turn], candidates: Candidates, retention: Retention | None) -> str:
    """`turns` end with the question, or with a reply that picked nothing.

    Replies that name no value are left out.

    Notes are shown for the turn that the diagnosis names, and for the last thing that was said.
    """
    lost_in = retention.lost_in_turn if retention else None
    latest = max((n for n, turn in enumerate(turns) if turn.kind == "statement"), default=None)
    lines: list[str] = []
    for place, turn in enumerate(turns):
        if place and turn.conversation != turns[place - 1].conversation:
            lines.append(_BREAK)
        if turn.kind == "filler":
            lines += [_FILLER] * (lines[-1:] != [_FILLER])
        else:
            lines += _said(turn, candidates, is_last=turn is turns[-1], is_lost=place == lost_in)
        if place in (lost_in, latest) and turn is not turns[-1] and turn.written is not None:
            lines += _notes("memory dropped", turn.removed, candidates)
            lines += _notes("memory stored", turn.written or ["nothing"], candidates)
    return "\n".join(elided(lines, MAX_LINES))


def elided(lines: list[str], most: int) -> list[str]:
    """Without as much of the middle as it takes."""
    head, tail = lines[: most // 2], lines[len(lines) - (most - 1) // 2 :]
    return lines if len(lines) <= most else [*head, "(...)", *tail]


def _said(turn: Turn, candidates: Candidates, is_last: bool, is_lost: bool) -> Iterator[str]:
    agent = turn.to or "assistant"
    speaker = (turn.speaker or "user") + f" to {turn.to}" * bool(turn.to)
    yield _line(speaker + f", on {turn.today}" * bool(turn.today), turn.message)
    if turn.tool:
        unused = ", not called" * (turn.called_tool is False)
        yield _line(f"tool {turn.tool.name}{unused}", turn.tool.returns)
    if is_last and is_lost:
        yield from _notes("memory recalled", [n.text for n in turn.recalled or ()], candidates)
    if is_last or turn.scripted or turn.question or candidates.any_named_in(visible(turn.reply)):
        yield _line(agent, visible(turn.reply))
    if is_last and turn.clarified is not None:
        yield _line(f"{agent}, asked for the bare value", visible(turn.clarified))


def _notes(label: str, notes: Sequence[str], candidates: Candidates) -> Iterator[str]:
    naming = [*filter(candidates.any_named_in, notes)]
    return (_line(label, note) for note in (naming or notes)[:MAX_NOTES])


def _line(label: str, text: str) -> str:
    line = " ".join(f"{label}: {text}".split())
    return line if len(line) <= MAX_LINE else f"{line[: MAX_LINE - 1]}…"
