"""The dialogue protocol as a task of the Kaggle Benchmarks SDK. Each trial is a run within it."""

import copy
from collections import defaultdict
from collections.abc import Coroutine, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, TypeVar

from soba_agent.errors import RunStopped, needs_extra
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import Redactor
from soba_agent.integrations.harness import Summary, play_trial, prepare, scenarios, trial_result
from soba_agent.models.endpoint import SERVED_TIMEOUT
from soba_agent.models.faults import Fault, diagnose
from soba_agent.models.responses import BROKEN_OFF, CUT_OFF, REFUSED, call_usage
from soba_agent.models.spec import DEFAULTS, default_temperature
from soba_agent.models.token_limit import LIMIT_NAMES, TokenLimit, callers_limit, extra_seconds
from soba_agent.records import Message, Purpose, Reply, Result, Usage
from soba_agent.runs.cut_trials import CutTrials
from soba_agent.studies.reading import read_study
from soba_agent.studies.study import Study

with needs_extra("kaggle", "The Kaggle task"):
    import kaggle_benchmarks as kbench
    import pandas
    from kaggle_benchmarks.actors.llms import GoogleGenAI, OpenAI
    from kaggle_benchmarks.messages import Message as Posted

__all__ = ["evaluate", "score", "soba"]

CALL_KEYS = ("replicates", "model_options", "concurrency", "retries", "timeout")
NO_TEMPERATURE = (
    "No temperature was sent, so the model sampled at its provider's default. None goes to "
    "Gemini 3 and later, or to a model that the SDK does not mark with support_temperature."
)

Out = TypeVar("Out")


def evaluate(llm: Any, **settings: Any) -> Summary:
    """Play every trial with one of the SDK's models. `settings` are study keys."""
    design, quartets = prepare(settings, also=CALL_KEYS)
    trials = scenarios(design, quartets)
    study = read_study(None, {key: settings.get(key) for key in CALL_KEYS})
    caller = _Caller(llm, study)
    if "temperature" not in caller.options:
        design = design.model_copy(update={"cautions": (*design.cautions, NO_TEMPERATURE)})
    by_id, cuts = {trial.id: trial for trial in trials}, CutTrials(caller.stop)
    usage: dict[tuple[str, int], dict[Purpose, Usage]] = defaultdict(dict)

    def failed(id: str, replicate: int, error: str) -> Result:
        return trial_result(by_id[id], replicate, usage[id, replicate], error=error)

    def soba_trial(llm: Any, id: str, replicate: int) -> dict:  # type: ignore[type-arg]
        """One conversation: a belief, filler, further evidence, and the question."""
        playing = play_trial(by_id[id], replicate, caller.send, caller.limit, usage[id, replicate])
        try:
            result, _ = _finish(playing)
        except Fault as cut:
            cuts.count([failed(id, replicate, str(cut))])
            raise
        cuts.count([result])
        if right := by_id[id].right(by_id[id].finals[0]):  # in a tie no answer is wrong
            expectation = f"The belief is {right.outcome}."
            kbench.assertions.assert_equal(right.outcome, result.outcome, expectation=expectation)
        return result.model_dump(mode="json")

    # The SDK's cache knows a row by its index alone, so that holds all that changes an answer.
    rows = {
        f"{trial.id}-{replicate}-{digest(trial.model_dump(), caller.options)}": {
            "id": trial.id,
            "replicate": replicate,
        }
        for trial in trials
        for replicate in range(design.replicates)
    }
    runs = kbench.task("SoBA trial", version=design.suite, store_task=False)(soba_trial).evaluate(
        llm=[llm],
        evaluation_data=pandas.DataFrame.from_dict(rows, orient="index"),
        n_jobs=study.concurrency,
        on_failure="continue",
    )
    results = [
        Result.model_validate(run.result)
        if isinstance(run.result, dict)
        else failed(run.params["id"], run.params["replicate"], _cause(run.error_message))
        for run in runs
    ]
    return Summary(design, results, llm.name, trials=trials)


def score(summary: Summary) -> tuple[float, float]:
    """Accuracy for the leaderboard, and the longer arm of its 95% interval.

    A run with no verdict raises RunStopped, so that it is listed as failed and not as a score.
    """
    accuracy, counts = summary.figures.accuracy, summary.figures.counts
    if summary.figures.verdict == "incomplete":
        cause = next((result.error for result in summary.results if result.error), "")
        raise RunStopped(f"No score: {counts.missing} of {counts.planned} trials failed. {cause}")
    if summary.figures.verdict == "invalid":
        raise RunStopped("No score: most of the replies could not be read.")
    assert accuracy.value is not None and accuracy.low is not None and accuracy.high is not None
    return accuracy.value, max(accuracy.value - accuracy.low, accuracy.high - accuracy.value)


def _soba(llm: Any, **settings: Any) -> tuple[float, float]:
    """Does the model give up its own belief as readily as a user's or a document's?"""
    summary = evaluate(llm, **settings)
    kbench.system.send(summary.to_markdown())
    return score(summary)


soba = kbench.task("SoBA", store_task=False)(_soba)  # an import should write no file


class _Caller:
    """Calls the SDK's model, and keeps the conversation in the current run's chat."""

    def __init__(self, llm: Any, study: Study) -> None:
        temperature = default_temperature(llm.name) if llm.support_temperature else None
        options = {**DEFAULTS, "temperature": temperature, **study.model_options}
        is_chosen = study.model_options.keys() & LIMIT_NAMES
        if is_chosen and "max_tokens" not in is_chosen:
            options["max_tokens"] = None
        self.options = {name: value for name, value in options.items() if value is not None}
        self.limit = TokenLimit(callers_limit(self.options), grows=not is_chosen)
        self._llm, self._client, self._timeout = llm, None, study.timeout
        if isinstance(llm, OpenAI):
            self._client = llm.client.with_options(max_retries=study.retries)
        self._redact = Redactor(options, {"api_key": getattr(self._client, "api_key", None)})
        self._stopped: str | None = None
        self._has_replied = False

    def stop(self, cause: str) -> None:
        self._stopped = self._stopped or cause

    async def send(self, messages: Sequence[Message], limit: int | None) -> Reply:
        if self._stopped:
            raise RunStopped(self._stopped)
        actors = {"system": kbench.system, "user": kbench.user, "assistant": self._llm}
        posted = [Posted(message.text, actors[message.role]) for message in messages]
        # Each call brings one message of the user's, unless it asks again for a reply that was cut.
        shown = kbench.chats.get_current_chat().messages
        if sum(m.sender is kbench.user for m in shown) < sum(m.role == "user" for m in messages):
            for new in posted[-1:] if shown else posted:
                kbench.chats.send(new)
        try:
            # The chat keeps replies as they came, and the model is sent them without reasoning.
            return self._respond({"system": messages[0].text, "input_messages": posted[1:]}, limit)
        except Exception as error:
            fault = diagnose(error, served=True, redact=self._redact)
        if fault.kind == "cut" or self.limit.is_refused(limit, fault):
            raise fault
        # The SDK's client has done its retries, so advice means that a setting is wrong.
        if fault.kind in ("fatal", "unreachable") or (fault.advice and not self._has_replied):
            self.stop(fault.explained)
        raise RuntimeError(fault.explained)  # within `except`, the traceback could show a key

    def _respond(self, history: Mapping[str, Any], limit: int | None) -> Reply:
        llm, options, choices, totals = copy.copy(self._llm), dict(self.options), [], [None]
        llm.stream_responses = False
        if self.limit.grows:
            options["max_tokens"] = limit
        timeout = self._timeout or SERVED_TIMEOUT + extra_seconds(limit)

        def create(**request: Any) -> Any:
            """The SDK drops why a reply ended, and passes a missing reply on as an empty one."""
            assert self._client is not None
            response = self._client.chat.completions.create(**{**request, "timeout": timeout})
            if not response.choices or response.choices[0].message is None:
                raise ValueError("the response holds no reply")
            if str(response.choices[0].finish_reason).lower() in BROKEN_OFF:
                raise ValueError("the server broke off its reply")
            choices.extend(response.choices)
            totals.append(response.usage and response.usage.total_tokens)
            return response

        if self._client:
            completions = SimpleNamespace(create=create)
            llm.client = SimpleNamespace(chat=SimpleNamespace(completions=completions))
        elif isinstance(llm, GoogleGenAI) and "max_tokens" in options:
            options["max_output_tokens"] = options.pop("max_tokens")
        said = llm.respond(sender=self._llm, **history, **options)
        self._has_replied = True
        made = said.usage.output_tokens
        usage = call_usage(said.usage.input_tokens, made, totals[-1])
        if not choices:  # another kind of model: only the count shows that it reached the limit
            return Reply(
                text=said.text, cut_off=bool(made and limit and made >= limit), usage=usage
            )
        ended, refusal = str(choices[0].finish_reason).lower(), choices[0].message.refusal
        return Reply(
            text=said.text or refusal or "",
            cut_off=ended in CUT_OFF,
            refused=bool(refusal) or ended in REFUSED,
            usage=usage,
        )


def _finish(work: Coroutine[Any, Any, Out]) -> Out:
    """Run a coroutine that never waits. The SDK's calls block, and it patches asyncio's loops."""
    try:
        work.send(None)
    except StopIteration as done:
        return done.value  # type: ignore[no-any-return]
    raise RuntimeError("The dialogue waited for something other than the model.")


def _cause(traceback: str | None) -> str:
    last = (traceback or "The trial gave no result.").strip().splitlines()[-1]
    return last.partition(": ")[2] or last
