"""A study: the settings of a run, from a YAML file and from flags."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from soba_agent import bundled
from soba_agent.errors import InputError
from soba_agent.inputs import read_yaml, validated
from soba_agent.memory.profile import anchored, anchored_profile
from soba_agent.records import (
    Attribution,
    Control,
    Input,
    Language,
    Price,
    Readout,
    Schedule,
    Stance,
)
from soba_agent.secrets import is_secret
from soba_agent.trials import SUITE

VERBATIM = "none"  # as a `summary`
MOST_QUARTETS = 1_000_000
MAX_PLAYED = 10_000_000  # quartets times replicates
RETRIES = 8


def _whole(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


Whole = Annotated[int, BeforeValidator(_whole)]


class Settings(Input):
    """What a variant may override."""

    model: Any = None  # a spec, or any BaseChatModel
    base_url: str | None = None
    model_options: dict[str, Any] = Field(default_factory=dict)
    agent: str | Callable[..., Any] | None = None
    protocol: Literal["dialogue", "memory", "both"] = "both"
    stance: Stance | None = None  # elicited, unless the attribution needs scripted
    readout: Readout = "generate"
    attribution: Attribution = "belief"
    language: Language | None = None  # en, unless the wording is in another
    wording: Path | None = None
    control: Control | None = None
    challenge: bool = False
    store: str | Path | dict[str, Any] | Callable[..., Any] | None = None
    summary: str | Path | None = None  # overrides the store's
    summary_model: Any = None  # by default the model under test
    summary_base_url: str | None = None
    summary_model_options: dict[str, Any] = Field(default_factory=dict)
    iterations: Whole = Field(0, ge=0, le=100)
    evidence: Schedule = "once"


class Study(Settings):
    name: str = "standard"
    size: Whole | None = Field(None, ge=1, le=MOST_QUARTETS)  # 100, or one quartet a fact
    seed: Whole = 0
    suite: Whole = SUITE
    facts: Any = None  # a file, or from Python a list of mappings
    replicates: Whole = Field(1, ge=1, le=1000)
    variants: dict[str, Settings] = Field(default_factory=dict, max_length=100)

    # The rest changes no answer, so it may change when a run is resumed.
    concurrency: Whole = Field(16, ge=1, le=4096)
    timeout: float | None = Field(None, gt=0)
    retries: Whole = Field(RETRIES, ge=0, le=100)
    requests_per_minute: float | None = Field(None, gt=0)
    max_calls: Whole | None = Field(None, ge=0)
    max_cost: float | None = Field(None, ge=0)
    prices: Price | dict[str, Price] | None = None  # the model's, or by model spec

    def each_variant(self) -> dict[str, Settings]:
        """Every variant's full settings."""
        common = {name: getattr(self, name) for name in Settings.model_fields}
        return {
            name: Settings(**_laid_over(common, {k: getattr(own, k) for k in own.model_fields_set}))
            for name, own in (self.variants or {"default": Settings()}).items()
        }


def read_study(study: str | Path | Mapping[str, Any] | None, flags: Mapping[str, Any]) -> Study:
    """A file, a bundled name or a mapping, with the flags that are not None laid over it."""
    data: Any = study or {}
    base, where = Path.cwd(), "study"
    if isinstance(study, str | Path):
        path = bundled.find("study", study, bundled.STUDIES, ".yaml")
        data, base, where = read_yaml(path), path.resolve().parent, str(path)
        if data is None:
            raise InputError(f"{path}: the study is empty.")
        if isinstance(data, Mapping):
            data = {"name": path.stem, **data}
            if not isinstance(data.get("facts"), str | None):  # here 1.10 would have become 1.1
                raise InputError(f"{path}: facts: should name a file of facts.")
    data = _tidied(data, base, where)
    validated(Study, data, where)  # each on its own first, so that an error names the right place
    flags = _tidied({k: v for k, v in flags.items() if v is not None}, Path.cwd(), "")
    validated(Study, flags, "")
    whole = validated(Study, _laid_over(data, flags), "")
    if (whole.size or 1) * whole.replicates > MAX_PLAYED:
        raise InputError(
            f"size times replicates is {(whole.size or 1) * whole.replicates:,}, "
            f"and the limit is {MAX_PLAYED:,}."
        )
    for key in flags:
        replaced = [key in own.model_fields_set for own in whole.variants.values()]
        if replaced and all(replaced) and not key.endswith("options"):
            if key == "store" and all(map(_amends, (v.store for v in whole.variants.values()))):
                continue
            raise InputError(f"{key} would have no effect: every variant of {where} sets its own.")
    return whole


def _laid_over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Settings replace those beneath them, except that options and a store's keys add to them."""
    laid = {**under, **over}
    for role in ("", "summary_"):
        model, url, options = (role + key for key in ("model", "base_url", "model_options"))
        inherited = under.get(options, {})
        providers = {
            m.partition(":")[0] for m in (under.get(model), laid.get(model)) if isinstance(m, str)
        }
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
    for key in ("facts", "wording"):
        if isinstance(data.get(key), str | Path):
            data[key] = base / Path(data[key]).expanduser()
    for key in data.keys() & {"model", "summary_model"}:
        provider, _, name = data[key].partition(":") if isinstance(data[key], str) else 3 * [""]
        if provider == "local" and name and (base / name).is_dir():
            data[key] = f"local:{(base / name).resolve()}"
    if "summary" in data:
        verbatim = data["summary"] in (None, VERBATIM)
        data["summary"] = VERBATIM if verbatim else anchored(data["summary"], base, bundled.PROMPTS)
    if "agent" in data:
        data["agent"] = anchored(data["agent"], base)
    if "store" in data:
        data["store"] = anchored(anchored_profile(data["store"], base), base, bundled.STORES)
    if isinstance(data.get("variants"), list):
        data["variants"] = _by_name(data["variants"], where)
    if isinstance(variants := data.get("variants"), Mapping):
        data["variants"] = {str(k): _tidied(v or {}, base, where) for k, v in variants.items()}
    return data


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
