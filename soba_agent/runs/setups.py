"""Builds each variant's live parts: its models, its stores or its agent."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel

from soba_agent.errors import InputError, RunStopped, suggest
from soba_agent.experiments.unrelated import unrelated_notes
from soba_agent.experiments.wording import Wording
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import public
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.profile import MINILM
from soba_agent.memory.stores import Stores
from soba_agent.models import spec
from soba_agent.models.endpoint import SERVED_TIMEOUT, Endpoint
from soba_agent.models.faults import MAX_MESSAGE, Fault
from soba_agent.models.local import LocalChatModel
from soba_agent.models.meter import Ledger
from soba_agent.plugins.handle import TIMEOUT_FACTOR
from soba_agent.plugins.interfaces import Agent
from soba_agent.records import Design, Price
from soba_agent.runs.agents import agent_cautions, agent_files, load_agents
from soba_agent.runs.intervention import load_intervention
from soba_agent.runs.preflight import preflight
from soba_agent.runs.readers import readers
from soba_agent.runs.redaction import redactor
from soba_agent.runs.setup import Setup
from soba_agent.studies.plan import Plan, VariantPlan, within


class Setups(dict[str, Setup]):
    """A plan's variants by name. Those that use the same model or embedder share it."""

    def __init__(
        self,
        plan: Plan,
        keyless: bool = False,
        modelless: bool = False,
        sharing: "Setups | None" = None,
    ) -> None:
        """With `keyless`, a missing key is no error, since no call will be made.

        With `modelless` a missing model is none either, since no trial will be played. The models
        of `sharing` are used where they fit, and remain its own to close.
        """
        self.plan, self.keyless, self._modelless = plan, keyless, modelless
        study = plan.study
        self.agent_files = agent_files(plan, keyless)
        self.redact = redactor(plan, self.agent_files.values())
        # One call to a plug-in may hold several calls to the model, each with its retries.
        self.plugin_timeout = TIMEOUT_FACTOR * (study.timeout or SERVED_TIMEOUT)
        # While the event loop is blocked no reply is read, so every call in flight times out.
        self.longest_block = min(self.plugin_timeout, max(study.timeout or SERVED_TIMEOUT, 60))
        self._endpoints: dict[str, Endpoint] = dict(sharing._endpoints) if sharing else {}
        self._built: list[BaseChatModel] = []  # a user's own model is theirs to close
        self._embedders: dict[str, Embedder] = {}
        self._priced: set[str] = set(sharing._priced) if sharing else set()
        self.cautions = list(plan.cautions)
        for variant in plan.variants:
            with within(study, variant.name):
                self[variant.name] = self._setup(variant)
        self._check_prices()
        self._separate_equal_identities()

    @property
    def design(self) -> Design:
        return self.plan.design((setup.variant for setup in self.values()), self.cautions)

    async def start(self, folder: Path) -> None:
        """Load what is slow to load, so that whatever is broken shows before the first call."""
        for endpoint in self._endpoints.values():
            if isinstance(endpoint.model, LocalChatModel):
                await asyncio.to_thread(endpoint.model.load)
        for setup in self.values():
            if setup.stores:
                await setup.stores.start(folder / "chroma")
            if setup.agents and setup.agents.service:  # it could do nothing without a request
                continue
            with within(self.plan.study, setup.plan.name):
                await self.preflight(setup, setup.stores.interface if setup.stores else Agent)

    async def preflight(self, setup: Setup, interface: type) -> None:
        """Refuses a plug-in that cannot be built, or that lacks a method. It costs no call."""
        if factory := setup.agent or (setup.stores and setup.stores.factory):
            context = partial(setup.context, trial=setup.plan.quartets[0][0])
            await preflight(factory, interface, context, self.redact, self.plugin_timeout)

    async def close(self) -> None:
        for model in self._built:
            await spec.close(model)
        for setup in self.values():
            if setup.stores:
                await asyncio.to_thread(setup.stores.close)
        for embedder in self._embedders.values():
            await asyncio.to_thread(embedder.close)

    def error_of(self, failure: Exception, ledger: Ledger) -> str:
        """What a trial records. A failure that would end every trial stops the run instead."""
        if isinstance(failure, RunStopped | InputError):
            ledger.stop(cause := self.redact(str(failure)))
            raise type(failure)(cause) from None
        message = failure.trial_message if isinstance(failure, Fault) else repr(failure)
        return self.redact(message)[:MAX_MESSAGE]

    def _setup(self, variant: VariantPlan) -> Setup:
        s, store, wording = variant.settings, variant.store, variant.quartets.settings.wording
        if s.model is None and s.agent is None and not self._modelless:
            raise InputError(
                "No model. Give --model SPEC, such as openai:gpt-4o-mini or sim:ideal."
            )
        endpoint = summariser = None
        if s.model is not None:
            endpoint = self.endpoint(s.model, s.model_options, s.base_url, wording, tested=True)
            if s.readout == "likelihood" and not (
                endpoint.lists_logprobs or spec.scores_choices(endpoint.model)
            ):
                raise InputError(
                    "readout: likelihood needs the log-probabilities of a local: or openai: model. "
                    f"For {spec.label(s.model)}, give --readout generate."
                )
        if store and store.calls_model:
            summariser = endpoint
            if s.summary_model is not None:
                options, url = s.summary_model_options, s.summary_base_url
                summariser = self.endpoint(s.summary_model, options, url, wording, tested=False)
        agents, file = None, self.agent_files.get(variant.name)
        if s.agent is not None:
            price = partial(self._price, tested=True)
            agents = load_agents(self.plan, variant, file, self.redact, self.plugin_timeout, price)
            self.cautions += agent_cautions(self.plan, variant, agents)
        setup = partial(Setup, intervention=load_intervention(variant), readers=readers(variant))
        if store is None:
            return setup(variant, endpoint, None, self._embedder(MINILM, {}), None, agents)
        embedder = self._embedder(store.profile.embedder, store.profile.embedder_options)
        unrelated = unrelated_notes(store.profile.unrelated, variant.quartets.settings)
        settle = store.profile.settle if s.settle is None else s.settle
        stores = Stores(
            store.profile, embedder, unrelated, self.redact, self.plugin_timeout, settle
        )
        replay = self.plan.study.replay
        if replay is None and self.plan.experiment.replays:
            replay = True
        return setup(variant, endpoint, summariser, embedder, stores, None, replay=replay)

    def endpoint(
        self,
        given: object,
        options: Mapping[str, Any],
        url: str | None,
        wording: Wording,
        tested: bool,
    ) -> Endpoint:
        """`tested`: a price that names no model is this one's."""
        reads = wording if isinstance(given, str) and given.startswith("sim:") else wording.cues
        key = digest(given if isinstance(given, str) else id(given), options, url, reads)
        if key in self._endpoints:
            return self._endpoints[key]
        rest = {name: value for name, value in options.items() if name not in spec.OWN_OPTIONS}
        if isinstance(given, str):
            simulated = partial(self.plan.experiment.simulated_reader, wording=wording)
            model = spec.chat_model(given, rest, url, simulated, self.keyless)
            self._built.append(model)
            if spec.drops_default_temperature(model, options):
                self.cautions.append(
                    f"{given} takes no temperature, so it samples at its provider's default, and "
                    "the same trial may get another answer next time. `replicates` measures that."
                )
        elif not isinstance(given, BaseChatModel):
            kind = type(given).__name__
            raise InputError(f"model: should be a spec or a LangChain BaseChatModel, not {kind}.")
        elif rest or url:
            raise InputError("base_url and model_options cannot change a model that is an object.")
        else:
            model = given
        study = self.plan.study
        self._endpoints[key] = Endpoint(
            model,
            spec.identity(model, options),
            redact=self.redact,
            price=self._price(spec.label(given), tested),
            timeout=study.timeout,
            retries=study.retries,
            fold_system=bool(options.get("fold_system")),
            json_schema=bool(options.get("json_schema", True)),
        )
        return self._endpoints[key]

    def _separate_equal_identities(self) -> None:
        """Two models may differ in what an identity cannot see. They must not share replies."""
        digests = Counter(endpoint.digest for endpoint in self._endpoints.values())
        for name, setup in self.items():
            for role, endpoint in enumerate((setup.endpoint, setup.summariser)):
                if endpoint and digests[endpoint.digest] > 1:
                    endpoint.digest = digest(endpoint.digest, name, role)

    def _embedder(self, given: object, options: Mapping[str, Any]) -> Embedder:
        key = digest(given if isinstance(given, str) else id(given), options)
        if key not in self._embedders:
            self._embedders[key] = embedder = Embedder.of(given, options)
            if not embedder.is_free:
                name = spec.label(given if isinstance(given, str) else embedder.inner)
                price = self._price(Path(name).name if ".py:" in name else name)
                embedder.count_requests(price, self.plan.study.retries, self.redact)
                if not (price or embedder.metered) and self.plan.study.prices:
                    self.cautions.append("The cost leaves out your embedder, which has no price.")
        return self._embedders[key]

    def _price(self, name: str, tested: bool = False) -> Price | None:
        """Of a model or an embedder."""
        study = self.plan.study
        if isinstance(study.prices, dict) or (tested and study.prices):
            self._priced.add(name)
        price = study.prices.get(name) if isinstance(study.prices, dict) else None
        price = study.prices if tested and isinstance(study.prices, Price) else price
        if price is None and study.max_cost is not None:
            raise InputError(
                f"max_cost needs the prices of {name}. Add to the study, per million tokens: "
                f'prices: {{"{name}": {{input: 0.15, output: 0.60}}}}. If it is free, give 0. '
                "For one model, --set prices.input=0.15 --set prices.output=0.60 does the same."
            )
        return price

    def _check_prices(self) -> None:
        prices = self.plan.study.prices
        if isinstance(prices, Price) and len(self._priced) > 1:
            raise InputError("prices: the variants use several models, so give prices by model.")
        if isinstance(prices, dict) and prices and not prices.keys() & self._priced:
            first = public(next(iter(prices)))
            raise InputError(
                f"prices: {first!r} is not in this run. {suggest(first, self._priced)}"
            )
