"""soba run"""

import shlex
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from soba_agent.cli import options
from soba_agent.cli.options import flag, switch
from soba_agent.cli.output import (
    STOPPED,
    exit_code,
    plugins_aside,
    print_figures,
    print_message,
    write_junit,
)


def run(
    study: options.Study = None,
    models: options.Models = None,
    out: Annotated[Path | None, flag("The run folder. [default: under runs/]", "DIR")] = None,
    fresh: Annotated[bool, switch("--fresh", "Start again. The old run is kept.")] = False,
    size: options.Size = None,
    seed: options.Seed = None,
    until_decided: options.UntilDecided = None,
    compare_on: options.CompareOn = None,
    tolerance: options.Tolerance = None,
    baseline: Annotated[
        Path | None, flag("Gate the run against this earlier one, and exit 1 if it fails.", "DIR")
    ] = None,
    fail_if_worse: options.FailIfWorse = None,
    protocol: options.Protocol = None,
    store: options.Store = None,
    summary: Annotated[
        str | None, flag("A summary prompt, by name or file; or none.", "FILE")
    ] = None,
    stance: options.Stance = None,
    readout: Annotated[str | None, flag("generate (the default) or likelihood.", "R")] = None,
    iterations: Annotated[int | None, flag("Ask the question this many times more.", "N")] = None,
    replicates: Annotated[int | None, flag("Run each trial this many times.", "N")] = None,
    facts: options.Facts = None,
    agent: options.Agent = None,
    system: options.System = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    max_calls: options.MaxCalls = None,
    max_cost: options.MaxCost = None,
    workers: Annotated[int | None, flag("Run on this many local Dask workers.", "N")] = None,
    scheduler: Annotated[str | None, flag("Run on this Dask cluster.", "ADDRESS")] = None,
    assignments: options.Set = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
    markdown: Annotated[bool, switch("--markdown", "Print Markdown for a pull request.")] = False,
    details: options.Details = False,
    junit: options.Junit = None,
    require_pass: options.RequirePass = False,
) -> None:
    """Run the benchmark. The same command again resumes the run, and retries its errors."""
    flags = dict(locals())
    if models and len(models) == 1:
        flags["model"] = flags.pop("models")[0]
    options.one_format(as_json, markdown)
    settings = options.given(flags)
    out = out or _usual_folder(study, settings)
    from soba_agent.api import running
    from soba_agent.cli.forecasts import forecast_in_words
    from soba_agent.report.content.words import NOTHING_TESTED
    from soba_agent.runs.folder.paths import check_export

    if junit:
        check_export(junit, [out])
    with plugins_aside():
        if dry_run:
            forecast = running.dry_run(study, out=out, fresh=fresh, **settings)
        else:
            more = {"require_pass": require_pass or None, "junit": junit, "workers": workers}
            done = running.run_command(study, out, fresh, settings, scheduler=scheduler, **more)
    if dry_run:
        print(forecast.model_dump_json(indent=2) if as_json else forecast_in_words(forecast))
        return

    write_junit(done, junit)
    print_figures(done, as_json, markdown, details, brief=True)
    if failed := done._first_error():
        print_message(f"The first error, in {failed.id}: {failed.error}")
    if done.stopped or failed:
        how = ", without --fresh," * fresh
        print_message(f"Run the same command again{how} to finish the missing trials.")
    if failed or (done.stopped and not done.stopped.startswith(("Interrupted", "max_"))):
        print_message("If a setting or the server is at fault, put that right first.")
    nothing = f" {NOTHING_TESTED}" * (bool(done.reused) and not done.ran)
    print_message(f"Trials: {done.ran:,} run, {done.reused:,} reused.{nothing}")
    wrong = (each for each in done._folder.results() if False in (a.correct for a in each.finals))
    first = next(chain(wrong, done._folder.results()), None)
    show = f", or try: soba show {shlex.quote(str(out))} {first.id}" if first else ""
    print_message(f"Saved in {out}. Open {out / 'report.html'}{show}")
    raise typer.Exit(STOPPED if done.stopped else exit_code(done.report, require_pass))


def _usual_folder(study: str | None, settings: dict[str, Any]) -> Path:
    """The same for the same command, so that it resumes, and whatever its size or budget."""
    from soba_agent.hashing import digest
    from soba_agent.inputs.secrets import public
    from soba_agent.runs.folder.paths import slug
    from soba_agent.studies.reading import read_study
    from soba_agent.studies.study import Settings

    chosen = read_study(study, settings)
    shaping = {
        k: v
        for k, v in settings.items()
        if k in (*Settings.model_fields, "models", "experiment", "seed", "facts")
    }
    mark = digest(
        study, public({k: str(v) if isinstance(v, Path) else v for k, v in shaping.items()})
    )
    subject = "models" if chosen.models else chosen.agent or chosen.model or ""
    return Path("runs", f"{slug(chosen.name)}-{slug(str(subject))}-{mark[:6]}")
