"""One variant's live parts, and what a run records of them."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from soba_agent.experiments.catalogue import Catalogue
from soba_agent.inputs.secrets import withheld
from soba_agent.memory.embedder import Embedder, WatchedEmbeddings
from soba_agent.memory.policy import MemoryPolicy
from soba_agent.memory.stores import Stores
from soba_agent.memory.summary.summariser import Summariser
from soba_agent.models import spec
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.meter import Meter
from soba_agent.models.metered import MeteredModel
from soba_agent.plugins.factory import Factory
from soba_agent.plugins.interfaces import Context
from soba_agent.plugins.tools import ScriptedTools
from soba_agent.records import Scenario, Variant
from soba_agent.runs.agents import Agents
from soba_agent.runs.folder.manifest import OWN_SYSTEM
from soba_agent.studies.plan import VariantPlan
from soba_agent.studies.reading import label

WITHHELD_RULE = 2  # release 39a2e9d recorded fewer settings, in digests that were quick to guess
# The attributes of LangChain's clients that go into a request, beside the sampling settings.
_SENT = (
    *("base_url", "openai_api_base", "anthropic_api_url", "azure_endpoint", "default_query"),
    *("default_headers", "headers", "client_kwargs", "async_client_kwargs"),
    *("model_kwargs", "extra_body"),
)


@dataclass(frozen=True)
class Setup:
    plan: VariantPlan
    endpoint: Endpoint | None  # None for an agent that brings its own model
    summariser: Endpoint | None
    embedder: Embedder
    stores: Stores | None
    agents: Agents | None
    intervention: Factory | None = None
    replay: bool | None = None  # None: only in trials whose notes were rewritten
    readers: Mapping[str, Factory] = field(default_factory=dict)  # the user's own, by arm
    is_rehearsal: bool = False  # no reply ends a trial early

    @property
    def agent(self) -> Factory | None:
        return self.agents.factory if self.agents else None

    @property
    def settle(self) -> float:
        return self.agents.settle if self.agents else self.stores.settle if self.stores else 0

    @property
    def probes(self) -> bool:
        """An agent would remember being asked."""
        return self.plan.settings.probes is not False and not self.agents

    @property
    def needs_leak_check(self) -> bool:
        profile = self.stores and self.stores.profile
        return bool(self.agents or (profile and profile.is_plugin and profile.top))

    def context(self, meter: Meter, trial: Scenario, seed: int = 0) -> Context:
        """For one call of a plug-in's factory."""
        endpoint = self.summariser or self.endpoint
        profile = self.plan.store.profile if self.plan.store else None
        return Context(
            key=uuid.uuid4().hex,
            system=trial.system,
            seed=seed,
            embeddings=WatchedEmbeddings(self.embedder, meter),
            options=dict(profile.options) if profile else {},
            _k=profile.top if profile and profile.k != "own" else None,
            _model=MeteredModel.of(meter, endpoint) if endpoint else None,
            _tools=ScriptedTools(trial.tools),
        )

    @property
    def policy(self) -> MemoryPolicy:
        store = self.plan.store
        assert store is not None
        simulated = bool(self.summariser and spec.is_simulated(self.summariser.model))
        whole = self.plan.quartets.settings.wording
        wording = whole.memory.in_any_order() if store.profile.k == "own" else whole.memory
        common = wording, whole.language, store.profile
        summariser = Summariser(*common, store.summary, simulated) if store.summary else None
        return MemoryPolicy(*common, summariser)

    @property
    def variant(self) -> Variant:
        settings, trials, store = self.plan.settings, self.plan.quartets.settings, self.plan.store
        models = [e.model for e in (self.endpoint, self.summariser) if e]
        experiment, service = self.plan.quartets.experiment, self.agents and self.agents.service
        not_run = experiment.not_for_agent(not service or bool(service.file.tool))
        not_run = not_run if self.agents else {}
        return Variant(
            name=self.plan.name,
            model=None if settings.model is None else spec.label(settings.model),
            simulated=any(map(spec.is_simulated, models)),
            protocols=self.plan.protocols,
            readout=settings.readout,
            language=trials.wording.language,
            store=store.name if store else None,
            summary=store.summary_name if store else None,
            agent=self.agent.name if self.agent else None,
            plugin=bool(self.agent or (store and store.profile.is_plugin)),
            intervention=self.intervention.name if self.intervention else None,
            varied=dict(self.plan.varied),
            settle=self.settle,
            system=None if settings.system is None else str(label(settings.system)),
            most_draws={
                arm: 0 if each.name in not_run else each.draws
                for each in experiment.scenarios
                for arm in each.sources
                if each.name in not_run or not (each.is_sampled or self.plan.repeats_draws)
            },
            not_run=not_run,
            probes=settings.probes is not False or not trials.periods,
            **self.plan.screening,
            **self.plan.quartets.shaping,
        )

    @property
    def identity(self) -> dict[str, Any]:
        """All that changes this variant's answers, the user's facts apart, and nothing else."""
        trials, store = self.plan.quartets.settings, self.plan.store
        wording = trials.wording.model_dump(mode="json")
        wording |= {} if trials.system is None else {OWN_SYSTEM: trials.system}
        found = {
            **self.variant.model_dump(include={"stance", "readout", "attribution", "control"}),
            "challenge": trials.challenge,
            "weights": trials.weights,
            "seed": trials.seed,
            "catalogue": None if trials.facts else Catalogue.of(trials.suite).digest,
            "wording": wording,
            "model": self.endpoint and self.endpoint.identity,
            "agent": self.agent and {"name": self.agent.name, "source": self.agent.source},
            # Entries of their own, since a folder is compared on the entries that it has.
            "agent_uses": self.agent and self.agent.depends_on,
            "model_options": withheld_of(self.endpoint, self.plan.settings.model_options),
            "withheld": WITHHELD_RULE,
            "revision": self.variant.revision,
        }
        for arm, entry in self.plan.quartets.experiment.identities.items():
            reader = self.readers.get(arm)
            code = reader and {"source": reader.source, **reader.depends_on}
            found[f"scenario {arm}"] = {**entry, "reader": code}
        if self.agents or (self.stores and self.stores.factory):
            found["settle"] = self.settle
        if trials.only:  # in an entry that every folder has, so that none resumes with it unnoticed
            found["control"] = f"only: {trials.only}"
        if trials.difficulty:
            found |= self.variant.model_dump(include={"difficulty", "leads", "batch_sizes"})
        if self.variant.periods:
            found |= self.variant.stream_settings
            acts = self.intervention
            found["intervention_code"] = acts and {"source": acts.source, **acts.depends_on}
        if store and self.stores:
            found["replay"] = self.replay
            found["store"] = {
                **self.stores.identity,
                **self.variant.model_dump(include={"iterations", "evidence"}),
                **(store.summary.identity if store.summary else {"summary": None}),
                "summary_model": self.summariser and self.summariser.identity,
            }
            found["store_uses"] = self.stores.factory and self.stores.factory.depends_on
            found["embedder_uses"] = self.embedder.factory and self.embedder.factory.depends_on
            found["store_options"] = withheld(store.profile.options)
            found["embedder_options"] = withheld_of(self.embedder, store.profile.embedder_options)
            own = self.summariser if self.summariser is not self.endpoint else None
            options = self.plan.settings.summary_model_options
            found["summary_model_options"] = withheld_of(own, options)
        return found


def withheld_of(part: Endpoint | Embedder | None, options: Mapping[str, Any]) -> dict[str, str]:
    """Of a client's options, and of what it adds to its requests if it came as an object."""
    client = part.model if isinstance(part, Endpoint) else part and part.inner
    found = withheld(options)
    held = withheld({name: getattr(client, name, None) for name in _SENT if name not in options})
    return found | {place if "]" in place else f"[{place}]": each for place, each in held.items()}
