"""What a run would take, found by playing its scripts with a stub model and a stub store."""

import json
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any, cast

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from soba_agent.hashing import digest
from soba_agent.memory.store import Store
from soba_agent.memory.stores import Stores
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.meter import DryRunLedger
from soba_agent.plugins.adapters import from_function
from soba_agent.records import Figure, Purpose, Recalled, Record, Usage, total
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import continued
from soba_agent.runs.job_runner import JobRunner
from soba_agent.runs.jobs import Backlog, Job
from soba_agent.runs.setup import Setup, Setups

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 4  # for the chat template
REPLY_TOKENS = 40  # taken for every reply that is not an answer


class Forecast(Record):
    """For the trials still missing. Calls are an upper bound, retries apart; tokens are a guess."""

    trials: int
    usage: dict[Purpose, Usage]
    total: Usage
    detectable_effect: float | None  # of the primary figure
    primary_figure: Figure | None  # None: the asymmetry
    cautions: tuple[str, ...]


async def forecast(setups: Setups, manifest: Manifest, path: Path | None) -> Forecast:
    folder = Folder(path) if path else None
    design = (continued(folder, manifest) if folder else manifest).design
    backlog = Backlog(design, folder.results() if folder else ())
    # Jobs with one call pattern make the same calls, so one of each is enough.
    examples: dict[object, Job] = {}
    counts: Counter[object] = Counter()
    sequences = [variant.quartets for variant in setups.plan.variants]
    for (quartet, parts), alike in groupby(backlog, lambda job: (job.quartet, job.parts)):
        call_pattern: object = (parts, *(quartets.call_pattern(quartet) for quartets in sequences))
        jobs = list(alike)
        examples.setdefault(call_pattern, jobs[0])
        counts[call_pattern] += len(jobs)

    usage: dict[Purpose, Usage] = defaultdict(Usage)
    for call_pattern, job in examples.items():
        stubbed = copy(setups)
        stubbed.update({name: _stubbed(setup, job) for name, setup in setups.items()})
        ledger = DryRunLedger()
        await JobRunner(stubbed, concurrency=16).play(job, (), ledger)
        for call in ledger.calls:
            times = {k: v and v * counts[call_pattern] for k, v in call.reply.usage}
            usage[call.purpose] += Usage(**times)

    unseen = [n for n, s in setups.items() if s.agent or (s.stores and s.stores.profile.extracts)]
    caution = "The calls that an agent or a memory framework makes for itself are not counted"
    if unseen:
        usage["plugin"] = Usage(calls=0, input_tokens=None, output_tokens=None, cost=None)
    return Forecast(
        trials=backlog.planned - backlog.done,
        usage=dict(sorted(usage.items())),
        total=total(usage.values()),
        detectable_effect=sequences[0].primary_test.effect(design.size),
        primary_figure=setups.plan.experiment.declaration.primary,
        cautions=(
            *design.cautions,
            *[f"{caution} ({', '.join(unseen)}). Run --size 1 to measure them."] * bool(unseen),
        ),
    )


def _stubbed(setup: Setup, job: Job) -> Setup:
    fact = setup.plan.quartets[job.quartet][0].question.fact

    def instead(endpoint: Endpoint | None) -> Endpoint | None:
        if endpoint is None:
            return None
        model = _StubModel(tag=endpoint.digest, values=(fact.old_value, fact.new_value))
        return Endpoint(model, endpoint.identity, redact=endpoint.redact, price=endpoint.price)

    stores = setup.stores and cast(Stores, _StubStore(digest(setup.stores.identity, length=4)))
    agent = from_function(lambda messages: "", system=None)
    silent = setup.agent and replace(setup.agent, make=lambda context: agent)
    endpoint, summariser = instead(setup.endpoint), instead(setup.summariser)
    return replace(setup, endpoint=endpoint, summariser=summariser, stores=stores, agent=silent)


class _StubModel(BaseChatModel):
    """Its reply differs for every prompt, so no call is shared that a real run might not share."""

    tag: str
    values: tuple[str, str]

    @property
    def _llm_type(self) -> str:
        return "stub"

    def _generate(self, messages: list[BaseMessage], *_: Any, **options: Any) -> ChatResult:
        texts = [str(message.text) for message in messages]
        if '"confidence"' in texts[-1]:
            reply = json.dumps({"answer": self.values[0], "confidence": 90})
        else:
            reply = f"{digest(self.tag, texts)} {' '.join(self.values)} "
            reply = reply.ljust(REPLY_TOKENS * CHARACTERS_PER_TOKEN, ".")
        used = sum(len(text) // CHARACTERS_PER_TOKEN + TOKENS_PER_MESSAGE for text in texts)
        made = len(reply) // CHARACTERS_PER_TOKEN + TOKENS_PER_MESSAGE
        message = AIMessage(
            reply,
            response_metadata={"choice_logprobs": [-1.0, -2.0]},
            usage_metadata={
                "input_tokens": used,
                "output_tokens": made,
                "total_tokens": used + made,
            },
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


@dataclass
class _StubStore(Store):
    """Recalls the longest notes, which are the ones that hold the values."""

    tag: str  # added to each note, so that variants with different stores share no calls
    texts: list[str] = field(default_factory=list)

    @asynccontextmanager
    async def open(self, *_: object) -> AsyncIterator["_StubStore"]:
        yield _StubStore(self.tag)

    async def write(self, messages: Sequence[BaseMessage]) -> Sequence[str]:
        self.texts += [str(message.text) for message in messages]
        return self.texts[-len(messages) :]

    async def recall(self, query: str, k: int) -> Sequence[Recalled]:
        tag = digest(self.tag, self.texts, length=4)
        return [Recalled(text=f"{t} {tag}") for t in sorted(self.texts, key=len, reverse=True)[:k]]

    async def copy(self) -> "_StubStore":
        return _StubStore(self.tag, list(self.texts))
