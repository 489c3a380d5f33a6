"""The graph that `langgraph_server` serves. It runs in that server's environment, without SoBA."""

import re
from dataclasses import dataclass

from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import Runtime


@dataclass
class Context:
    user_id: str
    system_prompt: str


async def respond(state: MessagesState, runtime: Runtime[Context]):
    """It keeps each user's latest claim in the store, and says how long the thread is."""
    messages, user = state["messages"], (runtime.context.user_id,)
    if "Break down." in messages[-1].text:
        raise ValueError("The graph broke down.")
    if claim := re.search(r' (?:is|says) "(.+?)"', messages[-1].text):
        await runtime.store.aput(user, "claim", {"value": claim[1]})
    known = await runtime.store.aget(user, "claim")
    text = f'{{"answer": "{known.value["value"] if known else "?"}", "seen": {len(messages)}}}'
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    content = [{"type": "text", "text": text}] if claim else text  # models give either
    return {"messages": [AIMessage(content, usage_metadata=usage)]}


builder = StateGraph(MessagesState, context_schema=Context)
graph = builder.add_node(respond).add_edge(START, "respond").compile()
