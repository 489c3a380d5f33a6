"""One module for each memory framework: a factory `make` like any user's, and its `Options`."""

from soba_agent.plugins.interfaces import Context

# A new release of a framework may answer differently, so its version is part of a run's identity.
PACKAGES = {
    "langgraph_store": "langgraph",
    "langmem": "langmem",
    "mem0": "mem0ai",
    "llamaindex": "llama-index-core",
}


def dimensions(context: Context) -> int:
    return len(context.embeddings.embed_query("ready"))  # which the embedder has cached
