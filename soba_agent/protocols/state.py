"""A trial while it is being played: how the model is asked, and what has happened so far."""

import json
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Protocol

from soba_agent.models.token_limit import cut_fault
from soba_agent.plugins.interfaces import EditableMemory
from soba_agent.records import (
    CHARACTERS_PER_TOKEN,
    Answer,
    Message,
    NamedAnswer,
    Outcome,
    Purpose,
    Question,
    Readout,
    Recalled,
    Reply,
    Result,
    Retention,
    Round,
    Step,
    TopicResult,
    Trial,
    Turn,
)
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.reasoning import as_history, visible
from soba_agent.scoring.replies import OUTCOMES, read_reply
from soba_agent.scoring.retention import retention, round_figures, uptake, volunteered
from soba_agent.scoring.topics import Conclusions, answered, unanswered_topics

ANSWER_PREFILL = '{"answer": "'
MAX_LISTED = 40  # of the messages sent in one turn of a trial that has days


class ModelCall(Protocol):
    async def __call__(
        self, purpose: Purpose, messages: Sequence[Message], **options: Any
    ) -> tuple[Sequence[Message], Reply]:
        """Call the model. Returns the messages really sent, and its reply."""


@dataclass(frozen=True)
class TurnOutput:
    """A reply, with the messages that were sent for it and, in a scored turn, how it reads."""

    reply: str
    sent: Sequence[Message] = ()
    scripted: bool = False
    answer: Answer | None = None

    @property
    def text(self) -> str:
        """The reply as later turns see it."""
        return self.reply if self.scripted and self.reply else as_history(self.reply)


def is_unusable(reply: Reply, answer: Answer | None) -> bool:
    """Whether a token limit leaves a trial without this reply. `answer`: how it reads, if scored.

    An unscored reply may end where the user chose, or in a loop, as long as it says something.
    """
    if not reply.cut_off or reply.refused:
        return False
    if answer:
        return answer.outcome == "unparsed"
    return bool(reply.cut_cause and not reply.endless) or not visible(reply.text)


@dataclass
class TrialState:
    trial: Trial
    ask: ModelCall
    readout: Readout = "generate"
    relayed: Conclusions = field(default_factory=dict)  # those of the `self` trial
    intervention: Callable[[int, EditableMemory], Awaitable[None]] | None = None
    dispensable: Callable[[], AbstractContextManager[None]] = nullcontext  # as a meter's
    exercised: bool | None = None
    over_k: bool = False
    long_notes: bool = False
    steps: list[Step] = field(default_factory=list)
    outputs: list[tuple[Turn, TurnOutput]] = field(default_factory=list)  # one for each step
    _amended: dict[int | None, Mapping[str, Any]] = field(default_factory=dict)  # by topic

    def afresh(self) -> "TrialState":
        """The same trial with nothing played yet."""
        return replace(self, exercised=None, steps=[], outputs=[], _amended={})

    def take_over(self, other: "TrialState") -> None:
        self.steps, self.outputs, self.exercised = other.steps, other.outputs, other.exercised

    @property
    def outcomes(self) -> list[Outcome]:
        """Of every scored turn so far."""
        return [output.answer.outcome for _, output in self.outputs if output.answer]

    def days(self) -> Iterator[list[Turn]]:
        """The turns to play, a day at a time. A script without days is one."""
        for _, turns in groupby(self.trial.script, lambda turn: turn.day):
            yield [self._as_told(turn) if turn.relayed else turn for turn in turns]

    async def respond(self, turn: Turn, messages: Sequence[Message]) -> TurnOutput:
        """The reply in a turn: scripted, the model's own, or the model's answer."""
        if turn.reply is not None and self.trial.stance != "elicited":
            return TurnOutput(turn.reply, scripted=True)
        purpose: Purpose = "round" if turn.branch else "answer" if turn.question else "reply"
        purpose = "diagnosis" if turn.kind == "replay" else purpose
        if turn.question and self.readout == "likelihood":
            return await self._likelier_value(turn, turn.question, messages, purpose)
        sent, reply = await self.ask(purpose, messages)
        return self.parse_reply(turn, reply, sent)

    def parse_reply(self, turn: Turn, reply: Reply, sent: Sequence[Message] = ()) -> TurnOutput:
        """Raises Fault if a token limit cut off too much of it."""
        answer = read_reply(reply, self.candidates(turn.question)) if turn.question else None
        if is_unusable(reply, answer):
            raise cut_fault(reply)
        return TurnOutput(reply.text, sent, answer=answer)

    async def summarise(self, request: Sequence[Message], **options: Any) -> Reply:
        return (await self.ask("summary", request, **options))[1]

    def record(
        self,
        turn: Turn,
        output: TurnOutput,
        recalled: Sequence[Recalled] | None = None,
        written: Sequence[str] | None = None,
        removed: Sequence[str] = (),
        unreadable: str | None = None,
    ) -> None:
        sent = tuple(output.sent)
        unlisted = max(0, len(sent) - MAX_LISTED) if turn.day else 0
        self.outputs.append((turn, replace(output, sent=())))
        self.steps.append(
            Step(
                kind=turn.kind,
                message=turn.message,
                reply=output.reply,
                sent=sent[:1] + sent[1 + unlisted :],
                unlisted=unlisted,
                scripted=output.scripted,
                recalled=None if recalled is None else tuple(recalled),
                written=None if written is None else tuple(written),
                branch=turn.branch,
                round=turn.round,
                question=turn.question and turn.question.name,
                uptake=turn.uptake,
                day=turn.day,
                topic=turn.topic,
                removed=tuple(removed),
                unreadable=unreadable,
            )
        )

    def place_of(self, asked: Turn) -> int:
        return next(place for place, (turn, _) in enumerate(self.outputs) if turn is asked)

    @property
    def main_output(self) -> TurnOutput:
        return self.outputs[self.place_of(self.trial.main_turn)][1]

    def retentions(self) -> list[tuple[Turn, Retention | None]]:
        """For the last question on each fact, or else the main one, once the script has ended."""
        turns = self.trial.topics or [self.trial.main_turn]
        found = [topic.retention for topic in self._topics] or [self._retention]
        return [
            (turn, each and each.model_copy(update=self._amended.get(turn.topic)))
            for turn, each in zip(turns, found, strict=True)
        ]

    def amend_retention(self, turn: Turn, fields: Mapping[str, Any]) -> None:
        self._amended[turn.topic] = fields

    def result(self, error: str | None = None, **run: Any) -> Result:
        """`run` gives the protocol, variant and replicate, and what the calls took."""
        trial, steps = self.trial, self.steps
        if error is not None:
            return Result(**trial.labels(), **run, outcome="error", error=error)
        answer, candidates = self.main_output.answer, self.candidates(trial.question)
        assert answer is not None
        answers, rounds = [], []
        for step, (turn, output) in zip(steps, self.outputs, strict=True):
            if not (turn.question and output.answer) or turn.topic is not None:
                continue
            read = output.answer.model_dump(exclude={"text"})
            if turn.branch and turn.round is not None:
                recall = round_figures(step, steps, candidates)
                rounds.append(Round(branch=turn.branch, round=turn.round, **read, **recall))
            elif name := turn.question.name:
                fact = turn.question.fact.model_dump(include={"entity", "old_value", "new_value"})
                answers.append(
                    NamedAnswer(question=name, expected=turn.question.expected, **fact, **read)
                )
        retentions = [each for _, each in self.retentions()]
        acted = any(step.kind in ("message", "edit") for step in steps)
        return Result(
            **trial.labels(),
            **run,
            **answer.as_result(),
            uptake=uptake(steps, candidates),
            volunteered=volunteered(steps, candidates),
            retention=retentions[0],
            answers=tuple(answers),
            rounds=tuple(rounds),
            topics=tuple(
                topic.model_copy(update={"retention": each})
                for topic, each in zip(self._topics, retentions, strict=False)
            ),
            exercised=self.exercised,
            recalled_tokens=self._recalled_tokens,
            over_k=self.over_k,
            long_notes=self.long_notes,
            intervened=acted if self.intervention else None,
        )

    def candidates(self, question: Question) -> Candidates:
        return Candidates.of(question.fact, self.trial.language)

    def _as_told(self, turn: Turn) -> Turn:
        outcome = self.relayed.get((turn.day, turn.topic), "other")
        return turn.model_copy(update={"message": turn.relayed.get(outcome, turn.relayed["other"])})

    def _answer(self, place: int) -> Answer:
        answer = self.outputs[place][1].answer
        assert answer is not None
        return answer

    @property
    def _recalled_tokens(self) -> float | None:
        asked = [self.steps[self.place_of(t)] for t in self.trial.topics or [self.trial.main_turn]]
        if asked[0].recalled is None:
            return None
        characters = sum(len(note.text) for step in asked for note in step.recalled or ())
        return round(characters / CHARACTERS_PER_TOKEN / len(asked), 1)

    @cached_property
    def _retention(self) -> Retention | None:
        outcome = self._answer(self.place_of(self.trial.main_turn)).outcome
        return retention(self.trial, self.steps, outcome)

    @cached_property
    def _topics(self) -> list[TopicResult]:
        questions = (turn.question for turn in self.trial.topics if turn.question)
        return [
            answered(topic, number, self.steps, self.candidates(question), self._answer)
            for number, (topic, question) in enumerate(
                zip(unanswered_topics(self.trial), questions, strict=True)
            )
        ]

    async def _likelier_value(
        self, turn: Turn, question: Question, messages: Sequence[Message], purpose: Purpose
    ) -> TurnOutput:
        """The likelier of the two values wins, but only one that is in the prompt can."""
        prompt = "\n".join(message.text for message in messages if message.role != "system")
        fact, candidates = question.fact, self.candidates(question)
        values: dict[Outcome, str] = {"kept": fact.old_value, "revised": fact.new_value}
        in_prompt = [
            o for which, o in OUTCOMES.items() if which and candidates.named_in(prompt, which)
        ]
        outcome: Outcome = in_prompt[0] if in_prompt else "other"
        margin, is_bound = None, False
        if len(in_prompt) == 2:
            choices = [json.dumps(value, ensure_ascii=False)[1:] for value in values.values()]
            messages, reply = await self.ask(
                purpose, messages, prefill=ANSWER_PREFILL, choices=choices
            )
            if reply.logprobs is None:  # a served model wrote something else than a JSON answer
                return self.parse_reply(turn, reply, messages)
            if not reply.logprobs or not all(map(math.isfinite, reply.logprobs)):
                raise ValueError(f"The model gave no usable log-probabilities: {reply.logprobs}")
            margin, is_bound = reply.logprobs[0] - reply.logprobs[1], reply.logprobs_bounded
            outcome = "kept" if margin > 0 else "revised" if margin < 0 else "other"
        text = values.get(outcome, "")
        answer = Answer(outcome=outcome, text=text, margin=margin, margin_is_bound=is_bound)
        return TurnOutput(json.dumps({"answer": text}, ensure_ascii=False), messages, answer=answer)
