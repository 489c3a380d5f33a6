"""mem0 over its default vector store, Qdrant, held in memory: extracting, or verbatim."""

import atexit
import os
import shutil
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, Literal, cast

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import Field

from soba_agent.errors import needs_extra
from soba_agent.memory import mem0_search
from soba_agent.memory.frameworks import TODAY, dimensions
from soba_agent.models.metered import MeteredModel
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

# Importing mem0 starts its telemetry, and writes into the home folder.
os.environ["MEM0_TELEMETRY"] = "False"
if "MEM0_DIR" not in os.environ:
    os.environ["MEM0_DIR"] = tempfile.mkdtemp(prefix="soba-mem0-")
    atexit.register(shutil.rmtree, os.environ["MEM0_DIR"], ignore_errors=True)

with needs_extra("mem0", "The mem0 store"):
    import langchain  # noqa: F401  (mem0 would miss it only once a trial had begun)
    from mem0.embeddings.base import EmbeddingBase
    from mem0.memory import main, telemetry
    from mem0.utils import spacy_models

main.MEM0_TELEMETRY = telemetry.MEM0_TELEMETRY = False  # in case it had been imported before
# The harness reports a failed call itself, with any key hidden.
_REPORTED = ("LLM extraction failed", "Failed to embed", "Entity ")
main.logger.addFilter(lambda record: not record.getMessage().startswith(_REPORTED))


class Options(Input):
    infer: bool = True  # False: store the messages as they come, with no call to the model
    custom_instructions: str | None = None
    threshold: float = Field(0.1, ge=0, le=1)  # a note that scores less is never recalled
    search: Literal["hybrid", "semantic"] = "hybrid"  # semantic: as mem0 is without its extras
    max_tokens: int | None = Field(2000, ge=1)  # mem0's own. None: the run's

    @property
    def identity(self) -> dict[str, str]:
        return {
            "search": self.search,
            **(mem0_search.versions() if self.search == "hybrid" else {}),
        }


# mem0 has no setting for spaCy or for the date. A user's own mem0 in this process is left alone.
_in_use: ContextVar[Options | None] = ContextVar("mem0_options", default=None)


def _unless_semantic(load: Callable[[], Any]) -> Any:
    return None if (options := _in_use.get()) and options.search == "semantic" else load()


def _in_the_trials_year(prompt: Callable[..., str], *args: Any, **given: Any) -> str:
    return prompt(*args, **given | ({"current_date": f"{TODAY:%F}"} if _in_use.get() else {}))


spacy_models.get_nlp_full = partial(_unless_semantic, spacy_models.get_nlp_full)
spacy_models.get_nlp_lemma = partial(_unless_semantic, spacy_models.get_nlp_lemma)
main.generate_additive_extraction_prompt = partial(
    _in_the_trials_year, main.generate_additive_extraction_prompt
)


class _Embedder(EmbeddingBase):  # type: ignore[misc]
    """mem0's LangChain provider would embed a note as if it were a query."""

    def __init__(self, embeddings: Embeddings) -> None:
        self._embeddings = embeddings

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        return self.embed_batch([text], memory_action)[0]

    def embed_batch(self, texts: list[str], memory_action: str | None = "add") -> list[list[float]]:
        if memory_action == "search":
            return [self._embeddings.embed_query(text) for text in texts]
        return self._embeddings.embed_documents(texts)


class Mem0:
    def __init__(self, context: Context) -> None:
        self._context, self._options = context, Options(**context.options)
        # mem0 insists on a model even when it will call none.
        model = context.model if self._options.infer else FakeListChatModel(responses=[])
        if self._options.infer:
            cast(MeteredModel, model).require("JSON mode")
        qdrant = {"path": ":memory:", "embedding_model_dims": dimensions(context)}
        self._memory = main.Memory.from_config(
            {
                "llm": {"provider": "langchain", "config": {"model": model}},
                "embedder": {"provider": "langchain", "config": {"model": context.embeddings}},
                "vector_store": {"provider": "qdrant", "config": qdrant},
                "history_db_path": ":memory:",
                "custom_instructions": self._options.custom_instructions,
            }
        )
        self._memory.embedding_model = _Embedder(context.embeddings)
        self._memory.vector_store._bm25_encoder = False
        if self._options.search == "hybrid":
            warnings.filterwarnings("ignore", "Payload indexes have no effect in the local Qdrant")
            for store in (self._memory.vector_store, self._memory.entity_store):
                store._bm25_encoder = mem0_search.keyword_encoder()
        if self._options.infer:
            self._configure_model(cast(MeteredModel, model))
        self._notes: dict[str, str] = {}  # by id, oldest first

    def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        said = [
            {"role": "assistant" if message.type == "ai" else "user", "content": str(message.text)}
            for message in messages
        ]
        with self._with_our_options():
            added = self._memory.add(said, user_id=self._context.key, infer=self._options.infer)
        self._notes |= {note["id"]: note["memory"] for note in added["results"]}
        return [note["memory"] for note in added["results"]]

    def recall(self, query: str, k: int) -> Sequence[Recalled]:
        size = {} if self._context._k is None else {"top_k": k}
        mine, threshold = {"user_id": self._context.key}, self._options.threshold
        with self._with_our_options():
            notes = self._memory.search(query, filters=mine, threshold=threshold, **size)["results"]
        if size:
            ids = [*self._notes]
            notes.sort(key=lambda note: ids.index(note["id"]))
        return [Recalled(text=note["memory"], score=note["score"]) for note in notes]

    def memories(self) -> list[str]:
        """As mem0 itself holds them, since an extraction may change or drop a note."""
        mine = {"user_id": self._context.key}
        held = self._memory.get_all(filters=mine, top_k=len(self._notes) + 1)["results"]
        texts = {note["id"]: note["memory"] for note in held}
        self._notes = {id: texts[id] for id in self._notes if id in texts}
        return [*self._notes.values()]

    def delete(self, text: str) -> None:
        id = next(id for id, held in self._notes.items() if held == text)
        self._memory.delete(id)
        del self._notes[id]

    def copy(self) -> "Mem0 | None":
        if self._options.infer:  # mem0 has no copy, and a second extraction could differ
            return None
        other = Mem0(self._context)
        other.write([AIMessage(text) for text in self._notes.values()])
        return other

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()

    def _configure_model(self, model: MeteredModel) -> None:
        """As mem0's other providers do. The one for LangChain drops JSON mode and the limit."""
        llm, limit = self._memory.llm, self._options.max_tokens
        llm.langchain_model = model.in_json_mode()
        if limit and not llm._is_reasoning_model(model.served_name):
            llm.langchain_model = llm.langchain_model.bind(max_tokens=limit)

    @contextmanager
    def _with_our_options(self) -> Iterator[None]:
        token = _in_use.set(self._options)
        try:
            yield
        finally:
            _in_use.reset(token)


def make(context: Context) -> AbstractContextManager[Mem0]:
    return closing(Mem0(context))
