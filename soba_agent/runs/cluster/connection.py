"""Running on Dask: which cluster, what cannot go there, and the way to it."""

import asyncio
import logging
import os
import pickle
import tempfile
import warnings
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from soba_agent.concurrency.environment import environment_kept
from soba_agent.errors import InputError, first_line, needs_extra
from soba_agent.inputs.secrets import public
from soba_agent.memory.summary.prompt import FunctionPrompt
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.studies.plan import Plan, VariantPlan, within

if TYPE_CHECKING:
    from soba_agent.runs.cluster.tasks import DaskJobs

MAX_WORKERS = 256


@dataclass(frozen=True)
class Cluster:
    plan: bytes  # pickled
    workers: int | None  # to start on this machine
    address: str | None  # of a scheduler that is already running
    security: Any = None

    @classmethod
    def of(
        cls, plan: Plan, workers: int | None, scheduler: str | None, client: Any
    ) -> "Cluster | None":
        """None for a run in this process."""
        given = {"workers": workers, "scheduler": scheduler, "client": client}
        named = [name for name, value in given.items() if value is not None]
        if not named:
            return None
        if len(named) > 1:
            raise InputError(f"{' and '.join(named)} each name a cluster. Give one of them.")
        with needs_extra("dask", "A run on a cluster"):
            from distributed import Client

        if workers is not None and (type(workers) is not int or not 1 <= workers <= MAX_WORKERS):
            raise InputError(f"workers: should be a whole number from 1 to {MAX_WORKERS}.")
        host = (
            isinstance(scheduler, str) and scheduler.rpartition("://")[2].partition(":")[0].strip()
        )
        if scheduler is not None and not host:  # Dask would fill one in by itself
            raise InputError("scheduler: should be an address such as tcp://127.0.0.1:8786.")
        if client is None:
            return cls(_packed(plan), workers, scheduler)
        if not isinstance(client, Client) or client.status != "running":
            raise InputError("client: should be a distributed.Client that is connected.")
        assert client.scheduler is not None
        return cls(_packed(plan), None, client.scheduler.address, client.security)

    def playing(self, plan: Plan) -> "Cluster":
        return replace(self, plan=_packed(plan))

    @asynccontextmanager
    async def jobs(
        self, manifest: Manifest, journal: Journal, concurrency: int
    ) -> AsyncIterator["DaskJobs"]:
        from distributed import Client

        from soba_agent.runs.cluster.tasks import DaskJobs

        async with AsyncExitStack() as stack:
            address = self.address or await stack.enter_async_context(_local(self.workers or 1))
            try:
                # The run's own, on its loop. The user's default client stays as it is.
                client = await Client(
                    address, security=self.security, asynchronous=True, set_as_default=False
                )
            except Exception as error:
                cause = first_line(error)
                raise InputError(f"scheduler: cannot use {public(address)}. {cause}") from None
            stack.push_async_callback(client.close)
            jobs = DaskJobs(client, manifest, journal, concurrency)
            yield await stack.enter_async_context(jobs.started(self.plan))


def _packed(plan: Plan) -> bytes:
    if not isinstance(plan.study.experiment, str) or ".py:" in plan.study.experiment:
        raise InputError("experiment: a cluster's workers must import it. Give module:Class.")
    for variant in plan.variants:
        with within(plan.study, variant.name):
            _check(variant)
    study = plan.study.model_copy(update={"facts": None})  # they have been read into the plan
    try:
        return pickle.dumps(replace(plan, study=study))
    except Exception as error:
        raise InputError(f"An option cannot be sent to a cluster's workers: {error}.") from None


def _check(variant: VariantPlan) -> None:
    settings, profile = variant.settings, variant.store and variant.store.profile
    a_spec = "a spec, such as openai:NAME with model_options"
    a_factory = "file.py:make or module:make"
    parts = [
        ("model", settings.model, a_spec),
        ("summary_model", settings.summary_model, a_spec),
        ("agent", settings.agent, a_factory),
        ("intervention", settings.intervention, "a bundled name, or file.py:function"),
        ("store", profile and profile.backend, a_factory),
        ("embedder", profile and profile.embedder, f"a spec, {a_factory}"),
    ]
    if variant.store and isinstance(variant.store.summary, FunctionPrompt):
        raise InputError(
            "summary: a function cannot be sent to a cluster. Give a text or messages."
        )
    for name, given, instead in parts:
        if given is not None and not isinstance(given, str):
            raise InputError(
                f"{name}: each worker of a cluster builds its own, so it cannot be a Python "
                f"object. Give {instead}."
            )
    kept = profile and profile.backend == "chroma" and profile.options.get("keep")
    if profile and kept and not profile.options.get("url"):
        raise InputError(
            "store: workers cannot share a Chroma database in the run folder. To keep the notes "
            "of a run on a cluster, give the `url` of a Chroma server in the store's options."
        )


@asynccontextmanager
async def _local(workers: int) -> AsyncIterator[str]:
    """Yields the address of a new cluster that only this machine can reach."""
    import dask.config
    from dask.system import CPU_COUNT
    from distributed import LocalCluster

    share = str(max(1, CPU_COUNT // workers))
    threads = {f"{n}_NUM_THREADS": share for n in ("OMP", "MKL", "OPENBLAS")}
    settings = {
        "distributed.worker.multiprocessing-method": "spawn",  # a fork would hang in Chroma
        "distributed.worker.profile.enabled": False,
        "distributed.scheduler.allowed-failures": 2,  # the job itself may be what kills its workers
        "distributed.scheduler.worker-ttl": "2 minutes",
        "distributed.nanny.pre-spawn-environ": {k: os.getenv(k, v) for k, v in threads.items()},
    }
    async with AsyncExitStack() as stack:
        scratch = tempfile.TemporaryDirectory(prefix="soba-", ignore_cleanup_errors=True)
        stack.enter_context(scratch)
        # Dask sets its workers' variables in this process, and leaves them.
        stack.enter_context(environment_kept(*threads, "PYTHONHASHSEED"))
        # After its usual 15 seconds, Dask would give up a lost worker whose successor is starting.
        stack.enter_context(dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}))
        try:
            with dask.config.set(settings), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Port 8787 is already in use")
                cluster: Any = LocalCluster(
                    host="127.0.0.1",
                    processes=True,
                    dashboard_address=None,
                    n_workers=workers,
                    threads_per_worker=1,
                    memory_limit=None,  # Dask has nothing to spill, and could only kill a model
                    local_directory=scratch.name,
                    preload=["soba_agent.runs.cluster.worker"],
                    silence_logs=logging.CRITICAL,
                    asynchronous=True,
                )
                stack.push_async_callback(
                    lambda: asyncio.gather(cluster.close(), return_exceptions=True)
                )
                await cluster
        except Exception as error:
            raise InputError(
                f"workers: the cluster did not start ({error}). Each worker imports the main "
                'script, so a script must call run() under `if __name__ == "__main__":`.'
            ) from None
        yield cluster.scheduler_address
