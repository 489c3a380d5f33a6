"""Loading a model: its network, its template and its limits."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from jinja2 import TemplateError

from soba_agent.errors import InputError, first_line
from soba_agent.models.local import attention
from soba_agent.models.local.files import IS_X86, Source, fetch
from soba_agent.models.local.linear import replace_linears, upcast_linears
from soba_agent.models.local.template import Template


@dataclass(frozen=True, eq=False)
class Weights:
    """A loaded model. `packable` says whether the batching path is right for it."""

    network: Any
    template: Template
    end_tokens: frozenset[int]
    context: int
    packable: bool

    def room_after(self, tokens: int) -> int:
        """How many more tokens fit in the context."""
        if tokens > self.context:
            raise ValueError(
                f"The call needs {tokens} tokens, and the model's context length is {self.context}."
            )
        return self.context - tokens


def load_weights(source: Source) -> Weights:
    """Load a model from its files alone: code that comes with it is never run."""
    folder = fetch(source)
    try:
        return _load(source, str(folder))
    except InputError:
        raise
    except Exception as error:  # each file format and architecture fails in its own way
        kind = "has a broken chat template" if isinstance(error, TemplateError) else "did not load"
        raise InputError(f"local:{source.model} {kind}: {first_line(error)}") from error


def _has_bfloat16() -> bool:
    return bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())


def _load(source: Source, folder: str) -> Weights:
    library: Any = transformers
    offline = {"local_files_only": True, "trust_remote_code": False}
    config = library.AutoConfig.from_pretrained(folder, **offline).get_text_config()
    tokenizer = library.AutoTokenizer.from_pretrained(folder, **offline)
    if not tokenizer.chat_template:
        raise InputError(
            f"local:{source.model} has no chat template. Use the model's instruct or chat version."
        )
    template = Template(tokenizer)
    turn_ends = template.turn_ends()

    bars = library.logging.is_progress_bar_enabled()
    library.logging.disable_progress_bar()
    try:
        network, report = library.AutoModelForCausalLM.from_pretrained(
            folder, dtype=getattr(torch, source.dtype), output_loading_info=True, **offline
        )
    finally:
        if bars:
            library.logging.enable_progress_bar()
    if missing := sorted(report["missing_keys"]):  # transformers would leave them random
        raise InputError(f"local:{source.model} lacks some of its weights, such as {missing[0]}.")
    network.to(source.device).eval().requires_grad_(False)

    packable = attention.is_packable(network.config)
    if packable:
        attention.install(network)
    on_onednn = source.device == "cpu" and IS_X86 and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
    if packable and on_onednn and source.dtype == "float32":
        replace_linears(network, int8=source.quantize is not None)
    elif source.quantize:
        raise InputError(f"local:{source.model}: quantize: int8 does not support this model.")
    elif packable and on_onednn and source.dtype == "bfloat16" and not _has_bfloat16():
        upcast_linears(network)

    listed = network.generation_config.eos_token_id
    ends = {*(listed if isinstance(listed, list) else [listed]), tokenizer.eos_token_id, *turn_ends}
    network.generation_config = library.GenerationConfig()  # drops the model's sampling defaults
    return Weights(
        network=network,
        template=template,
        end_tokens=frozenset(token for token in ends if token is not None),
        context=getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length,
        packable=packable,
    )
