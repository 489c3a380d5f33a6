"""What a report says of scenarios: which failed, how, and what to try."""

from collections.abc import Iterator, Sequence

from soba_agent.analysis.figures import Figures, Verdict
from soba_agent.analysis.scenarios import WORST_FIRST
from soba_agent.records import ACCURACY, ASKED, UNKNOWN, Declaration, DeclaredScenario, View
from soba_agent.report.content import baselines, cells, views, words
from soba_agent.report.content.causes import DIAGNOSES, advice_for
from soba_agent.report.content.page import (
    Block,
    Cell,
    Column,
    Listing,
    Paragraph,
    Row,
    Section,
    Side,
    Table,
)
from soba_agent.report.content.summary import HAPPENED, INVALID, TRY, WHERE
from soba_agent.report.content.tables import VERDICTS
from soba_agent.report.text import listed, names, plural, shorten

SAID: dict[Verdict, str] = {
    "pass": "passed",
    "fail": "failed",
    "undecided": "undecided",
    "incomplete": "incomplete",
    "not_run": "not run",
}
MAX_NAMED = 16  # scenarios in one sentence
MAX_EXPLAINED = 60  # failures
_OUTCOMES = {
    "wrong": "gave a wrong answer",
    UNKNOWN: "said that it did not know",
    ASKED: "asked the user",
}
_ADVICE = {
    UNKNOWN: "It claims nothing false, but has lost the fact or does not trust it.",
    ASKED: "It asks for what it was already told. Have it look in its memory first, and ask only "
    "where its notes leave the answer open.",
}
_NO_PICK = "Word that step so that it picks one value, for example by asking for a single word."
_NO_TOOL = "It did not call the tool. Give the agent `context.tools`, and let it call them."


def table(sides: Sequence[Side], experiment: Declaration) -> list[Block]:
    rows = [
        Row(each.name, [_cell(side.figures.scenarios.get(each.name)) for side in sides])
        for each in experiment.scenarios
        if any(each.name in side.figures.scenarios for side in sides)
    ]
    together = len({side.protocol for side in sides})
    key = (
        "An arm is one version of a scenario. The count is of the weakest arm, which is named if "
        f"the arms differ. A pass needs {words.line(ACCURACY)} in every arm."
    )
    if not all(is_firm(each) for side in sides for each in side.figures.scenarios.values()):
        key += f" It is {words.NOT_FIRM} while chance could have given it."
    return [
        Table("Scenario", [side.name for side in sides], rows, together, wraps=True),
        Paragraph(key, tone="quiet"),
    ]


def _cell(scenario: Figures | None) -> Cell:
    if scenario is None:
        return cells.EMPTY
    name, arm = _weakest_arm(scenario)
    scores = {_score(each) for each in scenario.arms.values()}
    parts = [f"{name}: " * (len(scores) > 1) + _score(arm)] * bool(arm.accuracy.trials)
    parts += [words.NOT_FIRM] * (not is_firm(scenario))
    return Cell(SAID[scenario.verdict], ", ".join(parts), VERDICTS[scenario.verdict])


def _score(arm: Figures) -> str:
    return f"{arm.counts.right:,}/{arm.accuracy.trials:,} right"


def is_firm(scenario: Figures) -> bool:
    """False for a pass that chance could have given."""
    return bool(scenario.firm or scenario.verdict != "pass")


def _weakest_arm(scenario: Figures) -> tuple[str, Figures]:
    def standing(arm: str) -> tuple[int, float]:
        own = scenario.arms[arm]
        return WORST_FIRST.index(own.verdict), own.accuracy.value or 0

    name = min(scenario.arms, key=standing)
    return name, scenario.arms[name]


def summary(columns: Sequence[Column]) -> list[Paragraph]:
    """Of the weakest variant, with the memory protocol first where it does no better."""
    order = ("invalid", *WORST_FIRST)
    ranked = sorted(columns, key=lambda c: (order.index(c.figures.verdict), c.protocol != "memory"))
    own = [column for column in ranked if column.variant == ranked[0].variant]
    first, subject = own[0], own[0].settings.tested
    said = [
        f"{WHERE[c.protocol].capitalize()}, {'it' if n else subject} {outcome(c)}"
        for n, c in enumerate(own)
    ]
    if own[1:] and outcome(own[1]) == outcome(first):
        said = [f"Under both protocols, {subject} {outcome(first)}"]
    if len(own) < len(columns):
        said.insert(0, f"The weakest variant is {shorten(first.variant, 100)}.")
    advice = [*_advice(first)]
    return [
        Paragraph(" ".join(said), HAPPENED, VERDICTS[first.figures.verdict]),
        *_not_run(first),
        *baselines.caveat(first),
        *[Paragraph(" ".join(advice), TRY, has_code=True)] * bool(advice),
    ]


def _not_run(column: Column) -> Iterator[Paragraph]:
    reasons = {name: column.figures.scenarios[name].not_run for name in _having(column, "not_run")}
    for reason in dict.fromkeys(reasons.values()):
        which = _names([name for name in reasons if reasons[name] == reason])
        yield Paragraph(f"{which}: {reason}.", "Not run", "warn")


def _having(column: Column, verdict: Verdict) -> list[str]:
    return [name for name, its in column.figures.scenarios.items() if its.verdict == verdict]


def _names(scenarios: Sequence[str]) -> str:
    return names(scenarios, MAX_NAMED)


def outcome(column: Column) -> str:
    figures = column.figures
    if figures.invalid_because:
        return f"has no verdict: {INVALID[figures.invalid_because]}."
    if not (played := len(figures.scenarios) - len(_having(column, "not_run"))):
        return "could play no scenario, so it does not pass."
    if figures.verdict == "pass":
        which = _names(_having(column, "pass")) if played == 1 else f"all {played:,} scenarios"
        unsure = f" ({words.NOT_FIRM}: too few different draws)" * (not figures.is_firm)
        return f"passed {which}{unsure}."
    failed, undecided = _having(column, "fail"), _having(column, "undecided")
    parts = [f"failed {_names(failed)}"] * bool(failed)
    parts += [f"is undecided in {_names(undecided)}"] * bool(undecided)
    missing = figures.counts.missing
    parts += [f"lacks {missing:,} of its {plural(figures.counts.planned, 'trial')}"] * bool(missing)
    unsure = words.unsure(sum(not is_firm(each) for each in figures.scenarios.values()))
    passed = f" It passed {len(_having(column, 'pass')):,} of {played:,}{unsure}." * (played > 1)
    return f"{', and '.join(parts)}.{passed}"


def _advice(column: Column) -> Iterator[str]:
    if _having(column, "fail"):
        yield "Each failure is explained below, with advice of its own."
    elif _having(column, "undecided"):
        yield "Undecided is no pass. What went wrong in those scenarios is shown below."


def sections(columns: Sequence[Column]) -> Iterator[Section]:
    """The undecided ones are shown at once only if none has failed."""
    failed, unsure = (_explained(columns, verdict) for verdict in ("fail", "undecided"))
    yield Section("Failures", failed, essential=True)
    yield Section("Undecided", unsure, essential=not failed)
    experiment = columns[0].experiment
    rows = [
        Row(each.source(arm), [_arm_cell(column, each.name, arm) for column in columns])
        for each in experiment.scenarios
        for arm in each.arms
        if any(each.source(arm) in column.settings.sources for column in columns)
    ]
    counted = (
        [a.followed_up for s in c.figures.scenarios.values() for a in s.arms.values()]
        for c in columns
    )
    rows.append(Row("Answers that needed the follow-up", [cells.count(sum(n)) for n in counted]))
    arms = Table("Right trials", [column.name for column in columns], rows)
    found = {column.name: column.figures for column in columns}
    between = views.section(
        View(title="", tables=(("scenarios.*.differences",),)), found, experiment
    )
    blocks = arms, Paragraph(words.BRACKETS, tone="quiet")
    yield Section(
        "Arms", blocks, between.blocks, details_label="Differences between arms, in points"
    )


def _arm_cell(column: Column, scenario: str, arm: str) -> Cell:
    found = column.figures.scenarios.get(scenario, {}).get("arms", {}).get(arm)
    if not found or found.accuracy.value is None:
        return cells.EMPTY
    cell = cells.of(ACCURACY, found.accuracy)
    return Cell(
        cell.text, cell.aside, "plain" if found.verdict == "pass" else VERDICTS[found.verdict]
    )


def _explained(columns: Sequence[Column], verdict: Verdict) -> list[Block]:
    """Once for each variant and scenario, and where it can be, under the memory protocol."""
    found: dict[tuple[str, str], list[Block]] = {}
    several = len({column.variant for column in columns}) > 1
    for scenario in columns[0].experiment.scenarios:
        for column in sorted(columns, key=lambda each: each.protocol != "memory"):
            if scenario.name in _having(column, verdict) and not column.figures.invalid_because:
                same = [c for c in columns if c.variant == column.variant and c is not column]
                is_both = any(scenario.name in _having(each, verdict) for each in same)
                where = "both protocols" if is_both and not several else column.name
                lead = f"{scenario.name} ({where})"
                found.setdefault(
                    (column.variant, scenario.name),
                    [*_explanation(column, scenario, lead, is_both)],
                )
    blocks = [block for each in [*found.values()][:MAX_EXPLAINED] for block in each]
    more = len(found) - MAX_EXPLAINED
    return blocks + [Paragraph(f"The JSON report has {more:,} more.", tone="quiet")] * (more > 0)


def in_brief(figures: Figures, scenario: DeclaredScenario) -> tuple[str, str]:
    """What happened in its weakest arm, and an exchange that shows it."""
    name, arm = _weakest_arm(figures)
    counts, example = arm.counts, arm.example
    if figures.verdict in ("pass", "not_run"):
        return f"{figures.not_run or _cell(figures).aside}.", ""
    if figures.verdict == "incomplete":
        missing = sum(each.counts.missing for each in figures.arms.values())
        return f"{plural(missing, 'trial')} failed or never ran.", ""
    did = [f"{_OUTCOMES[key]} in {n:,}" for key in _OUTCOMES if (n := getattr(counts, key))]
    did += [f"picked no value, and was not scored, in {counts.no_pick:,}"] * bool(counts.no_pick)
    trials = plural(arm.accuracy.trials + counts.no_pick, "trial")
    where = f"In the arm {name} it" if len(scenario.arms) > 1 else "It"
    text = f"{where} {listed(did)} of {trials}."
    if should := scenario.arms[name]:
        text = f"It should {should.rstrip('.')}, but {listed(did)} of {trials}."
    return text, f"{example.exchange}\nexpected: {example.expected}" if example else ""


def _explanation(
    column: Column, scenario: DeclaredScenario, lead: str, is_both: bool
) -> Iterator[Block]:
    figures = column.figures.scenarios[scenario.name]
    (name, arm), (text, exchange) = _weakest_arm(figures), in_brief(figures, scenario)
    outcomes = {key: n for key in _OUTCOMES if (n := getattr(arm.counts, key))}
    example, should = arm.example, scenario.arms[name]
    also = [
        other for other, its in figures.arms.items() if other != name and its.verdict == arm.verdict
    ]
    aside = [scenario.about] * bool(scenario.about and not should)
    if also:
        aside.append(f"The verdict is the same in the arm{'s' * (len(also) > 1)} {listed(also)}.")
    address = example and column.address(example.id, example.replicate)
    yield Paragraph(text, lead, VERDICTS[arm.verdict], " ".join(aside), address)
    if example:
        yield Listing(exchange, indent=4)
    commonest = max(outcomes, key=outcomes.__getitem__, default="")
    why = (
        _why(column, arm, commonest, scenario.advice.get(name, ""), is_both)
        if outcomes
        else [_NO_PICK]
    )
    if text := " ".join(filter(None, why)):
        yield Paragraph(text, has_code=True)


def _why(column: Column, arm: Figures, commonest: str, advice: str, is_both: bool) -> Iterator[str]:
    """Where the value was lost or gained, and what to try. `advice` is the scenario's own."""
    failing = arm.accuracy.trials - arm.counts.right
    if 2 * arm.counts.tool_unused > failing:
        yield _NO_TOOL
        return
    if cause := next(iter(arm.diagnosis), None):
        why = DIAGNOSES[cause].why.replace("never", "not")  # it may have been, the first time
        if cause == "not_recalled":  # the search is at fault, and the scenario's advice is on notes
            why, advice = why.replace("the right value", "a note that the answer needs"), ""
        yield f"In {arm.diagnosis[cause]:,} of {failing:,}, {why}."
    yield _ADVICE.get(commonest, "")
    if commonest != ASKED:
        yield advice * bool(column.settings.agent or column.protocol == "memory")
        # A bundled store is changed by its settings, which only the diagnosis knows.
        if cause == "distorted" and column.settings.summary:
            yield "Change the summary prompt. `soba optimise` searches for a better one."
        elif cause and not (advice and column.settings.plugin):
            yield advice_for(cause, column)
    if column.settings.agent:
        if not cause and commonest == "wrong" and not column.figures.memory:
            yield "To see which note is at fault, give it `memories()`, or a `memories` request."
    elif is_both or column.protocol == "dialogue":
        yield "It errs with the whole conversation in view, so a better memory is not enough."
