"""One command's work on a run folder: lock it, see what it lacks, play that, and write it down."""

import asyncio
import gc
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from langsmith import tracing_context

from soba_agent.errors import InputError
from soba_agent.runs.cluster import Cluster
from soba_agent.runs.folder import MANIFEST, RESULTS, TRACES, Folder, Manifest, TraceLine
from soba_agent.runs.jobs import Backlog, Job
from soba_agent.runs.journal import Journal
from soba_agent.runs.lines import Appender, replace_file
from soba_agent.runs.manifest import continued
from soba_agent.runs.player import Played, Player
from soba_agent.runs.progress import progress_bar
from soba_agent.runs.scheduler import schedule
from soba_agent.runs.setup import Setups

PlayJob = Callable[[Job], Coroutine[Any, Any, list[Played]]]


@dataclass
class Driver:
    setups: Setups
    manifest: Manifest
    path: Path
    progress: bool
    cluster: Cluster | None = None
    _interrupted: threading.Event = field(default_factory=threading.Event)
    _journal: Journal | None = None

    def interrupt(self) -> None:
        """Safe to call from any thread."""
        self._interrupted.set()
        if self._journal:
            self._journal.interrupt()

    async def drive(self) -> str | None:
        """Returns why the run stopped early, or None if every trial was tried."""
        study = self.setups.plan.study
        async with AsyncExitStack() as stack:
            stack.enter_context(tracing_context(enabled=False))
            stack.enter_context(_locked(self.path))
            backlog, results, traces = await asyncio.to_thread(self._open, stack)
            journal = await asyncio.to_thread(Journal, Folder(self.path), study, backlog.lacks)
            self._journal = stack.enter_context(closing(journal))
            if backlog.done == backlog.planned:
                return None
            if self._interrupted.is_set():
                journal.interrupt()
            play, concurrency = await stack.enter_async_context(self._player(journal))
            advance = stack.enter_context(
                progress_bar(backlog.planned, backlog.done, self.progress)
            )

            def store(played: list[Played]) -> None:
                # Traces first: a result without its trace would never be played again.
                traces.append([TraceLine.of(played).model_dump_json()])
                results.append(result.model_dump_json() for result, _ in played)
                advance(len(played))

            if not gc.get_freeze_count():  # or each full collection would walk all the imports
                gc.freeze()
                stack.callback(gc.unfreeze)
            await schedule(backlog, play, store, journal, concurrency)
            return journal.stopped

    def _open(self, stack: AsyncExitStack) -> tuple[Backlog, Appender, Appender]:
        folder = Folder(self.path)
        manifest = continued(folder, self.manifest)
        try:
            if folder.is_unpaid():  # its errors may be those of another study
                (self.path / RESULTS).unlink(missing_ok=True)
                (self.path / TRACES).unlink(missing_ok=True)
                folder = Folder(self.path)
            backlog = Backlog(manifest.design, folder.results())
            replace_file(self.path / MANIFEST, manifest.model_dump_json(indent=1) + "\n")
            results = stack.enter_context(closing(Appender(self.path / RESULTS)))
            return backlog, results, stack.enter_context(closing(Appender(self.path / TRACES)))
        except OSError as error:
            raise InputError(f"Cannot write to {self.path}: {error.strerror}.") from error

    @asynccontextmanager
    async def _player(self, journal: Journal) -> AsyncIterator[tuple[PlayJob, Callable[[], int]]]:
        """What plays the jobs, and how many trials it plays at a time."""
        concurrency = self.setups.plan.study.concurrency
        if self.cluster:
            async with self.cluster.crew(self.manifest, journal) as crew:
                yield crew.play, lambda: concurrency * crew.size
            return
        try:
            await self.setups.start(self.path)
            player = Player(self.setups, concurrency)
            yield partial(player.play, ledger=journal), lambda: concurrency
        finally:
            await self.setups.close()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = FileLock(path / ".lock", timeout=0, thread_local=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{path} is in use: another run is writing to it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be a run folder: {error.strerror}.") from error
    try:
        yield
    finally:
        lock.release()
