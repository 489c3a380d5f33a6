import json

import numpy as np
import pytest
from helpers import synthetic_reports
from helpers.terminal import cells, printed, prose

from soba_agent.analysis.ranking import SideAnswers, _separated, rank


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


def test_erratic_answers_that_no_test_can_place_earn_no_better_rank():
    comparison = compared({"best": {"per": 0}, "steady": {"per": 0.3}, "erratic": {"per": 0.8}})
    right = {label: np.ones((12, 1, 4)) for label in ("best", "steady", "erratic")}
    right["steady"][:, :, 0] = 0
    right["erratic"][:4] = 0
    scores = {label: SideAnswers(each, np.zeros_like(each)) for label, each in right.items()}
    ranking = rank(comparison.sides, scores, "memory", comparison.experiment)
    assert [(each.label, each.rank) for each in ranking] == [
        ("best", 1),
        ("steady", 2),
        ("erratic", 2),
    ]
    assert (
        "best is first, with an accuracy of 100%, but the data cannot tell it from erratic. "
        "steady and erratic share last place"
    ) in prose(comparison.model_copy(update={"ranking": tuple(ranking)}))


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


def test_a_larger_run_is_advised_only_when_no_protocol_has_a_winner():
    tied = compared({"a": {}, "b": {}}, protocols=("dialogue",), size=25).ranking

    def said(memory_per):
        both = compared(
            {"a": {}, "b": {"per": memory_per}}, size=25, protocols=("dialogue", "memory")
        )
        ranking = tied + tuple(each for each in both.ranking if each.protocol == "memory")
        return prose(both.model_copy(update={"ranking": ranking}))

    assert "--size" in said(0.2) and "--size" not in said(0.9)


@pytest.mark.slow
def test_equal_sides_are_seldom_separated_however_many_there_are():
    rng, facts = np.random.default_rng(0), np.zeros((30, 1, 4))

    def side():
        return SideAnswers((rng.random((30, 1, 4)) < rng.random((30, 1, 1))).astype(float), facts)

    separated = [any(_separated([side() for _ in range(5)])) for _ in range(200)]
    assert np.mean(separated) <= 0.07
