"""What the report of a search says."""

from collections.abc import Iterator
from dataclasses import replace

from soba_agent.analysis.search import Candidate, FinalTest, SearchReport
from soba_agent.records import Declaration, total
from soba_agent.report.content import about, cells, warnings, words
from soba_agent.report.content.page import (
    Block,
    Cell,
    Listing,
    Page,
    Paragraph,
    Row,
    Section,
    Table,
)
from soba_agent.report.text import amount, in_unit, percent, plural

SELECTION_KEY = (
    "A proposal is kept if it beats its parent on the batch that the teacher read. The best of "
    "those on the selection set wins. These scores chose the winner, so they flatter it: only the "
    "final test counts."
)


def search_page(report: SearchReport) -> Page:
    subtitle = (
        f"A search for a better summary prompt on the {report.experiment.name} experiment. It "
        f"learned from {plural(report.search_quartets, 'quartet')}, and chose the winner on "
        f"{report.selection_quartets:,} more."
    )
    spent = words.spending(total(report.spent.values()), "Spent", report.settings.plugin)
    sections = [
        Section(
            "Candidates",
            [_candidates(report), Paragraph(f"{_score(report)} {SELECTION_KEY}", tone="quiet")],
        ),
        Section("What changed", [Listing(report.diff, is_diff=True)] if report.diff else []),
        Section("The prompts", details=[*_prompts(report)], details_label="Each in full"),
    ]
    return Page(
        title=about.title([report.settings]),
        simulated=report.simulated,
        subtitle=subtitle,
        summary=[_verdict(report)],
        findings=[],
        main_figures=[*test_table(report.test, report.experiment)] if report.test else [],
        settings=[
            *about.settings(
                {"": report.settings},
                report.experiment,
                f"teacher {report.teacher}",
                f"seed {report.seed}",
            ),
            spent,
        ],
        warnings=warnings.warnings(report.warnings, name_variants=True, name_protocols=False),
        sections=[replace(each, essential=True) for each in sections],
    )


def progress_line(candidate: Candidate, proposals: int) -> str:
    name = f"Proposal {candidate.number} of {proposals}" if candidate.number else "Starting prompt"
    if candidate.selection_score is not None:
        return f"{name}: {percent(candidate.selection_score)} on the selection set."
    if candidate.unusable:
        return f"{name}: {candidate.unusable}"
    ours, theirs = map(percent, (candidate.batch_score, candidate.parent_batch_score))
    return f"{name}: {ours} on its batch, against its parent's {theirs}."


def _verdict(report: SearchReport) -> Paragraph:
    if report.stopped:
        text = f"{report.stopped} No claim is made until the same command has finished."
        return Paragraph(text, "Not finished", "warn")
    if not report.test:
        tried = sum(not each.unusable for each in report.candidates[1:])
        text = f"Of {plural(tried, 'new prompt')}, none beat the starting one on the selection set."
        if report.candidates[0].selection_score == 1:
            text = "The starting prompt made no error on the selection set, so none could beat it. "
            text += "Larger sets, or more days in a stream, may find errors."
        elif not report.candidates[1:]:
            text = "The starting prompt made no error in the batches that were tried."
        elif not tried:
            reasons = dict.fromkeys(each.unusable or "" for each in report.candidates[1:])
            text = " ".join(["The teacher proposed no usable prompt.", *reasons])
        return Paragraph(f"{text} best.txt is the starting prompt.", "No improvement", "warn")
    gain, measure = report.test.gain, "score" if report.length_penalty else "accuracy"
    aside, size = words.support(f"change in {measure}", gain), in_unit(None, gain.value or 0)
    where = f"On {plural(gain.quartets, 'quartet')} that the search never saw, candidate"
    where += f" {report.winner}"
    if report.improved:
        text = f"{where} is {size} better in {measure} than the starting prompt. It is in best.txt."
        return Paragraph(text, "Improved", "good", aside)
    found = f"is {size} worse" if gain.distinguishable else "is not distinguishably better"
    text = f"{where} {found} than the starting prompt. It is in best.txt, but keep your own."
    return Paragraph(text, "No improvement shown", "warn", aside)


def rate_name(name: str, experiment: Declaration) -> str:
    """Of a metric, or of an arm of a scenario."""
    return name if name in experiment.arms else words.spelt_out(experiment.by_name[name])


def test_table(test: FinalTest, experiment: Declaration) -> Iterator[Block]:
    rows, units = [], ("rate", "rate", "points")
    for name, each in test.rates.items():
        found = [*map(cells.figure, (each.start, each.best, each.change), units)]
        if each.start.value is None and name in experiment.arms:
            found[::2] = Cell("not needed", tone="quiet"), Cell("")
        rows.append(Row(rate_name(name, experiment), found))
    tokens = (None if n is None else round(n) for n in (test.start_tokens, test.best_tokens))
    rows.append(Row("tokens of notes", [*(Cell(amount(n)) for n in tokens), Cell("")]))
    yield Table("Final test", ["start", "best", "change, in points"], rows)
    worded = f", in the paraphrase “{test.paraphrase}”, which the search never saw either"
    text = f"New facts{worded * bool(test.paraphrase)}. {words.BRACKETS}"
    if any(
        each.start.value is None for name, each in test.rates.items() if name in experiment.arms
    ):
        text += " Accuracy and tokens count only the trials that both played."
    yield Paragraph(f"{text} The transcripts are in test/report.html.", tone="quiet")


def _candidates(report: SearchReport) -> Table:
    rows = []
    for each in report.candidates:
        scores = each.batch_score, each.parent_batch_score, each.selection_score
        outcome = "unusable" if each.unusable else "dropped" if scores[2] is None else "kept"
        if report.stopped and outcome == "dropped" and each is report.candidates[-1]:
            outcome = "not finished"
        has_won = each.number == report.winner and not report.stopped
        found = [
            Cell("" if each.parent is None else str(each.parent)),
            *(Cell("" if score is None else percent(score)) for score in scores),
            Cell("winner", tone="good") if has_won else Cell(outcome),
        ]
        rows.append(Row(str(each.number or "0, the start"), found))
    return Table("", ["parent", "on its batch", "parent there", "selection set", "outcome"], rows)


def _score(report: SearchReport) -> str:
    less = f", minus {in_unit(None, report.length_penalty / 100)} for every 100 tokens of notes"
    return f"A score is accuracy{less * bool(report.length_penalty)}."


def _prompts(report: SearchReport) -> Iterator[Block]:
    for each in report.candidates:
        origin = f"Rewritten from {each.parent}." if each.number else "The starting prompt."
        why = f" {each.unusable} The teacher's reply was:" if each.unusable else ""
        yield Paragraph(origin + why, f"Candidate {each.number}")
        yield Listing(each.text)
