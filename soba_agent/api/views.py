"""Runs and comparisons as Python objects. Opening one imports neither LangGraph nor Chroma."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from soba_agent import analysis
from soba_agent.analysis.figures import Decision, Origin, ReportWarning
from soba_agent.api.shown import DecisionView
from soba_agent.errors import InputError, needs_extra, suggest
from soba_agent.experiments.registry import declaration_of
from soba_agent.records import (
    ProtocolName,
    Purpose,
    Result,
    TracedResult,
    Usage,
    Variant,
    trial_names,
)
from soba_agent.report import export, transcript_rows
from soba_agent.report.content import cases, words
from soba_agent.report.content.page import Page, Paragraph
from soba_agent.report.html.pages import figures_html, report_html
from soba_agent.report.terminal.transcript import ShownTrial
from soba_agent.runs.folder.lines import replace_file
from soba_agent.runs.folder.paths import MANIFEST, REPORT, TRACES, check_export, is_part
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.stored_trials import StoredTrials
from soba_agent.runs.origin import origin
from soba_agent.studies.rules import check_compare_on

if TYPE_CHECKING:
    from pandas import DataFrame

Rows = Literal["results", "answers", "rounds", "turns", "notes", "estimates"]


class Run(DecisionView):
    """A run folder, as it was when it was opened. Transcripts are read only when asked for."""

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        stopped: str | None = None,
        ran: int | None = None,
        reused: int | None = None,
    ) -> None:
        self.path = Path(path).expanduser()
        self.stopped = stopped
        """Why the command that returned this run ended early, if it did."""
        self.ran, self.reused = ran, reused
        """The trials that that command played, and those that it found in the folder."""
        self._is_kept = True
        self._arguments: Any = None  # of the call that returned it, with any Python objects
        self._folder = Folder(self.path.absolute())  # it is read later, from whatever folder
        self._design = self._folder.manifest.reported_design
        self._experiment, self._left_out = declaration_of(self._folder.manifest.declaration)
        name, cautions = self._experiment.name, [*self._design.cautions]
        if self._left_out:
            cautions.append(
                f"The {name} experiment is not bundled, so its own figures are left out where "
                "they need its code. They are in the report.html that its run wrote."
            )
        if self._design.variants[0].revision < self._experiment.revision:
            limits = self._experiment.earlier_revisions
            design = f"an earlier design of the {name} experiment"
            cautions.insert(0, f"This run has {design}, and cannot be resumed. {limits}")
        self._design = self._design.model_copy(update={"cautions": tuple(cautions)})
        self._variants = {variant.name: variant for variant in self._design.variants}
        features = StoredTrials(self._folder).features
        self._table = analysis.ResultTable.of(self._folder.results(), self._experiment, features)

    @cached_property
    def report(self) -> analysis.Report:
        """Every figure, in the shape of `soba report --json`."""
        report = analysis.analyse(self._design, self._table, self._spent)
        found: dict[str, Any] = {} if is_part(self._folder.path) else {"origins": (self._origin,)}
        try:
            if gated := self._gated:
                found = {key: getattr(gated.report, key) for key in ("origins", "gate", "decision")}
        except InputError as error:
            warning = ReportWarning(code="baseline", message=f"The gate cannot be run. {error}")
            found["warnings"] = (warning, *report.warnings)
            found["decision"] = Decision(question="gate", outcome="invalid", firm=False)
        return report.model_copy(update=found)

    @cached_property
    def results(self) -> list[Result]:
        """The latest result of each trial, protocol, variant and replicate, in a fixed order."""
        return self._ordered({result.key: result for result in self._folder.results()}.values())

    def to_frame(self, rows: Rows = "results") -> "DataFrame":
        """A row for each result, scored question, round of a branch, turn, note or estimate."""
        return _frame(self._rows(rows))

    def show(self, id: str, *, prompts: bool = False, full: bool = False) -> ShownTrial:
        """The transcript of a trial such as "q0003-self". `prompts` adds the messages as sent.

        A long trial is folded, except for the step that went wrong. `full` unfolds every step.
        """
        return ShownTrial(self._trial(id), self._variants, self._experiment.factors, prompts, full)

    def to_html(self) -> str:
        """The whole of report.html."""
        quartets = map(self._quartet, self._folder.quartets)
        return report_html(self.report, quartets, len(self._folder.quartets))

    def to_csv(self, path: str | PathLike[str], rows: Rows = "results") -> None:
        check_export(Path(path).expanduser(), [self._folder.path])
        table = self._rows(rows)
        with Path(path).expanduser().open("w", encoding="utf-8", newline="") as file:
            export.write_csv(table, file)

    def save(self, path: str | PathLike[str]) -> "Run":
        """Copy the run to a new folder. Without `out`, a run lasts only as long as its object."""
        path = Path(path).expanduser()
        if path.exists():
            raise InputError(f"{path} exists already.")
        shutil.copytree(self._folder.path, path)
        if baseline := self._baseline:
            replace_file(path / MANIFEST, self._folder.manifest.gated(baseline, path).as_text())
        return Run(path)

    @property
    def _baseline(self) -> Path | None:
        given = self._design.baseline
        return (self._folder.path.resolve() / given).resolve() if given else None

    @cached_property
    def _gated(self) -> "Comparison | None":
        if not (path := self._baseline):
            return None
        baseline = Run(path if self.path.is_absolute() else os.path.relpath(path))
        asked = self._design.model_dump(include={"compare_on", "tolerance"})
        return compare(baseline, self, fail_if_worse=self._design.tolerance, **asked)

    @cached_property
    def _spent(self) -> dict[Purpose, Usage] | None:
        return self._folder.spent()

    @cached_property
    def _origin(self) -> Origin:
        folder = str(self.path) * self._is_kept
        return origin(folder, self._folder.manifest, self._table, self._spent)

    @property
    def _page(self) -> Page:
        page, stale = super()._page, Paragraph(words.NOTHING_TESTED, tone="alarm")
        return (
            replace(page, summary=[stale, *page.summary]) if self.reused and not self.ran else page
        )

    @cached_property
    def _cases(self) -> list[cases.Case]:
        """Those that could not be tested say why."""
        of = cases.of_gate if self._design.baseline else cases.of_verdicts
        found = (
            self._gated._cases
            if self.report.gate and self._gated
            else of(self.report, self._conversation)
        )
        cause = self.stopped or ((failed := self._first_error()) and failed.error)
        return [
            each._replace(message=f"{each.message} {cause}")
            if cause and each.status == "error"
            else each
            for each in found
        ]

    def _conversation(self, variant: str, protocol: ProtocolName, id: str) -> str:
        plays = (p for p in self._trial(id) if (p[0].variant, p[0].protocol) == (variant, protocol))
        return cases.conversation_of([*plays])

    def _write_report(self) -> None:
        try:
            replace_file(self._folder.path / REPORT, self.to_html())
        except OSError as error:
            logging.getLogger("soba_agent").warning(
                "%s was not written: %s.", REPORT, error.strerror
            )

    def _first_error(self) -> Result | None:
        failed = any(p.counts.error for v in self.report.variants for p in v.protocols.values())
        return next((result for result in self.results if result.error), None) if failed else None

    def _rows(self, rows: Rows) -> Iterator[dict[str, object]]:
        factors = self._experiment.factors
        makers: dict[str, Callable[[], Iterator[dict[str, object]]]] = {
            "results": lambda: export.result_rows(self.results, factors),
            "answers": lambda: export.answer_rows(self.results, factors),
            "rounds": lambda: export.round_rows(self.results, factors),
            "turns": lambda: transcript_rows.turn_rows(self._traced()),
            "notes": lambda: transcript_rows.note_rows(self._traced()),
            "estimates": lambda: export.estimate_rows(self.report),
        }
        if rows not in makers:
            raise InputError(f"There are no {rows!r} rows. {suggest(rows, makers)}")
        found, facts = makers[rows](), self._folder.manifest.facts
        if facts and rows != "estimates":
            found = export.with_own_columns(found, facts, self._design.subjects)
        marked = (
            {**row, "simulated": self._variants[str(row["variant"])].simulated} for row in found
        )
        return export.with_settings(marked, self._variants)

    def _traced(self) -> Iterator[TracedResult]:
        if self._folder.quartets and not (self._folder.path / TRACES).is_file():
            raise InputError(f"{self.path} has no {TRACES}, which holds the turns and the notes.")
        return (each for number in self._folder.quartets for each in self._quartet(number))

    def _trial(self, id: str) -> list[TracedResult]:
        found = re.fullmatch(r"q?(\d{1,9})-(.+)", id)
        if not found:
            raise InputError(f"{id!r} is not a trial id, such as q0003-self.")
        names = trial_names([*self._experiment.arms], self._design.variants[0].swaps)
        if found[2] not in names:
            raise InputError(f"{id!r}: there is no such source. {suggest(found[2], names)}")
        quartet = self._quartet(int(found[1]), prompts=True)
        if traced := [each for each in quartet if each[0].name == found[2]]:
            return traced
        numbers = self._folder.quartets
        has = f"quartets {numbers[0]} to {numbers[-1]}" if numbers else "no results yet"
        raise InputError(f"{self.path} has no trial {id}. It has {has}.")

    def _quartet(self, number: int, prompts: bool = False) -> list[TracedResult]:
        traced = {each[0].key: each for each in self._folder.quartet(number, prompts)}
        return [traced[result.key] for result in self._ordered(r for r, _ in traced.values())]

    def _ordered(self, results: Iterable[Result]) -> list[Result]:
        variants = {name: place for place, name in enumerate(self._variants)}
        arms = {name: n for n, name in enumerate(trial_names([*self._experiment.arms], True))}
        return sorted(
            results,
            key=lambda r: (variants[r.variant], r.protocol, r.quartet, r.replicate, arms[r.name]),
        )


class Comparison(DecisionView):
    """Variants or runs against the first of them, paired by trial."""

    report: analysis.ComparisonReport
    """Every figure, in the shape of `soba compare --json`."""

    def __init__(
        self, runs: Mapping[str, Run], fail_if_worse: float | None = None, **asked: Any
    ) -> None:
        for key, points in (
            ("tolerance", asked.get("tolerance")),
            ("fail_if_worse", fail_if_worse),
        ):
            if points is not None and not (isinstance(points, int | float) and 0 < points < 100):
                raise InputError(
                    f"{key}: should be percentage points above 0 and below 100, such as 5. "
                    "No run could show that two equal prompts differ by nothing at all."
                )
        gated = (metric for run in runs.values() for metric in run._left_out if metric.worse)
        for metric in gated if points else ():
            raise InputError(
                f"The gate needs {metric.name}, and so the code of its experiment. Compare the "
                "runs in the process that ran them."
            )
        self._runs = dict(runs)
        tables = [(label, run._design, run._table) for label, run in runs.items()]
        # By default, as the last run that names a figure was asked, or else as the first was.
        designs = [run._design for run in runs.values()]
        usual = next((each for each in reversed(designs) if each.compare_on), designs[0])
        design = usual.model_copy(update={k: v for k, v in asked.items() if v is not None})
        check_compare_on(design.compare_on, tables[0][2].experiment)
        identities = [r._folder.manifest.identity[v] for r in runs.values() for v in r._variants]
        report = analysis.compare(tables, points and points / 100, design, identities)
        origins = tuple(run._origin for run in runs.values())
        self.report = report.model_copy(update={"origins": origins})

    @cached_property
    def _cases(self) -> list[cases.Case]:
        if self.report.gate:
            return [*cases.of_gate(self.report, self._conversation)]
        found = [*cases.of_comparison(self.report)]
        for label, run in self._runs.items():
            found += cases.of_verdicts(run.report, run._conversation, label * (len(self._runs) > 1))
        return found

    def _conversation(self, label: str, protocol: ProtocolName, id: str) -> str:
        side = next(each for each in self.report.sides if each.label == label)
        return self._runs[side.run]._conversation(side.settings.name, protocol, id)

    def to_frame(self) -> "DataFrame":
        variants = {side.label: side.settings for side in self.report.sides}
        return _frame(export.with_settings(export.estimate_rows(self.report), variants))

    def show(self, id: str, *, prompts: bool = False, full: bool = False) -> ShownTrial:
        """One trial's transcript on every side."""
        traced = []
        variants: dict[str, Variant] = {}
        for label, run in self._runs.items():
            prefix = f"{label}/" if len(self._runs) > 1 else ""
            variants |= {prefix + name: variant for name, variant in run._variants.items()}
            for result, trace in run._trial(id):
                traced.append(
                    (result.model_copy(update={"variant": prefix + result.variant}), trace)
                )
        return ShownTrial(traced, variants, run._experiment.factors, prompts, full)

    def to_html(self) -> str:
        return figures_html(self.report)


def load(path: str | PathLike[str]) -> Run:
    """Open a run folder, finished or not."""
    return Run(path)


def compare(
    *runs: Run | str | PathLike[str],
    fail_if_worse: float | None = None,
    compare_on: str | None = None,
    tolerance: float | None = None,
) -> Comparison:
    """Compare the variants of one run, or of several. The first is the baseline.

    `.report.decision` says which is better in the figure `compare_on`, or that they are the same
    within `tolerance` percentage points.

    With `fail_if_worse`, in percentage points, `.report.gate.passed` says whether every candidate
    is shown to be no more than that much worse.
    """
    if not runs:
        raise InputError("There is nothing to compare: give two runs, or one run with variants.")
    labelled: dict[str, Run] = {}
    for given in runs:
        run = given if isinstance(given, Run) else load(given)
        label = name = run._folder.path.resolve().name
        while label in labelled:
            label = f"{name} ({len(labelled) + 1})" if label == name else f"{label}'"
        labelled[label] = run
    return Comparison(labelled, fail_if_worse, compare_on=compare_on, tolerance=tolerance)


def _frame(rows: Iterable[Mapping[str, object]]) -> "DataFrame":
    with needs_extra("notebook", "to_frame()"):
        import pandas

    return pandas.DataFrame(list(rows))
