"""Attention for many conversations packed end to end, over a shared store of keys and values.

Every other layer treats tokens one by one, so only attention has to know where a conversation
starts. That spares all padding, and the rest of the network stays as transformers wrote it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

# Architectures in which tokens meet only in plain or sliding-window attention.
PACKABLE = (
    "gemma3_text",
    "granite",
    "llama",
    "mistral",
    "olmo2",
    "phi3",
    "qwen2",
    "qwen3",
    "smollm3",
)
# The other kinds rescale by the longest position in the pass, which ties a call to its batch.
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")
_NAME = "soba_packed"


def is_packable(config: Any) -> bool:
    """Whether packing gives the same answers as running each call alone."""
    if config.model_type not in PACKABLE or getattr(config, "use_bidirectional_attention", False):
        return False
    rope = config.rope_parameters
    kinds = [rope] if "rope_type" in rope else rope.values()
    return all(kind["rope_type"] in _FIXED_ROTATIONS for kind in kinds)


def install(network: Any) -> None:
    """Let the network take a `packing`. Without one it behaves as before."""
    AttentionInterface.register(_NAME, _attend)
    AttentionMaskInterface.register(_NAME, sdpa_mask)
    network.set_attn_implementation(_NAME)


def allocate_store(network: Any, megabytes: int) -> Tensor:
    """Room for keys and values, as (layer, slot, key or value, head, feature).

    On the CPU, memory is taken only as slots are first used.
    """
    config = network.config
    layers, heads = config.num_hidden_layers, config.num_key_value_heads
    features = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    size = megabytes * 2**20
    if network.device.type == "cuda":
        size = min(size, torch.cuda.mem_get_info(network.device)[0] // 2)
    slots = size // (layers * 2 * heads * features * network.dtype.itemsize)
    shape = (layers, slots, 2, heads, features)
    return torch.empty(shape, dtype=network.dtype, device=network.device)


@dataclass
class Span:
    """The packed tokens `start:end`, which are the last of a conversation kept in `slots`."""

    start: int
    end: int
    slots: Tensor
    masks: dict[int | None, Tensor | None] = field(default_factory=dict)

    def mask(self, window: int | None, dtype: torch.dtype) -> Tensor | None:
        """What each token may see. It is made once for all layers."""
        if window not in self.masks:
            positions = torch.arange(len(self.slots), device=self.slots.device)
            distance = positions[self.start - self.end :, None] - positions
            hidden = (distance < 0) | (distance >= (window or len(positions)))
            mask = torch.zeros_like(hidden, dtype=dtype).masked_fill_(hidden, -torch.inf)
            self.masks[window] = mask if hidden.any() else None
        return self.masks[window]


@dataclass
class Packing:
    """One forward pass. The packed tokens at `fresh` are written to `fresh_slots` of the store."""

    store: Tensor
    spans: list[Span]
    fresh: Tensor
    fresh_slots: Tensor
    interrupt: Callable[[], None]


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    packing: Packing | None = None,
    **options: Any,
) -> Any:
    if packing is None:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    packing.interrupt()
    # All writes come before any read, so a span can lean on a prefix from the same pass.
    store = packing.store[module.layer_idx]
    entries = torch.stack((key[0].transpose(0, 1), value[0].transpose(0, 1)), dim=1)
    store.index_copy_(0, packing.fresh_slots, entries[packing.fresh])

    _, heads, _, features = query.shape
    scale, window = options["scaling"], options.get("sliding_window")
    outputs = []
    for span in packing.spans:
        keys, values = store.index_select(0, span.slots).permute(1, 2, 0, 3).chunk(2)
        queries, mask = query[:, :, span.start : span.end], span.mask(window, query.dtype)
        if span.end - span.start == 1:  # heads that share keys go as rows of one product
            queries = queries.reshape(1, key.shape[1], -1, features)
            output = scaled_dot_product_attention(queries, keys, values, mask, scale=scale)
            outputs.append(output.reshape(1, 1, heads, features))
        else:
            output = scaled_dot_product_attention(
                queries, keys, values, mask, scale=scale, enable_gqa=True
            )
            outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, dim=1), None
