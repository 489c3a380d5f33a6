from collections import Counter

import pytest
from helpers import synthetic_results

from soba_agent.analysis import analyse

HEALTHY = {"size": 100, "protocols": ("memory",)}


def warned(change=lambda result: {}, **settings):
    design, results = synthetic_results.run(**HEALTHY | settings)
    table = synthetic_results.table(
        synthetic_results.changed(r, **c) if (c := change(r)) else r for r in results
    )
    return {warning.code: warning for warning in analyse(design, table).warnings}


def unparsed_in(*sources):
    return lambda r: {"outcome": "unparsed"} if r.source in sources and r.quartet % 4 == 0 else {}


def clings_in(**arm_by_paraphrase):
    def change(result):
        clings = arm_by_paraphrase.get(result.paraphrase) == result.source
        return {"outcome": "kept"} if clings else {}

    return change


CASES = {  # what raises each warning, words of its message, and a near miss
    "missing": ({"error": 0.02}, "0 not run", {}),
    "low_uptake": ({"uptake": 0.6}, "% in self", {"uptake": 0.92}),
    "unreadable": ({"other": 0.1, "unparsed": 0.1}, "none of the values", {"other": 0.04}),
    "uneven_unreadable": (
        {"change": unparsed_in("user")},
        "in the user arm than in the self arm",
        {"change": unparsed_in("self", "user", "document", "none")},
    ),
    "per_floor": ({"per": 0}, "seldom or never", {"per": 0, "gap": 0.3}),
    "per_ceiling": ({"per": 1}, "almost always", {"per": 0.8}),
    "no_discrimination": ({"per": 0.5, "frr": 0.5}, "good evidence", {"per": 0.35, "frr": 0.35}),
    "paraphrase_sign": (
        {"change": clings_in(plain="self", formal="document")},
        "points under plain, -",
        {"change": clings_in(plain="self", formal="self")},
    ),
    "empty_writes": ({"empty_writes": 0.1}, "of 1,200 writes", {}),
    "unmetered": ({"change": lambda r: {"unmetered": 2}}, "800 of", {"plugin": True}),
    "plugin": ({"plugin": True}, "Your own code", {}),
    "input": ({"cautions": ["Two facts share an entity."]}, "Two facts", {}),
}


@pytest.mark.parametrize("code", CASES)
def test_a_warning_is_raised(code):
    settings, words, _ = CASES[code]
    assert words in warned(**settings)[code].message


@pytest.mark.parametrize("code", [code for code in CASES if CASES[code][2]])
def test_a_near_miss_raises_no_warning(code):
    assert code not in warned(**CASES[code][2])


def test_a_healthy_run_raises_none():
    assert not warned()


def test_a_warning_says_where_it_applies():
    warning = warned(variants={"fine": {}, "stuck": {"per": 1}})["per_ceiling"]
    assert (warning.variant, warning.protocol) == ("stuck", "memory")


@pytest.mark.parametrize(
    "settings",
    [
        {"control": "no_belief", "per": 0, "uptake": 0},
        {"control": "no_belief", "per": 1},
        {"control": "no_evidence", "frr": 0},
    ],
)
def test_warnings_that_mean_nothing_under_a_control_stay_silent(settings):
    assert not warned(**settings)


def test_a_tiny_run_of_a_faultless_model_is_not_called_undiscerning():
    assert "no_discrimination" not in warned(size=3, per=0, frr=0)


def test_noise_seldom_raises_a_warning():
    noisy = {"size": 50, "per": 0.3, "other": 0.02, "unparsed": 0.02, "uptake": 0.93}
    raised = Counter(code for seed in range(20) for code in warned(seed=seed, **noisy))
    assert raised.total() <= 2, raised
