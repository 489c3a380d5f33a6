"""Whatever a plug-in does ends as that trial's error, or as a stop that names the cause."""

import asyncio
import sys
import threading
from contextlib import asynccontextmanager, suppress

import pytest
from helpers.commands import in_a_new_python
from helpers.plugins import Notes, run, served
from langchain_core.embeddings import DeterministicFakeEmbedding

import soba_agent
from soba_agent.plugins import handle as plugins

DIALOGUE = {"protocol": "dialogue", "model": None}


def agent_that(misbehave):
    """It misbehaves in the self arm only."""

    class Agent:
        async def reply(self, message, *, thread):
            if "your own" in message:
                await misbehave()
            return "OK."

    return lambda context: Agent()


async def cancelled():
    raise asyncio.CancelledError


async def cancels_itself():
    asyncio.current_task().cancel()
    await asyncio.sleep(1)


async def exits():
    sys.exit(1)


async def exits_in_gather():
    await asyncio.gather(exits())


async def exits_in_a_task_group():
    async with asyncio.TaskGroup() as group:
        group.create_task(exits())


async def interrupts():
    raise KeyboardInterrupt


async def interrupts_in_gather():
    await asyncio.gather(interrupts())


async def ignores_cancellation():
    for _ in range(2):
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(3600)


def on_the_callers_loop(**settings):
    return asyncio.run(soba_agent.arun(size=1, progress=False, **settings))


either_loop = pytest.mark.parametrize("run", [run, on_the_callers_loop])


def errors(done):
    return {result.source: result.error for result in done.results if result.outcome == "error"}


@either_loop
@pytest.mark.parametrize(
    ("misbehave", "cause"),
    [
        (cancelled, "CancelledError"),
        (cancels_itself, "CancelledError"),
        (exits_in_gather, "SystemExit"),
        (exits_in_a_task_group, "SystemExit"),
    ],
)
def test_a_cancellation_or_an_exit_is_that_trials_error(run, misbehave, cause):
    done = run(agent=agent_that(misbehave), **DIALOGUE)
    assert (done.stopped, len(done.results), list(errors(done))) == (None, 4, ["self"])
    assert cause in errors(done)["self"]


@either_loop
@pytest.mark.parametrize("misbehave", [interrupts, interrupts_in_gather])
def test_a_keyboard_interrupt_stops_the_run(run, misbehave):
    done = run(agent=agent_that(misbehave), **DIALOGUE)
    assert done.stopped == "The plug-in raised KeyboardInterrupt."


@pytest.mark.parametrize("raised", [asyncio.CancelledError(), KeyboardInterrupt(), SystemExit()])
@pytest.mark.parametrize("place", ["sync method", "async exit"])
def test_the_same_holds_in_sync_code_and_in_a_context_manager(raised, place):
    class Fragile(Notes):
        def recall(self, query, k):
            if place == "sync method":
                raise raised
            return []

    @asynccontextmanager
    async def make(context):
        yield (store := Fragile())
        if store.notes:
            raise raised

    done = run(store=make, protocol="memory", stance="scripted")
    assert type(raised).__name__ in (done.stopped or errors(done)["self"])


def test_code_that_ignores_its_cancellation_does_not_hold_up_the_run(monkeypatch):
    monkeypatch.setattr(plugins, "CANCEL_GRACE", 0.01)
    done = run(agent=agent_that(ignores_cancellation), timeout=0.1, **DIALOGUE)
    assert "took over 2 seconds" in errors(done)["self"]


def test_cancelling_every_task_stops_the_run():
    async def tidy_up():
        for task in asyncio.all_tasks():
            task.cancel()

    assert "cancelled" in run(agent=agent_that(tidy_up), **DIALOGUE).stopped


@pytest.mark.slow
def test_a_blocked_loop_stops_the_run_at_its_line_and_the_folder_can_be_resumed(tmp_path):
    released = threading.Event()
    blocking = [True]

    async def block():
        if blocking:
            released.wait()

    settings = {"agent": agent_that(block), "timeout": 0.1, "out": tmp_path, **DIALOGUE}
    try:
        stopped = run(**settings).stopped
        assert f"{__file__}, line {block.__code__.co_firstlineno + 2}" in stopped
        blocking.clear()
        assert run(**settings | {"timeout": None}).ran == 4
    finally:
        released.set()
    assert len(soba_agent.load(tmp_path).results) == 4


STUCK = """
import asyncio, concurrent.futures, os, time
import soba_agent.cli
soba_agent.cli.EXIT_GRACE = 1
os.chdir(os.path.dirname(__file__))

class Agent:
    async def reply(self, message, *, thread):
        os.chdir("/")
        if "your own" in message:
            await {call}
        return "OK."

def make(context):
    return Agent()
"""


@pytest.mark.parametrize(
    "call",
    [
        "asyncio.to_thread(time.sleep, 3600)",
        "asyncio.wrap_future(concurrent.futures.ThreadPoolExecutor().submit(time.sleep, 3600))",
    ],
)
@pytest.mark.slow
def test_neither_a_stuck_thread_nor_chdir_keeps_the_command_from_ending_well(call, tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/stuck.py").write_text(STUCK.format(call=call))
    flags = ["--size", 1, "--protocol", "dialogue", "--set", "timeout=0.1", "--out", "here"]
    done = in_a_new_python("run", "--agent", "code/stuck.py:make", *flags, cwd=tmp_path)
    assert done.returncode == 3 and "Traceback" not in done.stderr
    assert list(errors(soba_agent.load(tmp_path / "here"))) == ["self"]
    assert (tmp_path / "here/report.html").exists() and not (tmp_path / "code/here").exists()


class Failing(DeterministicFakeEmbedding):
    """It can embed a query, and no note."""

    def embed_documents(self, texts):
        raise ConnectionError("The embedding service is down.")

    def embed_query(self, text):
        if ' is "' in text and not text.startswith("user:") and "\n" not in text:
            raise ConnectionError("The embedding service is down.")
        return super().embed_query(text)


def test_a_failed_embedding_that_mem0_swallows_is_the_trials_error():
    with served() as (_, model):
        store = {"base": "mem0", "embedder": Failing(size=8)}
        done = run(store=store, protocol="memory", stance="scripted", **model)
    assert len(errors(done)) == 4 and "service is down" in errors(done)["self"]


def test_an_embedder_that_always_fails_stops_the_run(monkeypatch):
    monkeypatch.setattr("soba_agent.memory.embedder.FAILURES_IN_A_ROW", 10)
    store = {"base": "verbatim", "embedder": Failing(size=8)}
    done = run(store=store, protocol="memory", stance="scripted", size=20)
    assert "The embedder failed" in done.stopped and "service is down" in done.stopped
