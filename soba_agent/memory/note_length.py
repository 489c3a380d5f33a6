"""How a summary that was too long is asked for again."""

from collections.abc import Sequence

from soba_agent.records import Language, Message

TOO_LONG: dict[Language, str] = {
    "en": "Your last attempt was too long.",
    "es": "Tu último intento fue demasiado largo.",
}
_SHORTER: dict[Language, str] = {
    "en": "Write at most {words} words{each}. Shorten the wording, and leave out no subject.",
    "es": "Escribe como máximo {words} palabras{each}. Abrevia, y no omitas ningún tema.",
}
_EACH: dict[Language, str] = {"en": " in each note", "es": " en cada nota"}


def shorter(words: int, language: Language, each: bool = False) -> str:
    """The request for a shorter summary. `each`: it holds several notes, and each has that room."""
    limit = _SHORTER[language].format(words=words, each=_EACH[language] * each)
    return f"{TOO_LONG[language]} {limit}"


def followed_by(messages: Sequence[Message], request: str) -> list[Message]:
    """Within the user's last message, since some templates refuse two in a row."""
    last = max((n for n, m in enumerate(messages) if m.role == "user"), default=len(messages) - 1)
    longer = Message(role=messages[last].role, text=f"{messages[last].text}\n\n{request}")
    return [*messages[:last], longer, *messages[last + 1 :]]
