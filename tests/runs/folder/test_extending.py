"""A finished run goes on to more days or iterations, and pays only for those."""

import pytest
from helpers.runs import EVERYTHING, run
from helpers.streams import ROLLING, SMALL, paid, stream

import soba_agent
from soba_agent import InputError

STREAM = {
    "model": "sim:selfish",
    **SMALL,
    "store": ROLLING,
    "size": 1,
    "days": 12,
    "topics": 1,
    "protocol": "both",
}
ROUNDS = {"model": "sim:selfish", "size": 1, "store": EVERYTHING}


def journalled(folder):
    return len((folder / "calls.jsonl").read_text().splitlines())


@pytest.mark.parametrize(
    ("settings", "short", "long"),
    [
        (STREAM | {"replay": False}, {"days": 12}, {"days": 13}),
        (ROUNDS, {"iterations": 1}, {"iterations": 3}),
        (ROUNDS, {}, {"iterations": 2}),
    ],
    ids=["days", "iterations", "first iterations"],
)
def test_an_extended_run_equals_a_fresh_one_and_costs_no_more(settings, short, long, tmp_path):
    out = tmp_path / "extended"
    first = run(**settings | short, out=out)
    foreseen = soba_agent.dry_run(**settings | long, out=out).total.calls
    extended, fresh = run(**settings | long, out=out), run(**settings | long, out=tmp_path / "new")
    assert extended.report == fresh.report and journalled(out) == journalled(fresh.path)
    added = paid(extended).calls - paid(first).calls
    assert 0 < added <= foreseen < soba_agent.dry_run(**settings | long).total.calls
    assert soba_agent.load(out / "original-1").report.variants == first.report.variants
    assert str(extended.show("q0000-self")) == str(fresh.show("q0000-self"))


def test_an_extension_that_is_stopped_mixes_no_lengths_and_resumes(tmp_path):
    run(**STREAM, out=tmp_path)
    stopped = run(**STREAM | {"days": 13}, out=tmp_path, max_calls=5)
    assert stopped.stopped and all(result.day == 13 for result in stopped.results)
    resumed = run(**STREAM | {"days": 13}, out=tmp_path)
    assert resumed.report.variants == run(**STREAM | {"days": 13}).report.variants


def test_a_source_can_be_added_later(tmp_path):
    settings = STREAM | {"model": "sim:majority"}
    run(**settings, sources="self", out=tmp_path)
    added = run(**settings, sources="self, document", out=tmp_path)
    assert (added.ran, added.reused) == (2, 2)
    assert added.report == run(**settings, sources="self, document").report


@pytest.mark.parametrize(
    ("was", "now", "message"),
    [
        (7, 6, "days: was 7, is now 6"),
        (6, 12, "under 12 days, a trial has its reports on other days"),
    ],
)
def test_a_change_of_length_that_would_change_earlier_turns_is_refused(was, now, message, tmp_path):
    stream(store=ROLLING, days=was, out=tmp_path)
    with pytest.raises(InputError, match=message):
        stream(store=ROLLING, days=now, out=tmp_path)


def test_fewer_iterations_are_refused(tmp_path):
    run(**ROUNDS, iterations=2, out=tmp_path)
    with pytest.raises(InputError, match="iterations: was 2, is now 1"):
        run(**ROUNDS, iterations=1, out=tmp_path)
