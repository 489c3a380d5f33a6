"""A real `langgraph dev` on 127.0.0.1, with its analytics, version check and tracing off."""

import json
import os
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from helpers.model_server import dead_url
from helpers.runs import ROOT
from helpers.served_runs import until

PROGRAM = ROOT / ".venv-langgraph/bin/langgraph"
# It gets no other variable, and so no key with which it would report its use.
OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "1",
    "LANGSMITH_TRACING": "false",
}


@contextmanager
def serve(folder):
    """Yields the address of a server whose graph is named `agent`."""
    if not PROGRAM.exists():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("No LangGraph server. Install it with: make .venv-langgraph/stamp")
    graph = f"{Path(__file__).with_name('langgraph_agent.py')}:graph"
    config = {"dependencies": ["."], "graphs": {"agent": graph}}
    (folder / "langgraph.json").write_text(json.dumps(config))
    url = dead_url()
    options = f"--host 127.0.0.1 --port {url.rpartition(':')[2]} --n-jobs-per-worker 16"
    command = [PROGRAM, "dev", "--no-browser", "--no-reload", *options.split()]
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(command, cwd=folder, env=OFFLINE, stdout=log, stderr=log)

    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()[-2000:]
        with suppress(httpx.TransportError):
            return client.get(f"{url}/ok").is_success
        return False

    try:
        with httpx.Client(trust_env=False) as client:
            until(is_ready)
        yield url
    finally:
        server.kill()
        server.wait()
