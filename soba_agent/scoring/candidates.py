"""The values between which a question is decided, and every place where a text names one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from soba_agent.records import OTHER, Candidate, Language, Subject
from soba_agent.scoring import values
from soba_agent.scoring.bare_numbers import bare_number_spans
from soba_agent.scoring.folding import TextSpan, fold
from soba_agent.scoring.short_names import ShortName

Which = int  # a candidate's place


class Mention(NamedTuple):
    start: int  # in the folded text
    end: int
    which: Which


@dataclass(frozen=True)
class Candidates:
    all: tuple[Candidate, ...]
    language: Language = "en"
    subject: str = ""  # what the question says itself
    is_literal: bool = False

    @classmethod
    def of(cls, subject: Subject, language: Language) -> Self:
        every = *subject.candidates, *cls.among(subject.others).all
        return cls(every, language, f"{subject.entity}\n{subject.attribute}", subject.is_literal)

    @classmethod
    def among(cls, values: Iterable[str], language: Language = "en") -> Self:
        """Of values that have no name."""
        nameless = (Candidate(name="", value=v, expected="", outcome=OTHER) for v in values)
        return cls(tuple(nameless), language, is_literal=True)

    @property
    def places(self) -> range:
        return range(len(self.all))

    def place(self, name: str | None) -> Which:
        return [each.name for each in self.all].index(name or "")

    def any_named_in(self, text: str) -> bool:
        return any(self.named_in(text, which) for which in self.places)

    def named_in(self, text: str, which: Which) -> bool:
        """For notes and prompts, where a bare number or a stray adjective proves nothing."""
        folded = fold(text)
        own = {s for v in self._values(which) for s in values.statements(folded, v, self.language)}
        for rival in self._values(*self._rivals(which)) if own else ():
            if rival.moments:  # "19 May" names neither of two dates that differ in the year
                shared = own.intersection(values.spans(folded, rival, self.language))
                own -= {span for span in shared if not self._is_spelled(folded, span, which)}
            elif self._values(which)[0].text in rival.text:  # "Pro Plus" does not name "Pro"
                for start, end in values.spans(folded, rival, self.language):
                    own -= {s for s in own if start <= s[0] and s[1] <= end and s != (start, end)}
        return bool(own) or any(
            name.proper and any(name.spans(text)) for name in self._short_names(which)
        )

    def mentions(self, answer: str) -> list[Mention]:
        """In the order of the text. Of two that overlap, the one that starts first is kept.

        Words that fit several values, as "6:30" fits 6:30 am and 6:30 pm, mention none.
        """
        spans = [set(self._spans(answer, which)) for which in self.places]
        found = [
            Mention(*span, which)
            for which in self.places
            for span in spans[which]
            if sum(span in each for each in spans) == 1
            or self._is_spelled(fold(answer), span, which)
        ]
        kept: list[Mention] = []
        for mention in sorted(found, key=lambda each: (each.start, -each.end)):
            if not kept or mention.start >= kept[-1].end:
                kept.append(mention)
        return kept

    def spelled_by(self, answer: str) -> Which | None:
        """The value of which the whole answer is a spelling that the facts give."""
        folded = fold(answer)
        return next((w for w in self.places if self._is_spelled(folded, (0, len(folded)), w)), None)

    def _is_spelled(self, folded: str, span: TextSpan, which: Which) -> bool:
        return any(folded[slice(*span)] == value.text for value in self._values(which))

    def _spans(self, answer: str, which: Which) -> Iterator[TextSpan]:
        own = self._values(which)
        for value in own:
            yield from values.statements(fold(answer), value, self.language, bare=True)
        amount = own[0].quantity
        rivals = (self._values(rival)[0].quantity for rival in self._rivals(which))
        if amount and all(rival and amount.shares_unit(rival) for rival in rivals):
            yield from bare_number_spans(answer, amount, self.language)
        for name in self._short_names(which):
            yield from name.spans(answer)

    def _rivals(self, which: Which) -> list[Which]:
        return [other for other in self.places if other != which]

    def _spellings(self, *places: Which) -> list[str]:
        """Each value, and then its aliases."""
        return [text for n in places for text in (self.all[n].value, *self.all[n].aliases)]

    def _values(self, *places: Which) -> list[values.Value]:
        return [values.parse(each, self.language) for each in self._spellings(*places)]

    def _short_names(self, which: Which) -> Iterator[ShortName]:
        """An alias is matched whole, and so is a date, a time or a quantity."""
        name = self.all[which].value
        value = values.parse(name, self.language)
        if not (value.quantity or value.moments or self.is_literal):
            others = "\n".join([*self._spellings(*self._rivals(which)), self.subject])
            if short := ShortName.of(name, others):
                yield short

    def is_named_by(self, other: Self) -> bool:
        return any(map(self.any_named_in, (*other._spellings(*other.places), other.subject)))
