import math
from functools import partial

import numpy as np
import pytest
from scipy import stats

from soba_agent.analysis import power
from soba_agent.errors import InputError

detectable_effect, power_at, quartets_needed = (
    partial(function, share=0.48)
    for function in (power.detectable_effect, power.power_at, power.quartets_needed)
)


def summed_with_scipy(pairs, effect, discordance):
    differing = np.arange(pairs + 1)
    critical = stats.binom.ppf(0.025, differing, 0.5) - 1
    lean = (1 + effect / discordance) / 2
    rejects = sum(stats.binom.cdf(critical, differing, side) for side in (lean, 1 - lean))
    return stats.binom.pmf(differing, pairs, discordance) @ rejects


@pytest.mark.parametrize(
    ("quartets", "effect", "discordance"),
    [(25, 0.4, 0.5), (100, 0.1, 0.2), (400, 0.1, 0.2), (400, 0.0, 0.3), (100, 0.2, 0.2)],
)
def test_power_is_that_of_the_exact_test(quartets, effect, discordance):
    expected = summed_with_scipy(quartets * 48 // 100, effect, discordance)
    assert power_at(quartets, effect, discordance=discordance) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("effect", [0.005, 0.02, 0.03])
def test_power_of_a_large_run_is_within_half_a_point(effect):
    assert power_at(5300, effect) == pytest.approx(summed_with_scipy(2544, effect, 0.2), abs=0.005)


@pytest.mark.parametrize("effect", [0.01, 0.1, 0.3, -0.1, 1.0])
def test_the_size_needed_is_the_first_that_has_the_power(effect):
    size = quartets_needed(effect, power=0.9)
    assert power_at(size - 1, effect) < 0.9 <= power_at(size, effect)


@pytest.mark.parametrize("size", [25, 100, 400, 10_000])
def test_the_detectable_effect_is_the_first_that_has_the_power(size):
    effect = detectable_effect(size)
    assert power_at(size, effect - 0.001) < 0.8 <= power_at(size, effect)


def test_fewer_than_six_pairs_can_detect_nothing():
    assert detectable_effect(10) is None
    assert detectable_effect(1) is None


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: quartets_needed(0), "effect"),
        (lambda: quartets_needed(1e-9), "effect"),
        (lambda: quartets_needed(10), "effect"),
        (lambda: quartets_needed(math.nan), "effect"),
        (lambda: quartets_needed(0.1, power=1), "power"),
        (lambda: detectable_effect(100, power=80), "power"),
        (lambda: detectable_effect(0), "size"),
        (lambda: power_at(100, 0.1, discordance=-0.2), "discordance"),
    ],
)
def test_nonsense_is_refused_by_name(call, named):
    with pytest.raises(InputError, match=f"^{named}:"):
        call()
