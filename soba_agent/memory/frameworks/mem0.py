"""mem0 over its default vector store, Qdrant, held in memory: extracting, or verbatim."""

import atexit
import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from typing import cast

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, BaseMessage
from pydantic import Field

from soba_agent.errors import needs_extra
from soba_agent.memory.frameworks import dimensions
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
    from mem0.memory import main, telemetry

main.MEM0_TELEMETRY = telemetry.MEM0_TELEMETRY = False  # in case it had been imported before
for _name in ("mem0.vector_stores.qdrant", "mem0.utils.spacy_models"):
    logging.getLogger(_name).setLevel(logging.ERROR)  # each trial would advertise mem0's extras
# The harness reports a failed call itself, with any key hidden.
_REPORTED = ("LLM extraction failed", "Failed to embed", "Entity ")
main.logger.addFilter(lambda record: not record.getMessage().startswith(_REPORTED))


class Options(Input):
    infer: bool = True  # False: store the messages as they come, with no call to the model
    custom_instructions: str | None = None
    threshold: float = Field(0.1, ge=0, le=1)  # a note that scores less is never recalled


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
        if self._options.infer:  # mem0 asks for JSON mode, but its LangChain provider drops that
            self._memory.llm.langchain_model = cast(MeteredModel, model).in_json_mode()
        self._notes: dict[str, str] = {}  # by id, oldest first

    def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        said = [
            {"role": "assistant" if message.type == "ai" else "user", "content": str(message.text)}
            for message in messages
        ]
        added = self._memory.add(said, user_id=self._context.key, infer=self._options.infer)
        self._notes |= {note["id"]: note["memory"] for note in added["results"]}
        return [note["memory"] for note in added["results"]]

    def recall(self, query: str, k: int) -> Sequence[Recalled]:
        size = {} if self._context._k is None else {"top_k": k}
        mine, threshold = {"user_id": self._context.key}, self._options.threshold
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


def make(context: Context) -> AbstractContextManager[Mem0]:
    return closing(Mem0(context))
