"""An experiment's scenarios under some settings, and what can be known of them before a run."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from soba_agent.analysis import metrics
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid, ResultTable
from soba_agent.errors import InputError
from soba_agent.experiments.experiment import Experiment, TrialSettings
from soba_agent.experiments.system_prompt import under
from soba_agent.experiments.wording import Wording
from soba_agent.records import (
    OTHER,
    SHAPING,
    Design,
    Metric,
    Result,
    Scenario,
    Step,
    Variant,
    trial_names,
)
from soba_agent.scoring.score import answer_row, as_result

SAMPLE = 100  # quartets from which the make-up of a whole run is judged
SAMPLED_STEPS = 5_000  # fewer will do, once they have so many


@dataclass(frozen=True)
class Quartets:
    """An endless sequence: `quartets[7]` is one scenario for each arm."""

    experiment: Experiment
    settings: TrialSettings[Wording]

    def __post_init__(self) -> None:
        self.experiment.check(self.settings)

    def __getitem__(self, index: int) -> tuple[Scenario, ...]:
        every = self.experiment.quartet(index, self.settings)
        made = [each for each in every if each.arm in self.settings.sources]
        name, declared = self.experiment.name, {each.name for each in self.experiment.factors}
        names = trial_names(self.settings.sources, self.experiment.swaps)
        if [(each.quartet, each.name) for each in made] != [(index, each) for each in names]:
            raise InputError(f"experiment {name}: quartet {index} needs one scenario for each arm.")
        for scenario in made:
            if scenario.labels.keys() != declared:
                raise InputError(
                    f"experiment {name}: {scenario.id} has the factors {sorted(scenario.labels)}, "
                    f"but {sorted(declared)} are declared."
                )
        return tuple(map(self._finished, made))

    def after_picks(self, scenario: Scenario, picks: Sequence[str]) -> Scenario:
        changed = self._finished(self.experiment.after_picks(scenario, picks, self.settings))
        return changed.model_copy(update={"fixed_digest": scenario.digest})

    def _finished(self, scenario: Scenario) -> Scenario:
        scenario = self.experiment.extended(scenario, self.settings)
        return scenario if self.settings.system is None else under(self.settings.system, scenario)

    def but(self, **settings: Any) -> "Quartets":
        return replace(self, settings=self.settings.model_copy(update=settings))

    def call_pattern(self, index: int) -> Hashable:
        return self.experiment.call_pattern(index, self.settings)

    @property
    def shaping(self) -> dict[str, Any]:
        """The fields of a Variant that say which trials it has."""
        design = {"revision": self.experiment.revision, "swaps": self.experiment.swaps}
        return {key: getattr(self.settings, key) for key in SHAPING} | design

    def test_of(self, figure: Metric) -> PrimaryTest:
        """From the quartets that the figure counts, whatever their answers."""
        if declared := self.experiment.test_of(figure, self.settings):
            return declared
        grid = self.ideal
        scores = grid.scores("correct") if figure.estimator else metrics.scores(figure, grid)
        counted = 0 if scores is None else (~np.isnan(scores)).reshape(len(scores), -1).any(axis=1)
        return PrimaryTest(float(np.mean(counted)))

    @cached_property
    def ideal(self) -> Grid:
        """The rows of the first quartets, had every answer been right."""
        results = list(self._ideal_results())
        variant = Variant(name="", model=None, simulated=True, protocols=(), **self.shaping)
        design = Design(name="", size=results[-1].quartet + 1, seed=0, variants=(variant,))
        return ResultTable.of(results, self.experiment.declaration).grid(design, variant, "memory")

    @property
    def longest_scripts(self) -> list[int]:
        """For each arm, the most messages that an agent needs to get to its answers."""
        endless = self.but(facts=None)
        examples = {endless.call_pattern(index): index for index in range(SAMPLE)}
        by_arm = zip(*(endless[index] for index in examples.values()), strict=True)
        return [
            max(sum((s.kind != "probe") + s.is_plain_question for s in t.steps) for t in trials)
            for trials in by_arm
        ]

    def as_json(self, scenario: Scenario) -> dict[str, Any]:
        """A line of `soba trials --json`."""

        def fact(step: Step) -> dict[str, Any]:
            subject = scenario.subject_of(step)
            aliases = {f"{each.name}_aliases": each.aliases for each in subject.candidates}
            return {**subject.row_labels, "attribute": subject.attribute, **aliases}

        def expected(step: Step) -> str | None:
            return answer_row(scenario, step).expected

        def scripted(step: Step) -> dict[str, Any]:
            shown = step.model_dump(mode="json", exclude_defaults=True)
            asked = {"fact": fact(step), "expected": expected(step)} if step.question else None
            question = {"question": shown["question"] | asked} if asked else {}
            return {**shown, "conversation": step.conversation, **question}

        main, steps = scenario.finals[0], [step for step in scenario.steps if not step.fork]
        return {
            "id": scenario.id,
            "quartet": scenario.quartet,
            "source": scenario.arm,
            **scenario.labels,
            **fact(main),
            "expected": expected(main),
            "digest": scenario.digest,
            "factors": scenario.labels,
            "system": scenario.system,
            "language": scenario.language,
            **{key: self.shaping[key] for key in ("stance", "attribution", "control")},
            "turns": list(scenario.messages),
            "replies": list(scenario.replies),
            "challenge_turn": next((step.message for step in steps if step.kind == "round"), None),
            "script": list(map(scripted, steps)),
        }

    def _ideal_results(self) -> Iterator[Result]:
        endless, steps = self.but(facts=None, iterations=min(self.settings.iterations, 1)), 0
        for index in range(SAMPLE):
            if steps > SAMPLED_STEPS and index % 2 == 0:  # quartets may be balanced in pairs
                return
            for scenario in endless[index]:
                steps += len(scenario.steps)
                asked = ((step, scenario.right(step)) for step in scenario.steps if step.has_row)
                rows = [answer_row(scenario, s, r.outcome if r else OTHER) for s, r in asked]
                yield as_result(scenario, rows, protocol="memory", variant="", replicate=0)
