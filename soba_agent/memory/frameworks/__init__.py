"""One module for each memory framework: a factory `make` like any user's, and its `Options`.

Each recalls k notes, oldest first, or under `k: own` as many as it likes, in its own order.
"""

from datetime import UTC, datetime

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
# Raise an adapter's when it comes to store or recall differently, so that no run mixes the two.
ADAPTER_VERSIONS = {
    "langmem": 2,
    "mem0": 2,
    "summarization": 2,
    "files": 2,
    "graphiti": 2,
    "mcp": 2,
}
# In the trials' year, for a framework that dates its notes.
TODAY = datetime(2026, 7, 1, tzinfo=UTC)


def dimensions(context: Context) -> int:
    return len(context.embeddings.embed_query("ready"))  # which the embedder has cached
