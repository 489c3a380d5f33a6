"""What the report of `soba fix` says."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from soba_agent.analysis.fix import FixReport, PolicyCandidate
from soba_agent.analysis.search import FinalTest, TrialUsage, is_improvement
from soba_agent.records import DeclaredScenario, total
from soba_agent.report.content import about, warnings, words
from soba_agent.report.content.next_step import LEAD
from soba_agent.report.content.page import (
    Block,
    Cell,
    Code,
    Command,
    Page,
    Paragraph,
    Row,
    Section,
    Table,
)
from soba_agent.report.content.search import rate_name, test_table
from soba_agent.report.text import in_unit, listed, money, names, percent, plural, whole_percent

MAX_NAMED = 6  # arms in one sentence
_SPEAKERS = {
    "user": "the user's words",
    "assistant": "the assistant's replies",
    "tool": "tools' results",
    "confirmed": "replies that the user has confirmed",
}
_KEY = (
    "The first draws were those on which the run's store erred. At each stage the poorer half of "
    "the changes was dropped, and of equals the later ones. These scores chose the winner, so they "
    "flatter it: only the final test counts."
)


def change_in_words(change: Mapping[str, Any]) -> str:
    """As a profile has it, on one line."""
    given = (f"{key}: {json.dumps(value)}" for key, value in change.items())
    text = "; ".join(given).replace('"', "").replace("summary: null", "no summary")
    return text or "the run's own store"


def what_it_does(change: Mapping[str, Any]) -> str:
    return " ".join(filter(None, (_does(key, value) for key, value in change.items())))


def fix_page(report: FixReport) -> Page:
    failed = names(report.failed, MAX_NAMED)
    failed = failed if _failed(report) or not failed else f"a run of the {failed} experiment"
    spent = words.spending(total(report.spent.values()), "Spent", report.settings.plugin)
    candidates = _candidates(report), Paragraph(_KEY, tone="quiet")
    sections = [Section("Candidates", candidates)] * bool(report.candidates[1:])
    if report.test:
        tested = test_table(report.test, report.experiment)
        sections.insert(0, Section("Start and winner on new draws", [*tested]))
    sections += (
        Section(f"The same in your own {name} code", [Code(code)])
        for name, code in report.recipes.items()
    )
    return Page(
        title=about.title([report.settings]),
        simulated=report.simulated,
        subtitle=f"A search for a memory policy{f' that repairs {failed}' * bool(failed)}.",
        summary=[_verdict(report), *(_outcome(report, report.test) if report.test else ())],
        findings=[],
        main_figures=[],
        settings=[
            *about.settings({"": report.settings}, report.experiment, f"seed {report.seed}"),
            spent,
        ],
        warnings=warnings.warnings(report.warnings, name_variants=True, name_protocols=False),
        sections=sections,
        decision=[*_next(report)],
    )


def _unit(report: FixReport) -> str:
    return "draw" if report.experiment.scenarios else "quartet"


def _failed(report: FixReport) -> list[DeclaredScenario]:
    return [each for each in report.experiment.scenarios if each.name in report.failed]


def _verdict(report: FixReport) -> Paragraph:
    if report.stopped:
        text = f"{report.stopped} No claim is made until the same command has finished."
        return Paragraph(text, "Not finished", "warn")
    if not report.failed:
        return Paragraph("The run passed with its memory store.", "Nothing to fix", "good")
    if not report.test:
        tried = plural(sum(not each.unusable for each in report.candidates[1:]), "change")
        draws = plural(report.selection_quartets, f"new {_unit(report)}")
        text = f"Of {tried}, none beat the run's own store."
        if report.candidates[0].selection_score == 1:
            text = f"The run's own store made no error on {draws}, so no change could beat it."
        return Paragraph(text, "Nothing helped", "warn")
    gain, failed = report.test.gain, _failed(report)
    size, aside = in_unit(None, gain.value or 0), words.support("change in accuracy", gain)
    found = f"{size} {'more' if (gain.value or 0) > 0 else 'less'}"
    found = found if gain.distinguishable else "not distinguishably more"
    is_repeated = failed and all(each.draws <= report.test_quartets for each in failed)
    draws = plural(report.test_quartets, "new play" if is_repeated else f"new {_unit(report)}")
    mirrors = ", mirrors included" * any(len(each.arms) > 1 for each in failed)
    text = f"In {draws} of what failed{mirrors}, the best change is {found} accurate."
    if report.improved:
        return Paragraph(text, "Improved", "good", aside)
    if is_improvement(gain):
        return Paragraph(f"{text} But it breaks something else.", "Not improved", "warn", aside)
    return Paragraph(text, "No improvement shown", "warn", aside)


def _outcome(report: FixReport, test: FinalTest) -> Iterator[Paragraph]:
    lead = "Change" if report.improved else "The best change"
    yield Paragraph(
        f"`{change_in_words(report.change)}`. {what_it_does(report.change)}", lead, has_code=True
    )

    def each_of(some: Sequence[str]) -> str:
        def moved(name: str) -> str:
            old, new = (
                whole_percent(e.value or 0) for e in (test.rates[name].start, test.rates[name].best)
            )
            return f"{rate_name(name, report.experiment)} ({old} to {new})"

        return f"{names([*map(moved, some)], MAX_NAMED) or 'Nothing'}."

    if is_improvement(test.gain):
        yield Paragraph(each_of(report.repaired), "Repaired")
    else:
        failed = [arm for each in _failed(report) for arm in each.sources]
        yield Paragraph(each_of(failed or [*test.rates]), "In the test")
    yield Paragraph(each_of(report.broken), "Broke", "bad" if report.broken else "plain")
    if report.still_failing and is_improvement(test.gain):
        yield Paragraph(each_of(report.still_failing), "Still failing", "warn")
    price = _price(test.start_usage, test.best_usage, report.settings.plugin)
    if any(
        test.rates[arm].start.value is None for arm in test.rates.keys() & report.experiment.arms
    ):
        price += " This leaves out the scenarios that still pass, where it may cost more."
    yield Paragraph(price, "Price")


def _does(key: str, value: Any) -> str:
    if key == "admit":
        return f"Only {listed([_SPEAKERS[each] for each in value])} reach the memory."
    if key == "stamp":
        return "Each speaker gets notes of their own, which begin with who spoke and when."
    if key == "rebuild_every":
        when = f"After every {value} writes" if value > 1 else "At each write"
        return f"{when}, the notes are written again from all that was said."
    if key == "summary" and value is None:
        return "Messages are stored word for word."
    return f"The bundled prompt {value} writes the notes." * (key == "summary")


def _price(old: TrialUsage, new: TrialUsage, plugin: bool) -> str:
    parts = [f"{new.calls:,.1f} calls (before: {old.calls:,.1f})"]
    if None not in (tokens := [t for u in (new, old) for t in (u.input_tokens, u.output_tokens)]):
        ours, theirs = (sum(filter(None, some)) for some in (tokens[:2], tokens[2:]))
        parts.append(f"{ours:,.0f} tokens (before: {theirs:,.0f})")
    cost = ""
    if new.cost and old.cost:
        cost = f" A thousand cost {money(1000 * new.cost)} (before: {money(1000 * old.cost)})."
    metered = " Metered calls only." * plugin
    return f"With the change, a trial takes {' and '.join(parts)}.{cost}{metered}"


def _next(report: FixReport) -> Iterator[Block]:
    if report.next_command:
        yield Paragraph("Run it again with the new store.", LEAD)
        yield Command(report.next_command)
    elif report.improved:
        text = (
            "Give store.yaml as the `store` of your study or its variant, and remove any `summary` "
            "there, which would override it. In Python, give the result's `.store`."
        )
        yield Paragraph(text, LEAD, has_code=True)
    elif report.failed and not report.stopped:
        text = "Keep your store, or read the wrong answers to see whether the model is at fault."
        if report.test and not report.broken and (report.test.gain.value or 0) > 0:
            text = "A new search, with a larger size and another seed, may show a gain. But each "
            text += "further search is another chance of a false claim."
        yield Paragraph(text, LEAD, has_code=True)


def _candidates(report: FixReport) -> Table:
    def outcome(each: PolicyCandidate) -> Cell:
        if each.number == report.winner and each.number and not report.stopped:
            return Cell("winner", tone="good")
        if each.unusable:
            return Cell("not tried", each.unusable)
        if each.breaks:
            return Cell("breaks", names(each.breaks))
        return Cell("" if not each.number or each.selection_score is not None else "dropped")

    rows = []
    for each in report.candidates:
        scores = (Cell("" if s is None else percent(s)) for s in (each.score, each.start_score))
        rows.append(Row(each.text, [Cell(str(each.quartets or "")), *scores, outcome(each)]))
    return Table("", [f"{_unit(report)}s", "accuracy", "the run's store there", "outcome"], rows)
