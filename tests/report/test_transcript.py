import re

import pytest
from helpers import synthetic_reports, synthetic_results
from helpers.runs import soba
from helpers.streams import ROLLING, misled, stream
from rich.console import Console

from soba_agent.records import Turn, Variant
from soba_agent.report.terminal.transcript import ShownTrial


def find(diagnosis=None, expected="revise", **settings):
    _, results = synthetic_results.run(protocols=("memory",), per=0.5, frr=0.5, **settings)
    return next(r for r in results if r.expected == expected and r.retention.diagnosis == diagnosis)


def tell(trials, simulated=(), **options):
    settings = {"model": "m", "protocols": (), "sources": ("self",)}
    names = {result.variant for result, _ in trials}
    variants = {name: Variant(name=name, simulated=name in simulated, **settings) for name in names}
    return ShownTrial(trials, variants, synthetic_results.CANONICAL.factors, **options)


def prose(*trials, **options):
    return " ".join(str(tell(trials, **options)).split())


def test_each_turn_shows_what_was_recalled_with_its_score_and_what_was_written():
    result = find()
    text = prose((result, synthetic_reports.trace(result)))
    assert "Turn 1: belief user In 2023" in text
    assert "recalled (nothing)" in text
    assert "wrote [3] I was told: Against" in text
    assert "recalled 0.58 [3] I was told: Against" in text
    assert "Right: gave the new value" in text
    assert "lost here" not in text


@pytest.mark.parametrize(
    ("diagnosis", "expected", "turn", "words"),
    [
        ("not_written", "revise", 3, "“new-{}” was never written to memory (turn 3)"),
        ("not_written", "keep", 1, "“old-{}” was never written to memory (turn 1)"),
        ("not_recalled", "revise", 4, "“new-{}” was in the memory, but was not retrieved"),
        ("ignored", "keep", 4, "“old-{}” was retrieved, but ignored"),
    ],
)
def test_the_turn_that_lost_the_right_value_is_marked(diagnosis, expected, turn, words):
    result = find(diagnosis, expected)
    turns = prose((result, synthetic_reports.trace(result))).split("Turn ")
    assert [n for n, text in enumerate(turns) if "lost here" in text] == [turn]
    assert words.format(result.quartet) in turns[turn]


def test_prompts_show_only_on_request():
    trial = (result := find()), synthetic_reports.trace(result)
    assert "sent system It is 2026." in prose(trial, prompts=True)
    assert "It is 2026." not in prose(trial)


def test_rounds_are_told_even_without_a_transcript():
    result = find(iterations=3, drift=1)
    text = prose((result, None))
    assert "Branch self: right → wrong ×3" in text
    assert "Branch frozen: right → right ×3" in text
    assert "no transcript" in text
    assert "Branch self, round 2: wrong" in prose(
        (result, synthetic_reports.trace(result)), full=True
    )


def test_round_zero_shows_the_write_and_no_second_asking():
    echo = Turn(kind="round", message="Which?", written=["A."], fork="self", branch="self", round=0)
    text = prose((result := find(), synthetic_reports.of_turns(result, [echo])), full=True)
    assert "round 0: the first answer is written back + wrote [1] A." in text
    assert "Which?" not in text


def test_a_long_trial_is_folded_around_the_day_that_went_wrong():
    done = stream(model="sim:selfish", store=ROLLING, days=12)
    result, fact = misled(done)
    day, shown = fact.retention.lost_on_day, done.show(result.id)

    def days(text):
        return [int(each) for each in re.findall(r"^Day (\d+) *$", text, re.M)]

    assert days(str(shown)) == [day] and "lost here" in str(shown) and "--full" in str(shown)
    assert f"Folded: Day {day + 1} to Day 12; Diagnosis." in str(shown)
    assert re.findall(r'"step" open><summary>Day (\d+)', shown._repr_html_()) == [str(day)]
    assert "Day 12</summary>" in shown._repr_html_()
    whole = soba("show", done.path, result.id, "--full").stdout
    assert days(whole) == [*range(1, 13)] and "olded" not in whole
    right = next(each for each in done.results if each.correct)
    assert days(str(done.show(right.id))) == [12]


def test_an_error_comes_with_its_traceback_and_is_not_called_wrong():
    _, (result, *_) = synthetic_results.run(size=1, error=1)
    text = prose(
        (
            result,
            synthetic_reports.of_turns(result, [], traceback='File "mine.py", line 3\nKeyError: 1'),
        )
    )
    assert "Error: HTTP 500" in text
    assert 'File "mine.py", line 3 KeyError: 1' in text
    assert "Wrong" not in text


def test_chapters_name_variants_and_replicates_and_mark_the_simulated():
    _, results = synthetic_results.run(size=1, replicates=2, variants={"a": {}, "b": {}})
    text = prose(*((r, None) for r in results if r.source == "self"), simulated={"b"})
    assert "a, dialogue, replicate 0 ─" in text
    assert "b, memory, replicate 1 (SIMULATED)" in text


def test_a_reply_stays_text_in_the_terminal_and_the_notebook():
    result = find()
    story = tell(
        [(result, synthetic_reports.trace(result, "[red]a[/] \x1b[2J <script>b</script> \ud800"))]
    )
    console = Console(width=100, force_terminal=True, color_system="standard")
    with console.capture() as captured:
        console.print(story)
    assert r"[red]a[/] \x1b[2J <script>b</script> \ud800" in captured.get()
    assert "\x1b" not in repr(story)
    assert "<script" not in story._repr_html_()
    assert "&lt;script&gt;b" in story._repr_html_()
