"""The calls in progress. Each step is one forward pass over only the tokens not yet stored."""

from collections.abc import Callable
from concurrent.futures import InvalidStateError
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor

from soba_agent.models.local.attention import Packing, Span, allocate_store
from soba_agent.models.local.jobs import Generation, Scoring
from soba_agent.models.local.logits import next_token, summed_logprob
from soba_agent.models.local.prefixes import Node, PrefixTree
from soba_agent.models.local.weights import Weights

Job = Generation | Scoring
# Enough for matrix products to reach full speed. Larger steps only make calls wait.
_STEP_TOKENS = 512


def settle(job: Job, error: BaseException | None = None) -> None:
    """Hand the job back to its caller, unless the caller has left."""
    with suppress(InvalidStateError):
        if error is None:
            job.future.set_result(None)
        else:
            job.future.set_exception(error)


class Batch:
    """Jobs join between steps and leave as they finish, so a short one never waits for a long."""

    def __init__(self, weights: Weights, batch_size: int, cache_mb: int) -> None:
        self._weights = weights
        self._batch_size = batch_size
        self._store = allocate_store(weights.network, cache_mb)
        self._tree = PrefixTree(self._store.shape[1])
        self._step = _Step()
        self.jobs: dict[Job, list[list[Node]]] = {}

    def can_ever_hold(self, job: Job) -> bool:
        return job.size <= self._tree.capacity

    def admit(self, job: Job) -> bool:
        """Take the job if there is room for it at its longest, so that it never runs out midway."""
        if (
            len(self.jobs) >= self._batch_size
            or len(self._step.tokens) >= _STEP_TOKENS
            or job.size + sum(other.size for other in self.jobs) > self._tree.capacity
        ):
            return False
        paths = self.jobs[job] = []
        for row in [job.prompt] if isinstance(job, Generation) else [r[:-1] for r in job.rows]:
            paths.append([])
            self._tree.extend(paths[-1], row)
        self._plan(job)
        return True

    def begin_step(self) -> None:
        """Plan the next token of every job that is still wanted."""
        self._step = _Step()
        for job in list(self.jobs):
            if job.future.cancelled():
                self._leave(job)
            else:
                self._plan(job)

    def finish_step(self, interrupt: Callable[[], None]) -> None:
        """Run the planned pass, and give each job its logits."""
        if not self.jobs:
            return
        logits = self._step.run(self._weights, self._store, interrupt)
        for job, paths in list(self.jobs.items()):
            try:
                if isinstance(job, Scoring):
                    for row, path in zip(job.rows, paths, strict=True):
                        before = torch.stack([logits[node] for node in path[job.shared - 1 :]])
                        job.logprobs.append(summed_logprob(before, row[job.shared :]))
                    self._leave(job)
                else:
                    last = paths[0][-1]
                    token = next_token(logits[last], job.temperature)
                    if not job.temperature:
                        last.likeliest = token
                    self._append(job, token)
            except FloatingPointError as error:
                self._leave(job, error)

    def abandon(self, error: BaseException) -> None:
        """Fail every job. A broken pass leaves slots half written, so forget the store too."""
        for job in self.jobs:
            settle(job, error)
        self.jobs.clear()
        self._tree = PrefixTree(self._tree.capacity)

    def _plan(self, job: Job) -> None:
        paths = self.jobs[job]
        if isinstance(job, Scoring):
            for path in paths:
                self._step.add(path, logits_from=job.shared - 1)
            return
        [path] = paths
        while not job.temperature and (known := path[-1].likeliest) is not None:
            if not self._append(job, known):
                return
        self._step.add(path, logits_from=len(path) - 1)

    def _append(self, job: Generation, token: int) -> bool:
        """Add a token to the reply, and say whether the reply goes on."""
        job.reply.append(token)
        if token in self._weights.end_tokens or len(job.reply) == job.max_tokens:
            self._leave(job)
            return False
        self._tree.extend(self.jobs[job][0], [token])
        return True

    def _leave(self, job: Job, error: Exception | None = None) -> None:
        for path in self.jobs.pop(job):
            self._tree.release(path)
        settle(job, error)


class _Step:
    """The tokens of one forward pass, packed end to end."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self._positions: list[int] = []
        self._spans: list[tuple[int, int, list[int]]] = []
        self._fresh: dict[int, int] = {}  # place in the pass -> slot in the store
        self._wanted: dict[Node, int] = {}  # node whose logits are needed -> place in the pass

    def add(self, path: list[Node], logits_from: int) -> None:
        """Take the path from its first token that is not stored, or whose logits are missing."""
        missing = (
            position
            for position, node in enumerate(path)
            if not node.stored or (position >= logits_from and node not in self._wanted)
        )
        first = next(missing, None)
        if first is None:
            return
        start = len(self.tokens)
        for position, node in enumerate(path[first:], first):
            if not node.stored:
                self._fresh[len(self.tokens)] = node.slot
                node.stored = True
            if position >= logits_from:
                self._wanted.setdefault(node, len(self.tokens))
            self.tokens.append(node.token)
            self._positions.append(position)
        self._spans.append((start, len(self.tokens), [node.slot for node in path]))

    def run(
        self, weights: Weights, store: Tensor, interrupt: Callable[[], None]
    ) -> dict[Node, Tensor]:
        def tensor(numbers: list[int]) -> Tensor:
            return torch.from_numpy(np.array(numbers, dtype=np.int64)).to(store.device)

        spans = [Span(start, end, tensor(slots)) for start, end, slots in self._spans]
        fresh, slots = tensor(list(self._fresh)), tensor(list(self._fresh.values()))
        output = weights.network(
            input_ids=tensor(self.tokens)[None],
            position_ids=tensor(self._positions)[None],
            attention_mask=store.new_zeros(1, 1, 1, 1),  # a ready mask: none is built, none is read
            logits_to_keep=tensor(list(self._wanted.values())),
            use_cache=False,
            packing=Packing(store, spans, fresh, slots, interrupt),
        )
        return dict(zip(self._wanted, output.logits[0].cpu(), strict=True))
