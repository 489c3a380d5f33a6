"""soba init: writes the files of a first test."""

import os
import shlex
from pathlib import Path
from typing import Annotated

from soba_agent.cli.options import argument, flag, switch
from soba_agent.cli.output import print_message, writing
from soba_agent.errors import InputError

_AGENT, _SCHEMA = "agent.yaml", "scenario.schema.json"
_SOURCES = "everyday, to copy that suite, or a chat log in JSON or JSON Lines."
_REPLIES = "Script the log's replies. A model can then replay them, but an agent cannot."


def init(
    folder: Annotated[Path, argument("Where to write. [default: here]", "DIR")] = Path(),
    source: Annotated[str | None, flag(_SOURCES, "SOURCE", "--from")] = None,
    keep_replies: Annotated[bool, switch("--keep-replies", _REPLIES)] = False,
) -> None:
    """Write a scenario and an agent file to start from. No file is overwritten."""
    from soba_agent.inputs.bundled import EVERYDAY, SCENARIOS
    from soba_agent.report.text import printable

    folder, starter, heading = folder.expanduser(), SCENARIOS / "starter", "Try it with no key:"
    if source not in (None, EVERYDAY.name):
        from soba_agent.scenarios.chat_log import scenario_from_log

        log = Path(source or "").expanduser()
        target = folder / f"{log.stem}{'-log' * (log.stem.lower() == 'agent')}.yaml"
        scenarios = {target: scenario_from_log(log, keep_replies)}
        heading = f"Write your question at the end of {target}. Then try it with no key:"
    elif keep_replies:
        raise InputError("--keep-replies needs a chat log, as in --from chat.json.")
    else:
        target = folder if source else folder / "scenario.yaml"
        originals = sorted(EVERYDAY.glob("*.yaml")) if source else [starter / target.name]
        scenarios = {
            folder / path.name: path.read_text("utf-8").replace(f"=../{_SCHEMA}", f"={_SCHEMA}")
            for path in originals
        }
    for path in filter(os.path.lexists, scenarios):
        raise InputError(f"{path} already exists, so nothing was written. Give another folder.")
    others = {
        folder / p.name: p.read_text("utf-8") for p in (starter / _AGENT, SCENARIOS / _SCHEMA)
    }
    for path, text in (scenarios | others).items():
        if os.path.lexists(path):
            print_message(f"Kept {path}, which already exists.")
            continue
        with writing(path):
            folder.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")
    run, agent = f"  soba run {shlex.quote(str(target))}", shlex.quote(str(folder / _AGENT))
    real = [f"Then describe your agent in {agent}, and test it:", f"{run} --agent {agent}"]
    if keep_replies:
        real = ["Then replay it with a real model:", f"{run} --model openai:NAME"]
    print(printable("\n".join([heading, f"{run} --model sim:ideal", *real])))
