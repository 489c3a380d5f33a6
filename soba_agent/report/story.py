"""One trial's story, under every protocol, variant and replicate that ran it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from rich.console import Console, ConsoleOptions, RenderableType
from rich.padding import Padding
from rich.rule import Rule
from rich.table import Table
from rich.text import Text

from soba_agent.records import Told, Variant
from soba_agent.report import telling, words
from soba_agent.report.page import Say
from soba_agent.report.telling import Kind, Scene
from soba_agent.report.terminal import paragraph
from soba_agent.report.text import one_line

STYLES: dict[Kind, tuple[str, str]] = {  # of the label, and of the text
    "user": ("bold", ""),
    "scripted": ("bold cyan", ""),
    "model": ("bold cyan", ""),
    "recalled": ("magenta", "dim"),
    "written": ("magenta", ""),
    "sent": ("dim", "dim"),
    "lost": ("bold red", "red"),
    "traceback": ("", "dim"),
}
LABEL_WIDTH = 14


class Chapter(NamedTuple):
    title: str
    scenes: list[Scene]
    ending: list[Say]


class Story:
    """Shows itself in a Rich console, through `print`, and in a notebook.

    With `prompts`, it also shows the messages that the model was really sent.
    """

    def __init__(
        self, trials: Sequence[Told], variants: Mapping[str, Variant], prompts: bool = False
    ) -> None:
        if not trials:
            raise ValueError("A story needs at least one result.")
        first = trials[0][0]
        several = len({result.variant for result, _ in trials}) > 1
        replicates = any(result.replicate for result, _ in trials)
        self._title = f"{first.id}: {first.entity} ({first.domain})"
        self._about = [
            Say(f"Source {first.source}, {telling.setting(first)}."),
            Say(telling.stakes(first)),
        ]
        self._chapters = [
            Chapter(
                telling.place(result, several, replicates)
                + (f" ({words.SIMULATED})" if variants[result.variant].simulated else ""),
                list(telling.scenes(result, trace, variants[result.variant].language, prompts)),
                telling.ending(result, trace, variants[result.variant].language),
            )
            for result, trace in trials
        ]

    def __rich_console__(self, console: Console, _: ConsoleOptions) -> Iterator[RenderableType]:
        yield Text(one_line(self._title), "bold")
        yield from map(paragraph, self._about)
        for chapter in self._chapters:
            yield Text()
            yield Rule(Text(one_line(chapter.title), "bold cyan"), align="left", style="dim")
            for scene in chapter.scenes:
                yield Text(scene.title, "bold")
                yield Padding(_lines(scene), (0, 0, 1, 2))
            yield from map(paragraph, chapter.ending)

    def __repr__(self) -> str:
        console = Console(width=100, force_jupyter=False)
        lines = console.render_lines(self, pad=False)
        return "\n".join("".join(part.text for part in line).rstrip() for line in lines)

    def _repr_html_(self) -> str:
        from soba_agent.report.templates import render

        return render("story.html", title=self._title, about=self._about, chapters=self._chapters)


def _lines(scene: Scene) -> Table:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=LABEL_WIDTH if any(line.label for line in scene.lines) else None)
    grid.add_column(overflow="fold")
    for line in scene.lines:
        label, text = STYLES[line.kind]
        grid.add_row(Text(line.label, label), Text(line.text, text))
    return grid
