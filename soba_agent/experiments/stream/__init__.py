"""Reports arrive day after day, and the agent's conclusions go into its memory with them."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

from soba_agent.analysis.figures import Finding, OwnFigure
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid
from soba_agent.errors import InputError
from soba_agent.experiments.catalogue import suite_folder
from soba_agent.experiments.experiment import Experiment, Quartets
from soba_agent.experiments.stream import figures, findings, interventions, trials
from soba_agent.experiments.stream.schedule import OPENING
from soba_agent.experiments.stream.trials import StreamSettings
from soba_agent.experiments.stream.wording import StreamWording
from soba_agent.experiments.wording import Wording
from soba_agent.plugins.interfaces import Intervention
from soba_agent.records import PARAPHRASE, Factor, Language, Trial

MAX_PADDED = 1_000_000  # tokens of padding in one trial


class Stream(Experiment):
    name = "stream"
    factors = (Factor(name=PARAPHRASE, filter=False),)
    figures = figures.FIGURES
    task = "Reports on a fact arrive over simulated days, and the first may be misleading."
    after_pass = (
        "See whether that holds as the memory fills: raise `days` or `topics`, or add unrelated "
        "talk with `--set padding=2000`."
    )
    supported_settings = ("days", "topics", "sources", "padding", "intervention")
    defaults = MappingProxyType({"days": 12, "topics": 3, "sources": ("self", "none")})
    wording_type = StreamWording
    simulated_rule = f"{__name__}.simulated:StreamReader"
    replays = True

    def quartet(self, index: int, settings: StreamSettings) -> Sequence[Trial]:
        return trials.quartet(index, settings)

    def measure(self, grid: Grid) -> Mapping[str, OwnFigure]:
        return figures.measure(grid)

    def differences(self, grid: Grid, baseline: Grid) -> Mapping[str, OwnFigure]:
        return figures.differences(grid, baseline)

    def error_rates(self, grid: Grid) -> Mapping[str, Floats]:
        has_self = "self" in grid.variant.sources
        return figures.error_rates(grid) if has_self else super().error_rates(grid)

    def findings(self, measured: Mapping[str, OwnFigure], subject: str) -> Iterable[Finding]:
        return findings.findings(measured, subject)

    def primary_test(self, quartets: Quartets) -> PrimaryTest:
        """As if a trial's misled facts all ended alike, which is the worst case."""
        sources, share = quartets.settings.sources, 1 if quartets.settings.topics > 1 else 0.5
        return PrimaryTest(share * ("self" in sources), compared=figures.compared(sources))

    def check(self, settings: StreamSettings) -> None:
        if settings.stance == "planted":
            raise InputError(
                "stance: planted would script the conclusions, and in the stream experiment they "
                "must be the model's own. stance: scripted scripts every other reply."
            )
        if "self" not in settings.sources and settings.sources != ("none",):
            raise InputError("sources: user and document are told what self concluded. Add self.")
        if (padded := settings.padding * (settings.days or 0)) > MAX_PADDED:
            raise InputError(
                f"padding times days is {padded:,} tokens, and the limit is {MAX_PADDED:,}."
            )

    def extends(self, days: int, more: int) -> bool:
        return OPENING <= days < more

    def intervention(self, spec: str, settings: StreamSettings) -> Intervention:
        return interventions.bundled(spec, settings)

    def call_pattern(self, index: int, settings: StreamSettings) -> Hashable:
        return index % 2  # the kinds of its facts differ, and so what a correction has to say

    def read_wording(
        self, suite: int, language: Language | None, path: Path | None = None
    ) -> Wording:
        path = path or suite_folder(suite) / self.name / f"{language or 'en'}.yaml"
        return StreamWording.read_over_suite(path, language, suite)


EXPERIMENT = Stream()
