import os
import signal
import subprocess
import sys

import psutil
import pytest
from helpers.runs import EVERYTHING, FunctionModel, run
from helpers.served_runs import until
from soba_agent.memory.sidecar import ChromaError, Sidecar

pytestmark = pytest.mark.slow

SETTINGS = {"protocol": "memory", "store": EVERYTHING, "size": 3, "concurrency": 1}
# No main guard, as users write them. It says when it is in the middle of a run, and then waits.
SCRIPT = """
import sys, time
import soba_agent
from langchain_core.embeddings import DeterministicFakeEmbedding

class Slow(DeterministicFakeEmbedding):
    def embed_documents(self, texts):
        print("chromadb" in sys.modules, flush=True)
        time.sleep(600)

store = {"embedder": Slow(size=2)}
soba_agent.run(model="sim:ideal", size=1, store=store, out="run", progress=False)
"""


def test_runs_share_one_process():
    first = Sidecar.shared()
    run(model="sim:ideal", **SETTINGS)
    assert Sidecar.shared() is first and first.process.pid != os.getpid()


def test_what_python_prints_as_it_starts_is_not_taken_for_a_reply(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Welcome!\\nHello', end='', flush=True)")
    monkeypatch.syspath_prepend(tmp_path)
    sidecar = Sidecar()
    try:
        assert sidecar.call("a", "open", tmp_path / "a", False) is None
        with pytest.raises(ChromaError, match="KeyError"):
            sidecar.call("a", "serve", [((), ["no such note"])])
        assert sidecar.call("a", "serve", [((), ())]) == [[]]
    finally:
        sidecar.process.communicate()
    assert not (tmp_path / "a").exists()


def test_if_chroma_dies_the_run_stops_scores_nothing_wrongly_and_resumes(tmp_path):
    calls = []

    def reply(texts):
        calls.append(texts)
        if len(calls) == 30:
            Sidecar.shared().process.kill()
        return "OK."

    model = FunctionModel(function=reply)
    stopped = run(model=model, out=tmp_path, **SETTINGS)
    assert "The process that runs Chroma ended" in stopped.stopped
    assert 0 < len(stopped.results) < 12
    assert all(result.outcome != "error" for result in stopped.results)
    resumed, paid = run(model=model, out=tmp_path, **SETTINGS), len(calls)
    assert resumed.results == run(model=model, **SETTINGS).results
    assert len(calls) == 2 * paid, "no call was paid for twice"


def test_a_killed_run_leaves_no_process_and_no_notes_behind(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(scratch)}
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline() == b"False\n", "Chroma is not in the run's process"
            (child,) = psutil.Process(parent.pid).children()
            assert list(scratch.glob("soba-*/chroma.sqlite3"))
        finally:
            parent.send_signal(signal.SIGKILL)
    until(lambda: ended(child))
    assert not list(scratch.glob("soba-*"))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
