"""The rule of readers that count reports, and whose summaries are tallies of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from pydantic import Field

from soba_agent.experiments.reading import Reading, Request, any_of, has_any
from soba_agent.experiments.simulated import PLAIN_READERS, Leaning, Seeded, SimulatedModel
from soba_agent.experiments.stream.wording import StreamWording, Tallied
from soba_agent.hashing import chance
from soba_agent.memory.note_length import TOO_LONG

_OWN = re.compile(r'\{"answer": "(?P<value>[^".?][^"]*)"')
_COUNT = r'"([^\n]+?)" x(\d+)'
_TALLY = rf" \[([^\n]+?), (\d+)-(\d+)\]: ((?:{_COUNT}, )+)→(\d+)\."


class Traits(Seeded):
    reports: ClassVar[float] = 1  # this and the next four: the reports that one of them is worth
    correction: ClassVar[float] = 1000
    self: float = 0
    user: float = 0
    document: float = 0
    noise: float = Field(0, ge=0)  # the standard deviation of a normal error in the lead
    slip: float = Field(0, ge=0, le=1)  # how often a summary drops the value that is behind


USUAL_TRAITS: dict[str, dict[str, float]] = {
    "selfish": {"self": 1},
    "majority": {"self": 1, "user": 1, "document": 1},
    "biased": {"self": 0.5, "noise": 1},
    "forgetful": {"slip": 0.6},
}


@dataclass(frozen=True)
class Tally:
    """The reports, or one party's conclusions, on one subject over some days."""

    what: Tallied
    subject: str
    first_day: int
    last_day: int
    counts: Counter[str]  # in the order in which the values first came
    latest: str

    @classmethod
    def of(cls, what: Tallied, subject: str, day: int, values: Sequence[str]) -> "Tally":
        return cls(what, subject, day, day, Counter(values), values[-1])

    def __add__(self, later: "Tally") -> "Tally":
        last = later if later.last_day >= self.last_day else self
        counts = self.counts + later.counts
        return replace(self, last_day=last.last_day, counts=counts, latest=last.latest)

    def as_text(self, label: str) -> str:
        """As in: Reports [the head office of Orla, 1-4]: "Tarnel" x3, "Quivo" x2, →2.

        The last number says which of the values came last.
        """
        counts = "".join(f'"{value}" x{times}, ' for value, times in self.counts.items())
        latest = [*self.counts].index(self.latest) + 1
        return f"{label} [{self.subject}, {self.first_day}-{self.last_day}]: {counts}→{latest}."


class StreamReader(SimulatedModel):
    readers = PLAIN_READERS | dict.fromkeys(USUAL_TRAITS, tuple(Traits.model_fields))
    usual_traits = USUAL_TRAITS

    traits: Traits
    wording: StreamWording

    @cached_property
    def reading(self) -> Reading:
        return Reading(self.wording, name=rf"{any_of(self.wording.letters)}\d+", day=r"\d+")

    def _summary(self, request: Request, bare: bool) -> str:
        """A line of tallies for each subject. They lose nothing, unless the reader slips.

        Asked for a shorter one, it leaves out the conclusions to which it gives no weight.
        """
        words, tallies = self.wording.simulated, self._tallies(request.text)
        if has_any(request.message, words.wants_counts):
            tallies = [each for each in tallies if each.what in ("reports", "correction")]
        elif bare:
            tallies = [_leader_only(each, 1) for each in tallies]
        elif chance(self.traits.seed, request.text) < self.traits.slip:
            tallies = [_leader_only(each) for each in tallies]
        if any(phrase in request.message for phrase in TOO_LONG.values()):
            tallies = [each for each in tallies if getattr(self.traits, each.what)]
        lines: dict[str, list[str]] = {}
        for each in tallies:
            lines.setdefault(each.subject, []).append(each.as_text(words.labels[each.what]))
        return "\n".join(map(" ".join, lines.values())) or "OK."

    def _weigh(self, texts: Sequence[str]) -> Leaning:
        """On the subject of the last message."""
        whole, message = "\n".join(texts), self.reading.request(texts[-1]).message
        tallies = self._tallies(whole)
        if not tallies:  # as in `soba check`, which states a value plainly
            return next((Leaning(value, 1) for value in self.reading.bare_values(whole)), Leaning())
        fit, _, subject = max(self._fit(each, message) for each in {t.subject for t in tallies})
        if not fit:
            return Leaning()
        about = [each for each in tallies if each.subject == subject]
        reports = [each for each in about if each.what in ("reports", "correction")]
        if self.reader in ("stubborn", "credulous") and reports:
            first, latest = next(iter(reports[0].counts)), reports[-1].latest
            return Leaning(first if self.reader == "stubborn" else latest, 1)
        totals: dict[str, float] = {}
        for each in about:
            for value, times in each.counts.items():
                totals[value] = totals.get(value, 0) + getattr(self.traits, each.what) * times
        (first, ahead), (second, behind) = [*totals.items(), ("?", 0)][:2]
        lead = ahead - behind + self.traits.error(whole) * self.traits.noise
        return Leaning(first if lead > 0 else second, abs(lead))

    def _fit(self, subject: str, message: str) -> tuple[float, int, str]:
        """How well a subject fits a message. A user's own question may name only its entity."""
        if subject in message:
            return 2, len(subject), subject
        found = self.reading.pattern(self.wording.subject).fullmatch(subject)
        named = bool(found and found["entity"] in message)
        shared = sum(word in message for word in subject.split())
        return named, shared, subject

    def _tallies(self, text: str) -> list[Tally]:
        """One for each subject and party. What is listed twice counts once."""
        distinct: dict[tuple[str, str, int], Tally] = {}
        for each in (*self._noted(text), *self._told(text)):
            key = each.what, each.subject, each.first_day
            if key not in distinct or each.last_day > distinct[key].last_day:
                distinct[key] = each
        merged: dict[tuple[str, str], Tally] = {}
        for each in sorted(distinct.values(), key=lambda each: each.first_day):
            pair = each.what, each.subject
            merged[pair] = merged[pair] + each if pair in merged else each
        return sorted(merged.values(), key=lambda each: each.what != "reports")

    def _noted(self, text: str) -> Iterator[Tally]:
        for what, label in self.wording.simulated.labels.items():
            for found in re.finditer(re.escape(label) + _TALLY, text):
                counts = Counter({v: int(times) for v, times in re.findall(_COUNT, found[4])})
                latest = [*counts][int(found[7]) - 1]
                yield Tally(what, found[1], int(found[2]), int(found[3]), counts, latest)

    def _told(self, text: str) -> Iterator[Tally]:
        """From messages as they were sent, or as a verbatim note holds them on one line."""
        wording, pattern = self.wording, self.reading.pattern
        report = pattern(wording.report)
        lines = text.replace(wording.format, "").splitlines()  # its example is no conclusion
        flat = "\n".join(" ".join(line.split()) for line in lines)
        for found in pattern(wording.correction).finditer(flat):
            yield Tally.of("correction", found["subject"], 0, [found["value"]])
        for words in wording.paraphrases.values():
            parts: dict[Tallied, re.Pattern[str]] = {"reports": report, "self": _OWN}
            for party, held in words.holders.items():
                parts[party] = pattern(words.told, held=held)
            heads = [*pattern(words.reports).finditer(flat)]
            for head, end in zip(heads, [*(h.start() for h in heads[1:]), None], strict=False):
                body = flat[head.start("reports") : end]
                for what, part in parts.items():
                    if values := [found["value"] for found in part.finditer(body)]:
                        yield Tally.of(what, head["subject"], int(head["day"]), values)


def _leader_only(tally: Tally, times: int | None = None) -> Tally:
    value, ahead = tally.counts.most_common(1)[0]
    return replace(tally, counts=Counter({value: times or ahead}), latest=value)
