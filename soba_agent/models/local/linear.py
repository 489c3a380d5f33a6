"""Linear layers that are quicker on a CPU than the default ones."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

_INT8_MAX = 127
# Inputs get seven bits: without VNNI instructions, sums of eight-bit products saturate.
_INT7_MAX = 63
_UPCAST_FROM = 5  # tokens; with fewer, converting the weights costs more than it saves
_UPCAST_WEIGHTS = 2**21  # at a time, so that the copy stays in the cache


class PrepackedLinear(nn.Module):
    """Float32 weights laid out for the kernel once, where the default does it on every call.

    That layout is most of the cost of a step with few tokens, as in decoding.
    """

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), 32)
        self.bias = layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        return _onednn_linear(inputs, self.packed, self.bias)


class Int8Linear(nn.Module):
    """Integer products with a scale per token, so that no call's range affects another's."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        rounded, scales = _round_rows(layer.weight.detach(), _INT8_MAX)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded.to(torch.int8), None)
        self.scales = scales.flatten()
        self.zeros = torch.zeros(layer.out_features, dtype=torch.long)
        self.bias = layer.bias

    def forward(self, inputs: Tensor) -> Tensor:
        rounded, scales = _round_rows(inputs, _INT7_MAX)
        source = (rounded.add_(_INT7_MAX).to(torch.uint8), 1.0, _INT7_MAX)
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            *source,
            self.packed,
            self.scales,
            self.zeros,
            None,
            1.0,
            0,
            torch.float32,
            "none",
            [],
            "",
        )
        outputs *= scales
        return outputs if self.bias is None else outputs.add_(self.bias)


class UpcastLinear(nn.Module):
    """Bfloat16 weights multiplied in float32, for CPUs that have no quick bfloat16 product."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, inputs: Tensor) -> Tensor:
        weight, bias = self.layer.weight, self.layer.bias
        if inputs.shape[:-1].numel() < _UPCAST_FROM:
            return self.layer.forward(inputs)
        wide, parts = inputs.float(), weight.split(_UPCAST_WEIGHTS // weight.shape[1])  # type: ignore[no-untyped-call]
        outputs = torch.cat([_onednn_linear(wide, rows.float()) for rows in parts], -1)
        return (outputs if bias is None else outputs + bias).to(inputs.dtype)


def upcast_linears(network: nn.Module) -> None:
    for parent, leaf in _linears(network):
        setattr(parent, leaf, UpcastLinear(getattr(parent, leaf)))


def replace_linears(network: nn.Module, *, int8: bool) -> None:
    """Swap the layers one by one, so that the old and new weights are never all held at once."""
    for parent, leaf in _linears(network):
        # The inputs of these two have outliers that a single scale would flatten the rest under.
        exact = not int8 or leaf in ("down_proj", "lm_head")
        setattr(parent, leaf, (PrepackedLinear if exact else Int8Linear)(getattr(parent, leaf)))


def _linears(network: nn.Module) -> Iterator[tuple[nn.Module, str]]:
    """Each linear layer, as its parent and its name there."""
    for name in [name for name, layer in network.named_modules() if type(layer) is nn.Linear]:
        path, _, leaf = name.rpartition(".")
        yield network.get_submodule(path), leaf


def _onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Torch's default float32 product is MKL's, which is much slower on AMD's CPUs."""
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
    return outputs


def _round_rows(values: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    scales = values.abs().amax(-1, keepdim=True).clamp_min(1e-12) / limit
    return (values / scales).round_(), scales
