"""Rebuilds docs/results.md and its plots from the results that are committed beside this file."""

import json
import sys
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

import soba_agent
from soba_agent.analysis.fix import FixReport
from soba_agent.analysis.search import SearchReport
from soba_agent.records import Estimate
from soba_agent.report.content.cells import BOUND_SIGNS

HERE = Path(__file__).parent
GRADED = {"granite": "Granite 3.3 2B", "smollm3": "SmolLM3-3B", "smollm2": "SmolLM2-1.7B"}
STREAMS = ("stream-more", "stream", "stream-mem0")  # the first one's first variant is the baseline


def _shown(estimate: Estimate, form: str, scale: float, unit: str = "") -> str:
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return "n/a"
    value, low, high = (
        format(scale * x, form) for x in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value}{unit} [{low}, {high}]"


def _p(difference: Any) -> str:
    p = difference.p_adjusted
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def _precision(rounded: Any, exact: Any) -> dict[str, float]:
    """How a run in bfloat16 differs from one of the same trials in float32."""
    theirs = {(each.id, each.protocol): each for each in exact.results}
    pairs = [(each, theirs[each.id, each.protocol]) for each in rounded.results]
    return {
        "trials": len(pairs),
        "changed": sum(a.outcome != b.outcome for a, b in pairs),
        "margin": sum(abs(a.margin - b.margin) for a, b in pairs) / len(pairs),
    }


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
        "p": _p,
        "counted": lambda counts: ", ".join(f"{n} `{name}`" for name, n in counts.items()),
        "score": "{:.0%}".format,
    }
    streams = [runs[name] for name in STREAMS]
    search = json.loads((HERE / "search/result.json").read_bytes())
    everyday = runs["everyday-granite"], runs["everyday-confirmed"]
    memories = soba_agent.compare(*streams)
    page = environment.from_string((HERE / "results.md.jinja").read_text(encoding="utf-8")).render(
        reports={name: run.report for name, run in runs.items()},
        graded={name: runs[f"graded-{key}"].report for key, name in GRADED.items()},
        streams=[variant for run in streams for variant in run.report.variants],
        memories=memories.report,
        screened={
            path.name: soba_agent.load(path).report.variants[0].protocols["dialogue"].sensitivity
            for path in HERE.glob("graded-auto/screening/*")
        },
        fix=FixReport.model_validate_json((HERE / "fix-granite/result.json").read_bytes()),
        elsewhere=soba_agent.compare(*everyday).report.differences[0],
        precision=_precision(runs["demo"], runs["graded-planted"]),
        search=SearchReport.model_validate(search | {"experiment": streams[0].report.experiment}),
    )
    (docs / "plots").mkdir(exist_ok=True)
    (docs / "results.md").write_text(page, encoding="utf-8")
    plots = {"graded": runs["graded-auto"].plot("keep_rate"), "stream": memories.plot("lock_in")}
    for name, figure in plots.items():
        figure.savefig(docs / "plots" / f"{name}.png", dpi=110)


if __name__ == "__main__":
    rebuild(Path(sys.argv[1]) if len(sys.argv) > 1 else HERE.parent / "docs")
