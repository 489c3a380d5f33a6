"""An embedder that is a service draws on the run's budget, as the model does."""

import pytest
from helpers.embedding_service import DEAR, FREE, PRICES, embedding, service, texts
from helpers.model_server import error, serve
from helpers.plugins import Notes, run
from langchain_core.embeddings import Embeddings
from langchain_openai import OpenAIEmbeddings

import soba_agent
from soba_agent import InputError
from soba_agent.memory.lexical import LexicalEmbeddings
from soba_agent.records import Usage, total
from soba_agent.runs.budget import Budget

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SOBA_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.parametrize("base", ["verbatim", "langgraph-store"])
def test_every_request_is_counted_and_priced_and_no_text_is_paid_for_twice(base):
    with service(base=base) as (server, settings):
        done = run(**settings, prices=PRICES)
        paid = done.report.spent["embedding"]
        assert paid.calls == len(server.requests) > 1
        assert paid.cost == paid.input_tokens == 10 * len(set(texts(server)))
        assert total(r.usage["embedding"] for r in done.results if "embedding" in r.usage).calls > 0
        assert run(**settings, prices=PRICES).report.spent["embedding"].calls == 1  # the probe


def test_max_calls_is_never_exceeded_and_the_run_resumes(tmp_path):
    with service() as (server, settings):
        done = run(**settings, max_calls=7, out=tmp_path / "run")
        assert "max_calls" in done.stopped and not done.results
        assert total(done.report.spent.values()).calls == 7
        assert done.report.spent["embedding"].calls == len(server.requests)
        done = run(**settings, out=tmp_path / "run")
    assert {result.outcome for result in done.results} <= {"kept", "revised", "other"}
    assert len(texts(server)) == len(set(texts(server))) + 1  # the probe


def test_max_cost_stops_at_what_the_embedder_has_cost():
    with service() as (server, settings):
        done = run(**settings, size=5, prices=PRICES, max_cost=30)
    assert "max_cost" in done.stopped and len(server.requests) == 3


def test_each_request_and_each_retry_waits_for_its_turn(monkeypatch, no_backoff):
    turns, real = [], Budget.permit
    monkeypatch.setattr(Budget, "permit", lambda self: turns.append(1) or real(self))
    with service(lambda r: error(r, 503) if r.number in (0, 3) else embedding(r)) as (
        server,
        given,
    ):
        done = run(**given)
    assert not [result.error for result in done.results if result.error]
    assert done.report.spent["embedding"].calls == len(server.requests) - 2
    assert len(turns) == total(done.report.spent.values()).calls + 2


def test_a_service_that_refuses_the_key_is_found_before_the_model_is_paid():
    with service(lambda request: error(request, 401)) as (server, settings):
        done = run(**settings)
    assert "embedder: The key was refused" in done.stopped and not done.report.spent
    assert len(server.requests) == 1


def test_a_dry_run_sends_nothing_and_foresees_no_fewer_requests_than_are_made():
    with service() as (server, settings):
        settings |= {"model": "sim:ideal", "size": 2}
        foreseen = soba_agent.dry_run(**settings, prices=PRICES).usage["embedding"]
        assert soba_agent.dry_run(**settings, prices=FREE).total.cost is None
        assert not server.requests
        run(**settings)
    assert foreseen.calls >= len(server.requests) and foreseen.cost == foreseen.input_tokens > 0


def test_a_served_e5_gets_its_prefixes():
    with service(name="intfloat/multilingual-e5-large") as (server, settings):
        run(**settings)
    assert {text.partition(" ")[0] for text in texts(server)[1:]} == {"query:", "passage:"}


class Own(Embeddings):
    calls = 0

    def embed_documents(self, texts):
        self.calls += 1
        return LexicalEmbeddings().embed_documents(texts)

    def embed_query(self, text):
        return self.embed_documents([text])[0]


@pytest.mark.parametrize(("embedder", "name"), [("openai:e", "openai:e"), (Own(), "Own")])
def test_max_cost_refuses_an_embedder_without_a_price(embedder, name, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with pytest.raises(InputError, match=f"max_cost needs the prices of {name}"):
        soba_agent.dry_run(model="sim:ideal", store={"embedder": embedder}, prices=FREE, max_cost=1)


@pytest.mark.parametrize("price", [FREE, DEAR])
def test_the_users_own_embedder_is_counted_unless_it_is_free(price):
    store, prices = {"embedder": (own := Own()), "k": 1}, {"sim:ideal": FREE, "Own": price}
    spent = run(store=store, protocol="memory", prices=prices, max_cost=1e9).report.spent
    counted = spent.get("embedding", Usage())
    assert own.calls and counted.calls == own.calls * (price is DEAR)
    assert (counted.cost > 0) == (price is DEAR)


def test_the_users_own_openai_client_is_counted_like_ours():
    with serve(script=embedding) as server:
        own = OpenAIEmbeddings(
            base_url=server.url, api_key="none", check_embedding_ctx_length=False
        )
        done = run(store={"embedder": own, "k": 1}, protocol="memory")
    assert done.report.spent["embedding"].input_tokens == 10 * len(texts(server))


def test_a_plug_in_that_would_block_the_budget_is_told_so():
    def make(context):
        async def recall(query, k):
            return [str(context.embeddings.embed_query(query))]

        (notes := Notes()).recall = recall
        return notes

    with service() as (_, settings), pytest.raises(InputError, match="must await `aembed_query`"):
        run(**settings | {"store": settings["store"] | {"backend": make}})
