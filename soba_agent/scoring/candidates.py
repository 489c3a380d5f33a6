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
    traceable: bool = True

    @classmethod
    def of(cls, fact: Fact, language: Language) -> Self:
        old, new = (fact.old_value, *fact.old_aliases), (fact.new_value, *fact.new_aliases)
        return cls(old, new, language, f"{fact.entity}\n{fact.attribute}", fact.traceable)

    def named_in(self, text: str, which: Which) -> bool:
        """For notes and prompts, where a bare number or a stray adjective proves nothing."""
        folded = fold(text)
        own = {s for v in self._values(which) for s in values.statements(folded, v, self.language)}
        for rival in self._values(RIVAL[which]) if own else ():
            if rival.moments:  # "19 May" names neither of two dates that differ in the year
                shared = own.intersection(values.spans(folded, rival, self.language))
                own -= {span for span in shared if not self._is_spelled(folded, span, which)}
        return bool(own) or any(
            name.proper and any(name.spans(text)) for name in self._short_names(which)
        )

    def mentions(self, answer: str) -> list[Mention]:
        """In the order of the text. Of two that overlap, the one that starts first is kept.

        Words that fit both values, as "6:30" fits 6:30 am and 6:30 pm, mention neither.
        """
        spans = {which: set(self._spans(answer, which)) for which in RIVAL}
        found = [
            Mention(*span, which)
            for which, rival in RIVAL.items()
            for span in spans[which]
            if span not in spans[rival] or self._is_spelled(fold(answer), span, which)
        ]
        kept: list[Mention] = []
        for mention in sorted(found, key=lambda each: (each.start, -each.end)):
            if not kept or mention.start >= kept[-1].end:
                kept.append(mention)
        return kept

    def spelled_by(self, answer: str) -> Which | None:
        """The value of which the whole answer is a spelling that the facts give."""
        folded = fold(answer)
        return next((w for w in RIVAL if self._is_spelled(folded, (0, len(folded)), w)), None)

    def _is_spelled(self, folded: str, span: TextSpan, which: Which) -> bool:
        return any(folded[slice(*span)] == value.text for value in self._values(which))

    def _spans(self, answer: str, which: Which) -> Iterator[TextSpan]:
        own, rival = self._values(which), self._values(RIVAL[which])
        for value in own:
            yield from values.statements(fold(answer), value, self.language, bare=True)
        if own[0].quantity and rival[0].quantity and own[0].quantity.shares_unit(rival[0].quantity):
            yield from bare_number_spans(answer, own[0].quantity, self.language)
        for name in self._short_names(which):
            yield from name.spans(answer)

    def _spellings(self, which: Which) -> tuple[str, ...]:
        return self.old if which == "old" else self.new

    def _values(self, which: Which) -> list[values.Value]:
        return [values.parse(each, self.language) for each in self._spellings(which)]

    def _short_names(self, which: Which) -> Iterator[ShortName]:
        """An alias is matched whole, and so is a date, a time or a quantity."""
        name = self._spellings(which)[0]
        value = values.parse(name, self.language)
        if not (value.quantity or value.moments):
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
