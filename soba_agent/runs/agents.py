"""A variant's agent, in Python or behind HTTP."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from soba_agent.errors import InputError
from soba_agent.experiments.system_prompt import essential
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import Redactor, public, withheld
from soba_agent.models.endpoint import SERVED_TIMEOUT
from soba_agent.models.meter import DryRunLedger, Meter, SharedCalls
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.handle import built
from soba_agent.plugins.http.agent import factory
from soba_agent.plugins.http.agent_file import AgentFile, is_agent_file
from soba_agent.plugins.http.service import Permit, Service
from soba_agent.plugins.interfaces import Agent, Context
from soba_agent.protocols.agent import PluginAgent
from soba_agent.records import Price
from soba_agent.studies.plan import Plan, VariantPlan, within

Opener = Callable[[], AbstractAsyncContextManager[PluginAgent]]  # a fresh agent at each call


@dataclass(frozen=True)
class Agents:
    factory: Factory
    service: Service | None  # None: the factory is the user's own
    redact: Redactor
    timeout: float
    settle: float
    follows_up: bool

    def for_trial(self, context: Callable[[], Context], meter: Meter, permit: Permit) -> Opener:
        loaded, charge = self.factory, _charged_already if self.service else permit
        if self.service:
            loaded = replace(loaded, make=factory(self.service, permit, meter))

        @asynccontextmanager
        async def opened() -> AsyncIterator[PluginAgent]:
            async with built(loaded, Agent, own := context(), self.timeout) as handle:
                yield PluginAgent(handle, own, meter, charge, self.redact, self.settle)

        return opened


async def _charged_already() -> None:
    """A service charges each request as it sends it."""


def agent_files(plan: Plan, keyless: bool) -> dict[str, AgentFile]:
    """By variant."""
    found = {}
    for variant in plan.variants:
        if is_agent_file(given := variant.settings.agent):
            with within(plan.study, variant.name):
                found[variant.name] = AgentFile.read(Path(str(given)), keyless)
    return found


def load_agents(
    plan: Plan,
    variant: VariantPlan,
    file: AgentFile | None,
    redact: Redactor,
    timeout: float,
    price_of: Callable[[str], Price | None],
) -> Agents:
    study, given, service = plan.study, variant.settings.agent, None
    assert given is not None
    if file:
        path = Path(str(given))
        if study.max_cost is not None and not file.usage:
            raise InputError(
                f"max_cost cannot see what the agent costs. Give {path} a `usage`, with the paths "
                "to the token counts in a reply, or use max_calls."
            )
        price = price_of(path.name) if file.usage else None
        service = Service(path, file, study.timeout or SERVED_TIMEOUT, study.retries, redact, price)
        never = DryRunLedger(stopped="No request is sent outside a trial.")
        source, uses = digest(public(file.settings)), withheld(file.settings)
        make = factory(service, never.permit, Meter(SharedCalls(never, 0, 0), variant.name))
        loaded = Factory(make, path.name, source, uses)
    else:
        loaded = Factory.load(given)
    settle = variant.settings.settle
    settle = (file.wait if file else 0) if settle is None else settle
    if study.max_cost is not None and variant.settings.model is None and not file:
        raise InputError("max_cost cannot see what an agent's own model costs. Use max_calls.")
    follows_up = _affords_follow_ups(plan, variant, service) and study.replay is not False
    return Agents(loaded, service, redact, timeout, settle, follows_up)


def _affords_follow_ups(plan: Plan, variant: VariantPlan, service: Service | None) -> bool:
    """Replies that are not journalled are lost at a stop, so a quartet must fit the budget."""
    if plan.study.max_calls is None or variant.settings.model is not None:
        return True
    scripts = [n for v in plan.variants for n in v.quartets.longest_scripts * len(v.protocols)]
    least, most = (
        sum(service.requests_for(n + more) if service else n + more for n in scripts)
        for more in (0, variant.quartets.settings.subjects)
    )
    if plan.study.max_calls < least:
        raise InputError(
            f"max_calls: one quartet takes up to {least} requests to this agent. With a lower "
            "limit the run might never get further."
        )
    return plan.study.max_calls >= most


def agent_cautions(plan: Plan, variant: VariantPlan, agents: Agents) -> Iterator[str]:
    if agents.service and not agents.service.file.sends_system:
        unsent = "The agent's file never sends {{ system }}"
        if variant.settings.system is not None:
            raise InputError(f"system would have no effect. {unsent}.")
        if needed := next(filter(None, (essential(t.system) for t in variant.quartets[0])), ""):
            yield f"{unsent}, so the agent may be marked wrong for not knowing this: {needed:.300}"
    has_one_thread = agents.service and not agents.service.file.tells_threads_apart
    if has_one_thread and "memory" in variant.protocols:
        yield (
            "The agent's file never tells the service that a new conversation begins, as "
            "{{ thread }} does. So the memory protocol may test its history, and not its memory."
        )
    if plan.study.replay is not False and not agents.follows_up:
        yield "max_calls leaves no room for follow-up questions, so none is asked."
