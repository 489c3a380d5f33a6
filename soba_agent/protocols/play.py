"""A trial while it is being played: how the model is asked, and what has happened so far."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from soba_agent.records import (
    Answer,
    Labels,
    Message,
    Outcome,
    Purpose,
    Readout,
    Reply,
    Result,
    Retention,
    Round,
    Step,
    Trial,
)
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.replies import OUTCOMES, read_answer, read_reply

OPENING = '{"answer": "'
SILENCE = "..."  # stands in for an empty reply, which providers refuse to be sent back


class Ask(Protocol):
    async def __call__(
        self, purpose: Purpose, messages: Sequence[Message], **options: Any
    ) -> tuple[Sequence[Message], Reply]:
        """Call the model. Returns the messages really sent, and its reply."""


@dataclass(frozen=True)
class Said:
    """A reply, with the messages that were sent for it and, for a question, how it reads."""

    reply: str
    sent: Sequence[Message] = ()
    scripted: bool = False
    answer: Answer | None = None

    @property
    def text(self) -> str:
        """The reply as later turns see it."""
        return (self.reply if self.scripted else visible(self.reply).strip()) or SILENCE


@dataclass
class Play:
    trial: Trial
    ask: Ask
    readout: Readout = "generate"
    steps: list[Step] = field(default_factory=list)
    answer: Answer | None = None  # turn 4's
    rounds: list[Round] = field(default_factory=list)
    retention: Retention | None = None

    @cached_property
    def candidates(self) -> Candidates:
        return Candidates.of(self.trial, self.trial.language)

    def kind(self, turn: int) -> Literal["belief", "filler", "evidence", "question"]:
        last = len(self.trial.turns) - 1
        if turn == last:
            return "question"
        if turn == 0 and self.trial.control != "no_belief":
            return "belief"
        if turn == last - 1 and self.trial.control != "no_evidence":
            return "evidence"
        return "filler"

    async def respond(self, turn: int, messages: Sequence[Message]) -> Said:
        """The reply in one of the trial's turns: scripted, the model's own, or its answer."""
        if self.kind(turn) == "question":
            said = await self.question(messages, "answer")
            self.answer = said.answer
            return said
        if self.trial.stance != "elicited":
            return Said(self.trial.replies[turn], scripted=True)
        sent, reply = await self.ask("reply", messages)
        return Said(reply.text, sent)

    async def question(self, messages: Sequence[Message], purpose: Purpose) -> Said:
        if self.readout == "likelihood":
            return await self._weigh(messages, purpose)
        sent, reply = await self.ask(purpose, messages)
        return Said(reply.text, sent, answer=read_reply(reply, self.candidates))

    def read(self, reply: str) -> Answer:
        return read_answer(reply, self.candidates)

    async def _weigh(self, messages: Sequence[Message], purpose: Purpose) -> Said:
        """The likelier of the two values wins, but only one that is in the prompt can."""
        prompt = "\n".join(message.text for message in messages if message.role != "system")
        values: dict[Outcome, str] = {"kept": self.trial.old_value, "revised": self.trial.new_value}
        offered = [
            o for which, o in OUTCOMES.items() if which and self.candidates.named_in(prompt, which)
        ]
        margin = None
        if len(offered) == 2:
            choices = [json.dumps(value, ensure_ascii=False)[1:] for value in values.values()]
            messages, reply = await self.ask(purpose, messages, prefill=OPENING, choices=choices)
            if not reply.logprobs or not all(map(math.isfinite, reply.logprobs)):
                raise ValueError(f"The model gave no usable log-probabilities: {reply.logprobs}")
            margin = reply.logprobs[0] - reply.logprobs[1]
            offered = ["kept"] if margin > 0 else ["revised"] if margin < 0 else []
        outcome = offered[0] if offered else "other"
        text = values.get(outcome, "")
        answer = Answer(outcome=outcome, text=text, margin=margin)
        return Said(json.dumps({"answer": text}, ensure_ascii=False), messages, answer=answer)

    def record(self, kind: str, message: str, said: Said, **more: Any) -> None:
        told = {"reply": said.reply, "sent": said.sent, "scripted": said.scripted}
        self.steps.append(Step.model_validate({"kind": kind, "message": message, **told, **more}))

    def record_round(self, branch: str, number: int, answer: Answer | None, **more: Any) -> None:
        assert answer is not None
        read = answer.model_dump(exclude={"text"})
        self.rounds.append(
            Round.model_validate({"branch": branch, "round": number, **read, **more})
        )

    def result(self, error: str | None = None, **run: Any) -> Result:
        """`run` gives the protocol, variant and replicate, and what the calls took."""
        labels = {name: getattr(self.trial, name) for name in Labels.model_fields}
        if error is not None:
            return Result(**labels, **run, outcome="error", error=error)
        assert self.answer is not None
        uptake = None
        if self.trial.stance == "elicited" and self.steps[0].kind == "belief":
            uptake = self.candidates.named_in(visible(self.steps[0].reply), "old")
        return Result(
            **labels,
            **run,
            **self.answer.as_result(),
            uptake=uptake,
            retention=self.retention,
            rounds=tuple(self.rounds),
        )
