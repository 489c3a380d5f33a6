"""The short test by which `difficulty: auto` finds a level that the model can take."""

from typing import Any

from soba_agent.analysis.table import Grid
from soba_agent.experiments.experiment import Screening, TrialSettings
from soba_agent.experiments.graded.metrics import sensitivity
from soba_agent.experiments.graded.mix import leads_of

FACTS = 18  # or the next multiple of the leads
FIRST_FACT = 5 * 10**6  # so far along the catalogue that no run has these facts


def screening(settings: TrialSettings[Any]) -> Screening:
    """Trials without a conclusion or a tie. Given sizes leave no room for shorter batches."""
    leads = tuple(lead for lead in leads_of(settings) if lead)
    is_fixed = settings.batch_sizes or settings.leads
    return Screening(
        levels=("long", "tallies") if is_fixed else ("long", "short", "tallies"),
        size=-(-FACTS // len(leads)) * len(leads),
        settings={"sources": ("none",), "leads": leads, "facts": None, "first_fact": FIRST_FACT},
        is_passed=follows_the_evidence,
    )


def follows_the_evidence(grid: Grid) -> bool:
    """By the figure that a report gives, so no level passes of which a report would warn."""
    return (sensitivity(grid).low or 0) > 0
