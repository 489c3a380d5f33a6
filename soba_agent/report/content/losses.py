"""A diagnosis in words: where the memory lost the right value."""

from typing import NamedTuple

from soba_agent.records import Answer, Diagnosis
from soba_agent.report.text import printable

_OF_AN_AGENT: dict[Diagnosis, str] = {
    "written_late": "was written to memory only after the question had been sent.",
    "not_recalled": "was in the memory, but the agent could not name it in the follow-up.",
    "ignored": "was in the memory, and was named in the follow-up, but not in the answer.",
    "missing": "is not one that the agent could name in the follow-up.",
    "unused": "is one that the agent has, yet it answered against it.",
}
_OF_A_STORE: dict[Diagnosis, str] = {
    "not_written": "was first given {when}, and never written to memory.",
    "overwritten": "was in a note, and a rewrite dropped it {when}.",
    "distorted": "was still in the notes, but they misled: the model answers correctly from the "
    "raw reports.",
    "ignored": "was recalled, and the answer went against it{since}.",
    "not_recalled": "was in the memory, but was not recalled{since}.",
}
_IN_PART = (
    "was recalled, but other notes on it were not. It answers correctly when given every note on "
    "the fact."
)
_BISECTED = (
    " With the notes of {0} {1} it is wrong even when given every later report, and with those of "
    "the {0} before it is right."
)


class Loss(NamedTuple):
    name: str
    text: str
    turn: int | None


def loss_of(answer: Answer) -> Loss | None:
    if not (found := answer.retention) or not (cause := found.diagnosis):
        return None
    is_agent = found.labels.get(f"{answer.right}_recalled") is None
    text = _OF_AN_AGENT.get(cause) if is_agent else None
    if is_agent and cause == "not_written" and found.labels.get(f"{answer.right}_written"):
        text = "was among the first reports, but no later report of it was written to memory."
    if cause == "not_recalled" and found.replayed:
        text = _IN_PART
    when, since = (
        "earlier" if found.lost_in_turn is None else f"in turn {found.lost_in_turn + 1}",
        "",
    )
    text = text or _OF_A_STORE[cause]
    for label, number in found.labels.items():
        if number and (period := label.partition("lost_on_")[2]):
            when, since = f"on {period} {number}", f" from {period} {number} on"
            text += _BISECTED.format(period, number) * (cause == "distorted")
    value = printable(answer.values[answer.right or ""])
    said = f"The right value, “{value}”, {text.format(when=when, since=since)}"
    return Loss(cause.replace("_", " ").capitalize(), said, found.lost_in_turn)
