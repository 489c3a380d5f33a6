"""Where a run folder and its files lie, and who may write to them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from soba_agent.errors import InputError

MANIFEST, RESULTS, TRACES, JOURNAL = "run.json", "results.jsonl", "traces.jsonl", "calls.jsonl"
REPORT, LOCK = "report.html", ".lock"


def slug(text: str) -> str:
    """A name that is safe for a folder on any system."""
    return re.sub(r"[^\w.]+", "-", text.rpartition("/")[2])[:60].strip("-.") or "run"


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """A folder takes one writer at a time."""
    lock = FileLock(path / LOCK, timeout=0, thread_local=False)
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


def later_folders(path: Path) -> dict[int, Path]:
    """The folders that `fresh` has made beside NAME, by number: NAME-run2, NAME-run3...."""
    pattern = re.compile(rf"{re.escape(path.name)}-run([1-9][0-9]{{0,5}})")
    beside = path.parent.glob("*-run*")
    return {int(found[1]): each for each in beside if (found := pattern.fullmatch(each.name))}


def fresh_folder(path: Path) -> Path:
    """The folder itself if no run has used it, and otherwise the next one beside it."""
    path = path.resolve() if path.name in ("", "..") else path
    if not any((path / name).exists() for name in (MANIFEST, RESULTS, TRACES, JOURNAL)):
        return path
    return next_folder(path)


def next_folder(path: Path) -> Path:
    return path.with_name(f"{path.name}-run{max([1, *later_folders(path)]) + 1}")


def check_export(target: Path, runs: Sequence[Path], is_report: bool = False) -> None:
    """Refuse to write over a run's own file, by whatever name or link it is reached."""
    own = [MANIFEST, RESULTS, TRACES, JOURNAL, LOCK, *[REPORT] * (not is_report)]
    real = Path(os.path.realpath(target))
    clash = real.name.lower() in own and os.path.exists(real.parent / MANIFEST)  # noqa: PTH110
    for file in (run / name for run in runs for name in own):
        with suppress(OSError):
            clash = clash or target.samefile(file)
    if clash:
        raise InputError(f"{target} is one of a run's own files. Give the export another name.")
