"""A report's warnings as paragraphs, each said once however many variants it applies to."""

import re
from collections.abc import Iterable, Sequence

from soba_agent.analysis.check_warnings import ALARMS
from soba_agent.analysis.figures import ReportWarning
from soba_agent.report.content.page import Paragraph
from soba_agent.report.text import listed, shorten

LOST_WRITES = ("empty_writes", "unreadable_summaries")
SAID_ELSEWHERE = ("simulated", "per_floor", "per_ceiling")  # by a mark, and by a finding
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
    rest = [
        each
        for each in found
        if each.code not in (*ALARMS, *SAID_ELSEWHERE)
        and (each.code, each.variant) not in said_better
    ]
    return _paragraphs(rest, name_variants, name_protocols)


def _paragraphs(
    found: Sequence[ReportWarning], name_variants: bool, name_protocols: bool
) -> list[Paragraph]:
    """Warnings on a protocol's figures are merged if they differ only in their numbers."""
    groups: dict[tuple[str, ...], list[ReportWarning]] = {}
    for warning in sorted(found, key=lambda each: each.code not in LOST_WRITES):
        wording = _NUMBER.split(warning.message)[::2] if warning.protocol else [warning.message]
        groups.setdefault((warning.code, *wording), []).append(warning)
    said = []
    for (code, *_), group in groups.items():
        places = [
            ", ".join(
                filter(None, [each.variant] * name_variants + [each.protocol] * name_protocols)
            )
            for each in group
        ]
        said.append(
            Paragraph(
                shorten(_with_ranges(each.message for each in group), 2000),
                joint_lead(places) if all(places) else "",
                "alarm" if code in (*ALARMS, *LOST_WRITES) else "warn",
            )
        )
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


def joint_lead(leads: list[str]) -> str:
    return shorten("; ".join(leads) if "," in "".join(leads) else listed(leads), 200)


def merged(paragraphs: Iterable[Paragraph]) -> list[Paragraph]:
    """Those that say the same become one, under all their leads. The tables have their figures.

    Where nothing was found, the numbers may differ.
    """
    groups: dict[tuple[str, ...], list[Paragraph]] = {}
    for each in paragraphs:
        is_null = "not distinguishable" in each.text
        groups.setdefault(tuple(_NUMBER.split(each.text)[:: 1 + is_null]), []).append(each)
    return [
        Paragraph(
            _with_ranges(each.text for each in (first, *rest)),
            joint_lead([each.lead for each in (first, *rest)]),
            first.tone,
            minor=first.minor,
        )
        if rest
        else first
        for first, *rest in groups.values()
    ]
