"""store.yaml: a run's store profile, with a change."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from soba_agent.inputs.secrets import public
from soba_agent.optimiser.policies import Change
from soba_agent.runs.folder.paths import STORE
from soba_agent.studies.profiles import DEFAULT_STORE, is_factory
from soba_agent.studies.study import VERBATIM, Settings

OBJECT = "PYTHON_OBJECT"  # no profile can be read with it, so it cannot go unnoticed


def store_of(settings: Settings) -> dict[str, Any]:
    """As a study's `store`, with the study's own summary keys in it."""
    given = settings.store or DEFAULT_STORE
    keys: dict[str, Any] = dict(given) if isinstance(given, Mapping) else {"base": given}
    if "backend" not in keys:
        keys = {"base": DEFAULT_STORE, **keys}
    if settings.summary is not None:
        keys["summary"] = None if settings.summary == VERBATIM else settings.summary
    own = settings.model_dump(include={"summary_notes", "summary_variables", "settle"})
    return keys | {key: value for key, value in own.items() if value not in (None, {})}


def store_file(store: Mapping[str, Any], untaken: Change, folder: Path) -> str:
    """`untaken`: a change that won, and was not shown to be an improvement."""
    lines = [
        f"# Use it with --store. Its paths are seen from this folder.\n{_block(store, folder)}"
    ]
    if untaken:
        lines.append("# This change came first, but did not pass the final test:")
        lines += (f"# {line}" for line in _block(untaken, folder).splitlines())
    return "\n".join(lines)


def left_out(store: Mapping[str, Any]) -> Iterator[str]:
    """What the user must put into the file."""
    if _without_keys(plain := _plain(store, Path())) != plain:
        yield f"{STORE} holds no key. Put yours back into it."
    if OBJECT in str(plain):
        yield (
            f"{STORE} cannot hold a Python object. Replace {OBJECT} in it by a file.py:name, or in "
            "Python use the result's `.store`."
        )


def _block(keys: Mapping[str, Any], folder: Path) -> str:
    shown = _without_keys(_plain(keys, folder))
    return yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).rstrip()


def _without_keys(plain: dict[str, Any]) -> dict[str, Any]:
    given = {key: value for key, value in plain.items() if key.endswith(("options", "variables"))}
    return {**plain, **public(given)}


def _plain(value: object, folder: Path) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _plain(each, folder) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each, folder) for each in value]
    if isinstance(value, Path):
        return os.path.relpath(value, folder)
    if isinstance(value, str) and is_factory(value) and os.path.isabs(value):  # noqa: PTH117
        return os.path.relpath(value, folder)
    return value if value is None or isinstance(value, str | int | float) else OBJECT
