"""From a path to text."""

import re
from contextlib import suppress
from pathlib import Path

import chardet

from soba_agent.errors import InputError

MAX_BYTES = 32_000_000
# Not all that chardet knows: among those it takes a third of small Windows-1252 files for another.
_WIDE = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_ENCODINGS = ("utf-8", "utf-8-sig", *_WIDE, "cp1252")
_OTHER_SCRIPTS = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949")
_FOREIGN_WORD = re.compile(rb"[\x80-\xff]{4}")  # a lone "à" or "ñ" would be taken for Cyrillic
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")


def read_text(path: Path) -> str:
    """The text of a file, with plain line ends."""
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
    allowed = _ENCODINGS + (_OTHER_SCRIPTS if _FOREIGN_WORD.search(data) else ())
    found = chardet.detect(data, max_bytes=MAX_BYTES, include_encodings=allowed)["encoding"]
    with suppress(UnicodeError):
        if found and not _CONTROL.search(text := data.decode(found)):
            return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{path}: not a text file in a known encoding. Save it as UTF-8 text.")
