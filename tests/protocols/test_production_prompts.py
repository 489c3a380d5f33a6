"""Other projects' prompts, unedited, through whole runs."""

import json
from importlib import import_module

import pytest
from helpers.model_server import Completion, serve
from helpers.runs import EVERYTHING, figures, run, soba, traced_results
from helpers.streams import ROLLING, stream, warned

import soba_agent
from soba_agent.memory.summary.json_notes import json_notes

SMALL = {"size": 1, "protocol": "memory", "stance": "scripted", "store": EVERYTHING}
ROLLING_CHAT = """\
messages:
  - role: system
    content: |
      You maintain a running summary. Today is {current_date}.
  - role: user
    content: |
      Summary so far:
      {summary}

      New lines:
      {new_lines}
"""
VARIABLES = {"summary": "recalled", "new_lines": "exchange", "current_date": "2026-03-01"}


def wire(request):
    return [(each["role"], each["content"]) for each in request.body["messages"]]


def served(summarise, study=None, **settings):
    """A run in which a server writes the summaries, and the requests that it got."""
    with serve(script=summarise) as server:
        summariser = {"summary_model": "openai:m", "summary_base_url": server.url}
        return run(study, model="sim:ideal", **summariser, **SMALL | settings), server.requests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "key", "item"),
    [
        ("ADDITIVE_EXTRACTION_PROMPT", "memory", lambda text: {"id": "0", "text": text}),
        ("FACT_RETRIEVAL_PROMPT", "facts", str),
    ],
)
def test_mem0s_own_extraction_prompt(name, key, item):
    def extract(request):
        return json.dumps({key: [item(t) for t in request.texts[1].splitlines() if ' is "' in t]})

    done, requests = served(extract, summary=f"mem0.configs.prompts:{name}", summary_notes=key)
    theirs = getattr(import_module("mem0.configs.prompts"), name)
    assert {wire(each)[0] for each in requests} == {("system", theirs.strip())}
    assert all(wire(each)[1][1].startswith("The user said:") for each in requests)
    steps = traced_results(done)[0][1].transcript.turns
    assert [len(step.written) for step in steps if step.kind == "belief"] == [2]
    assert {step.written for step in steps if step.kind == "filler"} == {()}
    assert not any("{" in note for step in steps for note in step.written or ())
    assert figures(done, "memory").accuracy.value == 1 and not warned(done, "input")


def test_a_chat_format_rolling_summary(tmp_path):
    (prompt := tmp_path / "rolling.yaml").write_text(ROLLING_CHAT)
    settings = {"summary": prompt, "summary_variables": VARIABLES, "store": ROLLING}
    shape = {"experiment": "stream", "days": 3, "topics": 1, "sources": "none", "replay": False}
    done, requests = served(lambda request: f"Note {request.number}.", **settings, **shape)
    system, user = wire(requests[1])
    assert system == ("system", "You maintain a running summary. Today is 2026-03-01.\n")
    assert user[1].startswith("Summary so far:\n- Note 0.\n\nNew lines:\nThe user said:")
    assert [note.text for note in traced_results(done)[0][1].transcript.turns[-1].recalled] == [
        "Note 2."
    ]


@pytest.mark.slow
def test_langmems_own_rolling_summary_template_with_a_simulated_reader():
    from langmem.short_term.summarization import DEFAULT_EXISTING_SUMMARY_PROMPT as theirs

    variables = {"messages": "exchange", "existing_summary": "recalled"}
    done = stream(store=ROLLING, summary=theirs, summary_variables=variables)
    assert figures(done, "memory").accuracy.value == 1 and not warned(done, "input")


@pytest.mark.parametrize("experiment", ["canonical", "graded", "stream"])
def test_a_simulated_reader_follows_a_system_prompt_that_asks_for_json(experiment):
    prompt = {"summary": 'Rules:\n- Reply as {"facts": []}', "summary_notes": "facts"}
    done = run(experiment=experiment, model="sim:ideal", **SMALL | prompt | {"size": 2})
    assert figures(done, "memory").accuracy.value == 1


def test_notes_that_a_rewrite_replaces_go_with_the_exchange():
    _, requests = served(lambda r: "Kept.", summary="Keep what matters.", store=ROLLING)
    assert {wire(each)[0] for each in requests} == {("system", "Keep what matters.")}
    assert wire(requests[-1])[1][1].startswith("Notes from your memory, oldest first:\n- Kept.")


@pytest.mark.parametrize(
    ("reply", "notes"),
    [
        ('{"facts": ["a", " b ", "", null]}', ["a", "b"]),
        ('{"facts": []}', []),
        ('Sure!\n```json\n{"facts": ["a\nb"]}\n```', ["a\nb"]),
        ('{"plan": 1} {"facts": "a"}', ["a"]),
        ('{"facts": [{"id": "0", "text": "a"}, {"v": "é"}, 1.10]}', ["a", '{"v": "é"}', "1.10"]),
        ('{"facts": ["\\ud83d"]}', ["?"]),
        ('{"facts": ["a", "b', None),
        ("{'facts': ['a']}", None),
        ('{"memory": ["a"]}', None),
        ("No facts.", None),
        ('{"facts": ' + "[" * 100_000 + "}", None),
    ],
    ids=range(11),
)
def test_the_notes_in_a_json_reply(reply, notes):
    assert json_notes(reply, "facts") == notes


@pytest.mark.parametrize("lost", ["No <b>JSON</b>", Completion('{"facts": ["a')])
def test_an_unreadable_summary_replaces_nothing_and_is_counted_and_shown(lost):
    def summarise(request):
        return lost if "Notes from" in request.texts[-1] else '{"facts": ["First."]}'

    done, _ = served(summarise, summary="Keep what matters.", summary_notes="facts", store=ROLLING)
    result, trace = traced_results(done)[0]
    assert [note.text for note in trace.transcript.turns[-1].recalled] == ["First."]
    assert result.retention.unreadable_writes == result.retention.writes - 1 > 0
    assert warned(done, "unreadable_summaries") and not warned(done, "empty_writes")
    said = getattr(lost, "content", lost)
    assert said in str(done.show("q0000-self")) and said in set(done.to_frame("turns").unreadable)


@pytest.mark.parametrize("options", [{}, {"fold_system": True}])
def test_a_dry_run_gives_a_request_that_the_run_then_sends(options):
    settings = {"summary": "It is {day}.", "summary_variables": {"day": "Monday"}}
    settings |= {"summary_model_options": options}
    _, requests = served(lambda request: "A note.", **settings)
    foreseen = soba_agent.dry_run(model="sim:ideal", summary_model="openai:m", **SMALL | settings)
    messages = [(each.role, each.text) for each in foreseen.summary_requests["default"]]
    assert len(messages) == 2 - len(options) and messages in map(wire, requests)


@pytest.mark.slow
def test_the_command_prints_the_request_and_refuses_a_placeholder_before_any_call(tmp_path):
    (tmp_path / "p.txt").write_text("Today is {current_date}. \u202e")
    flags = ["run", "--model", "openai:m", "--summary", "p.txt", "--size", "1"]
    shown = soba(
        *flags, "--dry-run", "--set", "summary_variables.current_date=Monday", cwd=tmp_path
    ).stdout
    assert "--- system ---\nToday is Monday. \\u202e\n--- user ---\nThe user" in shown
    with serve() as server:
        ended = soba(*flags, "--base-url", server.url, cwd=tmp_path)
    assert "'current_date'" in ended.stderr and not server.requests


@pytest.mark.parametrize(
    "change",
    [
        {"summary_variables": {"day": "Friday"}},
        {"summary_notes": "facts"},
        {"summary": lambda day: day},
    ],
)
def test_another_value_is_another_run(change, tmp_path):
    settings = {"summary": "It is {day}.", "summary_variables": {"day": "Monday"}, **SMALL}
    run(model="sim:ideal", out=tmp_path, **settings)
    with pytest.raises(soba_agent.InputError, match="holds a different run"):
        run(model="sim:ideal", out=tmp_path, **settings | change)
