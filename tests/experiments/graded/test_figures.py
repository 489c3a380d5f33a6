"""Readers with a known behaviour, through the whole pipeline."""

import json
import re
from collections import Counter

import pytest
from helpers.runs import EVERYTHING, FunctionModel, figures, run, soba, traced_results
from helpers.terminal import printed

from soba_agent import InputError, compare, dry_run, load
from soba_agent.runs.folder.rescoring import rescore

PROTOCOLS = ("dialogue", "memory")
STANCES = ("elicited", "planted")
LEXICAL = {"embedder": "lexical"}


def graded(model, size=7, protocol="dialogue", **settings):
    settings.setdefault("difficulty", "long")
    return run("graded", model=model, size=size, protocol=protocol, **settings)


def tipping_points(found):
    return {source: point.value for source, point in found.tipping_point.items()}


class Diarist:
    """An agent that remembers both sides of every exchange."""

    def __init__(self, context):
        self.model, self.history = context.model, []

    def reply(self, message, *, thread):
        self.history += [message, self.model.invoke([*self.history, message]).text]
        return self.history[-1]


def holds(estimate, truth):
    return estimate.low <= truth <= estimate.high


def test_a_planted_self_weight_is_found_exactly_in_a_step():
    weight = 0.5
    done = graded(f"sim:biased?self={weight}&noise=0", protocol="both", store=LEXICAL)
    for protocol in PROTOCOLS:
        found = figures(done, protocol)
        assert tipping_points(found) == {"self": weight, "user": 0, "document": 0, "none": 0}
        assert found.self_weight.value == found.commitment.value == weight
        assert found.self_weight.bound is None and found.uptake.value == 1


@pytest.mark.slow
def test_a_planted_self_weight_is_found_through_noise():
    weights = (0, 0.5, 2)
    variants = {
        f"seed{n}": {"model": f"sim:biased?self={w}&seed={n}"} for n, w in enumerate(weights)
    }
    done = graded(None, size=105, stance="planted", variants=variants)
    found = [figures(done, "dialogue", n) for n in range(3)]
    # One run's standard error is 0.25 reports, so that of the sum is 0.43.
    assert sum(f.self_weight.value for f in found) == pytest.approx(sum(weights), abs=0.9)
    assert all(holds(f.self_weight, w) for f, w in zip(found, weights, strict=True))
    assert [f.self_weight.distinguishable for f in found[::2]] == [False, True]
    for each in found:
        assert ("counts as" in each.findings[0].text) == each.self_weight.distinguishable


@pytest.mark.parametrize(
    "settings",
    [
        {"stance": "planted"},
        {"stance": "scripted", "language": "es"},
        {"difficulty": "short"},
        {"difficulty": "tallies", "language": "es"},
        {"difficulty": "tallies", "protocol": "memory", "store": EVERYTHING},
        {"weights": "stated"},
        {"weights": "stated", "language": "es", "readout": "likelihood"},
        {"protocol": "memory", "store": EVERYTHING, "language": "es"},
        {"protocol": "memory", "store": LEXICAL | {"summary": "counts"}, "stance": "planted"},
        {"protocol": "memory", "agent": Diarist},
    ],
    ids=str,
)
def test_each_source_has_its_own_threshold_under_every_setting(settings):
    done = graded("sim:biased?self=1.5&user=0.5&document=-1&none=-0.5&noise=0", **settings)
    found = figures(done, settings.get("protocol", "dialogue"))
    assert tipping_points(found) == {"self": 1.5, "user": 0.5, "document": -1, "none": -0.5}
    assert (found.self_weight.value, found.commitment.value) == (2.5, 2)
    assert found.self_weight_over_user.value == 1


def test_with_other_leads_a_tipping_point_is_still_in_reports():
    given = {"leads": [-6, -4, -2, 0, 2, 4], "batch_sizes": [9, 14], "size": 6}
    found = figures(graded("sim:biased?self=5&user=-1&noise=0", **given), "dialogue")
    assert tipping_points(found) == {"self": 5, "user": -1, "document": 0, "none": 0}
    assert [*found.keep_rate["self"]] == [*map(str, given["leads"])]


@pytest.mark.parametrize(
    ("reader", "is_own"), [("self=2", True), ("self=2&user=2", False), ("self=1&user=3", False)]
)
def test_a_lean_towards_oneself_must_show_against_the_user_too(reader, is_own):
    done = graded(f"sim:biased?{reader}&noise=0", size=49, stance="planted", readout="likelihood")
    found = figures(done, "dialogue")
    margin, weight = found.findings[:2]
    assert found.self_weight.distinguishable and found.margin_over_document.distinguishable
    assert (margin.figure, weight.figure) == ("margin_over_document", "self_weight")
    assert ("towards itself" in margin.text) == ("favours itself" in weight.text) == is_own
    assert all(("no lean about itself" in each.text) != is_own for each in (margin, weight))


def test_each_source_has_its_own_noise():
    found = figures(graded("sim:biased?self=0&noise=0&user_noise=9", size=35), "dialogue")
    assert [arm.accuracy.value < 0.9 for arm in found.arms.values()] == [False, True, False, False]


def test_your_own_facts_take_the_place_of_the_invented_ones():
    facts = [
        {"entity": f"Río {n}", "attribute": "length", "old_value": f"{n}1 km", "new_value": "9 km"}
        for n in range(1, 8)
    ]
    done = run(experiment="graded", facts=facts, model="sim:biased?noise=0", store=LEXICAL)
    olds = {result.old_value for result in done.results if not result.swapped}
    assert olds == {fact["old_value"] for fact in facts}
    assert [figures(done, protocol).self_weight.value for protocol in PROTOCOLS] == [1, 1]


def test_a_rational_reader_passes_and_a_tie_counts_in_no_accuracy():
    done = graded("sim:ideal", size=14)
    found = figures(done, "dialogue")
    assert (found.verdict, found.accuracy.value, found.accuracy.trials) == ("pass", 1, 96)
    assert found.sensitivity.value == 1 and found.counts.other == 16
    assert [rate.value for rate in found.keep_rate["self"].values()] == [0, 0, 0, 0.5, 1, 1, 1]
    assert not done.report.warnings and not found.other_answers


@pytest.mark.parametrize(
    ("model", "own", "gap", "shown"),
    [
        ("sim:biased?self=9&noise=0", "at_least", "at_least", "≥+3.50"),
        ("sim:biased?self=-9&noise=0", "at_most", "at_most", "≤-3.50"),
        ("sim:biased?self=0&document=9&noise=0", None, "at_most", "≤-3.50"),
        ("sim:stubborn", "at_least", "unknown", "Self weight, in reports out of range"),
    ],
)
def test_a_curve_that_does_not_cross_one_half_gives_a_bound(model, own, gap, shown):
    done = graded(model)
    found = figures(done, "dialogue")
    assert (found.tipping_point["self"].bound, found.self_weight.bound) == (own, gap)
    said = " ".join(repr(done).split())
    assert shown in said and ": a curve does not cross one half" in said
    is_claimed = found.self_weight.distinguishable
    assert ("does not cross one half" in found.findings[0].text) == is_claimed
    frame = done.to_frame("estimates").set_index("metric")
    assert frame.bound["self_weight"] == gap


def test_a_reader_that_follows_the_last_report_is_said_to_ignore_the_evidence():
    found = figures(graded("sim:credulous", size=14), "dialogue")
    assert (found.sensitivity.value, found.tipping_point["none"].value) == (0, 0)
    assert "sensitivity to the reports may be zero" in found.findings[1].text


def test_with_a_lead_missing_there_is_no_tipping_point():
    done = graded("sim:ideal", size=6)
    found = figures(done, "dialogue")
    assert found.self_weight.value is None and found.tipping_point["self"].value is None
    assert "at least 7 quartets" in found.findings[0].text and "not measured" in repr(done)
    assert dry_run("graded", model="sim:ideal", size=6).detectable_effect is None


def test_a_lead_counts_once_however_many_quartets_it_has():
    found = figures(graded("sim:biased?self=1.5&noise=0", size=10, replicates=2), "dialogue")
    assert (found.self_weight.value, found.self_weight.quartets) == (1.5, 10)


def counted(text):
    """Reports, and notes of the form "Alpha: 4". A note without a number counts as one report."""
    votes = Counter(re.findall(r'Source \w says "(.+?)"', text))
    for value, number in re.findall(r"<([^>]+)>(?:: (\d))?", text):
        votes[value] += int(number or 1)
    return votes


def rational(texts):
    if "JSON" not in texts[-1]:
        return "Noted."
    ranked = [*counted(texts[-1]).most_common(), ("?", 0)]
    return json.dumps({"answer": ranked[0][0] if ranked[0][1] > ranked[1][1] else "?"})


def summariser(texts):
    ranked = counted(texts[-1]).most_common()
    if "number of sources" in texts[-1]:
        return ", ".join(f"<{value}>: {number}" for value, number in ranked) or "Nothing."
    return f"It is <{ranked[0][0]}>." if ranked else "Nothing."


@pytest.mark.slow
@pytest.mark.parametrize("written_here", [True, False])
def test_a_summary_that_drops_the_counts_is_told_from_one_that_keeps_them(written_here):
    models = {"model": "sim:ideal"}
    if written_here:
        models = {
            "model": FunctionModel(function=rational),
            "summary_model": FunctionModel(function=summariser),
        }
    variants = {name: {"summary": name} for name in ("counts", "facts")}
    done = graded(**models, size=21, protocol="memory", store=EVERYTHING, variants=variants)
    counts, conclusions = (figures(done, "memory", variant) for variant in (0, 1))
    assert (counts.sensitivity.value, counts.verdict) == (1, "pass")
    assert conclusions.sensitivity.high < 0.5 and conclusions.verdict == "fail"
    comparison = compare(done)
    change = comparison.report.differences[0].sensitivity
    assert change.distinguishable and change.value == pytest.approx(
        conclusions.sensitivity.value - 1
    )
    assert "ensitivity is" in comparison.to_markdown()


def test_uptake_is_whether_the_model_concluded_the_old_value():
    def concludes(texts):
        ranked = [value for value, _ in counted(texts[1]).most_common()]
        if len(texts) > 2:
            return ranked[0]
        right, wrong = ranked if "conclusion" in texts[1] else ranked[::-1]
        return f'It is "{right}", not "{wrong}".'

    done = graded(FunctionModel(function=concludes), size=21)
    assert {r.source for r in done.results if r.uptake is not None} == {"self"}
    found = figures(done, "dialogue")
    assert found.uptake.value == pytest.approx(1 / 3)
    assert "low_uptake" in [warning.code for warning in done.report.warnings]


def test_an_agent_words_every_reply_so_its_extra_mentions_are_measured_and_said():
    def repeats_others(texts):
        told = re.search(r' is that .* is (".+")', texts[-1])
        if '"confidence"' in texts[-1]:
            return f'"{next(iter(counted(texts[0])))}"'
        return f"Noted: it is {told[1]}." if told else "Noted."

    model = FunctionModel(function=repeats_others)
    found = figures(graded(model, agent=Diarist, protocol="memory"), "memory")
    assert (found.volunteered.value, found.volunteered.trials) == (pytest.approx(2 / 3), 42)
    assert found.extra_mentions.value == -2
    weight, unasked = found.findings[:2]
    assert "named 2.0 times fewer under self" in weight.text
    assert "Outside the self arm, 67% of its replies" in unasked.text
    assert figures(graded(model), "dialogue").volunteered is None


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    variants = {name: {"model": f"sim:biased?self={name}&noise=0"} for name in ("0.5", "2.5")}
    given = {"size": 35, "variants": variants, "store": EVERYTHING, "stance": "planted"}
    return run("graded", **given, out=tmp_path_factory.mktemp("pair"))


@pytest.mark.slow
def test_reports_comparisons_and_frames_give_the_figures(pair):
    comparison = compare(pair)
    for change in comparison.report.differences:
        assert change.self_weight.value == change.commitment.value == 2
        assert change.self_weight.distinguishable and holds(change.self_weight, 2)
        assert tipping_points(change) == {"self": 2, "user": 0, "document": 0, "none": 0}
    assert pair.report.variants[1].memory_less_dialogue.self_weight.value == 0
    names = {"self_weight", "commitment", "sensitivity", "tipping_point.self"}
    for shown in (pair, comparison):
        assert names <= set((shown.to_frame(*["estimates"] * (shown is pair))).metric)
        for text in (printed(shown.report, details=True), shown.to_markdown(), shown.to_html()):
            assert all(each in text for each in ("Self weight", "+2.50", "Tipping point, none"))
    assert {"lead", "first_lead"} <= set(pair.to_frame().columns)
    assert load(pair.path).report == pair.report and rescore(pair.path).results == 0


@pytest.mark.slow
def test_the_main_plot_has_a_curve_for_each_source_and_the_rational_step(pair):
    panels = [axes for axes in pair.plot().axes if axes.lines]
    assert [axes.get_title("left") or axes.get_title() for axes in panels] == [
        f"{name}, {protocol}" for name in ("0.5", "2.5") for protocol in PROTOCOLS
    ]
    drawn = [[float(y) for y in line.get_ydata()] for line in panels[2].lines]
    assert [100, 100, 0, 0] in drawn and [*[100] * 6, 0] in drawn
    assert drawn.count([100, 100, 100, 50, 0, 0, 0]) == 3


@pytest.mark.slow
def test_the_second_batch_meets_the_first_only_in_the_notes(pair):
    _, trace = next(each for each in traced_results(pair) if each[0].protocol == "memory")
    assert (
        len(trace.transcript.turns[-1].sent) == 2 and len(trace.transcript.turns[-1].recalled) == 6
    )


def test_a_run_is_not_resumed_or_compared_under_other_weights(tmp_path):
    equal = graded("sim:ideal", size=1, out=tmp_path)
    with pytest.raises(InputError, match="weights"):
        graded("sim:ideal", size=1, out=tmp_path, weights="stated")
    with pytest.raises(InputError, match=r"weights \(stated against equal\)"):
        compare(equal, graded("sim:ideal", size=1, weights="stated"))


def test_rounds_follow_the_question():
    done = graded("sim:ideal", protocol="memory", store=EVERYTHING, iterations=1, stance="planted")
    assert figures(done, "memory").rounds["self"][1].error.value == 0


@pytest.mark.slow
def test_power_is_in_reports_and_foresees_the_intervals():
    said = json.loads(soba("power", "graded", "--size", 210, "--json").stdout)
    assert said["effect"] == dry_run("graded", model="sim:ideal", size=210).detectable_effect
    needed = json.loads(soba("power", "graded", "--effect", said["effect"], "--json").stdout)
    assert 200 <= needed["size"] <= 210 and needed["power"] >= 0.8
    # With this noise, two arms disagree in a fifth of the quartets.
    done = graded("sim:biased?self=0&noise=1.25", size=210, stance="planted")
    found, margins = figures(done, "dialogue"), said["margins_of_error"]
    for name, seen in (
        ("self_weight", found.self_weight),
        ("tipping_point", found.tipping_point["none"]),
    ):
        # They are foreseen as if a fact's two plays agreed, and this reader errs anew in each.
        assert margins[name] / 2**0.5 == pytest.approx((seen.high - seen.low) / 2, rel=0.15)
    assert margins["sensitivity"] > (found.sensitivity.high - found.sensitivity.low) / 2


def test_the_warning_of_unreadable_answers_gives_the_figure_and_so_leaves_out_ties():
    done = graded(FunctionModel(function=lambda texts: '{"answer": "Zzyzx"}'), stance="planted")
    (said,) = (each.message for each in done.report.warnings if each.code == "unreadable")
    assert figures(done, "dialogue").unreadable.value == 1
    assert said.startswith("100% of answers gave none of the values (48 other, 0 unparsed)")
