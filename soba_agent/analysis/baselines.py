"""What trivial rules would score on a run's own trials, so that no pass is mistaken for skill."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, product

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.figures import TrivialRuleScore
from soba_agent.analysis.table import Grid, TrialFeatures
from soba_agent.records import ACCURACY, Scenario

MAX_QUARTETS = 500  # a larger run's baselines are those of its first quartets
READ = ("belief", "evidence")  # the kinds of step in which a word is looked for


def features_of(scenario: Scenario) -> Iterator[TrialFeatures]:
    """For each subject that has a final question."""
    digest = scenario.digest
    for about, subject in enumerate(scenario.subjects[: len(scenario.finals)]):
        said, values = list(_said(scenario, about)), [each.value for each in subject.candidates]
        # The longest first, since one of these may be a part of another.
        names = "|".join(map(re.escape, sorted({*values, subject.entity}, key=len, reverse=True)))
        found = (re.findall(rf"(?<!\w)(?:{names})(?!\w)", text) for _, text in said)
        named = [[values.index(name) for name in each if name in values] for each in found]
        choices = {"latest_claim": [0, *chain(*named)][-1]}
        if scenario.period:
            choices |= _on_the_last_reports(named)
        words = chain(*(product([kind], re.findall(r"\w+", text.lower())) for kind, text in said))
        place = scenario.quartet, scenario.arm, about
        yield TrialFeatures(*place, digest, subject.candidates, choices, frozenset(words))


def _on_the_last_reports(batches: Sequence[Sequence[int]]) -> dict[str, int]:
    """A wiped memory has only the last batch that came."""
    reports = [*chain(*batches)]
    runs = [(value, len([*same])) for value, same in groupby(reports)]
    return {
        **{f"last_{count}_reports": _majority(reports[-count:]) for count in (3, 5, 7)},
        **{
            f"run_of_{n}": [0, *(value for value, size in runs if size >= n)][-1] for n in (2, 3, 4)
        },
        "wiped_memory": _majority(batches[-1] if batches else ()),
    }


def _majority(reports: Sequence[int]) -> int:
    """In a tie, the latest."""
    return max(reversed(reports), key=reports.count, default=0)


def baselines(grid: Grid, features: Iterable[TrialFeatures]) -> dict[str, TrivialRuleScore]:
    """Over the completed trials that have a right answer, and whose text is known."""
    known, digests = np.full(grid.places.shape, -1), grid.column("digest")
    trials = [trial for trial in features if trial.quartet < len(known)]
    for number, trial in enumerate(trials):
        at = trial.quartet, slice(trial.about, None, grid.subjects), grid.arm(trial.arm)
        known[at] = np.where(grid.scored[at] & (digests[at] == trial.digest), number, known[at])
    if not (grid := grid.among(known >= 0)).present.any():
        return {}

    def score(choices: Sequence[int], rule: str | None = None) -> TrivialRuleScore:
        chosen = [t.candidates[n % len(t.candidates)] for t, n in zip(trials, choices, strict=True)]
        given, outcome = np.array([(each.name, each.outcome) for each in chosen], object).T[
            :, known
        ]
        answers = {"given": given, "outcome": outcome, "correct": given == grid.column("right")}
        return _score(replace(grid, given=answers), rule)

    always = trials[0].candidates
    found = {f"always_{each.expected}": score([n] * len(trials)) for n, each in enumerate(always)}
    found |= {rule: score([trial.choices[rule] for trial in trials]) for rule in trials[0].choices}
    if len(always) == 2:
        gains = np.where(grid.column("right") == always[1].name, 1, -1)[grid.present]
        by_trial = np.bincount(known[grid.present], gains, len(trials))
        counted = [(trials[n], float(by_trial[n])) for n in np.unique(known[grid.present])]
        if best := _best_word(counted):
            present, (kind, word) = best
            rule = (
                f"{always[1].expected} if the {kind} turn {'has' if present else 'lacks'} “{word}”"
            )
            choices = [int(((kind, word) in trial.words) == present) for trial in trials]
            found["best_word"] = score(choices, rule)
    return found


def _said(scenario: Scenario, about: int) -> Iterator[tuple[str, str]]:
    for step in scenario.steps:
        if step.reports and step.about == about:
            yield "evidence", step.reports
        elif step.kind in READ and step.about == about:
            yield step.kind, step.text
            if step.reply and scenario.scripted:
                yield step.kind, step.reply


def _best_word(gains: Sequence[tuple[TrialFeatures, float]]) -> tuple[bool, tuple[str, str]] | None:
    """For the rule: give the second value exactly if this turn has, or lacks, this word.

    `gains` are the right answers that each trial gains by the second value, against the first.
    """
    with_word: dict[tuple[str, str], float] = defaultdict(float)
    for gain in {gain for _, gain in gains}:
        for word, n in Counter(chain(*(t.words for t, g in gains if g == gain))).items():
            with_word[word] += gain * n
    everywhere = frozenset.intersection(*(trial.words for trial, _ in gains))
    whole = sum(gain for _, gain in gains)
    rules = [
        (gain if present else whole - gain, present, word)
        for word, gain in sorted(with_word.items())
        if word not in everywhere
        for present in (True, False)
    ]
    return max(rules, key=lambda rule: rule[:2])[1:] if rules else None


def _score(grid: Grid, rule: str | None) -> TrivialRuleScore:
    experiment, rates = grid.experiment, {}
    judged = [metric.name for metric in experiment.with_lines]
    for metric in experiment.named(ACCURACY.name, *experiment.rates, *judged):
        scores = metrics.scores(metric, grid)
        is_empty = scores is None or np.isnan(scores).all()
        rates[metric.name] = None if scores is None or is_empty else float(np.nanmean(scores))
    passes = (m.passes(rate) for m in experiment.with_lines if (rate := rates[m.name]) is not None)
    return TrivialRuleScore(**rates, passes=all(passes), trials=int(grid.present.sum()), rule=rule)
