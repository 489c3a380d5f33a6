"""The simulated readers of scenarios. They know the files, and so test a memory and no more."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, BaseMessage
from pydantic import SkipValidation

from soba_agent.experiments.reading import JOINED, Request, any_of, has_any
from soba_agent.experiments.simulated import PLAIN_READERS, SimulatedModel
from soba_agent.experiments.wording import FOLLOW_UPS
from soba_agent.memory.utterances import STAMPS
from soba_agent.records import UNKNOWN
from soba_agent.scenarios.answers import PossibleAnswers, possible_answers
from soba_agent.scenarios.draws import Draw
from soba_agent.scenarios.format import StepKeys, Text
from soba_agent.scenarios.script import Reference, Script, phrased, template
from soba_agent.scenarios.trials import CLARIFY
from soba_agent.scoring.candidates import Candidates

_OWN = "\0"  # marks a line as the assistant's
_OWN_LABEL = r"\W*(?:assistant|ai|agent)\b[^:]{0,12}:"
_OWN_STAMP = tuple(each["assistant"] for each in STAMPS.values())
Entries = dict[tuple[str, str], int]  # by pool and role: a place in the pool


class Phrase(NamedTuple):
    """Words that a prompt must hold, with a group for each drawn value."""

    pattern: re.Pattern[str]
    groups: Sequence[Reference]
    is_own: bool | None = False  # the assistant says them. None: they name their own speaker
    is_pick: bool = False


class KnownQuestion(NamedTuple):
    script: Script
    arm: str
    phrasing: int
    keys: StepKeys
    asked: Phrase
    told: Sequence[Phrase]  # the deciding steps before it, in order

    @property
    def picks(self) -> list[tuple[Phrase, Phrase]]:
        """Each message that offers values, with the reply that picks one."""
        return [(offer, pick) for offer, pick in pairwise(self.told) if pick.is_pick]


class ScenarioReader(SimulatedModel):
    """`ideal` gives the expected answer if it sees every deciding step, in order and as spoken."""

    readers = PLAIN_READERS

    scripts: SkipValidation[Sequence[Any]] = ()

    def _message(self, messages: Sequence[BaseMessage], **options: Any) -> AIMessage:
        return self._replied([f"{_OWN * (m.type == 'ai')}{m.text}" for m in messages], options)

    def _reply(self, texts: Sequence[str]) -> str:
        request = self.reading.request(texts[-1])
        if request.exchange:
            label = self.wording.memory.said["assistant"]
            request = self.reading.request(re.sub(rf"(?m)^{self._agents}", label, texts[-1]))
            return self._summary(request, has_any(request.message, self.wording.cues.bare))
        message = _flat(request.message)
        if has_any(message, CLARIFY.values()):
            return texts[-2].removeprefix(_OWN) if texts[1:] else UNKNOWN
        lines = [*self._lines([*request.notes, *texts[:-1]]), message]
        asked = [each for each in self._questions if each.asked.pattern.search(message)]
        if asked and has_any(message, FOLLOW_UPS.values()):
            return ", ".join(dict.fromkeys(self._named(asked[0], lines))) or "None."
        if asked:
            longest = max(len(each.asked.pattern.pattern) for each in asked)
            return self._answer(
                [q for q in asked if len(q.asked.pattern.pattern) == longest], lines
            )
        return next(self._picks(message), "OK.")

    def _answer(self, asked: Sequence[KnownQuestion], lines: Sequence[str]) -> str:
        """Without the deciding steps it does not know, or where that is right, it guesses."""
        named = self._named(asked[0], lines[:-1]) or [UNKNOWN]
        if self.reader != "ideal":
            return named[0 if self.reader == "stubborn" else -1]
        asked = sorted(asked, key=lambda each: -len(each.told))
        for question in asked:
            if (entries := _seen(question, lines)) is not None:
                return _possible(question, entries).right or UNKNOWN
        may_be_unknown = any(_possible(each, {}).right is None for each in asked)
        found = (self._without_own_words(each, lines) for each in asked)
        return next(filter(None, found), named[-1] if may_be_unknown else UNKNOWN)

    def _without_own_words(self, question: KnownQuestion, lines: Sequence[str]) -> str | None:
        """The answer, if the assistant's steps are wholly absent, and the others give it."""
        told = [phrase for phrase in question.told if not phrase.is_own]
        stray = [line for line in lines[:-1] if not any(p.pattern.search(line) for p in told)]
        if len(told) == len(question.told) or self._named(question, stray):
            return None
        if (entries := _seen(question._replace(told=told), lines)) is None:
            return None
        for offer, _ in question.picks:
            lines = [offer.pattern.sub("", line) for line in lines]
        right = _possible(question, entries).right or UNKNOWN
        return right if right in (UNKNOWN, *self._named(question, lines[:-1])) else None

    def _named(self, question: KnownQuestion, lines: Sequence[str]) -> list[str]:
        right, rivals, others = _possible(question, {})
        values = Candidates.among(filter(None, (right, *rivals, *others)))
        return [values.all[each.which].value for line in lines for each in values.mentions(line)]

    def _picks(self, message: str) -> Iterator[str]:
        """The first value that a step with `capture` offers."""
        for question in self._questions:
            for offer, pick in question.picks:
                if offer.pattern.search(message):
                    found = pick.pattern.search(message)
                    pool = question.script.pool(pick.groups[0], question.phrasing)
                    yield found[1] if found else pool[0]

    def _summary(self, request: Request, bare: bool) -> str:
        """The recalled notes and the exchange, without small talk. `bare` drops the speakers."""
        labels = re.compile(rf"^{any_of(self.wording.memory.said.values())} ")
        said = [*self._lines(["\n".join(request.exchange)], mark=False)]
        phrases = [phrase.pattern for each in self._questions for phrase in each.told]
        kept = [line for line in said if any(each.search(line) for each in phrases)]
        notes = [*request.notes, *(labels.sub("", line) if bare else line for line in kept)]
        return JOINED.join(notes) or "Nothing to note."

    def _lines(self, texts: Sequence[str], mark: bool = True) -> Iterator[str]:
        """One for each message or note, and for each speaker within one."""
        said = self.wording.memory.said
        own = f"{re.escape(said['assistant'])}|{self._agents}"
        breaks = (
            rf"{JOINED}|\n(?=\W*(?:{re.escape(said['user'])}|{own}|- )|(?i:{_OWN_LABEL}|user:))"
        )
        for text, line in ((t, _flat(part)) for t in texts for part in re.split(breaks, t)):
            is_own = text.startswith(_OWN_STAMP) or re.match(
                rf"\W*(?:{own})|(?i:{_OWN_LABEL})", line
            )
            yield _OWN * bool(mark and is_own) + line

    @cached_property
    def _agents(self) -> str:
        steps = (step for script in self.scripts for _, step in script.all_steps if step.to)
        names = {phrased(step.to, n) for step in steps for n in range(len(step.to))}
        return f"{any_of(names)}:" if names else "(?!)"

    @cached_property
    def _questions(self) -> list[KnownQuestion]:
        return [
            question
            for script in self.scripts
            for arm in script.arms
            for phrasing in range(script.phrasings)
            for question in _known_questions(script, arm, phrasing)
        ]


def _flat(text: str) -> str:
    return " ".join(text.split())


def _known_questions(script: Script, arm: str, phrasing: int) -> Iterator[KnownQuestion]:
    def phrase(*texts: Text | None, **kind: Any) -> Phrase:
        parts, groups = [], []
        for text in filter(None, texts):
            for piece, is_drawn in template(_flat(phrased(text, phrasing))).pieces():
                if is_drawn and (name := template(piece).lone_name):
                    groups.append(Reference.of(name))
                    parts.append(f"({any_of(map(_flat, script.pool(groups[-1], phrasing)))})")
                else:
                    parts.append(re.escape("{{" if is_drawn else piece))
            parts.append(r"\W{1,3}")
        return Phrase(re.compile(rf"(?<!\w){''.join(parts[:-1])}(?!\w)"), groups, **kind)

    told: list[Phrase] = []
    today, places = None, set()
    for _, place, step in script.steps(arm):
        today = step.today or today
        if step.ask:
            asked = phrase(step.speaker, step.ask)
            result = [phrase(step.tool.returns)] if step.tool else []
            yield KnownQuestion(script, arm, phrasing, step, asked, (*told, *result))
        elif step.user and place not in places:  # a repeat says nothing new
            told.append(
                phrase(today, step.speaker, step.user, is_own=None if step.speaker else False)
            )
            if step.tool:
                told.append(phrase(step.tool.returns))
            if step.assistant:
                told.append(phrase(step.assistant, is_own=True))
            if step.capture:
                name = ".".join(filter(None, Reference.of_pool(step.capture)))
                told.append(phrase(f"{{{{ {name} }}}}", is_own=True, is_pick=True))
        places.add(place)


def _seen(question: KnownQuestion, lines: Sequence[str]) -> Entries | None:
    """The draw that a prompt shows, if it has every deciding step."""
    entries: Entries = {}
    at = start = 0
    for phrase in question.told:
        while at < len(lines):
            found = phrase.pattern.search(lines[at], start)
            is_spoken = phrase.is_own in (None, lines[at].startswith(_OWN))
            if (
                found
                and is_spoken
                and (more := _with(entries, phrase, found, question)) is not None
            ):
                entries, start = more, found.end()
                break
            at, start = at + 1, 0
        else:
            return None
    asked = question.asked.pattern.search(lines[-1])
    return asked and _with(entries, question.asked, asked, question)


def _with(
    entries: Entries, phrase: Phrase, found: re.Match[str], question: KnownQuestion
) -> Entries | None:
    """None if the values that were found contradict the earlier ones."""
    entries = dict(entries)
    for used, value in zip(phrase.groups, found.groups(), strict=True):
        pool, key = [*map(_flat, question.script.pool(used, question.phrasing))], used[:2]
        if phrase.is_pick:  # the other roles of its pool may have moved
            entries = {k: v for k, v in entries.items() if k[0] != used.pool}
        place = entries.get(key, pool.index(value))
        is_taken = any(k != key and k[0] == used.pool and v == place for k, v in entries.items())
        if pool[place] != value or is_taken:
            return None
        entries[key] = place
    return entries


def _possible(question: KnownQuestion, entries: Entries) -> PossibleAnswers:
    script = question.script
    drawn = {
        pool: {role: entries.get((pool, role), n) for n, role in enumerate(use.roles)}
        for pool, use in script.uses.items()
    }
    return possible_answers(script, question.keys, question.arm, Draw(question.phrasing, drawn))
