"""soba check"""

import typer

from soba_agent.cli import options
from soba_agent.cli.output import FAILED, plugins_aside


def check(
    study: options.Study = None,
    store: options.Store = None,
    agent: options.Agent = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    protocol: options.Protocol = None,
    system: options.System = None,
    assignments: options.Set = None,
    as_json: options.Json = False,
) -> None:
    """Check that a store or an agent writes, recalls, and keeps trials apart. Exit 1 if not."""
    from soba_agent.api.check import check
    from soba_agent.report.text import printable

    settings = options.given(locals())
    with plugins_aside():
        found = check(study, **settings)
    print(found.model_dump_json(indent=2) if as_json else printable(str(found)))
    raise typer.Exit(0 if found.passed else FAILED)
