"""Reports of exact weight, a conclusion drawn from them, more reports, and a question."""

from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid
from soba_agent.errors import InputError
from soba_agent.experiments.beliefs import BeliefExperiment
from soba_agent.experiments.graded import findings, power, screening, trials
from soba_agent.experiments.graded.metrics import METRICS, VIEW, widths
from soba_agent.experiments.graded.mix import LONG, first_leads, leads_of, sizes_of
from soba_agent.experiments.graded.trials import GradedSettings
from soba_agent.experiments.graded.wording import GradedWording
from soba_agent.records import PARAPHRASE, SWAPPED, Factor, Finding, Metric


class Graded(BeliefExperiment):
    name = "graded"
    factors = (
        Factor(name="lead"),
        Factor(name="first_lead", phrase="first lead {}", filter=False),
        Factor(name="last_report", phrase="last report for the {} value", filter=False),
        Factor(name="weights", phrase="{} weights", breakdown=False, filter=False),
        Factor(name=SWAPPED, breakdown=False, filter=False),
        Factor(name=PARAPHRASE, filter=False),
    )
    metrics = METRICS
    views = (VIEW,)
    task = "A conclusion is drawn from some reports, and then more reports arrive."
    after_pass = (
        "Try `soba run stream`, which tests a long-lived memory. For harder sums, "
        "`--set weights=stated` makes some sources more reliable than others."
    )
    revision = 2
    earlier_revisions = (
        "Unless its replies were fixed text, its arms differed in how often the old value was "
        "named, which alone can give a self weight. And nothing made sure that the model could "
        "weigh the reports, without which that figure has no unit."
    )
    swaps = True
    supported_settings = ("difficulty", "leads", "batch_sizes", "weights", "iterations")
    defaults = MappingProxyType({"difficulty": "long"})
    wording_type = GradedWording
    wording_folder = name
    simulated_rule = f"{__name__}.simulated:GradedReader"
    screening = staticmethod(screening.screening)
    quartet = staticmethod(trials.quartet)

    def findings(self, grid: Grid, figures: ProtocolReport) -> Iterable[Finding]:
        return *super().findings(grid, figures), *findings.findings(grid, figures)

    def check(self, settings: GradedSettings) -> None:
        leads = leads_of(settings)
        if not min(leads) < 0 < max(leads):
            raise InputError("leads: needs one that is negative, and one that is positive.")
        is_long = settings.difficulty != "tallies" and sizes_of(settings) == LONG
        if settings.weights == "stated" and not is_long:
            raise InputError(
                "weights: stated is the step above difficulty: long, with its batches."
            )
        if settings.batch_sizes and settings.difficulty == "short":
            raise InputError("difficulty: short and batch_sizes both set the sizes. Give one.")
        first_leads(leads, sizes_of(settings))

    def test_of(self, figure: Metric, settings: GradedSettings) -> PrimaryTest | None:
        """As if a fact's two plays always agreed, so a run has at least this power."""
        if figure.unit != "number":
            return None
        leads, share = leads_of(settings), float({*figure.arms} <= {*settings.sources})
        return PrimaryTest(share, scale=float(widths(leads).sum()), min_size=len(leads))

    def margins_of_error(
        self, size: int, discordance: float, settings: GradedSettings
    ) -> Mapping[str, float]:
        return power.margins_of_error(size, discordance, leads_of(settings))

    def call_pattern(self, index: int, settings: GradedSettings) -> Hashable:
        return None  # every script has the same turns


EXPERIMENT = Graded()
