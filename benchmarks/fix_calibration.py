"""Does `soba fix` find the policy that removes a planted fault, and only then claim to have one?

    python benchmarks/fix_calibration.py [--searches N] [--empty-searches N]

Every search is the product's own, at its default sizes, on a simulated run with its own seed. Its
calls, with those of its final test, are set against those of a run of each candidate that it
tried, at the size of that test. With nothing to gain, the reader is wrong in 30% of
its answers whatever its notes. Exits with 1 if a fault is matched in under 80% of searches, a
search takes over half the calls on average, or over 6% of the empty searches claim an improvement.
"""

import argparse
import logging
import sys
from statistics import fmean
from typing import Any

from planted_faults import FAULTS, NO_FAULT

import soba_agent
from soba_agent.records import total


def search(settings: dict[str, Any]) -> soba_agent.Fix:
    return soba_agent.fix(soba_agent.run("everyday", progress=False, **settings), progress=False)


def share_of_calls(found: soba_agent.Fix, settings: dict[str, Any]) -> float:
    report = found.report
    variants = {c.text: {"store": c.change} for c in report.candidates if not c.unusable}
    settings = {**settings, "size": report.test_quartets, "until_decided": False, "replay": False}
    full = soba_agent.run("everyday", progress=False, **settings, variants=variants)
    apart = total(variant.total_usage for variant in full.report.variants)
    return total(report.spent.values()).calls / apart.calls


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=10)
    parser.add_argument("--empty-searches", type=int, default=200)
    given, is_met = parser.parse_args(), True
    logging.getLogger("soba_agent").setLevel(logging.ERROR)
    for name, fault in FAULTS.items():
        found = [search(fault.settings(seed)) for seed in range(given.searches)]
        matched = [fault.is_matched_by(each.report.change) for each in found]
        improved = sum(each.improved and ok for each, ok in zip(found, matched, strict=True))
        shares = [share_of_calls(each, fault.settings(n)) for n, each in enumerate(found)]
        print(
            f"{name}: matched in {sum(matched)} of {len(found)}, and improved in {improved}. "
            f"Share of the calls: {fmean(shares):.2f}, at most {max(shares):.2f}.",
            flush=True,
        )
        is_met &= fmean(matched) >= 0.8 and fmean(shares) <= 0.5
    empty = [search(NO_FAULT.settings(n, slip=0.3)).report for n in range(given.empty_searches)]
    claimed, tested = sum(each.improved for each in empty), sum(bool(each.test) for each in empty)
    print(f"nothing to gain: {claimed} claims in {len(empty)} searches, of which {tested} tested.")
    return int(not is_met or claimed > 0.06 * len(empty))


if __name__ == "__main__":
    sys.exit(main())
