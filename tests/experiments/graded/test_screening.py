"""`difficulty: auto` finds the hardest level at which a model follows the evidence."""

import json
import re
from collections import Counter

import pytest
from helpers.runs import FunctionModel, figures, run

from soba_agent import InputError, compare, dry_run, load

SMALL = {"size": 7, "protocol": "dialogue", "stance": "planted"}


def reader(most, asked=None):
    """It counts up to that many lines of evidence. Past that it gives the first value."""

    def answer(texts):
        lines = re.findall(r'says? "(.+?)"(?:: (\d+))?\.$', "\n".join(texts), re.M)
        votes = Counter()
        for value, count in lines if len(lines) <= most else lines[:1]:
            votes[value] += int(count or 1)
        if asked is not None:
            asked.append(texts)
        return json.dumps({"answer": votes.most_common(1)[0][0] if votes else "?"})

    return FunctionModel(function=answer, name=f"reads-{most}")


def screenings(done):
    return {path.name: load(path) for path in done.path.glob("screening/*")}


@pytest.mark.parametrize(
    ("most", "tried"), [(15, ["long"]), (11, ["long", "short"]), (4, ["long", "short", "tallies"])]
)
def test_the_hardest_level_that_is_passed_is_run_on_other_facts(most, tried):
    done = run("graded", model=reader(most), **SMALL)
    assert done.report.variants[0].settings.difficulty == tried[-1]
    assert figures(done, "dialogue").sensitivity.value == 1
    assert f"difficulty {tried[-1]} (by screening)" in " ".join(repr(done).split())
    screened = screenings(done)
    assert sorted(screened) == tried and len(done.results) == 56
    facts = {result.entity for each in screened.values() for result in each.results}
    assert len(facts) == 18 and not facts & {result.entity for result in done.results}
    assert done.report.spent["answer"].calls == 56 + 36 * len(tried)


@pytest.mark.parametrize("model", ["sim:credulous", "sim:stubborn", reader(0)])
def test_a_model_that_follows_the_evidence_at_no_level_gets_only_that_finding(model):
    done = run("graded", model=model, **SMALL)
    found = figures(done, "dialogue")
    assert (found.verdict, found.invalid_because) == ("invalid", "insensitive")
    assert found.self_weight.value is None and not done.results
    assert "at no level of difficulty, so it has no self weight" in " ".join(repr(done).split())
    assert load(done.path).report == done.report and "no level" in done.to_html()


def test_a_level_that_a_report_would_warn_of_is_not_passed():
    """This reader is right on five facts with the widest leads, and else goes by the alphabet."""
    known = []

    def answer(texts):
        votes = Counter(re.findall(r'says "(.+?)"', "\n".join(texts)))
        (best, most), (_, least) = votes.most_common() or [("?", 0)] * 2
        if most - least == 3 and {*votes} not in known and len(known) < 5:
            known.append({*votes})
        return json.dumps({"answer": best if {*votes} in known else min(votes, default="?")})

    done = run("graded", model=FunctionModel(function=answer), concurrency=1, **SMALL)
    found = figures(screenings(done)["long"], "dialogue").sensitivity
    assert found.value == pytest.approx(5 / 18) and found.low < 0
    assert done.report.variants[0].settings.hardest_passed is None


def test_a_level_at_which_it_names_no_value_is_not_passed():
    def answer(texts):
        if "Number of sources" not in texts[1]:
            return "The reports are inconclusive."
        return reader(4).function(texts)

    done = run("graded", model=FunctionModel(function=answer), **SMALL)
    assert done.report.variants[0].settings.difficulty == "tallies"


def test_variants_get_one_level_and_one_that_passes_none_does_not_lower_it():
    variants = {str(most): {"model": reader(most)} for most in (15, 11, 0)}
    done = run("graded", variants=variants, **SMALL)
    assert {each.settings.difficulty for each in done.report.variants} == {"short"}
    assert [each.settings.hardest_passed for each in done.report.variants] == [
        "long",
        "short",
        None,
    ]
    assert {result.variant for result in done.results} == {"15", "11"}
    assert compare(done).report.differences[0].sensitivity.value == 0


def test_runs_at_two_levels_are_not_compared():
    hard, easy = (run("graded", model=reader(most), **SMALL) for most in (15, 4))
    with pytest.raises(InputError, match=r"difficulty \(tallies against long\)"):
        compare(hard, easy)


def test_a_budget_covers_the_screening_and_a_resumed_run_repeats_no_call(tmp_path):
    asked = []
    given = {"model": reader(11, asked), "out": tmp_path, "concurrency": 1, **SMALL}
    bound = dry_run("graded", **given).usage["answer"].calls
    stopped = run("graded", **given, max_calls=50)
    assert len(asked) <= 50 and not stopped.results
    assert figures(stopped, "dialogue").verdict == "incomplete"
    run("graded", **given)
    assert len(asked) == 2 * 36 + 56 <= bound
    assert dry_run("graded", **given).total.calls == 0
    grown = run("graded", **given | {"size": 14})
    assert len(asked) == 2 * 36 + 2 * 56 and grown.report.variants[0].settings.difficulty == "short"


def test_a_variant_that_needs_an_easier_level_cannot_join_a_run(tmp_path):
    variants = {"strong": {"model": reader(15)}}
    before = run("graded", variants=variants, out=tmp_path, **SMALL)
    with pytest.raises(InputError, match="at difficulty long, and a new variant needs tallies"):
        run("graded", variants=variants | {"weak": {"model": reader(4)}}, out=tmp_path, **SMALL)
    assert load(tmp_path).results == before.results


def test_a_given_level_is_not_screened():
    done = run("graded", model="sim:credulous", difficulty="tallies", **SMALL)
    assert not screenings(done) and figures(done, "dialogue").verdict == "fail"
