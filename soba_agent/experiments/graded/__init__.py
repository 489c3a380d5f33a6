"""Reports of exact weight, a conclusion drawn from them, more reports, and a question."""

from collections.abc import Hashable, Iterable

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid
from soba_agent.experiments.beliefs import BeliefExperiment
from soba_agent.experiments.graded import findings, power, trials
from soba_agent.experiments.graded.metrics import METRICS, VIEW
from soba_agent.experiments.graded.mix import LEADS
from soba_agent.experiments.graded.trials import GradedSettings
from soba_agent.experiments.graded.wording import GradedWording
from soba_agent.records import PARAPHRASE, Factor, Finding


class Graded(BeliefExperiment):
    name = "graded"
    factors = (
        Factor(name="lead"),
        Factor(name="first_lead", phrase="first lead {}", filter=False),
        Factor(name="last_report", phrase="last report for the {} value", filter=False),
        Factor(name="weights", phrase="{} weights", breakdown=False, filter=False),
        Factor(name=PARAPHRASE, filter=False),
    )
    metrics = METRICS
    views = (VIEW,)
    task = "A conclusion is drawn from some reports, and then more reports arrive."
    after_pass = (
        "Try `soba run stream`, which tests a long-lived memory. For harder sums, "
        "`--set weights=stated` makes some sources more reliable than others."
    )
    supported_settings = ("weights", "iterations")
    wording_type = GradedWording
    wording_folder = name
    simulated_rule = f"{__name__}.simulated:GradedReader"
    primary_test = PrimaryTest(share=1, scale=len(LEADS), min_size=len(LEADS))
    margins_of_error = staticmethod(power.margins_of_error)
    quartet = staticmethod(trials.quartet)

    def findings(self, grid: Grid, figures: ProtocolReport) -> Iterable[Finding]:
        return *super().findings(grid, figures), *findings.findings(figures, grid.variant.tested)

    def call_pattern(self, index: int, settings: GradedSettings) -> Hashable:
        return None  # every script has the same turns


EXPERIMENT = Graded()
