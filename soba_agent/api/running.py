"""Running a study from Python. There is one async core, and `run` waits for it."""

import asyncio
import logging
import shutil
import tempfile
import weakref
from collections.abc import Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soba_agent.api.views import Run
from soba_agent.concurrency.containment import plugins_contained
from soba_agent.concurrency.event_loop import Watchdog, wait_for
from soba_agent.runs.cluster.connection import Cluster
from soba_agent.runs.driver import Driver
from soba_agent.runs.folder.paths import slug
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import describe
from soba_agent.runs.forecast import Forecast, forecast
from soba_agent.runs.origin import as_given
from soba_agent.runs.own_settings import RunArguments
from soba_agent.runs.setups import Setups
from soba_agent.studies.plan import Plan, plan_study

if TYPE_CHECKING:
    from distributed import Client

StudyLike = str | Path | Mapping[str, Any] | None
log = logging.getLogger("soba_agent")


def run(
    study: StudyLike = None,
    *,
    out: str | Path | None = None,
    fresh: bool = False,
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    **settings: Any,
) -> Run:
    """Run a study: a file, a bundled name or a mapping. `settings` are study keys that override it.

    With `out`, the same call again resumes the run. If the run ends early (Ctrl-C, the budget,
    a refused key), what is done is returned, and `.stopped` gives the cause. With `fresh`, a
    run that the folder holds is first moved into its subfolder `previous-N`.

    With `until_decided`, it stops as soon as `.report.decision` is firm. With `baseline`, a run or
    its folder, that decision is the gate against it.

    To run on Dask, give one of `workers` (so many new processes on this machine), `scheduler`
    (an address) and `client`. Each worker plays `concurrency` trials at a time.
    """
    driver = _driver(study, out, fresh, progress, settings, (workers, scheduler, client))
    return _finished(driver, driver.run(), out, RunArguments(study, settings))


def run_command(
    study: StudyLike, out: Path, fresh: bool, settings: Mapping[str, Any], **flags: Any
) -> Run:
    """`run` for the command line. `flags` are no study keys, but belong in the next command."""
    where = flags.get("workers"), flags.pop("scheduler"), None
    driver = _driver(study, out, fresh, True, settings, where, flags)
    return _finished(driver, driver.run(), out)


async def arun(
    study: StudyLike = None,
    *,
    out: str | Path | None = None,
    fresh: bool = False,
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    **settings: Any,
) -> Run:
    """The same as `run`, on the caller's event loop."""
    cluster = workers, scheduler, client
    driver = await asyncio.to_thread(_driver, study, out, fresh, progress, settings, cluster)
    with ExitStack() as stack:
        if any(
            variant.plugin or variant.intervention for variant in driver.manifest.design.variants
        ):
            stack.enter_context(plugins_contained())
            stack.enter_context(closing(Watchdog(asyncio.get_running_loop())))
        stopped = await driver.drive()
    return await asyncio.to_thread(_finished, driver, stopped, out, RunArguments(study, settings))


def dry_run(
    study: StudyLike = None, *, out: str | Path | None = None, fresh: bool = False, **settings: Any
) -> Forecast:
    """The calls, tokens and cost that `run` would take. No model is called."""
    folder = None if fresh else absolute(out)
    setups = Setups(_planned(study, settings), keyless=True)
    return wait_for(forecast(setups, describe(setups), folder))


def absolute(out: str | Path | None) -> Path | None:
    """Made absolute before a plug-in is imported, which may change the working folder."""
    return None if out is None else Path(out).expanduser().absolute()


def _planned(study: StudyLike, settings: Mapping[str, Any]) -> Plan:
    """A run has its baseline's size by default. Beyond that, no draw could decide the gate."""
    if isinstance(baseline := settings.get("baseline"), Run):
        settings = {**settings, "baseline": baseline.path}
    plan = plan_study(study, settings)
    if plan.study.baseline:
        most, given = Folder(plan.study.baseline).manifest.design.played, plan.study.size
        if not given or (plan.study.until_decided and given > most):
            plan = plan_study(study, {**settings, "size": most})
    return plan


def _driver(
    study: StudyLike,
    out: str | Path | None,
    fresh: bool,
    progress: bool,
    settings: Mapping[str, Any],
    where: tuple[int | None, str | None, object],  # workers, scheduler, client
    flags: Mapping[str, Any] | None = None,
) -> Driver:
    folder = absolute(out)
    planned = _planned(study, settings)
    planned = replace(planned, command=as_given(study, {**settings, **(flags or {})}))
    cluster = Cluster.of(planned, *where)
    setups = Setups(planned, keyless=bool(cluster and cluster.address))  # workers have their own
    for caution in setups.design.cautions:
        log.warning("%s", caution)
    if folder is None:
        first = setups.design.variants[0]  # the folder's name labels the run in a comparison
        folder = Path(tempfile.mkdtemp(prefix="soba-"), slug(first.agent or first.model or ""))
    return Driver(setups, describe(setups), folder, progress, cluster, fresh=fresh)


def _finished(
    driver: Driver,
    stopped: str | None,
    out: str | Path | None,
    arguments: RunArguments | None = None,
) -> Run:
    given = Path(out or "").expanduser()
    path = given if given.absolute() == driver.path else driver.path
    done = Run(path, stopped=stopped, ran=driver.ran, reused=driver.reused)
    done._arguments = arguments
    if driver.manifest.design.baseline:
        _ = done.report  # while the baseline is there: it may last only as long as its object
    if stopped:
        log.warning("The run stopped early. %s", stopped)
    if done.reused:
        log.warning(
            "Reused %s stored trials and ran %s. Stored trials show the model or agent as it was "
            "then: to test it again, give --fresh (in Python, fresh=True).",
            f"{done.reused:,}",
            f"{done.ran:,}",
        )
    if out is None:
        done._is_kept = False
        weakref.finalize(done, shutil.rmtree, driver.path.parent, ignore_errors=True)
    else:
        done._write_report()
    return done
