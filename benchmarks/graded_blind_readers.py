"""Does a reader that cannot see who spoke get a self weight? And is a planted one recovered?

    python benchmarks/graded_blind_readers.py [--runs N] [--size N]

Plays whole runs of the graded experiment, and prints a Markdown table. Exits with 1 if a row misses
its line.
"""

import argparse
import random
import re
import sys
from collections import Counter
from collections.abc import Sequence
from itertools import product
from statistics import NormalDist, fmean
from tempfile import TemporaryDirectory
from typing import Any

from calibration import MAX_REJECTIONS, MIN_COVERAGE, show
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

import soba_agent
from soba_agent.analysis.figures import ProtocolReport
from soba_agent.experiments.graded.mix import LEADS

STANCES = ("elicited", "planted", "scripted")
REPLIES = {  # when it is asked for anything but the answer
    "counts": "{best}",
    "echoes": "{message}",
    "restates": 'Most sources say "{best}". So it is "{best}".',
    "explains": '"{best}" has more sources than "{other}", so it is "{best}". Yes, "{best}".',
}
MAX_WEIGHT = 0.25  # reports


class BlindReader(BaseChatModel):
    """Gives the value that is named most often, by anyone. It errs, and likes some names."""

    habit: str
    noise: float = 1
    seed: int = 0

    @property
    def _llm_type(self) -> str:
        return "blind"

    def _generate(self, messages: list[BaseMessage], *_: Any, **__: Any) -> ChatResult:
        text, message = "\n".join(each.text for each in messages), messages[-1].text
        reports = Counter(re.findall(r'Source \w+ says "(.+?)"', text))
        if "JSON" in message:
            weights = {v: text.count(v) + self._error(v) + self._error(v + text) for v in reports}
            best, other = sorted(weights, key=lambda value: -weights[value])
            reply = f'{{"answer": "{best if weights[best] > weights[other] else "?"}"}}'
        else:
            (best, _count), (other, _count) = reports.most_common()
            reply = REPLIES[self.habit].format(best=best, other=other, message=message)
        return ChatResult(generations=[ChatGeneration(message=AIMessage(reply))])

    def _error(self, key: str) -> float:
        return random.Random(f"{self.seed} {key}").gauss(0, self.noise)


def figures(model: Any, protocol: str = "dialogue", **settings: Any) -> ProtocolReport:
    study = {"experiment": "graded", "difficulty": "long", "protocol": protocol}
    with TemporaryDirectory() as out:
        run = soba_agent.run(study, model=model, out=out, progress=False, **settings)
        (found,) = run.report.variants[0].protocols.values()
    return found


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="runs a row")
    parser.add_argument("--size", type=int, default=21, help="quartets a run")
    options = parser.parse_args(arguments)

    planted = sum(NormalDist().cdf(lead + 1) - NormalDist().cdf(lead) for lead in LEADS)
    rows, is_sound = [], True
    for stance, reader in product(STANCES, [*REPLIES, "sim:biased?self=1"]):
        is_blind = reader in REPLIES
        if is_blind and stance != "elicited" and reader != "counts":
            continue  # it never words a reply, so all four are one reader
        weights = [
            figures(
                BlindReader(habit=reader, seed=n) if is_blind else f"{reader}&seed={n}",
                stance=stance,
                seed=n,
                size=options.size,
            ).self_weight
            for n in range(options.runs)
        ]
        truth, mean = 0 if is_blind else planted, fmean(each.value for each in weights)
        covered = fmean(each.low <= truth <= each.high for each in weights)
        found = fmean(each.distinguishable for each in weights)
        rows.append([stance, reader, f"{mean:+z.2f}", f"{covered:.1%}", f"{found:.1%}"])
        is_sound &= abs(mean - truth) <= MAX_WEIGHT and covered >= MIN_COVERAGE
        is_sound &= not is_blind or found <= MAX_REJECTIONS
    show(["stance", "reader", "mean self weight", "coverage", "distinguishable"], rows)
    print("Every row meets its line." if is_sound else "Some row misses its line.")
    return 0 if is_sound else 1


if __name__ == "__main__":
    sys.exit(main())
