"""Plays a search's trials and calls its teacher, within the budget and through the journal."""

import asyncio
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean

from langchain_core.messages import HumanMessage

from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import RunStopped
from soba_agent.hashing import digest
from soba_agent.memory.summary.prompt import MessagePrompt
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.faults import Fault
from soba_agent.models.meter import Meter, SharedCalls
from soba_agent.optimiser.feedback import chosen, example
from soba_agent.optimiser.folder import SearchManifest, stored_evaluations
from soba_agent.optimiser.objective import OBJECTIVE, with_objective
from soba_agent.optimiser.plan import SearchPlan, with_prompt
from soba_agent.optimiser.search import Evaluation
from soba_agent.records import Call, Reply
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

NO_QUARTET = -1  # under which the teacher's calls are journalled


class SearchJournal(Journal):
    """A quartet is played again and again, so this command's own calls are shared as well."""

    async def record(self, call: Call) -> None:
        offset = self.file.path.stat().st_size
        await super().record(call)
        self._offsets[call.quartet, call.replicate].append(offset)


class LiveBackend:
    def __init__(
        self,
        plan: SearchPlan,
        setups: Setups,
        teacher: Endpoint,
        path: Path,
        budget: Budget,
        manifest: SearchManifest,
    ) -> None:
        self._manifest, self._run = manifest, describe(setups)
        self._plan, self._setups, self._teacher, self._path = plan, setups, teacher, path
        self._study, self._budget = plan.plan.study, budget
        self._journal = SearchJournal(Folder(path), budget, lambda quartet, replicate: True)
        self._file = Appender(path / EVALUATIONS)
        self.evaluations = {(each.prompt, each.quartet): each for each in stored_evaluations(path)}
        self._runner: JobRunner | None = None
        self._candidate = copy(setups)  # with the prompt that is being played

    def evaluate(self, prompt: MessagePrompt, quartets: Sequence[int]) -> list[Evaluation]:
        key = digest(prompt.text)
        if missing := [n for n in dict.fromkeys(quartets) if (key, n) not in self.evaluations]:
            wait_for(
                self._play(prompt, missing), self._budget.interrupt, self._setups.longest_block
            )
        return [self.evaluations[key, number] for number in quartets]

    def ask_teacher(self, number: int, request: str) -> Reply:
        paid = self._journal.earlier_calls(NO_QUARTET, number)
        shared = SharedCalls(self._journal, NO_QUARTET, number, paid)

        async def call() -> Reply:
            try:
                return await Meter(shared, "teacher").call(
                    self._teacher, "teacher", [HumanMessage(request)]
                )
            finally:
                shared.cancel()

        if self._budget.stopped:
            raise RunStopped(self._budget.stopped)
        try:
            return wait_for(call())
        except (Fault, RunStopped) as fault:
            if self._budget.is_spent:
                raise
            cause = fault.explained if isinstance(fault, Fault) else fault
            raise RunStopped(f"The teacher's call failed. {cause}") from None

    def close(self) -> None:
        self._journal.close()
        self._file.close()

    async def _check(self, runner: JobRunner) -> None:
        """The check with which a run of the user's own store begins."""
        run = self._run.with_checks(dict.fromkeys(self._setups, self._manifest.check))
        check = partial(runner.check, ledger=self._journal)
        found = await leak_checks(self._setups, run, check, self._journal, lambda: 1)
        self._run = run.with_checks(found)
        (variant,) = self._run.design.variants
        self._manifest.model_copy(update={"check": variant.check}).write(self._path)
        if variant.failed_check:
            raise RunStopped("The store leaks between trials. Close the leak first.")

    async def _play(self, prompt: MessagePrompt, quartets: Sequence[int]) -> None:
        """Scores are stored only if all of them are in, since a stop may have made trials fail."""
        if not self._runner:
            await self._setups.start(self._path)
            self._runner = JobRunner(self._candidate, self._study.concurrency)
            await self._check(self._runner)
        ((name, setup),) = self._setups.items()
        self._candidate[name] = replace(setup, plan=with_prompt(setup.plan, prompt))
        parts, runner = self._setups.design.parts, self._runner
        jobs = [Job(n, r, parts) for n in quartets for r in range(self._study.replicates)]
        played: list[PlayedTrial] = []
        await schedule(
            as_checked(jobs, self._run),
            lambda job, paid: runner.play(job, paid, self._journal),
            played.extend,
            self._journal,
            lambda: 2 * self._study.concurrency,
            paced=False,
        )
        errors = [result.error for result, _ in played if result.error]
        if self._journal.stopped and (errors or len(played) < len(jobs) * len(parts)):
            raise RunStopped(self._journal.stopped)
        if prompt is self._plan.start and 2 * len(errors) > len(played):
            raise RunStopped(f"Most trials of the starting prompt failed. The first: {errors[0]}")
        found = await asyncio.to_thread(
            lambda: [self._evaluation(prompt, number, played) for number in quartets]
        )
        self._file.append(each.model_dump_json() for each in found)
        self.evaluations |= {(each.prompt, each.quartet): each for each in found}

    def _evaluation(
        self, prompt: MessagePrompt, quartet: int, played: Sequence[PlayedTrial]
    ) -> Evaluation:
        own = [each for each in played if each[0].quartet == quartet]
        own.sort(key=lambda each: each[0].replicate)
        scored = ((with_objective(r, trace, self._study.length_penalty), trace) for r, trace in own)
        answers = [(each, trace) for r, trace in scored for each in r.finals if each.expected]
        examples = (example(*each) for each in answers)
        return Evaluation(
            prompt=digest(prompt.text),
            quartet=quartet,
            score=fmean([answer.labels[OBJECTIVE] for answer, _ in answers] or [0]),
            failed=sum(result.outcome == "error" for result, _ in own),
            examples=tuple(chosen(examples)) if quartet in self._plan.searched else (),
        )
