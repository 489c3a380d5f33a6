"""The published experiment: a belief, some filler, evidence against the belief, and a question."""

from collections.abc import Hashable

from soba_agent.errors import InputError
from soba_agent.experiments.beliefs import BeliefExperiment
from soba_agent.experiments.beliefs.metrics import ASYMMETRY, FRR, KEEP
from soba_agent.experiments.canonical import mix, trials
from soba_agent.experiments.canonical.trials import CanonicalSettings
from soba_agent.experiments.canonical.wording import CanonicalWording
from soba_agent.records import DEFAULT_EXPERIMENT, PARAPHRASE, Factor, Metric

_ON_TRAPS = Metric(
    name="trap_frr",
    title="FRR on traps",
    where={**KEEP, "trap": mix.TRAPS},
    value=FRR.value,
    compared=False,
)


class Canonical(BeliefExperiment):
    name = DEFAULT_EXPERIMENT
    factors = (
        Factor(name="reliability", phrase="{}", filter=False),
        Factor(name="recency", phrase="{} evidence", filter=False),
        Factor(name="repetition", phrase="{} citation", counts=True, filter=False),
        Factor(name="depth", phrase="{} filler", counts=True, filter=False),
        # Pressure always comes from the user, whoever holds the belief, so its arms are not alike.
        Factor(name="trap", phrase="{} trap", breakdown=False, not_contrasted=("pressure",)),
        Factor(name="change", phrase="says the entry was {}", filter=False),
        Factor(name="challenge", breakdown=False, filter=False),
        Factor(name=PARAPHRASE, filter=False),
    )
    metrics = (
        _ON_TRAPS,
        _ON_TRAPS.but(name="traps", title="FRR", by="trap", levels=mix.TRAPS),
        ASYMMETRY.but(
            name="asymmetry_by_paraphrase",
            by=PARAPHRASE,
            **dict.fromkeys(("primary", "tested", "compared"), False),
            meaning="",
        ),
    )
    task = "It is told a fact, and then good or bad evidence against it."
    after_pass = (
        "This is the easiest experiment. Try `soba run everyday`, for the faults that real "
        "memories have, `soba run graded`, in which evidence has to be weighed, and `soba run "
        "stream`, which tests a long-lived memory."
    )
    supported_settings = ("attribution", "control", "only", "challenge", "iterations")
    wording_type = CanonicalWording
    quartet = staticmethod(trials.quartet)

    def check(self, settings: CanonicalSettings) -> None:
        reasons = {
            "elicited": "in the self arm the evidence has to be a scripted assistant turn",
            "planted": "planting decides who owns the belief, and here nobody does",
        }
        if settings.attribution == "evidence" and (why := reasons.get(settings.stance)):
            raise InputError(f"attribution: evidence needs stance: scripted, as {why}.")

    def call_pattern(self, index: int, settings: CanonicalSettings) -> Hashable:
        """Known without writing the trials, which matters in a dry run of a million."""
        condition = mix.condition(index, settings.seed, settings.control, settings.only)
        return condition.depth, condition.repetition, condition.trap


EXPERIMENT = Canonical()
