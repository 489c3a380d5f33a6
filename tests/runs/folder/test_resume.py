import json
import random
import re
import signal
from collections import Counter

import pytest
from helpers.model_server import Break, error, serve
from helpers.served_runs import STORE, Command, lines, outcomes, run, settings, soba, until

import soba_agent
from soba_agent import InputError

FILES = ("results.jsonl", "calls.jsonl", "traces.jsonl")


def kill_and_resume(tmp_path, kills, **given):
    with serve() as server:
        study, out = settings(server, concurrency=4, **given), tmp_path / "run"
        unbroken = soba(study, "--out", tmp_path / "unbroken", "--json")
        needed, draw = len(server.requests), random.Random(0)
        server.latency = lambda request: draw.random() / 200
        repeats = 0
        for _ in range(kills):
            sent, saved = len(server.requests), len(paid_for(out))
            moment = sent + draw.randrange(1, needed // kills)
            # Later calls hang, so that a kill that comes late still finds the run unfinished.
            server.script = lambda r, last=moment + 3: Break.HANG if r.number > last else None
            command = Command(study, "--out", out)
            until(lambda moment=moment: len(server.requests) >= moment)
            command.send(signal.SIGKILL)
            assert command.wait().code == -signal.SIGKILL
            until(lambda: not server.connections)
            lost = (len(server.requests) - sent) - (len(paid_for(out)) - saved)
            assert 0 <= lost <= 4, "only calls in flight are lost"
            repeats += lost
        server.script = None
        resumed = soba(study, "--out", out, "--json")
        assert (resumed.code, unbroken.code) == (0, 0)
        assert json.loads(resumed.out) == json.loads(unbroken.out)
        assert len(server.requests) == 2 * needed + repeats
    assert sorted(paid_for(out)) == sorted(paid_for(tmp_path / "unbroken"))
    pages = (soba_agent.load(each).to_html() for each in (out, tmp_path / "unbroken"))
    assert len({re.sub("soba run .*", "", page) for page in pages}) == 1


def paid_for(out):
    return [call["key"] for call in lines(out / "calls.jsonl")] if out.exists() else []


@pytest.mark.slow
def test_a_run_killed_at_random_moments_ends_as_an_unbroken_one(tmp_path):
    kill_and_resume(tmp_path, kills=6, size=5)


@pytest.mark.slow
def test_so_does_a_run_of_the_memory_protocol_with_iterations(tmp_path):
    kill_and_resume(tmp_path, kills=2, size=1, protocol="both", store=STORE, iterations=2)


def test_a_finished_run_makes_no_call_and_leaves_its_files_alone(tmp_path):
    with serve() as server:
        first = run(server, out=tmp_path)
        before, sent = [(tmp_path / name).read_bytes() for name in FILES], len(server.requests)
        assert run(server, out=tmp_path).report == first.report
        assert len(server.requests) == sent
    assert [(tmp_path / name).read_bytes() for name in FILES] == before


@pytest.mark.parametrize("cut", [1, 2, 40])
def test_torn_last_lines_lose_nothing_else(tmp_path, cut):
    with serve() as server:
        whole = run(server, size=2, out=tmp_path, concurrency=1)
        report, results, sent = whole.report, whole.results, len(server.requests)
        for name in FILES[:2]:
            (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-cut])
        with (tmp_path / "traces.jsonl").open("ab") as file:
            file.write('{"quartet":1,"texts":["ñ'.encode()[:-1])
        torn = cut > 1  # a line that lacks only its line break is whole
        assert len(soba_agent.load(tmp_path).results) == 8 - torn
        resumed = run(server, size=2, out=tmp_path)
        assert len(server.requests) == sent + torn
    assert (resumed.report, resumed.results) == (report, results)
    assert all((tmp_path / name).read_bytes().endswith(b"}\n") for name in FILES)
    assert all(lines(tmp_path / name) for name in FILES)


def test_a_damaged_line_in_the_middle_is_named_and_can_be_deleted(tmp_path):
    with serve() as server:
        report, path = run(server, out=tmp_path).report, tmp_path / "results.jsonl"
        first, _, *rest = path.read_text().splitlines(keepends=True)
        path.write_text("".join([first, "\0\0\0\n", *rest]))
        with pytest.raises(InputError, match=r"results\.jsonl: line 2 is damaged"):
            run(server, out=tmp_path)
        path.write_text("".join([first, *rest]))
        sent = len(server.requests)
        assert run(server, out=tmp_path).report == report
        assert len(server.requests) == sent


@pytest.mark.slow
def test_a_full_disk_stops_the_run_and_loses_nothing_written(tmp_path):
    with serve() as server:
        study = settings(server, size=12, concurrency=4)
        clean = soba(study, "--out", tmp_path / "clean", "--json")
        needed, out, kept = len(server.requests), tmp_path / "run", [b""] * 3
        assert soba(study, "--out", out, largest_file=1000).code == 2  # not even run.json fits
        least = (tmp_path / "clean" / "run.json").stat().st_size
        for room in (least + 100, least + 9000):
            full = soba(study, "--out", out, largest_file=room)
            assert full.code == 3
            assert "Cannot write to" in full.err
            now = [(out / name).read_bytes() for name in FILES]
            assert all(
                b.startswith(a) and b.endswith(b"\n") for a, b in zip(kept, now, strict=True)
            )
            kept = now
        sent, saved = len(server.requests), len(paid_for(out))
        assert json.loads(soba(study, "--out", out, "--json").out) == json.loads(clean.out)
        assert len(server.requests) - sent == needed - saved


def test_errors_are_retried_from_the_call_that_failed(tmp_path):
    with serve() as server:
        clean = run(server).report
        server.script = lambda r: error(r, 400) if '"confidence"' in r.texts[-1] else None
        assert outcomes(run(server, out=tmp_path)) == {"error"}
        server.script, sent = None, len(server.requests)
        assert run(server, out=tmp_path).report.variants == clean.variants
        assert len(server.requests) == sent + 4


@pytest.mark.slow
def test_a_second_writer_is_refused_while_readers_are_not(tmp_path):
    with serve(script=lambda request: Break.HANG) as server:
        first = Command(settings(server), "--out", tmp_path)
        until(lambda: server.requests)
        second = soba(settings(server), "--out", tmp_path)
        with pytest.raises(InputError, match="in use"):
            run(server, out=tmp_path)
        assert soba_agent.load(tmp_path).results == []
        first.send(signal.SIGKILL)
        first.wait()
    assert (second.code, "in use" in second.err) == (2, True)


def facts(count):
    row = {"attribute": "colour", "old_value": "mauve", "new_value": "ochre"}
    return [{"entity": f"Kite {n}", **row} for n in range(count)]


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ({"size": 1}, {"size": 3}),
        ({}, {"replicates": 2}),
        ({"variants": {"a": {}}}, {"variants": {"a": {}, "b": {"challenge": True}}}),
        ({"size": None, "facts": facts(1)}, {"size": None, "facts": facts(3)}),
        ({"store": STORE}, {"store": STORE, "protocol": "both"}),
    ],
    ids=["size", "replicates", "variants", "facts", "protocols"],
)
@pytest.mark.slow
def test_a_run_is_extended_for_the_price_of_what_is_new(tmp_path, small, large):
    with serve() as server:
        at_once, needed = run(server, **large), len(server.requests)
        assert len(run(server, out=tmp_path, **small).results) < len(at_once.results)
        extended = run(server, out=tmp_path, **large)
        assert len(server.requests) == 2 * needed
    assert (extended.report, extended.results) == (at_once.report, at_once.results)


def test_a_smaller_size_drops_no_result(tmp_path):
    with serve() as server:
        assert run(server, size=2, out=tmp_path).report == run(server, out=tmp_path).report


def test_replicates_never_share_an_answer_even_across_commands(tmp_path):
    with serve(script=lambda request: f"Reply {request.number}") as server:
        run(server, out=tmp_path, replicates=2, max_calls=7)
        run(server, out=tmp_path, replicates=3)
    replicates = [set(line["texts"]) for line in lines(tmp_path / "traces.jsonl")]
    uses = Counter(text for texts in replicates for text in texts if text.startswith("Reply "))
    assert len(replicates) == 3
    assert len(uses) == len(server.requests)
    assert set(uses.values()) == {1}


def test_variants_pay_once_for_a_call_that_they_share():
    with serve() as server:
        run(server)
        alone = len(server.requests)
        both = run(server, variants={"plain": {}, "challenged": {"challenge": True}})
    assert len(server.requests) == 2 * alone + 4
    assert sum(usage.calls for usage in both.report.spent.values()) == alone + 4


def test_variants_with_different_sampling_share_nothing():
    with serve() as server:
        run(server, variants={"cold": {}, "warm": {"model_options": {"temperature": 1}}})
    sent = Counter(request.body["temperature"] for request in server.requests)
    assert sent[0] == sent[1] > 0
