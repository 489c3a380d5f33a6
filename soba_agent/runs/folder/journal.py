"""The journal of paid calls, with the budget. A run has exactly one."""

from collections import defaultdict
from collections.abc import Callable

from soba_agent.errors import RunStopped
from soba_agent.records import Call
from soba_agent.runs.budget import Budget
from soba_agent.runs.folder.lines import Appender, lines_at, parsed
from soba_agent.runs.folder.paths import JOURNAL
from soba_agent.runs.folder.reader import Folder


class Journal:
    def __init__(self, folder: Folder, budget: Budget, wanted: Callable[[int, int], bool]) -> None:
        """`wanted` says whether a quartet and replicate is still to be played."""
        self.file = Appender(folder.path / JOURNAL)
        self.budget = budget
        # Only offsets, and only those of unfinished jobs, so that memory does not grow with a run.
        self._offsets: dict[tuple[int, int], list[int]] = defaultdict(list)
        for offset, call in folder.calls():
            if wanted(call.quartet, call.replicate):
                self._offsets[call.quartet, call.replicate].append(offset)

    def earlier_calls(self, quartet: int, replicate: int) -> list[Call]:
        """Those that earlier commands paid for."""
        path, offsets = self.file.path, self._offsets.get((quartet, replicate), ())
        return [parsed(Call.model_validate_json, path, *line) for line in lines_at(path, offsets)]

    @property
    def stopped(self) -> str | None:
        return self.budget.stopped

    def stop(self, cause: str) -> None:
        self.budget.stop(cause)

    async def permit(self) -> None:
        if not await self.budget.permit():
            raise RunStopped(self.stopped)

    async def record(self, call: Call) -> None:
        self.file.append([call.model_dump_json(exclude_defaults=True)])
        self.budget.charge(call.reply.usage.cost)

    def close(self) -> None:
        self.file.close()
