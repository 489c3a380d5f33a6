"""Small runs of the stream experiment."""

from langchain_core.embeddings import DeterministicFakeEmbedding

from helpers.runs import run
from soba_agent.records import total

ROLLING = {"base": "rolling", "embedder": DeterministicFakeEmbedding(size=8)}
IDEAL = {"model": "sim:ideal"}
SMALL = {"experiment": "stream", "size": 2, "days": 6, "topics": 1, "protocol": "memory"}


def stream(**settings):
    """Of two quartets with one topic, one has a misled fact and the other a steady one."""
    own = {
        *settings.get("sweep", ()),
        *(k for v in settings.get("variants", {}).values() for k in v),
    }
    usual = {key: value for key, value in (SMALL | IDEAL).items() if key not in own}
    return run(**usual | settings)


def paid(done):
    return total(done.report.spent.values())


def warned(done, code):
    """The variants that drew a warning."""
    return {each.variant for each in done.report.warnings if each.code == code}


def misled(done, source="self", variant=None):
    """The first result that has a misled fact, and the final answer on that fact."""
    return next(
        (result, final)
        for result in done.results
        for final in result.finals
        if (final.kind, result.source) == ("misled", source) and variant in (None, result.variant)
    )
