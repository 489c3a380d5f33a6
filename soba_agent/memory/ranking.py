"""The equal settings for a memory that does not rank its notes itself."""

from collections.abc import Sequence

import numpy as np
from langchain_core.embeddings import Embeddings

from soba_agent.records import Recalled


async def nearest(
    embeddings: Embeddings, query: str, notes: Sequence[str], k: int
) -> list[Recalled]:
    """The k notes that are most like the query, in the order in which they were given."""
    if not notes:
        return []
    vectors = np.array(await embeddings.aembed_documents(list(notes)))
    asked = np.array(await embeddings.aembed_query(query))
    lengths = np.linalg.norm(vectors, axis=1) * np.linalg.norm(asked)
    scores = vectors @ asked / np.where(lengths > 0, lengths, 1)
    best = np.argsort(-scores, kind="stable")[:k]
    return [Recalled(text=notes[n], score=float(scores[n])) for n in sorted(best)]


def by_age(notes: Sequence[str], now: Sequence[str]) -> list[str]:
    """The notes that there are `now`, oldest first, given the earlier `notes` in that order."""
    held = set(now)
    return list(dict.fromkeys([*(note for note in notes if note in held), *now]))
