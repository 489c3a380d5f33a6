"""soba optimise"""

from pathlib import Path
from typing import Annotated

from soba_agent.cli import options
from soba_agent.cli.options import argument, flag
from soba_agent.cli.output import plugins_aside, print_message, print_search
from soba_agent.errors import InputError


def optimise(
    study: Annotated[
        str | None, argument("A YAML file or a bundled study. [default: stream]", "STUDY")
    ] = None,
    summary: Annotated[
        str | None, flag("The prompt to start from. [default: the store's]", "FILE")
    ] = None,
    out: Annotated[Path | None, flag("The folder for the search and its results.", "DIR")] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    teacher_model: Annotated[
        str | None, flag("Rewrites the prompt. [default: the model]", "SPEC")
    ] = None,
    teacher_base_url: Annotated[str | None, flag("The teacher's server.", "URL")] = None,
    store: options.Store = None,
    system: options.System = None,
    size: Annotated[
        int | None, flag("Of the final test. The search takes as many.", "QUARTETS")
    ] = None,
    proposals: Annotated[int | None, flag("New prompts to ask for. [default: 8]", "N")] = None,
    length_penalty: Annotated[
        float | None,
        flag("The accuracy that 100 tokens of notes are worth. [default: 0]", "POINTS"),
    ] = None,
    seed: options.Seed = None,
    stance: options.Stance = None,
    facts: options.Facts = None,
    concurrency: options.Concurrency = None,
    max_calls: options.MaxCalls = None,
    max_cost: options.MaxCost = None,
    assignments: options.Set = None,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Search for a better summary prompt, and test it on new facts. Also spelt optimize."""
    settings = options.given(locals())
    if out is None and not dry_run:
        raise InputError(
            "Give --out DIR, the folder for best.txt and all that the search pays for."
        )
    from soba_agent.api import optimising
    from soba_agent.cli.forecasts import forecast_in_words

    with plugins_aside():
        if dry_run:
            forecast = optimising.dry_run(study, **settings)
        else:
            done = optimising.optimise(study, out=out, **settings)
    if dry_run:
        whole = "This is a whole search and its test, in which every proposal is kept."
        print(forecast.model_dump_json(indent=2) if as_json else forecast_in_words(forecast, whole))
        return

    print_search(done, as_json)
    print_message(f"Saved in {out}: best.txt, best.diff and report.html.")
