"""Plays one job: a quartet under every protocol and variant that it still lacks."""

import asyncio
import traceback
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from soba_agent.errors import InputError
from soba_agent.hashing import number
from soba_agent.memory.inventory import Inventory
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.faults import Fault
from soba_agent.models.meter import Ledger, Meter, SharedCalls
from soba_agent.plugins.interfaces import Context
from soba_agent.protocols.diagnosis import replay_wrong_answers
from soba_agent.protocols.dialogue import dialogue
from soba_agent.protocols.state import Stated, TrialState, stated_in
from soba_agent.records import (
    Call,
    Message,
    Part,
    PluginCheck,
    ProtocolName,
    Purpose,
    Reply,
    Result,
    Scenario,
    Trace,
    Transcript,
)
from soba_agent.runs.agent_trial import agent_trial
from soba_agent.runs.intervention import intervene
from soba_agent.runs.jobs import Job
from soba_agent.runs.logprob_check import LogprobCheck
from soba_agent.runs.plugin_check import leak_check
from soba_agent.runs.readers import read_with
from soba_agent.runs.setup import Setup
from soba_agent.runs.setups import Setups
from soba_agent.scoring.score import result_of

PlayedTrial = tuple[Result, Trace]
FIRST_FAILED = "The {} trial failed, and this one is told its conclusions."
WRITING = ("summary", "confirmation")  # the purposes for which the summary model is called
_KINDS: dict[str, type[SystemMessage | HumanMessage | AIMessage]] = {
    "system": SystemMessage, "user": HumanMessage, "assistant": AIMessage,
}  # fmt: skip


@lru_cache(maxsize=1024)
def _converted(message: Message) -> BaseMessage:
    """A dialogue sends each message again in every later turn, and a copy is quicker to make."""
    return _KINDS[message.role](message.text)


def as_sent(
    endpoint: Endpoint, messages: Sequence[Message]
) -> tuple[Sequence[Message], list[BaseMessage]]:
    """For the transcript, and for the model."""
    sent = endpoint.as_sent([copy(_converted(message)) for message in messages])
    if len(sent) != len(messages):  # the system prompt was folded into the first turn
        messages = [Message(role="user", text=str(sent[0].text)), *messages[2:]]
    return messages, sent


def _waiting(setup: Setup, seconds: float) -> Setup:
    """The same, with a longer wait after each reply of its agent or each write of its store."""
    if seconds and setup.agents:
        return replace(setup, agents=replace(setup.agents, settle=setup.settle + seconds))
    if seconds and (stores := copy(setup.stores)):
        stores.settle += seconds
        return replace(setup, stores=stores)
    return setup


class JobRunner:
    def __init__(self, setups: Setups, concurrency: int) -> None:
        self._setups = setups
        self._slots = asyncio.Semaphore(concurrency)
        self._logprob_check = LogprobCheck(setups)

    async def play(self, job: Job, paid: Sequence[Call], ledger: Ledger) -> list[PlayedTrial]:
        """All of the job's results, or RunStopped once its calls in flight have been journalled."""
        shared = SharedCalls(ledger, job.quartet, job.replicate, paid)
        await self._logprob_check.passed(shared)
        names = {name for name, _, _ in job.parts}
        for name in sorted(names):
            if stores := self._setups[name].stores:
                await stores.check_paid_embedder(Meter(shared, name))
        trials = {
            (name, trial.name): trial
            for name in names
            for trial in self._setups[name].plan.quartets[job.quartet]
        }
        tasks: dict[Part, asyncio.Task[PlayedTrial]] = {}
        for name, protocol, arm in job.parts:  # the first arm comes before those that wait for it
            first = self._setups[name].plan.quartets.settings.sources[0]
            own = tasks.get((name, protocol, first)) or job.concluded.get((name, protocol))
            setup = _waiting(self._setups[name], job.waits.get(name, 0))
            if job.replays_summaries and setup.summariser and setup.replay is None:
                setup = replace(setup, replay=True)
            playing = self._trial(setup, protocol, trials[name, arm], shared, own)
            tasks[name, protocol, arm] = asyncio.create_task(playing)
        try:
            ended = await asyncio.gather(*tasks.values(), return_exceptions=True)
        finally:
            shared.cancel()
        played = []
        # An InputError is raised before any other, since it says what the user must change.
        for outcome in sorted(ended, key=lambda outcome: not isinstance(outcome, InputError)):
            if isinstance(outcome, BaseException):
                raise outcome
            played.append(outcome)
        return played

    async def check(self, job: Job, paid: Sequence[Call], ledger: Ledger) -> PluginCheck:
        """The leak check of the job's one variant."""
        return await leak_check(self._setups, job.parts[0][0], ledger)

    async def _trial(
        self,
        setup: Setup,
        protocol: ProtocolName,
        trial: Scenario,
        shared: SharedCalls,
        own: asyncio.Task[PlayedTrial] | Stated | None,
    ) -> PlayedTrial:
        """`own` gives the conclusions of the quartet's first trial."""
        runner = _TrialRunner(setup, Meter(shared, trial.id), shared)
        state = TrialState(trial, runner.ask, setup.plan.settings.readout)
        state.probes = setup.probes
        state.dispensable = runner.meter.dispensable
        timeout = self._setups.plugin_timeout
        if not setup.is_rehearsal:
            state.after_picks = partial(setup.plan.quartets.after_picks, trial)
        if reader := setup.readers.get(trial.arm):
            state.reader = partial(read_with, reader, timeout)
        if setup.intervention:
            state.intervention = partial(intervene, setup.intervention, timeout, trial.period)
            state.seen["intervened"] = False
        failure = error = details = None
        if any(step.relayed for step in trial.steps):
            state.relayed = (
                stated_in((await own)[0]) if isinstance(own, asyncio.Task) else own
            ) or {}
            error = None if state.relayed else FIRST_FAILED.format(setup.variant.sources[0])
        async with self._slots:
            try:
                if not error:
                    await runner.run(state, protocol)
            except Exception as raised:
                failure = raised
        # A failure that the meter saw comes first: a framework may have swallowed or wrapped it.
        if failure := runner.meter.failure or failure:
            error = self._setups.error_of(failure, shared.ledger)
            if not isinstance(failure, Fault):
                details = self._setups.redact("".join(traceback.format_exception(failure)))
        transcript = Transcript(turns=tuple(state.turns), error=error, traceback=details)
        result = result_of(
            state.scenario,
            transcript,
            **{"unmetered": state.seen.get("unmetered", 0)} if error else state.seen,
            protocol=protocol,
            variant=setup.plan.name,
            replicate=shared.replicate,
            usage=dict(sorted(runner.meter.usage.items())),
        )
        return result, Trace(state.scenario, transcript)


@dataclass
class _TrialRunner:
    """Connects one trial to its variant's model, store or agent."""

    setup: Setup
    meter: Meter
    shared: SharedCalls

    async def run(self, state: TrialState, protocol: ProtocolName) -> None:
        if agents := self.setup.agents:
            context = partial(self._context, state.scenario)
            opened = agents.for_trial(context, self.meter, self.shared.ledger.permit)
            await agent_trial(state, protocol, opened, agents.follows_up)
        elif protocol == "dialogue":
            await dialogue(state)
        else:
            await self._with_store(state)

    async def ask(
        self, purpose: Purpose, messages: Sequence[Message], **options: Any
    ) -> tuple[Sequence[Message], Reply]:
        endpoint = self.setup.summariser if purpose in WRITING else self.setup.endpoint
        assert endpoint is not None
        messages, sent = as_sent(endpoint, messages)
        other = options.pop("as_trial", None)
        return messages, await self.meter.call(endpoint, purpose, sent, options, as_trial=other)

    async def _with_store(self, state: TrialState) -> None:
        # Imported here, because a dialogue has no use for LangGraph.
        from soba_agent.protocols.memory import MemoryLoop, memory

        plan, stores = self.setup.plan, self.setup.stores
        assert stores
        context = self._context(state.scenario)
        labels: dict[str, str | int] = {"trial": state.scenario.id, "variant": plan.name}
        labels["replicate"] = self.shared.replicate
        async with stores.open(context, labels) as store:
            policy, replay = self.setup.policy, self.setup.replay
            inventory = await Inventory.of(store)
            await memory(MemoryLoop(state, policy, store, inventory, replay is not False))
        if replay or (replay is None and inventory.has_rewritten):
            await replay_wrong_answers(state, policy)

    def _context(self, trial: Scenario) -> Context:
        seed = number(
            2**31, self.setup.plan.quartets.settings.seed, trial.quartet, self.shared.replicate
        )
        return self.setup.context(self.meter, trial, seed)
