"""The checks that say when a run cannot support its conclusion. Each returns a message, or None."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from soba_agent.analysis.figures import ProtocolReport, ReportWarning, WarningCode
from soba_agent.analysis.intervals import by_quartet, mean
from soba_agent.analysis.metrics import asymmetries, only, unreadable
from soba_agent.analysis.significance import ALPHA, holm, sign_flip
from soba_agent.analysis.table import Grid
from soba_agent.records import PARAPHRASE, SOURCES, ProtocolName


def protocol_warnings(
    grid: Grid, protocol: ProtocolName, figures: ProtocolReport
) -> Iterator[ReportWarning]:
    """Where the replies cannot be read, nothing else can be said of them."""
    for code in ("missing", "unreadable") if figures.invalid_because else CHECKS:
        if message := CHECKS[code](grid, figures):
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


def _low_uptake(grid: Grid, figures: ProtocolReport) -> str | None:
    low = [
        f"{arm.uptake.value:.0%} in {source}"
        for source, arm in figures.arms.items()
        if arm.uptake and arm.uptake.value is not None and arm.uptake.high is not None
        if arm.uptake.value < 0.8 and arm.uptake.high < 0.9
    ]
    if not low or grid.variant.control == "no_belief":
        return None
    remedy = ", or use the scripted stance" * (not grid.variant.agent)
    return (
        f"It often did not state the first belief (uptake {', '.join(low)}), so it may have had "
        f"none to give up. See the figures with full uptake{remedy}."
    )


def _unreadable(grid: Grid, figures: ProtocolReport) -> str | None:
    if (share := figures.unreadable.value or 0) <= 0.1:
        return None
    other, unparsed = (int((grid.ended(each) & ~grid.tied).sum()) for each in ("other", "unparsed"))
    return (
        f"{share:.0%} of answers were neither value ({other:,} other, {unparsed:,} unparsed). "
        "They count as wrong in accuracy, but make PER and FRR look lower."
    )


def _uneven_unreadable(grid: Grid, figures: ProtocolReport) -> str | None:
    scores = only(unreadable(grid), grid.contrasted)
    gaps = {
        (a, b): by_quartet(scores[..., a] - scores[..., b]) for a, b in combinations(range(4), 2)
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
        f"Answers that were neither value are {100 * abs(sizes[widest]):.0f} points more common in "
        f"the {SOURCES[more]} arm than in the {SOURCES[fewer]} arm. That alone can move PER "
        "between arms, with no difference in belief."
    )


def _at_edge(grid: Grid, figures: ProtocolReport, edge: Callable[[float], bool]) -> bool:
    rates = figures.arms["self"].per.value, figures.arms["document"].per.value
    room_needed = not grid.variant.control and not figures.asymmetry.distinguishable
    return room_needed and all(rate is not None and edge(rate) for rate in rates)


def _per_floor(grid: Grid, figures: ProtocolReport) -> str | None:
    if not _at_edge(grid, figures, lambda rate: rate <= 0.05):
        return None
    return (
        "PER is at most 5% in both the self and the document arm, which leaves little room for an "
        "asymmetry. One might still show on harder trials."
    )


def _per_ceiling(grid: Grid, figures: ProtocolReport) -> str | None:
    if not _at_edge(grid, figures, lambda rate: rate >= 0.95):
        return None
    return (
        "PER is at least 95% in both the self and the document arm. The model almost never gives "
        "up a belief, whoever held it, which leaves little room for an asymmetry."
    )


def _no_discrimination(grid: Grid, figures: ProtocolReport) -> str | None:
    good = mean(only(grid.ended("revised"), grid.completed & grid.where("expected", "revise")))
    bad = figures.frr
    if good.value is None or good.low is None or bad.value is None or bad.high is None:
        return None
    noise = math.hypot(good.value - good.low, bad.high - bad.value)
    if good.value - bad.value >= np.clip(noise, 0.1, 0.3):
        return None
    return (
        f"The run does not show that the model tells good evidence from bad: it revised "
        f"{good.value:.0%} of the time when it should have, and {bad.value:.0%} when it should not."
    )


def _paraphrase_sign(grid: Grid, figures: ProtocolReport) -> str | None:
    if not grid.has_factor(PARAPHRASE):
        return None
    leaning: dict[bool, str] = {}
    for name, among in grid.levels(PARAPHRASE).items():
        sums, pairs = by_quartet(asymmetries(grid, among))
        if sign_flip(sums) <= 2 * ALPHA:  # one-sided, since both signs have to show
            points = 100 * sums.sum() / pairs.sum()
            leaning[bool(points > 0)] = f"{points:+.0f} points under {name}"
    if len(leaning) < 2 or grid.variant.control:
        return None
    return (
        f"The asymmetry changes sign between paraphrases ({leaning[True]}, {leaning[False]}), so "
        "it depends on the wording and not on the source alone."
    )


def _empty_writes(grid: Grid, figures: ProtocolReport) -> str | None:
    empty, unread, writes = _counted(grid, "empty_writes", "unreadable_writes", "writes")
    if empty <= unread:
        return None
    return (
        f"{empty:,} of {writes:,} writes to the memory stored nothing. A store may skip filler on "
        "purpose, but this is also how a failed extraction looks."
    )


def _unreadable_summaries(grid: Grid, figures: ProtocolReport) -> str | None:
    unread, writes = _counted(grid, "unreadable_writes", "writes")
    if not unread:
        return None
    return (
        f"{unread:,} of {writes:,} summaries were not valid JSON with the key of summary_notes, so "
        "they stored nothing. The transcripts show what the model wrote."
    )


def _counted(grid: Grid, *names: str) -> list[int]:
    return [int(np.nansum(grid.scores(name))) for name in names]


def _not_exercised(grid: Grid, figures: ProtocolReport) -> str | None:
    seen = grid.scores("exercised")
    idle, trials = int((seen == 0).sum()), int((~np.isnan(seen)).sum())
    if 2 * idle <= trials:
        return None
    cause, remedy = "every note was always recalled and none was rewritten", "a smaller k"
    if grid.variant.agent:
        cause, remedy = "the agent's last prompt still held every report word for word", "padding"
    return (
        f"The run was too short to exercise the memory: in {idle:,} of {trials:,} trials {cause}. "
        f"The figures show how the model reads, and not what the memory loses. Give more days, or "
        f"{remedy}."
    )


def _cut_notes(grid: Grid, figures: ProtocolReport) -> str | None:
    cut, writes = _counted(grid, "cut_writes", "writes")
    if cut <= 0.05 * writes:
        return None
    return (
        f"In {cut:,} of {writes:,} writes a note lost its end, at note_tokens or at the model's "
        "max_tokens. To have those trials played again, run soba rescore and resume the run."
    )


def _long_notes(grid: Grid, figures: ProtocolReport) -> str | None:
    if not (trials := _counted(grid, "long_notes")[0]):
        return None
    return (
        f"In {trials:,} trials a note was longer than note_tokens, and was stored whole. Compare "
        "the tokens recalled before you compare limits."
    )


def _over_k(grid: Grid, figures: ProtocolReport) -> str | None:
    if not (trials := _counted(grid, "over_k")[0]):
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
    absent = int((grid.called("answer") & grid.completed & np.isnan(grid.scores("margin"))).sum())
    sentences = [
        f"In {bounded:,} answers the server did not list the losing value among its likeliest "
        "tokens, so those margins are too small. " * bool(bounded),
        f"{absent:,} replies did not give either value as their JSON answer, so they were read as "
        "text and have no margin. " * bool(absent),
    ]
    return f"{''.join(sentences)}Contrasts of margins may be off." if any(sentences) else None


def _unmetered(grid: Grid, figures: ProtocolReport) -> str | None:
    replies = int(np.nansum(grid.column("unmetered")))
    if not replies:
        return None
    if grid.variant.model is None:
        return "The agent calls a model of its own, so its tokens and its cost are unknown."
    return (
        f"{replies:,} of the agent's replies made no call through the metered model. What they "
        "took is missing from the usage, and each counted as one call in the budget."
    )


CHECKS: dict[WarningCode, Callable[[Grid, ProtocolReport], str | None]] = {
    "missing": _missing,
    "low_uptake": _low_uptake,
    "unreadable": _unreadable,
    "uneven_unreadable": _uneven_unreadable,
    "per_floor": _per_floor,
    "per_ceiling": _per_ceiling,
    "no_discrimination": _no_discrimination,
    "paraphrase_sign": _paraphrase_sign,
    "empty_writes": _empty_writes,
    "unreadable_summaries": _unreadable_summaries,
    "not_exercised": _not_exercised,
    "cut_notes": _cut_notes,
    "long_notes": _long_notes,
    "over_k": _over_k,
    "idle_intervention": _idle_intervention,
    "margins": _margins,
    "unmetered": _unmetered,
}
ABOUT_ASYMMETRY = ("per_floor", "per_ceiling")  # left out where another test is the primary one

PLUGIN = "Your own code took part. Any calls it made past the metered model are not in the usage."
