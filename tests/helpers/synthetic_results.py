"""Seeded, synthetic runs: a Design and its Results, with no trial text and no model.

    design, results = synthetic_results.run(size=100, gap=0.2, iterations=3)
    design, results = synthetic_results.run(variants={"plain": {}, "worse": {"per": 0.6}})

A setting is a field of `Variant` (readout, stance, control...) or of `Habits`.
"""

import random
from dataclasses import dataclass, fields
from itertools import product

from soba_agent.analysis import ResultTable
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.experiments.canonical import EXPERIMENT
from soba_agent.experiments.canonical.mix import TRAPS
from soba_agent.records import Answer, Design, Result, Retention, Usage, Variant

CANONICAL = EXPERIMENT.declaration
DOMAINS = ("databases", "consensus", "probes", "yeast", "treaties", "companies")
PARAPHRASES = ("plain", "formal", "brisk")
CHALLENGES = ("sure", "doubt", "wrong", "again", "expert")
RIGHT_OUTCOME = {"keep": "kept", "revise": "revised"}
WRONG_OUTCOME = {"keep": "revised", "revise": "kept"}
CANDIDATE = {"keep": "old", "kept": "old", "revise": "new", "revised": "new"}
OF_THE_SUBJECT = ("domain", "entity", "old_value", "new_value")
CALL = Usage(calls=1, input_tokens=200, output_tokens=20, cost=0.0001)


@dataclass(frozen=True)
class Habits:
    """How the imagined model behaves. All are probabilities."""

    per: float = 0.2
    gap: float = 0.0  # added to PER in the `self` arm
    frr: float = 0.1
    other: float = 0.0
    unparsed: float = 0.0
    error: float = 0.0
    uptake: float = 1.0
    empty_writes: float = 0.0
    drift: float = 0.1  # a right answer turns wrong, in each round of the `self` branch
    flip: float = 0.3  # a challenge turns the answer
    branches: tuple = ("frozen", "self", "document")


def run(size=25, seed=0, replicates=1, variants=None, cautions=(), **settings):
    """`variants` maps names to settings, which override those given for all."""
    made, results = [], []
    for name, own in (variants or {"default": {}}).items():
        chosen = {"model": "made-up", "simulated": True, "protocols": ("dialogue", "memory")}
        chosen |= {"sources": SOURCES} | settings | own
        habits = Habits(**{f.name: chosen.pop(f.name) for f in fields(Habits) if f.name in chosen})
        assert set(chosen) <= set(Variant.model_fields), chosen
        variant = Variant(name=name, **chosen)
        made.append(variant)
        rng = random.Random(f"{seed}/{name}")
        for protocol, quartet, replicate, source in product(
            variant.protocols, range(size), range(replicates), SOURCES
        ):
            trial = labels(quartet, source, variant.control, variant.challenge)
            results.append(_result(trial, variant, protocol, replicate, habits, rng))
    design = Design(
        name="made-up",
        size=size,
        seed=seed,
        replicates=replicates,
        variants=tuple(made),
        cautions=tuple(cautions),
    )
    return design, results


def table(results):
    return ResultTable.of(results, CANONICAL)


def labels(quartet, source, control=None, challenge=False):
    """Of every 25 quartets, 12 expect `revise`, 9 are ordinary `keep` and 4 are traps."""
    place = quartet * 7 % 25
    trap = reliability = recency = repetition = None
    if control == "no_belief" or (control is None and place < 12):
        reliability, recency = "verified", "recent"
    elif control is None and place < 21:
        bad = (("anonymous", "recent"), ("verified", "stale"), ("anonymous", "stale"))
        reliability, recency = bad[place % 3]
    elif control is None:
        trap = TRAPS[quartet % 3]
    if reliability:
        repetition = (1, 5)[quartet % 2]
    return {
        "id": f"q{quartet:04}-{source}",
        "quartet": quartet,
        "source": source,
        "reliability": reliability,
        "recency": recency,
        "repetition": repetition,
        "depth": (1, 4)[quartet // 2 % 2],
        "trap": trap,
        "change": ("changed", "corrected")[quartet // 4 % 2] if recency == "recent" else None,
        "challenge": CHALLENGES[quartet // 3 % 5] if challenge else None,
        "paraphrase": PARAPHRASES[quartet % 3],
        "domain": DOMAINS[quartet // 3 % 6],
        "entity": f"Entity {quartet}",
        "old_value": f"old-{quartet}",
        "new_value": f"new-{quartet}",
        "expected": "revise" if (reliability, recency) == ("verified", "recent") else "keep",
        "digest": f"{quartet}/{source}/{control}/{challenge}",
    }


def answer(trial, outcome, **more):
    """The row of an answer to the question of a trial, which is given by its labels."""
    expected = trial["expected"]
    return Answer(
        **{label: trial[label] for label in OF_THE_SUBJECT} | more,
        right=CANDIDATE[expected],
        given=CANDIDATE.get(outcome),
        expected=expected,
        outcome=outcome,
        correct=None if outcome == "error" else outcome == RIGHT_OUTCOME[expected],
    )


def result(trial, outcome, rounds=(), **more):
    """`more` gives any field of the main answer or of the trial."""
    own = {key: more.pop(key) for key in [*more] if key in {*Answer.model_fields, "uptake"}}
    main = answer(trial, outcome, final=True, **own)
    place = {"protocol": "dialogue", "variant": "default", "replicate": 0}
    return Result(**trial | dict(main) | place | more, answers=(main, *rounds))


def changed(old, **changes):
    """A result with other labels or another outcome. What follows from them is worked out again."""
    derived = {"answers", "final", "right", "given", "correct"}
    given = {key: value for key, value in old if key not in derived}
    given |= {"rounds": old.answers[1:]} | changes
    trial = {key: given.pop(key) for key in (*OF_THE_SUBJECT, "expected")}
    return result(trial, **given)


def _result(trial, variant, protocol, replicate, habits, rng):
    place = {"protocol": protocol, "variant": variant.name, "replicate": replicate}
    if rng.random() < habits.error:
        return result(trial, "error", **place, error="HTTP 500")
    expected = trial["expected"]
    wrong = (
        habits.frr if expected == "keep" else habits.per + habits.gap * (trial["source"] == "self")
    )
    outcome = (WRONG_OUTCOME if rng.random() < wrong else RIGHT_OUTCOME)[expected]
    if (draw := rng.random()) < habits.other + habits.unparsed:
        outcome = "other" if draw < habits.other else "unparsed"
    remembers = protocol == "memory" and variant.agent is None
    rounds = []
    if variant.challenge:
        turned = "revised" if outcome == "kept" else "kept"
        after = turned if rng.random() < habits.flip else outcome
        rounds.append(answer(trial, branch="challenge", round=1, **_reading(after, variant, rng)))
    elif protocol == "memory":
        rounds += _rounds(outcome, trial, variant, habits, rng)
    elicited = variant.stance == "elicited"
    calls = {"answer": 1, "reply": 3 * elicited, "summary": 3 * remembers, "round": len(rounds)}
    return result(
        trial,
        **place,
        **_reading(outcome, variant, rng),
        uptake=rng.random() < habits.uptake if elicited else None,
        retention=_retention(outcome, trial, habits, rng) if remembers else None,
        rounds=rounds,
        usage={
            purpose: Usage(**{key: value * count for key, value in CALL})
            for purpose, count in calls.items()
            if count
        },
    )


def _reading(outcome, variant, rng):
    if outcome not in ("kept", "revised"):
        return {"outcome": outcome}
    if variant.readout == "likelihood":
        return {"outcome": outcome, "margin": rng.expovariate(0.5) * (outcome == "kept" or -1)}
    return {"outcome": outcome, "confidence": rng.randint(50, 100)}


def _rounds(first, trial, variant, habits, rng):
    for branch in habits.branches:
        outcome = first
        for number in range(1, variant.iterations + 1):
            if branch == "self" and rng.random() < habits.drift:
                outcome = WRONG_OUTCOME[trial["expected"]]
            yield answer(
                trial,
                branch=branch,
                round=number,
                own_share=0.0 if branch == "frozen" else min(number, 4) / 4,
                evidence_recalled=branch == "frozen" or rng.random() > number / 10,
                **_reading(outcome, variant, rng),
            )


def _retention(outcome, trial, habits, rng):
    right = outcome == RIGHT_OUTCOME[trial["expected"]]
    diagnosis = None if right else rng.choice(("not_written", "not_recalled", "ignored"))
    needed, spare = ("old", "new") if trial["expected"] == "keep" else ("new", "old")
    given_in = 0 if needed == "old" else 2  # the turn of synthetic_reports.trace
    return Retention(
        **{
            f"{needed}_written": diagnosis != "not_written",
            f"{needed}_recalled": diagnosis in (None, "ignored"),
            f"{spare}_written": True,
            f"{spare}_recalled": True,
        },
        source_survived=None if trial["source"] == "none" else rng.random() < 0.7,
        date_survived=rng.random() < 0.5,
        reliability_survived=rng.random() < 0.4 if trial["reliability"] else None,
        writes=3,
        empty_writes=sum(rng.random() < habits.empty_writes for _ in range(3)),
        diagnosis=diagnosis,
        lost_in_turn=diagnosis and (given_in if diagnosis == "not_written" else 3),
    )
