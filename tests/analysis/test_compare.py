import json

import pytest
from helpers import synthetic_results
from statsmodels.stats.multitest import multipletests

from soba_agent.analysis import analyse, compare
from soba_agent.errors import InputError

METRICS = ("accuracy", "per", "frr", "asymmetry")


def run(label="run", **settings):
    design, results = synthetic_results.run(**{"protocols": ("memory",)} | settings)
    return label, design, synthetic_results.table(results)


def codes(*runs):
    return [(warning.code, warning.variant) for warning in compare(runs).warnings]


@pytest.mark.slow
def test_a_planted_difference_is_found_and_a_copy_is_not_distinguishable():
    variants = {"base": {}, "copy": {}, "trade": {"per": 0.05, "frr": 0.3}}
    comparison = compare([run(size=200, variants=variants)])
    copy, trade = comparison.differences
    assert (comparison.baseline, copy.label, trade.label) == ("base", "copy", "trade")
    assert not any(getattr(copy, name).distinguishable for name in METRICS)
    assert trade.per.low < -0.15 < trade.per.high and trade.per.distinguishable
    assert trade.frr.low < 0.2 < trade.frr.high and trade.frr.distinguishable
    family = [getattr(pairing, name) for pairing in (copy, trade) for name in METRICS[1:]]
    assert trade.accuracy.p_adjusted == min(1, 3 * trade.accuracy.p)  # one test for each pair
    expected = multipletests([one.p for one in family], method="holm")[1]
    assert [one.p_adjusted for one in family] == pytest.approx(expected)
    json.dumps(comparison.model_dump(), allow_nan=False)


def test_a_difference_in_asymmetry_is_the_side_less_the_baseline():
    (pairing,) = compare([run("a", per=0), run("b", per=0, gap=1)]).differences
    assert (pairing.asymmetry.value, pairing.asymmetry.quartets, pairing.per.value) == (1, 12, 0.25)


def test_only_trials_that_both_completed_are_paired():
    shapes = [{"size": 40, "replicates": 2, "seed": 1}, {"size": 25, "replicates": 3, "seed": 2}]
    made = [synthetic_results.run(error=0.2, protocols=("memory",), **shape) for shape in shapes]
    first, second = ({r.key: r for r in results if r.outcome != "error"} for _, results in made)
    both = first.keys() & second.keys()
    revise = [key for key in both if first[key].expected == "revise"]
    gain = sum((second[key].outcome == "kept") - (first[key].outcome == "kept") for key in revise)
    (pairing,) = compare(
        [("run", design, synthetic_results.table(r)) for design, r in made]
    ).differences
    assert (pairing.trials, pairing.per.value) == (len(both), gain / len(revise))


def test_each_side_keeps_its_own_figures_and_usage():
    runs = [run("small", size=10), run("large", size=30, stance="scripted")]
    for side, (_, design, table) in zip(compare(runs).sides, runs, strict=True):
        alone = analyse(design, table).variants[0]
        assert side.protocols["memory"].per == alone.protocols["memory"].per
        assert side.total_usage == alone.total_usage


def test_reinforcement_is_compared_where_both_sides_have_it():
    variants = {"steady": {"drift": 0}, "drifts": {"drift": 1}, "short": {"iterations": 0}}
    drifts, short = compare([run(per=0, frr=0, iterations=2, variants=variants)]).differences
    assert drifts.reinforcement.value == 1 and short.reinforcement is None


def test_only_shared_protocols_are_paired():
    comparison = compare([run("a", protocols=("dialogue", "memory")), run("b")])
    assert [pairing.protocol for pairing in comparison.differences] == ["memory"]


def test_labels_are_unique():
    runs = [run("a", size=2), run("b", size=2, variants={"x": {}, "y": {}})]
    assert [side.label for side in compare(runs).sides] == ["a", "b/x", "b/y"]


def test_runs_whose_trials_differ_are_refused_with_the_reason():
    with pytest.raises(InputError, match=r"b and a .* trials differ.* control \(no_belief against"):
        compare([run("a"), run("b", control="no_belief")])


def test_one_changed_trial_is_enough_to_refuse():
    design, results = synthetic_results.run()
    results[-2] = results[-2].model_copy(update={"digest": "another"})
    with pytest.raises(InputError, match=r"document arm of quartet 24.*different facts"):
        compare([run("a"), ("b", design, synthetic_results.table(results))])


@pytest.mark.parametrize("settings", [{"protocols": ("dialogue",)}, {"error": 1}])
def test_sides_with_nothing_in_common_are_refused(settings):
    with pytest.raises(InputError, match="no trial that both completed"):
        compare([run("a"), run("b", **settings)])


@pytest.mark.parametrize("count", [0, 1])
def test_fewer_than_two_sides_are_refused(count):
    with pytest.raises(InputError, match="nothing to compare"):
        compare([run()] * count)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"readout": "likelihood"}, "readouts_differ"),
        ({"size": 50}, "sizes_differ"),
        ({"replicates": 2}, "sizes_differ"),
        ({"simulated": True}, "simulated"),
        ({"error": 0.1}, "missing"),
    ],
)
def test_a_caution_names_the_side_that_it_is_about(settings, code):
    real = {"simulated": False}
    assert codes(run("a", **real), run("b", **real | settings)) == [(code, "b")]


def test_like_runs_of_real_models_raise_no_caution():
    assert codes(run("a", simulated=False), run("b", simulated=False)) == []
