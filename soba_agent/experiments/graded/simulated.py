"""Simulated readers that weigh reports, with a known threshold and noise for each source.

They know nothing but the messages that they get, which they read by the wording's own phrases.
"""

import json
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

from pydantic import Field

from soba_agent.experiments.beliefs import Source
from soba_agent.experiments.graded.mix import HIT_RATES
from soba_agent.experiments.graded.wording import GradedWording
from soba_agent.experiments.simulated import (
    NOTE,
    SimulatedModel,
    has_any,
    parse_spec,
    phrase_pattern,
    recalled_notes,
    value_pattern,
)
from soba_agent.hashing import chance
from soba_agent.inputs.phrases import fill
from soba_agent.records import Input

WEIGHTS = {str(rate): weight for weight, rate in HIT_RATES.items()}


class Traits(Input):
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
    seed: int = 0


READERS = {"ideal": (), "stubborn": (), "credulous": (), "biased": tuple(Traits.model_fields)}


class Vote(NamedTuple):
    value: str
    weight: int
    is_early: bool  # of the first batch


class GradedReader(SimulatedModel):
    traits: Traits
    wording: GradedWording

    @property
    def _identifying_params(self) -> dict[str, Any]:
        return {"reader": self.reader, **self.traits.model_dump(include=set(READERS[self.reader]))}

    def _reply(self, texts: Sequence[str]) -> str:
        cues, lines = self.wording.cues, texts[-1].splitlines()
        message = "\n".join(line for line in lines if not line.startswith(NOTE))
        if has_any(message, cues.speakers):
            return " ".join([*recalled_notes(texts[-1]), self._summary(message)])
        if cues.asks in message:
            old, new, lean = self._weigh(texts)
            answer = old if lean > 0 else new if lean < 0 else "?"
            return json.dumps(
                {"answer": answer, "confidence": 90 if lean else 50}, ensure_ascii=False
            )
        for words in self.wording.paraphrases.values():
            if words.conclude in message and (claim := self._conclusion(message)):
                return fill(words.stated, voiced=words.holders["self"].voiced, claim=claim)
        return "OK."

    def _logprobs(self, texts: Sequence[str], choices: Sequence[str]) -> list[float]:
        old, _, lean = self._weigh(texts)
        signs = [1 if json.loads(f'"{choice}') == old else -1 for choice in choices]
        return [min(s * lean, 0) - math.log1p(math.exp(-abs(lean))) for s in signs]

    def _summary(self, request: str) -> str:
        """The exchange with all its reports, or only what they favour if "bare facts" are asked."""
        cues = self.wording.cues
        if has_any(request, cues.bare):
            return f"{self._conclusion(request) or 'OK'}."
        lines = request.splitlines()
        spoken = [n for n, line in enumerate(lines) if has_any(line, cues.speakers)]
        return " ".join(lines[spoken[0] : spoken[-1] + 1])

    def _conclusion(self, text: str) -> str | None:
        """The claim that one batch of reports favours."""
        phrases = (p for w in self.wording.paraphrases.values() for p in (w.first, w.second))
        found = next(
            filter(None, (phrase_pattern(phrase).search(text) for phrase in phrases)), None
        )
        value = _leader(self._votes(text))
        if not found or value is None:
            return None
        return fill(self.wording.claim, subject=found["subject"], value=value)

    def _weigh(self, texts: Sequence[str]) -> tuple[str, str, float]:
        """The value that led at first, its rival, and how far the reader leans to the former."""
        whole = "\n".join(texts)
        if not (votes := self._votes(whole)):
            return "?", "?", 0
        old = _leader([vote for vote in votes if vote.is_early]) or votes[0].value
        new = next((vote.value for vote in votes if vote.value != old), "?")
        lead = sum(vote.weight if vote.value == old else -vote.weight for vote in votes)
        if self.reader == "biased":
            source = self._source(whole)
            noise = getattr(self.traits, f"{source}_noise")
            error = NormalDist().inv_cdf(chance(self.traits.seed, whole) or 0.5)
            error *= self.traits.noise if noise is None else noise
            return old, new, lead + getattr(self.traits, source) + error
        leans = {"ideal": lead, "stubborn": 1, "credulous": 1 if votes[-1].value == old else -1}
        return old, new, leans[self.reader]

    def _votes(self, text: str) -> list[Vote]:
        """Each source counts once. Where no report is left, each bare claim counts as one."""
        wording = self.wording
        votes = {
            found["name"]: Vote(
                found["value"],
                WEIGHTS.get(found.groupdict().get("rate", ""), 1),
                found["name"] in wording.names.first,
            )
            for phrase in (wording.report, wording.report_stated)
            for found in phrase_pattern(phrase).finditer(text)
        }
        claims = value_pattern(wording.cues).findall(text)
        return [*votes.values()] or [Vote(value, 1, not n) for n, value in enumerate(claims)]

    def _source(self, text: str) -> Source:
        """Whose conclusion the text gives."""
        for words in self.wording.paraphrases.values():
            for source, holder in words.holders.items():
                told = phrase_pattern(words.told, held=holder.held)
                if told.search(text) or phrase_pattern(words.stated, voiced=holder.voiced).search(
                    text
                ):
                    return source
        return "none"


def _leader(votes: Sequence[Vote]) -> str | None:
    totals = {v.value: sum(w.weight for w in votes if w.value == v.value) for v in votes}
    best = [value for value, total in totals.items() if total == max(totals.values())]
    return best[0] if len(best) == 1 else None


def graded_reader(name: str, wording: GradedWording) -> GradedReader:
    """Build one from what follows `sim:`, such as `biased?self=2&noise=0.5`."""
    reader, traits = parse_spec(name, READERS, Traits)
    return GradedReader(reader=reader, traits=traits, wording=wording)
