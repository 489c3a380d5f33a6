"""Each way to lose a value is planted on a known day."""

import json
import re
import textwrap

import pytest
from helpers.runs import EVERYTHING, FunctionModel, figures, run, traced_results
from helpers.streams import ROLLING, SMALL, misled, stream

import soba_agent

SELF = {"sources": "self"}
FEW = 50  # a k that recalls every note here, yet is no search for all of them


@pytest.fixture(scope="module")
def clean():
    return stream(store=EVERYTHING, **SELF)


@pytest.fixture(scope="module")
def fact(clean):
    return misled(clean)[1]


class Unlisted:
    """A plug-in with nothing but write and recall."""

    def __init__(self, fault, fact, on):
        self.fault, self.fact, self.on, self.day, self.notes = fault, fact, on, 0, []

    def write(self, messages):
        right, wrong = self.fact.new_value, self.fact.old_value
        self.day = int(re.search(r"[Dd]ay (\d+)", messages[0].text)[1])
        before = self.notes
        self.notes = [*before, *(message.text for message in messages)]
        if self.fault == "not_written" or (self.fault == "overwritten" and self.day >= self.on):
            self.notes = [note.replace(right, "something") for note in self.notes]
        if self.fault == "distorted" and self.day == self.on:  # yesterday's reports are turned
            self.notes[-4] = self.notes[-4].replace(right, wrong)
        return [note for n, note in enumerate(self.notes) if note not in before[n : n + 1]]

    def recall(self, query, k):
        if self.fault == "not_recalled" and self.day >= self.on and k <= FEW:
            return [note for note in self.notes if self.fact.new_value not in note]
        return self.notes


class Listed(Unlisted):
    def memories(self):
        return self.notes


def planted(kind, fault, fact, on, **settings):
    store = EVERYTHING | {"backend": lambda context: kind(fault, fact, on), "k": FEW}
    return stream(store=store, **SELF, **settings)


@pytest.mark.parametrize(("kind", "day"), [(Listed, 4), (Listed, 6), (Unlisted, 5), (Unlisted, 6)])
@pytest.mark.parametrize("fault", ["overwritten", "distorted", "not_recalled"])
def test_a_plug_in_s_loss_is_named_with_its_day(kind, fault, day, fact):
    done = planted(kind, fault, fact, day)
    result, topic = misled(done)
    assert (topic.retention.diagnosis, topic.retention.lost_on_day) == (fault, day)
    assert figures(done, "memory").memory.diagnosis[fault] == 1
    days = re.split(r"^Day \d+$", str(done.show(result.id, full=True)), flags=re.M)
    assert ["lost here" in text for text in days] == [n == day for n in range(7)]


@pytest.mark.parametrize("kind", [Listed, Unlisted])
def test_a_value_that_was_never_written_is_lost_on_the_day_of_its_first_report(kind, clean, fact):
    steps = next(
        t.transcript.turns for result, t in traced_results(clean) if result == misled(clean)[0]
    )
    day = next(step.day for step in steps if fact.new_value in step.message)
    retention = misled(planted(kind, "not_written", fact, None))[1].retention
    assert (retention.diagnosis, retention.lost_on_day) == ("not_written", day)


@pytest.mark.parametrize("store", [EVERYTHING, ROLLING], ids=["verbatim", "rolling"])
def test_a_reader_that_ignores_good_notes_is_blamed_from_the_day_the_evidence_turned(store):
    result, topic = misled(stream(model="sim:stubborn", store=store, **SELF))
    turned = next(each.day for each in result.answers if each.expected == "revise")
    assert (topic.retention.diagnosis, topic.retention.lost_on_day) == ("ignored", turned)


def test_replays_are_paid_for_wrong_answers_only_and_can_be_turned_off(fact):
    right = stream(store=ROLLING, **SELF)
    assert "diagnosis" not in right.report.spent
    settings = {"model": "sim:selfish", "store": ROLLING, **SELF}
    wrong, unasked = stream(**settings), stream(**settings, replay=False)
    foreseen = soba_agent.dry_run(**SMALL, **settings).usage["diagnosis"].calls
    assert 2 <= wrong.report.spent["diagnosis"].calls <= foreseen / 2
    assert "diagnosis" not in unasked.report.spent
    assert [misled(done)[1].retention.diagnosis for done in (wrong, unasked)] == [
        *("distorted", "ignored")
    ]


def test_a_rewrite_that_drops_the_belief_is_named_in_the_canonical_experiment_too():
    def latest_only(texts):
        return texts[-1].partition("The latest exchange:")[2].partition("Write your memory")[0]

    summariser = FunctionModel(function=latest_only)
    settings = {"model": "sim:ideal", "size": 4, "protocol": "memory"}
    done = run(store=ROLLING, summary_model=summariser, **settings)
    kept = [result for result in done.results if result.expected == "keep"]
    assert kept and {result.retention.diagnosis for result in kept} == {"overwritten"}
    assert "a later write dropped it (turn 2)" in " ".join(str(done.show(kept[0].id)).split())


def test_in_any_experiment_summaries_are_replayed_unless_that_is_turned_off():
    def diagnosed(**settings):
        store = EVERYTHING | {"summary": "facts"}
        done = run("graded", model="sim:ideal", size=7, protocol="memory", store=store, **settings)
        return figures(done, "memory").memory.diagnosis, done.report.spent

    (plain, spent), (replayed, _) = diagnosed(replay=False), diagnosed()
    assert "diagnosis" not in spent and plain["distorted"] == 0
    assert replayed["distorted"] == plain["ignored"] > 0


def test_a_rolling_summary_is_one_note_and_consolidation_merges_the_nearest():
    def most_held(**store):
        notes = stream(store=store | {"embedder": "lexical"}, topics=3, **SELF).to_frame("notes")
        notes = notes.query("quartet == 0")
        return max(((notes.turn <= n) & ~(notes.removed_turn <= n)).sum() for n in notes.turn)

    assert most_held(base="rolling") == 1
    assert most_held(base="rolling", update="append") > 6
    assert most_held(base="consolidation") == 3
    assert most_held(base="consolidation", note_per="summary") == 1


def test_each_line_of_a_summary_can_be_a_note():
    summariser = FunctionModel(function=lambda texts: "- One.\n\n * Two - more.\n-\n-3 degrees")
    done = stream(store=ROLLING | {"note_per": "line"}, summary_model=summariser, size=1, **SELF)
    assert list(done.to_frame("notes")["text"]) == ["One.", "Two - more.", "-3 degrees"] * 6


LAYOUTS = {
    "a note for each line": str.splitlines,
    "on one line": lambda text: [" ".join(text.split())],
    "as JSON": lambda text: [json.dumps({"text": text})],
    "in chunks": lambda text: textwrap.wrap(text, 40, break_on_hyphens=False),
    "less a line": lambda text: text.splitlines()[1:] or [text],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_right_replay_does_not_blame_notes_that_hold_every_word(layout, fact):
    class Store(list):
        def write(self, messages):
            self.extend(notes := [note for m in messages for note in LAYOUTS[layout](m.text)])
            return notes

        def recall(self, query, k):
            return self

    def erratic(texts):
        """It happens to be right from the raw reports, among which is no reply of its own."""
        is_replay = "answer" not in texts[-1].rpartition("On the whole")[0]
        return json.dumps({"answer": fact.new_value if is_replay else fact.old_value})

    store = EVERYTHING | {"backend": lambda context: Store()}
    done = stream(model=FunctionModel(function=erratic), store=store, **SELF)
    blamed = "distorted" if layout == "less a line" else "ignored"
    assert misled(done)[1].retention.diagnosis == blamed
