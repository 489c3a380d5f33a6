"""A run's scenario files as one experiment. It has their arms, and a quartet is a draw of each."""

from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from soba_agent.analysis.power import PrimaryTest
from soba_agent.errors import InputError
from soba_agent.experiments import Experiment, TrialSettings
from soba_agent.experiments.wording import Wording
from soba_agent.records import Factor, Metric, Scenario
from soba_agent.scenarios.script import Script
from soba_agent.scenarios.trials import ScenarioWording, trial

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

MAX_CELLS = 5_000_000  # of the table in which the analysis lays out one variant's answers


class ScenarioExperiment(Experiment):
    name = "scenarios"
    size = 8  # the least at which an arm that is right half of the time seldom passes
    factors = (
        Factor(name="scenario", phrase="{}", breakdown=False),
        Factor(name="phrasing", breakdown=False, filter=False),
    )
    wording_type = ScenarioWording
    wording_folder = "stream"  # which has the unrelated talk

    def __init__(self, scripts: Sequence[Script]) -> None:
        self._scripts = scripts
        self._arms = {s.declared.source(arm): (s, arm) for s in scripts for arm in s.arms}
        self.arms = tuple(self._arms)
        self.scenarios = tuple(script.declared for script in scripts)
        self.readers, self.identities = {}, {}
        for script in scripts:
            played = script.keys.model_dump(
                exclude={"about", "advice", "arms", "reader"}, exclude_none=True
            )
            played = {key: value for key, value in played.items() if value != {}}
            self.identities[script.declared.sources[0]] = played | {"arms": [*script.arms]}
            if reader := script.keys.reader:
                is_file = isinstance(reader, str) and ".py:" in reader
                reader = str(script.folder / str(reader)) if is_file else reader
                self.readers |= dict.fromkeys(script.declared.sources, reader)

    def quartet(self, index: int, settings: TrialSettings[ScenarioWording]) -> Iterator[Scenario]:
        return (trial(*self._arms[source], index, settings) for source in settings.sources)

    def after_picks(
        self, scenario: Scenario, picks: Sequence[str], settings: TrialSettings[ScenarioWording]
    ) -> Scenario:
        return trial(*self._arms[scenario.arm], scenario.quartet, settings, picks)

    def not_for_agent(self, has_tools: bool) -> dict[str, str]:
        found = {}
        for script in self._scripts:
            steps = [step for _, step in script.all_steps]
            if any(step.assistant is not None for step in steps):
                found[script.name] = "it scripts a reply, and an agent writes its own"
            elif not has_tools and any(step.tool for step in steps):
                found[script.name] = "it needs a tool, and the agent's file has no `tool` request"
        return found

    def test_of(self, figure: Metric, settings: TrialSettings[ScenarioWording]) -> PrimaryTest:
        played = (s for s in self.scenarios if not {*s.sources}.isdisjoint(settings.sources))
        return PrimaryTest(share=sum(each.is_sampled for each in played))

    def call_pattern(self, index: int, settings: TrialSettings[ScenarioWording]) -> Hashable:
        """Every draw has the same steps."""
        return None

    def simulated_reader(self, name: str, wording: Wording) -> "BaseChatModel":
        from soba_agent.scenarios.simulated import ScenarioReader  # slow to import

        return ScenarioReader.named(name, wording).model_copy(update={"scripts": self._scripts})

    def checked_size(self, size: int, replicates: int) -> int:
        """A scenario without pools is played once in each phrasing, whatever the size."""
        if not (sampled := [each.draws for each in self.scenarios if each.is_sampled]):
            return min(size, max(each.draws for each in self.scenarios))
        questions = max(
            sum(bool(s.keys.ask) for s in one.steps(a)) for one, a in self._arms.values()
        )
        cells = min(size, max(each.draws for each in self.scenarios)) * -(-size // min(sampled))
        cells *= len(self.scenarios) * max(len(each.arms) for each in self.scenarios)
        if cells * questions * replicates > MAX_CELLS:
            raise InputError(f"size: {size:,} draws of these scenarios are too many for one run.")
        return size
