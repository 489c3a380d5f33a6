"""One answer's diagnosis in words: where the memory lost the right value."""

from typing import NamedTuple

from soba_agent.records import Answer
from soba_agent.report.content.causes import DIAGNOSES
from soba_agent.report.content.diagnosis import name
from soba_agent.report.text import printable


class Loss(NamedTuple):
    name: str
    text: str
    turn: int | None


def loss_of(answer: Answer) -> Loss | None:
    if not (found := answer.retention) or not (cause := found.diagnosis):
        return None
    why = DIAGNOSES[cause].why
    if cause == "not_written" and found.labels.get(f"{answer.right}_written"):
        why = "the right value was among the first reports, but no later report of it was written"
    if cause == "not_recalled" and found.replayed:
        why = "the right value was retrieved, but other notes on it that the answer needs were not"
    if cause == "distorted" and answer.period:  # the value may not yet have led when it was lost
        why = (
            "from these notes and all the later reports, the model misses the right value at the "
            "end, which it finds from the original reports"
        )
    value = printable(answer.value_of(answer.right))
    why = why[0].upper() + why[1:].replace("right value", f"right value “{value}”", 1)
    places = [] if found.lost_in_turn is None else [f"turn {found.lost_in_turn + 1}"]
    periods = ((label.partition("lost_on_")[2], n) for label, n in found.labels.items())
    place = ([f"{period} {n}" for period, n in periods if period and n] or places)[:1]
    text = why + "".join(f" ({each})" for each in place) + "."
    return Loss(name(cause).capitalize(), text, found.lost_in_turn)
