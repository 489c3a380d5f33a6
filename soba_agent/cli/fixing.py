"""soba fix"""

from pathlib import Path
from typing import Annotated

from soba_agent.cli import options
from soba_agent.cli.options import argument, flag
from soba_agent.cli.output import plugins_aside, print_message, print_search
from soba_agent.errors import InputError


def fix(
    run: Annotated[Path, argument("The folder of a run that did not pass.", "RUN")],
    out: Annotated[Path | None, flag("The folder for the search and its results.", "DIR")] = None,
    variant: Annotated[str | None, flag("The one to fix, if the run has several.", "NAME")] = None,
    size: Annotated[
        int | None, flag("Draws of the final test. [default: the run's, and at least 16]", "N")
    ] = None,
    seed: Annotated[int | None, flag("Fixes the draws. [default: the run's, plus 1]", "N")] = None,
    base_url: options.BaseUrl = None,
    concurrency: options.Concurrency = None,
    max_calls: options.MaxCalls = None,
    max_cost: options.MaxCost = None,
    assignments: options.Set = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
    details: options.Details = False,
) -> None:
    """Find a change to a run's memory store that repairs what it failed, and give its price."""
    settings = options.given(locals())
    if out is None and not dry_run:
        raise InputError(
            "Give --out DIR, the folder for store.yaml and all that the search pays for."
        )
    from soba_agent.api import fixing
    from soba_agent.cli.forecasts import forecast_in_words
    from soba_agent.runs.folder.paths import RECIPES

    with plugins_aside():
        if dry_run:
            forecast = fixing.dry_run(run, variant=variant, **settings)
        else:
            done = fixing.fix(run, out=out, variant=variant, **settings)
    if dry_run:
        whole = (
            "This is a whole search and its test, as if each change cost as much as all together."
        )
        print(forecast.model_dump_json(indent=2) if as_json else forecast_in_words(forecast, whole))
        return

    print_search(done, as_json, details=details)
    code = [RECIPES[name] for name in done.report.recipes]
    print_message(f"Saved in {out}: store.yaml and report.html.")
    if code:
        print_message(f"The same change for your own code is in {' and '.join(code)}.")
