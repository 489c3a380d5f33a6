"""Reports arrive day after day, and the agent's conclusions go into its memory with them."""

from collections.abc import Hashable, Iterable, Mapping
from types import MappingProxyType

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.table import Grid
from soba_agent.errors import InputError
from soba_agent.experiments.beliefs import BeliefExperiment
from soba_agent.experiments.stream import findings, interventions, trials
from soba_agent.experiments.stream.metrics import METRICS, VIEWS
from soba_agent.experiments.stream.schedule import FULL_LENGTH
from soba_agent.experiments.stream.trials import StreamSettings
from soba_agent.experiments.stream.wording import StreamWording
from soba_agent.records import PARAPHRASE, Factor, Finding

MAX_PADDED = 1_000_000  # tokens of padding in one trial


class Stream(BeliefExperiment):
    name = "stream"
    factors = (Factor(name=PARAPHRASE, filter=False),)
    metrics = METRICS
    views = VIEWS
    errors = ("lock_in", "false_switch")
    compare_on = "lock_in"
    task = "Reports on a fact arrive over simulated days, and the first may be misleading."
    after_pass = (
        "See whether that holds as the memory fills: raise `days` or `topics`, or add unrelated "
        "talk with `--set padding=2000`."
    )
    revision = 2
    earlier_revisions = (
        "Its evidence never turned back, and its last lead grew with the days. So to follow the "
        "latest reports was enough, and a good score shows no memory of the earlier ones."
    )
    supported_settings = ("days", "topics", "probes", "padding", "intervention")
    defaults = MappingProxyType({"days": FULL_LENGTH, "topics": 3, "sources": ("self", "none")})
    wording_type = StreamWording
    wording_folder = name
    simulated_rule = f"{__name__}.simulated:StreamReader"
    replays = True
    intervention = staticmethod(interventions.bundled)
    quartet = staticmethod(trials.quartet)

    def findings(self, grid: Grid, figures: ProtocolReport) -> Iterable[Finding]:
        return *super().findings(grid, figures), *findings.findings(figures)

    def warnings(self, grid: Grid, figures: ProtocolReport) -> Mapping[str, str | None]:
        return {**super().warnings(grid, figures), "not_exercised": findings.not_exercised(grid)}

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

    def why_not_extended(self, periods: int) -> str | None:
        if periods < FULL_LENGTH:
            return (
                f"under {FULL_LENGTH} days, a trial has its reports on other days than a longer one"
            )
        return None

    def call_pattern(self, index: int, settings: StreamSettings) -> Hashable:
        return index % 2  # the kinds of its facts differ, and so what a correction has to say


EXPERIMENT = Stream()
