"""A second process that holds the shelves, and ends when this one does.

Chroma keeps Python's global lock for the whole of a write, so on a mere thread it would stop the
event loop. `multiprocessing` will not do: it runs a user's script again, and Dask's workers may
not use it.
"""

import atexit
import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from soba_agent.errors import RunStopped
from soba_agent.memory.shelf import Shelf

_running: dict[int, "Sidecar"] = {}  # by the id of its parent, since a fork must not share one
_starting = threading.Lock()


class ChromaError(Exception):
    """What Chroma raised in the other process."""


class Sidecar:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the run, which still has notes to write
        )

    @classmethod
    def shared(cls) -> "Sidecar":
        """One serves all of a process's runs, since importing Chroma takes seconds."""
        with _starting:
            found = _running.get(os.getpid())
            if found is None or found.process.poll() is not None:
                found = _running[os.getpid()] = cls()
            return found

    def call(self, shelf: str, method: str, *arguments: Any) -> Any:
        """Call `open`, or a method of the shelf that was opened under this name. It blocks."""
        assert self.process.stdin and self.process.stdout
        request = pickle.dumps((shelf, method, arguments))
        with self._lock:
            try:
                self.process.stdin.write(request)
                self.process.stdin.flush()
                result, error = pickle.load(self.process.stdout)
            except (OSError, EOFError, pickle.UnpicklingError):
                self.process.kill()
                code = self.process.wait()
                raise RunStopped(f"The process that runs Chroma ended, with code {code}.") from None
        if error:
            raise ChromaError(error)
        return result


@atexit.register
def _end() -> None:
    if (sidecar := _running.get(os.getpid())) and sidecar.process.stdin:
        with suppress(OSError, subprocess.TimeoutExpired):
            sidecar.process.stdin.close()
            sidecar.process.wait(5)


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # nothing else may write into the pipe
    with suppress(Exception):  # now, while the parent is busy; opening a shelf reports a failure
        import_module("chromadb")
    shelves: dict[str, Shelf] = {}
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the parent has gone
        while True:
            name, method, arguments = pickle.load(sys.stdin.buffer)
            result = error = None
            try:
                if method == "open":
                    shelves[name] = Shelf(*arguments)
                elif method == "close":
                    shelves.pop(name).close()
                else:
                    result = shelves[name].serve(*arguments)
            except Exception as raised:
                error = f"{type(raised).__name__}: {raised}"
            pickle.dump((result, error), replies)
            replies.flush()
    for shelf in shelves.values():
        with suppress(Exception):
            shelf.close()
    os._exit(0)  # the parent may be waiting, and there is nothing left to tidy


if __name__ == "__main__":
    _serve()
