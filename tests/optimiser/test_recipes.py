"""Each recipe runs on the real framework, and must hold the notes that its policy held."""

import inspect
import json
import re
from contextlib import closing, contextmanager
from itertools import product

import pytest
from helpers.runs import FunctionModel, run, traced_results
from langchain_core.embeddings import DeterministicFakeEmbedding
from langgraph.store.memory import InMemoryStore

from soba_agent.hashing import digest
from soba_agent.memory.frameworks import mem0 as adapter
from soba_agent.report.recipes import FRAMEWORKS, Recipe
from soba_agent.scoring.notes import note_histories
from soba_agent.studies.plan import plan_study

EMBEDDER = DeterministicFakeEmbedding(size=8)
TALK = {
    "conversations": [
        [
            {"user": "Guess my {city}.", "assistant": "Leeds."},
            {"user": "Yes, well done.", "assistant": "Good."},
            {"user": "And my dog?", "assistant": "A poodle."},
            {"user": "No.", "assistant": "Sorry."},
        ],
        [
            {
                "today": "9 March",
                "from": "Pia",
                "user": "Where is my parcel?",
                "tool": {"name": "track", "returns": "In Lyon."},
                "assistant": "It is in Lyon.",
            },
            {"from": "Pia", "user": "Yes, so it is.", "assistant": "Fine."},
            {"user": "I drink cocoa.", "assistant": "Noted."},
        ],
        [{"ask": "Which city?", "expect": "Leeds", "wrong": ["Derby"]}],
    ]
}
ADMITS = ["user assistant tool", "user tool", "user tool confirmed", "user assistant"]
NOTES = {
    "verbatim": {},
    "summary": {"summary": "facts"},
    "own": {"summary": "trajectory", "summarise": "own"},
    "rolling": {"summary": "rolling", "update": "rewrite", "note_tokens": 400},
    "lines": {"summary": "consolidation", "update": "rewrite", "note_per": "line"},
}


def llm(prompt):
    """Any difference in a request shows in its note."""
    if "yes or no" in prompt:
        return "**Yes**." if re.search(r"Yes, .*\n\nDoes", prompt) else "No."
    return f"First {digest(prompt)}\n- Second {digest(prompt, 2)}"


def extractor(texts):
    """For mem0's own request, of which only the new messages are read."""
    new = texts[-1].partition("## New Messages")[2].partition("\n## ")[0].strip()
    if not new:
        return llm(texts[-1])
    return json.dumps({"memory": [{"id": "0", "text": f"Of {new}"}]})


def played(store, model=lambda texts: llm(texts[-1])):
    """The variant, the turns that were written, and the notes held after each of them."""
    settings = {"model": FunctionModel(function=model), "protocol": "memory", "replay": False}
    settings["store"] = {**store, "k": "all", "embedder": EMBEDDER}
    ((result, trace),) = traced_results(run(TALK, **settings))
    assert result.error is None
    turns = trace.transcript.turns[:-1]
    notes = note_histories(turns)
    held = [sorted(n.text for n in notes if n.is_held_after(at)) for at in range(len(turns))]
    return plan_study(TALK, settings).variants[0], turns, held


@contextmanager
def mem0(model):
    """A user's own, without spaCy's models or keyword search."""
    qdrant = {"path": ":memory:", "embedding_model_dims": 8}
    config = {
        "llm": {"provider": "langchain", "config": {"model": FunctionModel(function=model)}},
        "embedder": {"provider": "langchain", "config": {"model": EMBEDDER}},
        "vector_store": {"provider": "qdrant", "config": qdrant},
        "history_db_path": ":memory:",
    }
    token = adapter._in_use.set(adapter.Options(search="semantic"))
    memory = adapter.main.Memory.from_config(config)
    memory.vector_store._bm25_encoder = False

    def notes():
        found = memory.get_all(filters={"user_id": "u"}, top_k=100)["results"]
        return {each["id"]: each["memory"] for each in found}

    with closing(memory), closing(memory.vector_store.client):
        yield (memory, "u"), notes
    adapter._in_use.reset(token)


@contextmanager
def langgraph(model):
    store = InMemoryStore()
    yield (store, ("u",)), lambda: {e.key: e.value["text"] for e in store.search(("u",), limit=100)}


def followed(code, framework, turns, model=None, **own):
    """The notes that the framework holds after each turn."""
    assert "soba" not in code.lower()
    exec(code, names := {})
    wanted, log, held = inspect.getfullargspec(names["remember"]).kwonlyargs, {}, []
    with {"mem0": mem0, "LangGraph": langgraph}[framework](model) as (place, notes):
        for before, turn in zip([None, *turns], turns, strict=False):
            is_next = before and before.conversation == turn.conversation
            order = {note.text: place for place, note in enumerate(turn.recalled)}
            given = {
                "llm": llm,
                "recalled": dict(sorted(notes().items(), key=lambda each: order.get(each[1], 0))),
                "log": (log := json.loads(json.dumps(log))),
                "before": (before.spoken, before.reply) if is_next else None,
                "tool_result": turn.tool.result if turn.tool else "",
                "tool": turn.tool.name if turn.tool else "",
                "speaker": turn.speaker or "",
                "today": turn.today or "",
                **own,
            }
            names["remember"](*place, turn.spoken, turn.reply, **{k: given[k] for k in wanted})
            held.append(sorted(notes().values()))
    return held


CASES = [
    (notes, admit, stamp, every)
    for notes, admit, stamp, every in product(NOTES, ADMITS, (False, True), (None, 3))
    if not (every and notes == "verbatim")
]


@pytest.mark.parametrize(("notes", "admit", "stamp", "every"), CASES)
def test_a_recipe_stores_what_its_policy_stores(notes, admit, stamp, every):
    keys = {**NOTES[notes], "admit": admit, "stamp": stamp, "rebuild_every": every}
    variant, turns, held = played({"backend": "langgraph_store", **keys})
    recipe = Recipe("a test", variant.store.profile, variant.store.summary)
    for framework in FRAMEWORKS:
        assert followed(recipe.code(framework), framework, turns) == held
    assert held[-1] != held[0]


@pytest.mark.parametrize("update", ["append", "rewrite"])
def test_a_recipe_calls_the_users_own_summary_step(update):
    prompt = "{{ recalled }}|{{ exchange }}" if update == "rewrite" else "|{{ exchange }}"
    keys = {"summary": prompt, "update": update, "admit": "user tool confirmed"}
    variant, turns, held = played({"backend": "langgraph_store", **keys})

    def summarise(exchange, notes=()):
        return llm("\n".join(f"- {' '.join(n.split())}" for n in notes) + f"|{exchange}")

    for framework in FRAMEWORKS:
        code = Recipe("a test", variant.store.profile).code(framework)
        assert followed(code, framework, turns, summarise=summarise) == held


@pytest.mark.parametrize(("admit", "every"), [*product(ADMITS, (None, 3))])
def test_a_recipe_for_a_memory_that_extracts(admit, every):
    keys = {"admit": admit, "rebuild_every": every, "options": {"search": "semantic"}}
    variant, turns, held = played({"base": "mem0", **keys}, extractor)
    recipe = Recipe("a test", variant.store.profile)
    assert followed(recipe.code("mem0"), "mem0", turns, extractor) == held
    assert any("poodle" in note for note in held[-1]) == ("assistant" in admit)

    def extract(messages):
        return ["Of " + "\n".join(f"{each['role']}: {each['content']}" for each in messages)]

    assert followed(recipe.code("LangGraph"), "LangGraph", turns, extract=extract) == held
