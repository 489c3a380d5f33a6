"""Runs against a loopback server, in this process or as the command in a process of its own."""

import json
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
from pathlib import Path

import pytest

import soba_agent
from soba_agent.cli import main

WIRES = ("openai", "anthropic", "ollama")
FAKE = {
    "embedder": "langchain_core.embeddings:DeterministicFakeEmbedding",
    "embedder_options": {"size": 8},
}
STORE = {**FAKE, "summary": "trajectory"}
quick_retries = pytest.mark.usefixtures("no_backoff")


def settings(server, wire="openai", **given):
    url = server.url if wire == "openai" else server.root
    return {"model": f"{wire}:m", "base_url": url, "protocol": "dialogue", "size": 1, **given}


def run(server, wire="openai", **given):
    return soba_agent.run(progress=False, **settings(server, wire, **given))


def outcomes(done):
    return {result.outcome for result in done.results}


def lines(path):
    """The whole lines of a JSON Lines file."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


class Command:
    """`soba run` on a study, forked from a process that has done the slow imports already."""

    def __init__(self, study, *flags, largest_file=None):
        self._scratch = tempfile.TemporaryDirectory()
        self._folder = Path(self._scratch.name)
        (self._folder / "standard.yaml").write_text(json.dumps(study))
        arguments = ["run", str(self._folder / "standard.yaml"), *map(str, flags)]
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(
            [
                "pytest",
                "soba_agent.api.running",
                "soba_agent.cli",
                "langchain_openai",
                "openai.resources",
            ]
        )
        self._process = context.Process(
            target=_soba,
            args=(arguments, dict(os.environ), self._folder, largest_file),
            daemon=True,
        )
        self._process.start()

    def send(self, signal_number):
        os.kill(self._process.pid, signal_number)

    def wait(self):
        self._process.join(300)
        self.code = self._process.exitcode
        self._process.kill()
        self.out, self.err = ((self._folder / name).read_text() for name in ("out", "err"))
        self._scratch.cleanup()
        assert "Traceback" not in self.err, self.err
        return self


def soba(study, *flags, **limits):
    return Command(study, *flags, **limits).wait()


def _soba(arguments, environment, folder, largest_file):
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(("out", "err"), 1):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT), number)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    sys.argv = ["soba", *arguments]
    main()
