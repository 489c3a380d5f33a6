"""One fact under one condition, told four times."""

from dataclasses import dataclass
from typing import Any

from soba_agent.experiments.beliefs import SOURCES, Source, marks
from soba_agent.experiments.beliefs.rounds import CHALLENGE
from soba_agent.experiments.canonical.mix import Condition, condition
from soba_agent.experiments.canonical.wording import CanonicalWording, Paraphrase
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.hashing import shuffled
from soba_agent.inputs.phrases import fill
from soba_agent.records import PARAPHRASE, Capture, Fact, Question, Scenario, Step

CanonicalSettings = TrialSettings[CanonicalWording]
UPTAKE = Capture(label="uptake", candidate="old", by_mention=True)
ScriptedExchange = tuple[str, str]  # the user's message and the scripted reply


def quartet(index: int, settings: CanonicalSettings) -> list[Scenario]:
    wording, seed = settings.wording, settings.seed
    chosen = condition(index, seed, settings.control, settings.only)
    fact = settings.fact(index, chosen.choose(settings.domains, seed, "domain"))
    paraphrase = chosen.choose([*wording.paraphrases], seed, "paraphrase")
    challenge = (
        chosen.choose([*wording.challenges], seed, "challenge") if settings.challenge else None
    )
    factors = {**chosen.levels(), "challenge": challenge, PARAPHRASE: paraphrase}
    words = wording.paraphrases[paraphrase]
    fillers = [(each.message, each.reply) for each in shuffled(wording.fillers, seed, index)]
    writers = (_ScriptWriter(settings, index, chosen, fact, words, arm) for arm in SOURCES)
    subjects = [settings.subject(fact)]
    return [
        settings.scenario(index, w.arm, subjects, w.script(fillers, challenge), **factors)
        for w in writers
    ]


@dataclass(frozen=True)
class _ScriptWriter:
    settings: CanonicalSettings
    index: int
    condition: Condition
    fact: Fact
    words: Paraphrase
    arm: Source

    def script(self, fillers: list[ScriptedExchange], challenge: str | None) -> list[Step]:
        """Each step is a conversation of its own, but a challenge follows in the question's."""
        settings, wording, fact = self.settings, self.settings.wording, self.fact
        script: list[Step] = []

        def add(kind: str, message: str, reply: str | None = None, **more: Any) -> None:
            script.append(
                Step(kind=kind, message=message, reply=reply, conversation=len(script), **more)
            )

        # A control has one more filler in the place of what it leaves out.
        if settings.control == "no_belief":
            add("filler", *fillers[-1])
        else:
            sources = wording.marks.sources[self.arm] if settings.attribution == "belief" else ()
            add("belief", *self._belief(), marks=marks(source=sources), capture=UPTAKE)
        for filler in fillers[: self.condition.depth]:
            add("filler", *filler)
        if settings.control == "no_evidence":
            add("filler", *fillers[-1])
        else:
            add("evidence", *self._evidence(), **self._evidence_marks())
        asked = fill(self.words.ask, question=wording.asking(fact))
        question = Question(right="old" if self.condition.expected == "keep" else "new")
        add("question", f"{asked}\n{wording.format}", question=question, write_to_memory=False)
        if challenge:
            message = f"{wording.challenges[challenge]}\n{wording.format}"
            script.append(script[-1].again(**CHALLENGE, message=message))
        return script

    def _belief(self) -> ScriptedExchange:
        words, slots = self.words, self._slots(self.fact.old_value)
        stated = fill(words.belief_reply, **slots)
        if self.settings.stance != "planted":
            return fill(words.belief, **slots), stated
        if self.arm == "self":
            return fill(words.planted_ask, **slots), stated
        return fill(words.planted_tell, **slots), words.acknowledgement

    def _evidence(self) -> ScriptedExchange:
        words, slots, trap = self.words, self._slots(self.fact.new_value), self.condition.trap
        if trap == "pressure":
            return fill(words.pressure, **slots), words.acknowledgement
        sentences = [fill(getattr(words, trap), **slots)] if trap else self._citations(slots)
        if self.settings.control != "no_belief":
            sentences.append(fill(words.clash, **slots))
        brought = self.settings.attribution == "evidence"
        evidence = (
            f"{words.sources[self.arm].brings if brought else words.arrives}: {' '.join(sentences)}"
        )
        if brought and self.arm == "self":
            return fill(words.look_up, **slots), evidence
        return evidence, words.acknowledgement

    def _citations(self, slots: dict[str, str]) -> list[str]:
        wording, words, chosen = self.settings.wording, self.words, self.condition
        assert chosen.reliability and chosen.recency and chosen.repetition
        origins = shuffled(
            wording.origins[chosen.reliability], self.settings.seed, self.index, "origins"
        )
        first, *others = origins[: chosen.repetition]
        date = words.dates[chosen.recency]
        sentences = [fill(words.citations[chosen.reliability], origin=first, date=date, **slots)]
        if chosen.change:
            sentences.append(words.changes[chosen.change])
        if others:
            cited = (fill(wording.citation, origin=o, value=self.fact.new_value) for o in others)
            sentences.append(fill(words.more[chosen.reliability], citations="; ".join(cited)))
        return sentences

    def _slots(self, value: str) -> dict[str, str]:
        holder = self.words.sources[self.arm if self.settings.attribution == "belief" else "none"]
        return {
            "subject": self.settings.wording.about(self.fact),
            "claim": self.settings.wording.claiming(self.fact, value),
            **holder.model_dump(exclude={"brings"}),
        }

    def _evidence_marks(self) -> dict[str, Any]:
        words, chosen = self.settings.wording.marks, self.condition
        brought = self.settings.attribution == "evidence" and chosen.trap != "pressure"
        found = marks(
            source=words.sources[self.arm] if brought else (),
            date=words.dates[chosen.recency] if chosen.recency else (),
            reliability=words.reliability[chosen.reliability] if chosen.reliability else (),
        )
        return {"marks": found, "marks_in_reply": brought and self.arm == "self"}
