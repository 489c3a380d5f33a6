import json
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from helpers.runs import run
from langchain_core.embeddings import DeterministicFakeEmbedding

from soba_agent.errors import InputError
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.onnx import OnnxEmbeddings
from soba_agent.memory.profile import MINILM
from soba_agent.memory.vector_cache import PROBE

pytestmark = pytest.mark.slow

TEXTS = [f"A note about {topic}." for topic in ("cats", "treaties", "yeast", "big old rivers")]


@pytest.fixture
def embedder():
    with closing(Embedder.of(MINILM, {})) as embedder:
        yield embedder


def test_the_embedder_knows_meaning_and_does_not_depend_on_the_batch(embedder):
    texts = ["A kitten is asleep.", "The cat takes a nap.", "The treaty was ratified.", *TEXTS]
    together = np.array(embedder.inner.embed_documents(texts))
    assert together[0] @ together[1] > together[0] @ together[2] + 0.3
    alone = [embedder.inner.embed_query(text) for text in texts]
    assert np.abs(together - alone).max() < 1e-6


def test_any_embeddings_can_be_used_and_a_text_is_embedded_once():
    seen = []

    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            seen.extend(texts)
            return super().embed_documents(texts)

    run(model="sim:ideal", protocol="memory", size=2, store={"embedder": Counting(size=8)})
    assert seen and len(seen) == len(set(seen))


def test_an_embedder_that_repeats_a_key_does_not_show_it(monkeypatch):
    monkeypatch.setenv("EMBEDDER_API_KEY", "made-up-key-12345")

    class Refused(DeterministicFakeEmbedding):
        def embed_query(self, text):
            raise RuntimeError("bad key made-up-key-12345")

    with pytest.raises(InputError, match=r"bad key \[hidden\]"):
        run(model="sim:ideal", size=1, store={"embedder": Refused(size=2)})


def test_the_lexical_embedder_compares_words_whatever_their_case_and_order():
    texts = ["¿Dónde está la sede?", "LA SEDE: dónde está", "la sede cambió", "nothing alike", ""]
    vectors = np.array(Embedder.of("lexical", {}).inner.embed_documents(texts))
    assert (vectors @ vectors[0]).tolist() == [4, 4, 2, 0, 0]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SOBA_CACHE_DIR", str(tmp_path))
    return tmp_path / "vectors.sqlite"


@pytest.fixture
def computed(monkeypatch):
    texts, real = [], OnnxEmbeddings.embed_documents

    def counted(self, given):
        texts.extend(text for text in given if text != PROBE)
        return real(self, given)

    monkeypatch.setattr(OnnxEmbeddings, "embed_documents", counted)
    return texts


def vectors(spec=MINILM, **options):
    """As a new run would get them."""
    with closing(Embedder.of(spec, options)) as embedder:
        return embedder.embed_documents(TEXTS)


def test_a_later_run_takes_the_same_vectors_from_disk_where_no_text_is(cache, computed):
    assert vectors() == vectors()
    assert sorted(computed) == sorted(TEXTS)
    assert b"cats" not in cache.read_bytes()


def test_a_damaged_vector_is_computed_again(cache, computed):
    first = vectors()
    with closing(sqlite3.connect(cache)) as database, database:
        last = "(SELECT max(rowid) FROM vectors)"
        database.execute(f"UPDATE vectors SET data = zeroblob(1536) WHERE rowid = {last}")
    assert vectors() == first
    assert len(computed) == len(TEXTS) + 1


def test_a_cache_that_cannot_be_used_draws_one_warning(cache, caplog):
    first = vectors()
    cache.write_text("Not a database. " * 100)
    assert vectors() == first
    assert [str(cache) in message for message in caplog.messages] == [True]


def test_an_empty_variable_turns_the_cache_off(computed, monkeypatch, tmp_path):
    monkeypatch.setenv("SOBA_CACHE_DIR", "")
    monkeypatch.chdir(tmp_path)
    assert vectors() == vectors()
    assert len(computed) == 2 * len(TEXTS) and not list(tmp_path.iterdir())


def test_a_service_is_not_asked_again_unless_its_name_stands_for_another_model(cache):
    asked, direction = [], [1.0, 0.0]

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
            texts = [texts] if isinstance(texts, str) else texts
            asked.extend(text for text in texts if text != PROBE)
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            data = [{"index": n, "embedding": direction} for n in range(len(texts))]
            self.wfile.write(json.dumps({"data": data}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        served = {"base_url": f"http://127.0.0.1:{server.server_port}/v1", "api_key": "none"}
        assert vectors("openai:m", **served) == [[1, 0]] * 4
        direction[1] = 0.0001  # a service's own noise
        assert vectors("openai:m", **served) == [[1, 0]] * 4
        assert asked == TEXTS
        direction[:] = 0.0, 1.0
        assert vectors("openai:m", **served) == [[0, 1]] * 4
        server.shutdown()


def test_the_users_own_embedder_is_never_cached_on_disk(cache):
    assert len(vectors(DeterministicFakeEmbedding(size=2))) == 4
    assert not cache.exists()
