"""What a report is made of, whatever it is then written as: terminal text, HTML or Markdown."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import ProtocolReport, Report, SideFigures, VariantReport
from soba_agent.records import Declaration, ProtocolName, Variant
from soba_agent.report.text import printable

Tone = Literal["plain", "quiet", "good", "bad", "warn", "alarm"]


class TrialAddress(NamedTuple):
    """One play of one trial. The transcript browser has a filter for each field."""

    trial: str  # its id
    protocol: ProtocolName
    variant: str
    replicate: int

    @property
    def fragment(self) -> str:
        return "#" + urlencode({k: printable(str(v)) for k, v in self._asdict().items()}, safe="/:")


@dataclass(frozen=True)
class Paragraph:
    """A paragraph. The lead, if any, names what it is about."""

    text: str
    lead: str = ""
    tone: Tone = "plain"
    aside: str = ""  # set lighter: the statistics behind the words
    example: TrialAddress | None = None  # a trial that shows it
    minor: bool = False  # a short report may leave it out
    has_code: bool = False  # its text is all ours, with commands and keys between backticks

    @property
    def spans(self) -> list[tuple[str, bool]]:
        """The text in parts, with True for code."""
        parts = self.text.split("`") if self.has_code else [self.text]
        return [(part, bool(place % 2)) for place, part in enumerate(parts)]

    @property
    def with_example(self) -> str:
        return f"{self.text} See {self.example.trial}." if self.example else self.text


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
    wraps: bool = False  # its cells take several lines rather than have it split


@dataclass(frozen=True)
class Listing:
    """A text whose lines and spaces matter, such as a prompt."""

    text: str
    is_diff: bool = False
    indent: int = 0  # in a terminal

    @property
    def lines(self) -> list[tuple[str, Tone]]:
        tones: dict[str, Tone] = {"+": "good", "-": "bad", "@": "quiet"} if self.is_diff else {}
        return [(line, tones.get(line[:1], "plain")) for line in self.text.split("\n")]


@dataclass(frozen=True)
class Code(Listing):
    """Lines to be copied, which nothing may wrap."""


@dataclass(frozen=True)
class Command(Code):
    """One line for a shell."""


Block = Paragraph | Table | Listing


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block] = ()
    details: Sequence[Block] = ()  # shown on request
    chart: str | None = None  # the kind of chart that belongs here, where charts can be shown
    details_label: str = "All the figures"
    essential: bool = False  # even a short report has it


@dataclass(frozen=True)
class Page:
    """All but the sections is the opening, which is all that a short report shows."""

    title: str
    simulated: bool
    subtitle: str  # the experiment and its size
    summary: Sequence[Paragraph]  # what happened, why, and what to try
    findings: Sequence[Paragraph]
    main_figures: Sequence[Block]
    settings: Sequence[Paragraph]
    warnings: Sequence[Paragraph]
    sections: Sequence[Section]
    decision: Sequence[Block] = ()  # with the next command
    decision_first: bool = False  # a page that can be scrolled has it before the main figures
    figures_first: bool = False  # the main figures come before the findings, at the page's width


@dataclass(frozen=True)
class Side:
    """One variant under one protocol: the unit that tables and panels line up."""

    name: str  # as little as tells it from the others
    variant: str  # its name, or in a comparison its label
    protocol: ProtocolName
    settings: Variant
    figures: SideFigures


@dataclass(frozen=True)
class Column(Side):
    """A side of one run's report, which knows more of it than a comparison does."""

    figures: ProtocolReport
    experiment: Declaration
    max_size: int | None  # the quartets that the user's facts fill; None: facts are invented

    def address(self, trial: str, replicate: int) -> TrialAddress:
        return TrialAddress(trial, self.protocol, self.variant, replicate)

    def example(self, kind: str) -> TrialAddress | None:
        """Of an error or a diagnosis."""
        if kind not in self.figures.examples:
            return None
        return self.address(self.figures.examples[kind], self.figures.example_replicates[kind])


def sides(report: Report | ComparisonReport) -> list[Side]:
    variants = report.variants if isinstance(report, Report) else report.sides
    several = len({protocol for each in variants for protocol in each.protocols}) > 1
    found = []
    for each in variants:
        label = each.name if isinstance(each, VariantReport) else each.label
        for protocol, figures in each.protocols.items():
            name = label + f", {protocol}" * several if variants[1:] else protocol
            found.append(Side(name, label, protocol, each.settings, figures))
    return found


def columns(report: Report) -> list[Column]:
    return [
        Column(**vars(side), experiment=report.experiment, max_size=report.max_size)
        for side in sides(report)
    ]


def arms(columns: Sequence[Column]) -> tuple[str, ...]:
    """Those that any of them runs."""
    run = {arm for column in columns for arm in column.settings.sources}
    return tuple(arm for arm in columns[0].experiment.arms if arm in run)
