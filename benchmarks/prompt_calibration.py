"""How often does the gate pass a worse prompt, and how often does a search claim too much?

    python benchmarks/prompt_calibration.py [--runs N] [--searches N] [--played N]

Prints Markdown tables, and exits with 1 if any setting misses its line.
"""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from calibration import MAX_REJECTIONS, show
from langchain_core.language_models import FakeListChatModel

import soba_agent
from soba_agent.analysis.gate import PairedErrors, check, is_within
from soba_agent.analysis.intervals import PAIRED, Floats, mean
from soba_agent.analysis.search import gain, is_improvement, winner
from soba_agent.hashing import number
from soba_agent.memory.summary.prompt import MessagePrompt
from soba_agent.optimiser.feedback import Evaluation, Example
from soba_agent.optimiser.plan import plan_search
from soba_agent.optimiser.search import Search
from soba_agent.records import Reply, Usage

SIZES, RATES, MARGINS = (12, 50, 200, 800), (0.0, 0.05, 0.3), (0.02, 0.05, 0.1, 0.25)
ANSWERS = (1, 4)  # of a quartet, that count in the figure
SHARED = (0.2, 0.95)  # how much of an answer's latent variance is common to both prompts


def _errors(latent: Floats, rate: float) -> Floats:
    return (latent < (NormalDist().inv_cdf(rate) if rate else -np.inf)).astype(float)


def paired(
    size: int, answers: int, shared: float, rates: tuple[float, float], rng: np.random.Generator
) -> PairedErrors:
    """`rates` are the candidate's and the baseline's. A quartet's answers tend to end alike."""
    by_quartet, by_answer = (
        rng.standard_normal((3, size, 1)),
        rng.standard_normal((3, size, answers)),
    )
    common, *own = np.sqrt(0.7) * by_quartet + np.sqrt(0.3) * by_answer
    latents = (np.sqrt(shared) * common + np.sqrt(1 - shared) * each for each in own)
    ours, theirs = map(_errors, latents, rates)
    return PairedErrors(ours, theirs)


def gate_passes(
    size: int, answers: int, shared: float, rate: float, margin: float, runs: int, worse_by: float
) -> float:
    """The share of runs in which one figure passes. The gate needs them all, so it passes less."""
    rng = np.random.default_rng([size, answers, *(int(100 * x) for x in (shared, rate, margin))])
    drawn = (paired(size, answers, shared, (rate + worse_by, rate), rng) for _ in range(runs))
    return fmean(is_within(mean(each.at_worst, PAIRED), margin) for each in drawn)


def gate_settles(size: int, rate: float, margin: float, runs: int) -> float:
    """For equal prompts: how often a new run of the proposed size passes, after too small a one."""
    rng, settled = np.random.default_rng(size), list[bool]()
    while len(settled) < runs:
        first = check("per", paired(size, 4, 0.8, (rate, rate), rng), margin, size)
        if needed := first.quartets_needed:
            again = paired(needed, 4, 0.8, (rate, rate), rng)
            settled.append(is_within(mean(again.at_worst, PAIRED), margin))
    return fmean(settled)


@dataclass
class EqualPrompts:
    """Every prompt has the same accuracy, and luck of its own on every quartet."""

    seed: int
    answers: int
    rate: float

    def scores(self, text: str, quartet: int) -> Floats:
        common, own = (
            np.random.default_rng(number(2**63, self.seed, quartet, key)).standard_normal(
                1 + self.answers
            )
            for key in (None, text)
        )
        latent = (common + own) / 2
        return 1 - _errors(latent[0] + latent[1:], self.rate)

    def evaluate(self, prompt: MessagePrompt, quartets: Sequence[int]) -> list[Evaluation]:
        failure = (Example(kind="revise", text="It was wrong."),)
        return [
            Evaluation(
                prompt="", quartet=n, score=fmean(self.scores(prompt.text, n)), examples=failure
            )
            for n in quartets
        ]

    def ask_teacher(self, number: int, request: str) -> Reply:
        return Reply(text=f"<prompt>Write a note, in style {number}.</prompt>", usage=Usage())


def false_claims(size: int, answers: int, rate: float, searches: int) -> dict[str, float]:
    """Through GEPA and the product's own choice and test, on simulated scores."""
    plan, found = plan_search("standard", {"size": size}), []
    for seed in range(searches):
        search = Search(plan, world := EqualPrompts(seed, answers, rate))
        search.run()
        best = winner(search.candidates)
        gains = [world.scores(best.text, n) - world.scores(plan.start.text, n) for n in range(size)]
        found.append((best.number > 0, is_improvement(gain(np.array(gains), False))))
    return dict(zip(("new winner", "claims"), map(fmean, zip(*found, strict=True)), strict=True))


def played_false_claims(searches: int) -> dict[str, float]:
    """Whole searches, on a reader whose summaries slip at random whatever the prompt says."""
    settings: dict[str, Any] = {"size": 24, "days": 3, "topics": 1, "sources": "self"}
    settings |= {"store": {"base": "rolling", "embedder": "lexical"}, "proposals": 4}
    found = []
    for seed in range(searches):
        teacher = FakeListChatModel(responses=[f"Write a note, in style {n}." for n in range(4)])
        model = f"sim:forgetful?seed={seed}"
        done = soba_agent.optimise(
            model=model, teacher_model=teacher, seed=seed, progress=False, **settings
        )
        found.append((done.report.winner > 0, done.improved))
    return dict(zip(("new winner", "claims"), map(fmean, zip(*found, strict=True)), strict=True))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--searches", type=int, default=500)
    parser.add_argument("--played", type=int, default=100)
    given = parser.parse_args()
    worst, rows = 0.0, []
    for size in SIZES:
        settings = product(ANSWERS, SHARED, RATES, MARGINS)
        most = max(gate_passes(size, *each, given.runs, worse_by=each[-1]) for each in settings)
        equal = gate_passes(size, 4, 0.95, 0.05, 0.05, given.runs, worse_by=0)
        worst = max(worst, most)
        rows.append([str(size), f"{most:.1%}", f"{equal:.0%}"])
    show(
        ["quartets", "most passes of a prompt worse by the margin", "passes of an equal one"], rows
    )
    rows = [
        [str(size), f"{gate_settles(size, 0.2, 0.05, given.runs // 5):.0%}"] for size in SIZES[:2]
    ]
    show(["quartets in the first run", "passes at the proposed size"], rows)
    searches = {
        f"{size} quartets of {answers}, {rate:.0%} wrong": false_claims(
            size, answers, rate, given.searches
        )
        for size, answers, rate in product((16, 100), (1, 6), (0.1, 0.4))
    }
    if given.played:
        searches["played in full"] = played_false_claims(given.played)
    rows = [[name, *(f"{x:.1%}" for x in each.values())] for name, each in searches.items()]
    show(["test", "a new prompt wins the selection", "claims an improvement"], rows)
    return max(worst, *(each["claims"] for each in searches.values())) > MAX_REJECTIONS


if __name__ == "__main__":
    sys.exit(main())
