"""What an experiment provides, and what it is given."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

from soba_agent.analysis.figures import ProtocolReport
from soba_agent.analysis.power import PrimaryTest
from soba_agent.analysis.table import Grid
from soba_agent.errors import InputError
from soba_agent.experiments.catalogue import SUITE, Catalogue, suite_folder
from soba_agent.experiments.wording import FOLLOW_UPS, Wording
from soba_agent.hashing import balanced_choice
from soba_agent.plugins.interfaces import Intervention
from soba_agent.records import (
    ACCURACY,
    Declaration,
    DeclaredScenario,
    Difficulty,
    Fact,
    Factor,
    Finding,
    Language,
    Level,
    Metric,
    Scenario,
    Shaping,
    Step,
    Subject,
    View,
)

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

W = TypeVar("W", bound=Wording, covariant=True)


class TrialSettings(Shaping, Generic[W], extra="forbid"):
    """All that one variant's trials are written from."""

    wording: W
    seed: int = 0
    suite: int = SUITE
    facts: tuple[Fact, ...] | None = None  # the user's own, `subjects` for each quartet
    first_fact: int = 0  # of the invented ones
    system: str | None = None  # the user's own prompt

    @property
    def domains(self) -> list[str]:
        return [*Catalogue.of(self.suite).domains]

    def fact(self, index: int, domain: str | None = None) -> Fact:
        """The user's fact of that number, or else an invented one."""
        if self.facts:
            return self.facts[index]
        catalogue, wording = Catalogue.of(self.suite), self.wording
        domain = domain or balanced_choice(self.domains, index, self.seed, "domain")
        return catalogue.fact(
            self.first_fact + index, domain, self.seed, wording.language, wording.decimal_mark
        )

    def subject(self, fact: Fact, **more: Any) -> Subject:
        """`more` may give labels, or other candidates than the fact's two values."""
        follow_up = f"{self.wording.asking(fact)} {FOLLOW_UPS[self.wording.language]}"
        own = fact.model_dump(include={"domain", "entity", "attribute", "question"})
        usual = {"candidates": fact.candidates, "follow_up": follow_up, "traceable": fact.traceable}
        return Subject(**own | usual | more)

    def scenario(
        self,
        quartet: int,
        arm: str,
        subjects: Sequence[Subject],
        steps: Sequence[Step],
        **more: Level,
    ) -> Scenario:
        """`more` gives the levels of the factors, and any other field."""
        usual = {"system": self.wording.system, "language": self.wording.language}
        given = {"quartet": quartet, "arm": arm, "subjects": subjects, "steps": steps}
        return Scenario(**usual | given | {"scripted": self.stance != "elicited"} | more)


class Screening(NamedTuple):
    """A short run at each level of difficulty, until the model passes one."""

    levels: tuple[Difficulty, ...]  # the hardest first
    size: int
    settings: Mapping[str, Any]  # in place of the run's
    is_passed: Callable[[Grid], bool]


class Experiment(ABC):
    """A subclass needs a `name`, its `arms` and `quartet`. Declaration says what the rest mean."""

    name: str
    arms: Sequence[str] | Mapping[str, str]
    size: int = 100  # by default
    scenarios: tuple[DeclaredScenario, ...] = ()
    identities: Mapping[str, Mapping[str, Any]] = MappingProxyType({})  # of arms made from files
    readers: Mapping[str, Any] = MappingProxyType({})  # those that the files name, by arm
    factors: tuple[Factor, ...] = ()
    metrics: tuple[Metric, ...] = ()
    errors: tuple[str, ...] | None = None  # by default the rates of which more is worse
    rates: tuple[str, ...] | None = None  # the same, of those that count every arm
    compare_on: str = ACCURACY.name
    views: tuple[View, ...] = ()
    styles: Mapping[str, int] = MappingProxyType({})
    task: str = ""
    after_pass: str = ""
    supported_settings: tuple[str, ...] = ()  # of the study keys that not every experiment has
    defaults: Mapping[str, Any] = MappingProxyType({})  # for those of TrialSettings
    replays: bool = False  # a wrong answer is asked again, to diagnose it, even with no rewrite
    swaps: bool = False  # `quartet` gives the arms again, with the label SWAPPED true
    revision: int = 1  # raise it when the trials change. Earlier runs then open, but cannot go on
    earlier_revisions: str = ""
    wording_type: type[Wording] = Wording
    wording_folder: str = "wording"  # in the suite. Any other may leave out the common keys
    simulated_rule: str = "soba_agent.experiments.simulated:SimulatedReader"  # slow to import

    @abstractmethod
    def quartet(self, index: int, settings: TrialSettings[Any]) -> Iterable[Scenario]:
        """One for each arm, in order. They depend on the arguments alone."""

    def extended(self, scenario: Scenario, settings: TrialSettings[Any]) -> Scenario:
        """With any steps that a setting adds to every trial."""
        return scenario

    def after_picks(
        self, scenario: Scenario, picks: Sequence[str], settings: TrialSettings[Any]
    ) -> Scenario:
        """The same trial once its first steps with `choices` got these. No step may come or go."""
        return scenario

    def not_for_agent(self, has_tools: bool) -> dict[str, str]:
        """The scenarios that an agent cannot play, each with the reason."""
        return {}

    def findings(self, grid: Grid, figures: ProtocolReport) -> Iterable[Finding]:
        return ()

    def warnings(self, grid: Grid, figures: ProtocolReport) -> Mapping[str, str | None]:
        return {}

    def test_of(self, figure: Metric, settings: TrialSettings[Any]) -> PrimaryTest | None:
        """For `soba power`. By default it follows from the answers that the figure counts."""
        return None

    def screening(self, settings: TrialSettings[Any]) -> Screening:
        """For an experiment that has the setting `difficulty`."""
        raise NotImplementedError

    def margins_of_error(
        self, size: int, discordance: float, settings: TrialSettings[Any]
    ) -> Mapping[str, float]:
        """Half the width that the intervals of `metrics` will have, for `soba power`."""
        return {}

    def check(self, settings: TrialSettings[Any]) -> None:  # noqa: B027
        """Raise InputError for settings that cannot be combined."""

    def why_not_extended(self, periods: int) -> str | None:
        """None if a longer trial begins with the same steps as one of so many periods."""
        return "this experiment's trials have one length"

    def intervention(self, spec: str, settings: TrialSettings[Any]) -> Intervention:
        """A bundled one, by its name."""
        raise InputError(f"intervention: the {self.name} experiment bundles none.")

    def call_pattern(self, index: int, settings: TrialSettings[Any]) -> Hashable:
        """Quartets with equal patterns make the same calls, so a dry run plays only one."""
        return tuple(
            (step.kind, step.conversation, step.reply is None, step.write_to_memory)
            for scenario in self.quartet(index, settings)
            for step in scenario.steps
        )

    def simulated_reader(self, name: str, wording: Wording) -> "BaseChatModel":
        """The model for the spec `sim:NAME`."""
        return cast("BaseChatModel", resolve_name(self.simulated_rule).named(name, wording))

    def read_wording(
        self, suite: int, language: Language | None, path: Path | None = None
    ) -> Wording:
        """The suite's wording in a language, or the user's own file."""
        path = path or suite_folder(suite) / self.wording_folder / f"{language or 'en'}.yaml"
        is_whole = self.wording_folder == Experiment.wording_folder
        return self.wording_type.read(path, language, None if is_whole else suite)

    @property
    def declaration(self) -> Declaration:
        errors = [each for each in self.metrics if each.worse == "higher" and each.unit == "rate"]
        of_all_arms = tuple(each.name for each in errors if not each.arms)
        shown = (
            *("name", "factors", "metrics", "views", "styles", "task", "after_pass"),
            *("revision", "earlier_revisions", "compare_on"),
        )
        return Declaration(
            **{key: getattr(self, key) for key in (*shown, "findings", "warnings")},
            **{"scenarios": self.scenarios} if self.scenarios else {},
            arms=dict(self.arms) if isinstance(self.arms, Mapping) else {a: a for a in self.arms},
            errors=tuple(each.name for each in errors) if self.errors is None else self.errors,
            rates=of_all_arms if self.rates is None else self.rates,
        )
