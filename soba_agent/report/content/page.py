"""What a report is made of, whatever it is then written as: terminal text, HTML or Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from soba_agent.analysis.figures import ProtocolReport, Report
from soba_agent.records import Estimate, Figure, ProtocolName, Variant

Tone = Literal["plain", "quiet", "good", "bad", "warn", "alarm"]


@dataclass(frozen=True)
class Paragraph:
    """A paragraph. The lead, if any, names what it is about."""

    text: str
    lead: str = ""
    tone: Tone = "plain"
    aside: str = ""  # set lighter: the statistics behind the words


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # set lighter: usually the interval
    tone: Tone = "plain"


@dataclass(frozen=True)
class Row:
    label: str
    cells: Sequence[Cell]
    minor: bool = False  # belongs to the row above


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Row]
    together: int = 1  # where a table must be split, columns stay in groups of this many


Block = Paragraph | Table


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    details: Sequence[Block] = ()  # shown on request
    chart: str | None = None  # the kind of chart that belongs here, where charts can be shown


@dataclass(frozen=True)
class Page:
    title: str
    simulated: bool
    about: Sequence[Paragraph]
    answer: Sequence[Paragraph]
    warnings: Sequence[Paragraph]
    sections: Sequence[Section]


@dataclass(frozen=True)
class Column:
    """One variant under one protocol: the unit that a report's tables and panels line up."""

    name: str  # as little as tells it from the others
    protocol: ProtocolName
    settings: Variant
    figures: ProtocolReport
    declared: tuple[Figure, ...]  # the experiment's own figures

    def own(self, figure: Figure) -> dict[str | None, Estimate]:
        """One of the experiment's own figures, by level. A single estimate has the level None."""
        found = self.figures.own_figures.get(figure.name)
        return dict(found.items() if isinstance(found, dict) else [(None, found)] if found else [])


def columns(report: Report) -> list[Column]:
    several_protocols = len({name for each in report.variants for name in each.protocols}) > 1

    def name(variant: str, protocol: str) -> str:
        if len(report.variants) == 1:
            return protocol
        return f"{variant}, {protocol}" if several_protocols else variant

    return [
        Column(
            name(variant.name, protocol),
            protocol,
            variant.settings,
            figures,
            report.experiment.figures,
        )
        for variant in report.variants
        for protocol, figures in variant.protocols.items()
    ]
