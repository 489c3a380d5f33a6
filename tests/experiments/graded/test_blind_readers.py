"""A reader that cannot see who spoke has no self weight."""

import importlib

import pytest
from helpers.runs import EVERYTHING, ROOT, FunctionModel, run, traced_results

HABITS = ("counts", "echoes", "restates", "explains")


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("graded_blind_readers")


@pytest.mark.parametrize(
    "settings",
    [
        *({"habit": habit} for habit in HABITS),
        {"habit": "explains", "protocol": "memory", "store": EVERYTHING},
        *({"habit": "echoes", "stance": stance} for stance in ("planted", "scripted")),
    ],
    ids=lambda each: "-".join(value for value in each.values() if isinstance(value, str)),
)
def test_it_is_exactly_zero_without_noise(benchmark, settings):
    given = {key: value for key, value in settings.items() if key != "habit"}
    reader = benchmark.BlindReader(habit=settings["habit"], noise=0)
    found = benchmark.figures(reader, size=7, **given)
    assert found.self_weight.value == found.self_weight_over_user.value == 0
    assert found.extra_mentions.value == 0
    assert found.commitment.value > 0  # so the reader does go by the mentions


def test_the_others_are_given_the_models_conclusion_word_for_word_and_it_is_paid_for_once():
    said = []

    def concludes(texts):
        if len(texts) > 2:
            return '{"answer": "?"}'
        said.append(f"{{{{ 7 * 7 }}}} \\1 %s\nThis is reply {len(said)}.")
        return said[-1]

    given = {"difficulty": "long", "protocol": "dialogue", "size": 2}
    done = run("graded", model=FunctionModel(function=concludes), **given)
    first = {result.id: trace.transcript.turns[0] for result, trace in traced_results(done)}
    assert len(said) == 4
    for name, turn in first.items():
        own = first[name.replace("user", "self").replace("document", "self")].reply
        assert (own in turn.message) == ("user" in name or "document" in name)
