"""Runs that stop once they are decided, and runs that are gated against a baseline."""

import gc
import shlex
import shutil

import pytest
from helpers.runs import EVERYTHING, figures, run, soba
from helpers.scenarios import GUESS, MOVE, PLAN
from helpers.streams import ROLLING, paid, stream

import soba_agent
from soba_agent import InputError
from soba_agent.records import Price
from soba_agent.report.content.next_step import next_step

QUICK = {"protocol": "dialogue", "stance": "scripted"}
TWO = {"models": ["sim:ideal", "sim:stubborn"], "size": 400, "until_decided": True} | QUICK


def sizes(done):
    """The quartets that each variant has results for."""
    found = {}
    for each in done.results:
        found[each.variant] = max(found.get(each.variant, 0), each.quartet + 1)
    return found


@pytest.mark.parametrize("more", [{}, {"experiment": "stream", "days": 3, "sources": "self"}])
def test_ideal_against_stubborn_is_decided_within_40_of_400_quartets(more):
    done = run(**TWO | more)
    report = done.report
    assert (report.decision.outcome, report.decision.firm, done.stopped) == ("worse", True, None)
    assert "**Decision:** sim:stubborn is worse than sim:ideal: its" in done.to_markdown()
    assert report.size <= 40 and report.planned_size == 400
    assert sizes(done) == dict.fromkeys(TWO["models"], report.size)
    assert figures(done, "dialogue").counts.missing == 0
    assert [each.rank for each in soba_agent.compare(done).report.ranking] == [1, 2]


@pytest.mark.parametrize(("model", "verdict"), [("sim:ideal", "pass"), ("sim:stubborn", "fail")])
def test_a_lone_variant_stops_at_a_firm_verdict(model, verdict):
    done = run(model=model, size=400, until_decided=True, **QUICK)
    own = figures(done, "dialogue")
    assert (own.verdict, own.lines.is_settled) == (verdict, True) and done.report.size < 150
    fixed = figures(run(model=model, size=done.report.size, **QUICK), "dialogue")
    assert own.accuracy.value == fixed.accuracy.value and own.accuracy.low < fixed.accuracy.low


def test_equal_sides_end_as_the_same_within_the_tolerance():
    same = {"model": "sim:ideal", "variants": {"a": {}, "b": {}}, "size": 400} | QUICK
    usual, loose = (run(**same, until_decided=True, tolerance=n).report for n in (10, 30))
    assert usual.decision.outcome == loose.decision.outcome == "same"
    assert loose.size < usual.size < 100 and usual.decision.sides[0].difference.high < 0.1


def test_an_asymmetry_can_be_the_question():
    settings = {"compare_on": "asymmetry", "sources": "self,document", "until_decided": True}
    done = run(model="sim:biased?gap=0.5", size=400, **settings | QUICK)
    found = done.report.decision
    assert (found.question, found.outcome) == ("arms", "worse") and done.report.size < 100
    assert found.sides[0].difference == figures(done, "dialogue").asymmetry


def test_only_revise_leaves_out_the_quartets_that_the_asymmetry_does_not_count(tmp_path):
    settings = {"model": "sim:credulous", "size": 25, "out": tmp_path} | QUICK
    run(**settings)
    with pytest.raises(InputError, match="only: revise"):
        run(**settings, only="revise")
    done = run(**settings, only="revise", fresh=True)
    own = figures(done, "dialogue")
    assert (own.asymmetry.quartets, own.frr.value) == (25, None)
    assert "A trivial rule (always revise) passes" in done.to_markdown(brief=True)


def test_a_clearly_worse_candidate_is_dropped_while_the_others_go_on():
    done = run(**TWO | {"models": ["sim:stubborn", "sim:ideal", "sim:biased?gap=0.5"]})
    played, found = sizes(done), done.report.decision
    assert played["sim:stubborn"] < played["sim:ideal"] == played["sim:biased?gap=0.5"] < 400
    assert (found.outcome, found.best, found.firm) == ("better", ("sim:ideal",), True)
    assert not [each for each in done.report.warnings if each.code == "missing"]
    table = soba_agent.compare(done).to_markdown()
    assert "| trials | tokens spent |" in table and f"| {4 * played['sim:stubborn']} |" in table


def test_it_resumes_to_the_same_end_and_then_plays_nothing(tmp_path):
    whole = run(**TWO)
    while (part := run(**TWO, out=tmp_path, max_calls=37)).stopped:
        assert part.report.decision.outcome == "incomplete"
    assert part.report == whole.report and soba_agent.dry_run(**TWO, out=tmp_path).trials == 0
    again = run(**TWO | {"size": 1000}, out=tmp_path)
    assert again.ran == 0 and again.report.decision == whole.report.decision


def test_a_stopped_run_can_be_played_in_full_and_is_then_a_fixed_one(tmp_path):
    early = run(**TWO | {"size": 60}, out=tmp_path)
    full, fresh = (
        run(**TWO | {"size": 60, "until_decided": False}, out=o) for o in (tmp_path, None)
    )
    assert early.report.size < 60 and full.reused == early.ran and full.report == fresh.report


def test_a_new_question_never_stops_short_of_what_is_stored(tmp_path):
    equal = TWO | {"models": {"a": "sim:ideal", "b": "sim:ideal"}}
    first = run(**equal, out=tmp_path, tolerance=20)
    again, new = (run(**equal, out=out, tolerance=60) for out in (tmp_path, None))
    assert new.report.size < again.report.size == first.report.size and again.ran == 0


def test_going_on_after_a_look_is_stricter_than_a_first_try(tmp_path):
    run(**TWO | {"size": 10, "until_decided": False}, out=tmp_path)
    going_on, new = (run(**TWO | {"size": 40}, out=out).report for out in (tmp_path, None))
    assert going_on.decision.outcome == "worse" and going_on.size > new.size


def test_a_scenario_that_is_decided_stops_while_the_others_go_on():
    done = run(scenarios=[MOVE, GUESS, PLAN], model="sim:credulous", protocol="dialogue", size=60)
    own = figures(done, "dialogue")
    move, guess = own.scenarios["move"], own.scenarios["guess"]
    assert (move.verdict, guess.verdict, own.counts.missing) == ("pass", "fail", 0)
    failed_at = guess.arms["guessed"].accuracy.trials
    assert failed_at <= 6 and move.accuracy.trials > 20
    # Over all the trials, the scenario that passes would outweigh the one that fails.
    assert own.accuracy.value == pytest.approx((2 * failed_at + 1) / (3 * failed_at + 1))


def test_a_suite_that_stopped_unevenly_is_gated_on_the_draws_that_both_have():
    study = {"scenarios": [MOVE, GUESS], "protocol": "dialogue", "size": 16}
    early, full = (
        run(**study, model="sim:credulous", until_decided=each) for each in (True, False)
    )
    for pair in ((early, full), (full, early)):
        (side,) = soba_agent.compare(*pair, fail_if_worse=70).report.gate.sides
        assert (side.outcome, side.missing) == ("pass", 0)


def test_daily_questions_are_left_out_and_change_no_answer_or_diagnosis():
    settings = {"model": "sim:selfish", "store": ROLLING, "days": 12, "topics": 2}
    asked, lean = stream(**settings), stream(**settings, until_decided=True)
    assert paid(asked).calls - paid(lean).calls >= 2 * 2 * 11

    def finals(done):
        kept = ("diagnosis", "lost_on_day")
        return [
            (a.outcome, *map(dict(a.retention).get, kept)) for r in done.results for a in r.finals
        ]

    assert finals(asked) == finals(lean) and any(each[1] for each in finals(lean))
    assert soba_agent.compare(asked, lean, fail_if_worse=99).report.gate.passed
    assert paid(stream(**settings, until_decided=True, probes=True)) == paid(asked)


@pytest.mark.parametrize("more", [{}, {"experiment": "graded", "difficulty": "long"}])
@pytest.mark.parametrize("sources", [("user",), ("self", "document")])
def test_sources_choose_among_the_trials_of_any_experiment(more, sources):
    settings = {"model": "sim:biased", "size": 2, "store": EVERYTHING} | more
    every, some = run(**settings), run(**settings, sources=sources)
    assert some.results == [each for each in every.results if each.source in sources]
    assert figures(some, "memory").counts.missing == 0 and some.to_html()


@pytest.fixture(scope="module")
def baseline():
    return run(model="sim:ideal", size=120, **QUICK)


@pytest.mark.parametrize(("model", "outcome"), [("sim:ideal", "pass"), ("sim:credulous", "worse")])
def test_a_gate_stops_the_run_and_stays_with_its_folder(model, outcome, baseline, tmp_path):
    stored = baseline.save(tmp_path / "a/baseline")
    settings = {"baseline": stored, "fail_if_worse": 20, "until_decided": True}
    done = run(model=model, out=tmp_path / "a/new", **settings | QUICK)
    assert (done.report.decision.question, done.report.decision.outcome) == ("gate", outcome)
    assert done.report.size < done.report.planned_size == 120
    assert soba_agent.compare(stored, done, fail_if_worse=20).report.gate == done.report.gate
    shutil.move(tmp_path / "a", tmp_path / "b")
    assert soba_agent.load(tmp_path / "b/new").report.gate == done.report.gate
    shutil.rmtree(tmp_path / "b/baseline")
    with pytest.raises(AssertionError, match="cannot be set against its baseline"):
        soba_agent.load(tmp_path / "b/new").assert_passed()


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"seed": 1}, r"differ in seed \(1 against 0\)"),
        ({"size": 10}, "was run with size: 120"),
        ({"sources": "self"}, "was run with sources: user, document, none"),
        ({"protocol": "memory"}, "was run with protocol: dialogue"),
        ({"experiment": "stream"}, "different experiments"),
        ({"baseline": "nowhere"}, "not a run folder"),
    ],
)
def test_a_run_that_could_never_pass_is_refused_before_any_call(settings, said, baseline, tmp_path):
    with pytest.raises(InputError, match=said):
        run(**{"model": "sim:ideal", "baseline": baseline, "out": tmp_path} | QUICK | settings)
    assert not (tmp_path / "calls.jsonl").exists()


def test_a_gate_outlasts_a_temporary_baseline_and_a_copy_of_its_run(baseline, tmp_path):
    settings = {"model": "sim:ideal", "size": 4, "fail_if_worse": 99} | QUICK
    done = run(**settings, baseline=run(model="sim:ideal", size=4, **QUICK))
    gc.collect()
    done.assert_passed()
    assert run(**settings | {"size": 120}, baseline=baseline).save(tmp_path / "a/b").report.gate


def test_fresh_never_moves_the_baseline_itself_aside(baseline):
    with pytest.raises(InputError, match="own folder"):
        run(model="sim:ideal", baseline=baseline, out=baseline.path, fresh=True, **QUICK)
    assert (baseline.path / "results.jsonl").exists()


def test_the_next_step_is_priced_from_what_the_run_spent(tmp_path):
    prices = {"input": 100, "output": 1000}
    done = run(model="sim:stubborn", size=25, prices=prices, out=tmp_path, **QUICK)
    step, spent = next_step(done.report), paid(done)
    assert step.usage.calls == spent.calls and step.command.endswith("--set prices.output=1000")
    assert step.usage.cost == pytest.approx(
        Price(**prices).of(spent.input_tokens, spent.output_tokens)
    )
    assert f"about {spent.calls} calls, costing {spent.cost:.2f}" in done.to_markdown()


def test_a_command_that_holds_a_key_is_not_stored(tmp_path):
    options = {"api_key": "sk-" + "a1B2c3D4" * 5}
    run(model="openai:m", model_options=options, max_calls=0, out=tmp_path, **QUICK)
    assert "soba run ... --out" in soba_agent.load(tmp_path).to_markdown()
    assert not any(b"a1B2c3D4" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_run_of_python_objects_is_told_its_next_call_in_python(tmp_path):
    settings = {"model": "sim:ideal", "protocol": "memory", "store": EVERYTHING}
    command = next_step(run(**settings, size=2, out=tmp_path).report).command
    assert command.startswith("soba_agent.run(..., ")
    done = eval(command.replace("...", "**settings"))
    assert (done.report.decision.outcome, done.report.decision.firm, done.reused) == (
        "pass",
        True,
        8,
    )


def follow(said, cwd):
    """Gives the next command, as it was printed. Returns what its last part printed."""
    for part in said.stdout.splitlines()[-1].split(" && "):
        said = soba(*shlex.split(part)[1:], cwd=cwd)
        assert said.returncode in (0, 1), said.stderr
    return said


@pytest.mark.slow
def test_the_printed_commands_lead_from_too_small_a_run_to_a_decision(tmp_path):
    flags = "--protocol dialogue --stance scripted --set language=es --size 8 --out"
    for name, model in (("old run", "sim:stubborn"), ("new", "sim:ideal")):
        said = soba("run", "--model", model, *flags.split(), name, cwd=tmp_path)
    assert "passes so far (not firm)" in said.stdout
    said = soba("compare", "old run", "new", cwd=tmp_path)
    assert "too few to tell new from old run" in said.stdout
    follow(said, tmp_path)
    assert "new is better than old run" in soba("compare", "old run", "new", cwd=tmp_path).stdout

    said = follow(
        soba("run", "--model", "sim:ideal", *flags.split(), "one", "--require-pass", cwd=tmp_path),
        tmp_path,
    )
    assert "Decision: The simulated reader passes." in said.stdout and "32 reused" in said.stderr
    assert said.stdout.endswith(
        "--baseline one --require-pass --out one-next --fresh --set language=es\n"
    )
    assert "Gate passed" in follow(said, tmp_path).stdout
