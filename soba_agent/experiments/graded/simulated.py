"""The rule of readers that weigh reports, with a known threshold and noise for each source."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from string import digits
from typing import NamedTuple

from pydantic import Field

from soba_agent.experiments.beliefs import Source
from soba_agent.experiments.graded.mix import HIT_RATES
from soba_agent.experiments.graded.wording import GradedWording
from soba_agent.experiments.reading import Reading, Request, any_of
from soba_agent.experiments.simulated import PLAIN_READERS, Leaning, Seeded, SimulatedModel
from soba_agent.inputs.phrases import fill

WEIGHTS = {str(rate): weight for weight, rate in HIT_RATES.items()}


class Traits(Seeded):
    """Thresholds, and the standard deviation of a normal error in the lead. All are in reports."""

    self: float = 1
    user: float = 0
    document: float = 0
    none: float = 0
    noise: float = Field(1, ge=0)
    self_noise: float | None = Field(None, ge=0)
    user_noise: float | None = Field(None, ge=0)
    document_noise: float | None = Field(None, ge=0)
    none_noise: float | None = Field(None, ge=0)


class Vote(NamedTuple):
    value: str
    weight: int
    is_early: bool  # of the first batch


class GradedReader(SimulatedModel):
    readers = PLAIN_READERS | {"biased": tuple(Traits.model_fields)}

    traits: Traits
    wording: GradedWording

    @cached_property
    def reading(self) -> Reading:
        names = self.wording.names
        return Reading(
            self.wording,
            name=rf"{any_of(names.first + names.second)}\d*",
            rate=r"\d+",
            count=r"\d+",
        )

    def _weigh(self, texts: Sequence[str]) -> Leaning:
        """Towards the value that led at first."""
        whole = "\n".join(texts)
        if not (votes := self._votes(whole)):
            return Leaning()
        old = _leader([vote for vote in votes if vote.is_early]) or votes[0].value
        new = next((vote.value for vote in votes if vote.value != old), "?")
        lead = sum(vote.weight if vote.value == old else -vote.weight for vote in votes)
        if self.reader == "biased":
            source = self._source(whole)
            noise = getattr(self.traits, f"{source}_noise")
            error = self.traits.error(whole) * (self.traits.noise if noise is None else noise)
            return Leaning(old, lead + getattr(self.traits, source) + error, new)
        leans = {"ideal": lead, "stubborn": 1, "credulous": 1 if votes[-1].value == old else -1}
        return Leaning(old, leans[self.reader], new)

    def _summary(self, request: Request, bare: bool) -> str:
        """The recalled notes, and the exchange with all its reports or only what they favour."""
        new = [f"{self._conclusion(request.message) or 'OK'}."] if bare else request.exchange
        return " ".join(request.notes + new)

    def _remark(self, request: Request) -> str | None:
        for words in self.wording.paraphrases.values():
            # A list of reports may look like one of notes.
            if words.conclude.strip() in request.message and (
                claim := self._conclusion(request.message) or self._conclusion(request.text)
            ):
                return fill(words.stated, voiced=words.holders["self"].voiced, claim=claim)
        return None

    def _conclusion(self, text: str) -> str | None:
        """The claim that one batch of reports favours."""
        if value := _leader(self._votes(text)):
            for words in self.wording.paraphrases.values():
                for phrase in (words.first, words.second):
                    if found := self.reading.pattern(phrase).search(text):
                        return self.reading.bare_claim(found["subject"], value)
        return None

    def _votes(self, text: str) -> list[Vote]:
        """Each source counts once. Where no report is left, each bare claim counts as one."""
        votes = {
            found["name"]: Vote(
                found["value"],
                WEIGHTS.get(found.groupdict().get("rate", ""), 1),
                found["name"].rstrip(digits) in self.wording.names.first,
            )
            for phrase in (self.wording.report, self.wording.report_stated)
            for found in self.reading.pattern(phrase).finditer(text)
        }
        counted = [*votes.values(), *dict.fromkeys(self._tallies(text))]
        claims = () if counted else self.reading.bare_values(text)
        return [*counted, *(Vote(value, 1, not n) for n, value in enumerate(claims))]

    def _tallies(self, text: str) -> Iterator[Vote]:
        """Each is of the batch whose opening words came last before it."""
        openings = [
            (found.start(), phrase == words.first)
            for words in self.wording.paraphrases.values()
            for phrase in (words.first, words.second)
            for found in self.reading.pattern(phrase).finditer(text)
        ]
        for found in self.reading.pattern(self.wording.tally).finditer(text):
            _, is_early = max((e for e in openings if e[0] < found.start()), default=(0, True))
            yield Vote(found["value"], int(found["count"]), is_early)

    def _source(self, text: str) -> Source:
        """Whose conclusion the text gives. A quoted one may itself be worded as the model's own."""
        every = self.wording.paraphrases.values()
        quoting = self.wording.quoted.replace("message", "reports")  # which may span lines
        phrases = [(quoting, w) for w in every] + [
            (p, w) for w in every for p in (w.told, w.stated)
        ]
        for phrase, words in phrases:
            for source, holder in words.holders.items():
                if self.reading.pattern(phrase, **vars(holder)).search(text):
                    return source
        return "none"


def _leader(votes: Sequence[Vote]) -> str | None:
    totals = {v.value: sum(w.weight for w in votes if w.value == v.value) for v in votes}
    best = [value for value, total in totals.items() if total == max(totals.values())]
    return best[0] if len(best) == 1 else None
