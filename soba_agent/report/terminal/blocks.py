"""Paragraphs and tables in a terminal. Rich is handed only Text, so nothing is read as markup."""

import re
from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.padding import Padding
from rich.panel import Panel
from rich.table import Table as Grid
from rich.text import Text

from soba_agent.report.content.page import (
    Block,
    Cell,
    Code,
    Command,
    Listing,
    Paragraph,
    Table,
    Tone,
)
from soba_agent.report.text import one_line, printable

STYLES: dict[Tone, str] = {
    "plain": "",
    "quiet": "dim",
    "good": "green",
    "bad": "red",
    "warn": "yellow",
    "alarm": "bold red",
}
MAX_LABEL_WIDTH = 32
MIN_WRAPPED = 9  # characters of a column whose cells take several lines
GUTTER = 3
_FIGURE = re.compile(r"[≥≤]?[-+]?[\d,.]+%?|n/a")


class UnwrappedText(Text):
    """It is to be printed with `soft_wrap`."""


def rendered(blocks: Sequence[Block], width: int) -> Iterator[RenderableType]:
    for index, block in enumerate(blocks):
        if isinstance(block, Paragraph):
            is_heading = any(getattr(each, "indent", 0) for each in blocks[index + 1 : index + 2])
            yield from [Text()] * (is_heading and index > 0)
            yield bullet(Text(), block) if block.tone == "alarm" else paragraph_text(block)
        elif isinstance(block, Code):
            lead = "  " * isinstance(block, Command)
            yield UnwrappedText(lead + printable(block.text), "cyan" * bool(lead))
        elif isinstance(block, Listing):
            lines = (Text(printable(line), STYLES[tone]) for line, tone in block.lines)
            yield from (
                Padding(each, (0, 0, 0, block.indent), expand=False) if block.indent else each
                for each in lines
            )
        else:
            for part, grid in enumerate(_grids(block, width)):
                if index or part:
                    yield Text()
                yield grid


def bullet(sign: Text, paragraph: Paragraph) -> Grid | Panel:
    """An alarm gets a box in place of the sign."""
    if paragraph.tone == "alarm":
        return Panel(paragraph_text(paragraph), border_style=STYLES["alarm"])
    grid = Grid.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    grid.add_row(sign, paragraph_text(paragraph))
    return grid


def paragraph_text(paragraph: Paragraph) -> Text:
    """A lead takes the tone's colour, since a whole paragraph in colour is hard to read."""
    lead = f"{one_line(paragraph.lead)}: " if paragraph.lead else ""
    body = STYLES[paragraph.tone] if paragraph.tone in ("quiet", "alarm") else ""
    aside = paragraph.aside and f" {paragraph.aside}"
    return Text.assemble(
        (lead, f"bold {STYLES[paragraph.tone]}"),
        (printable(paragraph.with_example), body),
        (aside, "dim"),
    )


def _grids(table: Table, width: int) -> Iterator[Grid]:
    """The table, cut between columns into as many parts as it takes to keep each figure whole."""
    labels = [Text("  " * row.minor + one_line(row.label)) for row in table.rows]
    cells = [*zip(*(row.cells for row in table.rows), strict=True)]
    columns = [*map(_column, cells)]
    widths = [
        max(*(text.cell_len for text in column), _head_width(head))
        for head, column in zip(table.head, columns, strict=True)
    ]
    label_width = min(max(label.cell_len for label in labels), MAX_LABEL_WIDTH)
    share = (width - label_width) // len(columns) - GUTTER
    if (
        table.wraps
        and share >= MIN_WRAPPED
        and label_width + sum(widths) + GUTTER * len(widths) > width
    ):
        columns = [[_stacked(cell) for cell in its] for its in cells]
        widths = [min(each, share) for each in widths]
    start = 0
    while start < len(columns):
        stop = start + _fitting(widths[start:], width - label_width, table.together)
        room = width - sum(each + GUTTER for each in widths[start:stop])
        title = one_line(table.title)
        in_corner = cell_len(title) <= min(room, MAX_LABEL_WIDTH)
        grid = Grid(
            title=None if in_corner else Text(title, "bold"),
            title_justify="left",
            box=box.SIMPLE_HEAD,
            show_edge=False,
            pad_edge=False,
            border_style="dim",
        )
        grid.add_column(Text(title if in_corner else ""), overflow="fold", max_width=max(room, 8))
        for index in range(start, stop):
            grid.add_column(Text(one_line(table.head[index])), overflow="fold", width=widths[index])
        for label, *texts in zip(labels, *columns[start:stop], strict=True):
            grid.add_row(label, *texts)
        yield grid
        start = stop


def _head_width(head: str) -> int:
    """A head of several words may take two lines."""
    longest_word = max(map(cell_len, head.split()), default=0)
    return min(max(longest_word, -(-cell_len(head) // 2)), 20)


def _fitting(widths: Sequence[int], room: int, together: int) -> int:
    """How many of these columns go into the next part."""
    fit = 0
    while fit < len(widths) and (room := room - widths[fit] - GUTTER) >= 0:
        fit += 1
    if together < fit < len(widths):
        fit -= fit % together
    return max(fit, 1)


def _stacked(cell: Cell) -> Text:
    aside = cell.aside and f"\n{one_line(cell.aside)}"
    return Text.assemble((cell.text, STYLES[cell.tone]), (aside, "dim"))


def _column(cells: Sequence[Cell]) -> list[Text]:
    """Leading figures are padded to line up, and so are the intervals that follow them."""
    figures = [match[0] if (match := _FIGURE.match(cell.text)) else "" for cell in cells]
    widest = max(map(len, figures))
    starred = any(cell.text.endswith("*") for cell in cells)
    texts = []
    for cell, figure in zip(cells, figures, strict=True):
        text = Text(" " * (widest - len(figure)) if figure else "")
        text.append(cell.text, STYLES[cell.tone])
        if cell.aside:
            unstarred = starred and cell.aside[0] == "[" and not cell.text.endswith("*")
            text.pad_right(2 if unstarred else 1)
            text.append(one_line(cell.aside), "dim")
        texts.append(text)
    return texts
