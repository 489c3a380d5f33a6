"""From a path to text."""

import re
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from soba_agent.errors import InputError

MAX_BYTES = 32_000_000
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_text(path: Path) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, with plain line ends."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file.") from None
    except OSError as error:
        cause = "this is a folder, not a file" if path.is_dir() else error.strerror
        raise InputError(f"{path}: {cause}.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    readings = from_bytes(data, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
    # Not `.best()`: it can take the UTF-8 of "€5" for Windows text. Valid Unicode comes first.
    match = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if match is None or _CONTROL.search(text := str(match)):
        raise InputError(f"{path}: not a text file in a known encoding. Save it as UTF-8 text.")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
