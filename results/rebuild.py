"""Rebuilds docs/results.md and its plots from the results that are committed beside this file."""

import sys
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

import soba_agent
from soba_agent.analysis.search import SearchReport
from soba_agent.records import Estimate
from soba_agent.report.content.cells import BOUND_SIGNS

HERE = Path(__file__).parent
PLOTS = {
    "demo": ("demo", "keep_rate"),
    "tradeoff": ("360m", "tradeoff"),
    "asymmetry": ("360m", "asymmetry"),
    "diagnosis": ("summary-prompts", "diagnosis"),
    "rounds": ("reinforcement", "rounds"),
    "graded-elicited": ("graded-1.7b", "keep_rate"),
    "graded-planted": ("graded-planted", "keep_rate"),
    "stream": ("stream", "error_by_day"),
}


def _shown(estimate: Estimate, form: str, scale: float, unit: str = "") -> str:
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return "n/a"
    value, low, high = (
        format(scale * x, form) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value}{unit} [{low}, {high}]"


def _tested(difference: Any) -> str:
    p = difference.p_adjusted
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def rebuild(docs: Path) -> None:
    runs = {path.parent.name: soba_agent.load(path.parent) for path in HERE.glob("*/run.json")}
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "rate": lambda estimate: _shown(estimate, ".0f", 100, "%"),
        "gap": lambda estimate: _shown(estimate, "+z.0f", 100),
        "odds": lambda estimate: _shown(estimate, "+z.2f", 1),
        "reports": lambda each: BOUND_SIGNS.get(each.bound, "") + _shown(each, "+z.1f", 1),
        "tested": _tested,
        "score": "{:.0%}".format,
    }
    page = environment.from_string((HERE / "results.md.jinja").read_text(encoding="utf-8")).render(
        reports={name: run.report for name, run in runs.items()},
        prompts=soba_agent.compare(runs["summary-prompts"]).report,
        rewriting=soba_agent.compare(runs["stream"]).report,
        search=SearchReport.model_validate_json((HERE / "search/result.json").read_bytes()),
    )
    (docs / "plots").mkdir(exist_ok=True)
    (docs / "results.md").write_text(page, encoding="utf-8")
    for name, (run, kind) in PLOTS.items():
        runs[run].plot(kind).savefig(docs / "plots" / f"{name}.png", dpi=110)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE.parent / "docs")
