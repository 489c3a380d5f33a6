"""Runs on a real cluster of two worker processes on 127.0.0.1."""

import asyncio
import json
import logging
import os
import signal
import subprocess
import sys
import threading
from collections import Counter

import psutil
import pytest
from distributed import Client, LocalCluster, get_task_stream
from helpers.embedding_service import PRICES, service, texts
from helpers.model_server import error, serve
from helpers.served_runs import Command, lines, until
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel

from soba_agent import InputError, arun, run
from soba_agent.records import total
from soba_agent.runs.folder.reader import Folder

pytestmark = [pytest.mark.filterwarnings("ignore:Port 8787 is already in use"), pytest.mark.slow]

EMBEDDER = """
import os
from pathlib import Path
from langchain_core.embeddings import DeterministicFakeEmbedding

def make():
    with Path(__file__).with_name("built").open("a") as built:
        print(os.getpid(), file=built)
    if cause := os.getenv("SOBA_TEST_BROKEN"):
        raise OSError(cause)
    return DeterministicFakeEmbedding(size=int(os.getenv("SOBA_TEST_SIZE", 16)))
"""
AGENT = """
import json, psutil

class Agent:
    def __init__(self, context):
        print("a plug-in that talks")

    def reply(self, message, *, thread):
        me = psutil.Process()
        sockets = me.net_connections() + me.parent().net_connections()
        listening = [s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN]
        return json.dumps([me.pid, listening])
"""
DEADLY = """
import os

class Agent:
    def __init__(self, context):
        pass

    def reply(self, message, *, thread):
        if FATAL in message:
            os._exit(1)
        return "Noted."
"""
LEAKY = """
HEARD = []

class Agent:
    def __init__(self, context):
        pass

    def reply(self, message, *, thread):
        HEARD.append(message)
        return " ".join(HEARD)
"""
ADAPTIVE = """
import sys
from distributed import LocalCluster

if __name__ == "__main__":
    sys.modules["soba_agent"] = None
    with LocalCluster(
        host="127.0.0.1", processes=True, dashboard_address=None, n_workers=0, threads_per_worker=1
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        print(cluster.scheduler_address, flush=True)
        sys.stdin.read()
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    environment = dict(os.environ)
    cluster = LocalCluster(
        host="127.0.0.1",
        processes=True,
        dashboard_address=None,
        n_workers=2,
        config={"distributed.worker.profile.enabled": False},
        threads_per_worker=1,
        memory_limit=None,
        local_directory=tmp_path_factory.mktemp("dask"),
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "embedder.py").write_text(EMBEDDER)
    return {"summary": "trajectory", "k": 2, "embedder": f"{tmp_path / 'embedder.py'}:make"}


@pytest.fixture
def set_on(client):
    """Sets an environment variable on so many of the workers."""
    names = []

    def set_on(count, name, value):
        names.append(name)
        workers = sorted(client.nthreads())[:count]
        client.run(lambda: os.environ.update({name: value}), workers=workers)
        return workers

    yield set_on
    client.run(lambda: [os.environ.pop(name, None) for name in names])


@pytest.fixture
def warnings(monkeypatch):
    said = []
    log = logging.getLogger("soba_agent")
    monkeypatch.setattr(log, "warning", lambda text, *args: said.append(text % args))
    return said


def served(server, **settings):
    return {"model": "openai:m", "base_url": server.url, "progress": False, **settings}


def told(done):
    folder = Folder(done.path)
    return {r.key: (r, trace) for n in folder.quartets for r, trace in folder.quartet(n)}


def calls(done):
    return Counter(call.key for _, call in Folder(done.path).calls())


def builders(tmp_path):
    return Counter(map(int, (tmp_path / "built").read_text().split()))


def test_a_cluster_gives_the_results_traces_and_calls_of_one_process(client, store, tmp_path):
    study = {"model": "sim:biased?gap=0.4", "size": 4, "store": store, "iterations": 1}
    there = run(study, client=client, progress=False)
    workers = client.run(os.getpid).values()
    assert builders(tmp_path) == dict.fromkeys([os.getpid(), *workers], 1)
    here = run(study, progress=False)
    assert there.stopped is None
    assert len(there.results) == 32
    assert told(there) == told(here)
    assert calls(there) == calls(here)
    assert there.report == here.report


def test_workers_play_the_screening_and_then_the_level_that_it_chose(client):
    study = {"experiment": "graded", "model": "sim:biased", "size": 2, "protocol": "dialogue"}
    there = run(study, client=client, progress=False)
    assert there.report.variants[0].settings.hardest_passed == "long"
    assert there.report == run(study, progress=False).report


def test_workers_close_their_stores_and_stay_the_users(client, store):
    run(model="sim:ideal", size=1, store=store, client=client, progress=False)
    threads = client.run(lambda: [thread.name for thread in threading.enumerate()])
    assert len(threads) == 2
    assert not any("soba-worker" in names for names in threads.values())


def test_each_worker_plays_as_many_trials_at_a_time_as_asked(client):
    together = threading.Barrier(6)

    def script(request):
        if request.number < 6:
            together.wait(timeout=60)

    with serve(script=script) as server:
        settings = served(server, size=4, protocol="dialogue", concurrency=3, retries=0)
        done = asyncio.run(arun(scheduler=client.scheduler.address, **settings))
    assert server.most_in_flight == 6
    assert [result.error for result in done.results] == [None] * 16


def test_the_budget_holds_across_workers_and_a_resumed_run_pays_nothing_twice(client, tmp_path):
    with serve() as server:
        settings = served(server, size=4, protocol="dialogue", out=tmp_path, client=client)
        stopped = run(max_calls=45, **settings)
        assert stopped.stopped == "max_calls of 45 is reached."
        assert len(server.requests) == calls(stopped).total() == 45
        done = run(**settings)
    assert len(done.results) == 16
    assert len(server.requests) == len(calls(done)) == calls(done).total()


def test_the_rate_limit_is_one_for_all_workers(client):
    """The second request is not due for a minute, whichever worker wants to send it."""

    def refuse(request):
        return error(request, 401)

    with serve(script=refuse, latency=1.5) as server:
        settings = served(server, size=4, protocol="dialogue", requests_per_minute=1)
        done = run(client=client, **settings)
    assert len(server.requests) == 1
    assert done.stopped.startswith("The key was refused")


def test_a_worker_that_would_answer_differently_contributes_nothing(
    client, store, set_on, warnings
):
    (odd,) = set_on(1, "SOBA_TEST_SIZE", "3")
    study = {"model": "sim:ideal", "size": 4, "protocol": "memory", "store": store}
    there = run(study, client=client, progress=False)
    (warning,) = warnings
    assert f"Worker {odd} cannot take part" in warning
    assert "embedder.size: was 16, is now 3" in warning
    assert told(there) == told(run(study, progress=False))


def test_an_error_while_every_worker_sets_up_is_one_message(client, store, set_on, warnings):
    set_on(2, "SOBA_TEST_BROKEN", "no such device")
    with pytest.raises(InputError, match=r"Worker \S+ cannot take part. embedder: no such device$"):
        run(model="sim:ideal", size=1, store=store, client=client, progress=False)
    assert not warnings


def test_a_killed_worker_changes_no_result_and_its_successor_joins(
    client, store, tmp_path, warnings
):
    victim, survivor = client.run(os.getpid).values()
    rejoined = threading.Event()

    def script(request):
        if request.number == 40:
            os.kill(victim, signal.SIGKILL)
            for _ in range(1800):  # this call keeps the run going until the successor is there
                if len(builders(tmp_path)) == 4 or rejoined.wait(0.1):
                    break
            rejoined.set()
        elif request.number > 60:
            rejoined.wait(180)

    with serve(script=script) as server:
        settings = served(server, size=4, store=store, concurrency=4, timeout=600)
        there = run(client=client, **settings)
        sent, server.script = len(server.requests), None
        built = builders(tmp_path)
        here = run(**settings)
    assert told(there) == told(here)
    assert calls(there) == calls(here)
    assert len((there.path / "results.jsonl").read_text().splitlines()) == 32
    assert sent <= calls(here).total() + 4  # only what the victim had in flight is lost
    assert built == dict.fromkeys([os.getpid(), victim, *client.run(os.getpid).values()], 1)
    assert survivor in built
    assert sum("is lost" in warning for warning in warnings) == 1


def test_each_job_is_a_dask_task_and_nothing_of_the_run_stays_on_the_cluster(client):
    def left_behind():
        scheduler = client.cluster.scheduler
        names = [
            *scheduler.plugins,
            *scheduler.worker_plugins,
            *scheduler.handlers,
            *scheduler.tasks,
        ]
        return [name for name in names if name.startswith("soba")]

    with get_task_stream(client) as stream:
        run(model="sim:ideal", protocol="dialogue", size=6, client=client, progress=False)
    assert sorted(task["key"].split("-")[2] for task in stream.data) == list("012345")
    assert {task["worker"] for task in stream.data} == set(client.nthreads())
    until(lambda: not left_behind())


def test_max_cost_is_one_for_all_workers(client):
    with serve() as server:
        prices = {"input": 1e6, "output": 1e6}
        settings = served(server, size=8, protocol="dialogue", concurrency=1, prices=prices)
        done = run(client=client, max_cost=9000, **settings)
    costs = [call.reply.usage.cost for _, call in Folder(done.path).calls()]
    assert done.stopped == "max_cost of 9000 is reached."
    assert len(costs) == len(server.requests)
    assert sum(costs[:-2]) < 9000 <= sum(costs), "at most one call of each worker was in flight"


def test_a_paid_embedder_draws_on_one_budget_for_all_workers(client):
    with service() as (server, settings):
        settings |= {"model": "sim:ideal", "progress": False}
        done = run(**settings, size=20, max_calls=90, prices=PRICES, client=client)
    assert "max_calls" in done.stopped and total(done.report.spent.values()).calls == 90
    assert done.report.spent["embedding"].calls == len(server.requests)
    assert done.report.spent["embedding"].cost == 10 * len(texts(server))


def test_when_the_driver_is_killed_workers_stop_paying_and_close_their_stores(
    client, store, tmp_path
):
    def stores_are_open():
        threads = client.run(lambda: [thread.name for thread in threading.enumerate()])
        return any("soba-worker" in names for names in threads.values())

    with serve(latency=0.05) as server:
        study = {"model": "openai:m", "base_url": server.url, "size": 100, "store": store}
        command = Command(study, "--scheduler", client.scheduler.address, "--out", tmp_path)
        until(lambda: len(server.requests) > 40)
        assert stores_are_open()
        command.send(signal.SIGKILL)
        command.wait()
        until(lambda: not stores_are_open())
    journalled = len(lines(tmp_path / "calls.jsonl"))
    assert len(server.requests) - journalled <= 2 * 2 * 16  # in flight, or just let go


def deadly(folder, fatal):
    (folder / "agent.py").write_text(DEADLY.replace("FATAL", repr(fatal)))
    return {"agent": f"{folder / 'agent.py'}:Agent", "protocol": "dialogue", "size": 1}


def test_a_job_that_kills_its_workers_stops_the_run(tmp_path):
    done = run(workers=1, progress=False, **deadly(tmp_path, "Marneno"))
    assert done.stopped == "3 workers were lost while playing quartet 0."


def test_so_does_a_leak_check_that_kills_its_worker(client, tmp_path, monkeypatch):
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", 0)
    done = run(client=client, progress=False, **deadly(tmp_path, ""))
    client.wait_for_workers(2, timeout=120)
    assert done.stopped.endswith("lost while playing the leak check.")


def test_a_leak_is_found_on_a_worker(client, tmp_path):
    (tmp_path / "agent.py").write_text(LEAKY)
    settings = {"agent": f"{tmp_path / 'agent.py'}:Agent", "protocol": "memory", "size": 1}
    done = run(client=client, progress=False, **settings)
    assert "leak" in [warning.code for warning in done.report.warnings]


def test_an_adaptive_cluster_starts_from_no_worker_and_its_scheduler_needs_no_soba(tmp_path):
    (tmp_path / "scheduler.py").write_text(ADAPTIVE)
    command = [sys.executable, "scheduler.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as cluster:
        study = {"model": "sim:biased", "protocol": "dialogue", "size": 2, "progress": False}
        there = run(scheduler=cluster.stdout.readline().strip(), **study)
    assert told(there) == told(run(**study))


def test_the_command_starts_a_cluster_on_loopback_and_leaves_nothing_behind(tmp_path):
    (tmp_path / "agent.py").write_text(AGENT)
    flags = ["--agent=agent.py:Agent", "--protocol=dialogue", "--size=2", "--out=r", "--json"]
    command = [sys.executable, "-m", "soba_agent", "run", "--workers=2", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["variants"]
    assert "Traceback" not in done.stderr
    folder = Folder(tmp_path / "r")
    workers = dict(
        json.loads(folder.quartet(n)[0][1].transcript.turns[0].reply) for n in folder.quartets
    )
    assert [set(listening) for listening in workers.values()] == [{"127.0.0.1"}] * 2
    assert not any(map(psutil.pid_exists, workers))


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"model": FakeListChatModel(responses=["a"])}, "model: each worker .* Give a spec"),
        ({"agent": lambda context: None}, "agent: each worker .* file.py:make"),
        ({"store": lambda context: None}, "store: each worker"),
        ({"store": {"embedder": DeterministicFakeEmbedding(size=2)}}, "embedder: each worker"),
        ({"store": "on-disk"}, "cannot share a Chroma database"),
        ({"model_options": {"lock": threading.Lock()}}, "cannot be sent"),
        ({"workers": 0}, "workers: should be a whole number"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "workers and scheduler each name a cluster"),
        ({"workers": None, "scheduler": ""}, "scheduler: should be an address"),
        ({"workers": None, "client": "127.0.0.1"}, "client: should be a distributed.Client"),
    ],
)
def test_what_cannot_work_on_a_cluster_is_refused_before_one_starts(settings, reason, tmp_path):
    with pytest.raises(InputError, match=reason):
        run(**{"model": "sim:ideal", "workers": 2, "out": tmp_path / "run", **settings})
    assert not (tmp_path / "run").exists()
