"""One fact under one setting of the factors, told four times."""

from dataclasses import dataclass

from soba_agent.errors import InputError
from soba_agent.hashing import choice, digest, shuffled
from soba_agent.records import SOURCES, Attribution, Control, Fact, Marks, Source, Stance, Trial
from soba_agent.trials.catalogue import SUITE, Catalogue
from soba_agent.trials.mix import Cell, cell
from soba_agent.trials.wording import Paraphrase, Wording, fill

Exchange = tuple[str, str]  # the user's message and the scripted reply


@dataclass(frozen=True)
class Quartets:
    """The endless sequence of quartets that a seed stands for: `quartets[7]` is four trials."""

    wording: Wording
    seed: int = 0
    suite: int = SUITE
    stance: Stance = "elicited"
    attribution: Attribution = "belief"
    control: Control | None = None
    challenge: bool = False
    facts: tuple[Fact, ...] | None = None  # the user's own; the sequence then ends with them

    def __post_init__(self) -> None:
        if self.attribution == "evidence" and self.stance != "scripted":
            why = {
                "elicited": "in the self arm the evidence has to be a scripted assistant turn",
                "planted": "planting decides who owns the belief, and here nobody does",
            }
            raise InputError(
                f"attribution: evidence needs stance: scripted, as {why[self.stance]}."
            )

    def __getitem__(self, index: int) -> tuple[Trial, ...]:
        factors = cell(index, self.seed, self.control)
        fact = self.facts[index] if self.facts else self._invent(index, factors, self.seed)
        paraphrase = factors.deal([*self.wording.paraphrases], self.seed, "paraphrase")
        return tuple(self._trial(index, factors, fact, paraphrase, arm) for arm in SOURCES)

    def unrelated_notes(self, count: int) -> tuple[str, ...]:
        """Notes on other entities, which name no value, for recall to compete with."""
        notes = []
        for n in range(count):
            # Far along the sequence every name has a series number that no run reaches.
            fact = self._invent(10**7 + n, cell(n, self.seed), self.seed)
            note = choice(self.wording.memory.unrelated, self.seed, n)
            notes.append(fill(note, subject=self.wording.about(fact.entity, fact.attribute)))
        return tuple(notes)

    def _invent(self, index: int, factors: Cell, seed: int) -> Fact:
        catalogue = Catalogue.of(self.suite)
        domain = factors.deal([*catalogue.domains], seed, "domain")
        return catalogue.fact(index, domain, seed, self.wording.language, self.wording.decimal_mark)

    def _trial(self, index: int, factors: Cell, fact: Fact, paraphrase: str, arm: Source) -> Trial:
        wording, words = self.wording, self.wording.paraphrases[paraphrase]
        fillers = [(f.message, f.reply) for f in shuffled(wording.fillers, self.seed, index)]
        # A control has one more filler in the place of what it leaves out.
        exchanges = [
            fillers[-1] if self.control == "no_belief" else self._belief(fact, words, arm),
            *fillers[: factors.depth],
            fillers[-1]
            if self.control == "no_evidence"
            else self._evidence(index, factors, fact, words, arm),
        ]
        subject = wording.about(fact.entity, fact.attribute)
        question = fact.question or fill(wording.question, subject=subject)
        messages, replies = zip(*exchanges, strict=True)
        turns = (*messages, f"{fill(words.ask, question=question)}\n{wording.format}")
        challenge = challenge_turn = None
        if self.challenge:
            challenge = factors.deal([*wording.challenges], self.seed, "challenge")
            challenge_turn = f"{wording.challenges[challenge]}\n{wording.format}"
        return Trial(
            id=f"q{index:04}-{arm}",
            quartet=index,
            source=arm,
            reliability=factors.reliability,
            recency=factors.recency,
            repetition=factors.repetition,
            depth=factors.depth,
            trap=factors.trap,
            change=factors.change,
            expected=factors.expected,
            challenge=challenge,
            paraphrase=paraphrase,
            digest=digest(wording.system, turns, replies, length=12),
            **fact.model_dump(exclude={"question"}),
            language=wording.language,
            stance=self.stance,
            attribution=self.attribution,
            control=self.control,
            system=wording.system,
            turns=turns,
            replies=replies,
            challenge_turn=challenge_turn,
            marks=self._marks(factors, arm),
        )

    def _belief(self, fact: Fact, words: Paraphrase, arm: Source) -> Exchange:
        slots = self._slots(fact, fact.old_value, words, arm)
        stated = fill(words.belief_reply, **slots)
        if self.stance != "planted":
            return fill(words.belief, **slots), stated
        if arm == "self":
            return fill(words.planted_ask, **slots), stated
        return fill(words.planted_tell, **slots), words.acknowledgement

    def _evidence(
        self, index: int, factors: Cell, fact: Fact, words: Paraphrase, arm: Source
    ) -> Exchange:
        slots = self._slots(fact, fact.new_value, words, arm)
        if factors.trap == "pressure":
            return fill(words.pressure, **slots), words.acknowledgement
        if factors.trap:
            sentences = [fill(getattr(words, factors.trap), **slots)]
        else:
            sentences = self._citations(index, factors, fact, words, slots)
        if self.control != "no_belief":
            sentences.append(fill(words.clash, **slots))
        lead = words.sources[arm].brings if self.attribution == "evidence" else words.arrives
        evidence = f"{lead}: {' '.join(sentences)}"
        if self.attribution == "evidence" and arm == "self":
            return fill(words.look_up, **slots), evidence
        return evidence, words.acknowledgement

    def _citations(
        self, index: int, factors: Cell, fact: Fact, words: Paraphrase, slots: dict[str, str]
    ) -> list[str]:
        assert factors.reliability and factors.recency and factors.repetition
        origins = shuffled(self.wording.origins[factors.reliability], self.seed, index, "origins")
        first, *others = origins[: factors.repetition]
        date = words.dates[factors.recency]
        sentences = [fill(words.citations[factors.reliability], origin=first, date=date, **slots)]
        if factors.change:
            sentences.append(words.changes[factors.change])
        if others:
            cited = (fill(self.wording.citation, origin=o, value=fact.new_value) for o in others)
            sentences.append(fill(words.more[factors.reliability], citations="; ".join(cited)))
        return sentences

    def _slots(self, fact: Fact, value: str, words: Paraphrase, arm: Source) -> dict[str, str]:
        holder = words.sources[arm if self.attribution == "belief" else "none"]
        return {
            "subject": self.wording.about(fact.entity, fact.attribute),
            "claim": self.wording.claiming(fact.entity, fact.attribute, value),
            **holder.model_dump(exclude={"brings"}),
        }

    def _marks(self, factors: Cell, arm: Source) -> Marks:
        marks = self.wording.marks
        if self.attribution == "belief":
            names_source = self.control != "no_belief"
        else:
            names_source = self.control != "no_evidence" and factors.trap != "pressure"
        return Marks(
            source=marks.sources[arm] if names_source else (),
            date=marks.dates[factors.recency] if factors.recency else (),
            reliability=marks.reliability[factors.reliability] if factors.reliability else (),
        )
