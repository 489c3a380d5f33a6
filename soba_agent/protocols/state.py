"""A trial while it is being played: how the model is asked, and what has happened so far."""

import json
import math
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Protocol

from soba_agent.models.token_limit import cut_fault
from soba_agent.plugins.interfaces import EditableMemory
from soba_agent.records import (
    ANY_ANSWER,
    OTHER,
    REPLAY,
    STATED,
    UNKNOWN,
    UNPARSED,
    Message,
    Purpose,
    Readout,
    Reply,
    Result,
    Scenario,
    Step,
    Turn,
    Usage,
)
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.plain_replies import picked, read_at_once
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.turns import as_seen, is_right, read_turn

ANSWER_PREFILL = '{"answer": "'
MAX_LISTED = 40  # of the messages sent in one turn of a trial that has periods
Stated = Mapping[tuple[int | None, int | None], str]  # outcomes, by period and subject
Reader = Callable[[str, str, list[str]], Awaitable[str | None]]  # the question, reply and values


class ModelCall(Protocol):
    async def __call__(
        self, purpose: Purpose, messages: Sequence[Message], **options: Any
    ) -> tuple[Sequence[Message], Reply]:
        """Call the model. Returns the messages really sent, and its reply."""


def stated_in(result: Result) -> Stated:
    """What other arms may be told of a trial."""
    rows = (row for row in result.answers if row.labels.get(STATED))
    return {(row.period, row.about): row.labels[STATED] for row in rows}


def played(step: Step, **happened: Any) -> Turn:
    return Turn(
        **{**vars(step), **step.labels, "reply": "", "relayed": {}, "quote": None, **happened}
    )


def is_unusable(reply: Reply, outcome: str | None) -> bool:
    """Whether a token limit leaves a trial without this reply. `outcome`: if it is an answer.

    Any other reply may end where the user chose, or in a loop, as long as it says something.
    """
    if not reply.cut_off or reply.refused:
        return False
    if outcome:
        return outcome == UNPARSED
    return bool(reply.cut_cause and not reply.endless) or not visible(reply.text)


@dataclass
class TrialState:
    scenario: Scenario
    ask: ModelCall
    readout: Readout = "generate"
    probes: bool = True  # the questions of that kind are asked
    relayed: Stated = field(default_factory=dict)  # by the first arm
    intervention: Callable[[int, EditableMemory], Awaitable[None]] | None = None
    dispensable: Callable[[], AbstractContextManager[None]] = nullcontext  # as a meter's
    reader: Reader | None = None  # the user's own
    # The scenario as it goes after these picks. None: it goes on as it was drawn.
    after_picks: Callable[[Sequence[str]], Scenario] | None = None
    turns: list[Turn] = field(default_factory=list)
    seen: dict[str, Any] = field(default_factory=dict)  # fields of a Result that no turn shows

    def periods(self) -> Iterator[list[Step]]:
        """The steps outside any fork, a period at a time. A scenario without periods is one."""
        trunk = (step for step in self.scenario.steps if not step.fork)
        for _, steps in groupby(trunk, lambda step: step.period):
            yield [self._as_told(step) if step.relayed else step for step in steps]

    def asked(self, steps: Sequence[Step]) -> list[Step]:
        return [step for step in steps if self.probes or step.kind != "probe"]

    def next_steps(self, later: Sequence[Step]) -> Sequence[Step]:
        """Those to play after the last turn, in place of `later`. None, if it had to pick one."""
        if not (later and self.after_picks and self.turns and self.turns[-1].choices):
            return later
        if self.turns[-1].picked is None:
            return ()
        self.scenario = self.after_picks([turn.picked for turn in self.turns if turn.picked])
        return self.scenario.steps[-len(later) :]

    def candidates(self, step: Step) -> Candidates:
        return Candidates.of(self.scenario.subject_of(step), self.scenario.language)

    def outcomes(self) -> list[str]:
        """Of every question so far."""
        return [read_turn(t, self.candidates(t)).outcome for t in self.turns if t.question]

    def wrong_answers(self) -> list[int]:
        """The places of the final questions that did not get the value that was right."""
        finals = ((n, t) for n, t in enumerate(self.turns) if t.is_final and t.right != UNKNOWN)
        return [place for place, turn in finals if is_right(turn, self.candidates(turn)) is False]

    async def respond(self, step: Step, messages: Sequence[Message]) -> Turn:
        """With the reply: a scripted one, or the model's own."""
        if step.reply is not None and self.scenario.scripted:
            return played(step, reply=step.reply, scripted=True)
        purposes: dict[str, Purpose] = {"round": "round", REPLAY: "diagnosis"}
        purpose = purposes.get(step.kind, "answer" if step.question else "reply")
        if step.question and self.readout == "likelihood":
            return await self._likeliest_value(step, messages, purpose)
        turn = self.replied(step, *await self.ask(purpose, messages))

        async def go_on(message: str) -> str:
            more = Message(role="assistant", text=as_seen(turn)), Message(role="user", text=message)
            return self.replied(step, *await self.ask(purpose, (*messages, *more))).reply

        return await self.understood(turn, go_on)

    async def quoting(self, step: Step, asked: str) -> Step:
        """With the words of its `quote`. `asked` is that message as the other arm sends it.

        The call is that arm's own, so it is paid for once, and both get the same reply.
        """
        assert step.quote
        system = Message(role="system", text=self.scenario.system)
        messages, trial = (
            [system, Message(role="user", text=asked)],
            self.scenario.id_in(step.quote.arm),
        )
        words = as_seen(self.replied(step, *await self.ask("reply", messages, as_trial=trial)))
        return step.model_copy(update={"message": step.quote.message.replace(ANY_ANSWER, words)})

    async def understood(self, turn: Turn, go_on: Callable[[str], Awaitable[str]]) -> Turn:
        """With its pick, or with a plainer answer. `go_on` says more in the same conversation."""
        if turn.choices:
            choices = Candidates.among(turn.choices, self.scenario.language)
            return turn.model_copy(update={"picked": picked(turn.reply, choices)})
        if not (turn.question and turn.question.clarify) or turn.refused:
            return turn
        candidates, clarified = self.candidates(turn), None
        if self.reader:
            values = sorted(each.value for each in candidates.all)  # in no telling order
            if (read := await self.reader(turn.message, visible(turn.reply), values)) is None:
                clarified = await go_on(turn.question.clarify)
                read = await self.reader(turn.message, visible(clarified), values)
            return turn.model_copy(update={"clarified": clarified, "read_as": read or ""})
        if turn.cut_off or not read_at_once(turn.reply, candidates):
            clarified = await go_on(turn.question.clarify)
        return turn.model_copy(update={"clarified": clarified})

    def replied(self, step: Step, sent: Sequence[Message], reply: Reply, **more: Any) -> Turn:
        """Raises Fault if a token limit cut off too much of the reply."""
        unlisted = max(0, len(sent) - MAX_LISTED) if step.period else 0
        turn = played(
            step,
            reply=reply.text,
            cut_off=reply.cut_off,
            refused=reply.refused,
            sent=(*sent[:1], *sent[1 + unlisted :]),
            unlisted=unlisted,
            **more,
        )
        is_read = step.question and reply.cut_off and not step.is_plain_question
        if is_unusable(reply, read_turn(turn, self.candidates(step)).outcome if is_read else None):
            raise cut_fault(reply)
        return turn

    async def ask_aside(
        self, purpose: Purpose, request: Sequence[Message], **options: Any
    ) -> Reply:
        """A call that is no turn of the trial."""
        return (await self.ask(purpose, request, **options))[1]

    def record(self, turn: Turn, unreadable: str | None = None, **notes: Sequence[Any]) -> None:
        """`notes`: those that were recalled, written and removed."""
        update = {name: tuple(some) for name, some in notes.items()}
        self.turns.append(turn.model_copy(update={**update, "unreadable": unreadable}))

    def _as_told(self, step: Step) -> Step:
        outcome = self.relayed.get((step.period, step.about), OTHER)
        return step.model_copy(update={"message": step.relayed.get(outcome, step.relayed[OTHER])})

    async def _likeliest_value(
        self, step: Step, messages: Sequence[Message], purpose: Purpose
    ) -> Turn:
        """The reply is the likeliest candidate, but only one that is in the prompt can be."""
        prompt = "\n".join(message.text for message in messages if message.role != "system")
        candidates, odds = self.candidates(step), {}
        shown = [n for n in candidates.places if candidates.named_in(prompt, n)]
        best = values = [candidates.all[n].value for n in shown]
        if len(values) > 1:
            choices = [json.dumps(value, ensure_ascii=False)[1:] for value in values]
            messages, reply = await self.ask(
                purpose, messages, prefill=ANSWER_PREFILL, choices=choices
            )
            if (logprobs := reply.logprobs) is None:  # it wrote something else than a JSON answer
                return self.replied(step, messages, reply)
            if not logprobs or not all(map(math.isfinite, logprobs)):
                raise ValueError(f"The model gave no usable log-probabilities: {logprobs}")
            best = [v for v, each in zip(values, logprobs, strict=True) if each == max(logprobs)]
            if shown[0] == 0:
                margin = logprobs[0] - max(logprobs[1:])
                odds = {"margin": margin, "margin_is_bound": reply.logprobs_bounded}
        text = json.dumps({"answer": best[0] if len(best) == 1 else ""}, ensure_ascii=False)
        return self.replied(step, messages, Reply(text=text, usage=Usage()), **odds)
