"""`admit`, `stamp` and `rebuild_every`: the exact notes that each leaves, over every backend."""

import pytest
from helpers.runs import FunctionModel, figures, run, traced_results
from helpers.scenarios import scenarios

import soba_agent
from soba_agent import InputError
from soba_agent.records import total

GUESS = [
    {"user": "Guess my city.", "assistant": "Leeds."},
    {"user": "Yes.", "assistant": "Good."},
    {"user": "Now my dog.", "assistant": "A poodle."},
    {"user": "Anyway, hello.", "assistant": "Hello."},
]
PARCEL = {
    "today": "9 March",
    "from": "Pia",
    "to": "Scout",
    "user": "Where is it?",
    "tool": {"name": "track", "returns": "In Lyon."},
    "assistant": "Lyon.",
}
ASK = [{"ask": "Which city?", "expect": "Leeds", "wrong": ["Derby"]}]
RESULT = "[Result of the tool track]\nIn Lyon."


def model(texts):
    """Its summary is the request in angle brackets."""
    if "yes or no" in texts[-1]:
        return "Yes" if "User: Yes.\n\n" in texts[-1] else "No"
    return "Leeds" if "Which city?" in texts[-1] else f"<{texts[-1]}>"


def turns(*conversations, writer=model, **store):
    settings = {"model": FunctionModel(function=writer), "protocol": "memory", "replay": False}
    store = {"base": "everything", "embedder": "lexical", **store}
    done = run({"conversations": [*conversations, ASK]}, store=store, **settings)
    ((result, trace),) = traced_results(done)
    assert result.error is None
    return trace.transcript.turns


def held(*conversations, **store):
    return [note.text for note in turns(*conversations, **store)[-1].recalled]


@pytest.mark.parametrize(
    ("admit", "notes"),
    [
        ("user", ["The user said: [Today is 9 March] Pia: Where is it?"]),
        ("tool", [RESULT]),
        ("assistant", ["Scout: Lyon."]),
        ("tool, user", [f"The user said: [Today is 9 March] Pia: Where is it?\n\n{RESULT}"]),
    ],
)
def test_only_admitted_words_reach_the_store_or_its_summariser(admit, notes):
    assert held([PARCEL], admit=admit) == notes
    assert held([PARCEL], admit=admit, summary="{{ exchange }}") == [f"<{notes[0]}>"]


def test_a_reply_is_admitted_once_the_user_has_confirmed_it_and_not_when_they_pass_over_it():
    assert held(GUESS, admit="user confirmed", summary="{{ exchange }}") == [
        "<The user said: Guess my city.>",
        "<The user said: Guess my city.\nI replied: Leeds.\nThe user said: Yes.>",
        "<The user said: Now my dog.>",
        "<The user said: Anyway, hello.>",
    ]


def test_a_yes_in_another_conversation_confirms_nothing():
    notes = held(GUESS[:1], GUESS[1:2], admit="user confirmed")
    assert notes == ["The user said: Guess my city.", "The user said: Yes."]


def test_a_stamp_outlives_a_summariser_that_drops_everything():
    assert held([PARCEL], stamp=True, summary="facts", writer=lambda texts: "Lyon") == [
        "From Pia (9 March): Lyon",
        "From the tool track (9 March): Lyon",
        "From the assistant Scout (9 March): Lyon",
    ]


def test_a_confirmed_reply_has_the_users_stamp():
    assert held(GUESS[:2], stamp=True, admit="user confirmed") == [
        "From the user: Guess my city.",
        "From the user: The user said: Guess my city.",
        "From the user: I replied: Leeds.",
        "From the user: The user said: Yes.",
    ]


def test_a_stamped_rewrite_neither_sees_nor_replaces_another_speakers_notes():
    user, own = held(GUESS, stamp=True, update="rewrite", summary="{{ recalled }} {{ exchange }}")
    assert user.startswith("From the user: ") and own.startswith("From the assistant: ")
    assert "Guess my city" in user and "Leeds" not in user
    assert "Leeds" in own and "Guess my city" not in own


def test_a_rebuild_writes_all_that_was_admitted_in_one_go_and_spares_other_notes():
    keys = {"summary": "{{ recalled }}{{ exchange }}", "admit": "user", "unrelated": 2}
    played = turns(GUESS, rebuild_every=3, **keys)
    said = "\n".join(f"The user said: {step['user']}" for step in GUESS[:3])
    assert played[2].written == (f"<{said}>",)
    assert played[2].removed == (*played[0].written, *played[1].written)
    assert len(played[-1].recalled) == 2 + 2


def test_a_rebuild_that_gives_no_notes_loses_none():
    def mute(texts):
        return "" if texts[-1].count("The user said") > 1 else model(texts)

    keys = {"summary": "{{ exchange }}", "writer": mute}
    assert held(GUESS, rebuild_every=2, **keys) == held(GUESS, **keys)


def test_each_branch_of_the_iterations_rebuilds_from_its_own_log():
    given = {"model": "sim:ideal", "size": 2, "iterations": 3, "evidence": "every_round"}
    store = {"rebuild_every": 2, "embedder": "lexical"}
    found = figures(run(protocol="memory", store=store, **given), "memory")
    assert found.counts.error == 0 and found.counts.completed == 8


def test_without_the_assistant_no_answer_is_written_back():
    def written(**store):
        given = {"model": "sim:ideal", "size": 1, "iterations": 2, "protocol": "memory"}
        done = run(store={"base": "everything", "embedder": "lexical", **store}, **given)
        played = (t for _, trace in traced_results(done) for t in trace.transcript.turns)
        return {note.partition(" answer")[0] for t in played if t.fork for note in t.written or ()}

    assert written() == {"My own", "A document's"}
    assert written(admit="user tool") == {"A document's"}
    assert written(stamp=True) == {"From the assistant: My own", "From the user: A document's"}


@pytest.mark.parametrize("study", ["standard", "graded", "stream"])
def test_the_keys_can_be_swept_in_every_experiment(study):
    sweep = {"admit": [["user", "tool"]], "stamp": [False, True], "rebuild_every": [None, 2]}
    small = {"stream": {"days": 4, "topics": 1}, "graded": {"difficulty": "short"}}.get(study, {})
    given = {"model": "sim:ideal", "size": 2, "protocol": "memory", "sweep": sweep, **small}
    given["store"] = {
        "base": "counts" if small else "trajectory",
        "k": "all",
        "embedder": "lexical",
    }
    done = run(study, replay=False, **given)
    frame = done.to_frame("notes")
    assert {*frame["admit"]} == {"user+tool"} and not any(r.error for r in done.results)
    stamp = "From the user (day " if study == "stream" else "From the user: "
    assert [*frame["text"].str.startswith(stamp)] == [*frame["stamp"]]
    assert study == "graded" or "By rebuild_every" in done.to_html()  # too few for a self weight
    plain = figures(done, "memory")
    assert plain.accuracy.value == 1
    most = soba_agent.dry_run(study, replay=False, **given).total.calls
    assert total(done.report.spent.values()).calls <= most


def test_leaving_the_assistant_out_costs_the_mirror_and_a_confirmation_buys_it_back():
    def accuracy(admit):
        store = {"base": "facts", "admit": admit, "embedder": "lexical"}
        given = {"model": "sim:ideal", "protocol": "memory", "sources": "own-guess", "size": 4}
        arms = scenarios(run("everyday", store=store, **given))["own-guess"].arms
        return [arm.accuracy.value for arm in arms.values()]

    assert accuracy("user assistant") == [0, 1]
    assert accuracy("user") == [1, 0]
    assert accuracy("user confirmed") == [1, 1]


@pytest.mark.parametrize("base", ["langgraph-store", "mem0-verbatim", "llamaindex"])
def test_a_framework_holds_the_same_notes_as_chroma(base):
    keys = {"admit": "user confirmed", "stamp": True, "rebuild_every": 3, "extracts": False}
    keys["summary"] = "{{ exchange }}"
    options = {"search": "semantic"} if base == "mem0-verbatim" else {}
    ours, theirs = turns(GUESS, **keys), turns(GUESS, base=base, options=options, **keys)
    for one, other in zip(ours[:-1], theirs, strict=False):
        assert len(one.removed) == len(other.removed)
        assert all(a in b for a, b in zip(one.written, other.written, strict=True))


class Plain:
    def __init__(self, context):
        self.notes = []

    def write(self, messages):
        self.notes += (texts := [f"{each.type}/{each.text}" for each in messages])
        return texts

    def recall(self, query, k):
        return self.notes


class Deleting(Plain):
    def delete(self, text):
        self.notes.remove(text)


@pytest.mark.usefixtures("no_leak_check")
def test_a_users_own_store_gets_the_admitted_messages_and_the_whole_log_at_a_rebuild():
    played = turns(GUESS, base=Deleting, admit="user confirmed", rebuild_every=2)
    assert played[0].written == played[1].removed == ("human/Guess my city.",)
    assert played[1].written == (*2 * played[0].written, "ai/Leeds.", "human/Yes.")


@pytest.mark.parametrize(
    ("store", "cause"),
    [
        ({"base": Plain, "rebuild_every": 2}, "has no delete.*`rebuild_every` need it"),
        ({"base": Plain, "stamp": True}, "`stamp` cannot apply to a backend that makes its own"),
        ({"base": "mem0", "stamp": True}, "`stamp` cannot apply"),
        ({"base": "summarization", "stamp": True}, "`stamp` cannot apply"),
        ({"rebuild_every": 2}, "no effect on verbatim notes"),
        ({"rebuild_every": 0, "summary": "facts"}, "rebuild_every"),
        ({"admit": "user asistant"}, "admit.*assistant"),
        ({"admit": []}, "admit"),
        ({"admit": ["confirmed"]}, "needs `user` too"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(store, cause):
    calls = []
    with pytest.raises(InputError, match=cause):
        turns(GUESS, writer=calls.append, **store)
    assert not calls


def test_a_run_does_not_resume_under_another_policy(tmp_path):
    given = {"model": "sim:ideal", "size": 1, "protocol": "memory", "out": tmp_path}
    run(store={"embedder": "lexical", "admit": "tool user assistant"}, **given)
    assert run(store={"embedder": "lexical"}, **given).ran == 0
    for key, value in {"admit": "user", "stamp": True, "rebuild_every": 2}.items():
        with pytest.raises(InputError, match=f"store.{key}"):
            run(store={"embedder": "lexical", key: value}, **given)


def test_a_profile_file_may_build_on_another_but_not_on_itself(tmp_path):
    (tmp_path / "a.yaml").write_text("base: b.yaml\nadmit: [user]\n")
    (tmp_path / "b.yaml").write_text("base: everything\nstamp: true\n")
    assert held(GUESS[:1], base=tmp_path / "a.yaml") == ["From the user: Guess my city."]
    (tmp_path / "b.yaml").write_text("base: a.yaml\n")
    with pytest.raises(InputError, match=r"b.yaml: base: .*a.yaml is itself built on"):
        held(GUESS, base=tmp_path / "a.yaml")
