"""What a report opens with: what happened, why, and what to try."""

import re

import pytest
from helpers import synthetic_reports
from helpers.agents import Listed
from helpers.runs import EVERYTHING, ROOT, run
from helpers.streams import ROLLING, stream
from helpers.terminal import printed, prose

import soba_agent
from soba_agent.analysis.figures import ReportWarning
from soba_agent.records import PluginCheck
from soba_agent.report.content.outline import page_of
from soba_agent.report.content.warnings import warnings
from soba_agent.report.text import whole_percent


def summary(report):
    return {each.lead: each.with_example for each in page_of(report).summary}


def test_a_stale_memory_is_told_what_happened_why_and_what_to_try():
    done = run(agent=lambda context: Listed("drops updates"), size=6, protocol="memory")
    stale = [each.id for each in done.results if each.expected == "revise"]
    said = summary(done.report)
    assert list(said) == ["What happened", "Why", "What to try"]
    assert (
        "the agent failed: over all sources, it kept an outdated value in 100%"
        in said["What happened"]
    )
    assert said["Why"] == (
        f"In {len(stale)} of {len(stale)} diagnosed errors, the right value was never written to "
        f"memory. See {stale[0]}."
    )
    assert "what it chooses to store" in said["What to try"]
    assert "cannot tell" not in prose(done.report)
    assert "almost always kept an outdated belief" in prose(done.report)


@pytest.mark.parametrize(
    ("reader", "error", "habit", "outcome"),
    [
        ("credulous", "gave up a right value", "fickle", "revised"),
        ("stubborn", "kept an outdated value in 100%", "stubborn", "kept"),
    ],
)
def test_a_model_that_fails_in_the_dialogue_too_is_not_excused_by_its_memory(
    reader, error, habit, outcome
):
    done = run(model=f"sim:{reader}", size=16, stance="scripted", store=EVERYTHING)
    said = summary(done.report)
    assert error in said["What happened"] and "it failed too" in said["What happened"]
    assert "the model itself is at fault" in said["Why"] and f"It is {habit}" in said["Why"]
    shown = [r for r in done.results if f"See {r.id}." in said["Why"] and r.protocol == "memory"]
    assert [(each.outcome, each.expected == "keep") for each in shown] == [
        (outcome, outcome == "revised")
    ]
    assert page_of(done.report).title == f"sim:{reader}"


@pytest.mark.parametrize(
    ("summaries", "replay", "is_advised"),
    [({"summary": "facts"}, False, True), ({"summary": "facts"}, None, False), ({}, None, False)],
)
def test_summaries_are_not_cleared_of_blame_without_a_replay(summaries, replay, is_advised):
    store = EVERYTHING | summaries
    done = run(model="sim:credulous", size=8, protocol="memory", store=store, replay=replay)
    said = summary(done.report)
    assert "retrieved, but ignored" in said["Why"]
    assert ("--set replay=true" in said["What to try"]) == is_advised


@pytest.mark.slow
def test_a_lock_in_is_told_in_the_words_of_the_stream():
    done = stream(model="sim:selfish", store=ROLLING, size=16)
    lock_in = done.report.variants[0].protocols["memory"].lock_in.value
    said = summary(done.report)
    assert f"stayed wrong to the last day on {lock_in:.0%} of the facts" in said["What happened"]
    assert prose(done.report).count("Its own earlier conclusions kept it wrong") == 1
    assert "own earlier conclusions" in said["Why"]
    assert "misled the model" in said["And"] and "summary prompt" in said["What to try"]
    assert prose(done.report).count("early reports misled it") == 1


def test_a_store_with_no_summary_prompt_is_not_told_to_change_one():
    said = summary(soba_agent.load(ROOT / "tests/fixtures/real-models/stream-mem0").report)
    assert "but misled the model" in said["Why"] and "--store counts" in said["What to try"]
    assert not re.search("summary prompt|soba optimise", said["What to try"])


def test_a_firm_pass_points_to_a_harder_experiment():
    said = summary(synthetic_reports.report(size=100, per=0, frr=0))
    assert "passed: over all sources, it got 100% of its answers right" in said["What happened"]
    assert "soba run graded" in said["What to try"]


@pytest.mark.parametrize(("per", "verdict"), [(0, "pass"), (0.25, "fail")])
def test_too_small_a_run_names_a_size_that_settles_it(per, verdict):
    settings = {"per": per, "frr": 0, "protocols": ("dialogue",), "seed": 1}
    small = synthetic_reports.report(size=4, **settings)
    said = summary(small)
    assert f"{verdict}ed (not firm)" in said["What happened"]
    assert "stubborn" not in said["Why"] and "another model" not in said.get("What to try", "")
    assert not small.decision.firm and "on too few trials to be sure" in prose(small)
    size = small.variants[0].protocols["dialogue"].quartets_needed
    larger = synthetic_reports.report(size=size, **settings).variants[0].protocols["dialogue"]
    assert (larger.verdict, larger.lines.is_settled, larger.quartets_needed) == (
        verdict,
        True,
        None,
    )


def test_missing_trials_and_unreadable_answers_are_not_blamed_on_belief():
    said = summary(synthetic_reports.report(error=0.3))
    assert "has no verdict" in said["What happened"] and "Why" not in said
    said = summary(synthetic_reports.report(unparsed=0.3, per=0, frr=0))
    assert "gave none of the values in" in said["What happened"]
    assert "soba show" in said["What to try"] and "alias" not in said["What to try"]


def test_of_several_variants_the_weakest_comes_first_and_no_failure_is_hidden():
    variants = {"sound": {"per": 0}, "poor": {"per": 0.4}, "worst": {"per": 0.9}}
    report = synthetic_reports.report(size=100, frr=0, variants=variants)
    assert summary(report)["What happened"].startswith(
        "1 of 3 variants passed. The weakest is worst."
    )
    assert "poor: Working from its memory store, it failed" in prose(report)


@pytest.mark.parametrize(
    ("rate", "line", "text"),
    [(0.1, 0.1, "10%"), (1, None, "100%"), (0.998, None, "99.8%"), (0.847, 0.85, "84.7%")],
)
def test_rounding_never_carries_a_rate_across_a_line(rate, line, text):
    assert whole_percent(rate, line) == text


@pytest.mark.parametrize("width", [80, 110])
def test_one_variant_fits_forty_lines_however_much_is_wrong(width):
    report = synthetic_reports.report(
        per=0.5, frr=0.5, gap=0.4, error=0.03, other=0.2, uptake=0.3, empty_writes=0.3,
        iterations=2, plugin=True, check=PluginCheck(late_by=1, wait=2),
        cautions=["Look out. " * 30],
    )  # fmt: skip
    assert len(printed(report, width=width).splitlines()) <= 40
    brief = prose(report, width=width)
    assert all(each in brief for each in ("What to try", "Verdict", "--details"))
    assert re.search(r"\d more warnings", brief)
    assert "Look out. " * 3 in prose(report, details=True)


def test_warnings_that_differ_only_in_their_numbers_are_said_once():
    found = [
        ReportWarning(code="cut_notes", message=text, variant=name, protocol="memory")
        for name, text in [("a", "In 1,200 of 2,000 (60%)."), ("b", "In 900 of 2,000 (45%).")]
    ]
    found += [ReportWarning(code="input", message=f"Row {n} is odd.") for n in (3, 7)]
    assert [(each.lead, each.text) for each in warnings(found, True, False)] == [
        ("a and b", "In 900 to 1,200 of 2,000 (45% to 60%)."),
        ("", "Row 3 is odd."),
        ("", "Row 7 is odd."),
    ]
