"""One call at a time through transformers' own code, for whatever cannot be batched."""

from collections.abc import Callable
from inspect import signature

import torch
from torch import Tensor

from soba_agent.models.local.jobs import Generation, Scoring
from soba_agent.models.local.logits import next_token, summed_logprob
from soba_agent.models.local.weights import Weights


def run_alone(weights: Weights, job: Generation | Scoring, interrupt: Callable[[], None]) -> None:
    """Fill in the job. `interrupt` is called between forward passes, and may raise."""
    if isinstance(job, Generation):
        _generate(weights, job, interrupt)
        return
    network = weights.network
    can_trim = "logits_to_keep" in signature(network.forward).parameters
    for row in job.rows:
        interrupt()
        choice = row[job.shared :]
        trim = {"logits_to_keep": len(choice)} if can_trim else {}
        output = network(torch.tensor([row[:-1]], device=network.device), use_cache=False, **trim)
        job.logprobs.append(summed_logprob(output.logits[0, -len(choice) :], choice))


def _generate(weights: Weights, job: Generation, interrupt: Callable[[], None]) -> None:
    """`generate` knows each architecture's cache; the choice of token stays ours."""

    def choose(tokens: Tensor, logits: Tensor) -> Tensor:
        interrupt()
        job.reply.append(next_token(logits[0], job.temperature))
        forced = torch.full_like(logits, -torch.inf)
        forced[0, job.reply[-1]] = 0
        return forced

    prompt = torch.tensor([job.prompt], device=weights.network.device)
    weights.network.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        max_new_tokens=job.max_tokens,
        do_sample=False,
        logits_processor=[choose],
        eos_token_id=sorted(weights.end_tokens) or None,
        pad_token_id=min(weights.end_tokens, default=0),
    )
    # On some devices `generate` notices the end a step late.
    ends = [at for at, token in enumerate(job.reply) if token in weights.end_tokens]
    del job.reply[min([*ends, job.max_tokens - 1]) + 1 :]
