"""From logits to tokens and scores, the same way on the batched path and the plain one."""

import torch
from torch import Tensor


def check_finite(logits: Tensor) -> None:
    """An overflow must fail the call, or it would pass for an answer."""
    if not logits.amax(-1).isfinite().all():
        raise FloatingPointError("The model's output is not finite. Try dtype: float32.")


def next_token(logits: Tensor, temperature: float) -> int:
    """The likeliest token at temperature 0, and otherwise a sample."""
    check_finite(logits)
    if not temperature:
        return int(logits.argmax())
    scaled = (logits.float() - logits.max()) / temperature
    return int(torch.multinomial(scaled.softmax(-1), 1))


def summed_logprob(logits: Tensor, tokens: list[int]) -> float:
    """The log-probability of the tokens, given the logits that came before each."""
    check_finite(logits)
    return float(logits.float().log_softmax(-1)[range(len(tokens)), tokens].sum())
