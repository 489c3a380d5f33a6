"""Does ten times the work take ten times as long, in the same memory?

    python benchmarks/scale.py [--size QUARTETS] [--embedder SPEC]

Runs `--size` quartets and a tenth of that, under both protocols, with a simulated reader, Chroma
and the lexical embedder. A trial under one protocol counts as one, so a quartet is 8 trials and
5,000 quartets are 40,000. Each run has a new process, with imports left out of the time, and ends
with report.html. Reporting is the whole command in a process of its own, imports included.
It needs Linux, whose /proc gives each process's peak memory.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import WARM_UP, Took, family, flags, in_new_process, print_table, timed

import soba_agent


def measure(folder: Path, size: int, embedder: str) -> tuple[Took, float]:
    """The time, and the peak memory in MB: the sum of this process's peak and Chroma's."""
    study = {"model": "sim:biased", "store": {"embedder": embedder}}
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
    parser.add_argument("--embedder", default="lexical")
    given = parser.parse_args()
    if given.size < 10 or given.size % 10:
        parser.error("--size should be a multiple of 10")
    rows = []
    for size in (given.size // 10, given.size):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "run")
            took, peak = in_new_process(measure, folder, size, given.embedder)
            report, html = reporting(folder), reporting(folder, "--html", f"{scratch}/again.html")
            disk = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        times = (f"{seconds:.1f} s" for seconds in (took.wall, took.cpu, report, html))
        rate = f"{8 * size / took.wall:.0f}"
        rows.append([f"{8 * size:,}", rate, *times, f"{peak:.0f} MB", f"{disk:.0f} MB"])
    head = ["trials", "a second", "time", "CPU", "`soba report`", "with `--html`", "peak memory"]
    print_table([*head, "folder"], rows)
    print(f"Simulated reader; embedder: {given.embedder}.")


if __name__ == "__main__":
    main()
