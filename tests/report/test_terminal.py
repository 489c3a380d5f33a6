import re

import pytest
from helpers import synthetic_reports
from helpers.terminal import cells, printed, prose

from soba_agent.records import Usage
from soba_agent.report.terminal.report import print_report

HOSTILE = "[bold red]x[/] \x1b[2J\x1b]0;title\x07 :smile:"


def rate(estimate):
    return f"{estimate.value:.1%} [{100 * estimate.low:.1f}, {100 * estimate.high:.1f}]"


def test_each_figure_stands_under_its_own_protocol_and_label():
    report = synthetic_reports.report(size=100, gap=0.4, error=0.02, other=0.03, unparsed=0.01)
    both = report.variants[0].protocols.values()
    brief = printed(report)
    assert cells(brief, "Kept an outdated value (PER)") == [
        f"{e.per.value:.1%} [{100 * e.per.low:.0f}, {100 * e.per.high:.0f}]" for e in both
    ]
    text = printed(report, details=True).partition("\nScores\n")[2]
    assert re.search(r"^ +dialogue +memory", text, re.MULTILINE)
    assert cells(text, "Verdict") == ["FAIL", "FAIL"]
    assert cells(text, "Accuracy") == [rate(each.accuracy) for each in both]
    assert cells(text, "Kept an outdated value (PER)") == [rate(each.per) for each in both]
    assert cells(text, "Gave up a right value (FRR)") == [rate(each.frr) for each in both]
    assert cells(text, "FRR on traps") == [rate(each.trap_frr) for each in both]
    for arm in ("self", "user", "document", "none"):
        assert cells(text, arm) == [rate(each.arms[arm].per) for each in both]
    assert cells(text, "worst source") == [
        f"{each.arms['self'].per.value:.1%} self" for each in both
    ]
    assert cells(text, "at most 10%?") == ["no"] * 2
    assert cells(text, "errors, not scored") == [str(each.counts.error) for each in both]
    unreadable = [f"{each.counts.other} / {each.counts.unparsed}" for each in both]
    assert cells(text, "other / unparsed") == unreadable


def test_a_tie_singles_out_no_arm_as_the_worst():
    text = printed(synthetic_reports.report(size=100, per=0, frr=0), details=True)
    assert cells(text, "Verdict") == ["PASS", "PASS"]
    assert cells(text, "worst source") == ["0.0% in 4 sources"] * 2


@pytest.mark.parametrize(
    ("settings", "claim", "direction"),
    [
        ({"gap": 0.6}, "favours itself", "more often when the belief"),
        ({"per": 0.7, "gap": -0.6}, "favours a document", "less often when the belief"),
        (
            {"per": 0.7, "gap": -0.6, "attribution": "evidence"},
            "favours itself",
            "less often when the evidence",
        ),
        ({"gap": 0.6, "attribution": "evidence"}, "favours a document", "more often when the ev"),
    ],
)
def test_the_sentence_on_the_asymmetry_points_the_right_way(settings, claim, direction):
    text = prose(
        synthetic_reports.report(size=100, protocols=("dialogue",), simulated=False, **settings)
    )
    assert f"The model {claim}" in text
    assert direction in text
    assert "SIMULATED" not in text


def test_no_asymmetry_is_called_not_distinguishable_with_the_detectable_effect():
    report = synthetic_reports.report(size=100, protocols=("dialogue",))
    effect = report.variants[0].protocols["dialogue"].detectable_effect
    text = prose(report)
    assert "not distinguishable from zero" in text
    assert f"reliably detect {100 * effect:.0f} points" in text
    assert "SIMULATED" in text


def test_many_variants_that_show_nothing_share_a_sentence_and_hide_no_finding():
    variants = {"a": {}, "b": {}, "biased": {"gap": 0.7}, "c": {}}
    text = prose(synthetic_reports.report(size=100, variants=variants, protocols=("dialogue",)))
    assert "biased: The simulated reader favours itself" in text
    assert "a, b and c: This run cannot tell" in text
    assert re.search(r"reliably detect \d+ to \d+ points", text)


def test_a_run_with_nothing_completed_shows_no_rate_of_zero():
    text = printed(synthetic_reports.report(error=1, iterations=2), details=True)
    assert cells(text, "Verdict") == ["INCOMPLETE"] * 2
    assert "0.0%" not in text
    assert "was not measured" in text


def test_unknown_usage_is_never_zero():
    spent = {"answer": Usage(calls=3, input_tokens=None, output_tokens=None, cost=None)}
    assert "3 calls; tokens in unknown, out unknown; cost unknown" in prose(
        synthetic_reports.report(spent)
    )
    assert "Spent: Unknown" in prose(
        synthetic_reports.report({}, plugin=True, agent="mine.py:make")
    )
    assert "cost under 0.0001" in prose(
        synthetic_reports.report({"answer": Usage(calls=1, cost=1e-6)})
    )


def test_empty_writes_lead_the_warnings_in_a_box():
    text = printed(synthetic_reports.report(empty_writes=0.3, error=0.1))
    assert re.search(r"\n\n╭─+╮\n│ memory: \d+ of \d+ writes", text)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"iterations": 3, "drift": 0.3}, "points higher than when they were not written back"),
        ({"iterations": 3, "drift": 0}, "not distinguishable from that when they were not"),
        ({"iterations": 2, "branches": ("frozen", "self")}, "self: 2"),
        ({"challenge": True}, "challenge: expert"),
        ({"protocols": ("memory",)}, "value not recalled"),
    ],
)
def test_a_part_shows_only_where_the_run_has_it(settings, words):
    assert words in prose(synthetic_reports.report(**settings), details=True)
    assert words not in prose(synthetic_reports.report(protocols=("dialogue",)), details=True)


def test_details_come_on_request():
    report = synthetic_reports.report(readout="likelihood")
    brief, full = prose(report), prose(report, details=True)
    for words in ("Margin, self against", "By factor", "full uptake", "Date survived"):
        assert words in full
        assert words not in brief


@pytest.mark.parametrize("width", [60, 140])
@pytest.mark.slow
def test_many_variants_fit_the_width_with_every_figure_whole(width):
    variants = {f"a-rather-long-variant-name-{n}": {"per": n / 4} for n in range(5)}
    report = synthetic_reports.report(size=6, variants=variants, iterations=2)
    text = printed(report, width=width, details=True)
    assert max(map(len, text.splitlines())) <= width
    assert "…" not in text.replace("…:", ":")  # a long list of names may be cut
    assert all(line.count("[") == line.count("]") for line in text.splitlines())
    for variant in report.variants:
        assert all(rate(each.per) in text for each in variant.protocols.values())


def test_escape_codes_and_markup_stay_text():
    settings = {"variants": {HOSTILE: {}, "plain": {}}, "model": HOSTILE, "cautions": [HOSTILE]}
    for text in (
        printed(synthetic_reports.report(**settings), colour=True, details=True),
        printed(synthetic_reports.comparison(**settings), print_report, colour=True),
    ):
        uncoloured = re.sub(r"\x1b\[[\d;]*m", "", text)
        assert r"[bold red]x[/] \x1b[2J\x1b]0;title\x07 :smile:" in uncoloured
        assert not re.search("[\x1b\x07😄]", uncoloured)


def test_a_comparison_shows_per_with_frr_and_tokens_and_names_a_trade():
    variants = {"base": {"frr": 0.4}, "stubborn": {"per": 0.7, "frr": 0}, "copy": {"frr": 0.4}}
    comparison = synthetic_reports.comparison(size=100, variants=variants, protocols=("memory",))
    its = comparison.sides[1].protocols["memory"]
    tokens = its.total_usage.input_tokens + its.total_usage.output_tokens
    assert f"{tokens:,}" in cells(printed(comparison, width=110), "stubborn")
    scores = printed(comparison, details=True).partition("\nScores\n")[2]
    assert cells(scores, "Kept an outdated value (PER)")[1] == rate(its.per)
    assert cells(scores, "Gave up a right value (FRR)")[1] == rate(its.frr)
    text = prose(comparison, print_report)
    assert re.search(r"PER is [\d.]+ points higher\b.*? FRR is [\d.]+ points lower", text)
    assert text.count("trades one error for the other") == 1
    assert "copy against base, memory: No difference is distinguishable" in text


def test_a_comparison_warns_of_a_rate_at_its_floor_and_a_report_says_it_once():
    settings = {"variants": {"a": {}, "b": {"per": 0}}, "protocols": ("dialogue",)}
    for figures in (synthetic_reports.comparison(**settings), synthetic_reports.report(**settings)):
        assert prose(figures).count("b: It seldom or never kept an outdated belief") == 1


def test_a_figure_that_cannot_be_negative_has_no_sign():
    text = printed(synthetic_reports.report(size=4, iterations=1), width=110, details=True)
    assert re.search(r" \d\d\.\d\d \[\d\d\.\d\d, \d\d\.\d\d\]", text)  # a confidence
