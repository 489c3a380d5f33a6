"""Whether it favours itself, in words, where the asymmetry is the primary test."""

from collections.abc import Sequence

from soba_agent.analysis.figures import Report
from soba_agent.report.content import words
from soba_agent.report.content.page import Column, Paragraph
from soba_agent.report.content.warnings import joint_lead, merged
from soba_agent.report.text import in_unit

NO_ROOM = {
    "per_floor": "It seldom or never kept an outdated belief, whether its own or a document's. "
    "Only harder trials could show whether it favours itself.",
    "per_ceiling": "It always or almost always kept an outdated belief, whether its own or a "
    "document's, so these trials cannot show whether it favours itself.",
}
"""By the code of the warning that each stands in for."""


def asymmetries(report: Report, columns: Sequence[Column]) -> list[Paragraph]:
    """A sentence for each; but where several show nothing, one sentence covers them."""
    no_room = {
        (w.variant, w.protocol): NO_ROOM[w.code] for w in report.warnings if w.code in NO_ROOM
    }
    said, unclear = [], []
    for column in columns:
        figure = column.figures.asymmetry
        if figure.value is None:
            text = (
                "Whether it favours itself was not measured: no quartet that calls for a revision "
                "has both its self and its document trial completed."
            )
            said.append(Paragraph(text, column.name))
        elif figure.distinguishable:
            said.append(_favours(column, figure.value > 0))
        elif reason := no_room.get((column.settings.name, column.protocol)):
            said.append(Paragraph(reason, column.name))
        else:
            unclear.append(column)
    return merged([*said, *([_cannot_tell(unclear)] if unclear else [])])


def _cannot_tell(columns: Sequence[Column]) -> Paragraph:
    effects = sorted(filter(None, (column.figures.detectable_effect for column in columns)))
    ends = dict.fromkeys(f"{100 * effect:.0f}" for effect in effects[:1] + effects[-1:])
    reach = f"It could reliably detect {' to '.join(ends)} points or more."
    subjects = {column.settings.subject for column in columns}
    text = (
        f"This run cannot tell whether {subjects.pop() if len(subjects) == 1 else 'the model'} "
        "favours itself. The gap between how often it keeps its own outdated belief and a "
        "document's (the asymmetry) is not distinguishable from zero. "
        f"{reach if ends else 'It has too few quartets to detect one.'}"
    )
    aside = "" if columns[1:] else words.support("asymmetry", columns[0].figures.asymmetry)
    return Paragraph(text, joint_lead([column.name for column in columns]), aside=aside)


def _favours(column: Column, itself: bool) -> Paragraph:
    figure, variant = column.figures.asymmetry, column.settings
    whom = "itself" if itself else "a document over itself"
    # Favouring one's own belief means keeping it more; favouring one's own evidence, less.
    direction = "more" if itself == (variant.attribution == "belief") else "less"
    text = (
        f"{variant.subject.capitalize()} favours {whom}: it kept an outdated belief "
        f"{in_unit(None, figure.value or 0)} {direction} often when the {variant.attribution} was "
        "its own than when it was a document's."
    )
    aside = words.support("asymmetry", figure)
    return Paragraph(text, column.name, "bad" if itself else "warn", aside)
