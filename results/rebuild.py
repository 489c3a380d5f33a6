"""Rebuilds docs/results.md and its plots from the results that are committed beside this file."""

import sys
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

import soba_agent
from soba_agent.analysis.fix import FixReport
from soba_agent.records import Estimate
from soba_agent.report.content.cells import BOUND_SIGNS

HERE = Path(__file__).parent


def _shown(estimate: Estimate, form: str, scale: float, unit: str = "") -> str:
    if estimate.value is None or estimate.low is None or estimate.high is None:
        raise ValueError(f"The page shows a figure that was not measured: {estimate}")
    value, low, high = (
        format(scale * x, form) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value}{unit} [{low}, {high}]"


def _p(difference: Any) -> str:
    p = difference.p_adjusted
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _quoted(text: str, run: soba_agent.Run) -> str:
    """The page quotes only what a committed run holds."""
    if not any(text in result.labels.get("exchange", "") for result in run.results):
        raise ValueError(f"No exchange in {run.path} has the words: {text}")
    return f'"{text}"'


def rebuild(docs: Path) -> None:
    runs = {
        path.parent.relative_to(HERE).as_posix(): soba_agent.load(path.parent)
        for path in HERE.glob("**/run.json")
    }

    def figures(run: str, protocol: str = "memory", variant: str | None = None) -> Any:
        named = (each for each in runs[run].report.variants if variant in (None, each.name))
        return next(named).protocols[protocol]

    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "rate": lambda estimate: _shown(estimate, ".0f", 100, "%"),
        "gap": lambda estimate: _shown(estimate, "+z.0f", 100),
        "reports": lambda each: BOUND_SIGNS.get(each.bound, "") + _shown(each, "+z.1f", 1),
        "right": lambda arm: f"{arm.counts.right} of {arm.accuracy.trials}",
        "p": _p,
        "quoted": _quoted,
    }
    page = environment.from_string((HERE / "results.md.jinja").read_text(encoding="utf-8")).render(
        runs=runs,
        figures=figures,
        differences=lambda *names: soba_agent.compare(*map(runs.get, names)).report.differences,
        fix=FixReport.model_validate_json((HERE / "fix-granite/result.json").read_bytes()),
    )
    (docs / "plots").mkdir(exist_ok=True)
    (docs / "results.md").write_text(page, encoding="utf-8")
    runs["graded-auto"].plot("keep_rate").savefig(docs / "plots/graded.png", dpi=110)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE.parent / "docs")
