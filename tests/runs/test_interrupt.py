import asyncio
import json
import signal
import threading

import pytest
from helpers.model_server import Break, serve
from helpers.served_runs import Command, lines, run, settings, soba, until

import soba_agent
from soba_agent.runs import scheduler

pytestmark = pytest.mark.slow


def press_during(number, press):
    """Replies are slow from this call on, so that the run cannot end before it hears the key."""

    def latency(request):
        if request.number == number:
            press()
        return 0.3 * (request.number >= number)

    return latency


def test_ctrl_c_ends_the_command_with_a_report_and_wastes_no_call(tmp_path):
    with serve() as server:
        study = settings(server, size=8, concurrency=4)
        clean, needed = soba(study, "--out", tmp_path / "clean", "--json"), len(server.requests)
        server.latency = press_during(needed + 60, lambda: command.send(signal.SIGINT))
        command = Command(study, "--out", tmp_path / "run", "--json")
        assert command.wait().code == 3
        assert "Interrupted" in command.err
        assert json.loads(command.out)["variants"][0]["protocols"]["dialogue"]["counts"]["missing"]
        assert (tmp_path / "run" / "report.html").exists()
        server.latency = 0
        assert soba(study, "--out", tmp_path / "run", "--json").out == clean.out
        assert len(server.requests) == 2 * needed


def test_ctrl_c_in_python_returns_what_is_done(tmp_path, ctrl_c):
    with serve(latency=press_during(60, ctrl_c)) as server:
        done = run(server, size=8, concurrency=4, out=tmp_path)
        assert done.stopped == "Interrupted."
        assert len(done.results) in range(4, 32, 4)
        assert len(lines(tmp_path / "calls.jsonl")) == len(server.requests)
        server.latency = 0
        assert run(server, size=8, out=tmp_path).stopped is None


def test_ctrl_c_does_not_wait_for_a_server_that_hangs(ctrl_c, monkeypatch):
    monkeypatch.setattr(scheduler, "GRACE", 0.1)
    with serve(latency=press_during(0, ctrl_c), script=lambda request: Break.HANG) as server:
        done = run(server)
    assert (done.stopped, done.results) == ("Interrupted.", [])


def test_a_second_ctrl_c_ends_the_command_at_once(tmp_path):
    with serve(script=lambda request: Break.HANG) as server:
        command = Command(settings(server), "--out", tmp_path)
        until(lambda: server.requests)
        command.send(signal.SIGINT)
        threading.Event().wait(1)  # two signals at once would count as one
        command.send(signal.SIGINT)
        assert command.wait().code in (3, 130)
        assert command.out == ""
        server.script = None
        assert soba(settings(server), "--out", tmp_path).code == 0


def test_cancelling_arun_frees_the_folder(tmp_path):
    async def cancel_and_resume(server):
        start = {"out": tmp_path, "progress": False, **settings(server)}
        task = asyncio.create_task(soba_agent.arun(**start))
        await asyncio.to_thread(until, lambda: server.requests)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        server.script = None
        return await soba_agent.arun(**start)

    with serve(script=lambda request: Break.HANG) as server:
        assert len(asyncio.run(cancel_and_resume(server)).results) == 4
