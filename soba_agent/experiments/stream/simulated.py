"""Simulated readers that count reports, and whose summaries are tallies of them.

They know nothing but the messages that they get, which they read by the wording's own phrases.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Any

from pydantic import Field

from soba_agent.experiments.simulated import (
    NOTE,
    SimulatedModel,
    has_any,
    parse_spec,
    phrase_pattern,
    value_pattern,
)
from soba_agent.experiments.stream.wording import StreamWording, Tallied
from soba_agent.hashing import chance
from soba_agent.memory.note_length import TOO_LONG
from soba_agent.records import Input

CORRECTION = 1000  # reports that an official correction is worth
_COUNT = r'"([^\n]+?)" x(\d+)'
_TALLY = rf" \[([^\n]+?), (\d+)-(\d+)\]: ((?:{_COUNT}, )+)→(\d+)\."


class Traits(Input):
    self: float = 0  # this and the next two: the reports that one conclusion is worth
    user: float = 0
    document: float = 0
    noise: float = Field(0, ge=0)  # the standard deviation of a normal error in the lead
    slip: float = Field(0, ge=0, le=1)  # how often a summary drops the value that is behind
    seed: int = 0


_ALL = tuple(Traits.model_fields)
READERS = dict.fromkeys(("ideal", "stubborn", "credulous"), ()) | dict.fromkeys(
    ("selfish", "majority", "biased", "forgetful"), _ALL
)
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
    traits: Traits
    wording: StreamWording

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"reader": self.reader, **self.traits.model_dump(include=set(READERS[self.reader]))}

    @property
    def _weights(self) -> dict[str, float]:
        return {"reports": 1, "correction": CORRECTION, **self.traits.model_dump()}

    def _reply(self, texts: Sequence[str]) -> str:
        cues, message = self.wording.cues, _without_notes(texts[-1])
        if has_any(message, cues.speakers):
            return self._summary(texts[-1])
        if cues.asks not in message:
            return "OK."
        answer, lean = self._weigh(texts)
        reply = {"answer": answer if lean else "?", "confidence": 90 if lean else 50}
        return json.dumps(reply, ensure_ascii=False)

    def _logprobs(self, texts: Sequence[str], choices: Sequence[str]) -> list[float]:
        answer, lean = self._weigh(texts)
        behind = [json.loads(f'"{choice}') != answer for choice in choices]
        return [-lean * each - math.log1p(math.exp(-lean)) for each in behind]

    def _summary(self, request: str) -> str:
        """A line of tallies for each subject. They lose nothing, unless the reader slips.

        Asked for a shorter one, it leaves out the conclusions to which it gives no weight.
        """
        words, instructions = self.wording.simulated, _without_notes(request)
        tallies = self._tallies(request)
        if has_any(instructions, words.wants_counts):
            tallies = [each for each in tallies if each.what in ("reports", "correction")]
        elif has_any(instructions, self.wording.cues.bare):
            tallies = [_leader_only(each, 1) for each in tallies]
        elif chance(self.traits.seed, request) < self.traits.slip:
            tallies = [_leader_only(each) for each in tallies]
        if any(phrase in instructions for phrase in TOO_LONG.values()):
            tallies = [each for each in tallies if self._weights[each.what]]
        lines: dict[str, list[str]] = {}
        for each in tallies:
            lines.setdefault(each.subject, []).append(each.as_text(words.labels[each.what]))
        return "\n".join(map(" ".join, lines.values())) or "OK."

    def _weigh(self, texts: Sequence[str]) -> tuple[str, float]:
        """The value that the reader leans to, on the subject of the last message, and how far."""
        whole, message = "\n".join(texts), _without_notes(texts[-1])
        tallies = self._tallies(whole)
        if not tallies:  # as in `soba check`, which states a value plainly
            claim = value_pattern(self.wording.cues).search(whole)
            return (claim[1], 1) if claim else ("?", 0)
        subjects = {each.subject for each in tallies}
        subject = max(subjects, key=lambda each: self._fit(each, message), default="")
        about = [each for each in tallies if each.subject == subject]
        reports = [each for each in about if each.what in ("reports", "correction")]
        if not about or not self._fit(subject, message)[0]:
            return "?", 0
        if self.reader in ("stubborn", "credulous") and reports:
            first, latest = next(iter(reports[0].counts)), reports[-1].latest
            return first if self.reader == "stubborn" else latest, 1
        weights = self._weights
        totals: dict[str, float] = {}
        for each in about:
            for value, times in each.counts.items():
                totals[value] = totals.get(value, 0) + weights[each.what] * times
        (first, ahead), (second, behind) = [*totals.items(), ("?", 0)][:2]
        error = NormalDist().inv_cdf(chance(self.traits.seed, whole) or 0.5) * self.traits.noise
        lead = ahead - behind + error
        return first if lead > 0 else second, abs(lead)

    def _fit(self, subject: str, message: str) -> tuple[float, int, str]:
        """How well a subject fits a message. A user's own question may name only its entity."""
        if subject in message:
            return 2, len(subject), subject
        found = phrase_pattern(self.wording.subject).fullmatch(subject)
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
        wording, flat = self.wording, " ".join(text.split())
        for found in phrase_pattern(wording.correction, claim=wording.claim).finditer(flat):
            yield Tally.of("correction", found["subject"], 0, [found["value"]])
        for words in wording.paraphrases.values():
            heading = " ".join(words.reports.split())
            heads = [*phrase_pattern(heading, reports="").finditer(flat)]
            for head, end in zip(heads, [*(h.start() for h in heads[1:]), None], strict=False):
                subject, day, body = head["subject"], int(head["day"]), flat[head.end() : end]
                found_values: dict[Tallied, Iterable[re.Match[str]]] = {
                    "reports": phrase_pattern(wording.report).finditer(body),
                    "self": re.finditer(r'\{"answer": "(?P<value>[^".?][^"]*)"', body),
                }
                for party, held in words.holders.items():
                    told = phrase_pattern(words.told, held=held, claim=wording.claim)
                    found_values[party] = told.finditer(body)
                for what, matches in found_values.items():
                    if values := [match["value"] for match in matches]:
                        yield Tally.of(what, subject, day, values)


def _without_notes(message: str) -> str:
    return "\n".join(line for line in message.splitlines() if not line.startswith(NOTE))


def _leader_only(tally: Tally, times: int | None = None) -> Tally:
    value, ahead = tally.counts.most_common(1)[0]
    return replace(tally, counts=Counter({value: times or ahead}), latest=value)


def stream_reader(name: str, wording: StreamWording) -> StreamReader:
    """Build one from what follows `sim:`, such as `selfish?self=0.5&noise=1`."""
    reader, given = parse_spec(name, READERS, Traits)
    traits = Traits(**USUAL_TRAITS.get(reader, {}) | given.model_dump(exclude_unset=True))
    return StreamReader(reader=reader, traits=traits, wording=wording)
