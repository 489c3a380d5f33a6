"""Running a study from Python. There is one async core, and `run` waits for it."""

import asyncio
import logging
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soba_agent.runs.cluster import Cluster
from soba_agent.runs.driver import Driver
from soba_agent.runs.folder import REPORT, slug
from soba_agent.runs.forecast import Forecast, forecast
from soba_agent.runs.lines import replace_file
from soba_agent.runs.manifest import describe
from soba_agent.runs.plan import plan
from soba_agent.runs.setup import Setups
from soba_agent.runs.study import read_study
from soba_agent.threads import wait_for
from soba_agent.views import Run

if TYPE_CHECKING:
    from distributed import Client

StudyLike = str | Path | Mapping[str, Any] | None
log = logging.getLogger("soba_agent")


def run(
    study: StudyLike = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    **settings: Any,
) -> Run:
    """Run a study: a file, a bundled name or a mapping. `settings` are study keys that override it.

    With `out`, the same call again resumes the run. If the run ends early (Ctrl-C, the budget,
    a refused key), what is done is returned, and `.stopped` gives the cause.

    To run on Dask, give one of `workers` (so many new processes on this machine), `scheduler`
    (an address) and `client`. Each worker plays `concurrency` trials at a time.
    """
    driver = _driver(study, out, progress, settings, workers, scheduler, client)
    return _finished(driver, wait_for(driver.drive(), driver.interrupt), keep=out is not None)


async def arun(
    study: StudyLike = None,
    *,
    out: str | Path | None = None,
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    **settings: Any,
) -> Run:
    """The same as `run`, on the caller's event loop."""
    driver = await asyncio.to_thread(
        _driver, study, out, progress, settings, workers, scheduler, client
    )
    return await asyncio.to_thread(_finished, driver, await driver.drive(), out is not None)


def dry_run(study: StudyLike = None, *, out: str | Path | None = None, **settings: Any) -> Forecast:
    """The calls, tokens and cost that `run` would take. No model is called."""
    setups = Setups(plan(read_study(study, settings)), keyless=True)
    folder = None if out is None else Path(out).expanduser()
    return wait_for(forecast(setups, describe(setups), folder))


def _driver(
    study: StudyLike,
    out: str | Path | None,
    progress: bool,
    settings: Mapping[str, Any],
    workers: int | None,
    scheduler: str | None,
    client: object,
) -> Driver:
    planned = plan(read_study(study, settings))
    cluster = Cluster.of(planned, workers, scheduler, client)
    setups = Setups(planned, keyless=bool(cluster and cluster.address))  # workers have their own
    for caution in setups.plan.cautions:
        log.warning("%s", caution)
    if out is None:
        first = setups.design.variants[0]  # the folder's name labels the run in a comparison
        out = Path(tempfile.mkdtemp(prefix="soba-"), slug(first.agent or first.model or ""))
    return Driver(setups, describe(setups), Path(out).expanduser(), progress, cluster)


def _finished(driver: Driver, stopped: str | None, keep: bool) -> Run:
    done = Run(driver.path, stopped=stopped)
    if stopped:
        log.warning("The run stopped early. %s", stopped)
    if not keep:
        weakref.finalize(done, shutil.rmtree, driver.path.parent, ignore_errors=True)
        return done
    try:
        replace_file(driver.path / REPORT, done.to_html())
    except OSError as error:
        log.warning("%s was not written: %s.", REPORT, error.strerror)
    return done
