"""The `soba` command. Each command imports what it needs only when it runs."""

import gc
import logging
import os
import sys
import threading
import traceback
from contextlib import suppress
from typing import Annotated

import typer

from soba_agent.cli import checking, fixing, init, optimising, planning, reading, running
from soba_agent.cli.output import BAD_INPUT, STOPPED, print_message
from soba_agent.cli.streams import guarded_streams
from soba_agent.errors import InputError, RunStopped

EXIT_GRACE = 10.0  # seconds

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they could show a key among the local variables
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init.init,
    running.run,
    checking.check,
    reading.report,
    reading.show,
    reading.compare,
    fixing.fix,
    optimising.optimise,
    reading.rescore,
    planning.trials,
    planning.power,
):
    app.command()(command)
app.command("optimize", hidden=True)(optimising.optimise)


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


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print_message(record.getMessage())


def main() -> None:
    """Always ends with SystemExit. Exit 1 is only for a failed verdict, gate or check."""
    log = logging.getLogger("soba_agent")
    log.handlers, log.propagate = [_StderrHandler()], False
    with guarded_streams() as output:
        code = _exit_code()
        output.flush()
        if output.failure and not isinstance(output.failure, BrokenPipeError):  # not `| head`
            print_message(f"Error: Cannot write to the standard output: {output.failure.strerror}.")
            code = BAD_INPUT
    sys.exit(code)


def _exit_code() -> int:
    try:
        app(prog_name="soba")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else 0
    except InputError as error:
        print_message(f"Error: {error}")
        return BAD_INPUT
    except RunStopped as stop:
        print_message(f"Stopped. {stop}")
    except KeyboardInterrupt:
        pass
    except BaseException:
        from soba_agent.inputs.secrets import Redactor

        print_message(Redactor()(traceback.format_exc()))
    return STOPPED


def script() -> None:
    """`main` as a whole process, which a thread that a plug-in left running cannot keep alive."""
    gc.set_threshold(50_000)  # at the default, a fifth of a simulated run is garbage collection
    try:
        main()
    except SystemExit as end:
        timer = threading.Timer(EXIT_GRACE, _end_despite_threads, [end.code])
        timer.daemon = True
        timer.start()
        raise


def _end_despite_threads(code: int) -> None:
    with suppress(OSError, ValueError):
        print_message(
            f"Ending without waiting for threads that have gone on for {EXIT_GRACE:g} seconds."
        )
    os._exit(code)
