"""The search itself, on GEPA: try a prompt on a batch, let the teacher rewrite it, and keep the new
one if it does better there. Kept prompts are scored on the selection set, and the best one wins.

It depends only on the seed and on what the backend returns. So a search resumes by starting over
against stored scores and replies, and GEPA's own pickled state is never written.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING, Any, Protocol

from soba_agent.analysis.search import Candidate, winner
from soba_agent.memory.summary.prompt import MessagePrompt
from soba_agent.optimiser.editing import editable
from soba_agent.optimiser.feedback import Evaluation, Example
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.optimiser.teacher import Unusable, proposed, teacher_request
from soba_agent.records import Reply

if TYPE_CHECKING:
    from gepa.core.adapter import EvaluationBatch

BATCHES_PER_PROPOSAL = 3  # at most: a batch without an error gives the teacher nothing to read
_PROMPT = "prompt"  # GEPA's name for the one text that it varies


class Backend(Protocol):
    def evaluate(self, prompt: MessagePrompt, quartets: Sequence[int]) -> list[Evaluation]: ...

    def ask_teacher(self, number: int, request: str) -> Reply: ...


class _Aborted(BaseException):
    """Carries an error out through GEPA, which would log an Exception and go on."""


@dataclass
class Search:
    """Also GEPA's adapter, logger and stopping rule."""

    plan: SearchPlan
    backend: Backend
    announce: Callable[[Candidate], None] = lambda candidate: None
    candidates: list[Candidate] = field(default_factory=list)
    _prompts: dict[str, MessagePrompt] = field(default_factory=dict)  # by text

    def run(self) -> None:
        from gepa.api import optimize

        study, start = self.plan.plan.study, self.plan.start
        self._prompts[start.text] = start
        self.candidates.append(Candidate(number=0, text=start.text))
        try:
            optimize(
                {_PROMPT: start.text},
                trainset=[*self.plan.searched],
                valset=[*self.plan.selecting],
                adapter=self,  # type: ignore[arg-type]
                reflection_minibatch_size=min(study.batch_size, len(self.plan.searched)),
                stop_callbacks=self._is_over,
                logger=self,
                seed=study.seed,
            )
        except _Aborted as aborted:
            raise aborted.args[0] from None

    def evaluate(
        self, batch: list[int], candidate: dict[str, str], capture_traces: bool = False
    ) -> "EvaluationBatch[Evaluation, None]":
        from gepa.core.adapter import EvaluationBatch

        text = candidate[_PROMPT]
        found = self.backend.evaluate(self._prompts[text], batch)
        known, scores = self._candidate(text), [each.score for each in found]
        if batch[0] in self.plan.selecting:
            self._settle(known, selection_score=fmean(scores))
        elif known.selection_score is None:
            parent = self._prompts[self.candidates[known.parent or 0].text]
            before = fmean(each.score for each in self.backend.evaluate(parent, batch))
            self._settle(known, batch_score=fmean(scores), parent_batch_score=before)
        return EvaluationBatch([None] * len(found), scores, found)

    def make_reflective_dataset(
        self, candidate: object, batch: "EvaluationBatch[Evaluation, None]", components: object
    ) -> dict[str, list[dict[str, Any]]]:
        return {_PROMPT: [dict(e) for each in batch.trajectories or () for e in each.examples]}

    def propose_new_texts(
        self, candidate: dict[str, str], examples: Mapping[str, Any], components: object
    ) -> dict[str, str]:
        try:
            return self._propose(candidate[_PROMPT], [Example(**e) for e in examples[_PROMPT]])
        except Exception as error:
            raise _Aborted(error) from None

    def log(self, message: str) -> None:
        """GEPA would print every prompt."""

    def _propose(self, text: str, examples: list[Example]) -> dict[str, str]:
        prompt, number = self._prompts[text], len(self.candidates)
        places = editable(prompt)
        place = places[(number - 1) % len(places)]
        request = teacher_request(prompt, place, examples, self.plan.plan)
        reply = self.backend.ask_teacher(number, request)
        made = Candidate(number=number, parent=self._candidate(text).number, text=reply.text)
        try:
            new = proposed(prompt, place, reply)
            if new.text in self._prompts:
                raise Unusable(f"It repeats candidate {self._candidate(new.text).number}.")
        except Unusable as why:
            self.candidates.append(made)
            self._settle(made, unusable=str(why))
            return {}
        self._prompts[new.text] = new
        self.candidates.append(made.model_copy(update={"text": new.text}))
        return {_PROMPT: new.text}

    def _candidate(self, text: str) -> Candidate:
        return next(each for each in self.candidates if each.text == text and not each.unusable)

    def _settle(self, candidate: Candidate, **fields: object) -> None:
        self.candidates[candidate.number] = candidate.model_copy(update=fields)
        self.announce(self.candidates[candidate.number])

    def _is_over(self, gepa_state: Any) -> bool:
        most = self.plan.plan.study.proposals
        if winner(self.candidates).selection_score == 1:  # no other prompt could win
            return True
        return len(self.candidates) > most or gepa_state.i + 1 >= BATCHES_PER_PROPOSAL * most
