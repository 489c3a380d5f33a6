"""Does ten times the work take ten times as long, in the same memory?

    python benchmarks/scale.py [--size QUARTETS] [--hashed-embedder]

Runs `--size` quartets and a tenth of that, under both protocols, with a simulated reader, Chroma
and the default embedder. A trial under one protocol counts as one, so a quartet is 8 trials and
5,000 quartets are 40,000. Each run has a new process, with imports left out of the time, and ends
with report.html. Reporting is the whole command in a process of its own, imports included.
Embedding takes much of the time; `--hashed-embedder` puts random vectors in its place.
It needs Linux, whose /proc gives each process's peak memory.
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from langchain_core.embeddings import DeterministicFakeEmbedding
from measuring import (
    CONCURRENCY,
    WARM_UP,
    Took,
    family,
    flags,
    in_new_process,
    print_table,
    print_targets,
    timed,
)

import soba_agent


def measure(folder: Path, size: int, hashed: bool) -> tuple[Took, float]:
    """The time, and the peak memory in MB: the sum of this process's peak and Chroma's."""
    study: dict[str, Any] = {"model": "sim:biased", "concurrency": CONCURRENCY}
    if hashed:
        study["store"] = {"embedder": DeterministicFakeEmbedding(size=384)}
    soba_agent.run(study | WARM_UP, progress=False)
    with timed() as took:
        done = soba_agent.run(study, size=size, out=folder)
    completed = sum(p.counts.completed for p in done.report.variants[0].protocols.values())
    if completed != 8 * size:
        raise RuntimeError(f"Only {completed} of {8 * size} trials were completed.")
    return took, sum(_peak(process.pid) for process in family())


def _peak(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def reporting(folder: Path, *more: str) -> float:
    with timed() as took:
        command = [sys.executable, "-m", "soba_agent", "report", str(folder), *more]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return took.wall


def main() -> None:
    parser = flags(__doc__, size=5000)
    parser.add_argument("--hashed-embedder", action="store_true")
    given = parser.parse_args()
    if given.size < 10 or given.size % 10:
        parser.error("--size should be a multiple of 10")
    wall, peaks, rows = [], [], []
    for size in (given.size // 10, given.size):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "run")
            took, peak = in_new_process(measure, folder, size, given.hashed_embedder)
            report, html = reporting(folder), reporting(folder, "--html", f"{scratch}/again.html")
            disk = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        wall.append(took.wall)
        peaks.append(peak)
        times = (f"{seconds:.1f} s" for seconds in (took.wall, took.cpu, report, html))
        rows.append([f"{8 * size:,}", *times, f"{peak:.0f} MB", f"{disk:.0f} MB"])
    head = ["trials", "time", "CPU", "`soba report`", "with `--html`", "peak memory", "folder"]
    print_table(head, rows)
    longer, larger = wall[1] / wall[0], peaks[1] / peaks[0]
    print_targets(
        ("at most 11 times as long", f"{longer:.1f} times", longer <= 11),
        ("at most 1.3 times the peak memory", f"{larger:.2f} times", larger <= 1.3),
        ("under 1.5 GB", f"{peak:.0f} MB", peak < 1500),
        ("reporting, with HTML, in under 10 s", f"{html:.1f} s", html < 10),
    )
    print(f"Simulated reader; {'hashed' if given.hashed_embedder else 'default'} embedder.")


if __name__ == "__main__":
    main()
