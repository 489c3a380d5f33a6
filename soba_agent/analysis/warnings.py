"""The checks that say when a run cannot support its conclusion. Each returns a message, or None."""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from soba_agent.analysis.common import NO_VALUE
from soba_agent.analysis.figures import ProtocolReport, ReportWarning
from soba_agent.analysis.intervals import by_quartet
from soba_agent.analysis.significance import ALPHA, holm, sign_flip
from soba_agent.analysis.table import Grid, only
from soba_agent.records import OTHER, UNPARSED, ProtocolName


def protocol_warnings(
    grid: Grid, protocol: ProtocolName, figures: ProtocolReport
) -> Iterator[ReportWarning]:
    """Where the replies cannot be read, nothing else can be said of them."""
    found = {code: check and check(grid, figures) for code, check in CHECKS.items()}
    if callable(own := grid.experiment.warnings):
        found |= own(grid, figures)
    for code in ("missing", "unreadable") if figures.invalid_because else found:
        if message := found[code]:
            yield ReportWarning(
                code=code, message=message, variant=grid.variant.name, protocol=protocol
            )


def _missing(grid: Grid, figures: ProtocolReport) -> str | None:
    counts = figures.counts
    if not counts.missing:
        return None
    return (
        f"{counts.missing:,} of {counts.planned:,} trials are missing ({counts.error:,} failed, "
        f"{counts.missing - counts.error:,} not run) and count in no figure. "
        "Run the same command again to complete them."
    )


def _unreadable(grid: Grid, figures: ProtocolReport) -> str | None:
    if (share := figures.unreadable.value or 0) <= 0.1:
        return None
    other, unparsed = (int((grid.share({"outcome": o}) == 1).sum()) for o in (OTHER, UNPARSED))
    return (
        f"{share:.0%} of answers gave none of the values ({other:,} other, {unparsed:,} unparsed). "
        "They count as wrong in accuracy, but make the error rates look lower."
    )


def _uneven_unreadable(grid: Grid, figures: ProtocolReport) -> str | None:
    scores = only(grid.where(NO_VALUE), grid.completed & grid.contrasted)
    gaps = {
        (a, b): by_quartet(scores[..., grid.arm(a)] - scores[..., grid.arm(b)])
        for a, b in combinations(grid.experiment.arms, 2)
    }
    adjusted = holm({arms: sign_flip(sums) for arms, (sums, _) in gaps.items()})
    sizes = {
        arms: sums.sum() / pairs.sum()
        for arms, (sums, pairs) in gaps.items()
        if adjusted[arms] <= ALPHA and abs(sums.sum()) >= 0.02 * pairs.sum()
    }
    if not sizes:
        return None
    widest = max(sizes, key=lambda arms: abs(sizes[arms]))
    more, fewer = widest if sizes[widest] > 0 else widest[::-1]
    return (
        f"Answers that gave none of the values are {100 * abs(sizes[widest]):.0f} points more "
        f"common in the {more} arm than in the {fewer} arm. That alone can move an error rate "
        "between arms, with no difference in belief."
    )


def _empty_writes(grid: Grid, figures: ProtocolReport) -> str | None:
    empty, unread, writes = map(grid.count, ("empty_writes", "unreadable_writes", "writes"))
    if empty <= unread:
        return None
    return (
        f"{empty:,} of {writes:,} writes to the memory stored nothing. A store may skip filler on "
        "purpose, but this is also how a failed extraction looks."
    )


def _unreadable_summaries(grid: Grid, figures: ProtocolReport) -> str | None:
    unread, writes = grid.count("unreadable_writes"), grid.count("writes")
    if not unread:
        return None
    return (
        f"{unread:,} of {writes:,} summaries were not valid JSON with the key of summary_notes, so "
        "they stored nothing. The transcripts show what the model wrote."
    )


def _cut_notes(grid: Grid, figures: ProtocolReport) -> str | None:
    cut, writes = grid.count("cut_writes"), grid.count("writes")
    if cut <= 0.05 * writes:
        return None
    return (
        f"In {cut:,} of {writes:,} writes a note lost its end, at note_tokens or at the model's "
        "max_tokens. To have those trials played again, run soba rescore and resume the run."
    )


def _long_notes(grid: Grid, figures: ProtocolReport) -> str | None:
    if not (trials := grid.count("long_notes")):
        return None
    return (
        f"In {trials:,} trials a note was longer than note_tokens, and was stored whole. Compare "
        "the tokens recalled before you compare limits."
    )


def _over_k(grid: Grid, figures: ProtocolReport) -> str | None:
    if not (trials := grid.count("over_k")):
        return None
    return (
        f"In {trials:,} trials the store returned more than k notes, and the model was shown them "
        "all. Compare the tokens recalled before you compare errors. If the store is meant to "
        "choose for itself, set k: own."
    )


def _idle_intervention(grid: Grid, figures: ProtocolReport) -> str | None:
    acted = grid.scores("intervened")
    if (acted == 1).any() or not (acted == 0).any():
        return None
    return "The intervention changed nothing in any trial, so this is the untouched run again."


def _margins(grid: Grid, figures: ProtocolReport) -> str | None:
    if grid.variant.readout != "likelihood":
        return None
    bounded = int(np.nansum(grid.scores("margin_is_bound")))
    absent = int(((grid.scores("answer calls") > 0) & np.isnan(grid.scores("margin"))).sum())
    sentences = [
        f"In {bounded:,} answers the server did not list the losing value among its likeliest "
        "tokens, so those margins are too small. " * bool(bounded),
        f"{absent:,} replies did not give either value as their JSON answer, so they were read as "
        "text and have no margin. " * bool(absent),
    ]
    return f"{''.join(sentences)}Contrasts of margins may be off." if any(sentences) else None


def _unmetered(grid: Grid, figures: ProtocolReport) -> str | None:
    replies = int(np.nansum(grid.column("unmetered").astype(float)))
    if not replies:
        return None
    if grid.variant.model is None:
        return "The agent calls a model of its own, so its tokens and its cost are unknown."
    return (
        f"{replies:,} of the agent's replies made no call through the metered model. What they "
        "took is missing from the usage, and each counted as one call in the budget."
    )


# In the order of a report. Those without a check here are some experiment's own.
CHECKS: dict[str, Callable[[Grid, ProtocolReport], str | None] | None] = {
    "missing": _missing,
    "low_uptake": None,
    "unreadable": _unreadable,
    "uneven_unreadable": _uneven_unreadable,
    **dict.fromkeys(("per_floor", "per_ceiling", "no_discrimination", "paraphrase_sign")),
    "empty_writes": _empty_writes,
    "unreadable_summaries": _unreadable_summaries,
    "not_exercised": None,
    "cut_notes": _cut_notes,
    "long_notes": _long_notes,
    "over_k": _over_k,
    "idle_intervention": _idle_intervention,
    "margins": _margins,
    "unmetered": _unmetered,
}

PLUGIN = "Your own code took part. Any calls it made past the metered model are not in the usage."
