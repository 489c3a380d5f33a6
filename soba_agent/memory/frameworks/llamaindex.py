"""LlamaIndex's VectorMemoryBlock, which keeps each exchange as one note, tagged by role."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import BaseMessage
from pydantic import Field

from soba_agent.errors import needs_extra
from soba_agent.plugins.interfaces import Context
from soba_agent.records import Input, Recalled

with needs_extra("llamaindex", "The llamaindex store"):
    from llama_index.core.base.embeddings.base import BaseEmbedding
    from llama_index.core.base.llms.types import ChatMessage
    from llama_index.core.memory import VectorMemoryBlock
    from llama_index.core.schema import BaseNode
    from llama_index.core.vector_stores import SimpleVectorStore
    from llama_index.core.vector_stores.types import VectorStoreQuery, VectorStoreQueryResult


class Options(Input):
    """It has none."""


class _Embedding(BaseEmbedding):
    inner: Any = Field(exclude=True)

    def _get_query_embedding(self, query: str) -> list[float]:
        return list(self.inner.embed_query(query))

    def _get_text_embedding(self, text: str) -> list[float]:
        return list(self.inner.embed_documents([text])[0])

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return list(await self.inner.aembed_query(query))

    async def _aget_text_embedding(self, text: str) -> list[float]:
        return list((await self.inner.aembed_documents([text]))[0])


class _Vectors(SimpleVectorStore):
    """The block needs a store that keeps text, and gives back only its notes run together."""

    stores_text: bool = True
    nodes: dict[str, BaseNode] = Field(default_factory=dict)  # oldest first
    found: dict[str, float] = Field(default_factory=dict)  # by the last query

    def add(self, nodes: Sequence[BaseNode], **options: Any) -> list[str]:
        self.nodes |= {node.node_id: node for node in nodes}
        return super().add(nodes, **options)

    def query(self, query: VectorStoreQuery, **options: Any) -> VectorStoreQueryResult:
        result = super().query(query, **options)
        self.found = dict(zip(result.ids or (), result.similarities or (), strict=True))
        return replace(result, nodes=[self.nodes[id] for id in self.found])


class LlamaIndex:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._vectors = _Vectors()
        self._block = VectorMemoryBlock(
            vector_store=self._vectors, embed_model=_Embedding(inner=context.embeddings)
        )

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        before = len(self._vectors.nodes)
        exchange: list[ChatMessage] = []
        for message in messages:
            role = "assistant" if message.type == "ai" else "user"
            exchange.append(ChatMessage(role=role, content=str(message.text)))
            if role == "assistant" or message is messages[-1]:
                await self._block.aput(exchange)
                exchange = []
        return self.memories()[before:]

    def memories(self) -> list[str]:
        return [node.get_content() for node in self._vectors.nodes.values()]

    def delete(self, text: str) -> None:
        id = [*self._vectors.nodes][self.memories().index(text)]
        self._vectors.delete_nodes([id])
        del self._vectors.nodes[id]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        self._vectors.found = {}
        if is_equal := self._context._k is not None:
            self._block.similarity_top_k = k
        await self._block.aget([ChatMessage(role="user", content=query)])
        scores, nodes = self._vectors.found, self._vectors.nodes
        ids = [id for id in nodes if id in scores] if is_equal else scores
        return [Recalled(text=nodes[id].get_content(), score=scores[id]) for id in ids]

    def copy(self) -> "LlamaIndex":
        other = LlamaIndex(self._context)
        other._vectors.add(list(self._vectors.nodes.values()))
        return other


def make(context: Context) -> LlamaIndex:
    return LlamaIndex(context)
