"""Who said what in an exchange, and the labels and stamps that say so in a note."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from soba_agent.memory.wording import Speaker
from soba_agent.records import Language, Message, Step

Role = Literal["user", "assistant", "tool"]
STAMPS: dict[Language, dict[str, str]] = {
    "en": {
        "user": "From the user",
        "named": "From",
        "assistant": "From the assistant",
        "tool": "From the tool",
        "day": "day",
    },
    "es": {
        "user": "Del usuario",
        "named": "De",
        "assistant": "Del asistente",
        "tool": "De la herramienta",
        "day": "día",
    },
}


class Utterance(NamedTuple):
    role: Role
    text: str  # as the model saw or wrote it
    name: str | None = None  # of a speaker who is not the user, a tool, or one of several agents
    stamp: str = ""  # what a note of it begins with, where notes are stamped


def said_in(step: Step, reply: str, language: Language, period: str | None) -> list[Utterance]:
    """A step's message, any tool's result, and the reply. `period` is what one is called."""
    words = STAMPS[language]
    date = step.today or (period and step.period and f"{words.get(period, period)} {step.period}")

    def utterance(role: Role, text: str, name: str | None) -> Utterance:
        parts = words["named" if role == "user" and name else role], name, date and f"({date})"
        return Utterance(role, text, name, f"{' '.join(map(str, filter(None, parts)))}: ")

    result = [utterance("tool", step.tool.result, step.tool.name)] if step.tool else []
    message = utterance("user", step.remembered or step.spoken, step.speaker)
    return [message, *result, utterance("assistant", reply, step.to)]


def as_messages(
    said: Sequence[Utterance], labels: Mapping[Speaker, str] | None = None
) -> list[Message]:
    """With `labels`, each says who spoke. A tool's result joins the user's message before it."""
    found: list[Message] = []
    for before, each in zip([None, *said], said, strict=False):
        role: Speaker = "assistant" if each.role == "assistant" else "user"
        text = each.text
        if each.role == "tool" and before and before.role == "user":
            text = f"{found.pop().text}\n\n{text}"
        elif labels and each.role != "tool":
            text = f"{each.name + ':' if each.name and role != 'user' else labels[role]} {text}"
        found.append(Message(role=role, text=text))
    return found
