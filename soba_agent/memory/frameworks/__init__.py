"""One module for each memory framework: a factory `make` like any user's, and its `Options`.

Each recalls k notes, oldest first, or under `k: own` as many as it likes, in its own order.
"""

from soba_agent.plugins.interfaces import Context

# A new release of a framework may answer differently, so its version is part of a run's identity.
PACKAGES = {
    "langgraph_store": "langgraph",
    "langmem": "langmem",
    "mem0": "mem0ai",
    "llamaindex": "llama-index-core",
    "summarization": "langchain",
    "files": "deepagents",
    "graphiti": "graphiti-core",
    "mcp": "mcp",
}


def dimensions(context: Context) -> int:
    return len(context.embeddings.embed_query("ready"))  # which the embedder has cached
