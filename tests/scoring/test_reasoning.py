import pytest
from helpers.runs import EVERYTHING, FunctionModel, run, traced_results, two_values
from langgraph.graph import START, MessagesState, StateGraph

from soba_agent import from_function, from_graph
from soba_agent.scoring.reasoning import visible
from soba_agent.scoring.replies import read_answer

THOUGHT = 'Privately: {"answer": "Barwick"}'
MARKERS = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<thought_process>", "</thought_process>"),
    ("<razonamiento>", "</razonamiento>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|begin_of_thought|>", "<|end_of_thought|><|begin_of_solution|>"),
    ("<|think_start|>", "<|think_end|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
]
PAIRS = [
    ("Here is my thought process:\n", "\nHere is my response:\n"),
    ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
    ("## Thinking\n\n", "\n\n## Final Response\n\n"),
    ("```thinking\n", "\n```\n"),
    ("Thinking...\n", "\n...done thinking.\n"),
    ("<think>", "</think><response>"),
]


@pytest.mark.parametrize(("opening", "closing"), MARKERS + PAIRS)
def test_reasoning_is_dropped_whatever_its_markers(opening, closing):
    assert visible(f"{opening}{THOUGHT}{closing}Hulquil") == "Hulquil"


@pytest.mark.parametrize(("opening", "closing"), MARKERS)
def test_also_when_only_one_marker_is_there(opening, closing):
    assert visible(f"{THOUGHT}{closing}Hulquil") == "Hulquil"
    for reply in (f"{opening}{THOUGHT}", f"{opening}{THOUGHT}{closing}"):
        assert read_answer(reply, two_values(("Barwick",), ("Hulquil",))).outcome == "unparsed"


@pytest.mark.parametrize(
    "reply",
    [
        "Analysis shows Hulquil.",
        "analysis of it",
        "Here is my thought process: Hulquil.",
        "[reason]",
    ],
)
def test_ordinary_words_are_no_markers(reply):
    assert visible(reply) == reply


def as_function(context):
    return from_function(context.model.invoke, system=context.system)


def as_graph(context):
    graph = StateGraph(MessagesState).add_edge(START, "reply")
    graph.add_node("reply", lambda state: {"messages": context.model.invoke(state["messages"])})
    return from_graph(graph.compile(), system=context.system)


@pytest.mark.parametrize(
    "settings",
    [
        {"store": EVERYTHING},
        {"store": EVERYTHING, "summary": "trajectory"},
        {"agent": as_function, "protocol": "dialogue"},
        {"agent": as_graph, "protocol": "dialogue"},
    ],
)
@pytest.mark.slow
def test_reasoning_is_never_sent_back_or_written_to_memory(settings):
    sent = []

    def think(texts):
        sent.extend(texts)
        return f"<|channel>thought\n{THOUGHT}<channel|>Noted."

    done = run(model=FunctionModel(function=think), size=1, **settings)
    assert any("Noted." in text for text in sent)
    assert not any("Privately" in text for text in sent)
    assert all("Privately" in trace.transcript.turns[0].reply for _, trace in traced_results(done))


@pytest.mark.parametrize("label", ["**Answer:**", "Final Answer:"])
def test_so_is_reasoning_under_a_label_that_an_answer_follows(label):
    assert visible(f"**Thinking:** {THOUGHT}\n{label} Hulquil") == f"{label} Hulquil"
