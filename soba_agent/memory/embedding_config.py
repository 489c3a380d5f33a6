"""How an embedding model's publisher says that it must be run."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from soba_agent.errors import InputError, first_line
from soba_agent.inputs import validated
from soba_agent.memory.profile import MINILM
from soba_agent.records import Input

_FILES = ["*config*.json", "modules.json", "README.md"]
_POOLINGS = {"mean_tokens": "mean", "cls_token": "cls", "max_tokens": "max"}  # else the same name
_PASSAGES = "Represent this sentence for searching relevant passages: "
_TASK = "Instruct: Given a question, retrieve passages that answer it\nQuery: "
# Families whose publishers give the prompts only in prose. The first that matches is used.
_BY_NAME: dict[str, dict[str, str]] = {
    r"\be5\b.*\binstruct\b": {"query_prompt": _TASK},
    r"\be5\b": {"query_prompt": "query: ", "document_prompt": "passage: "},
    r"\bbge-\w+-en\b|\bmxbai-embed-large\b": {"query_prompt": _PASSAGES, "pooling": "cls"},
    r"\bnomic-embed-text\b": {
        "query_prompt": "search_query: ",
        "document_prompt": "search_document: ",
    },
}


class Prompts(Input):
    """What is put before each text."""

    query_prompt: str = ""
    document_prompt: str = ""


class EmbeddingConfig(Prompts):
    """The defaults are those of all-MiniLM-L6-v2."""

    pooling: Literal["mean", "cls", "max", "lasttoken"] = "mean"
    max_tokens: int = Field(256, ge=8)
    lower_case: bool = False


def served_prompts(name: str, options: Mapping[str, Any]) -> Prompts:
    """A server pools and truncates for itself, but cannot tell a query from a note."""
    found = {**_by_name(name), **options}
    given = {key: found[key] for key in Prompts.model_fields if key in found}
    return validated(Prompts, given, "embedder_options")


def published_config(model: str, options: Mapping[str, Any]) -> EmbeddingConfig:
    """From the files that sentence-transformers reads, in a folder or on the hub."""
    given = validated(EmbeddingConfig, options, "embedder_options")
    if f"onnx:{model}" == MINILM:  # known, so that a run needs no network once it has the model
        return given
    is_local = Path(model).is_dir()
    try:
        folder = Path(model) if is_local else _downloaded(model)
        original = str(_json(folder / "config.json").get("_name_or_path", ""))
        if not (is_local or (folder / "modules.json").is_file() or "pooling" in options):
            folder = _original(original) or folder
        names = Path(model).absolute().name, Path(original).name, _card_name(folder)
        found = _by_name(" ".join(names)) | _from_files(folder)
    except Exception as error:
        cause = first_line(error)
        raise InputError(f"embedder: cannot read the configuration of {model}. {cause}") from None
    return validated(EmbeddingConfig, {**found, **options}, f"embedder: {model}")


def _by_name(name: str) -> dict[str, Any]:
    name = name.lower().replace("_", "-")
    return next((dict(found) for family, found in _BY_NAME.items() if re.search(family, name)), {})


def _downloaded(model: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(model, allow_patterns=_FILES))


def _original(name: str) -> Path | None:
    """A conversion to ONNX seldom has the files, but names the model that it was made from."""
    from huggingface_hub.errors import RepositoryNotFoundError

    with suppress(RepositoryNotFoundError):  # it was a folder on the converter's machine
        return _downloaded(name) if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) else None
    return None


def _card_name(folder: Path) -> str:
    """What its model card calls it, whatever the folder is called."""
    card = folder / "README.md"
    text = card.read_text("utf-8", "replace") if card.is_file() else ""
    found = re.search(r"^model-index:\s*- name: (.+)", text, re.MULTILINE)
    return found[1] if found else ""


def _from_files(folder: Path) -> dict[str, Any]:
    transformer = _json(folder / "sentence_bert_config.json")
    prompts = _json(folder / "config_sentence_transformers.json")
    named = prompts.get("prompts") or {}

    def prompt(*names: str) -> str | None:
        return next(
            filter(None, map(named.get, (*names, prompts.get("default_prompt_name")))), None
        )

    found = {
        "query_prompt": prompt("query"),
        "document_prompt": prompt("document", "passage", "corpus"),
        "max_tokens": transformer.get("max_seq_length"),
        "lower_case": transformer.get("do_lower_case"),
    }
    for module in _json(folder / "modules.json"):
        kind = module["type"].rpartition(".")[2]
        if kind == "Pooling":
            found["pooling"] = _pooling(folder / module["path"] / "config.json")
        elif kind not in ("Transformer", "Normalize"):
            raise ValueError(f"It has a {kind} layer, which an onnx: embedder cannot run.")
    return {key: value for key, value in found.items() if value is not None}


def _pooling(path: Path) -> str:
    config = json.loads(path.read_bytes())
    if not config.get("include_prompt", True):
        raise ValueError("It pools without its prompt, which an onnx: embedder cannot do.")
    modes = [k.removeprefix("pooling_mode_") for k in config if "_mode_" in k and config[k]]
    return str(config.get("pooling_mode") or "+".join(_POOLINGS.get(m, m) for m in modes))


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}
