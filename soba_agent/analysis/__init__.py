"""Results in, estimates out. NumPy only, and no I/O."""

from soba_agent.analysis.comparison import compare
from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.analysis.single import analyse
from soba_agent.analysis.table import ResultTable
