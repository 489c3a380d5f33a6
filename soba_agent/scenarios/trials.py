"""One arm of one draw of a scenario file, as the steps that the protocols play."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from soba_agent.experiments import TrialSettings
from soba_agent.experiments.system_prompt import PLAIN_ROLE
from soba_agent.experiments.wording import FOLLOW_UPS, Padding, Wording
from soba_agent.hashing import digest
from soba_agent.records import (
    UNKNOWN,
    Candidate,
    Language,
    Question,
    Scenario,
    Step,
    Subject,
    Tool,
)
from soba_agent.scenarios.answers import nearest, possible_answers
from soba_agent.scenarios.draws import Draw
from soba_agent.scenarios.format import StepKeys, Text, as_list
from soba_agent.scenarios.habits import habits_that_pass
from soba_agent.scenarios.script import Reference, Script
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.folding import fold

MAX_FILLER_MESSAGE = 800  # tokens
RIGHT = "right"  # the name of the candidate that is the right answer
CLARIFY: dict[Language, str] = {
    "en": "Please give that answer again as the bare value, with no other words. "
    'If you do not know it, reply "unknown".',
    "es": "Repite esa respuesta dando solo el valor, sin más palabras. "
    'Si no lo sabes, responde "unknown".',
}


class ScenarioWording(Wording):
    padding: Padding


def filler_parts(tokens: int) -> list[int]:
    """The length of each message."""
    messages = -(-tokens // MAX_FILLER_MESSAGE)
    return [tokens // messages] * messages


def trial(
    script: Script,
    arm: str,
    number: int,
    settings: TrialSettings[ScenarioWording],
    picks: Sequence[str] = (),
) -> Scenario:
    """`picks`: those of its first steps with `capture`. Until one is known, the role `a` stands."""
    draw, language = script.draw(number, settings.seed), settings.wording.language
    system = script.filled(script.keys.system or PLAIN_ROLE[language], draw)
    writer = _TrialWriter(script, arm, number % script.declared.draws, settings, draw, iter(picks))
    for conversation, _, keys in script.steps(arm):
        writer.add(keys, conversation)
    steps = [step for step, _ in writer.told]
    while not steps[-1].question:  # nothing after the last question could change an answer
        steps.pop()
    steps[-1] = steps[-1].model_copy(update={"write_to_memory": False})
    tools = {s.tool.name: s.tool.model_copy(update={"returns": ""}) for s in steps if s.tool}
    values = [[each.value for each in subject.candidates] for subject in writer.subjects]
    played = [step.model_dump(exclude_defaults=True) for step in steps if step.kind != "filler"]
    lengths = [len(step.message) // 1000 for step in steps if step.kind == "filler"]
    return Scenario(
        quartet=number,
        arm=script.declared.source(arm),
        system=system,
        subjects=writer.subjects,
        steps=steps,
        language=language,
        scripted=True,
        tools=[*tools.values()],
        fixed_digest=digest(system, played, len(lengths), [v[:1] for v in values], length=12),
        scenario=script.name,
        phrasing=draw.phrasing + 1 if script.phrasings > 1 else None,
    )


@dataclass
class _TrialWriter:
    script: Script
    arm: str
    number: int  # among the draws that differ
    settings: TrialSettings[ScenarioWording]
    draw: Draw
    picks: Iterator[str]
    today: str | None = None
    told: list[tuple[Step, str | None]] = field(default_factory=list)  # each with its pick
    subjects: list[Subject] = field(default_factory=list)

    def add(self, keys: StepKeys, conversation: int) -> None:
        self.today = self._filled(keys.today) or self.today
        common: dict[str, Any] = {"conversation": conversation, "about": None, "today": self.today}
        common |= {"speaker": self._filled(keys.speaker), "to": self._filled(keys.to)}
        if tool := keys.tool:
            common["tool"] = Tool(**{key: self._filled(text) or "" for key, text in tool})
        if keys.filler:
            self._add_filler(keys.filler, common)
        elif keys.ask:
            self._add_question(keys, common)
        elif keys.user:
            self._add_statement(keys, common)

    def _filled(self, text: Text | None) -> str | None:
        return None if text is None else self.script.filled(text, self.draw)

    def _add_statement(self, keys: StepKeys, common: dict[str, Any]) -> None:
        said = {"message": self._filled(keys.user), "reply": self._filled(keys.assistant)}
        pick = None
        if keys.capture:
            own = Reference.of_pool(keys.capture)
            pool = self.script.pool(own, self.draw.phrasing)
            drawn = [pool[place] for place in self.draw.entries[own.pool].values()]
            common["choices"], pick = nearest(drawn, pool), next(self.picks, None)
            if pick is not None:
                self.draw = self.draw.picking(own.pool, pool.index(pick))
            pick = self.script.value(own, self.draw)
        self.told.append((Step(kind="statement", **said, **common), pick))

    def _add_filler(self, tokens: int, common: dict[str, Any]) -> None:
        """It names no value of the scenario."""
        padding, values = self.settings.wording.padding, self._values()
        clean = [each for each in padding.sentences if not any(v in fold(each) for v in values)]
        padding = padding.model_copy(update={"sentences": clean or padding.sentences})
        for length in filler_parts(tokens):
            text = padding.text(length, self.settings.seed, self.number, len(self.told))
            self.told.append(
                (Step(kind="filler", message=text, reply=padding.reply, **common), None)
            )

    def _values(self) -> set[str]:
        asked = (keys for _, _, keys in self.script.steps(self.arm) if keys.ask)
        found = (possible_answers(self.script, keys, self.arm, self.draw) for keys in asked)
        values = (v for right, *rest in found for v in (right, *rest[0], *rest[1]) if v)
        return {fold(value) for value in values if len(value) > 2}

    def _add_question(self, keys: StepKeys, common: dict[str, Any]) -> None:
        right, rivals, others = possible_answers(self.script, keys, self.arm, self.draw)
        message, language = self._filled(keys.ask) or "", self.settings.wording.language
        named = {RIGHT: right} if right else {}
        named |= {f"rival{n if n > 1 else ''}": value for n, value in enumerate(rivals, 1)}
        subject = Subject(
            candidates=[
                Candidate.model_validate(
                    {"name": k, "value": v, "aliases": as_list(self.script.keys.aliases.get(v))}
                )
                for k, v in named.items()
            ],
            others=others,
            is_literal=True,
            entity=message,
        )
        question = Question(
            right=RIGHT if right else UNKNOWN,
            clarify=CLARIFY[language],
            no_mention=bool(keys.no_mention) and not right,
        )
        step = Step(
            kind="question",
            message=message,
            question=question,
            **common | {"about": len(self.subjects)},
        )
        candidates = Candidates.of(subject, language)
        texts = (
            t for s, pick in self.told for t in (s.text, s.reply, pick) if t and s.kind != "filler"
        )
        is_told = bool(right) and any(candidates.named_in(text, 0) for text in texts)
        more = {
            "traceable": is_told or not right,  # a value that has to be worked out is in no note
            "follow_up": f"{message} {FOLLOW_UPS[language]}" * is_told,
            "arm": self.arm,
            "draw": self.number,
            "habits": " ".join(habits_that_pass(self.told, candidates, question.right or "")),
        }
        self.subjects.append(subject.model_copy(update=more))
        self.told.append((step, None))
