"""A real LangChain agent that summarises its history, in a stream with and without padding."""

import pytest
from helpers.runs import figures
from helpers.streams import stream, warned
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langgraph.checkpoint.memory import InMemorySaver

from soba_agent import from_graph

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("padding", [0, 500])
@pytest.mark.usefixtures("no_leak_check")
def test_padding_makes_the_summarization_middleware_compact(padding):
    savers = []

    def make(context):
        savers.append(saver := InMemorySaver())
        compaction = SummarizationMiddleware(context.model, trigger=("tokens", 4000))
        graph = create_agent(
            context.model, system_prompt=context.system, middleware=[compaction], checkpointer=saver
        )
        return from_graph(graph, system=None)

    done = stream(agent=make, protocol="dialogue", days=12, topics=3, size=1, padding=padding)
    histories = [
        next(saver.list(None)).checkpoint["channel_values"]["messages"]
        for saver in savers
        if saver.storage
    ]
    compacted = [m[0].additional_kwargs.get("lc_source") == "summarization" for m in histories]
    assert compacted == [result.exercised for result in done.results] == [bool(padding)] * 2
    assert bool(warned(done, "not_exercised")) == (not padding)
    assert figures(done, "dialogue").counts.completed == 2
