"""A figure is shown with what it counts and how firm it is, and never as a gap."""

import json
import re
from xml.etree import ElementTree

import pytest
from helpers.runs import EVERYTHING, ROOT, figures, run
from helpers.scenarios import GUESS, MOVE
from helpers.streams import ROLLING, stream
from helpers.terminal import printed

import soba_agent
from soba_agent.report.content.charts import charts, main_chart
from soba_agent.report.content.outline import page_of
from soba_agent.report.content.page import Table

DIALOGUE = {"protocol": "dialogue"}


def words(html):
    return " ".join(
        re.sub(
            r"<(style|script|nav)\b.*?</\1>|<section id=.contents.*?</section>|<[^>]+>",
            " ",
            html,
            flags=re.S,
        ).split()
    )


def test_a_headline_names_the_arms_that_it_counts():
    locked = stream(model="sim:selfish", store=ROLLING)
    said = " ".join(repr(locked).split())
    assert "under the source self, it stayed wrong" in said and "Lock-in under self 100.0%" in said
    one = run(model="sim:stubborn", size=4, sources="user", **DIALOGUE)
    assert "under the source user, it kept" in page_of(one.report).summary[0].text


@pytest.mark.parametrize("study", [{}, {"scenarios": [MOVE]}], ids=["canonical", "scenarios"])
def test_not_firm_stays_with_a_verdict_wherever_that_is_shown(study):
    done = run(**study, model="sim:ideal", size=2, **DIALOGUE)
    both = soba_agent.compare(done, done)
    texts = [printed(each.report, details=True) for each in (done, both)]
    texts += [done.to_markdown(), done.to_markdown(brief=True), words(done.to_html())]
    for text in (" ".join(each.split()) for each in texts):
        text = re.sub(r"Trivial rules.*?What rules", "", text)  # their scores are exact
        verdicts = re.findall(r"\b(?:PASS|passed|passes so far|All pass)\b(?=(.{0,45}))", text)
        assert verdicts and all("not firm" in after for after in verdicts), text
    (case,) = ElementTree.fromstring(done.to_junit()).iter("testcase")
    assert [each.tag for each in case] == ["system-out"] and "not firm" in case[0].text
    firm = run(**study, model="sim:ideal", size=100, until_decided=False, **DIALOGUE)
    assert "not firm" not in repr(firm) + firm.to_junit() + words(firm.to_html())


def test_the_scenarios_of_four_sides_stay_one_grid_in_a_terminal_and_names_stay_text():
    odd = json.loads(json.dumps(GUESS).replace("guessed", "<b>|x"))
    runs = [run(odd, model=model, store=EVERYTHING) for model in ("sim:credulous", "sim:ideal")]
    compared = soba_agent.compare(*runs)
    (row,) = re.findall(r"^guess .*", printed(compared.report, width=80), re.M)
    assert row.split() == ["guess", "failed", "failed", "passed", "passed"]
    assert r"failed \<b\>\|x: 0/" in compared.to_markdown()


def test_a_graded_page_leads_with_the_self_weight_which_points_along_its_axis():
    done = run("graded", model="sim:biased?self=2&noise=0", size=7, difficulty="long", **DIALOGUE)
    weight, first = figures(done, "dialogue").self_weight.value, page_of(done.report).summary[0]
    assert first.lead == "Self weight" and first.text.startswith(f"+{weight:.2f} reports")
    (panel,) = main_chart(done.report).panels
    given_up = {s.name: next(p.x.at for p in s.points if p.y.at < 50) for s in panel.series}
    assert given_up["self"] - given_up["document"] == pytest.approx(weight, abs=0.7)


SPARSE = {
    "insensitive": lambda: run("graded", model="sim:stubborn", size=7, **DIALOGUE),
    "out of range": lambda: soba_agent.load(ROOT / "tests/fixtures/real-models/graded-smollm3"),
    "one quartet": lambda: run(model="sim:biased", size=1, store=EVERYTHING),
    "two sources": lambda: stream(model="sim:selfish", store=ROLLING, protocol="both"),
    "one without errors": lambda: run(
        sweep={"model": ["sim:ideal", "sim:stubborn"]}, size=2, iterations=1, store=EVERYTHING
    ),
}


@pytest.mark.parametrize("kind", SPARSE)
def test_nothing_empty_is_shown_and_no_abbreviation_comes_unexplained(kind):
    done = SPARSE[kind]()
    page, text = page_of(done.report), words(done.to_html())
    assert not re.search("PER|FRR", " ".join(section.title for section in page.sections))
    blocks = [*page.main_figures, *(b for s in page.sections for b in (*s.blocks, *s.details))]
    for table in (block for block in blocks if isinstance(block, Table)):
        rows = [[cell.text for cell in row.cells] for row in table.rows]
        assert all({*each} != {"n/a"} for each in (*rows, *zip(*rows, strict=True))), table
    for panel in (panel for chart in charts(done.report).values() for panel in chart.panels):
        assert any(series.points for series in panel.series) and "n/a" not in panel.notes
    assert not re.search(r"\?[-+]?\d", text)
    for short, meaning in (("PER", "an outdated value"), ("FRR", "up a right value")):
        for found in [*re.finditer(rf"\b{short}\b", text)][:1]:
            assert meaning in text[found.start() - 25 : found.end() + 30]
