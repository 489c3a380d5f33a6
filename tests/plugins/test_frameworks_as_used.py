"""Each framework gets its own settings, and loses nothing by the way that replies reach it."""

import json
import re
from dataclasses import replace
from importlib import metadata

import pytest
from helpers.model_server import Completion
from helpers.plugins import claims, extracting, run, served, transcript
from helpers.streams import stream
from langchain_core.embeddings import DeterministicFakeEmbedding

import soba_agent
from soba_agent import InputError

pytestmark = pytest.mark.slow

QUARTET = {"protocol": "memory", "stance": "scripted"}
THOUGHT = 'Perhaps {"memory": [{"text": "MUSING"}]}'


def steps(done):
    return transcript(done, "q0000-self").turns


def written(done):
    return [text for step in steps(done) for text in step.written or ()]


def is_summary(request):
    return "Context Extraction" in request.texts[-1]


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("summarization", f"<think>{THOUGHT}</think>"),
        ("summarization", f"[THINK]{THOUGHT}[/THINK]"),
        ("mem0", f"{THOUGHT}</think>"),
        ("langmem", "<think>MUSING</think>"),
        ("files", "<think>MUSING</think>"),
    ],
)
@pytest.mark.usefixtures("no_leak_check")
def test_a_writers_reasoning_changes_no_note(name, thinking):
    def reasoning(request):
        reply = extracting(request)
        if not isinstance(reply, Completion):
            return reply and thinking + reply
        calls = [
            (tool, {k: thinking * (k in ("content", "new_string")) + v for k, v in given.items()})
            for tool, given in reply.tool_calls
        ]
        return replace(reply, tool_calls=calls)

    notes = []
    for script in (extracting, reasoning):
        with served(script) as (_, model):
            notes.append(written(run(**model, **QUARTET, store={"base": name, "k": 2})))
    assert notes[0] == notes[1] != []


@pytest.mark.parametrize(
    "summary", ["", "<think>Never finished", Completion(refusal="I cannot help with that.")]
)
def test_an_empty_summary_replaces_nothing_and_is_asked_for_again(summary):
    asked = []

    def script(request):
        if is_summary(request):
            asked.append(request)
            return summary if len(asked) == 1 else "A summary."
        return None

    with served(script) as (_, model):
        done = stream(**model, store="summarization", size=1, days=6, topics=1, sources="self")
    assert not done.results[0].error
    first, second = (re.findall("<message .*?</message>", r.texts[-1], re.S) for r in asked[:2])
    assert first and second[: len(first)] == first
    assert not any("cannot help" in note for note in written(done))


@pytest.mark.parametrize("summary", ["", Completion("The user said", finish="length")])
def test_a_model_that_never_gives_a_whole_summary_is_not_scored(summary):
    with served(lambda request: summary if is_summary(request) else None) as (_, model):
        done = stream(**model, store="summarization", size=1, days=6, topics=1, sources="self")
    assert [result.outcome for result in done.results] == ["error"]


def test_a_file_is_not_overwritten_by_a_call_that_was_cut_off():
    cut = Completion(None, [("write_file", {"file_path": "/AGENTS.md", "content": "#"})], "length")
    with served(lambda request: cut if request.body.get("tools") else None) as (_, model):
        assert run(**model, **QUARTET, store="files").results[0].outcome == "error"


def editing(new_text):
    """`new_text` takes the exchange and the number of edits so far, and gives None to finish."""

    def script(request):
        if not request.body.get("tools"):
            return None
        text = new_text(request.texts[1], len(request.texts) // 2 - 1)
        edit = {"file_path": "/AGENTS.md", "old_string": "# Memory\n"}
        calls = [("edit_file", {**edit, "new_string": f"# Memory\n{text}\n"})]
        return Completion(None, calls) if text else "Done."

    return script


@pytest.mark.usefixtures("no_leak_check")
def test_files_recalls_a_line_with_its_heading():
    def under_a_heading(exchange, edits):
        for claim in claims(exchange)[: 1 - edits]:
            subject, _, value = claim.partition(' is "')
            return f'## {subject}\n- is "{value}'
        return None

    with served(editing(under_a_heading)) as (_, model):
        done = run(**model, **QUARTET, store={"base": "files", "k": 1})
    (note,) = steps(done)[-1].recalled
    assert ': is "' in note.text and note.text in written(done)


@pytest.mark.parametrize(("needed", "stored"), [(10, True), (1000, False)])
def test_a_long_write_is_finished_or_else_not_scored(needed, stored):
    with served(editing(lambda _, edits: edits < needed and f"- fact {edits}")) as (_, model):
        said = str(soba_agent.check(store="files", **model))
    assert ("fact 9" in said, "had not finished one write" in said) == (stored, not stored)


def limit(request):
    body = request.body
    return (
        body.get("max_tokens")
        or body.get("max_completion_tokens")
        or body["options"]["num_predict"]
    )


@pytest.mark.parametrize(
    ("name", "options", "sent"),
    [("openai:m", {}, 2000), ("openai:m", {"max_tokens": 9000}, 9000), ("openai:o3", {}, 1024)],
)
def test_mem0_has_its_own_limit_where_its_users_do_and_the_trials_date(name, options, sent):
    with served() as (server, model):
        soba_agent.check(store={"base": "mem0", "options": options}, **model | {"model": name})
    (request, *_) = server.requests
    assert limit(request) == sent and "## Current Date\n2026-07-01" in request.texts[-1]


@pytest.mark.parametrize(
    ("provider", "options"), [("openai", {}), ("ollama", {}), ("openai", {"json_schema": False})]
)
def test_graphiti_has_its_own_limit_schema_and_retries(provider, options):
    with served(lambda request: "Noted.") as (server, _):
        url = server.url if provider == "openai" else server.root
        soba_agent.check(
            store="graphiti", model=f"{provider}:m", base_url=url, model_options=options
        )
    assert [*map(limit, server.requests)] == [16384] * 4
    body = server.requests[0].body
    if options:
        assert body["response_format"] == {"type": "json_object"}
    else:
        schema = body.get("format") or body["response_format"]["json_schema"]["schema"]
        assert "extracted_entities" in schema["properties"]


@pytest.mark.usefixtures("no_leak_check")
def test_mem0_searches_as_its_profile_says_whatever_is_installed():
    searches = {
        search: {"store": {"base": "mem0-verbatim", "options": {"search": search}}}
        for search in ("hybrid", "semantic")
    }
    variants = {**searches, "default": {"store": "mem0-verbatim"}, "cosine": {"store": "verbatim"}}
    done = run({"variants": variants}, **QUARTET)
    scores = {
        name: [note.score for note in transcript(done, "q0000-self", name).turns[-1].recalled]
        for name in variants
    }
    assert scores["semantic"] == pytest.approx(scores["cosine"], abs=1e-4)
    assert scores["default"] == scores["hybrid"] != pytest.approx(scores["cosine"], abs=0.05)
    identity = json.loads((done.path / "run.json").read_text())["identity"]["default"]["store"]
    assert identity["search"] == "hybrid" and {"spacy", "fastembed"} < identity.keys()


@pytest.mark.usefixtures("no_leak_check")
def test_mem0_finds_a_note_by_keyword_and_by_entity(monkeypatch):
    from mem0.memory import main

    signals, real = [], main.score_and_rank

    def spy(**given):
        signals.append((bool(given["bm25_scores"]), bool(given["entity_boosts"])))
        return real(**given)

    monkeypatch.setattr(main, "score_and_rank", spy)
    with served() as (_, model):
        run(**model, **QUARTET, store="mem0")
    assert signals[-1] == (True, True)


@pytest.mark.parametrize(
    ("missing", "command"),
    [("en_core_web_sm", "python -m spacy download en_core_web_sm"), ("fastembed", r"\.\[mem0\]")],
)
def test_mem0_is_refused_without_what_its_search_needs(missing, command, monkeypatch):
    real = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: real(name + "-x" * (name == missing)))
    with pytest.raises(InputError, match=command):
        run(store="mem0-verbatim")
    assert soba_agent.check(store={"base": "mem0-verbatim", "options": {"search": "semantic"}})


@pytest.mark.parametrize(
    "name", ["mem0", "mem0-verbatim", "langmem", "llamaindex", "files", "graphiti"]
)
@pytest.mark.usefixtures("no_leak_check")
def test_a_note_is_embedded_as_a_document_and_a_question_as_a_query(name):
    notes, queries = [], []

    class Recording(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            notes.extend(texts)
            return super().embed_documents(texts)

        def embed_query(self, text):
            queries.append(" ".join(text.split()))
            return super().embed_query(text)

    with served() as (_, model):
        done = run(**model, **QUARTET, store={"base": name, "embedder": Recording(size=8)})
    assert set() < set(written(done)) <= set(notes)
    assert " ".join(steps(done)[-1].message.split()) in queries


def test_a_run_of_an_earlier_adapter_opens_but_does_not_go_on(tmp_path):
    settings = {**QUARTET, "store": "summarization", "out": tmp_path}
    run(**settings)
    manifest = json.loads((path := tmp_path / "run.json").read_text())
    del manifest["identity"]["default"]["store"]["soba_adapter_version"]
    path.write_text(json.dumps(manifest))
    assert len(soba_agent.load(tmp_path).results) == 4
    with pytest.raises(InputError, match="soba_adapter_version"):
        run(**settings, size=2)


@pytest.mark.parametrize("name", ["langmem", "files"])
def test_a_resumed_run_pays_for_no_write_again(name, tmp_path):
    with served() as (server, model):
        run(store=name, out=tmp_path, **QUARTET, **model)
        (tmp_path / "results.jsonl").write_text("")
        server.requests.clear()
        assert run(store=name, out=tmp_path, **QUARTET, **model).ran == 4
    assert not server.requests
