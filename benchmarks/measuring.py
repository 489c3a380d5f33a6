"""What the speed benchmarks share."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import psutil

T = TypeVar("T")
CONCURRENCY = 32
WARM_UP = {"size": 1, "seed": 1}  # played first and not timed, so that all imports are done


@dataclass
class Took:
    wall: float = 0.0
    cpu: float = 0.0  # of all threads, and of child processes such as the one that runs Chroma


def family() -> list[psutil.Process]:
    return [psutil.Process(), *psutil.Process().children(recursive=True)]


def _cpu() -> float:
    return sum(sum(process.cpu_times()[:4]) for process in family())


@contextmanager
def timed() -> Iterator[Took]:
    took, cpu, wall = Took(), _cpu(), time.perf_counter()
    yield took
    took.wall, took.cpu = time.perf_counter() - wall, _cpu() - cpu


def in_new_process(function: Callable[..., T], *args: Any) -> T:
    """So that no contender inherits another's threads, memory or vectors on disk."""
    with TemporaryDirectory() as cache, ProcessPoolExecutor(1, get_context("spawn")) as pool:
        os.environ["SOBA_CACHE_DIR"] = cache
        return pool.submit(function, *args).result()


def flags(description: str | None, size: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", type=int, default=size, help=f"quartets (default: {size})")
    return parser


def print_table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(f"\n{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}.")
