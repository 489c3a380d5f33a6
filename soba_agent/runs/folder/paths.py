"""Where a run folder and its files lie, and who may write to them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count, product
from pathlib import Path

from filelock import FileLock, Timeout

from soba_agent.errors import InputError

MANIFEST, RESULTS, TRACES, JOURNAL = "run.json", "results.jsonl", "traces.jsonl", "calls.jsonl"
REPORT, COMPARISON, CHROMA, LOCK = "report.html", "compare.html", "chroma", ".lock"
SEARCH, EVALUATIONS = "search.json", "evaluations.jsonl"
BEST_TEXT, BEST_DIFF, RESULT = "best.txt", "best.diff", "result.json"
STORE, RECIPES = "store.yaml", {"mem0": "for_mem0.py", "LangGraph": "for_langgraph.py"}
SCREENING = "screening"  # holds a run folder for each level of difficulty that was tried
PREVIOUS = "previous-"  # with a number: the subfolder of a run that a fresh one has replaced
# The manifest comes last: it is what marks a folder as one of that kind.
_OF_A_RUN = (JOURNAL, RESULTS, TRACES, REPORT, CHROMA, SCREENING, MANIFEST)
_OF_A_SEARCH = (JOURNAL, EVALUATIONS, BEST_TEXT, BEST_DIFF, STORE, RESULT, REPORT, CHROMA, SEARCH)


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


def is_part(path: Path) -> bool:
    """Whether it is a screening or a search's test, which no command of its own can go on with."""
    above = path.resolve().parent
    return (above / SEARCH).exists() or (
        above.name == SCREENING and (above.parent / MANIFEST).exists()
    )


def set_aside(path: Path) -> Path | None:
    """Moves the folder's run, if it has one, into a new subfolder. The user's files stay."""
    if not (path / MANIFEST).exists():
        return None
    aside = next(p for n in count(1) if not (p := path / f"{PREVIOUS}{n}").exists())
    aside.mkdir()
    for file in (*path.glob("original-[0-9]*"), *(path / n for n in (COMPARISON, *_OF_A_RUN))):
        if file.exists():
            file.rename(aside / file.name)
    return aside


def check_export(target: Path, runs: Sequence[Path], is_report: bool = False) -> None:
    """Refuse to write over a file of any run or search, by whatever name or link it is reached.

    With `is_report`, the export may be the report.html of `runs`, which it only renews.
    """
    real = Path(os.path.realpath(target))
    given = [Path(os.path.realpath(run)) for run in runs]
    if is_report and any(real == run / REPORT for run in given):
        return
    clash = False
    for folder, own in product(real.parents, (_OF_A_RUN, _OF_A_SEARCH)):
        if real.relative_to(folder).parts[0].lower() in (*own, LOCK):
            clash = clash or os.path.exists(folder / own[-1])  # noqa: PTH110
            clash = clash or (own is _OF_A_RUN and folder in given)  # it may be yet to run
    for file in (run / name for run in runs for name in _OF_A_RUN):
        with suppress(OSError):
            clash = clash or target.samefile(file)
    if clash:
        raise InputError(
            f"{target} is one of a run's own files, or a search's. Give the export another name."
        )
