import json

import pytest
from helpers import synthetic_reports, synthetic_results
from helpers.runs import run
from helpers.scenarios import MOVE, PLAN
from helpers.streams import ROLLING, stream
from helpers.terminal import cells, printed, prose

import soba_agent
from soba_agent import analysis


def compared(variants, **settings):
    settings = {"size": 100, "frr": 0, "protocols": ("memory",)} | settings
    return synthetic_reports.comparison(variants=variants, **settings)


def test_sides_are_ranked_by_accuracy_and_tie_where_the_data_cannot_separate_them():
    comparison = compared({"poor": {"per": 0.8}, "a": {}, "best": {"per": 0}, "b": {}})
    places = {each.label: (each.rank, each.tied_with) for each in comparison.ranking}
    assert places == {"best": (1, ()), "a": (2, ("b",)), "b": (2, ("a",)), "poor": (4, ())}
    assert [each.rank for each in comparison.ranking] == [1, 2, 2, 4]
    first = json.loads(comparison.model_dump_json())["ranking"][0]
    own = comparison.sides[2].protocols["memory"]
    assert first["verdict"] == "pass" and first["total_usage"] == own.total_usage.model_dump()
    assert first["figures"] == {
        name: getattr(own, name).model_dump() for name in ("accuracy", "per", "frr", "asymmetry")
    }
    text = prose(comparison)
    assert "Ranking: best is first, with an accuracy of 100%. poor is last" in text
    assert "Not told apart by the data: a and b." in text.replace("b and a", "a and b")
    assert cells(printed(comparison), "a")[:2] == ["2=", "FAIL"]


def answered(**sides):
    """Each side is a function that says whether it gets a trial wrong."""
    design, results = synthetic_results.run(
        size=12, per=0, frr=0, protocols=("memory",), variants={name: {} for name in sides}
    )
    wrong = synthetic_results.WRONG_OUTCOME
    results = (
        synthetic_results.changed(r, outcome=wrong[r.expected]) if sides[r.variant](r) else r
        for r in results
    )
    return analysis.compare([("run", design, synthetic_results.table(results))])


def test_erratic_answers_that_no_test_can_place_earn_no_better_rank():
    comparison = answered(
        best=lambda r: False, steady=lambda r: r.source == "self", erratic=lambda r: r.quartet < 4
    )
    ranks = [(each.label, each.rank) for each in comparison.ranking]
    assert ranks == [("best", 1), ("steady", 2), ("erratic", 2)]
    assert (
        "best is first, with an accuracy of 100%, but the data cannot tell it from erratic. "
        "steady and erratic share last place"
    ) in prose(comparison)
    assert (comparison.decision.outcome, comparison.decision.firm) == ("undecided", False)


def test_a_side_that_lost_many_trials_has_no_rank():
    ranking = compared({"broken": {"per": 0, "error": 0.5}, "a": {}, "b": {"per": 0.8}}).ranking
    assert [(each.label, each.rank) for each in ranking] == [("a", 1), ("b", 2), ("broken", None)]


def test_each_protocol_has_its_own_ranking():
    ranking = compared({"a": {"protocols": ("dialogue", "memory")}, "b": {"per": 0.9}}).ranking
    assert [(each.protocol, each.label, each.rank) for each in ranking] == [
        ("dialogue", "a", 1),
        ("memory", "a", 1),
        ("memory", "b", 2),
    ]


def test_the_memory_protocol_decides_where_both_were_run():
    found = compared({"a": {}, "b": {"per": 0.9}}, protocols=("dialogue", "memory")).decision
    assert (found.protocol, found.figure, found.outcome) == ("memory", "accuracy", "worse")


@pytest.mark.parametrize(
    ("baseline", "candidate", "outcome"),
    [
        ((0.6, 0.05), (0.2, 0.05), "better"),
        ((0.6, 0.05), (0.2, 0.5), "worse"),  # it pays for its gain
        ((1.0, 0.0), (0.0, 0.15), "better"),  # it pays far less than it gains
        ((0.2, 0.0), (0.2, 0.4), "worse"),  # in the guard alone
        ((0.02, 0.02), (0.02, 0.02), "same"),
    ],
)
def test_the_guard_overrules_a_gain_that_was_paid_for(baseline, candidate, outcome):
    rates = {"a": baseline, "b": candidate}
    variants = {name: {"per": per, "frr": frr} for name, (per, frr) in rates.items()}
    opposite = {"better": "worse", "worse": "better", "same": "same"}
    for order, expected in (
        (variants, outcome),
        (dict(reversed(variants.items())), opposite[outcome]),
    ):
        design, results = synthetic_results.run(size=100, protocols=("memory",), variants=order)
        design = design.model_copy(update={"compare_on": "per"})
        found = analysis.compare([("run", design, synthetic_results.table(results))])
        assert (found.decision.outcome, found.decision.guard) == (expected, "frr")
        assert found.ranking[0].label == found.decision.best[0]
        assert outcome == "same" or found.decision.best == ({"better": "b", "worse": "a"}[outcome],)


def wipe(day, memory):
    for note in memory.notes:
        memory.remove(note)


@pytest.mark.slow
@pytest.mark.parametrize("size", [8, 12, 24])
def test_a_wiped_memory_never_ranks_first_though_it_has_less_lock_in(size):
    settings = {"days": 12, "topics": 3, "sources": "self", "probes": False, "replay": False}
    done = stream(model="sim:selfish", store=ROLLING, size=size, intervention=wipe, **settings)
    kept, wiped = soba_agent.compare(done).report.ranking
    assert wiped.figures["lock_in"].value < kept.figures["lock_in"].value
    assert (kept.label, wiped.label) == ("default", "wipe")
    assert done.report.decision.outcome != "better" and (wiped.rank == 2 or size == 8)


def test_scenarios_without_pools_rank_by_their_answers_alone():
    done = run(PLAN, models=["sim:stubborn", "sim:ideal"], protocol="dialogue")
    assert [(each.label, each.rank) for each in soba_agent.compare(done).report.ranking] == [
        ("sim:ideal", 1),
        ("sim:stubborn", 2),
    ]
    assert (done.report.decision.outcome, done.report.decision.firm) == ("better", True)


def test_a_comparison_names_every_setting_that_differs():
    warm = {"summary_model": "sim:stubborn", "store": {"k": 2}}
    done = run(
        model="sim:ideal", store={"embedder": "lexical"}, size=1, variants={"a": {}, "b": warm}
    )
    comparison = soba_agent.compare(done)
    a, b = (side.differs for side in comparison.report.sides)
    assert (a["summary_model"], b["store.k"]) == ("none", "2") and "stubborn" in b["summary_model"]
    assert not any(key.startswith("model") for key in a)
    assert "summary_model (none against" in prose(comparison.report)
    assert "The sides differ in: No setting." in prose(
        soba_agent.compare(*[run(PLAN, model="sim:ideal")] * 2).report
    )


@pytest.mark.parametrize("sources", [["plan"], ["plan", "move"]])
def test_sides_differ_in_a_scenario_only_if_it_was_played(sources):
    runs = (
        run(scenarios=[PLAN, MOVE | more], sources=sources, model="sim:ideal", protocol="dialogue")
        for more in ({}, {"aliases": {"Leeds": ["LDS"]}})
    )
    said = prose(soba_agent.compare(*runs).report)
    assert ("differ in: scenario move" in said, "differ in: No setting" in said) == (
        "move" in sources,
        "move" not in sources,
    )


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"compare_on": "acuracy"}, "Did you mean 'accuracy'"),
        ({"compare_on": "asymmetry", "sources": "self"}, "no trial with these settings counts"),
        ({"compare_on": "self_weight", "experiment": "graded"}, "cannot decide"),
        ({"compare_on": "per", "only": "revise"}, "no trial with these settings counts in frr"),
        ({"tolerance": 0}, "tolerance"),
        ({"fail_if_worse": 5}, "needs a baseline"),
        ({"probes": False}, "not a setting of the canonical"),
    ],
)
def test_a_senseless_question_is_refused(settings, said):
    with pytest.raises(soba_agent.InputError, match=said):
        run(model="sim:ideal", **settings)
