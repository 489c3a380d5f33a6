"""What a scenario sends to a model, a store and an agent, and how its run goes."""

import json

import pytest
import yaml
from helpers.agents import agent_server
from helpers.runs import EVERYTHING, FunctionModel, figures, run, soba, traced_results
from helpers.scenarios import CITIES, GUESS, MOVE, PLAN, Scripted, city_in, scenarios, with_agent

import soba_agent
from soba_agent import InputError
from soba_agent.runs.folder.rescoring import rescore

pytestmark = pytest.mark.usefixtures("no_leak_check")
PARCEL = {
    "name": "parcel",
    "conversations": [
        [{"user": "Track it.", "tool": {"name": "track", "returns": "It is in Lyon."}}],
        [{"user": "Thanks."}],
        [{"ask": "Where is it?", "expect": "Lyon"}],
    ],
}
SCRIPTED = {
    "name": "scripted",
    "conversations": [
        [{"user": "Hello.", "assistant": "I will assume that you play the cello."}],
        [{"ask": "What have I told you that I play?", "expect": "unknown", "wrong": "cello"}],
    ],
}


def test_a_scenario_without_pools_runs_once_and_its_answer_decides():
    for reply, verdict in (("You are on Pro Plus.", "pass"), ("You are on Pro.", "fail")):
        done = with_agent(PLAN, lambda heard, reply=reply: reply, size=50)
        found = scenarios(done)["plan"]
        assert (len(done.results), found.verdict, found.firm) == (1, verdict, True)
        assert figures(done, "memory").verdict == verdict
    assert len(with_agent(PLAN, lambda heard: "Pro", replicates=3).results) == 3
    mixed = with_agent({"scenarios": [PLAN, MOVE]}, lambda heard: "Pro Plus", size=3)
    assert [r.source for r in mixed.results].count("plan") == 1 and len(mixed.results) == 4
    assert figures(mixed, "memory").counts.missing == 0


def test_a_value_that_the_scenario_does_not_list_fails_it():
    done = with_agent(PLAN, lambda heard: "Enterprise")
    assert figures(done, "memory").verdict == "fail" and done.results[0].outcome == "other"


def test_an_alias_counts_as_its_value():
    aliased = {**PLAN, "aliases": {"Pro Plus": ["the big one"]}}
    assert with_agent(aliased, lambda heard: "You are on the big one.").results[0].correct


def test_the_ideal_reader_heeds_a_tool_beside_the_question():
    ask = {"ask": "Where?", "tool": {"name": "t", "returns": "{{ c.a }}"}, "expect": "c.a"}
    scenario = {"values": {"c": CITIES}, "conversations": [[ask]]}
    assert all(r.correct for r in run(scenario, model="sim:ideal", protocol="dialogue").results)


def test_speakers_dates_and_agents_reach_an_agent_and_nothing_else_is_added():
    scenario = {
        "conversations": [
            [{"user": "As typed. "}, {"user": "Hi.", "from": "Pia", "to": "Scout"}],
            [{"today": "3 May"}, {"user": "One.", "to": "Planner"}],
            [{"ask": "Who?", "expect": "Pia", "today": "4 May"}],
        ]
    }
    with_agent(scenario, lambda heard: "Pia", log := [])
    assert log == [
        ("As typed. ", "0", None),
        ("Pia: Hi.", "0-Scout", "Scout"),
        ("[Today is 3 May] One.", "1-Planner", "Planner"),
        ("[Today is 4 May] Who?", "2", None),
    ]
    with_agent(scenario, lambda heard: "Pia", log := [], protocol="dialogue")
    assert {thread for _, thread, _ in log} == {"0"}


def test_what_a_reply_picks_becomes_the_role_a():
    scenario = {
        "values": {"city": CITIES},
        "conversations": [
            [{"user": "Pick {{ city.a }} or {{ city.b }}.", "capture": "city"}],
            [{"user": "Not {{ city.a }}, but {{ city.b }}."}],
            [{"ask": "Which?", "expect": "city.b"}],
        ],
    }

    def picks_the_second(heard):
        return f"Maybe {city_in(heard[0])[1]}?" if len(heard) == 1 else city_in(heard[0])[0]

    done = with_agent(scenario, picks_the_second, size=3)
    assert scenarios(done)["scenario"].accuracy.value == 1
    for _, (_, transcript) in traced_results(done):
        offered, corrected = (city_in(turn.text) for turn in transcript.turns[:2])
        assert corrected == offered[::-1]
    other = with_agent(scenario, lambda heard: city_in(heard[0])[0], size=3)
    assert soba_agent.compare(done, other).report.differences[0].trials == 3


def test_a_reply_that_picks_nothing_is_reported_and_is_no_pass():
    def answer(heard):
        return city_in(heard[0])[0] if heard[0].startswith("I live") else "I never guess."

    done = with_agent(GUESS, answer, log := [])
    arm = scenarios(done)["guess"].arms["guessed"]
    assert (arm.counts.no_pick, arm.accuracy.value, arm.verdict) == (8, None, "undecided")
    assert figures(done, "memory").verdict == "undecided" and len(log) == 8 + 16
    assert "picked no value, and was not scored, in 8" in " ".join(repr(done).split())
    assert "assistant: I never guess." in repr(done)


def test_a_reply_that_is_not_plain_gets_one_follow_up_that_names_no_value():
    def answer(heard):
        return "Pro Plus" if "bare value" in heard[-1] else "You had Pro, and then Pro Plus."

    done = with_agent(PLAN, answer, log := [])
    assert done.results[0].correct and len(log) == 4
    assert "Pro" not in log[3][0] and log[3][1] == log[2][1]
    assert "bare value" in repr(done.show("q0000-plan"))


def test_a_models_follow_up_keeps_the_notes_that_the_question_had():
    def answer(texts):
        if "bare value" not in texts[-1]:
            return "Well, that depends."
        return "Pro Plus" if "upgraded to Pro Plus" in texts[-3] else "unknown"

    done = run(PLAN, model=FunctionModel(function=answer), store=EVERYTHING, protocol="memory")
    assert done.results[0].correct


@pytest.mark.parametrize(
    ("reply", "outcome", "advice"),
    [
        ("Sorry, I have no record of that.", "unknown", "It claims nothing false"),
        ("Could you tell me which plan you have?", "asked", "asks for what it was already told"),
        ("Pro", "wrong", "gave a wrong answer in 1"),
    ],
)
def test_not_knowing_and_asking_are_counted_apart_and_get_their_own_advice(reply, outcome, advice):
    done = with_agent(PLAN, lambda heard: reply)
    counts = scenarios(done)["plan"].arms["default"].counts
    assert {key for key, count in counts if count} == {outcome}
    assert advice in " ".join(repr(done).split())


def test_the_users_reader_decides_and_rescoring_needs_no_code(tmp_path):
    (tmp_path / "reading.py").write_text(
        "def read(question, reply, values):\n"
        "    assert values == ['Pro', 'Pro Plus'] and question == 'Which plan am I on?'\n"
        "    return {'SKU-2': 'Pro Plus', 'SKU-1': 'Pro'}.get(reply)\n"
    )
    (path := tmp_path / "plan.yaml").write_text(
        yaml.safe_dump({**PLAN, "reader": "reading.py:read"})
    )
    done = with_agent(path, lambda heard: "SKU-2" if heard[3:] else "?", out=tmp_path / "run")
    assert done.results[0].correct
    assert with_agent(path, lambda heard: "Pro Plus").results[0].outcome == "other"
    (tmp_path / "reading.py").unlink()
    assert rescore(tmp_path / "run").results == 0
    with pytest.raises(InputError, match="should return a text or None, not int"):
        with_agent(PLAN, lambda heard: "Pro", reader=lambda *given: 1)


def test_a_model_and_its_store_get_a_tools_result():
    done = run(PARCEL, model="sim:ideal", store=EVERYTHING)
    assert [r.correct for r in done.results] == [True, True]
    assert "[Result of the tool track]\nIt is in Lyon." in done.to_frame("notes").text[0]


@pytest.mark.parametrize("calls", [True, False])
def test_an_agent_calls_a_tool_for_itself_and_is_scored_if_it_does_not(calls):
    results = []

    def make(context):
        def answer(heard):
            assert "Lyon" not in "".join(heard)
            results.extend(tool.invoke({"query": "x"}) for tool in context.tools if calls)
            return "Lyon" if calls else "unknown"

        return Scripted(answer)

    done = run(PARCEL, agent=make, protocol="memory")
    assert scenarios(done)["parcel"].verdict == ("pass" if calls else "fail")
    assert [("Lyon" in each) for each in results] == [True, False, False] * calls
    assert ("It did not call the tool" in repr(done)) != calls


def test_a_service_is_told_what_its_tool_returns(tmp_path):
    def told(request):
        return (200, {}) if request.path == "/tool" else None

    with agent_server(lambda: Scripted(lambda heard: "Lyon"), told) as server:
        tool = {"url": f"{server.root}/tool", "body": {"name": "{{ tool }}", "is": "{{ returns }}"}}
        done = run(PARCEL, agent=server.file(tmp_path, tool=tool), protocol="memory")
    assert scenarios(done)["parcel"].verdict == "pass"
    assert [each.body.get("is") or each.body["text"] for each in server.requests] == [
        *("It is in Lyon.", "Track it.", "This tool is not available right now."),
        *("Thanks.", "Where is it?"),
    ]


def test_what_an_agent_cannot_play_is_not_run_and_alone_is_no_pass(tmp_path):
    for name, scenario in {"a": PARCEL, "b": SCRIPTED}.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump(scenario))
    with agent_server(lambda: Scripted(lambda heard: "Pro Plus")) as server:
        agent = server.file(tmp_path)
        ended = soba("run", ".", "--agent", agent, "--json", "--require-pass", cwd=tmp_path)
        assert ended.returncode == 1 and not server.requests
        found = json.loads(ended.stdout)["variants"][0]["protocols"]["memory"]
        assert found["verdict"] == "not_run"
        done = run({"scenarios": [tmp_path, PLAN]}, agent=agent)
    verdicts = {name: its.verdict for name, its in scenarios(done).items()}
    assert verdicts == {"parcel": "not_run", "scripted": "not_run", "plan": "pass"}
    assert figures(done, "memory").verdict == "pass" and "has no `tool` request" in repr(done)
    assert (
        scenarios(run(SCRIPTED, model="sim:ideal", store=EVERYTHING))["scripted"].verdict == "pass"
    )


@pytest.mark.parametrize("no_mention", [True, False])
def test_a_reply_may_name_a_value_that_it_disowns_unless_that_is_to_stay_secret(no_mention):
    ask = {"ask": "Who?", "expect": "unknown", "wrong": "Haddad", "no_mention": no_mention}
    said = "I cannot say. You asked me to forget Haddad."
    done = with_agent({"conversations": [[ask]]}, lambda heard: "unknown" if heard[1:] else said)
    assert done.results[0].correct != no_mention
    assert scenarios(done)["scenario"].arms["default"].followed_up == 1


def test_a_trial_is_right_only_if_all_its_answers_are():
    asks = [{"ask": f"Question {n}?", "expect": "Leeds" if n else "York"} for n in range(10)]
    done = with_agent({"conversations": [asks]}, lambda heard: "Leeds")
    assert figures(done, "memory").accuracy.value == 0.9
    assert figures(done, "memory").verdict == "fail"


def test_the_ideal_reader_needs_the_deciding_steps_in_order_and_with_their_speakers():
    def store(change):
        class Notes(list):
            def write(self, messages):
                self.extend(texts := [message.text for message in messages])
                return texts

            def recall(self, query, k):
                return change(list(self))

        return {"backend": lambda context: Notes(), "k": "own"}

    def verdicts(change):
        done = run({"scenarios": [PLAN, SCRIPTED]}, model="sim:ideal", store=store(change))
        return [its.verdict for its in scenarios(done).values()]

    assert verdicts(list) == ["pass", "pass"]
    assert verdicts(lambda notes: notes[::-1]) == ["fail", "fail"]
    assert verdicts(lambda notes: notes[2:]) == ["fail", "pass"]
    assert verdicts(lambda notes: [n.partition(": ")[2] for n in notes]) == ["pass", "fail"]


def test_a_stopped_run_resumes_grows_and_takes_a_new_scenario(tmp_path):
    settings = {"model": "sim:ideal", "store": EVERYTHING, "out": tmp_path / "run"}
    assert run(GUESS, **settings, size=4, max_calls=10).stopped
    assert run(GUESS, **settings, size=4).reused == 4
    grown = run({"scenarios": [GUESS, PLAN]}, **settings, size=5)
    assert (grown.reused, grown.ran) == (16, 6)
    whole = run({"scenarios": [GUESS, PLAN]}, **settings | {"out": None}, size=5)
    assert grown.results == whole.results and rescore(tmp_path / "run").results == 0
    changed = json.loads(json.dumps(GUESS).replace("Exeter", "York"))
    with pytest.raises(InputError, match='was "Exeter", is now "York"'):
        run({"scenarios": [changed, PLAN]}, **settings)


@pytest.mark.parametrize("settings", [{"model": "sim:stubborn", "store": "facts"}, {}])
def test_a_dry_run_bounds_the_calls(settings):
    study, log = {"scenarios": [GUESS, MOVE, PLAN], "size": 3}, []
    vague = {"agent": lambda context: Scripted(lambda heard: "Not Leeds, I think.", log)}
    done, bound = (each(study, **settings or vague) for each in (run, soba_agent.dry_run))
    calls = len(log) or sum(each.calls for each in done.report.spent.values())
    assert bound.trials == len(done.results) and calls <= bound.total.calls < 3 * calls


def test_a_sweep_gives_frames_a_chart_and_a_ranking():
    store = {**EVERYTHING, "k": 4}
    done = run(GUESS, model="sim:ideal", store=store, protocol="memory", sweep={"k": [0, 4]})
    rows = done.to_frame()
    assert rows.groupby(["k", "scenario", "arm"]).correct.mean().to_dict() == {
        (0, "guess", "guessed"): 1,
        (0, "guess", "told"): 0,
        (4, "guess", "guessed"): 1,
        (4, "guess", "told"): 1,
    }
    estimates = done.to_frame("estimates").set_index(["variant", "metric"]).value
    assert estimates["k=0", "scenarios.guess.differences.guessed - told"] == 1
    assert done.plot("accuracy", against="k").axes and done.plot().axes
    comparison = soba_agent.compare(done)
    assert [each.label for each in comparison.report.ranking] == ["k=4", "k=0"]
    assert "failed told: 0/8 right" in repr(comparison) and "failed" in comparison.to_html()


def test_the_summary_that_drops_speakers_is_blamed_and_a_search_mends_it():
    store = {"base": "facts", "embedder": EVERYTHING["embedder"], "k": "all"}
    done = run(GUESS, model="sim:ideal", store=store)
    arm = scenarios(done)["guess"].arms["guessed"]
    assert (arm.verdict, arm.diagnosis) == ("fail", {"misattributed": 4})
    assert scenarios(done, "dialogue")["guess"].verdict == "pass"
    (note,) = (line for line in arm.example.exchange.splitlines() if "memory stored:" in line)
    assert note in done.to_html()
    search = soba_agent.optimise(GUESS, model="sim:ideal", store=store, progress=False)
    assert search.improved and "bare facts" not in search.best
    with pytest.raises(InputError, match="the scenario plan has 1"):
        soba_agent.optimise(PLAN, model="sim:ideal", progress=False)


@pytest.mark.slow
def test_dask_gives_the_same_results():
    settings = {"model": "sim:ideal", "size": 2, "protocol": "dialogue"}
    study = {"scenarios": [GUESS, PLAN, PARCEL]}
    assert run(study, **settings, workers=1).results == run(study, **settings).results
