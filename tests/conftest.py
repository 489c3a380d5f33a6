import fcntl
import gc
import os
import signal
import ssl
import tempfile
from asyncio.selector_events import _SelectorTransport
from functools import cache
from unittest import mock

import pytest

from soba_agent.memory.onnx import OnnxEmbeddings
from soba_agent.memory.profile import MINILM
from soba_agent.models import retries
from soba_agent.runs import plugin_check
from soba_agent.runs.setup import Setup

# With every framework imported, the default spends about a tenth of the time collecting garbage.
# The value differs from the command's, so that a test can see if the library sets that one.
gc.set_threshold(60_000)
# Each HTTP client would read the system's certificates, which takes longer than a small run.
ssl.create_default_context = cache(ssl.create_default_context)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Workers take turns at each file, or in a new environment all would compile its imports."""
    if not isinstance(collector, pytest.Module):
        return (yield)
    with collector.path.open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        return (yield)


def pytest_collection_modifyitems(items):
    """Files with slow tests come first, so that no core is left idle by a long one at the end."""
    slow = {item.path for item in items if item.get_closest_marker("slow")}
    quick = {item.path for item in items if not item.get_closest_marker("slow")}
    items.sort(key=lambda item: (item.path not in slow, item.path in quick))


def pytest_sessionfinish():
    gc.freeze()  # or pytest, and then Python, would go through the whole heap several times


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


@pytest.fixture(autouse=True, scope="session")
def embedder_loaded_once():
    """Every run would load the default one anew. Any other is loaded as usual."""
    load, loaded = OnnxEmbeddings._load, {}

    def load_once(self):
        if f"onnx:{self.model}" != MINILM:
            return load(self)
        if self._config not in loaded:
            loaded[self._config] = load(self)
        return loaded[self._config]

    with mock.patch.object(OnnxEmbeddings, "_load", load_once):
        yield


@pytest.fixture(autouse=True, scope="session")
def collected_connections_stay_closed():
    """A client that a test made and dropped must not stall another test: see `spec.close`."""
    collect = _SelectorTransport.__del__

    def collect_for_good(self):
        self._closing = True
        collect(self)

    with mock.patch.object(_SelectorTransport, "__del__", collect_for_good):
        yield
