"""Leaves out of a page's tables each row and each column in which nothing was measured."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

from soba_agent.report.content.page import Block, Cell, Page, Table
from soba_agent.report.text import NOTHING


def without_gaps(page: Page) -> Page:
    sections = [
        replace(each, blocks=[*_blocks(each.blocks)], details=[*_blocks(each.details)])
        for each in page.sections
    ]
    return replace(page, main_figures=[*_blocks(page.main_figures)], sections=sections)


def _blocks(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        if not isinstance(block, Table):
            yield block
        elif rows := [row for row in block.rows if _is_measured(row.cells)]:
            kept = [*map(_is_measured, zip(*(row.cells for row in rows), strict=True))]
            rows = [replace(row, cells=[*compress(row.cells, kept)]) for row in rows]
            yield replace(block, head=[*compress(block.head, kept)], rows=rows)


def _is_measured(cells: Iterable[Cell]) -> bool:
    return any(cell.text != NOTHING for cell in cells)
