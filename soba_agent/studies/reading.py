"""Reads a study, lays the flags over it, and makes its paths absolute."""

import textwrap
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError
from soba_agent.inputs import bundled, read_yaml, validated
from soba_agent.inputs.secrets import is_secret, public
from soba_agent.plugins.http.agent_file import is_agent_file
from soba_agent.records import Level
from soba_agent.scenarios.files import is_folder_of_scenarios, is_scenario, located
from soba_agent.scenarios.format import as_list
from soba_agent.studies.profiles import anchored, anchored_profile, anchored_prompt, is_prompt_text
from soba_agent.studies.study import MAX_PLAYED, MAX_VARIANTS, VERBATIM, Study

ALIASES = {"prompt": "summary"}  # in a sweep


def read_study(study: str | Path | Mapping[str, Any] | None, flags: Mapping[str, Any]) -> Study:
    """A file, a bundled name or a mapping, with the flags that are not None laid over it.

    A scenario, or a folder of them, stands for the study that runs just that.
    """
    data: Any = study or {}
    base, where = Path.cwd(), "study"
    if is_scenario(study):
        data = {"name": str(data.get("name") or "scenario"), "scenarios": data}
    elif isinstance(study, str | Path) and is_folder_of_scenarios(study):
        data = {"name": Path(study).expanduser().resolve().name, "scenarios": Path(study)}
    elif isinstance(study, str | Path):
        path = bundled.find("study", study, bundled.STUDIES, ".yaml")
        data, base, where = read_yaml(path), path.resolve().parent, str(path)
        if data is None:
            raise InputError(f"{path}: the study is empty.")
        if is_scenario(data):
            data, base = {"name": path.stem, "scenarios": path}, Path.cwd()
        elif isinstance(data, Mapping):
            data = {"name": path.stem, **data}
            if not isinstance(data.get("facts"), str | None):  # here 1.10 would have become 1.1
                raise InputError(f"{path}: facts: should name a file of facts.")
            if any(isinstance(each, Mapping) for each in as_list(data.get("scenarios"))):
                raise InputError(f"{path}: scenarios: should name scenario files or folders.")
    data = _tidied(data, base, where)
    validated(Study, data, where)  # each on its own first, so that an error names the right place
    flags = _tidied({k: v for k, v in flags.items() if v is not None}, Path.cwd(), "")
    validated(Study, flags, "")
    data, flags = _with_first_model(data, where), _with_first_model(flags, "")
    if "model" in flags:
        data = {**data, "models": {}}
    whole = validated(Study, laid_over(data, flags), "")
    if (whole.size or 1) * whole.replicates > MAX_PLAYED:
        raise InputError(
            f"size times replicates is {(whole.size or 1) * whole.replicates:,}, "
            f"and the limit is {MAX_PLAYED:,}."
        )
    for key in flags:
        if key in {ALIASES.get(swept, swept) for swept in whole.sweep}:
            raise InputError(f"{key} would have no effect: the sweep sets it.")
        replaced = [key in own.model_fields_set for own in whole.variants.values()]
        if replaced and all(replaced) and not key.endswith(("options", "variables")):
            if key == "store" and all(map(_amends, (v.store for v in whole.variants.values()))):
                continue
            raise InputError(f"{key} would have no effect: every variant of {where} sets its own.")
    return whole


def provider_of(model: object) -> str | None:
    return model.partition(":")[0] if isinstance(model, str) else None


def _with_first_model(data: Mapping[str, Any], where: str) -> Mapping[str, Any]:
    """The first of `models` stands as `model`, so that a flag of either kind replaces both."""
    if "models" not in data:
        return data
    if not data["models"] or data.get("model") is not None:
        cause = "give either this or model" if data["models"] else "should name at least one model"
        raise InputError(f"{where}: models: {cause}.".removeprefix(": "))
    return {**data, "model": next(iter(data["models"].values()))}


def laid_over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Settings replace those beneath them, except that options and a store's keys add to them."""
    laid = {**under, **over}
    if variables := under.get("summary_variables"):
        laid["summary_variables"] = {**variables, **over.get("summary_variables", {})}
    for role in ("", "summary_", "teacher_"):
        model, url, options = (role + key for key in ("model", "base_url", "model_options"))
        if not laid.keys() & {model, options}:
            continue
        inherited = under.get(options, {})
        providers = {provider_of(under.get(model)), provider_of(laid.get(model))} - {None}
        if len(providers) > 1:  # one provider's address and key must not go to another
            inherited = {name: value for name, value in inherited.items() if not is_secret(name)}
            laid[url] = over.get(url)
        laid[options] = {**inherited, **over.get(options, {})}
    if _amends(over.get("store")) and (store := under.get("store")):
        laid["store"] = {
            **(store if isinstance(store, Mapping) else {"base": store}),
            **over["store"],
        }
    return laid


def _amends(store: object) -> bool:
    return isinstance(store, Mapping) and not store.keys() & {"base", "backend"}


def _tidied(data: Any, base: Path, where: str) -> Any:
    """Paths as seen from `base`, and variants as a mapping however they were written."""
    if not isinstance(data, Mapping):
        return data
    data = dict(data)
    for key in ("facts", "wording", "baseline"):
        if isinstance(data.get(key), str | Path):
            data[key] = base / Path(data[key]).expanduser()
    for key in data.keys() & {"model", "summary_model", "teacher_model"}:
        provider, _, name = data[key].partition(":") if isinstance(data[key], str) else 3 * [""]
        if provider == "local" and name and (base / name).is_dir():
            data[key] = f"local:{(base / name).resolve()}"
    if isinstance(data.get("models"), str):
        raise InputError(f"{where}: models: should be a list, as in [a, b].".removeprefix(": "))
    if isinstance(given := data.get("interventions"), str):
        data["interventions"] = [name.strip() for name in given.split(",")]
    for key, naming in (("model", _model_label), ("intervention", label)):
        if isinstance(given := data.get(several := f"{key}s"), list | tuple):
            given = _by_label(given, f"{where}: {several}".removeprefix(": "), naming)
        if isinstance(given, Mapping):
            data[several] = {str(k): _tidied({key: v}, base, where)[key] for k, v in given.items()}
    if "summary" in data:
        verbatim = data["summary"] in (None, VERBATIM)
        data["summary"] = VERBATIM if verbatim else anchored_prompt(data["summary"], base)
    if data.get("scenarios") is not None:
        data["scenarios"] = [located(each, base) for each in as_list(data["scenarios"])]
    if isinstance(given := data.get("system"), str | Path):
        is_text = isinstance(given, str) and is_prompt_text(given)
        data["system"] = (
            anchored_prompt(given, base) if is_text else base / Path(given).expanduser()
        )
    for key in data.keys() & {"agent", "experiment", "intervention", "reader"}:
        data[key] = anchored(data[key], base)
    if is_agent_file(data.get("agent")):
        data["agent"] = str(base / Path(data["agent"]).expanduser())
    if isinstance(given := data.get("sweep"), Mapping):
        data["sweep"] = {key: _swept(key, values, base, where) for key, values in given.items()}
    if "store" in data:
        data["store"] = anchored(anchored_profile(data["store"], base), base, bundled.STORES)
    if isinstance(data.get("variants"), list):
        data["variants"] = _by_name(data["variants"], where)
    if isinstance(variants := data.get("variants"), Mapping):
        data["variants"] = {str(k): _tidied(v or {}, base, where) for k, v in variants.items()}
    return data


def _swept(key: str, values: object, base: Path, where: str) -> object:
    """Any sequence of values, such as a range or an array, as a tidied list."""
    values = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(values, list | tuple | range):
        return values
    key, values = ALIASES.get(key, key), values[: MAX_VARIANTS + 1]
    if key == "embedder":
        return [anchored(value, base) for value in values]
    return [_tidied({key: value}, base, where)[key] for value in values]


def label(value: object) -> Level:
    """A setting's value, as variant names and frames give it."""
    if isinstance(value, Path) or is_agent_file(value):
        return Path(str(value)).name.split(".")[0]
    if isinstance(value, str) and is_prompt_text(value):
        return textwrap.shorten(value, 60, placeholder="…")
    if isinstance(value, str):
        return value.rpartition(":")[2] if ".py:" in value else public(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, list | tuple):
        return "+".join(str(label(each)) for each in value)
    inner = value.func if isinstance(value, partial) else value
    return str(getattr(inner, "__name__", type(inner).__name__)).strip("<>")


def _model_label(model: object) -> Level:
    """Two objects of one class are told apart by the models that they call."""
    return label(getattr(model, "model_name", None) or getattr(model, "model", None) or model)


def _by_label(values: Sequence[Any], where: str, label: Callable[[Any], Level]) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for value in values:
        if (name := str(label(value))) in named:
            raise InputError(f"{where}: two values would both be named {name!r}.")
        named[name] = value
    return named


def _by_name(variants: list[Any], where: str) -> dict[str, Any]:
    named: dict[str, Any] = {}
    for place, variant in enumerate(variants):
        here = f"{where}: variants[{place}]".removeprefix(": ")
        if not isinstance(variant, Mapping) or "name" not in variant:
            raise InputError(f"{here}: a variant in a list needs a `name`.")
        if (name := str(variant["name"])) in named:
            raise InputError(f"{here}: there is already a variant named {name!r}.")
        named[name] = {key: value for key, value in variant.items() if key != "name"}
    return named
