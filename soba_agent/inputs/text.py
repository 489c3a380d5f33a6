"""From a path to text, and from any text to one that can be stored."""

import re
from contextlib import suppress
from pathlib import Path

from soba_agent.errors import InputError

MAX_BYTES = 32_000_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_text(path: Path) -> str:
    """The text of a file, with plain line ends."""
    import chardet  # slow, and a report reads no user's file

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
    # HZ and UTF-7 are written in ASCII, so plain text such as "~{ab~}" would pass for them.
    found = chardet.detect(data, max_bytes=MAX_BYTES, exclude_encodings=("hz", "utf-7"))["encoding"]
    with suppress(UnicodeError):
        if found and not _CONTROL.search(text := data.decode(found)):
            return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: not a text file in a known encoding. Save it as UTF-8 text.")


def storable(text: str) -> str:
    """Without the lone surrogates that UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
