import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
from helpers.runs import FunctionModel, run, soba
from helpers.served_runs import until

from soba_agent.memory.chroma import collection, process
from soba_agent.memory.chroma.process import ChromaProcess

pytestmark = pytest.mark.slow

STORE = {"base": "verbatim", "embedder": "lexical", "k": 1}
SETTINGS = {"protocol": "memory", "store": STORE, "size": 3, "concurrency": 1}
# No main guard, as users write them. It says when it is in the middle of a run, and then waits.
SCRIPT = """
import sys, time
import soba_agent
from langchain_core.embeddings import DeterministicFakeEmbedding

class Slow(DeterministicFakeEmbedding):
    def embed_documents(self, texts):
        print("chromadb" in sys.modules, flush=True)
        time.sleep(600)

store = {"embedder": Slow(size=2), "k": 1}
soba_agent.run(model="sim:ideal", size=1, store=store, out="run", progress=False)
"""
IN_A_CHILD = f"""
import multiprocessing, soba_agent

def work():
    print(len(soba_agent.run(model="sim:ideal", progress=False, **{SETTINGS}).results))

if __name__ == "__main__":
    child = multiprocessing.get_context("spawn").Process(target=work, daemon=True)
    child.start()
    child.join()
"""


def chromas_pid():
    return ChromaProcess.shared().call(os.getpid)


def model_that(act, at_call=30):
    calls = []

    def reply(texts):
        calls.append(texts)
        if len(calls) == at_call:
            act()
        return "OK."

    return FunctionModel(function=reply), calls


def test_runs_share_one_process():
    first = chromas_pid()
    run(model="sim:ideal", **SETTINGS)
    assert chromas_pid() == first != os.getpid()


def test_a_process_of_the_users_own_pool_can_run_a_study_and_then_ends(tmp_path):
    (tmp_path / "script.py").write_text(IN_A_CHILD)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert (done.stdout, done.stderr) == (b"12\n", b"")


def test_if_chroma_dies_the_run_stops_scores_nothing_wrongly_and_resumes(tmp_path):
    model, calls = model_that(lambda: os.kill(chromas_pid(), signal.SIGKILL))
    stopped = run(model=model, out=tmp_path, **SETTINGS)
    assert "The process that runs Chroma ended" in stopped.stopped
    assert 0 < len(stopped.results) < 12
    assert all(result.outcome != "error" for result in stopped.results)
    resumed, paid = run(model=model, out=tmp_path, **SETTINGS), len(calls)
    assert resumed.results == run(model=model, **SETTINGS).results
    assert len(calls) == 2 * paid, "no call was paid for twice"


def test_a_call_that_blocks_with_the_global_lock_ends_the_process(monkeypatch):
    stuck = psutil.Process(chromas_pid())
    monkeypatch.setattr(process, "DEADLINE", 0.5)
    with pytest.raises(OSError, match=r"stuck for 0\.5 seconds"):
        ChromaProcess.shared().call(lambda: ctypes.PyDLL(None).sleep(600))
    until(lambda: ended(stuck))


def test_a_temporary_folder_that_fills_up_stops_the_run_by_name(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    model, _ = model_that(lambda: monkeypatch.setattr(collection, "MIN_FREE", 10**18))
    for _ in ("midway", "from the start"):
        done = run(model=model, out=tmp_path / "run", **SETTINGS)
        assert str(scratch) in done.stopped and "The disk is full" in done.stopped
        assert [result.error for result in done.results] == [None] * 4
        assert not list(scratch.iterdir())


def test_the_command_exits_with_3_if_chroma_cannot_write(tmp_path):
    (tmp_path / "chroma").write_text("A file is in the way.")
    done = soba("run", "--model=sim:ideal", "--store=on-disk", "--size=1", "--out", tmp_path)
    assert done.returncode == 3 and f"cannot open Chroma at {tmp_path / 'chroma'}" in done.stderr


def test_no_module_of_the_working_folder_is_run(tmp_path):
    (tmp_path / "random.py").write_text("open('ran', 'w')")
    command = [Path(sys.executable).with_name("soba"), "run", "--model=sim:ideal", "--size=1"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert not (tmp_path / "ran").exists()


def test_a_killed_run_leaves_no_process_and_no_notes_behind(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "TMPDIR": str(scratch)}
    command = [sys.executable, "script.py"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE) as parent:
        try:
            assert parent.stdout.readline() == b"False\n", "Chroma is not in the run's process"
            children = psutil.Process(parent.pid).children()
            assert children and list(scratch.glob("soba-*/chroma.sqlite3"))
        finally:
            parent.send_signal(signal.SIGKILL)
    until(lambda: all(map(ended, children)))
    assert not list(scratch.glob("soba-*"))


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
