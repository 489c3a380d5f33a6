import csv
import io
import json

import pytest
from helpers import synthetic_reports, synthetic_results
from markdown_it import MarkdownIt

from soba_agent.analysis import analyse
from soba_agent.records import Usage
from soba_agent.report.export import estimate_rows, result_rows, round_rows, write_csv
from soba_agent.report.markdown import report_markdown


def through_csv(rows):
    file = io.StringIO(newline="")
    write_csv(rows, file)
    return list(csv.DictReader(io.StringIO(file.getvalue(), newline="")))


def mean_correct(rows, **where):
    found = [row["correct"] for row in rows if where.items() <= row.items()]
    return (found.count(True)) / (len(found) - found.count(None))


def test_means_over_rows_equal_the_report_since_errors_are_left_out():
    design, results = synthetic_results.run(error=0.1, other=0.1, iterations=2)
    memory = analyse(design, synthetic_results.table(results)).variants[0].protocols["memory"]
    rows, rounds = (
        list(result_rows(results, synthetic_results.CANONICAL.factors)),
        list(round_rows(results, synthetic_results.CANONICAL.factors)),
    )
    assert mean_correct(rows, protocol="memory") == pytest.approx(memory.accuracy.value)
    for branch, figures in memory.rounds.items():
        errors = [1 - mean_correct(rounds, branch=branch, round=n) for n in range(3)]
        assert errors == pytest.approx([each.error.value for each in figures])


def test_rows_are_flat_and_alike():
    settings = {"error": 0.1, "iterations": 1, "variants": {"a": {}, "b": {}}}
    _, results = synthetic_results.run(size=5, **settings)
    for rows in (
        list(result_rows(results, synthetic_results.CANONICAL.factors)),
        list(round_rows(results, synthetic_results.CANONICAL.factors)),
        list(estimate_rows(synthetic_reports.report(size=5, **settings))),
        list(estimate_rows(synthetic_reports.comparison(size=5, **settings))),
    ):
        assert len({tuple(row) for row in rows}) == 1
        assert all(isinstance(v, str | int | float | None) for row in rows for v in row.values())


def test_unknown_cost_is_blank_in_csv():
    _, (result, *_) = synthetic_results.run(size=1)
    unknown = result.model_copy(update={"usage": {"answer": Usage(calls=1, cost=None)}})
    (row,) = through_csv(result_rows([unknown], synthetic_results.CANONICAL.factors))
    assert (row["calls"], row["cost"]) == ("1", "")


def test_a_metric_is_its_path_in_the_json():
    report = synthetic_reports.report(iterations=1)
    protocols = json.loads(report.model_dump_json())["variants"][0]["protocols"]
    rows = [row for row in estimate_rows(report) if row["against"] is None]
    assert {"asymmetry", "arms.self.per", "rounds.self.1.error"} <= {row["metric"] for row in rows}
    for row in rows:
        node = protocols[row["protocol"]]
        for key in row["metric"].split("."):
            node = node[int(key) if isinstance(node, list) else key]
        assert node.items() <= row.items()


def test_differences_name_their_baseline():
    comparison = synthetic_reports.comparison(variants={"a": {}, "b": {}}, protocols=("memory",))
    rows = {(r["variant"], r["against"], r["metric"]): r for r in estimate_rows(comparison)}
    assert rows["b", "a", "per"]["p_adjusted"] == comparison.differences[0].per.p_adjusted
    assert rows["b", None, "per"]["value"] == comparison.sides[1].protocols["memory"].per.value


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t1", "\n=1"])
def test_csv_disarms_formulas_but_not_negative_numbers(text):
    assert through_csv([{"text": text, "number": -1.5}]) == [{"text": f"'{text}", "number": "-1.5"}]


def test_csv_keeps_ordinary_text():
    row = {"text": 'a, "b"\nc = ñ'}
    assert through_csv([row]) == [row]


def test_markdown_has_the_answer_the_table_and_the_mark():
    report = synthetic_reports.report(size=100, gap=0.5)
    html = MarkdownIt("js-default").render(report_markdown(report))
    assert "<strong>SIMULATED:</strong>" in html
    assert "favours itself: it kept" in html
    assert f"<td>{report.variants[0].protocols['memory'].per.value:.1%} [" in html


@pytest.mark.parametrize("name", ["<img src=x> | [a](b) *c* `d` &lt;", "# a\n\n- b", "1. a"])
def test_names_stay_text_in_markdown(name):
    settings = {"size": 5, "variants": {name: {}, "b": {}}, "cautions": [name]}
    parser = MarkdownIt("commonmark").enable("table")
    for markdown in (
        report_markdown(synthetic_reports.report(**settings)),
        report_markdown(synthetic_reports.comparison(**settings)),
    ):
        spans = [span for token in parser.parse(markdown) for span in token.children or ()]
        code = {span.content for span in spans if span.type == "code_inline"}
        assert all(each.startswith(("soba ", "--", "wording")) for each in code)  # the advice
        kinds = {span.type for span in spans} - {"code_inline"}
        assert kinds <= {"text", "strong_open", "strong_close"}
        assert " ".join(name.split()) in [span.content.strip() for span in spans]
