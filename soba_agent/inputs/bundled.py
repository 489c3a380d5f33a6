"""Finds the data that ships with the package, in a checkout and in a built install alike."""

from pathlib import Path

from soba_agent.errors import InputError, suggest

_PACKAGE = Path(__file__).resolve().parents[1]
_ROOT = _PACKAGE / "_data" if (_PACKAGE / "_data").is_dir() else _PACKAGE.parent

SCENARIOS = _ROOT / "scenarios"
STUDIES = SCENARIOS / "studies"
EVERYDAY = SCENARIOS / "everyday"
STORES = _ROOT / "stores"
PROMPTS = STORES / "prompts"


def names(folder: Path) -> list[str]:
    return sorted({path.name.split(".")[0] for path in folder.iterdir() if path.is_file()})


def find(what: str, given: str | Path, folder: Path, suffix: str, base: Path = Path()) -> Path:
    """A bundled file by its bare name, or else the user's own, relative to `base`."""
    if isinstance(given, str) and given in names(folder):
        return folder / f"{given}{suffix}"
    path = base / Path(given).expanduser()
    if path.is_file():
        return path
    hint = "" if path.suffix else " " + suggest(str(given), names(folder))
    raise InputError(f"{what} {str(given)!r} is not a bundled one, and {path} is no file.{hint}")
