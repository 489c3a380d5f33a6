"""The command to give after a report or a comparison, and what it costs."""

import json
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Origin, Report
from soba_agent.analysis.scenarios import can_grow_firm
from soba_agent.analysis.sequential import FIRST_LOOK
from soba_agent.inputs.yaml_file import plain_scalar
from soba_agent.records import Usage, total
from soba_agent.report.content.page import Block, Command, Paragraph, sides
from soba_agent.report.text import money, names, plural

LEAD = "Next"
_FLAGS = (
    "study model models agent base_url store summary system facts protocol stance readout seed "
    "iterations replicates size until_decided baseline fail_if_worse compare_on tolerance "
    "concurrency max_calls max_cost workers require_pass junit out fresh"
)
UNKNOWN_ARGUMENTS, UNSAVED = "...", "DIR"
# A run that goes on is tested more strictly, and needs about three times what a new one would.
GROWTH, OVER_NEW, LEAST_SIZE = 4, 3, 8 * FIRST_LOOK


class NextStep(NamedTuple):
    purpose: str
    command: str = ""
    usage: Usage | None = None  # None: it is not known
    is_bound: bool = False  # it may stop before it has spent that


def blocks(report: Report | ComparisonReport) -> list[Block]:
    if not report.origins:
        return []
    step = next_step(report)
    if not step.command:
        return [Paragraph(f"{step.purpose}.", LEAD)]
    is_partial = UNKNOWN_ARGUMENTS in step.command and not all(o.command for o in report.origins)
    notes = [
        f"{UNKNOWN_ARGUMENTS} stands for the run's own settings." * is_partial,
        f"First keep the run, with .save({UNSAVED!r})."
        * (not all(o.folder for o in report.origins)),
    ]
    text = f"{step.purpose} ({_cost(step)})."
    return [Paragraph(text, LEAD, aside=" ".join(filter(None, notes))), Command(step.command)]


def next_step(report: Report | ComparisonReport) -> NextStep:
    found, origins = report.decision, report.origins
    own, unfinished = origins[-1], [each for each in origins if each.missing and each.can_go_on]
    if found.outcome == "incomplete" and unfinished:
        purpose = "Run the same command again, which keeps the finished trials and retries the rest"
        step = _joined(purpose, [_run(each, each.missing) for each in unfinished])
        return step._replace(is_bound=report.sequential)
    if found.outcome in ("invalid", "not_run") or not (found.firm or own.can_go_on):
        again = _run(own, own.trials + own.missing, fresh=True)
        return _joined("Put any cause right, and start again", [again])
    if not found.firm:
        return _going_on(report)
    if found.question == "comparison" and isinstance(report, Report):
        return _free("See the ranking and the other differences", "compare", _folder(own))
    if found.question == "verdict" and found.outcome == "pass" and own.can_go_on:
        places = {"baseline": _folder(own), "out": f"{_folder(own)}-next"}
        gated = _run(own, own.trials, **places, fresh=True)
        return _joined("After a change, check that it is no worse", [gated])
    if isinstance(report, Report) and _is_fixable(report):
        command = shlex.join(["soba", "fix", _folder(own), "--out", f"{_folder(own)}-fix"])
        purpose = "Look for a change to the store that repairs it"
        return NextStep(purpose, "soba_agent.fix(run)" if own.command == {} else command)
    if isinstance(report, Report) or (found.question, found.outcome) == ("gate", "worse"):
        return _joined("After a change, test it again", [_run(own, own.trials, fresh=True)])
    runs = {side.run: None for side in report.sides}
    best = (side.run for side in report.sides if not report.gate and side.label == found.best[0])
    shown = dict(zip(runs, origins, strict=True)).get(next(best, ""), own)
    return _free("Read the full report", "report", _folder(shown), "--details")


def _going_on(report: Report | ComparisonReport) -> NextStep:
    """The first of several runs is extended in full, and each other one until it is decided."""
    first, *others = origins = report.origins
    now, experiment = min(each.design.played for each in origins), report.experiment
    needed = [getattr(side.figures, "quartets_needed", None) for side in sides(report)]
    needed = [s.quartets_needed for s in report.gate.sides] if report.gate else needed
    needed *= report.decision.question in ("verdict", "gate")
    least = max(now + 1, *filter(None, needed), 0)
    draws = max((each.draws for each in experiment.scenarios if each.is_sampled), default=None)
    if (most := report.max_size or draws) and most < least:
        lack = f"about {least:,} are needed" if least > now + 1 else "more are needed"
        if report.max_size:
            return NextStep(
                f"Your facts fill only {plural(most, 'quartet')}, and {lack}. Add facts"
            )
        return NextStep(f"The scenarios have {most:,} different draws, and {lack}. Add values")
    if experiment.scenarios and report.decision.question == "verdict":
        played = [each for side in sides(report) for each in side.figures.scenarios.items()]
        if not any(can_grow_firm(its) for _, its in played):
            short = names([*{n: None for n, its in played if not (its.firm or its.not_run)}])
            return NextStep(
                f"A larger run would only repeat the trials of {short}. For a firmer verdict, add "
                "values or phrasings there"
            )
    size = max(GROWTH * now, LEAST_SIZE, OVER_NEW * least)
    size = min(size, most or size)

    def to_size(run: Origin, **changes: Any) -> tuple[str, Usage | None]:
        larger = run.design.with_stops({}).model_copy(update={"size": size})
        more = sum(larger.draws.values()) * larger.replicates - run.trials
        changes |= {"size": max(size, run.design.played)}
        if any(each.periods for each in run.design.variants):
            changes["probes"] = run.design.variants[0].probes
        return _run(run, max(more, 0), **changes)

    asked: dict[str, Any] = {"baseline": _folder(first), "fail_if_worse": None, "compare_on": None}
    if report.gate:
        asked["fail_if_worse"] = _points(report.gate.margin)
    else:
        asked["compare_on"] = report.decision.figure
        asked["tolerance"] = _points(report.decision.tolerance or 0)
    runs = [to_size(first, until_decided=not others, **{"require_pass": None} if others else {})]
    runs += (to_size(each, until_decided=True, **asked) for each in others)
    return _joined("Go on until it is decided", runs)._replace(is_bound=True)


def _is_fixable(report: Report) -> bool:
    """In an experiment, a model that fails with every message in view is itself at fault."""
    first, *others = report.variants
    failed = {name for name, its in first.protocols.items() if its.verdict == "fail"}
    if others or report.decision.question != "verdict" or not report.origins[-1].can_go_on:
        return False
    is_of_memory = "memory" in failed and (report.experiment.scenarios or "dialogue" not in failed)
    return bool(is_of_memory and not (first.settings.agent or first.settings.control))


def again(report: Report) -> str:
    """Its own command, for after a change to what it tested."""
    return _run(report.origins[-1], 0, fresh=True)[0]


def with_store(run: Origin, store: Path) -> str:
    """Its own command, with a store that holds its summary keys, into a new folder."""
    unset = dict.fromkeys(("summary", "summary_notes", "baseline", "fail_if_worse"))
    return _run(run, run.trials, **unset, store=store, out=f"{_folder(run)}-fixed")[0]


def _points(fraction: float) -> float:
    points = round(100 * fraction, 6)
    return points if points % 1 else int(points)


def _folder(run: Origin) -> str:
    return run.folder or UNSAVED


def _free(purpose: str, *arguments: str) -> NextStep:
    return NextStep(purpose, shlex.join(["soba", *arguments]), Usage())


def _run(run: Origin, trials: int, **changes: Any) -> tuple[str, Usage | None]:
    """Its own command with these changes, and what so many trials like its own take."""
    changes = {"out": _folder(run), **changes}
    is_known = run.spent.calls and run.trials and run.can_go_on
    usage = run.spent * (trials / run.trials) if is_known else None
    if run.command == {}:
        keywords = (f"{key}={value!r}" for key, value in changes.items() if value is not None)
        return f"soba_agent.run({UNKNOWN_ARGUMENTS}, {', '.join(keywords)})", usage
    given = {**(run.command or {"study": UNKNOWN_ARGUMENTS}), **changes}
    return shlex.join(["soba", "run", *_arguments(given)]), usage


def _arguments(given: dict[str, Any]) -> Iterator[str]:
    """A setting that has no flag, or that is a mapping, is given with --set."""
    given = {key: value for key, value in given.items() if value is not None}
    for key in _FLAGS.split():
        if key in given and not isinstance(given[key], dict):
            flag, value = "--" + key.replace("_", "-"), given.pop(key)
            if isinstance(value, bool):
                yield flag if value else f"--no-{flag[2:]}"
            elif key == "models":
                yield from (part for model in value for part in ("--model", str(model)))
            else:
                yield from [str(value)] if key == "study" else (flag, str(value))
    yield from (part for each in _assignments(given) for part in ("--set", each))


def _assignments(given: dict[str, Any]) -> Iterator[str]:
    for key, value in given.items():
        if value and isinstance(value, dict) and all(map(str.isidentifier, value)):
            yield from (f"{key}.{each}" for each in _assignments(value))
        else:
            is_bare = (
                isinstance(value, str) and value[:1].isalpha() and plain_scalar(value) == value
            )
            yield f"{key}={value if is_bare else json.dumps(value, ensure_ascii=False)}"


def _joined(purpose: str, runs: Sequence[tuple[str, Usage | None]]) -> NextStep:
    usages = [usage for _, usage in runs if usage]
    known = total(usages) if len(usages) == len(runs) else None
    between = "; " if runs[0][0].startswith("soba_agent") else " && "
    return NextStep(purpose, between.join(command for command, _ in runs), known)


def _cost(step: NextStep) -> str:
    if step.usage is None:
        return "--dry-run gives its calls"
    if not step.usage.calls:
        return "no calls"
    cost = f", costing {money(step.usage.cost)}" if step.usage.cost else ""
    return f"{'up to ' * step.is_bound}about {plural(step.usage.calls, 'call')}{cost}"
