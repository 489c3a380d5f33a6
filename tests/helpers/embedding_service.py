"""An embedder that is a paid service."""

from contextlib import contextmanager

from helpers.model_server import Raw, serve
from soba_agent.memory.lexical import LexicalEmbeddings

FREE, DEAR = {"input": 0, "output": 0}, {"input": 1e6, "output": 0}  # DEAR: 1 for each token
PRICES = {"sim:ideal": FREE, "openai:e": DEAR}


def embedding(request):
    """Each text is 10 tokens."""
    vectors = LexicalEmbeddings().embed_documents(request.body["input"])
    data = [{"index": n, "embedding": vector} for n, vector in enumerate(vectors)]
    return Raw(200, {"data": data, "usage": {"prompt_tokens": 10 * len(data)}})


@contextmanager
def service(script=embedding, base="verbatim", name="e"):
    with serve(script=script) as server:
        options = {"base_url": server.url, "api_key": "none"}
        store = {"base": base, "k": 1, "embedder": f"openai:{name}", "embedder_options": options}
        yield server, {"store": store, "protocol": "memory"}


def texts(server):
    return [text for request in server.requests for text in request.body["input"]]
