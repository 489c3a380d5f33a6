"""How often is a reply in prose misread?

    python benchmarks/answer_reading.py [--fit] [--show]

Reads the replies of `replies/held-out.tsv`, which nothing was fitted to, and counts the mistakes.
`--show` lists them. A reply that has been read in order to change the rules is no longer held out:
move it to `replies/training.tsv`, and have new ones written.

`--fit` first fits the points of `soba_agent/scoring/evidence.py` to the other files in `replies/`,
by logistic regression. Those in `required.tsv` weigh more, until each is read as labelled.

Models wrote and labelled all the replies. A line has the outcome, the old value, the new value and
the reply, with tabs between them. In a reply, ⏎ is a line break.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from numpy.typing import NDArray

from soba_agent.scoring import decision, evidence, replies
from soba_agent.scoring.candidates import Candidates, Which

FOLDER = Path(__file__).with_name("replies")
MIN_COUNT = 3  # replies that must show a sign, for it to get points
PENALTY = 0.5  # on the square of each log-odds
STEPS, ROUNDS = 300, 12
Signs = dict[Which, set[str]]


class Labelled(NamedTuple):
    outcome: str
    candidates: Candidates
    reply: str


def labelled(name: str) -> Iterator[Labelled]:
    for line in (FOLDER / name).read_text("utf-8").splitlines():
        outcome, old, new, reply = line.split("\t")
        yield Labelled(outcome, Candidates((old,), (new,)), reply.replace("⏎", "\n"))


def misread(name: str) -> list[tuple[Labelled, str]]:
    read = ((e, replies.read_answer(e.reply, e.candidates).outcome) for e in labelled(name))
    return [(each, outcome) for each, outcome in read if outcome != each.outcome]


def signs_of(each: Labelled) -> Signs:
    """In the part of the reply that is its answer. Empty if that needs no points to be read."""
    with mock.patch.object(replies, "decide", return_value=None) as decide:
        replies.read_answer(each.reply, each.candidates)
    if decide.call_count != 1 or each.candidates.spelled_by(answer := decide.call_args.args[0]):
        return {}
    return decision.evidence(answer, each.candidates)


def fit() -> dict[str, int]:
    required = list(labelled("required.tsv"))
    cases = [(each.outcome, signs_of(each)) for each in (*required, *labelled("training.tsv"))]
    counts = Counter(sign for _, found in cases for sign in set().union(*found.values()))
    places = {s: n for n, s in enumerate(sorted(s for s in counts if counts[s] >= MIN_COUNT))}
    values = [
        (
            number,
            replies.OUTCOMES[which] == outcome,
            [places[s] for s in sorted(its) if s in places],
        )
        for number, (outcome, found) in enumerate(cases)
        for which, its in found.items()
    ]
    case = np.array([number for number, _, _ in values])
    is_answer = np.array([holds for _, holds, _ in values], float)
    rows = np.repeat(np.arange(len(values)), [len(its) for _, _, its in values])
    columns = np.concatenate([its for _, _, its in values])
    weights, odds = np.ones(len(cases)), np.zeros(len(places))
    for _ in range(ROUNDS):
        odds = _regression(odds, rows, columns, is_answer, weights[case])
        table = {sign: round(10 * float(odds[place])) for sign, place in places.items()}
        wrong = [n for n in range(len(required)) if not _is_right(*cases[n], table)]
        if not wrong:
            break
        weights[wrong] *= 2.5
    return {sign: points for sign, points in table.items() if points}


def _is_right(outcome: str, found: Signs, table: dict[str, int]) -> bool:
    scored = {which: sum(table.get(sign, 0) for sign in its) for which, its in found.items()}
    return not found or replies.OUTCOMES[decision.winner(scored)] == outcome


def _regression(
    odds: NDArray[np.float64],
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    is_answer: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    """By Adam, with a step that shrinks to nothing."""
    mean, square = np.zeros_like(odds), np.zeros_like(odds)
    for step in range(1, STEPS + 1):
        chance = 1 / (1 + np.exp(-np.bincount(rows, odds[columns], len(is_answer))))
        errors = weights * (chance - is_answer)
        slope = np.bincount(columns, errors[rows], len(odds)) + 2 * PENALTY * odds
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        scale = np.sqrt(square / (1 - 0.99**step)) + 1e-8
        odds = odds - 0.05 * (1 - step / STEPS) * mean / (1 - 0.9**step) / scale
    return odds


def summary(wrong: Sequence[tuple[Labelled, str]], total: int) -> str:
    opposite = sum("other" not in (each.outcome, outcome) for each, outcome in wrong)
    return f"{len(wrong)} of {total} were misread, {opposite} of them as the opposite value"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fit", action="store_true")
    parser.add_argument("--show", action="store_true")
    given = parser.parse_args()
    if given.fit:
        evidence.POINTS.write_text(json.dumps(fit(), indent=0, ensure_ascii=False) + "\n", "utf-8")
    for name in ("required.tsv", "held-out.tsv"):
        wrong = misread(name)
        print(f"{name}: {summary(wrong, len(list(labelled(name))))}.")
        for each, outcome in wrong if given.show else ():
            print(f"  {each.outcome}, read as {outcome}: {each.reply!r}")


if __name__ == "__main__":
    main()
