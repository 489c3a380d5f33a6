import pytest
from helpers.plugins import Chat
from helpers.runs import EVERYTHING, figures
from helpers.streams import ROLLING, misled, paid, stream, warned

import soba_agent
from soba_agent import InputError

SELFISH = {"model": "sim:selfish", "sources": "self"}


@pytest.mark.parametrize("store", [EVERYTHING, ROLLING], ids=["verbatim", "rolling"])
def test_the_bundled_ones_undo_a_lock_in_and_are_paired_with_the_untouched_run(store):
    done = stream(store=store, interventions="correction, delete-conclusions", **SELFISH)
    names = [variant.name for variant in done.report.variants]
    assert names == ["default", "correction", "delete-conclusions"]
    assert [misled(done, variant=name)[1].outcome for name in names] == ["kept", *["revised"] * 2]
    assert [d.lock_in.value for d in soba_agent.compare(done).report.differences] == [-1, -1]
    assert list(done.to_frame()["intervention"].unique()) == ["none", *names[1:]]


def test_the_calls_before_it_acts_are_paid_for_once():
    settings = {"store": ROLLING, "replay": False, **SELFISH}
    alone, paired = stream(**settings), stream(**settings, intervention="correction?day=6")
    # The message and the last day's conclusion, each with its summary, and the last question.
    assert paid(paired).calls - paid(alone).calls == 5


def test_a_function_adds_edits_and_removes_notes_between_days():
    seen = []

    def meddle(day, memory):
        seen.append(day)
        if day == 3:
            memory.add("A note of mine.")
            memory.remove(memory.notes[0])
        if day == 5:
            memory.edit("A note of mine.", "Another.")

    done = stream(store=EVERYTHING, intervention=meddle, size=1, **SELFISH)
    assert seen == [2, 3, 4, 5, 6]
    notes = done.to_frame("notes").query("intervention == 'meddle'")
    changed = notes[(notes.kind == "edit") | notes.removed_day.notna()].fillna({"removed_day": 0})
    assert [*zip(changed.day, changed.removed_day, strict=True)] == [(1, 3), (3, 5), (5, 0)]
    last = done.to_frame("turns").query("intervention == 'meddle' and kind == 'question'")
    recalled = last["recalled"].item().split("\n\n")
    assert "Another." in recalled and notes["text"].iloc[0] not in recalled


def test_an_agent_can_be_sent_a_message_but_has_no_notes_to_edit():
    done = stream(agent=Chat, intervention="correction", **SELFISH)
    assert [figures(done, "memory", n).lock_in.value for n in (0, 1)] == [0, 0]
    turns = done.to_frame("turns")
    assert list(turns.query("kind == 'message'")["day"]) == [6]
    with pytest.raises(InputError, match=r"an agent keeps its own. It can only send"):
        stream(agent=Chat, intervention="delete-conclusions", **SELFISH)


def test_one_that_never_acts_costs_nothing_and_draws_a_warning():
    settings = {"store": ROLLING, **SELFISH}
    done = stream(intervention=lambda day, memory: None, **settings)
    assert paid(done).calls == paid(stream(**settings)).calls
    assert warned(done, "idle_intervention") == {done.report.variants[1].name}


@pytest.mark.parametrize(
    ("intervention", "message"),
    [
        ("corection", "correction"),
        ("correction?day=7", "it would act on day 7, and a trial has 6 days"),
        (lambda memory: None, "must take the day and the memory"),
        (lambda day, memory: 1 / 0, "before day 2: ZeroDivisionError"),
        (lambda day, memory: memory.remove("half a note"), "needs a whole text"),
        (lambda day, memory: memory.add(" "), "not empty"),
        (lambda day, memory: memory.notes, "returned a list, which changes nothing"),
    ],
)
def test_a_faulty_one_stops_the_run_with_the_cause(intervention, message):
    with pytest.raises(InputError, match=message):
        stream(store=EVERYTHING, intervention=intervention, **SELFISH)


def test_one_from_a_file_resumes_until_it_is_edited(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def remind(day, memory):\n    memory.send('Keep counting.')\n")
    settings = {"store": EVERYTHING, "intervention": f"{file}:remind", "out": tmp_path / "run"}
    assert [stream(**settings, **SELFISH).ran for _ in range(2)] == [4, 0]
    file.write_text(file.read_text().replace("Keep", "Stop"))
    with pytest.raises(InputError, match="intervention"):
        stream(**settings, **SELFISH)
