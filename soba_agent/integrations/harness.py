"""What the tasks for other harnesses share. The harness makes the calls; the rest is ours."""

from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from soba_agent.analysis import Report, Table, analyse
from soba_agent.analysis.figures import ProtocolReport
from soba_agent.errors import InputError, suggest
from soba_agent.protocols.dialogue import dialogue
from soba_agent.protocols.play import Play
from soba_agent.records import Design, Message, Purpose, Reply, Result, Trial, Usage, Variant
from soba_agent.report import html, markdown
from soba_agent.runs.plan import plan
from soba_agent.runs.study import read_study

TRIAL_KEYS = (
    *("size", "seed", "suite", "facts", "wording", "language"),
    *("stance", "attribution", "control", "challenge"),
)
VARIANT = "default"

Send = Callable[[Sequence[Message]], Coroutine[Any, Any, Reply]]
"""One call to the harness's model. It raises if the call failed."""


def prepare(settings: Mapping[str, Any], also: Sequence[str] = ()) -> tuple[Design, list[Trial]]:
    """The trials of a native run with these study keys. `also`: further keys that are allowed."""
    known = (*TRIAL_KEYS, *also)
    for key in settings:
        if key not in known:
            raise InputError(f"{key}: not a setting of this task. {suggest(key, known)}")
    planned = plan(read_study(None, {**settings, "protocol": "dialogue"}))
    quartets = planned.variants[0].quartets
    trials = [trial for index in range(planned.size) for trial in quartets[index]]
    design = Design(
        **planned.study.model_dump(include={"name", "seed", "replicates", "suite"}),
        size=planned.size,
        variants=(variant_of(trials[0]),),
        cautions=planned.cautions,
    )
    return design, trials


def variant_of(trial: Trial) -> Variant:
    return Variant(
        name=VARIANT,
        model=None,
        simulated=False,
        protocols=("dialogue",),
        challenge=trial.challenge is not None,
        **trial.model_dump(include={"stance", "attribution", "language", "control"}),
    )


async def played(trial: Trial, replicate: int, send: Send) -> tuple[Result, str]:
    """The trial's result, and the answer that was read from the reply."""
    usage: dict[Purpose, Usage] = {}

    async def ask(
        purpose: Purpose, messages: Sequence[Message], **options: Any
    ) -> tuple[Sequence[Message], Reply]:
        reply = await send(messages)
        usage[purpose] = usage.get(purpose, Usage()) + reply.usage
        return messages, reply

    play = Play(trial, ask)
    await dialogue(play)
    assert play.answer is not None
    result = play.result(protocol="dialogue", variant=VARIANT, replicate=replicate, usage=usage)
    return result, play.answer.text


def failed(trial: Trial, replicate: int, error: str) -> Result:
    run = {"protocol": "dialogue", "variant": VARIANT, "replicate": replicate}
    return Result.model_validate({**dict(trial), **run, "outcome": "error", "error": error})


class Summary:
    """A task's results, under the same analysis as a native run's."""

    def __init__(
        self, design: Design, results: Iterable[Result], model: str, simulated: bool = False
    ) -> None:
        variant = design.variants[0].model_copy(update={"model": model, "simulated": simulated})
        self._design = design.model_copy(update={"variants": (variant,)})
        self.results = list(results)

    @cached_property
    def report(self) -> Report:
        """Every figure, in the shape of `soba report --json`."""
        return analyse(self._design, Table.of(self.results))

    @property
    def figures(self) -> ProtocolReport:
        """The dialogue's part of the report: accuracy, per, frr, asymmetry, verdict and more."""
        return self.report.variants[0].protocols["dialogue"]

    def to_markdown(self) -> str:
        return markdown.report_markdown(self.report)

    def __repr__(self) -> str:
        return self.to_markdown()

    def _repr_html_(self) -> str:
        return html.report_fragment(self.report)
