"""An identity that release 39a2e9d stored, as it would be written today."""

import json
import re
from collections.abc import Iterator
from typing import Any

from soba_agent.hashing import digest
from soba_agent.inputs import placeholders
from soba_agent.inputs.key_scan import without_named_keys
from soba_agent.inputs.secrets import is_secret, public, slow_digest
from soba_agent.plugins.http.agent_file import AgentFile, Request

Identity = dict[str, Any]
# Entries of an identity that hold digests, by place.
DIGESTS = (
    *("agent_uses", "store_uses", "embedder_uses", "experiment_code", "intervention_code"),
    *("model_options", "summary_model_options", "store_options", "embedder_options"),
    "teacher_model_options",
)
_SETTINGS = ("model", "summary_model", "teacher_model", "options")  # which may hold a key
_QUICK = re.compile("[0-9a-f]{8}")


def upgraded(then: Identity, now: Identity, agent_file: str | None = None) -> Identity:
    """What it did not record is taken from `now`.

    `agent_file` is the digest that release 39a2e9d would take of today's agent file.
    """
    if "withheld" in then:
        return then
    found = _without_keys(then)
    for entry in filter(then.get, DIGESTS):
        places = then[entry].items()
        found[entry] = {p: slow_digest(d) if _QUICK.fullmatch(d) else d for p, d in places}
    for entry, place in _unrecorded(then, now):
        if entry in then:
            found[entry] = {**(found[entry] or {}), place: now[entry][place]}
    if agent_file and (then["agent"] or {}).get("source") == agent_file:
        found |= {entry: now[entry] for entry in ("agent", "agent_uses")}
    return found


def unchecked(then: Identity, now: Identity, agent_file: str | None = None) -> Iterator[str]:
    """The places that cannot be compared, since the folder has no record of them."""
    for entry, place in _unrecorded(then, now):
        if not (agent_file and entry == "agent_uses") or "headers." in place:
            yield f"{entry}.{place}"


def agent_file_digest(file: AgentFile) -> str:
    """By which release 39a2e9d knew it. It is compared, and never stored."""
    return digest(file.reply, {kind: _as_digested(each) for kind, each in file.requests.items()})


def _as_digested(request: Request) -> object:
    text = json.dumps(request.model_dump(mode="json", exclude={"headers", "method"}))
    text = re.sub(r"\$\{(\w+)\}", lambda name: name[1] if is_secret(name[1]) else name[0], text)
    parts = request.verb, request.headers, placeholders.filled(json.loads(text), {})
    return without_named_keys(parts)


def _unrecorded(then: Identity, now: Identity) -> Iterator[tuple[str, str]]:
    for entry in DIGESTS if "store" in then else ("agent_uses", "model_options"):
        for place in now.get(entry) or ():
            # Brackets mark a header, a variable or a part of an address.
            if entry not in then or ("withheld" not in then and place.endswith("]")):
                yield entry, place


def _without_keys(entries: Identity) -> Identity:
    found = entries | {name: public(entries[name]) for name in _SETTINGS if name in entries}
    return found | {n: _without_keys(found[n]) for n in ("store", "embedder") if found.get(n)}
