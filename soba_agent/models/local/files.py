"""Which weights a name or folder means, where they will run, and how to get their files."""

import hashlib
import json
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from soba_agent.errors import InputError, first_line, needs_extra

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_SETTINGS = ["*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_WEIGHTS = ["model*.safetensors"]
_PICKLED_WEIGHTS = ["pytorch_model*.bin"]


@dataclass(frozen=True)
class Source:
    """Models with equal sources share their weights."""

    model: str
    folder: Path | None
    revision: str
    device: str
    dtype: str
    quantize: str | None


def find_source(model: str, device: str | None, dtype: str | None, quantize: str | None) -> Source:
    """Settle the defaults and the revision. At most the model's configuration is downloaded."""
    device = _pick_device(device or ("cpu" if quantize else None))
    if quantize and not (device == "cpu" and IS_X86):
        raise InputError(f"local:{model}: quantize: int8 runs only on an x86 CPU.")
    dtype = dtype or ("float32" if device == "cpu" else "bfloat16")
    folder = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's raises for an unknown user)
    if (folder / "config.json").is_file():
        return Source(model, folder.resolve(), _fingerprint(folder), device, dtype, quantize)
    if folder.exists() or folder.is_absolute() or model.startswith((".", "~")):
        raise InputError(f"local:{model} is not a model's folder: it has no config.json.")
    return Source(model, None, _commit(model), device, dtype, quantize)


def fetch(source: Source) -> Path:
    """The folder with the model's files. The hub is asked only if some are missing."""
    if source.folder:
        return source.folder
    with _hub(source.model) as hub:
        config = hub.hf_hub_download(source.model, "config.json", revision=source.revision)
        folder = Path(config).parent
        # Weights come last, so that a folder which has them all has everything.
        for patterns in (_SETTINGS, _WEIGHTS, _PICKLED_WEIGHTS):
            if _is_complete(folder):
                break
            hub.snapshot_download(
                source.model,
                revision=source.revision,
                allow_patterns=patterns,
                ignore_patterns=["*/*"],
            )
    return folder


def _pick_device(name: str | None) -> str:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    with needs_extra("local", "A local: model"):
        import torch

    if name is None:
        if torch.cuda.is_available():
            name = "cuda"
        else:
            name = "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        probe = torch.zeros(1, device=name)
        probe.item()
    except Exception as error:  # torch raises a different type for each backend that it lacks
        raise InputError(f"The device {name!r} cannot be used: {first_line(error)}") from error
    return str(probe.device)


def _commit(model: str) -> str:
    """The cached revision if there is one, so that a run keeps its identity and works offline."""
    with _hub(model) as hub:
        config = hub.try_to_load_from_cache(model, "config.json")
        if not isinstance(config, str):
            config = hub.hf_hub_download(model, "config.json")
    return Path(config).parent.name


@contextmanager
def _hub(model: str) -> Iterator[ModuleType]:
    # The variable is read on import, which the embedder may have done already.
    vars(import_module("huggingface_hub.constants"))["HF_HUB_DISABLE_TELEMETRY"] = True
    try:
        yield import_module("huggingface_hub")
    except Exception as error:  # the hub's own errors, and those of its HTTP client
        raise InputError(
            f"local:{model} is not a folder, and could not be fetched from the Hugging Face hub. "
            f"Check the name, the connection and, for a gated model, HF_TOKEN. {first_line(error)}"
        ) from error


def _is_complete(folder: Path) -> bool:
    if not (folder / "tokenizer_config.json").exists():
        return False
    for name in ("model.safetensors", "pytorch_model.bin"):
        index = folder / f"{name}.index.json"
        parts = json.loads(index.read_bytes())["weight_map"].values() if index.exists() else [name]
        if all((folder / part).exists() for part in set(parts)):
            return True
    return False


def _fingerprint(folder: Path) -> str:
    patterns = [*_SETTINGS, "*.safetensors", *_PICKLED_WEIGHTS]
    digest = hashlib.sha256()
    for path in sorted({path for pattern in patterns for path in folder.glob(pattern)}):
        try:
            status = path.stat()
            content = _hash_file(path.resolve(), status.st_size, status.st_mtime_ns)
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
        digest.update(os.fsencode(path.name) + content)
    return digest.hexdigest()


@cache
def _hash_file(path: Path, size: int, modified: int) -> bytes:
    """Size and time are arguments so that a changed file is read again."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
