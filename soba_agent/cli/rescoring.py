"""soba rescore"""

from pathlib import Path
from typing import Annotated

from soba_agent.cli import options
from soba_agent.cli.options import flag
from soba_agent.cli.output import print_figures, print_message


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
    print_figures(run.report, as_json)
    print_message(
        f"Read {changes.read:,} results again, with no model call: {changes.results:,} changed."
    )
    for (before, now), count in changes.outcomes.most_common():
        print_message(f"  {count:,} from {before} to {now}")
    if changes.without_transcript:
        print_message(f"{changes.without_transcript:,} have no transcript, and stay as they were.")
    if changes.original:
        print_message(f"The original is kept. To see it: soba report {changes.original}")
