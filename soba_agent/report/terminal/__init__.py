"""Reports and transcripts in a terminal."""

from soba_agent.report.terminal.report import print_comparison, print_report
from soba_agent.report.terminal.transcript import Transcript

__all__ = ["Transcript", "print_comparison", "print_report"]
