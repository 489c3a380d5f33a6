import pytest

from soba_agent.models import endpoint


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(endpoint, "_backoff", lambda state: 0.0)
