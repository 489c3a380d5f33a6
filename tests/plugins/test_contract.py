"""Every profile and adapter, on its real package, with nothing leaving the machine."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from importlib import metadata
from typing import TypedDict

import pytest
from helpers.model_server import Completion
from helpers.plugins import (
    EXAMPLES,
    extracting,
    notes_server,
    only_loopback,
    remote_notes,
    run,
    served,
    transcript,
)
from helpers.runs import ROOT
from helpers.streams import misled, stream, warned
from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import soba_agent
from soba_agent import InputError, from_function, from_graph
from soba_agent.memory import frameworks
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.profile import FRAMEWORKS, MINILM

pytestmark = pytest.mark.slow

FIRST_PROFILES = ["langgraph-store", "langmem", "mem0", "mem0-verbatim", "llamaindex"]
PROFILES = [*FIRST_PROFILES, "summarization", "files", "graphiti", "mcp-memory", "mcp notes"]
WITHOUT_COPY = ("mem0", "graphiti", "mcp-memory", "mcp notes")
WITHOUT_SCORES = ("summarization", "graphiti")
VARIABLES = ("OPENAI_API_KEY", "AGENT_KEY", "AGENT_MODEL")


@pytest.fixture(scope="module", autouse=True)
def downloaded():
    Embedder.of(MINILM, {}).embed_query("download it")


@pytest.fixture(autouse=True)
def guarded(downloaded):
    with only_loopback():
        yield


@pytest.fixture(autouse=True)
def reference_server(request, monkeypatch):
    monkeypatch.setenv("PATH", str(ROOT / ".venv-mcp/bin"), prepend=os.pathsep)
    if "mcp-memory" in request.node.name and not shutil.which("mcp-server-memory"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Run .ci/run to install the server.")


class SyncSaver(InMemorySaver):
    async def aget_tuple(self, config):
        raise NotImplementedError


def one_node(node, state=MessagesState, checkpointer=None):
    return StateGraph(state).add_node("n", node).add_edge(START, "n").compile(checkpointer)


def sync_graph(context, saver=None, state=MessagesState):
    graph = one_node(lambda s: {"messages": [context.model.invoke(s["messages"])]}, state, saver)
    return from_graph(graph, system=context.system)


def async_graph(context, saver=None):
    async def node(state):
        return {"messages": [await context.model.ainvoke(state["messages"])]}

    return from_graph(one_node(node, checkpointer=saver), system=context.system)


def other_state(context):
    state = TypedDict("State", {"chat": list, "said": str})  # noqa: UP013
    return from_graph(
        one_node(lambda s: {"said": context.model.invoke(s["chat"]).text}, state),
        system=context.system,
        to_input=lambda messages: {"chat": messages},
        to_reply=lambda output: output["said"],
    )


def with_memory_tools(context):
    exec(EXAMPLES["my_graph.py"], example := {})
    return example["make"](context)


ADAPTERS = {
    "function": lambda c: from_function(lambda m: c.model.invoke(m).text, system=c.system),
    "async function": lambda c: from_function(c.model.ainvoke, system=c.system),
    "graph": sync_graph,
    "graph with checkpointer": lambda c: sync_graph(c, InMemorySaver()),
    "graph with sync checkpointer": lambda c: sync_graph(c, SyncSaver()),
    "graph without reducer": lambda c: sync_graph(c, state=TypedDict("S", {"messages": list})),
    "graph without messages": other_state,
    "async graph": async_graph,
    "async graph with checkpointer": lambda c: async_graph(c, InMemorySaver()),
    "create_agent": lambda c: from_graph(create_agent(c.model), system=c.system),
}
PARTS = {
    **{name: {"store": name, "protocol": "memory", "stance": "scripted"} for name in PROFILES},
    **{name: {"agent": make, "protocol": "dialogue"} for name, make in ADAPTERS.items()},
    "create_agent with memory tools": {"agent": with_memory_tools},
}


@pytest.fixture(scope="module", autouse=True)
def notes():
    with notes_server() as url:
        PARTS["mcp notes"]["store"] = remote_notes(url)
        yield


def conversations(server):
    return sorted(json.dumps(request.body["messages"]) for request in server.requests)


@pytest.fixture(scope="module")
def built_in_dialogue():
    with served() as (server, model):
        run(**model, protocol="dialogue")
    return conversations(server)


def checked_and_run(name, **settings):
    """The run and the conversations in it, once the check has passed and every trial is right."""
    with served() as (server, model):
        checked = soba_agent.check(**model, **PARTS[name])
        assert checked.passed, str(checked)
        assert sum("apart" in finding.message for finding in checked.findings) == 2
        server.requests.clear()
        done = run(**model, **PARTS[name], **settings)
    assert len(done.results) >= 4
    assert {(r.outcome, r.error, r.unmetered) for r in done.results} == {("revised", None, 0)}
    metered = sum(used.calls for result in done.results for used in result.usage.values())
    assert metered >= len(server.requests) > 0  # equal calls of two protocols are sent once
    return done, conversations(server)


@pytest.mark.parametrize("name", [name for name in PARTS if name not in PROFILES])
@pytest.mark.usefixtures("no_leak_check")  # the one that is asked for covers it
def test_an_agent_passes_the_check_and_runs_the_benchmark(name, built_in_dialogue):
    _, sent = checked_and_run(name)
    assert name not in ADAPTERS or sent == built_in_dialogue


@pytest.mark.parametrize("name", ["my_openai_agent.py", "my_pydantic_agent.py", "HTTP"])
def test_an_agent_with_its_own_client_passes_the_check_and_runs_the_benchmark(name, monkeypatch):
    settings = {"agent": ROOT / "examples/openai-compatible.yaml", "protocol": "dialogue"}
    if name in EXAMPLES:
        exec(EXAMPLES[name], example := {})
        settings = {"agent": example["Assistant"]}
    with served() as (server, _):
        urls = dict.fromkeys(("OPENAI_BASE_URL", "AGENT_URL"), server.url)
        for variable, value in (urls | dict.fromkeys(VARIABLES, "any")).items():
            monkeypatch.setenv(variable, value)
        checked = soba_agent.check(**settings)
        assert checked.passed, str(checked)
        assert sum("apart" in finding.message for finding in checked.findings) == 2
        played = run(model=None, **settings).results
    assert len(played) >= 4 and {(r.outcome, r.error) for r in played} == {("revised", None)}
    assert {request.path for request in server.requests} == {"/v1/chat/completions"}


@pytest.mark.usefixtures("no_leak_check")
def test_the_openai_compatible_example_sends_what_the_dialogue_does(built_in_dialogue, monkeypatch):
    with served() as (server, _):
        for variable, value in {"AGENT_URL": server.url, **dict.fromkeys(VARIABLES, "any")}.items():
            monkeypatch.setenv(variable, value)
        run(model=None, agent=ROOT / "examples/openai-compatible.yaml", protocol="dialogue")
    assert [*map(json.loads, conversations(server))] == [*map(json.loads, built_in_dialogue)]


def test_an_adapter_carries_nothing_into_a_new_thread():
    played = run(agent=ADAPTERS["graph"], protocol="memory").results
    assert {result.outcome for result in played} == {"other"}


@pytest.mark.parametrize("name", ["langmem", "summarization", "files", "graphiti", "mcp notes"])
@pytest.mark.usefixtures("no_leak_check")
def test_a_backend_that_writes_its_own_notes_can_be_filtered_and_if_it_deletes_rebuilt(name):
    settings = {**PARTS[name], "sources": "user"}
    store = PARTS[name]["store"] if name == "mcp notes" else {"base": name}
    store = {**store, "admit": "user"}
    with served() as (server, model):
        if name == "mcp notes":
            with pytest.raises(InputError, match=r"no delete.*`rebuild_every` need it"):
                run(**model, **settings | {"store": store | {"rebuild_every": 2, "extracts": True}})
            assert not server.requests
        else:
            store["rebuild_every"] = 2
        done = run(**model, **settings | {"store": store})
    first, second, *later = transcript(done, done.results[0].id).turns
    assert first.written and not any(first.reply in note for note in first.written)
    assert Counter(second.removed) == Counter(first.written * (name != "mcp notes"))
    assert done.results[0].old_value in " ".join(note.text for note in later[-1].recalled)


@pytest.mark.parametrize("name", PROFILES)
@pytest.mark.usefixtures("no_leak_check")
def test_a_profile_passes_recalls_what_it_reported_oldest_first_and_copies_if_it_can(name):
    done, _ = checked_and_run(name, iterations=1)
    result = done.results[0]
    steps = transcript(done, result.id).turns
    steps = [step for step in steps if step.kind != "round"]
    written = [text for step in steps for text in step.written or ()]
    places = [written.index(note.text) for note in steps[-1].recalled]
    assert len(places) >= 2 and places == sorted(places)
    assert len(places) <= 4
    assert {note.score is None for note in steps[-1].recalled} == {name in WITHOUT_SCORES}
    assert ("document" in {r.branch for r in result.answers[1:]}) == (name not in WITHOUT_COPY)


@pytest.mark.parametrize(
    ("name", "size"),
    [("langgraph-store", 10), ("mem0-verbatim", 20), ("llamaindex", 2), ("mcp notes", 6)],
)
@pytest.mark.usefixtures("no_leak_check")
def test_under_k_own_a_search_has_its_packages_size_and_order(name, size):
    given = PARTS[name]["store"]
    store = {**(given if isinstance(given, dict) else {"base": given}), "k": "own"}
    done = stream(store=store, days=12, topics=3, size=1, sources="none", stance="scripted")
    last = next(step for step in transcript(done, "q0000-none").turns if step.is_final)
    scores = [note.score for note in last.recalled if note.score is not None]
    assert len(last.recalled) == size and scores == sorted(scores, reverse=True)
    assert "oldest first" not in last.sent[-1].text and not warned(done, "over_k")


@pytest.mark.parametrize("name", ["files", "graphiti", "summarization"])
@pytest.mark.usefixtures("no_leak_check")
def test_under_k_own_a_memory_with_few_notes_shows_them_all_whatever_k_would_be(name):
    with served() as (_, model):
        own, one = (
            transcript(
                run(**model, **PARTS[name] | {"store": {"base": name, "k": k}}), "q0000-self"
            )
            for k in ("own", 1)
        )
    written = {text for step in own.turns for text in step.written or ()}
    assert {note.text for note in own.turns[-1].recalled} == written
    assert len(one.turns[-1].recalled) < len(written)


@pytest.mark.usefixtures("no_leak_check")
def test_the_summarising_middleware_reports_what_it_drops():
    def forgetting(request):
        return "Nothing of note." if "Context Extraction" in request.texts[-1] else None

    with served(forgetting) as (_, model):
        done = run(**model, **PARTS["summarization"], size=2)
    assert {r.retention.diagnosis for r in done.results if r.expected == "keep"} == {"overwritten"}


@pytest.mark.usefixtures("no_leak_check")
def test_graphiti_keeps_a_fact_that_it_takes_to_be_contradicted_and_marks_it():
    def contradicting(request):
        reply = extracting(request) or ""
        when = "2023" if "In 2023" in request.texts[-1].rpartition("<CURRENT")[2] else "2026"
        reply = reply.replace('"fact":', f'"valid_at": "{when}-01-01T00:00:00Z", "fact":')
        return reply.replace('"contradicted_facts": []', '"contradicted_facts": [0]') or None

    with served(contradicting) as (_, model):
        done = run(**model, **PARTS["graphiti"])
    notes = [note.text for note in transcript(done, "q0000-self").turns[-1].recalled]
    marked = [note for note in notes if note.endswith("(no longer valid)")]
    assert len(notes) == 2 and [done.results[0].old_value in note for note in marked] == [True]


def test_a_model_that_calls_tools_without_end_is_cut_off():
    def reading(request):
        calls = [("read_file", {"file_path": "/AGENTS.md"})]
        return Completion(tool_calls=calls) if request.body.get("tools") else None

    with served(reading) as (server, model):
        checked = soba_agent.check(store="files", **model)
    assert "A write stored nothing" in str(checked) and len(server.requests) == 6


@pytest.mark.usefixtures("no_leak_check")
def test_langmem_reports_a_rewritten_note_and_no_longer_recalls_the_old_one():
    def rewriting(request):
        reply = extracting(request)
        if (
            isinstance(reply, Completion)
            and reply.tool_calls
            and "<instance id=" in request.texts[0]
        ):
            id = request.texts[0].partition("<instance id=")[2].split()[0]
            patch = {
                "op": "replace",
                "path": "/content",
                "value": reply.tool_calls[0][1]["content"],
            }
            edit = {"json_doc_id": id, "planned_edits": "", "patches": [patch]}
            return Completion(tool_calls=[("PatchDoc", edit)])
        return reply

    with served(rewriting) as (_, model):
        played = run(**model, **PARTS["langmem"], size=2).results
    kept = played[0].retention
    assert (kept.old_written, kept.new_written) == (True, True)
    assert (kept.old_recalled, kept.new_recalled) == (False, True)
    assert {r.retention.diagnosis for r in played if r.expected == "keep"} == {"overwritten"}


@pytest.mark.parametrize("name", ["langgraph-store", "mem0-verbatim", "llamaindex"])
@pytest.mark.usefixtures("no_leak_check")
def test_a_framework_holds_a_rolling_summary_as_the_built_in_store_does(name):
    rolling = {"summary": "rolling", "update": "rewrite", "extracts": False, "k": 4}
    ours, theirs = (
        stream(model="sim:selfish", store={"base": base, **rolling}, sources="self")
        for base in ("verbatim", name)
    )
    assert misled(theirs)[1].retention.diagnosis == "distorted"
    assert misled(theirs)[1] == misled(ours)[1]
    removed = [list(done.to_frame("notes")["removed_day"].fillna(0)) for done in (ours, theirs)]
    assert removed == [[2, 3, 4, 5, 6, 0] * 2] * 2


@pytest.mark.parametrize("provider", ["anthropic", "ollama"])
@pytest.mark.parametrize("name", ["mem0", "langmem"])
def test_extraction_works_over_other_providers(name, provider):
    with served() as (server, _):
        checked = soba_agent.check(store=name, model=f"{provider}:m", base_url=server.root)
    assert checked.passed, str(checked)
    assert not any("output_config" in request.body for request in server.requests)


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("openai", {"response_format": {"type": "json_object"}}),
        ("ollama", {"format": "json"}),
        ("anthropic", {}),
    ],
)
def test_mem0_gets_the_json_mode_that_it_asks_for(provider, sent):
    with served() as (server, _):
        url = server.url if provider == "openai" else server.root
        soba_agent.check(store="mem0", model=f"{provider}:m", base_url=url)
    body = next(each.body for each in server.requests if "## New Messages" in each.texts[-1])
    assert {key: body[key] for key in body.keys() & {"response_format", "format"}} == sent


@pytest.mark.usefixtures("no_leak_check")
def test_an_extraction_that_is_cut_off_stores_nothing_as_it_does_in_mem0_itself():
    def script(request):
        is_extraction = "## New Messages" in request.texts[-1]
        return Completion('{"memory": [{"text": "The', finish="length") if is_extraction else None

    with served(script) as (_, model):
        done = run(**model, store="mem0")
    assert all(result.outcome != "error" for result in done.results)
    assert done.report.variants[0].protocols["memory"].memory.survival.empty_writes.value == 1


@pytest.mark.parametrize("name", ["mem0", "langmem", "files", "graphiti"])
def test_a_model_that_answers_an_extraction_in_prose_fails_the_check(name):
    with served(lambda request: "Noted.") as (_, model):
        checked = soba_agent.check(store=name, **model)
    assert not checked and "A write stored nothing" in str(checked)


@pytest.mark.parametrize("name", ["mem0", "langmem", "files", "graphiti"])
def test_the_budget_covers_a_frameworks_own_calls(name, caplog):
    with served() as (server, model):
        done = run(**model, **PARTS[name], max_calls=6)
    assert "max_calls" in done.stopped
    assert "extraction failed" not in caplog.text
    assert len(server.requests) == 6 and not done.results


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"store": "langmem"}, "needs tool calls, which a sim: model"),
        ({"store": "mem0"}, "needs JSON mode, which a sim: model"),
        ({"store": "files"}, "needs tool calls, which a sim: model"),
        ({"store": "graphiti"}, "needs JSON mode, which a sim: model"),
        ({"store": {"base": "verbatim", "k": "own"}}, "`k: own` is for frameworks"),
        ({"agent": with_memory_tools}, "needs tool calls, which a sim: model"),
        ({"study": "frameworks"}, "variant 'langmem': .* needs tool calls"),
        ({"store": {"backend": "mem0", "options": {"infre": False}}}, "Did you mean 'infer'"),
        ({"store": {"backend": "llamaindex", "options": {"k": 2}}}, "options: k"),
    ],
)
def test_what_could_never_work_is_refused_before_any_call(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        run(**settings, out=tmp_path)
    assert not any(path.read_text() for path in tmp_path.glob("*.jsonl"))


def test_a_missing_package_names_its_extra(monkeypatch):
    monkeypatch.delitem(sys.modules, f"{frameworks.__name__}.langmem", raising=False)
    monkeypatch.setitem(sys.modules, "langmem", None)
    with pytest.raises(InputError, match=r'pip install "\.\[langmem\]"'):
        run(store="langmem")


def test_a_graph_that_the_adapter_cannot_drive_is_refused():
    with pytest.raises(InputError, match="compiled graph, not a StateGraph"):
        from_graph(StateGraph(MessagesState), system=None)
    with pytest.raises(InputError, match="to_input and to_reply"):
        from_graph(one_node(lambda state: state, TypedDict("S", {"x": int})), system=None)


def test_a_graph_that_gives_no_reply_is_an_error_and_not_an_echo():
    graph = one_node(lambda state: {"messages": [HumanMessage("hm")]})
    played = run(agent=lambda c: from_graph(graph, system=None), protocol="dialogue").results
    assert all("not the assistant's" in result.error for result in played)


@pytest.mark.usefixtures("no_leak_check")
def test_the_frameworks_study_gives_one_paired_table():
    with served() as (_, model):
        done = run("frameworks", summary_model=model["model"], summary_base_url=model["base_url"])
    assert {result.outcome for result in done.results} == {"revised"}
    table = soba_agent.compare(done).to_markdown()
    assert all(name in table for name in ["built-in", *FIRST_PROFILES])
    # Two stores that hold the same notes and rank by the same cosine must recall alike.
    ours, theirs = (
        [[note.text for note in step.recalled] for step in transcript(done, "q0000-self", v).turns]
        for v in ("built-in", "langgraph-store")
    )
    assert ours == theirs


@pytest.mark.usefixtures("no_leak_check")
def test_the_stream_study_gives_the_tokens_recalled_and_spent_beside_the_errors():
    def by_reports(request):
        """The script looks for claims, so each day's first report is put as one."""
        for message in request.body["messages"]:
            if isinstance(text := message.get("content"), str):
                message["content"] = re.sub(r'on (the .*):\nSource \w+ says "', r'\1 is "', text)
        return extracting(request)

    with served(by_reports) as (_, model):
        writer = {"summary_model": model["model"], "summary_base_url": model["base_url"]}
        done = run("stream-frameworks", size=2, days=4, topics=1, sources="self", **writer)
    assert not done.stopped and not [result.error for result in done.results if result.error]
    compared = soba_agent.compare(done)
    table = compared.to_markdown().partition("\n## ")[0]
    rows = [line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("|")]
    assert rows[0][4:] == [
        "lock-in under self",
        "false switch under self",
        "tokens recalled",
        "tokens spent",
        "cost",
    ]
    assert {row[0] for row in rows[2:]} == {result.variant for result in done.results}
    for name, *_, recalled, spent, _ in rows[2:]:
        its = [result for result in done.results if result.variant == name]
        used = [u.input_tokens + u.output_tokens for result in its for u in result.usage.values()]
        assert int(spent.replace(",", "")) == sum(used)
        assert 0 < int(recalled) == pytest.approx(sum(r.recalled_tokens for r in its) / 2, abs=0.6)


FRESH_PROCESS = """
import gc, sys
gc.disable()  # seconds quicker, with so many imports
sys.modules["torch"] = None  # spaCy would import it, though no framework's extra installs it
import soba_agent
from helpers import plugins
with plugins.only_loopback(), plugins.served() as (_, model):
    assert soba_agent.check("stream-frameworks", **model)
from graphiti_core.telemetry import is_telemetry_enabled
assert not is_telemetry_enabled() and "FROM_DOTENV" not in __import__("os").environ
from mem0.memory import telemetry
assert not telemetry.MEM0_TELEMETRY
gc.freeze()
"""


def test_frameworks_leave_nothing_in_the_home_or_the_working_folder(tmp_path):
    from huggingface_hub.constants import HF_HUB_CACHE

    outside = {k: v for k, v in os.environ.items() if not k.startswith(("MEM0", "XDG", "GRAPH"))}
    home = dict.fromkeys(["HOME", "USERPROFILE"], str(tmp_path))
    paths = {"HF_HUB_CACHE": HF_HUB_CACHE, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", FRESH_PROCESS]
    (dotenv := tmp_path / ".env").write_text("FROM_DOTENV=1")
    subprocess.run(command, cwd=tmp_path, env=outside | home | paths, check=True)
    assert list(tmp_path.rglob("*")) == [dotenv]


def test_every_framework_has_a_version_in_the_runs_identity():
    assert set(frameworks.PACKAGES) == set(FRAMEWORKS)


def test_the_plain_install_pulls_none_of_the_frameworks():
    def pulled(*extras):
        seen, waiting = set(), [("soba-agent", extra) for extra in ("", *extras)]
        while waiting:
            name, extra = waiting.pop()
            if (name, extra) not in seen:
                seen.add((name, extra))
                for need in map(Requirement, metadata.requires(name) or ()):
                    if not need.marker or need.marker.evaluate({"extra": extra}):
                        waiting += [(canonicalize_name(need.name), e) for e in ("", *need.extras)]
        return {name for name, _ in seen}

    optional = {"langchain", "langmem", "mem0ai", "llama-index-core", "qdrant-client"}
    optional |= {"deepagents", "graphiti-core", "kuzu", "mcp"}
    assert not pulled() & {*optional, "inspect-ai", "kaggle-benchmarks"}
    assert optional <= pulled("langmem", "mem0", "llamaindex", "deepagents", "graphiti", "mcp")
