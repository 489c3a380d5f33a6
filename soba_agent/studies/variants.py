"""A study's variants: for each model, at each point of the sweep, and with each intervention."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple

from soba_agent.errors import InputError, suggest
from soba_agent.inputs import validated
from soba_agent.inputs.secrets import is_secret
from soba_agent.plugins.http.agent_file import is_agent_file
from soba_agent.records import Level
from soba_agent.studies.reading import ALIASES, label, laid_over, provider_of
from soba_agent.studies.study import MAX_VARIANTS, Settings, Study

_OF_THE_STORE = (
    *("k", "note_tokens", "note_per", "update", "summarise", "unrelated", "embedder"),
    *("admit", "stamp", "rebuild_every"),
)
_NOT_SWEPT = (  # endings
    *("protocol", "topics", "leads", "batch_sizes", "probes"),
    *("intervention", "base_url", "options", "variables"),
)
_SWEPT = (
    *(key for key in Settings.model_fields if not key.endswith(_NOT_SWEPT)),
    *_OF_THE_STORE,
    *ALIASES,
)


class Expanded(NamedTuple):
    settings: Settings  # in full
    varied: Mapping[str, Level]  # its point in the sweep


def each_variant(study: Study) -> dict[str, Expanded]:
    """By name, such as "rolling, k=2, correction". The first is the baseline."""
    common = {name: getattr(study, name) for name in Settings.model_fields}
    interventions = {"": None, **study.interventions}
    if given := common.pop("intervention"):
        interventions[str(label(given))] = given
    variants, models = study.variants or {"": Settings()}, study.models or {"": study.model}
    if math.prod(map(len, (variants, models, interventions, *study.sweep.values()))) > MAX_VARIANTS:
        raise InputError(f"The study has more variants than the limit of {MAX_VARIANTS}.")
    _check_sweep(study)
    _check_models(study)
    found = {}
    for (tested, model), (name, own), values, (acting, intervention) in product(
        models.items(), variants.items(), product(*study.sweep.values()), interventions.items()
    ):
        overrides = {key: getattr(own, key) for key in own.model_fields_set}
        settings = laid_over({**common, "model": model}, overrides)
        point = dict(zip(study.sweep, values, strict=True))
        for key in sorted(point, key=lambda key: key != "store"):  # other keys may change it
            settings = laid_over(settings, _as_setting(key, point[key]))
        if intervention and own.intervention:
            raise InputError(f"variant {name!r} has an intervention, and cannot take {acting} too.")
        settings |= {"intervention": intervention} if intervention else {}
        if is_agent_file(settings["agent"]):  # a study's model may be for its other variants
            settings["model"] = None
        varied = {key: label(value) for key, value in point.items()}
        parts = tested, name, *(f"{key}={value}" for key, value in varied.items()), acting
        if (whole := ", ".join(filter(None, parts)) or "default") in found:
            raise InputError(f"Two variants would both be named {whole!r}.")
        varied |= {"model": tested} if study.models else {}
        found[whole] = Expanded(validated(Settings, settings, "sweep"), varied)
    return found


def _as_setting(key: str, value: object) -> dict[str, Any]:
    return {"store": {key: value}} if key in _OF_THE_STORE else {ALIASES.get(key, key): value}


def _check_models(study: Study) -> None:
    if study.models and any("model" in own.model_fields_set for own in study.variants.values()):
        raise InputError("models runs every variant on each model, so no variant may set its own.")
    if study.models and "model" in study.sweep:
        raise InputError("models and a sweep of model are one setting. Give one of them.")
    has_address = study.base_url or any(map(is_secret, study.model_options))
    if has_address and len({provider_of(model) for model in study.models.values()}) > 1:
        raise InputError(
            "models: these are from several providers, so one base_url or key cannot serve them "
            "all. Give each model a variant of its own, with its own address."
        )


def _check_sweep(study: Study) -> None:
    keys = [ALIASES.get(key, key) for key in study.sweep]
    for key in study.sweep:
        if key not in _SWEPT:
            raise InputError(f"sweep: {key!r} cannot be swept. {suggest(key, _SWEPT)}")
        if keys.count(ALIASES.get(key, key)) > 1:
            raise InputError("sweep: prompt and summary are one setting. Give one of them.")
        if key in _OF_THE_STORE and study.protocol == "dialogue":
            raise InputError(f"sweep: {key} would have no effect, since protocol is dialogue.")
