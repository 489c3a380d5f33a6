"""The `soba` command. Each command imports what it needs only when it runs."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

from soba_agent.cli import checking, planning, reading, running
from soba_agent.cli.output import BAD_INPUT, STOPPED, tell
from soba_agent.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they could show a key among the local variables
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    running.run,
    checking.check,
    reading.report,
    reading.show,
    reading.compare,
    planning.trials,
    planning.power,
):
    app.command()(command)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"soba-agent {version('soba-agent')}")
        raise typer.Exit


@app.callback()
def soba(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Does your model, or your agent, believe its own earlier words more than the evidence?

    Try it with no key: soba run --model sim:biased --size 25
    """


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


def main() -> None:
    log = logging.getLogger("soba_agent")
    log.handlers, log.propagate = [_Teller()], False
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows, a pipe or a file is not UTF-8
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        app(prog_name="soba")
    except InputError as error:
        tell(f"Error: {error}")
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(STOPPED)
    except BrokenPipeError:  # as in `soba trials --json | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
