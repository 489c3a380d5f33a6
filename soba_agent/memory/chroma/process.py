"""The process in which Chroma runs: a pool of one, which ends when this process does.

Chroma keeps Python's global lock for the whole of a write, and on a full disk a write can block
for good. The pool is loky's, because that of the standard library runs a user's script again.
"""

import faulthandler
import multiprocessing
import os
import shutil
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any, TypeVar

import loky

from soba_agent.concurrency.environment import environment_kept

T = TypeVar("T")
DEADLINE = 120.0  # seconds for one call, after which the process ends itself
scratch_folders: set[Path] = set()  # in Chroma's process: those to delete if the run is killed
_running: dict[int, "ChromaProcess"] = {}  # by the id of its parent: a fork must not share one
_starting = threading.Lock()


class ChromaProcess:
    def __init__(self) -> None:
        """Returns at once, and lets Chroma be imported while something else loads."""
        parent_alive, self._alive = multiprocessing.Pipe(duplex=False)
        # No module from the working folder, and no warning of loky's when a run is killed.
        path = os.pathsep.join(map(str, sys.path))
        variables = {"PYTHONSAFEPATH": "1", "PYTHONPATH": path, "PYTHONWARNINGS": "ignore"}
        this = multiprocessing.current_process()
        with environment_kept(*variables), ExitStack() as stack:
            os.environ.update(variables)
            stack.callback(setattr, this, "daemon", this.daemon)
            this.daemon = False  # or a Dask worker could not start a process
            self._pool = loky.ProcessPoolExecutor(1, initializer=_set_up, initargs=[parent_alive])
            self._pool.submit(os.getpid)  # the first task starts the process
        # A process that `multiprocessing` has started would wait for the pool for good as it ends.
        Finalize(self, self._pool.shutdown, exitpriority=100)

    @classmethod
    def shared(cls) -> "ChromaProcess":
        """One serves all of a process's runs, since importing Chroma takes seconds."""
        with _starting:
            try:
                _running[os.getpid()]._pool.submit(os.getpid)
            except (KeyError, loky.BrokenProcessPool):
                _running[os.getpid()] = cls()
            return _running[os.getpid()]

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Blocks. Whatever goes wrong is an OSError."""
        try:
            result: T = self._pool.submit(_within, DEADLINE, function, *arguments).result()
        except loky.BrokenProcessPool:
            raise ChildProcessError(
                f"The process that runs Chroma ended: it was killed, or was stuck for {DEADLINE:g} "
                "seconds, as happens on a full disk."
            ) from None
        return result


def _set_up(parent_alive: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run, which ends in order
    if hasattr(os, "setsid"):
        os.setsid()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    loky.process_executor._MAX_MEMORY_LEAK_SIZE = float("inf")  # a large store is no leak

    def end_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent_alive.recv()
        for folder in list(scratch_folders):
            shutil.rmtree(folder, ignore_errors=True)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    with suppress(Exception):  # opening a collection reports a failure
        import_module("chromadb")


def _within(deadline: float, function: Callable[..., T], *arguments: Any) -> T:
    # This timer needs no global lock, so it works while Chroma is stuck. It writes to devnull.
    faulthandler.dump_traceback_later(deadline, file=1, exit=True)
    try:
        return function(*arguments)
    except Exception as error:  # Chroma's own classes would make the parent import it
        raise OSError(f"{type(error).__name__}: {error}") from None
    finally:
        faulthandler.cancel_dump_traceback_later()
