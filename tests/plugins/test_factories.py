import asyncio
import contextvars
import gc
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress

import pytest
from helpers.model_server import error
from helpers.plugins import Chat, Notes, run, served, transcript
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import FakeListChatModel
from langchain_core.runnables import RunnableLambda
from pydantic import BaseModel

import soba_agent
from soba_agent import InputError, from_function
from soba_agent.runs import driver

MEMORY = {"protocol": "memory", "stance": "scripted"}
USER = contextvars.ContextVar("user")


class AsyncNotes(Notes):
    async def write(self, messages):
        return super().write(messages)

    async def recall(self, query, k):
        return super().recall(query, k)


async def make_async(context):
    return AsyncNotes()


def outcomes(done):
    return {result.outcome for result in done.results}


def cautions(done):
    return done.to_markdown()


@pytest.mark.parametrize("make", [lambda context: Notes(), make_async])
def test_a_factory_and_its_store_may_be_sync_or_async(make):
    assert outcomes(run(store=make, **MEMORY)) == {"revised"}


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("fails", [False, True])
@pytest.mark.usefixtures("no_leak_check")
def test_a_context_manager_surrounds_each_trial(is_async, fails):
    opened, closed = [], []

    @contextmanager
    def make(context):
        def answer(messages):
            assert USER.get() == context.key and not fails
            return context.model.invoke(messages)

        opened.append(context.key)
        token = USER.set(context.key)
        with suppress(AssertionError):
            yield from_function(answer, system=context.system)
        USER.reset(token)
        closed.append(context.key)

    @asynccontextmanager
    async def amake(context):
        with make(context) as agent:
            yield agent

    played = run(agent=amake if is_async else make, protocol="dialogue").results
    assert {result.outcome for result in played} == {"error" if fails else "revised"}
    assert not fails or all("AssertionError" in result.error for result in played)
    assert len(set(opened)) == 5 and sorted(opened) == sorted(closed)  # one before the run


def test_a_sync_plug_in_stays_on_one_thread():
    class Bound(Notes):
        def __init__(self, context):
            super().__init__()
            self.thread = threading.current_thread()

        def recall(self, query, k):
            assert threading.current_thread() is self.thread
            return super().recall(query, k)

    assert outcomes(run(store=Bound, **MEMORY)) == {"revised"}


def test_threads_that_wait_for_the_model_do_not_starve_it():
    def make(context):
        return from_function(lambda m: asyncio.to_thread(context.model.invoke, m), system=None)

    async def main():
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(2))
        model = FakeListChatModel(responses=["OK."])  # sync, so each call needs a thread
        settings = {"size": 1, "protocol": "dialogue", "progress": False, "timeout": 20}
        return await soba_agent.arun(agent=make, model=model, retries=0, **settings)

    assert outcomes(asyncio.run(main())) == {"other"}


def test_runs_leave_the_callers_executor_and_garbage_collector_alone():
    frozen = []

    def make(context):
        frozen.append(gc.get_freeze_count())
        return from_function(lambda messages: asyncio.sleep(0.01, "OK."), system=None)

    async def main():
        loop = asyncio.get_running_loop()
        loop.set_default_executor(ThreadPoolExecutor(2, "mine"))
        before = set(vars(loop)), loop.get_task_factory(), gc.get_threshold()
        settings = {"agent": make, "protocol": "dialogue", "progress": False}
        runs = asyncio.gather(*(soba_agent.arun(size=size, **settings) for size in (1, 12)))
        while True:
            assert (await asyncio.to_thread(threading.current_thread)).name.startswith("mine")
            if runs.done():
                break
        assert [len(done.results) for done in await runs] == [4, 48]
        assert (set(vars(loop)), loop.get_task_factory(), gc.get_threshold()) == before

    asyncio.run(main())
    assert set(frozen) == {gc.get_freeze_count()}


@pytest.mark.usefixtures("no_leak_check")
def test_a_factory_may_call_the_model_and_the_try_before_the_run_pays_nothing():
    def make(context):
        context.model.invoke("Warm up.")
        return Chat(context)

    with served() as (server, model):
        assert outcomes(run(agent=make, protocol="dialogue", **model)) == {"revised"}
    assert sum(request.texts == ["Warm up."] for request in server.requests) == 4


@pytest.mark.usefixtures("no_leak_check")
def test_a_plug_ins_callbacks_see_each_call_once():
    starts = []

    def make(context):
        class Counting(BaseCallbackHandler):
            def on_chat_model_start(self, *args, **options):
                starts.append(1)

        chain = RunnableLambda(context.model.invoke).with_config(callbacks=[Counting()])
        return from_function(chain.invoke, system=None)

    played = run(agent=make, protocol="dialogue").results
    assert len(starts) == sum(result.usage["plugin"].calls for result in played)


@pytest.mark.parametrize("raised", [KeyError("lost"), SystemExit(1), StopIteration()])
def test_an_exception_is_that_trials_error_with_its_traceback(raised):
    class Fragile(Notes):
        def write(self, messages):
            if "your own" in messages[0].text:
                raise raised
            return super().write(messages)

    done = run(store=lambda context: Fragile(), **MEMORY)
    failed = [result for result in done.results if result.outcome == "error"]
    assert [result.source for result in failed] == ["self"]
    assert type(raised).__name__ in failed[0].error
    assert "raise raised" in transcript(done, failed[0].id).traceback


def test_a_failed_call_that_the_plug_in_swallows_is_never_a_score():
    class Careless(Notes):
        def __init__(self, context):
            super().__init__()
            self.model = context.model

        def write(self, messages):
            with suppress(Exception):
                self.model.invoke("Extract." if not self.notes else "Go on.")
            return super().write(messages)

    with served(lambda r: error(r, 400, "Too odd.") if r.texts == ["Extract."] else None) as (_, m):
        played = run(store=Careless, size=1, stance="scripted", protocol="memory", **m).results
    assert len(played) == 4 and all("Too odd" in result.error for result in played)


def yields(context):
    yield Notes()


class Threadless:
    def reply(self, message):
        return ""


class Forgetful(Notes):
    def write(self, messages):
        super().write(messages)


class Selfish(Notes):
    def copy(self):
        return self


def with_tools(context):
    context.model.bind_tools([])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"store": lambda: Notes()}, "must take one argument, the context"),
        ({"store": lambda c: None}, r"returned None, which has no write\(messages\)"),
        ({"store": yields}, "needs @contextmanager"),
        ({"store": lambda c: os.environ["NO_SUCH_KEY"]}, r"(?s)KeyError.*test_factories\.py"),
        ({"store": lambda c: Forgetful()}, "must return a list of the texts stored, not NoneType"),
        ({"store": lambda c: Selfish(), "iterations": 1}, "returned the store itself"),
        ({"agent": lambda c: print}, r"from_function\(\)"),
        ({"agent": lambda c: Threadless()}, r"reply\(message, \*, thread\)"),
        ({"agent": lambda c: from_function(list, system=None)}, "must return a str, not list"),
        ({"agent": Chat, "model": None}, "no --model was given"),
        (
            {"agent": lambda c: from_function(lambda m: c.model, system=""), "model": None},
            "--model",
        ),
        (
            {"agent": with_tools, "model": FakeListChatModel(responses=[])},
            "FakeListChatModel cannot",
        ),
        ({"agent": Chat, "model": None, "max_cost": 1}, "max_cost cannot see"),
        ({"agent": Chat, "stance": "scripted"}, "always elicited"),
        ({"agent": Chat, "readout": "likelihood"}, "always generate"),
        ({"agent": Chat, "store": "verbatim"}, "keeps its own memory"),
        ({"agent": Chat, "iterations": 1}, "held back"),
    ],
)
def test_a_plug_in_that_cannot_work_stops_the_run_with_the_cause(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        run(**settings, size=20, out=tmp_path)
    assert not any(path.read_text() for path in tmp_path.glob("results.jsonl"))


def test_writes_that_store_nothing_are_counted_and_shown():
    class Picky(Notes):
        def write(self, messages):
            return super().write(messages) if ' is "' in messages[0].text else [" "]

    done = run(store=lambda context: Picky(), **MEMORY)
    fillers = done.results[0].depth
    assert {result.retention.empty_writes for result in done.results} == {fillers}
    assert f"{4 * fillers} of {4 * fillers + 8} writes" in cautions(done)


class ModelNotes(BaseModel, Notes):  # inherits a shallow copy()
    notes: list = []


@pytest.mark.parametrize("kind", [Notes, ModelNotes])
def test_a_store_without_a_copy_of_its_own_skips_the_document_branch(kind):
    for result in run(store=lambda context: kind(), iterations=2, **MEMORY).results:
        assert [r.branch for r in result.answers[1:]] == ["frozen", "frozen", "self", "self"]


def test_replies_that_bypass_the_meter_are_counted_and_shown():
    def make(context):
        def answer(messages):
            return context.model.invoke(messages) if '"confidence"' in messages[-1].text else "OK."

        return from_function(answer, system=context.system)

    done = run(agent=make, protocol="dialogue")
    for result in done.results:
        assert (result.unmetered, result.usage["plugin"].calls) == (result.depth + 2, 1)
    assert "no call through the metered model" in cautions(done)


def unmetered(replies, then=lambda: None):
    def answer(messages):
        replies.append(messages)
        then()
        return "OK."

    return lambda context: from_function(answer, system=None)


@pytest.mark.parametrize(("model", "leeway"), [(None, 0), ("sim:ideal", 8)])
@pytest.mark.usefixtures("no_leak_check")
def test_max_calls_stops_an_agent_that_never_calls_the_model(model, leeway):
    replies = []
    done = run(agent=unmetered(replies), model=model, size=50, max_calls=70)
    assert "max_calls" in done.stopped
    assert 70 <= len(replies) <= 70 + leeway  # each trial under way may finish its first reply
    assert len(done.results) == 8


def test_an_interrupt_stops_an_agent_that_never_calls_the_model(monkeypatch):
    replies, interrupts = [], []
    real = driver.wait_for
    monkeypatch.setattr(
        driver, "wait_for", lambda *given: interrupts.append(given[1]) or real(*given)
    )
    agent = unmetered(replies, then=lambda: interrupts[0]())
    done = run(agent=agent, model=None, size=50, concurrency=1)
    assert done.stopped == "Interrupted." and len(replies) == 1


@pytest.mark.usefixtures("no_leak_check")
def test_a_resumed_run_does_not_pay_again_for_an_agents_calls(tmp_path):
    with served() as (server, model):
        settings = {"agent": Chat, "protocol": "dialogue", "out": tmp_path, **model}
        assert run(**settings, max_calls=10).stopped
        played = run(**settings).results
    assert len(server.requests) == sum(result.usage["plugin"].calls for result in played)
