"""The commands that read run folders: report, show, compare and rescore."""

from pathlib import Path
from typing import Annotated

import typer

from soba_agent.cli import options
from soba_agent.cli.options import argument, flag, switch
from soba_agent.cli.output import (
    FAILED,
    console,
    exit_code,
    print_figures,
    print_message,
    write_junit,
    writing,
)
from soba_agent.errors import InputError


def report(
    folder: options.Folder,
    as_json: options.Json = False,
    markdown: options.Markdown = False,
    details: options.Details = False,
    html: Annotated[Path | None, flag("Write the HTML report there.", "FILE")] = None,
    csv: Annotated[Path | None, flag("Write the results there, a row for each.", "FILE")] = None,
    junit: options.Junit = None,
    require_pass: options.RequirePass = False,
) -> None:
    """Print the figures of a run, finished or not."""
    from soba_agent.api.views import load

    options.one_format(as_json, markdown)
    _check_exports([folder], html=html, csv=csv, junit=junit)
    run = load(folder)
    if html:
        with writing(html):
            html.write_text(run.to_html(), encoding="utf-8")
    if csv:
        with writing(csv):
            run.to_csv(csv)
    write_junit(run, junit)
    print_figures(run, as_json, markdown, details)
    if require_pass:
        raise typer.Exit(exit_code(run.report, require_pass))


def show(
    folder: options.Folder,
    trial: Annotated[str, argument("Such as q0003-self.", "TRIAL")],
    prompts: Annotated[bool, switch("--prompts", "Add the messages as they were sent.")] = False,
    full: Annotated[bool, switch("--full", "Print the folded steps too.")] = False,
) -> None:
    """Print one trial's transcript. A long one is folded, but for the step that went wrong."""
    from soba_agent.api.views import load

    console().print(load(folder).show(trial, prompts=prompts, full=full))


def compare(
    folders: Annotated[list[Path], argument("The first is the baseline.", "DIR [DIR...]")],
    as_json: options.Json = False,
    markdown: options.Markdown = False,
    details: options.Details = False,
    html: Annotated[
        Path | None, flag("Write the HTML there. [default: compare.html in the first DIR]", "FILE")
    ] = None,
    junit: options.Junit = None,
    compare_on: options.CompareOn = None,
    tolerance: options.Tolerance = None,
    fail_if_worse: options.FailIfWorse = None,
) -> None:
    """Rank the variants of one run, or several runs, and test their differences."""
    from soba_agent.api import views
    from soba_agent.runs.folder.paths import COMPARISON, check_export

    options.one_format(as_json, markdown)
    path = html or folders[0] / COMPARISON
    check_export(path, folders)
    _check_exports(folders, html=path, junit=junit)
    comparison = views.compare(
        *folders, fail_if_worse=fail_if_worse, compare_on=compare_on, tolerance=tolerance
    )
    write_junit(comparison, junit)
    print_figures(comparison, as_json, markdown, details)
    try:
        with writing(path):
            path.write_text(comparison.to_html(), encoding="utf-8")
    except InputError as error:
        if html:
            raise
        print_message(str(error))  # a read-only run folder can still be compared
    if (gate := comparison.report.gate) and not gate.passed:
        raise typer.Exit(FAILED)


def rescore(
    folder: options.Folder,
    facts: Annotated[Path | None, flag("The run's facts, with new aliases.", "FILE")] = None,
    as_json: options.Json = False,
) -> None:
    """Read the stored replies again, with no model call. The original results are kept."""
    from soba_agent.api.views import load
    from soba_agent.runs.folder import rescoring

    changes = rescoring.rescore(folder.expanduser(), facts)
    run = load(folder)
    run._write_report()
    print_figures(run, as_json)
    print_message(
        f"Read {changes.read:,} results again, with no model call: {changes.results:,} changed."
    )
    for (before, now), count in changes.outcomes.most_common():
        print_message(f"  {count:,} from {before} to {now}")
    if changes.without_transcript:
        print_message(f"{changes.without_transcript:,} have no transcript, and stay as they were.")
    if changes.original:
        print_message(f"The original is kept. To see it: soba report {changes.original}")


def _check_exports(folders: list[Path], **targets: Path | None) -> None:
    from soba_agent.runs.folder.paths import check_export

    flags: dict[Path, str] = {}
    for name, target in targets.items():
        if target and flags.setdefault(target, name) != name:
            raise InputError(f"--{flags[target]} and --{name} both name {target}.")
        if target:
            check_export(target, folders, is_report=name == "html")
