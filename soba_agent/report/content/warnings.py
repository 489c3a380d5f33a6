"""A report's warnings as paragraphs, each said once however many variants it applies to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from soba_agent.analysis.check_warnings import ALARMS
from soba_agent.analysis.figures import ReportWarning
from soba_agent.report.content.page import Paragraph, Tone
from soba_agent.report.text import listed, shorten

LOST_WRITES = ("empty_writes", "unreadable_summaries")
MAX_WARNINGS = 100
_NUMBER = re.compile(r"((?<![\w-])[-+]?\d+(?:[,.]\d+)*%?)")


def alarms(found: Sequence[ReportWarning], name_variants: bool) -> list[Paragraph]:
    """The warnings that undo every figure, and so stand before the findings."""
    return _paragraphs([each for each in found if each.code in ALARMS], name_variants, True)


def warnings(
    found: Sequence[ReportWarning], name_variants: bool, name_protocols: bool
) -> list[Paragraph]:
    """All the others. Empty writes come first and loudest."""
    said_better = {("plugin", each.variant) for each in found if each.code == "unmetered"}
    rest = [each for each in found if each.code not in (*ALARMS, "simulated")]  # that has a mark
    rest = [each for each in rest if (each.code, each.variant) not in said_better]
    return _paragraphs(rest, name_variants, name_protocols)


def _paragraphs(
    found: Sequence[ReportWarning], name_variants: bool, name_protocols: bool
) -> list[Paragraph]:
    """Warnings on a protocol's figures are merged if they differ only in their numbers."""
    paragraphs = []
    for each in sorted(found, key=lambda each: each.code not in LOST_WRITES):
        place = filter(None, [each.variant] * name_variants + [each.protocol] * name_protocols)
        tone: Tone = "alarm" if each.code in (*ALARMS, *LOST_WRITES) else "warn"
        paragraph = Paragraph(shorten(each.message, 2000), shorten(", ".join(place), 200), tone)
        paragraphs.append((paragraph, bool(each.protocol)))
    said = merged(paragraphs)
    if more := len(said[MAX_WARNINGS:]):
        said[MAX_WARNINGS:] = [
            Paragraph(f"The JSON report has {more:,} more warnings.", tone="warn")
        ]
    return said


def _with_ranges(messages: Iterable[str]) -> str:
    """The wording that they share, with the least and the greatest of each number that differs."""

    def spanned(parts: tuple[str, ...]) -> str:
        if len(set(parts)) == 1:
            return parts[0]
        ordered = sorted(parts, key=lambda number: float(re.sub("[,%]", "", number)))
        return f"{ordered[0]} to {ordered[-1]}"

    return "".join(map(spanned, zip(*map(_NUMBER.split, messages), strict=True)))


def merged(paragraphs: Iterable[tuple[Paragraph, bool]]) -> list[Paragraph]:
    """Those that say the same become one, under all their leads. True: its numbers may differ."""
    groups: dict[tuple[str, ...], list[Paragraph]] = {}
    for each, may_differ in paragraphs:
        groups.setdefault(tuple(_NUMBER.split(each.text)[:: 1 + may_differ]), []).append(each)
    return [_joined(group) if group[1:] else group[0] for group in groups.values()]


def _joined(group: Sequence[Paragraph]) -> Paragraph:
    leads = [each.lead for each in group]
    lead = shorten("; ".join(leads) if "," in "".join(leads) else listed(leads), 200)
    text = _with_ranges(each.text for each in group)
    return replace(group[0], text=text, lead=lead if all(leads) else "", aside="")
