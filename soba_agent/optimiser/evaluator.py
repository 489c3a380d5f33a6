"""Plays a search's candidates, within the budget and through the journal, and keeps the scores."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import RunStopped
from soba_agent.optimiser.feedback import Evaluation, chosen, example
from soba_agent.optimiser.folder import SearchManifest, stored_evaluations
from soba_agent.optimiser.objective import OBJECTIVE, with_objective
from soba_agent.records import Call, trial_names
from soba_agent.runs.budget import Budget
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.lines import Appender
from soba_agent.runs.folder.paths import EVALUATIONS
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import describe
from soba_agent.runs.job_runner import JobRunner, PlayedTrial
from soba_agent.runs.jobs import Job
from soba_agent.runs.leak_checks import as_checked, leak_checks
from soba_agent.runs.scheduler import schedule
from soba_agent.runs.setups import Setups
from soba_agent.studies.plan import StorePlan


class SearchJournal(Journal):
    """A quartet is played again and again, so this command's own calls are shared as well."""

    async def record(self, call: Call) -> None:
        offset = self.file.path.stat().st_size
        await super().record(call)
        self._offsets[call.quartet, call.replicate].append(offset)


class Evaluator:
    """`setups` has one variant, the start. A candidate is another profile over the same backend."""

    def __init__(
        self,
        setups: Setups,
        path: Path,
        budget: Budget,
        manifest: SearchManifest,
        with_examples: Collection[int] = (),  # the quartets of which a teacher reads the answers
    ) -> None:
        self._manifest, self._run, self._path = manifest, describe(setups), path
        self._setups, self._study, self.budget = setups, setups.plan.study, budget
        (self._start,) = setups.values()
        self._with_examples = with_examples
        self.journal = SearchJournal(Folder(path), budget, lambda quartet, replicate: True)
        self._file = Appender(path / EVALUATIONS)
        self._known = {(each.prompt, each.quartet): each for each in stored_evaluations(path)}
        self._runner: JobRunner | None = None
        self._playing = copy(setups)  # with every candidate, by its key

    def evaluate(
        self, stores: Mapping[str, StorePlan], quartets: Sequence[int], arms: Sequence[str] = ()
    ) -> dict[str, list[Evaluation]]:
        """By the key under which a candidate's scores on these arms, by default all, are kept."""
        due = {n: [key for key in stores if (key, n) not in self._known] for n in quartets}
        if due := {number: keys for number, keys in due.items() if keys}:
            playing = self._play(stores, due, arms or self._start.variant.sources)
            wait_for(playing, self.budget.interrupt, self._setups.longest_block)
        return {key: [self._known[key, number] for number in quartets] for key in stores}

    def close(self) -> None:
        self.journal.close()
        self._file.close()

    async def _check(self, runner: JobRunner) -> None:
        """The check with which a run of the user's own store begins."""
        run = self._run.with_checks(dict.fromkeys(self._setups, self._manifest.check))
        check = partial(runner.check, ledger=self.journal)
        found = await leak_checks(self._setups, run, check, self.journal, lambda: 1)
        self._run = run.with_checks(found)
        (variant,) = self._run.design.variants
        self._manifest.model_copy(update={"check": variant.check}).write(self._path)
        if variant.failed_check:
            raise RunStopped("The store leaks between trials. Close the leak first.")

    async def _play(
        self, stores: Mapping[str, StorePlan], due: Mapping[int, Sequence[str]], arms: Sequence[str]
    ) -> None:
        """Scores are stored only if all of them are in, since a stop may have made trials fail."""
        if not self._runner:
            await self._setups.start(self._path)
            self._runner = JobRunner(self._playing, self._study.concurrency)
            await self._check(self._runner)
        start, runner = self._start, self._runner
        for key, store in stores.items():
            plan, writer = replace(start.plan, name=key, store=store), start.summariser
            self._playing[key] = replace(start, plan=plan, summariser=writer or start.endpoint)
        names = trial_names(arms, start.variant.swaps)
        jobs = [
            Job(number, replicate, tuple((key, "memory", name) for key in keys for name in names))
            for number, keys in due.items()
            for replicate in range(self._study.replicates)
        ]
        played: list[PlayedTrial] = []
        await schedule(
            (
                replace(job, waits=dict.fromkeys(stores, job.waits.get(start.plan.name, 0)))
                for job in as_checked(jobs, self._run)
            ),
            lambda job, paid: runner.play(job, paid, self.journal),
            played.extend,
            self.journal,
            lambda: 2 * self._study.concurrency,
            paced=False,
        )
        errors = [result.error for result, _ in played if result.error]
        if self.journal.stopped and (errors or len(played) < sum(len(j.parts) for j in jobs)):
            raise RunStopped(self.journal.stopped)
        is_start = all(store == start.plan.store for store in stores.values())
        if is_start and 2 * len(errors) > len(played):
            raise RunStopped(f"Most trials failed before any change. The first: {errors[0]}")
        found = await asyncio.to_thread(
            lambda: [self._evaluation(key, n, played) for n, keys in due.items() for key in keys]
        )
        self._file.append(each.model_dump_json() for each in found)
        self._known |= {(each.prompt, each.quartet): each for each in found}

    def _evaluation(self, key: str, quartet: int, played: Sequence[PlayedTrial]) -> Evaluation:
        own = [each for each in played if (each[0].variant, each[0].quartet) == (key, quartet)]
        own.sort(key=lambda each: each[0].replicate)
        scored = [(with_objective(r, trace, self._study.length_penalty), trace) for r, trace in own]
        answers = [(each, trace) for r, trace in scored for each in r.finals if each.expected]
        arms: dict[str, list[bool]] = {}
        for result, _ in scored:
            if finals := [each for each in result.finals if each.expected]:
                arms.setdefault(result.source, []).append(all(each.correct for each in finals))
        examples = (example(*each) for each in answers)
        return Evaluation(
            prompt=key,
            quartet=quartet,
            score=fmean([answer.labels[OBJECTIVE] for answer, _ in answers] or [0]),
            failed=sum(result.outcome == "error" for result, _ in own),
            arms={arm: fmean(right) for arm, right in arms.items()},
            examples=tuple(chosen(examples)) if quartet in self._with_examples else (),
        )
