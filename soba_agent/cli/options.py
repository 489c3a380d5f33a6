"""Arguments and flags that several commands take."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from soba_agent.errors import InputError, suggest


def flag(help: str, metavar: str) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


Study = Annotated[
    str | None,
    typer.Argument(
        metavar="[STUDY]",
        show_default=False,
        help="A YAML file, or one of: demo, quick, standard, full, graded, stream, "
        "stream-memories, stream-frameworks, summary-prompts, reinforcement, frameworks, flipflop.",
    ),
]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run folder.", show_default=False)]
_SPECS = "openai:NAME, anthropic:NAME, ollama:NAME, local:NAME_OR_FOLDER, sim:ideal..."
Model = Annotated[str | None, flag(_SPECS, "SPEC")]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="SPEC",
        show_default=False,
        help=f"{_SPECS} Give it several times to run several models.",
    ),
]
BaseUrl = Annotated[str | None, flag("The server of an openai: or other served model.", "URL")]
Size = Annotated[int | None, flag("Four trials each. [default: 100]", "QUARTETS")]
Seed = Annotated[int | None, flag("Fixes the trials. [default: 0]", "N")]
Facts = Annotated[Path | None, flag("Your own facts: CSV, JSON Lines or YAML.", "FILE")]
Protocol = Annotated[str | None, flag("dialogue, memory or both (the default).", "P")]
Stance = Annotated[str | None, flag("elicited (the default), scripted or planted.", "S")]
Store = Annotated[
    str | None, flag("A store profile, by name or file, or your own file.py:make.", "PROFILE")
]
Agent = Annotated[
    str | None, flag("Your own agent: agent.yaml for HTTP, or file.py:make.", "AGENT")
]
Concurrency = Annotated[int | None, flag("Trials at a time. [default: 16]", "N")]
MaxCalls = Annotated[int | None, flag("Stop, resumably, after this many calls.", "N")]
MaxCost = Annotated[float | None, flag("The same for cost. It needs `prices`.", "X")]
DryRun = Annotated[bool, switch("--dry-run", "Call nothing: print calls, tokens and cost.")]
Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        show_default=False,
        help="Any other study key, such as language=es or model_options.temperature=null.",
    ),
]
Json = Annotated[bool, switch("--json", "Print JSON.")]
Markdown = Annotated[bool, switch("--markdown", "Print Markdown.")]
Details = Annotated[bool, switch("--details", "Print every table and warning in full.")]
RequirePass = Annotated[bool, switch("--require-pass", "Exit 0 only if every verdict is pass.")]


def assigned(assignments: list[str] | None) -> dict[str, Any]:
    """The study keys that `--set` gives."""
    settings: dict[str, Any] = {}
    for assignment in assignments or ():
        path, equals, text = assignment.partition("=")
        *parents, key = path.split(".")
        place = settings
        for parent in parents:
            place = place.setdefault(parent, {}) if isinstance(place, dict) else place
        if not equals or not key or not isinstance(place, dict):
            raise InputError("--set takes KEY=VALUE, such as language=es, with each key once.")
        place[key] = _value(text)
    return settings


def _value(text: str) -> object:
    """As in a study, except that text needs no quotes to hold ': ' or ' #'."""
    from soba_agent.inputs.yaml_file import parse_yaml, plain_scalar

    if text.lstrip().startswith(("[", "{", '"', "'")):
        with suppress(InputError):
            return parse_yaml(text, "--set")[0]
    return text and plain_scalar(text)


def given(assignments: list[str] | None, **flags: object) -> dict[str, Any]:
    """The study keys that a command line gives, by `--set` or by flags of their own."""
    from soba_agent.studies.study import VERBATIM, Study

    settings = assigned(assignments)
    if settings.get("summary", "") is None:
        settings["summary"] = VERBATIM
    if flags.get("store") and isinstance(settings.get("store"), dict):
        settings["store"]["base"] = flags.pop("store")
    for key, value in settings.items():
        if key not in Study.model_fields:
            raise InputError(f"--set {key}: unknown key. {suggest(key, Study.model_fields)}")
        if value is None or key == "variants":
            raise InputError(
                f"--set cannot unset a key or change variants. Edit {key} in the study."
            )
        if flags.get(key) is not None:
            raise InputError(f"{key} is given both by its flag and by --set.")
    return settings | {key: value for key, value in flags.items() if value is not None}
