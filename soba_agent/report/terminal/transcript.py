"""One trial's transcript, under every protocol, variant and replicate that ran it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from soba_agent.records import Factor, TracedResult, Variant
from soba_agent.report.content import transcript, words
from soba_agent.report.content.lines import LineKind, TranscriptTurn
from soba_agent.report.content.page import Paragraph
from soba_agent.report.terminal.blocks import paragraph_text
from soba_agent.report.text import one_line

STYLES: dict[LineKind, tuple[str, str]] = {  # of the label, and of the text
    "user": ("bold", ""),
    "scripted": ("bold cyan", ""),
    "model": ("bold cyan", ""),
    "recalled": ("magenta", "dim"),
    "written": ("magenta", ""),
    "added": ("green", "green"),
    "removed": ("red", "dim red"),
    "asked": ("bold cyan", "cyan"),
    "sent": ("dim", "dim"),
    "lost": ("bold red", "red"),
    "traceback": ("", "dim"),
}
LABEL_WIDTH = 14
UNFOLD = "To see the folded steps, give `--full`, or in Python `full=True`."


class TranscriptSection(NamedTuple):
    title: str
    turns: list[TranscriptTurn]
    ending: list[Paragraph]


class ShownTrial:
    """Shows itself in a Rich console, through `print`, and in a notebook.

    With `prompts`, it also shows the messages that the model was really sent. With `full`, it
    folds nothing.
    """

    def __init__(
        self,
        trials: Sequence[TracedResult],
        variants: Mapping[str, Variant],
        factors: Sequence[Factor],
        prompts: bool = False,
        full: bool = False,
    ) -> None:
        first = trials[0][0]
        several = len({result.variant for result, _ in trials}) > 1
        replicates = any(result.replicate for result, _ in trials)
        told = next((result for result, _ in trials if not result.error), first)
        domains = ((each.entity, each.labels.get("domain")) for each in told.finals)
        facts = ", ".join(entity + f" ({domain})" * bool(domain) for entity, domain in domains)
        self._title = f"{first.id}: {facts}"
        self._about = [
            Paragraph(
                ", ".join([f"Source {first.source}", *transcript.condition(first, factors)]) + "."
            ),
            *transcript.expectations(told),
        ]
        self._sections = [
            TranscriptSection(
                transcript.run_label(result, several, replicates)
                + (f" ({words.SIMULATED})" if variants[result.variant].simulated else ""),
                [
                    turn._replace(folded=turn.folded and not full)
                    for turn in transcript.turns(result, trace, prompts)
                ],
                list(transcript.outcome_paragraphs(result, trace)),
            )
            for result, trace in trials
        ]

    def __rich_console__(self, console: Console, _: ConsoleOptions) -> Iterator[RenderableType]:
        yield Text(one_line(self._title), "bold")
        yield from map(paragraph_text, self._about)
        for section in self._sections:
            yield Text()
            yield Rule(Text(one_line(section.title), "bold cyan"), align="left", style="dim")
            for is_folded, alike in groupby(section.turns, lambda turn: turn.folded):
                if is_folded:
                    yield Padding(Text(f"Folded: {_span([*alike])}.", "dim"), (0, 0, 1, 0))
                for turn in () if is_folded else alike:
                    yield Text(turn.title, "bold")
                    yield Padding(_lines(turn), (0, 0, 1, 2))
            yield from map(paragraph_text, section.ending)
        if any(turn.folded for section in self._sections for turn in section.turns):
            yield Padding(Text(UNFOLD, "dim"), (1, 0, 0, 0))

    def __repr__(self) -> str:
        console = Console(width=100, force_jupyter=False)
        lines = console.render_lines(self, pad=False)
        return "\n".join("".join(part.text for part in line).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        from soba_agent.report.html.templates import render

        return render(
            "transcript.html", title=self._title, about=self._about, sections=self._sections
        )


def _span(turns: Sequence[TranscriptTurn]) -> str:
    """As in "Day 4 to Day 12; Diagnosis"."""
    names = dict.fromkeys(turn.title.partition(":")[0] for turn in turns)
    kinds = ([*alike] for _, alike in groupby(names, lambda name: name.partition(" ")[0]))
    return "; ".join(" to ".join([first, *rest[-1:]]) for first, *rest in kinds)


def _lines(turn: TranscriptTurn) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=LABEL_WIDTH if any(line.label for line in turn.lines) else None)
    grid.add_column(overflow="fold")
    for line in turn.lines:
        label, text = STYLES[line.kind]
        grid.add_row(Text(line.label, label), Text(line.text, text))
    return grid
