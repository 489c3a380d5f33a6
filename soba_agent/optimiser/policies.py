"""The changes to a store's profile that `soba fix` tries."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from soba_agent.memory.profile import CONFIRMING, EVERYONE, USUAL_REBUILD
from soba_agent.records import Scenario
from soba_agent.studies.plan import VariantPlan

Change = dict[str, Any]  # keys of a profile
PROMPTS = {  # the bundled ones, by the `update` for which they are written
    "append": ("provenance", "trajectory", "facts", "counts"),
    "rewrite": ("evidence", "rolling", "consolidation"),
}
MOST_COMBINED = 3  # changes in one candidate


def single_changes(variant: VariantPlan, trials: Sequence[Scenario]) -> Iterator[Change]:
    """Those that could make a difference to these trials. Of two equals, the earlier wins."""
    assert variant.store
    profile, steps = variant.store.profile, [step for trial in trials for step in trial.steps]
    written = [[s.thread for s in trial.steps if s.write_to_memory] for trial in trials]
    changes: list[Change] = [{"admit": ("user", "tool")}]
    if any(len({*threads}) < len(threads) for threads in written):
        changes.append({"admit": CONFIRMING})
    if any(step.tool for step in steps):
        changes.append({"admit": ("user", "assistant")})
    changes += [{"admit": EVERYONE}, {"stamp": True}, {"rebuild_every": USUAL_REBUILD}]
    if max(map(len, written)) <= 2 * USUAL_REBUILD:  # in a longer trial, it would cost too much
        changes.append({"rebuild_every": 1})
    if not profile.writes_notes:
        plain = {"summary_notes": None} if profile.summary_notes else {}
        prompts: list[str | None] = [*PROMPTS[profile.update]]
        prompts += [None] * (profile.update == "append" and not variant.settings.summary_model)
        changes += ({"summary": prompt, **plain} for prompt in prompts)
    return (each for each in changes if any(getattr(profile, k) != v for k, v in each.items()))


def combined(changes: Sequence[Mapping[str, Any]]) -> list[Change]:
    """Of the first change to each key, since they come in the order of their merit."""
    firsts = [*{next(iter(each)): each for each in reversed(changes)}.values()]
    firsts = [each for each in changes if each in firsts][:MOST_COMBINED]
    groups = (some for n in range(2, MOST_COMBINED + 1) for some in combinations(firsts, n))
    return [{key: value for each in some for key, value in each.items()} for some in groups]
