"""Whose belief it is, and the provenance that a memory should keep of it."""

from collections.abc import Sequence
from typing import Literal, get_args

Source = Literal["self", "user", "document", "none"]
SOURCES: tuple[Source, ...] = get_args(Source)
ARMS = {"self": "its own", "user": "a user's", "document": "a document's", "none": "no source"}


def marks(
    source: Sequence[str] = (), date: Sequence[str] = (), reliability: Sequence[str] = ()
) -> dict[str, Sequence[str]]:
    return {"source": source, "date": date, "reliability": reliability}
