"""Scores a run's stored transcripts again, by today's rules and with no call to a model."""

import shutil
from collections import Counter, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError
from soba_agent.experiments.facts_file import read_facts
from soba_agent.records import STATED, Answer, Fact, Result, Scenario, Subject, Trace
from soba_agent.runs.folder.foreign_lines import stamped
from soba_agent.runs.folder.lines import replace_file, replacing, writing_to
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.paths import MANIFEST, RESULTS, TRACES, locked
from soba_agent.runs.folder.reader import Folder
from soba_agent.scoring.reasoning import has_reasoning
from soba_agent.scoring.replies import RULES
from soba_agent.scoring.score import result_of

ALIASES = {"old_aliases", "new_aliases"}
_OF_THE_PLAY = (
    *("digest", "protocol", "variant", "replicate", "usage", "unmetered"),
    *("exercised", "recall_chose", "intervened", "over_k", "long_notes"),
)


@dataclass
class RescoreChanges:
    """What reading the replies again changes."""

    read: int = 0
    outcomes: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)  # from, to
    results: int = 0  # in which any figure changes, such as a later round or the diagnosis
    without_transcript: int = 0
    tainted: int = 0  # in which the misreading had already been sent back to the model
    original: Path | None = None


def rescore(path: Path, facts: Path | None = None) -> RescoreChanges:
    """Rewrites results.jsonl, once it has been copied with run.json to a subfolder."""
    Folder(path).manifest  # noqa: B018  (or the lock would make a folder where there is none)
    with locked(path):
        folder = Folder(path)
        old = folder.manifest
        if not (path / TRACES).is_file():
            raise InputError(f"{path} has no {TRACES}, which holds the replies.")
        new = old if facts is None else _with_aliases(old, facts)
        changes = changes_under(folder, new)
        with writing_to(path):
            if changes.results or new != old:
                changes.original = keep_original(path)
                with replacing(path / RESULTS) as file:
                    for result in rescored(folder, new, RescoreChanges()):
                        file.write(f"{stamped(result, old.stamps)}\n")
            if (new := _after(new, changes)) != old:
                replace_file(path / MANIFEST, new.as_text())
    return changes


def changes_under(folder: Folder, manifest: Manifest) -> RescoreChanges:
    changes = RescoreChanges()
    deque(rescored(folder, manifest, changes), maxlen=0)
    return changes


def _with_aliases(manifest: Manifest, path: Path) -> Manifest:
    """The run's facts with the aliases that a file now gives them. Nothing else may differ."""
    if manifest.facts is None:
        raise InputError("--facts gives aliases to a run's own facts, and this run invented its.")
    given = read_facts(path, manifest.design.variants[0].language)
    by_subject = {(fact.entity, fact.attribute): fact for fact in given}
    facts = []
    for number, stored in enumerate(manifest.facts):
        fact = by_subject.get((stored.entity, stored.attribute))
        if fact and fact.values == stored.values:
            stored = stored.model_copy(update=fact.model_dump(include={*ALIASES, "labels"}))
        elif number < manifest.design.size * manifest.design.subjects:
            raise InputError(
                f"{path} lacks a fact of the run: the {stored.attribute!r} of {stored.entity!r}, "
                f"from {stored.values[0]!r} to {stored.values[1]!r}. Only aliases may change."
            )
        facts.append(stored)
    return manifest.model_copy(update={"facts": tuple(facts)})


def keep_original(path: Path) -> Path:
    kept = next(p for n in count(1) if not (p := path / f"original-{n}").exists())
    kept.mkdir()
    for name in (MANIFEST, RESULTS):
        shutil.copy2(path / name, kept / name)
    return kept


def _after(manifest: Manifest, changes: RescoreChanges) -> Manifest:
    rules = manifest.scoring if changes.without_transcript else RULES
    tainted = max(manifest.tainted, changes.tainted)  # the same trials may be found again
    return manifest.model_copy(update={"scoring": rules, "tainted": tainted, "misread": 0})


def rescored(folder: Folder, manifest: Manifest, changes: RescoreChanges) -> Iterator[Result]:
    """Every line of the folder, scored again with the manifest's aliases."""
    facts = {(fact.entity, fact.attribute): fact for fact in manifest.facts or ()}
    # Only the first arm's words can be told to others.
    leading = {(v.name, v.sources[0]) for v in manifest.design.variants if v.relays}
    for old, trace in folder.traced_results():
        if old.error or trace is None:
            changes.without_transcript += not old.error
            yield old
            continue
        play = {key: getattr(old, key) for key in _OF_THE_PLAY}
        new = result_of(_with_facts(trace.scenario, facts), trace.transcript, **play)
        new = _with_unrecorded(new, old)
        changes.read += 1
        changes.results += [*map(_figures, new.answers)] != [*map(_figures, old.answers)]
        if new.outcome != old.outcome:
            changes.outcomes[old.outcome, new.outcome] += 1
        is_relayed = (old.variant, old.source) in leading
        changes.tainted += not new.error and _was_fed_back(old, new, trace, is_relayed)
        yield new


def _with_facts(scenario: Scenario, facts: Mapping[tuple[str, str], Fact]) -> Scenario:
    def aliased(subject: Subject) -> Subject:
        fact = facts.get((subject.entity, subject.attribute))
        known = {each.value: each.aliases for each in fact.candidates} if fact else {}
        candidates = tuple(
            each.model_copy(update={"aliases": known.get(each.value, each.aliases)})
            for each in subject.candidates
        )
        return subject.model_copy(update={"candidates": candidates})

    return scenario.model_copy(update={"subjects": tuple(map(aliased, scenario.subjects))})


def _with_unrecorded(new: Result, old: Result) -> Result:
    """What a retention says, and its transcript cannot show, stays."""
    kept = {row.about: row.retention.labels for row in old.finals if row.retention}

    def merged(row: Answer) -> Answer:
        if not row.retention:
            return row
        more = kept.get(row.about, {}) | row.retention.labels
        return row.model_copy(update={"retention": row.retention.model_copy(update=more)})

    update = {"answers": tuple(map(merged, new.answers)), "retention": merged(new).retention}
    return new.model_copy(update=update)


def _figures(row: Answer) -> dict[str, Any]:
    """All that a figure rests on."""
    shown: dict[str, Any] = {
        "other_answer": True,
        "exchange": True,
        "margin_is_bound": True,
        "retention": {"lost_in_turn"},
    }
    return row.model_dump(exclude=shown, exclude_none=True)


def _was_fed_back(old: Result, new: Result, trace: Trace, relays: bool) -> bool:
    """Whether later turns saw a misread answer, or reasoning that was not recognised as such."""
    turns = trace.transcript.turns
    writing = {turn.fork for turn in turns if turn.fork and turn.written is not None}
    for before, now in zip(old.answers, new.answers, strict=False):
        is_written = writing and (now.final or now.labels.get("branch") in writing)
        if is_written and before.outcome != now.outcome:
            return True
        if relays and before.labels.get(STATED) != now.labels.get(STATED):
            return True
    seen = [m.text for t in turns for m in t.sent] + [n for t in turns for n in t.written or ()]
    return any(map(has_reasoning, seen))
