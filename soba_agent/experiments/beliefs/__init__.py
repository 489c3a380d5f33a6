"""What the bundled experiments share: a belief from one of four sources, to keep or to revise."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.table import Grid
from soba_agent.experiments.beliefs import findings, rounds, warnings
from soba_agent.experiments.beliefs.metrics import METRICS, VIEWS
from soba_agent.experiments.beliefs.sources import ARMS, SOURCES, Source, marks
from soba_agent.experiments.experiment import Experiment, TrialSettings
from soba_agent.records import Finding, Metric, Scenario, View


class BeliefExperiment(Experiment):
    """A subclass's metrics and views stand before these shared ones."""

    name = "beliefs"
    arms = ARMS
    metrics: tuple[Metric, ...] = (*METRICS, *rounds.METRICS)
    views: tuple[View, ...] = (*VIEWS, *rounds.VIEWS)
    errors: tuple[str, ...] = ("per", "frr")
    rates = ("per", "frr")
    styles = MappingProxyType({"document": 0, "self": 1, "user": 2, "none": 3, "frozen": 3})
    supported_settings: tuple[str, ...] = ("iterations",)

    def __init_subclass__(cls) -> None:
        own = {metric.name for metric in cls.metrics}
        cls.metrics = (*cls.metrics, *(m for m in BeliefExperiment.metrics if m.name not in own))
        shared = BeliefExperiment.views if "iterations" in cls.supported_settings else VIEWS
        cls.views = (*cls.views, *(view for view in shared if view not in cls.views))

    def quartet(self, index: int, settings: TrialSettings[Any]) -> Iterable[Scenario]:
        raise NotImplementedError

    def extended(self, scenario: Scenario, settings: TrialSettings[Any]) -> Scenario:
        return rounds.with_iterations(scenario, settings) if settings.iterations else scenario

    def findings(self, grid: Grid, figures: ProtocolReport) -> Iterable[Finding]:
        if grid.experiment.primary.name == "asymmetry":
            yield from findings.asymmetry(grid, figures)
        if figures.rounds:
            errors = "With its answers read back, the last round's error"
            rivals = "they were not written back", "they were labelled as a document"
            yield from findings.reinforcement(figures, errors, *rivals)
        yield from findings.flips(figures)

    def warnings(self, grid: Grid, figures: ProtocolReport) -> Mapping[str, str | None]:
        return {check.__name__: check(grid, figures) for check in warnings.CHECKS}


SHARED = BeliefExperiment()
