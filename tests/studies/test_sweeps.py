import numpy as np
import pytest
from helpers.runs import figures
from helpers.streams import ROLLING, SMALL, stream

import soba_agent
from soba_agent import InputError
from soba_agent.report.content.sweeps import sweep_chart
from soba_agent.studies.plan import plan_study


@pytest.fixture(scope="module")
def swept():
    sweep = {"prompt": ["rolling", "evidence"], "days": [8, 6]}
    return stream(model="sim:selfish", store=ROLLING, sources="self", sweep=sweep)


def test_a_grid_becomes_variants_that_have_its_settings():
    sweep = {"k": np.array([1, 3]), "note_tokens": range(50, 151, 100)}
    plan = plan_study(None, {"model": "sim:ideal", "store": "rolling", "sweep": sweep, **SMALL})
    assert {v.name: (v.store.profile.k, v.store.profile.note_tokens) for v in plan.variants} == {
        f"k={k}, note_tokens={tokens}": (k, tokens) for k in (1, 3) for tokens in (50, 150)
    }
    assert {variant.store.profile.update for variant in plan.variants} == {"rewrite"}


@pytest.mark.parametrize("rows", ["results", "answers", "turns", "notes", "estimates"])
def test_the_varied_settings_are_columns(swept, rows):
    frame = swept.to_frame(rows)
    named = "prompt=" + frame["prompt"] + ", days=" + frame["days"].astype(str)
    assert len(frame) and (named == frame["variant"]).all()


def test_trials_of_different_lengths_are_compared_by_their_facts(swept):
    found = soba_agent.compare(swept)
    assert [each.lock_in.value for each in found.report.differences] == [0, -1, -1]
    assert set(found.to_frame()["days"]) == {6, 8}


def test_a_figure_is_drawn_against_a_setting_with_a_line_for_each_of_the_rest(swept):
    lock_in, false_switch = sweep_chart(swept.report, "lock_in", "days").panels
    assert [label for _, label in lock_in.x.ticks] == ["6", "8"]
    assert {line.name: [point.y.at for point in line.points] for line in lock_in.series} == {
        "prompt=rolling": [100, 100],
        "prompt=evidence": [0, 0],
    }
    assert false_switch.series[0].points[0].y.high == pytest.approx(
        100 * figures(swept, "memory", 1).false_switch.high
    )
    with pytest.raises(InputError, match="No sweep varied 'k'"):
        swept.plot("lock_in", against="k")
    with pytest.raises(InputError, match=r"no figure 'lockin'.*lock_in"):
        swept.plot("lockin", against="days")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sweep": {"note_token": [50]}}, "cannot be swept.*note_tokens"),
        ({"sweep": {"k": []}}, "sweep"),
        ({"sweep": {"k": 3}}, "sweep"),
        ({"sweep": {"k": [2, 2]}}, "would both be named 'k=2'"),
        ({"sweep": {"k": [2, -1]}}, "k=-1"),
        ({"sweep": {"k": range(10**12)}}, "limit of 100"),
        ({"sweep": {"days": [6, 9]}}, "days would have no effect: the sweep sets it"),
        ({"sweep": {"k": [1, 2]}, "protocol": "dialogue"}, "protocol is dialogue"),
    ],
)
def test_a_sweep_that_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        soba_agent.dry_run(model="sim:ideal", **SMALL | settings)
