"""What a report needs to give a run's next command, and its cost."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from soba_agent.analysis.common import counts
from soba_agent.analysis.figures import Origin
from soba_agent.analysis.table import ResultTable
from soba_agent.inputs.secrets import public
from soba_agent.records import Purpose, Usage, total
from soba_agent.runs.folder.manifest import Manifest


def origin(
    folder: str, manifest: Manifest, table: ResultTable, spent: Mapping[Purpose, Usage] | None
) -> Origin:
    """Each reply of an agent that made no metered call counts as one call."""
    design = manifest.design
    grids = [table.grid(design, each, name) for each in design.variants for name in each.protocols]
    usages = [spent] if spent else [grid.usage() for grid in grids]
    used = total(part for each in usages for part in each.values())
    reported = 0 if design.variants[0].model else used.calls  # by a service, for those replies
    if (unseen := sum(grid.count("unmetered") for grid in grids) - reported) > 0:
        used += Usage(calls=unseen, input_tokens=None, output_tokens=None, cost=None)
    trials = sum(counts(grid).completed for grid in grids)
    is_current = design.variants[0].revision == table.experiment.revision
    return Origin(folder, manifest.command, design, used, trials, can_go_on=is_current)


def as_given(study: object, settings: Mapping[str, Any]) -> dict[str, Any] | None:
    """A run's arguments, to be stored. Empty: only Python can give them. None: they hold a key."""
    given = {key: value for key, value in {"study": study, **settings}.items() if value is not None}
    if isinstance(study, Mapping) or "variants" in given:
        return {}
    try:
        plain: dict[str, Any] = _plain(given)
    except TypeError:
        return {}
    return plain if public(plain) == plain else None


def _plain(value: object) -> Any:
    """A path loses the working folder or the home folder with which it begins."""
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_plain, value)]
    if isinstance(value, str | Path):
        text, home = str(value).removeprefix(f"{Path.cwd()}{os.sep}"), f"{Path.home()}{os.sep}"
        return f"~{os.sep}{text.removeprefix(home)}" if text.startswith(home) else text
    if value is None or isinstance(value, int | float):
        return value
    raise TypeError
