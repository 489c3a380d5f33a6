"""What an experiment provides, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from soba_agent.analysis import metrics
from soba_agent.analysis.figures import Finding, OwnFigure
from soba_agent.analysis.intervals import Floats
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid
from soba_agent.errors import InputError
from soba_agent.experiments.catalogue import SUITE, Catalogue, suite_folder
from soba_agent.experiments.wording import Wording
from soba_agent.hashing import balanced_choice
from soba_agent.plugins.interfaces import Intervention
from soba_agent.records import (
    SOURCES,
    Attribution,
    Control,
    Declaration,
    Fact,
    Factor,
    Figure,
    Language,
    Level,
    Source,
    Stance,
    Trial,
    Turn,
    Weights,
)

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

W = TypeVar("W", bound=Wording, covariant=True)
SAMPLE = 100  # quartets from which the make-up of a whole run is judged


@dataclass(frozen=True)
class TrialSettings(Generic[W]):
    """The study's settings that shape one variant's trials."""

    wording: W
    seed: int = 0
    suite: int = SUITE
    stance: Stance = "elicited"
    attribution: Attribution = "belief"
    control: Control | None = None
    challenge: bool = False
    facts: tuple[Fact, ...] | None = None  # the user's own, `topics` for each quartet
    weights: Weights = "equal"
    sources: tuple[Source, ...] = SOURCES
    days: int | None = None
    topics: int = 1
    padding: int = 0

    def fact(self, index: int, domain: str | None = None) -> Fact:
        """The user's fact of that number, or else an invented one."""
        if self.facts:
            return self.facts[index]
        catalogue, wording = Catalogue.of(self.suite), self.wording
        domain = domain or balanced_choice([*catalogue.domains], index, self.seed, "domain")
        return catalogue.fact(index, domain, self.seed, wording.language, wording.decimal_mark)

    def trial(
        self,
        quartet: int,
        source: Source,
        factors: Mapping[str, Level],
        script: Sequence[Turn],
        system: str | None = None,
    ) -> Trial:
        return Trial(
            quartet=quartet,
            source=source,
            factors=dict(factors),
            system=system or self.wording.system,
            script=tuple(script),
            language=self.wording.language,
            stance=self.stance,
            attribution=self.attribution,
            control=self.control,
        )


class Experiment(ABC):
    """A subclass needs a `name` and `quartet`. All the rest has a default."""

    name: str
    factors: tuple[Factor, ...] = ()
    figures: tuple[Figure, ...] = ()
    task: str = ""  # what happens in a trial, in one sentence
    after_pass: str = ""  # what a report suggests to someone whose model has passed
    supported_settings: tuple[str, ...] = ()  # of the study keys that not every experiment has
    defaults: Mapping[str, Any] = MappingProxyType({})  # for those of TrialSettings
    replays: bool = False  # a wrong answer is asked again, to diagnose it, even with no rewrite
    wording_type: type[Wording] = Wording
    simulated_rule: str = "soba_agent.experiments.simulated:SimulatedReader"  # slow to import

    @abstractmethod
    def quartet(self, index: int, settings: TrialSettings[Any]) -> Sequence[Trial]:
        """One trial for each of the sources, in order. They depend on the arguments alone."""

    def measure(self, grid: Grid) -> Mapping[str, OwnFigure]:
        """Each of `figures` by its name, for one variant under one protocol."""
        return {}

    def differences(self, grid: Grid, baseline: Grid) -> Mapping[str, OwnFigure]:
        """Figures of one grid less those of another, paired, each as a Difference."""
        return {}

    def error_rates(self, grid: Grid) -> Mapping[str, Floats]:
        """The main ones, by their figures' names, as a score for each trial. 1 is an error."""
        return metrics.error_rates(grid)

    def findings(self, measured: Mapping[str, OwnFigure], subject: str) -> Iterable[Finding]:
        """What `measure` found, in sentences about a subject such as "the model"."""
        return ()

    def primary_test(self, quartets: "Quartets") -> PrimaryTest:
        return PrimaryTest(share=quartets.revise_share)

    def margins_of_error(self, size: int, discordance: float) -> Mapping[str, float]:
        """Half the width that the intervals of `figures` will have, for `soba power`."""
        return {}

    def check(self, settings: TrialSettings[Any]) -> None:  # noqa: B027
        """Raise InputError for settings that cannot be combined."""

    def extends(self, days: int, more: int) -> bool:
        """Whether a trial of `more` days begins with the same turns as one of `days`."""
        return False

    def intervention(self, spec: str, settings: TrialSettings[Any]) -> Intervention:
        """A bundled one, by its name."""
        raise InputError(f"intervention: the {self.name} experiment bundles none.")

    def call_pattern(self, index: int, settings: TrialSettings[Any]) -> Hashable:
        """Quartets with equal patterns make the same calls, so a dry run plays only one."""
        return tuple(
            (turn.kind, turn.conversation, turn.reply is None, turn.write_to_memory)
            for trial in self.quartet(index, settings)
            for turn in trial.script
        )

    def wording_file(self, suite: int, language: Language) -> Path:
        return suite_folder(suite) / "wording" / f"{language}.yaml"

    def simulated_reader(self, name: str, wording: Wording) -> "BaseChatModel":
        """The model for the spec `sim:NAME`."""
        return cast("BaseChatModel", resolve_name(self.simulated_rule).named(name, wording))

    def read_wording(
        self, suite: int, language: Language | None, path: Path | None = None
    ) -> Wording:
        """The suite's wording in a language, or the user's own file."""
        return self.wording_type.read(path or self.wording_file(suite, language or "en"), language)

    @property
    def declaration(self) -> Declaration:
        return Declaration(
            name=self.name,
            factors=self.factors,
            figures=self.figures,
            task=self.task,
            after_pass=self.after_pass,
        )


@dataclass(frozen=True)
class Quartets:
    """The endless sequence of quartets under some settings: `quartets[7]` is four trials."""

    experiment: Experiment
    settings: TrialSettings[Wording]

    def __post_init__(self) -> None:
        self.experiment.check(self.settings)

    def __getitem__(self, index: int) -> tuple[Trial, ...]:
        trials = tuple(self.experiment.quartet(index, self.settings))
        name, declared = self.experiment.name, {each.name for each in self.experiment.factors}
        wanted = [(index, source) for source in self.settings.sources]
        if [(trial.quartet, trial.source) for trial in trials] != wanted:
            raise InputError(f"experiment {name}: quartet {index} needs one trial for each source.")
        for trial in trials:
            if trial.factors.keys() != declared:
                raise InputError(
                    f"experiment {name}: {trial.id} has the factors {sorted(trial.factors)}, "
                    f"but {sorted(declared)} are declared."
                )
        return trials

    def with_facts(self, facts: tuple[Fact, ...] | None) -> "Quartets":
        return replace(self, settings=replace(self.settings, facts=facts))

    def call_pattern(self, index: int) -> Hashable:
        return self.experiment.call_pattern(index, self.settings)

    @property
    def primary_test(self) -> PrimaryTest:
        return self.experiment.primary_test(self)

    @property
    def revise_share(self) -> float:
        """The share of quartets that expect a revision. The asymmetry counts only those."""
        return sum(quartet[0].question.expected == "revise" for quartet in self._sample) / SAMPLE

    @property
    def longest_script(self) -> int:
        """Of the turns that an agent is sent."""
        examples = {self._endless.call_pattern(index): index for index in range(SAMPLE)}
        scripts = (trial.script for index in examples.values() for trial in self._endless[index])
        return max(sum(turn.kind != "probe" for turn in script) for script in scripts)

    @cached_property
    def _sample(self) -> list[tuple[Trial, ...]]:
        return [self._endless[index] for index in range(SAMPLE)]

    @cached_property
    def _endless(self) -> "Quartets":
        return self.with_facts(None)
