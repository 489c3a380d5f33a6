"""Keeps enough jobs in flight, and stops so that nothing that was paid for is lost."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Iterable
from typing import Any, TypeVar

from soba_agent.errors import InputError, RunStopped
from soba_agent.records import Call
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.jobs import Job

T = TypeVar("T")
PlayJob = Callable[[Job, list[Call]], Coroutine[Any, Any, T]]
GRACE = 5.0  # seconds that calls in flight get after a stop, unless the stop is the budget's


async def schedule(
    jobs: Iterable[Job],
    play: PlayJob[T],
    save_results: Callable[[T], None],
    journal: Journal,
    window: Callable[[], int],  # trials to keep under way; a cluster's workers come and go
    paced: bool = True,
    finished: int = 0,  # jobs that the budget has already paid for
) -> int:
    """Returns the count of finished jobs when all are stored, or `journal.stopped` says why not.

    If `paced`, jobs go one at a time near the end of the budget, so that it buys whole quartets.
    """
    waiting = iter(jobs)
    upcoming = next(waiting, None)
    running: dict[asyncio.Task[T], Job] = {}
    deadline = refusal = None

    def has_room() -> bool:
        trials = sum(len(job.parts) for job in running.values())
        is_affordable = not paced or journal.budget.can_afford(len(running) + 1, finished)
        return trials < window() and is_affordable

    try:
        while True:
            while upcoming and not journal.stopped and (not running or has_room()):
                paid = journal.earlier_calls(upcoming.quartet, upcoming.replicate)
                running[asyncio.create_task(play(upcoming, paid))] = upcoming
                upcoming = next(waiting, None)
            if journal.stopped and not journal.budget.is_spent:
                deadline = deadline or time.monotonic() + GRACE
            if not running or (deadline and time.monotonic() > deadline):
                break
            done, _ = await asyncio.wait(running, timeout=0.2, return_when=asyncio.FIRST_COMPLETED)
            for task in sorted(done, key=lambda task: running[task].quartet):
                del running[task]
                try:
                    save_results(task.result())
                except RunStopped as stop:
                    journal.stop(str(stop))
                except InputError as error:  # raised once the other jobs' calls are journalled
                    journal.stop(str(error))
                    refusal = refusal or error
                finished += 1
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
    if refusal:
        raise refusal
    return finished
