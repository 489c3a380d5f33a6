"""The `soba` command in a process of its own."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from soba_agent.cli import script

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([
    "pytest", "soba_agent.api.running", "soba_agent.cli", "soba_agent.models.openai",
    "soba_agent.protocols.memory", "openai.resources", "aiohttp", "httpcore2",
])  # fmt: skip


class Forked:
    """Starts at once, as a fork of a process that has done the slow imports already."""

    def __init__(self, *arguments, cwd=None, largest_file=None):
        self._scratch = tempfile.TemporaryDirectory()
        self._streams = [Path(self._scratch.name, name) for name in ("out", "err")]
        given = [*map(str, arguments)], cwd or Path.cwd(), dict(os.environ)
        self._process = _FORKS.Process(
            target=_soba, args=(*given, self._streams, largest_file), daemon=True
        )
        self._process.start()

    def send(self, signal_number):
        os.kill(self._process.pid, signal_number)

    def wait(self):
        self._process.join(300)
        self.code = self._process.exitcode
        self._process.kill()
        self.out, self.err = (path.read_text("utf-8") for path in self._streams)
        self._scratch.cleanup()
        return self


def _soba(arguments, cwd, environment, streams, largest_file):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, path in enumerate(streams, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), number)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.argv = ["soba", *arguments]
    script()


def in_a_new_python(*arguments, **options):
    """Seconds slower. It is for tests of how the process starts or ends, or of its streams."""
    command = [sys.executable, "-m", "soba_agent", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, encoding="utf-8", timeout=300, **pipes | options)
