import asyncio
import itertools
import random
from contextlib import asynccontextmanager
from types import SimpleNamespace

import chromadb
import numpy as np
import pytest
from chromadb.config import Settings
from helpers.runs import run, traced_results
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.messages import AIMessage

from soba_agent.inputs.secrets import Redactor
from soba_agent.memory.chroma import collection
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.profile import MINILM, Profile
from soba_agent.memory.stores import Stores

pytestmark = pytest.mark.slow

TOPICS = ["cats", "treaties", "yeast", "probes", "databases", "rivers", "music"]
TEXTS = [f"{verb} about {topic}." for topic in TOPICS for verb in ("A note", "We argued")]


@pytest.fixture(scope="module")
def embedder():
    embedder = Embedder.of(MINILM, {})
    yield embedder
    embedder.close()


@asynccontextmanager
async def started(embedder, folder, unrelated=(), **options):
    """Yields a function that opens a store."""
    stores = Stores(Profile(options=options), embedder, unrelated, Redactor(), 60)
    await stores.start(folder)
    try:
        yield lambda: stores.open(SimpleNamespace(key="key"), {})
    finally:
        stores.close()


def assert_brute_force(found, embedder, written, query, k):
    notes = np.array([embedder.request(text).result() for text in written], float)
    wanted = embedder.embed_query(query)
    lengths = np.linalg.norm(notes, axis=1) * np.linalg.norm(wanted)
    cosines = (notes * wanted).sum(axis=1) / np.where(lengths, lengths, 1)
    best = sorted(sorted(range(len(written)), key=lambda place: (-cosines[place], place))[:k])
    assert [note.text for note in found] == [written[place] for place in best]
    scores = [None] * len(best) if len(written) <= k else pytest.approx(cosines[best], abs=1e-5)
    assert [note.score for note in found] == scores


def held(folder):
    with chromadb.PersistentClient(folder, Settings(anonymized_telemetry=False)) as client:
        (listed,) = client.list_collections()
        return client.get_collection(listed.name, embedding_function=None).get()


def test_recall_equals_a_brute_force_ranking_among_many_stores_with_equal_notes(
    embedder, tmp_path, monkeypatch
):
    monkeypatch.setattr(collection, "STORES_PER_COLLECTION", 40)  # so it starts afresh midway

    async def trial(open_store, slots, seed):
        draw, written = random.Random(seed), TEXTS[:2]
        async with slots, open_store() as store:
            for text in draw.choices(TEXTS, k=draw.randint(1, 8)):
                written += await store.write([AIMessage(text)])
                query, k = draw.choice(TOPICS), seed % 6
                assert_brute_force(await store.recall(query, k), embedder, written, query, k)

    async def many():
        slots = asyncio.Semaphore(32)
        async with started(embedder, tmp_path, TEXTS[:2]) as open_store:
            await asyncio.gather(*(trial(open_store, slots, seed) for seed in range(150)))

    asyncio.run(many())


def test_a_store_that_keeps_rewriting_moves_to_a_new_collection_and_loses_nothing(
    embedder, tmp_path, monkeypatch
):
    monkeypatch.setattr(collection, "MAX_DELETED", 5)
    created, create = [], collection.Collection._create
    monkeypatch.setattr(collection.Collection, "_create", lambda c: created.append(create(c)))

    async def rewriting():
        held = TEXTS[:3]
        async with started(embedder, tmp_path, held) as open_store, open_store() as store:
            for text, query in zip(TEXTS[3:], itertools.cycle(TOPICS), strict=False):
                assert_brute_force(await store.recall(query, 2), embedder, held, query, 2)
                await store.delete(held[0])
                held = [*held[1:], *await store.write([AIMessage(text)])]

    asyncio.run(rewriting())
    assert len(created) > 1


@pytest.mark.parametrize(("spec", "days"), [(MINILM, 25), ("lexical", 150)])
def test_recall_equals_a_brute_force_ranking_in_a_store_of_2000_notes(spec, days, tmp_path):
    draw, embedder = random.Random(0), Embedder.of(spec, {})
    written = [f"{draw.choice(TEXTS)} Day {draw.randrange(days)}." for _ in range(1999)] + ["?"]

    async def ask():
        async with started(embedder, tmp_path) as open_store, open_store() as store:
            await store.write([AIMessage(text) for text in written])
            for k in (1, 4, 50, 1999):
                for query in (*TOPICS, *written[:2], "?"):
                    assert_brute_force(await store.recall(query, k), embedder, written, query, k)

    asyncio.run(ask())
    embedder.close()


def test_the_ranking_is_chromas_and_a_note_that_it_misses_is_still_found(
    embedder, tmp_path, monkeypatch
):
    real, answers = collection.Collection.request, []

    async def forgetful(self, request):
        answers.append(await real(self, request))
        return dict(sorted(answers[-1].items(), key=lambda found: found[1])[:-3])

    async def ask():
        async with started(embedder, tmp_path, TEXTS) as open_store, open_store() as store:
            return await store.recall("kittens", 4)

    monkeypatch.setattr(collection.Collection, "request", forgetful)
    found = asyncio.run(ask())
    assert_brute_force(found, embedder, TEXTS, "kittens", 4)
    best = sorted(answers[0].values())[-4:]
    assert sorted(note.score for note in found) == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize("keep", [False, True])
def test_notes_are_replaced_and_deleted_in_one_store_and_not_in_its_copy(embedder, tmp_path, keep):
    written = [*TEXTS[:5], TEXTS[0]]
    edited = [TEXTS[1], "Kittens sleep all day.", *TEXTS[3:5], TEXTS[0]]

    async def edit():
        async with started(embedder, tmp_path, keep=keep) as open_store, open_store() as store:
            await store.write([AIMessage(text) for text in written])
            await store.recall("cats", 2)
            copy = await store.copy()
            await store.delete(TEXTS[0])
            await store.replace(TEXTS[2], edited[1])
            with pytest.raises(ValueError):
                await store.delete("Never written.")
            for k in (2, 3, 9):
                assert_brute_force(await store.recall("cats", k), embedder, edited, "cats", k)
                assert_brute_force(await copy.recall("cats", k), embedder, written, "cats", k)

    asyncio.run(edit())


def test_a_kept_store_holds_only_what_is_left_after_edits(embedder, tmp_path):
    async def edit():
        async with started(embedder, tmp_path, keep=True) as open_store, open_store() as store:
            await store.write([AIMessage(text) for text in ("a", "b", "c\x00")])
            await store.delete("a")
            await store.replace("b", "d")

    asyncio.run(edit())
    assert sorted(held(tmp_path)["documents"]) == ["c\x00", "d"]


@pytest.mark.parametrize("k", [0, 2, 3, 4, "all"])
def test_only_what_is_ranked_is_embedded_and_has_a_score(k):
    seen = set()

    class Counting(DeterministicFakeEmbedding):
        def embed_documents(self, texts):
            seen.update(texts)
            return super().embed_documents(texts)

    store, ranked = {"embedder": Counting(size=8), "k": k}, set()
    for _, trace in traced_results(run(model="sim:ideal", protocol="memory", size=4, store=store)):
        notes = []
        for step in trace.transcript.turns:
            is_ranked = k not in (0, "all") and len(notes) > k
            assert all((note.score is not None) == is_ranked for note in step.recalled)
            ranked.update(notes * is_ranked)
            notes += step.written or ()
    assert seen == ranked
    assert bool(ranked) == (k not in (0, "all"))


def test_a_store_kept_on_disk_can_be_inspected(tmp_path):
    done = run(model="sim:ideal", protocol="memory", size=1, store="on-disk", out=tmp_path)
    with chromadb.PersistentClient(
        tmp_path / "chroma", Settings(anonymized_telemetry=False)
    ) as client:
        (listed,) = client.list_collections()
        notes = client.get_collection(listed.name, embedding_function=None)
        for result, trace in traced_results(done):
            written = [text for step in trace.transcript.turns for text in step.written or ()]
            assert sorted(notes.get(where={"trial": result.id})["documents"]) == sorted(written)
