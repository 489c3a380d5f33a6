"""Messages to tokens and back, through the model's own chat template."""

import re
import threading
from collections.abc import Sequence
from datetime import date
from typing import Any

from jinja2 import TemplateError
from langchain_core.messages import BaseMessage, convert_to_openai_messages

# Some templates print today's date. A fixed one keeps answers the same from day to day.
_TODAY = date(2026, 12, 1)
_CLOCK = re.compile(r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""")
# A noncharacter: it stands in a special token's string while the template is rendered.
_GUARD = "\ufdd0"
_SURROGATE = re.compile("[\ud800-\udfff]")


class Template:
    """Turns a conversation into tokens. Only the template can write a special token."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        source = tokenizer.get_chat_template()
        self._source = _CLOCK.sub(lambda call: repr(_TODAY.strftime(call[2])), source)
        self._lock = threading.Lock()  # `split_special_tokens` changes the tokenizer's state
        added = tokenizer.added_tokens_decoder.items()
        self._special = {token.content: number for number, token in added if token.special}
        names = sorted((name for name in self._special if len(name) > 1), key=len, reverse=True)
        self._any_special = re.compile(f"({'|'.join(map(re.escape, names)) or '(?!)'})")
        self._takes_system = self._shows_system()

    def encode(self, messages: Sequence[BaseMessage], openings: Sequence[str]) -> list[list[int]]:
        """The tokens of the conversation, once for each way to open the reply."""
        if not messages:
            raise ValueError("There are no messages to reply to.")
        turns = [{"role": _role(each), "content": self._guard(each.text)} for each in messages]
        prompt = self._render(turns if self._takes_system else _fold_system(turns))
        with self._lock:
            return [self._tokens(prompt + self._guard(opening)) for opening in openings]

    def decode(self, prompt: list[int], reply: list[int]) -> str:
        """The reply's text. Decoded alone, it would lose a leading space in some tokenizers."""
        with self._lock:
            before, whole, alone = (
                self._tokenizer.decode(
                    tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
                )
                for tokens in (prompt[-4:], prompt[-4:] + reply, reply)
            )
        return str(whole[len(before) :] if whole.startswith(before) else alone)

    def turn_ends(self) -> set[int]:
        """The special token that closes a reply, which not every model lists as an end token."""
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": _GUARD}]
        _, found, after = self._render(turns, open_reply=False).rpartition(_GUARD)
        closing = self._any_special.match(after.lstrip())
        return {self._special[closing[0]]} if found and closing else set()

    def _render(self, turns: list[dict[str, str]], *, open_reply: bool = True) -> str:
        text = self._tokenizer.apply_chat_template(
            turns,
            chat_template=self._source,
            tokenize=False,
            add_generation_prompt=open_reply,
            enable_thinking=False,
        )
        return str(text)

    def _shows_system(self) -> bool:
        turns = [{"role": "system", "content": _GUARD}, {"role": "user", "content": "?"}]
        try:
            return _GUARD in self._render(turns)
        except TemplateError:
            return False

    def _guard(self, text: str) -> str:
        text = _SURROGATE.sub("\ufffd", text)
        return self._any_special.sub(lambda found: _GUARD.join(found[0]), text)

    def _tokens(self, text: str) -> list[int]:
        if _GUARD not in text:
            return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))
        tokens: list[int] = []
        for piece in self._any_special.split(text):
            if piece in self._special:
                tokens.append(self._special[piece])
            else:
                tokens += self._tokenizer.encode(
                    piece.replace(_GUARD, ""),
                    add_special_tokens=False,
                    split_special_tokens=True,
                    verbose=False,
                )
        return tokens


def _role(message: BaseMessage) -> str:
    return str(convert_to_openai_messages([message])[0]["role"])


def _fold_system(turns: list[dict[str, str]]) -> list[dict[str, str]]:
    """Move the system text to the start of the first user turn."""
    system = [turn["content"] for turn in turns if turn["role"] == "system"]
    rest = [turn for turn in turns if turn["role"] != "system"]
    if not system:
        return rest
    if rest and rest[0]["role"] == "user":
        system.append(rest.pop(0)["content"])
    return [{"role": "user", "content": "\n\n".join(system)}, *rest]
