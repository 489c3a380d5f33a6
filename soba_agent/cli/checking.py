"""soba check"""

import sys
from contextlib import redirect_stdout

import typer

from soba_agent.cli import options
from soba_agent.cli.output import FAILED


def check(
    study: options.Study = None,
    store: options.Store = None,
    agent: options.Agent = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    protocol: options.Protocol = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Check that a store or an agent writes, recalls, and keeps trials apart. Exit 1 if not."""
    settings = options.given(
        assignments, store=store, agent=agent, model=model, base_url=base_url, protocol=protocol
    )
    with redirect_stdout(sys.stderr):  # whatever a plug-in prints is not a result
        from soba_agent.api.check import check
        from soba_agent.report.text import printable

        found = check(study, **settings)
    print(found.model_dump_json(indent=2) if as_json else printable(str(found)))
    raise typer.Exit(0 if found.passed else FAILED)
