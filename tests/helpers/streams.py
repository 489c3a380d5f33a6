"""Small runs of the stream experiment."""

from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers.runs import run

ROLLING = {"base": "rolling", "embedder": DeterministicFakeEmbedding(size=8)}
SMALL = {"experiment": "stream", "size": 2, "days": 6, "topics": 1, "protocol": "memory"}


def stream(**settings):
    """Of two quartets with one topic, one has a misled fact and the other a steady one."""
    return run(**{"model": "sim:ideal", **SMALL, **settings})


def misled(done, source="self", variant=None):
    """The first result that has a misled fact, and that fact."""
    return next(
        (result, topic)
        for result in done.results
        for topic in result.topics
        if (topic.kind, result.source) == ("misled", source) and variant in (None, result.variant)
    )
