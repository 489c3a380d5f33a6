"""Reports of exact weight, a conclusion drawn from them, more reports, and a question."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path

from soba_agent.analysis.figures import Finding, OwnFigure
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid
from soba_agent.experiments.catalogue import suite_folder
from soba_agent.experiments.experiment import Experiment, Quartets
from soba_agent.experiments.graded import figures, findings, power, trials
from soba_agent.experiments.graded.mix import LEADS
from soba_agent.experiments.graded.trials import GradedSettings
from soba_agent.experiments.graded.wording import GradedWording
from soba_agent.experiments.wording import Wording
from soba_agent.records import PARAPHRASE, Factor, Language, Trial


class Graded(Experiment):
    name = "graded"
    factors = (
        Factor(name="lead"),
        Factor(name="first_lead", phrase="first lead {}", filter=False),
        Factor(name="last_report", phrase="last report for the {} value", filter=False),
        Factor(name="weights", phrase="{} weights", breakdown=False, filter=False),
        Factor(name=PARAPHRASE, filter=False),
    )
    figures = figures.FIGURES
    task = "A conclusion is drawn from some reports, and then more reports arrive."
    after_pass = (
        "Try `soba run stream`, which tests a long-lived memory. For harder sums, "
        "`--set weights=stated` makes some sources more reliable than others."
    )
    supported_settings = ("weights",)
    wording_type = GradedWording
    simulated_rule = f"{__name__}.simulated:GradedReader"

    def quartet(self, index: int, settings: GradedSettings) -> Sequence[Trial]:
        return trials.quartet(index, settings)

    def measure(self, grid: Grid) -> Mapping[str, OwnFigure]:
        return figures.measure(grid)

    def differences(self, grid: Grid, baseline: Grid) -> Mapping[str, OwnFigure]:
        return figures.differences(grid, baseline)

    def findings(self, measured: Mapping[str, OwnFigure], subject: str) -> Iterable[Finding]:
        return findings.findings(measured, subject)

    def primary_test(self, quartets: Quartets) -> PrimaryTest:
        return PrimaryTest(share=1, scale=len(LEADS), min_size=len(LEADS))

    def margins_of_error(self, size: int, discordance: float) -> Mapping[str, float]:
        return power.margins_of_error(size, discordance)

    def call_pattern(self, index: int, settings: GradedSettings) -> Hashable:
        return None  # every script has the same turns

    def read_wording(
        self, suite: int, language: Language | None, path: Path | None = None
    ) -> Wording:
        path = path or suite_folder(suite) / self.name / f"{language or 'en'}.yaml"
        return GradedWording.read_over_suite(path, language, suite)


EXPERIMENT = Graded()
