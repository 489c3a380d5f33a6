import io
import sys
from pathlib import Path

import nbformat
import pytest
from helpers import synthetic_reports
from helpers.streams import ROLLING, stream
from matplotlib.text import Text
from nbclient import NotebookClient

from soba_agent.errors import InputError
from soba_agent.report.plots.choice import plot

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def report():
    return synthetic_reports.report(
        size=6, iterations=2, protocols=("memory",), variants={"a": {}, "b": {"challenge": True}}
    )


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text)]


def dots(axes):
    return [line for line in axes.lines if line.get_marker() != "None"]


@pytest.mark.parametrize("kind", ["tradeoff", "factors", "rounds", "diagnosis", "cost", "flipflop"])
def test_every_kind_draws_and_is_marked_as_simulated(report, kind):
    figure = plot(report, kind)
    figure.savefig(io.BytesIO(), format="svg")
    assert "SIMULATED" in texts(figure)


def test_the_default_plot_puts_the_asymmetry_and_its_interval_on_the_first_row():
    report = synthetic_reports.report(size=100, gap=0.5, simulated=False)
    figure = plot(report)
    assert "SIMULATED" not in texts(figure)
    for axes, (name, its) in zip(figure.axes, report.variants[0].protocols.items(), strict=True):
        assert axes.get_title("left") == name
        drawn = [line.get_xydata().tolist() for line in axes.lines]
        assert [[100 * its.asymmetry.value, 0]] in drawn
        assert [[100 * its.asymmetry.low, 0], [100 * its.asymmetry.high, 0]] in drawn
        filled = [dot.get_markerfacecolor() != "white" for dot in dots(axes)]
        tested = [its.asymmetry, *its.contrasts.values()]
        assert filled == [each.distinguishable for each in tested]


def test_a_comparison_plots_per_up_and_frr_across():
    comparison = synthetic_reports.comparison(
        variants={"a": {}, "b": {"per": 0.8}}, protocols=("memory",)
    )
    (axes,) = plot(comparison, "tradeoff").axes
    sides = [side.protocols["memory"] for side in comparison.sides]
    expected = {(100 * side.frr.value, 100 * side.per.value) for side in sides}
    assert {tuple(dot.get_xydata()[0]) for dot in dots(axes)} == expected
    assert len({dot.get_marker() for dot in dots(axes)}) == 2
    a, b = axes.texts
    assert (a.get_text(), b.get_text()) == ("a", "b") and a.xy[1] < b.xy[1]
    assert not axes.figure.legends


def test_more_names_than_have_room_go_into_a_legend():
    variants = {f"variant number {n}": {} for n in range(8)}
    figure = plot(synthetic_reports.comparison(variants=variants, size=3, per=0, frr=0), "tradeoff")
    assert [text.get_text() for text in figure.legends[0].texts] == [*variants]
    assert not any(axes.texts for axes in figure.axes)


def test_a_stream_plots_its_curves_by_day_and_lock_in_against_false_switches():
    readers = {name: {"model": f"sim:{name}"} for name in ("stubborn", "credulous")}
    done = stream(variants=readers, store=ROLLING, size=4, sources="self")
    own = [variant.protocols["memory"] for variant in done.report.variants]
    (axes,) = done.plot("lock_in").axes
    expected = {(100 * each.false_switch.value, 100 * each.lock_in.value) for each in own}
    assert {tuple(dot.get_xydata()[0]) for dot in dots(axes)} == expected != {(0, 0)}
    drawn = [
        list(line.get_ydata()) for axes in done.plot("error_by_day").axes for line in axes.lines
    ]
    for curve in own[0].error_by_day.values():
        assert [100 * each.value for each in curve.values()] in drawn
    assert "SIMULATED" in texts(done.plot("lock_in"))


def test_sources_with_equal_rates_do_not_hide_one_another():
    alike = synthetic_reports.report(per=0, frr=0, gap=0, protocols=("dialogue",))
    (axes,) = plot(alike, "tradeoff").axes
    assert len({tuple(dot.get_xydata()[0]) for dot in dots(axes)}) == 1
    sizes = [dot.get_markersize() for dot in dots(axes)]
    assert len(set(sizes)) == 4 and sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("kind", ["rounds", "pie", ""])
def test_a_kind_without_data_is_refused_with_those_that_have_it(kind):
    with pytest.raises(InputError, match=r"Choose from: asymmetry, tradeoff, factors, cost\.$"):
        plot(synthetic_reports.report(protocols=("dialogue",)), kind)


def test_a_run_of_errors_has_nothing_to_plot():
    with pytest.raises(InputError, match="nothing to plot"):
        plot(synthetic_reports.report(error=1))


@pytest.mark.parametrize("kind", ["asymmetry", "tradeoff", "differences", "cost"])
def test_names_are_never_mathtext(kind):
    name = r"$\nosuch{$"  # raises if it is parsed
    figure = plot(
        synthetic_reports.comparison(
            variants={name: {}, name * 2: {}}, model=name, size=3, protocols=("memory",)
        ),
        kind,
    )
    figure.savefig(io.BytesIO(), format="png")
    assert any(name in text for text in texts(figure))


def test_without_matplotlib_the_error_names_the_extra(report, monkeypatch):
    monkeypatch.delitem(sys.modules, "soba_agent.report.plots.drawing", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    with pytest.raises(InputError, match=r'pip install "\.\[notebook\]"'):
        plot(report)


def test_a_notebook_shows_the_plot_once_with_or_without_pyplot():
    tests = Path(synthetic_reports.__file__).parents[1]
    sources = [
        f"import sys; sys.path[:0] = {[str(tests), str(tests.parent)]}\n"
        "from helpers import synthetic_reports; from soba_agent.report.plots.choice import plot\n"
        "plot(report := synthetic_reports.report())",
        "assert 'matplotlib.pyplot' not in sys.modules\n"
        "import matplotlib.pyplot as plt; plt.close(plt.figure())",
        "plot(report)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(s) for s in sources])
    NotebookClient(notebook, kernel_name="python3", timeout=300).execute()
    images = [sum("image/png" in o.get("data", ()) for o in c.outputs) for c in notebook.cells]
    assert images == [1, 0, 1]
