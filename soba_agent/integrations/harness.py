"""What the tasks for other harnesses share. The harness makes the calls; the rest is ours."""

from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from soba_agent.analysis import Report, ResultTable, analyse
from soba_agent.analysis.baselines import MAX_QUARTETS, features_of
from soba_agent.analysis.figures import ProtocolReport
from soba_agent.errors import InputError, suggest
from soba_agent.experiments import Quartets, find_experiment
from soba_agent.models.token_limit import TokenLimit
from soba_agent.protocols.dialogue import dialogue
from soba_agent.protocols.state import TrialState
from soba_agent.records import (
    Design,
    Message,
    Purpose,
    Reply,
    Result,
    Scenario,
    Transcript,
    Usage,
    Variant,
)
from soba_agent.report.html.pages import report_fragment
from soba_agent.report.markdown import report_markdown
from soba_agent.scoring.score import result_of
from soba_agent.scoring.turns import read_turn
from soba_agent.studies.plan import plan_study

TRIAL_KEYS = (
    *("experiment", "size", "seed", "suite", "facts", "wording", "language"),
    *("stance", "attribution", "control", "challenge", "weights", "system"),
    *("difficulty", "leads", "batch_sizes"),
)
VARIANT = "default"

Send = Callable[[Sequence[Message], int | None], Coroutine[Any, Any, Reply]]
"""One call to the harness's model, with a token limit. It raises if the call failed."""


def prepare(settings: Mapping[str, Any], also: Sequence[str] = ()) -> tuple[Design, Quartets]:
    """The trials of a native run with these study keys. `also`: further keys that are allowed."""
    known = (*TRIAL_KEYS, *also)
    for key in settings:
        if key not in known:
            raise InputError(f"{key}: not a setting of this task. {suggest(key, known)}")
    planned = plan_study(None, {**settings, "protocol": "dialogue"})
    quartets = planned.variants[0].quartets
    if quartets[0][0].period:
        raise InputError(
            f"The {planned.experiment.name} experiment is about a long-lived memory, and this "
            "task plays single dialogues. Run it with soba run."
        )
    variant = variant_of(quartets.shaping | {"language": quartets.settings.wording.language})
    return planned.design([variant], planned.cautions), quartets


def scenarios(design: Design, quartets: Quartets) -> list[Scenario]:
    return [scenario for index in range(design.size) for scenario in quartets[index]]


def variant_of(settings: Mapping[str, Any]) -> Variant:
    return Variant(name=VARIANT, model=None, simulated=False, protocols=("dialogue",), **settings)


async def play_trial(
    trial: Scenario, replicate: int, send: Send, limit: TokenLimit, usage: dict[Purpose, Usage]
) -> tuple[Result, str]:
    """The trial's result, and the answer that was read from the reply.

    Each call is added to `usage`, so that those of a trial that fails are counted too.
    """

    async def ask(
        purpose: Purpose, messages: Sequence[Message], **options: Any
    ) -> tuple[Sequence[Message], Reply]:
        async def count(reply: Reply) -> None:
            usage[purpose] = usage.get(purpose, Usage()) + reply.usage

        await count(reply := await limit.ask(partial(send, messages), count))
        return messages, reply

    await dialogue(state := TrialState(trial, ask))
    main = next(turn for turn in state.turns if turn.is_final)
    result = trial_result(trial, replicate, usage, turns=state.turns)
    return result, read_turn(main, state.candidates(main)).text


def trial_result(
    trial: Scenario, replicate: int, usage: Mapping[Any, Any], **transcript: Any
) -> Result:
    play = {"protocol": "dialogue", "variant": VARIANT, "replicate": replicate, "usage": usage}
    return result_of(trial, Transcript(**transcript), **play)


class Summary:
    """A task's results, under the same analysis as a native run's."""

    def __init__(
        self,
        design: Design,
        results: Iterable[Result],
        model: str,
        simulated: bool = False,
        trials: Iterable[Scenario] = (),
    ) -> None:
        variant = design.variants[0].model_copy(update={"model": model, "simulated": simulated})
        self._design = design.model_copy(update={"variants": (variant,)})
        self._features = [
            each for trial in trials if trial.quartet < MAX_QUARTETS for each in features_of(trial)
        ]
        self.results = list(results)

    @cached_property
    def report(self) -> Report:
        """Every figure, in the shape of `soba report --json`."""
        if (experiment := find_experiment(name := self._design.experiment)) is None:
            raise InputError(f"The experiment {name!r} is not bundled, and has not been loaded.")
        table = ResultTable.of(self.results, experiment.declaration, lambda _: self._features)
        return analyse(self._design, table)

    @property
    def figures(self) -> ProtocolReport:
        """The dialogue's part of the report: accuracy, per, frr, asymmetry, verdict and more."""
        return self.report.variants[0].protocols["dialogue"]

    def to_markdown(self) -> str:
        return report_markdown(self.report)

    def __repr__(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        return report_fragment(self.report)
