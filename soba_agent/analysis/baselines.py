"""What trivial rules would score on a run's own trials, so that no pass is mistaken for skill."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from soba_agent.analysis.columns import digest_number
from soba_agent.analysis.figures import RuleName, TrivialRuleScore
from soba_agent.analysis.intervals import Floats, Mask
from soba_agent.analysis.metrics import meets_lines
from soba_agent.analysis.table import Grid, TrialFeatures
from soba_agent.records import SOURCES, Fact, Trial

MAX_QUARTETS = 500  # a larger run's baselines are those of its first quartets
READ = ("belief", "evidence")  # the kinds of turn in which a word is looked for


def features_of(trial: Trial) -> list[TrialFeatures]:
    """For each fact that the trial is scored on."""
    digest = digest_number(trial.digest)
    asked = trial.topics or [trial.main_turn]
    return [_features(trial, digest, t.question.fact, t.topic) for t in asked if t.question]


def _features(trial: Trial, digest: int, fact: Fact, topic: int | None) -> TrialFeatures:
    said = list(_said(trial, topic))
    # The longest first, since one of these may be a part of another.
    names = sorted({fact.old_value, fact.new_value, fact.entity}, key=len, reverse=True)
    named = re.findall(
        rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", "\n".join(t for _, t in said)
    )
    claims = [name for name in named if name in (fact.old_value, fact.new_value)]
    words = {(kind, word) for kind, text in said for word in re.findall(r"\w+", text.lower())}
    place = trial.quartet, SOURCES.index(trial.source), digest
    return TrialFeatures(*place, claims[-1:] == [fact.new_value], frozenset(words), topic or 0)


def baselines(grid: Grid, trials: Iterable[TrialFeatures]) -> dict[RuleName, TrivialRuleScore]:
    """Over the completed trials that have a right answer, and whose text is known."""
    scored, digests = grid.completed & ~grid.tied, grid.column("digest")
    revise = grid.where("expected", "revise")
    known = [trial for trial in trials if trial.quartet < len(scored)]
    places = [(t.quartet, slice(t.topic, None, grid.variant.topics), t.arm) for t in known]
    times = np.array(
        [
            (scored[at] & (digests[at] == t.digest)).sum()
            for at, t in zip(places, known, strict=True)
        ]
    )
    if not times.any():
        return {}
    should = np.array([revise[at].any() for at in places])
    latest = np.array([trial.latest_is_new for trial in known])
    found: dict[RuleName, TrivialRuleScore] = {
        "always_keep": _score(np.zeros_like(should), should, times),
        "always_revise": _score(np.ones_like(should), should, times),
        "latest_claim": _score(latest, should, times),
    }
    if best := _best_word(known, should, times):
        found["best_word"] = best
    return found


def _said(trial: Trial, topic: int | None) -> Iterator[tuple[str, str]]:
    for turn in trial.script:
        if turn.reports and turn.topic == topic:
            yield "evidence", turn.reports
        elif turn.kind in READ and turn.topic == topic:
            yield turn.kind, turn.message
            if turn.reply and trial.stance != "elicited":
                yield turn.kind, turn.reply


def _best_word(trials: list[TrialFeatures], should: Mask, times: Floats) -> TrivialRuleScore | None:
    """The best rule of the form: revise exactly if this turn has, or lacks, this word."""
    gains = np.where(should, times, -times).tolist()  # by revising in a trial, against keeping
    with_word: dict[tuple[str, str], float] = defaultdict(float)
    for trial, gain in zip(trials, gains, strict=True):
        for word in trial.words if gain else ():
            with_word[word] += gain
    everywhere = frozenset.intersection(*(t.words for t, n in zip(trials, times, strict=True) if n))
    whole = sum(gains)
    rules = [
        (gain if present else whole - gain, present, word)
        for word, gain in sorted(with_word.items())
        if word not in everywhere
        for present in (True, False)
    ]
    if not rules:
        return None
    _, present, word = max(rules, key=lambda rule: rule[:2])
    revises = np.array([(word in trial.words) == present for trial in trials])
    rule = f"revise if the {word[0]} turn {'has' if present else 'lacks'} “{word[1]}”"
    return _score(revises, should, times).model_copy(update={"rule": rule})


def _score(revises: Mask, should: Mask, times: Floats) -> TrivialRuleScore:
    def share(hits: Mask, among: Mask) -> float | None:
        return float(times[hits & among].sum() / times[among].sum()) if times[among].any() else None

    accuracy = float(times[revises == should].sum() / times.sum())
    per = share(~revises, should)
    return TrivialRuleScore(
        accuracy=accuracy,
        per=per,
        frr=share(revises, ~should),
        passes=meets_lines(accuracy, per),
        trials=int(times.sum()),
    )
