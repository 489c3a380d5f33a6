"""Shows a message to the teacher with markers for its placeholders, and puts them back."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Self

from soba_agent.inputs.template import Syntax, Template, escaped
from soba_agent.memory.summary.prompt import MessagePrompt

LABEL_LENGTH = 80  # a paragraph with no more words than this only introduces its placeholders
MIN_WORDS = 8  # of a message that is worth rewriting
_NAME = re.compile(r"(?!(?:if|not)\b)\b[A-Za-z_]\w*")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?:\s+|(?=\[\[))|(?<!:)\n")


@dataclass(frozen=True)
class MaskedText:
    text: str
    placeholders: dict[str, str]  # as they were written, by their markers
    syntax: Syntax

    @classmethod
    def of(cls, content: Template) -> Self:
        markers: dict[str, str] = {}
        shown = []
        for text, is_placeholder in content.pieces():
            if is_placeholder and text not in markers:
                name = next(iter(_NAME.findall(text)), "kept")
                free = (f"[[{name}{n if n > 1 else ''}]]" for n in count(1))
                markers[text] = next(
                    m for m in free if m not in markers.values() and m not in content.text
                )
            shown.append(markers[text] if is_placeholder else text)
        return cls("".join(shown), {m: text for text, m in markers.items()}, content.syntax)

    @property
    def words(self) -> int:
        return len(self._without_markers(self.text).split())

    def restored(self, edited: str) -> str:
        """With each placeholder as often as before at most, and at least once.

        One that the teacher dropped comes back with the words that introduced it.
        """
        before: list[str] = []
        after: list[str] = []
        for place, passage in self._passages():
            if lost := [m for m in self.placeholders if m in passage and m not in edited]:
                for marker in self.placeholders.keys() - lost:
                    passage = passage.replace(marker, "")
                is_early = 2 * len(self._without_markers(self.text[:place]).split()) <= self.words
                (before if is_early else after).append(passage.strip())
        left = Counter({marker: self.text.count(marker) for marker in self.placeholders})
        written = []
        for piece in re.split(r"(\[\[\w+\]\])", "\n\n".join([*before, edited.strip(), *after])):
            if piece not in self.placeholders:
                written.append(escaped(piece, self.syntax))
            elif left[piece] > 0:
                left[piece] -= 1
                written.append(self.placeholders[piece])
        return "".join(written).strip()

    def _passages(self) -> Iterator[tuple[int, str]]:
        """Short paragraphs whole, and longer ones by the sentence, each with where it ends."""
        place = 0
        for paragraph in self.text.split("\n\n"):
            is_label = len(self._without_markers(paragraph)) <= LABEL_LENGTH
            for passage in [paragraph] if is_label else _SENTENCE_END.split(paragraph):
                place = self.text.index(passage, place) + len(passage)
                yield place, passage

    def _without_markers(self, text: str) -> str:
        for marker in self.placeholders:
            text = text.replace(marker, " ")
        return text


def editable(prompt: MessagePrompt) -> list[int]:
    """The places of the messages that give instructions, longest first. Examples are left alone."""
    words = {
        place: MaskedText.of(content).words
        for place, (role, content) in enumerate(prompt.parts)
        if role == "system"
        or (role == "user" and (content.names or place == len(prompt.parts) - 1))
    }
    places = sorted(words, key=lambda place: -words[place])
    return places[:1] + [place for place in places[1:] if words[place] >= MIN_WORDS]
