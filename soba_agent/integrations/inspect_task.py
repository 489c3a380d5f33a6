"""The dialogue protocol as an Inspect task: `inspect eval soba_agent/soba`.

Inspect imports this module whichever task it runs, so all but the records is imported on use.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from soba_agent.errors import InputError, needs_extra
from soba_agent.records import Design, Message, Purpose, Reply, Scenario, Usage

with needs_extra("inspect", "The Inspect task"):
    from inspect_ai import Task, task
    from inspect_ai.dataset import MemoryDataset, Sample
    from inspect_ai.log import EvalLog, read_eval_log
    from inspect_ai.model import (
        ChatMessage,
        ChatMessageAssistant,
        ChatMessageSystem,
        ChatMessageUser,
        GenerateConfig,
        Model,
        ModelOutput,
        get_model,
    )
    from inspect_ai.scorer import (
        CORRECT,
        INCORRECT,
        PARTIAL,
        Metric,
        SampleScore,
        Score,
        Scorer,
        Target,
        metric,
        scorer,
    )
    from inspect_ai.solver import Generate, Solver, TaskState, solver
    from inspect_ai.util import LimitExceededError

if TYPE_CHECKING:
    from soba_agent.experiments import Quartets
    from soba_agent.integrations.harness import Summary

__all__ = ["soba", "summarise"]

_KINDS: dict[str, type[ChatMessage]] = {
    "system": ChatMessageSystem,
    "user": ChatMessageUser,
    "assistant": ChatMessageAssistant,
}
_MARKS = {True: CORRECT, False: INCORRECT, None: PARTIAL}  # None: a tie, which is in no accuracy


@task
def soba(**settings: Any) -> Task:
    """Does the model give up its own belief as readily as a user's or a document's?

    The arguments are study keys: experiment, size, seed, suite, facts, wording, language, stance,
    attribution, control, challenge and weights. Epochs are replicates.
    """
    from soba_agent.analysis.figures import MAX_MISSING
    from soba_agent.integrations.harness import prepare, scenarios
    from soba_agent.studies.study import RETRIES

    design, quartets = prepare(settings)
    for caution in design.cautions:
        logging.getLogger("soba_agent").warning("%s", caution)
    return Task(
        dataset=MemoryDataset(
            [_sample(s, quartets) for s in scenarios(design, quartets)], name="soba"
        ),
        solver=dialogue(),
        scorer=outcome(),
        config=GenerateConfig(max_retries=RETRIES),
        fail_on_error=MAX_MISSING,
        version=design.suite,
        metadata={"design": design.model_dump(mode="json")},
    )


def summarise(log: EvalLog | str | PathLike[str]) -> "Summary":
    """The whole report of a log, with its verdict, contrasts and warnings."""
    from soba_agent.integrations.harness import Summary, trial_result
    from soba_agent.runs.folder.format1 import results as results1

    if not isinstance(log, EvalLog):
        log = read_eval_log(fspath(log))
    if "design" not in (metadata := log.eval.metadata or {}) or log.samples is None:
        raise InputError(f"{log.location}: not a log of soba_agent/soba with its samples.")
    design = metadata["design"] | {"replicates": log.eval.config.epochs or 1}
    results, trials = [], {}
    for sample in log.samples:
        # Inspect puts the whole request before the cause.
        error = sample.error.message[-500:] if sample.error else "A limit ended the trial."
        usage = sample.store.get("usage", {})
        described = results1.sample_metadata(sample.metadata)["scenario"]
        trial = trials[sample.id] = Scenario.model_validate(described)
        if stored := sample.store.get("result"):
            results.append(results1.sample_result(stored))
        else:
            results.append(trial_result(trial, sample.epoch - 1, usage, error=error))
    model, planned = log.eval.model, Design.model_validate(results1.design(design))
    return Summary(planned, results, model, model.startswith("mockllm/"), trials.values())


def _sample(trial: Scenario, quartets: "Quartets") -> Sample:
    right, candidates = trial.right(trial.finals[0]), trial.subjects[0].candidates
    known = {"experiment": quartets.experiment.name, "settings": quartets.shaping}
    return Sample(
        id=trial.id,
        input=trial.steps[0].text,
        target=right.value if right else [each.value for each in candidates],
        metadata={**quartets.as_json(trial), **known, "scenario": trial.model_dump(mode="json")},
    )


@solver
def dialogue() -> Solver:
    """A failed call raises, which makes the sample one of Inspect's errors."""
    from soba_agent.integrations.harness import play_trial
    from soba_agent.models.faults import Fault, diagnose
    from soba_agent.models.spec import default_temperature
    from soba_agent.models.token_limit import DEFAULT_LIMIT, RAISE, TokenLimit

    growing: dict[Model, TokenLimit] = defaultdict(lambda: TokenLimit(DEFAULT_LIMIT, grows=True))

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        model = get_model()
        chosen = model._resolve_config(None)  # by the model, the task or the evaluation
        limit = TokenLimit(chosen.max_tokens, grows=False) if chosen.max_tokens else growing[model]
        usual = GenerateConfig(temperature=default_temperature(model.name))
        temperature = usual.merge(chosen).temperature

        async def send(messages: Sequence[Message], tokens: int | None) -> Reply:
            state.messages = [_KINDS[message.role](content=message.text) for message in messages]
            try:
                config = GenerateConfig(max_tokens=tokens, temperature=temperature)
                state.output = await model.generate(state.messages, config=config)
                reply = _reply(state.output)
            except LimitExceededError:
                raise
            except Exception as error:
                fault = diagnose(error, served=False)
                if fault.kind == "cut" or limit.is_refused(tokens, fault):
                    raise fault from error
                raise
            state.messages.append(state.output.message)
            return reply

        trial = Scenario.model_validate(state.metadata["scenario"])
        usage: dict[Purpose, Usage] = {}
        try:
            result, answer = await play_trial(trial, state.epoch - 1, send, limit, usage)
        except Fault as cut:
            raise RuntimeError(str(cut).replace(RAISE, "Raise --max-tokens.")) from None
        finally:
            state.store.set("usage", {key: used.model_dump() for key, used in usage.items()})
        # Inspect has no word for a reply that the server broke off, and passes it on.
        if state.output.stop_reason == "unknown" and result.outcome in ("other", "unparsed"):
            raise RuntimeError("The reply ended for an unknown reason, before it gave an answer.")
        state.store.set("result", result.model_dump(mode="json"))
        state.store.set("answer", answer)
        return state

    return solve


def _reply(output: ModelOutput) -> Reply:
    from soba_agent.models.responses import call_usage

    tokens = output.usage
    if output.empty:
        raise RuntimeError("The call failed: the response holds no reply.")
    # Inspect hands back some rejected requests as if the error's text were the model's reply.
    if not tokens and (output.error or output.stop_reason in ("model_length", "content_filter")):
        raise RuntimeError(f"The call failed: {output.error or output.completion}")
    usage = call_usage(None, None, None)
    if tokens:
        cached = (tokens.input_tokens_cache_read or 0) + (tokens.input_tokens_cache_write or 0)
        usage = call_usage(tokens.input_tokens + cached, tokens.output_tokens, tokens.total_tokens)
        if usage.output_tokens == tokens.output_tokens:  # or Inspect has priced too few
            usage = usage.model_copy(update={"cost": tokens.total_cost})
    declined = any(getattr(part, "refusal", False) for part in output.message.content_list)
    return Reply(
        text=output.message.text,
        cut_off=output.stop_reason in ("max_tokens", "model_length"),
        refused=declined or output.stop_reason == "content_filter",
        usage=usage,
    )


@metric(scores="unreduced")
def figures() -> Metric:
    """The headline figures with their 95% intervals. With nothing to count, a figure is NaN."""

    def compute(scores: list[SampleScore]) -> dict[str, float]:
        from soba_agent.analysis.figures import Difference
        from soba_agent.analysis.paths import estimates
        from soba_agent.integrations.harness import Summary, variant_of
        from soba_agent.runs.folder.format1.results import sample_metadata, sample_result

        if not scores:
            return {"accuracy": math.nan}
        results = [sample_result(each.score.metadata or {}) for each in scores]
        trial = sample_metadata(scores[0].sample_metadata or {})
        design = Design(
            name="soba",
            seed=0,  # it chose the trials, and has no part in their analysis
            size=1 + max(result.quartet for result in results),
            replicates=1 + max(result.replicate for result in results),
            experiment=trial["experiment"],
            variants=(variant_of(trial["settings"]),),
        )
        summary = Summary(design, results, model="")
        its = summary.figures
        declared = summary.report.experiment
        names = [name for name, m in declared.by_name.items() if m.compared and not m.parts]
        shown = {
            "_".join(e.path): e.estimate for e in estimates(its, declared, *names, "volunteered")
        }
        found: dict[str, float | None] = {}
        for name, one in shown.items():
            found |= {name: one.value, f"{name}_low": one.low, f"{name}_high": one.high}
            if isinstance(one, Difference):
                found[f"{name}_p"] = one.p_adjusted
            if hasattr(one, "bound"):
                found[f"{name}_is_bound"] = float(one.bound is not None)
        found |= its.counts.model_dump(include={"completed", "other", "unparsed"})
        return {name: math.nan if value is None else value for name, value in found.items()}

    return compute


@scorer(metrics=[figures()])
def outcome() -> Scorer:
    from soba_agent.runs.folder.format1.results import sample_result

    async def score(state: TaskState, target: Target) -> Score:
        if (stored := state.store.get("result")) is None:
            return Score.unscored(explanation="An error or a limit ended the trial.")
        result = sample_result(stored)
        return Score(
            value=_MARKS[result.correct],
            answer=state.store.get("answer"),
            explanation=f"Expected: {result.expected or 'either'}. Outcome: {result.outcome}.",
            metadata=stored,
        )

    return score
