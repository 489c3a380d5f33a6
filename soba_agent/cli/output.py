"""Results go to standard output, and everything else to standard error."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from rich.console import Console

    from soba_agent.analysis import Report

FAILED, BAD_INPUT, STOPPED = 1, 2, 3


def print_message(message: str) -> None:
    from soba_agent.report.text import printable

    print(printable(message), file=sys.stderr)


def console() -> "Console":
    from rich.console import Console

    return Console(highlight=False, markup=False, emoji=False)


def print_figures(
    shown: Any, as_json: bool, markdown: bool = False, details: bool = False, **brief: bool
) -> None:
    """Of a run, a comparison or a search."""
    from soba_agent.report.terminal.report import print_report

    if as_json:
        print(shown.report.model_dump_json(indent=2))
    elif markdown:
        print(shown.to_markdown(**{"brief": False} if details else brief), end="")
    else:
        print_report(shown.report, console(), details)


def print_search(done: Any, as_json: bool, details: bool = False) -> None:
    """Exits if it is not finished."""
    print_figures(done, as_json, details=details)
    if done.stopped:
        print_message("Run the same command again to go on. Nothing is paid for twice.")
        raise typer.Exit(STOPPED)


def plugins_aside() -> AbstractContextManager[object]:
    """Whatever a plug-in prints is not a result."""
    return redirect_stdout(sys.stderr)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    from soba_agent.runs.folder.lines import writing_to

    with writing_to(path):
        yield
    print_message(f"Wrote {path}")


def write_junit(shown: Any, path: Path | None) -> None:
    """Its folder is made, since CI jobs often name one that does not exist yet."""
    if path:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(shown.to_junit(), encoding="utf-8")


def exit_code(report: "Report", require_pass: bool) -> int:
    verdicts = {p.verdict for variant in report.variants for p in variant.protocols.values()}
    if report.decision.question == "gate" and report.decision.outcome != "pass":
        return STOPPED if "incomplete" in verdicts else FAILED
    if require_pass and "incomplete" not in verdicts:
        return 0 if verdicts == {"pass"} else FAILED
    is_unrun = "not_run" in verdicts or any(v.settings.failed_check for v in report.variants)
    return STOPPED if is_unrun or "incomplete" in verdicts else 0
