"""One module for each memory framework. Its `make` is a factory like any user's."""

# A new release of a framework may answer differently, so its version is part of a run's identity.
PACKAGES = {
    "langgraph_store": "langgraph",
    "langmem": "langmem",
    "mem0": "mem0ai",
    "llamaindex": "llama-index-core",
}
