"""The arguments that a run was given, as it stores them, so that a report can give its command."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from soba_agent.inputs.secrets import public


def as_given(study: object, settings: Mapping[str, Any]) -> dict[str, Any] | None:
    """None: a command line cannot give them, or they hold a key."""
    given = {key: value for key, value in {"study": study, **settings}.items() if value is not None}
    if isinstance(study, Mapping) or "variants" in given:
        return None
    try:
        plain: dict[str, Any] = _plain(given)
    except TypeError:
        return None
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
