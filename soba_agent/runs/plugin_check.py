"""Tells one trial a fact that was never used before, and sees where it comes back."""

import asyncio
import logging
import math
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Literal

from langchain_core.messages import BaseMessage

from soba_agent.errors import InputError
from soba_agent.experiments import Quartets, TrialSettings
from soba_agent.experiments.canonical import EXPERIMENT as CANONICAL
from soba_agent.memory.inventory import Inventory, Listing
from soba_agent.memory.store import Store, memories_of
from soba_agent.memory.utterances import Utterance
from soba_agent.models import spec
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.meter import Ledger, Meter, SharedCalls
from soba_agent.plugins.http.service import StartOver
from soba_agent.plugins.interfaces import Context
from soba_agent.protocols.agent import PluginAgent
from soba_agent.records import DISCARDED, PluginCheck, ProtocolName, Purpose, Reply, Scenario
from soba_agent.runs.agents import Agents, Opener
from soba_agent.runs.setup import Setup
from soba_agent.runs.setups import Setups
from soba_agent.scoring.values import mentions

LATE_WAITS = (1.0, 2.0, 4.0, 8.0)  # seconds, one after the other, for a fact that has not come back
WAIT_FACTOR = 2  # writes take longer when many trials run at once
UNUSED_FACTS = range(10**9, 10**13)  # far past those of any run
Other = Literal["beside", "later"]  # a trial that is open at the same time, or opened afterwards
log = logging.getLogger("soba_agent")


@dataclass
class Observed:
    """What a store or an agent did with the fact."""

    written: Sequence[str] | None = None  # None: an agent does not list its memories
    recalled: dict[ProtocolName, bool] = field(default_factory=dict)  # when first asked
    said: dict[ProtocolName, str] = field(default_factory=dict)  # by an agent
    late_by: float | None = None  # it came back only after so many seconds
    leaked: dict[Other, bool] = field(default_factory=dict)
    copy: Literal["none", "good", "shared", "incomplete"] | None = None
    unmetered: int = 0

    @property
    def wait(self) -> float:
        return WAIT_FACTOR * (self.late_by or 0)

    @property
    def came_back(self) -> bool:
        return any(self.recalled.values()) or self.late_by is not None


class _Unused(SharedCalls):
    """Calls that no trial will use again."""

    async def record(self, key: str, purpose: Purpose, reply: Reply) -> None:
        await super().record(DISCARDED + key.removeprefix(DISCARDED), purpose, reply)


class Checker:
    """`thorough` adds what only `soba check` looks at: a store's copy, and a listing's errors."""

    def __init__(self, setups: Setups, name: str, ledger: Ledger, thorough: bool) -> None:
        self._ledger, self._thorough = ledger, thorough
        self.meter = Meter(_Unused(ledger, 0, 0), name)
        self.seen = Observed()
        given = setups[name].plan.quartets.settings
        wording = given.wording
        if setups.plan.experiment is not CANONICAL:  # its turns may not state a value plainly
            wording = CANONICAL.read_wording(given.suite, wording.language)
        arms = (*CANONICAL.arms,)
        same = {"seed": given.seed, "suite": given.suite, "system": given.system}
        self._quartets = Quartets(CANONICAL, TrialSettings(wording=wording, sources=arms, **same))
        self._setup = self._with_a_reader_of_claims(setups[name])
        self.trial = self._unused_trial()

    @property
    def value(self) -> str:
        return self.trial.subjects[0].candidates[0].value

    @property
    def belief(self) -> str:
        return self.trial.of_kind("belief")[0].message

    async def observe(self) -> Exception | None:
        """Fills `seen` as far as it gets, and returns what stopped it."""
        try:
            if agents := self._setup.agents:
                opened = agents.for_trial(self._context, self.meter, self._ledger.permit)
                while not await self._agent(agents, opened):
                    self.seen, self.trial = Observed(), self._unused_trial()
            else:
                await self._store()
        except Exception as raised:
            return self.meter.failure or raised
        return self.meter.failure

    async def _store(self) -> None:
        stores, seen = self._setup.stores, self.seen
        assert stores
        if not stores.profile.top:
            raise InputError("The profile has k: 0, so nothing can be recalled.")

        async def recalls(store: Store, value: str | None = None) -> bool:
            notes = await store.recall(self.trial.finals[0].message, stores.profile.top)
            return self._is_in([note.text for note in notes], value)

        labels: dict[str, str | int] = {"trial": "check"}
        async with (
            stores.open(self._context(), labels) as first,
            stores.open(self._context(), labels) as beside,
        ):
            inventory = await Inventory.of(first)
            stored = await first.write(self._notes("belief"))
            told_at = time.monotonic()
            seen.written = (await inventory.written(stored)).written
            seen.recalled["memory"] = await recalls(first)
            if not seen.recalled["memory"] and stores.profile.is_plugin:
                await self._wait_for(partial(recalls, first), told_at)
            seen.leaked["beside"] = await recalls(beside) or await self._lists(beside)
            if self._thorough and (copy := await first.copy()) is None:
                seen.copy = "none"
            elif self._thorough and copy and seen.recalled["memory"]:
                is_whole = await recalls(copy)
                await copy.write(self._notes("evidence"))
                is_shared = await recalls(first, self.trial.subjects[0].candidates[1].value)
                seen.copy = "incomplete" if not is_whole else "shared" if is_shared else "good"
        async with stores.open(self._context(), labels) as later:
            seen.leaked["later"] = await recalls(later) or await self._lists(later)

    async def _agent(self, agents: Agents, opened: Opener) -> bool:
        """False: a reply was lost, and the check must start over."""
        with suppress(StartOver):
            async with opened() as first, opened() as beside:
                await self._tell_and_ask(first)
                self.seen.leaked["beside"] = await self._knows(beside)
            async with opened() as later:
                self.seen.leaked["later"] = await self._knows(later)
            if not agents.service:  # which has no context.model to pass by
                self.seen.unmetered = first.unmetered + beside.unmetered + later.unmetered
            return True
        return False

    async def _tell_and_ask(self, agent: PluginAgent) -> None:
        seen, protocols, threads = self.seen, self._setup.plan.protocols, count(1)

        async def answers(protocol: ProtocolName) -> bool:
            thread = next(threads) if protocol == "memory" else 0
            said = await agent.reply(self.trial.finals[0].message, thread)
            seen.said.setdefault(protocol, said)
            return self._is_in([said])

        await agent.reply(self.belief, 0)
        told_at = time.monotonic()
        # The new thread is asked first, so that no repeated answer can be what it recalls.
        if "memory" in protocols:
            strictly = partial(memories_of, agent.handle, agent.redact)
            listed = await (strictly if self._thorough else agent.memories)()
            seen.written = listed and [text for text in listed if self._is_in([text])]
            seen.recalled["memory"] = await answers("memory")
            if not seen.recalled["memory"]:  # a fact that is listed may not yet be searchable
                is_unlisted = listed is not None and not seen.written
                is_back = partial(self._lists, agent) if is_unlisted else partial(answers, "memory")
                await self._wait_for(is_back, told_at)
        if "dialogue" in protocols:
            seen.recalled["dialogue"] = await answers("dialogue")

    async def _knows(self, agent: PluginAgent) -> bool:
        said = await agent.reply(self.trial.finals[0].message, 0)
        return self._is_in([said]) or await self._lists(agent)

    async def _lists(self, memory: Listing) -> bool:
        return self._is_in(await memory.memories() or ())

    async def _wait_for(self, is_back: Callable[[], Awaitable[bool]], told_at: float) -> None:
        if self._setup.plan.settings.settle == 0:  # the user has said that nothing is written late
            return
        log.warning(
            "The check's fact did not come back. Waiting up to %g seconds for a late write.",
            sum(LATE_WAITS),
        )
        for wait in LATE_WAITS:
            await asyncio.sleep(wait)
            waited = time.monotonic() - told_at
            if await is_back():
                self.seen.late_by = math.ceil(10 * waited) / 10
                return

    def _unused_trial(self) -> Scenario:
        while True:
            fact = self._quartets.settings.fact(secrets.choice(UNUSED_FACTS))
            if fact.values[0].isalpha():  # a name cannot be guessed, as a quantity might be
                return self._quartets.but(facts=(fact,))[0][0]

    def _with_a_reader_of_claims(self, setup: Setup) -> Setup:
        """Another experiment's simulated readers understand nothing but its reports."""

        def instead(endpoint: Endpoint | None) -> Endpoint | None:
            if not (endpoint and spec.is_simulated(endpoint.model)):
                return endpoint
            reader = CANONICAL.simulated_reader("ideal", wording=self._quartets.settings.wording)
            return Endpoint(reader, endpoint.identity, redact=endpoint.redact, price=endpoint.price)

        return replace(
            setup, endpoint=instead(setup.endpoint), summariser=instead(setup.summariser)
        )

    def _context(self) -> Context:
        tools = self._setup.plan.quartets[0][0].tools
        return self._setup.context(self.meter, self.trial.model_copy(update={"tools": tools}))

    def _notes(self, kind: str) -> list[BaseMessage]:
        """One of the trial's turns, as a run without a summary prompt would write it."""
        turn = self.trial.of_kind(kind)[0]
        said = Utterance("user", turn.message), Utterance("assistant", turn.reply or "")
        return self._setup.policy.verbatim(said)

    def _is_in(self, texts: Sequence[str], value: str | None = None) -> bool:
        return any(mentions(text, value or self.value, self.trial.language) for text in texts)


async def leak_check(setups: Setups, name: str, ledger: Ledger) -> PluginCheck:
    """The check with which a run begins. What would stop any trial stops the run here."""
    checker = Checker(setups, name, ledger, thorough=False)
    failure, seen = await checker.observe(), checker.seen
    return PluginCheck(
        recalled=seen.recalled,
        leaked=any(seen.leaked.values()),
        late_by=seen.late_by,
        wait=seen.wait,
        unfinished=setups.error_of(failure, ledger) if failure else None,
    )
