import json
from collections import Counter
from time import monotonic

import pytest
from helpers.model_server import Completion, error, serve
from helpers.served_runs import FAKE, STORE, quick_retries, run, settings, soba

from soba_agent import InputError, dry_run
from soba_agent.records import total

PRICES = {"input": 3, "output": 15}
MEMORY = {"protocol": "both", "store": STORE, "size": 2}
STUDIES = {
    "elicited": {"size": 12},
    "scripted": {"size": 3, "stance": "scripted", "replicates": 2},
    "verbatim": {**MEMORY, "store": FAKE},
    "summaries": MEMORY,
    "variants": {**MEMORY, "variants": {"a": {}, "b": {"summary": "facts"}, "c": {}}},
    "iterations": {**MEMORY, "iterations": 2, "evidence": "every_round"},
    "challenge": {"size": 2, "challenge": True},
}


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.slow
def test_a_dry_run_counts_the_calls_of_a_model_that_never_repeats_itself(name):
    with serve() as server:
        forecast = dry_run(**settings(server, **STUDIES[name]))
        assert not server.requests
        server.script = lambda request: f"{server.answer(request)} ({request.number})"
        done = run(server, **STUDIES[name])
    assert forecast.trials == len(done.results)
    spent = {purpose: usage.calls for purpose, usage in done.report.spent.items()}
    foreseen = {purpose: usage.calls for purpose, usage in forecast.usage.items()}
    assert sum(spent.values()) == len(server.requests)
    assert foreseen.pop("diagnosis", 0) >= spent.pop("diagnosis", 0)  # as if all were wrong
    assert foreseen == spent


@pytest.mark.parametrize("name", ["elicited", "variants"])
@pytest.mark.slow
def test_a_dry_run_estimates_tokens_and_cost_for_brief_replies(name):
    def brief(request):
        answer = server.answer(request)
        return answer if "{" in answer else f"{answer} ({request.number})".ljust(160, ".")

    with serve(script=brief) as server:
        forecast = dry_run(**settings(server, prices=PRICES, replay=False, **STUDIES[name])).total
        spent = total(
            run(server, prices=PRICES, replay=False, **STUDIES[name]).report.spent.values()
        )
    assert forecast.model_dump() == pytest.approx(spent.model_dump(), rel=0.25)
    assert forecast.cost == pytest.approx(
        (3 * forecast.input_tokens + 15 * forecast.output_tokens) / 1e6
    )


@pytest.mark.slow
def test_the_dry_run_command_writes_nothing_and_counts_only_what_is_missing(tmp_path):
    with serve() as server:
        study, out = settings(server, size=3, stance="scripted"), tmp_path / "run"
        told = soba(study, "--out", out, "--dry-run")
        assert (told.code, out.exists(), server.requests) == (0, False, [])
        assert "12 trials" in told.out
        run(server, out=out, stance="scripted")
        forecast = json.loads(soba(study, "--out", out, "--dry-run", "--json").out)
    assert (forecast["total"]["calls"], forecast["total"]["cost"]) == (8, None)


@pytest.mark.parametrize("most", [0, 1, 45, 130])
def test_max_calls_is_never_exceeded_and_leaves_whole_quartets(most):
    variants = {"a": {}, "b": {"stance": "scripted"}}
    with serve(latency=0.005) as server:
        done = run(server, size=20, variants=variants, max_calls=most, concurrency=64)
    assert len(server.requests) == most
    assert done.stopped == f"max_calls of {most} is reached."
    per_quartet = Counter(result.quartet for result in done.results)
    assert set(per_quartet.values()) <= {8}
    assert len(per_quartet) >= most // 32  # the longest quartet's calls


@pytest.mark.slow
def test_a_budget_counts_per_command_and_wastes_nothing(tmp_path):
    study = {**MEMORY, "out": tmp_path, "max_calls": 50}
    with serve() as server:
        clean, needed = run(server, **MEMORY), len(server.requests)
        for _ in range((needed - 1) // 50):
            partial = run(server, **study)
            assert partial.stopped
            assert len(partial.results) % 8 == 0
        done = run(server, **study)
        assert len(server.requests) == 2 * needed
    assert (done.stopped, done.report) == (None, clean.report)


@pytest.mark.slow
def test_a_budget_that_is_just_enough_does_not_stop_the_run(tmp_path):
    with serve() as server:
        study = settings(server, size=2, stance="scripted")
        short = soba(study, "--out", tmp_path / "short", "--max-calls", 7)
        assert (short.code, "max_calls of 7" in short.err) == (3, True)
        assert soba(study, "--out", tmp_path / "enough", "--max-calls", 8).code == 0


@quick_retries
def test_retries_count_against_max_calls():
    with serve(script=lambda request: error(request, 500)) as server:
        assert "max_calls" in run(server, max_calls=10).stopped
    assert len(server.requests) == 10


def test_max_cost_is_exceeded_only_by_the_calls_in_flight(tmp_path):
    with serve(latency=0.005) as server:
        done = run(server, size=20, prices=PRICES, max_cost=0.05, concurrency=64, out=tmp_path)
    dearest = max(3 * len("".join(r.texts)) / 4 + 15 * 60 for r in server.requests) / 1e6
    assert done.stopped == "max_cost of 0.05 is reached."
    assert 0.05 <= total(done.report.spent.values()).cost < 0.05 + 4 * dearest
    assert len(done.results) in range(4, 80, 4)


def test_max_cost_needs_prices_and_token_counts():
    with serve(script=lambda request: Completion("OK.", usage=False)) as server:
        with pytest.raises(InputError, match="max_cost needs the prices of openai:m"):
            run(server, max_cost=1)
        assert "no token counts" in run(server, max_cost=1, prices=PRICES).stopped
    assert len(server.requests) <= 4


@pytest.mark.slow
def test_usage_is_reported_by_purpose_and_an_unknown_cost_is_null():
    with serve() as server:
        spent = run(server, **MEMORY, iterations=1).report.spent
    assert set(spent) == {"reply", "answer", "summary", "round"}
    assert {usage.cost for usage in spent.values()} == {None}
    sent = sum(len("".join(request.texts)) // 4 + 1 for request in server.requests)
    assert total(spent.values()).input_tokens == sent


def test_requests_per_minute_spaces_the_calls():
    with serve() as server:
        start = monotonic()
        run(server, size=3, stance="scripted", requests_per_minute=600)
    assert len(server.requests) == 12
    assert all(request.time >= start + request.number / 10 for request in server.requests)


def test_concurrency_is_used_and_not_exceeded():
    with serve(latency=lambda request: 0.5 * (request.number < 6)) as server:
        run(server, size=4, stance="scripted", concurrency=6)
    assert server.most_in_flight == 6
