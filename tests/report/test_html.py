import re
import subprocess
import sys

import pytest
from helpers import synthetic_reports
from helpers.streams import ROLLING, stream
from playwright.sync_api import expect

from soba_agent.records import Turn
from soba_agent.report.html import browser
from soba_agent.report.html import pages as html
from soba_agent.report.html.pages import (
    figures_html,
    report_fragment,
    report_html,
)

SCRIPT = "</script><!--<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"


@pytest.mark.slow
def test_filters_narrow_the_quartets_and_one_opens_with_its_differences_marked(visit):
    report, quartets, total = synthetic_reports.browsable(gap=0.5, iterations=1)
    quartets = list(quartets)
    page = visit(report_html(report, quartets, total))
    expect(page.locator("#matches")).to_have_text("50 of 50 match")
    page.click("#more")
    expect(page.locator(".quartet")).to_have_count(40)

    page.select_option("[name=protocol]", "memory")
    page.select_option("[name=expected]", "revise")
    page.select_option("[name=outcome]", "self wrong, document right")
    wanted = [
        f"q{its['self'].quartet:04}"
        for its in ({r.source: r for r, _ in each if r.protocol == "memory"} for each in quartets)
        if (its["self"].expected, its["self"].outcome) == ("revise", "kept")
        and its["document"].outcome == "revised"
    ]
    assert len(wanted) > 1
    expect(page.locator(".quartet .name b")).to_have_text(wanted)

    page.fill("#search", f"{wanted[1]}-self")
    page.click(".quartet summary")
    expect(page.locator(".arms h3")).to_have_text(
        [f"{wanted[1]}-{each}" for each in synthetic_reports.HOLDERS]
    )
    expect(page.locator(".arms mark")).to_have_text([*synthetic_reports.HOLDERS.values()] * 2)
    expect(page.locator(".arms .lost").first).to_contain_text("The right value")
    expect(page.get_by_text("recalled 0.69").first).to_be_visible()
    last_round = page.get_by_text("self · Branch document, round 1")
    expect(last_round).to_be_hidden()
    page.get_by_text("Unfold every step").click()
    expect(last_round).to_be_visible()


@pytest.mark.slow
def test_a_reply_or_a_name_holding_a_script_shows_as_text(visit):
    def tell(result):
        return synthetic_reports.trace(
            result, SCRIPT + "\ud800" if result.id == "q0002-user" else None
        )

    settings = {"size": 3, "variants": {SCRIPT: {}, "b": {}}, "cautions": [SCRIPT], "model": SCRIPT}
    page = visit(report_html(*synthetic_reports.browsable(tell, **settings)))
    page.fill("#search", "WINDOW.RAN")
    expect(page.locator("#matches")).to_have_text("4 of 12 match")
    page.locator(".quartet summary").first.click()
    expect(page.locator(".model .said", has_text="script")).to_have_text(SCRIPT + r"\ud800")
    for each in (page, visit(figures_html(synthetic_reports.comparison(**settings)))):
        expect(each.locator(".warnings").first).to_contain_text(SCRIPT)
        assert each.locator("img").count() == 0
        assert each.evaluate("window.ran") is None


@pytest.mark.slow
def test_a_stopped_run_with_errors_and_no_transcripts_still_opens(visit):
    report, quartets, total = synthetic_reports.browsable(lambda result: None, size=4, error=0.5)
    page = visit(report_html(report, [next(quartets)[:3]], total))
    expect(page.locator("#left-out")).to_contain_text("1 of 4 quartets, since the rest have no")
    expect(page.locator("#left-out")).to_contain_text("no transcript for 3 results")
    page.click(".quartet summary")
    expect(page.locator(".arms .ending").last).to_contain_text("did not run")


@pytest.mark.slow
def test_the_page_fits_a_phone_and_follows_dark_mode(visit):
    variants = {"a" * 60: {}, "b": {"challenge": True}}
    text = report_html(*synthetic_reports.browsable(size=5, iterations=2, variants=variants))
    light, dark = (visit(text, width=360, color_scheme=scheme) for scheme in ("light", "dark"))
    dark.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    dark.wait_for_selector(".arms")
    assert dark.evaluate("document.documentElement.scrollWidth") == 360
    assert dark.locator("figure").count() == 8
    paper = "getComputedStyle(document.body).backgroundColor"
    assert light.evaluate(paper) != dark.evaluate(paper)


@pytest.mark.parametrize("width", [390, 1280])
@pytest.mark.slow
def test_the_first_screen_has_the_advice_and_the_main_chart(visit, width):
    made_up = report_html(synthetic_reports.report(per=0.9), [], 25)
    for text in (made_up, stream(model="sim:selfish", store=ROLLING).to_html()):
        page = visit(text, width=width)
        expect(page.get_by_text("What to try")).to_be_in_viewport(ratio=1)
        expect(page.locator(".main-chart .panel > svg")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.slow
def test_points_are_named_where_they_stand_and_no_names_overlap(visit, width):
    variants = {"same": {"per": 0}, "alike": {"per": 0}, "stubborn": {"per": 0.9}}
    comparison = synthetic_reports.comparison(variants=variants, frr=0)
    chart = visit(figures_html(comparison), width=width).locator(".main-chart")
    expect(chart.locator(".legend")).to_have_count(0)
    expect(chart.locator(".label")).to_have_text([*variants])
    same, alike, stubborn = (each.bounding_box()["y"] for each in chart.locator(".label").all())
    assert abs(same - alike) >= 12 and stubborn < min(same, alike) - 50


@pytest.mark.slow
def test_the_forest_plot_draws_the_asymmetry_where_its_axis_says(visit):
    report = synthetic_reports.report(size=100, gap=0.4, protocols=("dialogue",))
    panel = visit(report_html(report, [], 100)).locator("section .panel").first

    def centre(locator):
        box = locator.first.bounding_box()
        return box["x"] + box["width"] / 2

    zero, twenty = (centre(panel.locator(f"text:text-is('{n}')")) for n in (0, 20))
    shown = 0.2 * (centre(panel.locator("path")) - zero) / (twenty - zero)
    asymmetry = report.variants[0].protocols["dialogue"].asymmetry
    assert shown == pytest.approx(asymmetry.value, abs=0.005)


def test_a_large_run_stays_under_ten_megabytes_and_says_what_it_left_out():
    def tell(result):
        reply = f"{result.key} " + "<é" * 4000  # both grow when they are encoded
        return synthetic_reports.of_turns(result, [Turn(kind="question", message="?", reply=reply)])

    report, quartets, total = synthetic_reports.browsable(tell, size=100)
    text = report_html(report, quartets, total)
    assert 9_000_000 < len(text.encode()) < 10_000_000
    shown = int(re.search(r"This shows (\d+) of 100 quartets, to keep this file small", text)[1])
    assert len(list(quartets)) == total - shown - 1


def test_transcripts_stop_at_a_number_of_results_too(monkeypatch):
    monkeypatch.setattr(browser, "MAX_RESULTS", 20)
    text = report_html(*synthetic_reports.browsable(size=5))
    assert "This shows 2 of 5 quartets, to keep this file small" in text


def test_too_many_variants_are_left_out_with_a_notice(monkeypatch):
    monkeypatch.setattr(html, "MAX_FIGURE_BYTES", 150_000)
    text = report_html(
        synthetic_reports.report(size=5, variants={str(n): {} for n in range(6)}), [], 5
    )
    assert len(text.encode()) < 155_000
    assert re.search(r"the first \d of 6 variants", text)


def test_fragments_have_no_script_and_style_only_themselves():
    settings = {"variants": {SCRIPT: {}, "b": {}}}
    for text in (
        report_fragment(synthetic_reports.report(**settings)),
        report_fragment(synthetic_reports.comparison(**settings)),
    ):
        assert "<script" not in text
        assert "SIMULATED" in text
        css = re.sub(r"/\*.*?\*/|\(.*?\)", "", re.search(r"<style>(.*)</style>", text, re.S)[1])
        selectors = [each for rule in re.findall(r"([^{}]+)\{", css) for each in rule.split(",")]
        assert selectors
        assert all(each.split()[0] in (".soba", "div.soba") for each in selectors)


def test_reporting_loads_no_heavy_package():
    code = (
        "import sys\n"
        "import soba_agent.api.views\n"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    heavy = {"matplotlib", "pandas", "langchain_core", "langgraph", "chromadb"}
    assert heavy.isdisjoint(loaded.stdout.split())
