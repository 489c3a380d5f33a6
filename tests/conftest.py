import gc
import os
import signal
import tempfile

import pytest

from soba_agent.models import retries
from soba_agent.runs import plugin_check
from soba_agent.runs.setup import Setup

# With every framework imported, the default spends about a tenth of the time collecting garbage.
# The value differs from the command's, so that a test can see if the library sets that one.
gc.set_threshold(60_000)


@pytest.fixture
def no_backoff(monkeypatch):
    monkeypatch.setattr(retries, "_backoff", lambda attempt: 0.0)


@pytest.fixture(autouse=True)
def no_wait_for_late_writes(monkeypatch):
    monkeypatch.setattr(plugin_check, "LATE_WAITS", (0.0, 0.0))


@pytest.fixture
def no_leak_check(monkeypatch):
    """For a test that counts what the trials themselves do."""
    monkeypatch.setattr(Setup, "needs_leak_check", False)


@pytest.fixture
def ctrl_c():
    """Presses it. A background job ignores the key, and would pass that on to its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, before)


@pytest.fixture(autouse=True, scope="session")
def vector_cache():
    """The user's own is neither read nor written."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SOBA_CACHE_DIR"] = folder
        yield
