import asyncio
import random
import socket
import subprocess
import sys
import time
from pathlib import Path

import chromadb
import numpy as np
import pytest
from chromadb.config import Settings
from helpers.runs import figures, run, traced_results
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage

from soba_agent.errors import InputError
from soba_agent.memory import chroma
from soba_agent.memory.chroma import ChromaOptions, ChromaStores
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.profile import MINILM

pytestmark = pytest.mark.slow

TOPICS = ["cats", "treaties", "yeast", "probes", "databases", "rivers", "music"]
TEXTS = [f"{verb} about {topic}." for topic in TOPICS for verb in ("A note", "We argued")]


@pytest.fixture(scope="module")
def embedder():
    embedder = Embedder.of(MINILM, {})
    yield embedder
    embedder.close()


def brute_force(embedder, written, query, k):
    def cosine(text):
        a, b = np.array(embedder.embed_query(text)), np.array(embedder.embed_query(query))
        return sum(a * b) / np.sqrt(sum(a * a) * sum(b * b))

    ranked = sorted(range(len(written)), key=lambda place: (-cosine(written[place]), place))
    return [(written[place], cosine(written[place])) for place in sorted(ranked[:k])]


def test_recall_equals_a_brute_force_ranking_among_many_stores_with_equal_notes(
    embedder, tmp_path, monkeypatch
):
    monkeypatch.setattr(chroma, "STORES_PER_COLLECTION", 40)  # so that shelves are replaced midway

    async def trial(stores, slots, seed):
        draw = random.Random(seed)
        written, query, k = (
            draw.choices(TEXTS, k=draw.randint(1, 12)),
            draw.choice(TOPICS),
            seed % 6,
        )
        async with slots, stores.open({}) as store:
            for text in written:
                await store.write([AIMessage(text)])
            found = await store.recall(query, k)
        expected = brute_force(embedder, written, query, k)
        assert [note.text for note in found] == [text for text, _ in expected]
        assert [n.score for n in found] == pytest.approx([score for _, score in expected], abs=1e-5)

    async def many():
        stores, slots = ChromaStores(ChromaOptions(), embedder, (), tmp_path), asyncio.Semaphore(32)
        await stores.start()
        try:
            await asyncio.gather(*(trial(stores, slots, seed) for seed in range(150)))
        finally:
            stores.close()

    asyncio.run(many())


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


def test_a_store_kept_on_disk_can_be_inspected(tmp_path):
    done = run(model="sim:ideal", protocol="memory", size=1, store="on-disk", out=tmp_path)
    with chromadb.PersistentClient(
        tmp_path / "chroma", Settings(anonymized_telemetry=False)
    ) as client:
        (listed,) = client.list_collections()
        notes = client.get_collection(listed.name, embedding_function=None)
        for result, trace in traced_results(done):
            written = [text for step in trace.steps for text in step.written or ()]
            assert sorted(notes.get(where={"trial": result.id})["documents"]) == sorted(written)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def server(tmp_path):
    port = free_port()
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", tmp_path / "served"]
    process = subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        stdout=subprocess.DEVNULL,
        cwd=tmp_path,
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield port
    finally:
        process.kill()
        process.wait()


def test_a_chroma_server_gives_the_same_results_and_is_left_clean(server):
    settings = {"model": "sim:biased?gap=0.5", "protocol": "memory", "size": 3}
    served = run(**settings, store={"options": {"url": f"http://127.0.0.1:{server}"}})
    assert served.results == run(**settings).results
    assert figures(served, "memory").counts.completed == 12
    client = chromadb.HttpClient("127.0.0.1", server, settings=Settings(anonymized_telemetry=False))
    assert client.count_collections() == 0


def test_a_chroma_server_that_is_not_there_is_reported_before_any_call():
    store = {"options": {"url": f"http://127.0.0.1:{free_port()}"}}
    with pytest.raises(InputError, match="cannot open Chroma at http://127"):
        run(model="sim:ideal", size=1, store=store)
