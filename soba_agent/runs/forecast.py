"""What a run would take, found by playing its scripts with a stub model and a stub store."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from pydantic import Field, computed_field

from soba_agent.experiments.beliefs.metrics import ASYMMETRY
from soba_agent.memory.profile import EVERYONE
from soba_agent.models.meter import DryRunLedger
from soba_agent.records import (
    TOLD,
    Call,
    Design,
    Message,
    Metric,
    Part,
    Purpose,
    Record,
    Usage,
    merge_usage,
    total,
)
from soba_agent.runs.folder.extending import current_results, stale_parts
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import continued, describe
from soba_agent.runs.job_runner import JobRunner, PlayedTrial
from soba_agent.runs.jobs import Backlog, Job
from soba_agent.runs.screening import Screener
from soba_agent.runs.setup import Setup
from soba_agent.runs.setups import Setups
from soba_agent.runs.stubs import stubbed, tokens_in
from soba_agent.runs.summary_request import first_summary_request
from soba_agent.scoring.replay import most_replays


class Forecast(Record):
    """For the trials still missing. Calls are an upper bound, retries apart; tokens are a guess.

    Under `plugin`, each reply of an agent and each write of a framework is taken for one call.
    """

    trials: int
    usage: dict[Purpose, Usage]
    total: Usage
    detectable_effect: float | None  # of the primary figure
    discordance: float | None  # the share of pairs that is taken to disagree, for that effect
    primary: Metric = Field(exclude=True)
    is_sample: bool = Field(exclude=True)  # False: no size would change what the run can show
    stops_early: bool = False  # once it is decided, so it may take much less
    cautions: tuple[str, ...]
    summary_requests: dict[str, tuple[Message, ...]]  # the first of each variant that summarises

    @computed_field  # type: ignore[prop-decorator]
    @property
    def primary_figure(self) -> Metric | None:
        """None stands for the asymmetry."""
        return None if self.primary.name == ASYMMETRY.name else self.primary


async def forecast(setups: Setups, manifest: Manifest, path: Path | None) -> Forecast:
    """With a screening at every level, and then the hardest, unless the folder has its level."""
    if not any(variant.is_screened for variant in setups.plan.variants):
        return await trials_forecast(setups, manifest, path)
    screener = Screener(setups.plan, path, manifest)
    if not (plans := [plan for _, plan in screener.plans()]):
        setups = Setups(screener.decided, keyless=True, sharing=setups)
        return await trials_forecast(setups, describe(setups), path)
    found = await trials_forecast(setups, manifest, None if screener.has_results else path)
    usages = [found.usage]
    for plan in plans:
        small = Setups(plan, keyless=True, sharing=setups)
        usages.append((await trials_forecast(small, describe(small), None)).usage)
    usage = dict(sorted(merge_usage(usages).items()))
    return found.model_copy(update={"usage": usage, "total": total(usage.values())})


async def trials_forecast(setups: Setups, manifest: Manifest, path: Path | None) -> Forecast:
    folder = Folder(path) if path else None
    manifest = continued(folder, manifest) if folder else manifest
    design = manifest.design
    backlog = Backlog(design, current_results(folder, manifest) if folder else ())
    shorter = _shorter_trials(folder, manifest)
    # Jobs with one call pattern make the same calls, so one of each is enough.
    examples: dict[object, Job] = {}
    counts: Counter[object] = Counter()
    sequences = [variant.quartets for variant in setups.plan.variants]
    for (quartet, *parts), alike in groupby(
        backlog, lambda job: (job.quartet, job.parts, shorter.get((job.quartet, job.replicate)))
    ):
        call_pattern: object = (*parts, *(quartets.call_pattern(quartet) for quartets in sequences))
        jobs = list(alike)
        examples.setdefault(call_pattern, jobs[0])
        counts[call_pattern] += len(jobs)

    usage: dict[Purpose, Usage] = defaultdict(Usage)
    for call_pattern, job in examples.items():
        paid: list[Call] = []
        if folder and (played := shorter.get((job.quartet, job.replicate))):
            before = _as_they_were(setups, folder.manifest.design)
            paid, _ = await _rehearse(before, replace(job, parts=played), ())
        calls, trials = await _rehearse(setups, job, paid)
        for purpose, used in (
            *((c.purpose, c.reply.usage) for c in calls),
            *_replays(setups, trials),
            *_of_plugins(setups, trials),
        ):
            usage[purpose] += used * counts[call_pattern]

    unseen = [name for name, setup in setups.items() if _calls_for_itself(setup)]
    acting = [name for name, s in setups.items() if s.intervention and s.intervention.source]
    uncounted = {
        "An agent or a framework may make more than one call for each message": unseen,
        "Messages that your own intervention sends are not counted": acting,
    }
    figure, test = setups.plan.primary_test
    effect = test.effect(design.size)
    return Forecast(
        trials=backlog.planned - backlog.done,
        usage=dict(sorted(usage.items())),
        total=total(usage.values()),
        detectable_effect=effect,
        discordance=effect and test.discordance(effect),
        primary=figure,
        stops_early=bool(design.horizon),
        is_sample=bool(test.share or not setups.plan.experiment.scenarios),
        summary_requests={
            name: request
            for name, setup in setups.items()
            if setup.summariser and setup.stores and (request := first_summary_request(setup))
        },
        cautions=(
            *design.cautions,
            *(
                f"{what} ({', '.join(names)}). Run --size 1 to measure a quartet."
                for what, names in uncounted.items()
                if names
            ),
        ),
    )


async def _rehearse(
    setups: Setups, job: Job, paid: Sequence[Call]
) -> tuple[list[Call], list[PlayedTrial]]:
    stubs, ledger = copy(setups), DryRunLedger()
    stubs.update({name: stubbed(setup, job.quartet) for name, setup in setups.items()})
    trials = await JobRunner(stubs, concurrency=16).play(job, paid, ledger)
    return ledger.calls, trials


def _calls_for_itself(setup: Setup) -> bool:
    return bool(setup.agents or (setup.stores and setup.stores.profile.writes_notes))


def _of_plugins(setups: Setups, trials: Sequence[PlayedTrial]) -> Iterator[tuple[Purpose, Usage]]:
    """For an agent, as if every answer were wrong and were followed up."""
    for result, (scenario, transcript) in trials:
        setup = setups[result.variant]
        calls = sum(turn.written is not None for turn in transcript.turns)
        if agents := setup.agents:
            calls = sum(1 + (turn.clarified is not None) for turn in transcript.turns)
            calls += sum(bool(each.follow_up) for each in scenario.subjects) * agents.follows_up
            if service := agents.service:
                told = 2 * sum(bool(step.tool) for step in scenario.steps)
                calls = service.requests_for(calls) + told * bool(service.file.tool)
        if calls and _calls_for_itself(setup):
            yield "plugin", Usage(calls=calls, input_tokens=None, output_tokens=None, cost=None)


def _replays(setups: Setups, trials: Sequence[PlayedTrial]) -> Iterator[tuple[Purpose, Usage]]:
    """As if every answer were wrong, and each replay held all the reports beside the notes."""
    for result, (scenario, transcript) in trials:
        setup, variant = setups[result.variant], setups[result.variant].variant
        profile = setup.stores.profile if setup.stores and result.protocol == "memory" else None
        if not (profile and setup.endpoint) or setup.replay is False:
            continue
        if not (setup.replay or setup.summariser or (setup.stores and setup.stores.factory)):
            continue
        faithful = profile.backend == "chroma" and not (setup.summariser or profile.note_tokens)
        faithful &= profile.admit == EVERYONE
        calls = len(scenario.finals) * (
            1 if faithful and not variant.intervention else most_replays(variant.periods)
        )
        calls *= 1 + scenario.finals[0].is_plain_question
        asked = next(turn for turn in transcript.turns if turn.is_final)
        texts, about = [message.text for message in asked.sent], (asked.about, None)
        texts += [t.message for t in transcript.turns if t.kind in TOLD and t.about in about]
        read, made = calls * tokens_in(texts), calls * tokens_in([asked.reply])
        cost = setup.endpoint.price and setup.endpoint.price.of(read, made)
        yield "diagnosis", Usage(calls=calls, input_tokens=read, output_tokens=made, cost=cost)


def _shorter_trials(
    folder: Folder | None, manifest: Manifest
) -> dict[tuple[int, int], tuple[Part, ...]]:
    """By quartet and replicate: the completed trials that are to be made longer."""
    found: dict[tuple[int, int], tuple[Part, ...]] = {}
    stale = stale_parts(folder, manifest) if folder else set()
    for each in folder.results() if folder and stale else ():
        if (each.variant, each.protocol) in stale and each.outcome != "error":
            place = each.quartet, each.replicate
            found[place] = (*found.get(place, ()), (each.variant, each.protocol, each.name))
    return found


def _as_they_were(setups: Setups, design: Design) -> Setups:
    before = copy(setups)
    for variant in design.variants:
        plan = setups[variant.name].plan
        quartets = plan.quartets.but(**variant.length, iterations=variant.iterations)
        before[variant.name] = replace(setups[variant.name], plan=replace(plan, quartets=quartets))
    return before
