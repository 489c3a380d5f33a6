"""Runs against a loopback server, in this process or as the command in a process of its own."""

import json
import tempfile
import time
from pathlib import Path

import pytest

import soba_agent
from helpers.commands import Forked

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


class Command(Forked):
    """`soba run` on a study, which must end without a traceback."""

    def __init__(self, study, *flags, **limits):
        self._folder = tempfile.TemporaryDirectory()
        (path := Path(self._folder.name, "standard.yaml")).write_text(json.dumps(study))
        super().__init__("run", path, *flags, **limits)

    def wait(self):
        with self._folder:
            assert "Traceback" not in super().wait().err, self.err
        return self


def soba(study, *flags, **limits):
    return Command(study, *flags, **limits).wait()
