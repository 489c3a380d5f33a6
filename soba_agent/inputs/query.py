"""A name with parameters, such as `biased?gap=0.2&base=0.1`."""

from collections.abc import Mapping, Sequence

from soba_agent.errors import InputError, suggest


def parse_query(
    text: str, names: Mapping[str, Sequence[str]], where: str, noun: str
) -> tuple[str, dict[str, str]]:
    """The name and its parameters. `names` gives the parameters that each name takes."""
    name, _, query = text.partition("?")
    if name not in names:
        raise InputError(f"{where}: no such {noun}. {suggest(name, names)}")
    given = dict(part.partition("=")[::2] for part in query.split("&") if part)
    for parameter in given.keys() - set(known := names[name]):
        hint = suggest(parameter, known) if known else "It takes none."
        raise InputError(f"{where}: unknown parameter {parameter!r}. {hint}")
    return name, given
