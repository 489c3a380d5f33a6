"""Charts as Matplotlib figures."""

from soba_agent.report.plots.choice import plot

__all__ = ["plot"]
