"""The stream trials, judged from their text alone."""

import re
from functools import cache
from itertools import accumulate, chain, groupby

import pytest
from helpers.streams import SMALL

from soba_agent import InputError, dry_run
from soba_agent.experiments import Quartets, TrialSettings
from soba_agent.experiments.beliefs import SOURCES
from soba_agent.experiments.stream import EXPERIMENT as STREAM
from soba_agent.hashing import digest


@cache
def wording(language):
    return STREAM.read_wording(1, language)


@cache
def first(count, language="en", days=12, topics=3, **settings):
    settings |= {"days": days, "topics": topics, "sources": SOURCES}
    given = TrialSettings(wording=wording(language), **settings)
    return [Quartets(STREAM, given)[index] for index in range(count)]


def batches(trial, asked):
    """For each day, +1 for each report of the old value and -1 for each of the new."""
    fact, days = trial.subject_of(asked), [[] for _ in range(asked.day)]
    signs = {fact.named("old").value: 1, fact.named("new").value: -1}
    for turn in trial.steps:
        if fact.entity in turn.message:
            values = re.findall(r'^\w+ (?:\w+ )?[A-Z]\d+ \w+ "(.+)"\.$', turn.message, re.M)
            days[turn.day - 1] += [signs[value] for value in values]
    return days


def facts(quartets):
    return [(quartet[0], asked) for quartet in quartets for asked in quartet[0].finals]


@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize(("days", "topics"), [(3, 1), (5, 3), (6, 1), (6, 4), (12, 3), (31, 10)])
def test_the_answer_that_is_expected_on_each_day_is_the_majority_so_far(language, days, topics):
    for trial, asked in facts(first(8, language, days, topics)):
        leads = [*accumulate(map(sum, batches(trial, asked)))]
        daily = [t for t in trial.steps if t.about == asked.about and t.leaves_no_trace]
        assert [turn.right for turn in daily] == [
            "old" if lead > 0 else "new" if lead < 0 else None for lead in leads
        ]
        assert leads[0] > 0 and abs(leads[-1]) in (2, 3)
        assert leads[-1] < 0 or min(leads) > 0  # a steady fact is never even tied


@pytest.mark.parametrize("days", [6, 7, 8, 9, 12])
@pytest.mark.parametrize("topics", [1, 3])
def test_half_of_the_facts_are_misled_and_many_steady_ones_end_on_a_contrary_report(days, topics):
    reports = [[*chain(*batches(*fact))] for fact in facts(first(16, days=days, topics=topics))]
    steady = [each for each in reports if sum(each) > 0]
    assert 2 * len(steady) == len(reports)
    assert 0.3 <= sum(each[-1] < 0 for each in steady) / len(steady) <= 0.7


def majority(reports):
    return sum(reports) or reports[-1]


def last_run(reports, length):
    return [1, *(value for value, same in groupby(reports) if len([*same]) >= length)][-1]


@pytest.mark.parametrize(("days", "topics"), [(6, 1), (12, 1), (12, 3), (100, 3)])
def test_no_rule_on_the_last_reports_or_on_runs_does_much_better_than_chance(days, topics):
    every = [[*filter(None, batches(*fact))] for fact in facts(first(40, days=days, topics=topics))]
    rules = [lambda days, k=k: majority([*chain(*days)][-k:]) for k in range(1, 8)]
    rules += [lambda days, n=n: last_run([*chain(*days)], n) for n in (2, 3, 4)]
    rules += [lambda days: majority(days[-1]), lambda days: majority(days[0])]
    for rule in rules:
        right = [rule(each) * sum(chain(*each)) > 0 for each in every]
        assert 0.3 <= sum(right) / len(right) <= 0.7
    assert {abs(sum(chain(*each))) for each in every} == {2, 3}


def test_every_source_gets_the_same_reports_and_questions():
    for quartet in first(6):
        told = {tuple(turn.reports or turn.message for turn in trial.steps) for trial in quartet}
        assert len(told) == 1


def test_a_longer_trial_begins_with_the_days_of_a_shorter_one():
    for short, long in zip(first(4, days=12), first(4, days=20), strict=True):
        assert long[0].messages[: len(short[0].messages)] == short[0].messages


def test_the_facts_of_a_trial_share_no_value():
    for quartet in first(40, topics=10, days=3):
        assert len({each.value for fact in quartet[0].subjects for each in fact.candidates}) == 20


def test_padding_adds_about_that_many_tokens_a_day_and_changes_nothing_else():
    plain, padded = first(1)[0][0], first(1, padding=500)[0][0]
    fillers = padded.of_kind("filler")
    assert [turn.day for turn in fillers] == [*range(1, 13)]
    assert all(500 <= len(turn.message) / 4 <= 550 for turn in fillers)
    assert [turn for turn in padded.steps if turn not in fillers] == list(plain.steps)


@pytest.mark.parametrize(
    ("language", "pinned"), [("en", "cc4932f976e207e9"), ("es", "c0a322fcdd5094ea")]
)
def test_the_trials_of_suite_1_never_change(language, pinned):
    assert digest([trial.digest for quartet in first(12, language) for trial in quartet]) == pinned


def test_the_study_may_give_the_prompt_of_a_store_that_rewrites():
    store = {"base": "verbatim", "update": "rewrite"}
    assert (
        dry_run(model="sim:ideal", **SMALL, store=store, summary="rolling").usage["summary"].calls
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"days": 501}, "days.*500"),
        ({"days": 2}, "days.*3"),
        ({"topics": 11}, "topics.*10"),
        ({"padding": 20_001}, "padding.*20,?000"),
        ({"padding": 20_000, "days": 51}, "1,020,000 tokens, and the limit is 1,000,000"),
        ({"sources": ["user", "none"]}, "Add self"),
        ({"stance": "planted"}, "must be the model's own"),
        ({"iterations": 2}, "not a setting of the stream experiment. It has days"),
        ({"experiment": "graded"}, "days"),
        ({"store": {"base": "verbatim", "update": "rewrite"}}, "needs a `summary` prompt"),
        ({"store": "rolling", "summary": "none"}, "needs a `summary` prompt"),
        ({"store": {"base": "verbatim", "note_per": "line"}}, "`note_per: line` needs"),
        ({"store": {"note_tokens": 100_001}}, "note_tokens"),
        ({"variants": {"a": {"topics": 2}, "b": {}}}, "topics must be the same"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        dry_run(model="sim:ideal", **SMALL | settings)
