"""JSON Lines files that survive a kill or a full disk: at worst the last line is torn."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import TextIO, TypeVar

from pydantic import ValidationError

from soba_agent.errors import InputError, RunStopped

M = TypeVar("M")


def whole_lines(path: Path, size: int) -> Iterator[tuple[int, bytes]]:
    """Each line of the first `size` bytes with its offset, but no blank or torn one."""
    if not size:
        return
    offset = 0
    with path.open("rb") as file:
        while line := file.readline(size - offset):
            if line.strip() and (line.endswith(b"\n") or _is_json(line)):
                yield offset, line
            offset += len(line)


def lines_at(path: Path, offsets: Sequence[int]) -> list[tuple[int, bytes]]:
    with path.open("rb") if offsets else BytesIO() as file:
        return [(file.seek(offset), file.readline()) for offset in offsets]


def line_number(path: Path, offset: int) -> int:
    with path.open("rb") as file:
        return file.read(offset).count(b"\n") + 1


def parsed(read: Callable[[bytes], M], path: Path, offset: int, line: bytes) -> M:
    try:
        return read(line)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise InputError(
            f"{path}: line {line_number(path, offset)} is damaged ({cause}). "
            "Delete that line, and run the same command again to make up for it."
        ) from None


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}.") from error


class Appender:
    """Hands each batch of lines to the operating system at once, so a kill loses none of them."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with writing_to(path):
            self._file = path.open("a+b", buffering=0)
            self._size = self._file.seek(0, os.SEEK_END)
            self._mend()

    def _mend(self) -> None:
        tail = b""
        while b"\n" not in tail and len(tail) < self._size:
            start = self._file.seek(max(0, self._size - len(tail) - 65536))
            tail = self._file.read(self._size - len(tail) - start) + tail
        if last := tail.rpartition(b"\n")[2]:
            if _is_json(last):
                self._size += self._file.write(b"\n")
            else:
                self._size = self._file.truncate(self._size - len(last))

    def append(self, lines: Iterable[str]) -> None:
        """If the disk is full, none of them is written."""
        data = memoryview("".join(f"{line}\n" for line in lines).encode())
        written = 0
        try:
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            with suppress(OSError):
                self._file.truncate(self._size)
            raise RunStopped(f"Cannot write to {self.path}: {error.strerror}.") from error
        self._size += written

    def close(self) -> None:
        with suppress(OSError):
            os.fsync(self._file.fileno())
        self._file.close()


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The old file stays whole until the new one is."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("w", encoding="utf-8", newline="\n") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def replace_file(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)
