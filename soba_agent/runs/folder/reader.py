"""Reads a run folder: its manifest, results, transcripts and journal."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter

from soba_agent.errors import InputError
from soba_agent.inputs import validated
from soba_agent.records import (
    DISCARDED,
    OTHER,
    Call,
    Purpose,
    Result,
    ResultKey,
    Trace,
    TracedResult,
    Usage,
    total,
)
from soba_agent.runs.folder.foreign_lines import FORMAT, LineCheck, take_stamp
from soba_agent.runs.folder.format1 import results as results1
from soba_agent.runs.folder.format1 import traces as traces1
from soba_agent.runs.folder.lines import M, line_number, lines_at, parsed, whole_lines
from soba_agent.runs.folder.manifest import Manifest, read_stored
from soba_agent.runs.folder.paths import (
    JOURNAL,
    MANIFEST,
    PREVIOUS,
    REPORT,
    RESULTS,
    SCREENING,
    SEARCH,
    TRACES,
)
from soba_agent.runs.folder.traces import TraceLine, swapped

_QUARTET = re.compile(rb'"quartet": ?(\d+)')


def _migrated(line: Any) -> Any:
    return results1.result(line) if isinstance(line, dict) and "format" not in line else line


_read_result = TypeAdapter[Result](Annotated[Result, BeforeValidator(_migrated)]).validate_json


class Folder:
    """A run folder as it is now. Lines that a run adds later are not seen."""

    def __init__(self, path: Path) -> None:
        self.path = path
        files = [path / name for name in (RESULTS, TRACES, JOURNAL)]
        self._stats = {file.name: file.stat() for file in files if file.is_file()}
        self._sizes = {name: stat.st_size for name, stat in self._stats.items()}
        self._indexes: dict[str, dict[int, list[int]]] = {}
        self._recent: dict[int, dict[ResultKey, tuple[TraceLine, dict[str, Any]]]] = {}

    @cached_property
    def manifest(self) -> Manifest:
        path = self.path / MANIFEST
        if not path.is_file():
            cause = f"it has no {MANIFEST}" if self.path.is_dir() else "there is no such folder"
            if (self.path / SEARCH).exists():
                cause = f"it holds a search. Open its {REPORT}, or give its subfolder test"
            raise InputError(f"{self.path} is not a run folder: {cause}.")
        data = read_stored(path)
        if isinstance(data, dict) and data.get("format") == 1:
            with suppress(KeyError, TypeError):  # it is damaged, and validation says where
                data = results1.manifest(data) | {"format": FORMAT}
        return validated(Manifest, data, str(path))

    def results(self) -> Iterator[Result]:
        """Every line in turn. A line replaces an earlier error of the same trial."""
        if not self._sizes.get(RESULTS):
            return
        path, check = self.path / RESULTS, LineCheck(self.manifest.design, self.manifest.stamps)
        for offset, line in self._lines(RESULTS):
            result = parsed(_read_result, path, offset, line)
            if why := check.why_foreign(result, stamp=take_stamp(result)):
                raise InputError(
                    f"{path}: line {line_number(path, offset)} is from another run: {why}. Delete "
                    "the lines that were added. To set two runs side by side, use soba compare."
                )
            lacks_text = result.outcome == OTHER and result.other_answer is None
            yield self._with_trace(result)[0] if lacks_text else result

    def traced_results(self) -> Iterator[TracedResult]:
        """The same, each with its trial's latest trace if there is one, ready to be scored."""
        has_journal = JOURNAL in self._sizes
        cut = cache(lambda: traces1.CutReplies(call for _, call in self.calls()))
        for result in self.results():
            trace, is_old = self._trace(result)
            yield result, cut().marked(result, trace) if trace and is_old and has_journal else trace

    def calls(self) -> Iterator[tuple[int, Call]]:
        path = self.path / JOURNAL
        return (
            (line[0], parsed(Call.model_validate_json, path, *line))
            for line in self._lines(JOURNAL)
        )

    def holds_only_errors(self) -> bool:
        """Whether it holds nothing but errors, as after a misspelt model name or option."""
        unused = all(call.key.startswith(DISCARDED) for _, call in self.calls())
        return unused and all(result.outcome == "error" for result in self.results())

    def spent(self) -> dict[Purpose, Usage] | None:
        """What the journal says was paid, or None if the folder was shared without it."""
        if JOURNAL not in self._sizes:
            return None
        spent: dict[Purpose, list[Usage]] = defaultdict(list)
        screenings = map(Folder, sorted(self.path.glob(f"{SCREENING}/*")))
        for _, call in chain(self.calls(), *(each.calls() for each in screenings)):
            (some := spent[call.purpose]).append(call.reply.usage)
            if len(some) == 200:  # quicker than one by one, and the list stays short
                some[:] = [total(some)]
        return {purpose: total(spent[purpose]) for purpose in sorted(spent)}

    @cached_property
    def quartets(self) -> list[int]:
        return sorted(self._offsets(RESULTS))

    def quartet(self, number: int, prompts: bool = True) -> list[TracedResult]:
        """The latest results of one quartet, with their traces where there are any.

        Without `prompts`, it skips what a report does not show: `sent`, `marks` and unasked steps.
        """
        results = {r.key: r for r in self._read(_read_result, RESULTS, number)}
        for result in results.values():
            take_stamp(result)
        return [self._with_trace(result, prompts) for result in results.values()]

    def _with_trace(self, result: Result, prompts: bool = True) -> TracedResult:
        trace, is_old = self._trace(result, prompts)
        return traces1.completed(result, trace) if trace and is_old else result, trace

    def _trace(self, result: Result, prompts: bool = True) -> tuple[Trace | None, bool]:
        """And whether it was stored in format 1."""
        if result.quartet not in self._recent:
            lines = self._read(TraceLine.model_validate_json, TRACES, result.quartet)
            self._recent = {result.quartet: {k: (ln, t) for ln in lines for k, t in ln.traces}}
        if (found := self._recent[result.quartet].get(result.key)) is None:
            return None, False
        line, packed = found
        if line.format == FORMAT:
            return line.trace(packed, prompts), False
        variant = next(v for v in self.manifest.design.variants if v.name == result.variant)
        data = swapped(packed, line.texts)
        return traces1.trace(data, result, variant, self.manifest.facts or ()), True

    def _file(self, name: str) -> Path:
        """Sizes and offsets hold only for the file that was opened, wherever it has been moved."""
        if name not in self._stats:
            return self.path / name
        for path in chain([self.path / name], self.path.glob(f"{PREVIOUS}*/{name}")):
            if path.is_file() and os.path.samestat(self._stats[name], path.stat()):
                return path
        raise InputError(
            f"{self.path / name} was rewritten after the run was opened. Open it again."
        )

    def _lines(self, name: str) -> Iterator[tuple[int, bytes]]:
        return whole_lines(self._file(name), self._sizes.get(name, 0))

    def _read(self, read: Callable[[bytes], M], name: str, quartet: int) -> list[M]:
        path, offsets = self._file(name), self._offsets(name).get(quartet, ())
        return [parsed(read, path, *line) for line in lines_at(path, offsets)]

    def _offsets(self, name: str) -> dict[int, list[int]]:
        """Where each quartet's lines begin in a file, which is searched only once."""
        if name not in self._indexes:
            offsets = defaultdict(list)
            for offset, line in self._lines(name):
                if found := _QUARTET.search(line):
                    offsets[int(found[1])].append(offset)
            self._indexes[name] = offsets
        return self._indexes[name]
