"""Tries a store or an agent on a few messages, before a run is paid for."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Literal

from soba_agent.analysis.check_warnings import late_writes
from soba_agent.concurrency.event_loop import wait_for
from soba_agent.errors import InputError, RunStopped
from soba_agent.models.faults import Fault
from soba_agent.records import Record
from soba_agent.report.text import one_line, shorten
from soba_agent.runs.budget import Budget
from soba_agent.runs.folder.journal import Journal
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.plugin_check import Checker
from soba_agent.runs.preflight import described
from soba_agent.runs.setups import Setups
from soba_agent.studies.plan import plan_study

Status = Literal["ok", "note", "failed"]
Said = Iterator[tuple[Status, str]]
LEAK = (
    "It leaks between trials: what one trial was told came back in {}. Build a new one in each "
    "call of the factory, or keep them apart by context.key (in a YAML file, {{{{ user }}}})."
)
OTHERS = {"beside": "one that was open at the same time", "later": "a later one"}
THREADS = {"memory": "a new", "dialogue": "the same"}
COPIES: dict[str, tuple[Status, str]] = {
    "none": ("note", "It has no copy(), so iterations will skip the document branch."),
    "good": ("ok", "Its copy() is complete and independent."),
    "shared": ("failed", "Its copy() shares notes with the original."),
    "incomplete": ("failed", "Its copy() lacks the original's notes."),
}


class Finding(Record):
    variant: str
    status: Status
    message: str


class Check(Record):
    """What a check found. It is true if nothing failed."""

    passed: bool
    findings: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        several = len({finding.variant for finding in self.findings}) > 1
        lines = [
            f"{'FAILED' if f.status == 'failed' else f.status:<8}{f'{f.variant}: ' * several}"
            + f.message.replace("\n", "\n" + 8 * " ")
            for f in self.findings
        ]
        return "\n".join([*lines, "The check passed." if self.passed else "The check failed."])


def check(study: str | Path | Mapping[str, Any] | None = None, **settings: Any) -> Check:
    """Check that a `store` or an `agent` writes, recalls, and keeps trials apart.

    It takes the same study and settings as `run`. A model is needed only if the plug-in uses one.
    """
    chosen = plan_study(study, settings)
    if not any(v.settings.agent or (v.store and v.settings.store) for v in chosen.variants):
        raise InputError("Nothing to check. Give --agent, or --store under the memory protocol.")
    setups = Setups(chosen, modelless=True)
    try:
        return wait_for(_check(setups), longest_block=setups.longest_block)
    except RunStopped as stop:
        finding = Finding(variant=chosen.variants[0].name, status="failed", message=str(stop))
        return Check(passed=False, findings=(finding,))


async def _check(setups: Setups) -> Check:
    findings: list[Finding] = []
    with (
        tempfile.TemporaryDirectory(prefix="soba-") as folder,
        closing(
            Journal(Folder(Path(folder)), Budget.of(setups.plan.study), lambda *_: False)
        ) as journal,
    ):
        try:
            await setups.start(Path(folder))
            for name, setup in setups.items():
                if setup.agents or setup.stores:
                    checker = Checker(setups, name, journal, thorough=True)
                    said = _findings(checker, await checker.observe(), bool(setup.agents))
                    findings += (
                        Finding(variant=name, status=status, message=setups.redact(message))
                        for status, message in said
                    )
        finally:
            await setups.close()
    return Check(passed=all(f.status != "failed" for f in findings), findings=tuple(findings))


def _findings(checker: Checker, failure: Exception | None, is_agent: bool) -> Said:
    seen, meter = checker.seen, checker.meter
    if seen.late_by is not None:
        yield "note", late_writes(seen.late_by, seen.wait)
    yield from _of_an_agent(checker) if is_agent else _of_a_store(checker)
    for other, leaked in seen.leaked.items():
        if leaked:
            yield "failed", LEAK.format(OTHERS[other])
        elif seen.came_back:  # one that recalls nothing proves nothing by not leaking
            yield "ok", f"It keeps a trial apart from {OTHERS[other]}."
        if other == "beside" and seen.copy:
            yield COPIES[seen.copy]
    if seen.unmetered:
        yield "note", f"Replies with no call through context.model: {seen.unmetered}."
    if isinstance(failure, InputError | RunStopped):
        yield "failed", str(failure)
    elif meter.failure:
        yield "failed", f"A call to the model or the embedder failed. {failure}"
    elif isinstance(failure, Fault):
        yield "failed", f"A request failed. {failure.explained}"
    elif failure:
        yield "failed", f"It raised {described(failure)}"
    if meter.calls:
        yield "note", f"Calls through context.model: {meter.calls}."


def _of_a_store(checker: Checker) -> Said:
    seen = checker.seen
    if seen.written is None or seen.late_by is not None:
        return
    yield _judged(
        bool(seen.written),
        f"It writes: {_quoted(' | '.join(seen.written))}",
        "A write stored nothing, though the message held a fact. This is how a failed "
        "extraction looks, or a write() that does not return the texts stored.",
    )
    for recalled in seen.recalled.values():
        yield _judged(
            recalled,
            "It recalls what it was told.",
            f"It was told {_quoted(checker.belief)} but recalled no note with that value.",
        )


def _of_an_agent(checker: Checker) -> Said:
    seen = checker.seen
    if seen.written:
        yield "ok", f"It lists what it stored: {_quoted(' | '.join(seen.written))}"
    elif seen.written is None and "memory" in seen.recalled:
        yield "note", "It gives no list of texts as its `memories`, so its diagnosis is coarser."
    for protocol, recalled in seen.recalled.items():
        if protocol == "memory" and seen.late_by is not None:
            continue
        where = f"in {THREADS[protocol]} thread, as the {protocol} protocol needs."
        advice = " For an agent with no long-term memory, give --protocol dialogue."
        if seen.written:
            advice = " The fact is among its memories, so look at how it retrieves them."
        elif seen.written is not None:
            advice = " The fact is not among its memories, so look at what it stores."
        yield _judged(
            recalled,
            f"It recalls {where}",
            f"It does not recall {where} Told {_quoted(checker.value)}, it answered "
            f"{_quoted(seen.said[protocol])}{advice * (protocol == 'memory')}",
        )


def _judged(good: bool, if_good: str, if_bad: str) -> tuple[Status, str]:
    return ("ok", if_good) if good else ("failed", if_bad)


def _quoted(text: str) -> str:
    return f"“{shorten(one_line(text), 160)}”"
