"""Which plug-ins a run checks before its first trial. A folder keeps what was found."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from soba_agent.analysis.check_warnings import check_warnings
from soba_agent.hashing import digest
from soba_agent.records import Call, PluginCheck, Variant
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.jobs import Job
from soba_agent.runs.scheduler import PlayJob, schedule
from soba_agent.runs.setups import Setups

# The entries of an identity that tell one plug-in from another.
_PLUGIN = ("agent", "agent_uses", "store", "store_uses", "store_options", "model", "settle")


async def leak_checks(
    setups: Setups,
    manifest: Manifest,
    check: PlayJob[PluginCheck],
    journal: Journal,
    window: Callable[[], int],
) -> dict[str, PluginCheck]:
    """By variant. Those that have the same plug-in share one check."""
    is_limited = (journal.budget.max_calls, journal.budget.max_cost) != (None, None)
    alike: dict[str, list[Variant]] = defaultdict(list)
    for variant in manifest.design.variants:
        if setups[variant.name].needs_leak_check and _is_due(variant, is_limited):
            identity = manifest.identity[variant.name]
            alike[digest([identity.get(key) for key in _PLUGIN], variant.protocols)].append(variant)
    groups = {variants[0].name: variants for variants in alike.values()}
    found: dict[str, PluginCheck] = {}

    async def named(job: Job, paid: list[Call]) -> tuple[str, PluginCheck]:
        return job.parts[0][0], await check(job, paid)

    jobs = (Job(0, 0, ((name, "memory", ""),), is_check=True) for name in groups)
    await schedule(jobs, named, lambda each: found.update([each]), journal, window)
    if journal.budget.is_spent:
        cut_short = PluginCheck(unfinished=journal.stopped, over_budget=True)
        found = dict.fromkeys(groups, cut_short) | found
    for name, result in found.items():
        for warning in check_warnings(groups[name][0].model_copy(update={"check": result})):
            if warning.code != "unchecked":  # said now, since it changes how the run goes
                lead = f"{name}: " * (len(setups) > 1)
                logging.getLogger("soba_agent").warning("%s%s", lead, warning.message)
    return {variant.name: result for name, result in found.items() for variant in groups[name]}


def as_checked(jobs: Iterable[Job], run: Manifest) -> Iterator[Job]:
    """With the waits for late writes, and without the variants whose figures could mean nothing."""
    failed = {each.name for each in run.design.variants if each.failed_check}
    waits = {each.name: each.check.wait for each in run.design.variants if each.check}
    for job in jobs if len(failed) < len(run.design.variants) else ():
        if parts := tuple(part for part in job.parts if part[0] not in failed):
            yield replace(job, parts=parts, waits=waits, replays_summaries=run.replays_summaries)


def _is_due(variant: Variant, is_limited: bool) -> bool:
    """A budget too small for the check would otherwise never get as far as a trial."""
    if not (before := variant.check):
        return True
    if before.unfinished:
        return not (before.leaked or (before.over_budget and is_limited))
    is_new = "memory" in variant.protocols and "memory" not in before.recalled
    return is_new and not variant.failed_check
