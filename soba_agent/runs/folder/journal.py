"""The journal of paid calls, with the budget. A run has exactly one."""

from collections.abc import Callable

from soba_agent.errors import RunStopped
from soba_agent.records import Call, Reply
from soba_agent.runs.budget import Budget
from soba_agent.runs.folder.lines import Appender, line_at, parsed
from soba_agent.runs.folder.paths import JOURNAL
from soba_agent.runs.folder.reader import Folder
from soba_agent.studies.study import Study


class Journal:
    def __init__(self, folder: Folder, study: Study, wanted: Callable[[int, int], bool]) -> None:
        """`wanted` says whether a quartet and replicate is still to be played."""
        self._file = Appender(folder.path / JOURNAL)
        self.budget = Budget(study.max_calls, study.max_cost, study.requests_per_minute)
        # Only offsets, and only those of unfinished jobs, so that memory does not grow with a run.
        self._offsets: dict[str, int] = {}
        self._keys: dict[tuple[int, int], list[str]] = {}
        for offset, call in folder.calls():
            if wanted(call.quartet, call.replicate):
                self._note(call, offset)

    @property
    def stopped(self) -> str | None:
        return self.budget.stopped

    def stop(self, cause: str) -> None:
        self.budget.stop(cause)

    def interrupt(self) -> None:
        self.stop("Interrupted.")
        self.budget.is_spent = False  # so that calls in flight are not waited for without end

    async def find(self, key: str) -> Reply | None:
        return self._read(key).reply if key in self._offsets else None

    def calls_of(self, quartet: int, replicate: int) -> list[Call]:
        return [self._read(key) for key in self._keys.get((quartet, replicate), ())]

    async def permit(self) -> None:
        if not await self.budget.permit():
            raise RunStopped(self.stopped)

    async def record(self, call: Call) -> None:
        self.write(call)
        self.budget.charge(call.reply.usage.cost)

    def write(self, call: Call) -> None:
        if call.key not in self._offsets:  # a cluster may run a job twice
            self._note(call, self._file.append([call.model_dump_json(exclude_defaults=True)]))

    def forget(self, quartet: int, replicate: int) -> None:
        for key in self._keys.pop((quartet, replicate), ()):
            self._offsets.pop(key, None)

    def close(self) -> None:
        self._file.close()

    def _read(self, key: str) -> Call:
        path, offset = self._file.path, self._offsets[key]
        return parsed(Call, path, offset, line_at(path, offset))

    def _note(self, call: Call, offset: int) -> None:
        self._offsets[call.key] = offset
        self._keys.setdefault((call.quartet, call.replicate), []).append(call.key)
