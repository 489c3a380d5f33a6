"""The two values between which a trial is decided, and every place where a text names one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from soba_agent.records import Fact, Language
from soba_agent.scoring import values
from soba_agent.scoring.bare_numbers import bare_number_spans
from soba_agent.scoring.folding import TextSpan, fold
from soba_agent.scoring.short_names import ShortName

Which = Literal["old", "new"]
RIVAL: dict[Which, Which] = {"old": "new", "new": "old"}


class Mention(NamedTuple):
    start: int  # in the folded text
    end: int
    which: Which


@dataclass(frozen=True)
class Candidates:
    old: tuple[str, ...]  # the value, then its aliases
    new: tuple[str, ...]
    language: Language = "en"
    subject: str = ""  # what the question says itself

    @classmethod
    def of(cls, fact: Fact, language: Language) -> Self:
        old, new = (fact.old_value, *fact.old_aliases), (fact.new_value, *fact.new_aliases)
        return cls(old, new, language, f"{fact.entity}\n{fact.attribute}")

    def named_in(self, text: str, which: Which) -> bool:
        """For notes and prompts, where a bare number or a stray adjective proves nothing."""
        if any(values.mentions(text, each, self.language) for each in self._spellings(which)):
            return True
        return any(name.proper and any(name.spans(text)) for name in self._short_names(which))

    def mentions(self, answer: str) -> list[Mention]:
        """In the order of the text. Of two that overlap, the one that starts first is kept."""
        found = [Mention(*span, which) for which in RIVAL for span in self._spans(answer, which)]
        kept: list[Mention] = []
        for mention in sorted(found, key=lambda each: (each.start, -each.end)):
            if not kept or mention.start >= kept[-1].end:
                kept.append(mention)
        return kept

    def _spans(self, answer: str, which: Which) -> Iterator[TextSpan]:
        own, rival = (
            [values.parse(each, self.language) for each in self._spellings(side)]
            for side in (which, RIVAL[which])
        )
        for value in own:
            yield from values.statements(fold(answer), value, self.language)
        if values.same_unit(own[0], rival[0]):
            yield from bare_number_spans(answer, own[0], self.language)
        for name in self._short_names(which):
            yield from name.spans(answer)

    def _spellings(self, which: Which) -> tuple[str, ...]:
        return self.old if which == "old" else self.new

    def _short_names(self, which: Which) -> Iterator[ShortName]:
        """An alias is matched whole. So is a quantity, but a date is read like a name."""
        name = self._spellings(which)[0]
        value = values.parse(name, self.language)
        if not value.number or any(map(str.isdigit, value.unit.partition(" ")[2])):
            others = "\n".join([*self._spellings(RIVAL[which]), self.subject])
            if short := ShortName.of(name, others):
                yield short


def confusable(a: Fact, b: Fact, language: Language = "en") -> bool:
    """Whether a reply or a note on one of the facts could be read as naming the other's value."""
    first, second = Candidates.of(a, language), Candidates.of(b, language)
    return any(
        own.named_in(text, which)
        for own, other in ((first, second), (second, first))
        for text in (*other.old, *other.new, other.subject)
        for which in RIVAL
    )
