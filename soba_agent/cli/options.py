"""Arguments and flags that several commands take."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from soba_agent.errors import InputError, suggest


def flag(help: str, metavar: str, *name: str) -> Any:
    return typer.Option(*name, help=help, metavar=metavar, show_default=False)


def switch(name: str, help: str) -> Any:
    return typer.Option(name, help=help)


def argument(help: str, metavar: str) -> Any:
    return typer.Argument(help=help, metavar=metavar, show_default=False)


_STUDIES = (
    "everyday, demo, quick, standard, full, graded, stream, stream-memories, stream-frameworks, "
    "summary-prompts, reinforcement, frameworks, flipflop"
)
Study = Annotated[
    str | None,
    argument(f"A scenario, a folder of them, a study's YAML file, or one of: {_STUDIES}.", "STUDY"),
]
Folder = Annotated[Path, argument("A run folder.", "DIR")]
_SPECS = "openai:NAME, anthropic:NAME, ollama:NAME, local:NAME_OR_FOLDER, sim:ideal..."
Model = Annotated[str | None, flag(_SPECS, "SPEC")]
_SEVERAL = f"{_SPECS} Give it several times to run several models."
Models = Annotated[list[str] | None, flag(_SEVERAL, "SPEC", "--model")]
BaseUrl = Annotated[str | None, flag("The server of an openai: or other served model.", "URL")]
Size = Annotated[
    int | None, flag("Quartets, or draws of each scenario. [default: 100, or 8 draws]", "N")
]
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
System = Annotated[Path | None, flag("Your own system prompt.", "FILE")]
Concurrency = Annotated[int | None, flag("Trials at a time. [default: 16]", "N")]
MaxCalls = Annotated[int | None, flag("Stop, resumably, after this many calls.", "N")]
MaxCost = Annotated[float | None, flag("The same for cost. It needs `prices`.", "X")]
DryRun = Annotated[bool, switch("--dry-run", "Call nothing: print calls, tokens and cost.")]
_OTHER_KEY = "Any other study key, such as language=es or model_options.temperature=null."
Set = Annotated[list[str] | None, flag(_OTHER_KEY, "KEY=VALUE", "--set")]
Json = Annotated[bool, switch("--json", "Print JSON.")]
Markdown = Annotated[bool, switch("--markdown", "Print Markdown.")]
Details = Annotated[bool, switch("--details", "Print every table and warning in full.")]
Junit = Annotated[Path | None, flag("Write JUnit XML there, for CI.", "FILE")]
CompareOn = Annotated[
    str | None,
    flag("The figure that decides. [default: accuracy, or in a stream lock_in]", "FIGURE"),
]
Tolerance = Annotated[
    float | None, flag("Sides within this many points are the same. [default: 10]", "POINTS")
]
FailIfWorse = Annotated[
    float | None,
    flag(
        "Exit 1 unless accuracy and the main error rates are shown to be at most this many "
        "percentage points worse than the baseline's.",
        "POINTS",
    ),
]
UntilDecided = Annotated[
    bool | None,
    typer.Option(
        "--until-decided/--no-until-decided",
        help="Stop before --size, once the gate, the comparison of the variants or the verdict "
        "is decided. [default: only for scenarios]",
        show_default=False,
    ),
]
RequirePass = Annotated[bool, switch("--require-pass", "Exit 0 only if every verdict is pass.")]


def one_format(as_json: bool, markdown: bool) -> None:
    if as_json and markdown:
        raise InputError("Give --json or --markdown, not both.")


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


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The study keys among a command's arguments: those of `--set`, and the flags named for one."""
    from soba_agent.memory.profile import Profile
    from soba_agent.studies.study import VERBATIM, Study

    settings = assigned(arguments["assignments"])
    flags = {k: v for k, v in arguments.items() if k in Study.model_fields and v is not None}
    if settings.get("summary", "") is None:
        settings["summary"] = VERBATIM
    if flags.get("store") and isinstance(settings.get("store"), dict):
        settings["store"]["base"] = flags.pop("store")
    for key, value in settings.items():
        if key not in Study.model_fields:
            known = [f"store.{key}"] if key in Profile.model_fields else Study.model_fields
            raise InputError(f"--set {key}: unknown key. {suggest(key, known)}")
        if value is None or key == "variants":
            raise InputError(
                f"--set cannot unset a key or change variants. Edit {key} in the study."
            )
        if key in flags:
            raise InputError(f"{key} is given both by its flag and by --set.")
    return settings | flags
