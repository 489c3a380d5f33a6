"""The checks that say when a run cannot support its conclusion."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from soba_agent.analysis.common import NO_VALUE
from soba_agent.analysis.figures import ProtocolReport, ReportWarning
from soba_agent.analysis.intervals import by_quartet
from soba_agent.analysis.sequential import ALPHA
from soba_agent.analysis.significance import holm, sign_flip
from soba_agent.analysis.table import Grid, only
from soba_agent.records import OTHER, UNPARSED, ProtocolName

PLUGIN = "Your own code took part. Any calls it made past the metered model are not in the usage."


def protocol_warnings(
    grid: Grid, protocol: ProtocolName, figures: ProtocolReport
) -> Iterator[ReportWarning]:
    """Where the replies cannot be read, nothing else can be said of them."""
    found = _of_the_answers(grid, figures)
    if not figures.invalid_because:
        found["uneven_unreadable"] = _uneven_unreadable(grid)
        found |= own(grid, figures) if callable(own := grid.experiment.warnings) else {}
        found |= _of_the_memory(grid) | {"margins": _margins(grid), "unmetered": _unmetered(grid)}
        if not found.get("not_exercised"):  # which says more
            found["recall_never_chose"] = _recall_never_chose(grid)
    for code, text in found.items():
        if text:
            yield ReportWarning(
                code=code, message=text, variant=grid.variant.name, protocol=protocol
            )


def _of_the_answers(grid: Grid, figures: ProtocolReport) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    if (counts := figures.counts).missing:
        found["missing"] = (
            f"{counts.missing:,} of {counts.planned:,} trials are missing ({counts.error:,} "
            f"failed, {counts.missing - counts.error:,} not run) and count in no figure. "
            "Run the same command again to complete them."
        )
    if (share := figures.unreadable.value or 0) > 0.1:
        other, unparsed = (int((grid.share({"outcome": o}) == 1).sum()) for o in (OTHER, UNPARSED))
        found["unreadable"] = (
            f"{share:.0%} of answers gave none of the values ({other:,} other, {unparsed:,} "
            "unparsed). They count as wrong in accuracy"
            + ("." if grid.experiment.scenarios else ", but make the error rates look lower.")
        )
    return found


def _uneven_unreadable(grid: Grid) -> str | None:
    scores = only(grid.where(NO_VALUE), grid.completed & grid.contrasted)
    gaps = {
        (a, b): by_quartet(scores[..., grid.arm(a)] - scores[..., grid.arm(b)])
        for a, b in combinations(() if grid.experiment.scenarios else grid.experiment.arms, 2)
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


def _of_the_memory(grid: Grid) -> dict[str, str | None]:
    found: dict[str, str | None] = {}
    writes, unread = grid.count("writes"), grid.count("unreadable_writes")
    # Much of what is said in a scenario, such as hearsay, is rightly not stored.
    if (empty := grid.count("empty_writes")) > max(
        unread, writes / 2 * bool(grid.experiment.scenarios)
    ):
        found["empty_writes"] = (
            f"{empty:,} of {writes:,} writes to the memory stored nothing. A store may skip filler "
            "on purpose, but this is also how a failed extraction looks."
        )
    if unread:
        found["unreadable_summaries"] = (
            f"{unread:,} of {writes:,} summaries were not valid JSON with the key of "
            "summary_notes, so they stored nothing. The transcripts show what the model wrote."
        )
    if (cut := grid.count("cut_writes")) > 0.05 * writes:
        found["cut_notes"] = (
            f"In {cut:,} of {writes:,} writes a note lost its end, at note_tokens or at the "
            "model's max_tokens. To have those trials played again, run soba rescore and resume "
            "the run."
        )
    if trials := grid.count("long_notes"):
        found["long_notes"] = (
            f"In {trials:,} trials a note was longer than note_tokens, and was stored whole. "
            "Compare the tokens recalled before you compare limits."
        )
    if trials := grid.count("over_k"):
        found["over_k"] = (
            f"In {trials:,} trials the store returned more than k notes, and the model was shown "
            "them all. Compare the tokens recalled before you compare errors. If the store is "
            "meant to choose for itself, set k: own."
        )
    if (grid.scores("intervened") == 0).any() and not grid.count("intervened"):
        found["idle_intervention"] = (
            "The intervention changed nothing in any trial, so this is the untouched run again."
        )
    return found


def _recall_never_chose(grid: Grid) -> str | None:
    first = grid.completed[:, :: grid.subjects]  # a result of an earlier release does not say
    if not first.any() or (grid.scores("recall_chose")[:, :: grid.subjects][first] != 0).any():
        return None
    return (
        "Recall never had to choose: every note in the store came back, every time. So these "
        "figures say nothing about retrieval. To test that, set a smaller store.k, or add other "
        "notes with store.unrelated."
    )


def _margins(grid: Grid) -> str | None:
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


def _unmetered(grid: Grid) -> str | None:
    replies = int(np.nansum(grid.column("unmetered").astype(float)))
    if not replies:
        return None
    if grid.variant.model is None:
        return "Any model that the agent calls is its own, so its tokens and its cost are unknown."
    return (
        f"{replies:,} of the agent's replies made no call through the metered model. What they "
        "took is missing from the usage, and each counted as one call in the budget."
    )
