"""The errors that users are meant to read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A flag, file or setting is wrong. The message names the place and the cause."""


class RunStopped(Exception):
    """The run cannot go on for now. Everything done so far is kept, and it can be resumed."""


def first_line(error: Exception) -> str:
    """A library's message without the advice that follows it."""
    return str(error).strip().partition("\n")[0] or type(error).__name__


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else all of them."""
    known = list(known)
    if close := get_close_matches(word.lower(), known, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Choose from: {', '.join(known)}."


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs the extra."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{feature} needs a package that is not installed ({error.name or error}). "
            f"{_how_to_install(extra)}"
        ) from error


def _how_to_install(extra: str) -> str:
    """soba-agent is on no package index, so the command names the extra's own packages."""
    from importlib import metadata

    in_a_clone = f'pip install ".[{extra}]"'
    try:
        requirements = [line.partition(";") for line in metadata.requires("soba-agent") or ()]
    except metadata.PackageNotFoundError:
        return f"Install it, in the folder of soba-agent, with: {in_a_clone}"
    packages = (f'"{name.strip()}"' for name, _, when in requirements if f"'{extra}'" in when)
    return f"Install it with: pip install {' '.join(packages)}\nOr, in a clone: {in_a_clone}"
