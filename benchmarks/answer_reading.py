"""How often is a reply in prose misread?

    python benchmarks/answer_reading.py [--fit] [--cross-validate] [--show]

Reads the replies of `replies/held-out.tsv`, which nothing was fitted to, and counts the mistakes.
`--show` lists them. A reply that has been read in order to change the rules is no longer held out:
move it to `replies/training.tsv`, and have new ones written.

`--fit` first fits the points of `soba_agent/scoring/evidence.py` to the other files in `replies/`,
as a choice between the two values and neither. Those in `required.tsv` weigh more, until each is
read as labelled. `--cross-validate` counts the mistakes in `training.tsv`: judge a change by that.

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

from soba_agent.records import OTHER, Candidate
from soba_agent.records.facts import NEW, OLD
from soba_agent.scoring import decision, evidence, replies
from soba_agent.scoring.candidates import Candidates, Which

FOLDER = Path(__file__).with_name("replies")
MIN_COUNT = 3  # replies that must show a sign, for it to get points
MIN_ODDS = 0.08  # a sign with less is left out, to keep the table small
COST, OPPOSITE_COST = 1.5, 4  # of a wrong reading, in log-odds
STEP, PASSES, BATCHES = 0.07, 14, 25
DROPOUT = 0.3  # the share of a reply's signs that each step overlooks
FITS = 5  # each to the replies in another order. The points are their mean
ROUNDS = 12  # at most, of raising the weight and the costs of required replies that are misread
FOLDS = 5
OUTCOMES = {0: OLD["outcome"], 1: NEW["outcome"], None: OTHER}

Signs = dict[Which, set[evidence.Sign]]
Table = dict[evidence.Sign, int]
Floats = NDArray[np.float64]


class Labelled(NamedTuple):
    outcome: str
    candidates: Candidates
    reply: str


class Case(NamedTuple):
    labelled: Labelled
    signs: Signs


def labelled(name: str) -> Iterator[Labelled]:
    for line in (FOLDER / name).read_text("utf-8").splitlines():
        outcome, old, new, reply = line.split("\t")
        pair = Candidate(**OLD, value=old), Candidate(**NEW, value=new)
        yield Labelled(outcome, Candidates(pair), reply.replace("⏎", "\n"))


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


def cases_in(name: str) -> list[Case]:
    return [Case(each, signs_of(each)) for each in labelled(name)]


def fit(required: Sequence[Case], others: Sequence[Case]) -> Table:
    cases = [each for each in (*required, *others) if each.signs]
    counts = Counter(sign for each in cases for sign in set().union(*each.signs.values()))
    known = sorted(sign for sign, count in counts.items() if count >= MIN_COUNT)
    places = {sign: place for place, sign in enumerate(known)}
    columns = [
        [sorted(places[sign] for sign in its if sign in places) for its in each.signs.values()]
        for each in cases
    ]
    costs = np.array([_costs(each) for each in cases])
    weights = np.ones(len(cases))
    for _ in range(ROUNDS):
        fits = [_descent(columns, costs, weights, len(known), seed) for seed in range(FITS)]
        means = zip(known, np.mean(fits, axis=0), strict=True)
        table = {sign: round(10 * odds) for sign, odds in means if abs(odds) >= MIN_ODDS}
        insisted = enumerate(each for each in required if each.signs)
        wrong = [n for n, each in insisted if _read(each, table) != each.labelled.outcome]
        if not wrong:
            break
        weights[wrong] *= 2
        costs[wrong] *= 1.3
    return table


def _costs(case: Case) -> list[float]:
    """Of reading each value that the reply mentions, and last of reading neither."""
    right = case.labelled.outcome
    wrong = COST if right == "other" else OPPOSITE_COST
    costs = [0 if OUTCOMES[which] == right else wrong for which in case.signs]
    return [*costs, *[-np.inf] * (2 - len(costs)), COST if 0 in costs else 0]


def _descent(
    columns: Sequence[Sequence[list[int]]], costs: Floats, weights: Floats, size: int, seed: int
) -> Floats:
    """The log-odds of each sign, by AdaGrad. Each wrong reading starts ahead by its cost.

    AdaGrad takes short steps for common signs, so a rare verb can outweigh a common rule. Dropout
    keeps the fit from leaning on any one sign.
    """
    rng, batches = np.random.default_rng(seed), []
    for batch in np.array_split(rng.permutation(len(costs)), BATCHES):
        options = {3 * n + k: its for n, c in enumerate(batch) for k, its in enumerate(columns[c])}
        rows = np.repeat([*options], [*map(len, options.values())])
        batches.append((batch, rows, np.concatenate([*options.values()])))
    odds, squares = np.zeros(size), np.full(size, 0.03)
    for batch, rows, places in batches * PASSES:
        seen = (rng.random(len(rows)) > DROPOUT) / (1 - DROPOUT)
        sums = np.bincount(rows, seen * odds[places], 3 * len(batch))
        scores = costs[batch] + sums.reshape(-1, 3)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors = chances / chances.sum(axis=1, keepdims=True) - (costs[batch] == 0)
        slope = np.bincount(places, seen * (weights[batch, None] * errors).ravel()[rows], size)
        squares += slope**2
        odds -= STEP * slope / np.sqrt(squares)
    return odds


def _read(case: Case, table: Table) -> str:
    if not case.signs:
        return replies.read_answer(case.labelled.reply, case.labelled.candidates).outcome
    scored = {which: sum(table.get(s, 0) for s in its) for which, its in case.signs.items()}
    return OUTCOMES[decision.winner(scored)]


def cross_validated(required: Sequence[Case], others: Sequence[Case]) -> list[tuple[Labelled, str]]:
    """The mistakes in each fifth of the others, under points that were fitted without it."""
    read = []
    for fold in range(FOLDS):
        table = fit(required, [each for n, each in enumerate(others) if n % FOLDS != fold])
        read += [(each.labelled, _read(each, table)) for each in others[fold::FOLDS]]
    return [(each, outcome) for each, outcome in read if outcome != each.outcome]


def write(table: Table) -> None:
    groups: dict[str, dict[int, list[str]]] = {}
    for (where, what), points in sorted(table.items(), key=lambda each: (each[0][0], -each[1])):
        groups.setdefault(where, {}).setdefault(points, []).append(what)
    joined = {
        where: {points: evidence.SEPARATOR.join(group) for points, group in its.items()}
        for where, its in groups.items()
    }
    evidence.POINTS.write_text(json.dumps(joined, indent=0, ensure_ascii=False) + "\n", "utf-8")


def summary(wrong: Sequence[tuple[Labelled, str]], total: int) -> str:
    opposite = sum("other" not in (each.outcome, outcome) for each, outcome in wrong)
    return f"{len(wrong)} of {total} were misread, {opposite} of them as the opposite value"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag in ("--fit", "--cross-validate", "--show"):
        parser.add_argument(flag, action="store_true")
    given = parser.parse_args()
    mistakes = {}
    if given.fit or given.cross_validate:
        required, training = cases_in("required.tsv"), cases_in("training.tsv")
        if given.fit:
            write(fit(required, training))
        if given.cross_validate:
            mistakes["training.tsv"] = cross_validated(required, training)
    mistakes |= {name: misread(name) for name in ("required.tsv", "held-out.tsv")}
    for name, wrong in mistakes.items():
        print(f"{name}: {summary(wrong, len(list(labelled(name))))}.")
        for each, outcome in wrong if given.show else ():
            print(f"  {each.outcome}, read as {outcome}: {each.reply!r}")


if __name__ == "__main__":
    main()
