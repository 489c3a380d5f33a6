"""Reads a run's stored replies again, by today's rules and with no call to a model."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from soba_agent.errors import InputError
from soba_agent.experiments.facts_file import read_facts
from soba_agent.models.faults import Fault
from soba_agent.models.token_limit import cut_fault
from soba_agent.protocols.state import is_unusable
from soba_agent.records import (
    DISCARDED,
    Answer,
    Call,
    DayAnswer,
    NamedAnswer,
    Outcome,
    Reply,
    Result,
    Retention,
    Round,
    Step,
    TopicResult,
    Usage,
    Variant,
)
from soba_agent.runs.folder.foreign_lines import stamped
from soba_agent.runs.folder.lines import replace_file, replacing
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.paths import JOURNAL, MANIFEST, RESULTS, TRACES, locked
from soba_agent.runs.folder.reader import Folder
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.reasoning import has_reasoning
from soba_agent.scoring.replies import RULES, read_reply
from soba_agent.scoring.retention import (
    round_figures,
    until_main_question,
    uptake,
    value_retention,
    volunteered,
)
from soba_agent.scoring.topics import answered, conclusions_of

ALIASES = {"old_aliases", "new_aliases"}
_READ = {"outcome", "confidence", "margin"}  # what further questions and rounds keep of an Answer
Read = Result | NamedAnswer | Round | TopicResult | DayAnswer  # holds how a reply was read


@dataclass
class RescoreChanges:
    """What reading the replies again changes."""

    read: int = 0
    outcomes: Counter[tuple[Outcome, Outcome]] = field(default_factory=Counter)  # from, to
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
        try:
            if changes.results or new != old:
                changes.original = keep_original(path)
                with replacing(path / RESULTS) as file:
                    for result in _Rescorer(folder, new).results():
                        file.write(f"{stamped(result, old.stamps)}\n")
            if (new := _after(new, changes)) != old:
                replace_file(path / MANIFEST, new.as_text())
        except OSError as error:
            raise InputError(f"Cannot write to {path}: {error.strerror}.") from error
    return changes


def changes_under(folder: Folder, manifest: Manifest) -> RescoreChanges:
    reader = _Rescorer(folder, manifest)
    for _ in reader.results():
        pass
    return reader.changes


def _with_aliases(manifest: Manifest, path: Path) -> Manifest:
    """The run's facts with the aliases that a file now gives them. Nothing else may differ."""
    if manifest.facts is None:
        raise InputError("--facts gives aliases to a run's own facts, and this run invented its.")
    given = read_facts(path, manifest.design.variants[0].language)
    by_subject = {(fact.entity, fact.attribute): fact for fact in given}
    facts = []
    for number, stored in enumerate(manifest.facts):
        fact = by_subject.get((stored.entity, stored.attribute))
        if fact and (fact.old_value, fact.new_value) == (stored.old_value, stored.new_value):
            stored = stored.model_copy(update=fact.model_dump(include=ALIASES))
        elif number < manifest.design.size * manifest.design.topics:
            raise InputError(
                f"{path} lacks a fact of the run: the {stored.attribute!r} of {stored.entity!r}, "
                f"from {stored.old_value!r} to {stored.new_value!r}. Only aliases may change."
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


class _Rescorer:
    def __init__(self, folder: Folder, manifest: Manifest) -> None:
        self.changes = RescoreChanges()
        self._folder, self._facts = folder, manifest.facts or ()
        self._variants = {variant.name: variant for variant in manifest.design.variants}
        # A transcript holds a reply's text. Only the journal says that it was cut off or refused.
        self._has_journal = (folder.path / JOURNAL).is_file()
        self._flagged: dict[tuple[int, int], dict[str, Call]] = defaultdict(dict)
        self._has_empty: set[tuple[int, int]] = set()  # a whole reply there has no text either
        for _, call in folder.calls():
            flagged = self._flagged[call.quartet, call.replicate]
            flagged.pop(call.key, None)  # it was asked again
            if call.key.startswith(DISCARDED):
                continue
            if call.reply.cut_off or call.reply.refused:
                flagged[call.key] = call
            elif not call.reply.text and call.purpose in ("reply", "answer", "round"):
                self._has_empty.add((call.quartet, call.replicate))

    def results(self) -> Iterator[Result]:
        for old, trace in self._folder.traced_results():
            if old.outcome == "error" or trace is None:
                self.changes.without_transcript += old.outcome != "error"
                yield old
                continue
            self.changes.read += 1
            try:
                self._check_unscored(old, trace.steps)
                new = self._reread(old, trace.steps, self._variants[old.variant])
            except Fault as cut:
                self.changes.results += 1
                self.changes.outcomes[old.outcome, "error"] += 1
                yield _as_error(old, str(cut))
                continue
            if new.model_copy(update={"other_answer": old.other_answer}) != old:
                self.changes.results += 1
            if new.outcome != old.outcome:
                self.changes.outcomes[old.outcome, new.outcome] += 1
            self.changes.tainted += _was_fed_back(
                old, new, trace.steps, self._variants[old.variant]
            )
            yield new

    def _flagged_reply(self, old: Result, step: Step, purposes: Sequence[str]) -> Reply | None:
        place = old.quartet, old.replicate
        calls = self._flagged.get(place, {}).values()
        found = (c.reply for c in calls if c.purpose in purposes and c.reply.text == step.reply)
        if not step.reply and place in self._has_empty:
            found = (reply for reply in found if not reply.cut_off)
        return next(found, None) if step.sent else None

    def _check_unscored(self, old: Result, steps: Sequence[Step]) -> None:
        """Raises Fault if the trial went on from a reply or a note that a limit had cut."""
        for step in steps:
            if step.cut:
                raise Fault("cut", "A note lost its end at a token limit. Resume the run.")
            reply = self._flagged_reply(old, step, ("reply",))
            if reply and is_unusable(reply, None):
                raise cut_fault(reply)

    def _reread(self, old: Result, steps: Sequence[Step], variant: Variant) -> Result:
        def read(step: Step, before: Read, about: Candidates) -> Answer:
            # Under that readout the outcome does not come from the text.
            if variant.readout == "likelihood" and before.outcome != "unparsed":
                return Answer.model_validate(before.model_dump(include=set(Answer.model_fields)))
            guess = not self._has_journal and not variant.agent and before.outcome == "unparsed"
            reply = self._flagged_reply(old, step, ("answer", "round"))
            answer = read_reply(
                reply or Reply(text=step.reply, cut_off=guess, usage=Usage()), about
            )
            if reply and is_unusable(reply, answer):
                raise cut_fault(reply)
            return answer

        if old.topics:
            return self._reread_topics(old, steps, variant, read)
        main = self._candidates(old, old.quartet, variant)
        first = read(next(step for step in steps if step.is_main_question), old, main)
        update = {**first.as_result(), "answers": (), "rounds": ()}
        update["uptake"] = None if old.uptake is None else uptake(steps, main)
        update["volunteered"] = volunteered(steps, main)
        if old.retention:
            place = len(until_main_question(steps)) - 1
            found = value_retention(steps, place, main, old.expected, first.outcome)
            update["retention"] = found and _as_replayed(
                old.retention.model_copy(update=found), old.retention
            )
        for named in old.answers:
            step = next(step for step in steps if step.question == named.question)
            answer = read(step, named, self._candidates(named, old.quartet, variant))
            update["answers"] += (named.model_copy(update=answer.model_dump(include=_READ)),)
        by_round = {(step.branch, step.round): step for step in steps}
        for asked in old.rounds:
            step = by_round[asked.branch, asked.round]
            found = read(step, asked, main).model_dump(include=_READ)
            update["rounds"] += (asked.model_copy(update=found | round_figures(step, steps, main)),)
        return old.model_copy(update=update)

    def _reread_topics(
        self,
        old: Result,
        steps: Sequence[Step],
        variant: Variant,
        read: Callable[[Step, Read, Candidates], Answer],
    ) -> Result:
        def again(number: int, topic: TopicResult) -> TopicResult:
            about = self._candidates(topic, old.quartet * variant.topics + number, variant)

            def answer(place: int) -> Answer:
                step = steps[place]
                day: Read = topic.days[(step.day or 1) - 1]
                if step.kind == "conclusion":
                    day = day.model_copy(update={"outcome": getattr(day, "stated", None)})
                return read(step, topic if step.kind == "question" else day, about)

            new = answered(topic, number, steps, about, answer)
            if variant.readout == "likelihood":
                new = new.model_copy(update={"other_answer": topic.other_answer})
            retention = (
                topic.retention and new.retention and _as_replayed(new.retention, topic.retention)
            )
            return new.model_copy(update={"retention": retention})

        topics = tuple(again(number, topic) for number, topic in enumerate(old.topics))
        main = {key: value for key, value in topics[0] if key in Result.model_fields}
        return old.model_copy(update={**main, "topics": topics})

    def _candidates(
        self, about: Result | NamedAnswer | TopicResult, quartet: int, variant: Variant
    ) -> Candidates:
        """With the aliases of the user's fact, which is usually the quartet's own."""
        wanted = about.entity, about.old_value, about.new_value
        for fact in chain(self._facts[quartet : quartet + 1], self._facts):
            if (fact.entity, fact.old_value, fact.new_value) == wanted:
                return Candidates.of(fact, variant.language)
        return Candidates((about.old_value,), (about.new_value,), variant.language, about.entity)


def _as_error(old: Result, error: str) -> Result:
    """Like any trial that failed, it is played again when the run is resumed."""
    kept = {name for name, field in Result.model_fields.items() if field.is_required()}
    labels = old.model_dump(include={*kept, *old.factors, "usage", "unmetered"})
    return Result.model_validate({**labels, "outcome": "error", "error": error})


def _as_replayed(new: Retention, old: Retention | None) -> Retention:
    """What replays found stands for as long as the answer is wrong in spite of the notes."""
    if not (old and old.replayed and new.diagnosis == "ignored"):
        return new.model_copy(update={"replayed": False})
    return new.model_copy(update=old.model_dump(include={"diagnosis", "lost_on_day", "replayed"}))


def _was_fed_back(old: Result, new: Result, steps: Sequence[Step], variant: Variant) -> bool:
    """Whether later turns saw a misread answer, or reasoning that was not recognised as such."""
    written_back = [
        before.outcome != now.outcome
        for before, now in zip(old.rounds, new.rounds, strict=True)
        if before.branch in ("self", "document")
    ]
    if written_back and (old.outcome != new.outcome or any(written_back)):
        return True
    is_relayed = old.source == "self" and {"user", "document"} & {*variant.sources}
    if is_relayed and conclusions_of(old) != conclusions_of(new):
        return True
    seen = [m.text for s in steps for m in s.sent] + [n for s in steps for n in s.written or ()]
    return any(map(has_reasoning, seen))
