"""One command's work on a run folder: lock it, see what it lacks, play that, and write it down."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path

from langsmith import tracing_context

from soba_agent.analysis.pairing import RunSides
from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import RunStopped
from soba_agent.records import PluginCheck
from soba_agent.runs.budget import Budget
from soba_agent.runs.cluster.connection import Cluster
from soba_agent.runs.cut_trials import CutTrials
from soba_agent.runs.folder.extending import set_aside_shorter
from soba_agent.runs.folder.foreign_lines import stamped
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.lines import Appender, replace_file, writing_to
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.paths import MANIFEST, RESULTS, TRACES, locked, set_aside
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import continued, describe
from soba_agent.runs.folder.traces import TraceLine
from soba_agent.runs.job_runner import JobRunner, PlayedTrial
from soba_agent.runs.jobs import Backlog, Job
from soba_agent.runs.leak_checks import as_checked, leak_checks
from soba_agent.runs.looks import InterimLooks, checked_baseline
from soba_agent.runs.progress import progress_bar
from soba_agent.runs.scheduler import PlayJob, schedule
from soba_agent.runs.screening import Screener, folder_of
from soba_agent.runs.setups import Setups
from soba_agent.studies.plan import Plan

log = logging.getLogger("soba_agent")
PlayBatch = Callable[[Iterable[Job]], Awaitable[None]]


@dataclass
class Driver:
    setups: Setups
    manifest: Manifest
    path: Path
    progress: bool
    cluster: Cluster | None = None
    budget: Budget | None = None  # one that the command has already drawn on
    fresh: bool = False  # a run that the folder holds is set aside, and not resumed
    reused: int = 0  # trials that the folder already held
    ran: int = 0
    _resources: ExitStack = field(default_factory=ExitStack)  # the lock, files, the progress bar

    def __post_init__(self) -> None:
        self._budget = self.budget or Budget.of(self.setups.plan.study)

    def run(self) -> str | None:
        """`drive` for sync code. If that is stuck for good, the folder is let go of."""
        try:
            return wait_for(self.drive(), self._budget.interrupt, self.setups.longest_block)
        except RunStopped as stop:
            self._budget.stop(str(stop))
            self._resources.close()
            return str(stop)

    async def drive(self) -> str | None:
        """Returns why the run stopped early, or None if every trial was tried."""
        resources = self._resources
        async with AsyncExitStack() as stack:
            stack.enter_context(tracing_context(enabled=False))
            stack.enter_context(resources)
            resources.enter_context(locked(self.path))
            baseline = await asyncio.to_thread(self._baseline)
            await asyncio.to_thread(self._set_aside)
            stopped = await self._screen(stack)
            baseline = baseline or await asyncio.to_thread(self._baseline)
            backlog, results, traces = await asyncio.to_thread(self._open)
            folder, self.reused = Folder(self.path), backlog.done
            journal = await asyncio.to_thread(Journal, folder, self._budget, backlog.is_pending)
            resources.enter_context(closing(journal))
            if stopped:
                return stopped
            design = self.manifest.design
            looks = await asyncio.to_thread(
                InterimLooks, self.setups.plan, design, self.path, baseline
            )
            play: PlayBatch | None = None
            for start, size in pairwise([0, *looks.sizes]):
                batch = partial(backlog.jobs, range(start, size), looks.stops)
                if next(batch(), None):
                    try:
                        play = play or await self._start(stack, journal, backlog, results, traces)
                    except RunStopped as stop:
                        return str(stop)
                    self._keep(looks.stops)
                    await play(batch())
                    if journal.stopped:
                        return journal.stopped
                    looks.design = self.manifest.design  # with what the leak checks found
                await asyncio.to_thread(looks.look, size)
            self._keep(looks.stops)
            return None

    async def _start(
        self,
        stack: AsyncExitStack,
        journal: Journal,
        backlog: Backlog,
        results: Appender,
        traces: Appender,
    ) -> PlayBatch:
        """Loads the models and checks the plug-ins, which a run with nothing to play never does."""
        play, check, window = await stack.enter_async_context(self._job_runner(journal))
        if checks := await leak_checks(self.setups, self.manifest, check, journal, window):
            self.manifest = self.manifest.with_checks(checks)
            self._write_manifest()
        advance = self._resources.enter_context(
            progress_bar(backlog.planned, backlog.done, window(), self.progress)
        )
        cut_trials, finished = CutTrials(journal.stop), 0

        def save(played: list[PlayedTrial]) -> None:
            # Traces first: a result without its trace would never be played again.
            traces.append([TraceLine.of(played).model_dump_json()])
            results.append(stamped(result, self.manifest.stamps) for result, _ in played)
            self.ran += len(played)
            advance(len(played))
            cut_trials.count(result for result, _ in played)

        async def play_batch(batch: Iterable[Job]) -> None:
            nonlocal finished
            jobs = as_checked(batch, self.manifest)
            finished = await schedule(jobs, play, save, journal, window, not self.budget, finished)

        return play_batch

    def _baseline(self) -> RunSides | None:
        """None also while the difficulty is not settled."""
        if any(
            variant.is_screened and not variant.screening for variant in self.setups.plan.variants
        ):
            return None
        return checked_baseline(self.setups.plan, self.manifest.design, self.path)

    def _keep(self, stops: Mapping[tuple[str, str], int]) -> None:
        if stops != (design := self.manifest.design).stops:
            self.manifest = self.manifest.model_copy(update={"design": design.with_stops(stops)})
            self._write_manifest()

    def _set_aside(self) -> None:
        with writing_to(self.path):
            if self.fresh and (aside := set_aside(self.path)):
                log.warning("The run that was in this folder is now in %s.", aside)

    async def _screen(self, stack: AsyncExitStack) -> str | None:
        """Settles the difficulty, where that is `auto`. Returns why it could not."""
        if not any(variant.is_screened for variant in self.setups.plan.variants):
            return None
        stack.push_async_callback(self.setups.close)  # the setups that follow share its models
        screener = Screener(self.setups.plan, self.path, self.manifest)
        for level, plan in screener.plans():
            log.warning("Screening: does it follow the evidence at difficulty %s?", level)
            driver = self._for(plan, folder_of(self.path, level))
            try:
                if stopped := await driver.drive():
                    raise RunStopped(stopped)
                screener.record(level, plan, Folder(driver.path))
            except RunStopped as stop:
                if screener.has_results:  # the folder cannot be opened at another difficulty
                    raise
                return str(stop)
        decided = self._for(screener.decided, self.path)
        self.setups, self.manifest, self.cluster = decided.setups, decided.manifest, decided.cluster
        return None

    def _for(self, plan: Plan, path: Path) -> "Driver":
        setups = Setups(plan, keyless=self.setups.keyless, sharing=self.setups)
        cluster = self.cluster and self.cluster.playing(plan)
        return Driver(setups, describe(setups), path, self.progress, cluster, self._budget)

    def _open(self) -> tuple[Backlog, Appender, Appender]:
        with writing_to(self.path):
            folder = Folder(self.path)
            self.manifest = continued(folder, self.manifest)
            if folder.holds_only_errors():  # they are dropped, since the settings may have changed
                (self.path / RESULTS).unlink(missing_ok=True)
                (self.path / TRACES).unlink(missing_ok=True)
                folder = Folder(self.path)
            elif set_aside_shorter(folder, self.manifest):
                folder = Folder(self.path)
            backlog = Backlog(self.manifest.design.with_stops({}), folder.results())
            self._write_manifest()
            results, traces = (
                self._resources.enter_context(closing(Appender(self.path / name)))
                for name in (RESULTS, TRACES)
            )
        return backlog, results, traces

    def _write_manifest(self) -> None:
        with writing_to(self.path):
            replace_file(self.path / MANIFEST, self.manifest.as_text())

    @asynccontextmanager
    async def _job_runner(
        self, journal: Journal
    ) -> AsyncIterator[tuple[PlayJob[list[PlayedTrial]], PlayJob[PluginCheck], Callable[[], int]]]:
        """What plays the jobs and the checks, and how many trials to give it at a time."""
        concurrency = self.setups.plan.study.concurrency
        if self.cluster:
            async with self.cluster.jobs(self.manifest, journal, concurrency) as jobs:
                yield jobs.play, jobs.check, jobs.window
            return
        try:
            await self.setups.start(self.path)
            runner = JobRunner(self.setups, concurrency)
            play = partial(runner.play, ledger=journal)
            # Twice the slots, so that none idles while the last trial of a job ends.
            yield play, partial(runner.check, ledger=journal), lambda: 2 * concurrency
        finally:
            await self.setups.close()
