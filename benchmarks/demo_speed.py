"""How long does the demo take with only AVX2, and where does the time go?

    python benchmarks/demo_speed.py [--cores N] [--model NAME]

Runs the study `demo` on Linux, with every later instruction set switched off, among them those for
bfloat16. The time includes importing and loading the model, so download that first. Prints a
Markdown table. Exits with 1 if a trial fails, or if the run takes over five minutes or 8 GB.
"""

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measuring import family, print_table

AVX2 = dict.fromkeys(("ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"), "AVX2") | {
    "ATEN_CPU_CAPABILITY": "avx2"
}
MAX_SECONDS, MAX_GB = 300, 8


def clocked(owner: Any, name: str, seconds: Counter[str]) -> Any:
    """Adds the time of every call of `owner.name` to `seconds[name]`."""
    function: Callable[..., Any] = getattr(owner, name)

    def call(*args: Any, **options: Any) -> Any:
        start = time.perf_counter()
        try:
            return function(*args, **options)
        finally:
            seconds[name] += time.perf_counter() - start  # type: ignore[assignment]

    return patch.object(owner, name, call)


def peak_gb() -> float:
    """Of this process and of Chroma's."""
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in family())
    return sum(int(text.split("VmHWM:")[1].split()[0]) for text in statuses) * 1024 / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--model", help="in place of the demo's")
    flags = parser.parse_args()
    os.environ.update(AVX2)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: flags.cores])
    start = time.perf_counter()

    import soba_agent
    from soba_agent.models.local import attention, linear

    seconds: Counter[str] = Counter()
    with clocked(linear.UpcastLinear, "forward", seconds), clocked(attention, "_attend", seconds):
        model = {"model": flags.model} if flags.model else {}
        run = soba_agent.run("demo", progress=False, **model)
    took, peak = time.perf_counter() - start, peak_gb()
    times = (f"{each:.0f} s" for each in (took, seconds["forward"], seconds["_attend"]))
    print_table(
        ["cores", "time", "in the linear layers", "in attention", "peak memory"],
        [[flags.cores, *times, f"{peak:.1f} GB"]],
    )
    failed = any(result.outcome == "error" for result in run.results)
    sys.exit(failed or took > MAX_SECONDS or peak > MAX_GB)


if __name__ == "__main__":
    main()
