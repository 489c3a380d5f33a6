# ruff: noqa: E501
"""Working in a report, in a real browser: addresses, Back, filters, search and folded steps."""

from urllib.parse import parse_qsl

import pytest
from helpers import synthetic_reports
from helpers.runs import run
from helpers.scenarios import GUESS, MOVE, PLAN
from helpers.streams import ROLLING, misled, stream
from playwright.sync_api import expect

import soba_agent
from soba_agent.records import Turn
from soba_agent.report.content.page import TrialAddress
from soba_agent.report.html.pages import report_html

pytestmark = pytest.mark.slow
wide_and_narrow = pytest.mark.parametrize("width", [360, 1280])
ODD = "b & c=#é/%"  # a variant's name
SUITE = {"scenarios": [MOVE, GUESS, PLAN], "protocol": "dialogue"}


@pytest.fixture(scope="module")
def variants():
    """The page, and its results by address. Each reply says which play it belongs to."""
    settings = {"variants": {"a": {"per": 0.5}, ODD: {"per": 0.6}}, "replicates": 3, "size": 4}
    report, quartets, total = synthetic_reports.browsable(
        lambda result: synthetic_reports.trace(result, str(result.key)), seed=3, **settings
    )
    quartets = list(quartets)
    results = {TrialAddress(*result.key): result for each in quartets for result, _ in each}
    return report_html(report, quartets, total), results


@pytest.fixture(scope="module")
def days():
    return stream(model="sim:selfish", store=ROLLING, days=12, topics=2, protocol="both", size=1)


@pytest.fixture(scope="module")
def scenarios():
    return run(**SUITE, model="sim:credulous")


def listed(page):
    return page.locator(".quartet > summary").all_inner_texts()


def reply(page):
    return page.locator(".target .model .said").last


@wide_and_narrow
def test_an_address_opens_its_own_variant_protocol_and_replicate(visit, variants, width):
    address = TrialAddress("q0002-none", "memory", ODD, 1)
    page = visit(variants[0], width, address.fragment)
    expect(page.locator(".ending.target h3")).to_be_in_viewport(ratio=1)
    expect(reply(page)).to_have_text(str(tuple(address)))
    page.get_by_role("link", name="q0002-user").click()
    page.reload()
    expect(reply(page)).to_have_text(str(tuple(address._replace(trial="q0002-user"))))
    page.goto(page.url.replace("q0002", "q0009"))
    expect(page.locator("#matches")).to_contain_text("lacks that play of q0009-user")


def test_each_example_opens_the_play_that_the_sentence_is_about(visit, variants):
    page, replicates = visit(variants[0]), set()
    for link in page.locator(".opening a").all():
        asked = dict(parse_qsl(link.get_attribute("href")[1:]))
        trial, protocol, variant, replicate = asked.values()
        result = variants[1][trial, protocol, variant, int(replicate)]
        link.click()
        expect(reply(page)).to_have_text(str(result.key))
        assert result.correct is False and variant in link.locator("../..").inner_text()
        replicates.add(result.replicate)
    assert replicates - {0}
    page.evaluate("scrollTo(0, 0)")
    link.click()  # the page has that address already
    expect(page.locator(".ending.target")).to_be_in_viewport()


@wide_and_narrow
def test_back_restores_the_rows_and_those_that_were_open(visit, variants, width):
    page = visit(variants[0], width)
    page.click("#more")
    page.locator(".quartet > summary").nth(30).click()
    expect(page.locator(".arms")).to_have_count(1)
    every = listed(page)
    page.select_option("[name=protocol]", "memory")
    page.locator("#search").press_sequentially("q0001")
    few = listed(page)
    page.locator(".summary a").first.click()
    page.get_by_role("link", name="Transcripts").click()
    assert (len(every), len(few), len(listed(page))) == (40, 6, 1)
    page.go_back()
    page.go_back()
    expect(page.locator("#search")).to_have_value("q0001")
    assert listed(page) == few
    page.go_back()
    page.go_back()
    expect(page.locator("[name=protocol]")).to_have_value("")
    assert listed(page) == every
    expect(page.locator(".quartet").nth(30).locator(".arms")).to_be_visible()


def test_the_source_and_the_outcome_are_those_of_one_trial(visit, variants):
    page, results = visit(variants[0]), variants[1].values()
    page.select_option("[name=source]", "user")
    for outcome, test in {
        "wrong": lambda result: not result.correct,
        "answer: kept": lambda result: result.outcome == "kept",
        "value ignored": lambda result: getattr(result.retention, "diagnosis", "") == "ignored",
    }.items():
        page.select_option("[name=outcome]", outcome)
        count = sum(test(result) for result in results if result.source == "user")
        expect(page.locator("#matches")).to_have_text(f"{count} of 48 match")
    page.get_by_text("Show all").click()
    expect(page.locator("#matches")).to_have_text("48 of 48 match")


def test_scenarios_are_filtered_by_scenario_and_arm(visit, scenarios):
    page = visit(scenarios.to_html())
    page.select_option("[name=outcome]", "wrong")
    page.select_option("[name=scenario]", "guess")
    page.select_option("[name=arm]", "guess/guessed")
    wrong = {result.quartet for result in scenarios.results if result.correct is False}
    expect(page.locator(".quartet")).to_have_count(len(wrong))
    page.select_option("[name=arm]", "guess/told")
    expect(page.locator(".quartet")).to_have_count(0)
    page.locator("section p a[href^='#trial']").click()
    expect(page.locator(".ending.target")).to_contain_text("guess/guessed")


def test_search_finds_what_is_shortened_or_left_out_and_shows_it(visit):
    padding, old, new = "Rain. " * 50 + "A heron flew.", "One. Two.", "One. Two.\nThree."
    turns = [
        Turn(kind="filler", about=None, message=padding, reply="OK.", written=[old]),
        *[Turn(kind="statement", message="More.", reply="OK.")] * 10,
        Turn(kind="statement", message="And.", reply="OK.", removed=[old], written=[new]),
        Turn(kind="statement", message="Talk.", reply="So. " * 2000 + "An otter swam."),
    ]

    def tell(result):
        return synthetic_reports.of_turns(result, turns[: 99 * (result.id == "q0001-user")])

    page = visit(report_html(*synthetic_reports.browsable(tell, size=2, protocols=("memory",))))
    for words in ("a heron flew", "two.  three", "otter swam"):
        page.fill("#search", words)
        expect(page.locator("#matches")).to_have_text("1 of 2 match")
        page.click(".quartet > summary")
        expect(page.locator(".found").first).to_be_visible()


@wide_and_narrow
@pytest.mark.parametrize("protocol", ["memory", "dialogue"])
def test_a_stream_opens_at_the_day_that_went_wrong(visit, days, width, protocol):
    fact = misled(days)[1].about
    (result,) = (r for r in days.results if (r.source, r.protocol) == ("self", protocol))
    day = max(row.day for row in result.answers if row.about == fact and row.correct is not False)
    day = result.finals[fact].retention.lost_on_day if protocol == "memory" else day + 1
    page = visit(days.to_html(), width, TrialAddress(*result.key).fragment)
    expect(page.locator(".target .lost")).to_be_in_viewport(ratio=1)
    expect(page.locator(".target .turn")).to_have_text([f"self · Day {day}"])
    page.get_by_text("Day 12", exact=True).click()
    expect(page.get_by_text("self · Day 12")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_the_folded_steps_stay_in_reach_of_the_last_arm_on_a_phone(visit, days):
    page = visit(days.to_html(), 360, "#trial=q0000-none&protocol=memory")
    expect(page.locator(".ending.target")).to_be_visible()
    first = page.locator(".step").first
    first.evaluate("(step) => scrollBy(0, step.getBoundingClientRect().top - 200)")
    expect(first).to_be_in_viewport(ratio=0.9)
    assert page.locator(".arms").evaluate("(arms) => arms.scrollLeft") > 100


def test_search_finds_the_daily_questions_that_a_stream_only_sums_up(visit, days):
    turns = days.to_frame("turns").query("kind == 'probe' and protocol == 'memory'")
    page = visit(days.to_html(), fragment="#protocol=memory&source=self")
    page.fill("#search", turns.message.iloc[0])
    page.click(".quartet > summary")
    expect(page.locator(".scene", has_text="self · Day 1").first).to_contain_text(
        turns.message.iloc[0]
    )


@wide_and_narrow
def test_a_comparison_has_its_scenarios_in_one_grid_under_its_decision(visit, scenarios, width):
    compared = soba_agent.compare(scenarios, run(**SUITE, model="sim:ideal"))
    page = visit(compared.to_html(), width)
    grid, decision = page.locator("table").first, page.locator(".decision").bounding_box()
    expect(grid.locator("tbody th")).to_have_text(["move", "guess", "plan"])
    expect(grid.locator("tr", has_text="guess").locator("td")).to_contain_text(
        ["failed guessed: 0/", "passed"]
    )
    assert 0 <= grid.bounding_box()["y"] - decision["y"] - decision["height"] < 50


@pytest.mark.parametrize("width", [320, 1000, 1280])
def test_the_top_bar_is_whole_and_leads_to_every_section(visit, days, width):
    page = visit(days.to_html(), width)
    for link in page.locator("nav a:visible").all():
        expect(link).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Cost").click()
    bar = page.locator("nav").bounding_box()
    assert 0 <= page.get_by_role("heading", name="Cost").bounding_box()["y"] - bar["height"] < 60


# Each visible text whose colour, as it is painted over its backgrounds, has too little contrast.
FAINT = """() => {
  const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colour) => {
    paint.fillStyle = colour;
    paint.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data]
      .map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => (e ? (behind(e.parentElement), luminance(getComputedStyle(e).backgroundColor)) : luminance("#fff"));
  const hasText = (e) => e.matches("input, select") || [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const texts = [...document.querySelectorAll("body *")].filter((e) => hasText(e) && e.checkVisibility());
  const faint = texts.flatMap((e) => {
    const style = getComputedStyle(e, e.matches("input") ? "::placeholder" : null);
    const [back, front] = [behind(e), luminance(e instanceof SVGElement ? style.fill : style.color)];
    const ratio = Math.max(back / front, front / back);
    return ratio < 4.5 ? `${e.parentElement.className} > ${e.tagName} ${e.getAttribute("class")}: ${ratio.toFixed(2)}` : [];
  });
  return [texts.length, [...new Set(faint)]];
}"""
UNFOLD = "document.querySelectorAll('details:not(.quartet)').forEach((each) => (each.open = true))"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(visit, days, scenarios, scheme):
    seven = {str(n): {"per": n / 7, "frr": 1 - n / 7, "error": 0.2} for n in range(7)}
    colourful = synthetic_reports.browsable(size=8, variants=seven, protocols=("memory",))
    host = f"<meta name=color-scheme content={scheme}><body style='background: Canvas'>"
    for text, fragment in (
        (days.to_html(), "#trial=q0000-self&protocol=memory&search=source"),
        (report_html(*colourful), "#trial=q0000-self"),
        (scenarios.to_html(), "#trial=q0000-guess/guessed"),
        (host + days._repr_html_() + days.show("q0000-self")._repr_html_(), ""),  # a notebook
    ):
        page = visit(text, fragment=fragment, color_scheme=scheme)
        page.evaluate(UNFOLD)
        count, faint = page.evaluate(FAINT)
        assert count > 100 and faint == []
