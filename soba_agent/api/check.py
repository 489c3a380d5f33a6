"""Tries a store or an agent on a few messages, before a run is paid for."""

import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from langchain_core.messages import BaseMessage
from langsmith import tracing_context

from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import InputError, RunStopped
from soba_agent.experiments.canonical import EXPERIMENT as CANONICAL
from soba_agent.experiments.experiment import Quartets
from soba_agent.memory.policy import Exchange
from soba_agent.memory.store import Store
from soba_agent.models.meter import Meter, SharedCalls
from soba_agent.plugins.handle import built
from soba_agent.plugins.interfaces import Agent, Context
from soba_agent.protocols.agent import PluginAgent
from soba_agent.records import SOURCES, Record
from soba_agent.runs.budget import Budget
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.preflight import described
from soba_agent.runs.setup import Setup, Setups
from soba_agent.scoring.values import mentions
from soba_agent.studies.plan import plan_study

Status = Literal["ok", "note", "failed"]
LEAK = (
    "It leaks between trials: what one trial was told came back in {}. "
    "Build a new one in each call of the factory, or keep them apart by context.key."
)


class Finding(Record):
    variant: str
    status: Status
    message: str


class Check(Record):
    """What a check found. It is true if nothing failed."""

    passed: bool
    findings: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        several = len({finding.variant for finding in self.findings}) > 1
        lines = [
            f"{'FAILED' if f.status == 'failed' else f.status:<8}{f'{f.variant}: ' * several}"
            + f.message.replace("\n", "\n" + 8 * " ")
            for f in self.findings
        ]
        return "\n".join([*lines, "The check passed." if self.passed else "The check failed."])


def check(study: str | Path | Mapping[str, Any] | None = None, **settings: Any) -> Check:
    """Check that a `store` or an `agent` writes, recalls, and keeps trials apart.

    It takes the same study and settings as `run`. A model is needed only if the plug-in uses one.
    """
    chosen = plan_study(study, settings)
    if not any(v.settings.agent or (v.store and v.settings.store) for v in chosen.variants):
        raise InputError("Nothing to check. Give --agent, or --store under the memory protocol.")
    setups = Setups(chosen, modelless=True)
    try:
        return wait_for(_check(setups), longest_block=setups.longest_block)
    except RunStopped as stop:
        finding = Finding(variant=chosen.variants[0].name, status="failed", message=str(stop))
        return Check(passed=False, findings=(finding,))


async def _check(setups: Setups) -> Check:
    findings: list[Finding] = []
    with (
        tracing_context(enabled=False),
        tempfile.TemporaryDirectory(prefix="soba-") as folder,
        closing(
            Journal(Folder(Path(folder)), Budget.of(setups.plan.study), lambda *_: False)
        ) as journal,
    ):
        try:
            await setups.start(Path(folder))
            for setup in setups.values():
                if setup.agent or setup.stores:
                    findings += await _Checker(setups, setup, journal).run()
        finally:
            await setups.close()
    return Check(passed=all(f.status != "failed" for f in findings), findings=tuple(findings))


@dataclass
class _Checker:
    """Tells one trial a fact, and asks for it there, in a trial beside it, and in a later one."""

    setups: Setups
    setup: Setup
    journal: Journal
    findings: list[Finding] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.meter = Meter(SharedCalls(self.journal, 0, 0), self.setup.plan.name)
        settings = self.setup.plan.quartets.settings
        if self.setups.plan.experiment is not CANONICAL:  # its turns may not state a value plainly
            settings = replace(
                settings, wording=CANONICAL.read_wording(settings.suite, settings.wording.language)
            )
        quartets = Quartets(CANONICAL, replace(settings, control=None, sources=SOURCES))
        trials = [
            quartets[n][0] for n in range(min(self.setups.plan.size, 30) if settings.facts else 30)
        ]
        # An invented name cannot be guessed, as a quantity might be.
        self.trial = min(trials, key=lambda trial: not trial.question.fact.old_value.isalpha())
        self.fact, self.question = self.trial.question.fact, self.trial.main_turn.message
        self.belief = self.trial.of_kind("belief")[0].message

    async def run(self) -> list[Finding]:
        failure = None
        try:
            await (self._agent() if self.setup.agent else self._store())
        except Exception as raised:
            failure = raised
        failure = self.meter.failure or failure
        if isinstance(failure, InputError | RunStopped):
            self._add_finding("failed", str(failure))
        elif self.meter.failure:
            self._add_finding("failed", f"A call to the model or the embedder failed. {failure}")
        elif failure:
            self._add_finding("failed", f"It raised {described(failure)}")
        if self.meter.calls:
            self._add_finding("note", f"Calls through context.model: {self.meter.calls}.")
        return self.findings

    async def _store(self) -> None:
        stores = self.setup.stores
        assert stores
        if not stores.profile.top:
            raise InputError("The profile has k: 0, so nothing can be recalled.")

        async def holds(store: Store, value: str = self.fact.old_value) -> bool:
            notes = await store.recall(self.question, stores.profile.top)
            return any(self._mentions(note.text, value) for note in notes)

        labels: dict[str, str | int] = {"trial": "check"}
        async with (
            stores.open(self._context(), labels) as first,
            stores.open(self._context(), labels) as beside,
        ):
            written = await first.write(self._notes("belief"))
            self._judge(
                bool(written),
                f"It writes: {_quoted(' | '.join(written))}",
                "A write stored nothing, though the message held a fact. This is how a failed "
                "extraction looks, or a write() that does not return the texts stored.",
            )
            recalled = await holds(first)
            self._judge(
                recalled,
                "It recalls what it was told.",
                f"It was told {_quoted(self.belief)} but recalled no note with that value.",
            )
            self._apart(await holds(beside), recalled, "one that was open at the same time")
            if (copy := await first.copy()) is None:
                self._add_finding(
                    "note", "It has no copy(), so iterations will skip the document branch."
                )
            elif recalled:
                whole = await holds(copy)
                await copy.write(self._notes("evidence"))
                self._judge(
                    whole and not await holds(first, self.fact.new_value),
                    "Its copy() is complete and independent.",
                    "Its copy() shares notes with the original."
                    if whole
                    else "Its copy() lacks the original's notes.",
                )
        async with stores.open(self._context(), labels) as later:
            self._apart(await holds(later), recalled, "a later one")

    async def _agent(self) -> None:
        async with self._opened() as first, self._opened() as beside:
            await first.reply(self.belief, 0)
            knows = False
            # The new thread is asked first, so that no repeated answer can be what it recalls.
            for protocol, thread, where in (("memory", 1, "a new"), ("dialogue", 0, "the same")):
                if protocol in self.setup.plan.protocols:
                    said = await first.reply(self.question, thread)
                    knows |= self._mentions(said)
                    self._judge(
                        self._mentions(said),
                        f"It recalls in {where} thread, as the {protocol} protocol needs.",
                        f"It does not recall in {where} thread, as the {protocol} protocol needs. "
                        f"Told {_quoted(self.fact.old_value)}, it answered {_quoted(said)}"
                        + " For an agent with no long-term memory, give --protocol dialogue."
                        * (protocol == "memory"),
                    )
            leaked = self._mentions(await beside.reply(self.question, 0))
            self._apart(leaked, knows, "one that was open at the same time")
        async with self._opened() as later:
            self._apart(self._mentions(await later.reply(self.question, 0)), knows, "a later one")
        if unmetered := first.unmetered + beside.unmetered + later.unmetered:
            self._add_finding("note", f"Replies with no call through context.model: {unmetered}.")

    @asynccontextmanager
    async def _opened(self) -> AsyncIterator[PluginAgent]:
        assert self.setup.agent
        context = self._context()
        async with built(self.setup.agent, Agent, context, self.setups.plugin_timeout) as handle:
            yield PluginAgent(handle, context, self.meter, self.journal.permit, self.setups.redact)

    def _context(self) -> Context:
        return self.setup.context(self.meter, self.trial.system)

    def _notes(self, kind: str) -> list[BaseMessage]:
        """One of the trial's turns, as a run without a summary prompt would write it."""
        turn = self.trial.of_kind(kind)[0]
        return self.setup.policy.verbatim(Exchange(turn.message, turn.reply or ""))

    def _mentions(self, text: str, value: str | None = None) -> bool:
        return mentions(text, value or self.fact.old_value, self.trial.language)

    def _apart(self, leaked: bool, recalled: bool, other: str) -> None:
        if leaked or recalled:  # one that recalls nothing proves nothing by not leaking
            self._judge(not leaked, f"It keeps a trial apart from {other}.", LEAK.format(other))

    def _judge(self, good: bool, if_good: str, if_bad: str) -> None:
        self._add_finding("ok" if good else "failed", if_good if good else if_bad)

    def _add_finding(self, status: Status, message: str) -> None:
        message = self.setups.redact(message)
        self.findings.append(Finding(variant=self.setup.plan.name, status=status, message=message))


def _quoted(text: str) -> str:
    text = " ".join(text.split())
    return f"“{text[:160]}{'…' * (len(text) > 160)}”"
