"""Does the time of a stream trial grow in proportion to its days?

    python benchmarks/stream_scale.py [--size N]

A simulated reader plays the memory protocol with memories of a bounded size, at a number of days
and at ten times as many. Exits with 1 if the longer run takes over twelve times as long.
"""

import sys
from pathlib import Path

from measuring import WARM_UP, flags, in_new_process, print_table, timed

import soba_agent
from soba_agent.records import total

SHORT, LONG, MAX_RATIO = 20, 200, 12
STORES = {
    "`rolling`": {"base": "rolling"},
    "`consolidation`": {"base": "consolidation"},
}


def measure(store: dict[str, object], days: int, size: int) -> tuple[float, int, float]:
    """The seconds, the calls, and the megabytes of the run folder."""
    study = {"experiment": "stream", "model": "sim:selfish", "protocol": "memory", "store": store}
    soba_agent.run(study | WARM_UP, days=6, progress=False)
    with timed() as took:
        run = soba_agent.run(study, days=days, size=size, progress=False)
    assert all(result.outcome != "error" for result in run.results)
    stored = sum(file.stat().st_size for file in Path(run.path).iterdir())
    return took.wall, total((run.report.spent or {}).values()).calls, stored / 1e6


def main() -> int:
    size = flags(__doc__, size=4).parse_args().size
    rows, ratios = [], []
    for name, store in STORES.items():
        short, long = (in_new_process(measure, store, days, size) for days in (SHORT, LONG))
        ratios.append(long[0] / short[0])
        cells = (f"{took:.1f} s, {calls:,} calls, {mb:.0f} MB" for took, calls, mb in (short, long))
        rows.append([name, *cells, f"{ratios[-1]:.1f}"])
    print_table(["memory", f"{SHORT} days", f"{LONG} days", "ratio of times"], rows)
    return int(max(ratios) > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
