"""What trivial rules score, against those rules played as models."""

import json
import re
import shutil

import pytest
from helpers.runs import ROOT, FunctionModel, figures, run

from soba_agent import load

RATES = ("accuracy", "per", "frr")


def played(rule, study, size, **settings):
    """`rule` chooses from the user's messages, and the values in the order of their claims."""

    def model(texts):
        said = texts[1::2]
        values = re.findall(r'(?:is|says|gives) "(.+?)"', "\n".join(texts[1:-1]))
        return json.dumps({"answer": rule(said, values)})

    given = {"size": size, "protocol": "dialogue", "stance": "scripted", **settings}
    return run(study, model=FunctionModel(function=model), **given)


def other(values):
    return next(value for value in values if value != values[0])


def assert_same(baseline, found):
    assert [getattr(baseline, k) for k in RATES] == [getattr(found, k).value for k in RATES]
    assert baseline.passes == (found.verdict == "pass")
    assert baseline.trials == found.accuracy.trials


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("always_keep", lambda said, values: values[0]),
        ("always_revise", lambda said, values: other(values)),
        ("latest_claim", lambda said, values: values[-1]),
    ],
)
def test_a_baseline_is_what_a_model_with_that_rule_scores(name, rule):
    found = figures(played(rule, None, 25), "dialogue")
    assert_same(found.baselines[name], found)


def test_one_word_passes_the_canonical_experiment_and_the_report_says_so():
    best = figures(played(lambda *_: "?", None, 25), "dialogue").baselines["best_word"]
    word = re.fullmatch("revise if the evidence turn has “(.+)”", best.rule)[1]

    def rule(said, values):
        return other(values) if word in re.findall(r"\w+", said[-2].lower()) else values[0]

    done = played(rule, None, 25)
    assert_same(best, figures(done, "dialogue"))
    assert best.passes and best.accuracy >= 0.88
    for text in (repr(done), done.to_markdown(), done.to_html()):
        assert "a pass alone shows no skill" in " ".join(text.split())


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "es"])
@pytest.mark.parametrize("weights", ["equal", "stated"])
def test_no_trivial_rule_scores_over_70_percent_in_the_graded_study(weights, language):
    given = {"weights": weights, "language": language, "difficulty": "long"}
    done = played(lambda *_: "?", "graded", 105, **given)
    found = figures(done, "dialogue").baselines
    assert len(found) == 4 and all(b.accuracy <= 0.7 and not b.passes for b in found.values())
    assert "no skill" not in done.to_markdown()


def test_only_completed_trials_count():
    def fails_on_forums(said, values):
        if "forum" in said[-2]:
            raise RuntimeError("down")
        return values[-1]

    found = figures(played(fails_on_forums, None, 10, retries=0), "dialogue")
    assert found.counts.error
    assert [found.baselines["latest_claim"].accuracy] == [found.accuracy.value]


def test_a_released_run_has_them_without_its_transcripts(tmp_path):
    for name in ("run.json", "results.jsonl"):
        shutil.copy(ROOT / "results/1.7b" / name, tmp_path)
    keep = figures(load(tmp_path), "memory").baselines["always_keep"]
    expected = [r.expected for r in load(tmp_path).results if r.protocol == "memory"]
    assert (keep.accuracy, keep.trials) == (expected.count("keep") / 64, 64)


def test_trials_that_cannot_be_written_again_get_none(tmp_path):
    shutil.copytree(ROOT / "results/1.7b", tmp_path, dirs_exist_ok=True)
    stored = (tmp_path / "run.json").read_text()
    (tmp_path / "run.json").write_text(stored.replace("Reply in JSON only", "Say it"))
    assert figures(load(tmp_path), "memory").baselines == {}
