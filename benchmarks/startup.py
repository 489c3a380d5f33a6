"""How soon does the command answer, and what does a report import?

    python benchmarks/startup.py [--size QUARTETS]

Times are medians of whole processes, from start to exit: here imports are the very thing that is
measured. The report is that of a simulated run of `--size` quartets under both protocols.
"""

import statistics
import subprocess
import sys
import tempfile

from measuring import flags, print_table, timed

import soba_agent

REPEATS = 7
HEAVY = {"langgraph", "chromadb"}
SOBA = ["-m", "soba_agent"]


def python(*args: str) -> str:
    """Returns its standard error."""
    return subprocess.run(
        [sys.executable, *args], check=True, capture_output=True, text=True
    ).stderr


def median_time(args: list[str]) -> float:
    times = []
    for _ in range(REPEATS):
        with timed() as took:
            python(*args)
        times.append(took.wall)
    return statistics.median(times)


def main() -> None:
    size = flags(__doc__, size=25).parse_args().size
    with tempfile.TemporaryDirectory() as folder:
        soba_agent.run(model="sim:biased", size=size, out=folder, progress=False)
        commands = {
            "python -c pass": ["-c", "pass"],
            "soba --help": [*SOBA, "--help"],
            "soba report": [*SOBA, "report", folder],
        }
        times = {name: median_time(args) for name, args in commands.items()}
        lines = python("-X", "importtime", *commands["soba report"]).splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    print_table(["command", "time"], [(f"`{name}`", f"{t:.2f} s") for name, t in times.items()])
    print(f"Of LangGraph and Chroma, a report imports: {', '.join(imported & HEAVY) or 'neither'}.")


if __name__ == "__main__":
    main()
