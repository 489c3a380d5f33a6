"""The queue of calls, and the one thread that serves it.

The thread belongs to no event loop. It starts with the first call and ends when none has come
for a moment, so a model that nobody holds is freed.
"""

import atexit
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import CancelledError
from weakref import WeakValueDictionary

import torch

from soba_agent.models.local.batch import Batch, Job, settle
from soba_agent.models.local.files import Source
from soba_agent.models.local.plain import run_alone
from soba_agent.models.local.weights import Weights, load_weights

_IDLE_SECONDS = 1.0


class Engine:
    """Serves jobs in order of arrival, batched where the model and the cache allow."""

    def __init__(
        self, weights: Weights, batch_size: int, cache_mb: int, threads: int | None
    ) -> None:
        self.weights = weights
        self._batch = Batch(weights, batch_size, cache_mb) if weights.packable else None
        self._threads = threads
        self._queue: deque[Job] = deque()
        self._changed = threading.Condition()
        self._worker: threading.Thread | None = None
        self._closed = False

    def submit(self, job: Job) -> None:
        """Queue the job. Cancelling its future withdraws it."""
        with self._changed:
            if self._closed:
                raise RuntimeError("The local model has shut down.")
            self._queue.append(job)
            self._changed.notify()
            if self._worker is None:
                self._worker = threading.Thread(target=self._serve, name="soba-local", daemon=True)
                self._worker.start()

    def close(self) -> None:
        """Stop and wait: a thread still inside torch when Python exits aborts the process."""
        with self._changed:
            self._closed = True
            self._changed.notify()
            worker = self._worker
        if worker:
            worker.join()

    def _serve(self) -> None:
        if self._threads:
            torch.set_num_threads(self._threads)
        # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each
        # layer's activations come back from the kernel page by page.
        torch.empty(31 * 2**20, dtype=torch.uint8)
        with torch.inference_mode():
            while self._wait_for_work():
                if self._batch:
                    self._advance(self._batch)
                if self._queue and not (self._batch and self._batch.can_ever_hold(self._queue[0])):
                    self._serve_alone(self._queue.popleft())

    def _wait_for_work(self) -> bool:
        with self._changed:
            running = self._batch.jobs if self._batch else {}
            self._changed.wait_for(lambda: self._closed or self._queue or running, _IDLE_SECONDS)
            if self._closed:
                for job in (*self._queue, *running):
                    job.future.cancel()
            elif self._queue or running:
                return True
            self._worker = None
            return False

    def _advance(self, batch: Batch) -> None:
        try:
            batch.begin_step()
            while self._queue and (self._queue[0].future.done() or batch.admit(self._queue[0])):
                self._queue.popleft()
            batch.finish_step(lambda: self._interrupt(batch.jobs))
        except Exception as error:
            batch.abandon(error)

    def _serve_alone(self, job: Job) -> None:
        try:
            self._interrupt([job])
            run_alone(self.weights, job, lambda: self._interrupt([job]))
        except Exception as error:
            settle(job, error)
        else:
            settle(job)

    def _interrupt(self, jobs: Iterable[Job]) -> None:
        """Give up a pass that nobody is waiting for."""
        if self._closed or all(job.future.cancelled() for job in jobs):
            raise CancelledError


_LOADING = threading.Lock()
_WEIGHTS: WeakValueDictionary[Source, Weights] = WeakValueDictionary()
_ENGINES: WeakValueDictionary[tuple[Source, int, int, int | None], Engine] = WeakValueDictionary()


def shared_engine(source: Source, batch_size: int, cache_mb: int, threads: int | None) -> Engine:
    """Models that differ only in sampling share a queue and a cache, as well as their weights."""
    key = (source, batch_size, cache_mb, threads)
    with _LOADING:
        weights = _WEIGHTS[source] = _WEIGHTS.get(source) or load_weights(source)
        engine = _ENGINES[key] = _ENGINES.get(key) or Engine(weights, batch_size, cache_mb, threads)
    return engine


@atexit.register
def _close_engines() -> None:
    for engine in list(_ENGINES.values()):
        engine.close()
