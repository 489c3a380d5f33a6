"""Reads a study's store profiles, by bundled name or from the user's files."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError
from soba_agent.inputs import bundled, read_yaml, validated
from soba_agent.memory.profile import Profile

DEFAULT_STORE = "trajectory"


def is_factory(given: object) -> bool:
    if isinstance(given, str):
        return ":" in given and given.rpartition(":")[2].isidentifier()
    return callable(given)


def is_prompt_text(given: str) -> bool:
    """Whether it is the prompt itself, and not the name of one."""
    if "\n" in given or "{" in given or len(given) > 250:
        return True
    is_sentence = len(given.split()) > 2 or (" " in given and given[-1] in ".!?:")
    return is_sentence and not re.search(r"\.\w{1,8}(:\w+)?$", given)


def anchored_prompt(given: Any, base: Path) -> Any:
    if isinstance(given, str) and is_prompt_text(given):
        return base / given if os.path.isfile(base / given) else given  # noqa: PTH113
    return anchored(given, base, bundled.PROMPTS)


def anchored(given: Any, base: Path, folder: Path | None = None) -> Any:
    """A path or a `file.py:make` as seen from `base`. Bundled names and modules are unchanged."""
    if not isinstance(given, str | Path):
        return given
    if is_factory(given):
        place, _, name = str(given).rpartition(":")
        return f"{base / Path(place).expanduser()}:{name}" if place.endswith(".py") else given
    if folder is None or (isinstance(given, str) and given in bundled.names(folder)):
        return given
    if isinstance(given, str) and ("\n" in given or "{{" in given or len(given) > 250):
        raise InputError("A store profile goes in a file. Give its name here.")
    path = base / Path(given).expanduser()
    return path if path.suffix or path.exists() else given  # else a misspelt name, to be told so


def anchored_profile(data: Any, base: Path) -> Any:
    if not isinstance(data, Mapping):
        return data
    folders = {"base": bundled.STORES, "backend": None, "embedder": None}
    data = {k: anchored(v, base, folders[k]) if k in folders else v for k, v in data.items()}
    return {k: anchored_prompt(v, base) if k == "summary" else v for k, v in data.items()}


def read_profile(
    given: str | Path | Mapping[str, Any] | Callable[..., Any], within: tuple[Path, ...] = ()
) -> tuple[str, Profile]:
    """The name and the profile that a study's `store` stands for. It is the base of `within`."""
    if isinstance(given, Mapping):
        return _amended(given, within)
    if callable(given) or is_factory(given):
        name = Path(given).name if isinstance(given, str) else getattr(given, "__name__", "custom")
        return name, Profile(backend=given if callable(given) else str(given), extracts=True)
    path = bundled.find("store profile", given, bundled.STORES, ".yaml")
    if any(map(path.samefile, within)):
        raise InputError(f"{within[-1]}: base: {path} is itself built on this profile.")
    keys = anchored_profile(read_yaml(path), path.parent)
    if isinstance(keys, Mapping) and "base" in keys:
        name = f"{path.resolve().parent.name}/store" if path.stem == "store" else path.stem
        return name, _amended(keys, (*within, path))[1]
    return path.stem, validated(Profile, keys, str(path))


def _amended(keys: Mapping[str, Any], within: tuple[Path, ...]) -> tuple[str, Profile]:
    """The `base` profile with some keys changed. One that names a backend starts from nothing."""
    keys, where = dict(keys), str(within[-1]) if within else "store"
    base = keys.pop("base", None if "backend" in keys else DEFAULT_STORE)
    if base is None:
        return "custom", validated(Profile, keys, where)
    if not isinstance(base, str | Path) and not callable(base):
        raise InputError(f"{where}: base: should name a store profile.")
    name, profile = read_profile(base, within)
    changed = [f"{k}={v}" if isinstance(v, int) else k for k, v in keys.items()]
    name += f" ({', '.join(changed)})" if changed else ""
    # A bundled framework's options stand alone. A server's or a factory's may exclude each other.
    is_framework = profile.backend != "chroma" and not (profile.is_plugin or "backend" in keys)
    if is_framework and isinstance(keys.get("options"), Mapping):
        keys["options"] = {**profile.options, **keys["options"]}
    return name, validated(Profile, {**dict(profile), **keys}, where)
