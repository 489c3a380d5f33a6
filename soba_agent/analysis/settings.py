"""The settings in which the sides of a comparison differ."""

import json
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from soba_agent.analysis.pairing import Side

MAX_VALUE = 60  # characters. A longer value is given by its start and a checksum
_OF_THE_VARIANT = {"name", "simulated", "plugin", "varied", "check", "most_draws", "stopped_at"}
_NAMES = "model_name", "model", "name"


def differing(
    sides: Sequence[Side], identities: Sequence[Mapping[str, Any]]
) -> list[dict[str, str]]:
    """For each side, its value of every setting that is not the same on all of them.

    An identity holds all that changes a variant's answers. Where a model, a prompt or an agent has
    another name, its other names and its text are left out.
    """
    every = [dict(_settings(*each)) for each in zip(sides, identities or repeat({}), strict=False)]
    keys = sorted({key for each in every for key in each})
    found = [key for key in keys if len({each.get(key, "none") for each in every}) > 1]

    said = {f"{whole}.{part}" for whole in found for part in (*_NAMES, "type", "text", "source")}
    return [{key: each.get(key, "none") for key in found if key not in said} for each in every]


def _settings(side: Side, identity: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    variant = side.variant.model_dump(mode="json", exclude=_OF_THE_VARIANT)
    store = dict(identity.get("store") or {})
    parts = {**identity, "store": store, "summary": {"text": store.pop("summary", None)}}
    if (writer := store.pop("summary_model", None)) not in (None, identity.get("model")):
        parts["summary_model"] = writer
        variant["summary_model"] = next(filter(None, map(writer.get, _NAMES)), writer)
    for scenario in side.table.experiment.scenarios:
        if {*scenario.sources}.isdisjoint(side.variant.sources):  # it was not played
            parts.pop(f"scenario {scenario.sources[0]}", None)
    for key, value in (*_flat(parts), *variant.items()):
        if value not in (None, {}, []):
            yield key, _shown(value)


def _flat(data: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """By one level."""
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from ((f"{key}.{inner}", each) for inner, each in value.items())
        else:
            yield key, value


def _shown(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    checksum = zlib.crc32(ascii(text).encode())
    return text if len(text) <= MAX_VALUE else f"{text[:30]}… ({checksum:08x})"
