"""Describes a run in run.json, and decides whether a folder holds the same run."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from soba_agent.analysis.sequential import FIRST_LOOK
from soba_agent.errors import InputError
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import public
from soba_agent.records import Declaration, Design, Price, Variant
from soba_agent.runs.folder.extending import at_old_length, extended_parts, why_not_extended
from soba_agent.runs.folder.format1.identity import DIGESTS, agent_file_digest, unchecked, upgraded
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.paths import JOURNAL, MANIFEST, RESULTS, TRACES
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.rescoring import ALIASES, changes_under
from soba_agent.runs.setups import Setups
from soba_agent.scoring.replies import RULES

_PACKAGES = (
    "soba-agent chromadb langchain-core langchain-openai langchain-anthropic langchain-ollama "
    "langgraph numpy onnxruntime torch transformers"
)
_MAX_SHOWN = 8


def describe(setups: Setups) -> Manifest:
    study = setups.plan.study
    versions = {}
    for package in _PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    settings = {name: _plain(value) for name, value in study if name not in ("facts", "variants")}
    settings["variants"] = {
        name: {key: _plain(getattr(variant, key)) for key in sorted(variant.model_fields_set)}
        for name, variant in study.variants.items()
    }
    experiment = {"experiment_code": setups.plan.experiment_source}
    identity = {name: setup.identity | experiment for name, setup in setups.items()}
    facts = digest([fact.identity for fact in setups.plan.facts or ()])
    stamps = {
        variant.name: dict.fromkeys(
            variant.protocols, digest(identity[variant.name], facts, length=8)
        )
        for variant in setups.plan.variants
    }
    return Manifest(
        design=setups.design,
        declaration=Declaration(**setups.plan.experiment.declaration.model_dump()),
        study=public(settings),
        command=setups.plan.command,
        identity=json.loads(json.dumps(identity)),  # as it will be when read back
        facts=setups.plan.facts,
        versions=versions,
        stamps=stamps,
        scoring=RULES,
        agent_files={name: agent_file_digest(file) for name, file in setups.agent_files.items()},
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Price):
        return value.model_dump()
    return value.name if isinstance(value, Path) else value


def continued(folder: Folder, new: Manifest) -> Manifest:
    """The manifest with which a run goes on in a folder. It may grow, but never lose results."""
    new = new.gated(Path(new.design.baseline), folder.path) if new.design.baseline else new
    used = [n for n in (RESULTS, TRACES, JOURNAL) if (folder.path / n).exists()]
    if not (folder.path / MANIFEST).exists():
        if used:
            raise InputError(
                f"{folder.path} holds a {used[0]} but no {MANIFEST}. Give another --out."
            )
        return new
    old = folder.manifest
    if folder.holds_only_errors():  # the plug-in may be another one now, or have been mended
        return new.with_checks(
            {
                each.name: each.check
                for each in old.design.variants
                if old.identity[each.name] == new.identity.get(each.name) and not each.failed_check
            }
        )
    check_revision(folder, new)
    begun = 1 + max(folder.quartets, default=-1)
    if differences := list(_differences(folder, new, begun)):
        heading = f"{folder.path} holds a different run. Undo this, or give --fresh or"
        has_aliases = any(alias in line for line in differences for alias in ALIASES)
        hint = f"To apply new aliases: soba rescore {folder.path} --facts FILE"
        raise refusal(heading, differences, *[hint] * has_aliases)
    if places := list(_unchecked(old, new)):
        logging.getLogger("soba_agent").warning(
            "This folder is from an earlier release, so these could not be checked: %s. If one has "
            "changed since the run began, its results are stale: give --fresh.",
            ", ".join(places),
        )
    stamps = {name: dict(each) for name, each in new.stamps.items()}
    for variant in old.design.variants:  # what has begun keeps its stamp, or its lack of one
        for protocol in variant.protocols:
            del stamps[variant.name][protocol]
        stamps[variant.name] |= old.stamps.get(variant.name, {})
    for name, protocol in extended_parts(old, new):
        stamps[name][protocol] = new.stamps[name][protocol]
    kept = {"stamps": stamps, **old.model_dump(include={"scoring", "tainted", "replays_summaries"})}
    if old.scoring < RULES:
        found = changes_under(folder, old)
        kept["misread"] = found.results
        kept["scoring"] = old.scoring if found.results or found.without_transcript else RULES
    design = _going_on(
        old.design, new.design.model_copy(update={"size": max(new.design.size, begun)})
    )
    checks = {variant.name: variant.check for variant in old.design.variants}
    return new.model_copy(update={"design": design, **kept}).with_checks(checks)


def _going_on(old: Design, new: Design) -> Design:
    """A run that has been looked at keeps that size as its horizon, so later looks are stricter.

    What it had stopped stays so if it is asked the same, until the driver looks again.
    """
    if not new.horizon:
        return new
    horizon = old.horizon or (min(old.size, new.size) if old.size >= FIRST_LOOK else new.size)
    asked = {"compare_on", "tolerance", "baseline", "replicates"}
    is_same = (
        old.model_dump(include=asked) == new.model_dump(include=asked) and old.parts == new.parts
    )
    return new.model_copy(update={"horizon": horizon}).with_stops(old.stops if is_same else {})


def check_revision(folder: Folder, new: Manifest) -> None:
    old, now = folder.manifest.design, new.design
    if old.experiment == now.experiment and old.variants[0].revision != now.variants[0].revision:
        raise InputError(
            f"{folder.path} holds a run of an earlier design of the {old.experiment} experiment. "
            "It still opens, but cannot go on. Give --fresh, or another --out."
        )


def refusal(heading: str, differences: list[str], *hints: str) -> InputError:
    return InputError("\n".join([f"{heading} another --out:", *indented(differences), *hints]))


def indented(differences: list[str]) -> list[str]:
    """The first few, for a message."""
    more = len(differences[_MAX_SHOWN:])
    return [f"  {line}" for line in differences[:_MAX_SHOWN] + [f"and {more} more"] * bool(more)]


def _unchecked(old: Manifest, new: Manifest) -> Iterator[str]:
    for name, then in old.identity.items():
        yield from unchecked(then, new.identity[name], new.agent_files.get(name))


def _differences(folder: Folder, new: Manifest, begun: int) -> Iterator[str]:
    old, longer = folder.manifest, {name for name, _ in extended_parts(folder.manifest, new)}
    if new.design.experiment != old.design.experiment:
        yield f"experiment: was {old.design.experiment}, is now {new.design.experiment}"
        return
    if new.design.replicates < old.design.replicates:
        yield f"replicates: was {old.design.replicates}, is now {new.design.replicates}"
    now = {variant.name: variant for variant in new.design.variants}
    for variant in old.design.variants:
        name = variant.name
        prefix = f"{name}: " if len(old.design.variants) > 1 else ""
        if name not in now:
            hint = " (a run without variants has this one)" if name == "default" else ""
            yield f"variant {name!r} is in the folder, but not in the study{hint}"
        elif not set(variant.protocols) <= set(now[name].protocols):
            was, is_now = " and ".join(variant.protocols), " and ".join(now[name].protocols)
            yield f"{prefix}protocol: was {was}, is now {is_now}"
        elif not set(variant.sources) <= set(now[name].sources):
            was, is_now = ", ".join(variant.sources), ", ".join(now[name].sources)
            yield f"{prefix}sources: was {was}, is now {is_now}"
        elif name in longer and (why := why_not_extended(folder, variant)):
            yield f"{prefix}the trials cannot be made longer: {why}"
        else:
            found = identity_changes(old, new, name, variant if name in longer else None)
            yield from (prefix + line for line in found)
    if (old.facts is None) != (new.facts is None):
        yield "facts: " + ("were the user's own" if old.facts else "were invented")
    elif old.facts and new.facts:
        if len(new.facts) < (used := begun * old.design.subjects):
            yield f"facts: the folder has results for {used}, and there are now {len(new.facts)}"
        planned = old.facts[: old.design.size * old.design.subjects]
        for row, (a, b) in enumerate(zip(planned, new.facts, strict=False), 1):
            yield from changes(f"fact {row}", a.identity, b.identity)


def identity_changes(
    old: Manifest, new: Manifest, name: str, shorter: Variant | None = None
) -> Iterator[str]:
    """Of one variant. `shorter`: as it was, if its trials are being made longer."""
    then = upgraded(old.identity[name], new.identity[name], new.agent_files.get(name))
    # A store is new when the memory protocol is added, and that changes no old answer.
    same = {key: new.identity[name].get(key) for key in old.identity[name]}
    return changes("", then, at_old_length(same, shorter) if shorter else same)


def changes(path: str, old: Any, new: Any) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            yield from changes(f"{path}.{key}".lstrip("."), old.get(key), new.get(key))
    elif old != new and path.partition(".")[0] in DIGESTS:
        yield f"{path}: has changed"
    elif old != new:
        a, b = (json.dumps(value, ensure_ascii=False) for value in (old, new))
        alike = next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), 0)
        start = max(0, alike - 40)
        yield f"{path}: was {_excerpt(a, start)}, is now {_excerpt(b, start)}"


def _excerpt(text: str, start: int) -> str:
    return "..." * bool(start) + text[start : start + 100] + "..." * (len(text) > start + 100)
