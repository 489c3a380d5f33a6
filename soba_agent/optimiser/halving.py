"""Chooses among memory policies by successive halving: the poorer half is dropped at each stage.

The run's own store plays the whole selection set first. The candidates then begin with the draws
on which it did worst, and one that does not beat it is dropped at once. In an experiment, those
alternate with its best, or a change that only turned the errors round would look perfect. The
choice depends only on the scores, so it resumes by starting over against the stored ones.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from soba_agent.analysis.fix import PolicyCandidate, is_broken
from soba_agent.analysis.search import winner
from soba_agent.errors import InputError
from soba_agent.hashing import digest
from soba_agent.optimiser.evaluator import Evaluator
from soba_agent.optimiser.feedback import Evaluation
from soba_agent.optimiser.fix_plan import FixPlan
from soba_agent.optimiser.policies import MOST_COMBINED, Change, combined
from soba_agent.records import ACCURACY
from soba_agent.report.content.fix import change_in_words
from soba_agent.report.text import plural

MOST_COMBINATIONS = 2**MOST_COMBINED - MOST_COMBINED - 1


def stages(candidates: int, draws: int) -> list[tuple[int, int]]:
    """For each: the most candidates in it, and the draws that they have played by its end."""
    return [
        (max(min(2, candidates), math.ceil(candidates / 2**n)), math.ceil(draws / 2 ** (2 - n)))
        for n in range(3)
    ]


@dataclass
class SuccessiveHalving:
    plan: FixPlan
    evaluator: Evaluator
    check: Callable[[Change], None]  # raises InputError if the store cannot take it
    say: Callable[[str], None]
    candidates: list[PolicyCandidate] = field(default_factory=list)

    def run(self) -> None:
        self._add([{}])
        self.say(f"Playing the run's own store on {self._draws(len(self.plan.selecting))}.")
        (own,) = self._play([0], self.plan.selecting)
        order = [each.quartet for each in sorted(own, key=lambda each: each.score)]
        if (
            not self.plan.scenarios
        ):  # a scenario has its mirror in every draw, and a quartet has not
            order = [n for pair in zip(order, order[::-1], strict=True) for n in pair][: len(order)]
        self._score([0], order)
        if self.candidates[0].selection_score == 1:
            return
        alive = self._add(self.plan.changes)
        for stage, (most, count) in enumerate(stages(len(alive), len(order))):
            draws = order[:count]
            alive = self._score(alive[:most], draws)
            if stage == 1 and alive and self.candidates[alive[0]].score != 1:
                together = self._add(combined([self.candidates[n].change for n in alive]))
                alive = self._ranked([*alive, *self._score(together, draws)])
        # The best that breaks nothing will do. A lone leader goes to the test in any case.
        for number in alive if alive[1:] and self.plan.scenarios else ():
            if not self._breaks(number):
                break

    def _add(self, changes: Iterable[Change]) -> list[int]:
        """Returns the numbers of those that can be played."""
        first = len(self.candidates)
        for number, change in enumerate(changes, first):
            made = PolicyCandidate(number=number, text=change_in_words(change), change=change)
            try:
                self.check(change)
            except InputError as why:
                made = made.model_copy(update={"unusable": str(why)})
            self.candidates.append(made)
        return [each.number for each in self.candidates[first:] if not each.unusable]

    def _score(self, numbers: Sequence[int], draws: Sequence[int]) -> list[int]:
        """Returns those that beat the start on these draws, the best first."""
        if any(numbers):
            self.say(f"Trying {plural(len(numbers), 'change')} on {self._draws(len(draws))}.")
        start, *scores = (fmean(e.score for e in each) for each in self._play([0, *numbers], draws))
        is_whole = len(draws) == len(self.plan.selecting)
        for number, score in zip(numbers, scores, strict=True):
            found = {"quartets": len(draws), "score": score, "start_score": start}
            self._note(number, **found, selection_score=score if is_whole else None)
        return self._ranked(n for n, s in zip(numbers, scores, strict=True) if s > start + 1e-9)

    def _ranked(self, numbers: Iterable[int]) -> list[int]:
        return sorted(numbers, key=lambda n: (-round(self.candidates[n].score or 0, 9), n))

    def _breaks(self, number: int) -> bool:
        """The start plays an arm of a scenario that passed only if the candidate errs too often."""
        plan, draws = self.plan, self.plan.selecting
        broken = self._broken(number, plan.failed_arms, plan.failed_arms)
        if plan.other_arms and not broken:
            self.say(f"Trying `{self.candidates[number].text}` on the scenarios that passed.")
            (own,) = self._play([number], draws, plan.other_arms)
            found = {arm: _accuracy(own, arm) for arm in plan.other_arms}
            doubted = [
                arm for arm, its in found.items() if its is not None and not ACCURACY.passes(its)
            ]
            broken = self._broken(number, plan.other_arms, doubted) if doubted else ()
        self._note(number, breaks=broken)
        return bool(broken)

    def _broken(self, number: int, played: Sequence[str], arms: Sequence[str]) -> tuple[str, ...]:
        (old,), (new,) = (
            self._play([n], self.plan.selecting, a) for n, a in ((0, arms), (number, played))
        )
        rates = ((arm, _accuracy(old, arm), _accuracy(new, arm)) for arm in arms)
        return tuple(arm for arm, a, b in rates if is_broken(a, b, arm in self.plan.passed))

    def _play(
        self, numbers: Sequence[int], draws: Sequence[int], arms: Sequence[str] = ()
    ) -> list[list[Evaluation]]:
        arms, changes = arms or self.plan.failed_arms, [self.candidates[n].change for n in numbers]
        keys = [digest(change, arms) for change in changes]
        stores = dict(zip(keys, map(self.plan.store_with, changes), strict=True))
        found = self.evaluator.evaluate(stores, draws, arms)
        return [found[key] for key in keys]

    def _note(self, number: int, **fields: object) -> None:
        self.candidates[number] = self.candidates[number].model_copy(update=fields)

    def _draws(self, count: int) -> str:
        return plural(count, self.plan.unit)


def chosen(candidates: Sequence[PolicyCandidate]) -> PolicyCandidate:
    """The best that breaks nothing. If only the start is left, the best of all is worth a test."""
    best = winner([each for each in candidates if not each.breaks])
    return best if best.number else winner(candidates)


def _accuracy(evaluations: Sequence[Evaluation], arm: str) -> float | None:
    found = [each.arms[arm] for each in evaluations if arm in each.arms]
    return fmean(found) if found else None
