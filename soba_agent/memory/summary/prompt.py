"""A summary prompt, and the messages that it becomes for one exchange."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from soba_agent.errors import InputError
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import Redactor, is_secret
from soba_agent.inputs.template import Template
from soba_agent.records import Message

EXCHANGE, RECALLED, NOTE_WORDS = BUILT_IN = ("exchange", "recalled", "note_words")
Role = Literal["system", "user", "assistant", "placeholder"]  # the last stands for whole messages


class Part(NamedTuple):
    role: Role
    content: Template


@dataclass(frozen=True)
class PromptValues:
    """What the built-in placeholders stand for in one turn."""

    exchange: str
    turns: Sequence[Message]  # the same, as messages
    recalled: str = ""
    note_words: str = ""


@dataclass(frozen=True, kw_only=True)
class SummaryPrompt(ABC):
    where: str
    variables: Mapping[str, Any] = field(default_factory=dict)  # a value, or one of BUILT_IN
    notes_key: str | None = None  # the reply is JSON, with the notes under this key

    @property
    @abstractmethod
    def names(self) -> frozenset[str]:
        """Those of its placeholders."""

    @property
    @abstractmethod
    def text(self) -> str:
        """As a file would hold it. For a function, a digest of its code."""

    @abstractmethod
    def _messages(self, values: PromptValues) -> list[tuple[Message, bool]]:
        """Each says whether it holds the exchange."""

    @property
    def is_one_message(self) -> bool:
        """Whether it is a single user message, and its reply is the note."""
        return False

    def uses(self, built_in: str) -> bool:
        return self._stands_for(self.names, built_in)

    @property
    def unfilled(self) -> list[str]:
        return sorted(self.names - {*BUILT_IN, *self.variables})

    @property
    def identity(self) -> dict[str, Any]:
        used = {name: value for name, value in self.variables.items() if name in self.names}
        shown = {name: digest(value) if is_secret(name) else value for name, value in used.items()}
        more = {"summary_variables": shown, "summary_notes": self.notes_key}
        return {"summary": self.text, **{key: value for key, value in more.items() if value}}

    def messages(
        self, values: PromptValues, with_notes: Callable[[str], str] = str
    ) -> list[Message]:
        """`with_notes` is applied to the message that brings the exchange."""
        found = self._messages(values)
        if not any(has_exchange for _, has_exchange in found):
            found.append((Message(role="user", text=values.exchange), True))
        first = next(place for place, (_, has_exchange) in enumerate(found) if has_exchange)
        messages = [message for message, _ in found]
        messages[first] = Message(role=messages[first].role, text=with_notes(messages[first].text))
        return [message for message in messages if message.text]

    def _filling(self, values: PromptValues) -> dict[str, Any]:
        built_in = {name: getattr(values, name) for name in BUILT_IN}
        return built_in | {name: built_in.get(v, v) for name, v in self.variables.items()}

    def _stands_for(self, names: frozenset[str], built_in: str) -> bool:
        return any(self.variables.get(name, name) == built_in for name in names)


@dataclass(frozen=True, kw_only=True)
class MessagePrompt(SummaryPrompt):
    parts: tuple[Part, ...]
    is_list: bool = False  # it was given as messages, and not as one text

    @property
    def names(self) -> frozenset[str]:
        return frozenset(name for part in self.parts for name in part.content.names)

    @property
    def text(self) -> str:
        if not self.is_list:
            return self.parts[0].content.text
        return "\n".join(
            f"- role: {role}\n  content: {_as_yaml(content.text)}" for role, content in self.parts
        )

    @property
    def is_one_message(self) -> bool:
        return not (self.is_list or self.notes_key or self.variables) and self.uses(EXCHANGE)

    def _messages(self, values: PromptValues) -> list[tuple[Message, bool]]:
        filling = self._filling(values)
        found: list[tuple[Message, bool]] = []
        for role, content in self.parts:
            has_exchange = self._stands_for(content.names, EXCHANGE)
            if role != "placeholder":
                found.append((Message(role=role, text=content.render(**filling)), has_exchange))
            elif has_exchange:
                found += [(turn, True) for turn in values.turns]
            elif content.names <= filling.keys():
                found.append((Message(role="user", text=content.render(**filling)), False))
        return found


@dataclass(frozen=True, kw_only=True)
class FunctionPrompt(SummaryPrompt):
    function: Callable[..., str | list[Message]]  # takes `parameters` by name
    parameters: frozenset[str]
    code: str

    @property
    def names(self) -> frozenset[str]:
        return self.parameters

    @property
    def text(self) -> str:
        return self.code

    def _messages(self, values: PromptValues) -> list[tuple[Message, bool]]:
        filling, has_exchange = self._filling(values), self.uses(EXCHANGE)
        try:
            made = self.function(**{n: filling.get(n, f"{{{n}}}") for n in self.parameters})
        except InputError:
            raise
        except Exception as error:
            cause = Redactor()(f"{type(error).__name__}: {error}")
            raise InputError(f"{self.where} failed. {cause}") from error
        if isinstance(made, str):
            made = [Message(role="user" if has_exchange else "system", text=made)]
        holding = [each for each in made if values.exchange in each.text] or made[-1:]
        return [(each, has_exchange and each is holding[0]) for each in made]


def _as_yaml(text: str) -> str:
    """A block that people can read and compare, where that keeps the text exactly."""
    body = text.removesuffix("\n")
    if body and body == body.strip() and body.replace("\n", "").isprintable():
        lines = (line and f"    {line}" for line in text.split("\n"))
        return "\n".join(["|-" if body == text else "|", *lines])
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
