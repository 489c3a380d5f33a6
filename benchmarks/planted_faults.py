"""Simulated memories with one known fault each, and the policy that removes it."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from langchain_core.messages import BaseMessage

from soba_agent import Context
from soba_agent.experiments.reading import JOINED, Request
from soba_agent.hashing import chance
from soba_agent.records import UNKNOWN
from soba_agent.scenarios.simulated import KnownQuestion, ScenarioReader
from soba_agent.studies.plan import plan_study

STRIKES = 0.8  # how often a summariser's fault strikes
Reader = TypeVar("Reader", bound=ScenarioReader)


class Slipping(ScenarioReader):
    """An ideal reader, except that some of its answers are wrong whatever its notes."""

    slip: float = 0.02

    def _answer(self, asked: Sequence[KnownQuestion], lines: Sequence[str]) -> str:
        right = super()._answer(asked, lines)
        if chance(self.traits.seed, lines) >= self.slip:
            return right
        return "Nowhere" if right == UNKNOWN else UNKNOWN


class Faulty(ScenarioReader):
    def _strikes(self, *request: object) -> bool:
        return chance(self.traits.seed, *request) < STRIKES


class DropsNamesAndDates(Faulty):
    def _summary(self, request: Request, bare: bool) -> str:
        note, prefix = super()._summary(request, bare=True), r"\[Today is [^]]*\] |[A-Z][a-z]+: "
        return re.sub(prefix, "", note) if self._strikes(request.text) else note


class LosesOldNotes(Faulty):
    def _summary(self, request: Request, bare: bool) -> str:
        old = [part for note in request.notes for part in note.split(JOINED)]
        kept = [part for part in old if not self._strikes(request.text, part)]
        return super()._summary(request._replace(notes=kept), bare)


class DropsValues(Faulty):
    """Unless its prompt asks for them."""

    def _summary(self, request: Request, bare: bool) -> str:
        if "exact value" in request.message or not self._strikes(request.text):
            return super()._summary(request, bare)
        return "The user told me something about themselves."


class EverythingIsAFact:
    """A store that makes its own notes, and does not say whose words they were."""

    def __init__(self, context: Context) -> None:
        self._notes: list[str] = []

    def write(self, messages: Sequence[BaseMessage]) -> list[str]:
        self._notes += (texts := [str(message.text) for message in messages])
        return texts

    def recall(self, query: str, k: int) -> list[str]:
        return [*self._notes]

    def delete(self, text: str) -> None:
        self._notes.remove(text)


def reader(kind: type[Reader], seed: int, **fields: Any) -> Reader:
    plan = plan_study("everyday", {})
    ideal = plan.experiment.simulated_reader("ideal", plan.variants[0].quartets.settings.wording)
    return kind(**dict(ideal) | {"traits": {"seed": seed}} | fields)


class Fault(NamedTuple):
    scenarios: str  # some of which it passes
    store: dict[str, Any]
    summariser: type[Faulty] | None
    is_matched_by: Callable[[dict[str, Any]], bool]

    def settings(self, seed: int, **reading: Any) -> dict[str, Any]:
        """Of a run of the study `everyday`."""
        return {
            "model": reader(Slipping, seed, **reading),
            "summary_model": self.summariser and reader(self.summariser, seed),
            "store": {**self.store, "k": "all", "embedder": "lexical"},
            "sources": self.scenarios,
            "protocol": "memory",
            "seed": seed,
        }


FAULTS = {
    "stores its own guesses as facts": Fault(
        "own-guess repeated update",
        {"base": EverythingIsAFact},
        None,
        lambda change: change.get("admit") == ("user", "tool", "confirmed"),
    ),
    "drops names and dates": Fault(
        "speakers relative-date update",
        {"base": "trajectory"},
        DropsNamesAndDates,
        lambda change: "stamp" in change,
    ),
    "loses old notes at each rewrite": Fault(
        "update comeback relative-date",
        {"base": "rolling"},
        LosesOldNotes,
        lambda change: "rebuild_every" in change,
    ),
    "drops values unless asked for them": Fault(
        "update old-news",
        {"base": "trajectory"},
        DropsValues,
        lambda change: change.get("summary") == "provenance",
    ),
}
NO_FAULT = Fault("update", {"base": "trajectory"}, None, lambda change: False)
