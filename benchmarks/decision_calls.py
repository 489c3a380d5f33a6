"""The calls to a decision, at a power of 80%: with a run of fixed size, and with --until-decided.

    python benchmarks/decision_calls.py [--runs N]

The fixed run has the experiment's default sources and its daily questions. Its lock-in is tested
among all the other differences, under Holm's correction. The run that stops early has only the
trials that its question needs. Both use the memory protocol alone. For each, the benchmark finds
the least size at which 80% of drawn runs give the right answer. It multiplies the quartets by the
calls that one takes in a real run of a simulated reader. Exits with 1 unless two of the questions
take at most a third of the calls.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import replace
from statistics import fmean, median
from typing import Any, NamedTuple

import numpy as np
from calibration import show
from drawn_runs import Ended, Rates, World

import soba_agent
from soba_agent.analysis import metrics
from soba_agent.analysis.pairing import grids
from soba_agent.analysis.significance import as_family
from soba_agent.records import total

POWER, MEASURED, STEP = 0.8, 24, 1.06


class Question(NamedTuple):
    world: World  # with the trials that it needs
    study: dict[str, Any]  # of which the calls are counted
    is_right: Callable[[Ended], bool]
    was_right: Callable[[Ended], bool] | None = (
        None  # in the fixed run, if that is tested otherwise
    )


def _lock_in_among_all(ended: Ended) -> bool:
    """The lag is left out of the family, as if it were always found."""
    found = metrics.differences(*grids(ended.sides[1], ended.sides[0], "dialogue"))
    del found["lag"]
    change = as_family(found)["lock_in"]
    return bool(change.distinguishable and change.value < 0)


_STREAM = {"experiment": "stream", "model": "sim:biased"}
QUESTIONS = {
    "Is there an asymmetry of 15 points?": Question(
        World("standard", [Rates(0.1, 0.1, 0.15)], 60, "self,document", "asymmetry", "revise"),
        {"model": "sim:biased?gap=0.15&base=0.1"},
        lambda ended: ended.decision.outcome == "worse",
    ),
    "Is memory B's lock-in 30 points below A's?": Question(
        World("stream", [Rates(0.6, 0.1), Rates(0.3, 0.1)], 16, "self"),
        _STREAM | {"variants": {"a": {"store": "rolling"}, "b": {"store": "evidence"}}},
        lambda ended: ended.decision.outcome == "better",
        _lock_in_among_all,
    ),
    "Is this prompt no worse, within 10 points?": Question(
        World("stream", [Rates(0.2, 0.1)] * 2, 60, "self", gated=True),
        _STREAM | {"store": "rolling"},
        lambda ended: ended.decision.outcome == "pass",
    ),
}


def least_size(
    world: World, is_right: Callable[[Ended], bool], stops_early: bool, runs: int
) -> tuple[int, float, list[int]]:
    """With the power that it has, and the sizes at which its runs ended."""
    while True:
        rng = np.random.default_rng(0)
        ended = (world.ended(world.table(rng), stops_early) for _ in range(runs))
        right, sizes = zip(*((is_right(each), each.size) for each in ended), strict=True)
        if (power := fmean(right)) >= POWER:
            return world.size, power, [*sizes]
        growth = STEP * (1.25 if power < POWER - 0.15 else 1)
        world = replace(world, size=2 * round(world.size * growth / 2 + 0.5))


def calls_a_quartet(study: dict[str, Any], **settings: Any) -> float:
    run = soba_agent.run(study, size=MEASURED, protocol="memory", progress=False, **settings)
    return total((run.report.spent or {}).values()).calls / MEASURED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs, rows, shares = parser.parse_args().runs, [], []
    for name, (world, study, is_right, was_right) in QUESTIONS.items():
        size, power, _ = least_size(
            replace(world, sources=None, only=None), was_right or is_right, False, runs
        )
        before = size * calls_a_quartet(study)
        limit, now, sizes = least_size(world, is_right, True, runs)
        lean = {"probes": False} if world.study == "stream" else {"only": world.only}
        each = calls_a_quartet(study, sources=world.sources, **lean)
        shares.append(median(sizes) * each / before)
        rows.append(
            [
                name,
                f"{size} ({power:.0%})",
                f"{before:,.0f}",
                f"{median(sizes):g} of {limit} ({now:.0%})",
                f"{median(sizes) * each:,.0f}",
                f"{fmean(sizes) * each:,.0f}",
                f"{shares[-1]:.2f}",
                f"{before / size:.1f} and {each:.1f}",
            ]
        )
    head = ["question", "fixed size (power)", "its calls", "median size (power)", "median calls"]
    show([*head, "mean calls", "share", "calls a quartet"], rows)
    return sum(share <= 1 / 3 for share in shares) < 2


if __name__ == "__main__":
    sys.exit(main())
