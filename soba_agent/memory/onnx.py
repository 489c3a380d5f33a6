"""A sentence embedder in ONNX, such as all-MiniLM-L6-v2. It needs no PyTorch."""

import os
import threading
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from langchain_core.embeddings import Embeddings

from soba_agent.errors import InputError, first_line
from soba_agent.memory.embedding_config import EmbeddingConfig

_loading = threading.Lock()


class OnnxEmbeddings(Embeddings):
    """From a hub model or a folder with tokenizer.json and onnx/model.onnx. It adds no prompt."""

    def __init__(self, model: str, config: EmbeddingConfig | None = None) -> None:
        self.model, self._config = model, config or EmbeddingConfig()
        self._folder = Path(model).absolute()  # now, since a plug-in may change the working folder
        self._loaded: tuple[Any, Any] | None = None

    def _load(self) -> tuple[Any, Any]:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # type: ignore[import-untyped]

        onnxruntime.disable_telemetry_events()
        tokenizer = _tokenizer(self._file("tokenizer.json"), self._config.max_tokens)
        options = onnxruntime.SessionOptions()
        # Texts side by side use busy cores better than threads that wait for each other in one.
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # an arena only ever grows
        path = self._file("onnx/model.onnx")
        return tokenizer, onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def unload(self) -> None:
        self._loaded = None

    def _file(self, name: str) -> str:
        if self._folder.is_dir():
            if not (path := self._folder / name).is_file():
                raise InputError(f"embedder: {path} is missing.")
            return str(path)
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download, try_to_load_from_cache

        try:
            cached = try_to_load_from_cache(self.model, name)
            return cached if isinstance(cached, str) else hf_hub_download(self.model, name)
        except Exception as error:
            cause = f"cannot download {name} of {self.model}. {first_line(error)}"
            raise InputError(f"embedder: {cause}") from error

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        """One by one: a batch is no faster, and would let a vector depend on its neighbours."""
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        with _loading:
            tokenizer, session = self._loaded = self._loaded or self._load()
        text = text.lower() if self._config.lower_case else text
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        feed["position_ids"] = np.arange(ids.size, dtype=np.int64)[None]
        hidden = session.run(None, {i.name: feed[i.name] for i in session.get_inputs()})[0]
        tokens = {"cls": hidden[:, :1], "lasttoken": hidden[:, -1:]}.get(
            self._config.pooling, hidden
        )
        pooled = tokens.max(axis=1) if self._config.pooling == "max" else tokens.mean(axis=1)
        return list((pooled / np.linalg.norm(pooled, axis=1, keepdims=True))[0].tolist())


def _tokenizer(path: str, max_tokens: int) -> Any:
    """One that truncates and never pads.

    Both major versions of `tokenizers` are in use: transformers needs 0.x, and a plain install
    gets 1.x, where a tokenizer is first configured and then compiled.
    """
    tokenizers: Any = import_module("tokenizers")
    tokenizer = tokenizers.Tokenizer.from_file(path)
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = None
        tokenizer.truncation = tokenizers.Truncation(max_length=max_tokens)
        return tokenizer.compile()
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer
