"""Finds and reads the scenarios that a study names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError
from soba_agent.inputs import bundled, read_text, read_yaml, validated
from soba_agent.inputs.validation import refusal
from soba_agent.inputs.yaml_file import MAX_DEPTH
from soba_agent.scenarios.checks import checked
from soba_agent.scenarios.format import MAX_SCENARIOS, ScenarioKeys
from soba_agent.scenarios.script import Script

_OWN_KEYS = {"values", "arms", "about"}  # which no study, profile or agent file has
_OF_A_RUN = {"size", "seed", "replicates", "protocol", "model", "agent", "store"}
_SLIPS = {
    r"""[ -]*(?:user|assistant|ask|expect|returns): [^"'#|>][^#]* #\w""": "` #` begins a comment",
    r"""[ -]*(?:\w+: )?\[(?=[^"'#]*(?:[$€£]|, ))[^"'#]*\d,\d{3}\b""": "a comma ends a list's item",
}


def is_scenario(data: object) -> bool:
    """Also with `conversations` misspelt, or a folder would pass without that file."""
    if not isinstance(data, Mapping):
        return False
    keys = {str(key).lower() for key in data}
    return bool(keys & _OWN_KEYS or get_close_matches("conversations", keys, cutoff=0.8))


def is_folder_of_scenarios(given: str | Path) -> bool:
    """A folder that has the name of a bundled study must hold one, to be taken in its place."""
    if not (path := Path(given).expanduser()).is_dir():
        return False
    return given not in bundled.names(bundled.STUDIES) or any(_in_folder(path))


def located(given: Any, base: Path) -> Any:
    """A path as seen from `base`. Without a folder of that name, `everyday` is the bundled one."""
    if not isinstance(given, str | Path):
        return given
    path = base / Path(given).expanduser()
    return bundled.EVERYDAY if given == bundled.EVERYDAY.name and not path.exists() else path


def read_scenarios(given: Sequence[Any]) -> list[Script]:
    scripts: dict[str, Script] = {}
    for script in (script for each in given for script in _read(each)):
        if other := scripts.get(script.name):
            raise InputError(
                f"{script.where} and {other.where} are both named {script.name!r}. Give one of "
                "them another `name`."
            )
        if len(scripts) == MAX_SCENARIOS:
            raise InputError(f"A run may have {MAX_SCENARIOS} scenarios, and this has more.")
        scripts[script.name] = script
    if not scripts:
        raise InputError("scenarios: should name at least one file or folder.")
    return [*scripts.values()]


def _read(given: object) -> Iterator[Script]:
    if isinstance(given, Mapping):
        yield _script(_as_typed(given), "scenario", Path.cwd() / "scenario")
    elif not isinstance(given, Path):
        raise InputError("scenarios: should be files, folders or mappings.")
    elif given.is_dir():
        if not (found := list(_in_folder(given))):
            raise InputError(f"{given} holds no scenario: no YAML file in it has `conversations`.")
        yield from (_script(data, str(path), path) for path, data in found)
    else:
        yield _script(read_yaml(given, as_text=True), str(given), given)


def _in_folder(folder: Path) -> Iterator[tuple[Path, object]]:
    """By name. Hidden files, such as those that editors leave, are passed over."""
    for path in sorted(folder.iterdir()):
        is_yaml = path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".")
        if is_yaml and path.is_file() and is_scenario(data := read_yaml(path, as_text=True)):
            yield path, data


def _script(data: Any, where: str, path: Path) -> Script:
    conversations = data.get("conversations") if isinstance(data, Mapping) else None
    for number, each in enumerate(conversations if isinstance(conversations, list) else ()):
        if isinstance(each, Mapping) and not each.keys() & {"repeat", "steps"}:
            cause = "a conversation is a list of steps, so its first step begins with `- - `."
            raise refusal(where, ("conversations", number), cause)
    for key in _OF_A_RUN & {*data} if isinstance(data, Mapping) else ():
        raise refusal(where, (key,), f"is a setting of the run. Give it as --{key}, or in a study.")
    if where == str(path):
        _check_nothing_is_lost(path)
    keys = validated(ScenarioKeys, data, where)
    return checked(Script(keys, keys.name or path.stem, where, path.absolute().parent))


def _check_nothing_is_lost(path: Path) -> None:
    """Valid YAML that would not give what was typed."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        for pattern, cause in _SLIPS.items():
            if re.match(pattern, line):
                raise InputError(f"{path}, line {number}: {cause}. Put the text in quotes.")


def _as_typed(data: Any, depth: int = 0) -> Any:
    """A mapping from Python, with its numbers and dates as the text that a file would give."""
    if depth > MAX_DEPTH:
        raise InputError(f"scenario: nested deeper than the limit of {MAX_DEPTH} levels.")
    if isinstance(data, Mapping):
        return {str(key): _as_typed(value, depth + 1) for key, value in data.items()}
    if isinstance(data, list | tuple | range):
        return [_as_typed(each, depth + 1) for each in data]
    return data if data is None or callable(data) else str(data)
