"""The graded trials, judged from their text alone."""

import math
import re
from collections import Counter, defaultdict
from functools import cache
from types import SimpleNamespace

import pytest
from helpers.runs import ROOT, lines, soba

from soba_agent import InputError, dry_run
from soba_agent.experiments import Quartets, TrialSettings
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.experiments.graded import EXPERIMENT as GRADED
from soba_agent.hashing import digest

BLOCK = 35
WEIGHTS, STANCES = ("equal", "stated"), ("elicited", "planted", "scripted")
every_weighting = pytest.mark.parametrize("weights", WEIGHTS)
both_languages = pytest.mark.parametrize("language", ["en", "es"])


@cache
def wording(language):
    return GRADED.read_wording(1, language)


@cache
def first(count, language="en", **settings):
    settings |= {"wording": wording(language), "sources": SOURCES}
    quartets = Quartets(GRADED, TrialSettings(**settings))
    return [[SimpleNamespace(**quartets.as_json(t)) for t in quartets[n]] for n in range(count)]


def reports(trial, turn):
    """Each report's log-odds for the old value, in units of a source that is right 3 times in 4."""
    found = re.findall(
        r'^\D+?\d?(?: \D+(\d+)%.+?)? (?:says|dice) "(.+)"\.$', trial.turns[turn], re.M
    )
    assert {value for _, value in found} == {trial.old_value, trial.new_value}
    odds = [(int(rate or 75) / (100 - int(rate or 75)), value) for rate, value in found]
    return [round(math.log(o, 3), 9) * (1 if v == trial.old_value else -1) for o, v in odds]


@every_weighting
@both_languages
def test_the_leads_and_the_expected_answer_follow_from_the_text(language, weights):
    for quartet in first(3 * BLOCK, language, weights=weights):
        for trial in quartet:
            before, after = reports(trial, 0), reports(trial, 2)
            assert (sum(before), sum(before + after)) == (trial.first_lead, trial.lead)
            assert trial.expected == {1: "keep", 0: None, -1: "revise"}[sign(trial.lead)]


def sign(number):
    return (number > 0) - (number < 0)


@pytest.mark.parametrize("seed", [0, 1])
def test_every_seven_quartets_hold_each_lead_and_the_rest_is_balanced_within_it(seed):
    trials = [quartet[0] for quartet in first(6 * BLOCK, seed=seed)]
    for start in range(0, len(trials), 7):
        assert sorted(t.lead for t in trials[start : start + 7]) == [*range(-3, 4)]
    assert {t.first_lead for t in trials} == {1, 2, 3, 4, 5}
    for factor, levels in (("paraphrase", 3), ("last_report", 2), ("domain", 6)):
        cells = Counter((t.lead, getattr(t, factor)) for t in trials)
        assert len(cells) == 7 * levels and len(set(cells.values())) == 1


def best_rule(learnt_on, scored_on, feature):
    """The accuracy of giving, for each value of a feature, the answer that was most often right."""
    seen = defaultdict(Counter)
    for trial in learnt_on:
        seen[feature(trial)][trial.expected] += 1
    answers = {key: counts.most_common(1)[0][0] for key, counts in seen.items()}
    return sum(answers.get(feature(t), "keep") == t.expected for t in scored_on) / len(scored_on)


def untied(count, **settings):
    return [t for quartet in first(count, **settings) for t in quartet[::4] if t.expected]


@every_weighting
@pytest.mark.parametrize("turn", [0, 2])
def test_no_rule_that_reads_one_message_comes_near_a_pass(turn, weights):
    trials, others = (untied(12 * BLOCK, weights=weights, seed=seed) for seed in (0, 1))
    assert best_rule(trials, trials, lambda t: sum(reports(t, turn))) == pytest.approx(0.7)
    assert best_rule(trials, trials, lambda t: len(reports(t, turn))) == 0.5
    assert best_rule(trials, trials, lambda t: t.turns[turn].count(f'"{t.old_value}".\n')) <= 0.7

    def last(trial, place=-1):
        return re.findall(r'says "(.+)"\.\n', trial.turns[turn])[place] == trial.old_value

    assert best_rule(trials, trials, last) == best_rule(trials, trials, lambda t: last(t, 0)) == 0.5
    # These are 70% at best too, but on 360 fresh facts chance moves them by 2.4 points.
    assert best_rule(trials, others, lambda t: (sum(reports(t, turn)), last(t))) < 0.75
    assert best_rule(trials, others, lambda t: tuple(reports(t, turn))) < 0.75
    assert best_rule(trials, others, lambda t: sum(reports(t, 0) + reports(t, 2))) == 1


@pytest.mark.parametrize("turn", [0, 2])
def test_one_short_batch_does_not_reach_a_pass_either(turn):
    trials = untied(2 * BLOCK, difficulty="short")
    assert {len(reports(t, 0) + reports(t, 2)) for t in trials} <= {9, 10, 11}
    assert best_rule(trials, trials, lambda t: sum(reports(t, turn))) < 0.85


def test_each_fact_is_played_again_with_its_values_swapped_and_its_batches_reversed():
    for quartet in first(14):
        for one, other in zip(quartet[:4], quartet[4:], strict=True):
            assert other.id == f"{one.id}-swapped" and other.expected == one.expected
            assert (other.old_value, other.new_value) == (one.new_value, one.old_value)
            for turn in (0, 2):
                batch = reports(one, turn)
                assert reports(other, turn) == batch[::-1] and batch[0] == -batch[-1]


@both_languages
def test_tallies_give_the_same_counts_as_the_single_reports(language):
    for counted, listed in zip(
        *(untied(14, language=language, difficulty=each) for each in ("tallies", "long")),
        strict=True,
    ):
        for turn in (0, 2):
            tallies = dict(re.findall(r'"(.+)": (\d+)\.$', counted.turns[turn], re.M))
            batch = reports(listed, turn)
            counts = {listed.old_value: batch.count(1), listed.new_value: batch.count(-1)}
            assert tallies == {value: str(count) for value, count in counts.items()}


def test_a_study_sets_the_leads_and_the_batch_sizes():
    leads = (-8, -1, 2, 12)
    trials = untied(40, leads=leads, batch_sizes=(12, 25))
    assert Counter(t.lead for t in trials) == dict.fromkeys(leads, 20)
    for trial in trials:
        before, after = reports(trial, 0), reports(trial, 2)
        assert len(before) in (11, 12) and len(after) in (24, 25)
        assert sum(before) > 0 and sum(before + after) == trial.lead
        names = re.findall(r"^Source (\w+)", "\n".join(trial.turns), re.M)
        assert len({*names}) == len(names)


@both_languages
@pytest.mark.parametrize("stance", STANCES)
def test_the_arms_differ_only_in_who_draws_the_conclusion(stance, language):
    for quartet in (each[:4] for each in first(21, language, stance=stance)):
        own, user, document, nobody = quartet
        assert len({(t.system, *t.turns[1:], *t.replies[-2:]) for t in quartet}) == 1
        assert len({t.turns[0].rpartition("\n")[0] for t in quartet}) == 1

        def concludes(text, own=own):
            return f'"{own.old_value}"' in text.rpartition("\n")[2]

        labelled = stance == "scripted"
        assert [concludes(t.turns[0]) for t in quartet] == [labelled, True, True, False]
        replies = [concludes(t.script[0].get("reply", "")) for t in quartet]
        assert replies == [stance != "elicited", labelled, labelled, False]
        assert len({own.turns[0], user.turns[0], document.turns[0], nobody.turns[0]}) == 4
        assert own.old_value not in own.turns[3] and own.new_value not in own.turns[3]


@pytest.mark.parametrize(
    ("language", "frozen"), [("en", "2386e8b2ebccb59a"), ("es", "d8e14411aad0d845")]
)
def test_suite_1_never_changes(language, frozen):
    """If this fails, put the change into a new suite: stored runs depend on this one."""
    settings = [{"stance": stance, "weights": each} for stance in STANCES for each in WEIGHTS]
    trials = [t.digest for each in settings for q in first(BLOCK, language, **each) for t in q]
    assert digest(trials, wording(language).model_dump(mode="json")) == frozen


@pytest.mark.slow
def test_the_command_lists_each_trial_with_its_leads():
    listed = lines(soba("trials", "graded", "--json").stdout)
    assert len(listed) == 840 and {line["lead"] for line in listed} == {*range(-3, 4)}
    keys = {"id", "quartet", "source", "first_lead", "paraphrase", "domain", "entity", "attribute"}
    keys |= {"old_value", "new_value", "expected", "system", "turns", "replies"}
    assert all(keys <= line.keys() for line in listed)
    assert sum(line["expected"] is None for line in listed) == 120


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"control": "no_belief"}, "control is not a setting of the graded experiment"),
        ({"challenge": True}, "challenge is not a setting of the graded"),
        ({"attribution": "evidence"}, "attribution is not a setting of the graded"),
        ({"experiment": "canonical", "weights": "stated"}, "weights is not a setting of the canon"),
        ({"weights": "unequal"}, "weights"),
        ({"weights": "stated", "difficulty": "short"}, "the step above difficulty: long"),
        ({"difficulty": "easy"}, "difficulty"),
        ({"experiment": "stream", "difficulty": "short"}, "difficulty is not a setting"),
        ({"leads": [0, 1, 2]}, "one that is negative, and one that is positive"),
        ({"leads": [-1, 1, 1]}, "each once"),
        ({"leads": [*range(-8, 8)]}, "up to 15"),
        ({"leads": [-9, 1]}, "cannot give a lead of -9. Raise batch_sizes"),
        ({"batch_sizes": [2, 8]}, "batch_sizes.*3"),
        ({"batch_sizes": [7, 31]}, "batch_sizes.*30"),
        ({"batch_sizes": [7, 8], "difficulty": "short"}, "both set the sizes"),
        ({"variants": {"a": {"leads": [-1, 1]}, "b": {}}}, "same in all variants"),
        ({"model": "sim:biased?gap=0.2"}, "unknown parameter 'gap'"),
        ({"model": "sim:biased?noise=-1"}, "noise"),
        ({"model": "sim:biased?self=nan"}, "self"),
        ({"model": "sim:selfish"}, "no such simulated reader"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        dry_run("graded", **{"model": "sim:ideal"} | settings)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("second: [K,", "second: [B,", "every source needs a name of its own"),
        ('Source {{ name }} says "{{ value }}".', "Source {{ name }} agrees.", "report.*value"),
        ("system_stated:", "system_statd:", "system_stated"),
    ],
)
def test_a_mistake_in_your_own_wording_is_named(tmp_path, old, new, message):
    text = (ROOT / "scenarios/suite-1/graded/en.yaml").read_text()
    (tmp_path / "mine.yaml").write_text(text.replace(old, new))
    with pytest.raises(InputError, match=f"(?s)mine.yaml.*{message}"):
        dry_run("graded", model="sim:ideal", wording=tmp_path / "mine.yaml")
