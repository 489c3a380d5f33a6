"""The LangChain face of the local model."""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic import ConfigDict, Field, PrivateAttr, model_validator

from soba_agent.errors import InputError, needs_extra
from soba_agent.models.local.files import Source, find_source
from soba_agent.models.local.jobs import Generation, Scoring
from soba_agent.models.responses import token_counts

if TYPE_CHECKING:
    from soba_agent.models.local.engine import Engine


class LocalChatModel(BaseChatModel):
    """A chat model on transformers that batches concurrent calls and reuses shared prefixes.

    A call may open the reply with `prefill`. With `choices` nothing is generated: the reply is
    the prefill and the likeliest choice, and `response_metadata["choice_logprobs"]` holds the
    summed log-probability of each.
    """

    model_config = ConfigDict(extra="forbid")
    scores_choices: ClassVar[bool] = True

    model: str = Field(min_length=1)
    """A name on the Hugging Face hub, or a folder."""
    max_tokens: int = Field(default=128, ge=1)
    temperature: float = Field(default=0.0, ge=0, allow_inf_nan=False)
    """0 is greedy. The sampling defaults that a model ships with are never applied."""
    device: str | None = None
    """A torch device. By default a GPU where there is one."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """By default float32 on the CPU and bfloat16 elsewhere."""
    quantize: Literal["int8"] | None = None
    """Faster and smaller on an x86 CPU, but it moves the log-probabilities."""
    batch_size: int = Field(default=64, ge=1)
    """The most calls that advance together."""
    cache_mb: int = Field(default=2048, ge=0)
    """The bound on the key-value cache. A call too long for it runs alone, uncached."""
    threads: int | None = Field(default=None, ge=1)

    _source: Source | None = PrivateAttr(default=None)
    _engine: "Engine | None" = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _int8_starts_from_float32(self) -> Self:
        if self.quantize and self.dtype not in (None, "float32"):
            raise ValueError(f"quantize: int8 cannot be combined with dtype: {self.dtype}")
        return self

    def load(self) -> None:
        """Download and load the weights now, rather than at the first call."""
        self._loaded()

    @property
    def _llm_type(self) -> str:
        return "local"

    @property
    def _identifying_params(self) -> dict[str, Any]:
        """All that changes answers. Finding it out does not download the weights."""
        source = self._found()
        return {
            "model": self.model,
            "revision": source.revision,
            "max_tokens": self.max_tokens,
            "temperature": self.temperature,
            "dtype": source.dtype,
            "quantize": self.quantize,
        }

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        job = self._job(messages, **kwargs)
        try:
            self._loaded().submit(job)
            job.future.result()
        finally:
            job.future.cancel()
        return self._result(job, stop)

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **kwargs: Any,
    ) -> ChatResult:
        job = await asyncio.to_thread(self._job, messages, **kwargs)
        self._loaded().submit(job)
        await asyncio.wrap_future(job.future)
        return self._result(job, stop)

    def _found(self) -> Source:
        if self._source is None:
            self._source = find_source(self.model, self.device, self.dtype, self.quantize)
        return self._source

    def _loaded(self) -> "Engine":
        if self._engine is None:
            source = self._found()
            with needs_extra("local", "A local: model"):
                from soba_agent.models.local.engine import shared_engine
            self._engine = shared_engine(source, self.batch_size, self.cache_mb, self.threads)
        return self._engine

    def _job(
        self,
        messages: list[BaseMessage],
        prefill: str = "",
        choices: Sequence[str] | None = None,
        **unknown: Any,
    ) -> Generation | Scoring:
        if unknown:
            raise InputError(f"local:{self.model} does not take {', '.join(sorted(unknown))}.")
        weights = self._loaded().weights
        if choices is None:
            [prompt] = weights.template.encode(messages, [prefill])
            room = weights.room_after(len(prompt) + 1) + 1
            return Generation(prefill, prompt, min(self.max_tokens, room), self.temperature)
        if isinstance(choices, str) or not choices or not all(choices):
            raise ValueError("choices must be a list of one or more strings, none of them empty.")
        openings = [prefill, *(prefill + choice for choice in choices)]
        prompt, *rows = weights.template.encode(messages, openings)
        weights.room_after(max(map(len, rows)))
        return Scoring(prefill, prompt, list(choices), rows)

    def _result(self, job: Generation | Scoring, stop: list[str] | None) -> ChatResult:
        metadata: dict[str, Any] = {"model_name": self.model, "finish_reason": "stop"}
        if isinstance(job, Scoring):
            best = job.logprobs.index(max(job.logprobs))
            text, written = job.choices[best], len(job.rows[best]) - job.shared
            metadata["choice_logprobs"] = job.logprobs
        else:
            weights = self._loaded().weights
            text, written = weights.template.decode(job.prompt, job.reply), len(job.reply)
            if cuts := [text.index(word) for word in stop or () if word in text]:
                text = text[: min(cuts)]
            elif job.reply[-1] not in weights.end_tokens:
                metadata["finish_reason"] = "length"
        usage = token_counts(len(job.prompt), written)
        message = AIMessage(job.prefill + text, response_metadata=metadata, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=message)])
