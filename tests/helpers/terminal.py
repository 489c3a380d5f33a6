"""Reports as they are printed."""

import io
import re

from rich.console import Console

from soba_agent.report.terminal.report import print_report


def printed(figures, show=print_report, width=80, colour=False, **options):
    file = io.StringIO()
    system = "standard" if colour else None
    console = Console(file=file, width=width, force_terminal=colour, color_system=system)
    show(figures, console, **options)
    return file.getvalue()


def prose(figures, show=print_report, **options):
    return " ".join(printed(figures, show, **options).split())


def cells(text, label):
    """The cells of the first row with this label."""
    line = next(line.strip() for line in text.splitlines() if line.strip().startswith(label + "  "))
    return [" ".join(cell.split()) for cell in re.split(r" {3,}", line)[1:]]
