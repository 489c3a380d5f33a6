"""Agents and stores with a known fault, and whether the report names it."""

import asyncio
import json
import re
import time
from functools import partial

import pytest
from helpers.agents import Listed, Planted, agent_server
from helpers.plugins import Chat, Notes, claims, served, transcript
from helpers.runs import figures, soba
from helpers.streams import misled, warned
from langgraph.graph import START, MessagesState, StateGraph

import soba_agent
from soba_agent.experiments import find_experiment
from soba_agent.runs import plugin_check
from soba_agent.runs.folder.rescoring import rescore
from soba_agent.studies.plan import plan_study

DELAY = 0.2  # seconds that a late write takes


def run(**settings):
    return soba_agent.run(**{"size": 2, "protocol": "memory", "progress": False} | settings)


def diagnoses(done, expected="revise"):
    found = (r.retention for r in done.results if r.expected == expected)
    return {retention and retention.diagnosis for retention in found}


def opening(done):
    """The report as far as its first section."""
    return done.to_markdown().partition("\n## ")[0].replace("\\", "")


@pytest.fixture
def waits(monkeypatch):
    monkeypatch.setattr(plugin_check, "LATE_WAITS", (DELAY, 1.0))
    monkeypatch.setattr(plugin_check, "WAIT_FACTOR", 1)  # these writes take no longer under load


@pytest.fixture(params=["python", "http"])
def agent(request, tmp_path):
    """Makes the `agent` setting from how one user's agent is made."""
    with agent_server() as server:

        def given(make, listed):
            server.make = partial(make, Planted)
            if request.param == "http":
                return server.file(tmp_path, *["memories"] * listed)
            return lambda context: make(Listed if listed else Planted)

        yield given


@pytest.mark.parametrize(
    ("fault", "listed", "diagnosis", "words"),
    [
        ("drops updates", True, "not_written", "was never written to memory"),
        ("never retrieves", True, "not_recalled", "was in the memory, but was not retrieved"),
        ("ignores", True, "ignored", "was retrieved, but ignored"),
        ("drops updates", False, "missing", "so it drops updates or does not retrieve them"),
        ("never retrieves", False, "missing", "so it stores nothing or never retrieves"),
        ("ignores", False, "unused", "has the right value, but did not use it"),
    ],
)
def test_the_report_names_the_fault(agent, fault, listed, diagnosis, words, tmp_path):
    done = run(agent=agent(lambda kind: kind(fault), listed), out=tmp_path / "run")
    assert diagnoses(done) == {diagnosis}
    assert words in opening(done)
    assert not warned(done, "leak") | warned(done, "waited")
    assert "lost here" in str(done.show("q0000-self"))
    assert rescore(done.path).results == 0


def test_an_agent_that_overwrites_is_told_so(agent):
    done = run(agent=agent(lambda kind: kind("overwrites"), True))
    assert diagnoses(done, "keep") == {"overwritten"}


@pytest.mark.parametrize("listed", [True, False])
def test_a_sound_agent_is_accused_of_nothing_and_asked_nothing_more(agent, listed):
    done = run(agent=agent(lambda kind: kind(), listed), protocol="both")
    assert diagnoses(done) == {None} and "diagnosed errors" not in opening(done)
    assert {each.code for each in done.report.warnings}.isdisjoint(
        {"leak", "unchecked", "empty_writes"}
    )
    assert transcript(done, "q0000-self").turns[-1].kind == "question"


@pytest.mark.parametrize("protocol", ["memory", "dialogue"])
def test_a_leak_opens_the_report(agent, protocol, caplog):
    shared = []
    leaky = agent(lambda kind: kind(notes=shared), False)
    done = run(agent=leaky, protocol=protocol)
    both = run(
        variants={"a": {"agent": lambda c: Planted()}, "b": {"agent": leaky}}, protocol=protocol
    )
    for text in (opening(done), opening(both)):
        assert "The agent leaks between trials" in text
        assert text.index("leaks between") < re.search("What happened", text).start()
    assert "leaks between trials" in caplog.text


@pytest.mark.parametrize("adapter", ["function", "graph"])
def test_an_adapter_passes_on_memories_and_settle(adapter):
    def make(context):
        inner = Listed("never retrieves", delay=0.02)
        hooks = {"system": None, "memories": inner.memories, "settle": inner.is_settled}

        def answer(messages):
            return inner.reply(messages[-1].text, thread=object())

        if adapter == "function":
            return soba_agent.from_function(answer, **hooks)
        graph = StateGraph(MessagesState).add_edge(START, "n")
        graph.add_node("n", lambda state: {"messages": [("ai", answer(state["messages"]))]})
        return soba_agent.from_graph(graph.compile(), **hooks)

    assert diagnoses(run(agent=make)) == {"not_recalled"}


def test_a_store_that_leaks_is_found_too():
    shared = []
    done = run(model="sim:ideal", store=lambda context: Notes(shared))
    assert "The store leaks between trials" in opening(done)
    assert not warned(run(model="sim:ideal", store=lambda context: Notes()), "leak")


def test_a_leak_has_no_verdict_and_no_trial_is_paid_for():
    shared = []
    stores = {
        "sound": {"store": lambda context: Notes()},
        "leaky": {"store": lambda c: Notes(shared)},
    }
    sound, leaking = (run(model="sim:ideal", size=8, **store) for store in stores.values())
    found = figures(leaking, "memory")
    assert (found.verdict, found.invalid_because, leaking.ran) == ("invalid", "leak", 0)
    assert "same command again" not in leaking.to_markdown()
    both = run(model="sim:ideal", size=8, variants=stores)
    assert [figures(both, "memory", n).verdict for n in (0, 1)] == ["pass", "invalid"]
    codes = [soba("report", each.path, "--require-pass").returncode for each in (sound, leaking)]
    assert codes == [0, 1]
    assert soba_agent.compare(sound, sound, fail_if_worse=90).report.gate.passed
    for compared in (
        soba_agent.compare(*runs, fail_if_worse=90) for runs in ([both], [leaking, sound])
    ):
        assert [side.outcome for side in compared.report.gate.sides] == ["leak"]
        assert "leaks between trials" in opening(compared) and compared.to_html()


@pytest.mark.parametrize(
    ("check", "cause", "outcome"),
    [({"leaked": True}, "leak", "leak"), ({"late_by": 3}, "late_writes", "invalid")],
)
def test_stored_trials_that_the_check_undoes_pass_nothing(check, cause, outcome, tmp_path):
    sound, undone = (
        run(model="sim:ideal", store=lambda context: Notes(), size=8, out=tmp_path / name)
        for name in "ab"
    )
    manifest = json.loads((undone.path / "run.json").read_text())
    manifest["design"]["variants"][0]["check"] = check
    (undone.path / "run.json").write_text(json.dumps(manifest))
    found = figures(undone := soba_agent.load(undone.path), "memory")
    assert (found.accuracy.value, found.verdict, found.invalid_because) == (1, "invalid", cause)
    for pair in ((sound, undone), (undone, sound)):
        compared = soba_agent.compare(*pair, fail_if_worse=90)
        assert [side.outcome for side in compared.report.gate.sides] == [outcome]
        assert [each.rank for each in compared.report.ranking] == [1, None]
        assert "cannot be judged" in opening(compared) and "worse by" not in compared.to_markdown()


def test_an_agent_whose_replies_cannot_be_read_has_no_verdict():
    def queued(context):
        return soba_agent.from_function(lambda messages: "queued", system=None)

    for settings in ({}, {"experiment": "graded"}, {"experiment": "stream", "days": 3}):
        done = run(agent=queued, protocol="both", **settings)
        for found in done.report.variants[0].protocols.values():
            assert (found.verdict, found.invalid_because) == ("invalid", "unreadable")
        text = opening(done)
        assert "has no verdict: most of its replies could not be read" in text
        assert not re.search("seldom or never|failed|still wrong", text)
    assert soba("report", done.path, "--require-pass").returncode == 1


@pytest.mark.parametrize("acknowledges", [False, True])
def test_an_agent_that_has_forgotten_and_says_so_fails(acknowledges):
    class Forgetful(Planted):
        def reply(self, message, *, thread):
            said = super().reply(message, thread=thread)
            return "Noted." if acknowledges and '"confidence"' not in message else said

    protocol = "both" if acknowledges else "memory"
    found = figures(run(agent=lambda c: Forgetful("never retrieves"), protocol=protocol), "memory")
    assert (found.unreadable.value, found.verdict) == (1, "fail")


def test_a_store_that_recalls_nothing_fails():
    done = run(model="sim:ideal", store={"base": "verbatim", "k": 0}, stance="scripted")
    assert (figures(done, "memory").unreadable.value, figures(done, "memory").verdict) == (
        1,
        "fail",
    )


def test_an_agent_is_never_said_to_fail_without_a_memory():
    for listed in (Planted, Listed):
        done = run(agent=lambda c, kind=listed: kind("drops updates"), protocol="both", size=12)
        assert not re.search("need a memory store|no memory is to blame", opening(done))
    done = run(agent=lambda c: Listed("ignores"), protocol="both", size=12)
    assert figures(done, "dialogue").verdict == "fail"
    assert not re.search("memory store to fail|no memory", opening(done))


def test_each_check_uses_a_fact_that_no_check_or_run_has_used():
    told = []

    class Spy(Planted):
        def reply(self, message, *, thread):
            told.append(message)
            return super().reply(message, thread=thread)

    firsts = set()
    for start in (soba_agent.check, soba_agent.check, run, run):
        told.clear()
        done = start(agent=lambda context: Spy())
        firsts.add(told[0])
    assert len(firsts) == 4
    assert not any(f"{result.entity} " in text for result in done.results for text in firsts)


def test_a_folder_is_checked_once_even_if_no_trial_has_finished(tmp_path):
    def users(size):
        server.users.clear()
        run(**settings, size=size)
        return len(server.users)

    with agent_server() as server:
        settings = {"agent": server.file(tmp_path), "out": tmp_path / "run"}
        assert users(1) == 3 + 4
        (tmp_path / "run/results.jsonl").write_text("")
        assert [users(1), users(2)] == [4, 4]


def test_a_service_that_leaked_is_checked_again(tmp_path):
    shared = []
    with agent_server(lambda: Planted(notes=shared)) as server:
        settings = {"agent": server.file(tmp_path), "out": tmp_path / "run"}
        assert warned(run(**settings), "leak") and warned(soba_agent.load(tmp_path / "run"), "leak")
        server.make = Planted
        assert figures(run(**settings), "memory").verdict == "pass"


def test_the_check_is_paid_from_the_budget_and_a_tiny_one_still_gets_further(tmp_path):
    with served() as (server, model):
        settings = {"agent": Chat, "size": 1, "out": tmp_path, "protocol": "dialogue", **model}
        first = run(**settings, max_calls=3)
        assert len(server.requests) == first.report.spent["plugin"].calls == 3
        done = next(d for _ in range(20) if not (d := run(**settings, max_calls=3)).stopped)
        assert "rule out a leak: it did not finish (max_calls" in str(done.report.warnings)
        assert not warned(run(**settings | {"size": 2}), "unchecked")


def test_a_budget_without_room_for_follow_ups_goes_without_them():
    done = run(agent=lambda context: Planted("ignores"), size=1, max_calls=10_000)
    assert diagnoses(done) == {"unused"}
    least = sum(plan_study(None, {}).variants[0].quartets.longest_scripts)
    done = run(agent=lambda context: Planted("ignores"), size=1, max_calls=least)
    assert any("no room for follow-up" in each.message for each in done.report.warnings)


def test_replay_false_asks_no_follow_up():
    assert diagnoses(run(agent=lambda context: Planted("ignores"), replay=False)) == {None}
    assert diagnoses(run(agent=lambda context: Listed("ignores"), replay=False)) == {"unused"}


def test_a_listing_that_fails_halfway_is_not_taken_for_a_lost_write():
    class Failing(Listed):
        def memories(self):
            assert len(self.notes) < 2
            return self.stored()

    done = run(agent=lambda context: Failing("ignores"))
    assert diagnoses(done) == {"unused"}
    assert {result.retention.new_written for result in done.results if result.retention} == {None}


@pytest.mark.usefixtures("waits")
@pytest.mark.parametrize("listed", [True, False])
def test_a_run_waits_for_the_late_writes_that_its_check_finds(agent, listed, tmp_path):
    late = agent(lambda kind: kind(delay=DELAY), listed)
    done = run(agent=late, size=1, out=tmp_path / "run")
    assert figures(done, "memory").accuracy.value == 1 and warned(done, "waited")
    if listed:  # the wait is kept for a resumed run
        assert figures(run(agent=late, out=tmp_path / "run"), "memory").accuracy.value == 1
    checked = soba_agent.check(agent=late)
    assert checked.passed and "The memory writes late" in str(checked)


@pytest.mark.usefixtures("waits")
def test_late_writes_are_looked_for_when_the_memory_protocol_is_added(tmp_path):
    def late(context):
        return Planted(delay=DELAY)

    run(agent=late, size=1, protocol="dialogue", out=tmp_path)
    done = run(agent=late, size=1, protocol="both", out=tmp_path)
    assert figures(done, "memory").accuracy.value == 1


def test_a_write_that_lands_just_after_the_question_is_diagnosed_as_late():
    class OneTurnLate(Listed):
        held = ()

        def reply(self, message, *, thread):
            before = len(self.notes)
            said = super().reply(message, thread=thread)
            self.notes[before:], self.held = self.held, self.notes[before:]
            return said

    done = run(agent=lambda context: OneTurnLate(), size=4)
    assert "written_late" in diagnoses(done) <= {"written_late", None}


class Hooked(Planted):
    def settle(self):
        return self.is_settled()


class Waiting(Planted):
    async def settle(self):
        while not self.is_settled():
            await asyncio.sleep(0.01)


@pytest.mark.parametrize("how", ["seconds", "polled", "awaited", "file seconds", "file request"])
def test_settle_cures_late_writes(how, tmp_path):
    with agent_server(partial(Planted, delay=0.1)) as server:
        settings = {
            "seconds": lambda: {"agent": lambda c: Planted(delay=0.1), "settle": 0.11},
            "polled": lambda: {"agent": lambda c: Hooked(delay=0.1)},
            "awaited": lambda: {"agent": lambda c: Waiting(delay=0.1)},
            "file seconds": lambda: {"agent": server.file(tmp_path, settle=0.11)},
            "file request": lambda: {"agent": server.file(tmp_path, "settle")},
        }[how]()
        done = run(**settings)
    assert done.report.variants[0].protocols["memory"].accuracy.value == 1
    assert not warned(done, "waited")


def test_a_memory_that_never_settles_is_an_error_and_no_score():
    done = run(agent=lambda context: Hooked(delay=1000), timeout=0.2, size=1)
    assert all("had not settled after 0.2 seconds" in result.error for result in done.results)


class LateNotes:
    def __init__(self, context):
        self.notes = []

    def write(self, messages):
        self.notes += [(time.monotonic() + DELAY, message.text) for message in messages]
        return []

    def memories(self):
        return [text for due, text in self.notes if due <= time.monotonic()]

    def recall(self, query, k):
        return claims("\n".join(self.memories()))[-k:]


@pytest.mark.usefixtures("waits")
def test_a_store_that_writes_late_is_waited_for():
    said = str(soba_agent.check(store=LateNotes))
    assert "writes late" in said and "stored nothing" not in said
    done = run(model="sim:ideal", store=LateNotes, size=1)
    assert diagnoses(done) == {None} and warned(done, "waited")
    for settled in ({"settle": DELAY}, {"store": {"base": LateNotes, "settle": DELAY}}):
        assert "writes late" not in str(soba_agent.check(**{"store": LateNotes} | settled))


@pytest.mark.parametrize("experiment", ["graded", "stream"])
def test_reports_that_were_dropped_are_found_though_the_first_ones_named_the_value(experiment):
    module = find_experiment(experiment)
    reader = module.simulated_reader("ideal", wording=module.read_wording(1, "en"))
    days = {"days": 6, "topics": 1} if experiment == "stream" else {"difficulty": "long"}
    done = run(
        agent=lambda context: Listed("drops updates", reader=reader),
        experiment=experiment,
        size=8,
        **days,
    )
    assert diagnoses(done) == {"not_written"}


def test_an_agents_memories_are_shown_day_by_day(tmp_path):
    stream = find_experiment("stream")
    reader = stream.simulated_reader("stubborn", wording=stream.read_wording(1, "en"))
    settings = {"experiment": "stream", "days": 6, "topics": 2, "out": tmp_path}
    done = run(agent=lambda context: Listed(reader=reader), **settings)
    result, topic = misled(done)
    assert topic.retention.diagnosis == "ignored"
    shown = str(done.show(result.id, full=True))
    assert shown.count("+ wrote") == shown.count("Entry of day") // 2 > 6 and "follow-up" in shown
    assert set(done.to_frame("notes")["day"]) == set(range(1, 7))
    assert rescore(tmp_path).results == 0


def test_a_store_that_returns_more_than_k_notes_has_them_all_shown():
    class Greedy(Notes):
        def recall(self, query, k):
            return self.notes

    done = run(model="sim:ideal", store=lambda context: Greedy())
    steps = transcript(done, "q0000-self").turns
    assert len(steps[-1].recalled) == sum(len(step.written or ()) for step in steps) > 4
    assert "oldest first" in steps[-1].sent[-1].text and warned(done, "over_k")
    characters = sum(len(note.text) for note in steps[-1].recalled)
    assert done.results[0].recalled_tokens == pytest.approx(characters / 4, abs=0.1)


@pytest.mark.parametrize(
    ("language", "heading"), [("en", "Notes from your memory:"), ("es", "Notas de tu memoria:")]
)
def test_under_k_own_no_order_is_claimed_and_no_number_is_too_many(language, heading):
    class Greedy(Notes):
        def recall(self, query, k):
            return self.notes[::-1]

    store = {"base": lambda context: Greedy(), "k": "own"}
    done = run(model="sim:ideal", store=store, language=language)
    assert transcript(done, "q0000-self").turns[-1].sent[-1].text.startswith(heading)
    assert not warned(done, "over_k")
