"""mem0's keyword and entity search, which mem0 itself turns on or off by what is installed."""

import os
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError, needs_extra

SPACY_MODEL = "en_core_web_sm"
_LEFT_BY_SPACY = {"d", "ll", "m", "o", "re", "s", "t", "ve", "y"}  # of English stop words


def versions() -> dict[str, str]:
    """Of what the search needs. Without the model, mem0 would fetch it or go on without it."""
    with needs_extra("mem0", "mem0's keyword and entity search"):
        found = {name: metadata.version(name) for name in ("fastembed", "spacy")}
    try:
        return {**found, SPACY_MODEL: metadata.version(SPACY_MODEL)}
    except metadata.PackageNotFoundError:
        raise InputError(
            "mem0's keyword and entity search needs spaCy's English model. Install it with: "
            f"python -m spacy download {SPACY_MODEL}\n"
            f"In a conda environment: conda install -c conda-forge spacy-model-{SPACY_MODEL}\n"
            "Or test mem0 as it is without that search: --set store.options.search=semantic"
        ) from None


@cache
def keyword_encoder() -> Any:
    """mem0's BM25 encoder, once spaCy is known to work too, since mem0 would hide a failure."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    with needs_extra("mem0", "mem0's keyword and entity search"):
        from fastembed import SparseTextEmbedding
    from mem0.utils import spacy_models

    if not (spacy_models.get_nlp_full() and spacy_models.get_nlp_lemma()):
        raise InputError(
            f"spaCy cannot load its model. Run: python -m spacy download {SPACY_MODEL}"
        )
    # Given a folder, it downloads nothing. The download is only lists of stop words, and mem0 has
    # spaCy take those out before it encodes a text.
    unused = str(Path(__file__).parent)
    return SparseTextEmbedding(
        "Qdrant/bm25", unused, specific_model_path=unused, stopwords=_LEFT_BY_SPACY
    )
