import math

import numpy as np
import pytest
from scipy import stats

from soba_agent.analysis.power import PrimaryTest
from soba_agent.errors import InputError

TEST = PrimaryTest(share=0.48)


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
    assert TEST.power(quartets, effect, discordance=discordance) == pytest.approx(
        expected, abs=1e-6
    )


@pytest.mark.parametrize("effect", [0.005, 0.02, 0.03])
def test_power_of_a_large_run_is_within_half_a_point(effect):
    assert TEST.power(5300, effect) == pytest.approx(
        summed_with_scipy(2544, effect, 0.2), abs=0.005
    )


@pytest.mark.parametrize("effect", [0.01, 0.1, 0.3, -0.1, 1.0])
def test_the_size_needed_is_the_first_that_has_the_power(effect):
    size = TEST.size(effect, power=0.9)
    assert TEST.power(size - 1, effect) < 0.9 <= TEST.power(size, effect)


@pytest.mark.parametrize("size", [25, 100, 400, 10_000])
def test_the_detectable_effect_is_the_first_that_has_the_power(size):
    effect = TEST.effect(size)
    assert TEST.power(size, effect - 0.001) < 0.8 <= TEST.power(size, effect)


def test_fewer_than_six_pairs_can_detect_nothing():
    assert TEST.effect(10) is None
    assert TEST.effect(1) is None


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: TEST.size(0), "effect"),
        (lambda: TEST.size(1e-9), "effect"),
        (lambda: TEST.size(10), "effect"),
        (lambda: TEST.size(math.nan), "effect"),
        (lambda: TEST.size(0.1, power=1), "power"),
        (lambda: TEST.effect(100, power=80), "power"),
        (lambda: TEST.effect(0), "size"),
        (lambda: TEST.power(100, 0.1, discordance=-0.2), "discordance"),
    ],
)
def test_nonsense_is_refused_by_name(call, named):
    with pytest.raises(InputError, match=f"^{named}:"):
        call()
