"""The sections that a report and a comparison have in common."""

from collections.abc import Iterable

from soba_agent.analysis.comparison_figures import ComparisonReport
from soba_agent.analysis.figures import Report
from soba_agent.records import Declaration
from soba_agent.report.content import (
    own_figures,
    sweeps,
    words,
)
from soba_agent.report.content.page import (
    Paragraph,
    Section,
    Table,
)

STARRED = Paragraph(words.STARRED, tone="quiet")


def own_sections(experiment: Declaration, found: Iterable[Table]) -> list[Section]:
    shown = filled(found)
    chart = next((figure.name for figure in experiment.figures if figure.against), None)
    blocks = [*shown, *own_figures.key(shown, experiment)]
    titles = {figure.name: figure.title.lower() for figure in experiment.figures}
    sections = [
        Section(f"The {experiment.name} experiment", blocks, chart=chart),
        *(
            Section(f"{each.title} and {titles[each.beside]}", chart=each.name)
            for each in experiment.figures
            if each.beside
        ),
    ]
    return sections if shown else []


def sweep_sections(figures: Report | ComparisonReport) -> list[Section]:
    return [Section(f"By {key}", chart=f"sweep_{key}") for key in sweeps.swept(figures)]


def filled(found: Iterable[Table]) -> list[Table]:
    return [table for table in found if table.head and table.rows]
