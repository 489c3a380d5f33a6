"""The summary as Markdown, for a README, a paper's appendix or a pull request."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from soba_agent.report.content import words
from soba_agent.report.content.outline import AnyReport, page_of
from soba_agent.report.content.page import Block, Listing, Page, Paragraph, Table
from soba_agent.report.text import one_line, printable

# Everything that could open a link, a tag, a formula or emphasis, or end a cell; then what would
# begin a heading or a list; then what some sites turn into links by themselves.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$]|^[#+=-]|^\d+[.)](?= )|:(?=//)|www\.|@")


def report_markdown(figures: AnyReport) -> str:
    return "\n\n".join(_parts(page_of(figures))) + "\n"


def _parts(page: Page) -> Iterator[str]:
    yield f"# SoBA: {escape(page.title)}"
    if page.simulated:
        yield f"> {_paragraph(Paragraph(words.WHY_SIMULATED, words.SIMULATED))}"
    yield escape(page.subtitle)
    after = page.main_figures, page.findings
    yield from map(block, chain(page.summary, *(after if page.figures_first else after[::-1])))
    yield from map(_paragraph, page.settings)
    if page.warnings:
        yield "## Warnings"
        yield "\n".join(f"- {_paragraph(warning)}" for warning in page.warnings)
    for section in page.sections:
        if section.blocks:
            yield f"## {escape(section.title)}"
        yield from map(block, section.blocks)
    yield from map(block, page.decision)


def block(part: Block) -> str:
    if isinstance(part, Listing):
        fence = "`" * (1 + max([2, *map(len, re.findall("`+", part.text))]))
        return f"{fence}{'diff' if part.is_diff else 'text'}\n{printable(part.text)}\n{fence}"
    return _paragraph(part) if isinstance(part, Paragraph) else _table(part)


def _paragraph(paragraph: Paragraph) -> str:
    whole = replace(paragraph, text=one_line(f"{paragraph.with_example} {paragraph.aside}"))
    text = "".join(
        f"`{part}`" if is_code else _MARKUP.sub(_escaped, part) for part, is_code in whole.spans
    )
    if paragraph.tone == "alarm":
        text = f"**{text}**"
    return f"**{escape(paragraph.lead)}:** {text}" if paragraph.lead else text


def _table(table: Table) -> str:
    lines = [[escape(text) for text in (table.title, *table.head)]]
    lines.append(["---"] * len(lines[0]))
    for row in table.rows:
        texts = (f"{_in_cell(cell.text)} {_in_cell(cell.aside)}".strip() for cell in row.cells)
        lines.append(["&emsp;" * row.minor + escape(row.label), *texts])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _in_cell(text: str) -> str:
    """Words may be the user's. In a figure, only a star could be taken for markup."""
    return escape(text) if any(map(str.isalpha, text)) else text.replace("*", r"\*")


def escape(text: str) -> str:
    return _MARKUP.sub(_escaped, one_line(text))


def _escaped(match: re.Match[str]) -> str:
    return f"{match[0][:-1]}\\{match[0][-1]}"
