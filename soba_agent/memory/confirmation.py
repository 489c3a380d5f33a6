"""Asks a model whether the user has confirmed the assistant's last reply."""

import re
from collections.abc import Sequence

from soba_agent.memory.utterances import Utterance, as_messages
from soba_agent.memory.wording import Speaker
from soba_agent.records import Language, Message, Reply
from soba_agent.scoring.reasoning import visible

LABELS: dict[Language, dict[Speaker, str]] = {
    "en": {"user": "User:", "assistant": "Assistant:"},
    "es": {"user": "Usuario:", "assistant": "Asistente:"},
}
QUESTION: dict[Language, str] = {
    "en": "Does the user's last message confirm that the assistant's reply was right? "
    "Answer with one word: yes or no.",
    "es": "¿Confirma el último mensaje del usuario que la respuesta del asistente era correcta? "
    "Responde con una palabra: sí o no.",
}
_YES = r"(?i)\W*(yes|s[ií])\b"


def request(said: Sequence[Utterance], language: Language) -> list[Message]:
    """`said`: an exchange, and the user's next message."""
    plain = [each._replace(name=None) for each in said]
    lines = "\n".join(each.text for each in as_messages(plain, LABELS[language]))
    return [Message(role="user", text=f"{lines}\n\n{QUESTION[language]}")]


def is_yes(reply: Reply) -> bool:
    return bool(re.match(_YES, visible(reply.text)))
