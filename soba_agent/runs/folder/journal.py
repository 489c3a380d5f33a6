"""The journal of paid calls, with the budget and the rate limit. A run has exactly one."""

import asyncio
import time
from collections.abc import Callable

from soba_agent.errors import RunStopped
from soba_agent.records import Call, Reply
from soba_agent.runs.folder.lines import Appender, line_at, parsed
from soba_agent.runs.folder.paths import JOURNAL
from soba_agent.runs.folder.reader import Folder
from soba_agent.studies.study import Study


class Journal:
    """Budgets count from the start of this command, so running it again goes on as far again."""

    def __init__(self, folder: Folder, study: Study, wanted: Callable[[int, int], bool]) -> None:
        """`wanted` says whether a quartet and replicate is still to be played."""
        self._file = Appender(folder.path / JOURNAL)
        self._study = study
        # Only offsets, and only those of unfinished jobs, so that memory does not grow with a run.
        self._offsets: dict[str, int] = {}
        self._keys: dict[tuple[int, int], list[str]] = {}
        for offset, call in folder.calls():
            if wanted(call.quartet, call.replicate):
                self._note(call, offset)
        self.requests = 0  # retries included
        self.cost = 0.0
        self.stopped: str | None = None
        self.out_of_budget = False
        self._next_turn = 0.0

    def stop(self, cause: str) -> None:
        """No further request is sent. The first cause is the one that is reported."""
        self.stopped = self.stopped or cause

    def interrupt(self) -> None:
        self.stop("Interrupted.")
        self.out_of_budget = False  # so that calls in flight are not waited for without end

    async def find(self, key: str) -> Reply | None:
        if (offset := self._offsets.get(key)) is None:
            return None
        return parsed(Call, self._file.path, offset, line_at(self._file.path, offset)).reply

    async def permit(self) -> None:
        study = self._study
        if study.requests_per_minute and not self.stopped:
            turn = max(self._next_turn, time.monotonic())
            self._next_turn = turn + 60 / study.requests_per_minute
            while not self.stopped and (wait := turn - time.monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.5))
        limits = [("calls", study.max_calls, self.requests), ("cost", study.max_cost, self.cost)]
        for name, limit, used in limits:
            if limit is not None and used >= limit and not self.stopped:
                self.stopped, self.out_of_budget = f"max_{name} of {limit:.12g} is reached.", True
        if self.stopped:
            raise RunStopped(self.stopped)
        self.requests += 1

    async def record(self, call: Call) -> None:
        if call.key not in self._offsets:  # a cluster may run a job twice
            self._note(call, self._file.append([call.model_dump_json(exclude_defaults=True)]))
        self.cost += call.reply.usage.cost or 0
        if call.reply.usage.cost is None and self._study.max_cost is not None:
            self.stop("The model reports no token counts, so max_cost cannot be kept to.")

    def forget(self, quartet: int, replicate: int) -> None:
        for key in self._keys.pop((quartet, replicate), ()):
            self._offsets.pop(key, None)

    def can_afford(self, jobs: int, finished: int) -> bool:
        """Whether the budget should cover this many jobs, judging by those finished so far."""
        limits = [(self._study.max_calls, self.requests), (self._study.max_cost, self.cost)]
        return all(
            limit is None or (finished and used + jobs * used / finished <= limit)
            for limit, used in limits
        )

    def close(self) -> None:
        self._file.close()

    def _note(self, call: Call, offset: int) -> None:
        self._offsets[call.key] = offset
        self._keys.setdefault((call.quartet, call.replicate), []).append(call.key)
