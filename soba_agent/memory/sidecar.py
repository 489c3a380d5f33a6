"""A second process that holds the local collections, and ends when this one does.

Chroma keeps Python's global lock for the whole of a write, so on a mere thread it would stop the
event loop. `multiprocessing` will not do: it runs a user's script again, and Dask's workers may
not use it.
"""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import uuid
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from soba_agent.errors import RunStopped
from soba_agent.memory.collection import ChromaCollection, Note, Request

_READY = b"soba sidecar\n"
_running: dict[int, "Sidecar"] = {}  # by the id of its parent, since a fork must not share one
_starting = threading.Lock()


class ChromaError(Exception):
    """What Chroma raised in the other process."""


class Sidecar:
    def __init__(self) -> None:
        self._lock, self._ready = threading.Lock(), False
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

    def call(self, collection: str, method: str, *arguments: Any) -> Any:
        """Call `open`, or a method of the collection that was opened under this name. It blocks."""
        assert self.process.stdin and self.process.stdout
        request = pickle.dumps((collection, method, arguments))
        with self._lock:
            try:
                # Python may print something while it starts.
                self._ready = self._ready or any(x.endswith(_READY) for x in self.process.stdout)
                self.process.stdin.write(request)
                self.process.stdin.flush()
                result, error = pickle.load(self.process.stdout)
            except BaseException:
                self.process.kill()  # or the next call might get this one's reply
                code = self.process.wait()
                raise RunStopped(f"The process that runs Chroma ended, with code {code}.") from None
        if error:
            raise ChromaError(error)
        return result


class SidecarCollection:
    """A collection on this machine. Without a folder, it is a temporary one."""

    def __init__(self, folder: Path | None) -> None:
        self._call = partial(Sidecar.shared().call, uuid.uuid4().hex)
        self._scratch = None if folder else tempfile.mkdtemp(prefix="soba-")
        try:
            self._call("open", Path(folder or self._scratch or "").absolute(), bool(folder))
        except Exception:
            self._tidy()
            raise

    def serve(self, requests: list[Request]) -> list[list[Note]]:
        notes: list[list[Note]] = self._call("serve", requests)
        return notes

    def close(self) -> None:
        with suppress(RunStopped):  # the sidecar has ended, and the collection with it
            self._call("close")
        self._tidy()

    def _tidy(self) -> None:
        """The sidecar does this too, so that nothing is left whichever process is killed."""
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)


@atexit.register
def _end() -> None:
    if (sidecar := _running.get(os.getpid())) and sidecar.process.stdin:
        with suppress(OSError, subprocess.TimeoutExpired):
            sidecar.process.stdin.close()
            sidecar.process.wait(5)
        sidecar.process.kill()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # nothing else may write into the pipe
    with suppress(
        Exception
    ):  # now, while the parent is busy; opening a collection reports a failure
        import_module("chromadb")
    collections: dict[str, ChromaCollection] = {}
    with suppress(EOFError, OSError, pickle.UnpicklingError):  # the parent has gone
        replies.write(_READY)
        replies.flush()
        while True:
            name, method, arguments = pickle.load(sys.stdin.buffer)
            result = error = None
            try:
                if method == "open":
                    collections[name] = ChromaCollection(*arguments)
                elif method == "close":
                    collections.pop(name).close()
                else:
                    result = collections[name].serve(*arguments)
            except Exception as raised:
                error = f"{type(raised).__name__}: {raised}"
            pickle.dump((result, error), replies)
            replies.flush()
    for collection in collections.values():
        with suppress(Exception):
            collection.close()
    os._exit(0)  # the parent may be waiting, and there is nothing left to tidy


if __name__ == "__main__":
    _serve()
