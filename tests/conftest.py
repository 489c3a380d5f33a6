import os
import tempfile

import pytest

from soba_agent.models import endpoint


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(endpoint, "_backoff", lambda attempt: 0.0)


@pytest.fixture(autouse=True, scope="session")
def vector_cache():
    """The user's own is neither read nor written."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SOBA_CACHE_DIR"] = folder
        yield
