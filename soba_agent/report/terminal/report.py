"""Reports in a terminal: the opening alone, or with every table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rich.console import Console, Group, RenderableType
from rich.text import Text

from soba_agent.analysis.figures import Report
from soba_agent.report.content import words
from soba_agent.report.content.outline import AnyReport, page_of
from soba_agent.report.content.page import Page, Paragraph
from soba_agent.report.terminal.blocks import UnwrappedText, bullet, rendered
from soba_agent.report.text import one_line, plural

MAX_WIDTH = 110  # longer lines of prose are hard to read
MAX_LINES = 40  # of the opening of one variant's report
MORE = "`--details` prints every table and warning in full."


def print_report(
    figures: AnyReport, console: Console, details: bool = False, more: str = MORE
) -> None:
    """`more` says how to get what a report without details leaves out."""
    width = min(console.width, MAX_WIDTH)
    page = page_of(figures)
    if not details and isinstance(figures, Report) and len(figures.variants) == 1:
        options = console.options.update_width(width)
        for shorter in _ever_shorter(page):
            page = shorter
            parts = _parts(replace(page, sections=[]), more, width)
            opening = Group(*(part for part in parts if not isinstance(part, UnwrappedText)))
            if len(console.render_lines(opening, options)) < MAX_LINES:  # one is the command's
                break
    for part in _parts(page, None if details else more, width):
        console.print(part, width=width, soft_wrap=isinstance(part, UnwrappedText))


def _ever_shorter(page: Page) -> Iterator[Page]:
    """The summary and the main figures stay whole, and a warning that goes is counted."""
    yield page
    yield (page := replace(page, findings=[replace(each, aside="") for each in page.findings]))
    yield (page := replace(page, findings=[each for each in page.findings if not each.minor]))
    yield (page := replace(page, settings=page.settings[-1:]))  # what was spent
    yield (page := replace(page, warnings=_first_sentences(page.warnings)))
    yield (page := replace(page, findings=_first_sentences(page.findings)))
    warnings = page.warnings
    for kept in reversed(range(len(warnings))):
        rest = Paragraph(f"{plural(len(warnings) - kept, 'more warning')}.", tone="warn")
        yield (page := replace(page, warnings=[*warnings[:kept], rest]))
    for kept in reversed(range(len(page.findings))):
        yield (page := replace(page, findings=page.findings[:kept]))
    *figures, key = page.main_figures
    if isinstance(key, Paragraph) and words.BRACKETS in key.text:
        yield replace(page, main_figures=[*figures, replace(key, text=words.BRACKETS)])


def _first_sentences(paragraphs: Sequence[Paragraph]) -> list[Paragraph]:
    return [
        replace(each, text=each.text.partition(". ")[0].rstrip(".") + ".") for each in paragraphs
    ]


def _parts(page: Page, more: str | None, width: int) -> Iterator[RenderableType]:
    details = more is None
    title = Text(f"SoBA: {one_line(page.title)}", "bold")
    if page.simulated:
        title.append("  ").append(f" {words.SIMULATED} ", "reverse yellow")
        title.append(f"\n{words.WHY_SIMULATED}", "not bold yellow")
    yield title
    yield Text(one_line(page.subtitle), "dim")
    findings = [bullet(Text("-", "dim"), each) for each in page.findings]
    figures = list(rendered(page.main_figures, width))
    groups: list[Sequence[RenderableType]] = [
        list(rendered(page.summary, width)),
        *((figures, findings) if page.figures_first else (findings, figures)),
        [bullet(Text("!", "bold yellow"), each) for each in page.warnings],
    ]
    for section in page.sections:
        blocks = [*section.blocks, *section.details] if details else section.blocks
        if blocks and (details or section.essential):
            groups.append([Text(one_line(section.title), "bold cyan"), *rendered(blocks, width)])
    last = [*page.settings, *([Paragraph(more)] if more else [])]
    groups.append(list(rendered([replace(each, tone="quiet") for each in last], width)))
    groups.append(list(rendered(page.decision, width)))
    for group in filter(None, groups):
        yield Text()
        yield from group
