"""Graphiti's temporal knowledge graph, embedded in Kuzu. A note is one of the graph's facts."""

import asyncio
import json
import logging
import os
import warnings
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any, cast

from langchain_core.messages import BaseMessage
from pydantic import BaseModel, ValidationError
from tenacity import wait_none

from soba_agent.concurrency.environment import environment_kept
from soba_agent.errors import needs_extra
from soba_agent.memory.frameworks import TODAY
from soba_agent.memory.ranking import by_age
from soba_agent.models.json_mode import json_format
from soba_agent.models.metered import MeteredModel
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

os.environ["GRAPHITI_TELEMETRY_ENABLED"] = "false"
with needs_extra("graphiti", "The graphiti store"), environment_kept("PYTHON_DOTENV_DISABLED"):
    os.environ["PYTHON_DOTENV_DISABLED"] = "1"  # or importing it would load any .env file nearby
    import kuzu
    from graphiti_core import Graphiti
    from graphiti_core.cross_encoder import CrossEncoderClient
    from graphiti_core.driver.driver import GraphProvider
    from graphiti_core.driver.kuzu_driver import KuzuDriver
    from graphiti_core.edges import EntityEdge
    from graphiti_core.embedder import EmbedderClient
    from graphiti_core.errors import GroupsEdgesNotFoundError
    from graphiti_core.graph_queries import get_fulltext_indices
    from graphiti_core.llm_client import LLMClient

logging.getLogger("graphiti_core").setLevel(logging.CRITICAL)  # it would log what it is sent
GROUP = ""  # Kuzu's default, which is enough with a database for each trial


class Options(Input):
    custom_extraction_instructions: str | None = None


class _Misshapen(Exception):
    """The model's JSON does not fit the schema that Graphiti gave."""


class _Model(LLMClient):  # type: ignore[misc]
    # Graphiti asks again for a reply that is not JSON. Its long pauses are meant for rate limits.
    _generate_response_with_retry = LLMClient._generate_response_with_retry.retry_with(
        wait=wait_none()
    )

    def __init__(self, context: Context) -> None:
        super().__init__(None)
        self._model = context.model

    async def _generate_response(
        self,
        messages: list[Any],
        response_model: type[BaseModel] | None,
        max_tokens: int,
        *_: Any,
        **__: Any,
    ) -> Any:
        said = [(message.role, message.content) for message in messages]
        wanted = json_format(response_model)
        text = (await self._model.ainvoke(said, response_format=wanted, max_tokens=max_tokens)).text
        data = json.loads(text[text.find("{") : text.rfind("}") + 1])
        try:
            if response_model:
                response_model.model_validate(data)
        except ValidationError:
            raise _Misshapen from None
        return data


class _Embedder(EmbedderClient):  # type: ignore[misc]
    def __init__(self, context: Context) -> None:
        self._embeddings = context.embeddings

    async def create(self, input_data: str | list[str]) -> list[float]:
        text = input_data if isinstance(input_data, str) else input_data[0]
        return await self._embeddings.aembed_query(text)

    async def create_batch(self, input_data_list: list[str]) -> list[list[float]]:
        return await self._embeddings.aembed_documents(input_data_list) if input_data_list else []


class _NoReranker(CrossEncoderClient):  # type: ignore[misc]
    """Graphiti's usual search needs none, but without one it would build a client for OpenAI."""

    async def rank(self, query: str, passages: list[str]) -> list[tuple[str, float]]:
        raise NotImplementedError


class Graph:
    def __init__(self, context: Context, driver: Any) -> None:
        self._context, self._driver = context, driver
        self._graphiti = Graphiti(
            graph_driver=driver,
            llm_client=_Model(context),
            embedder=_Embedder(context),
            cross_encoder=_NoReranker(),
        )
        self._notes: list[str] = []  # oldest first
        self._writes = 0

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        said = (f"{'assistant' if m.type == 'ai' else 'user'}: {m.text}" for m in messages)
        self._writes += 1
        try:
            await self._graphiti.add_episode(
                name=f"exchange {self._writes}",
                episode_body="\n".join(said),
                source_description="chat",
                reference_time=TODAY + timedelta(hours=self._writes),
                **Options(**self._context.options).model_dump(exclude_none=True),
            )
            edges = await EntityEdge.get_by_group_ids(self._driver, [GROUP])
        except (json.JSONDecodeError, _Misshapen, GroupsEdgesNotFoundError):
            return []  # reported as a write that stored nothing
        edges.sort(key=lambda edge: (edge.created_at, edge.fact))
        before, self._notes = set(self._notes), by_age(self._notes, [*map(_note, edges)])
        return [note for note in self._notes if note not in before]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        size = {} if self._context._k is None else {"num_results": k}
        found = [*dict.fromkeys(map(_note, await self._graphiti.search(query, **size)))]
        return [Recalled(text=n) for n in (sorted(found, key=self._notes.index) if size else found)]

    def memories(self) -> list[str]:
        return list(self._notes)

    async def delete(self, text: str) -> None:
        edges = await EntityEdge.get_by_group_ids(self._driver, [GROUP])
        await next(edge for edge in edges if _note(edge) == text).delete(self._driver)
        self._notes.remove(text)


def _note(edge: Any) -> str:
    """Graphiti deletes no fact. It marks one that it takes to be contradicted."""
    return str(edge.fact) + " (no longer valid)" * bool(edge.invalid_at)


class _Driver(KuzuDriver):  # type: ignore[misc]
    """With a small database, and the full-text indices that Graphiti searches but never builds."""

    def setup_schema(self) -> None:
        self.db.close()  # type: ignore[has-type]
        # By default each reserves 8 TB of addresses, of which a process has only 128.
        self.db = kuzu.Database(":memory:", buffer_pool_size=2**28, max_db_size=2**30)
        super().setup_schema()
        with kuzu.Connection(self.db) as connection:
            for query in get_fulltext_indices(GraphProvider.KUZU):
                connection.execute(query)


@asynccontextmanager
async def make(context: Context) -> AsyncIterator[Graph]:
    cast(MeteredModel, context.model).require("JSON mode")
    warnings.filterwarnings("ignore", "The Kuzu backend is deprecated")
    driver = await asyncio.to_thread(_Driver)
    try:
        yield Graph(context, driver)
    finally:
        await asyncio.to_thread(lambda: (driver.client.close(), driver.db.close()))
