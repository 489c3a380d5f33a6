"""A run that goes on to longer trials or more iterations plays them again, from the journal."""

import shutil
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from soba_agent.experiments import find_experiment
from soba_agent.records import ProtocolName, Result, Variant
from soba_agent.runs.folder.foreign_lines import stamped
from soba_agent.runs.folder.lines import replacing
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.paths import JOURNAL, MANIFEST, RESULTS, TRACES
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.rescoring import keep_original

Part = tuple[str, ProtocolName]  # a variant's name, and a protocol


def extended_parts(old: Manifest, new: Manifest) -> set[Part]:
    """Those whose stored results are of shorter trials."""
    now = {variant.name: variant for variant in new.design.variants}
    return {
        (then.name, protocol)
        for then in old.design.variants
        for protocol in then.protocols
        if then.name in now and _is_longer(then, now[then.name], protocol)
    }


def _is_longer(then: Variant, now: Variant, protocol: ProtocolName) -> bool:
    has_more_rounds = protocol == "memory" and now.iterations > then.iterations
    return has_more_rounds or now.periods > then.periods


def why_not_extended(folder: Folder, then: Variant) -> str | None:
    """Why the longer trials would have to be paid for in full."""
    experiment = find_experiment(folder.manifest.design.experiment)
    if then.periods and experiment and (why := experiment.why_not_extended(then.periods)):
        return why
    if not (folder.path / JOURNAL).is_file():
        return f"the folder has no {JOURNAL}, which holds the replies that were paid for"
    if then.agent and then.model is None:
        return "this agent's replies are not in the journal"
    return None


def at_old_length(identity: dict[str, Any], then: Variant) -> dict[str, Any]:
    identity = deepcopy(identity)
    if then.periods:
        identity |= then.length
    elif identity.get("store"):
        identity["store"]["iterations"] = then.iterations
    return identity


def current_results(folder: Folder, new: Manifest) -> Iterator[Result]:
    stale = stale_parts(folder, new)
    return (r for r in folder.results() if (r.variant, r.protocol) not in stale)


def set_aside_shorter(folder: Folder, new: Manifest) -> bool:
    """Copies the shorter run to a subfolder, and then drops its results. False: there are none."""
    stale = stale_parts(folder, new)
    if not stale or not any((r.variant, r.protocol) in stale for r in folder.results()):
        return False
    kept = keep_original(folder.path)
    if (folder.path / TRACES).is_file():
        shutil.copy2(folder.path / TRACES, kept / TRACES)
    with replacing(folder.path / RESULTS) as file:
        for result in current_results(folder, new):
            file.write(f"{stamped(result, folder.manifest.stamps)}\n")
    return True


def stale_parts(folder: Folder, new: Manifest) -> set[Part]:
    return extended_parts(folder.manifest, new) if (folder.path / MANIFEST).is_file() else set()
