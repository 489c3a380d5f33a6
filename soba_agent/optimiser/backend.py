"""What a search for a prompt calls: the trials, and its teacher."""

from collections.abc import Sequence
from dataclasses import dataclass

from langchain_core.messages import HumanMessage

from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import RunStopped
from soba_agent.hashing import digest
from soba_agent.memory.summary.prompt import MessagePrompt
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.faults import Fault
from soba_agent.models.meter import Meter, SharedCalls
from soba_agent.optimiser.evaluator import Evaluator
from soba_agent.optimiser.feedback import Evaluation
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.records import Reply

NO_QUARTET = -1  # under which the teacher's calls are journalled


@dataclass(frozen=True)
class LiveBackend:
    plan: SearchPlan
    evaluator: Evaluator
    teacher: Endpoint

    def evaluate(self, prompt: MessagePrompt, quartets: Sequence[int]) -> list[Evaluation]:
        key = digest(prompt.text)
        return self.evaluator.evaluate({key: self.plan.store_with(prompt)}, quartets)[key]

    def ask_teacher(self, number: int, request: str) -> Reply:
        journal, budget = self.evaluator.journal, self.evaluator.budget
        shared = SharedCalls(journal, NO_QUARTET, number, journal.earlier_calls(NO_QUARTET, number))

        async def call() -> Reply:
            try:
                return await Meter(shared, "teacher").call(
                    self.teacher, "teacher", [HumanMessage(request)]
                )
            finally:
                shared.cancel()

        if budget.stopped:
            raise RunStopped(budget.stopped)
        try:
            return wait_for(call())
        except (Fault, RunStopped) as fault:
            if budget.is_spent:
                raise
            cause = fault.explained if isinstance(fault, Fault) else fault
            raise RunStopped(f"The teacher's call failed. {cause}") from None
